#include "passes/hardware/ownership.h"

#include <map>

namespace xhs::passes {
namespace {

struct Tariff {
  double pue;
  EnergyPrice energy_price;
  CarbonIntensity carbon_intensity;
  Time lifetime;

  auto key() const { return std::tuple(pue, energy_price.value, carbon_intensity.value, lifetime.value); }

  Tariff inside(const Part& part) const {
    const auto own_or = [&](const auto& own, auto outer) { return is_written({part, own}) ? own : outer; };
    return {own_or(part.pue, pue), own_or(part.energy_price, energy_price),
            own_or(part.carbon_intensity, carbon_intensity), own_or(part.lifetime, lifetime)};
  }
};

/// How a container's power or price divides among tariffs.
class Shares {
 public:
  using ByTariff = std::vector<std::pair<Tariff, double>>;

  Shares(Totals& totals, Measure measure) : totals_(totals), measure_(measure) {}

  const ByTariff& of(const Part& part, const Tariff& tariff) {
    const auto [entry, added] = known_.try_emplace({&part, tariff.key()});
    ByTariff& shares = entry->second;
    if (!added) return shares;
    shares.emplace_back(tariff, totals_.sum(part, measure_).known);
    if (figure_of(part, measure_)) return shares;  // a quote does not say how it divides
    for (const Slice& slice : part.parts.slices) {
      if (!slice.part->is_container()) continue;
      for (const auto& [inner, each] : of(*slice.part, tariff.inside(*slice.part))) {
        if (inner.key() == tariff.key()) continue;
        auto same = std::ranges::find(shares, inner.key(), [](const auto& share) { return share.first.key(); });
        if (same == shares.end()) same = shares.insert(same, {inner, 0});
        same->second += real(slice.count) * each;
        shares.front().second -= real(slice.count) * each;
      }
    }
    return shares;
  }

 private:
  Totals& totals_;
  Measure measure_;
  std::map<std::pair<const Part*, std::tuple<double, double, double, double>>, ByTariff> known_;
};

}  // namespace

Ownership ownership_of(Totals& totals, const Part& hardware, bool priced) {
  const Tariff outermost{hardware.pue, hardware.energy_price, hardware.carbon_intensity, hardware.lifetime};
  Ownership all;
  Shares power(totals, Measure::Power);
  for (const auto& [tariff, watts] : power.of(hardware, outermost)) {
    const Energy drawn = Power{watts} * tariff.pue * tariff.lifetime;
    all.energy_cost += drawn * tariff.energy_price;
    all.carbon += drawn * tariff.carbon_intensity;
    all.spending += drawn * tariff.energy_price / tariff.lifetime;
  }
  if (!priced) return all;
  Shares price(totals, Measure::Cost);
  for (const auto& [tariff, paid] : price.of(hardware, outermost)) all.spending += Money{paid} / tariff.lifetime;
  return all;
}

}  // namespace xhs::passes
