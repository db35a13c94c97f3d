// Slurm's topology.conf: blocks where scale-up domains span nodes, and otherwise the tree of switches.
#include <algorithm>

#include "passes/hardware/routing/network.h"
#include "tools/emit/emit.h"
#include "tools/emit/wires.h"

namespace xhs::tools {
namespace {

/// `node[0001-0032,0040]`, from ascending numbers that start at 0.
std::string host_list(std::string_view prefix, const std::vector<Count>& numbers, Count all) {
  const std::size_t width = text("{}", all).size();
  const auto padded = [&](Count number) { return text("{:0{}}", number + 1, width); };
  if (numbers.size() == 1) return text("{}{}", prefix, padded(numbers[0]));
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? padded(numbers[first]) : padded(numbers[first]) + '-' + padded(numbers[last]));
  }
  return text("{}[{}]", prefix, join(ranges, ","));
}

/// The members of each distinct key, in the order of the first of them.
template <class Key>
std::vector<std::vector<Count>> grouped_by(const std::vector<Key>& keys) {
  std::map<Key, std::size_t> places;
  std::vector<std::vector<Count>> groups;
  for (Count member = 0; member < count_of(keys); ++member) {
    const auto [place, added] = places.try_emplace(keys[member], groups.size());
    if (added) groups.emplace_back();
    groups[place->second].push_back(member);
  }
  return groups;
}

class TopologyFile {
 public:
  explicit TopologyFile(passes::BuiltSystem system) : system_(system), network_(system.totals, system.root) {
    for (int device = 0; device < network_.device_count(); ++device) {
      if (network_.device(device).is_processor() && nodes_.try_emplace(network_.node(device), count_of(nodes_)).second)
        domains_.push_back(network_.domain(device));
    }
    // A node's CPUs may come before the accelerators that tie it to others.
    for (int device = 0; device < network_.device_count(); ++device) {
      if (network_.device(device).kind == Kind::Accelerator)
        domains_[nodes_[network_.node(device)]] = network_.domain(device);
    }
    if (nodes_.empty()) throw Failure(fault_in(system.root, Code::Unsupported, "the system has no node for Slurm"));
  }

  std::string write() {
    const std::vector<std::vector<Count>> blocks = grouped_by(domains_);
    const bool spanning = blocks.size() < nodes_.size();
    return text("# {}, numbered in the order of the spec. In slurm.conf: TopologyPlugin=topology/{}\n{}",
                counted(count_of(nodes_), "node"), spanning ? "block" : "tree",
                spanning ? as_blocks(blocks) : as_tree());
  }

 private:
  /// A node's leaf, the groups of leaves around that, and last its fabric.
  using Ancestry = std::vector<std::pair<Count, Count>>;

  std::string as_blocks(const std::vector<std::vector<Count>>& blocks) const {
    std::string out;
    std::size_t smallest = nodes_.size();
    for (Count i = 0; i < count_of(blocks); ++i) {
      out += text("BlockName={} Nodes={}\n", host_list("block", {i}, count_of(blocks)),
                  host_list("node", blocks[i], count_of(nodes_)));
      if (blocks[i].size() > 1) smallest = std::min(smallest, blocks[i].size());
    }
    return out + text("BlockSizes={}\n", smallest);
  }

  /// A node goes by its first port in the innermost fabric that has it, so the leaves of its rails count as one.
  void trace(const Part& container, Count first_device) {
    if (!container.is_container() || container.kind <= Kind::Node) return;
    Count device = first_device;
    for (const Slice& slice : container.parts.slices) {
      const Count each = system_.totals.census(*slice.part).devices;
      for (Count i = 0; i < slice.count && each > 0; ++i, device += each) trace(*slice.part, device);
    }
    for (const Fabric& fabric : container.fabrics) {
      const Count id = ++fabrics_;
      const FabricWires expanded = wires_of(fabric, system_.totals);
      for (const Wire& wire : expanded.wires) {
        if (wire.a.at_switch || !wire.b.at_switch) continue;
        const auto node = nodes_.find(network_.node(static_cast<int>(first_device + wire.a.number)));
        if (node == nodes_.end() || !ancestries_[node->second].empty()) continue;
        // All the switches of `switched` serve every device.
        Ancestry ancestry = {{id, fabric.topology.kind == TopologyKind::Switched ? 0 : wire.b.number}};
        for (const Count group : expanded.switches[wire.b.number].groups) ancestry.emplace_back(id, group);
        ancestry.emplace_back(id, -1);
        ancestries_[node->second] = std::move(ancestry);
      }
    }
  }

  std::string as_tree() {
    ancestries_.resize(nodes_.size());
    trace(system_.root, 0);
    std::string out;
    std::vector<Ancestry> members = ancestries_;
    std::string beneath = "node";
    for (std::size_t level = 0, written = 0; level == 0 || members.size() > 1; ++level) {
      Ancestry keys;
      for (const Ancestry& ancestry : members)
        keys.push_back(level < ancestry.size() ? ancestry[level] : Ancestry::value_type());
      const std::vector<std::vector<Count>> groups = grouped_by(keys);
      if (level > 0 && groups.size() == members.size()) continue;
      const std::string name = written == 0   ? "leaf"
                               : written == 1 ? "spine"
                               : written == 2 ? "core"
                                              : text("level{}_", written + 1);
      std::vector<Ancestry> above;
      for (const std::vector<Count>& group : groups) {
        out += text("SwitchName={} {}={}\n", host_list(name, {count_of(above)}, count_of(groups)),
                    level == 0 ? "Nodes" : "Switches", host_list(beneath, group, count_of(members)));
        above.push_back(members[group[0]]);
      }
      members = std::move(above);
      beneath = name;
      ++written;
    }
    return out;
  }

  passes::BuiltSystem system_;
  passes::Network network_;
  std::map<int, Count> nodes_;  ///< the number of each that has a processor, by its first device
  // By that number.
  std::vector<int> domains_;
  std::vector<Ancestry> ancestries_;
  Count fabrics_ = 0;
};

}  // namespace

std::string slurm_topology(passes::BuiltSystem system) {
  need_listable(system);
  return TopologyFile(system).write();
}

}  // namespace xhs::tools
