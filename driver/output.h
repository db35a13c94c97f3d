// Writing files whole or not at all. Everything here throws `usage`.
#pragma once

#include <string>
#include <vector>

namespace xhs::driver {

/// Files that belong together. None is replaced until all have been written.
class Outputs {
 public:
  Outputs() = default;
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;
  ~Outputs();

  /// A file keeps its permissions and any link to it. A pipe or a device is written at once.
  void add(const std::string& path, std::string_view content);
  void commit();

 private:
  std::vector<std::pair<std::string, std::string>> drafts_;  ///< each with the file that it will become
};

void write_file(const std::string& path, std::string_view content);
void make_folder(const std::string& path);
/// Refuses a `path` that would replace one of the `inputs`, or that cannot be written, before any work is done for it.
void check_output(const std::string& path, const std::vector<std::string>& inputs);

}  // namespace xhs::driver
