#include "runtime/workloads/serving/search.h"

#include <bit>

#include "ir/support/text.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime::serving {

Planner::Planner(PoolMaker& maker, const Services& services, PlanSpace space)
    : maker_(maker), service_(*services.whole), space_(std::move(space)) {
  const ServingChoices& choices = space_.choices;
  std::optional<Diagnostic> why;
  if (std::ranges::count(choices.separate, false) > 0) {
    for (Pool& pool : maker.pools({space_.main_devices, services.whole, &choices, false, space_.unequal_stages}, why)) {
      for (const Count count : choices.replicas) {
        if (count <= pool.replicas()) fleets_.push_back({with_replicas(pool, count)});
      }
      if (choices.replicas.empty()) fleets_.push_back({std::move(pool)});
    }
  }
  if (maker.workload().use_all_devices) {
    std::erase_if(fleets_, [&](const Fleet& fleet) { return fleet.main.devices.size() < space_.main_devices.size(); });
    if (fleets_.empty() && !why) why = no_plan_on_all(maker.workload(), count_of(space_.main_devices));
  }
  if (std::ranges::count(choices.separate, true) > 0 && !space_.unequal_stages) {
    pairs_.emplace(maker, PoolSpace{space_.prefill_devices, services.prefill, &choices.prefill, true},
                   PoolSpace{.devices = space_.main_devices,
                             .service = services.decode,
                             .choices = &choices.decode,
                             .answers_only = true},
                   why);
    if (!pairs_->can_be_placed()) pairs_.reset();
  }
  if (!fleets_.empty() || pairs_) return;
  const ServingWorkload& workload = maker.workload();
  throw Failure(why ? *why
                    : fault_in({workload, workload.plan}, Code::Plan,
                               text("the pools of `{}` do not fit side by side on {}", workload.name,
                                    counted(count_of(space_.main_devices), "device")),
                               "pin fewer fields, or add devices"));
}

/// For the best layouts, and for those that would be if their tails were short. A given load without limits is served
/// at the usual budget.
void Planner::add_other_budgets(std::vector<OperatingPoint>& ranked, const OfferedLoad& load) {
  constexpr std::size_t kLayouts = 6;
  if (!asks_for_most(load) && !service_.has_limits()) return;
  std::vector<const OperatingPoint*> tried;
  tried.reserve(ranked.size());
  for (const OperatingPoint& point : ranked) tried.push_back(&point);
  const auto rest = tried.begin() + static_cast<std::ptrdiff_t>(std::min(kLayouts, tried.size()));
  std::stable_sort(rest, tried.end(),
                   [](const OperatingPoint* a, const OperatingPoint* b) { return a->bound > b->bound; });
  tried.resize(std::min(tried.size(), seeks_load(load) && service_.has_limits() ? 2 * kLayouts : kLayouts));
  std::vector<OperatingPoint> others;
  for (const OperatingPoint* usual : tried) {
    for (Pool& pool : maker_.at_other_budgets(usual->fleet.main, space_.choices)) {
      OperatingPoint other = estimate_operating_point({std::move(pool)}, load);
      ++priced_;
      // One that seems no better than the usual budget comes behind it.
      if (asks_for_most(load) && other.metrics.tokens_per_s < kClearlyBetter * usual->metrics.tokens_per_s)
        other.metrics.tokens_per_s = std::min(other.metrics.tokens_per_s, usual->metrics.tokens_per_s);
      others.push_back(std::move(other));
    }
  }
  std::ranges::move(others, std::back_inserter(ranked));
}

std::vector<OperatingPoint> Planner::rank(const OfferedLoad& load, bool simulating) {
  constexpr double kShortRunError = 1.05;
  std::vector<OperatingPoint> ranked;
  ranked.reserve(fleets_.size());
  for (const Fleet& fleet : fleets_) ranked.push_back(estimate_operating_point(fleet, load));
  priced_ += count_of(fleets_);
  sort_by_standing(service_, ranked, load);
  add_other_budgets(ranked, load);
  for (const auto& [fleet, carried] : pairs_ ? pairs_->best(load, simulating) : std::vector<Pairing>()) {
    OperatingPoint& point = ranked.emplace_back(estimate_operating_point(fleet, load));
    if (!carried || !seeks_load(load)) continue;
    const double output = service_.lengths.output;
    const Rate most = steady_fleet(fleet, real(fleet.main.max_batch), false).tokens_per_s;
    point.bound = std::min(kShortRunError * *carried * output, point.bound > Rate{} ? point.bound : most);
    point.metrics.tokens_per_s = point.bound / kShortRunError;
    point.metrics.requests_per_s = point.metrics.tokens_per_s / output;
  }
  sort_by_standing(service_, ranked, load);
  return ranked;
}

