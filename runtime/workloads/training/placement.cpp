#include "runtime/workloads/training/placement.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "runtime/simulator/arrangement.h"

namespace xhs::runtime {
namespace {

/// Sites may hold unequal shares. The largest groups stand for all: their rings are the longest.
void keep_largest(std::vector<Group>& groups) {
  const std::size_t largest = std::ranges::max_element(groups, {}, &Group::size)->size();
  std::erase_if(groups, [&](const Group& group) { return group.size() < largest; });
}

}  // namespace

std::pair<Count, Count> stride_and_size(const Plan& plan, Axis axis) {
  switch (axis) {
    case Axis::Tensor: return {1, plan.tp};
    case Axis::Context: return {plan.tp, plan.cp};
    case Axis::ExpertTensor: return {1, plan.etp};
    case Axis::Expert: return {plan.etp, plan.ep};
    case Axis::ExpertData:
    case Axis::SiteExpertData: return {plan.etp * plan.ep, plan.tp * plan.shards() / (plan.etp * plan.ep)};
    case Axis::Replica: return {plan.tp * plan.shards(), plan.cp * plan.dp / plan.shards()};
    default: return {plan.tp, plan.shards()};
  }
}

std::vector<Group> placement_choices(Machine& machine, Dtype precision, Count per_domain) {
  Group able;
  std::ranges::copy_if(machine.processors(), std::back_inserter(able),
                       [&](int device) { return machine.device(device).has(precision); });
  if (able.empty()) fail(Code::Plan, {}, text("every device that has {} has failed", dtype_name(precision)));
  const Merit merit = [&](const Device& device) {
    return std::pair(device.peak(precision).value, device.capacity.value);
  };
  std::vector<Group> choices = arrangements(machine, able, merit, per_domain);
  // A group that straddles two domains is slow, so where domains are uneven it may pay to leave their odd devices idle.
  for (std::size_t i = 0, whole = choices.size(); i < whole; ++i) {
    const std::vector<Group> domains = domains_of(machine, choices[i]);
    const auto [smallest, largest] = std::ranges::minmax_element(domains, {}, &Group::size);
    for (Count width = 2; smallest->size() < largest->size() && width <= count_of(*largest); width *= 2)
      add_choice(choices, in_multiples(machine, choices[i], width));
  }
  // A plan that fills one site and spills into the next exchanges more between them than one that takes as much of
  // each.
  for (Group& devices : even_shares_of_sites(machine, choices.front())) add_choice(choices, std::move(devices));
  return choices;
}

Placement::Placement(Machine& machine, Dtype precision)
    : Placement(machine, placement_choices(machine, precision).front()) {}

Placement::Placement(Machine& machine, Group devices) : machine_(machine), devices_(std::move(devices)) {
  constexpr std::size_t kMostKinds = 64;
  constexpr Count kLeastWindow = 64;
  constexpr Count kTorusWindow = 512;
  passes::Network& network = machine.network();
  std::set<Hash> makes;
  for (const Group& domain : domains_of(machine, devices_)) makes.insert(make_of(machine, domain));
  Count in_domain = 0;
  for (Count rank = 0; rank < size(); ++rank) {
    const Device* device = &machine.device(devices_[rank]);
    const auto kind = static_cast<int>(std::ranges::find(kinds_, device) - kinds_.begin());
    if (kind == count_of(kinds_)) kinds_.push_back(device);
    if (runs_.empty() || runs_.back().second != kind) runs_.emplace_back(0, kind);
    runs_.back().first = rank + 1;
    kind_of_.push_back(kind);
    in_domain = rank > 0 && network.domain(devices_[rank]) == network.domain(devices_[rank - 1]) ? in_domain + 1 : 1;
    largest_domain_ = std::max(largest_domain_, in_domain);
    window_ = std::max({window_, 2 * in_domain, kLeastWindow});
    several_sites_ |= network.site(devices_[rank]) != network.site(devices_[0]);
  }
  if (kinds_.size() > kMostKinds)
    fail(Code::Limit, {}, text("one training job may use at most {} kinds of device", kMostKinds));
  regular_ = kinds_.size() == 1 && makes.size() == 1 && !several_sites_ && !network.has_faults();
  // A large torus looks the same from everywhere, and so do equal ones in several sites.
  const bool on_torus = network.torus_axes() > 0 && (largest_domain_ == size() || largest_domain_ > 2 * kTorusWindow);
  if (on_torus) window_ = std::min(window_, kTorusWindow);
  const bool equal_domains = kinds_.size() == 1 && makes.size() == 1 && !network.has_faults();
  inner_window_ = regular_ || (on_torus && equal_domains) ? window_ : size();
  if (!regular_) window_ = size();
}

std::uint64_t Placement::kinds_among(Count first, Count count) const {
  std::uint64_t kinds = 0;
  for (auto run = std::ranges::upper_bound(runs_, first, {}, &std::pair<Count, int>::first);; ++run) {
    kinds |= std::uint64_t{1} << run->second;
    if (run->first >= first + count) return kinds;
  }
}

std::vector<Group> Placement::groups(const Plan& plan, Axis axis, Count stage, Count first, Count count,
                                     Count repeats) {
  const auto [stride, whole] = stride_and_size(plan, axis);
  const Count size = whole / repeats;
  std::vector<Group> all;
  for (Count block = first; block < first + count; block += stride * size) {
    for (Count lane = 0; lane < stride; ++lane) {
      Group group(size);
      for (Count i = 0; i < size; ++i) group[i] = devices_[plan.rank(stage, block + lane + i * stride)];
      if (!stays_in_site(axis)) {
        all.push_back(std::move(group));
      } else {
        std::ranges::move(partition(group, [&](int device) { return machine_.network().site(device); }),
                          std::back_inserter(all));
      }
    }
  }
  keep_largest(all);
  return all;
}

Count Placement::fewest_in_a_site(const Plan& plan, Axis axis) {
  const auto [stride, size] = stride_and_size(plan, axis);
  const auto [entry, added] =
      fewest_.try_emplace({stride, size, plan.replica_width(), plan.dp, plan.pp, static_cast<Count>(plan.order)}, size);
  for (Count stage = 0; added && stage < plan.pp; ++stage) {
    for (const Group& group : groups(plan, axis, stage, 0, plan.stage_width())) {
      for (const Group& in_site : partition(group, [&](int device) { return machine_.network().site(device); }))
        entry->second = std::min(entry->second, count_of(in_site));
    }
  }
  return entry->second;
}

Placement::Sample Placement::sample(const Plan& plan, Axis axis) {
  Latest& latest = latest_[static_cast<int>(axis)];
  const std::array<Count, 8> widths = {
      plan.tp, plan.cp, plan.dp, plan.pp, plan.ep, plan.etp, static_cast<Count>(plan.order), plan.shard_group};
  if (latest.widths != widths) {
    const Sample found = find_sample(plan, axis);
    latest = {widths, &found.communicator, found.repeats};
  }
  return {*latest.communicator, latest.repeats};
}

Placement::Sample Placement::find_sample(const Plan& plan, Axis axis) {
  constexpr Count kLeastSpan = 2048;  // several leaves of every rail
  constexpr Count kLeastReplicas = 4;
  auto [stride, size] = stride_and_size(plan, axis);
  // On a regular machine, a long group of replicas goes on as it begins.
  Count repeats = 1;
  if ((axis == Axis::Data || axis == Axis::ExpertData) && window_ < this->size()) {
    const Count apart = plan.order == Order::DataOutermost ? plan.pp : 1;
    const Count unit = std::max(stride, plan.replica_width());
    for (const Count factor : {3, 5, 2}) {
      for (; size % factor == 0; size /= factor, repeats *= factor) {
        const Count shorter = stride * size / factor;
        if (shorter * apart < std::max({kLeastSpan, 2 * window_, 4 * largest_domain_}) ||
            shorter < kLeastReplicas * unit || shorter % unit != 0)
          break;
      }
    }
  }
  const Count block = stride * size;
  // Unless a group reaches over replicas that lie apart, blocks of consecutive ranks hold the groups.
  const bool scattered = plan.order == Order::DataOutermost && plan.replica_width() % block != 0;
  const bool within_replica =
      axis == Axis::Tensor || axis == Axis::Context || axis == Axis::Expert || axis == Axis::ExpertTensor;
  const Count blocks =
      scattered ? 1 : std::min(plan.devices() / block, ceil_div(within_replica ? inner_window_ : window_, block));
  const Hash key = mix(mix(mix(mix(stride, size), blocks), scattered ? mix(plan.replica_width(), plan.pp) : 0),
                       stays_in_site(axis) ? 1 : 0);
  std::unique_ptr<Communicator>& communicator = samples_[key >> 1];
  if (communicator == nullptr) {
    Plan layout = plan;
    if (!scattered) layout.order = Order::PipelineOutermost;
    std::vector<Group> sampled = groups(layout, axis, 0, 0, blocks * block, repeats);
    for (Count stage = 1; scattered && !regular_ && stage < plan.pp; ++stage)
      std::ranges::move(groups(layout, axis, stage, 0, block, repeats), std::back_inserter(sampled));
    keep_largest(sampled);
    communicator = std::make_unique<Communicator>(machine_.builder(), std::move(sampled));
  }
  return {*communicator, repeats};
}

const Traffic& Placement::sample_boundary(const Plan& plan) {
  constexpr Count kLeastSenders = 512;  // enough to fill a few leaves of every rail
  const Count distance = plan.rank(1, 0);
  const Count senders = std::min(plan.devices() - distance, std::max(window_, kLeastSenders));
  const auto [entry, added] =
      boundaries_.try_emplace({distance, senders, plan.order == Order::DataOutermost ? plan.pp : 0});
  if (!added) return entry->second;
  for (Count rank = 0; rank < senders; ++rank) {
    if ((rank / distance + 1) % plan.pp != 0 || plan.order == Order::PipelineOutermost)
      machine_.builder().send(devices_[rank], devices_[rank + distance], 1);
  }
  entry->second = machine_.builder().finish();
  entry->second.load = {};
  return entry->second;
}

const std::optional<MemoryTier>& Placement::activation_tier() {
  if (std::exchange(activation_tier_known_, true)) return activation_tier_;
  const auto [system, totals] = machine_.system();
  const std::vector<const Slice*> ports = widest_ports(machine_.network().device(devices_.front()));
  if (totals.census(system).cpus > 0) {
    Diagnostics no_way_there;
    attempt(no_way_there, [&] { activation_tier_ = find_memory_tier(machine_, devices_, {.host = true}, {}); });
  } else if (ports.size() > 1) {
    constexpr double kEndless = std::numeric_limits<double>::infinity();
    const Bandwidth link = ports[1]->protocol->bandwidth * real(ports[1]->count) * calibration().host_efficiency;
    activation_tier_ = {{.host = true}, {kEndless}, link, {kEndless}};
  }
  return activation_tier_;
}

OffloadTier Placement::offload_tier(const OffloadTarget& target, const Job& job, Location at) {
  const MemoryTier tier = find_memory_tier(machine_, devices_, target, at);
  // A host runs the update itself, so gradients go down as weights come up. Any other tier streams the whole state.
  const double state = job.optimizer_bytes();
  const Time transfer = Bytes{target.host ? std::max(job.reduce_bytes(), job.trained_bytes()) : state} / tier.link;
  const Time update = Bytes{2 * state} / tier.memory;
  return {tier.name, tier.capacity, target.host ? transfer + update : std::max(transfer, update)};
}

}  // namespace xhs::runtime
