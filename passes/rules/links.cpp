// port-count, protocol and cable-reach for `link` statements. A fabric's are found as it is built.
#include "ir/support/units.h"
#include "passes/rules/rules.h"

namespace xhs::passes {
namespace {

std::optional<Diagnostic> check_link(const Part& owner, const Link& link, Totals& totals) {
  if (link.a.size != link.b.size) {
    return Diagnostic{Code::PortCount, link.at,
                      text("a link joins equally many ports, but the left has {} and the right {}",
                           grouped(link.a.size), grouped(link.b.size)),
                      "select as many on each side, as in `ports[0..<4]`, or join them with a `fabric`"};
  }
  const Cable* cable = link.cable;
  auto left = protocol_runs(link.a);
  auto right = protocol_runs(link.b);
  for (auto a = left.begin(), b = right.begin(); a != left.end();) {
    if (cable != nullptr ? !joins(*cable, *a->first, *b->first) : a->first != b->first) {
      const std::string problem =
          cable != nullptr ? text("the cable `{}` does not join", cable->name) : "a link without a cable cannot join";
      return Diagnostic{
          Code::Protocol, link.at,
          text("{} a port of `{}` to one of `{}`", problem, a->first->origin.label, b->first->origin.label),
          "use one protocol, or a cable whose `protocols` list both"};
    }
    const Count both = std::min(a->second, b->second);
    a->second -= both;
    b->second -= both;
    if (a->second == 0) ++a;
    if (b->second == 0) ++b;
  }
  const std::optional<Length> reach = cable != nullptr ? cable->reach : std::nullopt;
  const Length length = reach ? link_length(owner, link, totals) : Length{};
  if (!reach || at_most(length.value, reach->value)) return std::nullopt;
  return Diagnostic{.code = Code::CableReach,
                    .at = link.at,
                    .message = text("this link runs {}, but `{}` reaches {}", show(length), cable->name, show(*reach)),
                    .help = text("use a cable that reaches {}", show(length)),
                    .excess = length / *reach - 1};
}

}  // namespace

bool check_links(const Inspection& inspection) {
  bool sound = true;
  for (const Occurrence& where : inspection.occurrences) {
    Location reported;  // a link in a loop is reported once
    for (const Link& link : where.part->links) {
      std::optional<Diagnostic> fault;
      if (link.at != reported)
        sound &= attempt(inspection.diagnostics, [&] { fault = check_link(*where.part, link, inspection.totals); });
      if (!fault) continue;
      inspection.report(where, std::move(*fault));
      reported = link.at;
      sound = false;
    }
  }
  return sound;
}

}  // namespace xhs::passes
