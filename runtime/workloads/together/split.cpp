#include "runtime/workloads/together/split.h"

#include <numeric>

#include "runtime/workloads/throughput.h"
#include "runtime/workloads/together/lending.h"

namespace xhs::runtime::sharing {
namespace {

// A need is found to one part in so many. Estimates are no more exact than that.
constexpr Count kOfEstimates = 16;
constexpr Count kOfSimulations = 64;

/// The least count above `bad` that `passes`, up to `most`; 0 if there is none. It looks further and further, and then
/// halves.
template <class Test>
Count least_above(Count bad, Count most, Count first_step, Count precision, Test passes) {
  Count good = 0;
  for (Count step = first_step; good == 0; step *= 2) {
    if (bad >= most) return 0;
    const Count count = std::min(most, bad + step);
    (passes(count) ? good : bad) = count;
  }
  while (good - bad > 1 + good / precision) {
    const Count middle = std::midpoint(bad, good);
    (passes(middle) ? good : bad) = middle;
  }
  return good;
}

/// Services that take only what they need lie at the end, and the other jobs at the beginning, where large ones find
/// whole switches.
class Split {
 public:
  Split(std::span<Tenant> tenants, std::vector<Tenure> settled, const std::vector<Group>& units, Fidelity fidelity,
        Subject subject)
      : tenants_(tenants),
        tenures_(std::move(settled)),
        units_(units),
        all_(count_of(units)),
        fidelity_(fidelity),
        subject_(subject) {
    for (std::size_t job = 0; job < tenants.size(); ++job) {
      if (!tenures_[job].run) claims_.push_back({.job = job, .cap = all_});
    }
    std::ranges::stable_partition(claims_, [&](const Claim& claim) { return is_modest(claim); });
    const auto trainer = std::ranges::find_if(claims_, [&](const Claim& claim) {
      return std::holds_alternative<TrainingWorkload>(tenant(claim).workload());
    });
    const bool any_curve = std::ranges::any_of(claims_, [&](const Claim& claim) { return tenant(claim).has_curve(); });
    if (any_curve && trainer != claims_.end()) borrower_ = &*trainer;
  }

  /// A job that is not content needs more than it had, so the needs only grow until all are met or they do not fit.
  std::vector<Tenure> run() {
    for (Claim& claim : claims_) {
      if (is_modest(claim)) raise_need(claim, 0);
    }
    for (;;) {
      if (needed() > all_ && !tighten()) refuse();
      share_out();
      std::vector<Tenure> tenures = tenures_;
      bool content = true;
      troughs_ = {};
      for (Claim& claim : claims_) {
        Tenure& tenure = tenures[claim.job] = trial(claim, claim.share, fidelity_);
        if (tenure.allotment.lends) troughs_.add(*tenant(claim).service(), tenure, count_of(units_.front()));
        if (tenant(claim).is_content(tenure)) continue;
        content = false;
        raise_need(claim, claim.share);
        // What the services leave decides what the others get.
        if (is_modest(claim) && borrower_ != nullptr) break;
      }
      if (!content) continue;
      if (fidelity_ == Fidelity::Simulate) let_contend(tenants_, tenures);
      for (Claim& claim : claims_) {
        if (tenant(claim).is_content(tenures[claim.job])) continue;
        content = false;
        claim.slowed_on = common(tenures[claim.job].run.value().results).contended_link;
        raise_need(claim, claim.share);
      }
      if (content) return tenures;
    }
  }

 private:
  /// All counts are of units.
  struct Claim {
    std::size_t job = 0;
    Count need = 1;
    Count too_few = 0;  ///< that it is known not to be content with
    Count cap = 0;      ///< beyond which it leaves devices idle
    Count share = 0;
    Count misses = 0;
    bool tight = false;  ///< simulation has shown that it needs no less
    std::optional<std::string> slowed_on;
  };

  Tenant& tenant(const Claim& claim) const { return tenants_[claim.job]; }
  bool is_modest(const Claim& claim) const { return tenant(claim).is_modest(); }
  Count needed() const {
    return std::accumulate(claims_.begin(), claims_.end(), Count{0},
                           [](Count sum, const Claim& claim) { return sum + claim.need; });
  }

