#include "runtime/workloads/serving/pricer.h"

namespace xhs::runtime::serving {
namespace {

using passes::Stack;

/// What one rank of a stage holds: its weights, and what it keeps of a request of the mean length.
struct Holding {
  Bytes weights;
  passes::State request;
};

void add_model(const Service& service, const Stack& stack, const Layout& layout, std::span<Holding> stages) {
  const std::vector<Bytes> weights = weights_by_block(service, stack, layout);
  const passes::Cut cut = cut_by_size(stack, weights, layout.pp);
  const passes::Sharding sharding = sharding_of(service, stack.model(), layout);
  const Bytes other_weights{real(stack.model().other_parameters) *
                            bytes_of(service.precision_of(stack.model()).activations)};
  for (Count stage = 0; stage < layout.pp; ++stage) {
    const passes::Mix blocks = passes::mix_of(stack, cut, stage);
    Holding& held = stages[stage];
    held.weights += other_weights / real(layout.width());
    for (int block = 0; block < stack.blocks(); ++block) {
      held.weights += real(blocks[block]) * weights[block];
      held.request =
          held.request + real(blocks[block]) * stack.state(block, sharding, service.lengths.context, service.kv_cache);
    }
  }
}

/// A draft that shares the model's embedding and head: so many layers of prediction as it needs, or else one like the
/// model's last.
struct DraftLayers {
  const Stack& stack;
  int block;
  double count;

