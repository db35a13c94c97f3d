#include "runtime/workloads/serving/search.h"

#include <bit>
#include <numeric>
#include <set>

#include "ir/support/text.h"
#include "ir/support/units.h"
#include "runtime/workloads/serving/cells.h"
#include "runtime/workloads/serving/operating_point.h"
#include "runtime/workloads/serving/steady.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime::serving {
namespace {

Count engine_batch(const Pool& pool) { return pool.pricer->most_requests() * pool.layout().lanes(); }

Pool first_replicas(Pool pool, Count count) {
  pool.devices.resize(count * pool.layout().width());
  return pool;
}

}  // namespace

double lateness(const Service& service, const Metrics& metrics) {
  return std::max(service.max_ttft ? metrics.ttft_p99 / *service.max_ttft : 0,
                  service.max_tpot ? metrics.tpot_p99 / *service.max_tpot : 0);
}

Count free_batch(const Pool& pool, bool prompts_only) {
  return std::llround(
      tolerant_floor(std::min(real(engine_batch(pool)), requests_that_fit(*pool.pricer, prompts_only))));
}

double fullest_loop(const Fleet& fleet) {
  const double most = real(fleet.main.max_batch);
  if (!fleet.prefill) return most;
  const double batch = largest_that(1, most, [&](double x) { return !steady_fleet(fleet, x, false).overloaded; });
  const SteadyPrefill prefill = steady_prefill(*fleet.prefill->pricer, fleet.prefill->max_batch);
  const Metrics full = steady_fleet(fleet, batch, false);
  return std::ceil(std::min(most, 1.25 * batch) +
                   (2 * prefill.in_flight * real(fleet.prefill->replicas()) + full.requests_per_s * full.transfer) /
                       real(fleet.main.replicas()));
}

Bottleneck capacity_limit(const Fleet& fleet) {
  if (const Metrics full = steady_fleet(fleet, real(fleet.main.max_batch), false); full.overloaded)
    return full.prefill_busy.total() > 0.99 ? Bottleneck::Prefill : Bottleneck::KvTransfer;
  return fleet.main.pinned_batch || fleet.main.max_batch == engine_batch(fleet.main) ? Bottleneck::MaxBatch
                                                                                     : Bottleneck::KvCache;
}

std::vector<Layout> layouts(const Service& service, const PoolChoices& choices, Count devices,
                            std::optional<Flaw>& why) {
  constexpr Count kWidest = 128;
  const auto or_divisors = [&](std::vector<Count> values, Count of, Count most) {
    const bool free = values.empty();
    for (Count width = 1; free && width <= std::min(most, std::max<Count>(1, of)); ++width) {
      if (of % width == 0) values.push_back(width);
    }
    return values;
  };
  const Count replicas = choices.replicas.empty() ? 1 : std::ranges::min(choices.replicas);
  std::vector<Layout> all;
  for (const Count pp : choices.pp.empty() ? std::vector<Count>{1, 2, 3, 4, 6, 8, 12, 16, 32} : choices.pp) {
    for (const Count tp : or_divisors(choices.tp, service.stack.heads(), kWidest)) {
      for (const Count ep : or_divisors(choices.ep, service.model.experts, devices)) {
        const Layout layout{tp, pp, ep};
        std::optional<Flaw> flaw = find_flaw(service, layout);
        if (!flaw && real(layout.stage_width()) * real(pp) * real(replicas) > real(devices)) {
          flaw =
              Flaw{PlanField::Whole,
                   text("{} of tp {}, ep {} and pp {} take {} devices, but there {} {}", counted(replicas, "replica"),
                        tp, ep, pp, show(real(layout.stage_width()) * real(pp) * real(replicas)),
                        devices == 1 ? "is" : "are", grouped(devices)),
                   "pin smaller widths, or add devices"};
        }
        if (!flaw) all.push_back(layout);
        if (flaw && !why) why = std::move(flaw);
      }
    }
  }
  return all;
}

Diagnostic pool_fault(const ServingWorkload& workload, const PoolChoices& pool, const Flaw& flaw) {
  Subject blamed(pool);
  if (flaw.field == PlanField::Tp) blamed = {pool, pool.tp};
  if (flaw.field == PlanField::Pp) blamed = {pool, pool.pp};
  if (flaw.field == PlanField::Ep) blamed = {pool, pool.ep};
  return plan_fault({workload, workload.plan}, blamed, flaw);
}

