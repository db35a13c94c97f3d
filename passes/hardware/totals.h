// Totals over folded hardware. Each costs time for each distinct template, never for each device.
#pragma once

#include <array>

#include "passes/hardware/cabling.h"

namespace xhs::passes {

enum class Measure { Power, Cost, Weight, Height, FailureRate };
Dimension dimension_of(Measure measure);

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
  explicit Totals(Design& design) : design_(design) {}
  Design& design() { return design_; }

  const Census& census(Object& hardware);
  const NetworkCensus& network_census(Object& hardware);
  /// Of a device, a cable or a container, with any quote in place of what is beneath it.
  const Sum& sum(Object& hardware, Measure measure);
  /// The same without the container's own quote, term by term.
  std::vector<Term> terms(Object& container, Measure measure);
  Sum sum(const BuiltFabric& fabric, Measure measure);
  const BuiltFabric& built(const Fabric& fabric);

  /// The rack positions that it takes on the floor. A part in no rack takes its height's share of one.
  double floor_slots(Object& hardware);
  double slots_before(Object& owner, const Branch& parts);

  /// A total by its name in the language, of a container or a fabric; `missing` lists what makes it partial.
  Value named(Object& object, std::string_view name, std::vector<std::string>& missing);

 private:
  Sum own(Object& device, Measure measure);
  Value named_of_fabric(const BuiltFabric& fabric, std::string_view name, std::vector<std::string>& missing);

  Design& design_;
  std::unordered_map<const Object*, Census> censuses_;
  std::unordered_map<const Object*, NetworkCensus> network_censuses_;
  std::array<std::unordered_map<const Object*, Sum>, 5> sums_;
  std::unordered_map<const Object*, double> slots_;
  std::unordered_map<const Fabric*, BuiltFabric> built_;
};

/// A figure of the site, such as `pue` or `lifetime`. A lone device has none, and takes a container's default.
double site_figure(Object& hardware, std::string_view field);

}  // namespace xhs::passes
