// A topology.conf says which nodes share a leaf or a block, and nothing of their hardware or of the links above them.
#include <algorithm>
#include <numeric>

#include "tools/importer/formats.h"

namespace xhs::tools::importer {
namespace {

using frontend::SlurmTopology;

// The library's templates that a spec is made of.
constexpr const char* kDomainRack = "nvl";
constexpr const char* kDomainAccelerator = "gb200";
constexpr const char* kSwitchForPort = "switch_for";
constexpr const char* kRacksOfServers = "racks_of";

std::string origin_of(const SlurmTopology& topology, Count nodes) {
  const std::string groups = counted(count_of(topology.groups), topology.blocks ? "block" : "group");
  return text("Imported from a topology.conf: {} in {}{}.", counted(nodes, "node"), groups,
              topology.blocks
                  ? ""
                  : text(", under {} on {}", counted(topology.switches, "switch"), counted(topology.levels, "level")));
}

/// `[18] * 7 + [16]`, over several lines if it is long.
std::string run_lengths(const std::vector<Count>& sizes) {
  constexpr std::size_t kShortestRun = 4;
  std::vector<std::string> terms;
  std::vector<std::string> single;
  const auto close_list = [&] {
    if (!single.empty()) terms.push_back(text("[{}]", join(single)));
    single.clear();
  };
  for (auto first = sizes.begin(); first != sizes.end();) {
    const auto end = std::find_if(first, sizes.end(), [&](Count size) { return size != *first; });
    if (static_cast<std::size_t>(end - first) >= kShortestRun) {
      close_list();
      terms.push_back(text("[{}] * {}", *first, end - first));
    } else {
      single.insert(single.end(), end - first, text("{}", *first));
    }
    first = end;
  }
  close_list();
  return join(terms, " + ");
}

void add_network_params(Draft& draft, const std::string& first_port) {
  draft.assume("network_switch", text("{}({})", draft.use(kSwitchForPort), first_port), "the switches");
  draft.assume("oversubscription", "1.0", "a leaf's links down over its links up");
}

/// Each block is a rack whose accelerators are one scale-up domain.
Draft as_racks(const SlurmTopology& topology, Count nodes, const std::string& accelerator, Library& library) {
  constexpr Count kMostRuns = 200;
  Draft draft(library, origin_of(topology, nodes) + " Each block is a rack.");
  accelerator.empty() ? draft.assume("gpu", draft.use(kDomainAccelerator), "the accelerator")
                      : draft.given("gpu", draft.use(accelerator));
  draft.assume("network_card", draft.use(kUsualNic), "the NIC beside each accelerator");
  add_network_params(draft, text("({}(1, gpu, network_card).servers.nics.net)[0]", kDomainRack));
  std::vector<Count> sizes = topology.groups;
  if (std::ranges::count(run_lengths(sizes), '+') > kMostRuns) {
    std::ranges::sort(sizes, std::greater<>());
    draft.add_caveat("the racks stand in the order of their sizes, and not in that of the file");
  }
  draft.declare(text("let block_nodes = {}\n", run_lengths(sizes)));
  draft.declare(text(R"(cluster imported {{
part racks = [{}(trays = nodes, gpu = gpu, nic = network_card) for nodes in block_nodes]
let rails = len(racks[0].servers[0].nics.net)
fabric scale_out = fat_tree(switch = network_switch, oversubscription = oversubscription, rails = rails) over racks.servers.nics.net
}})",
                     draft.use(kDomainRack)));
  draft.set_system("imported");
  return draft;
}

/// `server` is an expression over the names in `used`.
Draft as_tree(const SlurmTopology& topology, Count nodes, const std::string& server,
              const std::vector<std::string>& used, bool server_given, Library& library) {
  const auto [fewest, most] = std::ranges::minmax(topology.groups);
  Draft draft(library, origin_of(topology, nodes));
  for (const std::string& name : used) draft.use(name);
  server_given ? draft.given("server", server) : draft.assume("server", server, "the nodes");
  add_network_params(draft, "(server.nics.net)[0]");
  draft.assume("per_rack", "2", "the nodes in a rack");
  const bool has_rails = topology.rails > 1;
  if (!has_rails) draft.assume("leaf_per_nic", "true", "whether each NIC of a node has a leaf of its own");
  draft.given("nodes", text("{}", nodes));
  draft.given("nodes_per_leaf", text("{}", most));

  if (std::any_of(topology.groups.begin(), topology.groups.end() - 1,
                  [&, full = most](Count size) { return size < full; }))
    draft.add_caveat(text("the file's {} {} have {} to {} nodes; the spec fills {} with {} each",
                          topology.groups.size(), topology.blocks ? "blocks" : "leaves", fewest, most,
                          ceil_div(nodes, most), most));
  if (topology.rails == 0) draft.add_caveat("some nodes are under several leaves, and each counts at its first");
  if (topology.islands > 1)
    draft.add_caveat(text("no switch joins the file's {} trees, and the spec makes them one", topology.islands));
  if (topology.blocks) draft.add_caveat("the blocks are taken for leaves, and not for scale-up domains");

  draft.declare(text(R"(let rails = {}
let leaf_ports = ceil(nodes_per_leaf * len(server.nics.net) / rails)

/// It gets more ports if a leaf needs them.
switch leaf_switch: network_switch {{
port net[max(len(network_switch.net), leaf_ports + ceil(leaf_ports / oversubscription))] = network_switch.net[0]
}}

cluster imported {{
part racks = {}(server, nodes, per_rack)
fabric scale_out = fat_tree(switch = leaf_switch, oversubscription = oversubscription, rails = rails, leaf_ports = leaf_ports) over racks.servers.nics.net
}})",
                     has_rails ? text("{}", topology.rails) : "if leaf_per_nic then len(server.nics.net) else 1",
                     draft.use(kRacksOfServers)));
  draft.set_system("imported");
  return draft;
}

bool holds(const Part& node, const std::string& accelerator) {
  return std::ranges::any_of(occurrences(node),
                             [&](const Occurrence& inner) { return inner.part->name == accelerator; });
}

}  // namespace

Draft from_slurm(const SlurmTopology& topology, const std::string& device, Library& library) {
  const Count nodes = std::accumulate(topology.groups.begin(), topology.groups.end(), Count{0});
  const bool is_server = library.part(device, Kind::Node) != nullptr;
  // The first of these that is legal is taken.
  std::vector<Draft> drafts;
  if (topology.blocks && !is_server) drafts.push_back(as_racks(topology, nodes, device, library));
  if (device.empty() || is_server) {
    const std::string server = is_server ? device : kUsualServer;
    drafts.push_back(as_tree(topology, nodes, server, {server}, is_server, library));
  } else {
    const std::vector<const Part*> servers = library.parts_beside(device, Kind::Node);
    for (const Part* server : servers) {
      if (holds(*server, device))
        drafts.push_back(as_tree(topology, nodes, server->name, {server->name}, false, library));
    }
    for (const Part* server : servers)
      drafts.push_back(
          as_tree(topology, nodes, text("{}(gpu = {})", server->name, device), {server->name, device}, false, library));
  }
  std::string first_fault = "the library has no node for it";
  for (Draft& draft : drafts) {
    const std::optional<std::string> fault = library.first_fault(draft.write());
    if (!fault || (device.empty() && &draft == &drafts.back())) return std::move(draft);
    if (&draft == drafts.data()) first_fault = *fault;
  }
  fail(Code::Usage, {}, text("no cluster of `{}` can be made from this file: {}", device, first_fault),
       "name a node that has `nics` with `net` ports; `xhsc --list node` shows them");
}

}  // namespace xhs::tools::importer
