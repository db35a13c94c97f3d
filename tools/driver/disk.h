// The disk, as the libraries see it.
#pragma once

#include <mutex>

#include <map>
#include <vector>
#include "ir/data.h"
#include "ir/value.h"

namespace xhs::tools {

/// Users' files, the embedded standard library, and data files, each of which is read once.
class Disk : public FileProvider, public DataSource {
 public:
  std::optional<std::string> read(const std::string& path, std::string& why) const override;
  std::vector<std::string> list(const std::string& folder) const override;
  std::optional<std::string_view> library_module(std::string_view name) const override;
  std::vector<std::string_view> library_modules() const override;
  std::shared_ptr<const Trace> trace(const std::string& prefix, const std::string& groups, Location at) override;
  std::shared_ptr<const RequestLog> requests(const std::string& path, Location at) override;
  std::shared_ptr<const Workflow> workflow(const std::string& path, Location at) override;
  std::shared_ptr<const SparsePattern> matrix(const std::string& path, Location at) override;
  Hash digest(const std::string& prefix) override;

  /// From now on, or no longer, the files that are read count among the inputs.
  void keep_hashes(bool keep) { keeps_hashes_ = keep; }
  /// The version, the hashes of the model and the library, and each input with its SHA-256.
  Map provenance() const;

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

/// Replaces a file whole or not at all, keeping its permissions and any link to it. Throws `usage`.
void write_file(const std::string& path, std::string_view content);
void make_folder(const std::string& path);
/// Throws `usage` if writing `path` would replace one of the spec's own files, or if its folder does not exist.
void check_output(const std::string& path, const std::vector<std::string>& inputs);

}  // namespace xhs::tools
