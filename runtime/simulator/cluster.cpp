#include "runtime/simulator/cluster.h"

#include <algorithm>
#include <stdexcept>

#include "ir/support/interrupt.h"
#include "ir/support/invariant.h"

namespace xhs::runtime {
namespace {

std::vector<double> capacities(std::span<const GraphLink> links) {
  std::vector<double> all;
  all.reserve(links.size());
  for (const GraphLink& link : links) all.push_back(link.capacity);
  return all;
}

}  // namespace

void Tenancy::set_timer(Time due, int tag) const {
  if (checking_invariants) invariant(due >= now(), "no timer is set in the past");
  cluster_->timers_.push({due, {driver_, tag}});
}

void Tenancy::start_flow(const Load& load, Bytes bytes, int tag) const {
  Cluster& cluster = *cluster_;
  if (!cluster.flowing()) cluster.solver_.advance(now().value);  // an idle solver is not told the time
  if (cluster.free_slots_.empty()) {
    cluster.free_slots_.push_back(static_cast<int>(cluster.flow_owners_.size()));
    cluster.flow_owners_.emplace_back();
  }
  const int slot = cluster.free_slots_.back();
  cluster.free_slots_.pop_back();
  cluster.flow_owners_[slot] = {driver_, tag};
  cluster.solver_.start(slot, load, bytes.value);
}

std::span<const Load> Tenancy::adopt(const std::vector<Load>& loads, std::span<const GraphLink> links) const {
  if (loads.empty()) return {};
  if (links.size() != cluster_->solver_.link_count())
    throw std::logic_error("a driver whose links were dropped or folded cannot share a cluster");
  bool same_speeds = true;
  for (int link = 0; link < count_of(links) && same_speeds; ++link)
    same_speeds = links[link].capacity == capacity(link);
  if (same_speeds) return loads;
  std::vector<Load>& scaled = cluster_->adopted_.emplace_back(loads);
  for (Load& load : scaled) {
    for (LinkShare& use : load) use.share *= capacity(use.link) / links[use.link].capacity;
  }
  return scaled;
}

Cluster::Cluster(std::span<const GraphLink> links) : solver_(capacities(links)) {}

Cluster::Cluster(const passes::Network& network) : Cluster(links_of(network, Calibration{})) {}

void Cluster::add(Driver& driver, std::span<const int> devices) {
  for (const int device : devices) {
    if (held_devices_.contains(device)) fail(Code::Plan, {}, text("two jobs cannot both run on device {}", device));
  }
  held_devices_.insert(devices.begin(), devices.end());
  drivers_.push_back(&driver);
}

void Cluster::run() {
  for (int driver = 0; driver < count_of(drivers_); ++driver) drivers_[driver]->start({*this, driver});
  for (;;) {
    heed_interrupt();
    expire_timers();
    for (Driver* driver : drivers_) driver->settle();
    const Time next_flow = flowing() ? Time{solver_.next_finish()} : kForever;
    const Time next_timer = timers_.empty() ? kForever : timers_.top().due;
    const Time next = std::min(next_flow, next_timer);
    if (next == kForever) return;
    if (checking_invariants) invariant(next >= now_, "time never goes back");
    now_ = next;
    if (flowing()) finish_flows();
  }
}

void Cluster::finish_flows() {
  // A slot is freed only after its driver has heard, so that a flow started meanwhile finds the solver busy, and leaves
  // the list of finished flows alone.
  for (const FlowSolver::Finished& flow : solver_.advance(now_.value)) {
    const Owner owner = flow_owners_[flow.tag];
    drivers_[owner.driver]->flow_finished(owner.tag, flow.bottleneck);
    free_slots_.push_back(flow.tag);
  }
}

void Cluster::expire_timers() {
  while (!timers_.empty() && timers_.top().due <= now_) {
    const Owner owner = timers_.top().owner;
    timers_.pop();
    drivers_[owner.driver]->timer_expired(owner.tag);
  }
}

}  // namespace xhs::runtime
