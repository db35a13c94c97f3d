// What every sort of workload offers. To add one, give it a schema in ir/space/tables/workloads.cpp, a file here, and a
// line in workload.cpp.
#pragma once

#include "ir/data/data.h"
#include "ir/ops/block.h"
#include "runtime/simulator/engine.h"
#include "runtime/simulator/machine.h"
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

  Boost boost;
};

struct Request {
  passes::Binding& binding;
  Object& workload;
  const Options& options;
  /// Whether results would meet the requirements on them; empty if there are none.
  std::function<bool(const Map&)> acceptable;
};

/// What a rank runs under the chosen plan, and a few words on when.
struct TitledProgram {
  std::string title;
  ops::Program program;
};

struct Run {
  Map results;
  Diagnostics warnings;
  std::shared_ptr<const Timeline> timeline;  ///< with Options::keep_timeline
  MappedTrace trace;                         ///< with Options::keep_trace
  std::vector<TitledProgram> programs;       ///< with Options::keep_programs
};

/// What can be said against a workload without mapping it. Throws a Failure.
void check_workload(passes::Binding& binding, Object& workload);

/// Maps and simulates a workload. Throws a Failure.
Run run_workload(const Request& request);

// For the files of this folder.
void check_training(passes::Binding& binding, Object& workload);
void check_collective(passes::Binding& binding, Object& workload);
void check_kernel(passes::Binding& binding, Object& workload);
void check_serving(passes::Binding& binding, Object& workload);
void check_tasks(passes::Binding& binding, Object& workload);
void check_hpcg(passes::Binding& binding, Object& workload);
void check_sparse_lu(passes::Binding& binding, Object& workload);
Run run_serving(const Request& request);
Run run_tasks(const Request& request);
Run run_hpcg(const Request& request);
Run run_sparse_lu(const Request& request);
Run run_training(const Request& request);
Run run_collective(const Request& request);
Run run_kernel(const Request& request);
Run run_trace(const Request& request);

/// Throws `out-of-memory` unless the devices hold `need`. `sum` says what that is, and `before` what would come on top.
void need_capacity(Object& workload, std::string_view field, const std::string& sum, Bytes need, Count devices,
                   Bytes capacity, std::string_view before);
/// Throws `plan` if the workload's `ranks` are more than it has.
void need_ranks(Object& workload, Count available);
/// A data file that a field names, as seen from the file that sets the field; empty if it is left out.
std::string data_path(Object& workload, std::string_view field);
/// `energy`, or `none` where a part's power is unknown.
Value energy_of(std::optional<Power> draw, Time time);

/// Which calibration priced a result, and the error that it had on measurements left out of its fit.
Map describe_calibration(const Calibration& calibration, std::optional<double> error);

/// Adds a replay's telemetry to the results, and keeps the replay if that was asked for.
void add_telemetry(Run& run, Timeline timeline, const Options& options);

}  // namespace xhs::runtime
