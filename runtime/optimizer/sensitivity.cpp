#include "runtime/optimizer/sensitivity.h"

#include <algorithm>

#include "runtime/optimizer/point_space.h"
#include "runtime/support/parallel.h"

namespace xhs::runtime {
namespace {

std::vector<Value> measures_of(const Space& space, const Outcome& outcome) {
  if (!space.goals.empty()) return outcome.goals;
  std::vector<Value> times;
  times.reserve(outcome.workloads.size());
  for (const WorkloadOutcome& workload : outcome.workloads) times.emplace_back(common(*workload.results).time);
  return times.size() == space.portfolio.size() ? times : std::vector<Value>{};
}

/// A neighbour among the `known` needs no run. The goals of any other are multiplied by `scales`.
Sensitivity responses(const Space& space, const Outcome& base, RunCache& runs, int jobs,
                      std::span<const Outcome> known = {}, std::span<const double> scales = {}) {
  constexpr double kMore = 1 + kSensitivityStep;
  const std::pair<const char*, Boost> resources[] = {
      {"flops", {.flops = kMore}},
      {"memory_bandwidth", {.memory_bandwidth = kMore}},
      {"memory_capacity", {.memory_capacity = kMore}},
      {"scale_up_bandwidth", {.links = {kMore, 1, 1}}},
      {"host_bandwidth", {.links = {1, kMore, 1}}},
      {"network_bandwidth", {.links = {1, 1, kMore}}},
  };
  Sensitivity result{.base = measures_of(space, base)};
  for (const Goal& goal : space.goals) result.measures.emplace_back(goal.value->at.text());
  for (std::size_t i = 0; space.goals.empty() && i < space.portfolio.size(); ++i)
    result.measures.push_back(space.portfolio[i]->name + ".time");

  const PointSpace point_space(space);
  const Point origin = point_space.located(base.point);
  const std::vector<Point> neighbours = point_space.neighbours(origin, 1, true);
  const std::size_t boosts = space.portfolio.empty() ? 0 : std::size(resources);
  result.responses.resize(boosts + neighbours.size());
  in_parallel(result.responses.size(), jobs, [&](std::size_t i) {
    Options options = runs.options();
    if (i < boosts) options.boost = resources[i].second;
    RunCache boosted(options, runs.store());
    const Point& point = i < boosts ? base.point : neighbours[i - boosts];
    const auto found =
        std::ranges::find_if(known, [&](const Outcome& own) { return own.point.places == point.places; });
    const bool is_known = i >= boosts && found != known.end();
    Evaluation varied(space, point, i < boosts ? boosted : runs, &runs);
    varied.withhold_advice();
    const Outcome outcome = is_known ? *found : varied.simulate();
    Response& response = result.responses[i];
    if (i < boosts) {
      response = {resources[i].first, true};
    } else {
      const std::string& name =
          space.params[std::ranges::mismatch(point.places, origin.places).in1 - point.places.begin()]->name;
      const Value* to = outcome.params.field(name);
      response = {name, false, *base.params.field(name), to != nullptr ? *to : Value()};
    }
    response.goals = measures_of(space, outcome);
    for (std::size_t goal = 0; !is_known && goal < std::min(scales.size(), response.goals.size()); ++goal) {
      const auto [value, dimension] = *response.goals[goal].number();
      response.goals[goal] = Number{value * scales[goal], dimension};
    }
    if (const Diagnostic* fault = outcome.first_error())
      response.fault = fault->rule.empty() ? describe(fault->code).name : fault->rule;
  });
  return result;
}

}  // namespace

Sensitivity sensitivity(const Space& space, const Outcome& base, RunCache& runs, int jobs) {
  return responses(space, base, runs, jobs);
}

Sensitivity estimated_sensitivity(const Space& space, const Outcome& base, std::span<const Outcome> simulated,
                                  RunCache& runs, int jobs) {
  Options options = runs.options();
  options.fidelity = Fidelity::Estimate;
  RunCache estimates(options, runs.store());
  const std::vector<Value> real_base = measures_of(space, base);
  const std::vector<Value> estimated_base = measures_of(space, Evaluation(space, base.point, estimates).simulate());
  if (estimated_base.size() != real_base.size()) return responses(space, base, runs, jobs, simulated);
  std::vector<double> scales;
  for (std::size_t goal = 0; goal < real_base.size(); ++goal) {
    const double estimate = estimated_base[goal].number()->value;
    scales.push_back(estimate != 0 ? real_base[goal].number()->value / estimate : 1);
  }
  // An estimate that is further off leaves out something that matters, such as contention, and so would its changes.
  constexpr double kNear = 0.05;
  if (std::ranges::any_of(scales, [](double scale) { return std::abs(scale - 1) > kNear; }))
    return responses(space, base, runs, jobs, simulated);
  Sensitivity result = responses(space, base, estimates, jobs, simulated, scales);
  result.estimated = true;
  return result;
}

}  // namespace xhs::runtime
