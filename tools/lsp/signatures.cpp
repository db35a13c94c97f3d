// The call that the cursor stands in, and its parameters.
#include "ir/space/builtins.h"
#include "ir/support/text.h"
#include "tools/lsp/features.h"
#include "tools/lsp/positions.h"
#include "tools/lsp/typing.h"

namespace xhs::tools::lsp {

std::optional<OpenCall> open_call(const SourceFile& file, std::uint32_t offset) {
  OpenCall call;
  int depth = 0;
  for (llvm::StringRef words = before(file, offset).take_back(2000); !words.empty(); words = words.drop_back()) {
    const char c = words.back();
    depth += c == ')' || c == ']' || c == '}' ? 1 : c == '(' || c == '[' || c == '{' ? -1 : 0;
    if (depth == 0 && c == ',') ++call.position;
    if (depth == 0 && c == '=' && call.position == 0)
      call.named = word_before(file, end_of(file, words.drop_back().rtrim())).text();
    if (depth >= 0) continue;
    if (c == '{') return std::nullopt;
    call.callee = word_before(file, end_of(file, words.drop_back())).text();
    if (c == '(' && !call.callee.empty()) return call;
    call = {};
    depth = 0;
  }
  return std::nullopt;
}

const Global* visible(const Space& space, std::string_view name) {
  const Global* found = nullptr;
  for (const Global& global : space.globals) {
    if (global.name == name && (found == nullptr || global.listed)) found = &global;
  }
  return found;
}

Value signature_help(const Cursor& cursor) {
  const std::optional<OpenCall> call = open_call(cursor.file(), cursor.offset);
  if (!call) return {};
  std::vector<std::string> parameters;
  std::vector<std::string_view> docs;
  std::string doc;
  const std::vector<LibraryPart>& library = cursor.workspace.library();
  const Global* global = visible(cursor.analysis.space(), call->callee);
  if (global != nullptr && global->at.users()) {
    for (const syntax::Member& member : cursor.analysis.tree(*global->at.file).members) {
      if (member.name.at == global->at) parameters = parameters_of(member);
    }
    doc = global->doc;
  } else if (const auto part = std::ranges::find(library, call->callee, &LibraryPart::name); part != library.end()) {
    parameters = part->parameters;
    doc = part->doc;
  } else if (const Schema* schema = find_schema(call->callee)) {
    for (const Field& field : schema->fields) {
      parameters.push_back(
          text("{}: {}{}", field.name, field.type.name(), field.fallback.none() ? "" : " = " + show(field.fallback)));
      docs.push_back(field.doc);
    }
    doc = schema->doc;
  } else if (const Builtin* builtin = find_builtin(call->callee)) {
    doc = builtin->doc;
  } else {
    return {};
  }
  List listed;
  int active = call->position;
  for (int i = 0; i < count_of(parameters); ++i) {
    listed.add(Map{{"label", parameters[i]}, {"documentation", std::string(docs.empty() ? "" : docs[i])}});
    if (parameters[i].starts_with(call->named + ':')) active = i;
  }
  return Map{{"signatures", List{Map{{"label", text("{}({})", call->callee, join(parameters))},
                                     {"documentation", doc},
                                     {"parameters", std::move(listed)}}}},
             {"activeSignature", 0},
             {"activeParameter", active}};
}

}  // namespace xhs::tools::lsp
