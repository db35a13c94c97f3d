#include "runtime/simulator/engine.h"

#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <limits>

namespace xhs::runtime {
namespace {

template <class T>
using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;

std::vector<double> capacities(const TaskGraph& graph) {
  std::vector<double> all;
  all.reserve(graph.links.size());
  for (const GraphLink& link : graph.links) all.push_back(link.capacity);
  return all;
}

class Engine {
 public:
  explicit Engine(const TaskGraph& graph)
      : graph_(graph),
        solver_(capacities(graph)),
        waiting_(graph.tasks.size()),
        first_successor_(graph.tasks.size() + 2) {
    for (const auto& [before, after] : graph.edges) {
      ++waiting_[after];
      ++first_successor_[before + 2];
    }
    for (std::size_t i = 2; i < first_successor_.size(); ++i) first_successor_[i] += first_successor_[i - 1];
    successors_.resize(graph.edges.size());
    for (const auto& [before, after] : graph.edges) successors_[first_successor_[before + 1]++] = after;
    for (const Task& task : graph.tasks) streams_.resize(std::max<std::size_t>(streams_.size(), task.stream + 1));
    replay_.spans.resize(graph.tasks.size());
    for (const Load& load : graph.loads) {
      Split& split = splits_.emplace_back();
      for (const LinkShare& use : load) {
        const GraphLink& link = graph.links[use.link];
        if (!link.contended && use.share / link.capacity > split.seconds_per_byte)
          split = {use.share / link.capacity, use.link};
      }
      if (split.link >= 0)
        std::ranges::copy_if(load, std::back_inserter(split.contended),
                             [&](const LinkShare& use) { return graph.links[use.link].contended; });
    }
  }

  Replay run() {
    for (int task = 0; task < static_cast<int>(graph_.tasks.size()); ++task) {
      if (waiting_[task] == 0) ready(task, -1);
    }
    for (;;) {
      for (int task = take_due(); task >= 0; task = take_due()) expire(task);
      if (dispatch()) continue;
      now_ = std::min(solver_.next_finish(), timers_.empty() ? kNever : timers_.top().first);
      if (now_ == kNever) break;
      for (const FlowSolver::Finished& flow : solver_.advance(now_)) {
        replay_.spans[flow.tag].bottleneck = flow.bottleneck;
        drained(flow.tag);
      }
    }
    replay_.complete = finished_ == graph_.tasks.size();
    return std::move(replay_);
  }

 private:
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  struct Stream {
    MinHeap<int> ready;
    bool busy = false;
    int last = -1;
  };

  /// A load's links without contention only set a least time; the others are shared.
  struct Split {
    double seconds_per_byte = 0;
    int link = -1;
    Load contended;
  };

  void ready(int task, int blocker) {
    replay_.spans[task].blocker = blocker;
    const int stream = graph_.tasks[task].stream;
    if (stream < 0) return begin(task);
    streams_[stream].ready.push(task);
    stirred_.push_back(stream);
  }

  /// Runs after all that ends at this time has ended, so that a stream chooses among everything that is ready.
  bool dispatch() {
    const bool any = !stirred_.empty();
    for (const int index : stirred_) {
      Stream& stream = streams_[index];
      if (stream.busy || stream.ready.empty()) continue;
      const int task = stream.ready.top();
      stream.ready.pop();
      stream.busy = true;
      int& blocker = replay_.spans[task].blocker;
      if (stream.last >= 0 && (blocker < 0 || replay_.spans[blocker].finish < replay_.spans[stream.last].finish))
        blocker = stream.last;
      begin(task);
    }
    stirred_.clear();
    return any;
  }

  void begin(int task) {
    replay_.spans[task].start = now_;
    const double duration = graph_.tasks[task].duration.value;
    if (duration == 0) return instant_.push_back(task);
    timers_.emplace(now_ + duration, task);
  }

  /// A task whose time is up, or -1.
  int take_due() {
    if (!instant_.empty()) return instant_.pop_back_val();
    if (timers_.empty() || timers_.top().first > now_) return -1;
    const int task = timers_.top().second;
    timers_.pop();
    return task;
  }

  void expire(int id) {
    const Task& task = graph_.tasks[id];
    if (task.load < 0 || task.bytes.value == 0 || replay_.spans[id].bottleneck >= 0) return finish(id);
    const Split& split = splits_[task.load];
    const Load& shared = split.link < 0 ? graph_.loads[task.load] : split.contended;
    if (shared.empty()) return drained(id);
    solver_.start(id, shared, task.bytes.value);
  }

  /// The shared links have carried the task's bytes.
  void drained(int id) {
    const Task& task = graph_.tasks[id];
    const Split& split = splits_[task.load];
    const double earliest = replay_.spans[id].start + task.duration.value + task.bytes.value * split.seconds_per_byte;
    if (split.link < 0 || earliest <= now_) return finish(id);
    replay_.spans[id].bottleneck = split.link;
    timers_.emplace(earliest, id);
  }

  void finish(int task) {
    replay_.spans[task].finish = replay_.makespan.value = now_;
    ++finished_;
    if (const int stream = graph_.tasks[task].stream; stream >= 0) {
      streams_[stream].busy = false;
      streams_[stream].last = task;
      stirred_.push_back(stream);
    }
    for (int i = first_successor_[task]; i < first_successor_[task + 1]; ++i) {
      if (--waiting_[successors_[i]] == 0) ready(successors_[i], task);
    }
  }

  const TaskGraph& graph_;
  FlowSolver solver_;
  std::vector<int> waiting_;
  std::vector<int> first_successor_;
  std::vector<int> successors_;
  std::vector<Stream> streams_;
  std::vector<int> stirred_;
  std::vector<Split> splits_;
  MinHeap<std::pair<double, int>> timers_;
  llvm::SmallVector<int> instant_;  ///< tasks that take no time, which need not pass through the heap
  Replay replay_;
  std::size_t finished_ = 0;
  double now_ = 0;
};

}  // namespace

Replay replay(const TaskGraph& graph) { return Engine(graph).run(); }

}  // namespace xhs::runtime
