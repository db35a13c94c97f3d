// The table of kinds and fields. Each is declared once, here; the type checker, the evaluator, the binder, the JSON
// keys and the reference manual all read it.
#pragma once

#include <string_view>
#include <vector>

#include "ir/design/aspect.h"
#include "ir/space/type.h"
#include "ir/space/value.h"
#include "ir/support/hash.h"

namespace xhs::inline ir {

enum class Role {
  Input,
  Required,
  Quote,   ///< a total that may also be set
  Total,   ///< computed from the hardware or the model
  Result,  ///< computed by simulation
  Detail,  ///< explains a total or a result; it is printed, but no expression reads it
};

enum class Bound { NonNegative, Positive, Share, PositiveShare, AtLeastOne };

struct FieldSource;
struct Schema;

/// What can be done with a struct's member without knowing its C++ type. ir/space/record.h makes these.
struct Access {
  void (*read)(void* member, const Value& value, const FieldSource& source);
  Value (*write)(const void* member);
  Hash (*hash)(Hash seed, const void* member);
};

/// The member that holds a field.
struct Slot {
  std::ptrdiff_t offset = 0;
  const Access* access = nullptr;  ///< null for a field that no struct holds
};

struct Field {
  std::string_view name;
  Type type;
  std::string_view doc;
  Role role = Role::Input;
  Value fallback;  ///< the default
  Bound bound = Bound::NonNegative;
  bool nullable = false;    ///< `none` may be written
  bool searchable = false;  ///< a list of values may be written, for the mapper to choose among
  bool windowed = false;    ///< that list is of the windows of a period instead
  bool drawn = false;       ///< a distribution may be written
  bool block = false;       ///< written `name { ... }`, and merged by field
  bool later = false;       ///< the first release lacked it, so a spec's own use of its name comes first
  Choices keywords;         ///< choices that it takes, where its type is `any`
  Choices roles;            ///< a map from these to its type may be written too
  Slot slot;
  Aspects aspects = kNoTotal;  ///< that a field of hardware belongs to, or that a total needs
  Count most = 0;              ///< the largest value that can be simulated; 0 for any
  Value key;                   ///< the name, made once for all the records that have it

  bool settable() const { return role <= Role::Quote; }

  // For writing the table.
  Field&& is(Role given) && { return role = given, std::move(*this); }
  Field&& typed(Type given) && { return type = std::move(given), std::move(*this); }
  Field&& of_kind(Kind kind) && { return std::move(*this).typed(Type::object(only(kind))); }
  Field&& feeds(Aspect aspect) && { return aspects = aspect, std::move(*this); }
  Field&& total(Aspects needed) && { return aspects = needed, std::move(*this).is(Role::Total); }
  Field&& at_most(Count limit) && { return most = limit, std::move(*this); }
  Field&& required() && { return std::move(*this).is(Role::Required); }
  Field&& otherwise(Value value) && { return fallback = std::move(value), std::move(*this); }
  template <NamedEnum Enum>
  Field&& otherwise(Enum value) && {
    return std::move(*this).otherwise(Choice{name_of(value)});
  }
  /// Narrows an enum's choices to these, which messages list in this order.
  template <NamedEnum Enum>
  Field&& one_of(std::initializer_list<Enum> values) && {
    type.choices = {};
    for (const Enum value : values) type.choices.add(name_of(value));
    return std::move(*this);
  }
  Field&& with_keywords(Choices given) && { return keywords = std::move(given), std::move(*this); }
  Field&& by_role(Choices given) && { return roles = std::move(given), std::move(*this); }
  Field&& within(Bound given) && { return bound = given, std::move(*this); }
  Field&& positive() && { return std::move(*this).within(Bound::Positive); }
  Field&& share(double value) && { return std::move(*this).within(Bound::Share).otherwise(value); }
  Field&& efficiency(double value) && { return std::move(*this).within(Bound::PositiveShare).otherwise(value); }
  Field&& added_later() && { return later = true, std::move(*this); }
  Field&& or_none() && { return nullable = true, std::move(*this); }
  /// For a member that is a list of the values to choose among.
  Field&& searched() && { return searchable = true, std::move(*this).typed(*type.element); }
  Field&& by_window() && { return windowed = true, std::move(*this).searched(); }
  Field&& or_distribution() && { return drawn = true, std::move(*this); }
  Field&& as_block(const Schema& schema) && { return block = true, std::move(*this).typed(Type::object(schema)); }
};

using Fields = std::vector<Field>;

/// Appends `more`. A field that is already there is replaced.
Fields operator+(Fields fields, const Fields& more);

/// The fields of a kind, or of one built-in base of a kind, such as `training` or `fat_tree`.
struct Schema {
  std::string_view name;
  Kind kind;
  std::string_view doc;
  Fields fields;             ///< a constructor takes its arguments in this order
  bool constructor = false;  ///< it is called by name: `hbm(...)`, `torus(...)`
  Fields details;            ///< what JSON has beside its results or totals

  const Field* find(std::string_view field) const;
  std::vector<std::string_view> field_names() const;
};

const std::vector<const Schema*>& all_schemas();
const Schema* find_schema(std::string_view name);

/// The schema that every instance of a kind has; null for a kind with several, such as `workload`.
const Schema* schema_of(Kind kind);

/// The kinds that a spec may declare.
inline constexpr Kinds kDeclarable = kHardware | only(Kind::Protocol) | only(Kind::Cable) | only(Kind::Model) |
                                     only(Kind::Workload) | only(Kind::Calibration) | only(Kind::Software) |
                                     only(Kind::Topology) | only(Kind::Process) | only(Kind::Die) |
                                     only(Kind::Packaging);

}  // namespace xhs::inline ir
