// A recorded stream of inference requests.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/support/hash.h"
#include "ir/support/quantity.h"

namespace xhs::inline ir {

struct RequestLog {
  struct Entry {
    double arrival = 0;  ///< in seconds after the first
    std::int32_t input = 0;
    std::int32_t output = 0;
    std::uint32_t first_block = 0;
    std::uint32_t block_count = 0;
  };
  std::vector<Entry> entries;  ///< in order of arrival
  std::vector<Hash> blocks;    ///< names for the pieces of prompts: equal ones have the same text up to their end
  std::vector<std::string> quirks;

  Count block_tokens = 0;  ///< that one of `blocks` stands for
  bool timed = false;
  Count turns = 1;  ///< so many entries in a row are one conversation, each with the whole context as its prompt

  double span() const { return entries.back().arrival; }
};

}  // namespace xhs::inline ir
