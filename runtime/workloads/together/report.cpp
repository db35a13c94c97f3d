#include "runtime/workloads/together/report.h"

#include <numeric>
#include <set>

namespace xhs::runtime::sharing {
namespace {

/// What a job adds to the draw of an idle machine, at a share of the way through the period.
std::optional<Power> draw_above_idle(const Tenure& tenure, Power idle_each, double phase) {
  const AnyResults& results = tenure.run.value().results;
  const Results& own = common(results);
  const double slice = tenure.allotment.slice;
  if (const auto* served = std::get_if<ServingResults>(&results); served != nullptr && served->windows) {
    const WindowResults& window =
        (*served->windows)[static_cast<std::size_t>(phase * real(count_of(*served->windows)))];
    const Count awake = tenure.allotment.lends ? window.devices_needed : own.devices_used;
    return window.draw ? std::optional(*window.draw - slice * real(awake) * idle_each) : std::nullopt;
  }
  if (!own.energy || own.time == Time{}) return own.energy ? std::optional(Power{}) : std::nullopt;
  const double awake = slice * real(own.devices_used);
  const double loan =
      tenure.loans.empty() ? 0 : real(tenure.loans[static_cast<std::size_t>(phase * real(count_of(tenure.loans)))]);
  return (*own.energy / (own.time * tenure.gain) / awake - idle_each) * (awake + loan);
}

/// Of all devices, while every job runs.
void add_draws(Machine& machine, std::span<const Tenure> tenures, TogetherResults& results) {
  const std::vector<int>& devices = machine.processors();
  const std::optional<Power> idle = machine.draw(devices, [](std::size_t) { return 0; });
  if (!idle) return;
  const Power idle_each = *idle / real(count_of(devices));
  std::set<double> phases = {0, 1};
  for (const Tenure& tenure : tenures) {
    const auto* served = std::get_if<ServingResults>(&tenure.run.value().results);
    for (Count window = 0; served != nullptr && served->windows && window < count_of(*served->windows); ++window)
      phases.insert(ratio(window, count_of(*served->windows)));
  }
  Power mean;
  Power peak;
  for (auto from = phases.begin(), to = std::next(from); to != phases.end(); from = to++) {
    Power draw = *idle;
    for (const Tenure& tenure : tenures) {
      const std::optional<Power> own = draw_above_idle(tenure, idle_each, std::midpoint(*from, *to));
      if (!own) return;
      draw += *own;
    }
    peak = std::max(peak, draw);
    mean += draw * (*to - *from);
  }
  results.peak_draw = peak;
  results.mean_draw = mean;
  results.energy = mean * results.time;
}

}  // namespace

Run report(Machine& machine, std::span<const Tenant> tenants, std::vector<Tenure> tenures, const Options& options) {
  TogetherResults results;
  results.evidence.grade = Grade::Measured;
  results.pricing = common(tenures.front().run.value().results).pricing;
  results.pricing.error.reset();
  std::pair<bool, Time> longest;
  double used = 0;
  for (std::size_t job = 0; job < tenures.size(); ++job) {
    const Tenure& tenure = tenures[job];
    const AnyResults& all = tenure.run.value().results;
    const Results& own = common(all);
    const Allotment& allotment = tenure.allotment;
    const std::string& name = tenants[job].name();
    results.plan.emplace_back(name, count_of(allotment.devices));
    results.shares.emplace_back(
        name, JobShare{count_of(allotment.devices), allotment.slice < 1 ? std::optional(allotment.slice) : std::nullopt,
                       tenure.mean_loan(), machine.network().device_name(allotment.devices.front()),
                       own.slowdown.value_or(1), own.contended_link, plan_in_words(all)});
    results.slowdown = std::max(results.slowdown.value_or(1), own.slowdown.value_or(1));
    results.evidence.grade = std::max(results.evidence.grade, own.evidence.grade);
    results.evidence.reasons.push_back(text("`{}` is {}", name, name_of(own.evidence.grade)));
    results.pricing.generic |= own.pricing.generic;
    used += allotment.slice * real(own.devices_used);
    if (const std::pair lasts(tenants[job].service() == nullptr, own.time); job == 0 || lasts > longest) {
      longest = lasts;
      results.breakdown = {{name, own.time}};
    }
  }
  results.time = longest.second;
  results.devices_used = std::llround(tolerant_ceil(used));
  add_draws(machine, tenures, results);

  Run run{std::move(results)};
  for (Tenure& tenure : tenures) {
    Run& own = tenure.run.value();
    run.warnings.add(own.warnings);
    own.traffic.clear();
    if (!options.keep_timeline) own.timeline = nullptr;
    run.jobs.push_back(std::make_shared<const Run>(std::move(own)));
  }
  return run;
}

}  // namespace xhs::runtime::sharing
