#include "passes/rules/rules.h"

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
      sound &= attempt(inspection.diagnostics, [&] { inspection.totals.built(fabric); });
    }
  }
  return sound;
}

}  // namespace xhs::passes
