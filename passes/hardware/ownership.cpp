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

Tariff outermost(const Part& hardware) {
  return {hardware.pue, hardware.energy_price, hardware.carbon_intensity, hardware.lifetime};
}

/// Divides the spending on one measure among the devices that have a claim.
class Apportionment {
 public:
  Apportionment(Totals& totals, Measure measure, std::span<const double> claims, const std::vector<bool>& chosen)
      : totals_(totals), measure_(measure), shares_(totals, measure) {
    for (std::size_t device = 0; device < claims.size(); ++device) {
      claims_before_.push_back(claims_before_.back() + claims[device]);
      chosen_before_.push_back(chosen_before_.back() + (chosen[device] ? claims[device] : 0));
    }
  }

  /// What falls to the chosen devices in `part`, whose first device has the number `first`.
  Spending of(const Part& part, const Tariff& tariff, Count first) {
    const Count end = first + size(part);
    const double chosen = chosen_before_[end] - chosen_before_[first];
    if (chosen == 0) return {};
    const double share = chosen / (claims_before_[end] - claims_before_[first]);
    Spending shared = whole(part, tariff);
    if (!part.is_container() || figure_of(part, measure_)) return shared * share;
    Spending beneath;
    for (const Slice& slice : part.parts.slices) {
      const Count each = size(*slice.part);
      if (claims_before_[first + slice.count * each] > claims_before_[first]) {
        const Tariff inner = slice.part->is_container() ? tariff.inside(*slice.part) : tariff;
        shared -= real(slice.count) * whole(*slice.part, inner);
        for (Count copy = 0; copy < slice.count; ++copy) beneath += of(*slice.part, inner, first + copy * each);
      }
      first += slice.count * each;
    }
    return beneath + shared * share;
  }

 private:
  Count size(const Part& part) { return totals_.census(part).devices; }

  Spending whole(const Part& part, const Tariff& outer) {
    Spending all;
    for (const auto& [tariff, amount] : shares_.of(part, outer))
      all += measure_ == Measure::Cost ? Money{amount} / tariff.lifetime
                                       : Power{amount} * tariff.pue * tariff.energy_price;
    return all;
  }

  Totals& totals_;
  Measure measure_;
  Shares shares_;
  std::vector<double> claims_before_ = {0};  ///< by device
  std::vector<double> chosen_before_ = {0};
};

}  // namespace

Ownership ownership_of(Totals& totals, const Part& hardware) {
  Ownership all;
  Shares power(totals, Measure::Power);
  for (const auto& [tariff, watts] : power.of(hardware, outermost(hardware))) {
    const Energy drawn = Power{watts} * tariff.pue * tariff.lifetime;
    all.energy_cost += drawn * tariff.energy_price;
    all.carbon += drawn * tariff.carbon_intensity;
  }
  return all;
}

Spending spending_of(Totals& totals, const Part& system, std::span<const double> claims,
                     const std::vector<bool>& chosen) {
  Spending all;
  for (const Measure measure : {Measure::Power, Measure::Cost})
    all += Apportionment(totals, measure, claims, chosen).of(system, outermost(system), 0);
  return all;
}

}  // namespace xhs::passes
