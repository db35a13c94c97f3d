// Overrides that reach too little or too much.
#include <set>

#include "ir/space/bind.h"
#include "ir/support/text.h"
#include "passes/binding/idle_inputs.h"

namespace xhs::passes {
namespace {

bool is_override(const Body& body) { return body.owner != nullptr && body.owner->body != &body; }

/// Each kind of device in it, with its number.
std::map<std::string, Count> devices_in(Object& hardware) {
  std::map<std::string, Count> devices;
  for (const Occurrence& occurrence : occurrences(bind_part(hardware, kCensus))) {
    if (!occurrence.part->is_container()) devices[occurrence.part->name] += occurrence.copies;
  }
  return devices;
}

/// A figure that is worked out from the instance suits whatever the instance holds.
bool is_flat(const Expr& value) {
  bool flat = true;
  walk(value,
       [&](const Expr& expr) { flat &= expr.op != Op::Variable && expr.op != Op::Member && expr.op != Op::Super; });
  return flat;
}

bool has_other_parts(Object& instance, const Global& overridden) {
  if (!is_container(instance)) return instance.declaration() != &overridden && !instance.declaration()->at.users();
  if (!overridden.callable()) return false;
  const std::map<std::string, Count> own = devices_in(instance);
  const std::map<std::string, Count> named = devices_in(*instance.home->global(overridden).object());
  // A template that is called at another size is still the one that was named.
  const auto same_name = [](const auto& a, const auto& b) { return a.first == b.first; };
  return instance.declaration() == &overridden ? !std::ranges::equal(own, named, same_name) : own != named;
}

/// The declaration that it amends, if it names one.
const Global* base_of(const Global& declaration) {
  const Expr* base = declaration.value;
  while (base != nullptr && base->op == Op::With) base = base->operands[0];
  return base != nullptr ? base->global : nullptr;
}

}  // namespace

void warn_of_wide_overrides(Binding& binding, Diagnostics& diagnostics) {
  if (std::ranges::all_of(binding.space().globals, [](const Global& global) { return global.overrides.empty(); }))
    return;
  for (Object* instance : instances_in(*binding.system())) {
    for (const std::string_view name : {"cost", "power", "weight"}) {
      const Definition quote = binding.evaluator().find(*instance, name, instance);
      if (!quote || !is_override(*quote.layer->body) || !is_flat(*quote.member->value)) continue;
      const Global& overridden = *quote.layer->body->owner;
      if (!has_other_parts(*instance, overridden)) continue;
      diagnostics.add({Code::WideOverride, quote.member->at,
                       text("this `{}` of `{}` also reaches `{}`, which {}", name, overridden.name, instance->label(),
                            is_container(*instance) ? "has other parts" : "is another product"),
                       text("override `{}` too, or set the figure with `with` where `{}` is used", instance->name(),
                            overridden.name)});
    }
  }
}

void warn_of_unused_overrides(Binding& binding, Diagnostics& diagnostics) {
  const Space& space = binding.space();
  std::set<const Global*> made;
  for (const Object& object : binding.evaluator().instances()) {
    if (object.body != nullptr) made.insert(object.body->owner);
  }
  // Other values of the params may make anything that the spec names.
  std::vector<const Global*> roots = space.params;
  if (!roots.empty()) {
    roots.insert(roots.end(), space.portfolio.begin(), space.portfolio.end());
    roots.insert(roots.end(), space.reports.begin(), space.reports.end());
    roots.push_back(space.system);
    if (space.baseline != nullptr) roots.push_back(space.baseline);
  }
  const std::vector<bool> named = reachable(space, roots);
  for (const Global& global : space.globals) {
    if (global.overrides.empty() || made.contains(&global) || named[global.index]) continue;
    const Global* base = base_of(global);
    const bool base_in_use =
        base != nullptr && made.contains(base) && !global.at.users() && global.body->members.empty();
    for (const Body* body : global.overrides) {
      // A shared list of quotes names more than any one design uses.
      if (body->at.file != space.files.front().get() && !base_in_use) continue;
      diagnostics.add(
          {Code::NoEffect, body->at,
           text("this override changes nothing, since nothing in the design is made from `{}`", global.name),
           base_in_use ? text("the design uses `{}`; put `{}` in its place", base->name, global.name) : ""});
    }
  }
}

}  // namespace xhs::passes
