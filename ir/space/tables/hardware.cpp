// Protocols, devices, cables and containers.
#include "ir/results/table.h"
#include "ir/space/tables/calibrations.h"
#include "ir/space/tables/table.h"

namespace xhs::inline ir::table {
namespace {

template <class R>
Fields purchase() {
  const Rows<R> row;
  return {
      row(&R::power, "power", "Rated draw. Left out, it is unknown, not zero.").feeds(kPower),
      row(&R::cost, "cost", "Purchase price. Left out, it is unknown, not zero.").feeds(kCost),
      row(&R::weight, "weight", "Weight.").otherwise(Mass{}).feeds(kWeight),
      row(&R::mtbf, "mtbf", "Mean time between failures. Left out, the part never fails.").positive().feeds(kFailures),
  };
}

template <class R>
Fields source() {
  return {Rows<R>()(&R::source, "source", kSourceDoc)};
}

Fields device() {
  const Rows<Part> row;
  return purchase<Part>() + Fields{
                                row(&Part::height, "height", "Rack space, where it stands in a rack by itself.")
                                    .otherwise(Height{})
                                    .feeds(kHeight),
                                row(&Part::cooling, "cooling", "The cooling that it needs."),
                            };
}

Fields processor() {
  const Rows<Part> row;
  return Fields{
             row.with<Rates>(&Part::flops, "flops", "Dense peak rate for each dtype.").positive().otherwise(Map{}),
             row(&Part::memory, "memory", "Its own memory, which its own price and power must include.")
                 .of_kind(Kind::Memory)
                 .feeds(kCensus),
             row(&Part::cores, "cores",
                 "Cores, which a CPU shares among a workflow's tasks, or streaming multiprocessors.")
                 .positive(),
             row(&Part::reported_as, "reported_as",
                 "The words of its name in logs, by which `--calibrate` knows it. Those in brackets may be missing."),
             row(&Part::wiring, "usual_wiring",
                 "How its maker joins its `scale_up` ports, and so how `--calibrate` and `--validate` do.")
                 .otherwise(Wiring::Switches)
                 .added_later(),
             row(&Part::idle_power, "idle_power", "Draw with nothing to do; left out, 15% of `power`."),
             row(&Part::power_cap, "power_cap", "Throttles the device to this draw, which totals then use.")
                 .positive()
                 .or_none()
                 .feeds(kPower),
             row.with<MeasuredCalibration>(
                    &Part::calibration, "calibration",
                    "Measured efficiencies. Left out, a generic one; `none` means peak rates and no overheads.")
                 .or_none(),
         } +
         device() + source<Part>();
}

Fields storage() {
  const Rows<Part> row;
  return Fields{
             row(&Part::capacity, "capacity", "Size.").required().positive(),
             row(&Part::bandwidth, "bandwidth", "Peak rate.").required().positive(),
             row(&Part::latency, "latency", "Time to the first byte.").otherwise(Time{}),
         } +
         device() + source<Part>() +
         Fields{row(&Part::area, "area", "What it takes of an interposer, as one of an accelerator's `stacks`.")
                    .positive()
                    .otherwise(Area{121e-6})
                    .added_later()};
}

Fields forwarder() {
  const Rows<Part> row;
  return Fields{
             row(&Part::latency, "latency", "Time to pass through it.").otherwise(Time{}),
             row(&Part::in_network_reduce, "in_network_reduce", "Whether it can sum what passes through it.")
                 .otherwise(false),
         } +
         device();
}

Fields container() {
  const Rows<Part> row;
  const Fields inputs = {
      row(&Part::base_power, "base_power", "Its own draw: fans, boards, conversion losses.")
          .otherwise(Power{})
          .feeds(kPower),
      row(&Part::base_load, "base_load", "The share of `base_power` that it draws at work, for a workload's `energy`.")
          .share(1)
          .added_later(),
      row(&Part::base_cost, "base_cost", "Its own price, without what it holds.").otherwise(Money{}).feeds(kCost),
      row(&Part::base_weight, "base_weight", "Its own weight.").otherwise(Mass{}).feeds(kWeight),
      row(&Part::base_mtbf, "base_mtbf", "Mean time between failures of its own share.").positive().feeds(kFailures),
      row(&Part::height, "height", "Its own rack space.").otherwise(Height{}).feeds(kHeight),
      row(&Part::max_power, "max_power", "The most that it may draw.").or_none(),
      row(&Part::max_height, "max_height", "The most rack space that it may fill.").or_none(),
      row(&Part::max_weight, "max_weight", "The most that it may weigh.").or_none(),
      row(&Part::cooling, "cooling", "The cooling that it offers, and so needs from what holds it."),
      row(&Part::racks_per_row, "racks_per_row", "Racks in one row of the floor; left out, the floor is about square.")
          .positive()
          .feeds(kWiring),
      row(&Part::rack_pitch, "rack_pitch", "From one rack to the next in a row.")
          .positive()
          .otherwise(Length{0.6})
          .feeds(kWiring),
      row(&Part::row_pitch, "row_pitch", "From one row to the next.").positive().otherwise(Length{2.4}).feeds(kWiring),
      row(&Part::network_rack, "network_rack",
          "The empty rack that its fabrics' switches stand in; left out, a free one of 42 U and 40 kW.")
          .of_kind(Kind::Rack)
          .feeds(kWiring),
      row(&Part::repair_time, "repair_time",
          "How long a failure keeps a node or a rack in it out of service; left out, a spare is always at hand.")
          .otherwise(Time{})
          .added_later(),
  };
  const Fields quotes = {
      row(&Part::power, "power", "Rated draw of everything in it. Setting it replaces the sum.")
          .is(Role::Quote)
          .feeds(kPower),
      row(&Part::cost, "cost", "Purchase price of everything in it. Setting it replaces the sum.")
          .is(Role::Quote)
          .feeds(kCost),
      row(&Part::weight, "weight", "Weight of everything in it. Setting it replaces the sum.")
          .is(Role::Quote)
          .feeds(kWeight),
  };
  return inputs + site() + computed(fields_of(Of<ContainerTotals>{})) + quotes + source<Part>();
}

Fields protocol() {
  const Rows<Protocol> row;
  return {
      row(&Protocol::bandwidth, "bandwidth", "One port, one direction.").required().positive(),
      row(&Protocol::latency, "latency", "Time to cross one link, without the cable's length.").otherwise(Time{}),
      row(&Protocol::max_domain, "max_domain", "The most devices that one fabric may join over it.")
          .positive()
          .or_none(),
      row(&Protocol::efficiency, "efficiency", "The share of that rate that its headers leave for data.")
          .efficiency(1)
          .added_later(),
      row(&Protocol::transport, "transport", "What results call a network that speaks it; left out, its name.")
          .added_later(),
      row.with<LinksCalibration>(&Protocol::calibration, "calibration",
                                 "Measured collectives inside a domain, for the devices whose widest ports speak it.")
          .or_none()
          .added_later(),
  };
}

Fields cable() {
  const Rows<Cable> row;
  return Fields{
             row(&Cable::protocols, "protocols", "What its ends can plug into.").required(),
             row(&Cable::reach, "reach", "Its greatest length; left out, any.").positive(),
             row(&Cable::links, "links", "Links that one cable carries, as in a twin-port copper cable.")
                 .positive()
                 .otherwise(1),
             row(&Cable::breakout, "breakout", "Slower endpoint ports that it joins to one switch port.")
                 .positive()
                 .otherwise(1),
             row(&Cable::ports_per_plug, "ports_per_plug",
                 "Ports of a switch that share one optical module; 0 without modules.")
                 .otherwise(0),
         } +
         purchase<Cable>() + source<Cable>();
}

Fields link() {
  const Rows<Link> row;
  return {
      row(&Link::cable, "cable", "The cable; left out, a free board trace."),
      row(&Link::length, "length", "Its length; left out, what the floor gives."),
      row(&Link::bandwidth, "bandwidth", "Slows each of the links to this rate.").positive(),
      row(&Link::latency, "latency", "Replaces the latency of the protocol and the length."),
  };
}

}  // namespace

void add_hardware(Schemas& schemas) {
  const Fields cables = {Rows<Part>()(&Part::cables, "cables", "The default cables of its fabrics.").otherwise(List{})};
  add(schemas, {"protocol", Kind::Protocol, "What a port speaks.", protocol()});
  add(schemas, {"accelerator", Kind::Accelerator, "A GPU or the like.",
                processor() +
                    Fields{Rows<Part>()(&Part::platform, "platform",
                                        "What its software is built for, such as \"cuda\" or \"rocm\".")
                               .added_later()} +
                    assembly()});
  add(schemas, {"cpu", Kind::Cpu, "A host processor with its memory.", processor()});
  add(schemas, {"memory", Kind::Memory, "Memory. As a `part` with ports it is a further tier, such as CXL or flash.",
                storage()});
  add(schemas, {"hbm", Kind::Memory, "A processor's stacked memory.", storage(), true});
  add(schemas, {"dram", Kind::Memory, "A processor's main memory.", storage(), true});
  add(schemas, {"nic", Kind::Nic, "A network interface.", forwarder() + source<Part>()});
  add(schemas, {"switch", Kind::Switch, "A switch.", forwarder() + cables + source<Part>()});
  add(schemas, {"cable", Kind::Cable, "A cable with its optics. Price and power include both ends.", cable()});
  add(schemas, {"package", Kind::Package, "Devices that are sold as one.", container()});
  add(schemas, {"node", Kind::Node, "A server or a tray.", container()});
  add(schemas, {"rack", Kind::Rack, "A rack.", container()});
  add(schemas, {"pod", Kind::Pod, "A group of racks.", container()});
  add(schemas, {"cluster", Kind::Cluster, "A whole machine, or several sites.", container()});
  add(schemas, {"link", Kind::Link, "What may follow a link in `with { ... }`.", link()});
  add(schemas, {"fabric", Kind::Fabric, "The totals of a fabric.", computed(fields_of(Of<FabricTotals>{}))});
}

}  // namespace xhs::inline ir::table