Planner::Planner(const Service& service, Machine& machine, PlanSpace space, const ServingWorkload& workload)
    : service_(service), machine_(machine), space_(std::move(space)), workload_(workload) {
  if (std::ranges::count(space_.choices.separate, false) > 0) {
    for (const Pool& pool : pools(space_.main_devices, space_.choices, false)) {
      if (space_.choices.replicas.empty()) fleets_.push_back({pool});
      for (const Count count : space_.choices.replicas) {
        if (count <= pool.replicas()) fleets_.push_back({first_replicas(pool, count)});
      }
    }
    priced_ += count_of(fleets_);
  }
  if (std::ranges::count(space_.choices.separate, true) > 0) add_pairs();
  if (!fleets_.empty()) return;
  throw Failure(shortage_ ? *shortage_
                : flaw_   ? *flaw_
                          : fault_in({workload, workload.plan}, Code::Plan,
                                     text("the pools of `{}` do not fit side by side on {}", workload.name,
                                          counted(count_of(space_.main_devices), "device")),
                                     "pin fewer fields, or add devices"));
}

void Planner::note_shortage(const Layout& layout, const Footprint& memory, Count requests, double tokens,
                            const Device& device, const PoolChoices& choices) {
  const Bytes cache = memory.token * tokens;
  const Bytes need = memory.weights + memory.workspace + cache;
  if (shortage_ && shortage_->excess <= need / memory.usable - 1) return;
  const double fitting = std::floor(memory.tokens() / tokens * real(requests));
  const Subject plan(workload_, workload_.plan);
  shortage_ = fault_in(
      plan.written() ? plan : Subject(workload_, workload_.model), Code::OutOfMemory,
      text("`{}` does not fit: its leanest plan (tp {}, pp {}, ep {}) needs {} on a device ({} weights + {} workspace "
           "+ {} cache for {}), but {} of the {} of `{}` is {}",
           workload_.name, layout.tp, layout.pp, layout.ep, show(need), show(memory.weights), show(memory.workspace),
           show(cache), counted(requests, "request"), show_percent(service_.software.usable_memory),
           show(device.capacity), device.name, show(memory.usable)),
      !choices.max_batch.empty() && fitting >= 1
          ? text("use `max_batch = {}`, or leave it out", fitting)
          : "use more devices for each replica, or narrower `weights` or `kv_cache`");
  shortage_->excess = need / memory.usable - 1;
}

std::optional<Pool> Planner::make_pool(const Layout& layout, std::vector<int> devices, const PoolChoices& choices,
                                       bool prompts_only) {
  Count priced = count_of(devices);
  if (!choices.replicas.empty()) priced = std::min(priced, std::ranges::max(choices.replicas) * layout.width());
  const auto [sample, added] = samples_.try_emplace({layout.width(), priced, devices.front(), devices[priced - 1]});
  if (added) sample->second = sample_of_replicas(machine_, std::span(devices).first(priced), layout.width());
  const int slowest_number =
      std::ranges::min(sample->second, {}, [&](int device) { return machine_.device(device).clock; });
  const Device* slowest = &machine_.device(slowest_number);
  const Footprint memory = footprint(service_, layout, slowest->capacity);
  const double page = real(service_.software.block_tokens);
  const double prefix = real(service_.shared_prefix);
  const double longest = prompts_only && service_.log == nullptr
                             ? service_.lengths.input + 1
                             : service_.lengths.longest + real(service_.draft_tokens);
  // The lengths of a trace vary, so there `max_batch` is only a ceiling.
  const Count requests = choices.max_batch.empty() || service_.log != nullptr ? 1 : choices.max_batch.front();
  const double tokens =
      memory.prefix_tokens + real(ceil_div(requests, layout.attention_dp())) *
                                 (page * tolerant_ceil((longest - prefix) / page) + memory.state_tokens);
  if (!at_most(tokens, memory.tokens())) {
    note_shortage(layout, memory, requests, tokens, *slowest, choices);
    return std::nullopt;
  }
  Pool pool{std::make_shared<Pricer>(service_, layout, machine_, *slowest, sample->second), std::move(devices)};
  pool.pinned_batch = !choices.max_batch.empty();
  pool.max_batch = pool.pinned_batch ? choices.max_batch.front() : free_batch(pool, prompts_only);
  return pool;
}

