// The built-in functions.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ir/space/space.h"

namespace xhs::inline ir {

struct Builtin {
  /// What it takes and gives, which is all that the type checker needs to know.
  enum class Shape {
    Fold,      ///< numbers of one dimension, or one list of them, to one such number
    Mean,      ///< likewise, but the result need not be whole
    Length,    ///< a list to a whole number
    Same,      ///< a number to one of the same type
    Rounding,  ///< a plain number to a whole one
    Root,      ///< a number to one of half its dimension
    Plain,     ///< a plain number to a plain number
    Logic,     ///< a list of bools to a bool
    Listing,   ///< `arity` whole numbers to a list of them
    Bag,       ///< a domain and sizes to a domain of lists
    Every,     ///< a template and domains of its arguments to a domain of its instances
  };

  std::string_view name;
  Shape shape;
  int arity;  ///< 0 for any number
  std::string_view doc;
};

std::span<const Builtin> all_builtins();
const Builtin* find_builtin(std::string_view name);
Value apply(const Builtin& builtin, const std::vector<Value>& arguments, const Expr& call);

}  // namespace xhs::inline ir