/// Nothing if the plan pins the budget, or if the fleet has no room at that one.
std::optional<Fleet> Planner::at_budget(Fleet fleet, Count budget) const {
  fleet.main.fit_memory();
  Pool& reading = fleet.prefill ? *fleet.prefill : fleet.main;
  if (reading.token_budget == budget) return fleet;
  for (Pool& other : maker_.at_other_budgets(
           reading, fleet.prefill ? space_.choices.prefill : static_cast<const PoolChoices&>(space_.choices))) {
    if (other.token_budget != budget) continue;
    reading = std::move(other);
    return fleet;
  }
  return std::nullopt;
}

/// The closed form tells layouts apart better than budgets. So the leader's budget is doubled and halved while that
/// comes near, and the best other shapes are tried at the budget that won.
void Planner::polish_budget(Contest& contest, const std::vector<OperatingPoint>& ranked,
                            const OfferedLoad& load) const {
  constexpr std::size_t kOtherShapes = 3;
  if (!asks_for_most(load)) return;
  const auto comes_near = [&](const Fleet& fleet, Count budget) {
    const std::optional<Fleet> other = contest.is_spent() ? std::nullopt : at_budget(fleet, budget);
    return other && contest.attempt(estimate_operating_point(*other, load));
  };
  const Fleet first = contest.leader().fleet;
  const auto usual = static_cast<std::uint64_t>(first.reading().token_budget);
  for (auto budget = static_cast<Count>(std::bit_ceil(usual + 1)); comes_near(first, budget);) budget *= 2;
  for (auto budget = static_cast<Count>(std::bit_floor(usual - 1)); comes_near(first, budget);) budget /= 2;
  const Count best = contest.leader().fleet.reading().token_budget;
  if (best == first.reading().token_budget) return;
  std::set<Contest::Shape> shapes = {Contest::shape_of(first)};
  for (const OperatingPoint& point : ranked) {
    if (shapes.size() <= kOtherShapes && shapes.insert(Contest::shape_of(point.fleet)).second)
      comes_near(point.fleet, best);
  }
}

bool Planner::needs_long_run(const OfferedLoad& load) const {
  const bool random = seeks_load(load) ? service_.max_ttft.has_value() : arrives_at_random(load) && !load.is_finite();
  return random && service_.has_limits() && service_.samples_under_limits > service_.samples;
}

/// Where limits are judged on a long run, short ones with the same arrivals first pick the plans that get one.
std::vector<OperatingPoint> Planner::confirm(const std::vector<OperatingPoint>& ranked, const OfferedLoad& load,
                                             Count count) {
  constexpr double kShortRunNoise = 0.94;
  constexpr Count kFinalists = 4;
  OfferedLoad brief = load;
  if (needs_long_run(load)) brief.samples = service_.samples;
  Contest heats(service_, brief, kShortRunNoise);
  heats.run(ranked, count);
  polish_budget(heats, ranked, load);
  simulated_ += heats.tried();
  std::vector<OperatingPoint> finalists = heats.take_plans();
  finalists.resize(std::min(count_of(finalists), std::max(count, kFinalists)));
  // With thousands of requests in flight, the shortest run is a long one.
  const auto ran_long = [&](const OperatingPoint& point) {
    return point.metrics.samples >= service_.samples_under_limits;
  };
  if (!needs_long_run(load) || std::ranges::all_of(finalists, ran_long)) return finalists;
  for (OperatingPoint& point : finalists) {
    point.fleet.main.fit_memory();
    point.bound = point.metrics.tokens_per_s / kShortRunNoise;
  }
  Contest last(service_, load, kClearlyBetter);
  last.run(finalists, count);
  return last.take_plans();
}

}  // namespace xhs::runtime::serving
