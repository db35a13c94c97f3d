// Which layers each pipeline stage gets. Equal layers on equal devices are dealt evenly, as frameworks do; otherwise
// the cut follows their cost.
#pragma once

#include <map>

#include "runtime/workloads/training/blocks.h"
#include "runtime/workloads/training/placement.h"

namespace xhs::runtime {

/// Sums `of(block)` over a mix of blocks.
template <class Function>
Time sum_over(const passes::Mix& mix, Function of) {
  Time sum;
  for (int block = 0; block < count_of(mix); ++block) sum += real(mix[block]) * of(block);
  return sum;
}

/// Consecutive stages that are alike.
struct StageRun {
  Count first = 0;
  Count count = 0;
  Count layers = 0;
  passes::Mix blocks;         ///< of one of them
  passes::Mix largest_chunk;  ///< the layers of its dearest chunk
  int kind = 0;               ///< its slowest kind of device
  Bytes capacity;             ///< and its smallest memory
};

struct Stages {
  passes::Cut cut;
  std::vector<StageRun> runs;

  const StageRun& of(Count stage) const {
    return *std::prev(std::ranges::upper_bound(runs, stage, {}, &StageRun::first));
  }
};

class StageCutter {
 public:
  StageCutter(const Job& job, Placement& placement, const JobBlocks& blocks)
      : job_(job), placement_(placement), blocks_(blocks) {}

  /// Call it when the blocks have changed, and are complete.
  void take_up_costs();

  /// The result holds until the next call.
  const Stages& by_cost(const Plan& plan);
  /// The cheapest cut of which `holds` every stage, if there is one. `start` has one chunk for each stage.
  std::optional<Stages> by_size(const Stages& start,
                                llvm::function_ref<bool(Count stage, const passes::Mix& blocks)> holds) const;

 private:
  struct StageDevices {
    int kind = 0;
    Bytes capacity;
  };

  bool mixed() const { return placement_.kinds().size() > 1; }
  double mean_layer_cost(int kind) const;
  double layers_cost(int kind, Count first, Count end) const;
  double chunk_cost(const passes::Cut& cut, int kind, Count chunk, Count first, Count end) const;
  StageDevices devices_of(const Plan& plan, Count stage) const;
  std::vector<Count> deal_by_speed(std::span<const StageDevices> devices) const;
  Stages cut(const Plan& plan) const;
  Stages describe(passes::Cut cut, std::span<const StageDevices> devices) const;

  const Job& job_;
  Placement& placement_;
  const JobBlocks& blocks_;
  std::vector<double> costs_;  ///< by kind of device, then by block
  /// On equal devices a cut depends on nothing but the costs, the stages and the chunks, so each is made once.
  using Cuts = llvm::DenseMap<std::pair<Count, Count>, std::unique_ptr<Stages>>;
  std::map<std::vector<double>, Cuts> known_;
  Cuts* at_these_costs_ = nullptr;
  std::optional<std::array<Count, 4>> mixed_layout_;  ///< that `mixed_` was cut for
  Stages mixed_;
};

}  // namespace xhs::runtime
