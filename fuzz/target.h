// What the fuzz targets share. Any input may be refused with a Failure; anything else that it causes is a finding.
#pragma once

#include "driver/disk.h"
#include "ir/support/diagnostic.h"

namespace xhs::fuzz {

/// These files and the library, and nothing of the disk.
class Files : public driver::Overlay {
 public:
  using Overlay::Overlay;

  std::optional<std::string> read(const std::string& path, std::string& why) const override {
    why = "there is no such file";
    return texts.contains(path) ? std::optional(texts.at(path)) : std::nullopt;
  }

  std::vector<std::string> list(const std::string& /*folder*/) const override {
    std::vector<std::string> names;
    names.reserve(texts.size());
    for (const auto& [name, content] : texts) names.push_back(name);
    return names;
  }
};

/// Each target defines it.
void try_input(const std::string& input);

}  // namespace xhs::fuzz

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): libFuzzer's entry, once in each program
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    xhs::fuzz::try_input({data, data + size});
  } catch (const xhs::Failure&) {
    return 0;  // its place lies in a file that is gone by now
  }
  return 0;
}
