// What a system adds up to without being simulated.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/design/hardware.h"
#include "ir/support/named.h"

namespace xhs::inline ir {

/// A sum that may lack some of its terms.
template <class Q>
struct Partial {
  Q known;
  std::vector<std::string> missing;  ///< the parts whose figure is unknown

  std::optional<Q> whole() const { return missing.empty() ? std::optional(known) : std::nullopt; }
};

struct ContainerTotals {
  Partial<Power> power;
  Partial<Money> cost;
  Mass weight;
  Count accelerator_count = 0;
  Count cpu_count = 0;
  Count node_count = 0;
  Count rack_count = 0;
  Count switch_count = 0;
  Count cable_count = 0;
  Bytes memory_capacity;
  Height used_height;
  std::optional<Time> mtbf;
  Partial<Money> tco;
  Partial<Mass> carbon;
  Partial<Volume> water;
  double device_hours = 0;
  Partial<Money> cost_per_device_hour;
  Time delivered_by;
};

struct FabricTotals {
  TopologyKind topology = TopologyKind::Ideal;
  Count copies = 1;
  Count switch_count = 0;
  Count cable_count = 0;
  Count tiers = 0;
  Count diameter = 0;
  Bandwidth bisection_bandwidth;
  Partial<Power> power;
  Partial<Money> cost;
  std::vector<Count> switches_by_tier;
  std::vector<Count> cables_by_tier;
};

struct SystemTotals : ContainerTotals {
  std::string label;
  ByName<Money> tco_by_item;  ///< of what is known
  ByName<FabricTotals> fabrics;
};

}  // namespace xhs::inline ir
