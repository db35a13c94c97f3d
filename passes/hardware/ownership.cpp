#include "passes/hardware/ownership.h"

#include <algorithm>
#include <list>
#include <map>

#include "ir/support/text.h"
#include "ir/support/units.h"

namespace xhs::passes {
namespace {

/// What a cost is in proportion to.
enum class Basis : std::uint8_t { Price, Power, Devices, Staff };

Time service(const SiteTerms& terms) { return terms.lifetime - terms.delivery; }

SiteTerms inside(SiteTerms terms, const Part& part) {
  const auto take_written = [&](auto... member) {
    ((terms.*member = is_written({part, part.*member}) ? part.*member : terms.*member), ...);
  };
  using T = SiteTerms;
  take_written(&T::lifetime, &T::delivery, &T::utilisation, &T::pue, &T::energy_price, &T::carbon_intensity,
               &T::water_use, &T::water_price, &T::facility_cost, &T::facility_lifetime, &T::facility_rent, &T::support,
               &T::cost_of_capital, &T::residual_value, &T::rent);
  if (terms.delivery >= terms.lifetime) {
    const Subject blamed =
        is_written({part, part.delivery}) ? Subject(part, part.delivery) : Subject(part, part.lifetime);
    throw Failure(fault_in(blamed, Code::Range,
                           text("`{}` would never serve: its `delivery` is in {}, and its `lifetime` ends in {}",
                                part.name, show(terms.delivery), show(terms.lifetime)),
                           "both count from now"));
  }
  return terms;
}

/// The sum of the level yearly payments that pay off a loan of 1 with its interest, but for `residual` at the end: an
/// annuity with a balloon.
double repayments(double interest, Time term, double residual) {
  if (interest == 0) return 1 - residual;
  const double years = term / kYear;
  const double discount = std::pow(1 + interest, -years);
  return years * (1 - residual * discount) * interest / (1 - discount);
}

/// What so much of a basis costs over the whole service.
ByName<Money> costs_of(Basis basis, double amount, const SiteTerms& terms) {
  const Time served = service(terms);
  if (basis == Basis::Staff) return {{"staff", Spending{amount} * served}};
  if (terms.rent)
    return {{"rent", basis == Basis::Devices ? amount * terms.utilisation * *terms.rent * served : Money{}}};
  if (basis == Basis::Price) {
    const Money price{amount};
    const double interest =
        repayments(terms.cost_of_capital, served, terms.residual_value) - (1 - terms.residual_value);
    return {{"purchase", price},
            {"resale", price * -terms.residual_value},
            {"capital", price * interest},
            {"support", price * terms.support * (served / kYear)}};
  }
  if (basis == Basis::Devices) return {};
  const Power power{amount};
  const Money building = power * terms.facility_cost * repayments(terms.cost_of_capital, terms.facility_lifetime, 0);
  return {{"energy", power * terms.pue * served * terms.energy_price},
          {"facility", building * (served / terms.facility_lifetime) + power * terms.facility_rent * served},
          {"water", power * served * terms.water_use * terms.water_price}};
}

/// How much of a basis lies under each of the terms that a container and those in it have.
class Shares {
 public:
  using ByTerms = std::vector<std::pair<SiteTerms, double>>;

  Shares(Totals& totals, Basis basis, const Part& outermost) : totals_(totals), basis_(basis), outermost_(outermost) {}

  /// A quote does not say how it divides.
  bool is_quoted(const Part& part) const {
    return (basis_ == Basis::Price && part.cost) || (basis_ == Basis::Power && part.power);
  }

  const ByTerms& of(const Part& part, const SiteTerms& terms) {
    std::list<ByTerms>& known = known_[&part];
    const auto found = std::ranges::find(known, terms, [](const ByTerms& shares) { return shares.front().first; });
    if (found != known.end()) return *found;
    ByTerms& shares = known.emplace_back(ByTerms{{terms, amount(part)}});
    if (is_quoted(part)) return shares;
    for (const Slice& slice : part.parts.slices) {
      if (!slice.part->is_container() || slice.count == 0) continue;
      for (const auto& [inner, each] : of(*slice.part, inside(terms, *slice.part))) {
        if (inner == terms) continue;
        auto same = std::ranges::find(shares, inner, &std::pair<SiteTerms, double>::first);
        if (same == shares.end()) same = shares.insert(same, {inner, 0});
        same->second += real(slice.count) * each;
        shares.front().second -= real(slice.count) * each;
      }
    }
    return shares;
  }

