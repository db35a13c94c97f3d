// The static types of .xhs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/design/kind.h"
#include "ir/space/choices.h"
#include "ir/support/quantity.h"

namespace xhs::inline ir {

struct Body;
struct Schema;

std::optional<Kind> find_kind(std::string_view name);

struct Type {
  enum class Tag {
    Error,  ///< already reported; agrees with everything, so that one fault draws one message
    Any,    ///< known only when the design is bound
    None,
    Bool,
    Int,
    Number,
    String,
    Choice,
    List,
    Map,
    Object,
    Port,
  };

  Tag tag = Tag::Error;
  Dimension dimension;                  ///< Number
  Choices choices;                      ///< Choice; a Map's keys, where they are choices
  Kinds kinds = 0;                      ///< Object
  const Schema* schema = nullptr;       ///< Object, where it is known
  const Body* shape = nullptr;          ///< Object: the body whose members it is known to have
  std::shared_ptr<const Type> element;  ///< List; a Map's values

  static Type of(Tag tag) { return {.tag = tag}; }
  static Type number(Dimension dimension = {}) { return {.tag = Tag::Number, .dimension = dimension}; }
  static Type choice(Choices choices) { return {.tag = Tag::Choice, .choices = std::move(choices)}; }
  static Type object(Kinds kinds) { return {.tag = Tag::Object, .kinds = kinds}; }
  static Type object(const Schema& schema, const Body* shape = nullptr);
  static Type list(Type element);
  static Type map(Choices keys, Type value);

  bool is(Tag other) const { return tag == other; }
  bool numeric() const { return tag == Tag::Int || tag == Tag::Number; }
  bool open() const { return tag == Tag::Any || tag == Tag::Error; }
  /// The type of a list's elements, however deeply nested; otherwise this type.
  const Type& innermost() const { return tag == Tag::List ? element->innermost() : *this; }

  /// As an annotation writes it.
  std::string name() const;
  /// As a message says it: "a Power", "one of `air` or `liquid`".
  std::string phrase() const;
};

/// Whether a value of type `from` can be right for `to`. What that leaves open is checked when the design is bound.
bool assignable(const Type& from, const Type& to);

/// The type that covers both, if there is one.
std::optional<Type> common_type(const Type& a, const Type& b);

/// The type that an annotation means by a single word.
std::optional<Type> find_type(std::string_view name);
std::vector<std::string_view> type_names();

}  // namespace xhs::inline ir
