#include "runtime/simulator/flows.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "ir/support/invariant.h"

namespace xhs::runtime {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
/// Flows that finish this close together, relative to the time, finish in one event.
constexpr double kSameTime = 1e-13;
constexpr unsigned kRetired = std::numeric_limits<unsigned>::max();
/// What the checks allow for rounding, which grows where a link's shares are of very different sizes.
constexpr double kRounding = 1e-6;

}  // namespace

FlowSolver::FlowSolver(std::span<const double> capacities) : links_(capacities.size()), room_(capacities.size()) {
  for (std::size_t i = 0; i < capacities.size(); ++i) links_[i].capacity = capacities[i];
}

bool FlowSolver::undisturbed(const Flow& flow) const {
  return std::ranges::all_of(std::span(flow.links, flow.link_count), [&](const LinkShare& use) {
    return links_[use.link].uses.size() == 1 && !links_[use.link].dirty;
  });
}

void FlowSolver::touch(const Flow& flow) {
  for (const LinkShare& use : std::span(flow.links, flow.link_count)) {
    if (!links_[use.link].dirty) dirty_.push_back(use.link);
    links_[use.link].dirty = true;
  }
}

void FlowSolver::start(int tag, std::span<const LinkShare> links, double bytes) {
  if (free_.empty()) {
    free_.push_back(static_cast<int>(flows_.size()));
    flows_.emplace_back();
    fixed_.push_back(0);
  }
  const int id = free_.back();
  free_.pop_back();
  Flow& flow = flows_[id] = {.links = links.data(),
                             .link_count = static_cast<int>(links.size()),
                             .tag = tag,
                             .remaining = bytes,
                             .since = now_};
  const LinkShare narrowest =
      std::ranges::max(links, {}, [&](const LinkShare& use) { return use.share / links_[use.link].capacity; });
  flow.narrowest = narrowest.link;
  fixed_[id] = 0;
  started_ = true;
  for (const LinkShare& use : links) links_[use.link].uses.push_back({id, use.share});
  flow.alone = undisturbed(flow);
  if (!flow.alone) return touch(flow);
  // Most flows of a training step meet no other, and need no solve when they start or end.
  for (const LinkShare& use : links) links_[use.link].demand = use.share;
  flow.rate = links_[narrowest.link].capacity / narrowest.share;
  flow.bottleneck = narrowest.link;
  fixed_[id] = ++solves_;
  due_.push({now_ + bytes / flow.rate, id, solves_});
}

double FlowSolver::next_finish() {
  if (!dirty_.empty()) solve();
  while (!due_.empty() && fixed_[due_.top().flow] != due_.top().solve) due_.pop();
  return due_.empty() ? kNever : due_.top().time;
}

const std::vector<FlowSolver::Finished>& FlowSolver::advance(double time) {
  now_ = time;
  finished_.clear();
  for (; !due_.empty() && due_.top().time <= time * (1 + kSameTime); due_.pop()) {
    const int id = due_.top().flow;
    if (fixed_[id] != due_.top().solve) continue;
    fixed_[id] = kRetired;
    const Flow& flow = flows_[id];
    if (checking_invariants) check_bytes(flow, true);
    finished_.push_back({flow.tag, flow.bottleneck});
    if (flow.alone && undisturbed(flow)) {
      for (const LinkShare& use : std::span(flow.links, flow.link_count)) links_[use.link].uses.clear();
      free_.push_back(id);
    } else {
      retired_.push_back(id);
      touch(flow);
    }
  }
  return finished_;
}

void FlowSolver::solve() {
  for (const int l : dirty_) {
    Link& link = links_[l];
    link.dirty = false;
    if (!retired_.empty()) std::erase_if(link.uses, [&](const Use& use) { return fixed_[use.flow] == kRetired; });
    link.demand = 0;
    for (const Use& use : link.uses) link.demand += use.share;
  }
  free_.insert(free_.end(), retired_.begin(), retired_.end());
  retired_.clear();

  // Flows that finish can only divide a component, so the last one still holds all that they bear on. It is gathered
  // again now and then, lest its pieces be solved together for ever.
  const bool within_last = !std::exchange(started_, false) && reuses_left_ > 0 &&
                           std::ranges::all_of(dirty_, [&](int l) { return links_[l].gathered == gatherings_; });
  if (within_last) {
    --reuses_left_;
    reused_ = true;
    fill();
  } else {
    // Of pieces that were solved together, only one knows its next finish.
    if (std::exchange(reused_, false)) dirty_.insert(dirty_.end(), component_.begin(), component_.end());
    const unsigned before = gatherings_;
    for (const int l : dirty_) {
      if (links_[l].gathered > before || links_[l].uses.empty()) continue;
      gather(l);
      fill();
    }
  }
  dirty_.clear();
}

