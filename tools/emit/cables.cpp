// The from-to list of cables, as CSV: every link outside the nodes, with its racks, ports and length.
#include "tools/emit/emit.h"
#include "tools/emit/wires.h"
#include "tools/records/csv.h"

namespace xhs::tools {
namespace {

/// Where something stands: its rack, and the way to it inside that. Each is a path as a spec writes it.
struct Address {
  std::string rack;
  std::string inside;

  Address into(const Part* part, const std::string& step) const {
    Address next{rack, inside.empty() ? step : inside + '.' + step};
    if (part != nullptr && part->kind == Kind::Rack) next = {next.inside, ""};
    return next;
  }
  Address into(const PartStep& step) const {
    return into(step.slice->part, text("{}[{}]", step.slice->name, step.slice->first + step.offset));
  }
};

class CableList {
 public:
  explicit CableList(passes::Totals& totals) : totals_(totals) {}

  void add(const Part& container, const Address& here) {
    if (!container.is_container() || container.kind <= Kind::Node) return;
    for (const Slice& slice : container.parts.slices) {
      if (totals_.network_census(*slice.part).cables == 0) continue;
      for (Count i = 0; i < slice.count; ++i) add(*slice.part, here.into({&slice, i}));
    }
    for (const Link& link : container.links) {
      if (link.cable == nullptr) continue;
      for (const Wire& wire : wires_of(container, link, totals_))
        add_row(wire, device_at(container, here, wire.a), device_at(container, here, wire.b), "");
    }
    for (const Fabric& fabric : container.fabrics) {
      if (!fabric.ideal()) add_fabric(fabric, here);
    }
  }

  std::string rows;

 private:
  Address device_at(const Part& container, Address address, const WireEnd& end) {
    for (const PartStep& step : steps_to(container, end.number, totals_)) address = address.into(step);
    return address;
  }

  void add_fabric(const Fabric& fabric, const Address& here) {
    const passes::BuiltFabric& built = totals_.built(fabric);
    const FabricWires expanded = wires_of(fabric, totals_);
    std::vector<Address> switches;
    std::vector<Count> before = {0};  // the switches of lower tiers, which fill the network racks first
    for (const Count count : built.topology->bill().switches) before.push_back(before.back() + count);
    for (const FabricSwitch& each : expanded.switches) {
      std::string role = built.purchases[each.tier].role;
      std::ranges::replace(role, ' ', '_');
      Address& address = switches.emplace_back(here.into(nullptr, text("{}.{}[{}]", fabric.name, role, each.index)));
      if (built.network_racks == 0) continue;
      const Count rack = (before[each.tier] + each.index) / ceil_div(built.switches, built.network_racks);
      address.rack = here.into(nullptr, text("{}.rack[{}]", fabric.name, rack)).inside;
    }
    const auto address_of = [&](const WireEnd& end) {
      return end.at_switch ? switches[end.number] : device_at(*fabric.owner, here, end);
    };
    for (const Wire& wire : expanded.wires) add_row(wire, address_of(wire.a), address_of(wire.b), fabric.name);
  }

  void add_row(const Wire& wire, const Address& from, const Address& to, const std::string& fabric) {
    const auto port = [](const WireEnd& end) {
      return text("{}[{}]{}", end.port, end.port_index, end.branch < 0 ? "" : text("/{}", end.branch));
    };
    rows += csv_row({from.rack, from.inside, port(wire.a), to.rack, to.inside, port(wire.b), wire.length,
                     wire.cable != nullptr ? wire.cable->name : "", wire.a.protocol->name, fabric});
  }

  passes::Totals& totals_;
};

}  // namespace

std::string cable_list(passes::BuiltSystem system, bool units) {
  need_listable(system);
  CableList list(system.totals);
  list.add(system.root, {.rack = system.root.kind == Kind::Rack ? system.root.name : ""});
  return csv_row({"from_rack", "from_device", "from_port", "to_rack", "to_device", "to_port",
                  csv_heading("length", Length::kDimension, units), "cable", "protocol", "fabric"}) +
         list.rows;
}

}  // namespace xhs::tools
