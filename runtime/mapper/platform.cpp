#include "runtime/mapper/platform.h"

#include <algorithm>
#include <map>

#include "ir/support/text.h"
#include "ir/support/units.h"

namespace xhs::runtime::mapper {

Platform::Platform(Machine& machine, std::vector<int> processors, const std::function<Hash(int)>& key)
    : machine_(machine), processors_(std::move(processors)) {
  constexpr int kLargestTable = 1024;
  constexpr int kSampled = 32;
  std::map<std::pair<const Device*, Hash>, int> kinds;
  std::map<std::pair<int, int>, int> clusters;
  for (const int processor : processors_) {
    const Device* own = &machine.device(processor);
    const auto [kind, new_kind] = kinds.try_emplace({own, key ? key(processor) : 0}, static_cast<int>(kinds.size()));
    if (new_kind) {
      members_.emplace_back();
      devices_.push_back(own);
    }
    const auto [cluster, new_cluster] =
        clusters.try_emplace({kind->second, machine.network().domain(processor)}, static_cast<int>(clusters.size()));
    if (new_cluster) clusters_.emplace_back();
    members_[kind->second].push_back(size());
    clusters_[cluster->second].push_back(size());
    kind_of_.push_back(kind->second);
    cluster_of_.push_back(cluster->second);
  }
  if (size() <= kLargestTable) table_.resize(static_cast<std::size_t>(size()) * size());
  // Links run as the accelerators' calibration has them, if there are any.
  const auto host = [&](int number) { return machine.network().device(number).kind == Kind::Cpu; };
  add_links(network_, machine.network(), machine.device(std::ranges::min(processors_, {}, host)).calibration);

  const int sampled = std::min(size(), kSampled);
  const auto spread = [&](Count index) { return static_cast<int>(index * size() / sampled); };
  for (int from = 0; from < sampled; ++from) {
    for (int to = 0; to < sampled; ++to) {
      if (from == to) continue;
      const Way& known = way(spread(from), spread(to));
      mean_latency_ += known.latency / (sampled * (sampled - 1));
      mean_per_byte_ += known.per_byte / (sampled * (sampled - 1));
      contended_ |= known.links[0] >= 0;
    }
  }
}

Count Platform::cores(int kind) const {
  const Part& part = machine_.network().device(number(members(kind).front()));
  return part.kind == Kind::Cpu ? part.cores.value_or(1) : 1;
}

/// The CPU of its node that has the shortest route to it; the accelerator itself if there is none.
int Platform::host_of(int accelerator) {
  passes::Network& network = machine_.network();
  const auto [entry, added] = hosts_.try_emplace(accelerator, accelerator);
  std::size_t shortest = std::numeric_limits<std::size_t>::max();
  passes::Route route;
  for (const int step : {-1, 1}) {
    for (int other = accelerator;
         added && other >= 0 && other < network.device_count() && network.node(other) == network.node(accelerator);
         other += step) {
      if (network.device(other).kind != Kind::Cpu || network.speed(other) == 0) continue;
      network.find_route(other, accelerator, route);
      if (route.links.size() < shortest) entry->second = other;
      shortest = std::min(shortest, route.links.size());
    }
  }
  return entry->second;
}

/// A copy between a CPU and an accelerator goes by that accelerator's own host, not over its neighbours' links.
Way Platform::find_way(int from, int to) {
  const auto is_cpu = [&](int device) { return machine_.network().device(number(device)).kind == Kind::Cpu; };
  const int via = is_cpu(from) == is_cpu(to) ? number(to) : host_of(number(is_cpu(from) ? to : from));
  machine_.builder().send(number(from), via, 1);
  machine_.builder().send(via, number(to), 1);
  Traffic traffic = machine_.builder().finish();
  Way way{traffic.step_time(device(kind_of(from)).calibration).value};
  way.load = static_cast<int>(network_.loads.size());
  for (const LinkShare& use : traffic.load) {
    const GraphLink& link = network_.links[use.link];
    const double per_byte = use.share / link.capacity;
    way.per_byte = std::max(way.per_byte, per_byte);
    if (!link.contended) continue;
    // Of equally tight links, the first and the last are kept: those are shared with other senders and receivers.
    if (per_byte > way.link_per_byte[0] * (1 + kTolerance)) {
      way.links = {use.link, way.links[0]};
      way.link_per_byte = {per_byte, way.link_per_byte[0]};
    } else if (at_most(way.link_per_byte[1], per_byte)) {
      way.links[1] = use.link;
      way.link_per_byte[1] = per_byte;
    }
  }
  network_.loads.push_back(std::move(traffic.load));
  return way;
}

double Problem::least_time(int task) const {
  return std::ranges::min(
      std::span(seconds).subspan(static_cast<std::size_t>(task) * platform.kinds(), platform.kinds()));
}

Count Problem::cores_taken(int task, int kind) const {
  const Count all = platform.cores(kind);
  const Count asked = dag.tasks[task].cores;
  const Count for_memory = std::llround(tolerant_ceil(real(all) * dag.tasks[task].working / platform.capacity(kind)));
  return asked == 0 ? all : std::min(all, std::max(asked, for_memory));
}

Problem make_problem(const Dag& dag, Platform& platform, const std::function<double(int, int)>& price,
                     const std::function<Location(int)>& place) {
  Problem problem{dag, platform};
  problem.seconds.reserve(dag.tasks.size() * platform.kinds());
  for (int task = 0; task < dag.size(); ++task) {
    const double footprint = problem.footprints.emplace_back(dag.footprint(task));
    int roomiest = -1;
    for (int kind = 0; kind < platform.kinds(); ++kind) {
      const double seconds = price(task, kind);
      if (seconds < kNever && (roomiest < 0 || platform.capacity(kind) > platform.capacity(roomiest))) roomiest = kind;
      problem.seconds.push_back(at_most(footprint, platform.capacity(kind)) ? seconds : kNever);
    }
    if (roomiest < 0) fail(Code::Plan, place(task), text("no device in service can run the task `{}`", dag.name(task)));
    if (problem.least_time(task) < kNever) continue;
    throw Failure(
        {.code = Code::OutOfMemory,
         .at = place(task),
         .message = text("no device can hold the task `{}`: with its inputs and outputs it takes {}, and `{}` has {}",
                         dag.name(task), show(Bytes{footprint}), platform.device(roomiest).name,
                         show(platform.device(roomiest).capacity)),
         .help = "divide the task, or use devices with more memory",
         .excess = footprint / platform.capacity(roomiest) - 1});
  }
  return problem;
}

}  // namespace xhs::runtime::mapper
