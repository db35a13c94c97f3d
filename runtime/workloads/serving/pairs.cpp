#include "runtime/workloads/serving/pairs.h"

#include <bit>
#include <set>

#include "runtime/workloads/serving/cells.h"
#include "runtime/workloads/serving/operating_point.h"
#include "runtime/workloads/serving/simulation.h"

namespace xhs::runtime::serving {
namespace {

bool within(Time time, const std::optional<Time>& limit) { return !limit || time <= *limit; }

/// The same for pools with about as many lanes.
int octave_of(const PrefillRating& rating) {
  return std::bit_width(static_cast<std::uint64_t>(rating.pool.layout().lanes() - 1));
}

PrefillRating rate_prefill(const Pool& pool) {
  const Service& service = pool.service();
  PrefillRating rating{pool, steady_prefill(pool)};
  const Time handing_over = service.software.handover_latency;
  const double utilisation = largest_that(1e-3, 1, [&](double x) {
    return within(handing_over + rating.steady.ttft_p99(x, std::min(pool.replicas(), kSimulatedReplicas)),
                  service.max_ttft);
  });
  rating.most = rating.steady.rate * utilisation;
  if (service.max_ttft) rating.lateness = (handing_over + rating.steady.ttft_p99(0, 1)) / *service.max_ttft;
  return rating;
}

DecodeRating rate_decode(const Pool& pool) {
  const Service& service = pool.service();
  const auto at = [&](double batch) { return steady_replica(pool, batch, false, false); };
  const Metrics most =
      at(largest_that(1, real(pool.max_batch), [&](double x) { return within(at(x).tpot, service.max_tpot); }));
  return {pool, most.requests_per_s, service.max_tpot ? most.tpot / *service.max_tpot : 0};
}

/// Roughly, of a whole request under a load that the pair can carry.
Time latency_under(const OfferedLoad& load, const PrefillRating& prefiller, const Pool& decode, Split split,
                   Rate carried) {
  constexpr int kRounds = 4;
  const double output = decode.service().lengths.output;
  const double receivers = real(split.receivers);
  Time answering = output * steady_replica(decode, 1, false, false).tpot;
  Time latency = prefiller.steady.alone + answering;
  for (int round = 0; round < kRounds; ++round) {
    const Rate rate = std::min(carried, load.concurrency > 0 ? real(load.concurrency) / latency : load.rate);
    const double utilisation = std::min(0.95, rate / (real(split.senders) * prefiller.steady.rate));
    const double batch = std::clamp(rate * answering / receivers, 1.0, real(decode.max_batch));
    answering = output * steady_replica(decode, batch, false, false).tpot;
    latency = prefiller.steady.alone * (1 + utilisation / (2 * (1 - utilisation))) + answering;
  }
  return std::max(latency, real(load.concurrency) / carried);
}

}  // namespace

Pairs::Pairs(PoolMaker& maker, PoolSpace prefill, PoolSpace decode, std::optional<Diagnostic>& why)
    : maker_(maker),
      prefill_(std::move(prefill)),
      decode_(std::move(decode)),
      shared_(std::ranges::count(decode_.devices, prefill_.devices.front()) > 0) {
  rate_prefillers(maker.pools(prefill_, why));
  std::ranges::transform(maker.pools(decode_, why), std::back_inserter(decoders_), rate_decode);
}

/// Each at its own budget, and the better ones also at the budget that suits them best. The best for each device come
/// first.
void Pairs::rate_prefillers(const std::vector<Pool>& pools) {
  constexpr Count kOfEachOctave = 6;
  constexpr double kWorthAnother = 1.02;
  const auto standing = [](const PrefillRating& own) {
    return std::pair(std::max(1.0, own.lateness), -own.most.value / real(own.pool.layout().width()));
  };
  std::ranges::transform(pools, std::back_inserter(prefillers_), rate_prefill);
  std::ranges::stable_sort(prefillers_, {}, standing);
  std::map<int, Count> tried;
  for (std::size_t place = 0, usual = prefillers_.size(); place < usual; ++place) {
    if (++tried[octave_of(prefillers_[place])] > kOfEachOctave) continue;
    PrefillRating best = prefillers_[place];
    best.most *= kWorthAnother;
    for (const Pool& other : maker_.at_other_budgets(prefillers_[place].pool, *prefill_.choices)) {
      if (PrefillRating own = rate_prefill(other); standing(own) < standing(best)) best = std::move(own);
    }
    if (best.pool.token_budget != prefillers_[place].pool.token_budget) prefillers_.push_back(std::move(best));
  }
  std::ranges::stable_sort(prefillers_, {}, standing);
}

/// Of each width, those that carry most, and under a given load also the quickest.
std::vector<const DecodeRating*> Pairs::shortlist(const OfferedLoad& load) const {
  constexpr std::size_t kOfEachWidth = 2;
  std::map<Count, std::vector<const DecodeRating*>> by_width;
  for (const DecodeRating& decoder : decoders_) by_width[decoder.pool.layout().width()].push_back(&decoder);
  std::vector<const DecodeRating*> listed;
  for (auto& [width, own] : by_width) {
    std::ranges::stable_sort(
        own, {}, [](const DecodeRating* one) { return std::pair(std::max(1.0, one->lateness), -one->most.value); });
    const auto rest = own.begin() + static_cast<std::ptrdiff_t>(std::min(own.size(), kOfEachWidth));
    listed.insert(listed.end(), own.begin(), rest);
    if (asks_for_most(load) || rest == own.end()) continue;
    listed.push_back(*std::ranges::min_element(
        rest, own.end(), {}, [](const DecodeRating* one) { return steady_replica(one->pool, 1, false, false).tpot; }));
  }
  return listed;
}

std::vector<Split> Pairs::splits(const Pool& prefill, Rate reading, const Pool& decode, Rate decoding, bool all) const {
  const Count from = prefill.layout().width();
  const Count to = decode.layout().width();
  const Count devices = count_of(decode_.devices);
  const std::vector<Count>& pinned_receivers = decode_.choices->replicas;
  std::vector<Count> senders = prefill_.choices->replicas;
  if (senders.empty() && !shared_) senders = {prefill.replicas()};
  if (senders.empty()) {
    for (const Count receivers : pinned_receivers)
      senders.push_back(std::min(prefill.replicas(), (devices - receivers * to) / from));
  }
  if (senders.empty()) {
    // The devices that whole decoders leave over go to the other pool.
    const double even = real(devices) / (real(to) + real(from) * decoding / std::max(reading, 1e-9 * decoding));
    std::set<Count> receivers = {std::llround(std::floor(even)), std::llround(std::floor(even)) + 1};
    for (Count eighths = 1; all && eighths < 8; ++eighths) receivers.insert(devices * eighths / 8 / to);
    std::set<Count> counts;
    for (const Count count : receivers) {
      const Count left = devices - std::clamp<Count>(count, 1, std::max<Count>(1, (devices - from) / to)) * to;
      counts.insert({left / from, ceil_div(std::max<Count>(1, left), from)});
    }
    senders.assign(counts.begin(), counts.end());
  }
  std::vector<Split> found;
  for (const Count count : senders) {
    const Count room = std::min(decode.replicas(), shared_ ? (devices - count * from) / to : devices);
    for (const Count receivers : pinned_receivers.empty() ? std::vector<Count>{room} : pinned_receivers) {
      if (count >= 1 && count <= prefill.replicas() && receivers >= 1 && receivers <= room)
        found.push_back({count, receivers});
    }
  }
  return found;
}

std::vector<Pairs::Candidate> Pairs::candidates(const PrefillRating& prefiller, Rate reading,
                                                std::span<const DecodeRating* const> decoders,
                                                const OfferedLoad& load) {
  std::vector<Candidate> found;
  for (const DecodeRating* decoder : decoders) {
    for (const Split split : splits(prefiller.pool, reading, decoder->pool, decoder->most, !asks_for_most(load))) {
      const Rate read = real(split.senders) * reading;
      const Rate decoded = real(split.receivers) * decoder->most;
      const Rate carried = std::min(read, decoded);
      const bool by_latency = !asks_for_most(load) && load.rate <= carried;
      // Where one pool binds, the other is chosen for what it has to spare.
      const double lack = -std::log(carried.value) - 1e-2 * std::log(std::max(read, decoded) / carried);
      const double merit = by_latency ? latency_under(load, prefiller, decoder->pool, split, carried).value : lack;
      found.push_back({{std::max({1.0, prefiller.lateness, decoder->lateness}), !by_latency, merit},
                       &prefiller,
                       decoder,
                       split,
                       carried});
    }
  }
  priced_ += count_of(found);
  std::ranges::stable_sort(found, {}, &Candidate::rank);
  return found;
}

/// Routing every pair's caches is dear, and each load that is tried asks for much the same candidates.
const std::optional<Fleet>& Pairs::place(const Candidate& candidate) {
  const std::tuple key(candidate.prefiller, candidate.decoder, candidate.split.senders, candidate.split.receivers);
  if (const auto known = placed_.find(key); known != placed_.end()) return known->second;
  return placed_[key] = build_fleet(candidate);
}

std::optional<Fleet> Pairs::build_fleet(const Candidate& candidate) {
  auto [senders, receivers] = candidate.split;
  Machine& machine = maker_.machine();
  Pool prefill = with_replicas(candidate.prefiller->pool, senders);
  Pool decode = candidate.decoder->pool;
  const std::set<int> used(prefill.devices.begin(), prefill.devices.end());
  std::vector<int> rest = decode_.devices;
  if (std::erase_if(rest, [&](int device) { return used.contains(device); }) > 0)
    decode.devices = slots(machine, rest, decode.layout().width());
  const bool pinned = !decode_.choices->replicas.empty();
  if (pinned && decode.replicas() < receivers) decode.devices = rest;
  if (decode.replicas() < (pinned ? receivers : 1)) return std::nullopt;
  receivers = pinned ? receivers : decode.replicas();
  // A large fleet is made of equal cells, at the price of a few idle replicas.
  const auto cells =
      static_cast<Count>(std::bit_ceil(static_cast<std::uint64_t>(ceil_div(senders + receivers, kLargestCell))));
  const Count step =
      std::min(cells, static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(std::min(senders, receivers)))));
  if (prefill_.choices->replicas.empty() && !pinned) {
    senders -= senders % step;
    receivers -= receivers % step;
  }
  Fleet fleet{with_replicas(std::move(decode), receivers), with_replicas(std::move(prefill), senders)};
  fleet.kv_transfer = connect_pools(machine, *fleet.prefill, fleet.main);
  return fleet;
}

