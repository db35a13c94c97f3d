// Each device of an InfraGraph becomes a template. Edges that form one of the topologies become a fabric, and the
// others links. InfraGraph has no ports, so each part gets those that its edges need.
#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include "ir/support/units.h"
#include "tools/importer/formats.h"
#include "tools/importer/graph_parts.h"
#include "tools/importer/recipes.h"

namespace xhs::tools::importer {
namespace {

using frontend::InfraGraph;
using Component = InfraGraph::Component;

bool mentions(const std::string& word, llvm::StringRef part) {
  return llvm::StringRef(word).contains_insensitive(part);
}

bool is_port(const Component& component) {
  return mentions(component.type, "port") || (component.type == "custom" && mentions(component.name, "port"));
}

/// Ports, slots and whatever else a file makes up only pass traffic on.
Kind kind_of(const Component& component) {
  const std::string& type = component.type;
  if (type == "xpu" || type == "npu" || type == "gpu") return Kind::Accelerator;
  if (type == "cpu") return Kind::Cpu;
  if (type == "memory") return Kind::Memory;
  return mentions(type, "nic") ? Kind::Nic : Kind::Switch;
}

struct Wire {
  ComponentPath a;  ///< each to a leaf
  ComponentPath b;
  int link = 0;
  Count lanes = 1;
  int protocol = 0;
};

struct FoundFabric {
  std::string name;
  Recipe recipe;
  std::vector<std::string> arguments;
  std::optional<Leaf> switch_part;
  std::vector<ComponentPath> places;
};

/// What a device of the file becomes.
struct Template {
  const InfraGraph::Device* device = nullptr;
  Kind kind = Kind::Node;
  bool acts_as_one = false;  ///< a switch or a card, whose inside is left out
  bool held_by_device = false;
  std::array<Count, 5> census{};  ///< its components at any depth, by kind from Accelerator to Switch
  Count ports = 0;

  // By component.
  std::map<int, Leaf> leaves;
  std::set<int> in_fabrics;
  std::set<int> wired_from_outside;
  std::vector<std::string> part_names;

  std::vector<Wire> wires;  ///< that no fabric has taken
  std::vector<FoundFabric> fabrics;
  std::vector<ComponentPath> near_ports;
  std::vector<ComponentPath> far_ports;
  std::string name;

  Count& has(Kind part) { return census[static_cast<int>(part) - static_cast<int>(Kind::Accelerator)]; }
  bool annotated() const { return device->annotations.find("kind") != nullptr; }
};

class GraphImport {
 public:
  GraphImport(const InfraGraph& graph, const std::string& device, Library& library)
      : graph_(graph),
        device_(device),
        draft_(library, text("Imported from the InfraGraph `{}`. Only parts of the library have prices and power.",
                             graph.devices.back().name)),
        parts_(draft_, library, device),
        templates_(graph.devices.size()) {}

  Draft write() && {
    for (const std::string& quirk : graph_.quirks) draft_.add_caveat(quirk);
    for (const InfraGraph::Device& device :
         std::span(graph_.devices).first(graph_.devices.size() - (graph_.has_instances ? 1 : 0))) {
      for (const Component& component : device.components) {
        if (component.device >= 0) templates_[component.device].held_by_device = true;
      }
    }
    for (std::size_t i = 0; i < templates_.size(); ++i) classify(templates_[i], graph_.devices[i]);
    const std::vector<Template*> containers = containers_in_use();
    for (Template* container : containers) collect_wires(*container);
    for (Template* container : containers) wire(*container);
    for (Template* container : containers) declare_parts(*container);
    for (Template* container : containers)
      container->name = draft_.name(text("{}_{}", container->device->name, kind_name(container->kind)));
    for (Template* container : containers) name_parts(*container);

    Template& whole = templates_.back();
    const std::vector<Component>& instances = whole.device->components;
    const bool only_one = graph_.has_instances && !whole.annotated() && instances.size() == 1 &&
                          instances[0].count == 1 && whole.device->edges.empty();
    for (Template* container : containers) {
      if (container != &whole || !only_one) declare(*container);
    }
    draft_.set_system(only_one ? expression_of(whole, 0) : whole.name);
    if (!device_.empty() && !parts_.used_device())
      draft_.add_caveat(text("`{}` is not used, since the file has no accelerator that it leaves unnamed", device_));
    return std::move(draft_);
  }

 private:
  // What each device is.

