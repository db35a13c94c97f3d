#include "runtime/workloads/trace/replayer.h"

#include <algorithm>

#include "ir/support/hash.h"
#include "ir/support/limits.h"
#include "ir/support/units.h"
#include "runtime/workloads/trace/matching.h"

namespace xhs::runtime {
namespace {

using Sort = TraceNode::Sort;
enum Lane { kCompute, kHost, kCopy, kSends, kLanes, kCollectives = kLanes };
constexpr std::string_view kActivities[] = {"compute", "host", "memory", "send", "collective"};

class Replayer {
 public:
  Replayer(const Trace& trace, Machine& machine, const TraceSettings& settings)
      : trace_(trace),
        machine_(machine),
        settings_(settings),
        graph_(result_.timeline.graph),
        calibration_(machine.device(machine.processors()[0]).calibration),
        width_(trace.counts_elements ? bytes_of(settings.dtype) : 1),
        matching_(match(trace)),
        communicators_(trace.groups.size()) {}

  TraceReplay run() {
    add_links(graph_, machine_.network(), calibration_);
    graph_.activities.assign(std::begin(kActivities), std::end(kActivities));
    if (settings_.labelled) name_tracks();
    Count nodes = 0;
    for (const RankTrace& rank : trace_.ranks) nodes += count_of(rank.nodes);
    graph_.tasks.reserve(nodes);
    for (const Matching::Instance& instance : matching_.collectives) add_collective(instance);
    for (int rank = 0; rank < count_of(trace_.ranks); ++rank) add_rank(rank);
    for (int rank = 0; rank < count_of(trace_.ranks); ++rank) add_dependencies(rank);
    communicators_.clear();
    drop_slack_links(graph_);

    const Replay& replayed = result_.timeline.replay = replay(graph_);
    if (!replayed.complete)
      explain_deadlock(trace_, matching_,
                       [&](NodeRef ref) { return replayed.spans[tasks_[ref.rank][ref.node]].finish >= 0; });
    for (int rank = 0; rank < count_of(trace_.ranks); ++rank) {
      result_.computing.push_back(computing(rank));
      result_.high_water.push_back(high_water(rank));
    }
    if (matching_.uneven > 0)
      result_.quirks.emplace_back("some all-to-alls differ in size from rank to rank: each is priced at its largest");
    return std::move(result_);
  }

 private:
  int device(int rank) const { return machine_.processors()[rank]; }

  void name_tracks() {
    graph_.labels = trace_.names;
    for (std::size_t rank = 0; rank < trace_.ranks.size(); ++rank) {
      for (const std::string_view lane : std::span(kActivities).first(kLanes))
        graph_.tracks.push_back(text("rank {}, {}", rank, lane));
    }
    for (const std::vector<int>& group : trace_.groups)
      graph_.tracks.push_back(text("group of {} from rank {}", group.size(), group.front()));
  }

  int add_load(Load load) {
    graph_.loads.push_back(std::move(load));
    return static_cast<int>(graph_.loads.size()) - 1;
  }

  void add_collective(const Matching::Instance& instance) {
    constexpr std::size_t kEveryAlgorithm = 64;  // on larger groups, those that cannot win are not worked out
    const TraceNode& node = trace_.ranks[instance.first.rank].nodes[instance.first.node];
    const auto [entry, added] =
        priced_.try_emplace(mix_real(mix(node.peer, static_cast<Hash>(node.op)), instance.size.value) >> 1);
    if (added) {
      std::optional<Communicator>& communicator = communicators_[node.peer];
      if (!communicator) {
        Group group;
        for (const int rank : trace_.groups[node.peer]) group.push_back(device(rank));
        communicator.emplace(machine_.builder(), std::vector<Group>{group}, group.size() <= kEveryAlgorithm);
      }
      const Communicator::Price price =
          communicator->price(node.op, instance.size * width_, calibration_, settings_.algorithm, &entry->second);
      if (std::isinf(price.time.value)) {
        fail(Code::Plan, {},
             text("{} cannot run: {}", trace_.describe(instance.first.rank, instance.first.node),
                  cannot_run(settings_.algorithm, node.op)),
             "leave `algorithm` out, and the fastest is chosen");
      }
      if (communicator->size() > 1)
        entry_named(result_.algorithms, text("{} of {}", collective_name(node.op), communicator->size())) =
            price.algorithm;
    }
    const Task task{.activity = kCollectives,
                    .track = static_cast<int>(trace_.ranks.size()) * kLanes + node.peer,
                    .label = node.name};
    const auto first = static_cast<int>(graph_.tasks.size());
    int last = instance.previous < 0 ? -1 : spans_[instance.previous].second;
    if (entry->second.empty()) last = graph_.add(task, {last});
    for (const Phase& phase : entry->second) {
      const auto [load, fresh] = loads_.try_emplace(phase.traffic);
      if (fresh) load->second = add_load(phase.traffic->load);
      last = graph_.add({phase.delay, phase.bytes, load->second, -1, task.activity, task.track, task.label}, {last});
    }
    spans_.emplace_back(first, last);
  }