std::vector<Pool> Planner::pools(const std::vector<int>& devices, const PoolChoices& choices, bool prompts_only) {
  std::optional<Flaw> why;
  const std::vector<Layout> all = layouts(service_, choices, count_of(devices), why);
  if (all.empty() && !flaw_) flaw_ = pool_fault(workload_, choices, *why);
  std::optional<MemoryTier> tier;
  if (const OffloadTarget& target = space_.choices.offload)
    tier = find_memory_tier(machine_, devices, target, Subject(space_.choices, target).at());
  std::map<Count, std::vector<int>> by_width;
  std::vector<Pool> made;
  for (const Layout& layout : all) {
    const auto [entry, added] = by_width.try_emplace(layout.width());
    std::vector<int>& taken = entry->second;
    if (added) taken = slots(machine_, devices, layout.width());
    if (count_of(taken) < layout.width() * (choices.replicas.empty() ? 1 : std::ranges::min(choices.replicas)))
      taken.assign(devices.begin(), devices.end() - count_of(devices) % layout.width());
    PoolChoices one = choices;
    for (std::size_t i = 0; i < std::max<std::size_t>(1, choices.max_batch.size()); ++i) {
      if (!choices.max_batch.empty()) one.max_batch = {choices.max_batch[i]};
      if (std::optional<Pool> pool = make_pool(layout, taken, one, prompts_only))
        made.emplace_back(std::move(*pool)).tier = tier;
    }
  }
  return made;
}

std::optional<Fleet> Planner::place_pair(Pool prefill, Pool decode, Count senders, Count receivers) {
  prefill = first_replicas(std::move(prefill), senders);
  const std::set<int> used(prefill.devices.begin(), prefill.devices.end());
  std::vector<int> rest = space_.main_devices;
  if (std::erase_if(rest, [&](int device) { return used.contains(device); }) > 0)
    decode.devices = slots(machine_, rest, decode.layout().width());
  const bool pinned = !space_.choices.decode.replicas.empty();
  if (pinned && decode.replicas() < receivers) decode.devices = rest;
  if (decode.replicas() < (pinned ? receivers : 1)) return std::nullopt;
  receivers = pinned ? receivers : decode.replicas();
  // A large fleet is made of equal cells, at the price of a few idle replicas.
  const auto cells =
      static_cast<Count>(std::bit_ceil(static_cast<std::uint64_t>(ceil_div(senders + receivers, kLargestCell))));
  const Count step =
      std::min(cells, static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(std::min(senders, receivers)))));
  if (space_.choices.prefill.replicas.empty() && !pinned) {
    senders -= senders % step;
    receivers -= receivers % step;
  }
  Fleet fleet{first_replicas(std::move(decode), receivers), first_replicas(std::move(prefill), senders)};
  fleet.kv_transfer = connect_pools(machine_, *fleet.prefill, fleet.main);
  return fleet;
}

/// Each layout of either pool is rated alone; the devices are then divided so that the pools keep up with each other.
void Planner::add_pairs() {
  constexpr std::size_t kPlaced = 12;
  const std::vector<Pool> prefillers = pools(space_.prefill_devices, space_.choices.prefill, true);
  const std::vector<Pool> decoders = pools(space_.main_devices, space_.choices.decode, false);
  const auto within = [](Time time, const std::optional<Time>& limit) { return !limit || time <= *limit; };
  struct Rating {
    Rate rate;
    double lateness;
  };
  std::vector<Rating> decoding;
  for (const Pool& pool : decoders) {
    const auto at = [&](double batch) { return steady_replica(*pool.pricer, batch, false, false); };
    const Metrics most =
        at(largest_that(1, real(pool.max_batch), [&](double x) { return within(at(x).tpot, service_.max_tpot); }));
    decoding.push_back({most.requests_per_s, service_.max_tpot ? most.tpot / *service_.max_tpot : 0});
  }
  struct Pair {
    std::pair<double, double> rank;
    const Pool* prefiller;
    const Pool* decoder;
    Count senders;
    Count receivers;
  };
  std::vector<Pair> pairs;
  const bool shared = std::ranges::count(space_.main_devices, space_.prefill_devices.front()) > 0;
  for (const Pool& prefiller : prefillers) {
    const SteadyPrefill prefill = steady_prefill(*prefiller.pricer, prefiller.max_batch);
    const Rate rate = prefill.rate * largest_that(1e-3, 1, [&](double x) {
                        return within(prefill.ttft_p99(x, service_.burstiness), service_.max_ttft);
                      });
    const double late = service_.max_ttft ? prefill.long_alone / *service_.max_ttft : 0;
    for (std::size_t d = 0; d < decoders.size(); ++d) {
      const Count from = prefiller.layout().width();
      const Count to = decoders[d].layout().width();
      const Count all = count_of(space_.main_devices);
      const double even = real(all) / (real(from) + real(to) * rate / decoding[d].rate);
      std::vector<Count> options = space_.choices.prefill.replicas;
      if (options.empty() && !shared) options = {prefiller.replicas()};
      for (const Count receivers : options.empty() ? space_.choices.decode.replicas : std::vector<Count>{})
        options.push_back(std::min(prefiller.replicas(), (all - receivers * to) / from));
      if (options.empty()) options = {std::llround(std::floor(even)), std::llround(std::floor(even)) + 1};
      for (const Count senders : options) {
        const Count room = std::min(decoders[d].replicas(), shared ? (all - senders * from) / to : all);
        for (const Count receivers :
             space_.choices.decode.replicas.empty() ? std::vector<Count>{room} : space_.choices.decode.replicas) {
          if (senders < 1 || senders > prefiller.replicas() || receivers < 1 || receivers > room) continue;
          const Rate carried = std::min(real(senders) * rate, real(receivers) * decoding[d].rate);
          // Where one pool binds, the other is chosen for what it has to spare.
          const double spare = 1e-3 * std::log((real(senders) * rate * real(receivers) * decoding[d].rate).value);
          pairs.push_back({{std::max({1.0, late, decoding[d].lateness}), -std::log(carried.value) - spare},
                           &prefiller,
                           &decoders[d],
                           senders,
                           receivers});
        }
      }
    }
  }
  priced_ += count_of(pairs);
  std::ranges::stable_sort(pairs, {}, &Pair::rank);
  const std::size_t enough = fleets_.size() + kPlaced;
  for (std::size_t i = 0; i < pairs.size() && fleets_.size() < enough; ++i) {
    if (std::optional<Fleet> fleet =
            place_pair(*pairs[i].prefiller, *pairs[i].decoder, pairs[i].senders, pairs[i].receivers))
      fleets_.push_back(std::move(*fleet));
  }
}

