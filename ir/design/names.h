// The words for an enum's values. An enum takes part through an overload of `names_of`, which lists them in its order.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

namespace xhs::inline ir {

using Names = std::span<const std::string_view>;

template <class Enum>
concept NamedEnum = requires(Enum value) {
  { names_of(value) } -> std::same_as<Names>;
};

template <NamedEnum Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

/// The name must be one of the enum's.
template <NamedEnum Enum>
constexpr Enum named(std::string_view name) {
  const Names names = names_of(Enum{});
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

}  // namespace xhs::inline ir
