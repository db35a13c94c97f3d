// The files of a git revision, under the paths that they have in the working tree.
#pragma once

#include "driver/disk.h"

namespace xhs::driver {

/// Files outside the repository come from the disk. Git is run without a shell, and no name can become an option.
class Revision : public Disk {
 public:
  /// `inside` is any path of the repository. Throws `usage` if there is no such commit.
  Revision(const std::string& inside, const std::string& name);

  std::optional<std::string> read(const std::string& path, std::string& why) const override;
  std::vector<std::string> list(const std::string& folder) const override;

 private:
  /// A path as a repository has it: this one, or one of its submodules at the commit that this one records.
  struct Object {
    std::string repository;
    std::string name;  ///< `COMMIT:PATH`
  };
  /// Nothing for a path outside the repository.
  std::optional<Object> object_of(const std::string& path) const;

  std::string top_;
  std::string commit_;
};

}  // namespace xhs::driver
