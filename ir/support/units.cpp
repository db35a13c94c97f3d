#include "ir/support/units.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "ir/support/text.h"

namespace xhs::inline ir {
namespace {

using UnitTable = std::map<std::string, Unit, std::less<>>;

UnitTable make_units() {
  UnitTable units;
  const auto add = [&](const std::string& name, long double scale, Dimension dimension) {
    units[name] = {scale, dimension};
  };
  const std::pair<std::string, long double> large[] = {{"", 1},      {"k", 1e3L},  {"M", 1e6L},  {"G", 1e9L},
                                                       {"T", 1e12L}, {"P", 1e15L}, {"E", 1e18L}, {"Z", 1e21L}};
  for (const auto& [prefix, scale] : large) {
    add(prefix + "B", scale, Bytes::kDimension);
    for (const char* bit : {"b", "bit"}) add(prefix + bit, scale / 8, Bytes::kDimension);
    add(prefix + "bps", scale / 8, Bandwidth::kDimension);
    add(prefix + "Bps", scale, Bandwidth::kDimension);
    add(prefix + "FLOP", scale, Flops::kDimension);
    add(prefix + "FLOPS", scale, FlopRate::kDimension);
    add(prefix + "OP", scale, Flops::kDimension);
    add(prefix + "OPS", scale, FlopRate::kDimension);
    add(prefix + "W", scale, Power::kDimension);
    add(prefix + "J", scale, Energy::kDimension);
    add(prefix + "Wh", scale * 3600, Energy::kDimension);
    add(prefix + "Hz", scale, Rate::kDimension);
  }
  add("KB", 1e3L, Bytes::kDimension);
  long double binary = 1;
  for (const std::string prefix : {"Ki", "Mi", "Gi", "Ti", "Pi"}) {
    binary *= 1024;
    add(prefix + "B", binary, Bytes::kDimension);
    add(prefix + "b", binary / 8, Bytes::kDimension);
  }
  const std::pair<std::string, long double> small[] = {{"m", 1e-3L},      {"u", 1e-6L}, {"\u00b5", 1e-6L},
                                                       {"\u03bc", 1e-6L}, {"n", 1e-9L}, {"p", 1e-12L}};
  for (const auto& [prefix, scale] : small) {
    add(prefix + "s", scale, Time::kDimension);
    add(prefix + "J", scale, Energy::kDimension);
  }
  add("mW", 1e-3L, Power::kDimension);
  add("s", 1, Time::kDimension);
  add("min", 60, Time::kDimension);
  for (const char* name : {"h", "hr", "hour", "hours"}) add(name, 3600, Time::kDimension);
  for (const char* name : {"day", "days"}) add(name, 86'400, Time::kDimension);
  for (const char* name : {"yr", "year", "years"}) add(name, 365 * 86'400, Time::kDimension);
  for (const char* name : {"month", "months"}) add(name, 365 * 86'400.0L / 12, Time::kDimension);
  add("mm", 1e-3L, Length::kDimension);
  add("cm", 1e-2L, Length::kDimension);
  add("m", 1, Length::kDimension);
  add("km", 1e3L, Length::kDimension);
  add("mm2", 1e-6L, Area::kDimension);
  add("cm2", 1e-4L, Area::kDimension);
  add("m2", 1, Area::kDimension);
  add("L", 1e-3L, Volume::kDimension);
  add("m3", 1, Volume::kDimension);
  add("U", 1, Height::kDimension);
  add("g", 1e-3L, Mass::kDimension);
  add("kg", 1, Mass::kDimension);
  add("t", 1e3L, Mass::kDimension);
  add("USD", 1, Money::kDimension);
  for (const char* name : {"req", "tok", "tokens"}) add(name, 1, {});
  add("%", 1e-2L, {});
  return units;
}

const UnitTable& units() {
  static const UnitTable table = make_units();
  return table;
}

struct NamedDimension {
  std::string_view name;
  Dimension dimension;
  std::vector<std::string_view> display_units;  ///< ascending
};

/// The first eight are the base dimensions, in the order of Dimension's exponents.
const std::vector<NamedDimension>& named_dimensions() {
  static const std::vector<NamedDimension> table = {
      {"Time", Time::kDimension, {"ns", "us", "ms", "s", "h", "days", "yr"}},
      {"Bytes", Bytes::kDimension, {"B", "kB", "MB", "GB", "TB", "PB", "EB"}},
      {"Flops", Flops::kDimension, {"FLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP", "EFLOP", "ZFLOP"}},
      {"Energy", Energy::kDimension, {"pJ", "nJ", "uJ", "mJ", "J", "kJ", "kWh", "MWh", "GWh"}},
      {"Length", Length::kDimension, {"m", "km"}},
      {"Height", Height::kDimension, {"U"}},
      {"Mass", Mass::kDimension, {"kg"}},
      {"Money", Money::kDimension, {"USD"}},
      {"Bandwidth", Bandwidth::kDimension, {"B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s"}},
      {"FlopRate", FlopRate::kDimension, {"FLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s", "EFLOP/s"}},
      {"Power", Power::kDimension, {"W", "kW", "MW", "GW"}},
      {"Rate", Rate::kDimension, {"Hz"}},
      {"Area", Area::kDimension, {"mm2", "m2"}},
      {"Money / Energy", EnergyPrice::kDimension, {"USD/kWh"}},
      {"Mass / Energy", CarbonIntensity::kDimension, {"kg/kWh"}},
      {"Money / Power", PowerPrice::kDimension, {"USD/W"}},
      {"Volume", Volume::kDimension, {"L", "m3"}},
      {"Money / Time", Spending::kDimension, {"USD/h"}},
      {"Volume / Energy", WaterUse::kDimension, {"L/kWh"}},
      {"Money / Volume", WaterPrice::kDimension, {"USD/m3"}},
  };
  return table;
}

constexpr std::string_view kBaseUnits[] = {"s", "B", "FLOP", "J", "m", "U", "kg", "USD"};

const NamedDimension* find_named(Dimension dimension) {
  const auto found = std::ranges::find(named_dimensions(), dimension, &NamedDimension::dimension);
  return found == named_dimensions().end() ? nullptr : &*found;
}

/// The factors of a dimension, those above the line first, each preceded by `times` or `over`.
template <class Name>
std::string factors(Dimension dimension, std::string_view times, std::string_view over, Name name) {
  std::string result;
  for (const int sign : {1, -1}) {
    for (int base = 0; base < Dimension::kBases; ++base) {
      for (int i = 0; i < sign * dimension.exponents[base]; ++i)
        result += text("{}{}", sign > 0 ? times : over, name(base));
    }
  }
  return result;
}

std::string four_digits(double value) {
  if (value == 0) return "0";
  if (!std::isfinite(value) || std::abs(value) >= 1e15 || std::abs(value) < 1e-4) return text("{:.4g}", value);
  if (std::abs(value) >= 999.95) return grouped(std::llround(value));
  return text("{:.4g}", value);
}

/// The shortest digits that read back as `value`, with `_` between thousands of a long whole number.
std::string shortest(double value) {
  if (value != std::round(value) || std::abs(value) < 10'000 || std::abs(value) >= 1e15) return text("{}", value);
  std::string digits = grouped(std::llround(value));
  std::ranges::replace(digits, ',', '_');
  return digits;
}

}  // namespace

std::optional<Unit> parse_unit(std::string_view spelling) {
  llvm::SmallVector<llvm::StringRef, 3> pieces;
  llvm::StringRef(spelling).split(pieces, '/');
  Unit unit;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const auto found = units().find(std::string_view(pieces[i]));
    if (found == units().end()) return std::nullopt;
    // `TFLOPS/s` would silently be a rate of a rate.
    if (i > 0 && pieces[i] == "s" && (pieces[0].ends_with("OPS") || pieces[0].ends_with("ps"))) return std::nullopt;
    unit.scale = i == 0 ? found->second.scale : unit.scale / found->second.scale;
    unit.dimension = i == 0 ? found->second.dimension : unit.dimension / found->second.dimension;
  }
  return unit;
}

std::string advise_on_unit(std::string_view number, std::string_view spelling) {
  const auto [head, tail] = llvm::StringRef(spelling).split('/');
  const std::size_t last_slash = spelling.rfind('/');
  if (last_slash != std::string_view::npos && parse_unit(spelling.substr(0, last_slash))) {
    const std::string_view unit = spelling.substr(0, last_slash);
    const std::string_view divisor = spelling.substr(last_slash + 1);
    if (divisor == "s") return text("`{}` is already per second: write `{} {}`", unit, number, unit);
    return text("a unit is unspaced text; to divide by `{}`, write `{} {} / {}`", divisor, number, unit, divisor);
  }
  std::vector<std::string> readings;
  std::vector<std::string_view> names;
  for (const auto& [name, unit] : units()) {
    names.push_back(name);
    const bool plural_flop = head.ends_with_insensitive("flops") && head.drop_back().equals_insensitive(name);
    if (!head.equals_insensitive(name) && !plural_flop) continue;
    const std::string candidate = tail.empty() ? name : text("{}/{}", name, tail.str());
    if (!parse_unit(candidate)) continue;
    const bool data = unit.dimension == Bytes::kDimension || unit.dimension == Bandwidth::kDimension;
    const char* gloss = !data ? "" : name.find('B') != std::string::npos ? " (bytes)" : " (bits)";
    readings.push_back(text("`{} {}`{}", number, candidate, gloss));
  }
  if (!readings.empty()) return text("units are case-sensitive: write {}", join(readings, ", ", " or "));
  std::string near = suggest(head, names);
  return near.empty() ? text("to multiply, write `{} * {}`", number, spelling) : near;
}

std::string dimension_name(Dimension dimension) {
  if (dimension.plain()) return "real";
  if (const NamedDimension* named = find_named(dimension)) return std::string(named->name);
  if (const NamedDimension* inverse = find_named(Dimension{} / dimension);
      inverse != nullptr && inverse->name.find('/') == std::string_view::npos)
    return text("real / {}", inverse->name);
  for (const NamedDimension& a : named_dimensions()) {
    for (const NamedDimension& b : named_dimensions()) {
      const bool simple = a.name.find('/') == std::string_view::npos && b.name.find('/') == std::string_view::npos;
      if (simple && a.dimension * b.dimension == dimension) return text("{} * {}", a.name, b.name);
      if (simple && a.dimension / b.dimension == dimension) return text("{} / {}", a.name, b.name);
    }
  }
  const std::string product = factors(dimension, " * ", " / ", [](int base) { return named_dimensions()[base].name; });
  return product.starts_with(" * ") ? product.substr(3) : "real" + product;
}

std::optional<Dimension> find_dimension(std::string_view name) {
  const auto found = std::ranges::find(named_dimensions(), name, &NamedDimension::name);
  return found == named_dimensions().end() ? std::nullopt : std::optional(found->dimension);
}

std::optional<Dimension> raise(Dimension dimension, double exponent) {
  constexpr double kLargestExponent = 32;  // half of what fits, so that one more product cannot overflow
  for (std::int8_t& base : dimension.exponents) {
    const double raised = base * exponent;
    if (!is_whole(raised) || std::abs(raised) > kLargestExponent) return std::nullopt;
    base = static_cast<std::int8_t>(std::lround(raised));
  }
  return dimension;
}

std::string show(double value, Dimension dimension) {
  if (dimension.plain()) return four_digits(value);
  if (dimension == Rate::kDimension) return four_digits(value) + "/s";
  const NamedDimension* named = find_named(dimension);
  if (named == nullptr) {
    const std::string unit = factors(dimension, " ", "/", [](int base) { return kBaseUnits[base]; });
    return four_digits(value) + unit;
  }
  std::string_view best = named->display_units.front();
  for (const std::string_view unit : named->display_units) {
    const auto scale = static_cast<double>(parse_unit(unit)->scale);
    if (value == 0 ? scale == 1 : std::abs(value) >= scale * 0.99995) best = unit;
  }
  return text("{} {}", four_digits(static_cast<double>(value / parse_unit(best)->scale)), best);
}

std::string show_exactly(double value, Dimension dimension) {
  if (dimension.plain()) return shortest(value);
  std::string best;
  if (const NamedDimension* named = find_named(dimension)) {
    std::vector<std::string_view> candidates = named->display_units;
    if (dimension == Bytes::kDimension) candidates.insert(candidates.end(), {"KiB", "MiB", "GiB", "TiB"});
    if (dimension == Bandwidth::kDimension) candidates.emplace_back("GiB/s");
    for (const std::string_view unit : candidates) {
      const long double scale = parse_unit(unit)->scale;
      const auto scaled = static_cast<double>(value / scale);
      if (static_cast<double>(std::strtold(text("{}", scaled).c_str(), nullptr) * scale) != value) continue;
      const std::string spelled = text("{} {}", shortest(scaled), unit);
      if (best.empty() || spelled.size() < best.size()) best = spelled;
    }
  }
  if (!best.empty()) return best;
  // A unit has one base above the line, and any number below.
  if (const std::string unit = factors(dimension, " ", "/", [](int base) { return kBaseUnits[base]; });
      std::ranges::count(unit, ' ') == 1)
    return shortest(value) + unit;
  std::string product = shortest(value);
  for (const bool above : {true, false}) {
    for (int base = 0; base < Dimension::kBases; ++base) {
      for (int i = 0; i < (above ? 1 : -1) * dimension.exponents[base]; ++i)
        product = text("({} {} 1 {})", product, above ? '*' : '/', kBaseUnits[base]);
    }
  }
  return product;
}

std::string show_percent(double share) { return text("{:.1f}%", share * 100); }

}  // namespace xhs::inline ir
