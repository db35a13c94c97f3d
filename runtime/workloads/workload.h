// What every kind of workload offers. A new kind needs its inputs in ir/design/workloads.h, its results in ir/results,
// their rows, and a folder here that defines the two functions below.
#pragma once

#include "ir/data/data.h"
#include "ir/design/flaw.h"
#include "ir/ops/block.h"
#include "ir/results/results.h"
#include "runtime/simulator/engine.h"
#include "runtime/simulator/machine.h"
#include "runtime/workloads/evidence.h"
#include "runtime/workloads/mapped_trace.h"

namespace xhs::runtime {

enum class Fidelity {
  Estimate,  ///< closed forms where there are any, for ranking designs
  Simulate,
};

struct Options {
  Fidelity fidelity = Fidelity::Simulate;
  DataSource* data = nullptr;
  bool keep_timeline = false;
  bool keep_trace = false;
  bool keep_programs = false;
  bool keep_traffic = false;
  bool advises = true;  ///< a service also says what other plans or a lighter load would carry, which takes a search

  Boost boost;
};

/// A spec's requirements on one workload's results.
struct Requirements {
  std::function<bool(const AnyResults&)> met_by;
  /// For results that have only their times and their rate. A requirement that reads more counts as met.
  std::function<bool(const TrainingResults&)> met_by_pace;
  std::vector<Requirements> of_jobs;  ///< of a `together`
};

/// What a job of a `together`, or a phase of an `rl`, is given.
struct Allotment {
  std::vector<int> devices;  ///< in order; empty for all that it is `on`
  double slice = 1;          ///< of each
  bool lends = false;        ///< it gives up what a window of its daily curve does not need
  bool on_trial = false;     ///< its results need no curve, frontier or advice
};

struct Request {
  passes::BuiltSystem system;
  const Options& options;
  const Requirements* requirements = nullptr;  ///< that are to steer the plan
  passes::LastResorts last_resorts;
  bool only_sound = false;
  Allotment allotment;

  Machine machine(const Workload& workload, bool mixed = false) const {
    return {system, workload, options.boost, mixed, last_resorts, only_sound, allotment.devices};
  }
  bool is_met_by(const AnyResults& results) const { return requirements == nullptr || requirements->met_by(results); }
  /// Of two results of one workload, the better has the lower standing.
  std::pair<bool, Time> standing(const AnyResults& results) const {
    return {!is_met_by(results), effective_pace(results)};
  }
};

/// What a rank runs under the chosen plan, and a few words on when.
struct TitledProgram {
  std::string title;
  ops::Program program;
};

/// One round of what a job sends, alone, and what another job's traffic would do to it by delaying that.
struct Round {
  enum class Delays : std::uint8_t { Everything, FirstToken };

  std::shared_ptr<const Timeline> timeline;
  Delays delays = Delays::Everything;
  double share = 1;  ///< of the job's time that such rounds take
};

struct Run {
  AnyResults results;
  Diagnostics warnings;
  std::shared_ptr<const Timeline> timeline;      ///< with Options::keep_timeline
  MappedTrace trace;                             ///< with Options::keep_trace
  std::vector<TitledProgram> programs;           ///< with Options::keep_programs
  std::vector<Round> traffic;                    ///< with Options::keep_traffic, unless the timeline holds it
  std::vector<std::shared_ptr<const Run>> jobs;  ///< of a `together`
  bool carries_load = true;                      ///< false for a service past its limits, or whose queue grows
  Time forward_pass;                             ///< of the batch of a training step
};

/// What can be said against a workload without mapping it. Throws a Failure.
void check_workload(passes::BuiltSystem system, const AnyWorkload& workload);

/// Maps and simulates a workload. Throws a Failure.
Run run_workload(const Request& request, const AnyWorkload& workload);

// Each kind's own.
void check_inputs(passes::BuiltSystem system, const TrainingWorkload& workload);
void check_inputs(passes::BuiltSystem system, const ServingWorkload& workload);
void check_inputs(passes::BuiltSystem system, const TasksWorkload& workload);
void check_inputs(passes::BuiltSystem system, const HpcgWorkload& workload);
void check_inputs(passes::BuiltSystem system, const CgWorkload& workload);
void check_inputs(passes::BuiltSystem system, const SparseLuWorkload& workload);
void check_inputs(passes::BuiltSystem system, const TraceWorkload& workload);
void check_inputs(passes::BuiltSystem system, const CollectiveWorkload& workload);
void check_inputs(passes::BuiltSystem system, const KernelWorkload& workload);
void check_inputs(passes::BuiltSystem system, const RlWorkload& workload);
void check_inputs(passes::BuiltSystem system, const TogetherWorkload& workload);
Run map_and_run(const Request& request, const RlWorkload& workload);
Run map_and_run(const Request& request, const TogetherWorkload& workload);
Run map_and_run(const Request& request, const TrainingWorkload& workload);
Run map_and_run(const Request& request, const ServingWorkload& workload);
Run map_and_run(const Request& request, const TasksWorkload& workload);
Run map_and_run(const Request& request, const HpcgWorkload& workload);
Run map_and_run(const Request& request, const CgWorkload& workload);
Run map_and_run(const Request& request, const SparseLuWorkload& workload);
Run map_and_run(const Request& request, const TraceWorkload& workload);
Run map_and_run(const Request& request, const CollectiveWorkload& workload);
Run map_and_run(const Request& request, const KernelWorkload& workload);

// What they share.

/// Throws `out-of-memory` unless the devices hold `need`. `sum` says what that is, and `before` what would come on top.
void need_capacity(Subject field, const std::string& sum, Bytes need, Count devices, Bytes capacity,
                   std::string_view before);
/// Warns of a field that is written, if it is `without_effect` for the reason `why`.
void warn_if_idle(Diagnostics& warnings, Subject field, bool without_effect, std::string_view why);
/// Throws `plan` if the workload asks for more ranks than it has devices.
void need_ranks(const Workload& workload, const std::optional<Count>& ranks, Count available);
/// For a workload with `use_all_devices`.
Diagnostic no_plan_on_all(const Workload& workload, Count available);
/// Throws `range` if the workload's imbalance is more than the model's experts allow.
void check_imbalance(const Workload& workload, const double& imbalance, const Model& model);

/// Placed at the field to blame if that is written, or else at the workload's `plan`.
Diagnostic plan_fault(Subject plan, Subject blamed, const Flaw& flaw);

inline std::optional<Energy> energy_of(std::optional<Power> draw, Time time) {
  return draw ? std::optional(*draw * time) : std::nullopt;
}

/// Adds a replay's critical path and its links' utilisation. Gives the replay back if the options keep it.
std::shared_ptr<const Timeline> add_telemetry(Results& results, Timeline timeline, const Options& options);

}  // namespace xhs::runtime