/// Collects the links that flows connect to one link.
void FlowSolver::gather(int first_link) {
  constexpr int kMostReuses = 32;
  component_.assign(1, first_link);
  links_[first_link].gathered = ++gatherings_;
  std::size_t uses = 0;
  for (std::size_t next = 0; next < component_.size(); ++next) {
    uses += links_[component_[next]].uses.size();
    for (const Use& use : links_[component_[next]].uses) {
      Flow& flow = flows_[use.flow];
      if (std::exchange(flow.gathered, gatherings_) == gatherings_) continue;
      for (const LinkShare& other : std::span(flow.links, flow.link_count)) {
        if (std::exchange(links_[other.link].gathered, gatherings_) != gatherings_) component_.push_back(other.link);
      }
    }
  }
  reuses_left_ =
      std::min(kMostReuses, static_cast<int>(uses / component_.size()) - 1);  // the denser, the later it falls apart
}

/// Progressive filling: the link with the lowest fair share fixes its flows, and so on. A link's share only grows as
/// others fix flows, so a stale entry of the heap is put back rather than updated.
void FlowSolver::fill() {
  for (std::size_t i = 0; checking_invariants && i < component_.size(); ++i) {
    for (const Use& use : links_[component_[i]].uses) check_bytes(flows_[use.flow], false);
  }
  const unsigned solve = ++solves_;
  levels_.clear();
  Count waiting = 0;
  for (const int l : component_) {
    const Link& link = links_[l];
    room_[l] = {link.capacity, link.demand, static_cast<Count>(link.uses.size())};
    waiting += count_of(link.uses);
    // A link that a flow has to itself binds only if it is the flow's narrowest.
    if (link.uses.size() > 1 || (link.uses.size() == 1 && flows_[link.uses[0].flow].narrowest == l))
      levels_.emplace_back(link.capacity / link.demand, l);
    if (link.uses.size() > unfixed_.size()) unfixed_.resize(link.uses.size());
  }
  std::ranges::make_heap(levels_, std::greater<>());
  double horizon = kNever;  // just past the soonest finish so far
  soon_.clear();
  while (waiting > 0) {
    std::ranges::pop_heap(levels_, std::greater<>());
    const auto [known, l] = levels_.back();
    levels_.pop_back();
    if (room_[l].waiting == 0) continue;
    const double level = room_[l].demand > 0 ? std::max(known, room_[l].spare / room_[l].demand) : known;
    if (!levels_.empty() && level > levels_.front().first) {
      levels_.emplace_back(level, l);
      std::ranges::push_heap(levels_, std::greater<>());
      continue;
    }
    std::size_t count = 0;
    for (const Use& use : links_[l].uses) {  // without a branch, which would be a coin toss
      unfixed_[count] = use.flow;
      count += std::exchange(fixed_[use.flow], solve) != solve ? 1 : 0;
    }
    for (const int id : std::span(unfixed_).first(count)) {
      Flow& flow = flows_[id];
      flow.remaining = std::max(0.0, bytes_left(flow));
      flow.since = now_;
      flow.rate = level;
      flow.bottleneck = l;
      flow.alone = false;
      waiting -= flow.link_count;
      if (flow.remaining <= horizon * level) {
        const double left = flow.remaining / level;
        soon_.emplace_back(left, id);
        horizon = std::min(horizon, left + (now_ + left) * kSameTime);
      }
      for (const LinkShare& other : std::span(flow.links, flow.link_count)) {
        if (other.link == l) continue;
        Room& room = room_[other.link];
        room.spare -= level * other.share;
        room.demand -= other.share;
        --room.waiting;
      }
    }
  }
  if (checking_invariants) check_fairness();
  // Whichever finishes first has the whole component solved again, so the others need no entry yet.
  if (soon_.empty()) return;
  const double soonest = std::ranges::min(soon_).first;
  for (const auto& [left, id] : soon_) {
    if (left <= horizon) due_.push({now_ + soonest, id, solve});
  }
}

void FlowSolver::check_bytes(const Flow& flow, bool finished) const {
  // Flows that finish together may be early by kSameTime twice over: once in `fill` and once in `advance`.
  const double slack = kRounding * flow.remaining + 4 * kSameTime * flow.rate * now_;
  invariant(bytes_left(flow) >= -slack, "no flow carries more than its bytes");
  invariant(!finished || bytes_left(flow) <= slack, "a flow finishes when it has carried its bytes");
}

/// Rates are max-min fair exactly if they are feasible, and each flow is among the fastest on some full link.
void FlowSolver::check_fairness() const {
  for (const int l : component_) {
    const Link& link = links_[l];
    double carried = 0;
    double fastest = 0;
    for (const Use& use : link.uses) {
      carried += flows_[use.flow].rate * use.share;
      fastest = std::max(fastest, flows_[use.flow].rate);
    }
    invariant(carried <= link.capacity * (1 + kRounding), "no link is over its capacity");
    for (const Use& use : link.uses) {
      const Flow& flow = flows_[use.flow];
      if (flow.bottleneck != l) continue;
      invariant(carried >= link.capacity * (1 - kRounding), "a flow's bottleneck is saturated");
      invariant(flow.rate >= fastest * (1 - kRounding), "no flow is faster on another's bottleneck");
    }
  }
}

}  // namespace xhs::runtime
