// Shell completions and the manual page, from the same table of flags as `--help`.
#pragma once

#include <string>
#include <vector>

namespace xhs::tools {

struct Flag {
  std::vector<std::string> names;  ///< with their dashes, the long one last
  std::string value;               ///< what it takes, if anything
  std::string doc;
  std::vector<std::string> choices;
};

/// `shell` is bash, zsh or fish.
std::string completions_for(const std::string& shell, const std::vector<Flag>& flags);
/// In roff.
std::string manual_page(const std::vector<Flag>& flags);

}  // namespace xhs::tools
