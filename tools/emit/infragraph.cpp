// The machine as InfraGraph: a device for each template, and the system's own parts as instances. Parallel links
// between two components are one edge, since InfraGraph's graphs have no parallel edges. What its schema has no words
// for goes into annotations, which tools/importer reads back; prices and power stay out.
#include <algorithm>

#include "tools/emit/emit.h"
#include "tools/emit/slices.h"
#include "tools/emit/wires.h"
#include "tools/records/json.h"

namespace xhs::tools {
namespace {

/// YAML 1.1 takes some plain words for booleans, and exponents without a point for strings.
std::string quoted(const std::string& content) { return to_json(Value(content)); }
std::string decimal(double number) {
  std::string digits = text("{:.15g}", number);
  if (const std::size_t exponent = digits.find('e');
      exponent != std::string::npos && digits.find('.') == std::string::npos)
    digits.insert(exponent, ".0");
  return digits;
}

struct Device {
  struct Component {
    std::string name;
    Count count = 0;
    const Device* device = nullptr;
    std::string_view choice;
    std::string description;
  };

  std::string name;
  std::string description;
  bool is_infrastructure = false;
  std::vector<Component> components;
  std::map<const Slice*, int> component_of;
  UniqueNames names;  ///< of its components, links and fabrics
  std::string links;
  std::string edges;
};

std::string_view choice_of(Kind kind) { return kind == Kind::Accelerator ? "xpu" : kind_name(kind); }

class Writer {
 public:
  explicit Writer(passes::BuiltSystem system) : system_(system) {}

  std::string write() {
    const Part& root = system_.root;
    Device whole{.name = device_names_.take(root.name + (root.kind > Kind::Rack ? "" : "_system")),
                 .description = root.origin.label,
                 .is_infrastructure = true};
    if (root.is_container() && root.kind > Kind::Rack) {
      fill(whole, root);
    } else {
      add_part(whole, root, root.name, 1);
    }
    std::string out = text("infrastructure:\n  name: {}\n  description: {}\n  devices:\n", quoted(whole.name),
                           quoted(whole.description));
    for (const Device& device : devices_) {
      out +=
          text("  - name: {}\n    description: {}\n    components:\n", quoted(device.name), quoted(device.description));
      for (const Device::Component& each : device.components) {
        out += text("    - {{name: {}, description: {}, count: {}, choice: {}}}\n", quoted(each.name),
                    quoted(each.description), each.count, each.choice);
      }
      out += list("    links", device.links) + list("    edges", device.edges);
    }
    out += list("  links", whole.links) + "  instances:\n";
    for (const Device::Component& each : whole.components)
      out +=
          text("  - {{name: {}, device: {}, count: {}}}\n", quoted(each.name), quoted(each.device->name), each.count);
    return out + list("  edges", whole.edges) + "annotations:\n" + list("  graph", annotations_);
  }

 private:
  static std::string list(std::string_view key, const std::string& items) {
    return text("{}:{}\n{}", key, items.empty() ? " []" : "", items);
  }
  static std::string_view indent(const Device& device) { return device.is_infrastructure ? "  " : "    "; }

  template <class Figure>
  void annotate(const std::string& subject, std::string_view field, const Figure& figure) {
    annotations_ += text("  - {{attribute: xhs.{}.{}, value: {}}}\n", subject, field, quoted(text("{}", figure)));
  }

  void annotate_device(const std::string& subject, const Part& part) {
    annotate(subject, "part", part.name);
    if (part.in_network_reduce) annotate(subject, "in_network_reduce", true);
    if (!part.is_processor()) annotate(subject, "latency", part.latency.value);
    const Part* memory = part.kind == Kind::Memory ? &part : part.memory;
    if (memory != nullptr) {
      annotate(subject, "capacity", memory->capacity.value);
      annotate(subject, "bandwidth", memory->bandwidth.value);
    }
    if (!part.is_processor()) return;
    for (int type = 0; type < kPlainDtypes; ++type) {
      if (part.flops[type].value > 0) annotate(subject, kDtypeNames[type], part.flops[type].value);
    }
    if (part.cores) annotate(subject, "cores", *part.cores);
    annotate(subject, "calibration", part.calibration.name);
  }

