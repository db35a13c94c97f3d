#include "tools/importer/graph_parts.h"

#include <algorithm>

#include "ir/support/units.h"
#include "tools/importer/formats.h"

namespace xhs::tools::importer {
namespace {

/// To twelve digits, which hides what a change of units adds.
template <Dimension D>
std::string written(Quantity<D> quantity) {
  return show_exactly(std::stod(text("{:.12g}", std::abs(quantity.value) < 1e-300 ? 0 : quantity.value)), D);
}

double figure(const frontend::Annotations& annotations, std::string_view field, double otherwise) {
  const frontend::YamlNode* value = annotations.find(field);
  return value == nullptr ? otherwise : value->number();
}

std::string body_of(const std::vector<std::string>& members) {
  constexpr std::size_t kOnOneLine = 3;
  return members.size() <= kOnOneLine ? text("{{ {} }}", join(members, "; ")) : text("{{\n{}\n}}", join(members, "\n"));
}

}  // namespace

std::string GraphParts::once(const std::string& key, const std::function<std::string()>& make) {
  const auto known = made_.find(key);
  return known != made_.end() ? known->second : made_[key] = make();
}

std::string GraphParts::calibration_named(const std::string& name) {
  if (name == Calibration().name) return "none";
  if (library_.is_calibration(name)) return draft_.use(name);
  if (!name.empty() && name != generic_calibration().name)
    draft_.add_caveat(text("the calibration `{}` is not in the library, so the generic one stands in", name));
  return "";
}

int GraphParts::protocol_of(const frontend::InfraGraph::Link& link, const frontend::Annotations& annotations,
                            Count lanes, Bandwidth otherwise) {
  constexpr double kUsualWidth = 16;  // lanes of a PCIe slot
  const std::string spoken = annotations.word("protocol");
  const Protocol* base = library_.protocol(spoken);
  const Protocol usual = base != nullptr ? *base : Protocol();
  const Bandwidth bandwidth = link.bandwidth       ? *link.bandwidth / real(lanes)
                              : link.gigatransfers ? Bandwidth{*link.gigatransfers * 1e9 * kUsualWidth / 8}
                                                   : otherwise;
  std::vector<std::string> members;
  if (!link.bandwidth) {
    members.push_back(
        "bandwidth = " + once(text("{} {}", link.name, bandwidth.value), [&] {
          return draft_.assume(
              link.name + "_bandwidth", written(bandwidth),
              text("the bandwidth of one edge of `{}`, in one direction{}", link.name,
                   link.gigatransfers ? text("; this is {} lanes of {} GT/s", kUsualWidth, *link.gigatransfers) : ""));
        }));
  } else if (!about(bandwidth.value, usual.bandwidth.value)) {
    members.push_back("bandwidth = " + written(bandwidth));
  }
  if (!link.latency) {
    members.push_back("latency = " + once("link latency", [&] {
                        return draft_.assume("link_latency", "100 ns", "the latency of each link that has none");
                      }));
  } else if (!about(link.latency->value, usual.latency.value)) {
    members.push_back("latency = " + written(*link.latency));
  }
  if (const double share = figure(annotations, "efficiency", usual.efficiency); !about(share, usual.efficiency))
    members.push_back(text("efficiency = {}", share));
  if (const double most = figure(annotations, "max_domain", 0);
      !spoken.empty() && most != real(usual.max_domain.value_or(0)))
    members.push_back(text("max_domain = {}", most > 0 ? show_exactly(most) : "none"));
  if (const std::string name = annotations.word("calibration"); !usual.calibration || usual.calibration->name != name) {
    if (const std::string known = calibration_named(name); !known.empty()) members.push_back("calibration = " + known);
  }

  const bool of_library = base != nullptr && members.empty();
  const std::string wanted = spoken.empty() ? link.name : spoken;
  const std::string rest = text("{} {}", base != nullptr ? ": " + draft_.use(spoken) : "", body_of(members));
  const std::string name = of_library ? spoken : once("protocol " + wanted + rest, [&] {
    std::string own = draft_.name(wanted + "_link");
    draft_.declare(text("protocol {}{}", own, rest));
    return own;
  });
  const auto known = std::ranges::find(protocols_, name, &SpokenProtocol::name) - protocols_.begin();
  if (known == count_of(protocols_)) protocols_.push_back({name, bandwidth, of_library});
  return static_cast<int>(known);
}

const Part& GraphParts::stand_in(const Leaf& accelerator) {
  const std::string name = !device_.empty() ? device_ : once("like " + accelerator.description, [&] {
    const Part* like = library_.accelerator_like(accelerator.description);
    return like != nullptr ? like->name : kUsualAccelerator;
  });
  return *library_.part(name, Kind::Accelerator);
}

std::string GraphParts::stand_in_param(const Leaf& leaf) {
  if (leaf.kind == Kind::Cpu)
    return once("the cpu", [&] { return draft_.assume("host_cpu", draft_.use(kUsualCpu), "the CPUs"); });
  used_device_ = true;
  if (!device_.empty()) return once("the device", [&] { return draft_.given("gpu", draft_.use(device_)); });
  return once("the " + leaf.description, [&] {
    return draft_.assume(
        "gpu", draft_.use(stand_in(leaf).name),
        text("the accelerator `{}`{}", leaf.name, leaf.description.empty() ? "" : ", " + leaf.description));
  });
}

void GraphParts::add_processor_fields(const Leaf& leaf, const Part* base, std::vector<std::string>& members) {
  const frontend::Annotations& annotations = *leaf.annotations;
  std::vector<std::string> rates;
  bool same_rates = true;
  for (int type = 0; type < kPlainDtypes; ++type) {
    const FlopRate rate{figure(annotations, kDtypeNames[type], 0)};
    if (rate.value > 0) rates.push_back(text("{}: {}", kDtypeNames[type], written(rate)));
    same_rates = same_rates && about(rate.value, base != nullptr ? base->flops[type].value : 0);
  }
  if (!same_rates && !rates.empty()) members.push_back(text("flops = {{{}}}", join(rates)));
  const Part* memory = base != nullptr ? base->memory : nullptr;
  const Bytes capacity{figure(annotations, "capacity", 0)};
  const Bandwidth bandwidth{figure(annotations, "bandwidth", 0)};
  if (capacity.value > 0 && (memory == nullptr || capacity != memory->capacity || bandwidth != memory->bandwidth))
    members.push_back(text("memory = {}(capacity = {}, bandwidth = {})", leaf.kind == Kind::Cpu ? "dram" : "hbm",
                           written(capacity), written(bandwidth)));
  if (const double cores = figure(annotations, "cores", 0);
      cores > 0 && (base == nullptr || real(base->cores.value_or(0)) != cores))
    members.push_back("cores = " + show_exactly(cores));
  if (const std::string name = annotations.word("calibration"); base == nullptr || base->calibration.name != name) {
    if (const std::string known = calibration_named(name); !known.empty()) members.push_back("calibration = " + known);
  }
}

void GraphParts::add_fields(const Leaf& leaf, const Part* base, std::vector<std::string>& members) {
  const frontend::Annotations& annotations = *leaf.annotations;
  if (among(leaf.kind, kProcessors)) return add_processor_fields(leaf, base, members);
  const auto add = [&]<Dimension D>(std::string_view field, Quantity<D> Part::* member, const char* usual) {
    if (const frontend::YamlNode* value = annotations.find(field)) {
      if (!about(value->number(), base != nullptr ? (base->*member).value : 0))
        members.push_back(text("{} = {}", field, written(Quantity<D>{value->number()})));
    } else if (usual != nullptr) {
      const std::string param = text("{}_{}", kind_name(leaf.kind), field);
      members.push_back(text("{} = {}", field, once(param, [&] {
                               return draft_.assume(param, usual,
                                                    text("the {} of each {}", field, kind_name(leaf.kind)));
                             })));
    }
  };
  if (leaf.kind == Kind::Memory) {
    add("capacity", &Part::capacity, "64 GiB");
    add("bandwidth", &Part::bandwidth, "50 GB/s");
    add("latency", &Part::latency, nullptr);
    return;
  }
  add("latency", &Part::latency, leaf.kind == Kind::Nic ? "500 ns" : "150 ns");
  const bool reduces = annotations.word("in_network_reduce") == "true";
  if (reduces != (base != nullptr && base->in_network_reduce))
    members.push_back(text("in_network_reduce = {}", reduces));
}

/// The longest of a library part's own lists that speak a protocol.
const Slice* GraphParts::own_list(const Part* base, int protocol) const {
  if (base == nullptr || !protocols_[protocol].of_library) return nullptr;
  const Slice* longest = nullptr;
  for (const Slice& list : base->ports.slices) {
    const bool speaks = list.protocol->origin.label == protocols_[protocol].name;
    if (speaks && (longest == nullptr || list.count > longest->count)) longest = &list;
  }
  return longest;
}

void GraphParts::declare(Leaf& leaf, bool exact_ports) {
  const std::string model = leaf.annotations->word("part");
  const Part* base = library_.part(model, leaf.kind);
  if (exact_ports && base != nullptr) {
    const auto [protocol, count] = *leaf.ports.begin();
    const Slice* list = own_list(base, protocol);
    if (list == nullptr || list->count != count || base->ports.slices.size() > 1) base = nullptr;
  }
  std::vector<std::string> members;
  const bool unknown_processor = model.empty() && among(leaf.kind, kProcessors);
  const std::string parent = unknown_processor ? stand_in_param(leaf) : base != nullptr ? draft_.use(model) : "";
  if (!unknown_processor) add_fields(leaf, base, members);
  for (const auto& [protocol, count] : leaf.ports) {
    if (const Slice* list = own_list(base, protocol); list != nullptr && list->count >= count) {
      leaf.lists[protocol] = {std::string(list->name), list->count};
      continue;
    }
    const std::string& spoken = protocols_[protocol].name;
    const std::string name = once("ports of " + spoken, [&] {
      return draft_.name((spoken.ends_with("_link") ? spoken.substr(0, spoken.rfind('_')) : spoken) + "_ports");
    });
    leaf.lists[protocol] = {name, count};
    members.push_back(text("port {}[{}] = {}", name, count, spoken));
  }
  const std::string wanted = text("{}_{}", model.empty() ? leaf.name : model, kind_name(leaf.kind));
  const std::string rest = text("{} {}", parent.empty() ? "" : ": " + parent, body_of(members));
  leaf.declaration = members.empty() && !parent.empty() ? parent : once(wanted + rest, [&] {
    std::string name = draft_.name(wanted);
    draft_.declare(text("{} {}{}", kind_name(leaf.kind), name, rest));
    return name;
  });
}

}  // namespace xhs::tools::importer
