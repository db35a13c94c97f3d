// Sets of named choices, such as the dtypes. Each field has its own; `none` is in no set, since it has its own type.
#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "ir/design/names.h"

namespace xhs::inline ir {

/// The names keep the order in which they were added, and must be static text.
class Choices {
 public:
  Choices() = default;
  Choices(std::initializer_list<std::string_view> names) : names_(names) {}

  template <NamedEnum Enum>
  static Choices of() {
    Choices all;
    for (const std::string_view name : names_of(Enum{})) {
      if (name != "none") all.add(name);
    }
    return all;
  }

  const std::vector<std::string_view>& names() const { return names_; }
  bool empty() const { return names_.empty(); }
  /// The set's own copy of the name; empty if it has none.
  std::string_view find(std::string_view name) const;
  bool contains(std::string_view name) const { return !find(name).empty(); }
  bool overlaps(const Choices& other) const;
  bool within(const Choices& other) const;

  void add(std::string_view name);
  void add_all(const Choices& other);

 private:
  std::vector<std::string_view> names_;
};

const Choices& dtype_choices();
/// Those for which a device has rates.
const Choices& plain_dtype_choices();
/// Whether the first release lacked the choice, so that a spec's own use of its name comes first.
bool is_later_choice(std::string_view name);
/// Every choice that some field takes. A spec may write any of them anywhere.
const Choices& all_choices();

}  // namespace xhs::inline ir
