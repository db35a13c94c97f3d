// Protocols, devices, cables and containers.
#include "ir/space/tables/table.h"

namespace xhs::inline ir::table {
namespace {

Field cooling(std::string_view doc) { return one_of("cooling", {"air", "liquid"}, doc); }

Fields purchase() {
  return {
      quantity<Power>("power", "Rated draw. Left out, it is unknown, not zero."),
      quantity<Money>("cost", "Purchase price. Left out, it is unknown, not zero."),
      quantity<Mass>("weight", "Weight.").otherwise(Mass{}),
      quantity<Time>("mtbf", "Mean time between failures. Left out, the part never fails.").positive(),
  };
}

Fields device() {
  return purchase() +
         Fields{
             quantity<Height>("height", "Rack space, where it stands in a rack by itself.").otherwise(Height{}),
             cooling("The cooling that it needs."),
         };
}

Fields processor() {
  return Fields{
             Field{"flops", Type::map(dtype_choices(), Type::number(FlopRate::kDimension)),
                   "Dense peak rate for each dtype."}
                 .positive()
                 .otherwise(Map{}),
             instance("memory", Kind::Memory, "Its own memory, which price and power include."),
             whole("cores", "Cores or streaming multiprocessors.").positive(),
             string("reported_as", "Its name in logs, or a part of it, by which `--calibrate` knows it."),
             quantity<Power>("idle_power", "Draw with nothing to do; left out, 15% of `power`."),
             quantity<Power>("power_cap", "Throttles the device to this draw, which totals then use.")
                 .positive()
                 .or_none(),
             instance("calibration", Kind::Calibration,
                      "Measured efficiencies. Left out, a generic one; `none` means peak rates and no overheads.")
                 .or_none(),
         } +
         device();
}

Fields storage() {
  return Fields{
             quantity<Bytes>("capacity", "Size.").required().positive(),
             quantity<Bandwidth>("bandwidth", "Peak rate.").required().positive(),
             quantity<Time>("latency", "Time to the first byte.").otherwise(Time{}),
         } +
         device();
}

Fields forwarder() {
  return Fields{
             quantity<Time>("latency", "Time to pass through it.").otherwise(Time{}),
             flag("in_network_reduce", "Whether it can sum what passes through it.").otherwise(false),
         } +
         device();
}

Fields container() {
  const auto total = [](Field field) { return std::move(field).is(Role::Total); };
  return {
      quantity<Power>("base_power", "Its own draw: fans, boards, conversion losses.").otherwise(Power{}),
      quantity<Money>("base_cost", "Its own price, without what it holds.").otherwise(Money{}),
      quantity<Mass>("base_weight", "Its own weight.").otherwise(Mass{}),
      quantity<Time>("base_mtbf", "Mean time between failures of its own share.").positive(),
      quantity<Height>("height", "Its own rack space.").otherwise(Height{}),
      quantity<Power>("max_power", "The most that it may draw.").or_none(),
      quantity<Height>("max_height", "The most rack space that it may fill.").or_none(),
      quantity<Mass>("max_weight", "The most that it may weigh.").or_none(),
      cooling("The cooling that it offers, and so needs from what holds it."),
      whole("racks_per_row", "Racks in one row of the floor; left out, the floor is about square.").positive(),
      quantity<Length>("rack_pitch", "From one rack to the next in a row.").positive().otherwise(Length{0.6}),
      quantity<Length>("row_pitch", "From one row to the next.").positive().otherwise(Length{2.4}),
      instance("network_rack", Kind::Rack,
               "The empty rack that its fabrics' switches stand in; left out, a free one of 42 U and 40 kW."),
      quantity<Time>("lifetime", "Years of service, for `tco`.").positive().otherwise(Time{5 * 365 * 86'400.0}),
      number("pue", "Facility power over IT power.").within(Bound::AtLeastOne).otherwise(1.3),
      quantity<EnergyPrice>("energy_price", "Price of electricity.").otherwise(EnergyPrice{0.08 / 3.6e6}),
      quantity<CarbonIntensity>("carbon_intensity", "CO2 emitted for its electricity.")
          .otherwise(CarbonIntensity{0.4 / 3.6e6}),
      quantity<Power>("power", "Rated draw of everything in it. Setting it replaces the sum.").is(Role::Quote),
      quantity<Money>("cost", "Purchase price of everything in it. Setting it replaces the sum.").is(Role::Quote),
      quantity<Mass>("weight", "Weight of everything in it. Setting it replaces the sum.").is(Role::Quote),
      total(whole("accelerator_count", "Accelerators.")),
      total(whole("cpu_count", "CPUs.")),
      total(whole("node_count", "Nodes.")),
      total(whole("rack_count", "Racks, network racks included.")),
      total(whole("switch_count", "Switches outside nodes.")),
      total(whole("cable_count", "Cables outside nodes.")),
      total(quantity<Bytes>("memory_capacity", "Accelerator memory.")),
      total(quantity<Height>("used_height", "Rack space that it and its contents fill.")),
      total(quantity<Time>("mtbf",
                           "Mean time between failures of any part, cables included; `none` if no part states one.")),
      total(quantity<Money>("tco", "`cost` plus the electricity for `power` times `pue` over `lifetime`.")),
      total(quantity<Mass>("carbon", "CO2 emitted for that electricity.")),
  };
}

}  // namespace

void add_hardware(Schemas& schemas) {
  add(schemas, {"protocol",
                Kind::Protocol,
                "What a port speaks.",
                {
                    quantity<Bandwidth>("bandwidth", "One port, one direction.").required().positive(),
                    quantity<Time>("latency", "Time to cross one link, without the cable's length.").otherwise(Time{}),
                    whole("max_domain", "The most devices that one fabric may join over it.").positive().or_none(),
                }});
  add(schemas, {"accelerator", Kind::Accelerator, "A GPU or the like.", processor()});
  add(schemas, {"cpu", Kind::Cpu, "A host processor with its memory.", processor()});
  add(schemas, {"memory", Kind::Memory, "Memory. As a `part` with ports it is a further tier, such as CXL or flash.",
                storage()});
  add(schemas, {"hbm", Kind::Memory, "A processor's stacked memory.", storage(), true});
  add(schemas, {"dram", Kind::Memory, "A processor's main memory.", storage(), true});
  add(schemas, {"nic", Kind::Nic, "A network interface.", forwarder()});
  add(schemas,
      {"switch", Kind::Switch, "A switch.",
       forwarder() +
           Fields{list_of(instance("cables", Kind::Cable, "The default cables of its fabrics.")).otherwise(List{})}});
  add(schemas,
      {"cable", Kind::Cable, "A cable with its optics. Price and power include both ends.",
       Fields{
           list_of(instance("protocols", Kind::Protocol, "What its ends can plug into.")).required(),
           quantity<Length>("reach", "Its greatest length; left out, any.").positive(),
           whole("links", "Links that one cable carries, as in a twin-port copper cable.").positive().otherwise(1),
           whole("breakout", "Slower endpoint ports that it joins to one switch port.").positive().otherwise(1),
           whole("ports_per_plug", "Ports of a switch that share one optical module; 0 without modules.").otherwise(0),
       } + purchase()});
  add(schemas, {"package", Kind::Package, "Devices that are sold as one.", container()});
  add(schemas, {"node", Kind::Node, "A server or a tray.", container()});
  add(schemas, {"rack", Kind::Rack, "A rack.", container()});
  add(schemas, {"pod", Kind::Pod, "A group of racks.", container()});
  add(schemas, {"cluster", Kind::Cluster, "A whole machine, or several sites.", container()});
  add(schemas, {"link",
                Kind::Link,
                "What may follow a link in `with { ... }`.",
                {
                    instance("cable", Kind::Cable, "The cable; left out, a free board trace."),
                    quantity<Length>("length", "Its length; left out, what the floor gives."),
                    quantity<Bandwidth>("bandwidth", "Slows each of the links to this rate.").positive(),
                    quantity<Time>("latency", "Replaces the latency of the protocol and the length."),
                }});
  add(schemas, {"fabric",
                Kind::Fabric,
                "The totals of a fabric.",
                {
                    whole("switch_count", "Switches.").is(Role::Total),
                    whole("cable_count", "Cables.").is(Role::Total),
                    whole("tiers", "Levels of switches.").is(Role::Total),
                    whole("diameter", "Links on the longest route between two endpoints.").is(Role::Total),
                    quantity<Bandwidth>("bisection_bandwidth", "One direction, between two halves of the endpoints.")
                        .is(Role::Total),
                    quantity<Power>("power", "Draw of its switches and cables.").is(Role::Total),
                    quantity<Money>("cost", "Price of its switches and cables.").is(Role::Total),
                    list_of(whole("switches_by_tier", "Switches on each level, leaves first.")).is(Role::Total),
                    list_of(whole("cables_by_tier", "Cables beneath each level, or of each sort, endpoints' first."))
                        .is(Role::Total),
                }});
}

}  // namespace xhs::inline ir::table
