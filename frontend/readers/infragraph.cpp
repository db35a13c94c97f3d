#include "frontend/readers/infragraph.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include <functional>
#include <set>

#include "ir/support/limits.h"

namespace xhs::frontend {
namespace {

using Component = InfraGraph::Component;
using Device = InfraGraph::Device;
using Nodes = std::vector<const YamlNode*>;

/// The figure under whichever of these keys a `bandwidth` or a `latency` has, times its scale.
std::optional<double> in_one_of(const YamlNode& figure,
                                std::initializer_list<std::pair<std::string_view, double>> units) {
  const YamlNode* choice = figure.find("choice");
  std::optional<double> found;
  for (const auto& [unit, scale] : units) {
    if (choice != nullptr ? choice->word() != unit : figure.find(unit) == nullptr) continue;
    if (found) fail(Code::DataFile, figure.at, "this has figures in two units, and no `choice` between them");
    found = figure.get(unit).number() * scale;
  }
  return found;
}

void read_bandwidth(const YamlNode& figure, InfraGraph::Link& link) {
  constexpr double kSlowest = 1e-6;
  const std::optional<double> gigabytes = in_one_of(figure, {{"gigabits_per_second", 0.125},
                                                             {"gigabytes_per_second", 1},
                                                             {"giga_bits_per_second", 0.125},
                                                             {"giga_bytes_per_second", 1}});
  link.gigatransfers = in_one_of(figure, {{"gigatransfers_per_second", 1}, {"giga_transfers_per_second", 1}});
  if (gigabytes) link.bandwidth = Bandwidth{*gigabytes * 1e9};
  if (!figure.children.empty() && gigabytes.value_or(link.gigatransfers.value_or(0)) < kSlowest)
    fail(Code::DataFile, figure.at,
         "a bandwidth needs `gigabits_per_second`, `gigabytes_per_second` or `gigatransfers_per_second` above 0");
}

InfraGraph::Link read_link(const YamlNode& node) {
  node.allow_only({"name", "description", "physical", "bandwidth", "latency", "type"});
  InfraGraph::Link link{node.get("name").word()};
  const YamlNode* physical = node.find("physical");
  if (physical != nullptr) physical->allow_only({"bandwidth", "latency"});
  const YamlNode& figures = physical != nullptr ? *physical : node;
  if (const YamlNode* bandwidth = figures.find("bandwidth")) read_bandwidth(*bandwidth, link);
  if (const YamlNode* latency = figures.find("latency"); latency != nullptr && !latency->children.empty()) {
    const std::optional<double> nanoseconds = in_one_of(*latency, {{"ms", 1e6}, {"us", 1e3}, {"ns", 1}});
    if (!nanoseconds) fail(Code::DataFile, latency->at, "a latency needs `ms`, `us` or `ns`");
    link.latency = Time{*nanoseconds / 1e9};
  } else if (latency != nullptr && latency->sort != YamlNode::Sort::Mapping) {
    fail(Code::DataFile, latency->at, "a latency needs `ms`, `us` or `ns`");
  }
  return link;
}

template <class Item>
int index_of(const std::vector<Item>& items, std::string_view name, std::string_view noun, const Device& owner,
             Location at) {
  const auto found = std::ranges::find(items, name, &Item::name);
  if (found != items.end()) return static_cast<int>(found - items.begin());
  std::vector<std::string_view> known;
  known.reserve(items.size());
  for (const Item& item : items) known.push_back(item.name);
  fail(Code::DataFile, at, text("`{}` has no {} `{}`", owner.name, noun, name), suggest(name, known));
}

template <class Item>
void add_once(std::vector<Item>& items, Item item, Location at) {
  if (count_of(items) == limits::kMapEntries)
    fail(Code::Limit, at, text("a list of components or links may have at most {}", grouped(limits::kMapEntries)));
  if (std::ranges::count(items, item.name, &Item::name) > 0)
    fail(Code::DataFile, at, text("`{}` is declared twice", item.name));
  items.push_back(std::move(item));
}

/// The members that `name`, `name[3]` or `name[0:8:2]` selects, as Python would.
std::vector<Count> indices_of(llvm::StringRef step, const Component& component, Location at) {
  const std::size_t open = step.find('[');
  Count first = 0;
  Count end = component.count;
  Count stride = 1;
  if (open != llvm::StringRef::npos) {
    llvm::SmallVector<llvm::StringRef, 3> bounds;
    step.drop_front(open + 1).drop_back().split(bounds, ':');
    const auto read = [&](std::size_t i, Count& bound) {
      if (i >= bounds.size() || bounds[i].trim().empty()) return bounds.size() > 1;
      return !bounds[i].trim().getAsInteger(10, bound) && bound >= 0 && bound <= InfraGraph::kMostCopies;
    };
    const bool one = bounds.size() == 1;
    if (!step.ends_with("]") || bounds.size() > 3 || !read(0, first) || (!one && (!read(1, end) || !read(2, stride))) ||
        stride == 0)
      fail(Code::DataFile, at, text("`{}` is not an index or a slice, such as `[3]` or `[0:8]`", step.str()));
    if (one) end = first + 1;
  }
  if (end > component.count || first >= end)
    fail(Code::DataFile, at,
         text("`{}` selects nothing or too much: `{}` has a count of {}", step.str(), component.name, component.count));
  std::vector<Count> indices;
  for (Count index = first; index < end; index += stride) indices.push_back(index);
  return indices;
}

class Reader {
 public:
  explicit Reader(const SourceFile& file) : file_(file), yaml_(file) {}

