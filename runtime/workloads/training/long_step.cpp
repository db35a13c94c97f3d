// Once a pipeline is full, each further round of micro-batches adds the same to every figure of a step.
#include "runtime/workloads/training/step.h"

namespace xhs::runtime {
namespace {

/// Continues the line through two steps by `further` times the distance between them.
Step extrapolate(const Step& shorter, Step step, double further) {
  const auto extend = [&](auto before, auto after) {
    return std::max(decltype(after){}, after + further * (after - before));
  };
  const Time longer = step.time;
  step.time = extend(shorter.time, longer);
  step.exposed_communication = extend(shorter.exposed_communication, step.exposed_communication);
  for (ByName<Time> Step::* parts : {&Step::breakdown, &Step::critical_path}) {
    Time sum;
    for (auto& [name, time] : step.*parts) {
      const Time* before = find_named(shorter.*parts, name);
      sum += time = extend(before != nullptr ? *before : Time{}, time);
    }
    for (auto& [name, time] : step.*parts) time = time * (step.time / sum);
  }
  step.critical_path = largest_first(std::move(step.critical_path));
  const auto extend_share = [&](double before, double after) {
    return std::min(1.0, extend(before * shorter.time, after * longer) / step.time);
  };
  for (std::size_t rank = 0; rank < step.busy.size(); ++rank)
    step.busy[rank] = extend_share(shorter.busy[rank], step.busy[rank]);
  for (auto& [fabric, share] : step.utilisation) {
    const double* before = find_named(shorter.utilisation, fabric);
    share = extend_share(before != nullptr ? *before : 0, share);
  }
  return step;
}

}  // namespace

std::optional<Step> simulate_step_if_faster(Estimator& estimator, const Plan& plan, Time to_beat, bool fold) {
  constexpr Count kRoundsToFill = 3;
  constexpr Count kLeastStride = 8;
  const Count all = estimator.job().micro_batches(plan);
  // Micro-batches go in rounds of pp, so the shorter steps keep what does not divide.
  const Count stride = plan.pp * ceil_div(kLeastStride, plan.pp);
  const Count first = kRoundsToFill * stride + all % plan.pp;
  const Count second = first + stride;
  const bool is_long = all > first + second + stride;
  const std::vector<Count> counts = is_long ? std::vector{first, second} : std::vector{all};
  const double further = is_long ? ratio(all - second, stride) : 0;
  const auto could_win = [&](std::span<const Time> least) {
    return !at_most(to_beat, least.back() + further * (least.back() - least.front()));
  };
  std::vector<Step> steps = to_beat < kForever ? simulate_micro_batches(estimator, plan, counts, fold, could_win)
                                               : simulate_micro_batches(estimator, plan, counts, fold, nullptr);
  if (steps.empty()) return std::nullopt;
  return is_long ? extrapolate(steps.front(), std::move(steps.back()), further) : std::move(steps.front());
}

Step simulate_step(Estimator& estimator, const Plan& plan, bool fold) {
  return simulate_step_if_faster(estimator, plan, kForever, fold).value();
}

Timeline timeline_of(Estimator& estimator, const Plan& plan, const Step& step) {
  constexpr double kMostPasses = 100'000;
  const Count all = estimator.job().micro_batches(plan);
  const bool too_many = real(all) * real(plan.vp * plan.pp * step.pipelines) > kMostPasses;
  return timeline_of_micro_batches(estimator, plan, too_many ? step.micro_batches : all, Links::Own);
}

Timeline shared_timeline_of(Estimator& estimator, const Plan& plan) {
  constexpr Count kMostPasses = 16'384;
  const Count all = estimator.job().micro_batches(plan);
  const Count rounds = std::max<Count>(4, kMostPasses / (plan.vp * plan.pp * plan.pp));
  return timeline_of_micro_batches(estimator, plan, std::min(all, rounds * plan.pp + all % plan.pp), Links::Shared);
}

}  // namespace xhs::runtime
