// Which sort of block each layer of a config has.
#pragma once

#include "frontend/readers/model_config.h"

namespace xhs::frontend {

/// Each step of the pattern overwrites some layers, and is skipped if it needs a key that the config lacks.
///
///   {"set": SORT}           all layers, or those that pass each of: "if" a formula is not 0; "from" or "before" a
///                           layer; "every" nth, counted from the layer "at" (left out, the nth); "among" a key's list,
///                           whose "others" may be set too
///   {"list": KEY}           a sort for each layer, in a list or as the letters of a string, with other words for the
///                           sorts under "means"
std::vector<std::string> sorts_of_layers(const ModelConfig& config, const ModelConfig::Json& pattern, Count layers);

/// The length of the last list that the pattern reads; 0 if it reads none.
Count listed_layers(const ModelConfig& config, const ModelConfig::Json& pattern);

}  // namespace xhs::frontend
