// domain-size: a fabric joins no more devices than its protocol can address.
#include "passes/rules/rules.h"

namespace xhs::passes {

void check_domain_size(const Inspection& inspection) {
  for (const Occurrence& where : inspection.occurrences) {
    for (const Fabric& fabric : where.part->fabrics) {
      const Endpoints& ends = inspection.totals.built(fabric).site->ends;
      for (const auto& [protocol, ports] : ends.protocols) {
        const Count most = protocol->max_domain.value_or(ends.devices);
        if (ends.devices <= most) continue;
        inspection.report(
            where,
            {.code = Code::DomainSize,
             .at = fabric.at,
             .message = text("fabric `{}` joins {}, but `{}` has a `max_domain` of {}", fabric.name,
                             counted(ends.devices, "device"), protocol->name, grouped(most)),
             .help = text("at most {} fit in one fabric; join such domains with a network", counted(most, "device")),
             .excess = ratio(ends.devices, most) - 1});
      }
    }
  }
}

}  // namespace xhs::passes
