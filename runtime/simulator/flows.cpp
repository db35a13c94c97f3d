#include "runtime/simulator/flows.h"

#include <algorithm>
#include <limits>

namespace xhs::runtime {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
/// Flows that finish this close together, relative to the time, finish in one event.
constexpr double kSameTime = 1e-13;

}  // namespace

FlowSolver::FlowSolver(std::span<const double> capacities) : links_(capacities.size()) {
  for (std::size_t i = 0; i < capacities.size(); ++i) links_[i].capacity = capacities[i];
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
  }
  const int id = free_.back();
  free_.pop_back();
  flows_[id] = {.links = links.data(),
                .link_count = static_cast<int>(links.size()),
                .tag = tag,
                .remaining = bytes,
                .since = now_,
                .active = true};
  for (const LinkShare& use : links) links_[use.link].uses.push_back({id, use.share});
  touch(flows_[id]);
}

double FlowSolver::next_finish() {
  if (!dirty_.empty()) solve();
  while (!due_.empty() && (!flows_[due_.top().flow].active || flows_[due_.top().flow].solved != due_.top().solved))
    due_.pop();
  return due_.empty() ? kNever : due_.top().time;
}

const std::vector<FlowSolver::Finished>& FlowSolver::advance(double time) {
  now_ = time;
  finished_.clear();
  for (; !due_.empty() && due_.top().time <= time * (1 + kSameTime); due_.pop()) {
    Flow& flow = flows_[due_.top().flow];
    if (!flow.active || flow.solved != due_.top().solved) continue;
    flow.active = false;
    retired_.push_back(due_.top().flow);
    finished_.push_back({flow.tag, flow.bottleneck});
    touch(flow);
  }
  return finished_;
}

void FlowSolver::solve() {
  for (const int l : dirty_) {
    links_[l].dirty = false;
    if (!retired_.empty()) std::erase_if(links_[l].uses, [&](const Use& use) { return !flows_[use.flow].active; });
  }
  free_.insert(free_.end(), retired_.begin(), retired_.end());
  retired_.clear();
  for (int l = 0; solve_all_ && l < static_cast<int>(links_.size()); ++l) dirty_.push_back(l);
  const unsigned before = solves_;
  for (const int l : dirty_) {
    if (links_[l].solved > before || links_[l].uses.empty()) continue;
    ++solves_;
    gather(l);
    fill();
  }
  dirty_.clear();
}

/// Collects the links and flows that are connected to one link, and brings the flows up to date.
void FlowSolver::gather(int first_link) {
  component_flows_.clear();
  component_links_.assign(1, first_link);
  links_[first_link].solved = solves_;
  for (std::size_t next = 0; next < component_links_.size(); ++next) {
    Link& link = links_[component_links_[next]];
    double demand = 0;
    for (const Use& use : link.uses) {
      demand += use.share;
      Flow& flow = flows_[use.flow];
      if (flow.solved == solves_) continue;
      flow.solved = solves_;
      flow.remaining = std::max(0.0, flow.remaining - flow.rate * (now_ - flow.since));
      flow.since = now_;
      component_flows_.push_back(use.flow);
      for (const LinkShare& other : std::span(flow.links, flow.link_count)) {
        if (links_[other.link].solved == solves_) continue;
        links_[other.link].solved = solves_;
        component_links_.push_back(other.link);
      }
    }
    link.spare = link.capacity;
    link.demand = demand;
    link.waiting = static_cast<int>(link.uses.size());
  }
}

/// Progressive filling: the link with the lowest fair share fixes its flows, and so on. A link's share only grows as
/// others fix flows, so a stale entry of the heap is put back rather than updated.
void FlowSolver::fill() {
  levels_.clear();
  for (const int l : component_links_) levels_.emplace_back(links_[l].spare / links_[l].demand, l);
  std::ranges::make_heap(levels_, std::greater<>());
  double soonest = kNever;
  for (std::size_t unfixed = component_flows_.size(); unfixed > 0;) {
    std::ranges::pop_heap(levels_, std::greater<>());
    const auto [known, l] = levels_.back();
    levels_.pop_back();
    const Link& link = links_[l];
    if (link.waiting == 0) continue;
    const double level = link.demand > 0 ? std::max(known, link.spare / link.demand) : known;
    if (!levels_.empty() && level > levels_.front().first) {
      levels_.emplace_back(level, l);
      std::ranges::push_heap(levels_, std::greater<>());
      continue;
    }
    double least = kNever;
    for (const Use& use : link.uses) {
      Flow& flow = flows_[use.flow];
      if (flow.fixed == solves_) continue;
      flow.fixed = solves_;
      flow.rate = level;
      flow.bottleneck = l;
      least = std::min(least, flow.remaining);
      --unfixed;
      for (const LinkShare& other : std::span(flow.links, flow.link_count)) {
        Link& shared = links_[other.link];
        shared.spare -= level * other.share;
        shared.demand -= other.share;
        --shared.waiting;
      }
    }
    soonest = std::min(soonest, least / level);
  }
  // Whichever finishes first has the whole component solved again, so the others need no entry yet.
  const double horizon = soonest + (now_ + soonest) * kSameTime;
  for (const int id : component_flows_) {
    if (flows_[id].remaining <= horizon * flows_[id].rate) due_.push({now_ + soonest, id, solves_});
  }
}

}  // namespace xhs::runtime