 private:
  double amount(const Part& part) {
    switch (basis_) {
      case Basis::Price: return totals_.sum(part, Measure::Cost).known;
      case Basis::Power: return totals_.sum(part, Measure::Power).known;
      case Basis::Devices:
        return real(totals_.census(outermost_).accelerators > 0 ? totals_.census(part).accelerators
                                                                : totals_.census(part).cpus);
      default: break;
    }
    if (const auto known = staff_.find(&part); known != staff_.end()) return known->second;
    double staff = part.staff_cost.value;
    for (const Slice& slice : part.parts.slices) staff += real(slice.count) * amount(*slice.part);
    return staff_[&part] = staff;
  }

  Totals& totals_;
  Basis basis_;
  const Part& outermost_;
  std::map<const Part*, std::list<ByTerms>> known_;
  std::map<const Part*, double> staff_;
};

/// Divides the spending on one basis among the devices that have a claim.
class Apportionment {
 public:
  Apportionment(Totals& totals, Basis basis, const Part& system, std::span<const double> claims,
                const std::vector<bool>& chosen)
      : totals_(totals), basis_(basis), shares_(totals, basis, system) {
    for (std::size_t device = 0; device < claims.size(); ++device) {
      claims_before_.push_back(claims_before_.back() + claims[device]);
      chosen_before_.push_back(chosen_before_.back() + (chosen[device] ? claims[device] : 0));
    }
  }

  /// What falls to the chosen devices in `part`, whose first device has the number `first`.
  Spending of(const Part& part, const SiteTerms& terms, Count first) {
    const Count end = first + size(part);
    const double chosen = chosen_before_[end] - chosen_before_[first];
    if (chosen == 0) return {};
    const double share = chosen / (claims_before_[end] - claims_before_[first]);
    Spending shared = whole(part, terms);
    if (share == 1 || !part.is_container() || shares_.is_quoted(part)) return shared * share;
    Spending beneath;
    for (const Slice& slice : part.parts.slices) {
      const Count each = size(*slice.part);
      if (claims_before_[first + slice.count * each] > claims_before_[first]) {
        const SiteTerms inner = slice.part->is_container() ? inside(terms, *slice.part) : terms;
        shared -= real(slice.count) * whole(*slice.part, inner);
        for (Count copy = 0; copy < slice.count; ++copy) beneath += of(*slice.part, inner, first + copy * each);
      }
      first += slice.count * each;
    }
    return beneath + shared * share;
  }

 private:
  Count size(const Part& part) { return totals_.census(part).devices; }

  Spending whole(const Part& part, const SiteTerms& outer) {
    Spending all;
    for (const auto& [terms, amount] : shares_.of(part, outer))
      all += sum_of(costs_of(basis_, amount, terms)) / (service(terms) * terms.utilisation);
    return all;
  }

  Totals& totals_;
  Basis basis_;
  Shares shares_;
  std::vector<double> claims_before_ = {0};  ///< by device
  std::vector<double> chosen_before_ = {0};
};

}  // namespace

Ownership ownership_of(Totals& totals, const Part& hardware, Aspects aspects) {
  constexpr std::pair<Basis, Aspect> kBases[] = {
      {Basis::Price, kCost}, {Basis::Power, kPower}, {Basis::Devices, kCensus}, {Basis::Staff, kSite}};
  Ownership all;
  for (const auto& [basis, aspect] : kBases) {
    if ((aspects & aspect) == 0) continue;
    Shares shares(totals, basis, hardware);
    for (const auto& [terms, amount] : shares.of(hardware, inside(hardware, hardware))) {
      for (const auto& [item, cost] : costs_of(basis, amount, terms)) {
        if (cost != Money{}) entry_named(all.costs, item) += cost;
      }
      if (basis == Basis::Price) all.pays_for_price |= !terms.rent;
      if (basis == Basis::Power) {
        const Energy used = Power{amount} * service(terms);
        all.carbon += used * terms.pue * terms.carbon_intensity;
        all.water += used * terms.water_use;
        all.pays_for_power |= sum_of(costs_of(basis, 1, terms)) > Money{};
        all.emits |= terms.carbon_intensity.value > 0;
        all.uses_water |= terms.water_use.value > 0;
      }
      if (basis == Basis::Devices && amount > 0) {
        all.device_time += amount * terms.utilisation * service(terms);
        all.delivered_by = std::max(all.delivered_by, terms.delivery);
      }
    }
  }
  return all;
}

Spending spending_of(Totals& totals, const Part& system, std::span<const double> claims,
                     const std::vector<bool>& chosen) {
  Spending all;
  for (const Basis basis : {Basis::Power, Basis::Price, Basis::Devices, Basis::Staff})
    all += Apportionment(totals, basis, system, claims, chosen).of(system, system, 0);
  return all;
}

}  // namespace xhs::passes
