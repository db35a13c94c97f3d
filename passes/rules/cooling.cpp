// cooling: nothing that needs liquid stands in a container that offers only air.
#include "passes/rules/rules.h"

namespace xhs::passes {

void check_cooling(const Inspection& inspection) {
  std::unordered_map<const Part*, const Part*> wet;  // for each instance, a part of it that needs liquid
  for (const Occurrence& where : inspection.occurrences) {
    const Part& part = *where.part;
    const Part* needy = nullptr;
    for (const Slice& slice : part.parts.slices) {
      if (needy == nullptr) needy = wet[slice.part];
    }
    for (const Fabric& written : part.fabrics) {
      const BuiltFabric& fabric = inspection.totals.built(written);
      if (fabric.switches == 0 || fabric.switch_part->cooling != Cooling::Liquid) continue;
      const Part* rack = fabric.network_racks > 0 ? part.network_rack : nullptr;
      if (rack != nullptr && rack->cooling == Cooling::Air) {
        inspection.report(where, {Code::Cooling, written.at,
                                  text("the network rack `{}` is cooled by air, but `{}` needs liquid", rack->name,
                                       fabric.switch_part->name),
                                  "set `network_rack` to a liquid-cooled rack"});
      } else if (needy == nullptr) {
        needy = fabric.switch_part;
      }
    }
    if (needy != nullptr && part.cooling == Cooling::Air) {
      inspection.report(where,
                        {Code::Cooling, Subject(part, part.cooling).at(),
                         text("`{}` is cooled by air, but `{}` in it needs liquid", part.origin.label, needy->name),
                         "set `cooling = liquid`"});
      needy = nullptr;  // reported once, at the innermost
    }
    wet[&part] = part.cooling == Cooling::Liquid ? &part : needy;
  }
}

}  // namespace xhs::passes
