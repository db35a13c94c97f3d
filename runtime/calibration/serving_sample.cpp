#include "runtime/calibration/serving_sample.h"

#include "ir/support/text.h"
#include "runtime/workloads/serving/inputs.h"
#include "runtime/workloads/serving/search.h"
#include "runtime/workloads/serving/simulation.h"
#include "runtime/workloads/serving/steady.h"

namespace xhs::runtime {
namespace {

using namespace serving;

double figure_of(const Metrics& metrics, std::string_view result) {
  const bool simulated = metrics.samples > 0;
  if (result.starts_with("tpot")) return (simulated && result != "tpot" ? metrics.tpot_p50 : metrics.tpot).value;
  if (result.starts_with("ttft")) return (simulated && result != "ttft" ? metrics.ttft_p50 : metrics.ttft).value;
  return result == "tokens_per_s" ? metrics.tokens_per_s.value : metrics.requests_per_s.value * metrics.input;
}

double least_memory_of(const Pool& pool) {
  const Footprint& memory = pool.memory;
  return (memory.weights + memory.workspace + memory.token * pool.tokens_for(1)) / memory.capacity;
}

}  // namespace

ServingSample::ServingSample(const ServingRun& row, const ServingCase& known, const Software& software) : run(&row) {
  for (const auto& [result, measured] : row.figures()) figures.push_back({result, measured});
  const ServingWorkload& workload = *known.workload;
  Machine& machine = *known.machine;
  const std::vector<int>& devices = machine.processors();
  try {
    Service service = service_of(workload, machine.device(devices.front()), nullptr);
    service.software = software;
    service.software.usable_memory = 1;
    load_ = load_of(workload, service);
    PoolMaker maker(machine, workload);
    Planner planner(maker, {std::make_shared<const Service>(std::move(service))}, {devices, devices, workload.plan});
    fleet_ = planner.rank(load_).front().fleet;
  } catch (const Failure& failure) {
    fail(Code::DataFile, row.at, text("this row cannot have run: {}", failure.diagnostic.message));
  }
}

double ServingSample::least_memory() const {
  constexpr double kToSpare = 1.001;
  if (fleet_.main.far_memory) return 0;
  return std::min(1.0, kToSpare * std::max(least_memory_of(fleet_.main), least_memory_of(fleet_.reading())));
}

/// A run that took place had room for one request, whatever the share of memory that is being tried.
Fleet ServingSample::fleet_under(const Software& software) const {
  auto service = std::make_shared<Service>(fleet_.main.service());
  service->software = software;
  service->software.usable_memory = std::max(software.usable_memory, least_memory());
  Fleet fleet = fleet_;
  for (Pool* pool : {&fleet.main, fleet.prefill ? &*fleet.prefill : nullptr}) {
    if (pool == nullptr) continue;
    pool->pricer = pool->pricer->under(service);
    pool->fit_memory();
  }
  return fleet;
}

OfferedLoad ServingSample::load_on(const Fleet& fleet) const {
  return seeks_load(load_) ? loop_of(fleet, fullest_loop(fleet)) : load_;
}

void ServingSample::simulate(const Software& software) {
  const Fleet fleet = fleet_under(software);
  const Metrics metrics = serving::simulate(fleet, load_on(fleet));
  for (Figure& figure : figures) figure.simulated = figure_of(metrics, figure.result);
}

void ServingSample::linearise(const Software& software) {
  constexpr double kMostSlope = 5;  // a steeper one is a step
  simulate(software);
  linearised_at_ = values_of(software);
  const auto estimate = [&](const Software& tried) {
    const Fleet fleet = fleet_under(tried);
    return steady_under_load(fleet, load_on(fleet));
  };
  const Metrics here = estimate(software);
  for (std::size_t place = 0; place < linearised_at_.size(); ++place) {
    if (linearised_at_[place] == 0) continue;
    const double nudge = std::min(0.05, kEngineFigures[place].spread);
    Software nudged = software;
    *kEngineFigures[place].in(nudged) *= std::exp(-nudge);
    const Metrics there = estimate(nudged);
    for (Figure& figure : figures) {
      const double slope = std::log(figure_of(here, figure.result) / figure_of(there, figure.result)) / nudge;
      figure.slopes[place] = std::clamp(figure.is_rate() ? -slope : slope, -kMostSlope, kMostSlope);
    }
  }
}

/// A time is a sum of parts, each of which grows with a cost or shrinks with a speed. Where the slopes add up to more
/// than 1, some of those multiply.
double ServingSample::misfit(const Figure& figure, const EngineValues& values) const {
  double slopes = 0;
  double growth = 0;
  for (std::size_t place = 0; place < values.size(); ++place) {
    const double slope = figure.slopes[place];
    if (slope == 0) continue;
    const double factor = values[place] / linearised_at_[place];
    slopes += std::abs(slope);
    growth += std::abs(slope) * ((slope > 0 ? factor : 1 / factor) - 1);
  }
  const double power = std::max(1.0, slopes);
  const double slowing = power * std::log1p(growth / power);
  return std::log(figure.simulated / figure.measured) + (figure.is_rate() ? -slowing : slowing);
}

}  // namespace xhs::runtime
