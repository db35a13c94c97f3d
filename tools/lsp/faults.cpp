// Diagnostics, and the fixes that their help spells out.
#include <llvm/Support/Regex.h>

#include "ir/support/text.h"
#include "tools/lsp/features.h"
#include "tools/lsp/positions.h"

namespace xhs::tools::lsp {
namespace {

/// A fault in another file shows where this one leads to it, or else at its first import.
Location shown_at(Analysis& analysis, const Diagnostic& fault) {
  if (fault.at.file == &analysis.file()) return fault.at;
  for (const Note& note : fault.notes) {
    if (note.at.file == &analysis.file()) return note.at;
  }
  const std::vector<Use>& uses = analysis.uses(analysis.file());
  auto import = std::ranges::find(uses, fault.at.file, &Use::module);
  if (import == uses.end() || fault.at.file == nullptr)
    import = std::ranges::find_if(uses, [](const Use& use) { return use.module != nullptr && !use.module->library(); });
  return import != uses.end() ? import->at : Location{&analysis.file()};
}

Map describe_fault(Workspace& workspace, Analysis& analysis, const Diagnostic& fault) {
  const Location at = shown_at(analysis, fault);
  List related;
  if (at != fault.at && fault.at.file != nullptr)
    related.add(Map{{"location", workspace.location(fault.at)}, {"message", "the fault is here"}});
  for (const Note& note : fault.notes) {
    if (note.at.users()) related.add(Map{{"location", workspace.location(note.at)}, {"message", note.message}});
  }
  return {
      {"range", range_of(at)}, {"severity", fault.error() ? 1 : 2},   {"code", std::string(describe(fault.code).name)},
      {"source", "xhsc"},      {"message", message_with_help(fault)}, {"relatedInformation", std::move(related)}};
}

/// The groups of a pattern in a text; empty if it does not match.
std::vector<std::string> groups_in(const char* pattern, const std::string& words) {
  llvm::SmallVector<llvm::StringRef, 4> groups;
  return llvm::Regex(pattern).match(words, &groups) ? std::vector<std::string>(groups.begin(), groups.end())
                                                    : std::vector<std::string>();
}

std::vector<std::pair<std::string, Map>> fixes_for(Analysis& analysis, const Diagnostic& fault) {
  std::vector<std::pair<std::string, Map>> fixes;
  if (const auto found = groups_in("`([^` ]+) = ([^`]+)` would pass", fault.help); !found.empty()) {
    const std::vector<const Global*>& params = analysis.space().params;
    if (const auto param = std::ranges::find(params, found[1], &Global::name); param != params.end())
      fixes.emplace_back(text("Set {} to {}", found[1], found[2]), edit_of((*param)->value->at, found[2]));
  }
  if (fault.at.file != &analysis.file()) return fixes;
  const std::string_view written = fault.at.text();
  if (const auto found = groups_in("^add `from ([^ ]+) import ([^`]+)`", fault.help); !found.empty())
    fixes.emplace_back(text("Import {} from {}", found[2], found[1]), import_edit(analysis, found[1], found[2]));
  const bool one_word = written.find_first_of(" \n(={") == std::string_view::npos;
  if (const auto found = groups_in("^(did you mean|write) `([^` ]+)`\\??$", fault.help); !found.empty() && one_word)
    fixes.emplace_back(text("Change to {}", found[2]), edit_of(fault.at, found[2]));
  if (const auto found = groups_in("^use `(([a-z_]+ =) [^`]+)`", fault.help);
      !found.empty() && written.starts_with(found[2]))
    fixes.emplace_back(text("Use {}", found[1]), edit_of(fault.at, found[1]));
  return fixes;
}

}  // namespace

List diagnostics(Workspace& workspace, Analysis& analysis) {
  List all;
  for (const Diagnostic& fault : analysis.diagnostics().all()) all.add(describe_fault(workspace, analysis, fault));
  return all;
}

List quick_fixes(const Cursor& cursor, std::uint32_t end) {
  List actions;
  const SourceFile& file = cursor.file();
  for (const Diagnostic& fault : cursor.analysis.diagnostics().all()) {
    const Location at = shown_at(cursor.analysis, fault);
    if (file.line(at.end) < file.line(cursor.offset) || file.line(at.begin) > file.line(end)) continue;
    for (auto& [title, edit] : fixes_for(cursor.analysis, fault)) {
      actions.add(Map{{"title", title},
                      {"kind", "quickfix"},
                      {"diagnostics", List{describe_fault(cursor.workspace, cursor.analysis, fault)}},
                      {"edit", Map{{"changes", Map{{cursor.workspace.uri(file), List{std::move(edit)}}}}}}});
    }
  }
  return actions;
}

/// It joins a line that imports from the same module, or else goes after the last import or the opening comment.
Map import_edit(Analysis& analysis, const std::string& module, const std::string& name) {
  const SourceFile& file = analysis.file();
  const int lines = file.line(static_cast<std::uint32_t>(file.content().size()));
  const auto offset = [&](std::string_view words) {
    return static_cast<std::uint32_t>(words.data() - file.content().data());
  };
  int after = 0;
  while (after < lines && file.line_text(after + 1).starts_with("//") && !file.line_text(after + 1).starts_with("///"))
    ++after;
  for (int line = after + 1; line <= lines; ++line) {
    const std::string_view words = file.line_text(line);
    if (!words.starts_with("from ") && !words.starts_with("import ")) continue;
    const bool plain =
        words.find_first_of("(/;") == std::string_view::npos && !words.ends_with(',') && !words.ends_with(' ');
    const auto end = static_cast<std::uint32_t>(offset(words) + words.size());
    if (plain && words.starts_with(text("from {} import ", module))) return edit_of({&file, end, end}, ", " + name);
    if (plain) after = line;
  }
  const std::uint32_t start = offset(file.line_text(std::min(after + 1, lines)));
  return edit_of({&file, start, start}, text("from {} import {}\n", module, name));
}

}  // namespace xhs::tools::lsp
