// Units: reading them from a spec, and writing quantities back for people or as exact source text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ir/support/quantity.h"

namespace xhs::inline ir {

struct Unit {
  long double scale = 1;  ///< wider than a double, so that `150 ns` is the double nearest to 150e-9
  Dimension dimension;
};

/// Reads `GB`, `USD/kWh` or `%`.
std::optional<Unit> parse_unit(std::string_view spelling);

/// What to write instead of a spelling that parse_unit refuses after `number`.
std::string advise_on_unit(std::string_view number, std::string_view spelling);

/// `Bandwidth`, or a product such as `Money / Energy`.
std::string dimension_name(Dimension dimension);
std::optional<Dimension> find_dimension(std::string_view name);

/// dimension ** exponent, unless an exponent of the result would be fractional or absurdly large.
std::optional<Dimension> raise(Dimension dimension, double exponent);

/// Four significant digits in a fitting unit: `1.2 MW`.
std::string show(double value, Dimension dimension = {});

/// Source text that reads back as exactly this value.
std::string show_exactly(double value, Dimension dimension = {});

std::string show_percent(double share);

template <Dimension D>
std::string show(Quantity<D> quantity) {
  return show(quantity.value, D);
}

}  // namespace xhs::inline ir
