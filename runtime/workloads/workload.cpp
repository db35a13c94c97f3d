#include "runtime/workloads/workload.h"

#include <algorithm>
#include "ir/support/units.h"

namespace xhs::runtime {
namespace {

struct Sort {
  std::string_view name;
  void (*check)(passes::Binding&, Object&);
  Run (*run)(const Request&);
};

constexpr Sort kSorts[] = {
    {"training", check_training, run_training},
    {"collective", check_collective, run_collective},
    {"kernel", check_kernel, run_kernel},
    {"trace", nullptr, run_trace},
    {"serving", check_serving, run_serving},
    {"tasks", check_tasks, run_tasks},
    {"hpcg", check_hpcg, run_hpcg},
    {"sparse_lu", check_sparse_lu, run_sparse_lu},
};

const Sort& sort_of(const Object& workload) { return *std::ranges::find(kSorts, workload.schema->name, &Sort::name); }

/// Places a Failure that has no place of its own at the workload.
template <class Step>
auto within(Object& workload, Step step) {
  try {
    return step();
  } catch (Failure& failure) {
    if (failure.diagnostic.at.file == nullptr) failure.diagnostic.at = place_of(workload);
    throw;
  }
}

}  // namespace

void check_workload(passes::Binding& binding, Object& workload) {
  within(workload, [&] {
    inventory(binding, workload);
    if (const Sort& sort = sort_of(workload); sort.check != nullptr) sort.check(binding, workload);
  });
}

Run run_workload(const Request& request) {
  return within(request.workload, [&] {
    if (request.binding.system() == nullptr)
      fail(Code::MissingField, {}, text("there is no system for `{}` to run on", request.workload.name()),
           "add `system = ...`");
    check_workload(request.binding, request.workload);
    Run run = sort_of(request.workload).run(request);
    for (const auto& [name, value] : run.results.entries()) {
      if (value.number() != nullptr && !std::isfinite(value.number()->value))
        fail(Code::Range, {}, text("the {} of `{}` overflows", show(name), request.workload.name()));
    }
    return run;
  });
}

void need_ranks(Object& workload, Count available) {
  const Count ranks = read_optional<Count>(workload, "ranks").value_or(available);
  if (ranks <= available) return;
  throw Failure(fault_in(workload, "ranks", Code::Plan,
                         text("`{}` asks for {}, but has {} to run on", workload.name(), counted(ranks, "rank"),
                              counted(available, "device")),
                         text("use `ranks = {}`", available)));
}

void need_capacity(Object& workload, std::string_view field, const std::string& sum, Bytes need, Count devices,
                   Bytes capacity, std::string_view before) {
  if (need <= capacity) return;
  Diagnostic fault =
      fault_in(workload, field, Code::OutOfMemory,
               text("`{}` cannot fit: {} {}, but the memory of {} is {}", workload.name(), sum, show(need),
                    counted(devices, "device"), show(capacity)),
               text("it takes at least {} such devices{}",
                    grouped(std::llround(std::fmin(1e18, std::ceil(need / capacity * real(devices))))), before));
  fault.excess = need / capacity - 1;
  throw Failure(std::move(fault));
}

std::string data_path(Object& workload, std::string_view field) {
  const std::optional<std::string> path = read_optional<std::string>(workload, field);
  return path ? path_beside(place_of(workload, field).file->path(), *path) : "";
}

Value energy_of(std::optional<Power> draw, Time time) { return draw ? Value(*draw * time) : Value(); }

Map describe_calibration(const Calibration& calibration, std::optional<double> error) {
  const auto known = [](std::optional<double> share) { return share ? Value(*share) : Value(); };
  const bool generic = !calibration.ideal && calibration.name == "generic";
  // A framework's error was measured on other devices.
  return {{"name", calibration.name},
          {"generic", generic},
          {"error", generic ? Value() : known(error)},
          {"gemm_error", known(calibration.gemm_error)},
          {"collective_error", known(calibration.collective_error)}};
}

void add_telemetry(Run& run, Timeline timeline, const Options& options) {
  run.results.set("critical_path", critical_path(timeline.graph, timeline.replay));
  const Value* known = run.results.field("utilisation");
  Map utilisation = known != nullptr ? *known->map() : Map{};
  utilisation.set_all(link_utilisation(timeline.graph, timeline.replay));
  run.results.set("utilisation", std::move(utilisation));
  if (options.keep_timeline) run.timeline = std::make_shared<const Timeline>(std::move(timeline));
}

}  // namespace xhs::runtime
