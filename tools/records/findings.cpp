#include "tools/records/findings.h"

#include <algorithm>

#include "driver/identity.h"
#include "ir/support/text.h"
#include "tools/records/records.h"

namespace xhs::tools {
namespace {

Map physical(Location at) {
  const SourceFile& file = *at.file;
  const std::string path = path_beside("", file.path());
  const std::string uri =
      path.starts_with('/') ? uri_of(path) : uri_of('/' + path).substr(std::string_view("file:///").size());
  return {{"physicalLocation", Map{{"artifactLocation", Map{{"uri", uri}}},
                                   {"region", Map{{"startLine", file.line(at.begin)},
                                                  {"startColumn", file.column(at.begin)},
                                                  {"endLine", file.line(at.end)},
                                                  {"endColumn", file.column(at.end)}}}}}};
}

std::string escaped(std::string_view words, std::string_view special) {
  std::string out;
  for (const char c : words)
    out += special.find(c) != std::string_view::npos ? text("%{:02X}", int{c}) : std::string{c};
  return out;
}

}  // namespace

Map as_sarif(const Diagnostics& diagnostics, const Map& provenance) {
  List rules;
  for (const CodeEntry& entry : all_codes()) {
    if (std::ranges::count(diagnostics.all(), entry.code, &Diagnostic::code) > 0)
      rules.add(Map{{"id", std::string(entry.name)}, {"shortDescription", Map{{"text", std::string(entry.rule)}}}});
  }
  List results;
  for (const Diagnostic& fault : diagnostics.all()) {
    List related;
    for (const Note& note : fault.notes) {
      if (!note.at.users()) continue;
      Map place = physical(note.at);
      place.set_all({{"id", related.size()}, {"message", Map{{"text", note.message}}}});
      related.add(std::move(place));
    }
    results.add(Map{{"ruleId", std::string(describe(fault.code).name)},
                    {"level", fault.error() ? "error" : "warning"},
                    {"message", Map{{"text", message_with_help(fault)}}},
                    {"locations", fault.at.users() ? List{physical(fault.at)} : List{}},
                    {"relatedLocations", std::move(related)}});
  }
  return {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
          {"version", "2.1.0"},
          {"runs", List{Map{{"tool", Map{{"driver", Map{{"name", "xhsc"},
                                                        {"version", std::string(driver::kIdentity.version)},
                                                        {"rules", std::move(rules)}}}}},
                            {"columnKind", "unicodeCodePoints"},
                            {"results", std::move(results)},
                            {"properties", provenance}}}}};
}

std::string as_annotations(const Diagnostics& diagnostics) {
  std::string out;
  for (const Diagnostic& fault : diagnostics.all()) {
    const Location at = fault.at;
    const std::string place =
        at.users() ? text("file={},line={},col={},endLine={},", escaped(path_beside("", at.file->path()), "%\r\n:,"),
                          at.file->line(at.begin), at.file->column(at.begin), at.file->line(at.end))
                   : "";
    out += text("::{} {}title={}::{}\n", fault.error() ? "error" : "warning", place, describe(fault.code).name,
                escaped(message_with_help(fault), "%\r\n"));
  }
  return out;
}

}  // namespace xhs::tools
