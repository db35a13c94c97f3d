// The rows of the plans that results hold.
#pragma once

#include "ir/results/table.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<ChosenPlan> /*tag*/);
const Fields& fields_of(Of<ProcessGrid> /*tag*/);
const Fields& fields_of(Of<TracePlan> /*tag*/);
const Fields& fields_of(Of<CollectivePlan> /*tag*/);
const Fields& fields_of(Of<KernelPlan> /*tag*/);
const Fields& fields_of(Of<RlPlan> /*tag*/);

/// One pool's widths stand in the plan itself, and two pools under `prefill` and `decode`.
template <>
struct Codec<ServingPlan> {
  static Type type() { return Type::of(Type::Tag::Any); }
  static ServingPlan read(const Value& value, const FieldSource& source);
  static Value write(const ServingPlan& plan);
};

/// The mapper, and then each kind of device by its name.
template <>
struct Codec<GraphPlan> {
  static Type type() { return Type::of(Type::Tag::Any); }
  static GraphPlan read(const Value& value, const FieldSource& source);
  static Value write(const GraphPlan& plan);
};

}  // namespace xhs::inline ir
