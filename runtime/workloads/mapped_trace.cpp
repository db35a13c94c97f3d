#include "runtime/workloads/mapped_trace.h"

#include <algorithm>
#include <numeric>

#include "runtime/cost/collective.h"
#include "runtime/cost/operation.h"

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

std::shared_ptr<const Trace> trace_program(const ops::Program& program, const Device& device, int ranks) {
  TraceBuilder trace(ranks);
  std::vector<int> world(ranks);
  std::iota(world.begin(), world.end(), 0);
  for (const int rank : world) {
    int last = -1;
    ops::for_each_node(program, [&](const ops::Node& node) {
      if (const auto* collective = std::get_if<ops::Collective>(&node.op)) {
        last = trace.collective(rank, collective->kind, collective->size, world, {last});
      } else if (const auto* send = std::get_if<ops::Send>(&node.op)) {
        if (ranks == 1) return;
        trace.send(rank, (rank + 1) % ranks, send->size, 0, {last});
        last = trace.receive(rank, (rank + ranks - 1) % ranks, send->size, 0, {last});
      } else {
        last = trace.compute(rank, node.name, op_time(device, node.op), ops::flops_of(node.op),
                             ops::memory_traffic_of(node.op), {last});
      }
    });
  }
  return trace.finish();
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
