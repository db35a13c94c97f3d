// Uncertain inputs: their distributions, and their values at a point.
#include "ir/space/belief.h"

#include <algorithm>

#include "ir/space/evaluator.h"
#include "ir/space/operators.h"
#include "ir/support/text.h"

namespace xhs::inline ir {
namespace {

bool is_continuous(const Expr& domain) { return domain.op == Op::Range && domain.operands[2] == nullptr; }

}  // namespace

double Belief::snapped(double figure) const {
  return std::clamp(sort == Sort::Range ? figure : std::round(figure), low, high);
}

double Belief::quantile(double chance) const {
  // A whole number stands for all that rounds to it.
  const double overhang = sort == Sort::Range ? 0 : 0.5;
  const double first = low - overhang;
  const double last = high + overhang;
  const double width = last - first;
  if (sort == Sort::List) return snapped(first + chance * width);
  const bool below_peak = chance * width < likeliest - first;
  return snapped(below_peak ? first + std::sqrt(chance * width * (likeliest - first))
                            : last - std::sqrt((1 - chance) * width * (last - likeliest)));
}

Belief Evaluator::belief(const Global& input) {
  const Expr& written = *input.domain;
  const Value likeliest = evaluate(*input.value);
  const auto refuse_likeliest = [&](std::string_view why) {
    fail(Code::Range, input.value->at,
         text("the likeliest value of `{}`, {}, {}", input.name, show_exactly(likeliest), why),
         text("it must be one of `{}`", written.at.text()));
  };
  if (!is_continuous(written)) {
    const Domain listed = domain(input);
    if (listed.sort != Domain::Sort::Values)
      fail(Code::Type, written.at, text("`{}` takes a range or a list, and no `bag` or `every`", input.name));
    const std::optional<Pick> pick = pick_of(listed, likeliest);
    if (!pick) refuse_likeliest("is not in its list");
    return {Belief::Sort::List, 0, real(pick.value().place), real(count_of(listed.values) - 1)};
  }
  const bool whole = input.type.is(Type::Tag::Int);
  const double low = numeric(evaluate(*written.operands[0]), written.at).value;
  const double end = numeric(evaluate(*written.operands[1]), written.at).value;
  const bool inclusive = written.flag;
  if (inclusive ? !at_most(low, end) : at_most(end, low)) {
    fail(Code::Range, written.at, text("the range of `{}` is empty", input.name), "write the lower end first");
  }
  const double high = std::max(low, whole && !inclusive ? end - 1 : end);
  const double peak = numeric(likeliest, input.value->at).value;
  if (!at_most(low, peak) || !at_most(peak, high)) refuse_likeliest("lies outside its range");
  return {whole ? Belief::Sort::WholeNumbers : Belief::Sort::Range, low, std::clamp(peak, low, high), high};
}

Value Evaluator::value_at(const Global& input, double figure) {
  if (!is_continuous(*input.domain)) return domain(input).values[std::llround(figure)];
  return Number{figure, numeric(evaluate(*input.value), input.value->at).dimension};
}

Value Evaluator::uncertain(const Global& input) {
  const auto position = std::ranges::find(space_.uncertain, &input) - space_.uncertain.begin();
  const auto pin = space_.pinned.find(&input);
  if (pin == space_.pinned.end() && !point_.world.empty()) return value_at(input, point_.world[position]);
  const Expr& source = pin != space_.pinned.end() ? *pin->second : *input.value;
  return coerce(evaluate(source), input.type, source.at, {.what = input.name, .nullable = true});
}

}  // namespace xhs::inline ir
