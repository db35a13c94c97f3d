// Definitions, references, renaming and symbols.
#include <llvm/ADT/STLExtras.h>

#include "frontend/syntax/words.h"
#include "ir/support/text.h"
#include "tools/lsp/features.h"
#include "tools/lsp/positions.h"

namespace xhs::tools::lsp {
namespace {

using Place = std::pair<std::string, std::uint32_t>;

Place place_of(Location at) { return {at.file != nullptr ? at.file->path() : "", at.begin}; }

/// Every use of the name at the cursor, in every spec nearby that may see it.
struct Occurrences {
  std::vector<std::shared_ptr<Analysis>> specs;  ///< what the uses point into
  std::map<Place, Use> uses;
  bool doubtful = false;  ///< some reads by that name could be of another member

  explicit Occurrences(const Cursor& cursor) {
    const Use* target = cursor.analysis.use_at(cursor.offset);
    if (target == nullptr) return;
    const Location defined = cursor.analysis.definition(*target);
    const std::string_view name = target->member != nullptr ? target->member->name : target->at.text();
    for (const std::string& path : cursor.workspace.specs_near(cursor.file().path())) {
      const std::shared_ptr<Analysis> spec = cursor.workspace.analysis(path);
      const auto& files = spec->space().files;
      if (defined.file != nullptr &&
          std::ranges::none_of(files, [&](const auto& file) { return file->path() == defined.file->path(); }))
        continue;
      specs.push_back(spec);
      for (const auto& file : files) {
        if (!file->library()) collect(*spec, *file, *target, defined, name);
      }
    }
  }

