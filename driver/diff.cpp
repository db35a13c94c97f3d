#include "driver/diff.h"

#include <filesystem>
#include <set>

#include <llvm/ADT/StringExtras.h>
#include "driver/revision.h"
#include "ir/results/table.h"
#include "ir/space/structure.h"
#include "ir/support/text.h"
#include "passes/hardware/bill.h"

namespace xhs::driver {
namespace {

using runtime::Evaluation;
using runtime::Outcome;

/// A total that is only partly known counts as unknown.
void add_totals(const Map& totals, const std::string& prefix, Map& into) {
  for (const auto& [key, value] : totals.entries()) {
    if (value.list() == nullptr) into.set(prefix + show(key), value.map() == nullptr ? value : Value());
  }
}

/// What an instance is given. A container's inputs are those that it sets, since its parts are counted apart.
void add_figures(Object& object, const std::string& name, Map& into) {
  for (const Field& field : object.schema->fields) {
    if (!field.settable() || field.name == "source" || field.name.ends_with("_residuals")) continue;
    const auto value = read<Value>(object, field.name);
    const std::string path = text("{}.{}", name, field.name);
    if (field.block) {
      add_figures(*value.object(), path, into);
      continue;
    }
    if (into.field(path) == nullptr)
      into.set(path, value.number() != nullptr || value.none() ? value : Value(show(value)));
    Object* inner = value.selection() == nullptr ? value.object() : nullptr;
    if (inner != nullptr && inner->declaration() != nullptr) add_figures(*inner, inner->name(), into);
  }
}

/// What the search is asked, as it is written.
Map rules_of(const Space& space) {
  const auto words = [](const Expr& expr) {
    llvm::SmallVector<llvm::StringRef> parts;
    llvm::SplitString(expr.at.text(), parts);
    return llvm::join(parts, " ");
  };
  Map rules;
  for (const Global* param : space.params) {
    if (param->domain != nullptr) rules.set(param->name + " in", words(*param->domain));
  }
  for (const Global* input : space.uncertain)
    rules.set("uncertain " + input->name, text("{} in {}", words(*input->value), words(*input->domain)));
  for (const Statement& top : space.requirements) {
    const std::function<void(const Statement&)> add = [&](const Statement& rule) {
      if (rule.sort == Statement::Sort::Require) rules.set("require " + words(*rule.operands[0]), "yes");
      std::ranges::for_each(rule.nested, add);
    };
    add(top);
  }
  for (std::size_t i = 0; i < space.goals.size(); ++i)
    rules.set(text("goal {}", i + 1),
              (space.goals[i].maximize ? "maximize " : "minimize ") + words(*space.goals[i].value));
  return rules;
}

/// Everything that is compared.
struct DesignFacts {
  std::array<Map, kDiffSections> sections;
  Hash content = 0;
};

void add_inputs(Evaluation& design, DesignFacts& facts) {
  Map& parts = facts.sections[kParts];
  Map& figures = facts.sections[kFigures];
  for (const passes::BillLine& line : passes::bill_of(design.built_system())) {
    const std::string name = text("{} {}", line.kind, line.part.substr(0, line.part.find_first_of(" (")));
    if (line.kind != "optic")
      parts.set(name, line.count + (parts.field(name) != nullptr ? parts.field(name)->number()->value : 0));
    if (line.item == nullptr) continue;
    Object& instance = instance_of(design.evaluator(), *line.item);
    add_figures(instance, instance.name(), figures);
    for (Object* protocol : protocols_of(instance)) add_figures(*protocol, protocol->name(), figures);
  }
  facts.content = content_hash(design.built_system().root);
  for (const Global* workload : design.space().portfolio) {
    try {
      add_figures(*design.evaluator().global(*workload).object(), workload->name, figures);
      facts.content = mix(facts.content, content_hash(design.workload(*workload)));
    } catch (const NeedsResults&) {
      continue;
    }
  }
}

void add_results(const runtime::WorkloadOutcome& workload, Map& into) {
  const TrainingResults any;
  const std::string_view of_the_search[] = {row_of(any, any.plans_priced).name,
                                            row_of(any, any.estimated_step_time).name};
  const Map results = to_map(*workload.results);
  for (const auto& [key, value] : results.entries()) {
    if (value.number() != nullptr && std::ranges::count(of_the_search, show(key)) == 0)
      into.set(text("{}.{}", workload.name, show(key)), value);
  }
  into.set(workload.name + ".plan", plan_in_words(*workload.results));
}

DesignFacts facts_of(Evaluation* design, const Outcome& outcome) {
  DesignFacts facts;
  if (design == nullptr) return facts;
  facts.sections[kParams] = outcome.params;
  facts.sections[kRules] = rules_of(design->space());
  if (outcome.system) {
    Diagnostics unknowable;
    attempt(unknowable, [&] { add_inputs(*design, facts); });
    Map& totals = facts.sections[kTotals];
    totals.set("name", outcome.system->label);
    add_totals(to_map<ContainerTotals>(*outcome.system), "", totals);
    for (const auto& [name, fabric] : outcome.system->fabrics) add_totals(to_map(fabric), name + '.', totals);
  }
  for (const runtime::WorkloadOutcome& workload : outcome.workloads) add_results(workload, facts.sections[kWorkloads]);
  facts.sections[kReports] = outcome.reports;
  for (std::size_t i = 0; i < outcome.goals.size(); ++i)
    facts.sections[kReports].set(std::string(design->space().goals[i].value->at.text()), outcome.goals[i]);
  return facts;
}

/// A part that came or went is listed among the parts, not figure by figure.
std::vector<Change> changes_in(DiffSection section, const Map& before, const Map& after) {
  const Value absent = section == kParts ? Value(0) : Value();
  Map all = before;
  all.set_all(after);
  std::vector<Change> changes;
  for (const auto& [name, unused] : all.entries()) {
    const Value* from = before.find(name);
    const Value* to = after.find(name);
    if ((from == nullptr || to == nullptr) && section == kFigures) continue;
    Change change{show(name), from != nullptr ? *from : absent, to != nullptr ? *to : absent};
    if (!equal(change.from, change.to)) changes.push_back(std::move(change));
  }
  return changes;
}

std::vector<std::string> edits_of_structures(Evaluation& old, const Outcome& before, Evaluation& design,
                                             const Outcome& after) {
  const auto value_in = [](Evaluation& own, const std::string& name) {
    return own.evaluator().global(**std::ranges::find(own.space().params, name, &Global::name));
  };
  std::vector<std::string> edits;
  for (const auto& [key, outline] : after.outlines.entries()) {
    const std::string name = show(key);
    if (before.outlines.find(key) == nullptr) continue;
    for (const std::string& edit : edits_between(value_in(old, name), value_in(design, name)))
      edits.push_back(text("{}: {}", name, edit));
  }
  return edits;
}

/// The faults of one design whose rule the other does not break.
Diagnostics only_in(const Diagnostics& own, const Diagnostics& other) {
  Diagnostics left;
  for (const Diagnostic& fault : own.all()) {
    const auto is_same_rule = [&](const Diagnostic& known) {
      return known.code == fault.code && known.rule == fault.rule;
    };
    if (std::ranges::none_of(other.all(), is_same_rule)) left.add(fault);
  }
  return left;
}

}  // namespace

Diff::Diff(std::string old, const std::string& spec, const std::vector<std::string>& settings, bool simulate,
           runtime::RunStore* store)
    : label_(std::move(old)) {
  std::error_code error;
  const bool file = std::filesystem::exists(label_, error) && !std::filesystem::is_directory(label_, error);
  files_ = file ? std::make_unique<Disk>() : std::make_unique<Revision>(spec, label_);
  const std::string& path = file ? label_ : spec;
  std::string why;
  const std::optional<std::string> content = files_->read(path, why);
  if (!content) fail(Code::Usage, {}, text("cannot read the old `{}`: {}", path, why));
  compilation_ = frontend::compile(path, *content, *files_);
  std::vector<std::string> shared;
  std::ranges::copy_if(settings, std::back_inserter(shared), [&](const std::string& setting) {
    return std::ranges::count(compilation_.space->params, llvm::StringRef(setting).split('=').first.trim().str(),
                              &Global::name) > 0;
  });
  if (!shared.empty()) compilation_ = frontend::compile(path, *content, *files_, shared);
  outcome_.diagnostics = compilation_.diagnostics;
  if (outcome_.diagnostics.failed()) return;
  runs_.emplace(runtime::Options{.data = files_.get()}, store);
  Evaluation own(*compilation_.space, {}, *runs_);
  outcome_ = simulate ? own.simulate() : own.check();
  design_.emplace(*compilation_.space, Point{}, *runs_);
}

Changes Diff::compare(Evaluation& design, const Outcome& outcome) {
  const DesignFacts before = facts_of(old_design(), outcome_);
  const DesignFacts after = facts_of(&design, outcome);
  Changes changes{.against = label_,
                  .old_passes = outcome_.feasible(),
                  .new_passes = outcome.feasible(),
                  .introduced = only_in(outcome.diagnostics, outcome_.diagnostics),
                  .fixed = only_in(outcome_.diagnostics, outcome.diagnostics)};
  for (int section = 0; section < kDiffSections; ++section)
    changes.sections[section] =
        changes_in(static_cast<DiffSection>(section), before.sections[section], after.sections[section]);
  if (old_design() != nullptr) changes.edits = edits_of_structures(*old_design(), outcome_, design, outcome);
  changes.unlisted = !changes.any() && before.content != after.content;
  return changes;
}

}  // namespace xhs::driver
