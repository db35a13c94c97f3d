// One point of a Space, bound: the evaluator together with the totals that its expressions may read.
#pragma once

#include "passes/hardware/totals.h"

namespace xhs::passes {

class Binding : public Facts {
 public:
  Binding(const Space& space, Point point);

  const Space& space() const { return evaluator_.space(); }
  Evaluator& evaluator() { return evaluator_; }
  Design& design() { return design_; }
  Totals& totals() { return totals_; }
  /// Null for a spec without one.
  Object* system();

  /// The point that `speedup` compares this one with: the params at the file's defaults, the scenario kept.
  Point baseline_point() const;

  Value total(Object& object, std::string_view name, Location at) override;
  /// Throws NeedsResults: only the runtime simulates.
  Value result(Object& workload, std::string_view name, Location at) override;
  Object& default_system() override;

 private:
  Evaluator evaluator_;
  Design design_;
  Totals totals_{design_};
  std::unique_ptr<Binding> at_defaults_;
};

/// The totals of a system as a record: each by its name, `fabrics`, and `partial` for those that are not fully known.
Map describe_system(Binding& binding, Object& system);

}  // namespace xhs::passes
