// cooling: nothing that needs liquid stands in a container that offers only air.
#include "passes/rules/rules.h"

namespace xhs::passes {

void check_cooling(const Inspection& inspection) {
  const auto cooled_by = [](Object& object, std::string_view medium) {
    return read<Choice>(object, "cooling").name == medium;
  };
  std::unordered_map<const Object*, Object*> wet;  // for each instance, a part of it that needs liquid
  for (const Design::Occurrence& where : inspection.occurrences) {
    Object& object = *where.object;
    Object* needy = nullptr;
    for (const Branch& branch : inspection.design.contents(object).parts.branches) {
      if (needy == nullptr) needy = wet[branch.element];
    }
    for (std::size_t i = 0; is_container(object) && i < inspection.design.wiring(object).fabrics.size(); ++i) {
      const BuiltFabric& fabric = inspection.totals.built(inspection.design.wiring(object).fabrics[i]);
      if (fabric.switches == 0 || !cooled_by(*fabric.switch_part, "liquid")) continue;
      Object* rack = fabric.network_racks > 0 ? read<Object*>(object, "network_rack") : nullptr;
      if (rack != nullptr && cooled_by(*rack, "air")) {
        inspection.report(where, {Code::Cooling, fabric.fabric().at,
                                  text("the network rack `{}` is cooled by air, but `{}` needs liquid", rack->name(),
                                       fabric.switch_part->name()),
                                  "set `network_rack` to a liquid-cooled rack"});
      } else if (needy == nullptr) {
        needy = fabric.switch_part;
      }
    }
    if (needy != nullptr && cooled_by(object, "air")) {
      inspection.report(where,
                        {Code::Cooling, place_of(object, "cooling"),
                         text("`{}` is cooled by air, but `{}` in it needs liquid", object.label(), needy->name()),
                         "set `cooling = liquid`"});
      needy = nullptr;  // reported once, at the innermost
    }
    wet[&object] = cooled_by(object, "liquid") ? &object : needy;
  }
}

}  // namespace xhs::passes