  InfraGraph read() {
    for (const YamlNode* document : yaml_.documents) {
      if (document->sort != YamlNode::Sort::Null) gather(*document);
    }
    if (order_.empty() && instances_.empty()) refuse_format({&file_, 0, 0});
    graph_.has_instances = !instances_.empty();
    if (graph_.has_instances) {
      read_infrastructure();
    } else if (!edges_.empty() || !connections_.empty()) {
      fail(Code::DataFile, (edges_.empty() ? connections_ : edges_).front()->at, "there are no `instances` to join");
    } else {
      device_named(described_device(), 0);
    }
    for (const YamlNode* attribute : attributes_) annotate(*attribute);
    return std::move(graph_);
  }

 private:
  [[noreturn]] static void refuse_format(Location at) {
    fail(Code::DataFile, at, "this is not InfraGraph, a `topology.conf` or the output of `nvidia-smi topo -m`",
         "InfraGraph has `devices`, a `topology.conf` lines of `SwitchName=` or `BlockName=`, and the matrix a row "
         "`GPU0`");
  }

  void declare(const YamlNode& device) {
    const YamlNode& name = device.get("name");
    if (!declared_.emplace(name.word(), &device).second)
      fail(Code::DataFile, name.at, text("the device `{}` is declared twice", name.scalar));
    order_.push_back(&device);
  }

  /// A document is an infrastructure, bare or beside its annotations, or one device.
  void gather(const YamlNode& document) {
    if (document.sort != YamlNode::Sort::Mapping) refuse_format(document.at);
    if (document.find("components") != nullptr) return declare(document);
    const YamlNode* wrapped = document.find("infrastructure");
    const YamlNode& top = wrapped != nullptr ? *wrapped : document;
    if (top.find("devices") == nullptr && top.find("device") == nullptr && top.find("instances") == nullptr)
      refuse_format(top.at);
    top.allow_only({"name", "description", "devices", "device", "links", "instances", "edges", "connections",
                    "annotations", "infrastructure"});
    // One of InfraGraph's own examples has its devices beside the infrastructure.
    for (const YamlNode* holder : wrapped != nullptr ? Nodes{&document, wrapped} : Nodes{&document}) {
      for (const std::string_view key : {"devices", "device"}) {
        for (const YamlNode* device : holder->items(key)) declare(*device);
      }
    }
    if (const YamlNode* name = top.find("name")) name_ = name->word();
    llvm::append_range(links_, top.items("links"));
    llvm::append_range(instances_, top.items("instances"));
    llvm::append_range(edges_, top.items("edges"));
    llvm::append_range(connections_, top.items("connections"));
    const YamlNode* annotations = document.find("annotations");
    if (annotations != nullptr && annotations->sort == YamlNode::Sort::Mapping)
      llvm::append_range(attributes_, annotations->items("graph"));
  }

