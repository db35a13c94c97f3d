// The devices that a graph is mapped onto, what each task takes on each, and the ways between them.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <array>

#include "runtime/mapper/dag.h"
#include "runtime/simulator/machine.h"

namespace xhs::runtime::mapper {

struct Way {
  double latency = -1;  ///< negative until it is known
  double per_byte = 0;  ///< seconds, alone on the network
  /// The tightest shared link of each half of the route, or -1, with the seconds that a byte takes of it.
  std::array<int, 2> links = {-1, -1};
  std::array<double, 2> link_per_byte{};
  int load = -1;  ///< in the platform's network()
};

/// Devices are numbered from 0, in the order given. Those of one kind run every task equally fast.
class Platform {
 public:
  /// Of these processors, by their numbers in the network. `key` splits devices that are otherwise alike.
  Platform(Machine& machine, std::vector<int> processors, const std::function<Hash(int number)>& key = {});
  explicit Platform(Machine& machine) : Platform(machine, machine.processors()) {}

  int size() const { return static_cast<int>(kind_of_.size()); }
  int kinds() const { return static_cast<int>(members_.size()); }
  int kind_of(int device) const { return kind_of_[device]; }
  const std::vector<int>& members(int kind) const { return members_[kind]; }
  /// Devices of one kind in one scale-up domain.
  int cluster_of(int device) const { return cluster_of_[device]; }
  const std::vector<std::vector<int>>& clusters() const { return clusters_; }
  const Device& device(int kind) const { return *devices_[kind]; }
  /// Infinite for a device that states no memory.
  double capacity(int kind) const {
    return devices_[kind]->capacity.value > 0 ? devices_[kind]->capacity.value : kNever;
  }
  int number(int device) const { return processors_[device]; }
  /// Of a CPU that says how many it has; otherwise 1.
  Count cores(int kind) const;
  Machine& machine() { return machine_; }

  const Way& way(int from, int to) {
    Way& known = table_.empty() ? sparse_[{from, to}] : table_[static_cast<std::size_t>(from) * size() + to];
    if (known.latency < 0) known = find_way(from, to);
    return known;
  }
  /// The mean over pairs of devices, as list schedulers rank by it.
  double mean_transfer(double bytes) const { return bytes > 0 ? mean_latency_ + bytes * mean_per_byte_ : 0; }
  bool contended() const { return contended_; }
  /// The links, and the loads of the ways that have been asked for.
  const TaskGraph& network() const { return network_; }

 private:
  int host_of(int accelerator);
  Way find_way(int from, int to);

  Machine& machine_;
  std::vector<int> processors_;
  std::vector<int> kind_of_;
  std::vector<int> cluster_of_;
  std::vector<std::vector<int>> members_;
  std::vector<std::vector<int>> clusters_;
  std::vector<const Device*> devices_;
  std::vector<Way> table_;
  llvm::DenseMap<std::pair<int, int>, Way> sparse_;  ///< where a table would be too large
  llvm::DenseMap<int, int> hosts_;
  TaskGraph network_;
  double mean_latency_ = 0;
  double mean_per_byte_ = 0;
  bool contended_ = false;
};

struct Problem {
  const Dag& dag;
  Platform& platform;
  std::vector<double> seconds;  ///< by task and kind; kNever where it cannot run
  std::vector<double> footprints;
  std::vector<int> owners;  ///< by task, if each is tied to a device

  double time(int task, int kind) const { return seconds[static_cast<std::size_t>(task) * platform.kinds() + kind]; }
  double least_time(int task) const;
  /// The cores that a task takes of a device, with those whose share of the memory it needs.
  Count cores_taken(int task, int kind) const;
  /// Its time, by the share of the device that it takes.
  double work(int task, int kind) const {
    return dag.shares_devices ? time(task, kind) * ratio(cores_taken(task, kind), platform.cores(kind))
                              : time(task, kind);
  }
};

/// Prices every task on every kind. A kind that cannot hold a task cannot run it; if none can, that is the error
/// `out-of-memory`, placed by `place`.
Problem make_problem(const Dag& dag, Platform& platform, const std::function<double(int task, int kind)>& price,
                     const std::function<Location(int task)>& place);

}  // namespace xhs::runtime::mapper
