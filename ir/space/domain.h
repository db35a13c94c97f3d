// The values that a param may take. `bag` and `every` make domains that are far too large to list, so a domain is a
// tree, and one of its values is a tree of the same shape.
#pragma once

#include <span>

#include "ir/space/space.h"

namespace xhs::inline ir {

struct Domain {
  enum class Sort : std::uint8_t {
    Values,  ///< a list
    Bag,     ///< unordered lists of its one inner domain
    Row,     ///< ordered ones, as a list of params has them
    Every,   ///< a template's instances, with an inner domain for each argument that is given
    Either,  ///< the inner domains, one after the other
  };

  Sort sort = Sort::Values;
  const Expr* source = nullptr;
  std::vector<Value> values;
  std::vector<Count> sizes;  ///< of a Bag or a Row, ascending
  std::vector<Domain> inner;

  /// How many values it has, up to the largest double.
  double size() const;
  /// The domain of a pick's item or argument at `position`. Of an Either, give the pick's `place`.
  const Domain& inner_at(std::size_t position) const {
    return inner[sort == Sort::Bag || sort == Sort::Row ? 0 : position];
  }
};

/// One value of a domain. A Bag's items are sorted, so that equal values are equal picks.
struct Pick {
  Count place = 0;  ///< among the Values, or among the domains of an Either
  std::vector<Pick> inner;

  std::strong_ordering operator<=>(const Pick& other) const;
  bool operator==(const Pick& other) const { return place == other.place && inner == other.inner; }
};

/// A list or a domain, which `source` gave, as a domain. Throws a Failure if it is empty.
Domain domain_of(const Value& value, const Expr& source);
/// `bag(items, sizes)`, given the values of the call's operands.
Domain bag_of(const Value& items, const Value& sizes, const Expr& call);
/// `a + b`, where at least one is a domain.
Domain either_of(const Value& a, const Value& b, const Expr& sum);

/// A pick as a Point holds it: one place for a value of a list, and one for each entry of a list of params.
std::vector<Count> places_of(const Domain& domain, const Pick& pick);
Pick pick_at(const Domain& domain, std::span<const Count> places);

}  // namespace xhs::inline ir
