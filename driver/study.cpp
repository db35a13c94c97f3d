#include "driver/study.h"
#include "ir/support/interrupt.h"
#include "runtime/support/parallel.h"

namespace xhs::driver {

using runtime::Evaluation;
using runtime::Outcome;

Study::Study(SpecPoint subject, Disk& disk, const std::string& store)
    : subject_(std::move(subject)),
      disk_(disk),
      runs_({.data = &disk}, store.empty() ? nullptr : &store_.emplace(store)) {}

runtime::RunCache& Study::runs_for(Details details, DetailedDesign& owner) {
  if (!details.any()) return runs_;
  return owner.runs.emplace(runtime::Options{.data = &disk_,
                                             .keep_timeline = details.timeline,
                                             .keep_trace = details.trace,
                                             .keep_programs = details.programs});
}

Evaluation& Study::design(Details details) {
  return own_.design ? *own_.design : own_.design.emplace(space(), subject_.point, runs_for(details, own_));
}

/// The jobs of a `together` never run alone, and a fault is met again by the evaluation itself.
void Study::run_ahead(int jobs) {
  if (jobs < 2 || space().portfolio.size() < 2 || own_.runs || !design().check().legal) return;
  runtime::in_parallel(space().portfolio.size(), jobs, [&](std::size_t place) {
    passes::Binding binding(space(), subject_.point);
    const auto instance = [&](const Global* workload) { return binding.evaluator().global(*workload).object(); };
    Diagnostics met_again;
    try {
      attempt(met_again, [&] {
        Object* own = instance(space().portfolio[place]);
        const auto holds_it = [&](const Global* other) {
          return std::ranges::count(jobs_of(*instance(other)), own) > 0;
        };
        if (binding.system() != nullptr && std::ranges::none_of(space().portfolio, holds_it)) runs_.run(binding, *own);
      });
    } catch (const NeedsResults&) {
      return;  // its inputs wait for another workload
    }
  });
}

void Study::add_with_advice(const Outcome& outcome, std::size_t tries, Diagnostics& diagnostics) {
  runtime::add_with_advice(space(), outcome, runs_, tries, diagnostics);
}

Search Study::explore(const runtime::SearchSettings& settings) {
  Search search{runtime::explore(space(), runs_, settings)};
  const Outcome* winner = search.found.winner();
  if (winner == nullptr) return search;
  try {
    search.baseline = Evaluation(space(), winner->point, runs_).baseline().simulate();
  } catch (const Interrupted&) {
    if (std::ranges::count(search.found.diagnostics.all(), Code::Interrupted, &Diagnostic::code) == 0) throw;
    search.baseline = Evaluation(space(), winner->point, runs_).baseline().check();
  }
  return search;
}

Evaluation& Study::design_at(const Point& point, Details details) {
  other_.design.reset();
  Evaluation& design = other_.design.emplace(space(), point, runs_for(details, other_), &runs_);
  design.withhold_advice();
  if (details.any()) design.simulate();
  return design;
}

runtime::Sensitivity Study::sensitivity(const Outcome& outcome, int jobs) {
  return runtime::sensitivity(space(), outcome, runs_, jobs);
}

runtime::Sensitivity Study::estimated_sensitivity(const Outcome& outcome, const Search* search, int jobs) {
  const std::span<const Outcome> simulated = search != nullptr ? search->found.points : std::span<const Outcome>();
  return runtime::estimated_sensitivity(space(), outcome, simulated, runs_, jobs);
}

}  // namespace xhs::driver