 private:
  void collect(Analysis& spec, const SourceFile& file, const Use& target, Location defined, std::string_view name) {
    for (const Use& use : spec.uses(file)) {
      if (target.field != nullptr || defined.file == nullptr) {
        if (use.field == target.field && use.schema == target.schema && use.builtin == target.builtin &&
            use.at.text() == name)
          uses.emplace(place_of(use.at), use);
        continue;
      }
      // A read whose owner only binding tells goes by its name.
      const bool unbound = target.member != nullptr && use.at.text() == name && use.field == nullptr &&
                           spec.definition(use).file == nullptr;
      if (unbound ||
          ((use.member == nullptr || use.at.text() == name) && place_of(spec.definition(use)) == place_of(defined)))
        uses.emplace(place_of(use.at), use);
      doubtful |= unbound && std::ranges::any_of(spec.space().bodies, [&](const Body& body) {
                    return std::ranges::any_of(body.members, [&](const Member& other) {
                      return other.name == name && place_of(spec.definition({.member = &other})) != place_of(defined);
                    });
                  });
    }
  }
};

/// The name, if it is the user's to change.
const Use& renamable(const Cursor& cursor) {
  const Use* use = cursor.analysis.use_at(cursor.offset);
  const Location defined = use != nullptr ? cursor.analysis.definition(*use) : Location{};
  if (use != nullptr && use->alias.file != nullptr) return *use;
  if (use != nullptr && use->expr != nullptr && use->expr->op == Op::Field && use->field == nullptr &&
      defined.file == nullptr)
    fail(
        Code::Usage, {},
        "the template that this name belongs to is known only once the design is built: rename it where it is defined");
  const bool alias = use != nullptr && use->global != nullptr && use->at.text() != use->global->name;
  const bool fixed = use == nullptr || use->field != nullptr || use->module != nullptr ||
                     (use->global != nullptr &&
                      (use->global->sort == Global::Sort::System || use->global->sort == Global::Sort::Baseline));
  if (fixed || (!alias && (!defined.users() || cursor.workspace.in_library(defined.file->path()))))
    fail(Code::Usage, {}, "only a name that your own files define can be renamed");
  return *use;
}

/// The protocol's SymbolKind.
int symbol_kind(const syntax::Member& member) {
  using Sort = syntax::Member::Sort;
  return member.sort == Sort::Declaration                                                             ? 5
         : member.sort == Sort::Function                                                              ? 12
         : member.sort == Sort::Let                                                                   ? 14
         : member.sort == Sort::Param || member.sort == Sort::Sweep || member.sort == Sort::Uncertain ? 13
                                                                                                      : 8;
}

bool is_symbol(const syntax::Member& member) {
  return member.name.at.file != nullptr && member.sort != syntax::Member::Sort::Import &&
         member.sort != syntax::Member::Sort::For;
}

void add_symbols(const std::vector<syntax::Member>& members, List& into) {
  for (const syntax::Member& member : members) {
    List children;
    for (const auto* body : {&member.body, &member.otherwise}) add_symbols(*body, is_symbol(member) ? children : into);
    if (is_symbol(member)) {
      into.add(Map{{"name", member.name.text},
                   {"detail", heading_of(member)},
                   {"kind", symbol_kind(member)},
                   {"range", range_of(member.at)},
                   {"selectionRange", range_of(member.name.at)},
                   {"children", std::move(children)}});
    }
  }
}

}  // namespace

Value definition(const Cursor& cursor) {
  const Use* use = cursor.analysis.use_at(cursor.offset);
  if (use == nullptr) return {};
  if (const Location at = cursor.analysis.definition(*use); at.file != nullptr) return cursor.workspace.location(at);
  // A part or a port that only binding finds: every member of that name.
  List candidates;
  for (const Body& body : cursor.analysis.space().bodies) {
    for (const Member& member : body.members) {
      if (use->field == nullptr && member.name == use->at.text()) candidates.add(cursor.workspace.location(member.at));
    }
  }
  return candidates;
}

List references(const Cursor& cursor, bool with_definition) {
  List places;
  const Occurrences found(cursor);
  for (const auto& [place, use] : found.uses) {
    if (with_definition || !use.defines) places.add(cursor.workspace.location(use.at));
  }
  return places;
}

Value prepare_rename(const Cursor& cursor) { return range_of(renamable(cursor).at); }

/// The edits are tried first: no spec may get a new error, and no name may come to stand for something else.
Value rename(const Cursor& cursor, const std::string& name) {
  const Use& target = renamable(cursor);
  const SourceFile probe("", "(" + name + ")");
  const std::vector<syntax::Word> words = syntax::words_of(probe);
  if (words.size() != 3 || words[1].sort != syntax::Word::Sort::Name || words[1].at.text() != name)
    fail(Code::Usage, {}, text("`{}` cannot be a name", name));
  const Occurrences found(cursor);
  if (found.doubtful)
    fail(Code::Usage, {}, text("other templates have a `{}` too, and some reads could be of either", target.at.text()));
  const bool alias =
      target.alias.file != nullptr || (target.global != nullptr && target.at.text() != target.global->name);
  driver::Overlay trial(cursor.workspace.files().texts);
  std::map<std::string, List> edits;
  std::map<std::string, std::string> texts;
  for (const auto& [place, use] : llvm::reverse(found.uses)) {
    if (use.at.text() != target.at.text() || (alias && place.first != cursor.file().path())) continue;
    edits[place.first].add(edit_of(use.at, name));
    texts.try_emplace(place.first, use.at.file->content())
        .first->second.replace(use.at.begin, use.at.end - use.at.begin, name);
  }
  for (auto& [path, content] : texts) trial.texts[path] = std::move(content);
  const auto meanings = [](Analysis& spec) {
    std::vector<std::pair<std::string, int>> all;
    for (const Use& use : spec.uses(spec.file())) {
      const Location at = spec.definition(use);
      all.emplace_back(place_of(at).first, at.file != nullptr ? at.file->line(at.begin) : 0);
    }
    return all;
  };
  for (const std::shared_ptr<Analysis>& before : found.specs) {
    std::string why;
    Analysis after(before->file().path(), trial.read(before->file().path(), why).value_or(""), trial);
    if (after.diagnostics().failed() && !before->diagnostics().failed())
      fail(Code::Usage, {},
           text("that would break {}: {}", before->file().path(),
                std::ranges::find_if(after.diagnostics().all(), &Diagnostic::error)->message));
    if (meanings(after) != meanings(*before))
      fail(Code::Usage, {}, text("`{}` already has a meaning in {}", name, before->file().path()));
  }
  Map changes;
  for (auto& [path, list] : edits) changes.set(cursor.workspace.uri(path), std::move(list));
  return Map{{"changes", std::move(changes)}};
}

List document_symbols(Analysis& analysis) {
  List symbols;
  add_symbols(analysis.tree(analysis.file()).members, symbols);
  return symbols;
}

List workspace_symbols(Workspace& workspace, const std::string& query) {
  List symbols;
  for (const std::string& path :
       workspace.specs_near(workspace.files().texts.empty() ? "" : workspace.files().texts.begin()->first)) {
    std::string why;
    const SourceFile source(path, workspace.files().read(path, why).value_or(""));
    Diagnostics ignored;
    for (const syntax::Member& member : syntax::parse_file(source, ignored).members) {
      if (is_symbol(member) && llvm::StringRef(member.name.text).contains_insensitive(query))
        symbols.add(Map{{"name", member.name.text},
                        {"kind", symbol_kind(member)},
                        {"location", workspace.location(member.name.at)}});
    }
  }
  return symbols;
}

}  // namespace xhs::tools::lsp
