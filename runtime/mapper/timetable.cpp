#include "runtime/mapper/timetable.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/support/interrupt.h"
#include "ir/support/invariant.h"

namespace xhs::runtime::mapper {

Timetable::Timetable(const Problem& problem)
    : problem_(problem),
      dag_(problem.dag),
      contention_(problem.platform.contended()),
      placed_(dag_.size()),
      links_(contention_ ? problem.platform.network().links.size() : 0) {
  double all = 0;
  double working = 0;
  for (const Dag::Output& output : dag_.outputs) all += output.bytes;
  for (const Dag::Task& task : dag_.tasks) {
    all += task.holds;
    working = std::max(working, task.working);
  }
  for (int kind = 0; kind < problem.platform.kinds(); ++kind) tight_ |= all + working > problem.platform.capacity(kind);
  clear();
}

void Timetable::clear() {
  if (checking_invariants) std::ranges::fill(placed_, Placed{});
  first_copy_.assign(dag_.outputs.size(), -1);
  copies_.clear();
  for (const auto& [link, before] : changed_) links_[link] = {};
  changed_.clear();
  if (!tight_) return;
  for (std::vector<double>* bytes : {&held_, &peak_, &live_}) bytes->assign(problem_.platform.size(), 0);
  unread_.resize(dag_.outputs.size());
  for (int output = 0; output < count_of(unread_); ++output)
    unread_[output] = static_cast<int>(dag_.readers(output).size());
}

const Timetable::Copy* Timetable::copy_on(int output, int device) const {
  for (int copy = first_copy_[output]; copy >= 0; copy = copies_[copy].next) {
    if (copies_[copy].device == device) return &copies_[copy];
  }
  return nullptr;
}

template <bool Commit>
double Timetable::fetch(int task, int device, int* blocker) {
  const std::size_t settled = changed_.size();
  double ready = 0;
  for (const int input : dag_.inputs(task)) {
    const auto [source, bytes] = dag_.outputs[input];
    const Placed& from = placed_[source];
    double arrival = from.finish;
    if (from.device != device && bytes > 0) {
      if (const Copy* copy = copy_on(input, device)) {
        arrival = copy->arrival;
      } else {
        const Way& way = problem_.platform.way(from.device, device);
        arrival += bytes * way.per_byte;
        for (int end = 0; contention_ && end < 2 && way.links[end] >= 0; ++end) {
          Stretch& link = links_[way.links[end]];
          const double service = bytes * way.link_per_byte[end];
          if (!Commit || link.until == 0) changed_.emplace_back(way.links[end], link);
          if (from.finish + service <= link.since && service <= link.idle) {
            link.idle -= service;
            continue;
          }
          if (from.finish > link.until) link = {from.finish, from.finish, from.finish - link.until};
          link.until += service;
          arrival = std::max(arrival, link.until);
        }
        arrival += way.latency;
        if constexpr (Commit) {
          copies_.push_back({arrival, device, std::exchange(first_copy_[input], static_cast<int>(copies_.size()))});
          if (tight_) live_[device] += bytes;
        }
      }
    }
    if (blocker != nullptr && arrival >= ready) *blocker = source;
    ready = std::max(ready, arrival);
  }
  for (; !Commit && changed_.size() > settled; changed_.pop_back())
    links_[changed_.back().first] = changed_.back().second;
  return ready;
}
template double Timetable::fetch<false>(int, int, int*);
template double Timetable::fetch<true>(int, int, int*);

bool Timetable::has_room(int task, int device) const {
  if (!tight_) return true;
  const double capacity = problem_.platform.capacity(problem_.platform.kind_of(device));
  if (held_[device] + std::max(peak_[device], live_[device]) + problem_.footprints[task] <= capacity) return true;
  double bytes = live_[device] + dag_.tasks[task].working;
  for (const int output : dag_.outputs_of(task)) bytes += dag_.outputs[output].bytes;
  for (const int input : dag_.inputs(task)) {
    if (placed_[dag_.outputs[input].task].device != device && copy_on(input, device) == nullptr)
      bytes += dag_.outputs[input].bytes;
  }
  return at_most(held_[device] + dag_.tasks[task].holds + std::max(peak_[device], bytes), capacity);
}

void Timetable::check_placing(int task, int device, double finish) const {
  invariant(placed_[task].device < 0, "a task is placed once");
  const double duration = problem_.time(task, problem_.platform.kind_of(device));
  invariant(duration < kNever, "a task is placed on a device that can run it");
  for (const int input : dag_.inputs(task)) {
    const auto [source, bytes] = dag_.outputs[input];
    const Placed& from = placed_[source];
    invariant(from.device >= 0, "a task is placed after its inputs");
    double arrival = from.finish;
    if (from.device != device && bytes > 0) {
      const Copy* copy = copy_on(input, device);
      invariant(copy != nullptr && copy->arrival >= from.finish,
                "an input from another device is sent once it is made");
      arrival = copy->arrival;
    }
    invariant(at_most(arrival + duration, finish), "a task begins after its inputs have arrived");
  }
}

/// An output counts, on every device that has it, until its last reader is placed.
void Timetable::place(int task, int device, double finish) {
  if (checking_invariants) check_placing(task, device, finish);
  heed_interrupt();
  placed_[task] = {finish, device};
  if (!tight_) return;
  held_[device] += dag_.tasks[task].holds;
  for (const int output : dag_.outputs_of(task)) live_[device] += dag_.outputs[output].bytes;
  peak_[device] = std::max(peak_[device], live_[device] + dag_.tasks[task].working);
  for (const int input : dag_.inputs(task)) {
    if (--unread_[input] > 0) continue;
    const auto [source, bytes] = dag_.outputs[input];
    live_[placed_[source].device] -= bytes;
    for (int copy = first_copy_[input]; copy >= 0; copy = copies_[copy].next) live_[copies_[copy].device] -= bytes;
  }
}

}  // namespace xhs::runtime::mapper
