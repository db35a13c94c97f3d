// Reads a Hugging Face `config.json`. What each architecture leaves unsaid is data: stdlib/huggingface.json.
#pragma once

#include "ir/space/value.h"
#include "ir/support/source.h"

namespace xhs::frontend {

/// The fields of a `model`, by name; `latent_attention` is a map of the fields of `mla`. Throws a Failure placed at
/// `at`.
Map read_huggingface_config(const FileProvider& files, const std::string& path, Location at);

}  // namespace xhs::frontend
