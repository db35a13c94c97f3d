#include "passes/hardware/binding.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/space/read_model.h"
#include "passes/layers/stack.h"

namespace xhs::passes {
namespace {

/// A total that is only partly known is `none`, so that no reader takes it for the whole.
Map describe_totals(Totals& totals, Object& object, const Schema& schema) {
  Map record;
  Map partial;
  for (const Field& field : schema.fields) {
    if (field.role != Role::Total && field.role != Role::Quote) continue;
    std::vector<std::string> missing;
    const Value value = totals.named(object, field.name, missing);
    record.set(std::string(field.name), missing.empty() ? value : Value());
    List names;
    for (const std::string& name : missing) names.add(name);
    if (!missing.empty()) partial.set(std::string(field.name), Map{{"known", value}, {"missing", std::move(names)}});
  }
  if (!partial.entries().empty()) record.set("partial", std::move(partial));
  return record;
}

/// `racks[0..<4].servers[0..<2]` as `racks.servers.`
std::string without_indices(const std::string& path) {
  std::string plain;
  bool skipping = false;
  for (const char c : path) {
    if (!skipping && c != '[') plain += c;
    skipping = c == '[' || (skipping && c != ']');
  }
  return plain.empty() ? plain : plain + '.';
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

Value Binding::total(Object& object, std::string_view name, Location at) {
  if (object.kind() == Kind::Model) {
    const Stack stack(read_model(object));
    return name == "parameters" ? stack.parameters() : stack.active_parameters();
  }
  std::vector<std::string> missing;
  Value value;
  if (is_container(object) && object.schema->find(name)->role == Role::Quote &&
      is_written(object, name)) {  // as `super.cost`
    const Measure measure = name == "power" ? Measure::Power : name == "cost" ? Measure::Cost : Measure::Weight;
    Sum beneath;
    for (const Term& term : totals_.terms(object, measure)) beneath.add(term.each, real(term.count));
    value = Number{beneath.known, dimension_of(measure)};
    missing = beneath.missing;
  } else {
    value = totals_.named(object, name, missing);
  }
  if (missing.empty()) return value;
  for (std::string& part : missing) part = part.find(' ') == std::string::npos ? text("`{}`", part) : part;
  const std::string_view figure = name == "cost" ? "price" : name == "tco" ? "price or power" : "power";
  fail(Code::UnknownTotal, at,
       text("the {} of `{}` is unknown, since no {} is given for {}", name, object.name(), figure,
            join(missing, ", ", " and ")),
       "give the missing figures, or set the container's own as a quote");
}

Value Binding::result(Object& workload, std::string_view /*name*/, Location at) { throw NeedsResults(workload, at); }

Map describe_system(Binding& binding, Object& system) {
  Map record{{"name", system.label()}};
  record.set_all(describe_totals(binding.totals(), system, *schema_of(Kind::Cluster)));
  Map fabrics;
  const std::vector<Design::Occurrence> all = binding.design().occurrences(system);
  for (const Design::Occurrence& occurrence : llvm::reverse(all)) {
    Object& owner = *occurrence.object;
    if (!is_container(owner)) continue;
    for (const Fabric& fabric : binding.design().wiring(owner).fabrics) {
      Map entry{{"topology", std::string(fabric.topology->schema->name)}, {"copies", occurrence.copies}};
      entry.set_all(describe_totals(binding.totals(), *owner.home->member(owner, fabric.name, fabric.at).object(),
                                    *schema_of(Kind::Fabric)));
      const std::string plain = without_indices(occurrence.path) + fabric.name;
      fabrics.set(fabrics.field(plain) == nullptr ? plain : text("{}.{}", occurrence.path, fabric.name),
                  std::move(entry));
    }
  }
  record.set("fabrics", std::move(fabrics));
  return record;
}

}  // namespace xhs::passes
