// The fields of an accelerator that follow from its dies and stacks.
#include <algorithm>

#include "ir/space/bind.h"

namespace xhs::inline ir {
namespace {

bool gives(Object& accelerator, std::string_view name) {
  return accelerator.home->is_given(accelerator, *accelerator.schema->find(name));
}

/// Only the members of its Assembly are filled.
Part bind_assembly(Object& accelerator) {
  Part part;
  for (const std::string_view name : {"dies", "stacks", "packaging", "die_bandwidth", "markup"})
    read_field(*accelerator.schema->find(name), &part, read<Value>(accelerator, name), &accelerator);
  const auto need = [&](bool holds, std::string_view what) {
    if (!holds)
      throw Failure(fault_in(accelerator, "dies", Code::MissingField,
                             text("`{}` is built from `dies`, so it needs {}", accelerator.name(), what)));
  };
  need(!std::ranges::all_of(part.dies, &Die::stacked), "one that is not `stacked`");
  need(!part.stacks.empty(), "memory `stacks`");
  need(part.packaging.has_value(), "a `packaging`");
  return part;
}

/// A rate is the sum of the dies'.
Map flops_of(const Assembly& assembly) {
  Map rates;
  for (int dtype = 0; dtype < kPlainDtypes; ++dtype) {
    FlopRate sum;
    for (const Die& die : assembly.dies) sum += die.flops[dtype];
    if (sum > FlopRate{}) rates.add(Choice{kDtypeNames[dtype]}, sum);
  }
  return rates;
}

Object* memory_of(Object& accelerator, const Assembly& assembly) {
  Bytes capacity;
  for (const Part* stack : assembly.stacks) capacity += stack->capacity;
  const Time latency = std::ranges::max(assembly.stacks, {}, &Part::latency)->latency;
  return accelerator.home->instance_of(*find_schema("hbm"), {capacity, memory_bandwidth(assembly), latency},
                                       place_of(accelerator, "stacks"));
}

}  // namespace

std::optional<Value> derived_package_field(Object& accelerator, const Field& field, Location at) {
  constexpr std::string_view kDerived[] = {"flops", "cores", "memory", "power", "cost"};
  const std::string_view name = field.name;
  if (field.role != Role::Total && std::ranges::count(kDerived, name) == 0) return std::nullopt;
  if (!gives(accelerator, "dies")) {
    if (field.role != Role::Total) return std::nullopt;
    fail(Code::UnknownTotal, at, text("`{}` is not built from `dies`, so it has no `{}`", accelerator.name(), name));
  }
  const Part assembly = bind_assembly(accelerator);
  if (name == "flops") return flops_of(assembly);
  if (name == "memory") return memory_of(accelerator, assembly);
  if (name == "power") return value_of(rated_power(assembly));
  if (name == "interposer_area") return interposer_area(assembly);
  if (name == "cores") {
    Count cores = 0;
    for (const Die& die : assembly.dies) cores += die.cores;
    return cores > 0 ? Value(cores) : Value();
  }
  const std::optional<Money> cost = manufacturing_cost(assembly);
  if (name == "cost") return cost ? Value(*cost * assembly.markup) : Value();
  if (!cost)
    fail(Code::UnknownTotal, at, text("the `{}` of `{}` is unknown", name, accelerator.name()),
         "give its `stacks` a `cost`");
  return *cost;
}

}  // namespace xhs::inline ir
