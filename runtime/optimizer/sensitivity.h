// How each goal responds to each resource and param. Every figure has its plans searched again.
#pragma once

#include "runtime/evaluation/evaluation.h"

namespace xhs::runtime {

/// The share by which each resource is raised.
inline constexpr double kSensitivityStep = 0.1;

struct Response {
  std::string name;
  bool resource = false;
  Value from;  ///< for a param: its value, and the neighbouring one that was tried
  Value to;
  std::vector<Value> goals;  ///< empty if the changed design could not be evaluated
  std::string fault;         ///< the rule that the changed design breaks, if any
};

struct Sensitivity {
  std::vector<std::string> measures;  ///< the goals as written; without any, each workload's `time`
  std::vector<Value> base;
  std::vector<Response> responses;
  bool estimated = false;  ///< the changes of designs that were not simulated before come from closed forms
};

/// `base` is the feasible outcome of the design at its defaults.
Sensitivity sensitivity(const Space& space, const Outcome& base, RunCache& runs, int jobs);
/// The same without any further simulation: a neighbour among `simulated` gives its own figures, and every other change
/// is that between two estimates.
Sensitivity estimated_sensitivity(const Space& space, const Outcome& base, std::span<const Outcome> simulated,
                                  RunCache& runs, int jobs);

}  // namespace xhs::runtime