  void annotate_container(const std::string& subject, const Part& container) {
    annotate(subject, "kind", kind_name(container.kind));
    if (container.kind == Kind::Node)
      annotate(subject, "height", system_.totals.sum(container, passes::Measure::Height).known);
    if (container.kind <= Kind::Rack) return;
    if (container.racks_per_row) annotate(subject, "racks_per_row", *container.racks_per_row);
    annotate(subject, "rack_pitch", container.rack_pitch.value);
    annotate(subject, "row_pitch", container.row_pitch.value);
  }

  /// A component that is a device goes by that device's name, so a holder cannot have one device in two lists.
  const Device& device_of(const Part& container, const Device& holder) {
    for (auto [known, end] = devices_of_.equal_range(&container); known != end; ++known) {
      if (holder.is_infrastructure || !holder.names.has(known->second->name)) return *known->second;
    }
    Device device{.description = container.origin.label};
    do device.name = device_names_.take(container.name);
    while (holder.names.has(device.name) && !holder.is_infrastructure);
    fill(device, container);
    return *devices_of_.emplace(&container, &devices_.emplace_back(std::move(device)))->second;
  }

  /// An instance has to be a device, so a lone component gets one around it. `part` is null for an `ideal` fabric.
  int add_component(Device& holder, const Part* part, std::string_view name, Count count) {
    Device::Component component{holder.names.take(name), count, nullptr,
                                part != nullptr ? choice_of(part->kind) : "switch",
                                part != nullptr ? part->name : "a network without parts"};
    if (part != nullptr) annotate_device(holder.name + '.' + component.name, *part);
    if (holder.is_infrastructure) {
      const auto [wrapper, added] = wrappers_.try_emplace(part);
      if (added) {
        wrapper->second = &devices_.emplace_back(Device{
            .name = device_names_.take(part != nullptr ? part->name : "ideal"),
            .description = component.description,
            .components = {{std::string(component.choice), 1, nullptr, component.choice, component.description}}});
      }
      component.device = wrapper->second;
    }
    holder.components.push_back(std::move(component));
    return static_cast<int>(holder.components.size()) - 1;
  }

  int add_part(Device& holder, const Part& part, std::string_view name, Count count) {
    if (!part.is_container()) return add_component(holder, &part, name, count);
    const Device& device = device_of(part, holder);
    const std::string own = holder.names.take(holder.is_infrastructure ? name : device.name);
    annotate(holder.name + '.' + own, "list", name);
    holder.components.push_back({own, count, &device, "device", device.description});
    return static_cast<int>(holder.components.size()) - 1;
  }

  void fill(Device& device, const Part& container) {
    annotate_container(device.name, container);
    for (const Slice& slice : container.parts.slices) {
      if (system_.totals.census(*slice.part).devices > 0)
        device.component_of[&slice] = add_part(device, *slice.part, slice.name, slice.count);
    }
    for (const Link& link : container.links)
      add_wires(device, container, wires_of(container, link, system_.totals), {}, "");
    for (const Fabric& fabric : container.fabrics) add_fabric(device, fabric);
  }

  void annotate_topology(const std::string& subject, const passes::BuiltFabric& built) {
    const TopologySettings& settings = built.site->settings();
    const TopologySettings usual;
    annotate(subject, "topology", name_of(settings.kind));
    if (built.switch_part != nullptr) {
      annotate(subject, "radix", built.site->radix);
      annotate(subject, "breakout", built.site->breakout);
      annotate(subject, "routing", name_of(settings.routing));
    } else if (!built.ideal()) {
      annotate(subject, "ports", built.site->ends.fewest_ports);
    }
    if (!built.ideal()) annotate(subject, "cabled", built.site->cabled);
    for (const auto& [field, count] : {std::pair("count", settings.count),
                                       {"rails", settings.rails},
                                       {"leaf_ports", settings.leaf_ports},
                                       {"group", settings.group},
                                       {"endpoints", settings.endpoints},
                                       {"global_links", settings.global_links},
                                       {"spines", settings.spines}}) {
      if (count) annotate(subject, field, *count);
    }
    const auto if_unusual = [&](std::string_view field, auto member) {
      if (settings.*member != usual.*member) annotate(subject, field, settings.*member);
    };
    if_unusual("planes", &TopologySettings::planes);
    if_unusual("oversubscription", &TopologySettings::oversubscription);
    if_unusual("uniform", &TopologySettings::uniform);
    if_unusual("wrap", &TopologySettings::wrap);
    if_unusual("contention", &TopologySettings::contention);
    if_unusual("in_network_reduce", &TopologySettings::in_network_reduce);
    std::vector<std::string> sides;
    sides.reserve(settings.shape.size());
    for (const Count side : settings.shape) sides.push_back(text("{}", side));
    if (!sides.empty()) annotate(subject, "shape", join(sides, "x"));
  }