  struct Path {
    int load = -1;
    Time delay;
  };

  const Path& path(int from, int to) {
    const auto [entry, added] = paths_.try_emplace({from, to});
    if (!added || from == to) return entry->second;
    machine_.builder().send(from, to, 1);
    Traffic traffic = machine_.builder().finish();
    const Time delay = calibration_.collective_overhead + traffic.step_time(calibration_);
    return entry->second = {add_load(std::move(traffic.load)), delay};
  }

  /// A load or a store goes to the memory part or else the host memory of the rank's own node, or failing those to the
  /// system's memory parts. A rank without any uses its own memory.
  const Path& tier_path(int rank, bool store) {
    passes::Network& network = machine_.network();
    const auto [entry, added] = tier_paths_.try_emplace(2 * rank + (store ? 1 : 0));
    if (!added) return entry->second;
    if (tier_links_.empty()) find_tiers();
    const auto nearness = [&](int tier) {
      const bool local = network.node(tier) == network.node(device(rank));
      return network.device(tier).kind == Kind::Memory ? (local ? 3 : 1) : (local ? 2 : 0);
    };
    std::vector<int> nearest;
    for (const auto& [tier, link] : tier_links_) {
      if (tier < 0 || tier == device(rank) || nearness(tier) == 0) continue;
      if (!nearest.empty() && nearness(tier) > nearness(nearest[0])) nearest.clear();
      if (nearest.empty() || nearness(tier) == nearness(nearest[0])) nearest.push_back(tier);
    }
    if (nearest.empty()) return entry->second;
    for (const int tier : nearest)
      machine_.builder().send(store ? device(rank) : tier, store ? tier : device(rank), 1 / real(count_of(nearest)));
    Traffic traffic = machine_.builder().finish();
    for (const int tier : nearest) traffic.load.push_back({tier_links_[tier], 1 / real(count_of(nearest))});
    return entry->second = {add_load(std::move(traffic.load)), traffic.latency + memory_of(nearest[0])->latency};
  }

  const Part* memory_of(int number) {
    const Part& part = machine_.network().device(number);
    return part.kind == Kind::Memory ? &part : part.kind == Kind::Cpu ? part.memory : nullptr;
  }

  /// A tier's own bandwidth is one more link, which reads and writes share.
  void find_tiers() {
    tier_links_[-1] = -1;
    graph_.resources.emplace_back("memory tier");
    for (int number = 0; number < machine_.network().device_count(); ++number) {
      const Part* memory = memory_of(number);
      if (memory == nullptr || machine_.network().speed(number) == 0) continue;
      tier_links_[number] = static_cast<int>(graph_.links.size());
      graph_.links.push_back(
          {memory->bandwidth.value * machine_.network().speed(number), static_cast<int>(graph_.resources.size()) - 1});
    }
  }

  Time compute_time(int rank, int index, const Device& own) const {
    const TraceNode& node = trace_.ranks[rank].nodes[index];
    const bool counted = node.flops.value > 0 || node.bytes.value > 0;
    const bool timed = node.duration.value > 0;
    if (settings_.timing == TraceTiming::Recorded && counted && !timed) {
      fail(Code::DataFile, {}, text("{} has counts, but no recorded duration", trace_.describe(rank, index)),
           "use `compute = flop_counts`");
    }
    if (settings_.timing == TraceTiming::FlopCounts && timed && !counted) {
      fail(Code::DataFile, {},
           text("{} has a recorded duration, but no `num_ops` or `tensor_size`", trace_.describe(rank, index)),
           "leave `compute` out");
    }
    if (!counted || (timed && settings_.timing != TraceTiming::FlopCounts)) return node.duration / own.clock;
    if (node.flops.value > 0 && !own.has(settings_.dtype)) {
      fail(Code::Dtype, {},
           text("{} counts operations in {}, but `{}` has {}", trace_.describe(rank, index),
                dtype_name(settings_.dtype), own.name, own.dtypes()),
           "set the workload's `dtype`");
    }
    if (own.bandwidth.value == 0)
      fail(Code::MissingField, {}, text("`{}` needs a `memory` to run {}", own.name, trace_.describe(rank, index)));
    return stream_time(own, node.flops, node.bytes * width_, settings_.dtype);
  }

