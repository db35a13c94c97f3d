// From a service and a replica's layout to blocks of operators, and to the stages that run them.
#pragma once

#include "passes/parallel/pipeline.h"
#include "runtime/workloads/serving/service.h"

namespace xhs::runtime::serving {

/// A forward pass on one rank, with its collectives. `stack` is the service's or its draft's.
ops::Block forward_block(const Service& service, const passes::Stack& stack, const Layout& layout, int block,
                         const passes::Tokens& tokens);

/// One token of each of so many requests, for what depends on nothing but their number.
inline passes::Tokens any_tokens(double count) { return {.decodes = {.sequences = count, .context = 1}}; }

/// What one rank holds of each block of a stack.
std::vector<Bytes> weights_by_block(const Service& service, const passes::Stack& stack, const Layout& layout);

/// Decoding takes as long as reading the weights, so unequal layers are cut by their size.
passes::Cut cut_by_size(const passes::Stack& stack, std::span<const Bytes> weights, Count stages);

/// One iteration of a replica.
ops::Program iteration_program(const Service& service, const Layout& layout, const passes::Tokens& tokens);

}  // namespace xhs::runtime::serving
