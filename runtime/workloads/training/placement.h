// The devices that a training job may use, in the order that ranks take them, and the groups that a plan forms there.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/results/results.h"
#include "ir/support/hash.h"
#include "runtime/cost/collective.h"
#include "runtime/simulator/memory_tier.h"
#include "runtime/workloads/training/job.h"

namespace xhs::runtime {

using ops::Axis;

/// A further memory that holds the optimizer's state.
struct OffloadTier {
  Offload name;
  Bytes capacity;        ///< for each rank
  Time time_per_weight;  ///< to update one, there and back
};

class Placement {
 public:
  /// Ranks take the devices in this order.
  Placement(Machine& machine, Group devices);
  /// The first of `placement_choices`.
  Placement(Machine& machine, Dtype precision);

  Machine& machine() { return machine_; }
  Count size() const { return count_of(devices_); }
  const std::vector<int>& devices() const { return devices_; }
  const std::vector<const Device*>& kinds() const { return kinds_; }
  int kind_of(Count rank) const { return kind_of_[rank]; }
  /// The kinds among `count` ranks from `first`, as a set of bits.
  std::uint64_t kinds_among(Count first, Count count) const;
  const Calibration& calibration() const { return kinds_.front()->calibration; }
  Count largest_domain() const { return largest_domain_; }
  bool several_sites() const { return several_sites_; }

  /// The groups of an axis among `count` places of a stage, from `first`.
  std::vector<Group> groups(const Plan& plan, Axis axis, Count stage, Count first, Count count, Count repeats = 1);
  /// For the estimator: an axis's groups on as much of the machine as it takes to meet every way that they can lie.
  struct Sample {
    Communicator& communicator;
    Count repeats;  ///< as Communicator::price takes them
  };
  Sample sample(const Plan& plan, Axis axis);
  /// The fewest members that any group of an axis has in one of its sites.
  Count fewest_in_a_site(const Plan& plan, Axis axis);
  /// Plans that use at least this many devices have the same samples for tp, cp, ep and etp.
  Count sample_reach(const Plan& plan) const {
    return inner_window_ + std::max(plan.replica_width(), plan.ep * plan.etp);
  }
  /// For the estimator: every device sending to its partner in the next stage.
  const Traffic& sample_boundary(const Plan& plan);

  /// Throws if a rank has none.
  OffloadTier offload_tier(const OffloadTarget& target, const Job& job, Location at);
  /// Where activations can wait: the hosts' memory, or in a sketch without hosts, an endless one behind each device's
  /// second widest ports. Nothing if there is neither.
  const std::optional<MemoryTier>& activation_tier();

 private:
  Sample find_sample(const Plan& plan, Axis axis);

  Machine& machine_;
  std::vector<int> devices_;
  std::vector<const Device*> kinds_;
  std::vector<int> kind_of_;
  std::vector<std::pair<Count, int>> runs_;  ///< where each run of one kind ends
  Count largest_domain_ = 0;
  Count window_ = 0;
  Count inner_window_ = 0;  ///< the same for tp, cp, ep and etp
  bool several_sites_ = false;
  bool regular_ = true;  ///< then a part of it stands for the whole
  llvm::DenseMap<Hash, std::unique_ptr<Communicator>> samples_;
  std::map<std::array<Count, 3>, Traffic> boundaries_;
  std::map<std::array<Count, 6>, Count> fewest_;
  bool activation_tier_known_ = false;
  std::optional<MemoryTier> activation_tier_;
  /// An ordered search asks for the same sample many times in a row.
  struct Latest {
    std::array<Count, 8> widths{};
    Communicator* communicator = nullptr;
    Count repeats = 1;
  };
  std::array<Latest, std::size(ops::kAxisNames)> latest_;  ///< by axis
};

/// The orders worth trying, of the processors that have `precision`; with `per_domain`, of at most so many in each
/// scale-up domain. Throws `plan` if there is no such processor.
std::vector<Group> placement_choices(Machine& machine, Dtype precision, Count per_domain = 0);

inline bool stays_in_site(Axis axis) { return axis == Axis::SiteData || axis == Axis::SiteExpertData; }

/// The places between neighbouring members of an axis's group, and its members.
std::pair<Count, Count> stride_and_size(const Plan& plan, Axis axis);

}  // namespace xhs::runtime