  void add_rank(int rank) {
    const Device& own = machine_.device(device(rank));
    const std::vector<TraceNode>& nodes = trace_.ranks[rank].nodes;
    std::vector<int>& tasks = tasks_.emplace_back();
    tasks.reserve(nodes.size());
    for (int index = 0; index < count_of(nodes); ++index) {
      const TraceNode& node = nodes[index];
      const Bytes bytes = node.bytes * width_;
      if (own.capacity.value > 0 && bytes > own.capacity && node.sort != Sort::Host) {
        fail(Code::OutOfMemory, {},
             text("{} has an operand of {}, but `{}` has {}", trace_.describe(rank, index), show(bytes), own.name,
                  show(own.capacity)));
      }
      const auto on = [&](Lane lane, Time duration) {
        return Task{.duration = duration,
                    .stream = rank * kLanes + lane,
                    .activity = lane,
                    .track = rank * kLanes + lane,
                    .label = node.name};
      };
      Task task = on(kSends, {});
      task.stream = -1;
      switch (node.sort) {
        case Sort::Collective: tasks.push_back(spans_[matching_.joint[rank][index]].second); continue;
        case Sort::Compute: task = on(kCompute, compute_time(rank, index, own)); break;
        case Sort::Host: task = on(kHost, node.duration); break;
        case Sort::Recorded: task = on(kSends, node.duration); break;
        case Sort::Load:
        case Sort::Store: {
          const Path& way = tier_path(rank, node.sort == Sort::Store);
          if (way.load < 0 && own.bandwidth.value == 0)
            fail(Code::MissingField, {}, text("there is no memory for {} to use", trace_.describe(rank, index)));
          task = on(kCopy, way.load < 0 ? traffic_time(own, bytes) : way.delay);
          task.load = way.load;
          task.bytes = bytes;
          break;
        }
        case Sort::Send: {
          const Path& way = path(device(rank), device(node.peer));
          task.duration = way.delay;
          task.load = way.load;
          task.bytes = bytes;
          break;
        }
        default: break;
      }
      // A recorded duration already has whatever the kernel lost to other streams.
      const bool recorded = node.duration > Time{} && settings_.timing != TraceTiming::FlopCounts && task.load < 0;
      if (node.stream >= 0 && recorded) task.stream = -1;
      tasks.push_back(graph_.add(task));
    }
  }

  int first_task(int rank, int index) const {
    return trace_.ranks[rank].nodes[index].sort == Sort::Collective ? spans_[matching_.joint[rank][index]].first
                                                                    : tasks_[rank][index];
  }

  void add_dependencies(int rank) {
    const RankTrace& own = trace_.ranks[rank];
    for (int index = 0; index < count_of(own.nodes); ++index) {
      const int task = first_task(rank, index);
      for (const int before : own.before(own.nodes[index])) graph_.wait(task, tasks_[rank][before]);
      if (own.nodes[index].sort != Sort::Receive) continue;
      const NodeRef send = matching_.messages[matching_.joint[rank][index]];
      graph_.wait(task, tasks_[send.rank][send.node]);
    }
  }

  /// The time in which any of its streams computes.
  Time computing(int rank) const {
    const std::vector<TraceNode>& nodes = trace_.ranks[rank].nodes;
    std::vector<std::pair<double, double>> busy;
    for (int index = 0; index < count_of(nodes); ++index) {
      const Replay::Span& span = result_.timeline.replay.spans[tasks_[rank][index]];
      if (nodes[index].sort == Sort::Compute) busy.emplace_back(span.start, span.finish);
    }
    std::ranges::sort(busy);
    Time sum;
    double until = 0;
    for (const auto& [start, finish] : busy) {
      sum += Time{std::max(0.0, finish - std::max(start, until))};
      until = std::max(until, finish);
    }
    return sum;
  }

  Bytes high_water(int rank) const {
    const std::vector<Replay::Span>& spans = result_.timeline.replay.spans;
    const std::vector<TraceNode>& nodes = trace_.ranks[rank].nodes;
    std::vector<std::pair<double, double>> changes;
    double most = 0;
    for (int index = 0; index < count_of(nodes); ++index) {
      const double bytes = nodes[index].sort == Sort::Host ? 0 : nodes[index].bytes.value;
      const double start = spans[first_task(rank, index)].start;
      const double finish = spans[tasks_[rank][index]].finish;
      most = std::max(most, bytes);
      if (bytes > 0 && finish > start) changes.insert(changes.end(), {{start, bytes}, {finish, -bytes}});
    }
    std::ranges::sort(changes);
    double held = 0;
    for (const auto& [time, change] : changes) most = std::max(most, held += change);
    return {most * width_};
  }

  const Trace& trace_;
  Machine& machine_;
  const TraceSettings& settings_;
  TraceReplay result_;
  TaskGraph& graph_;
  const Calibration& calibration_;
  double width_;
  Matching matching_;
  std::vector<std::optional<Communicator>> communicators_;
  llvm::DenseMap<Hash, Phases> priced_;
  llvm::DenseMap<const Traffic*, int> loads_;
  llvm::DenseMap<std::pair<int, int>, Path> paths_;
  std::map<int, Path> tier_paths_;
  std::map<int, int> tier_links_;
  std::vector<std::pair<int, int>> spans_;  ///< by collective: its first and last task
  std::vector<std::vector<int>> tasks_;     ///< by rank and node: its last task
};

}  // namespace

TraceReplay replay_trace(const Trace& trace, Machine& machine, const TraceSettings& settings) {
  return Replayer(trace, machine, settings).run();
}

}  // namespace xhs::runtime
