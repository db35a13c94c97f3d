// One design, from its params to its goals: legality first, then each workload as something asks for its results.
#pragma once

#include "passes/binding/legality.h"
#include "runtime/evaluation/outcome.h"
#include "runtime/evaluation/run_cache.h"

namespace xhs::runtime {

class Evaluation : public passes::Binding {
 public:
  /// `speedup` compares with a baseline that is run through `baseline_runs`, or else through `runs`.
  Evaluation(const Space& space, Point point, RunCache& runs, RunCache* baseline_runs = nullptr);

  /// Makes it go on past the faults that `can_be_relaxed`. Call it first.
  void relax() { relaxed_ = true; }
  /// For a design whose diagnostics are not shown. Call it first.
  void withhold_advice() { advice_ = Advice::Withheld; }
  /// Takes another spec's design for the baseline, unless this spec names its own. Call it first.
  void compare_with(Evaluation& old);
  /// All that needs no simulation.
  Outcome check();
  /// Of a legal design: see Outcome::identity. Nothing if it takes results to tell.
  std::optional<Hash> identity();
  /// What `check` gives, and if the design is legal, every workload of the portfolio, the remaining requirements and
  /// the goals.
  Outcome simulate();
  /// A workload under the best plan that meets the requirements on it. Throws a Failure.
  const Run& run(const Global& workload) { return *settle(*evaluator().global(workload).object()); }

  /// The design that `speedup` compares this one with.
  Evaluation& baseline();

  Value result(Object& workload, std::string_view name, Location at) override;
  Object& default_system() override;

 private:
  const passes::Verdict& verdict();
  void add_reports(Outcome& outcome);
  std::shared_ptr<const Run> steer(Object& workload, std::shared_ptr<const Run> free);
  Requirements requirements_on(Object& workload);
  /// The `together` that holds a job, and its place there.
  struct Seat {
    Object* together = nullptr;
    std::size_t place = 0;
  };
  std::optional<Seat> seat_of(Object& workload);
  bool is_due(Object& workload);
  void warn_of_double_booking(Diagnostics& warnings);
  const Run& free_run(Object& workload);
  const std::shared_ptr<const Run>& settle(Object& workload);
  bool meets_requirements(Object& workload, const AnyResults& results, bool only_pace);
  WorkloadOutcome outcome_of(const Global& workload, Diagnostics& warnings);
  const AnyResults& results_for_expression(Object& workload);
  double speedup(Object& workload, const AnyResults& results, Location at);

  RunCache& runs_;
  RunCache& baseline_runs_;
  bool is_baseline_ = false;
  bool simulating_ = false;
  bool relaxed_ = false;
  Advice advice_ = Advice::Given;
  std::optional<passes::Verdict> verdict_;
  std::unique_ptr<Evaluation> own_baseline_;
  Evaluation* baseline_ = nullptr;
  std::map<const Object*, std::shared_ptr<const Run>> free_;
  std::map<const Object*, std::shared_ptr<const Run>> settled_;
  std::vector<const Object*> running_;
  struct Trial {
    const Object* workload = nullptr;
    const AnyResults* results = nullptr;
    bool only_pace = false;
    bool read = false;
  } trial_;
};

/// Begins the message of a fault that lies in the baseline, and not in the design itself.
inline constexpr std::string_view kInBaseline = "in the baseline: ";

/// Whether a design that breaks this rule could still be simulated.
bool can_be_relaxed(Code code);

/// A value without instances: each is replaced by its label.
Value detached(const Value& value);

}  // namespace xhs::runtime
