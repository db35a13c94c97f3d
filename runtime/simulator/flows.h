// Flows that share links max-min fairly. The solver knows nothing but links and flows, and after a change re-solves
// only the flows that are connected to it.
#pragma once

#include <queue>
#include <span>
#include <vector>

#include "passes/topology/topology.h"

namespace xhs::runtime {

using passes::LinkShare;

class FlowSolver {
 public:
  explicit FlowSolver(std::span<const double> capacities);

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

  /// Solves every flow after each change, to test the incremental solve against.
  void always_solve_all() { solve_all_ = true; }

 private:
  struct Flow {
    const LinkShare* links = nullptr;
    int link_count = 0;
    int tag = 0;
    double remaining = 0;  ///< at `since`
    double since = 0;
    double rate = 0;
    int bottleneck = 0;
    unsigned solved = 0;  ///< the solve that last reached it
    unsigned fixed = 0;   ///< the solve that last set its rate
    bool active = false;
  };

  struct Use {
    int flow;
    double share;
  };

  struct Link {
    double capacity = 0;
    std::vector<Use> uses;  ///< may hold finished flows while the link is dirty
    double spare = 0;       ///< while solving: what flows with a rate have left
    double demand = 0;      ///< while solving: the shares of the flows without one
    int waiting = 0;        ///< and their number
    unsigned solved = 0;
    bool dirty = false;
  };

  struct Due {
    double time;
    int flow;
    unsigned solved;
    bool operator>(const Due& other) const { return time != other.time ? time > other.time : flow > other.flow; }
  };

  void touch(const Flow& flow);
  void solve();
  void gather(int first_link);
  void fill();

  std::vector<Link> links_;
  std::vector<Flow> flows_;
  std::vector<int> free_;
  std::vector<int> retired_;  ///< free once the links have forgotten them
  std::vector<int> dirty_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
  std::vector<Finished> finished_;
  std::vector<int> component_links_;
  std::vector<int> component_flows_;
  std::vector<std::pair<double, int>> levels_;
  double now_ = 0;
  unsigned solves_ = 0;
  bool solve_all_ = false;
};

}  // namespace xhs::runtime
