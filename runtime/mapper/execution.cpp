#include "runtime/mapper/execution.h"

#include <algorithm>

#include "runtime/cost/collective.h"

namespace xhs::runtime::mapper {
namespace {

struct Copy {
  int output;
  int device;
  int sent;     ///< the node that moves its bytes
  int arrived;  ///< and the one that ends when they are there
  int next;     ///< of the same output
};

struct LiveCollective {
  const Dag::Exchange* exchange = nullptr;
  Group group;
  int last = -1;  ///< its last node, once it has any
};

/// How transfers that meet on a link divide it.
enum class LinkModel : std::uint8_t {
  Flows,   ///< max-min fairly, on every link of their routes
  Queues,  ///< one after the other, on the tightest link of each half of their routes
};

/// Each start or end of a flow moves the rates of all that it is connected to, which for a crowd of them takes minutes.
LinkModel link_model_for(const Problem& problem, const Schedule& schedule) {
  constexpr Count kMostFlows = 20'000;
  const Dag& dag = problem.dag;
  if (!dag.exchanges.empty() || dag.edges() <= kMostFlows) return LinkModel::Flows;
  Count transfers = 0;
  std::vector<int> last_sent(problem.platform.size(), -1);
  for (int output = 0; output < count_of(dag.outputs) && transfers <= kMostFlows; ++output) {
    last_sent[schedule.devices[dag.outputs[output].task]] = output;
    for (const int reader : dag.readers(output))
      transfers += std::exchange(last_sent[schedule.devices[reader]], output) != output ? 1 : 0;
  }
  return transfers > kMostFlows ? LinkModel::Queues : LinkModel::Flows;
}

class Executor {
 public:
  /// With a `lead`, an input is sent no sooner than so many tasks before its reader.
  Executor(const Problem& problem, const Schedule& schedule, ReplayPolicy policy, LinkModel links, int lead)
      : dag_(problem.dag),
        platform_(problem.platform),
        queues_(links == LinkModel::Queues),
        first_copy_(dag_.outputs.size(), -1),
        execution_{schedule.devices, std::vector<int>(dag_.size())} {
    TaskGraph& graph = execution_.timeline.graph;
    graph.activities = dag_.kinds;
    graph.activities.emplace_back("latency");
    graph.activities.emplace_back("transfer");
    std::vector<std::vector<int>> turns(platform_.size());
    find_collectives();
    for (const int task : schedule.order) {
      const int device = execution_.devices[task];
      if (const auto sum = collective_of_sum_.find(task); sum != collective_of_sum_.end()) {
        add_sum(task, *sum->second);
        continue;
      }
      std::vector<int>& earlier = turns[device];
      const int node = graph.add({.duration = {problem.time(task, platform_.kind_of(device))},
                                  .stream = dag_.shares_devices ? -1 : device,
                                  .activity = dag_.tasks[task].kind,
                                  .track = device},
                                 {policy.strict && !earlier.empty() && !dag_.shares_devices ? earlier.back() : -1});
      if (dag_.shares_devices) {
        for (const int before : schedule.after[task]) graph.wait(node, execution_.nodes[before]);
      }
      execution_.nodes[task] = node;
      const int gate = lead > 0 && count_of(earlier) >= lead ? earlier[earlier.size() - lead] : -1;
      for (const int input : dag_.inputs(task)) graph.wait(node, arrival(input, device, gate));
      earlier.push_back(node);
      if (policy.staggered) send_round(task);
    }
    graph.links = platform_.network().links;
    graph.resources = platform_.network().resources;
    for (GraphLink& link : graph.links) link.contended = link.contended && !queues_;
    drop_slack_links(graph);
    execution_.timeline.replay = replay(graph);
    measure_memory();
  }

  Execution take() { return std::move(execution_); }

