#include "ir/space/type.h"

#include <algorithm>
#include <bit>

#include "ir/space/schema.h"
#include "ir/support/text.h"
#include "ir/support/units.h"

namespace xhs::inline ir {
namespace {

using Tag = Type::Tag;

constexpr std::pair<std::string_view, Tag> kSimpleTypes[] = {
    {"any", Tag::Any},     {"none", Tag::None},     {"bool", Tag::Bool}, {"int", Tag::Int},
    {"real", Tag::Number}, {"string", Tag::String}, {"port", Tag::Port}};

std::string alternatives(const Choices& set) {
  std::vector<std::string> names;
  for (const std::string_view name : set.names()) names.push_back(text("`{}`", name));
  return join(names, ", ", " or ");
}

}  // namespace

std::optional<Kind> find_kind(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  return found == std::end(kKindNames) ? std::nullopt : std::optional(static_cast<Kind>(found - kKindNames));
}

Type Type::object(const Schema& schema, const Body* shape) {
  return {.tag = Tag::Object, .kinds = only(schema.kind), .schema = &schema, .shape = shape};
}

Type Type::list(Type element) {
  return {.tag = Tag::List, .element = std::make_shared<const Type>(std::move(element))};
}

Type Type::map(Choices keys, Type value) {
  return {.tag = Tag::Map, .choices = std::move(keys), .element = std::make_shared<const Type>(std::move(value))};
}

std::string Type::name() const {
  switch (tag) {
    case Tag::Error: return "any";
    case Tag::Number: return dimension_name(dimension);
    case Tag::Choice: return choices.within(dtype_choices()) ? "dtype" : "choice";
    case Tag::List: return text("[{}]", element->name());
    case Tag::Map: return text("{{{}: {}}}", choices.empty() ? "any" : choice(choices).name(), element->name());
    case Tag::Object:
      if (std::has_single_bit(kinds)) return std::string(kKindNames[std::countr_zero(kinds)]);
      return (kinds & ~kHardware) == 0 ? "hardware" : "any";
    default: return std::string(std::ranges::find(kSimpleTypes, tag, &std::pair<std::string_view, Tag>::second)->first);
  }
}

std::string Type::phrase() const {
  switch (tag) {
    case Tag::None: return "`none`";
    case Tag::Int: return "a whole number";
    case Tag::Number: return dimension.plain() ? "a plain number" : with_article(name());
    case Tag::Choice: return all_choices().within(choices) ? "a choice" : alternatives(choices);
    case Tag::List: return element->open() ? "a list" : text("a list of {}", element->name());
    case Tag::Map: return text("a map {}", name());
    case Tag::Object: return std::has_single_bit(kinds) ? with_article(name()) : "a device or a container";
    default: return with_article(name());
  }
}

bool assignable(const Type& from, const Type& to) {
  if (from.open() || to.open()) return true;
  if (from.numeric() && to.numeric()) return from.dimension == to.dimension;
  if (from.tag != to.tag) return false;
  switch (to.tag) {
    case Tag::Choice: return from.choices.overlaps(to.choices);
    case Tag::Object: return (from.kinds & to.kinds) != 0;
    case Tag::List: return from.element->is(Tag::None) || assignable(*from.element, *to.element);
    case Tag::Map: return assignable(*from.element, *to.element);
    default: return true;
  }
}

std::optional<Type> common_type(const Type& a, const Type& b) {
  if (a.is(Tag::Error) || b.is(Tag::None)) return a;
  if (b.is(Tag::Error) || a.is(Tag::None)) return b;
  if (a.open() || b.open()) return Type::of(Tag::Any);
  if (a.numeric() && b.numeric()) {
    if (a.dimension != b.dimension) return std::nullopt;
    return a.is(Tag::Int) ? b : a;
  }
  if (a.tag != b.tag) return std::nullopt;
  Type common = a;
  common.choices.add_all(b.choices);
  if (a.is(Tag::Object)) {
    common.kinds |= b.kinds;
    if (a.kinds != b.kinds && (common.kinds & ~kHardware) != 0) return std::nullopt;
    if (a.schema != b.schema) common.schema = nullptr;
    if (a.shape != b.shape) common.shape = nullptr;
  } else if (a.element != nullptr) {
    const std::optional<Type> element = common_type(*a.element, *b.element);
    if (!element) return std::nullopt;
    common.element = std::make_shared<const Type>(*element);
  }
  return common;
}

std::optional<Type> find_type(std::string_view name) {
  for (const auto& [simple, tag] : kSimpleTypes) {
    if (simple == name) return Type::of(tag);
  }
  if (name == "dtype") return Type::choice(dtype_choices());
  if (name == "choice") return Type::choice(all_choices());
  if (name == "attention") return Type::object(only(Kind::Block));
  if (name == "hardware") return Type::object(kHardware);
  if (const std::optional<Dimension> dimension = find_dimension(name)) return Type::number(*dimension);
  const std::optional<Kind> kind = find_kind(name);
  if (!kind) return std::nullopt;
  const Schema* schema = schema_of(*kind);
  return schema != nullptr ? Type::object(*schema) : Type::object(only(*kind));
}

std::vector<std::string_view> type_names() {
  std::vector<std::string_view> names = {"dtype",    "hardware", "Time",   "Bytes",  "Bandwidth", "Flops",
                                         "FlopRate", "Power",    "Energy", "Length", "Height",    "Mass",
                                         "Money",    "Rate",     "Area",   "Volume"};
  for (const auto& [simple, tag] : kSimpleTypes) names.push_back(simple);
  names.insert(names.end(), std::begin(kKindNames), std::end(kKindNames));
  return names;
}

}  // namespace xhs::inline ir