  DraftLayers(const Service& service, const std::optional<Stack>& prediction)
      : stack(prediction ? *prediction : service.stack),
        block(stack.order().back()),
        count(real(std::min(service.draft_tokens, prediction ? prediction->layers() : 1))) {}
};

void add_draft_layers(const Service& service, const DraftLayers& draft, const Layout& layout, Holding& last_stage) {
  const passes::Sharding sharding = sharding_of(service, draft.stack.model(), layout);
  last_stage.weights += draft.count * weights_by_block(service, draft.stack, layout)[draft.block];
  last_stage.request = last_stage.request + draft.count * draft.stack.state(draft.block, sharding,
                                                                            service.lengths.context, service.kv_cache);
}

std::optional<Stack> draft_of(const Service& service) {
  if (service.draft_tokens == 0) return std::nullopt;
  if (service.draft) return service.stack_of(*service.draft);
  if (service.model.mtp_layers == 0) return std::nullopt;
  return service.stack_of(service.model, passes::Prediction::Alone);
}

Footprint footprint_of(const Service& service, const Holding& held, Bytes capacity) {
  // Memory is counted in tokens, so where there is no cache a token stands for a byte.
  constexpr Bytes kLeastToken{1};
  const double page = real(service.software.block_tokens);
  Footprint memory{.weights = held.weights,
                   .workspace = service.software.workspace,
                   .usable = capacity * service.software.usable_memory,
                   .token = std::max(kLeastToken, held.request.cache / service.lengths.context)};
  memory.snapshot_tokens = held.request.fixed / memory.token;
  // A state cannot be taken back, so each drafted token that may be refused has a copy of its own.
  memory.state_tokens = page * tolerant_ceil(real(1 + service.draft_tokens) * memory.snapshot_tokens / page);
  memory.prefix_tokens = service.shared_prefix > 0 ? real(service.shared_prefix) + memory.snapshot_tokens : 0;
  return memory;
}

/// A batch has only the sum of its prompts' tokens, and the keys that they see on average. That is the rest of one long
/// prompt, or else several whole short ones.
passes::Tokens prompts_of(double tokens, double mean_keys) {
  if (mean_keys >= tokens / 2) return {.prompts = {1, tokens, mean_keys - tokens / 2}};
  return {.prompts = {tokens / (2 * mean_keys), 2 * mean_keys}};
}

Count budget_on(const Device& device, const Software& software, Budget budget) {
  const auto names_it = [&](const std::string& part) {
    return llvm::StringRef(device.name).contains_insensitive(part);
  };
  const bool small = device.capacity < software.small_memory || std::ranges::any_of(software.small_devices, names_it);
  if (!small || budget.written) return budget.usual;
  return std::max<Count>(1, std::llround(real(budget.usual) * software.small_budget_share));
}

/// In each replica, the groups of `size` devices that lie `stride` apart.
std::unique_ptr<Communicator> connect(Machine& machine, std::span<const int> devices, Count size, Count stride) {
  if (size == 1) return nullptr;
  std::vector<Group> groups;
  for (Count block = 0; block < count_of(devices); block += size * stride) {
    for (Count lane = 0; lane < stride; ++lane) {
      Group& group = groups.emplace_back(size);
      for (Count i = 0; i < size; ++i) group[i] = devices[block + lane + i * stride];
    }
  }
  return std::make_unique<Communicator>(machine.builder(), std::move(groups));
}

}  // namespace

Footprint footprint(const Service& service, const Layout& layout, Bytes capacity) {
  std::vector<Holding> stages(layout.pp);
  add_model(service, service.stack, layout, stages);
  if (const std::optional<Stack> draft = draft_of(service); draft && service.draft) {
    add_model(service, *draft, layout, stages);
  } else if (service.draft_tokens > 0) {
    add_draft_layers(service, {service, draft}, layout, stages.back());
  }
  std::vector<Footprint> footprints;
  footprints.reserve(stages.size());
  for (const Holding& held : stages) footprints.push_back(footprint_of(service, held, capacity));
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
  for (const Stage& stage : stages) fullest = std::max(fullest, stage.weights + workspace + stage.kept * cache);
  return fullest;
}

Pricer::Pricer(const Service& service, const Layout& layout, Machine& machine, const Device& device,
               std::span<const int> devices)
    : service_(service),
      layout_(layout),
      device_(device),
      draft_(draft_of(service)),
      tensor_(connect(machine, devices, layout.tp, 1)),
      expert_(connect(machine, devices, layout.attention_dp() > 1 ? layout.ep : 1, 1)),
      pipeline_(connect(machine, devices, layout.pp, layout.stage_width())) {
  reprice();
}

void Pricer::reprice() {
  links_ = device_.calibration;
  if (service_.software.peer_to_peer) links_.host_crowding = 0;
  kernels_.emplace(device_, service_.software, service_.needed_types().front());
  memory_ = footprint(service_, layout_, device_.capacity);
  token_budget_ = budget_on(device_, service_.software, service_.software.token_budget);
  most_requests_ = budget_on(device_, service_.software, service_.software.most_requests);
  find_stages();
  find_pieces();
  idle_exchanges_.clear();
  entry_.clear();
  head_.clear();
  drafting_.clear();
  draft_prefill_.clear();
}

/// A stage that has no more of any layer than another is never the slowest.
void Pricer::find_stages() {
  const Stack& stack = service_.stack;
  const passes::Cut cut = cut_by_size(stack, weights_by_block(service_, stack, layout_), layout_.pp);
  const auto within = [](const passes::Mix& a, const passes::Mix& b) {
    return std::ranges::equal(a, b, std::less_equal());
  };
  stages_.clear();
  for (Count stage = 0; stage < layout_.pp; ++stage) {
    passes::Mix layers = passes::mix_of(stack, cut, stage);
    layers[Stack::kEmbedding] = layers[Stack::kHead] = 0;
    if (std::ranges::any_of(stages_, [&](const Stage& known) { return within(layers, known.layers); })) continue;
    std::erase_if(stages_, [&](const Stage& known) { return within(known.layers, layers); });
    stages_.push_back({std::move(layers)});
  }
}

void Pricer::find_pieces() {
  const Stack& stack = service_.stack;
  pieces_.assign(stack.blocks(), {});
  latest_.assign(stack.blocks(), {});
  for (int block = Stack::kFirstLayer; block < stack.blocks(); ++block) {
    for (const ops::Node& node : forward_block(service_, stack, layout_, block, any_tokens(1)).nodes)
      pieces_[block][static_cast<int>(piece_of(node))] = true;
  }
}

Bytes Pricer::kept_bytes(double tokens, Count tp) const {
  const passes::Sharding sharding{.tp = tp};
  const Bytes own = service_.stack.state(sharding, tokens, service_.kv_cache).total();
  if (service_.draft_tokens == 0) return own;
  if (draft_ && service_.draft) return own + draft_->state(sharding, tokens, service_.kv_cache).total();
  const DraftLayers draft(service_, draft_);
  return own + draft.count * draft.stack.state(draft.block, sharding, tokens, service_.kv_cache).total();
}

double Pricer::capacity() const {
  const double page = real(service_.software.block_tokens);
  return tolerant_floor((memory_.tokens() - memory_.prefix_tokens) / page) * page * real(layout_.attention_dp());
}

Time Pricer::exchange(ops::Axis axis, Collective kind, Bytes size) const {
  Communicator* group = pipeline_.get();
  if (axis == ops::Axis::Tensor) group = tensor_.get();
  if (axis == ops::Axis::Expert) group = expert_.get();
  const Software& software = service_.software;
  const auto [idle, added] = idle_exchanges_.try_emplace({axis, kind});
  if (added) idle->second = group->price(kind, Bytes{1}, links_).time;
  const Time fixed = idle->second;
  const Communicator::Price library = group->price(kind, size, links_);
  const Time own = fixed * software.collective_latency + (library.time - fixed) / software.collective_speed;
  return own >= library.time ? own : std::max(own, group->wire_time(kind, size, library.algorithm));
}

Pricer::Piece Pricer::piece_of(const ops::Node& node) {
  if (node.purpose == ops::Purpose::Attention || node.purpose == ops::Purpose::Sequence) return Piece::Attention;
  return node.purpose == ops::Purpose::Routing || node.purpose == ops::Purpose::Expert ? Piece::Routed : Piece::Dense;
}

Cost Pricer::block_cost(const Stack& stack, int block, const passes::Tokens& tokens, std::optional<Piece> piece) const {
  Time kernels;
  Time routed_kernels;
  Time summing;
  Time dispatching;
  std::pair<ops::Collective, Time> latest;  // a layer's two sums are alike
  const ops::Block lowered = forward_block(service_, stack, layout_, block, tokens);
  const std::optional<Time> fused_experts =
      piece.value_or(Piece::Routed) == Piece::Routed ? kernels_->time_of_experts(lowered) : std::nullopt;
  routed_kernels += fused_experts.value_or(Time{});
  for (const ops::Node& node : lowered.nodes) {
    if ((piece && piece_of(node) != *piece) || (fused_experts && is_expert_work(node))) continue;
    const bool routed = piece_of(node) == Piece::Routed;
    if (const auto* collective = std::get_if<ops::Collective>(&node.op)) {
      if (latest.first != *collective)
        latest = {*collective, exchange(collective->axis, collective->kind, collective->size)};
      (routed ? dispatching : summing) += latest.second;
    } else {
      (routed ? routed_kernels : kernels) += node.count * kernels_->time(node);
    }
  }
  const Time hidden = std::min(service_.software.ep_overlap * dispatching, routed_kernels);
  Cost cost;
  cost.parts[kLinear] = kernels + routed_kernels;
  cost.parts[kCommunication] = summing + dispatching - hidden;
  return cost;
}

Cost Pricer::layers_cost(const Stack& stack, const passes::Tokens& tokens) const {
  Cost cost;
  for (int block = Stack::kFirstLayer; block < stack.blocks(); ++block)
    cost = cost + block_cost(stack, block, tokens, std::nullopt) * real(stack.count(block));
  return cost;
}

Cost Pricer::piece_cost(const passes::Mix& layers, const passes::Tokens& tokens, Piece piece) {
  Cost cost;
  for (int block = Stack::kFirstLayer; block < count_of(layers); ++block) {
    if (layers[block] == 0 || !pieces_[block][static_cast<int>(piece)]) continue;
    LatestCost& latest = latest_[block][static_cast<int>(piece)];
    auto known = std::ranges::find(latest, tokens, &LatestCost::value_type::first);
    if (known == latest.end()) {
      if (latest.size() == latest.capacity()) latest.erase(latest.begin());
      known = &latest.emplace_back(tokens, block_cost(service_.stack, block, tokens, piece));
    }
    cost = cost + known->second * real(layers[block]);
  }
  return cost;
}

/// The embedding, and the sends that take its tokens from stage to stage.
Cost Pricer::entry_cost(double tokens) const {
  Cost cost = block_cost(service_.stack, Stack::kEmbedding, any_tokens(tokens), std::nullopt);
  if (layout_.pp == 1) return cost;
  const ops::Send send = passes::boundary_send(
      forward_block(service_, service_.stack, layout_, Stack::kFirstLayer, any_tokens(tokens)), layout_.tp);
  cost.parts[kCommunication] += real(layout_.pp - 1) * exchange(send.axis, Collective::SendRecv, send.size);
  return cost;
}

/// Without a model of its own, a draft passes one layer for each token: one of prediction, or one like the model's
/// last.
Time Pricer::draft_pass(const passes::Tokens& tokens) const {
  const Stack& stack = draft_ ? *draft_ : service_.stack;
  const Cost body =
      service_.draft ? layers_cost(stack, tokens) : block_cost(stack, stack.order().back(), tokens, std::nullopt);
  return body.total();
}

Time Pricer::drafting(double batch, double context) const {
  const passes::Tokens tokens{.decodes = {batch, context}};
  const Cost head = block_cost(draft_ ? *draft_ : service_.stack, Stack::kHead, tokens, std::nullopt);
  return real(service_.draft_tokens) * (draft_pass(tokens) + head.total());
}

Cost Pricer::stage_cost(Stage& stage, const Batch& batch, double tokens) {
  const auto price = [&](const passes::Tokens& lowered, Piece piece) {
    return piece_cost(stage.layers, lowered, piece);
  };
  Cost cost = stage.dense.at(tokens, [&](double count) { return price(any_tokens(count), Piece::Dense); });
  if (service_.model.experts > 0) {
    // The experts of a stage serve all of its lanes together.
    const double mean_tokens = tokens * (layout_.pp > 1 ? 1 : batch.evenness);
    cost = cost + stage.routed.at(mean_tokens, [&](double count) { return price(any_tokens(count), Piece::Routed); });
  }
  if (batch.decodes > 0) {
    cost.parts[kDecodeAttention] = stage.decode.at(batch.decodes, batch.context, [&](double requests, double context) {
      return price({.decodes = {requests, context, real(service_.draft_tokens + 1)}}, Piece::Attention).total();
    });
  }
  if (batch.tokens > 0) {
    cost.parts[kPrefillAttention] = stage.prefill.at(
        batch.tokens, batch.pairs / batch.tokens,
        [&](double count, double keys) { return price(prompts_of(count, keys), Piece::Attention).total(); });
  }
  return cost;
}

Cost Pricer::iteration(const Batch& batch) {
  const double checked = batch.decodes * real(service_.draft_tokens + 1);
  const double tokens = checked + batch.tokens;
  // Once there is a batch for every stage, the slowest stage sets the pace.
  Cost cost = stage_cost(stages_.front(), batch, tokens);
  for (Stage& stage : std::span(stages_).subspan(1)) {
    if (const Cost own = stage_cost(stage, batch, tokens); own.total() > cost.total()) cost = own;
  }
  cost = cost * real(layout_.pp) + entry_.at(tokens, [&](double count) { return entry_cost(count); });
  cost.parts[kLinear] += head_.at(checked + batch.chunks, [&](double rows) {
    return block_cost(service_.stack, Stack::kHead, any_tokens(rows), std::nullopt).total();
  });
  if (batch.decodes > 0 && service_.draft_tokens > 0) {
    cost.parts[kDrafting] = drafting_.at(batch.decodes, batch.context,
                                         [&](double requests, double context) { return drafting(requests, context); });
  }
  // A draft attends to the prompt too, so it must read it.
  if (batch.tokens > 0 && service_.draft_tokens > 0) {
    cost.parts[kDrafting] +=
        draft_prefill_.at(batch.tokens, batch.pairs / batch.tokens,
                          [&](double count, double keys) { return draft_pass(prompts_of(count, keys)); });
  }
  const Software& software = service_.software;
  const Time scheduling = software.iteration_overhead + software.request_overhead * (batch.decodes + batch.chunks);
  cost.parts[kHost] = real(service_.stack.sublayers()) / 2 * software.launch_overhead + real(layout_.pp) * scheduling;
  return cost;
}

}  // namespace xhs::runtime::serving
