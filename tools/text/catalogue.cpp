#include "tools/text/catalogue.h"

#include <llvm/ADT/StringRef.h>

#include <utility>

#include "driver/spec.h"
#include "ir/space/schema.h"
#include "tools/text/terminal.h"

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
    table.add({std::string(field.name), field.type.name(), role_in_words(field), std::string(field.doc)});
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

std::string role_in_words(const Field& field) {
  return field.role == Role::Required ? "required"
         : field.role == Role::Result ? "result"
         : field.role != Role::Input  ? "total"
         : field.fallback.none()      ? ""
                                      : "= " + show(field.fallback);
}

std::string explain(const FileProvider& files, std::string_view word) {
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
  const std::vector<LibraryEntry> entries = parts.empty() ? library_entries(files) : std::vector<LibraryEntry>();
  for (const LibraryEntry& entry : entries) {
    if (entry.name == word)
      parts.push_back(text("from {} import {}\n\n{}\n\n{}\n", entry.module, word, entry.doc,
                           entry.written.empty() ? text("{} {}", entry.kind, entry.signature) : entry.written));
    known.push_back(entry.name);
  }
  const std::string guess = suggest(word, known);
  if (parts.empty())
    fail(Code::Usage, {}, text("`{}` is not a diagnostic code, a kind or a name in the library", word),
         guess.empty() ? "`xhsc --list` shows the library, and the codes are " + codes : guess);
  return join(parts, "\n");
}

std::vector<LibraryEntry> library_entries(const FileProvider& files) {
  std::vector<LibraryEntry> entries;
  for (const std::string_view module : files.library_modules()) {
    const frontend::Compilation compilation = frontend::compile("list", driver::import_all(files, module), files);
    for (const Global& global : compilation.space->globals) {
      if (global.at.file == nullptr || global.at.file->path() != module) continue;
      const std::string_view kind = global.sort == Global::Sort::Function ? "fn"
                                    : global.body != nullptr              ? kind_name(global.body->schema->kind)
                                                                          : "let";
      std::string written;
      if (global.body != nullptr) {
        written = global.body->at.text();
      } else if (global.value != nullptr) {
        written = text("{} {} = {}", kind, signature(global), global.value->at.text());
      }
      entries.push_back({std::string(module), std::string(kind), global.name, signature(global), global.doc, written});
    }
  }
  return entries;
}

std::string list_library(const FileProvider& files, std::string_view word) {
  std::string out;
  std::string module;
  for (const LibraryEntry& entry : library_entries(files)) {
    const std::string lines =
        text("  {} {}\n      {}\n", entry.kind, entry.signature, entry.doc.substr(0, entry.doc.find('\n')));
    if (entry.doc.empty() || !llvm::StringRef(entry.module + lines + entry.doc).contains_insensitive(word)) continue;
    if (std::exchange(module, entry.module) != entry.module) out += module + '\n';
    out += lines;
  }
  return out.empty() ? text("Nothing in the library matches `{}`.\n", word)
                     : out + "\n`xhsc --explain NAME` shows a part's figures and their source.\n";
}

}  // namespace xhs::tools
