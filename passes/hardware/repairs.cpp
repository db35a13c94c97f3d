#include "passes/hardware/repairs.h"

#include <algorithm>
#include <map>

namespace xhs::passes {
namespace {

class UnitWalk {
 public:
  explicit UnitWalk(BuiltSystem system)
      : totals_(system.totals), counts_cpus_(totals_.census(system.root).accelerators == 0) {}

  /// A node is repaired whole, and so is a rack for a fault of what its nodes share. The network of a pod routes round
  /// a fault, so that takes no processor away.
  void add(const Part& part, Time repair_time, double copies) {
    if (is_written({part, part.repair_time})) repair_time = part.repair_time;
    double own_failures = failures(part);
    for (const Slice& slice : part.parts.slices) {
      const bool replaced_alone = part.kind > Kind::Node || is_written({*slice.part, slice.part->repair_time});
      if (!replaced_alone || processors(*slice.part) == 0) continue;
      add(*slice.part, repair_time, copies * real(slice.count));
      own_failures -= real(slice.count) * failures(*slice.part);
    }
    if (part.kind > Kind::Rack) own_failures = base_of(part, Measure::FailureRate);
    if (repair_time > Time{} && own_failures > kTolerance * failures(part))
      in_repair[processors(part)] += copies * own_failures * repair_time.value;
  }

  std::map<Count, double> in_repair;  ///< by the processors of a unit

 private:
  double failures(const Part& part) { return totals_.sum(part, Measure::FailureRate).known; }
  Count processors(const Part& part) {
    return counts_cpus_ ? totals_.census(part).cpus : totals_.census(part).accelerators;
  }

  Totals& totals_;
  bool counts_cpus_;
};

}  // namespace

std::vector<RepairUnit> repair_units(BuiltSystem system) {
  const auto takes_time = [](const Occurrence& own) { return own.part->repair_time > Time{}; };
  if (std::ranges::none_of(occurrences(system.root), takes_time)) return {};
  UnitWalk walk(system);
  walk.add(system.root, {}, 1);
  std::vector<RepairUnit> units;
  units.reserve(walk.in_repair.size());
  for (const auto& [processors, mean] : walk.in_repair) units.push_back({processors, mean});
  return units;
}

/// A job that waits breaks nothing more, so this is Erlang's loss model: with one size of unit and room for s of them,
/// it waits for the share B(s + 1, mean). For several sizes, the weights of the states follow from the recursion of
/// Kaufman and Roberts (1981).
double availability(std::span<const RepairUnit> units, double share, Count spares) {
  constexpr double kLarge = 1e100;
  if (units.empty()) return 1;
  const Count largest = std::ranges::max(units, {}, &RepairUnit::processors).processors;
  std::vector<double> weights(spares + largest + 1);  // by the processors that are in repair
  weights[0] = 1;
  double running = 1;
  double waiting = 0;
  for (Count down = 1; down < count_of(weights); ++down) {
    for (const auto& [size, mean] : units) {
      if (size <= down && down - size <= spares)
        weights[down] += share * mean * ratio(size, down) * weights[down - size];
    }
    (down <= spares ? running : waiting) += weights[down];
    if (running < kLarge) continue;
    for (double& weight : weights) weight /= kLarge;
    running /= kLarge;
  }
  return running / (running + waiting);
}

}  // namespace xhs::passes
