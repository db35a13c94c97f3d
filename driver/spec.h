// A spec that is compiled once, and then serves any number of points on any number of threads.
#pragma once

#include <map>
#include <mutex>
#include <span>

#include "frontend/compile.h"
#include "ir/space/evaluator.h"

namespace xhs::driver {

class Spec {
 public:
  /// Each of `settings` is `name=EXPR`. Throws `usage` if the file cannot be read.
  Spec(const std::string& path, const FileProvider& files, const std::vector<std::string>& settings = {});

  /// Fit to bind only if no diagnostic is an error.
  const Space& space() const { return *compilation_.space; }
  const Diagnostics& diagnostics() const { return compilation_.diagnostics; }
  /// The root file as it was read.
  const std::string& text() const { return texts_.at(path_); }

  /// Whether every file that it was compiled from still reads the same.
  bool is_current(const FileProvider& files) const;
  /// The point that the settings name, if each spells one value of a param's fixed domain.
  std::optional<Point> point_of(std::span<const std::string> settings) const;

 private:
  std::string path_;
  std::map<std::string, std::string> texts_;
  frontend::Compilation compilation_;
};

struct SpecPoint {
  std::shared_ptr<const Spec> spec;
  Point point;
};

/// Keeps one file's compilation from call to call. Any number of threads may share it.
class SpecCache {
 public:
  /// It compiles only if a file has changed, or if a setting lies outside its param's domain.
  SpecPoint open(const std::string& path, const FileProvider& files, const std::vector<std::string>& settings);

 private:
  std::mutex mutex_;
  std::shared_ptr<const Spec> kept_;
};

/// A statement that imports every name of a library module, which has them all compiled.
std::string import_all(const FileProvider& files, std::string_view module);

}  // namespace xhs::driver
