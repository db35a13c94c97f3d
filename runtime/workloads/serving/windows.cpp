#include "runtime/workloads/serving/windows.h"

#include <numeric>

#include "runtime/workloads/serving/pool_maker.h"
#include "runtime/workloads/serving/report.h"
#include "runtime/workloads/serving/simulation.h"
#include "runtime/workloads/serving/steady.h"
#include "runtime/workloads/throughput.h"

namespace xhs::runtime::serving {
namespace {

class Window {
 public:
  Window(Machine& machine, std::span<const OperatingPoint> peak, double share_of_peak, bool simulating)
      : machine_(machine), peak_(peak), share_of_peak_(share_of_peak), simulating_(simulating) {
    for (const OperatingPoint& point : peak) all_ = std::max(all_, point.fleet.main.replicas());
  }

  /// Every pool keeps the same share of its replicas.
  std::vector<OperatingPoint> on(Count replicas, bool simulated) const {
    std::vector<OperatingPoint> points(peak_.begin(), peak_.end());
    for (OperatingPoint& point : points) {
      Fleet& fleet = point.fleet;
      const auto shrink = [&](Pool& pool) { pool = with_replicas(pool, ceil_div(pool.replicas() * replicas, all_)); };
      shrink(fleet.main);
      if (fleet.prefill) shrink(*fleet.prefill);
      if (fleet.prefill && replicas < all_) fleet.kv_transfer = connect_pools(machine_, *fleet.prefill, fleet.main);
      point.load.rate *= share_of_peak_;
      point.metrics = steady_under_load(fleet, point.load);
      if (simulated && !point.metrics.overloaded) point.metrics = simulate(fleet, point.load);
    }
    return points;
  }
  std::vector<OperatingPoint> on_all() const {
    return share_of_peak_ == 1 ? std::vector(peak_.begin(), peak_.end()) : on(all_, simulating_);
  }

  /// The closed form says where to begin.
  std::vector<OperatingPoint> on_fewest() const {
    constexpr Count kSteps = 32;
    Count too_few = 0;
    Count enough = all_;
    while (enough - too_few > 1) {
      const Count middle = std::midpoint(too_few, enough);
      (holds(on(middle, false)) ? enough : too_few) = middle;
    }
    for (; enough < all_; enough += ceil_div(enough, kSteps)) {
      if (std::vector<OperatingPoint> points = on(enough, simulating_); holds(points)) return points;
    }
    return on_all();
  }

  /// As many as are left once all whole nodes beyond the `needed` devices are lent.
  std::vector<OperatingPoint> on_kept(Count needed) const {
    const std::vector<int>& devices = machine_.processors();
    const passes::Network& network = machine_.network();
    const Count node =
        std::ranges::count(devices, network.node(devices.back()), [&](int device) { return network.node(device); });
    const Count kept = count_of(devices) - (count_of(devices) - needed) / node * node;
    for (Count replicas = all_ * kept / count_of(devices); kept < count_of(devices) && replicas > 0; --replicas) {
      std::vector<OperatingPoint> points = on(replicas, simulating_);
      if (!holds(points)) return on_fewest();
      if (results_of(machine_, points).devices_used <= kept) return points;
    }
    return on_all();
  }

 private:
  bool holds(std::span<const OperatingPoint> points) const {
    return meets_limits(peak_.front().fleet.main.service(), combine(points));
  }

  Machine& machine_;
  std::span<const OperatingPoint> peak_;
  double share_of_peak_;
  bool simulating_;
  Count all_ = 0;
};

}  // namespace

void spread_over_period(const ServingWorkload& workload, ServingResults& results) {
  if (workload.rate.size() < 2) return;
  const double load_factor = mean_rate(workload) / std::ranges::max(workload.rate);
  scale_throughput(results, load_factor);
  results.time = results.time / load_factor;
}

void add_windows(Machine& machine, const ServingWorkload& workload, std::span<const OperatingPoint> peak,
                 bool simulating, bool lends, ServingResults& results) {
  if (workload.rate.size() < 2) return;
  const double count = real(count_of(workload.rate));
  const Rate most = std::ranges::max(workload.rate);
  std::map<Rate, WindowResults> known;
  std::vector<WindowResults> windows;
  Power summed;
  for (const Rate rate : workload.rate) {
    const auto [entry, added] = known.try_emplace(rate);
    if (added) {
      const Window window(machine, peak, rate / most, simulating);
      const ServingResults fewest = results_of(machine, window.on_fewest());
      const ServingResults served = results_of(machine, lends ? window.on_kept(fewest.devices_used) : window.on_all());
      entry->second = {{}, rate, (lends ? served : fewest).devices_used, served.ttft_p99, served.tpot_p99};
      if (served.energy) entry->second.draw = *served.energy / served.time;
    }
    WindowResults& own = windows.emplace_back(entry->second);
    own.start = workload.period * (real(count_of(windows) - 1) / count);
    results.ttft_p99 = std::max(results.ttft_p99, own.ttft_p99);
    results.tpot_p99 = std::max(results.tpot_p99, own.tpot_p99);
    if (own.draw) results.peak_draw = std::max(results.peak_draw.value_or(Power{}), *own.draw);
    summed += own.draw.value_or(Power{});
  }
  results.windows = std::move(windows);
  if (!results.peak_draw) return;
  results.mean_draw = summed / count;
  results.energy = summed / count * results.time;
  results.energy_per_token = summed / count / results.tokens_per_s;
}

}  // namespace xhs::runtime::serving