bool Pairs::can_be_placed() {
  const std::vector<const DecodeRating*> decoders = shortlist({});
  return std::ranges::any_of(prefillers_, [&](const PrefillRating& prefiller) {
    return std::ranges::any_of(candidates(prefiller, prefiller.most, decoders, {}),
                               [&](const Candidate& candidate) { return place(candidate).has_value(); });
  });
}

/// Lanes wait for each other where prompts are unequal, which the closed form misses. So pools with few lanes are tried
/// first, and what they reach of their closed form bounds the hopes of those with more.
void Pairs::simulate_prefillers(std::span<const DecodeRating* const> decoders) {
  constexpr Count kOfEachOctave = 5;
  constexpr double kOptimism = 1.3;
  std::map<int, std::vector<PrefillRating*>> by_octave;
  for (PrefillRating& prefiller : prefillers_) by_octave[octave_of(prefiller)].push_back(&prefiller);
  std::optional<Candidate> leader;
  double hope = 1;
  for (const auto& [octave, own] : by_octave) {
    Count tried = 0;
    double reached = 0;
    for (PrefillRating* prefiller : own) {
      if (!prefiller->simulated) {
        const std::vector<Candidate> at_best =
            candidates(*prefiller, std::min(prefiller->steady.rate, kOptimism * hope * prefiller->most), decoders, {});
        if (at_best.empty() || (leader && at_best.front().rank >= leader->rank)) continue;
        if (++tried > kOfEachOctave) break;
        const Rate rate = simulated_prefill_rate(
            prefiller->pool, std::min(at_best.front().split.senders, kSimulatedReplicas), prefiller->most);
        reached = std::max(reached, std::min(1.0, rate / prefiller->most));
        if (reached > 0) hope = reached;
        prefiller->simulated = true;
        prefiller->lateness = rate > Rate{} ? 0 : std::max(1.01, prefiller->lateness);
        if (rate > Rate{}) prefiller->most = rate;
      }
      const std::vector<Candidate> found = candidates(*prefiller, prefiller->most, decoders, {});
      if (!found.empty() && (!leader || found.front().rank < leader->rank)) leader = found.front();
    }
  }
}

