// Flows that share links max-min fairly. The solver knows nothing but links and flows, and after a change re-solves
// only the flows that are connected to it.
#pragma once

#include <queue>
#include <span>
#include <vector>

#include "passes/hardware/topology.h"

namespace xhs::runtime {

using passes::LinkShare;

class FlowSolver {
 public:
  explicit FlowSolver(std::span<const double> capacities);

  std::size_t link_count() const { return links_.size(); }
  double capacity(int link) const { return links_[link].capacity; }

  /// Starts a flow at the present time. At a rate r it takes r x `share` of each of its links; `links` must outlive it.
  void start(int tag, std::span<const LinkShare> links, double bytes);

  /// When the next flow will finish if nothing else changes; infinite if there is none.
  double next_finish();

  struct Finished {
    int tag;
    int bottleneck;  ///< the link that held it back last
  };
  /// Moves to `time`, which is at most next_finish(), and gives the flows that finish then.
  const std::vector<Finished>& advance(double time);

 private:
  struct Flow {
    const LinkShare* links = nullptr;
    int link_count = 0;
    int tag = 0;
    double remaining = 0;  ///< at `since`
    double since = 0;
    double rate = 0;
    int narrowest = 0;
    int bottleneck = 0;
    unsigned gathered = 0;
    bool alone = false;  ///< it started on idle links, and no solve has met it since
  };
  struct Use {
    int flow;
    double share;
  };
  struct Link {
    double capacity = 0;
    double demand = 0;      ///< the sum of its uses' shares
    std::vector<Use> uses;  ///< may hold finished flows while the link is dirty
    unsigned gathered = 0;  ///< the gathering that last reached it
    bool dirty = false;
  };
  /// A link while it is being filled.
  struct Room {
    double spare = 0;   ///< what flows with a rate have left
    double demand = 0;  ///< the shares of the flows without one
    Count waiting = 0;  ///< and their number
  };
  struct Due {
    double time;
    int flow;
    unsigned solve;

    bool operator>(const Due& other) const { return time != other.time ? time > other.time : flow > other.flow; }
  };

  bool undisturbed(const Flow& flow) const;
  void touch(const Flow& flow);
  void solve();
  void gather(int first_link);
  void fill();
  double bytes_left(const Flow& flow) const { return flow.remaining - flow.rate * (now_ - flow.since); }
  void check_bytes(const Flow& flow, bool finished) const;
  void check_fairness() const;

  std::vector<Link> links_;
  std::vector<Room> room_;
  std::vector<Flow> flows_;
  std::vector<unsigned> fixed_;  ///< by flow: the solve that last set its rate
  std::vector<int> free_;
  std::vector<int> retired_;  ///< free once the links have forgotten them
  std::vector<int> dirty_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
  std::vector<Finished> finished_;
  std::vector<int> component_;  ///< the links that were last gathered
  std::vector<int> unfixed_;
  std::vector<std::pair<double, int>> levels_;
  std::vector<std::pair<double, int>> soon_;
  double now_ = 0;
  unsigned solves_ = 0;
  unsigned gatherings_ = 0;
  int reuses_left_ = 0;
  bool reused_ = false;
  bool started_ = false;  ///< a flow has, since the last solve
};

}  // namespace xhs::runtime