  /// Next to those of its sort that come before it, or as near as there is room.
  Allotment allot(const Claim& claim, Count count) const {
    Count before = 0;
    for (const Claim& other : std::span(claims_.data(), &claim))
      before += is_modest(other) == is_modest(claim) ? std::max(other.share, other.need) : 0;
    before = std::min(before, all_ - count);
    Allotment allotment{.lends = borrower_ != nullptr && tenant(claim).has_curve()};
    for (const Group& unit : std::span(units_).subspan(is_modest(claim) ? all_ - before - count : before, count))
      allotment.devices.insert(allotment.devices.end(), unit.begin(), unit.end());
    std::ranges::sort(allotment.devices);
    return allotment;
  }

  Tenure trial(const Claim& claim, Count count, Fidelity fidelity) const {
    const Allotment allotment = allot(claim, count);
    return &claim == borrower_ && !troughs_.spare.empty() ? with_loan(tenant(claim), allotment, fidelity, troughs_)
                                                          : tenant(claim).on(allotment, fidelity);
  }
  bool passes(const Claim& claim, Count count, Fidelity fidelity) const {
    return tenant(claim).is_content(trial(claim, count, fidelity));
  }

  /// A service that a few units cannot carry needs about as many more as its rate is higher. So the search for its need
  /// can skip the counts up to the one that this returns.
  Count far_too_few(const Claim& claim) const {
    constexpr Count kFew = 8;
    constexpr double kWellBelow = 0.9;
    const ServingWorkload* served = tenant(claim).service();
    if (served == nullptr || served->rate.empty() || all_ < 4 * kFew) return 0;
    const std::optional<Run> few = trial(claim, kFew, Fidelity::Estimate).run;
    if (!few || few->carries_load) return 0;
    const double scaled =
        kWellBelow * real(kFew) * (mean_rate(*served) / std::get<ServingResults>(few->results).requests_per_s);
    const Count guess = std::llround(std::clamp(scaled, real(kFew), real(all_ - 1)));
    return passes(claim, guess, Fidelity::Estimate) ? kFew : guess;
  }

  /// By estimates, and by more each time that they have proved too hopeful.
  void raise_need(Claim& claim, Count too_few) {
    constexpr Count kFirstRise = 32;
    claim.too_few = too_few;
    claim.tight = false;
    const Count skipped = too_few > 0 ? 0 : far_too_few(claim);
    const Count rise = too_few > 0
                           ? std::min(too_few, ceil_div(too_few << std::min<Count>(claim.misses++, 8), kFirstRise))
                           : 1 + skipped / 4;
    const Count below = too_few > 0 ? std::min(all_, too_few + rise) - 1 : skipped;
    const Count estimated = too_few < all_ ? least_above(
                                                 below, all_, rise, kOfEstimates,
                                                 [&](Count count) { return passes(claim, count, Fidelity::Estimate); })
                                           : 0;
    claim.need = estimated > 0 ? estimated : all_;
    if (estimated == 0 && (too_few >= all_ || !passes(claim, all_, fidelity_))) refuse_alone(claim);
  }

  /// Whether all fit once simulation has found what each really needs.
  bool tighten() {
    for (Claim& claim : claims_) {
      if (needed() <= all_) break;
      if (std::exchange(claim.tight, true) || claim.need - claim.too_few <= 1 ||
          !passes(claim, claim.need - 1, fidelity_))
        continue;
      const auto holds = [&](Count count) { return passes(claim, count, fidelity_); };
      claim.need = least_above(claim.too_few, claim.need - 1, claim.need, kOfSimulations, holds);
    }
    return needed() <= all_;
  }

  /// What is left goes equally to the jobs that can use it; if there are none, to the services by their needs.
  void share_out() {
    const bool only_modest = std::ranges::all_of(claims_, [&](const Claim& claim) { return is_modest(claim); });
    const auto fill = [&] {
      for (Claim& claim : claims_) claim.share = claim.need;
      for (Count left = all_ - needed(); left > 0; --left) {
        Claim& poorest = *std::ranges::min_element(claims_, {}, [&](const Claim& claim) {
          return std::tuple(!only_modest && is_modest(claim), claim.share >= claim.cap,
                            ratio(claim.share + 1, only_modest ? claim.need : 1));
        });
        ++poorest.share;
      }
    };
    fill();
    const auto eager = std::ranges::count_if(claims_, [&](const Claim& claim) { return !is_modest(claim); });
    if (eager < 2 || std::exchange(capped_, true)) return;
    for (Claim& claim : claims_) {
      if (is_modest(claim)) continue;
      const Tenure& tenure = tenant(claim).on(allot(claim, claim.share), Fidelity::Estimate, false);
      const Count used = tenure.run ? ceil_div(common(tenure.run->results).devices_used * claim.share,
                                               count_of(tenure.allotment.devices))
                                    : claim.share;
      if (2 * used <= claim.share) claim.cap = used;
    }
    fill();
  }