OperatingPoint Planner::estimate(const Fleet& fleet, const OfferedLoad& load) const {
  if (!asks_for_most(load)) return {fleet, load, steady_under_load(fleet, load), Bottleneck::Load};
  const double most = real(fleet.main.max_batch);
  const double batch = largest_that(1, most, [&](double x) {
    const Metrics closed = steady_fleet(fleet, x, false);
    return !closed.overloaded && (!service_.max_tpot || closed.tpot_p99 <= *service_.max_tpot);
  });
  OperatingPoint point{fleet, loop_of(fleet, batch), steady_fleet(fleet, batch, false), capacity_limit(fleet)};
  point.metrics.overloaded = false;
  if (service_.max_tpot && batch < most && point.metrics.tpot_p99 > 0.98 * *service_.max_tpot)
    point.limit = Bottleneck::MaxTpot;
  if (!service_.max_ttft) return point;
  const double open = largest_that(1e-4, batch, [&](double x) {
    const Metrics trial = steady_fleet(fleet, x, true);
    return !trial.overloaded && lateness(service_, trial) <= 1 &&
           x + service_.burstiness * std::sqrt(x) / 2 <= std::max(1.0, most);
  });
  point.metrics = steady_fleet(fleet, open, true);
  point.load = {.rate = point.metrics.requests_per_s};
  if (point.metrics.ttft_p99 > 0.95 * *service_.max_ttft) point.limit = Bottleneck::MaxTtft;
  return point;
}

void Planner::sort(std::vector<OperatingPoint>& points, const OfferedLoad& load) const {
  std::ranges::stable_sort(points, {}, [&](const OperatingPoint& point) {
    const Metrics& metrics = point.metrics;
    const double late = metrics.overloaded || at_most(lateness(service_, metrics), 1) ? 1 : lateness(service_, metrics);
    const bool by_throughput = asks_for_most(load) || metrics.overloaded;
    const Rate lacking = by_throughput ? -1 * metrics.tokens_per_s : Rate{};
    const Time latency = by_throughput ? Time{} : metrics.latency(service_.lengths.output);
    return std::tuple(metrics.overloaded, late, lacking, latency);
  });
}

std::vector<OperatingPoint> Planner::rank(const OfferedLoad& load) {
  std::vector<OperatingPoint> ranked;
  ranked.reserve(fleets_.size());
  for (const Fleet& fleet : fleets_) ranked.push_back(estimate(fleet, load));
  sort(ranked, load);
  return ranked;
}

std::vector<OperatingPoint> Planner::confirm(const std::vector<OperatingPoint>& ranked, const OfferedLoad& load,
                                             Count count) const {
  constexpr Count kPatience = 3;
  std::vector<OperatingPoint> confirmed;
  std::array<Count, 2> tried{};
  bool met = false;
  for (const OperatingPoint& estimated : ranked) {
    if (tried[estimated.fleet.prefill ? 1 : 0]++ >= (met ? count : kPatience * count)) continue;
    const Metrics& metrics = confirmed.emplace_back(find_operating_point(estimated, load)).metrics;
    met |= !metrics.overloaded && at_most(lateness(service_, metrics), 1);
  }
  sort(confirmed, load);
  return confirmed;
}

}  // namespace xhs::runtime::serving
