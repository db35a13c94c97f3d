// Processes, dies and packaging, and the fields by which an accelerator is built from them.
#include "ir/space/tables/table.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<Process> /*tag*/) { return schema_of(Kind::Process)->fields; }
const Fields& fields_of(Of<Die> /*tag*/) { return schema_of(Kind::Die)->fields; }
const Fields& fields_of(Of<Packaging> /*tag*/) { return schema_of(Kind::Packaging)->fields; }

namespace table {
namespace {

Fields process() {
  const Rows<Process> row;
  return {
      row(&Process::wafer_cost, "wafer_cost", "The price of a finished wafer.").required(),
      row(&Process::defect_density, "defect_density", "Defects that kill a die, such as `0.1 / 1 cm2`.").required(),
      row(&Process::wafer_diameter, "wafer_diameter", "Across a wafer.").positive().otherwise(Length{0.3}),
      row(&Process::reticle, "reticle", "The largest die.").positive().otherwise(Area{858e-6}),
  };
}

Fields die() {
  const Rows<Die> row;
  return {
      row(&Die::area, "area", "Its area. It is taken to be square.").required().positive(),
      row(&Die::process, "process", "What it is made in.").of_kind(Kind::Process).required(),
      row.with<Rates>(&Die::flops, "flops", "Dense peak rate for each dtype.").positive().otherwise(Map{}),
      row(&Die::cores, "cores", "Its streaming multiprocessors.").otherwise(0),
      row(&Die::power, "power", "Rated draw.").required(),
      row(&Die::redundancy, "redundancy", "The share of its area in which a spare stands in for a defect.").share(0),
      row(&Die::stacked, "stacked", "Whether it is bonded on top of the other dies, and so takes no interposer.")
          .otherwise(false),
  };
}

Fields packaging() {
  const Rows<Packaging> row;
  return {
      row(&Packaging::max_area, "max_area", "The largest interposer.").required().positive(),
      row(&Packaging::area_price, "area_price",
          "The price of interposer, substrate and bonding, by the area that is used.")
          .required(),
      row(&Packaging::base_cost, "base_cost", "The rest of a module: board, power delivery and test.")
          .otherwise(Money{}),
      row(&Packaging::bond_yield, "bond_yield", "The chance that one die or stack is bonded without a fault.")
          .efficiency(1),
      row(&Packaging::link_density, "link_density", "Die-to-die bandwidth for a length of edge, one direction.")
          .required()
          .positive(),
      row(&Packaging::link_latency, "link_latency", "From one die to the next.").otherwise(Time{}),
      row(&Packaging::link_energy, "link_energy", "For data to go from one die to the next.")
          .otherwise(TransferEnergy{}),
      row(&Packaging::port_density, "port_density",
          "Bandwidth of the accelerator's ports for a length of edge, one direction.")
          .required()
          .positive(),
  };
}

}  // namespace

Fields assembly() {
  const Rows<Part> row;
  const auto list_of = [](Kind kind) { return Type::list(Type::object(only(kind))); };
  return {
      row(&Part::dies, "dies",
          "Builds it from these. Its `flops`, `cores` and `memory` then follow, and so do `power` and `cost` unless "
          "they are quoted.")
          .typed(list_of(Kind::Die))
          .added_later(),
      row(&Part::stacks, "stacks", "The memory stacks beside those dies.").typed(list_of(Kind::Memory)).added_later(),
      row(&Part::packaging, "packaging", "What joins them.").of_kind(Kind::Packaging).added_later(),
      row(&Part::die_bandwidth, "die_bandwidth",
          "Between two neighbouring dies, one direction; left out, all that their edge holds.")
          .positive()
          .added_later(),
      row(&Part::markup, "markup", "Its `cost` over its `manufacturing_cost`.").positive().otherwise(1).added_later(),
      Field{"manufacturing_cost", Type::number(Money::kDimension),
            "Of its dies, stacks and packaging, with their yields.", Role::Total}
          .added_later(),
      Field{"interposer_area", Type::number(Area::kDimension), "What its dies and stacks cover.", Role::Total}
          .added_later(),
  };
}

void add_packages(Schemas& schemas) {
  add(schemas, {"process", Kind::Process, "A foundry's process.", process()});
  add(schemas, {"die", Kind::Die, "One die of an accelerator.", die()});
  add(schemas, {"packaging", Kind::Packaging, "A way to join dies and memory stacks.", packaging()});
}

}  // namespace table
}  // namespace xhs::inline ir
