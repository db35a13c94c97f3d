#include "runtime/workloads/training/search.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <limits>
#include <queue>

#include "ir/support/divisors.h"
#include "ir/support/interrupt.h"
#include "runtime/workloads/training/launch_rules.h"

namespace xhs::runtime {
namespace {

template <class T>
std::vector<T> given_or(const std::vector<T>& given, const std::vector<T>& otherwise) {
  std::vector<T> values = given.empty() ? otherwise : given;
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

std::vector<Count> span(Count first, Count last) {
  std::vector<Count> values;
  for (Count value = first; value <= last; ++value) values.push_back(value);
  return values;
}

class Search {
 public:
  Search(Estimator& estimator, const PlanChoices& given, const SearchLimits& limits)
      : estimator_(estimator),
        job_(estimator.job()),
        given_(given),
        limits_(limits),
        devices_(estimator.placement().size() - limits.spares) {
    const Model& model = job_.model;
    const Software& software = job_.software;
    const std::vector<Count> one = {1};
    all_.tp = given_or(given.tp, divisors(job_.stack.heads()));
    all_.cp = given_or(given.cp, software.context_parallel ? divisors(job_.sequence) : one);
    all_.ep = given_or(given.ep, model.experts > 0 ? divisors(model.experts) : one);
    all_.etp = given_or(given.etp, model.experts > 0 ? divisors(model.expert_ffn) : one);
    all_.micro_batch = given_or(given.micro_batch, divisors(job_.global_batch));
    all_.dp = given_or(given.dp, divisors(job_.global_batch));
    all_.pp = given_or(given.pp, span(1, std::min(devices_, job_.stack.layers())));
    all_.zero = given_or(given.zero, span(0, std::min<Count>(3, software.max_zero)));
    all_.vp = given_or(given.vp,
                       span(1, software.interleaving || std::ranges::count(given.schedule, Schedule::Interleaved) > 0
                                   ? job_.stack.layers() / 2 + 1
                                   : 1));
    all_.sequence_parallel =
        given_or(given.sequence_parallel, software.sequence_parallel ? std::vector{false, true} : std::vector{false});
    all_.recompute = given_or(given.recompute, {Recompute::None, Recompute::Selective, Recompute::Full});
    all_.order = given_or(given.order, {Order::PipelineOutermost, Order::DataOutermost});
    all_.schedule = given_or(given.schedule, {Schedule::OneFOneB, Schedule::Interleaved,
                                              software.zero_bubble ? Schedule::ZeroBubble : Schedule::OneFOneB,
                                              software.dual_pipe ? Schedule::DualPipe : Schedule::OneFOneB});
    all_.offload = given_or(given.offload, {-1});
    std::erase_if(all_.tp, [&](Count tp) { return tp > devices_ || job_.stack.can_shard({.tp = tp}).has_value(); });
    std::erase_if(all_.cp, [&](Count cp) { return cp > devices_ || job_.sequence % cp != 0; });
    if (given.cp.empty()) std::erase_if(all_.cp, [&](Count cp) { return !splits_context_evenly(job_, cp); });
    std::erase_if(all_.ep, [&](Count ep) { return ep > devices_ || job_.stack.can_shard({.ep = ep}).has_value(); });
    std::erase_if(all_.etp,
                  [&](Count etp) { return etp > devices_ || job_.stack.can_shard({.etp = etp}).has_value(); });
    std::erase_if(all_.pp, [&](Count pp) { return pp > job_.most_stages(); });
    std::erase_if(all_.zero, [](Count zero) { return zero > 3; });
  }

  Found run() {
    always_bubbles_ =
        estimator_.placement().kinds().size() == 1 &&
        std::ranges::none_of(all_.schedule, [](Schedule schedule) { return Plan{.schedule = schedule}.defers(); });
    list_shapes();
    layers();
    return std::move(found_);
  }

 private:
  static constexpr Time kUnbounded{std::numeric_limits<double>::infinity()};

  bool loses(Time bound) const { return limits_.prune && bound.value > bar_.value * (1 + kTolerance); }

  /// The choices that shape a layer's dense part, with a bound on every plan that has them.
  struct Shape {
    Plan plan;
    double passes = 0;  ///< the fewest layers that such a step runs one after the other
    Time bound;
    bool lowered = false;  ///< until then, the bound is a rougher one

    auto order() const {
      return std::tuple(bound, plan.tp, plan.cp, plan.micro_batch, plan.sequence_parallel, plan.recompute);
    }
    bool operator>(const Shape& other) const { return order() > other.order(); }
  };

  /// The mean layers on the longest path through a step: the slowest stage's, and a chunk of each other stage to fill
  /// it.
  double passes(Count dp, Count pp) const {
    const Count layers = job_.stack.layers();
    // Under DualPipe a device has two stages, and so the mean of their layers.
    const bool uniform = job_.stack.uniform() && all_.schedule.back() != Schedule::DualPipe;
    const double slowest_stage = uniform ? real(ceil_div(layers, pp)) : ratio(layers, pp);
    const double most_chunks = uniform ? slowest_stage : real(std::max<Count>(1, (layers + 2) / pp));
    const double bubble = always_bubbles_ ? (real(layers) - slowest_stage) / most_chunks : 0;
    return ratio(job_.global_batch, dp * plan_.micro_batch) * slowest_stage + bubble;
  }

  /// The most promising come first, so that the bar falls early.
  void list_shapes() {
    for (const Count tp : all_.tp) {
      for (const Count cp : all_.cp) {
        for (const Count micro_batch : all_.micro_batch) {
          plan_ = {.tp = tp, .cp = cp, .micro_batch = micro_batch};
          double fewest = kUnbounded.value;
          for (const Count dp : all_.dp) {
            for (auto pp = all_.pp.begin();
                 forms_stage(dp, micro_batch) && pp != all_.pp.end() && tp * cp * dp * *pp <= devices_; ++pp)
              fewest = std::min(fewest, passes(dp, *pp));
          }
          if (fewest == kUnbounded.value) continue;
          plan_.sequence_parallel = tp == 1 ? all_.sequence_parallel.front() : all_.sequence_parallel.back();
          plan_.recompute = all_.recompute.front();
          shapes_.push({plan_, fewest, estimator_.least_at_peak(plan_) * fewest});
        }
      }
    }
  }

  /// Lowering is dear, so it waits until a shape's turn has come. Recomputing more, or doing without sequence
  /// parallelism, only adds kernels, so those shapes start from this one's bound.
  void lower(Shape shape) {
    shape.bound = estimator_.least_with_any_experts(shape.plan) * shape.passes;
    if (const auto more = std::ranges::upper_bound(all_.recompute, shape.plan.recompute);
        more != all_.recompute.end()) {
      Shape dearer = shape;
      dearer.plan.recompute = *more;
      shapes_.push(dearer);
    }
    if (shape.plan.recompute == all_.recompute.front() &&
        shape.plan.sequence_parallel != all_.sequence_parallel.front() &&
        !(given_.sequence_parallel.empty() && needs_sequence_parallel(job_))) {
      Shape dearer = shape;
      dearer.plan.sequence_parallel = false;
      shapes_.push(dearer);
    }
    shape.lowered = true;
    shapes_.push(shape);
  }

  void layers() {
    while (!shapes_.empty() && !loses(shapes_.top().bound)) {
      const Shape shape = shapes_.top();
      shapes_.pop();
      if (!shape.lowered) {
        lower(shape);
        continue;
      }
      for (const Count etp : all_.etp) {
        for (const Count ep : all_.ep) {
          plan_ = shape.plan;
          plan_.ep = ep;
          plan_.etp = etp;
          if (ep * etp > devices_ ||
              std::ranges::none_of(all_.dp, [&](Count dp) { return forms_stage(dp, plan_.micro_batch); }))
            continue;
          if (loses(estimator_.least_with_known_experts(plan_) * shape.passes)) continue;
          least_layer_ = estimator_.least_layer_time(plan_);
          if (!loses(least_layer_ * shape.passes)) grids();
        }
      }
    }
  }

  bool forms_stage(Count dp, Count micro_batch) const {
    return dp <= devices_ / plan_.replica_width() && job_.global_batch % dp == 0 &&
           job_.global_batch / dp % micro_batch == 0 && plan_.replica_width() * dp % (plan_.ep * plan_.etp) == 0;
  }

  /// Replicas and stages, the most devices first.
  void grids() {
    heed_interrupt();
    for (const Count dp : llvm::reverse(all_.dp)) {
      if (!forms_stage(dp, plan_.micro_batch)) continue;
      plan_.dp = dp;
      const Time all_layers = least_layer_ * real(job_.stack.layers());
      const double m = real(job_.micro_batches(plan_));
      for (auto pp = std::make_reverse_iterator(std::ranges::upper_bound(all_.pp, devices_ / plan_.stage_width()));
           pp != all_.pp.rend(); ++pp) {
        if (loses(all_layers * m / real(*pp))) break;
        if (loses(least_layer_ * passes(dp, *pp))) continue;
        plan_.pp = *pp;
        placements();
      }
    }
  }

  void placements() {
    for (const Order order : all_.order) {
      if (order != all_.order.front() && (plan_.dp == 1 || plan_.pp == 1)) continue;
      // Experts that reach over replicas belong beside each other.
      if (order == Order::DataOutermost && given_.order.empty() && plan_.replica_width() % (plan_.ep * plan_.etp) != 0)
        continue;
      plan_.order = order;
      if (bar_ < kUnbounded && limits_.prune &&
          loses(estimator_.least_layer_and_exchanges(plan_) * passes(plan_.dp, plan_.pp)))
        continue;
      for (const Count zero : all_.zero) {
        if (zero != all_.zero.front() && given_.shard_group.empty() && plan_.cp * plan_.dp == 1 &&
            (job_.model.experts == 0 || plan_.tp == plan_.ep * plan_.etp))
          continue;
        plan_.zero = zero;
        for (const Count shard_group : shard_groups()) {
          plan_.shard_group = shard_group;
          if (!suits_shard_group(plan_)) continue;
          for (const int offload : all_.offload) {
            plan_.offload = offload;
            schedules();
          }
        }
        plan_.shard_group = 0;
      }
    }
  }

  /// Left to itself, the search shards over all ranks, or where each pass would cross the network, inside a domain.
  llvm::SmallVector<Count, 2> shard_groups() const {
    if (!given_.shard_group.empty()) {
      if (plan_.zero == 0) return {};
      return {given_.shard_group.begin(), given_.shard_group.end()};
    }
    const Count in_domain = estimator_.placement().largest_domain() / plan_.tp;
    if (job_.software.hybrid_sharding && plan_.zero >= 2 && in_domain > 1 && in_domain < plan_.cp * plan_.dp)
      return {0, in_domain};
    return {0};
  }

  void schedules() {
    const Count m = job_.micro_batches(plan_);
    for (const Count vp : all_.vp) {
      // Left to itself, the search interleaves only as frameworks do: with whole rounds of micro-batches.
      if (vp > 1 && (plan_.pp == 1 || vp > (job_.stack.layers() + 2) / plan_.pp ||
                     ((given_.vp.empty() || limits_.whole_rounds) && m % plan_.pp != 0)))
        break;
      if (given_.vp.empty() && vp > 1 && !divides_evenly(vp)) continue;
      plan_.vp = vp;
      for (const Schedule schedule : all_.schedule) {
        if ((schedule == Schedule::Interleaved) != (vp > 1) ||
            (plan_.pp == 1 && schedule != all_.schedule.front() && given_.schedule.empty()))
          continue;
        if (schedule == Schedule::DualPipe && !suits_dual_pipe(job_, plan_)) continue;
        plan_.schedule = schedule;
        if (!consider() && schedule == Schedule::OneFOneB) return;  // no other schedule holds less
      }
    }
  }

  /// Chunks of unequal length stall each other, so the search takes those that fill all but two places or 3% of them.
  bool divides_evenly(Count vp) const {
    const Count layers = job_.stack.layers();
    return ceil_div(layers, plan_.pp * vp) * plan_.pp * vp - layers <= std::max<Count>(2, layers * 3 / 100);
  }

  /// Returns false if no cut of the plan fits.
  bool consider() {
    // Unequal layers are dear to cut.
    const bool uniform = job_.stack.uniform();
    if (!uniform && bar_ < kUnbounded && limits_.prune && loses(estimator_.least_under_any_cut(plan_))) return true;
    const Fit& fit = estimator_.fit(plan_);
    if (fit.fullness > limits_.fullest) {
      if (!found_.leanest || fit.fullness < found_.leanest->fit.fullness) found_.leanest = {plan_, {}, fit};
      return !uniform && fit.mean_fullness <= limits_.fullest;
    }
    ++found_.priced;
    if (limits_.prune && loses(estimator_.step_time(plan_, false))) return true;
    const Candidate candidate{plan_, estimator_.step_time(plan_), fit,
                              limits_.availability ? limits_.availability(plan_.devices()) : 1};
    const auto before = [](const Candidate& a, const Candidate& b) {
      return std::pair(a.pace(), a.fit.peak) < std::pair(b.pace(), b.fit.peak);
    };
    std::vector<Candidate>& best = found_.best;
    if (loses(candidate.step) || (best.size() == limits_.keep && !before(candidate, best.back()))) return true;
    if (limits_.acceptable && !limits_.acceptable(candidate)) return true;
    best.insert(std::ranges::upper_bound(best, candidate, before), candidate);
    if (best.size() > limits_.keep) best.pop_back();
    if (best.size() == limits_.keep) bar_ = std::min(limits_.slowest, best.back().pace());
    return true;
  }

  Estimator& estimator_;
  const Job& job_;
  const PlanChoices& given_;
  const SearchLimits& limits_;
  Count devices_;
  PlanChoices all_;
  Plan plan_;
  std::priority_queue<Shape, std::vector<Shape>, std::greater<>> shapes_;
  bool always_bubbles_ = false;
  Time least_layer_;
  Time bar_ = limits_.slowest;

  Found found_;
};

}  // namespace

Found search_plans(Estimator& estimator, const PlanChoices& choices, const SearchLimits& limits) {
  return Search(estimator, choices, limits).run();
}

}  // namespace xhs::runtime
