#include "runtime/workloads/serving/fleet.h"

#include <numeric>

namespace xhs::runtime::serving {

std::shared_ptr<const KvTransfer> connect_pools(Machine& machine, const Pool& prefill, const Pool& decode) {
  constexpr Count kFewest = 4;  // replicas in a cell, so that routing still has a choice
  KvTransfer kv_transfer{std::gcd(prefill.replicas(), decode.replicas())};
  const Count all = prefill.replicas() + decode.replicas();
  // A trace is replayed whole, unless there would be too many ways.
  if (decode.pricer->service().log != nullptr && all <= 2 * kLargestCell) kv_transfer.cells = 1;
  for (const Count common = kv_transfer.cells;
       kv_transfer.cells > 1 && (common % kv_transfer.cells != 0 || all / kv_transfer.cells < kFewest);)
    --kv_transfer.cells;
  const Count senders = prefill.replicas() / kv_transfer.cells;
  const Count receivers = decode.replicas() / kv_transfer.cells;
  const Calibration& calibration = decode.pricer->device().calibration;
  const Service& service = decode.pricer->service();

  // One copy of attention holds a request on each side. A receiver gets all that it keeps, even where others keep it
  // too.
  const Count from = prefill.layout().tp * prefill.layout().pp;
  const Count to = decode.layout().tp * decode.layout().pp;
  const Count streams = std::max(from, to);
  const double copies = service.model.latent ? real(decode.layout().tp)
                                             : std::max(1.0, ratio(decode.layout().tp, service.model.kv_heads));
  const auto holder = [](const Pool& pool, Count replica, Count copy, Count index) {
    const Layout& layout = pool.layout();
    return pool.devices[replica * layout.width() + index / layout.tp * layout.stage_width() +
                        copy % layout.attention_dp() * layout.tp + index % layout.tp];
  };
  const Count turns = std::max(prefill.layout().attention_dp(), decode.layout().attention_dp());
  const auto send = [&](Count sender, Count receiver, double share) {
    for (Count turn = 0; turn < turns; ++turn) {
      for (Count i = 0; i < streams; ++i)
        machine.builder().send(holder(prefill, sender, turn, i * from / streams),
                               holder(decode, receiver, turn, i * to / streams),
                               share * copies / real(streams * turns));
    }
  };

  TaskGraph graph;
  add_links(graph, machine.network(), calibration);
  std::vector<double> seconds(graph.links.size());
  for (Count pair = 0; pair < senders * receivers; ++pair) {
    for (Count cell = 0; cell < kv_transfer.cells; ++cell)
      send(cell * senders + pair / receivers, cell * receivers + pair % receivers, 1);
    Traffic traffic = machine.builder().finish();
    kv_transfer.latencies.push_back(traffic.longest.value);
    kv_transfer.alone += traffic.transfer_time(Bytes{1}, calibration).value / real(senders * receivers);
    for (const LinkShare& use : traffic.load) seconds[use.link] += use.share / graph.links[use.link].capacity;
    kv_transfer.loads.push_back(std::move(traffic.load));
  }
  kv_transfer.together =
      seconds.empty() ? 0 : std::ranges::max(seconds) / real(senders * receivers * kv_transfer.cells);
  drop_slack_links(kv_transfer.loads, graph.links);
  for (const GraphLink& link : graph.links) kv_transfer.capacities.push_back(link.capacity);
  return std::make_shared<const KvTransfer>(std::move(kv_transfer));
}

}  // namespace xhs::runtime::serving
