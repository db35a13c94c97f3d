#include "runtime/simulator/memory_tier.h"

#include <limits>
#include <map>

#include "ir/support/text.h"
#include "runtime/cost/collective.h"

namespace xhs::runtime {

MemoryTier find_memory_tier(Machine& machine, const std::vector<int>& devices, const OffloadTarget& target, Location at,
                            bool pooled) {
  passes::Network& network = machine.network();
  const bool host = target.host;
  constexpr double kEndless = std::numeric_limits<double>::infinity();
  MemoryTier tier{{host, host ? "" : target.memory->name}, {kEndless}, {}, {kEndless}};

  // The devices of a node share its tiers in order; in a node without one, they share all of the system's.
  std::map<int, std::vector<int>> tiers_of_node;
  std::vector<int> everywhere;
  for (int device = 0; device < network.device_count(); ++device) {
    const Part& candidate = network.device(device);
    if (host ? candidate.kind != Kind::Cpu || candidate.memory == nullptr : &candidate != target.memory) continue;
    if (network.speed(device) == 0) continue;
    tiers_of_node[network.node(device)].push_back(device);
    everywhere.push_back(device);
  }
  if (everywhere.empty())
    fail(Code::Plan, at,
         text("the system has no {} to offload to", host ? "CPU with memory" : text("`{}`", tier.name.memory)));
  std::map<int, Count> users;
  std::vector<std::pair<int, int>> pairs;
  Count rank = 0;
  for (const Group& node : partition(devices, [&](int device) { return network.node(device); })) {
    const std::vector<int>& own = tiers_of_node[network.node(node[0])];
    for (std::size_t i = 0; i < node.size(); ++i, ++rank) {
      const int chosen =
          own.empty() ? everywhere[rank * count_of(everywhere) / count_of(devices)] : own[i * own.size() / node.size()];
      pairs.emplace_back(node[i], chosen);
      ++users[chosen];
    }
  }
  const std::size_t shift = pooled ? pairs.size() / 2 : 0;
  for (std::size_t i = 0; i < pairs.size(); ++i)
    machine.builder().send(pairs[i].first, pairs[(i + shift) % pairs.size()].second, 1);
  tier.link =
      Bytes{1} / machine.builder().finish().transfer_time(Bytes{1}, machine.device(devices.front()).calibration);
  for (const auto& [device, count] : users) {
    const Part& memory = host ? *network.device(device).memory : network.device(device);
    tier.capacity = std::min(tier.capacity, memory.capacity / real(count));
    tier.memory = std::min(tier.memory, memory.bandwidth * network.speed(device) / real(count));
  }
  return tier;
}

}  // namespace xhs::runtime
