// The event engine. A Cluster is the clock, the queue of events and the links; a Driver is one job that runs on it.
// The drivers of one cluster contend for its links, and never for a device.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include <deque>
#include <queue>
#include <span>
#include <vector>

#include "runtime/simulator/flows.h"
#include "runtime/simulator/graph.h"

namespace xhs::runtime {

class Cluster;

/// One driver's way to its cluster. A tag is the driver's own name for a timer or a flow, and is not negative.
class Tenancy {
 public:
  Tenancy() = default;

  Time now() const;
  /// Timers that are due together expire in the order of their tags.
  void set_timer(Time due, int tag) const;
  /// `load` must not be empty, and must outlive the flow.
  void start_flow(const Load& load, Bytes bytes, int tag) const;

  /// In bytes a second.
  double capacity(int link) const;
  /// The driver's loads as they weigh on the cluster's links. A driver that reaches only 80% of a link's rate occupies
  /// the link for 1.25 bytes with each of its own. `links` must be the cluster's, with none dropped or folded.
  std::span<const Load> adopt(const std::vector<Load>& loads, std::span<const GraphLink> links) const;

 private:
  friend class Cluster;
  Tenancy(Cluster& cluster, int driver) : cluster_(&cluster), driver_(driver) {}

  Cluster* cluster_ = nullptr;
  int driver_ = 0;
};

/// At each instant a driver hears first of its flows, then of its timers, and is then asked to settle.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  /// At time 0.
  virtual void start(Tenancy tenancy) = 0;
  /// `bottleneck` is the link that held the flow back last.
  virtual void flow_finished(int tag, int bottleneck) = 0;
  virtual void timer_expired(int tag) = 0;
  /// All that ends at this instant has ended, so a choice made now is among everything that is ready.
  virtual void settle() {}
};

class Cluster {
 public:
  /// For a driver that is alone, these may be its own reduced links.
  explicit Cluster(std::span<const GraphLink> links);
  /// All of a network's links, at their rated speeds.
  explicit Cluster(const passes::Network& network);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  /// Gives a driver its devices, by their numbers in the network. Throws `plan` if another holds one of them.
  void add(Driver& driver, std::span<const int> devices = {});
  /// Starts every driver, and runs until none has a timer or a flow left.
  void run();

 private:
  friend class Tenancy;

  /// Whose timer or flow it is.
  struct Owner {
    int driver;
    int tag;
  };
  struct Timer {
    Time due;
    Owner owner;

    bool operator>(const Timer& other) const {
      if (due != other.due) return due > other.due;
      return owner.driver != other.owner.driver ? owner.driver > other.owner.driver : owner.tag > other.owner.tag;
    }
  };

  void finish_flows();
  void expire_timers();
  bool flowing() const { return free_slots_.size() < flow_owners_.size(); }

  std::vector<Driver*> drivers_;
  llvm::DenseSet<int> held_devices_;
  Time now_;
  std::priority_queue<Timer, std::vector<Timer>, std::greater<>> timers_;
  FlowSolver solver_;
  std::vector<Owner> flow_owners_;  ///< by slot, which is the solver's tag
  std::vector<int> free_slots_;
  std::deque<std::vector<Load>> adopted_;
};

inline Time Tenancy::now() const { return cluster_->now_; }

inline double Tenancy::capacity(int link) const { return cluster_->solver_.capacity(link); }

}  // namespace xhs::runtime
