// Whether what a log calls a device is what an accelerator's `reported_as` describes.
#pragma once

#include <string>
#include <vector>

namespace xhs::driver {

/// In lower case. Anything but a letter or a digit parts them.
std::vector<std::string> words_of(std::string_view name);

struct NameMatch {
  std::size_t required = 0;          ///< words that the name had to have; 0 if it lacks one
  std::vector<std::string> unknown;  ///< its words that `reported_as` does not list
};

/// A name must have each word of `reported_as`, and may have those that stand in brackets there.
NameMatch match_name(std::string_view name, std::string_view reported_as);

}  // namespace xhs::driver
