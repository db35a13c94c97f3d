// Binding a model's `stack`: what its blocks leave out is filled in, and what cannot be is refused.
#pragma once

#include "ir/space/bind.h"

namespace xhs::inline ir {

bool has_stack(Object& model);
/// A size that is written, and not derived.
std::optional<Count> given_size(Object& model, std::string_view name);
std::vector<ModelBlock> bind_stack(Object& model);

/// Why a block with all of its sizes cannot exist; empty if it can.
std::string flaw_of(const ModelBlock& block);

}  // namespace xhs::inline ir
