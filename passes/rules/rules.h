// The legality rules, one in each file of this folder. To add one, give it a code in ir/support/codes.cpp and call it
// from `inspect`.
#pragma once

#include "passes/hardware/totals.h"

namespace xhs::passes {

/// Applies every rule to a system. False if it has no totals.
bool inspect(const Part& system, Totals& totals, Diagnostics& diagnostics);

struct Inspection {
  Totals& totals;
  std::vector<Occurrence> occurrences;  ///< the system is the last
  Diagnostics& diagnostics;

  const Part& system() const { return *occurrences.back().part; }
  /// Reports a fault in an instance once, with the number of its copies and the way to the first.
  void report(const Occurrence& where, Diagnostic fault) const;
};

void check_capacity(const Inspection& inspection);
void check_cooling(const Inspection& inspection);
void check_domain_size(const Inspection& inspection);
void check_packages(const Inspection& inspection);
void check_port_reuse(const Inspection& inspection);
void check_reachability(const Inspection& inspection);
/// These two return whether all is well: reachability means nothing otherwise.
bool check_links(const Inspection& inspection);
bool check_fabrics(const Inspection& inspection);

}  // namespace xhs::passes
