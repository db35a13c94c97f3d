#include "runtime/workloads/serving/traffic.h"

#include "runtime/simulator/arrangement.h"

namespace xhs::runtime::serving {
namespace {

/// A transfer of so many bytes, and then a rest until the period ends.
std::shared_ptr<const Timeline> round_of(Machine& machine, const Calibration& calibration, const Traffic& traffic,
                                         Bytes bytes, Time period) {
  Timeline timeline{{.loads = {traffic.load}, .activities = {"traffic"}, .tracks = {"replicas"}}};
  TaskGraph& graph = timeline.graph;
  add_links(graph, machine.network(), calibration);
  const int sent = graph.add({.bytes = bytes, .load = 0});
  graph.add({.duration = std::max(Time{}, period - traffic.transfer_time(bytes, calibration))}, {sent});
  drop_slack_links(graph);
  timeline.replay = replay(graph);
  return std::make_shared<const Timeline>(std::move(timeline));
}

/// Each device exchanges as much with its peer in each other domain of its replica.
Traffic between_domains(Machine& machine, const Pool& pool) {
  const Count width = pool.layout().width();
  for (auto first = pool.devices.begin(); width > 1 && first != pool.devices.end(); first += width) {
    const std::vector<Group> domains = domains_of(machine, Group(first, first + width));
    for (const Group& from : domains) {
      for (const Group& to : domains) {
        for (std::size_t place = 0; &from != &to && place < from.size(); ++place)
          machine.builder().send(from[place], to[place % to.size()], 1);
      }
    }
  }
  return machine.builder().finish();
}

}  // namespace

void add_traffic(Machine& machine, const OperatingPoint& point, std::vector<Round>& rounds) {
  const Fleet& fleet = point.fleet;
  const Metrics& metrics = point.metrics;
  const Calibration& calibration = fleet.main.device().calibration;
  // All of a pool's time in communication is taken to be such traffic at full rate, which is an upper bound.
  const auto add_iterations = [&](const Pool& pool, const Shares& busy, Time period, Round::Delays delays) {
    const Traffic traffic = between_domains(machine, pool);
    const Time sending = period * (busy.parts[kCommunication] / busy.total());
    if (traffic.load.empty() || !(sending > Time{})) return;
    const Bytes bytes{sending / traffic.transfer_time(Bytes{1}, calibration)};
    rounds.push_back({round_of(machine, calibration, traffic, bytes, period), delays});
  };
  add_iterations(fleet.main, metrics.busy, metrics.tpot > Time{} ? metrics.tpot : metrics.ttft,
                 Round::Delays::Everything);
  if (!fleet.prefill) return;
  add_iterations(*fleet.prefill, metrics.prefill_busy, metrics.ttft, Round::Delays::FirstToken);
  const Time between_caches = real(fleet.prefill->replicas()) / metrics.requests_per_s;
  if (const Traffic caches = caches_at_once(machine, *fleet.prefill, fleet.main); !caches.load.empty())
    rounds.push_back({round_of(machine, calibration, caches, fleet.cache_of(metrics.input), between_caches),
                      Round::Delays::FirstToken});
}

}  // namespace xhs::runtime::serving