 private:
  /// The node that ends when an output is on a device. Transfers that leave by one link queue for it in the order of
  /// these calls.
  int arrival(int output, int device, int gate) {
    TaskGraph& graph = execution_.timeline.graph;
    const auto [source, bytes] = dag_.outputs[output];
    const int from = execution_.devices[source];
    if (from == device || bytes == 0) return execution_.nodes[source];
    for (int copy = first_copy_[output]; copy >= 0; copy = copies_[copy].next) {
      if (copies_[copy].device == device) return copies_[copy].arrived;
    }
    if (LiveCollective* collective = collective_carrying(output)) {
      const int end = collective_of_sum_.contains(source) ? execution_.nodes[source] : last_node(*collective);
      return add_copy(output, device, end, end);
    }
    const Way way = platform_.way(from, device);
    const auto [load, new_load] = loads_.try_emplace(way.load, static_cast<int>(graph.loads.size()));
    if (new_load) graph.loads.push_back(platform_.network().loads[way.load]);
    const int stream = stream_of(from, way.links[0]);
    const int latency = static_cast<int>(dag_.kinds.size());
    const int sent = graph.add({.bytes = {bytes},
                                .load = load->second,
                                .stream = stream,
                                .activity = latency + 1,
                                .track = platform_.size() + from},
                               {execution_.nodes[source], gate});
    const int received = !queues_ || way.links[1] < 0 ? -1
                                                      : graph.add({.duration = {bytes * way.link_per_byte[1]},
                                                                   .stream = stream_of(from, way.links[1]),
                                                                   .activity = latency + 1,
                                                                   .track = platform_.size() + from},
                                                                  {execution_.nodes[source], gate});
    const int arrived =
        way.latency > 0 || received >= 0
            ? graph.add({.duration = {way.latency}, .activity = latency, .track = platform_.size() + from},
                        {sent, received})
            : sent;
    return add_copy(output, device, sent, arrived);
  }

  /// Flows queue only behind those of their own sender.
  int stream_of(int sender, int link) {
    if (link < 0) return -1;
    return streams_.try_emplace({queues_ ? 0 : sender, link}, platform_.size() + static_cast<int>(streams_.size()))
        .first->second;
  }

  int add_copy(int output, int device, int sent, int arrived) {
    copies_.push_back(
        {output, device, sent, arrived, std::exchange(first_copy_[output], static_cast<int>(copies_.size()))});
    ++execution_.transfers;
    execution_.bytes_sent += dag_.outputs[output].bytes;
    return arrived;
  }

  Group devices_of(const std::vector<int>& tasks) const {
    Group devices;
    for (const int task : tasks) devices.push_back(platform_.number(execution_.devices[task]));
    std::ranges::sort(devices);
    devices.erase(std::ranges::unique(devices).begin(), devices.end());
    return devices;
  }

  /// An exchange whose receivers are where its senders are runs as a library's collective: from when the last sender
  /// is ready, and in step. Tasks on one device sum their buffers there first.
  void find_collectives() {
    for (const Dag::Exchange& exchange : dag_.exchanges) {
      Group group = devices_of(exchange.senders);
      const bool one_each = group.size() == exchange.senders.size() && group.size() == exchange.receivers.size();
      const bool suits = exchange.op == Collective::AllReduce || (one_each && exchange.op != Collective::Broadcast);
      if (!suits || group.size() < 2 || group != devices_of(exchange.receivers)) continue;
      LiveCollective& live = collectives_[exchange.end_output] = {&exchange, std::move(group)};
      for (std::size_t i = 0; i < exchange.sums.size(); ++i) {
        execution_.devices[exchange.sums[i]] = execution_.devices[exchange.senders[i]];
        collective_of_sum_[exchange.sums[i]] = &live;
      }
    }
  }

  LiveCollective* collective_carrying(int output) {
    const auto next = collectives_.upper_bound(output);
    return next != collectives_.end() && next->second.exchange->first_output <= output ? &next->second : nullptr;
  }

  /// All of its senders must have their nodes.
  int last_node(LiveCollective& collective) {
    if (collective.last >= 0) return collective.last;
    TaskGraph& graph = execution_.timeline.graph;
    const Dag::Exchange& exchange = *collective.exchange;
    const int transfer = static_cast<int>(dag_.kinds.size()) + 1;
    const int track = platform_.size() + execution_.devices[exchange.senders.front()];
    collective.last = graph.add({.activity = transfer, .track = track});
    for (const int sender : exchange.senders) graph.wait(collective.last, execution_.nodes[sender]);
    Machine& machine = platform_.machine();
    Communicator communicator(machine.builder(), {collective.group}, true);
    Phases phases;
    communicator.price(exchange.op, exchange.size, machine.device(collective.group.front()).calibration,
                       Algorithm::Fastest, &phases);
    for (const Phase& phase : phases) {
      const auto load = static_cast<int>(graph.loads.size());
      graph.loads.push_back(phase.traffic->load);
      collective.last = graph.add({phase.delay, phase.bytes, load, -1, transfer, track}, {collective.last});
    }
    return collective.last;
  }