  void classify(Template& own, const InfraGraph::Device& device) {
    own.device = &device;
    const bool is_whole = &own == &templates_.back();
    Kind largest_inside = Kind::Package;
    for (int list = 0; list < count_of(device.components); ++list) {
      const Component& component = device.components[list];
      Leaf leaf{kind_of(component), component.name, component.description, &device.about(component.name)};
      if (component.device < 0) {
        (is_port(component) ? own.ports : own.has(leaf.kind)) += component.count;
        own.leaves[list] = std::move(leaf);
        continue;
      }
      Template& inner = templates_[component.device];
      const Component& first = inner.device->components[0];
      if (!inner.acts_as_one) {
        for (const auto [sum, more] : llvm::zip(own.census, inner.census))
          sum = std::min(sum + more * component.count, InfraGraph::kMostCopies);
        largest_inside = std::max(largest_inside, inner.kind);
        continue;
      }
      const bool wrapper = inner.device->components.size() == 1 && first.count == 1;
      const bool card = !(is_whole && graph_.has_instances) && inner.has(Kind::Switch) == 0;
      leaf.kind = wrapper ? kind_of(first) : card ? Kind::Nic : Kind::Switch;
      leaf.description = first.description;
      leaf.declared_ports = inner.ports > 0 ? inner.ports : inner.has(Kind::Nic);
      own.has(leaf.kind) += component.count;
      own.leaves[list] = std::move(leaf);
    }
    const bool computes = own.has(Kind::Accelerator) > 0;
    const bool single =
        device.components.size() == 1 && device.components[0].count == 1 && device.components[0].device < 0;
    // InfraGraph's own switches and NICs call their one chip a CPU.
    const bool forwards = !computes && own.has(Kind::Memory) == 0 && own.has(Kind::Cpu) <= (own.ports > 0 ? 1 : 0);
    own.acts_as_one = !is_whole && !own.annotated() && (single || (forwards && largest_inside == Kind::Package));

    const std::string kind = device.annotations.word("kind");
    if (llvm::is_contained(kKindNames, kind) && among(named<Kind>(kind), kContainers)) {
      own.kind = named<Kind>(kind);
    } else if (is_whole && graph_.has_instances) {
      own.kind = Kind::Cluster;
    } else if (largest_inside == Kind::Package && own.held_by_device && !(computes && own.has(Kind::Cpu) > 0)) {
      own.kind = Kind::Package;
    } else {
      own.kind = std::min(Kind::Cluster, static_cast<Kind>(static_cast<int>(largest_inside) + 1));
    }
  }

  /// Each after all that it holds.
  std::vector<Template*> containers_in_use() {
    std::set<Template*> used = {&templates_.back()};
    for (Template& each : llvm::reverse(templates_)) {
      for (int list = 0; used.contains(&each) && list < count_of(each.device->components); ++list) {
        if (!each.leaves.contains(list)) used.insert(&templates_[each.device->components[list].device]);
      }
    }
    return {used.begin(), used.end()};
  }

  /// The template that holds the leaf at the end of a path, or that its first `steps` steps lead to.
  Template& holder_of(Template& container, const ComponentPath& path, std::size_t steps) {
    Template* holder = &container;
    for (std::size_t i = 0; i < steps; ++i) holder = &templates_[holder->device->components[path[i].list].device];
    return *holder;
  }
  Leaf& leaf_at(Template& container, const ComponentPath& path) {
    return holder_of(container, path, path.size() - 1).leaves.at(path.back().list);
  }

  // Wires, and the fabrics that they form.

  ComponentPath up_to_leaf(Template& container, ComponentPath path) {
    std::size_t steps = 0;
    while (!holder_of(container, path, steps).leaves.contains(path[steps].list)) ++steps;
    if (steps > 0) holder_of(container, path, steps).wired_from_outside.insert(path[steps].list);
    path.resize(steps + 1);
    return path;
  }

  /// An edge among accelerators and their switches stands for a share of the accelerator's widest ports.
  Bandwidth usual_bandwidth(Template& container, int link) {
    constexpr Bandwidth kUsual{50e9};
    std::map<ComponentPath, Count> edges;
    for (const Wire& wire : container.wires) {
      if (wire.link != link) continue;
      for (const ComponentPath* end : {&wire.a, &wire.b}) {
        const Kind kind = leaf_at(container, *end).kind;
        if (kind != Kind::Accelerator && kind != Kind::Switch) return kUsual;
        if (kind == Kind::Accelerator) ++edges[*end];
      }
    }
    if (edges.empty() || mentions(container.device->links[link].name, "pci")) return kUsual;
    const std::vector<const Slice*> ports = widest_ports(parts_.stand_in(leaf_at(container, edges.begin()->first)));
    if (ports.empty()) return kUsual;
    return ports[0]->protocol->bandwidth * ratio(ports[0]->count, std::ranges::max(llvm::make_second_range(edges)));
  }

