#include "runtime/workloads/serving/cells.h"

#include <llvm/ADT/DenseSet.h>

#include <algorithm>

namespace xhs::runtime::serving {
namespace {

template <class Key>
std::vector<Group> divide_by(const Group& devices, Key key) {
  std::map<Hash, int> numbers;
  return partition(devices, [&](int device) {
    return numbers.try_emplace(key(device), static_cast<int>(numbers.size())).first->second;
  });
}

/// Equal for replicas whose devices are in the same conditions, and share nodes, domains and lines in the same way.
Hash shape_of(passes::Network& network, std::span<const int> replica) {
  Hash shape = 0;
  int before = replica.front();
  for (const int device : replica) {
    // Where a domain is one switch, it does not matter which of its nodes a replica has.
    const bool crosses_node = network.has_direct_links() && network.node(device) != network.node(before);
    shape = mix(mix(shape, network.condition(device)), crosses_node ? 1 : 0);
    shape = mix(shape, network.domain(device) == network.domain(before) ? 1 : 0);
    shape = mix(shape, network.site(device) == network.site(before) ? 1 : 0);
    for (int axis = 0; axis < network.torus_axes(); ++axis)
      shape = mix(shape, network.line(axis, device) == network.line(axis, before) ? 1 : 0);
    before = device;
  }
  return shape;
}

}  // namespace

std::vector<std::vector<Group>> divisions_into_cells(Machine& machine, const Group& devices) {
  passes::Network& network = machine.network();
  const Merit merit = [](const Device& device) { return std::pair(device.bandwidth.value, device.capacity.value); };
  const Group arranged = arrange(machine, devices, merit);
  const auto part = [&](int device) -> Hash { return reinterpret_cast<std::uintptr_t>(&network.device(device)); };
  llvm::DenseMap<int, Hash> makes;
  llvm::DenseMap<int, Hash> sound_makes;
  llvm::DenseMap<int, Count> sizes;
  llvm::DenseMap<int, Count> sound_sizes;
  for (Group& domain : domains_of(machine, arranged)) {
    const int number = network.domain(domain.front());
    makes[number] = make_of(machine, domain);
    sizes[number] = count_of(domain);
    std::erase_if(domain, [&](int device) { return network.impaired(device); });
    sound_makes[number] = make_of(machine, domain);
    sound_sizes[number] = count_of(domain);
  }

  std::vector<std::vector<Group>> divisions;
  const auto add = [&](auto key) {
    std::vector<Group> cells = divide_by(arranged, [&](int device) { return mix(part(device), key(device)); });
    if (std::ranges::count(divisions, cells) == 0) divisions.push_back(std::move(cells));
  };
  add([&](int device) { return makes[network.domain(device)]; });
  add([&](int device) {
    return network.impaired(device) ? network.condition(device) : sound_makes[network.domain(device)];
  });
  add([&](int device) { return network.impaired(device) ? 1 : 0; });
  add([&](int device) { return mix(makes[network.domain(device)], sizes[network.domain(device)]); });
  add([&](int device) {
    const int domain = network.domain(device);
    return network.impaired(device) ? network.condition(device) : mix(sound_makes[domain], sound_sizes[domain]);
  });
  add([](int) { return 0; });
  return divisions;
}

Group slots(Machine& machine, const Group& devices, Count width) {
  Group taken;
  for (const Group& site : partition(devices, [&](int device) { return machine.network().site(device); })) {
    Group own = in_multiples(machine, site, width);
    if (own.empty()) own.assign(site.begin(), site.end() - count_of(site) % width);
    taken.insert(taken.end(), own.begin(), own.end());
  }
  return taken;
}

Group slots_of_unequal_stages(Machine& machine, const Group& devices, Count stage_width, Count stages) {
  const std::vector<Group> kinds =
      divide_by(devices, [&](int device) -> Hash { return reinterpret_cast<std::uintptr_t>(&machine.device(device)); });
  for (Count replicas = count_of(devices) / (stage_width * stages); replicas > 0; --replicas) {
    Group taken;
    for (Count replica = 0; replica < replicas; ++replica) {
      Count wanted = stages;
      for (const Group& kind : kinds) {
        const Count own = std::min(wanted, count_of(kind) / (replicas * stage_width));
        taken.insert(taken.end(), kind.begin() + replica * own * stage_width,
                     kind.begin() + (replica + 1) * own * stage_width);
        wanted -= own;
      }
    }
    if (count_of(taken) == replicas * stages * stage_width) return taken;
  }
  return {};
}

Group sample_of_runs(Machine& machine, std::span<const int> devices, Count width, Count neighbours) {
  llvm::DenseSet<Hash> shapes;
  Group sample;
  for (Count first = 0; first + width <= count_of(devices); first += width) {
    const std::span<const int> run = devices.subspan(first, width);
    const bool new_shape = shapes.insert(shape_of(machine.network(), run) >> 1).second;
    if (new_shape || first + width <= neighbours) sample.insert(sample.end(), run.begin(), run.end());
  }
  return sample;
}

}  // namespace xhs::runtime::serving