  Count devices_of(const Claim& claim) const { return count_of(allot(claim, claim.need).devices); }
  Count all_devices() const {
    return std::accumulate(units_.begin(), units_.end(), Count{0},
                           [](Count sum, const Group& unit) { return sum + count_of(unit); });
  }

  [[noreturn]] void refuse_alone(const Claim& claim) const {
    const std::optional<Diagnostic> cause = trial(claim, all_, fidelity_).fault;
    const bool lacks_devices = !cause || cause->code == Code::OutOfMemory || cause->code == Code::Overload ||
                               cause->code == Code::LatencyLimit || cause->code == Code::Plan;
    if (!lacks_devices) throw Failure(*cause);
    const bool is_known = cause && cause->code == Code::Overload;
    Diagnostic fault = fault_in(
        subject_, Code::Shortfall,
        text("`{}` cannot fit: `{}` needs {} {} that there are{}", subject_.owner().name, tenant(claim).name(),
             is_known ? text("about {}, of the",
                             counted(std::llround(std::ceil(real(all_devices()) * (1 + cause->excess))), "device"))
                      : "more than the",
             is_known ? grouped(all_devices()) : counted(all_devices(), "device"),
             cause             ? ""
             : claim.slowed_on ? text(", once it is slowed on {}", *claim.slowed_on)
                               : " to meet the requirements on it"),
        "add devices, or ask less of it");
    if (cause) fault.notes.push_back({cause->at, cause->message});
    fault.excess = cause ? cause->excess : 1;
    throw Failure(std::move(fault));
  }

  /// Names the first job, as they are listed, that those before it leave too little.
  [[noreturn]] void refuse() {
    for (Claim& claim : claims_) {
      if (claim.need == 1 && claim.too_few == 0) raise_need(claim, 0);
    }
    std::vector<Claim*> listed;
    listed.reserve(claims_.size());
    for (Claim& claim : claims_) listed.push_back(&claim);
    std::ranges::sort(listed, {}, &Claim::job);
    std::vector<std::string> needs;
    std::string first_short;
    Count sum = 0;
    for (const Claim* claim : listed) {
      const Count left = all_devices() - sum;
      const Count own = devices_of(*claim);
      if (first_short.empty() && (own > left || claim == listed.back()))
        first_short = text("`{}` needs {}, and {} left", tenant(*claim).name(), counted(own, "device"),
                           left == 1 ? "1 is" : grouped(left) + " are");
      sum += own;
      needs.push_back(text("`{}` {}", tenant(*claim).name(), grouped(own)));
    }
    Diagnostic fault =
        fault_in(subject_, Code::Shortfall,
                 text("`{}` cannot fit: {}. Its jobs need {} of {} ({})", subject_.owner().name, first_short,
                      grouped(sum), grouped(all_devices()), join(needs)),
                 text("add {}, or ask less of a job", counted(std::max<Count>(1, sum - all_devices()), "device")));
    fault.excess = ratio(needed(), all_) - 1;
    throw Failure(std::move(fault));
  }

  std::span<Tenant> tenants_;
  std::vector<Tenure> tenures_;
  const std::vector<Group>& units_;
  Count all_;
  Fidelity fidelity_;
  Subject subject_;
  std::vector<Claim> claims_;
  const Claim* borrower_ = nullptr;
  Troughs troughs_;
  bool capped_ = false;
};

}  // namespace

std::vector<Tenure> split(std::span<Tenant> tenants, std::vector<Tenure> settled, const std::vector<Group>& units,
                          Fidelity fidelity, Subject subject) {
  return Split(tenants, std::move(settled), units, fidelity, subject).run();
}

}  // namespace xhs::runtime::sharing
