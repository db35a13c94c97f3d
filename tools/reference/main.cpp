// xhs_reference PAGE: prints docs/reference/PAGE.md from the tables that the compiler itself reads.
#include <llvm/ADT/StringRef.h>

#include <iostream>

#include "driver/disk.h"
#include "ir/space/builtins.h"
#include "ir/support/codes.h"
#include "ir/support/text.h"
#include "tools/text/catalogue.h"

namespace xhs::tools {
namespace {

std::string cell(std::string_view words) {
  std::string out;
  for (const char c : words) out += c == '\n' ? " " : c == '|' ? "\\|" : std::string{c};
  return out;
}

std::string_view range_of(const Field& field) {
  constexpr std::string_view kRanges[] = {"", ", above 0", ", 0 to 1", ", above 0 and up to 1", ", from 1"};
  return field.settable() ? kRanges[static_cast<int>(field.bound)] : "";
}

std::string kinds() {
  std::string out =
      "# Kinds, fields and functions\n\nA result needs `--simulate`, and a total is computed from the parts. No number "
      "may be negative. `xhsc --explain KIND` prints the same.\n";
  for (const Schema* schema : all_schemas()) {
    out += text(
        "\n## {}\n\n{}{}\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n", schema->name, schema->doc,
        schema->constructor ? text(" Written `{}(...)`, with arguments in this order or by name.", schema->name) : "");
    for (const Field& field : schema->fields) {
      const std::string role = role_in_words(field);
      out += text("| `{}` | `{}`{}{} | {} | {} |\n", field.name, cell(field.type.name()), range_of(field),
                  field.drawn        ? ", or a distribution"
                  : field.windowed   ? ", or a list"
                  : field.searchable ? ", or a list to choose from"
                                     : "",
                  role.starts_with("= ") ? text("`{}`", role.substr(2)) : role, cell(field.doc));
    }
    if (!schema->details.empty()) out += "\n| Also in JSON | Meaning |\n|---|---|\n";
    for (const Field& field : schema->details) out += text("| `{}` | {} |\n", field.name, cell(field.doc));
  }
  out += "\n## Functions\n\n| Function | Gives |\n|---|---|\n";
  for (const Builtin& builtin : all_builtins()) out += text("| `{}` | {} |\n", builtin.name, cell(builtin.doc));
  return out;
}

std::string library() {
  std::string out =
      "# The library's declarations\n\n`xhsc --explain NAME` prints one in full, with its figures and their source.\n";
  std::string module;
  for (const LibraryEntry& entry : library_entries(driver::Disk())) {
    if (std::exchange(module, entry.module) != entry.module)
      out += text("\n## {}\n\n| Kind | Declaration | What it is |\n|---|---|---|\n", module);
    out += text("| {} | `{}` | {} |\n", entry.kind, cell(entry.signature), cell(entry.doc));
  }
  return out;
}

std::string diagnostics() {
  std::string out =
      "# Diagnostics\n\n`xhsc --explain CODE` adds an example.\n\n| Code | Severity | Rule |\n|---|---|---|\n";
  for (const CodeEntry& entry : all_codes())
    out += text("| `{}` | {} | {} |\n", entry.name, entry.warning ? "warning" : "error", cell(entry.rule));
  return out;
}

}  // namespace
}  // namespace xhs::tools

int main(int count, char** arguments) try {
  using namespace xhs::tools;
  const std::string_view page = count == 2 ? arguments[1] : "";
  const std::string content = page == "kinds"         ? kinds()
                              : page == "library"     ? library()
                              : page == "diagnostics" ? diagnostics()
                                                      : "";
  if (content.empty()) throw std::invalid_argument("usage: xhs_reference kinds|library|diagnostics");
  std::cout << "<!-- Written by scripts/reference. -->\n" << content;
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
