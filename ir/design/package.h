// An accelerator that is built from dies and memory stacks, and what follows from them. ir/space/tables/packages.cpp
// says what each field means.
#pragma once

#include <array>
#include <optional>

#include "ir/design/declared.h"
#include "ir/design/dtype.h"
#include "ir/support/quantity.h"

namespace xhs::inline ir {

struct Part;

using RatesByDtype = std::array<FlopRate, kPlainDtypes>;
using DefectDensity = decltype(1 / Area{});
using AreaPrice = decltype(Money{} / Area{});
using EdgeBandwidth = decltype(Bandwidth{} / Length{});
using TransferEnergy = decltype(Energy{} / Bytes{});

struct Process : Declared {
  Money wafer_cost;
  DefectDensity defect_density;
  Length wafer_diameter;
  Area reticle;
};

struct Die : Declared {
  Area area;
  Process process;
  RatesByDtype flops{};
  Count cores = 0;
  Power power;
  double redundancy = 0;
  bool stacked = false;
};

struct Packaging : Declared {
  Area max_area;
  AreaPrice area_price;
  Money base_cost;
  double bond_yield = 1;
  EdgeBandwidth link_density;
  Time link_latency;
  TransferEnergy link_energy;
  EdgeBandwidth port_density;
};

struct Assembly {
  std::vector<Die> dies;  ///< empty for an accelerator that is described whole
  std::vector<const Part*> stacks;
  std::optional<Packaging> packaging;
  std::optional<Bandwidth> die_bandwidth;
  double markup = 1;
};

/// The dies that lie on the interposer, as a grid of equal squares that is as near a square as their number allows.
struct Floorplan {
  Count rows = 1;
  Count columns = 1;  ///< at least as many
  Length side;

  Length shoreline() const { return 2 * real(rows + columns) * side; }
  Count longest_way() const { return rows + columns - 2; }
};

// Each of these needs a `packaging`, a die that is not stacked, and stacks.
Floorplan floorplan_of(const Assembly& assembly);
Area interposer_area(const Assembly& assembly);
/// Between two neighbouring dies, in one direction.
Bandwidth link_bandwidth(const Assembly& assembly);
/// That of the stacks, as far as the links between the dies carry it.
Bandwidth memory_bandwidth(const Assembly& assembly);
/// Each is nothing if that of a stack is unknown.
std::optional<Power> rated_power(const Assembly& assembly);
std::optional<Money> manufacturing_cost(const Assembly& assembly);

}  // namespace xhs::inline ir
