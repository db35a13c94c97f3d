// rack-power, rack-height and rack-weight: a container's contents against its limits.
#include <algorithm>

#include "ir/support/units.h"
#include "passes/rules/rules.h"

namespace xhs::passes {
namespace {

struct Limit {
  Code code;
  Measure measure;
  std::string_view verb;
  Subject field;
};

std::array<Limit, 3> limits_of(const Part& container) {
  return {{{Code::RackPower, Measure::Power, "draws", {container, container.max_power}},
           {Code::RackHeight, Measure::Height, "fills", {container, container.max_height}},
           {Code::RackWeight, Measure::Weight, "weighs", {container, container.max_weight}}}};
}

Diagnostic explain(Totals& totals, const Part& container, const Limit& limit, double total, double most) {
  const auto amount = [&](double value) { return show(value, dimension_of(limit.measure)); };
  const bool quoted = figure_of(container, limit.measure).has_value();
  std::vector<Term> terms = quoted ? std::vector<Term>() : totals.terms(container, limit.measure);
  std::erase_if(terms, [](const Term& term) { return term.each.known == 0; });
  std::vector<std::string> arithmetic;
  arithmetic.reserve(terms.size());
  for (const Term& term : terms)
    arithmetic.push_back(
        text("{}{} ({})", term.part ? text("{} x ", term.count) : "", amount(term.each.known), term.name));

  std::string help = text("raise `{}` to {}", limit.field.name(), amount(total));
  const auto largest = std::ranges::max_element(
      terms, {}, [](const Term& term) { return term.part ? term.each.known * real(term.count) : 0; });
  if (largest != terms.end() && largest->part) {
    const double others = total - largest->each.known * real(largest->count);
    const auto fit = static_cast<Count>(tolerant_floor((most - others) / largest->each.known));
    if (fit > 0) help = text("at most {} {} fit; or {}", fit, largest->name, help);
  }
  return {.code = limit.code,
          .at = limit.field.at(),
          .message = text("`{}` {} {}, over its `{}` of {}: {}", container.origin.label, limit.verb, amount(total),
                          limit.field.name(), amount(most), quoted ? "as quoted" : join(arithmetic, " + ")),
          .help = help,
          .excess = most > 0 ? total / most - 1 : 1};
}

}  // namespace

void check_capacity(const Inspection& inspection) {
  for (const Occurrence& where : inspection.occurrences) {
    const Part& container = *where.part;
    for (const Limit& limit : limits_of(container)) {
      const std::optional<double> most = limit_of(container, limit.measure);
      if (!most) continue;
      const Sum& total = inspection.totals.sum(container, limit.measure);
      if (!at_most(total.known, *most)) {
        inspection.report(where, explain(inspection.totals, container, limit, total.known, *most));
      } else if (!total.missing.empty()) {
        inspection.report(where, {Code::UncheckedLimit, limit.field.at(),
                                  text("the `{}` of `{}` is not checked, since no power is given for {}",
                                       limit.field.name(), container.name, join(total.missing, ", ", " and "))});
      }
    }
  }
}

}  // namespace xhs::passes
