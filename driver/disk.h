// The disk, as the libraries see it.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "ir/data/data.h"

namespace xhs::driver {

/// A file that a result depends on.
struct Input {
  std::string path;
  std::string sha256;
};

/// Users' files, the embedded standard library, and data files, each of which is read once.
class Disk : public FileProvider, public DataSource {
 public:
  std::optional<std::string> read(const std::string& path, std::string& why) const override;
  std::vector<std::string> list(const std::string& folder) const override;
  std::optional<std::string_view> library_module(std::string_view name) const override;
  std::vector<std::string_view> library_modules() const override;
  std::shared_ptr<const Trace> trace(const std::string& prefix, const std::string& groups, Location at) override;
  std::shared_ptr<const RequestLog> requests(const std::string& path, const RequestUnits& units, Location at) override;
  std::shared_ptr<const Workflow> workflow(const std::string& path, Location at) override;
  std::shared_ptr<const SparsePattern> matrix(const std::string& path, Location at) override;
  Hash digest(const std::string& prefix) override;

  /// From now on, or no longer, the files that are read count among the inputs.
  void keep_hashes(bool keep) { keeps_hashes_ = keep; }
  std::vector<Input> inputs() const;

 private:
  std::optional<std::string> read_plainly(const std::string& path, std::string& why) const;
  template <class Data, class Reader>
  std::shared_ptr<const Data> once(const std::string& key, Reader reader);

  bool keeps_hashes_ = false;
  mutable std::mutex hashes_mutex_;
  mutable std::map<std::string, std::string> hashes_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const void>> known_;
};

/// The disk, with texts in the place of some files.
class Overlay : public Disk {
 public:
  explicit Overlay(std::map<std::string, std::string> open = {}) : texts(std::move(open)) {}
  std::optional<std::string> read(const std::string& path, std::string& why) const override;

  std::map<std::string, std::string> texts;  ///< by path
};

/// A file that the call names. Throws `usage`.
std::string read_named(const FileProvider& files, const std::string& path);

}  // namespace xhs::driver
