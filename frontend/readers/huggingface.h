// Reads a Hugging Face `config.json`. What each architecture means is data: stdlib/huggingface.json.
#pragma once

#include "ir/design/model.h"
#include "ir/support/diagnostic.h"

namespace xhs::frontend {

/// It has a `stack` only where no shorthand says the same. Throws a Failure placed at `at`, and places its warnings
/// there.
Model read_huggingface_config(const FileProvider& files, const std::string& path, Location at, Diagnostics& warnings);

}  // namespace xhs::frontend
