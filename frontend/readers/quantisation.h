// The types that a checkpoint is stored and run in, from its `quantization_config`.
#pragma once

#include "frontend/readers/model_config.h"
#include "ir/design/model.h"

namespace xhs::frontend {

/// The model must have its `stack` and its `layers`.
void read_checkpoint_types(const ModelConfig& config, Model& model);

}  // namespace xhs::frontend
