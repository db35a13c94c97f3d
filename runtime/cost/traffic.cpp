#include "runtime/cost/traffic.h"

#include <algorithm>
#include <utility>

#include "ir/support/interrupt.h"

namespace xhs::runtime {

using passes::Tier;

namespace {

double library_efficiency(Tier tier, const Calibration& calibration) {
  return tier == Tier::ScaleUp ? calibration.scale_up_efficiency
         : tier == Tier::Host  ? calibration.host_efficiency
                               : calibration.network_efficiency;
}

struct Line {
  double start = 0;
  double slope = 0;

  double at(double x) const { return start + x * slope; }
};

Line highest_at(std::span<const Line> lines, double x) {
  return std::ranges::max(lines, {}, [&](const Line& line) { return std::pair(line.at(x), line.slope); });
}

/// The least x up to `end` at which the highest of the lines is lowest. That is convex in x, so it lies where a falling
/// line meets one that does not fall: cutting planes (Kelley, 1960).
double lowest_point(std::span<const Line> lines, double end) {
  Line falling = highest_at(lines, 0);
  Line rising = highest_at(lines, end);
  if (falling.slope >= 0) return 0;
  if (rising.slope < 0) return end;
  while (true) {
    const double x = (falling.start - rising.start) / (rising.slope - falling.slope);
    const Line above = highest_at(lines, x);
    if (at_most(above.at(x), std::max(falling.at(x), rising.at(x)))) return x;
    (above.slope < 0 ? falling : rising) = above;
  }
}

}  // namespace

double link_efficiency(const passes::LinkKind& kind, const Calibration& calibration) {
  return library_efficiency(kind.tier, calibration) * (calibration.ideal ? 1 : kind.payload());
}

Traffic together(const Traffic& lead, double lead_bytes, const Traffic& other, double other_bytes) {
  Traffic sum = lead;
  std::map<int, double> shares;
  for (const LinkShare& use : lead.load) shares[use.link] += use.share * lead_bytes;
  for (const LinkShare& use : other.load) shares[use.link] += use.share * other_bytes;
  sum.load.clear();
  for (const auto& [link, share] : shares) sum.load.push_back({link, share});
  for (std::size_t tier = 0; tier < sum.seconds_per_byte.size(); ++tier) {
    sum.seconds_per_byte[tier] = lead.seconds_per_byte[tier] * lead_bytes + other.seconds_per_byte[tier] * other_bytes;
    sum.with_headers[tier] = lead.with_headers[tier] * lead_bytes + other.with_headers[tier] * other_bytes;
  }
  return sum;
}

Time Traffic::transfer_time(Bytes bytes, const Calibration& calibration, const std::array<double, 3>& slower) const {
  const std::array<double, 3>& each_byte = calibration.ideal ? seconds_per_byte : with_headers;
  double slowest = 0;
  for (const Tier tier : {Tier::ScaleUp, Tier::Host, Tier::Network})
    slowest = std::max(slowest, each_byte[static_cast<int>(tier)] * slower[static_cast<int>(tier)] /
                                    library_efficiency(tier, calibration));
  return {bytes.value * slowest};
}

double Traffic::share_at_network_pace(const Calibration& calibration) const {
  return crosses_network() ? std::lerp(network_share, 1.0, calibration.ring_coupling) : 0;
}

Time Traffic::step_time(const Calibration& calibration) const {
  const double share = share_at_network_pace(calibration);
  return latency + Time{std::lerp(calibration.scale_up_step.value, calibration.network_step.value, share)};
}

void TrafficBuilder::add(int link, double share) {
  if (shares_[link] == 0) touched_.push_back(link);
  shares_[link] += share;
}

/// The links between switches that are busier than every endpoint's all give the same part of their load to their
/// detours: the part that leaves the fabric's busiest link least busy.
void TrafficBuilder::adapt(const passes::Routes& routes, int first_link) {
  const auto busy = [&](int link, double share) { return share / network_.links()[link].capacity.value; };
  std::vector<LinkShare> ways;
  const auto find_ways = [&](int link) {
    ways.clear();
    routes.detour(link - first_link, {ways, first_link});
    return !ways.empty();
  };
  std::vector<std::pair<double, int>> own;  // by how busy they are
  for (const int link : touched_) {
    if (link >= first_link && link < first_link + count_of(routes.capacities))
      own.emplace_back(busy(link, shares_[link]), link);
  }
  std::ranges::stable_sort(own, std::greater<>(), &std::pair<double, int>::first);
  changes_.resize(shares_.size());
  std::vector<LinkShare> changes;  // if all of their load went round
  const auto change = [&](int link, double share) {
    if (changes_[link] == 0) changes.push_back({link, 0});
    changes_[link] += share;
  };
  double least = 0;  // that of the busiest link without detours
  Count moved = 0;
  for (; moved < count_of(own) && moved < routes.most_detours && least == 0; ++moved) {
    const auto [load, link] = own[moved];
    if (!find_ways(link)) {
      least = load;
      continue;
    }
    change(link, -shares_[link]);
    for (const LinkShare& way : ways) change(way.link, way.share * shares_[link]);
  }
  for (LinkShare& each : changes) each.share = std::exchange(changes_[each.link], 0);
  if (changes.empty() || (least == 0 && moved < count_of(own))) return;

  std::vector<Line> lines = {{least, 0}};
  for (const auto& [link, share] : changes) lines.push_back({busy(link, shares_[link]), busy(link, share)});
  constexpr double kMostDiverted = 0.999;
  const double part = lowest_point(lines, kMostDiverted);
  if (at_most(highest_at(lines, 0).at(0), highest_at(lines, part).at(part))) return;
  for (const auto& [link, share] : changes) {
    if (share != 0) add(link, part * share);
  }
}

void TrafficBuilder::send(int from, int to, double share) {
  if (from == to || share == 0) return;
  heed_interrupt();
  try {
    network_.find_route(from, to, route_);
  } catch (const Failure&) {
    finish();  // the caller may go on to another plan
    throw;
  }
  for (const LinkShare& use : route_.links) add(use.link, use.share * share);
  const double network = route_.tier == Tier::Network ? 1 : 0;
  longest_ = {std::max(longest_.latency, route_.latency), std::max(longest_.network_share, network)};
  chain_sum_ = {chain_sum_.latency + route_.latency * share, chain_sum_.network_share + network * share};
  chain_weight_ += share;
  host_ |= route_.tier == Tier::Host;
  reducer_ |= route_.meets_reducer;
  other_switch_ |= route_.meets_other_switch;
}

void TrafficBuilder::end_chain() {
  if (chain_weight_ == 0) return;
  const Delay before = longest_chain_.value_or(Delay{});
  longest_chain_ = {std::max(before.latency, chain_sum_.latency / chain_weight_),
                    std::max(before.network_share, chain_sum_.network_share / chain_weight_)};
  chain_sum_ = {};
  chain_weight_ = 0;
}

Traffic TrafficBuilder::finish() {
  for (const auto& [routes, first_link] : network_.adaptive()) adapt(*routes, first_link);
  const Delay delay = longest_chain_.value_or(longest_);
  Traffic traffic{.latency = delay.latency,
                  .longest = longest_.latency,
                  .network_share = delay.network_share,
                  .reducible = reducer_ && !other_switch_,
                  .crosses_host = host_};
  traffic.load.reserve(touched_.size());
  for (const int link : touched_) {
    const passes::DirectedLink& directed = network_.links()[link];
    const passes::LinkKind& kind = network_.link_kinds()[directed.kind];
    const auto tier = static_cast<int>(kind.tier);
    const double each_byte = shares_[link] / directed.capacity.value;
    traffic.seconds_per_byte[tier] = std::max(traffic.seconds_per_byte[tier], each_byte);
    traffic.with_headers[tier] = std::max(traffic.with_headers[tier], each_byte / kind.payload());
    traffic.load.push_back({link, shares_[link]});
    shares_[link] = 0;
  }
  touched_.clear();
  longest_ = chain_sum_ = {};
  chain_weight_ = 0;
  longest_chain_.reset();
  host_ = reducer_ = other_switch_ = false;
  return traffic;
}

}  // namespace xhs::runtime