  void add_fabric(Device& device, const Fabric& fabric) {
    const passes::BuiltFabric& built = system_.totals.built(fabric);
    const FabricWires expanded = wires_of(fabric, system_.totals);
    if (expanded.wires.empty()) return;
    const std::string name = device.names.take(fabric.name);
    annotate_topology(device.name + '.' + name, built);
    std::vector<int> tiers;
    const std::vector<Count> counts = built.ideal() ? std::vector<Count>{1} : built.topology->bill().switches;
    for (std::size_t tier = 0; tier < counts.size(); ++tier) {
      const std::string role = built.ideal() ? "switch" : built.purchases[tier].role;
      tiers.push_back(add_component(device, built.switch_part, text("{}_{}", name, role), counts[tier]));
      annotate(device.name + '.' + device.components.back().name, "fabric", name);
    }
    std::vector<ComponentPath> switches;
    switches.reserve(expanded.switches.size());
    for (const FabricSwitch& each : expanded.switches) switches.push_back({{tiers[each.tier], each.index}});
    add_wires(device, *fabric.owner, expanded.wires, switches, name);
    // A switch that only has breakout cables would leave the protocol of its own ports unsaid.
    const Wire& first = expanded.wires.front();
    if (built.switch_part == nullptr) return;
    const Wire trunk{first.b, first.b, built.site->trunk, built.site->trunk_latency};
    annotate(device.name + '.' + name, "trunk", link_for(device, trunk, 1, name));
  }

  std::string link_for(Device& device, const Wire& wire, Count lanes, const std::string& fabric) {
    const Protocol* protocol = wire.a.protocol;
    const auto [known, added] =
        links_.try_emplace({device.name, fabric, protocol, wire.bandwidth.value, wire.latency.value, lanes});
    if (!added) return known->second;
    const std::string spoken = protocol != nullptr ? protocol->name : "link";
    const std::string name = known->second = device.names.take(
        text("{}{}{}{}", fabric, fabric.empty() ? "" : "_", spoken, lanes > 1 ? text("_x{}", lanes) : ""));
    device.links += text(
        "{0}- name: {1}\n{0}  physical:\n{0}    bandwidth: {{choice: gigabytes_per_second, "
        "gigabytes_per_second: {2}}}\n{0}    latency: {{choice: ns, ns: {3}}}\n",
        indent(device), quoted(name), decimal(wire.bandwidth.value * real(lanes) / 1e9),
        decimal(wire.latency.value * 1e9));
    const std::string subject = device.name + '.' + name;
    if (!fabric.empty()) annotate(subject, "fabric", fabric);
    if (lanes > 1) annotate(subject, "lanes", lanes);
    if (protocol == nullptr) return name;
    annotate(subject, "protocol", protocol->name);
    annotate(subject, "efficiency", protocol->efficiency);
    if (protocol->max_domain) annotate(subject, "max_domain", *protocol->max_domain);
    if (protocol->calibration) annotate(subject, "calibration", protocol->calibration->name);
    return name;
  }

  ComponentPath path_of(const Device& device, const Part& container, Count number) {
    ComponentPath path;
    const Device* holder = &device;
    for (const PartStep& step : steps_to(container, number, system_.totals)) {
      path.push_back({holder->component_of.at(step.slice), step.offset});
      holder = holder->components[path.back().list].device;
    }
    return path;
  }

