#include "runtime/mapper/listing.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <bit>
#include <queue>

#include "runtime/mapper/core_packing.h"

namespace xhs::runtime::mapper {
namespace {

/// The mean of a figure over the devices that can run a task.
template <class Figure>
double mean_over_devices(const Problem& problem, int task, Figure figure) {
  double sum = 0;
  double devices = 0;
  for (int kind = 0; kind < problem.platform.kinds(); ++kind) {
    if (problem.time(task, kind) == kNever) continue;
    const double count = real(count_of(problem.platform.members(kind)));
    sum += count * figure(kind);
    devices += count;
  }
  return sum / devices;
}

std::vector<double> upward_ranks(const Problem& problem) {
  const Dag& dag = problem.dag;
  std::vector<double> ranks(dag.size());
  for (const int task : llvm::reverse(dag.order())) {
    ranks[task] += mean_over_devices(problem, task, [&](int kind) { return problem.time(task, kind); });
    for (const int input : dag.inputs(task)) {
      const auto [source, bytes] = dag.outputs[input];
      ranks[source] = std::max(ranks[source], ranks[task] + problem.platform.mean_transfer(bytes));
    }
  }
  return ranks;
}

/// By task and kind: the least time from its end there to the end of all, if no device were ever busy.
std::vector<double> optimistic_costs(const Problem& problem) {
  const Dag& dag = problem.dag;
  const std::size_t kinds = problem.platform.kinds();
  std::vector<double> costs(dag.size() * kinds);
  std::vector<double> staying(kinds);
  for (const int task : llvm::reverse(dag.order())) {
    for (std::size_t kind = 0; kind < kinds; ++kind)
      staying[kind] = costs[task * kinds + kind] + problem.time(task, static_cast<int>(kind));
    const double best = std::ranges::min(staying);
    for (const int input : dag.inputs(task)) {
      const auto [source, bytes] = dag.outputs[input];
      const double moving = best + problem.platform.mean_transfer(bytes);
      for (std::size_t kind = 0; kind < kinds; ++kind)
        costs[source * kinds + kind] = std::max(costs[source * kinds + kind], std::min(staying[kind], moving));
    }
  }
  return costs;
}

/// The highest rank among the tasks whose inputs are all taken. Ranks that differ only in their rounding tie.
std::vector<int> by_rank(const Dag& dag, const std::vector<double>& ranks) {
  const auto key = [&](int task) {
    return std::pair((std::bit_cast<std::uint64_t>(ranks[task]) + (1U << 15)) >> 16, -task);
  };
  std::priority_queue<std::pair<std::uint64_t, int>> ready;
  std::vector<int> waiting(dag.size());
  for (int task = 0; task < dag.size(); ++task) {
    waiting[task] = static_cast<int>(dag.inputs(task).size());
    if (waiting[task] == 0) ready.push(key(task));
  }
  std::vector<int> order;
  order.reserve(dag.size());
  while (!ready.empty()) {
    order.push_back(-ready.top().second);
    ready.pop();
    for (const int output : dag.outputs_of(order.back())) {
      for (const int reader : dag.readers(output)) {
        if (--waiting[reader] == 0) ready.push(key(reader));
      }
    }
  }
  return order;
}

/// One device's free time.
class DeviceTimeline {
 public:
  double end() const { return end_; }

  /// Looks at no more than `patience` gaps.
  double earliest(double ready, double duration, std::size_t patience) const {
    if (gaps_.empty() || gaps_.back().end < ready + duration) return std::max(ready, end_);
    auto gap = std::ranges::lower_bound(gaps_, ready + duration, {}, &Gap::end);
    for (; gap != gaps_.end() && patience > 0; ++gap, --patience) {
      if (gap->begin + duration <= gap->end) return std::max(ready, gap->begin);
    }
    return end_;
  }

