#include "tools/text/diff_summary.h"

#include "tools/text/markdown.h"
#include "tools/text/summary.h"

namespace xhs::tools {
namespace {

constexpr std::array<std::string_view, driver::kDiffSections> kTitles = {
    "Params", "Domains, requirements and goals", "Parts", "Figures", "Totals", "Workloads", "Reports and goals"};

Table::Row cells_of(const driver::Change& change) {
  const auto cell = [&](const Value& value) {
    constexpr std::size_t kWidest = 60;
    const std::string words = value.none() ? "-" : show_figure(change.name, change.from, change.to, value);
    const bool is_long_structure = words.size() > kWidest && words.find('[') != std::string::npos;
    return is_long_structure ? words.substr(0, words.rfind(' ', kWidest)) + " ..." : words;
  };
  return {change.name, cell(change.from), cell(change.to), show_change(change.from, change.to)};
}

std::vector<std::string> legality_lines(const driver::Changes& changes) {
  const auto verdict = [](bool passes) { return passes ? "passes" : "fails"; };
  std::vector<std::string> lines = {
      text("The old design {}, and the new one {}.", verdict(changes.old_passes), verdict(changes.new_passes))};
  for (const auto& [faults, word] : {std::pair(&changes.introduced, "New"), {&changes.fixed, "Gone"}}) {
    for (const Diagnostic& fault : faults->all())
      lines.push_back(
          text("{}: {} {}: {}", word, describe(fault.code).name, fault.error() ? "error" : "warning", fault.message));
  }
  lines.insert(lines.end(), changes.edits.begin(), changes.edits.end());
  if (!changes.any()) lines.emplace_back("Nothing else has changed.");
  if (changes.unlisted)
    lines.emplace_back("The hardware or a workload differs in a way that is not listed, such as its wiring.");
  return lines;
}

}  // namespace

std::string diff_as_text(const driver::Changes& changes) {
  std::string out = text("Against {}\n  {}\n", changes.against, join(legality_lines(changes), "\n  "));
  for (std::size_t section = 0; section < kTitles.size(); ++section) {
    if (changes.sections[section].empty()) continue;
    Table table;
    table.add({"", "old", "new"});
    for (const driver::Change& change : changes.sections[section]) table.add(cells_of(change));
    out += text("\n{}\n{}", kTitles[section], table.draw());
  }
  return out;
}

std::string diff_as_markdown(const driver::Changes& changes, const std::vector<driver::Input>& inputs) {
  std::string out = text("### Design changes against {}\n\n", markdown_text(changes.against));
  for (const std::string& line : legality_lines(changes)) out += text("- {}\n", markdown_text(line));
  for (std::size_t section = 0; section < kTitles.size(); ++section) {
    if (changes.sections[section].empty()) continue;
    out += text("\n| {} | Old | New | Change |\n|---|--:|--:|--:|\n", kTitles[section]);
    for (const driver::Change& change : changes.sections[section]) {
      Table::Row cells = cells_of(change);
      std::ranges::transform(cells, cells.begin(), markdown_text);
      out += text("| {} |\n", join(cells, " | "));
    }
  }
  return text("{}\n<sub>{}</sub>\n", out, markdown_text(provenance_in_words(inputs)));
}

}  // namespace xhs::tools
