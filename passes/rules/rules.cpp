#include "passes/rules/rules.h"

#include <numeric>

namespace xhs::passes {

void Inspection::report(const Design::Occurrence& where, Diagnostic fault) const {
  if (where.copies > 1) fault.message += text(" (in {} copies, from `{}`)", grouped(where.copies), where.path);
  fault.notes = where.chain;
  diagnostics.add(std::move(fault));
}

bool check_fabrics(const Inspection& inspection) {
  bool sound = true;
  for (const Design::Occurrence& where : inspection.occurrences) {
    if (!is_container(*where.object)) continue;
    for (const Fabric& fabric : inspection.design.wiring(*where.object).fabrics) {
      sound &= attempt(inspection.diagnostics, [&] {
        const BuiltFabric& built = inspection.totals.built(fabric);
        const Count links = std::accumulate(built.cables.begin(), built.cables.end(), Count{0});
        if (built.site->cabled || built.site->floor.compact() || links == 0) return;
        const std::vector<Design::Occurrence> beneath = inspection.design.occurrences(*where.object);
        if (std::ranges::none_of(beneath,
                                 [](const Design::Occurrence& part) { return part.object->kind() == Kind::Rack; }))
          return;
        inspection.report(where, {Code::FreeCables, fabric.at,
                                  text("fabric `{}` has no cables, so its {} cost and draw nothing", fabric.name,
                                       counted(links, "link")),
                                  "give it or its switch `cables = [...]`"});
      });
    }
  }
  return sound;
}

}  // namespace xhs::passes
