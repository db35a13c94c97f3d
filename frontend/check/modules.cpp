// Loading files, following imports, and declaring each file's names.
#include <algorithm>

#include "frontend/check/checker.h"
#include "frontend/readers/encoding.h"
#include "ir/support/limits.h"
#include "ir/support/units.h"

namespace xhs::frontend {
namespace {

using Sort = syntax::Member::Sort;

std::optional<Global::Sort> global_sort(const syntax::Member& member) {
  switch (member.sort) {
    case Sort::Declaration: return Global::Sort::Declaration;
    case Sort::Function: return Global::Sort::Function;
    case Sort::Let: return Global::Sort::Let;
    case Sort::Param: return Global::Sort::Param;
    case Sort::Sweep: return Global::Sort::Sweep;
    case Sort::Uncertain: return Global::Sort::Uncertain;
    case Sort::Report: return Global::Sort::Report;
    case Sort::Field:
      return member.name.text == "system"     ? Global::Sort::System
             : member.name.text == "baseline" ? Global::Sort::Baseline
                                              : Global::Sort::Let;
    default: return std::nullopt;
  }
}

bool root_only(const syntax::Member& member) {
  constexpr Sort kSorts[] = {Sort::Param, Sort::Sweep, Sort::Report, Sort::Minimize, Sort::Maximize};
  return std::ranges::count(kSorts, member.sort) > 0 ||
         (member.sort == Sort::Field && global_sort(member) != Global::Sort::Let);
}

}  // namespace

Module& Checker::load(const std::string& path, std::string content, bool library) {
  const bool oversized = count_of(content) > limits::kSpecBytes;
  Module& module = modules_.emplace_back();
  module.source =
      space_.files
          .emplace_back(std::make_unique<SourceFile>(path, oversized ? "" : to_utf8(std::move(content)), library))
          .get();
  by_path_.try_emplace({path_beside("", path), library}, &module);
  module.direct = loading_.size() <= 1;
  if (oversized)
    error(Code::Limit, {module.source}, text("a spec file may hold at most {}", show(Bytes{real(limits::kSpecBytes)})));
  const bool is_text = attempt(diagnostics_, [&] { refuse_zero_bytes(*module.source, Code::Syntax); });
  if (is_text) module.syntax = syntax::parse_file(*module.source, diagnostics_);
  module.incomplete = oversized || !is_text || module.syntax.abandoned;
  lost_.insert(module.syntax.lost.begin(), module.syntax.lost.end());
  note_member_names(module.syntax.members);

  module.loading = true;
  loading_.push_back(&module);
  for (const syntax::Member& member : module.syntax.members) {
    if (member.sort == Sort::Import) bind_import(module, member);
  }
  loading_.pop_back();
  module.loading = false;
  for (const syntax::Member& member : module.syntax.members) declare(module, member);
  return module;
}

Module* Checker::find_module(const Module& importer, const syntax::Member& import) {
  const syntax::Name& name = import.name;
  const std::string path = import.quoted ? path_beside(importer.source->path(), name.text) : name.text;
  if (const auto known = by_path_.find({path, !import.quoted}); known != by_path_.end()) {
    Module& module = *known->second;
    module.direct = module.direct || loading_.size() == 1;
    if (!module.loading) return &module;
    std::string chain;
    for (auto step = std::ranges::find(loading_, &module); step != loading_.end(); ++step)
      chain += (*step)->source->path() + " -> ";
    error(Code::Cycle, name.at, text("these files import each other: {}{}", chain, path));
    return nullptr;
  }
  if (count_of(loading_) > limits::kImportDepth) {
    error(Code::Limit, name.at, text("imports may nest at most {} deep", limits::kImportDepth));
  } else if (import.quoted) {
    std::string why;
    if (std::optional<std::string> content = files_.read(path, why)) return &load(path, std::move(*content), false);
    error(Code::Import, name.at, text("cannot read `{}`: {}", path, why));
  } else if (const std::optional<std::string_view> content = files_.library_module(path)) {
    return &load(path, std::string(*content), true);
  } else {
    const std::string near = suggest(path, files_.library_modules());
    error(Code::Import, name.at, text("the library has no module `{}`", path),
          near.empty() ? "`xhsc --list` shows the library; a file of your own is imported by its quoted path" : near);
  }
  return nullptr;
}

void Checker::bind_import(Module& module, const syntax::Member& import) {
  Module* from = find_module(module, import);
  if (import.imported.empty()) {
    if (!import.extra.text.empty()) {
      define(module, import.extra, {nullptr, from, import.extra.at});
    } else if (!import.quoted) {
      module.names.try_emplace(import.name.text, Symbol{nullptr, from, import.name.at});
      module.incomplete = module.incomplete || from == nullptr;
    } else if (from != nullptr) {
      module.opened.push_back(from);
    } else {
      module.incomplete = true;
    }
  }
  for (const auto& [name, alias] : import.imported) {
    const Symbol* symbol = from != nullptr ? file_level(*from, name.text) : nullptr;
    if (symbol == nullptr && from != nullptr && !from->incomplete && !lost_.contains(name.text)) {
      std::vector<std::string_view> names;
      names.reserve(from->names.size());
      for (const auto& [known, unused] : from->names) names.push_back(known);
      error(Code::UnknownName, name.at, text("`{}` has no `{}`", from->source->path(), name.text),
            suggest(name.text, names));
    }
    define(module, alias,
           symbol != nullptr ? Symbol{symbol->global, symbol->module, alias.at} : Symbol{.at = alias.at});
    if (symbol != nullptr && symbol->global != nullptr && &module == &modules_.front()) {
      symbol->global->listed = true;
      queue_.push_back(symbol->global);
    }
  }
}

void Checker::define(Module& module, const syntax::Name& name, Symbol symbol) {
  const auto [entry, added] = module.names.try_emplace(name.text, symbol);
  if (added || (entry->second.global == symbol.global && entry->second.module == symbol.module)) return;
  diagnostics_.add({Code::Duplicate,
                    name.at,
                    text("`{}` is already defined in this file", name.text),
                    {},
                    {{entry->second.at, "here"}}});
}

void Checker::declare(Module& module, const syntax::Member& member) {
  const bool root = &module == &modules_.front();
  const std::optional<Global::Sort> sort = global_sort(member);
  if (!root && root_only(member)) {
    error(Code::Syntax, member.keyword.at,
          text("only the root file may have `{}` at its top level", member.keyword.text),
          "an imported file holds declarations, `let`, `fn`, `override`, `require` and `uncertain`");
    lost_.insert(member.name.text);
    return;
  }
  if (!sort) {
    constexpr Sort kAllowed[] = {Sort::Import, Sort::Override, Sort::Require, Sort::Minimize, Sort::Maximize};
    const bool loop = member.sort == Sort::For || member.sort == Sort::If;
    if (std::ranges::count(kAllowed, member.sort) == 0 && !loop) {
      error(Code::Syntax, member.keyword.at,
            text("`{}` belongs inside the body of a declaration", member.keyword.text));
    }
    return;
  }
  if (member.sort == Sort::Field && sort == Global::Sort::Let) {
    const std::string near = suggest(member.name.text, {"system", "baseline"});
    error(Code::Syntax, member.name.at,
          text("`{}` cannot be set at the top level; only `system` and `baseline` can", member.name.text),
          near.empty() ? text("write `let {} = ...`", member.name.text) : near);
    if (!near.empty()) lost_.insert({"system", "baseline"});
  }
  Global& global = space_.globals.emplace_back(*sort, member.name.text, member.name.at, member.doc);
  global.index = static_cast<int>(space_.globals.size()) - 1;
  global.root = global.listed = root;
  if (sort != Global::Sort::Report) {
    define(module, member.name, {&global, nullptr, member.name.at});
  } else if (!module.reports.try_emplace(global.name, &global).second) {
    error(Code::Duplicate, member.name.at, text("there is already a report named `{}`", global.name));
  }
  if (global.decision()) space_.params.push_back(&global);
  if (sort == Global::Sort::Uncertain) add_uncertain(global);
  if (sort == Global::Sort::Report) space_.reports.push_back(&global);
  if (sort == Global::Sort::System) space_.system = &global;
  if (sort == Global::Sort::Baseline) space_.baseline = &global;
  if (root && sort == Global::Sort::Declaration && member.keyword.text == "workload" && member.parameters.empty())
    space_.portfolio.push_back(&global);
  // The library has its own tests: only what a spec uses of it is lowered.
  later(
      &global, global.name, [this, &global, &module, &member] { lower_global(global, module, member); },
      !module.source->library());
}

/// Results and `--set` know an uncertain input by its name alone, whichever file declares it.
void Checker::add_uncertain(const Global& input) {
  const auto same = std::ranges::find(space_.uncertain, input.name, &Global::name);
  if (same != space_.uncertain.end() && (*same)->at.file != input.at.file) {
    diagnostics_.add({Code::Duplicate,
                      input.at,
                      text("another file has an uncertain input `{}` too", input.name),
                      "import that one, or rename this one",
                      {{(*same)->at, "here"}}});
  }
  space_.uncertain.push_back(&input);
}

void Checker::note_member_names(const std::vector<syntax::Member>& members) {
  for (const syntax::Member& member : members) {
    for (const syntax::Parameter& parameter : member.parameters) member_names_.insert(parameter.name.text);
    for (const std::vector<syntax::Member>* body : {&member.body, &member.otherwise}) {
      for (const syntax::Member& inner : *body) {
        if (inner.sort != Sort::Field) member_names_.insert(inner.name.text);
      }
      note_member_names(*body);
    }
    for (const Syntax& value : member.values) note_member_names(value);
  }
}

void Checker::note_member_names(const Syntax& expr) {
  for (const syntax::Member& inner : expr.body) {
    if (inner.sort != Sort::Field) member_names_.insert(inner.name.text);
  }
  note_member_names(expr.body);
  for (const Syntax& child : expr.children) note_member_names(child);
}

}  // namespace xhs::frontend
