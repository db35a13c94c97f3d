#include "tools/xhsc/catalogue.h"

#include <llvm/ADT/StringRef.h>

#include "frontend/compile.h"
#include "ir/schema/schema.h"
#include "tools/xhsc/terminal.h"

namespace xhs::tools {
namespace {

std::string explain_code(const CodeEntry& entry) {
  std::string out = text("{} ({})\n\n{}\n", entry.name, entry.warning ? "warning" : "error", entry.rule);
  if (entry.example.empty()) return out;
  out += text("\nFor example{}:\n\n    ", entry.flag.empty() ? "" : text(", with {}", entry.flag));
  for (const char c : entry.example) out += c == '\n' ? "\n    " : std::string(1, c);
  return out + '\n';
}

std::string explain_schema(const Schema& schema) {
  Table table;
  std::string blocks;
  for (const Field& field : schema.fields) {
    const std::string role = field.role == Role::Required ? "required"
                             : field.role == Role::Result ? "result"
                             : field.role != Role::Input  ? "total"
                             : field.fallback.none()      ? ""
                                                          : "= " + show(field.fallback);
    table.add({std::string(field.name), field.type.name(), role, std::string(field.doc)});
    if (field.block) blocks += '\n' + explain_schema(*field.type.schema);
  }
  return text("{}: {}\n\n{}{}", schema.name, schema.doc, table.draw(true), blocks);
}

std::string signature(const Global& global) {
  std::vector<std::string> parameters;
  parameters.reserve(global.parameters.size());
  for (const Variable* parameter : global.parameters) {
    parameters.push_back(parameter->fallback != nullptr
                             ? text("{} = {}", parameter->name, parameter->fallback->at.text())
                             : parameter->name);
  }
  return parameters.empty() ? global.name : text("{}({})", global.name, join(parameters));
}

}  // namespace

std::string explain(std::string_view word) {
  std::vector<std::string> parts;
  std::vector<std::string_view> known;
  for (const CodeEntry& entry : all_codes()) {
    if (entry.name == word) parts.push_back(explain_code(entry));
    known.push_back(entry.name);
  }
  const std::string codes = join({known.begin(), known.end()});
  for (const Schema* schema : all_schemas()) {
    if (schema->name == word) parts.push_back(explain_schema(*schema));
    known.push_back(schema->name);
  }
  const std::string guess = suggest(word, known);
  if (parts.empty())
    fail(Code::Usage, {}, text("`{}` is neither a diagnostic code nor a kind", word),
         guess.empty() ? "the codes are " + codes : guess);
  return join(parts, "\n");
}

std::string import_all(const FileProvider& files, std::string_view module) {
  const frontend::Compilation bare = frontend::compile("list", text("import {} as listed", module), files);
  std::vector<std::string> names;
  for (const Global& global : bare.space->globals) {
    if (global.at.file != nullptr && global.at.file->path() == module) names.push_back(global.name);
  }
  return text("from {} import {}\n", module, join(names));
}

std::string list_library(const FileProvider& files, std::string_view word) {
  std::string out;
  for (const std::string_view module : files.library_modules()) {
    const frontend::Compilation compilation = frontend::compile("list", import_all(files, module), files);
    std::string entries;
    for (const Global& global : compilation.space->globals) {
      if (global.at.file == nullptr || global.at.file->path() != module || global.doc.empty()) continue;
      const std::string kind = global.sort == Global::Sort::Function ? "fn"
                               : global.body != nullptr              ? std::string(kind_name(global.body->schema->kind))
                                                                     : "let";
      const std::string entry = text("  {} {}\n      {}\n", kind, signature(global),
                                     join({llvm::StringRef(global.doc).split('\n').first.str()}));
      if (llvm::StringRef(text("{}{}{}", module, entry, global.doc)).contains_insensitive(word)) entries += entry;
    }
    if (!entries.empty()) out += text("{}{}\n{}", out.empty() ? "" : "\n", module, entries);
  }
  return out.empty() ? text("Nothing in the library matches `{}`.\n", word) : out;
}

}  // namespace xhs::tools
