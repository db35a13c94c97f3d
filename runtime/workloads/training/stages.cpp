#include "runtime/workloads/training/stages.h"

#include <bit>
#include <limits>

namespace xhs::runtime {

using passes::Stack;

/// An even deal leaves the head on top of the last stage's layers, so it counts only for what it takes beyond its time
/// on the fastest kind: otherwise a slower device would buy a better cut. On equal devices the layers' costs are
/// rounded, so that plans of about the same shape share their cuts.
void StageCutter::take_up_costs() {
  constexpr double kSteps = 16;
  const Stack& stack = job_.stack;
  const int kinds = static_cast<int>(placement_.kinds().size());
  const auto cost_of = [&](int kind, int block) {
    const BlockWork& work = blocks_.work(kind, block);
    return (work.forward.compute + work.backward.compute).value;
  };
  double fastest_head = cost_of(0, Stack::kHead);
  for (int kind = 1; kind < kinds; ++kind) fastest_head = std::min(fastest_head, cost_of(kind, Stack::kHead));
  costs_.assign(placement_.kinds().size() * stack.blocks(), 0);
  for (int kind = 0; kind < kinds; ++kind) {
    costs_[kind * stack.blocks() + Stack::kHead] = cost_of(kind, Stack::kHead) - fastest_head;
    for (int block = Stack::kFirstLayer; block < stack.blocks(); ++block)
      costs_[kind * stack.blocks() + block] = cost_of(kind, block);
  }
  mixed_layout_.reset();
  if (mixed()) return;
  const double dearest = std::ranges::max(costs_);
  for (double& cost : costs_) cost = std::round(kSteps * cost / dearest);
  at_these_costs_ = &known_[costs_];
}

double StageCutter::layers_cost(int kind, Count first, Count end) const {
  const Stack& stack = job_.stack;
  double cost = 0;
  for (int block = Stack::kFirstLayer; block < stack.blocks(); ++block)
    cost += real(stack.count(block, first, end)) * costs_[kind * stack.blocks() + block];
  return cost;
}

double StageCutter::mean_layer_cost(int kind) const {
  return layers_cost(kind, 0, job_.stack.layers()) / real(job_.stack.layers());
}

double StageCutter::chunk_cost(const passes::Cut& cut, int kind, Count chunk, Count first, Count end) const {
  const double head = chunk == cut.chunks() - 1 ? costs_[kind * job_.stack.blocks() + Stack::kHead] : 0;
  return layers_cost(kind, first, end) + head;
}

/// A stage waits for its slowest device.
StageCutter::StageDevices StageCutter::devices_of(const Plan& plan, Count stage) const {
  if (!mixed()) return {0, placement_.kinds()[0]->capacity};
  std::uint64_t kinds = 0;
  const Count stretch = plan.order == Order::PipelineOutermost ? plan.stage_width() : plan.replica_width();
  for (Count place = 0; place < plan.stage_width(); place += stretch)
    kinds |= placement_.kinds_among(plan.rank(stage, place), stretch);
  StageDevices devices{std::countr_zero(kinds), {std::numeric_limits<double>::infinity()}};
  for (; kinds != 0; kinds &= kinds - 1) {
    const int kind = std::countr_zero(kinds);
    if (mean_layer_cost(kind) > mean_layer_cost(devices.kind)) devices.kind = kind;
    devices.capacity = std::min(devices.capacity, placement_.kinds()[kind]->capacity);
  }
  return devices;
}

/// Each further layer goes to the stage that it leaves fastest, and of equals to the last.
std::vector<Count> StageCutter::deal_by_speed(std::span<const StageDevices> devices) const {
  const Count stages = count_of(devices);
  const Count least = stages <= job_.stack.layers() ? 1 : 0;
  std::vector<Count> dealt(stages, least);
  std::vector<double> each(stages);
  for (Count stage = 0; stage < stages; ++stage) each[stage] = mean_layer_cost(devices[stage].kind);
  const double head = costs_[devices.back().kind * job_.stack.blocks() + Stack::kHead];
  const auto with_one_more = [&](Count stage) {
    return real(dealt[stage] + 1) * each[stage] + (stage == stages - 1 ? head : 0);
  };
  for (Count left = job_.stack.layers() - least * stages; left > 0; --left) {
    Count fastest = stages - 1;
    for (Count stage = stages - 2; stage >= 0; --stage) {
      if (with_one_more(stage) < with_one_more(fastest)) fastest = stage;
    }
    ++dealt[fastest];
  }
  return dealt;
}

Stages StageCutter::cut(const Plan& plan) const {
  std::vector<StageDevices> devices(plan.pp);
  for (Count stage = 0; stage < plan.pp; ++stage) devices[stage] = devices_of(plan, stage);
  const std::vector<Count> dealt = mixed() ? deal_by_speed(devices) : passes::deal_evenly(job_.stack.layers(), plan.pp);
  const passes::Cut even = passes::cut_into_chunks(dealt, plan.vp);
  if (job_.stack.uniform()) return describe(even, devices);
  const auto cost = [&](Count chunk, Count first, Count end) {
    return chunk_cost(even, devices[even.stage_of(chunk)].kind, chunk, first, end);
  };
  return describe(passes::balance(even, cost).value_or(even), devices);
}

Stages StageCutter::describe(passes::Cut cut, std::span<const StageDevices> devices) const {
  const Stack& stack = job_.stack;
  std::vector<StageRun> runs;
  for (Count stage = 0; stage < cut.stages; ++stage) {
    const auto [kind, capacity] = devices[stage];
    StageRun run{stage, 1, 0, passes::Mix(stack.blocks()), {}, kind, capacity};
    double dearest = -1;
    for (Count chunk = stage; chunk < cut.chunks(); chunk += cut.stages) {
      const passes::Mix mix = passes::mix_of(stack, cut, chunk);
      for (int block = 0; block < stack.blocks(); ++block) run.blocks[block] += mix[block];
      run.layers += cut.ends[chunk] - cut.first(chunk);
      if (const double cost = layers_cost(kind, cut.first(chunk), cut.ends[chunk]); cost > dearest) {
        dearest = cost;
        run.largest_chunk = mix;
      }
    }
    run.largest_chunk[Stack::kEmbedding] = run.largest_chunk[Stack::kHead] = 0;
    const auto traits = [](const StageRun& of) { return std::tie(of.blocks, of.largest_chunk, of.kind, of.capacity); };
    if (!runs.empty() && traits(runs.back()) == traits(run)) {
      ++runs.back().count;
    } else {
      runs.push_back(std::move(run));
    }
  }
  return {std::move(cut), std::move(runs)};
}

const Stages& StageCutter::by_cost(const Plan& plan) {
  if (!mixed()) {
    std::unique_ptr<Stages>& known = (*at_these_costs_)[{plan.pp, plan.vp}];
    if (known == nullptr) known = std::make_unique<Stages>(cut(plan));
    return *known;
  }
  const std::array<Count, 4> layout = {plan.pp, plan.vp, plan.dp, static_cast<Count>(plan.order)};
  if (mixed_layout_ != layout) mixed_ = cut(plan);
  mixed_layout_ = layout;
  return mixed_;
}

std::optional<Stages> StageCutter::by_size(const Stages& start,
                                           llvm::function_ref<bool(Count, const passes::Mix&)> holds) const {
  std::vector<StageDevices> devices;
  for (const StageRun& run : start.runs) devices.insert(devices.end(), run.count, {run.kind, run.capacity});
  assert(start.cut.chunks() == start.cut.stages);
  const auto cost = [&](Count stage, Count first, Count end) {
    if (!holds(stage, passes::mix_of(job_.stack, start.cut, stage, first, end)))
      return std::numeric_limits<double>::infinity();
    return chunk_cost(start.cut, devices[stage].kind, stage, first, end);
  };
  std::optional<passes::Cut> balanced = passes::balance(start.cut, cost);
  if (!balanced) return std::nullopt;
  return describe(std::move(*balanced), devices);
}

}  // namespace xhs::runtime
