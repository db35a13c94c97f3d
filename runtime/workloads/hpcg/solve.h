// HPCG on one choice of devices.
#pragma once

#include "runtime/simulator/engine.h"
#include "runtime/simulator/machine.h"
#include "runtime/workloads/hpcg/multigrid.h"

namespace xhs::runtime::hpcg {

/// Devices of one kind.
struct Peers {
  const Device* device = nullptr;
  std::vector<int> members;

  Bytes capacity() const { return device->capacity * real(count_of(members)); }
};

/// Each kind of device gets a slab of the grid by the rate at which it smooths, as far as its memory allows.
class Solve {
 public:
  Solve(const Multigrid& grid, std::vector<Peers> kinds, Count iterations);
  /// Call it first. It gives up, and returns false, once it is seen to take longer than `to_beat`.
  bool run(Machine& machine, Time to_beat);

  const std::vector<Peers>& kinds() const { return kinds_; }
  const std::vector<Slab>& slabs() const { return slabs_; }
  const std::vector<int>& devices() const { return devices_; }
  /// The devices of the first slab along each axis.
  const std::array<Count, 3>& shape() const { return shape_; }
  /// Of the first kind's ranks.
  const ops::Program& program() const { return programs_.front(); }

  Time time() const { return opening_ + real(iterations_) * iteration_.replay.makespan; }
  // Of one iteration.
  Timeline& iteration() { return iteration_; }
  Time computing() const;
  Time reducing() const;
  /// By the rank that sends most.
  Bytes halo_bytes() const;
  /// What holds the smoother back.
  Bottleneck limit() const;

 private:
  void share_out();
  void lower(Box box);
  Time exchanging() const;
  /// All ranks take each node together, so the slowest sets its time.
  Time kernel_time(int block, std::size_t node) const;
  Timeline simulate(int block, Machine& machine) const;

  const Multigrid& grid_;
  std::vector<Peers> kinds_;
  Count iterations_;
  std::vector<Slab> slabs_;
  std::vector<int> devices_;
  std::array<Count, 3> shape_{};
  std::array<Traffic, kLevels> halos_;  ///< for each byte of a value
  std::array<Time, kLevels> halo_times_;
  std::vector<std::array<Bytes, kLevels>> sent_;  ///< by rank
  std::vector<ops::Program> programs_;            ///< by kind
  Time reduction_;
  Timeline iteration_;
  Time opening_;
};

}  // namespace xhs::runtime::hpcg
