#include "passes/rules/rules.h"

#include <numeric>

namespace xhs::passes {

bool inspect(const Part& system, Totals& totals, Diagnostics& diagnostics) {
  const Inspection inspection{totals, occurrences(system), diagnostics};
  const bool wired = check_links(inspection);
  bool sound = check_fabrics(inspection);
  for (const auto rule : {check_capacity, check_cooling, check_domain_size, check_packages, check_port_reuse})
    sound &= attempt(diagnostics, [&] { rule(inspection); });
  if (wired && sound) attempt(diagnostics, [&] { check_reachability(inspection); });
  return sound;
}

void Inspection::report(const Occurrence& where, Diagnostic fault) const {
  if (where.copies > 1) fault.message += text(" (in {} copies, from `{}`)", grouped(where.copies), where.path);
  fault.notes = where.chain;
  diagnostics.add(std::move(fault));
}

bool check_fabrics(const Inspection& inspection) {
  bool sound = true;
  for (const Occurrence& where : inspection.occurrences) {
    for (const Fabric& fabric : where.part->fabrics) {
      sound &= attempt(inspection.diagnostics, [&] {
        const BuiltFabric& built = inspection.totals.built(fabric);
        const Count links = std::accumulate(built.cables.begin(), built.cables.end(), Count{0});
        if (built.site->cabled || built.site->floor.compact() || links == 0) return;
        const std::vector<Occurrence> beneath = occurrences(*where.part);
        if (std::ranges::none_of(beneath, [](const Occurrence& inner) { return inner.part->kind == Kind::Rack; }))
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