  /// Gaps shorter than `useful` are forgotten.
  void book(double start, double finish, double useful) {
    if (start >= end_) {
      if (start - end_ >= useful) gaps_.push_back({end_, start});
      end_ = finish;
      return;
    }
    const auto gap = std::ranges::lower_bound(gaps_, finish, {}, &Gap::end);
    const Gap before{gap->begin, start};
    gap->begin = finish;
    if (gap->end - gap->begin >= useful) {
      if (before.end - before.begin >= useful) gaps_.insert(gap, before);
    } else if (before.end - before.begin >= useful) {
      *gap = before;
    } else {
      gaps_.erase(gap);
    }
  }

 private:
  struct Gap {
    double begin;
    double end;
  };
  std::vector<Gap> gaps_;
  double end_ = 0;
};

class Scheduler {
 public:
  Scheduler(const Problem& problem, const Listing& listing)
      : problem_(problem),
        dag_(problem.dag),
        platform_(problem.platform),
        listing_(listing),
        table_(problem),
        timelines_(platform_.size()),
        useful_(platform_.kinds(), kNever),
        seen_(platform_.size(), -1),
        kind_clusters_(platform_.kinds()) {
    if (listing.looks_ahead || listing.priority == Listing::Priority::Optimistic) ahead_ = optimistic_costs(problem);
    std::vector<bool> used(platform_.size());
    for (int kind = 0; kind < platform_.kinds(); ++kind) {
      const std::vector<int>& members = platform_.members(kind);
      for (Count i = 0; i < std::llround(std::ceil(listing.share * real(count_of(members)))); ++i)
        used[members[i]] = true;
      for (int task = 0; task < dag_.size(); ++task) {
        if (problem.time(task, kind) > 0) useful_[kind] = std::min(useful_[kind], problem.time(task, kind));
      }
    }
    for (int device = 0; device < platform_.size(); ++device) {
      if (used[device]) devices_.push_back(device);
    }
    for (std::vector<int> cluster : platform_.clusters()) {
      std::erase_if(cluster, [&](int device) { return !used[device]; });
      if (!cluster.empty())
        kind_clusters_[platform_.kind_of(cluster.front())].push_back(static_cast<int>(clusters_.size()));
      first_free_.push_back(cluster.empty() ? -1 : cluster.front());
      clusters_.push_back(std::move(cluster));
    }
    for (const std::vector<int>& clusters : kind_clusters_) kind_first_free_.push_back(first_free_[clusters.front()]);
  }

  Schedule run() {
    Schedule schedule{std::vector<int>(dag_.size()), priorities(), 0};
    std::vector<std::pair<double, int>> turns;
    turns.reserve(dag_.size());
    for (const int task : schedule.order) {
      best_ = {};
      const bool free = problem_.owners.empty();
      if (!free) consider(task, problem_.owners[task]);
      if (free && listing_.shortlist) try_shortlist(task);
      for (std::size_t i = 0, count = free && best_.device < 0 ? devices_.size() : 0; i < count; ++i)
        consider(task, devices_[i]);
      if (best_.device < 0) return {.unplaced = task};
      const int kind = platform_.kind_of(best_.device);
      const double finish = best_.start + problem_.time(task, kind);
      table_.send_inputs(task, best_.device);
      table_.place(task, best_.device, finish);
      timelines_[best_.device].book(best_.start, finish, useful_[kind]);
      if (listing_.shortlist) note_busy(best_.device);
      schedule.devices[task] = best_.device;
      schedule.makespan = std::max(schedule.makespan, finish);
      turns.emplace_back((best_.start + finish) / 2, task);
    }
    // By their middles, a task that takes no time comes before one that starts with it.
    std::ranges::stable_sort(turns, {}, &std::pair<double, int>::first);
    std::ranges::transform(turns, schedule.order.begin(), &std::pair<double, int>::second);
    return schedule;
  }

 private:
  std::vector<int> priorities() const {
    if (listing_.priority == Listing::Priority::Depth) return dag_.order();
    if (listing_.priority == Listing::Priority::Upward) return by_rank(dag_, upward_ranks(problem_));
    std::vector<double> ranks(dag_.size());
    for (int task = 0; task < dag_.size(); ++task)
      ranks[task] = mean_over_devices(problem_, task, [&](int kind) { return ahead(task, kind); });
    return by_rank(dag_, ranks);
  }

