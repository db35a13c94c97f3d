// One point of a Space, bound: the evaluator together with the totals that its expressions may read. This folder is
// where instances become the structs that the other passes and the runtime work on.
#pragma once

#include "ir/space/bind.h"
#include "passes/hardware/totals.h"

namespace xhs::passes {

class Binding : public Facts {
 public:
  Binding(const Space& space, Point point);

  const Space& space() const { return evaluator_.space(); }
  Evaluator& evaluator() { return evaluator_; }
  Totals& totals() { return totals_; }
  /// Null for a spec without one.
  Object* system();
  /// Of a spec that has one.
  BuiltSystem built_system() { return {bind_part(*system()), totals_}; }
  /// One of the portfolio, of a spec that has a system.
  const AnyWorkload& workload(const Global& declaration) {
    return bind_workload(*evaluator_.global(declaration).object());
  }

  /// The point that `speedup` compares this one with: the params at the file's defaults, the scenario kept.
  Point baseline_point() const;

  Value total(Object& object, std::string_view name, Location at) override;
  /// Throws NeedsResults: only the runtime simulates.
  Value result(Object& workload, std::string_view name, Location at) override;
  Object& default_system() override;

 private:
  Value container_total(Object& container, std::string_view name);

  Evaluator evaluator_;
  Totals totals_;
  std::unique_ptr<Binding> at_defaults_;
};

}  // namespace xhs::passes
