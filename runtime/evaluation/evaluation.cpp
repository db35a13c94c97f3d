#include "runtime/evaluation/evaluation.h"

#include <llvm/ADT/ScopeExit.h>

#include <algorithm>

#include "ir/results/table.h"
#include "ir/space/structure.h"

namespace xhs::runtime {
namespace {

/// The results that follow from a training step's time alone.
bool is_pace(std::string_view result) {
  const TrainingResults all;
  return result == row_of(all, all.step_time).name || result == row_of(all, all.tokens_per_s).name ||
         result == row_of(all, all.time).name || result == row_of(all, all.time_to_train).name || result == "speedup";
}

}  // namespace

Value detached(const Value& value) {
  if (value.object() != nullptr || value.selection() != nullptr || value.domain() != nullptr)
    return show_exactly(value);
  if (const List* list = value.list()) {
    check_length(real(list->size()), {});
    List copy;
    for (const List::Run& run : list->runs()) copy.add(detached(run.value), run.count);
    return copy;
  }
  if (value.map() == nullptr) return value;
  Map copy;
  for (const auto& [key, entry] : value.map()->entries()) copy.set(detached(key), detached(entry));
  return copy;
}

bool can_be_relaxed(Code code) {
  return code == Code::Requirement || code == Code::RackPower || code == Code::RackHeight || code == Code::RackWeight ||
         code == Code::Cooling;
}

Evaluation::Evaluation(const Space& space, Point point, RunCache& runs, RunCache* baseline_runs)
    : Binding(space, std::move(point)), runs_(runs), baseline_runs_(baseline_runs != nullptr ? *baseline_runs : runs) {}

const passes::Verdict& Evaluation::verdict() {
  if (verdict_) return *verdict_;
  verdict_ = passes::check_legality(*this, is_baseline_);
  if (relaxed_ && std::ranges::all_of(verdict_->diagnostics.all(), [](const Diagnostic& fault) {
        return !fault.error() || can_be_relaxed(fault.code);
      }))
    verdict_->diagnostics = {};
  if (!verdict_->measurable || verdict_->diagnostics.failed() || is_baseline_) return *verdict_;
  for (const Global* workload : space().portfolio) {
    try {
      attempt(verdict_->diagnostics, [&] {
        seat_of(*evaluator().global(*workload).object());
        check_workload(built_system(), this->workload(*workload));
      });
    } catch (const NeedsResults&) {
      continue;  // its inputs wait for another workload
    }
  }
  return *verdict_;
}

void Evaluation::add_reports(Outcome& outcome) {
  outcome.reports = {};
  for (const Global* report : space().reports) {
    try {
      outcome.reports.add(report->name, detached(evaluator().global(*report)));
    } catch (const NeedsResults&) {
      continue;
    } catch (Failure& failure) {
      if (failure.diagnostic.at.file == nullptr) failure.diagnostic.at = report->at;
      outcome.reports.add(report->name, Value());
      if (failure.diagnostic.code != Code::UnknownTotal && !outcome.diagnostics.failed())
        outcome.diagnostics.add(std::move(failure.diagnostic));
    }
  }
}

Outcome Evaluation::check() {
  Outcome outcome{.point = evaluator().point(), .diagnostics = verdict().diagnostics};
  for (const Global* param : space().params) {
    try {
      attempt(outcome.diagnostics, [&] {
        const Value value = evaluator().global(*param);
        outcome.params.set(param->name, detached(value));
        if (is_structure(value)) outcome.outlines.set(param->name, outline(value));
      });
    } catch (const NeedsResults& needed) {
      outcome.diagnostics.add({Code::Cycle, needed.at, text("the param `{}` cannot depend on results", param->name)});
    }
  }
  if (verdict().measurable)
    attempt(outcome.diagnostics, [&] { outcome.system = totals().of_system(built_system().root); });
  for (const passes::Pending& requirement : verdict().pending) {
    if (std::ranges::count(outcome.unchecked, requirement.statement) == 0)
      outcome.unchecked.push_back(requirement.statement);
  }
  if (verdict().measurable || space().system == nullptr) add_reports(outcome);
  outcome.legal = !outcome.diagnostics.failed();
  for (std::size_t i = 0; outcome.legal && i < space().goals.size(); ++i) {
    Value& known = outcome.early_goals.emplace_back();
    Diagnostics later;  // a fault is reported with the goals
    try {
      if (space().goals[i].value->stage < Stage::Results)
        attempt(later, [&] { known = detached(evaluator().evaluate(*space().goals[i].value)); });
    } catch (const NeedsResults&) {
      continue;
    }
  }
  return outcome;
}

Outcome Evaluation::simulate() {
  Outcome outcome = check();
  if (!outcome.legal) return outcome;
  simulating_ = true;
  for (const Global* global : space().portfolio) {
    attempt(outcome.diagnostics, [&] { outcome.workloads.push_back(outcome_of(*global, outcome.diagnostics)); });
  }
  if (outcome.diagnostics.failed()) return outcome;
  warn_of_double_booking(outcome.diagnostics);
  outcome.unchecked.clear();
  for (const passes::Pending& requirement : verdict().pending) {
    attempt(outcome.diagnostics, [&] {
      if (std::optional<Diagnostic> fault = passes::test_requirement(evaluator(), requirement))
        outcome.diagnostics.add(std::move(*fault));
    });
  }
  outcome.reports = {};
  add_reports(outcome);
  const bool known = attempt(outcome.diagnostics, [&] {
    for (const Goal& goal : space().goals) {
      const Value& value = outcome.goals.emplace_back(evaluator().evaluate(*goal.value));
      if (value.number() == nullptr)
        fail(Code::Type, goal.value->at, text("a goal must be a number, but this is {}", describe(value)));
    }
  });
  if (!known) outcome.goals.clear();
  return outcome;
}

const Run& Evaluation::free_run(Object& workload) {
  if (const auto known = free_.find(&workload); known != free_.end()) return *known->second;
  if (const std::optional<Seat> seat = seat_of(workload)) return *free_run(*seat->together).jobs[seat->place];
  if (std::ranges::count(running_, &workload) > 0)
    fail(Code::Cycle, place_of(workload),
         text("`{0}` depends on itself: {0} -> results of {0} -> {0}", workload.name()));
  running_.push_back(&workload);
  const auto done = llvm::make_scope_exit([&] { running_.pop_back(); });
  ObjectSet inputs;
  force_fields(workload, inputs);
  if (system() == nullptr) {
    fail(Code::MissingField, place_of(workload), text("there is no system for `{}` to run on", workload.name()),
         "add `system = ...`");
  }
  return *(free_[&workload] = runs_.run(*this, workload, advice_));
}

const std::shared_ptr<const Run>& Evaluation::settle(Object& workload) {
  if (const auto known = settled_.find(&workload); known != settled_.end()) return known->second;
  if (const std::optional<Seat> seat = seat_of(workload)) return settle(*seat->together)->jobs[seat->place];
  free_run(workload);
  std::shared_ptr<const Run> chosen = steer(workload, free_[&workload]);
  return settled_[&workload] = std::move(chosen);
}

WorkloadOutcome Evaluation::outcome_of(const Global& workload, Diagnostics& warnings) {
  Object& instance = *evaluator().global(workload).object();
  const std::shared_ptr<const Run>& run = settle(instance);
  for (const Diagnostic& warning : run->warnings.all()) {
    if (advice_ == Advice::Given || warning.code != Code::BetterPlan) warnings.add(warning);
  }
  WorkloadOutcome outcome{workload.name, {run, &run->results}};
  Diagnostics without_baseline;  // an error only where an expression asks
  if (!attempt(without_baseline, [&] { outcome.speedup = speedup(instance, run->results, workload.at); }))
    outcome.no_speedup = without_baseline.all().front().message;
  return outcome;
}

/// Only those that read the workload count.
bool Evaluation::meets_requirements(Object& workload, const AnyResults& results, bool only_pace) {
  evaluator().set_tentative(true);
  const auto done = llvm::make_scope_exit([&] {
    trial_ = {};
    evaluator().set_tentative(false);
  });
  return std::ranges::all_of(verdict().pending, [&](const passes::Pending& requirement) {
    return std::ranges::all_of(passes::conjuncts(*requirement.statement->operands[0]), [&](const Expr* condition) {
      trial_ = {&workload, &results, only_pace};
      try {
        return evaluator().holds(*condition, requirement.scope) || !trial_.read;
      } catch (const Failure&) {
        return true;  // it is reported when the requirement is tested
      }
    });
  });
}

Requirements Evaluation::requirements_on(Object& workload) {
  Requirements requirements{
      [this, &workload](const AnyResults& results) { return meets_requirements(workload, results, false); },
      [this, &workload](const TrainingResults& pace) { return meets_requirements(workload, pace, true); }};
  for (Object* job : jobs_of(workload)) requirements.of_jobs.push_back(requirements_on(*job));
  return requirements;
}

/// Searches again only if the best plan of all breaks a requirement that reads it.
std::shared_ptr<const Run> Evaluation::steer(Object& workload, std::shared_ptr<const Run> free) {
  const Requirements requirements = requirements_on(workload);
  const auto job_meets = [](const Requirements& own, const std::shared_ptr<const Run>& job) {
    return own.met_by(job->results);
  };
  if (requirements.met_by(free->results) && std::ranges::equal(requirements.of_jobs, free->jobs, job_meets))
    return free;
  return runs_.steer(*this, workload, requirements, advice_);
}

const AnyResults& Evaluation::results_for_expression(Object& workload) {
  if (trial_.workload == &workload) {
    trial_.read = true;
    return *trial_.results;
  }
  const bool unsettled = trial_.workload != nullptr && !settled_.contains(&workload);
  return unsettled ? free_run(workload).results : settle(workload)->results;
}

Value Evaluation::result(Object& workload, std::string_view name, Location at) {
  if (!simulating_) return Binding::result(workload, name, at);
  const AnyResults& results = results_for_expression(workload);
  if (name == "speedup") return speedup(workload, results, at);
  const bool withheld = trial_.workload == &workload && trial_.only_pace && !is_pace(name);
  const std::optional<Value> value = withheld ? std::nullopt : result_named(results, name);
  if (!value) fail(Code::UnknownField, at, text("`{}` has no result `{}`", workload.name(), name));
  if (value->none())
    fail(Code::UnknownTotal, at,
         text("the {} of `{}` is unknown, since some part has no `power`{}", name, workload.name(),
              name.starts_with("cost") ? " or no `cost`" : ""),
         "give the missing figures");
  return *value;
}

void Evaluation::compare_with(Evaluation& old) {
  if (old.space().system != nullptr && (space().baseline == nullptr || space().baseline->value == nullptr))
    baseline_ = &old;
}

Object& Evaluation::default_system() {
  return baseline_ != nullptr && own_baseline_ == nullptr ? *baseline_->system() : Binding::default_system();
}

Evaluation& Evaluation::baseline() {
  if (baseline_ == nullptr)
    baseline_ = (own_baseline_ = std::make_unique<Evaluation>(space(), baseline_point(), baseline_runs_)).get();
  baseline_->is_baseline_ = true;
  if (own_baseline_ != nullptr) own_baseline_->withhold_advice();
  baseline_->verdict();
  baseline_->simulating_ = true;
  return *baseline_;
}

double Evaluation::speedup(Object& workload, const AnyResults& results, Location at) {
  if (is_baseline_) return 1.0;
  const auto global = std::ranges::find_if(
      space().portfolio, [&](const Global* own) { return evaluator().global(*own).object() == &workload; });
  if (global == space().portfolio.end()) {
    fail(Code::Unsupported, at, "`speedup` needs a workload of the portfolio",
         text("declare it: `workload NAME: {}`", workload.label()));
  }
  try {
    const std::vector<Diagnostic>& faults = baseline().verdict().diagnostics.all();
    if (const auto fault = std::ranges::find_if(faults, &Diagnostic::error); fault != faults.end())
      throw Failure(*fault);
    const std::vector<const Global*>& theirs = baseline_->space().portfolio;
    const auto same = std::ranges::find(theirs, (*global)->name, &Global::name);
    Object* earlier = same != theirs.end() ? baseline_->evaluator().global(**same).object() : nullptr;
    const bool serving = workload.schema->name == ServingWorkload::kName;
    if (earlier == nullptr || serving != (earlier->schema->name == ServingWorkload::kName))
      fail(Code::UnknownName, at, text("there is no workload like `{}`", (*global)->name));
    const AnyResults& before = baseline_->settle(*earlier)->results;
    const double speedup = pace_of(before) == pace_of(results) ? 1 : pace_of(before) / pace_of(results);
    if (std::isfinite(speedup)) return speedup;
  } catch (Failure& failure) {
    failure.diagnostic.message = std::string(kInBaseline) + failure.diagnostic.message;
    failure.diagnostic.notes.push_back({at, "`speedup` compares with the baseline"});
    throw;
  }
  fail(Code::Range, at, text("`{}` takes no time here, so it has no speedup", workload.name()));
}

}  // namespace xhs::runtime
