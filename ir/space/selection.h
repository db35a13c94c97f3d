// Lists of parts and ports, held as patterns: `racks.servers.nics.net` is four entries however large the machine is.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ir/support/quantity.h"

namespace xhs::inline ir {

struct Object;
struct Pattern;
using PatternPtr = std::shared_ptr<const Pattern>;

/// Consecutive, equal members of one `part` or `port` list.
struct Branch {
  std::string_view name;
  bool port = false;
  Count first = 0;
  Count count = 0;
  Object* element = nullptr;  ///< what each part is, or each port's protocol
  PatternPtr below;           ///< what is selected inside each of them; null to select them themselves

  Count leaves_each() const;
};

/// An ordered list of places inside one instance. It never holds an empty branch.
struct Pattern {
  std::vector<Branch> branches;
  Count size = 0;  ///< the number of places

  void add(Branch branch);
  void add_all(const Pattern& other);
};

struct Selection {
  Object* root = nullptr;
  PatternPtr pattern;
  bool single = false;  ///< one place, as opposed to a list that may hold one
};

const Branch& first_leaf(const Pattern& pattern);

/// `count` places, from the one with index `first`.
Pattern slice(const Pattern& pattern, Count first, Count count);

/// Replaces each selected part by what `inside` selects in it.
Pattern graft(const Pattern& pattern, const std::function<PatternPtr(Object&)>& inside);

/// Visits each leaf branch once, with the instance that owns it and the number of such owners in the pattern.
void for_each_leaf(const Pattern& pattern, Object& root,
                   const std::function<void(const Branch&, Object&, Count)>& visit);

/// Visits the selected parts or protocols in order, as runs.
void for_each_run(const Pattern& pattern, const std::function<void(Object&, Count)>& visit);

/// `racks[0..<4].servers[2]`
std::string show(const Pattern& pattern);
std::string show_step(const Branch& branch);

}  // namespace xhs::inline ir
