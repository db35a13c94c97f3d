// Totals over folded hardware. Each costs time for each distinct template, never for each device.
#pragma once

#include <array>
#include <unordered_map>

#include "ir/design/aspect.h"
#include "ir/results/totals.h"
#include "passes/hardware/cabling.h"

namespace xhs::passes {

enum class Measure { Power, Cost, Weight, Height, FailureRate };
Dimension dimension_of(Measure measure);

// In base units.
/// What an item states for itself; of a container, its quote.
std::optional<double> figure_of(const Item& item, Measure measure);
/// A container's own share of its sum.
double base_of(const Part& container, Measure measure);
/// The most that a container may hold.
std::optional<double> limit_of(const Part& container, Measure measure);

/// How Sum::missing starts the name of an `ideal` fabric.
inline constexpr std::string_view kIdealFabric = "the ideal fabric ";

/// A sum that may be partial.
struct Sum {
  double known = 0;
  std::vector<std::string> missing;  ///< the parts whose figure is unknown

  void add(const Sum& other, double times);
};

/// One line of the arithmetic behind a container's sum.
struct Term {
  std::string name;
  Count count = 1;
  Sum each;
  bool part = false;  ///< the user chose the count
};

struct Census {
  Count accelerators = 0;
  Count cpus = 0;
  Count nodes = 0;
  Count devices = 0;
  Bytes memory;
};

/// What depends on the wiring as well as on the parts.
struct NetworkCensus {
  Count racks = 0;
  Count switches = 0;
  Count cables = 0;
};

class Totals {
 public:
  const Census& census(const Part& hardware);
  const NetworkCensus& network_census(const Part& hardware);
  /// Of a device, a cable or a container, with any quote in place of what is beneath it.
  const Sum& sum(const Item& item, Measure measure);
  /// The same without the container's own quote, term by term.
  std::vector<Term> terms(const Part& container, Measure measure);
  Sum sum_of_terms(const Part& container, Measure measure);
  Sum sum(const BuiltFabric& fabric, Measure measure);
  const BuiltFabric& built(const Fabric& fabric);

  /// The rack positions that it takes on the floor. A part in no rack takes its height's share of one.
  double floor_slots(const Part& hardware);
  double slots_before(const Part& owner, const Slice& parts);

  /// Those that need no other aspects than these, which must be bound.
  ContainerTotals of(const Part& hardware, Aspects aspects = kAllAspects);
  FabricTotals of(const Fabric& fabric);
  SystemTotals of_system(const Part& system);

 private:
  std::unordered_map<const Part*, Census> censuses_;
  std::unordered_map<const Part*, NetworkCensus> network_censuses_;
  std::array<std::unordered_map<const Item*, Sum>, 5> sums_;
  std::unordered_map<const Part*, double> slots_;
  std::unordered_map<const Fabric*, BuiltFabric> built_;
};

/// A legal system with its totals: all that the runtime knows of a design's hardware.
struct BuiltSystem {
  const Part& root;
  Totals& totals;
};

}  // namespace xhs::passes
