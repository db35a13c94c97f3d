// The files as the editor has them: open ones by their unsaved text, and the rest from the disk.
#pragma once

#include <set>

#include "driver/disk.h"
#include "tools/lsp/analysis.h"

namespace xhs::tools::lsp {

/// A declaration of the standard library, by its syntax alone.
struct LibraryPart {
  std::string module;
  std::string name;
  std::string heading;
  std::string doc;
  std::vector<std::string> parameters;
};

class Workspace {
 public:
  void add_folder(const std::string& path) { folders_.push_back(path); }
  void open(const std::string& path, const std::string& uri, std::string content);
  void close(const std::string& path);
  /// After a change to a file, open or not: drops what was known of every open file that may have read it.
  void touch(const std::string& path);
  /// The open files whose diagnostics are out of date.
  std::set<std::string> take_stale() { return std::exchange(stale_, {}); }

  driver::Overlay& files() { return files_; }
  /// Of an open file, it is kept until something changes. Throws a Failure for a file that cannot be read.
  std::shared_ptr<Analysis> analysis(const std::string& path);
  /// Every open spec, and those in the folders and beside `path`.
  std::set<std::string> specs_near(const std::string& path) const;
  const std::vector<LibraryPart>& library();

  /// A file of the library is first written to the user's cache, so that any editor can open it.
  std::string uri(const SourceFile& file);
  std::string uri(const std::string& path) const;
  bool in_library(const std::string& path) const;
  Map location(Location at);

 private:
  driver::Overlay files_;
  std::vector<std::string> folders_;
  std::map<std::string, std::string> uris_;  ///< as the editor spells them
  std::map<std::string, std::shared_ptr<Analysis>> analyses_;
  std::set<std::string> stale_;
  std::vector<LibraryPart> library_;
};

/// A declaration up to its body or its value, on one line.
std::string heading_of(const syntax::Member& member);
/// Each as it is written.
std::vector<std::string> parameters_of(const syntax::Member& member);

}  // namespace xhs::tools::lsp
