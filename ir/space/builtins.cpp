#include "ir/space/builtins.h"

#include <algorithm>

#include "ir/space/domain.h"
#include "ir/space/operators.h"
#include "ir/support/diagnostic.h"
#include "ir/support/divisors.h"
#include "ir/support/limits.h"
#include "ir/support/units.h"

namespace xhs::inline ir {
namespace {

using Shape = Builtin::Shape;

constexpr Builtin kBuiltins[] = {
    {"min", Shape::Fold, 0, "The least of several numbers, or of a list."},
    {"max", Shape::Fold, 0, "The greatest of several numbers, or of a list."},
    {"sum", Shape::Fold, 0, "The sum of a list."},
    {"geomean", Shape::Mean, 0, "The geometric mean of a list of positive numbers."},
    {"len", Shape::Length, 1, "The length of a list."},
    {"abs", Shape::Same, 1, "The absolute value."},
    {"ceil", Shape::Rounding, 1, "Rounds up."},
    {"floor", Shape::Rounding, 1, "Rounds down."},
    {"round", Shape::Rounding, 1, "Rounds to the nearest whole number, a half to the even one."},
    {"sqrt", Shape::Root, 1, "The square root."},
    {"log2", Shape::Plain, 1, "The logarithm to base 2."},
    {"all", Shape::Logic, 1, "Whether every element of a list holds."},
    {"any", Shape::Logic, 1, "Whether some element of a list holds."},
    {"divisors", Shape::Listing, 1, "The divisors of a whole number, ascending."},
    {"pow2", Shape::Listing, 2, "The powers of two from `lo` to `hi`."},
    {"bag", Shape::Bag, 2,
     "`bag(DOMAIN, SIZES)` is the domain of the lists of those sizes whose order does not matter."},
    {"every", Shape::Every, 0, "`every(TEMPLATE, name = DOMAIN, ...)` is the domain of a template's instances."},
};

Value fold(std::string_view name, const std::vector<Value>& arguments, const Expr& call) {
  List list;
  for (const Value& argument : arguments) append_flat(list, argument, 1, call.at);
  if (list.size() == 0) {
    if (name == "sum") return Number{0, call.type.dimension};
    fail(Code::Range, call.at, text("`{}` of an empty list has no value", name));
  }
  Number result = numeric(list[0], call.at);
  if (name == "sum" || name == "geomean") result.value = 0;
  for (const List::Run& run : list.runs()) {
    const Number x = numeric(run.value, call.at);
    same_dimension("combine", result, x, call.at);
    if (name == "geomean" && x.value <= 0)
      fail(Code::Range, call.at, text("`geomean` needs positive numbers, not {}", show(run.value)));
    result.value = name == "min"   ? std::min(result.value, x.value)
                   : name == "max" ? std::max(result.value, x.value)
                                   : result.value + real(run.count) * (name == "sum" ? x.value : std::log(x.value));
  }
  if (name == "geomean") result.value = std::exp(result.value / real(list.size()));
  return finite(result, call.at);
}

Value listing(std::string_view name, const std::vector<Value>& arguments, Location at) {
  const Count first = whole_number(arguments[0], at, text("the argument of `{}`", name));
  if (first < 1) fail(Code::Range, at, text("`{}` needs a number of at least 1, not {}", name, first));
  List list;
  if (name == "divisors") {
    if (first > limits::kParts) fail(Code::Limit, at, text("`divisors` takes at most {}", grouped(limits::kParts)));
    for (const Count divisor : divisors(first)) list.add(divisor);
    return list;
  }
  const Count last = whole_number(arguments[1], at, "the argument of `pow2`");
  for (Count power = 1; power <= last; power *= 2) {
    if (power >= first) list.add(power);
  }
  return list;
}

Value unary(const Builtin& builtin, Number x, Location at) {
  if (builtin.shape == Shape::Same) return Number{std::abs(x.value), x.dimension};
  const std::optional<Dimension> half = raise(x.dimension, 0.5);
  if (builtin.shape == Shape::Root ? !half : !x.dimension.plain()) {
    fail(Code::Dimension, at, text("`{}` cannot take {}", builtin.name, describe(x)), "divide by a unit first");
  }
  if (builtin.shape == Shape::Root) return finite({std::sqrt(x.value), *half}, at);
  if (builtin.shape == Shape::Plain) {
    if (x.value <= 0) fail(Code::Range, at, text("`log2` needs a positive number, not {}", show(x.value)));
    return std::log2(x.value);
  }
  return builtin.name == "ceil"    ? tolerant_ceil(x.value)
         : builtin.name == "floor" ? tolerant_floor(x.value)
                                   : std::nearbyint(x.value);
}

}  // namespace

std::span<const Builtin> all_builtins() { return kBuiltins; }

const Builtin* find_builtin(std::string_view name) {
  const auto* found = std::ranges::find(kBuiltins, name, &Builtin::name);
  return found == std::end(kBuiltins) ? nullptr : found;
}

Value apply(const Builtin& builtin, const std::vector<Value>& arguments, const Expr& call) {
  switch (builtin.shape) {
    case Shape::Fold:
    case Shape::Mean: return fold(builtin.name, arguments, call);
    case Shape::Listing: return listing(builtin.name, arguments, call.at);
    case Shape::Bag: return std::make_shared<const Domain>(bag_of(arguments[0], arguments[1], call));
    case Shape::Length:
      if (arguments[0].selection() != nullptr) return arguments[0].selection()->pattern->size;
      if (arguments[0].map() != nullptr) return count_of(arguments[0].map()->entries());
      return elements(arguments[0], call.at).size();
    case Shape::Logic: {
      const List list = elements(arguments[0], call.at);
      const auto holds = [&](const List::Run& run) { return truth(run.value, call.at); };
      return builtin.name == "all" ? std::ranges::all_of(list.runs(), holds) : std::ranges::any_of(list.runs(), holds);
    }
    default: return unary(builtin, numeric(arguments[0], call.at), call.at);
  }
}

}  // namespace xhs::inline ir