  static Count lanes_of(const frontend::Annotations& link) {
    constexpr Count kMostLanes = 4096;
    return link.find("lanes") != nullptr ? link.find("lanes")->whole(1, kMostLanes) : 1;
  }

  int protocol_of(Template& container, int list) {
    const InfraGraph::Link& link = container.device->links[list];
    const frontend::Annotations& annotations = container.device->about(link.name);
    const Bandwidth otherwise = link.bandwidth || link.gigatransfers ? Bandwidth{} : usual_bandwidth(container, list);
    return parts_.protocol_of(link, annotations, lanes_of(annotations), otherwise);
  }

  void collect_wires(Template& container) {
    const InfraGraph::Device& device = *container.device;
    for (const InfraGraph::Edge& edge : device.edges) {
      const frontend::Annotations& link = device.about(device.links[edge.link].name);
      Wire wire{up_to_leaf(container, edge.a), up_to_leaf(container, edge.b), edge.link, lanes_of(link)};
      lanes_ += wire.lanes;
      if (lanes_ > 2 * InfraGraph::kMostEdges)
        fail(Code::Limit, device.components[edge.a[0].list].at,
             text("a graph may have at most {} links", grouped(2 * InfraGraph::kMostEdges)));
      if (wire.a != wire.b) container.wires.push_back(std::move(wire));
    }
    std::map<int, int> protocols;
    for (Wire& wire : container.wires) {
      const auto [known, added] = protocols.try_emplace(wire.link);
      if (added) known->second = protocol_of(container, wire.link);
      wire.protocol = known->second;
    }
  }

  /// Gives each end its next free port, after those that earlier fabrics or inner containers took.
  class PortDealer {
   public:
    PortDealer(GraphImport& import, Template& container) : import_(import), container_(container) {}

    ComponentPath deal(ComponentPath leaf_path, int protocol) {
      Leaf& leaf = import_.leaf_at(container_, leaf_path);
      Count& needed = leaf.ports[protocol];
      const Count first = firsts_.try_emplace({&leaf, protocol}, needed).first->second;
      const Count index = first + used_[{leaf_path, protocol}]++;
      needed = std::max(needed, index + 1);
      leaf_path.push_back({protocol, index});
      return leaf_path;
    }

   private:
    GraphImport& import_;
    Template& container_;
    std::map<std::pair<const Leaf*, int>, Count> firsts_;
    std::map<std::pair<ComponentPath, int>, Count> used_;
  };

  /// Wires that may be one fabric, with the components that would be its switches.
  struct Candidate {
    std::string name;
    std::set<int> switches;
    std::function<bool(const Wire&)> takes;
    const frontend::Annotations* annotations = nullptr;

    bool is_switch(const ComponentPath& end) const { return end.size() == 1 && switches.contains(end[0].list); }
  };

  struct Survey {
    Network network;
    std::map<ComponentPath, std::vector<int>> endpoints;  ///< with the protocol of each of their ports
    std::set<int> endpoint_protocols;
    std::set<int> trunk_protocols;
    const Wire* first = nullptr;
  };

  Survey survey(Template& container, const Candidate& candidate) {
    Survey found;
    for (const Wire& wire : container.wires) {
      if (!candidate.takes(wire)) continue;
      if (found.first == nullptr) found.first = &wire;
      const bool trunk = candidate.is_switch(wire.a) && candidate.is_switch(wire.b);
      (trunk ? found.trunk_protocols : found.endpoint_protocols).insert(wire.protocol);
      for (const ComponentPath* end : {&wire.a, &wire.b}) {
        if (!candidate.is_switch(*end))
          found.endpoints[*end].insert(found.endpoints[*end].end(), wire.lanes, wire.protocol);
      }
    }
    std::map<ComponentPath, Count> vertices;
    std::map<ComponentPath, Count> nodes;
    for (const auto& [path, ports] : found.endpoints) {
      std::size_t steps = 0;
      while (steps < path.size() && holder_of(container, path, steps).kind > Kind::Node) ++steps;
      vertices[path] = found.network.endpoints();
      found.network.nodes.push_back(
          nodes.try_emplace({path.begin(), path.begin() + steps}, count_of(nodes)).first->second);
    }
    std::map<int, Count> first_switches;
    for (const int list : candidate.switches) {
      first_switches[list] = found.network.endpoints() + found.network.switches;
      found.network.switches += container.device->components[list].count;
    }
    const auto vertex = [&](const ComponentPath& end) {
      return candidate.is_switch(end) ? first_switches[end[0].list] + end[0].index : vertices[end];
    };
    for (const Wire& wire : container.wires) {
      if (candidate.takes(wire))
        found.network.edges.push_back(
            {std::min(vertex(wire.a), vertex(wire.b)), std::max(vertex(wire.a), vertex(wire.b)), wire.lanes});
    }
    return found;
  }

