// The matrix of `nvidia-smi topo -m` gives a server's NVLinks and the shape of its PCIe tree, but no model and no rate.
#include <llvm/ADT/IntEqClasses.h>

#include <algorithm>

#include "tools/importer/formats.h"

namespace xhs::tools::importer {
namespace {

using frontend::GpuMatrix;
using Reach = GpuMatrix::Reach;

// The library's templates that a spec is made of.
constexpr const char* kBridge = "pcie_switch";
constexpr const char* kSlot = "pcie_slot";

Count scale_up_ports(const Part& accelerator) {
  const auto list = std::ranges::find(accelerator.ports.slices, "scale_up", &Slice::name);
  return list == accelerator.ports.slices.end() ? 0 : list->count;
}

class Server {
 public:
  Server(const GpuMatrix& matrix, Library& library)
      : matrix_(matrix),
        size_(count_of(matrix.cells)),
        library_(library),
        draft_(library, text("Imported from `nvidia-smi topo -m`: a server of {} and {}.", counted(matrix.gpus, "GPU"),
                             counted(size_ - matrix.gpus, "NIC"))) {
    for (Count a = 0; a < matrix.gpus; ++a) {
      Count own = 0;
      for (Count b = 0; b < matrix.gpus; ++b) {
        own += matrix.cells[a][b].nvlinks;
        all_alike_ = all_alike_ && (a == b || matrix.cells[a][b].nvlinks == matrix.cells[0][1].nvlinks);
      }
      most_links_ = std::max(most_links_, own);
    }
    all_alike_ = all_alike_ && matrix.gpus > 2 && most_links_ > 0;
  }

  Draft write(const std::string& device) && {
    const Part& gpu = device.empty() ? usual_gpu() : *library_.part(device, Kind::Accelerator);
    // Behind switches, a cell counts all of a GPU's links, and not those to one other.
    const bool switched = all_alike_ && most_links_ > scale_up_ports(gpu);
    const Count needed = switched ? matrix_.cells[0][1].nvlinks : most_links_;
    if (needed > scale_up_ports(gpu) && !device.empty())
      fail(Code::Usage, {},
           text("the matrix has {} on a GPU, and `{}` has {}", counted(needed, "NVLink"), device, scale_up_ports(gpu)));
    device.empty() ? draft_.assume("gpu", draft_.use(gpu.name), "the GPUs, and so the rates of NVLink and PCIe")
                   : draft_.given("gpu", draft_.use(gpu.name));
    std::string body = text("part gpus[{}] = gpu\n", matrix_.gpus);
    if (size_ > matrix_.gpus) {
      draft_.assume("network_card", draft_.use(kUsualNic), "the NICs");
      body += text("part nics[{}] = network_card\n", size_ - matrix_.gpus);
    }
    draft_.assume("host_cpu", draft_.use(kUsualCpu), "the CPU of each NUMA node");
    body += pcie_tree();
    body += nvlinks(switched, needed);
    draft_.declare(text("node server(gpu: accelerator, host_cpu: cpu) {{\n{}}}", body));
    draft_.set_system("server(gpu, host_cpu)");
    return std::move(draft_);
  }

 private:
  enum List : std::uint8_t { Gpus, Nics, Cpus, Bridges, Host, Down, Up, Slots, Peers, ScaleUp };

  /// The first whose NVLinks are as many as the matrix shows, or failing that the one with fewest to spare.
  const Part& usual_gpu() {
    const auto misfit = [&](const Part* gpu) {
      const Count ports = scale_up_ports(*gpu);
      const Count needed = all_alike_ && most_links_ > ports ? matrix_.cells[0][1].nvlinks : most_links_;
      return std::pair(ports < needed, std::abs(ports - needed));
    };
    return *std::ranges::min(library_.parts_beside(kUsualAccelerator, Kind::Accelerator), {}, misfit);
  }

  ComponentPath host_port(Count device) const {
    return {device < matrix_.gpus ? frontend::PathStep{Gpus, device} : frontend::PathStep{Nics, device - matrix_.gpus},
            {Host, 0}};
  }

  /// The devices under each bridge; one that is alone hangs from its CPU.
  std::vector<std::vector<Count>> bridge_groups() const {
    llvm::IntEqClasses joined(size_);
    for (Count a = 0; a < size_; ++a) {
      for (Count b = 0; b < a; ++b) {
        if (matrix_.cells[a][b].reach == Reach::Bridges) joined.join(a, b);
      }
    }
    joined.compress();
    std::vector<std::vector<Count>> groups(joined.getNumClasses());
    for (Count device = 0; device < size_; ++device) groups[joined[device]].push_back(device);
    return groups;
  }

  /// Where NVLinks hide the way between two GPUs, their cores tell.
  bool apart(Count a, Count b) const {
    const bool by_cores = matrix_.cells[a][b].nvlinks > 0 && matrix_.affinities[a] != matrix_.affinities[b];
    return by_cores || matrix_.cells[a][b].reach == Reach::System;
  }

