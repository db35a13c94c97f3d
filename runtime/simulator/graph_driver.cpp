#include "runtime/simulator/graph_driver.h"

#include <algorithm>

#include "ir/support/invariant.h"

namespace xhs::runtime {

GraphDriver::GraphDriver(const TaskGraph& graph) : graph_(graph), waiting_(count_inputs(graph)), successors_(graph) {
  int last_stream = -1;
  for (const Task& task : graph.tasks) last_stream = std::max(last_stream, task.stream);
  streams_.resize(last_stream + 1);
  replay_.spans.resize(graph.tasks.size());
}

void GraphDriver::start(Tenancy tenancy) {
  cluster_ = tenancy;
  loads_ = cluster_.adopt(graph_.loads, graph_.links);
  split_loads();
  for (int task = 0; task < count_of(graph_.tasks); ++task) {
    if (waiting_[task] == 0) ready(task, -1);
  }
}

void GraphDriver::split_loads() {
  const auto contended = [&](const LinkShare& use) { return graph_.links[use.link].contended; };
  splits_.reserve(loads_.size());
  for (const Load& load : loads_) {
    Split& split = splits_.emplace_back();
    for (const LinkShare& use : load) {
      if (contended(use)) continue;
      const double seconds_per_byte = use.share / cluster_.capacity(use.link);
      if (seconds_per_byte > split.seconds_per_byte) split = {seconds_per_byte, use.link};
    }
    if (split.link >= 0) std::ranges::copy_if(load, std::back_inserter(split.contended), contended);
  }
}

void GraphDriver::flow_finished(int task, int bottleneck) {
  replay_.spans[task].bottleneck = bottleneck;
  drained(task);
}

void GraphDriver::timer_expired(int task) {
  run_instant_tasks();
  // A transfer has a second timer if a link without contention held it back after the others had carried its bytes.
  const bool second_timer = replay_.spans[task].bottleneck >= 0;
  if (second_timer) return finish(task);
  end_delay(task);
}

void GraphDriver::settle() {
  for (run_instant_tasks(); !stirred_.empty(); run_instant_tasks()) dispatch();
}

void GraphDriver::ready(int task, int blocker) {
  replay_.spans[task].blocker = blocker;
  const int stream = graph_.tasks[task].stream;
  if (stream < 0) return begin(task);
  streams_[stream].ready.push(task);
  stirred_.push_back(stream);
}

void GraphDriver::dispatch() {
  for (const int index : stirred_) {
    Stream& stream = streams_[index];
    if (stream.busy || stream.ready.empty()) continue;
    const int task = stream.ready.top();
    stream.ready.pop();
    stream.busy = true;
    int& blocker = replay_.spans[task].blocker;
    const bool waited_for_stream =
        stream.last >= 0 && (blocker < 0 || replay_.spans[blocker].finish < replay_.spans[stream.last].finish);
    if (waited_for_stream) blocker = stream.last;
    begin(task);
  }
  stirred_.clear();
}

void GraphDriver::begin(int task) {
  if (checking_invariants) invariant(replay_.spans[task].start < 0, "a task begins once");
  replay_.spans[task].start = cluster_.now().value;
  const Time duration = graph_.tasks[task].duration;
  if (duration == Time{}) return instant_.push_back(task);
  cluster_.set_timer(cluster_.now() + duration, task);
}

void GraphDriver::run_instant_tasks() {
  while (!instant_.empty()) end_delay(instant_.pop_back_val());
}

/// The task's duration has passed; if it is a transfer, its bytes now begin to flow.
void GraphDriver::end_delay(int task) {
  const Task& own = graph_.tasks[task];
  if (own.load < 0 || own.bytes == Bytes{}) return finish(task);
  const Split& split = splits_[own.load];
  const Load& shared = split.link < 0 ? loads_[own.load] : split.contended;
  if (shared.empty()) return drained(task);
  cluster_.start_flow(shared, own.bytes, task);
}

/// The shared links have carried the task's bytes.
void GraphDriver::drained(int task) {
  const Task& own = graph_.tasks[task];
  const Split& split = splits_[own.load];
  const Time earliest{replay_.spans[task].start + own.duration.value + own.bytes.value * split.seconds_per_byte};
  if (split.link < 0 || earliest <= cluster_.now()) return finish(task);
  replay_.spans[task].bottleneck = split.link;
  cluster_.set_timer(earliest, task);
}

void GraphDriver::finish(int task) {
  if (checking_invariants) invariant(replay_.spans[task].finish < 0, "a task finishes once");
  replay_.makespan = cluster_.now();
  replay_.spans[task].finish = replay_.makespan.value;
  ++finished_;
  if (const int stream = graph_.tasks[task].stream; stream >= 0) {
    streams_[stream].busy = false;
    streams_[stream].last = task;
    stirred_.push_back(stream);
  }
  for (const int next : successors_.of(task)) {
    if (--waiting_[next] == 0) ready(next, task);
  }
}

void GraphDriver::check_replay() const {
  for (const auto& [before, after] : graph_.edges) {
    const double input_finish = replay_.spans[before].finish;
    const double start = replay_.spans[after].start;
    invariant(start < 0 || (input_finish >= 0 && input_finish <= start), "a task begins after its inputs");
  }
}

Replay GraphDriver::take_replay() {
  if (checking_invariants) check_replay();
  replay_.complete = finished_ == graph_.tasks.size();
  return std::move(replay_);
}

Replay replay(const TaskGraph& graph) {
  Cluster cluster(graph.links);
  GraphDriver driver(graph);
  cluster.add(driver);
  cluster.run();
  return driver.take_replay();
}

}  // namespace xhs::runtime
