#include "runtime/workloads/serving/iteration.h"

#include "runtime/cost/host.h"

namespace xhs::runtime::serving {
namespace {

using passes::Stack;

/// A batch has only the sum of its prompts' tokens, and the keys that they see on average. That is the rest of one long
/// prompt, or else several whole short ones.
passes::Tokens prompts_of(double tokens, double mean_keys) {
  if (mean_keys >= tokens / 2) return {.prompts = {1, tokens, mean_keys - tokens / 2}};
  return {.prompts = {tokens / (2 * mean_keys), 2 * mean_keys}};
}

double tokens_of(const Service& service, const Batch& batch) {
  return batch.decodes * real(service.draft_tokens + 1) + batch.tokens;
}

}  // namespace

IterationPricer::IterationPricer(const Layout& layout, std::vector<std::shared_ptr<BlockTimes>> stages,
                                 ReplicaGroups groups, DispatchChoices choices)
    : layout_(layout),
      blocks_(std::move(stages)),
      choices_(choices),
      exchanges_(service(), layout, std::move(groups), blocks().device().calibration, choices.dispatcher) {
  std::vector<Bytes> capacities;
  capacities.reserve(blocks_.size());
  for (const std::shared_ptr<BlockTimes>& stage : blocks_) capacities.push_back(stage->device().capacity);
  cut_ = cut_by_size(service().stack, blocks_.back()->sizes(service().stack, layout).weights, capacities);
  holdings_ = holdings_of(*blocks_.back(), layout, capacities);
}

std::shared_ptr<IterationPricer> IterationPricer::under(const std::shared_ptr<const Service>& service) const {
  std::vector<std::shared_ptr<BlockTimes>> stages;
  for (const std::shared_ptr<BlockTimes>& stage : blocks_) {
    const bool as_before = !stages.empty() && &stages.back()->device() == &stage->device();
    stages.push_back(as_before ? stages.back() : std::make_shared<BlockTimes>(service, stage->device()));
  }
  return on(std::move(stages));
}

/// A stage that has no more of any layer than another on the same kind of device is never the slowest.
void IterationPricer::find_stages() {
  const Stack& stack = service().stack;
  const auto within = [](const Stage& a, const Stage& b) {
    return a.blocks == b.blocks && std::ranges::equal(a.layers, b.layers, std::less_equal());
  };
  for (Count place = 0; place < layout_.pp; ++place) {
    Stage stage{blocks_[place].get(), passes::mix_of(stack, cut_, place)};
    stage.layers[Stack::kEmbedding] = stage.layers[Stack::kHead] = 0;
    if (std::ranges::any_of(stages_, [&](const Stage& known) { return within(stage, known); })) continue;
    std::erase_if(stages_, [&](const Stage& known) { return within(known, stage); });
    for (int block = Stack::kFirstLayer; block < stack.blocks(); ++block)
      stage.launching += real(stage.layers[block]) * stage.blocks->work(stack, layout_, block, any_tokens(1)).launching;
    stages_.push_back(std::move(stage));
  }
}

IterationPricer::TokenCost IterationPricer::token_cost(BlockTimes& blocks, const Stack& stack, int block,
                                                       const passes::Tokens& tokens) {
  const BlockWork& work = blocks.work(stack, layout_, block, tokens);
  TokenCost cost{work.dense, work.routed};
  std::pair<ops::Collective, Time> latest;  // a layer's two sums are alike
  for (const ops::Collective& sum : work.sums) {
    if (latest.first != sum) latest = {sum, exchanges_.time(sum, stack.model())};
    cost.summing += latest.second;
  }
  for (const ops::Collective& dispatch : work.dispatches) cost.dispatching += exchanges_.time(dispatch, stack.model());
  return cost;
}

/// On the last stage.
Time IterationPricer::whole_time(const Stack& stack, int block, const passes::Tokens& tokens) {
  const auto [dense, routed, summing, dispatching] = token_cost(*blocks_.back(), stack, block, tokens);
  return dense + routed + summing + dispatching + blocks_.back()->work(stack, layout_, block, tokens).attention;
}

/// It does not depend on how the experts are divided, so those layouts share it. Under `cp`, the keys go round behind
/// it.
Time IterationPricer::attention_time(const Stage& stage, const passes::Tokens& tokens) {
  const Service& served = service();
  const Layout of_attention{.tp = layout_.tp, .cp = layout_.cp};
  Time time;
  for (int block = Stack::kFirstLayer; block < count_of(stage.layers); ++block) {
    if (stage.layers[block] == 0) continue;
    const BlockWork& work = stage.blocks->work(served.stack, of_attention, block, tokens);
    Time gathering;
    for (const ops::Collective& sum : work.sums)
      gathering += sum.axis == ops::Axis::Context ? exchanges_.time(sum, served.model) : Time{};
    const Time hidden = std::min(served.software.cp_overlap * gathering, work.attention);
    time += real(stage.layers[block]) * (work.attention + gathering - hidden);
  }
  return time;
}

Time IterationPricer::decode_attention(Stage& stage, double decodes, double context) {
  return stage.decode.at(decodes, context, [&](double requests, double tokens) {
    return attention_time(stage, {.decodes = {requests, tokens, real(service().draft_tokens + 1)}});
  });
}

Time IterationPricer::attention_of(double decodes, double context) {
  if (stages_.empty()) find_stages();
  Time slowest;
  for (Stage& stage : stages_) slowest = std::max(slowest, decode_attention(stage, decodes, std::max(1.0, context)));
  return slowest * real(layout_.pp);
}

/// The experts of a stage serve all of its lanes together, but each lane sends its own tokens, and all wait for the
/// heaviest.
IterationPricer::StageCost IterationPricer::one_batch(Stage& stage, const Batch& batch) {
  const Service& served = service();
  const auto at = [&](double tokens) {
    return stage.by_tokens.at(tokens, [&](double count) {
      TokenCost sum;
      for (int block = Stack::kFirstLayer; block < count_of(stage.layers); ++block) {
        if (stage.layers[block] > 0)
          sum = sum + token_cost(*stage.blocks, served.stack, block, any_tokens(count)) * real(stage.layers[block]);
      }
      return sum;
    });
  };
  const double tokens = tokens_of(served, batch);
  const TokenCost own = at(tokens);
  const double evenness = std::min(1.0, batch.evenness * real(layout_.pp));
  const Time routed = layout_.attention_dp > 1 && evenness < 1 ? at(tokens * evenness).routed : own.routed;
  StageCost result{.dispatching = own.dispatching - std::min(served.software.ep_overlap * own.dispatching, routed)};
  auto& parts = result.cost.parts;
  parts[kLinear] = own.dense + routed;
  parts[kCommunication] = own.summing + result.dispatching;
  if (batch.decodes > 0) parts[kDecodeAttention] = decode_attention(stage, batch.decodes, batch.context);
  if (batch.tokens > 0) {
    parts[kPrefillAttention] =
        stage.prefill.at(batch.tokens, batch.pairs / batch.tokens,
                         [&](double count, double keys) { return attention_time(stage, prompts_of(count, keys)); });
  }
  return result;
}

/// With two-batch overlap, each half reads the weights for itself, and computes while the other is dispatched
/// (DeepSeek-V3, 2024).
IterationPricer::StageCost IterationPricer::stage_cost(Stage& stage, const Batch& batch) {
  constexpr double kWorthTrying = 0.1;
  const Software& software = service().software;
  const StageCost whole = one_batch(stage, batch);
  const bool tries = choices_.two_batch_overlap.value_or(software.a2a_overlap &&
                                                         whole.dispatching > kWorthTrying * whole.cost.total());
  if (!tries || whole.dispatching == Time{} || batch.decodes + batch.tokens < 2) return whole;
  const StageCost half = one_batch(
      stage, {batch.decodes / 2, batch.context, batch.chunks / 2, batch.tokens / 2, batch.pairs / 2, batch.evenness});
  const Time hidden = std::min(half.dispatching, half.cost.total() - half.dispatching);
  StageCost both{half.cost * 2.0, 2 * (half.dispatching - hidden), true};
  both.cost.parts[kCommunication] -= 2 * (1 - software.overlap_cost) * hidden;
  return choices_.two_batch_overlap || both.cost.total() < whole.cost.total() ? both : whole;
}

/// The embedding, and the sends that take its tokens from stage to stage.
Cost IterationPricer::entry_cost(double tokens) {
  const Service& served = service();
  const TokenCost embedding = token_cost(*blocks_.front(), served.stack, Stack::kEmbedding, any_tokens(tokens));
  Cost cost;
  cost.parts[kLinear] = embedding.dense;
  cost.parts[kCommunication] = embedding.summing;
  if (layout_.pp == 1) return cost;
  const Model& model = served.model;
  const Bytes stream{tokens * real(model.hidden * model.residual_streams) *
                     bytes_of(served.precision_of(model).activations)};
  const ops::Collective send{Collective::SendRecv, ops::Axis::Pipeline, stream / real(layout_.tp * layout_.cp)};
  cost.parts[kCommunication] += real(layout_.pp - 1) * exchanges_.time(send, model);
  return cost;
}

/// Without a model of its own, a draft passes one layer for each token: one of prediction, or one like the model's
/// last.
Time IterationPricer::draft_pass(const passes::Tokens& tokens) {
  const Stack& stack = blocks().draft() != nullptr ? *blocks().draft() : service().stack;
  if (!service().draft) return whole_time(stack, stack.order().back(), tokens);
  Time time;
  for (int block = Stack::kFirstLayer; block < stack.blocks(); ++block)
    time += real(stack.count(block)) * whole_time(stack, block, tokens);
  return time;
}

/// A draft attends to the prompt too, so it must read it.
Time IterationPricer::drafting(const Batch& batch) {
  const Stack& stack = blocks().draft() != nullptr ? *blocks().draft() : service().stack;
  Time time;
  if (batch.decodes > 0) {
    time += drafting_.at(batch.decodes, batch.context, [&](double requests, double context) {
      const passes::Tokens tokens{.decodes = {requests, context}};
      return real(service().draft_tokens) *
             (draft_pass(tokens) + whole_time(stack, Stack::kHead, any_tokens(requests)));
    });
  }
  if (batch.tokens > 0) {
    time += draft_prefill_.at(batch.tokens, batch.pairs / batch.tokens,
                              [&](double count, double keys) { return draft_pass(prompts_of(count, keys)); });
  }
  return time;
}

Cost IterationPricer::iteration(const Batch& batch) {
  if (stages_.empty()) find_stages();
  const Service& served = service();
  const Software& software = served.software;
  const double tokens = tokens_of(served, batch);
  const bool eager = batch.tokens > 0 && tokens > real(software.graph_tokens);
  // Once there is a batch for every stage, the slowest stage sets the pace.
  Cost cost;
  Time launching;
  for (Stage& stage : stages_) {
    if (const Cost own = stage_cost(stage, batch).cost; own.total() >= cost.total()) cost = own;
    if (eager) launching = std::max(launching, stage.launching);
  }
  const double pp = real(layout_.pp);
  cost = cost * pp + entry_.at(tokens, [&](double count) { return entry_cost(count); });
  cost.parts[kLinear] += head_.at(tokens - batch.tokens + batch.chunks, [&](double rows) {
    return whole_time(served.stack, Stack::kHead, any_tokens(rows * real(layout_.cp)));
  });
  if (served.draft_tokens > 0) cost.parts[kDrafting] = drafting(batch);

  const double requests = batch.decodes + batch.chunks;
  const Time on_device = cost.total() + real(served.stack.sublayers()) / 2 * software.launch_overhead;
  const Time beside_device = pp * (launching + requests * software.streaming_overhead);
  const Time waited_for = pp * (software.iteration_overhead + requests * software.request_overhead);
  cost.parts[kHost] = with_host(on_device, beside_device) - cost.total() + waited_for;
  return cost;
}

DispatchChoices IterationPricer::dispatch_of(const Batch& batch) {
  if (exchanges_.groups().expert == nullptr) return {};
  if (stages_.empty()) find_stages();
  const Service& served = service();
  DispatchChoices used{.two_batch_overlap = stage_cost(stages_.back(), batch).overlapped};
  const double tokens = tokens_of(served, batch) / (*used.two_batch_overlap ? 2 : 1);
  for (int block = Stack::kFirstLayer; block < served.stack.blocks(); ++block) {
    for (const ops::Collective& own :
         blocks_.back()->work(served.stack, layout_, block, any_tokens(tokens)).dispatches) {
      if (own.axis == ops::Axis::Expert) used.dispatcher = exchanges_.dispatcher_for(own.size, served.model);
    }
  }
  return used;
}

}  // namespace xhs::runtime::serving
