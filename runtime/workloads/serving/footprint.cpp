#include "runtime/workloads/serving/footprint.h"

namespace xhs::runtime::serving {
namespace {

using passes::Stack;

/// Each rank of `cp` keeps the keys that it has gathered.
passes::State state_of(const Service& service, const Stack& stack, int block, const Layout& layout) {
  return stack.state(block, {.tp = layout.tp}, service.lengths.context, service.kv_cache);
}

void add_model(BlockTimes& blocks, const Stack& stack, const Layout& layout, std::span<const Bytes> capacities,
               std::span<Holding> stages) {
  const Service& service = blocks.service();
  const BlockSizes& sizes = blocks.sizes(stack, layout);
  const passes::Cut cut = cut_by_size(stack, sizes.weights, capacities);
  const Bytes other_weights{real(stack.model().other_parameters) *
                            bytes_of(service.precision_of(stack.model()).activations)};
  for (Count stage = 0; stage < layout.pp; ++stage) {
    const passes::Mix mix = passes::mix_of(stack, cut, stage);
    Holding& held = stages[stage];
    held.weights += other_weights / real(layout.width());
    held.working = std::max(held.working, sizes.working);
    for (int block = 0; block < stack.blocks(); ++block) {
      held.weights += real(mix[block]) * sizes.weights[block];
      held.request = held.request + real(mix[block]) * state_of(service, stack, block, layout);
    }
  }
}

/// A draft that shares the model's embedding and head: so many layers of prediction as it needs, or else one like the
/// model's last.
struct DraftLayers {
  const Stack& stack;
  int block;
  double count;

  explicit DraftLayers(const BlockTimes& blocks)
      : stack(blocks.draft() != nullptr ? *blocks.draft() : blocks.service().stack),
        block(stack.order().back()),
        count(real(std::min(blocks.service().draft_tokens, blocks.draft() != nullptr ? stack.layers() : 1))) {}
};

Footprint footprint_of_stage(const Service& service, const Holding& held, Count token_budget) {
  // Memory is counted in tokens, so where there is no cache a token stands for a byte.
  constexpr Bytes kLeastToken{1};
  const Software& software = service.software;
  const double page = real(software.block_tokens);
  Footprint memory{.weights = held.weights,
                   .workspace = software.workspace + software.working_copies * real(token_budget) * held.working,
                   .capacity = held.capacity,
                   .usable = held.capacity * software.usable_memory,
                   .token = std::max(kLeastToken, held.request.cache / service.lengths.context)};
  memory.snapshot_tokens = held.request.fixed / memory.token;
  // A state cannot be taken back, so each drafted token that may be refused has a copy of its own.
  memory.state_tokens = page * tolerant_ceil(real(1 + service.draft_tokens) * memory.snapshot_tokens / page);
  memory.prefix_tokens = service.shared_prefix > 0 ? real(service.shared_prefix) + memory.snapshot_tokens : 0;
  return memory;
}

}  // namespace

std::vector<Holding> holdings_of(BlockTimes& blocks, const Layout& layout, std::span<const Bytes> capacities) {
  const Service& service = blocks.service();
  std::vector<Holding> stages;
  stages.reserve(capacities.size());
  for (const Bytes capacity : capacities) stages.push_back({capacity});
  add_model(blocks, service.stack, layout, capacities, stages);
  if (service.draft_tokens == 0) return stages;
  if (service.draft) {
    add_model(blocks, *blocks.draft(), layout, capacities, stages);
  } else {
    const DraftLayers draft(blocks);
    Holding& last = stages.back();
    last.weights += draft.count * blocks.sizes(draft.stack, layout).weights[draft.block];
    last.request = last.request + draft.count * state_of(service, draft.stack, draft.block, layout);
  }
  return stages;
}

Footprint footprint_of(const Service& service, std::span<const Holding> stages, Count token_budget) {
  llvm::SmallVector<Footprint, 4> footprints;
  for (const Holding& held : stages) footprints.push_back(footprint_of_stage(service, held, token_budget));
  const auto request = [&](const Footprint& memory) {
    return memory.token * (service.lengths.context + memory.state_tokens);
  };
  Footprint tightest = *std::ranges::min_element(footprints, {}, [&](const Footprint& memory) {
    return memory.tokens() / (service.lengths.context + memory.state_tokens);
  });
  for (const Footprint& memory : footprints)
    tightest.stages.push_back({memory.weights, request(memory) / request(tightest)});
  return tightest;
}

Bytes Footprint::peak(Bytes cache) const {
  Bytes fullest;
  if (far_room > Bytes{}) cache = only_far ? Bytes{} : std::min(cache, near_room());
  for (const Stage& stage : stages) fullest = std::max(fullest, stage.weights + workspace + stage.kept * cache);
  return fullest;
}

void Footprint::offload_for(double wanted, Bytes room) {
  offloaded = std::clamp((wanted - tokens()) * token, Bytes{}, std::min(weights, room));
  weights -= offloaded;
  for (Stage& stage : stages) stage.weights = std::min(stage.weights, weights);
}

Bytes kept_bytes(const BlockTimes& blocks, double tokens, Count tp) {
  const Service& service = blocks.service();
  const passes::Sharding sharding{.tp = tp};
  const Bytes own = service.stack.state(sharding, tokens, service.kv_cache).total();
  if (service.draft_tokens == 0) return own;
  if (service.draft) return own + blocks.draft()->state(sharding, tokens, service.kv_cache).total();
  const DraftLayers draft(blocks);
  return own + draft.count * draft.stack.state(draft.block, sharding, tokens, service.kv_cache).total();
}

}  // namespace xhs::runtime::serving