  static bool has_accelerators(const YamlNode* device) {
    return std::ranges::any_of(device->items("components"), [](const YamlNode* component) {
      const YamlNode* type = component->find(component->find("type") != nullptr ? "type" : "choice");
      return type != nullptr && type->word() == "xpu";
    });
  }

  /// Of a file without instances: the one device that no other holds, or of several the one with accelerators.
  const YamlNode& described_device() {
    Nodes outermost = order_;
    for (const YamlNode* device : order_) {
      for (const YamlNode* component : device->items("components")) {
        const YamlNode* choice = component->find("choice");
        if (choice == nullptr || choice->word() != "device") continue;
        const std::string& held = component->get("name").word();
        std::erase_if(outermost, [&](const YamlNode* other) { return other->get("name").scalar == held; });
      }
    }
    if (outermost.size() > 1 && std::ranges::count_if(outermost, has_accelerators) == 1) {
      std::erase_if(outermost, std::not_fn(has_accelerators));
      graph_.quirks.emplace_back("the file has no `instances`, so its devices without accelerators are left out");
    }
    if (outermost.size() > 1)
      fail(Code::DataFile, outermost[1]->at,
           "the file has several devices, and no `instances` that say how many of each");
    return (outermost.empty() ? order_ : outermost).front()->get("name");
  }

  static void read_count(const YamlNode& node, bool may_lack_it, Component& component) {
    component.counted = !may_lack_it || node.find("count") != nullptr;
    if (component.counted) component.count = node.get("count").whole(0, InfraGraph::kMostCopies);
    component.at = node.at;
  }

  Component read_component(const YamlNode& node, Count depth) {
    node.allow_only({"name", "description", "count", "choice", "type", "external", "custom", "device", "cpu", "xpu",
                     "nic", "memory", "port", "switch"});
    Component component{node.get("name").word()};
    const YamlNode* earlier_type = node.find("type");
    read_count(node, earlier_type != nullptr, component);
    if (const YamlNode* description = node.find("description")) component.description = description->word();
    if (earlier_type != nullptr) {
      component.type = earlier_type->word();
      return component;
    }
    const YamlNode& choice = node.get("choice");
    const std::vector<std::string_view> choices = {"custom", "device", "cpu", "xpu", "nic", "memory", "port", "switch"};
    if (!llvm::is_contained(choices, choice.word()))
      fail(Code::DataFile, choice.at, text("`{}` is not a `choice` of component", choice.scalar),
           suggest(choice.scalar, choices));
    const YamlNode* custom = choice.scalar == "custom" ? node.find("custom") : nullptr;
    component.type = custom != nullptr && custom->find("type") != nullptr ? custom->get("type").word() : choice.scalar;
    if (choice.scalar == "device") component.device = device_named(node.get("name"), depth + 1);
    return component;
  }

  int device_named(const YamlNode& name, Count depth) {
    constexpr Count kDeepest = 16;
    if (const auto known = indices_.find(name.word()); known != indices_.end()) return known->second;
    const auto declared = declared_.find(name.scalar);
    if (declared == declared_.end())
      fail(Code::DataFile, name.at, text("the file has no device `{}`", name.scalar),
           "if another file declares it, join the two with a line of `---` between them");
    if (depth > kDeepest)
      fail(Code::DataFile, name.at, text("`{}` holds itself, or lies over {} devices deep", name.scalar, kDeepest));
    const YamlNode& node = *declared->second;
    node.allow_only({"name", "description", "components", "links", "edges", "connections"});
    Device device{name.scalar};
    for (const YamlNode* component : node.items("components"))
      add_once(device.components, read_component(*component, depth), component->at);
    if (device.components.empty()) fail(Code::DataFile, node.at, text("`{}` has no `components`", name.scalar));
    finish(std::move(device), node.items("links"), node.items("edges"), node.items("connections"), "device");
    return indices_[name.scalar] = static_cast<int>(graph_.devices.size()) - 1;
  }

