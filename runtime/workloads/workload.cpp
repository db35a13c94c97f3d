#include "runtime/workloads/workload.h"

#include "ir/support/units.h"
#include "runtime/simulator/rival_links.h"

namespace xhs::runtime {
namespace {

/// Places a Failure that has no place of its own at the workload.
template <class Step>
auto within(const AnyWorkload& workload, Step step) {
  try {
    return std::visit(step, workload);
  } catch (Failure& failure) {
    if (failure.diagnostic.at.file == nullptr) failure.diagnostic.at = common(workload).origin.at;
    throw;
  }
}

/// Where failures have cut some devices off, a workload that chooses its devices runs on the sound ones.
Run run_on_connected_part(Request request, const AnyWorkload& workload) {
  const auto run = [&] { return within(workload, [&](const auto& own) { return map_and_run(request, own); }); };
  try {
    return run();
  } catch (const Failure& failure) {
    const bool takes_all =
        std::holds_alternative<CollectiveWorkload>(workload) || std::holds_alternative<TraceWorkload>(workload);
    if (failure.diagnostic.code != Code::Unreachable || !common(workload).failed || takes_all) throw;
    request.only_sound = true;
    std::optional<Run> on_sound_devices;
    Diagnostics ignored;  // the lost route is the cause
    attempt(ignored, [&] { on_sound_devices = run(); });
    if (!on_sound_devices) throw;
    return std::move(*on_sound_devices);
  }
}

Run run_on_best_routes(const Request& request, const AnyWorkload& workload) {
  std::vector<passes::LastResorts> routings(1);
  // Finding the others would take longer than an estimate does.
  const bool has_jobs = std::holds_alternative<TogetherWorkload>(workload);  // which each choose their own
  if (request.options.fidelity == Fidelity::Simulate && !has_jobs)
    std::ranges::move(rival_links(request.system, common(workload), request.options.boost),
                      std::back_inserter(routings));
  std::optional<Run> best;
  Diagnostics faults;
  for (const passes::LastResorts& last_resorts : routings) {
    attempt(faults, [&] {
      const Request routed{request.system, request.options, request.requirements,
                           last_resorts,   false,           request.allotment};
      // Replays on a network that is too thin are slow, and a training estimate already shows that they would lose.
      if (best && std::holds_alternative<TrainingWorkload>(workload)) {
        Options options = request.options;
        options.fidelity = Fidelity::Estimate;
        const Request estimated{request.system, options, request.requirements, last_resorts, false, request.allotment};
        if (request.standing(best->results) < request.standing(run_on_connected_part(estimated, workload).results))
          return;
      }
      Run run = run_on_connected_part(routed, workload);
      if (!best || request.standing(run.results) < request.standing(best->results)) best = std::move(run);
    });
  }
  if (!best) throw Failure(faults.all().front());
  return std::move(*best);
}

/// Each kind of workload narrows its own search, and what that leaves open is steered as by a requirement. A graph may
/// have too few tasks to reach every device.
Run run_on_all_devices(Request request, const AnyWorkload& workload) {
  const Workload& inputs = common(workload);
  const Count available = count_of(request.machine(inputs).processors());
  const auto uses_all = [&](const AnyResults& results) { return common(results).devices_used >= available; };
  const Requirements* others = request.requirements;
  const Requirements requirements{
      [&](const AnyResults& results) { return uses_all(results) && (others == nullptr || others->met_by(results)); },
      [&](const TrainingResults& pace) { return others == nullptr || others->met_by_pace(pace); }};
  const bool is_graph =
      std::holds_alternative<TasksWorkload>(workload) || std::holds_alternative<SparseLuWorkload>(workload);
  if (!is_graph) request.requirements = &requirements;
  Run run = run_on_best_routes(request, workload);
  if (!is_graph && !uses_all(run.results)) throw Failure(no_plan_on_all(inputs, available));
  return run;
}

}  // namespace

Diagnostic no_plan_on_all(const Workload& workload, Count available) {
  return fault_in({workload, workload.use_all_devices}, Code::Plan,
                  text("no plan of `{}` uses all of its {}", workload.name, counted(available, "device")),
                  "pin fewer fields, or leave `use_all_devices` out");
}

void warn_if_idle(Diagnostics& warnings, Subject field, bool without_effect, std::string_view why) {
  if (without_effect && field.written())
    warnings.add(fault_in(field, Code::NoEffect, text("`{}` changes nothing, since {}", field.name(), why)));
}

void check_workload(passes::BuiltSystem system, const AnyWorkload& workload) {
  within(workload, [&](const auto& own) { check_inputs(system, own); });
}

Run run_workload(const Request& request, const AnyWorkload& workload) {
  check_workload(request.system, workload);
  const Workload& inputs = common(workload);
  Run run = inputs.use_all_devices ? run_on_all_devices(request, workload) : run_on_best_routes(request, workload);
  warn_if_idle(run.warnings, {inputs, inputs.slow_speed}, !inputs.slow, "no part is `slow`");
  if (const std::string_view figure = overflowing_figure(run.results); !figure.empty())
    fail(Code::Range, common(workload).origin.at, text("the {} of `{}` overflows", figure, common(workload).name));
  return run;
}

void need_ranks(const Workload& workload, const std::optional<Count>& ranks, Count available) {
  if (!ranks || *ranks <= available) return;
  throw Failure(fault_in({workload, ranks}, Code::Plan,
                         text("`{}` asks for {}, but has {} to run on", workload.name, counted(*ranks, "rank"),
                              counted(available, "device")),
                         text("use `ranks = {}`", available)));
}

void need_capacity(Subject field, const std::string& sum, Bytes need, Count devices, Bytes capacity,
                   std::string_view before) {
  if (need <= capacity) return;
  const double enough = std::fmin(1e18, std::ceil(need / capacity * real(devices)));
  Diagnostic fault = fault_in(field, Code::OutOfMemory,
                              text("`{}` cannot fit: {} {}, but the memory of {} is {}", field.owner().name, sum,
                                   show(need), counted(devices, "device"), show(capacity)),
                              text("it takes at least {} such devices{}", grouped(std::llround(enough)), before));
  fault.excess = need / capacity - 1;
  throw Failure(std::move(fault));
}

void check_imbalance(const Workload& workload, const double& imbalance, const Model& model) {
  if (model.experts == 0 || imbalance <= ratio(model.experts, model.top_k)) return;
  throw Failure(
      fault_in({workload, imbalance}, Code::Range,
               text("`routing_imbalance` is {}, but an expert that gets every token has {} times the mean load",
                    imbalance, ratio(model.experts, model.top_k))));
}

Diagnostic plan_fault(Subject plan, Subject blamed, const Flaw& flaw) {
  Diagnostic fault = fault_in(plan, Code::Plan, flaw.message, flaw.help);
  if (blamed.written()) fault.at = blamed.at();
  return fault;
}

std::shared_ptr<const Timeline> add_telemetry(Results& results, Timeline timeline, const Options& options) {
  results.critical_path = critical_path(timeline.graph, timeline.replay);
  for (const auto& [fabric, share] : link_utilisation(timeline.graph, timeline.replay))
    entry_named(results.utilisation, fabric) = share;
  return options.keep_timeline || options.keep_traffic ? std::make_shared<const Timeline>(std::move(timeline))
                                                       : nullptr;
}

}  // namespace xhs::runtime
