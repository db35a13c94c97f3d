#include "ir/space/operators.h"

#include <algorithm>
#include <cstdlib>

#include "ir/space/object.h"
#include "ir/support/limits.h"
#include "ir/support/units.h"

namespace xhs::inline ir {
namespace {

bool listed(const Value& value) {
  return value.list() != nullptr || (value.selection() != nullptr && !value.selection()->single);
}

Value concatenate(const Value& a, const Value& b, Location at) {
  if (a.selection() != nullptr && b.selection() != nullptr && a.selection()->root == b.selection()->root) {
    Pattern both = *a.selection()->pattern;
    both.add_all(*b.selection()->pattern);
    return Selection{a.selection()->root, std::make_shared<const Pattern>(std::move(both))};
  }
  List both = elements(a, at);
  both.add_all(elements(b, at));
  check_length(real(count_of(both.runs())), at);
  return both;
}

List repeat(const List& list, Count copies, Location at) {
  if (copies < 0) fail(Code::Range, at, text("a list cannot be repeated {} times", copies));
  if (real(list.size()) * real(copies) > real(limits::kParts)) check_length(real(list.size()) * real(copies), at);
  List all;
  if (list.runs().size() == 1) {
    all.add(list[0], list.size() * copies);
  } else if (list.size() > 0) {
    check_length(real(count_of(list.runs())) * real(copies), at);
    for (Count i = 0; i < copies; ++i) all.add_all(list);
  }
  return all;
}

Number arithmetic(std::string_view op, const Number& a, const Number& b, Location at) {
  if (op == "*") return {a.value * b.value, a.dimension * b.dimension};
  if ((op == "/" || op == "mod") && b.value == 0)
    fail(Code::Range, at, text("{} is divided by zero", show(a.value, a.dimension)));
  if (op == "/") return {a.value / b.value, a.dimension / b.dimension};
  if (op == "**") {
    const std::optional<Dimension> dimension = raise(a.dimension, b.value);
    if (!b.dimension.plain() || !dimension) {
      fail(Code::Dimension, at,
           text("cannot raise {} to the power {}", show(a.value, a.dimension), show(b.value, b.dimension)));
    }
    return {std::pow(a.value, b.value), *dimension};
  }
  same_dimension(op == "+" ? "add" : op == "-" ? "subtract" : "take the remainder of", a, b, at);
  if (op != "mod") return {op == "+" ? a.value + b.value : a.value - b.value, a.dimension};
  // As in Python, the remainder has the divisor's sign. Whole numbers divide exactly, other ones within the tolerance.
  const bool exact = a.value == std::round(a.value) && b.value == std::round(b.value);
  const double rest = !exact && is_whole(a.value / b.value) ? 0 : std::fmod(a.value, b.value);
  return {rest != 0 && (rest < 0) != (b.value < 0) ? rest + b.value : std::abs(rest) * (b.value < 0 ? -1 : 1),
          a.dimension};
}

Count checked_index(const Value& position, Count size, Location at) {
  const Count i = whole_number(position, at, "an index");
  if (i < -size || i >= size) {
    fail(Code::Range, at, text("index {} is outside a list of {}", i, size),
         size > 0 ? text("indices run from 0 to {}", size - 1) : "");
  }
  return i < 0 ? i + size : i;
}

}  // namespace

bool truth(const Value& value, Location at) {
  if (value.boolean() == nullptr) fail(Code::Type, at, text("expected a bool, but this is {}", describe(value)));
  return *value.boolean();
}

Number numeric(const Value& value, Location at) {
  if (value.number() == nullptr) fail(Code::Type, at, text("expected a number, but this is {}", describe(value)));
  return *value.number();
}

Count whole_number(const Value& value, Location at, std::string_view what) {
  constexpr double kLargestExact = 9007199254740992.0;  // 2^53
  const Number* number = value.number();
  if (number == nullptr || !number->dimension.plain()) {
    fail(number != nullptr ? Code::Dimension : Code::Type, at,
         text("{} must be a whole number, but this is {}", what, describe(value)));
  }
  if (std::abs(number->value) > kLargestExact) fail(Code::Range, at, text("{} is too large: {}", what, show(value)));
  if (!is_whole(number->value)) {
    fail(Code::Type, at, text("{} must be a whole number, but this is {}", what, show_exactly(value)),
         "round it with `floor`, `ceil` or `round`");
  }
  return std::llround(number->value);
}

Number finite(Number number, Location at) {
  if (std::isnan(number.value)) fail(Code::Range, at, "this has no real value");
  if (std::isinf(number.value)) fail(Code::Range, at, "this overflows");
  if (!number.dimension.plain() && !raise(number.dimension, 1))
    fail(Code::Dimension, at, "this multiplies too many units together");
  return number;
}

void same_dimension(std::string_view verb, const Number& a, const Number& b, Location at) {
  if (a.dimension == b.dimension) return;
  fail(Code::Dimension, at,
       text("cannot {} {} ({}) and {} ({})", verb, describe(a), show(Value(a)), describe(b), show(Value(b))));
}

Value operate(std::string_view op, const Value& a, const Value& b, Location at) {
  if (op == "==" || op == "!=") {
    if (a.number() != nullptr && b.number() != nullptr) same_dimension("compare", *a.number(), *b.number(), at);
    return equal(a, b) == (op == "==");
  }
  if (op == "+" && a.string() != nullptr && b.string() != nullptr) {
    check_length(real(count_of(*a.string()) + count_of(*b.string())), at);
    return *a.string() + *b.string();
  }
  if (op == "+" && (a.list() != nullptr || a.selection() != nullptr)) return concatenate(a, b, at);
  if (op == "*" && listed(a)) return repeat(elements(a, at), whole_number(b, at, "the number of copies"), at);
  if (op == "*" && listed(b)) return operate(op, b, a, at);
  const Number x = numeric(a, at);
  const Number y = numeric(b, at);
  if (op[0] != '<' && op[0] != '>') return finite(arithmetic(op, x, y, at), at);
  same_dimension("compare", x, y, at);
  if (about(x.value, y.value)) return op.size() == 2;
  return (x.value < y.value) == (op[0] == '<');
}

List range(const Value& first, const Value& last, const Value& step, bool inclusive, Location at) {
  const Number from = numeric(first, at);
  const Number to = numeric(last, at);
  same_dimension("range between", from, to, at);
  if (step.none() && !from.dimension.plain()) fail(Code::Dimension, at, "a range of quantities needs a `step`");
  const Number stride = step.none() ? Number{1} : numeric(step, at);
  same_dimension("step through", from, stride, at);
  if (stride.value == 0) fail(Code::Range, at, "the step of a range cannot be zero");
  const double steps = (to.value - from.value) / stride.value;
  const double length = std::max(0.0, inclusive ? tolerant_floor(steps) + 1 : tolerant_ceil(steps));
  check_length(length, at);
  const bool whole = from.value == std::round(from.value) && stride.value == std::round(stride.value);
  List list;
  for (Count i = 0; real(i) < length; ++i) {
    const double value = from.value + real(i) * stride.value;
    // Fifteen digits drop the rounding error of the product, so that 0.1..0.3 step 0.1 ends in 0.3.
    list.add(Number{whole ? value : std::strtod(text("{:.15g}", value).c_str(), nullptr), from.dimension});
  }
  return list;
}

Value index(const Value& owner, const Value& position, Location at) {
  if (const Map* map = owner.map()) {
    const Value* entry = map->find(position);
    if (entry == nullptr) fail(Code::Range, at, text("{} has no entry `{}`", show(owner), show(position)));
    return *entry;
  }
  if (const Selection* selection = owner.selection()) {
    const Pattern& whole = *selection->pattern;
    const List indices = position.list() != nullptr ? *position.list() : List{position};
    check_length(real(indices.size()), at);
    Pattern chosen;
    for (Count i = 0, run = 1; i < indices.size(); i += run) {
      const Count first = checked_index(indices[i], whole.size, at);
      for (run = 1; i + run < indices.size() && checked_index(indices[i + run], whole.size, at) == first + run;) ++run;
      chosen.add_all(slice(whole, first, run));
    }
    return Selection{selection->root, std::make_shared<const Pattern>(std::move(chosen)), position.list() == nullptr};
  }
  const List* list = owner.list();
  if (list == nullptr) {
    fail(Code::Type, at, text("{} cannot be indexed", describe(owner)),
         "an index applies to the field before it; `(a.b)[0]` indexes the whole list");
  }
  if (position.list() == nullptr) return (*list)[checked_index(position, list->size(), at)];
  List chosen;
  for (const List::Run& run : position.list()->runs())
    chosen.add((*list)[checked_index(run.value, list->size(), at)], run.count);
  return chosen;
}

List elements(const Value& value, Location at) {
  if (value.list() != nullptr) return *value.list();
  const Selection* selection = value.selection();
  if (selection == nullptr) fail(Code::Type, at, text("expected a list, but this is {}", describe(value)));
  check_length(real(selection->pattern->size), at);
  List places;
  for (Count i = 0; i < selection->pattern->size; ++i) {
    places.add(Selection{selection->root, std::make_shared<const Pattern>(slice(*selection->pattern, i, 1)), true});
  }
  return places;
}

void append_flat(List& list, const Value& value, Count copies, Location at) {
  if (value.none() || copies == 0) return;
  if (real(list.size()) + real(copies) > real(limits::kParts)) check_length(real(list.size()) + real(copies), at);
  if (!listed(value)) {
    list.add(value, copies);
    return;
  }
  List once;
  const List source = elements(value, at);
  for (const List::Run& run : source.runs()) append_flat(once, run.value, run.count, at);
  list.add_all(repeat(once, copies, at));
  check_length(real(count_of(list.runs())), at);
}

Value merge_selections(List list) {
  if (list.size() == 0 || list[0].selection() == nullptr) return list;
  Object* root = list[0].selection()->root;
  const bool same = std::ranges::all_of(list.runs(), [&](const List::Run& run) {
    return run.value.selection() != nullptr && run.value.selection()->root == root;
  });
  if (!same) return list;
  return Selection{root, std::make_shared<const Pattern>(places_in(*root, std::move(list), {}))};
}

Pattern places_in(const Object& root, const Value& value, Location at) {
  if (const List* list = value.list()) {
    check_length(real(list->size()), at);
    Pattern all;
    for (Count i = 0; i < list->size(); ++i) all.add_all(places_in(root, (*list)[i], at));
    return all;
  }
  if (value.none()) return {};
  const Selection* selection = value.selection();
  if (selection == nullptr || selection->root != &root) {
    fail(Code::Type, at,
         text("expected parts or ports of `{}`, but this is {}{}", root.name(), describe(value),
              selection != nullptr ? text(" of `{}`", selection->root->name()) : ""),
         "name them by their place, as in `racks[0].servers`, not by their template");
  }
  return *selection->pattern;
}

}  // namespace xhs::inline ir
