// A diff as text and as Markdown.
#include "ir/support/text.h"
#include "tools/driver/markdown.h"
#include "tools/driver/records.h"
#include "tools/xhsc/diff.h"
#include "tools/xhsc/summary.h"

namespace xhs::tools {
namespace {

Table::Row row_of(const Value& change) {
  const Map& record = *change.map();
  const std::string name = show(*record.field("name"));
  const Value& from = *record.field("old");
  const Value& to = *record.field("new");
  const auto cell = [&](const Value& value) { return value.none() ? "-" : show_figure(name, from, to, value); };
  return {name, cell(from), cell(to), show_change(from, to)};
}

std::vector<std::string> legality_lines(const Map& diff) {
  const Map& legality = *diff.field("legality")->map();
  const auto verdict = [&](const char* side) { return *legality.field(side)->boolean() ? "passes" : "fails"; };
  std::vector<std::string> lines = {text("The old design {}, and the new one {}.", verdict("old"), verdict("new"))};
  for (const auto& [key, word] : {std::pair("introduced", "New"), {"fixed", "Gone"}}) {
    for (const Value& fault : legality.field(key)->list()->values())
      lines.push_back(text("{}: {} {}: {}", word, show(*fault.map()->field("code")),
                           show(*fault.map()->field("severity")), show(*fault.map()->field("message"))));
  }
  if (!*diff.field("changed")->boolean()) lines.emplace_back("Nothing else has changed.");
  if (*diff.field("unlisted")->boolean())
    lines.emplace_back("The hardware or a workload differs in a way that is not listed, such as its wiring.");
  return lines;
}

}  // namespace

std::string diff_as_text(const Map& diff) {
  std::string out = text("Against {}\n  {}\n", show(*diff.field("old")), join(legality_lines(diff), "\n  "));
  for (const auto& [key, title] : kDiffSections) {
    Table table;
    table.add({"", "old", "new"});
    for (const Value& change : diff.field(key)->list()->values()) table.add(row_of(change));
    if (diff.field(key)->list()->size() > 0) out += text("\n{}\n{}", title, table.draw());
  }
  return out;
}

std::string diff_as_markdown(const Map& diff, const Map& provenance) {
  std::string out = text("### Design changes against {}\n\n", markdown_text(show(*diff.field("old"))));
  for (const std::string& line : legality_lines(diff)) out += text("- {}\n", markdown_text(line));
  for (const auto& [key, title] : kDiffSections) {
    if (diff.field(key)->list()->size() > 0) out += text("\n| {} | Old | New | Change |\n|---|--:|--:|--:|\n", title);
    for (const Value& change : diff.field(key)->list()->values()) {
      Table::Row cells = row_of(change);
      std::ranges::transform(cells, cells.begin(), markdown_text);
      out += text("| {} |\n", join(cells, " | "));
    }
  }
  return text("{}\n<sub>{}</sub>\n", out, markdown_text(provenance_in_words(provenance)));
}

}  // namespace xhs::tools
