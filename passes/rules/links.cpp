// port-count, protocol and cable-reach for `link` statements. A fabric's are found as it is built.
#include "ir/support/units.h"
#include "passes/rules/rules.h"

namespace xhs::passes {
namespace {

using Runs = std::vector<std::pair<Object*, Count>>;

Runs protocols_of(const Pattern& ports) {
  Runs runs;
  for_each_run(ports, [&](Object& protocol, Count count) { runs.emplace_back(&protocol, count); });
  return runs;
}

std::optional<Diagnostic> check_link(Object& owner, const Link& link, Totals& totals) {
  if (link.a.size != link.b.size) {
    return Diagnostic{Code::PortCount, link.at,
                      text("a link joins equally many ports, but the left has {} and the right {}",
                           grouped(link.a.size), grouped(link.b.size)),
                      "select as many on each side, as in `ports[0..<4]`, or join them with a `fabric`"};
  }
  Object* cable = read<Object*>(*link.settings, "cable");
  Runs left = protocols_of(link.a);
  Runs right = protocols_of(link.b);
  for (auto a = left.begin(), b = right.begin(); a != left.end();) {
    if (cable != nullptr ? !joins(*cable, *a->first, *b->first) : a->first != b->first) {
      const std::string problem =
          cable != nullptr ? text("the cable `{}` does not join", cable->name()) : "a link without a cable cannot join";
      return Diagnostic{Code::Protocol, link.at,
                        text("{} a port of `{}` to one of `{}`", problem, a->first->label(), b->first->label()),
                        "use one protocol, or a cable whose `protocols` list both"};
    }
    const Count both = std::min(a->second, b->second);
    a->second -= both;
    b->second -= both;
    if (a->second == 0) ++a;
    if (b->second == 0) ++b;
  }
  const std::optional<Length> reach = cable != nullptr ? read_optional<Length>(*cable, "reach") : std::nullopt;
  const Length length = reach ? link_length(owner, link, totals) : Length{};
  if (!reach || at_most(length.value, reach->value)) return std::nullopt;
  return Diagnostic{
      .code = Code::CableReach,
      .at = link.at,
      .message = text("this link runs {}, but `{}` reaches {}", show(length), cable->name(), show(*reach)),
      .help = text("use a cable that reaches {}", show(length)),
      .excess = length / *reach - 1};
}

}  // namespace

bool check_links(const Inspection& inspection) {
  bool sound = true;
  for (const Design::Occurrence& where : inspection.occurrences) {
    if (!is_container(*where.object)) continue;
    Location reported;  // a link in a loop is reported once
    for (const Link& link : inspection.design.wiring(*where.object).links) {
      std::optional<Diagnostic> fault;
      if (link.at != reported)
        sound &= attempt(inspection.diagnostics, [&] { fault = check_link(*where.object, link, inspection.totals); });
      if (!fault) continue;
      inspection.report(where, std::move(*fault));
      reported = link.at;
      sound = false;
    }
  }
  return sound;
}

}  // namespace xhs::passes
