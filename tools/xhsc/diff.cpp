#include "tools/xhsc/diff.h"

#include <filesystem>
#include <set>

#include <llvm/ADT/StringExtras.h>
#include "ir/results/table.h"
#include "ir/support/text.h"
#include "passes/hardware/bill.h"
#include "tools/driver/records.h"
#include "tools/driver/revision.h"

namespace xhs::tools {
namespace {

using runtime::Evaluation;
using runtime::Outcome;

/// Plain values by their dotted paths, so many records deep.
void flatten(const Map& record, const std::string& prefix, int depth, Map& into) {
  for (const auto& [key, value] : record.entries()) {
    if (value.map() != nullptr && depth > 0) flatten(*value.map(), prefix + show(key) + '.', depth - 1, into);
    if (value.map() == nullptr && value.list() == nullptr) into.set(prefix + show(key), value);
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

/// Everything that is compared, by section.
Map facts_of(Evaluation* design, const Outcome& outcome) {
  Map parts;
  Map figures;
  Hash content = 0;
  Diagnostics unknowable;
  attempt(unknowable, [&] {
    if (design == nullptr || !outcome.system) return;
    for (const passes::BillLine& line : passes::bill_of(design->built_system())) {
      const std::string name = text("{} {}", line.kind, line.part.substr(0, line.part.find_first_of(" (")));
      if (line.kind != "optic")
        parts.set(name, line.count + (parts.field(name) != nullptr ? parts.field(name)->number()->value : 0));
      if (line.item == nullptr) continue;
      Object& instance = instance_of(design->evaluator(), *line.item);
      add_figures(instance, instance.name(), figures);
      for (Object* protocol : protocols_of(instance)) add_figures(*protocol, protocol->name(), figures);
    }
    content = content_hash(design->built_system().root);
    for (const Global* workload : design->space().portfolio) {
      try {
        add_figures(*design->evaluator().global(*workload).object(), workload->name, figures);
        content = mix(content, content_hash(design->workload(*workload)));
      } catch (const NeedsResults&) {
        continue;
      }
    }
  });
  Map totals;
  const Map system = describe_system(outcome);
  for (const auto& [key, value] : system.entries()) {
    if (show(key) != "partial") flatten(value.map() != nullptr ? *value.map() : Map{{key, value}}, "", 1, totals);
  }
  Map workloads;
  for (const runtime::WorkloadOutcome& workload : outcome.workloads) {
    const Map results = to_map(*workload.results);
    for (const auto& [key, value] : results.entries()) {
      if (value.number() != nullptr && show(key) != "plans_priced" && show(key) != "estimated_step_time")
        workloads.set(text("{}.{}", workload.name, show(key)), value);
    }
    workloads.set(workload.name + ".plan", plan_in_words(*workload.results));
  }
  Map reports = outcome.reports;
  for (std::size_t i = 0; i < outcome.goals.size(); ++i)
    reports.set(std::string(design->space().goals[i].value->at.text()), outcome.goals[i]);
  return {{"content", text("{}", content)},
          {"rules", design != nullptr ? rules_of(design->space()) : Map{}},
          {"params", outcome.params},
          {"parts", parts},
          {"figures", figures},
          {"totals", totals},
          {"workloads", workloads},
          {"reports", reports}};
}

/// With `shared`, only the names that both have: a part that came or went is listed among the parts, not figure by
/// figure.
List changes(const Map& before, const Map& after, bool shared, const Value& absent) {
  Map all = before;
  all.set_all(after);
  List list;
  for (const auto& [name, unused] : all.entries()) {
    const Value* from = before.find(name);
    const Value* to = after.find(name);
    if ((from == nullptr || to == nullptr) && shared) continue;
    Map change{{"name", name}, {"old", from != nullptr ? *from : absent}, {"new", to != nullptr ? *to : absent}};
    if (!equal(*change.field("old"), *change.field("new"))) list.add(std::move(change));
  }
  return list;
}

/// The faults of one design whose rule the other does not break.
List only_in(const Diagnostics& own, const Diagnostics& other) {
  Diagnostics left;
  for (const Diagnostic& fault : own.all()) {
    if (std::ranges::none_of(
            other.all(), [&](const Diagnostic& known) { return known.code == fault.code && known.rule == fault.rule; }))
      left.add(fault);
  }
  return describe_diagnostics(left);
}

}  // namespace

Diff::Diff(const Call& call, runtime::RunStore* store) : label_(call.diff) {
  std::error_code error;
  const bool file = std::filesystem::exists(call.diff, error) && !std::filesystem::is_directory(call.diff, error);
  files_ = file ? std::make_unique<Disk>() : std::make_unique<Revision>(call.file(), call.diff);
  const std::string& path = file ? call.diff : call.file();
  std::string why;
  const std::optional<std::string> content = files_->read(path, why);
  if (!content) fail(Code::Usage, {}, text("cannot read the old `{}`: {}", path, why));
  // A setting applies to both designs, where the old one has that param.
  compilation_ = frontend::compile(path, *content, *files_);
  std::vector<std::string> settings;
  std::ranges::copy_if(call.settings, std::back_inserter(settings), [&](const std::string& setting) {
    return std::ranges::count(compilation_.space->params, llvm::StringRef(setting).split('=').first.trim().str(),
                              &Global::name) > 0;
  });
  if (!settings.empty()) compilation_ = frontend::compile(path, *content, *files_, settings);
  outcome_.diagnostics = compilation_.diagnostics;
  if (outcome_.diagnostics.failed()) return;
  runs_.emplace(runtime::Options{.data = files_.get()}, store);
  Evaluation own(*compilation_.space, {}, *runs_);
  outcome_ = call.simulate ? own.simulate() : own.check();
  design_.emplace(*compilation_.space, Point{}, *runs_);
}

Map Diff::compare(Evaluation& design, const Outcome& outcome) {
  const Map before = facts_of(old_design(), outcome_);
  const Map after = facts_of(&design, outcome);
  Map diff{{"old", label_},
           {"legality", Map{{"old", outcome_.feasible()},
                            {"new", outcome.feasible()},
                            {"introduced", only_in(outcome.diagnostics, outcome_.diagnostics)},
                            {"fixed", only_in(outcome_.diagnostics, outcome.diagnostics)}}}};
  bool changed = false;
  for (const auto& [key, title] : kDiffSections) {
    List list = changes(*before.field(key)->map(), *after.field(key)->map(), key == std::string_view("figures"),
                        key == std::string_view("parts") ? Value(0) : Value());
    changed |= list.size() > 0;
    diff.set(key, std::move(list));
  }
  const bool unlisted = !changed && !equal(*before.field("content"), *after.field("content"));
  diff.set_all({{"changed", changed || unlisted}, {"unlisted", unlisted}});
  return diff;
}

}  // namespace xhs::tools
