// How one design's goals and requirements respond to the uncertain inputs and to the models' errors. A few evaluations
// give a surface, and others test it. Where it fails that test and evaluations are cheap, each world is evaluated.
#pragma once

#include "runtime/optimizer/variation.h"

namespace xhs::runtime {

class GoalModel {
 public:
  /// `effort` bounds the evaluation of `worlds` worlds, in instances bound.
  GoalModel(const Space& space, const Outcome& design, RunCache& runs, std::span<const Belief> beliefs,
            std::size_t worlds, double effort);

  /// False if its goals have no value even in the likeliest world.
  bool is_known() const { return !inputs_.centre().measures.empty(); }
  const std::vector<ErrorSource>& errors() const { return design_.errors(); }
  /// The largest error of the first goal in the tests, as a share; 0 if each world is evaluated.
  double interpolation_error() const { return exact_ ? 0 : misfit_; }

  /// What Variation::measure gives without errors and with them. Returns whether the design is feasible with them.
  bool predict(std::span<const double> inputs, std::span<const double> errors, Measures& without, Measures& with);

 private:
  Measures evaluate(std::vector<double> world, std::span<const double> errors = {}, Measures* with = nullptr);
  void add_knot(std::size_t input, double figure);
  std::vector<double> fit_inputs(bool thorough);
  std::vector<double> fit_errors(Variation& likeliest);
  std::vector<double> fit_joins();

  const Space& space_;
  std::span<const Belief> beliefs_;
  VariedDesign design_;
  std::vector<bool> read_;       ///< by input
  std::vector<bool> simulated_;  ///< it takes a simulation to follow it
  Surface inputs_;
  Surface errors_;
  std::vector<Scale> joins_;  ///< by measure: the scale on which the effects of those two add
  std::vector<Surface::Sample> probes_;
  std::vector<Surface::Sample> probes_with_errors_;  ///< the same worlds, each at some errors
  double misfit_ = 0;
  bool exact_ = false;
  std::unique_ptr<Variation> latest_;  ///< while worlds are evaluated one by one
  Measures off_;
};

}  // namespace xhs::runtime
