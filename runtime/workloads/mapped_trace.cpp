#include "runtime/workloads/mapped_trace.h"

#include <algorithm>

#include "runtime/cost/collective.h"

namespace xhs::runtime {

std::shared_ptr<const Trace> in_bytes(const std::shared_ptr<const Trace>& trace, double width) {
  if (!trace->counts_elements) return trace;
  auto copy = std::make_shared<Trace>(*trace);
  copy->counts_elements = false;
  for (RankTrace& rank : copy->ranks) {
    for (TraceNode& node : rank.nodes) node.bytes = node.bytes * width;
  }
  return copy;
}

MappedTrace map_trace(std::shared_ptr<const Trace> trace, Machine& machine, std::span<const int> devices) {
  const Device& first = machine.device(devices[0]);
  MappedTrace mapped{std::move(trace),
                     {},
                     first.has(Dtype::Bf16) ? first.peak(Dtype::Bf16) : std::ranges::max(first.rated),
                     first.bandwidth};
  const Count all = count_of(devices);
  const std::vector<Group> domains =
      partition({devices.begin(), devices.end()}, [&](int device) { return machine.network().domain(device); });
  const bool regular =
      std::ranges::all_of(domains, [&](const Group& domain) { return domain.size() == domains[0].size(); });
  const Count inner = regular ? count_of(domains[0]) : 1;
  for (const auto& [stride, ranks] : {std::pair(Count{1}, inner), std::pair(inner, all / inner)}) {
    if (ranks == 1) continue;
    for (Count rank = 0; rank < all; ++rank) {
      const Count place = rank / stride % ranks;
      machine.builder().send(devices[rank], devices[rank + ((place + 1) % ranks - place) * stride], 1);
    }
    const Traffic traffic = machine.builder().finish();
    mapped.dimensions.push_back(
        {ranks, Bytes{1} / traffic.transfer_time(Bytes{1}, first.calibration), traffic.step_time(first.calibration)});
  }
  return mapped;
}

}  // namespace xhs::runtime