  void add_sum(int task, LiveCollective& collective) {
    const int device = execution_.devices[task];
    execution_.nodes[task] =
        execution_.timeline.graph.add({.activity = dag_.tasks[task].kind, .track = device}, {last_node(collective)});
    for (const int input : dag_.inputs(task)) arrival(input, device, -1);
  }

  void send_round(int task) {
    std::vector<std::pair<int, int>> sends;
    const int from = execution_.devices[task];
    for (const int output : dag_.outputs_of(task)) {
      if (collective_carrying(output) != nullptr) continue;
      for (const int reader : dag_.readers(output))
        sends.emplace_back((execution_.devices[reader] - from + platform_.size()) % platform_.size(), output);
    }
    std::ranges::sort(sends);
    for (const auto& [distance, output] : sends) arrival(output, (from + distance) % platform_.size(), -1);
  }

  /// An output takes room from the start of the task or the transfer that makes it until its last use on that device.
  void measure_memory() {
    const std::vector<Replay::Span>& spans = execution_.timeline.replay.spans;
    std::vector<std::vector<std::pair<double, double>>> changes(platform_.size());
    std::vector<double> used(platform_.size());
    const auto hold = [&](int device, double bytes, double from, double until) {
      if (bytes > 0) changes[device].insert(changes[device].end(), {{from, bytes}, {until, -bytes}});
    };
    for (int task = 0; task < dag_.size(); ++task) {
      used[execution_.devices[task]] += dag_.tasks[task].holds;
      hold(execution_.devices[task], dag_.tasks[task].working, execution_.span(task).start,
           execution_.span(task).finish);
    }
    std::vector<double> last_use(platform_.size());
    for (int output = 0; output < count_of(dag_.outputs); ++output) {
      const auto [source, bytes] = dag_.outputs[output];
      const int home = execution_.devices[source];
      for (const int reader : dag_.readers(output)) last_use[execution_.devices[reader]] = 0;
      last_use[home] = execution_.span(source).finish;
      for (const int reader : dag_.readers(output))
        last_use[execution_.devices[reader]] =
            std::max(last_use[execution_.devices[reader]], execution_.span(reader).finish);
      for (int next = first_copy_[output]; next >= 0; next = copies_[next].next) {
        const Copy& copy = copies_[next];
        hold(copy.device, bytes, spans[copy.sent].start, last_use[copy.device]);
        last_use[home] = std::max(last_use[home], spans[copy.sent].finish);
      }
      hold(home, bytes, execution_.span(source).start, last_use[home]);
    }
    for (int device = 0; device < platform_.size(); ++device) {
      std::ranges::sort(changes[device]);
      double peak = used[device];
      for (const auto& [time, bytes] : changes[device]) peak = std::max(peak, used[device] += bytes);
      execution_.peak_memory = std::max(execution_.peak_memory, peak);
      if (const double fullness = peak / platform_.capacity(platform_.kind_of(device));
          fullness > execution_.fullness) {
        execution_.fullness = fullness;
        execution_.fullest = device;
      }
    }
  }

  const Dag& dag_;
  Platform& platform_;
  bool queues_;
  std::vector<int> first_copy_;
  std::vector<Copy> copies_;
  llvm::DenseMap<int, int> loads_;
  llvm::DenseMap<std::pair<int, int>, int> streams_;

  std::map<int, LiveCollective> collectives_;  ///< by the end of their outputs
  llvm::DenseMap<int, LiveCollective*> collective_of_sum_;
  Execution execution_;
};

}  // namespace

Execution execute(const Problem& problem, const Schedule& schedule, ReplayPolicy policy) {
  const auto run = [&](LinkModel links) {
    Execution execution = Executor(problem, schedule, policy, links, 0).take();
    for (const int lead : {8, 2, 1}) {
      if (!execution.fits()) execution = Executor(problem, schedule, {.strict = true}, links, lead).take();
    }
    return execution;
  };
  if (link_model_for(problem, schedule) == LinkModel::Flows) return run(LinkModel::Flows);
  Execution queued = run(LinkModel::Queues);
  // Queues do not see a link in the middle of a route that many share.
  const ByName<double> busy = link_utilisation(queued.timeline.graph, queued.timeline.replay);
  const bool overloads =
      std::ranges::any_of(busy, [](const Named<double>& fabric) { return !at_most(fabric.value, 1); });
  return overloads ? run(LinkModel::Flows) : std::move(queued);
}

}  // namespace xhs::runtime::mapper
