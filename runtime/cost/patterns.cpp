// Who sends to whom in each algorithm of a Communicator.
#include <algorithm>
#include <bit>
#include <utility>

#include "ir/support/hash.h"
#include "runtime/cost/collective.h"

namespace xhs::runtime {
namespace {

/// Sends one unit from the members of `from` to those of `to`, spread evenly over both.
void spread(TrafficBuilder& builder, const Group& from, const Group& to, double weight) {
  const Count m = count_of(from);
  const Count n = count_of(to);
  for (Count at = 0; at < m * n;) {
    const Count next = std::min((at / n + 1) * n, (at / m + 1) * m);
    builder.send(from[at / n], to[at / m], weight * ratio(next - at, m * n));
    at = next;
  }
}

void circle(TrafficBuilder& builder, const Group& members, double weight, bool both_ways) {
  for (std::size_t i = 0; i < members.size(); ++i) {
    const int next = members[(i + 1) % members.size()];
    builder.send(members[i], next, both_ways ? weight / 2 : weight);
    if (both_ways) builder.send(next, members[i], weight / 2);
  }
}

/// The parent of `node` in the binary tree over 0..<n whose leaves are the odd numbers; its root is 0.
Count tree_parent(Count node, Count n) {
  const Count bit = node & -node;
  const Count above = (node ^ bit) | (bit << 1);
  return above < n ? above : node ^ bit;
}

}  // namespace

std::vector<Group> partition(const Group& group, const std::function<int(int)>& key) {
  std::vector<Group> parts;
  llvm::SmallDenseMap<int, std::size_t, 8> index;
  for (const int member : group) {
    const auto [entry, added] = index.try_emplace(key(member), parts.size());
    if (added) parts.emplace_back();
    parts[entry->second].push_back(member);
  }
  return parts;
}

/// A group that spans domains runs as many rings as a domain has members, each leaving through another member, so that
/// every NIC carries a share. Where links are direct, rings may also run both ways, or along every axis of a torus.
const std::vector<Traffic>& Communicator::rings() {
  if (!rings_.empty()) return rings_;
  passes::Network& network = builder_.network();
  for (const bool both_ways : {false, true}) {
    if (both_ways && (!network.has_direct_links() || size() < 3)) break;
    for (const Group& group : groups_) {
      const std::vector<Group> domains = partition(group, [&](int device) { return network.domain(device); });
      for (std::size_t d = 0; d < domains.size(); ++d) {
        circle(builder_, domains[d], domains.size() == 1 ? 1 : 1 - 1 / real(count_of(domains[d])), both_ways);
        if (domains.size() > 1) spread(builder_, domains[d], domains[(d + 1) % domains.size()], 1);
      }
      builder_.end_chain();
    }
    rings_.push_back(builder_.finish());
  }

  // A share of the buffer starts along each axis of a box.
  const std::vector<std::vector<Group>> axes = lines_of_boxes();
  if (axes.size() < 2) return rings_;
  for (const std::vector<Group>& lines : axes) {
    for (const Group& line : lines) circle(builder_, line, 1 / real(count_of(axes)), true);
    torus_steps_ += count_of(lines.front()) - 1;
  }
  builder_.end_chain();
  rings_.push_back(builder_.finish());
  return rings_;
}

std::vector<std::vector<Group>> Communicator::lines_of_boxes() {
  passes::Network& network = builder_.network();
  std::vector<std::vector<Group>> axes(network.torus_axes());
  Count places = 1;
  for (int axis = 0; axis < network.torus_axes(); ++axis) {
    for (const Group& group : groups_)
      std::ranges::move(partition(group, [&](int device) { return network.line(axis, device); }),
                        std::back_inserter(axes[axis]));
    const Count side = count_of(axes[axis].front());
    places *= std::ranges::all_of(axes[axis], [&](const Group& line) { return count_of(line) == side; }) ? side : 0;
  }
  std::erase_if(axes, [](const std::vector<Group>& lines) { return lines.front().size() == 1; });
  if (places != size()) axes.clear();
  return axes;
}

/// A torus routes one axis after the other. So where all members of a box send to each other, each pair on a line
/// carries as many transfers as the box has such lines.
std::optional<Traffic> Communicator::all_pairs_of_boxes() {
  constexpr double kTrace = 1e-12;
  passes::Network& network = builder_.network();
  if (network.has_faults() || in_domain_ < size()) return std::nullopt;
  const std::vector<std::vector<Group>> axes = lines_of_boxes();
  if (axes.size() < 2) return std::nullopt;
  // Another fabric may offer a shorter way.
  passes::Route route;
  network.find_route(groups_.front().front(), groups_.front().back(), route);
  if (count_of(route.links) < count_of(axes) || route.meets_reducer) return std::nullopt;
  for (const std::vector<Group>& lines : axes) {
    for (const Group& line : lines) {
      for (const int from : line) {
        for (const int to : line) builder_.send(from, to, ratio(size(), count_of(line)));
      }
    }
  }
  // The longest way starts in a corner.
  for (const Group& group : groups_) {
    for (const int member : group) builder_.send(group.front(), member, kTrace);
  }
  return builder_.finish();
}

/// Each rank sends to the `near` peers on each side of it, and to one from each of so many equal stretches of the
/// others, which stands for its stretch.
Traffic Communicator::among_some_peers(Count peers, Count near) {
  const Count n = size();
  const Count far = n - 1 - 2 * near;
  for (const Group& group : groups_) {
    const auto send_round = [&](Count shift, Count times) {
      for (Count i = 0; i < n; ++i) builder_.send(group[i], group[i + shift - (i + shift < n ? 0 : n)], real(times));
    };
    for (Count shift = 1; shift <= near; ++shift) {
      send_round(shift, 1);
      send_round(n - shift, 1);
    }
    for (Count s = 0; s < peers; ++s) {
      const Count first = s * far / peers;
      const Count width = (s + 1) * far / peers - first;
      send_round(1 + near + first + static_cast<Count>(scramble(s) % width), width);
    }
  }
  return builder_.finish();
}

const Traffic& Communicator::all_pairs() {
  if (all_pairs_) return *all_pairs_;
  constexpr Count kMostPairs = Count{1} << 24;  // past this, a sample stands for them
  constexpr Count kSampledPairs = Count{1} << 22;
  constexpr Count kFewRanks = 64;
  constexpr Count kFarPeers = 32;
  constexpr Count kPeersAtOnce = 8;  // an estimate: a library works through its peers in rounds
  const passes::Network& network = builder_.network();
  if (size() > kFewRanks) all_pairs_ = all_pairs_of_boxes();
  if (all_pairs_) return *all_pairs_;
  Count peers = size() * size() <= kMostPairs ? size() - 1 : std::max<Count>(1, kSampledPairs / size());
  Count near = 0;
  // In a tree of switches, far peers load the same links alike, so few of them will do.
  const bool far_peers_are_alike = !network.has_switch_meshes() && network.torus_axes() == 0 && !network.has_faults();
  const bool may_sample = thorough_ ? peers < size() - 1 : size() > kFewRanks;
  if (may_sample && far_peers_are_alike && 2 * in_domain_ + kFarPeers < peers) {
    near = in_domain_;
    peers = kFarPeers;
  }
  sampled_ = peers < size() - 1;
  Traffic& all = all_pairs_.emplace(among_some_peers(peers, near));
  // Hashing evens out over all the pairs, but only those of one round are on the links at a time.
  const auto is_hashed = [&](const LinkShare& use) {
    return network.link_kinds()[network.links()[use.link].kind].hashed;
  };
  if (peers <= kPeersAtOnce || std::ranges::none_of(all.load, is_hashed)) return all;
  constexpr auto kNetwork = static_cast<int>(passes::Tier::Network);
  Traffic round = among_some_peers(kPeersAtOnce);
  if (round.seconds_per_byte[kNetwork] > all.seconds_per_byte[kNetwork]) all = std::move(round);
  return all;
}

const Traffic& Communicator::from_root() {
  if (from_root_) return *from_root_;
  for (const Group& group : groups_) {
    for (const int member : group) builder_.send(group[0], member, 1);
  }
  return from_root_.emplace(builder_.finish());
}

const Traffic& Communicator::neighbours() {
  if (neighbours_) return *neighbours_;
  for (const Group& group : groups_) circle(builder_, group, 1, false);
  return neighbours_.emplace(builder_.finish());
}

/// Two binary trees that each carry half (Sanders, Speck and Traeff, 2009). Where a group spans domains, those are the
/// trees' nodes, and each runs as many chains as it has members, so that every NIC carries a share.
const Traffic& Communicator::tree(bool up) {
  std::optional<Traffic>& traffic = trees_[up ? 1 : 0];
  if (traffic) return *traffic;
  const auto node_of = [&](int device) { return in_domain_ < size() ? builder_.network().domain(device) : device; };
  for (const Group& group : groups_) {
    const std::vector<Group> nodes = partition(group, node_of);
    const Count n = count_of(nodes);
    // The second tree is the first mirrored or shifted, so that the leaves of one are the inner nodes of the other.
    const auto second = [&](Count node) { return n % 2 == 0 ? n - 1 - node : (node + 1) % n; };
    for (Count child = 1; child < n; ++child) {
      for (const auto& [parent, own] :
           {std::pair(tree_parent(child, n), child), std::pair(second(tree_parent(child, n)), second(child))}) {
        if (up || own != 0) spread(builder_, nodes[parent], nodes[own], 0.5);
        if (up) spread(builder_, nodes[own], nodes[parent], 0.5);
      }
    }
    if (!up) spread(builder_, nodes[0], nodes[second(0)], 0.5);
    for (const Group& chain : nodes) circle(builder_, chain, (up ? 2 : 1) * (1 - 1 / real(count_of(chain))), up);
    if (n < size()) builder_.end_chain();
  }
  return traffic.emplace(builder_.finish());
}

/// The nearest partners exchange the most. A group that is no power of two shifts rather than pairs (Bruck et al.,
/// 1997).
const std::vector<Traffic>& Communicator::doublings() {
  const Count n = size();
  const bool paired = std::has_single_bit(static_cast<std::uint64_t>(n));
  for (Count distance = Count{1} << doublings_.size(); distance < n; distance *= 2) {
    for (const Group& group : groups_) {
      for (Count i = 0; i < n; ++i) builder_.send(group[i], group[paired ? i ^ distance : (i + distance) % n], 1);
    }
    doublings_.push_back(builder_.finish());
  }
  return doublings_;
}

/// Divides every group into equal parts by domain, or failing that by site.
bool Communicator::split() {
  if (std::exchange(split_known_, true)) return inner_ != nullptr;
  passes::Network& network = builder_.network();
  for (const auto level : {&passes::Network::domain, &passes::Network::site}) {
    std::vector<Group> inner;
    std::vector<Group> outer;
    bool even = true;
    for (std::size_t g = 0; even && g < groups_.size(); ++g) {
      std::vector<Group> parts = partition(groups_[g], [&](int device) { return (network.*level)(device); });
      const std::size_t each = (inner.empty() ? parts : inner).front().size();
      even = parts.size() > 1 && each > 1 &&
             std::ranges::all_of(parts, [&](const Group& part) { return part.size() == each; });
      for (std::size_t place = 0; even && place < each; ++place) {
        Group& stripe = outer.emplace_back();
        for (const Group& part : parts) stripe.push_back(part[place]);
      }
      std::ranges::move(parts, std::back_inserter(inner));
    }
    if (!even) continue;
    inner_ = std::make_unique<Communicator>(builder_, std::move(inner), thorough_);
    outer_ = std::make_unique<Communicator>(builder_, std::move(outer), thorough_);
    return true;
  }
  return false;
}

}  // namespace xhs::runtime
