// Where a fabric's endpoints stand, and so how long its cables are. Racks stand in rows, in order of index.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/design/hardware.h"

namespace xhs::passes {

class Totals;

/// How many links have each length, rounded up to half a metre.
class Lengths {
 public:
  void add(Length length, Count links);
  Count links() const { return links_; }
  Length mean() const { return links_ == 0 ? Length{} : sum_ / real(links_); }
  std::vector<std::pair<Length, Count>> ascending() const;

 private:
  llvm::DenseMap<Count, Count> by_half_metres_;
  Count links_ = 0;
  Length sum_;
};

/// A place on the floor, in racks along a row and in rows.
struct Spot {
  double along = 0;
  double row = 0;
};

class Floor {
 public:
  /// The floor of `owner`, with `places` numbered in order.
  Floor(const Part& owner, const Places& places, Totals& totals);

  /// Whether the owner is a rack or less, so that all cables are equally long.
  bool compact() const { return compact_; }
  /// The length of a cable within one rack, or within one node if the owner is no more than that.
  Length local() const { return local_; }

  Spot spot(Count place) const;
  /// Where switches that serve the places from `first` up to `end` stand: in the middle of them.
  Spot middle(Count first, Count end) const;
  /// A cable between two devices.
  Length between_devices(Spot a, Spot b) const;
  /// A cable to a switch, which stands in a network rack.
  Length to_switch(Spot a, Spot b) const;
  /// Adds a cable from each of those places to their middle.
  void add_star(Lengths& lengths, Count first, Count end) const;

 private:
  /// Equal racks, or equal parts that stand in no rack and so take a share of one.
  struct Run {
    Count first_place = 0;
    Count places_each = 0;
    Count units = 0;
    double first_slot = 0;
    double width = 0;
  };

  void lay_out(const Part& owner, const Places& places, double first_slot, Totals& totals);
  const Run& run_of(Count place) const;
  Spot spot_of_slot(double slot) const;

  std::vector<Run> runs_;
  Count places_ = 0;
  Count per_row_ = 1;
  Length rack_pitch_;
  Length row_pitch_;
  Length local_;
  bool compact_ = false;
};

}  // namespace xhs::passes
