// rack-power, rack-height and rack-weight: a container's contents against its limits.
#include <algorithm>

#include "ir/support/units.h"
#include "passes/rules/rules.h"

namespace xhs::passes {
namespace {

struct Limit {
  Code code;
  Measure measure;
  std::string_view field;
  std::string_view verb;
};

constexpr Limit kLimits[] = {{Code::RackPower, Measure::Power, "max_power", "draws"},
                             {Code::RackHeight, Measure::Height, "max_height", "fills"},
                             {Code::RackWeight, Measure::Weight, "max_weight", "weighs"}};

Diagnostic explain(Totals& totals, Object& container, const Limit& limit, double total, double most) {
  const auto amount = [&](double value) { return show(value, dimension_of(limit.measure)); };
  const bool quoted = limit.measure != Measure::Height && is_written(container, limit.field.substr(4));
  std::vector<Term> terms = quoted ? std::vector<Term>() : totals.terms(container, limit.measure);
  std::erase_if(terms, [](const Term& term) { return term.each.known == 0; });
  std::vector<std::string> arithmetic;
  arithmetic.reserve(terms.size());
  for (const Term& term : terms)
    arithmetic.push_back(
        text("{}{} ({})", term.part ? text("{} x ", term.count) : "", amount(term.each.known), term.name));

  std::string help = text("raise `{}` to {}", limit.field, amount(total));
  const auto largest = std::ranges::max_element(
      terms, {}, [](const Term& term) { return term.part ? term.each.known * real(term.count) : 0; });
  if (largest != terms.end() && largest->part) {
    const double others = total - largest->each.known * real(largest->count);
    const auto fit = static_cast<Count>(tolerant_floor((most - others) / largest->each.known));
    if (fit > 0) help = text("at most {} {} fit; or {}", fit, largest->name, help);
  }
  return {.code = limit.code,
          .at = place_of(container, limit.field),
          .message = text("`{}` {} {}, over its `{}` of {}: {}", container.label(), limit.verb, amount(total),
                          limit.field, amount(most), quoted ? "as quoted" : join(arithmetic, " + ")),
          .help = help,
          .excess = most > 0 ? total / most - 1 : 1};
}

}  // namespace

void check_capacity(const Inspection& inspection) {
  for (const Design::Occurrence& where : inspection.occurrences) {
    Object& container = *where.object;
    for (const Limit& limit : kLimits) {
      const std::optional<double> most =
          is_container(container) ? read_optional<double>(container, limit.field) : std::nullopt;
      if (!most) continue;
      const Sum& total = inspection.totals.sum(container, limit.measure);
      if (!at_most(total.known, *most)) {
        inspection.report(where, explain(inspection.totals, container, limit, total.known, *most));
      } else if (!total.missing.empty()) {
        inspection.report(where, {Code::UncheckedLimit, place_of(container, limit.field),
                                  text("the `{}` of `{}` is not checked, since no power is given for {}", limit.field,
                                       container.name(), join(total.missing, ", ", " and "))});
      }
    }
  }
}

}  // namespace xhs::passes