  double ahead(int task, int kind) const { return ahead_[static_cast<std::size_t>(task) * platform_.kinds() + kind]; }

  void consider(int task, int device) {
    constexpr std::size_t kPatience = 16;
    const int kind = platform_.kind_of(device);
    const double duration = problem_.time(task, kind);
    if (duration == kNever || std::exchange(seen_[device], task) == task) return;
    const double after = duration + (listing_.looks_ahead ? ahead(task, kind) : 0);
    const std::size_t patience = listing_.shortlist ? kPatience : dag_.tasks.size();
    // Inputs are no sooner there than made, which often settles it without looking at the network.
    if (listing_.shortlist && timelines_[device].earliest(made_, duration, patience) + after >= best_.score) return;
    // Going deep saves memory only if each device keeps to that order.
    const double ready = std::max(table_.ready(task, device),
                                  listing_.priority == Listing::Priority::Depth ? timelines_[device].end() : 0);
    const double start = timelines_[device].earliest(ready, duration, patience);
    if (start + after < best_.score * (1 - 1e-12) && table_.has_room(task, device))
      best_ = {start + after, start, device};
  }

  void try_shortlist(int task) {
    constexpr std::size_t kParents = 2;
    llvm::SmallVector<std::pair<double, int>, kParents + 1> heaviest;
    made_ = 0;
    for (const int input : dag_.inputs(task)) {
      const auto [source, bytes] = dag_.outputs[input];
      made_ = std::max(made_, table_.finish(source));
      const std::pair late(table_.finish(source) + platform_.mean_transfer(bytes), table_.device_of(source));
      heaviest.insert(std::ranges::upper_bound(heaviest, late, std::greater<>()), late);
      if (heaviest.size() > kParents) heaviest.pop_back();
    }
    // The kind that could finish it soonest goes first, since it rules out most of the others.
    consider(task, std::ranges::min(kind_first_free_, {}, [&](int device) {
               return std::max(made_, timelines_[device].end()) + problem_.time(task, platform_.kind_of(device));
             }));
    for (const auto& [time, device] : heaviest) consider(task, device);
    for (const auto& [time, device] : heaviest) consider(task, first_free_[platform_.cluster_of(device)]);
    for (const int device : kind_first_free_) consider(task, device);
    // And one more in turn, whose gaps would otherwise never be filled.
    consider(task, devices_[turn_++ % devices_.size()]);
  }

  void note_busy(int device) {
    const auto end = [&](int own) { return timelines_[own].end(); };
    const int cluster = platform_.cluster_of(device);
    const int kind = platform_.kind_of(device);
    if (first_free_[cluster] == device) first_free_[cluster] = std::ranges::min(clusters_[cluster], {}, end);
    if (kind_first_free_[kind] == device)
      kind_first_free_[kind] =
          first_free_[std::ranges::min(kind_clusters_[kind], {}, [&](int own) { return end(first_free_[own]); })];
  }

  const Problem& problem_;
  const Dag& dag_;
  Platform& platform_;
  Listing listing_;
  Timetable table_;
  std::vector<double> ahead_;
  std::vector<int> devices_;
  std::vector<DeviceTimeline> timelines_;
  std::vector<double> useful_;  ///< by kind: its shortest task
  std::vector<int> seen_;       ///< by device: the last task that tried it
  std::vector<std::vector<int>> clusters_;
  std::vector<std::vector<int>> kind_clusters_;
  std::vector<int> first_free_;
  std::vector<int> kind_first_free_;
  std::size_t turn_ = 0;
  double made_ = 0;
  struct {
    double score = kNever;
    double start = 0;
    int device = -1;
  } best_;
};

}  // namespace

Schedule list_schedule(const Problem& problem, const Listing& listing) {
  if (!problem.dag.shares_devices) return Scheduler(problem, listing).run();
  const bool deep = listing.priority == Listing::Priority::Depth;
  return pack_cores(problem, deep ? problem.dag.order() : by_rank(problem.dag, upward_ranks(problem)));
}

}  // namespace xhs::runtime::mapper