  void read_infrastructure() {
    Device whole{name_};
    for (const YamlNode* node : instances_) {
      node->allow_only({"name", "description", "device", "count"});
      Component instance{.name = node->get("name").word(), .type = "device"};
      const auto mentions_it = [&](const YamlNode* connection) {
        return connection->word().find(instance.name) != std::string::npos;
      };
      if (!connections_.empty() && edges_.empty() && !declared_.contains(node->get("device").word()) &&
          std::ranges::none_of(connections_, mentions_it)) {
        graph_.quirks.push_back(
            text("`{}` is left out: its device is not in the file, and no connection has it", instance.name));
        continue;
      }
      instance.device = device_named(node->get("device"), 0);
      read_count(*node, !connections_.empty(), instance);
      add_once(whole.components, std::move(instance), node->at);
    }
    finish(std::move(whole), links_, edges_, connections_, "instance");
  }

  /// `holder` is the key by which an endpoint names what holds its component.
  void finish(Device device, const Nodes& links, const Nodes& edges, const Nodes& connections,
              std::string_view holder) {
    for (const YamlNode* link : links) add_once(device.links, read_link(*link), link->at);
    joined_.clear();
    for (const YamlNode* edge : edges) read_edge(*edge, holder, device);
    for (const YamlNode* connection : connections) read_connection(*connection, device);
    graph_.devices.push_back(std::move(device));
  }

  void spend(Count edges, Location at) {
    spent_ += edges;
    if (spent_ > InfraGraph::kMostEdges)
      fail(Code::Limit, at, text("a graph may have at most {} edges", grouped(InfraGraph::kMostEdges)));
  }

  void join(Device& device, const ComponentPath& a, const ComponentPath& b, int link) {
    if (a != b && joined_.emplace(std::min(a, b), std::max(a, b), link).second) device.edges.push_back({a, b, link});
  }

  /// Takes one step down from `holder`, which becomes null at a component that is no device.
  Component& step_into(Device*& holder, std::string_view name, PathStep& step, Location at) {
    if (holder == nullptr) fail(Code::DataFile, at, text("`{}` follows a component that is not a device", name));
    step.list = index_of(holder->components, name, "component or instance", *holder, at);
    Component& component = holder->components[step.list];
    holder = component.device < 0 ? nullptr : &graph_.devices[component.device];
    return component;
  }

  static void need_component(const Device* holder, Location at) {
    if (holder != nullptr)
      fail(Code::DataFile, at, text("this ends at the device `{}`, and not at a component of it", holder->name));
  }

  std::vector<ComponentPath> expand(const YamlNode& endpoint, std::string_view holder_key, Device& device) {
    endpoint.allow_only({"component", holder_key});
    const YamlNode& component = endpoint.get("component");
    const YamlNode* outer = endpoint.find(holder_key);
    std::vector<ComponentPath> paths(1);
    Device* holder = &device;
    for (const YamlNode* written : {outer, &component}) {
      // A device's own edges may name the device itself.
      if (written == nullptr || (written == outer && holder_key == "device" && outer->word() == device.name)) continue;
      llvm::SmallVector<llvm::StringRef, 4> steps;
      llvm::StringRef(written->word()).split(steps, '.');
      for (const llvm::StringRef step : steps) {
        PathStep taken;
        const Component& reached = step_into(holder, step.split('[').first.trim(), taken, written->at);
        const std::vector<Count> indices = indices_of(step.trim(), reached, written->at);
        if (count_of(paths) * count_of(indices) > InfraGraph::kMostEdges)
          spend(InfraGraph::kMostEdges + 1, written->at);
        std::vector<ComponentPath> longer;
        for (const ComponentPath& path : paths) {
          for (const Count index : indices) longer.emplace_back(path).push_back({taken.list, index});
        }
        paths = std::move(longer);
      }
    }
    need_component(holder, component.at);
    return paths;
  }