  /// The protocol of the switches' ports; nothing if the links' rates do not fit one.
  std::optional<int> trunk_of(Template& container, const Candidate& candidate, const Survey& found, Count breakout) {
    std::set<int> trunks = found.trunk_protocols;
    const std::vector<InfraGraph::Link>& links = container.device->links;
    const auto named = std::ranges::find(
        links, candidate.annotations != nullptr ? candidate.annotations->word("trunk") : "", &InfraGraph::Link::name);
    if (trunks.empty() && breakout > 1 && named != links.end())
      trunks.insert(protocol_of(container, static_cast<int>(named - links.begin())));
    const auto rate = [&](int protocol) { return parts_.protocol(protocol).bandwidth; };
    const int fastest = std::ranges::max(found.endpoint_protocols, {}, rate);
    if (trunks.empty()) trunks.insert(fastest);
    const bool splits = found.endpoint_protocols.size() == 1 && fastest != *trunks.begin();
    if (trunks.size() > 1 || (breakout > 1 && !splits) ||
        !at_most(rate(fastest) * real(breakout), rate(*trunks.begin())))
      return std::nullopt;
    return *trunks.begin();
  }

  std::string cables_for(const Survey& found, int trunk, Count breakout) {
    std::set<int> spoken = found.endpoint_protocols;
    spoken.insert(trunk);
    std::vector<std::string> names;
    names.reserve(spoken.size());
    for (const int protocol : spoken) names.push_back(parts_.protocol(protocol).name);
    const auto [known, added] = cables_.try_emplace(spoken);
    if (added) {
      known->second = draft_.name(parts_.protocol(trunk).name + "_cable");
      draft_.declare(text("cable {} {{ protocols = [{}] }}", known->second, join(names)));
    }
    return breakout == 1 ? known->second : text("{0}, {0} with {{ breakout = {1} }}", known->second, breakout);
  }

  /// A fabric takes each term of its `over` for other devices, and counts the rails of a node within one term.
  static bool can_be_selected(const Survey& found, const Recipe& recipe) {
    const TopologySettings& settings = recipe.settings;
    const bool has_rails = settings.rails > 1 || settings.planes > 1 || settings.kind == TopologyKind::RailOnly;
    std::map<Count, std::vector<ComponentPath>> of_node;
    for (const auto& [endpoint, node] : llvm::zip(found.endpoints, found.network.nodes)) {
      if (!llvm::all_equal(endpoint.second)) return false;
      of_node[node].push_back(endpoint.first);
    }
    return !has_rails ||
           std::ranges::all_of(of_node, [](const auto& node) { return fold_into_slices(node.second).size() == 1; });
  }