  void add_wires(Device& device, const Part& container, const std::vector<Wire>& wires,
                 const std::vector<ComponentPath>& switches, const std::string& fabric) {
    struct Bundle {
      const Wire* wire = nullptr;
      Count lanes = 0;
    };
    const auto path = [&](const WireEnd& end) {
      return end.at_switch ? switches[end.number] : path_of(device, container, end.number);
    };
    std::map<std::pair<ComponentPath, ComponentPath>, Bundle> bundles;  // by their higher end
    for (const Wire& wire : wires) {
      Bundle& bundle = bundles[{path(wire.b), path(wire.a)}];
      bundle = {&wire, bundle.lanes + 1};
    }
    std::map<std::string, std::pair<std::vector<ComponentPath>, std::vector<ComponentPath>>> by_link;
    for (const auto& [ends, bundle] : bundles) {
      std::string link = link_for(device, *bundle.wire, bundle.lanes, fabric);
      // Two statements may join one pair, and a reader takes a repeated edge for one.
      if (fabric.empty() && !joined_.emplace(device.name, link, std::minmax(ends.first, ends.second)).second) {
        std::erase_if(
            links_, [&](const auto& known) { return std::get<0>(known.first) == device.name && known.second == link; });
        link = link_for(device, *bundle.wire, bundle.lanes, fabric);
        joined_.emplace(device.name, link, std::minmax(ends.first, ends.second));
      }
      by_link[link].first.push_back(ends.second);
      by_link[link].second.push_back(ends.first);
    }
    for (const auto& [link, ends] : by_link) add_edges(device, link, ends.first, ends.second);
  }

  static std::string endpoint(const Device& device, const PathSlice& slice) {
    std::vector<std::string> steps;
    const Device* holder = &device;
    for (std::size_t i = 0; i < slice.first.size(); ++i) {
      const Device::Component& component = holder->components[slice.first[i].list];
      const Count first = slice.first[i].index;
      const Count end = slice.last[i].index + 1;
      steps.push_back(first + 1 == end ? text("{}[{}]", component.name, first)
                                       : text("{}[{}:{}]", component.name, first, end));
      holder = component.device;
    }
    if (holder != nullptr) steps.push_back(holder->components[0].name + "[0]");
    if (!device.is_infrastructure) return text("{{component: {}}}", quoted(join(steps, ".")));
    return text("{{instance: {}, component: {}}}", quoted(steps[0]),
                quoted(join({steps.begin() + 1, steps.end()}, ".")));
  }

  /// Pairs become `one2one`, and hubs with the same spokes `many2many`.
  static void add_edges(Device& device, const std::string& link, std::span<const ComponentPath> near,
                        std::span<const ComponentPath> far) {
    while (!near.empty()) {
      const auto spokes_at = [&](std::size_t start) {
        const auto others =
            std::ranges::find_if(far.subspan(start), [&](const auto& hub) { return hub != far[start]; });
        return near.subspan(start, others - far.begin() - start);
      };
      const std::span<const ComponentPath> spokes = near.first(common_slice_length({spokes_at(0)}));
      std::vector<ComponentPath> hubs = {far[0]};
      const bool star = spokes.size() > 1;
      for (std::size_t start = spokes.size();
           star && start < near.size() && std::ranges::equal(spokes_at(start), spokes); start += spokes.size())
        hubs.push_back(far[start]);
      hubs.resize(common_slice_length({hubs}));
      const std::size_t length = star ? spokes.size() * hubs.size() : common_slice_length({near, far});
      device.edges += text("{}- {{scheme: {}, link: {}, ep1: {}, ep2: {}}}\n", indent(device),
                           star ? "many2many" : "one2one", quoted(link), endpoint(device, slice_of(near.first(length))),
                           endpoint(device, slice_of(far.first(length))));
      near = near.subspan(length);
      far = far.subspan(length);
    }
  }

  passes::BuiltSystem system_;
  UniqueNames device_names_;
  std::deque<Device> devices_;
  std::multimap<const Part*, const Device*> devices_of_;
  std::map<const Part*, const Device*> wrappers_;
  /// By device, fabric, protocol, bandwidth, latency and lanes.
  std::map<std::tuple<std::string, std::string, const Protocol*, double, double, Count>, std::string> links_;
  std::set<std::tuple<std::string, std::string, std::pair<ComponentPath, ComponentPath>>> joined_;
  std::string annotations_;
};

}  // namespace

std::string as_infragraph(passes::BuiltSystem system) {
  need_listable(system);
  if (system.totals.census(system.root).devices == 0)
    throw Failure(fault_in(system.root, Code::Unsupported, "the system has no device for InfraGraph"));
  return Writer(system).write();
}

}  // namespace xhs::tools