  void read_edge(const YamlNode& edge, std::string_view holder_key, Device& device) {
    edge.allow_only({"ep1", "ep2", "scheme", "link"});
    const int link = index_of(device.links, edge.get("link").word(), "link", device, edge.get("link").at);
    const std::vector<ComponentPath> near = expand(edge.get("ep1"), holder_key, device);
    const std::vector<ComponentPath> far = expand(edge.get("ep2"), holder_key, device);
    const YamlNode& scheme = edge.get("scheme");
    if (scheme.word() == "many2many") {
      spend(count_of(near) * count_of(far), edge.at);
      for (const ComponentPath& a : near) {
        for (const ComponentPath& b : far) join(device, a, b, link);
      }
    } else if (scheme.scalar == "one2one" || scheme.scalar == "ring") {
      // As in InfraGraph's service, the longer side's further members stay free.
      spend(std::max(count_of(near), count_of(far)), edge.at);
      const std::size_t shift = scheme.scalar == "ring" ? 1 : 0;
      for (std::size_t i = 0; i < std::min(near.size(), far.size()); ++i)
        join(device, near[i], far[(i + shift) % far.size()], link);
    } else {
      fail(Code::DataFile, scheme.at, text("`{}` is not `one2one`, `many2many` or `ring`", scheme.scalar));
    }
  }

  /// `server.0.nic.1.eth.leaf.0.port.1`: names with their indices, a link, and more of them.
  void read_connection(const YamlNode& connection, Device& device) {
    llvm::SmallVector<llvm::StringRef, 9> words;
    llvm::StringRef(connection.word()).split(words, '.');
    std::size_t next = 0;
    const auto read_path = [&] {
      ComponentPath path;
      Device* holder = &device;
      for (unsigned index = 0; next + 1 < words.size() && !words[next + 1].getAsInteger(10, index); next += 2) {
        Component& reached = step_into(holder, words[next], path.emplace_back(), connection.at);
        path.back().index = index;
        if (!reached.counted && index < InfraGraph::kMostCopies)
          reached.count = std::max<Count>(reached.count, index + 1);
        if (index >= reached.count)
          fail(Code::DataFile, connection.at,
               text("`{}` has a count of {}, and so no member {}", reached.name, reached.count, index));
      }
      need_component(holder, connection.at);
      return path;
    };
    const ComponentPath near = read_path();
    if (next == words.size()) fail(Code::DataFile, connection.at, "this lacks its link and its other end");
    const int link = index_of(device.links, words[next++], "link", device, connection.at);
    const ComponentPath far = read_path();
    if (next != words.size()) fail(Code::DataFile, connection.at, text("`{}` lacks its index", words[next].str()));
    spend(1, connection.at);
    join(device, near, far, link);
  }

  void annotate(const YamlNode& attribute) {
    llvm::SmallVector<llvm::StringRef, 4> words;
    llvm::StringRef(attribute.get("attribute").word()).split(words, '.');
    if (words[0] != "xhs" || words.size() < 3 || words.size() > 4) return;
    const auto device = std::ranges::find(graph_.devices, std::string_view(words[1]), &Device::name);
    if (device == graph_.devices.end()) return;
    Annotations& annotations = words.size() == 3 ? device->annotations : device->items[words[2].str()];
    const YamlNode& value = attribute.get("value");
    annotations.fields[words.back().str()] = {YamlNode::Sort::Scalar, value.at, value.word()};
  }

  const SourceFile& file_;
  YamlFile yaml_;
  InfraGraph graph_;
  std::string name_ = "imported";
  std::map<std::string, const YamlNode*> declared_;
  std::map<std::string, int> indices_;
  Nodes order_, links_, instances_, edges_, connections_, attributes_;
  std::set<std::tuple<ComponentPath, ComponentPath, int>> joined_;  ///< in the device at hand
  Count spent_ = 0;
};

}  // namespace

const YamlNode* Annotations::find(std::string_view field) const {
  const auto found = fields.find(field);
  return found == fields.end() ? nullptr : &found->second;
}

std::string Annotations::word(std::string_view field) const {
  const YamlNode* value = find(field);
  return value == nullptr ? "" : value->scalar;
}

const Annotations& InfraGraph::Device::about(std::string_view item) const {
  static const Annotations none;
  const auto found = items.find(item);
  return found == items.end() ? none : found->second;
}

InfraGraph read_infragraph(const SourceFile& file) { return Reader(file).read(); }

}  // namespace xhs::frontend
