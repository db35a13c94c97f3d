// The driver that replays a task graph: a training step, a collective, a solver's iteration, a trace or a schedule.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <queue>
#include <vector>

#include "runtime/simulator/cluster.h"
#include "runtime/simulator/engine.h"
#include "runtime/simulator/precedence.h"

namespace xhs::runtime {

class GraphDriver final : public Driver {
 public:
  /// The graph must outlive it.
  explicit GraphDriver(const TaskGraph& graph);

  bool has_ended() const { return finished_ == graph_.tasks.size(); }
  /// Once the cluster has run.
  Replay take_replay();

  void start(Tenancy tenancy) override;
  void flow_finished(int task, int bottleneck) override;
  void timer_expired(int task) override;
  void settle() override;

 private:
  struct Stream {
    std::priority_queue<int, std::vector<int>, std::greater<>> ready;
    bool busy = false;
    int last = -1;
  };

  /// A load's links without contention only set a least time; the others are shared.
  struct Split {
    double seconds_per_byte = 0;
    int link = -1;  ///< the slowest without contention, if there is one
    Load contended;
  };

  void split_loads();
  void ready(int task, int blocker);
  void dispatch();
  void begin(int task);
  void run_instant_tasks();
  void end_delay(int task);
  void drained(int task);
  void finish(int task);
  void check_replay() const;

  const TaskGraph& graph_;
  Tenancy cluster_;
  std::span<const Load> loads_;
  std::vector<Split> splits_;  ///< by load
  std::vector<int> waiting_;   ///< by task: its inputs that have not finished
  Successors successors_;
  std::vector<Stream> streams_;
  std::vector<int> stirred_;        ///< streams that may have a task to begin
  llvm::SmallVector<int> instant_;  ///< tasks that take no time, which need no timer
  Replay replay_;
  std::size_t finished_ = 0;
};

}  // namespace xhs::runtime