  bool make_fabric(Template& container, const Candidate& candidate) {
    const Survey found = survey(container, candidate);
    const bool shared_switches = std::ranges::any_of(candidate.switches, [&](int list) {
      return container.wired_from_outside.contains(list) || container.in_fabrics.contains(list);
    });
    const bool other_wires = std::ranges::any_of(container.wires, [&](const Wire& wire) {
      return !candidate.takes(wire) && (candidate.is_switch(wire.a) || candidate.is_switch(wire.b));
    });
    if (found.endpoints.size() < (candidate.annotations != nullptr ? 1 : 2) || shared_switches || other_wires)
      return false;
    std::optional<Recipe> recipe =
        candidate.annotations != nullptr ? annotated_recipe(*candidate.annotations) : std::nullopt;
    const Leaf* model = candidate.switches.empty() ? nullptr : &container.leaves.at(*candidate.switches.begin());
    if (!recipe || !recipe->builds(found.network))
      recipe = recognise(found.network, model != nullptr ? model->declared_ports : 0);
    const std::optional<int> trunk = recipe ? trunk_of(container, candidate, found, recipe->breakout) : std::nullopt;
    const bool ideal = recipe && recipe->settings.kind == TopologyKind::Ideal;
    const bool one_protocol = trunk && found.endpoint_protocols == std::set{*trunk};
    if (!trunk || (!one_protocol && (ideal || model == nullptr)) || !can_be_selected(found, *recipe)) return false;

    FoundFabric& fabric = container.fabrics.emplace_back(candidate.name, *recipe);
    if (ideal) {
      const std::string& link = parts_.protocol(*trunk).name;
      fabric.arguments = {text("bandwidth = {}.bandwidth", link), text("latency = 2 * {}.latency", link)};
    } else {
      const bool cabled = candidate.annotations != nullptr ? candidate.annotations->word("cabled") == "true"
                                                           : container.kind > Kind::Rack;
      fabric.arguments = {
          text("cables = [{}]", cabled || !one_protocol ? cables_for(found, *trunk, recipe->breakout) : "")};
      if (model != nullptr) fabric.switch_part.emplace(*model).ports = {{*trunk, recipe->radix}};
    }
    PortDealer dealer(*this, container);
    for (auto [path, ports] : found.endpoints) {
      if (ideal) fabric.places.push_back(path);
      if (model == nullptr) ports.resize(recipe->ports, *trunk);
      for (std::size_t i = 0; !ideal && i < ports.size(); ++i) fabric.places.push_back(dealer.deal(path, ports[i]));
    }
    container.in_fabrics.insert(candidate.switches.begin(), candidate.switches.end());
    std::erase_if(container.wires, candidate.takes);
    return true;
  }

  void find_annotated_fabrics(Template& container) {
    const InfraGraph::Device& device = *container.device;
    std::vector<std::string> fabric_of_link;
    std::vector<std::string> names;
    for (const InfraGraph::Link& link : device.links) {
      const std::string& name = fabric_of_link.emplace_back(device.about(link.name).word("fabric"));
      if (!name.empty() && !llvm::is_contained(names, name)) names.push_back(name);
    }
    for (const std::string& name : names) {
      Candidate candidate{
          name, {}, [&](const Wire& wire) { return fabric_of_link[wire.link] == name; }, &device.about(name)};
      for (const auto& [list, leaf] : container.leaves) {
        if (leaf.kind == Kind::Switch && leaf.annotations->word("fabric") == name) candidate.switches.insert(list);
      }
      if (!make_fabric(container, candidate))
        draft_.add_caveat(text("the edges of `{}` do not form the `{}` of its annotations, so they are single links",
                               name, device.about(name).word("topology")));
    }
  }

  void find_plain_fabrics(Template& container) {
    const InfraGraph::Device& device = *container.device;
    const auto is_a = [&](const ComponentPath& end, Kind kind) { return leaf_at(container, end).kind == kind; };
    const auto is_own_switch = [&](const ComponentPath& end) { return end.size() == 1 && is_a(end, Kind::Switch); };
    llvm::IntEqClasses joined(device.components.size());
    for (const Wire& wire : container.wires) {
      if (is_own_switch(wire.a) && is_own_switch(wire.b)) joined.join(wire.a[0].list, wire.b[0].list);
    }
    std::map<unsigned, std::set<int>> groups;
    for (const auto& [list, leaf] : container.leaves) {
      if (leaf.kind == Kind::Switch) groups[joined.findLeader(list)].insert(list);
    }
    for (const auto& [leader, switches] : groups) {
      Candidate candidate{"scale_up", switches};
      candidate.takes = [&](const Wire& wire) { return candidate.is_switch(wire.a) || candidate.is_switch(wire.b); };
      const bool of_accelerators = std::ranges::all_of(container.wires, [&](const Wire& wire) {
        const auto fits = [&](const ComponentPath& end) {
          return candidate.is_switch(end) || is_a(end, Kind::Accelerator);
        };
        return !candidate.takes(wire) || (fits(wire.a) && fits(wire.b));
      });
      if (!of_accelerators) candidate.name = "scale_out";
      if (of_accelerators || container.kind > Kind::Node) make_fabric(container, candidate);
    }
    for (int link = 0; link < count_of(device.links); ++link) {
      make_fabric(container, {"scale_up", {}, [&](const Wire& wire) {
                                return wire.link == link && is_a(wire.a, Kind::Accelerator) &&
                                       is_a(wire.b, Kind::Accelerator);
                              }});
    }
  }

