#include "runtime/workloads/serving/fleet.h"

#include <algorithm>
#include <numeric>

namespace xhs::runtime::serving {
namespace {

/// The most equal cells that both pools divide into.
Count count_cells(const Pool& prefill, const Pool& decode) {
  constexpr Count kFewest = 4;  // replicas in a cell, so that routing still has a choice
  const Count replicas = prefill.replicas() + decode.replicas();
  // A trace is replayed whole, unless there would be too many pairs.
  if (decode.service().log != nullptr && replicas <= 2 * kLargestCell) return 1;
  const Count common = std::gcd(prefill.replicas(), decode.replicas());
  Count cells = common;
  while (cells > 1 && (common % cells != 0 || replicas / cells < kFewest)) --cells;
  return cells;
}

/// One of the tp x pp devices of a replica's data-parallel attention group.
int cache_holder(const Pool& pool, Count replica, Count group, Count index) {
  const Layout& layout = pool.layout();
  const Count stage = index / layout.tp;
  const Count in_stage = group % layout.attention_dp * layout.cp * layout.tp + index % layout.tp;
  return pool.devices[replica * layout.width() + stage * layout.stage_width() + in_stage];
}

/// One byte of a request's cache. On each side one attention group holds the request, and the groups take turns.
void send_cache(TrafficBuilder& builder, const Pool& prefill, Count sender, const Pool& decode, Count receiver,
                double share = 1) {
  const Service& service = decode.service();
  const Count from = prefill.layout().tp * prefill.layout().pp;
  const Count to = decode.layout().tp * decode.layout().pp;
  const Count streams = std::max(from, to);
  const Count turns = std::max(prefill.layout().attention_dp, decode.layout().attention_dp);
  // A receiver gets all that it keeps, even where others keep it too.
  const Count tp = decode.layout().tp;
  const Bytes whole = kept_bytes(decode.pricer->blocks(), service.lengths.input, 1);
  const Bytes each = kept_bytes(decode.pricer->blocks(), service.lengths.input, tp);
  const double copies = whole > Bytes{} ? real(tp) * each / whole : 1;
  for (Count turn = 0; turn < turns; ++turn) {
    for (Count stream = 0; stream < streams; ++stream) {
      builder.send(cache_holder(prefill, sender, turn, stream * from / streams),
                   cache_holder(decode, receiver, turn, stream * to / streams), share * copies / real(streams * turns));
    }
  }
}

}  // namespace

std::shared_ptr<const KvTransfer> connect_pools(Machine& machine, const Pool& prefill, const Pool& decode,
                                                Links links) {
  const Calibration& calibration = decode.device().calibration;
  KvTransfer transfer{.cells = links == Links::Own ? count_cells(prefill, decode) : 1,
                      .links = links_of(machine.network(), calibration)};
  const Count senders = prefill.replicas() / transfer.cells;
  const Count receivers = decode.replicas() / transfer.cells;
  const Count pairs = senders * receivers;
  std::vector<TimePerByte> busy(transfer.links.size());  // by link, while every pair sends
  for (Count pair = 0; pair < pairs; ++pair) {
    for (Count cell = 0; cell < transfer.cells; ++cell)
      send_cache(machine.builder(), prefill, cell * senders + pair / receivers, decode,
                 cell * receivers + pair % receivers);
    Traffic traffic = machine.builder().finish();
    transfer.latencies.push_back(traffic.longest);
    transfer.alone += traffic.transfer_time(Bytes{1}, calibration) / Bytes{1} / real(pairs);
    for (const LinkShare& use : traffic.load)
      busy[use.link] += use.share / Bandwidth{transfer.links[use.link].capacity};
    transfer.loads.push_back(std::move(traffic.load));
  }
  if (!busy.empty()) transfer.together = std::ranges::max(busy) / real(pairs * transfer.cells);
  if (links == Links::Own) drop_slack_links(transfer.loads, transfer.links);
  return std::make_shared<const KvTransfer>(std::move(transfer));
}

Traffic caches_at_once(Machine& machine, const Pool& prefill, const Pool& decode) {
  const Count pairs = std::max(prefill.replicas(), decode.replicas());
  for (Count pair = 0; pair < pairs; ++pair)
    send_cache(machine.builder(), prefill, pair % prefill.replicas(), decode, pair % decode.replicas(),
               ratio(prefill.replicas(), pairs));
  return machine.builder().finish();
}

std::vector<int> Fleet::devices() const {
  std::vector<int> all = main.devices;
  if (prefill) all.insert(all.end(), prefill->devices.begin(), prefill->devices.end());
  return all;
}

}  // namespace xhs::runtime::serving
