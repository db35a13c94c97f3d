// Reads a Hugging Face `config.json`. What each architecture leaves unsaid is data: stdlib/huggingface.json.
#pragma once

#include "ir/source.h"
#include "ir/value.h"

namespace xhs::frontend {

/// The fields of a `model`, by name; `latent_attention` is a map of the fields of `mla`. Throws a Failure placed at
/// `at`.
Map read_huggingface_config(const FileProvider& files, const std::string& path, Location at);

}  // namespace xhs::frontend