std::vector<Pairing> Pairs::best(const OfferedLoad& load, bool simulating) {
  constexpr std::size_t kPlaced = 12;
  constexpr std::size_t kForEachPrefiller = 4;
  constexpr Count kMostUnderLoad = 24;
  const Service& service = *decode_.service;
  const std::vector<const DecodeRating*> decoders = shortlist(load);
  const bool refines =
      simulating && asks_for_most(load) && (service.max_ttft || service.lengths_vary()) && prefillers_.size() > 1;
  if (refines) simulate_prefillers(decoders);
  std::vector<Candidate> all;
  std::map<Count, Time> quickest;  // by width
  for (const PrefillRating& prefiller : prefillers_) {
    // Under a given load, a pool that reads fewer prompts counts only if it reads each sooner.
    Time& known = quickest.try_emplace(prefiller.pool.layout().width(), kForever).first->second;
    const bool quicker = prefiller.steady.alone < std::exchange(known, std::min(known, prefiller.steady.alone));
    if (!asks_for_most(load) && !quicker && &prefiller - prefillers_.data() >= kMostUnderLoad) continue;
    if (refines && !prefiller.simulated) continue;
    const std::vector<Candidate> own = candidates(prefiller, prefiller.most, decoders, load);
    const std::size_t kept = prefillers_.size() > 2 ? kForEachPrefiller : kPlaced;
    all.insert(all.end(), own.begin(), own.begin() + static_cast<std::ptrdiff_t>(std::min(own.size(), kept)));
  }
  std::ranges::stable_sort(all, {}, &Candidate::rank);
  std::vector<Pairing> placed;
  for (std::size_t i = 0; i < all.size() && placed.size() < kPlaced; ++i) {
    if (const std::optional<Fleet>& fleet = place(all[i]))
      placed.push_back({*fleet, all[i].prefiller->simulated ? std::optional(all[i].carried) : std::nullopt});
  }
  return placed.empty() && refines ? best(load, false) : placed;
}

}  // namespace xhs::runtime::serving