  void wire(Template& container) {
    container.annotated() ? find_annotated_fabrics(container) : find_plain_fabrics(container);
    std::ranges::stable_sort(container.wires, {}, &Wire::link);
    PortDealer dealer(*this, container);
    for (const Wire& wire : container.wires) {
      for (Count lane = 0; lane < wire.lanes; ++lane) {
        container.near_ports.push_back(dealer.deal(wire.a, wire.protocol));
        container.far_ports.push_back(dealer.deal(wire.b, wire.protocol));
      }
    }
  }

  // The text.

  static bool is_part(const Template& container, int list) {
    return container.device->components[list].count > 0 && !container.in_fabrics.contains(list);
  }

  void declare_parts(Template& container) {
    for (auto& [list, leaf] : container.leaves) {
      if (is_part(container, list)) parts_.declare(leaf);
    }
    for (FoundFabric& fabric : container.fabrics) {
      if (!fabric.switch_part) continue;
      parts_.declare(*fabric.switch_part, true);
      fabric.arguments.insert(fabric.arguments.begin(), "switch = " + fabric.switch_part->declaration);
    }
  }

  void name_parts(Template& container) {
    UniqueNames names;
    const auto take = [&](const std::string& wanted) {
      std::string name = names.take(wanted);
      while (draft_.hides(name, container.kind)) name = names.take(wanted + 's');
      return name;
    };
    for (FoundFabric& fabric : container.fabrics) fabric.name = take(fabric.name);
    for (const Component& component : container.device->components) {
      const std::string list = container.device->about(component.name).word("list");
      container.part_names.push_back(take(list.empty() ? component.name : list));
    }
  }

  std::string expression_of(Template& container, int list) {
    return container.leaves.contains(list) ? container.leaves.at(list).declaration
                                           : templates_[container.device->components[list].device].name;
  }

  std::vector<ListName> lists_along(Template& container, const ComponentPath& path) {
    std::vector<ListName> lists;
    Template* holder = &container;
    for (std::size_t i = 0; i < path.size(); ++i) {
      const Component& component = holder->device->components[path[i].list];
      lists.push_back({holder->part_names[path[i].list], component.count});
      if (!holder->leaves.contains(path[i].list)) {
        holder = &templates_[component.device];
        continue;
      }
      if (i + 1 < path.size()) lists.push_back(holder->leaves.at(path[i].list).lists.at(path[i + 1].list));
      break;
    }
    return lists;
  }

  /// What sets the lengths of cables, where it is not the default.
  static std::string floor_of(const Template& container) {
    std::string out;
    for (const auto& [field, dimension, usual] : {std::tuple("height", Height::kDimension, 0.0),
                                                  {"racks_per_row", {}, 0},
                                                  {"rack_pitch", Length::kDimension, 0.6},
                                                  {"row_pitch", Length::kDimension, 2.4}}) {
      const frontend::YamlNode* value = container.device->annotations.find(field);
      if (value != nullptr && !about(value->number(), usual))
        out += text("{} = {}\n", field, show_exactly(value->number(), dimension));
    }
    return out;
  }

  void declare(Template& container) {
    const Lists lists = [&](const ComponentPath& path) { return lists_along(container, path); };
    std::string body;
    for (int list = 0; list < count_of(container.part_names); ++list) {
      if (is_part(container, list))
        body += text("part {}[{}] = {}\n", container.part_names[list], container.device->components[list].count,
                     expression_of(container, list));
    }
    body += links_between(container.near_ports, container.far_ports, lists);
    for (const FoundFabric& fabric : container.fabrics)
      body += text("fabric {} = {} over {}", fabric.name, fabric.recipe.write(fabric.arguments),
                   selection_of(fabric.places, lists));
    draft_.declare(text("\n{} {} {{\n{}{}}}", kind_name(container.kind), container.name, body, floor_of(container)));
  }

  const InfraGraph& graph_;
  const std::string& device_;
  Draft draft_;
  GraphParts parts_;
  std::vector<Template> templates_;  ///< by device
  std::map<std::set<int>, std::string> cables_;
  Count lanes_ = 0;
};

}  // namespace

Draft from_graph(const InfraGraph& graph, const std::string& device, Library& library) {
  return GraphImport(graph, device, library).write();
}

}  // namespace xhs::tools::importer
