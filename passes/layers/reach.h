// The keys that a query sees, by its position in the sequence.
#pragma once

#include "passes/layers/layer.h"

namespace xhs::passes {

/// A size of 0 sets no limit.
struct Reach {
  Count window = 0;  ///< the latest tokens
  Count chunk = 0;   ///< the tokens of the query's own chunk
  Count ratio = 1;   ///< tokens that one key stands for
  Count chosen = 0;  ///< the keys, among those, that an indexer chooses for it
  Count recent = 0;  ///< latest tokens that it sees as they are, beside those keys

  /// The keys that must be kept of so many tokens.
  double most_keys(double tokens) const;
  /// For a new token of a request that is about so long.
  double keys_at(double context) const;
  /// On average over the new tokens of a prompt.
  double mean_keys(const Tokens::Prompts& prompts) const;
  /// The distinct keys that those tokens read.
  double keys_read(const Tokens::Prompts& prompts) const;
};

}  // namespace xhs::passes
