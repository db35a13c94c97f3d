#include "passes/binding/binding.h"

#include "ir/results/table.h"
#include "passes/layers/stack.h"

namespace xhs::passes {
namespace {

template <class Record>
const Field& row_named(std::string_view name) {
  return *std::ranges::find(fields_of(Of<Record>{}), name, &Field::name);
}

template <class Record>
Value total_named(const Record& totals, std::string_view name) {
  return write_field(row_named<Record>(name), &totals).value_or(Value());
}

[[noreturn]] void refuse_partial(const Object& object, std::string_view name, const Value& total, Location at) {
  std::vector<std::string> missing = Codec<Partial<double>>::read(total, {}).missing;
  for (std::string& part : missing) part = part.find(' ') == std::string::npos ? text("`{}`", part) : part;
  const std::string_view figure = name == "cost"                                    ? "price"
                                  : name == "tco" || name == "cost_per_device_hour" ? "price or power"
                                                                                    : "power";
  fail(Code::UnknownTotal, at,
       text("the {} of `{}` is unknown, since no {} is given for {}", name, object.name(), figure,
            join(missing, ", ", " and ")),
       "give the missing figures, or set the container's own as a quote");
}

}  // namespace

Binding::Binding(const Space& space, Point point) : evaluator_(space, std::move(point), *this) {}

Object* Binding::system() { return space().system == nullptr ? nullptr : evaluator_.global(*space().system).object(); }

Point Binding::baseline_point() const {
  const bool named = space().baseline != nullptr && space().baseline->value != nullptr;
  const std::vector<bool> shapes_it = reachable(space(), {named ? space().baseline : space().system});
  Point point = evaluator_.point();
  point.on_baseline = named;
  for (std::size_t i = 0; i < space().params.size(); ++i) {
    const Global& param = *space().params[i];
    const bool scenario = param.sort == Global::Sort::Sweep;
    if (shapes_it[param.index] ? named : scenario) continue;
    point.places[i].clear();
    point.unpinned[i] = true;
  }
  return point;
}

Object& Binding::default_system() {
  if (at_defaults_ == nullptr) at_defaults_ = std::make_unique<Binding>(space(), baseline_point());
  return *at_defaults_->system();
}

Value Binding::container_total(Object& container, std::string_view name) {
  const Aspects needed = row_named<ContainerTotals>(name).aspects;
  if (!evaluator_.find(container, name, &container))
    return total_named(totals_.of(bind_part(container, needed), needed), name);
  // A quote is asking for what it replaces, as `super.cost`.
  const Part& part = bind_beneath_quote(container, static_cast<Aspect>(needed));
  const Measure measure = needed == kPower ? Measure::Power : needed == kCost ? Measure::Cost : Measure::Weight;
  const Sum beneath = totals_.sum_of_terms(part, measure);
  if (beneath.missing.empty()) return Number{beneath.known, dimension_of(measure)};
  return value_of(Partial<Money>{{beneath.known}, beneath.missing});
}

Value Binding::total(Object& object, std::string_view name, Location at) {
  if (object.kind() == Kind::Model) {
    const Stack stack(bind_model(object));
    return name == "parameters" ? stack.parameters() : stack.active_parameters();
  }
  Value value = object.kind() == Kind::Fabric ? total_named(totals_.of(bind_fabric(object)), name)
                                              : container_total(object, name);
  if (name == "cost_per_device_hour" && container_total(object, "device_hours").number()->value == 0)
    fail(Code::UnknownTotal, at, text("`{}` has no accelerator or CPU, and so no device-hours", object.name()));
  if (value.map() != nullptr) refuse_partial(object, name, value, at);
  return value;
}

Value Binding::result(Object& workload, std::string_view /*name*/, Location at) { throw NeedsResults(workload, at); }

}  // namespace xhs::passes