  /// The NUMA node of each group: the first that holds nothing from which it is apart.
  std::vector<Count> numa_nodes(const std::vector<std::vector<Count>>& groups) const {
    std::vector<std::vector<Count>> nodes;
    std::vector<Count> numbers;
    for (const std::vector<Count>& group : groups) {
      const auto fits = [&](const std::vector<Count>& node) {
        return std::ranges::none_of(
            node, [&](Count a) { return std::ranges::any_of(group, [&](Count b) { return apart(a, b); }); });
      };
      const Count number = numbers.emplace_back(std::ranges::find_if(nodes, fits) - nodes.begin());
      if (number == count_of(nodes)) nodes.emplace_back();
      nodes[number].insert(nodes[number].end(), group.begin(), group.end());
    }
    return numbers;
  }

  std::string pcie_tree() {
    const std::vector<std::vector<Count>> groups = bridge_groups();
    const std::vector<Count> numa = numa_nodes(groups);
    cpus_ = std::ranges::max(numa) + 1;
    std::vector<Count> slots(cpus_);
    std::map<ComponentPath, ComponentPath> upstream;
    for (std::size_t g = 0; g < groups.size(); ++g) {
      const std::vector<Count>& group = groups[g];
      const ComponentPath slot = {{Cpus, numa[g]}, {Slots, slots[numa[g]]++}};
      if (group.size() == 1) {
        upstream[host_port(group[0])] = slot;
        continue;
      }
      for (Count i = 0; i < count_of(group); ++i) upstream[host_port(group[i])] = {{Bridges, bridges_}, {Down, i}};
      upstream[{{Bridges, bridges_++}, {Up, 0}}] = slot;
      bridge_ports_ = std::max(bridge_ports_, count_of(group));
    }
    slots_ = std::ranges::max(slots);
    const std::string peers = cpus_ > 1 ? text("; port peer[{}] = host_cpu.peer", cpus_ - 1) : "";
    std::string out = text("part cpus[{}] = host_cpu with {{ port pcie[{}] = gpu.host{} }}\n", cpus_, slots_, peers);
    if (bridges_ > 0)
      out += text("part bridges[{}] = {}(gpu.host, {})\n", bridges_, draft_.use(kBridge), bridge_ports_);
    out += links(upstream, text(" with {{ cable = {} }}", draft_.use(kSlot)));
    std::map<ComponentPath, ComponentPath> between_cpus;
    for (Count a = 0; a < cpus_; ++a) {
      for (Count b = a + 1; b < cpus_; ++b) between_cpus[{{Cpus, a}, {Peers, b - 1}}] = {{Cpus, b}, {Peers, a}};
    }
    return out + links(between_cpus, "");
  }

  std::string nvlinks(bool switched, Count needed) {
    const std::string ports = text("gpus.scale_up[0..<{}]", needed);
    if (switched) {
      draft_.assume("nvswitch_latency", "100 ns", "the time through an NVSwitch");
      draft_.declare(text(
          "/// All of the NVSwitches as one.\nswitch nvswitches(gpu: accelerator) {{\nport net[{}] = gpu.scale_up[0]\n"
          "latency = nvswitch_latency\nin_network_reduce = gpu.usual_wiring == reducing_switches\n}}\n",
          needed * matrix_.gpus));
      return text("fabric scale_up = switched(nvswitches(gpu)) over {}\n", ports);
    }
    if (all_alike_) return text("fabric scale_up = full_mesh() over {}\n", ports);
    std::vector<Count> used(matrix_.gpus);
    std::map<ComponentPath, ComponentPath> pairs;
    for (Count a = 0; a < matrix_.gpus; ++a) {
      for (Count b = a + 1; b < matrix_.gpus; ++b) {
        for (Count i = 0; i < matrix_.cells[a][b].nvlinks; ++i)
          pairs[{{Gpus, a}, {ScaleUp, used[a]++}}] = {{Gpus, b}, {ScaleUp, used[b]++}};
      }
    }
    return links(pairs, "");
  }

  std::string links(const std::map<ComponentPath, ComponentPath>& pairs, const std::string& ending) const {
    // Another `gpu` may have more NVLinks, so a slice of them is never taken for all.
    const std::vector<ListName> lists = {{"gpus", matrix_.gpus},
                                         {"nics", size_ - matrix_.gpus},
                                         {"cpus", cpus_},
                                         {"bridges", bridges_},
                                         {"host", 1},
                                         {"down", bridge_ports_},
                                         {"up", 1},
                                         {"pcie", slots_},
                                         {"peer", cpus_ - 1},
                                         {"scale_up", 0}};
    std::vector<ComponentPath> near;
    std::vector<ComponentPath> far;
    for (const auto& [a, b] : pairs) {
      near.push_back(a);
      far.push_back(b);
    }
    return links_between(
        near, far, [&](const ComponentPath& path) { return std::vector{lists[path[0].list], lists[path[1].list]}; },
        ending);
  }

  const GpuMatrix& matrix_;
  Count size_;
  Library& library_;
  Draft draft_;
  bool all_alike_ = true;  ///< over two GPUs, and every pair has the same NVLinks
  Count most_links_ = 0;   ///< the largest sum of a row
  Count cpus_ = 0;
  Count slots_ = 0;  ///< of a CPU
  Count bridges_ = 0;
  Count bridge_ports_ = 0;
};

}  // namespace

Draft from_matrix(const GpuMatrix& matrix, const std::string& device, Library& library) {
  return Server(matrix, library).write(device);
}

}  // namespace xhs::tools::importer
