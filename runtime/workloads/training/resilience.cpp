#include "runtime/workloads/training/resilience.h"

#include "ir/support/text.h"
#include "ir/support/units.h"

namespace xhs::runtime {
namespace {

/// The best interval between checkpoints, and the useful share of time at it (Daly, 2006).
std::pair<Time, double> checkpointing(Time mtbf, Time checkpoint, Time restart) {
  const double x = checkpoint / (2 * mtbf);
  const Time interval = x < 1 ? 2 * std::sqrt(x) * mtbf * (1 + std::sqrt(x) / 3 + x / 9) - checkpoint : mtbf;
  return {interval, interval / (mtbf * std::exp(restart / mtbf) * std::expm1((interval + checkpoint) / mtbf))};
}

}  // namespace

Resilience::Resilience(const TrainingWorkload& workload, Placement& placement, Bytes state)
    : workload_(workload),
      placement_(placement),
      machine_(placement.machine()),
      state_(state),
      units_(passes::repair_units(machine_.system())) {}

double Resilience::availability(Count devices) {
  if (units_.empty()) return 1;
  const auto [entry, added] = availabilities_.try_emplace(devices);
  if (added) {
    const auto [system, totals] = machine_.system();
    const double share = machine_.failure_rate(devices) / totals.sum(system, passes::Measure::FailureRate).known;
    entry->second = passes::availability(units_, share, count_of(machine_.processors()) - devices);
  }
  return entry->second;
}

/// Every device writes its share at once.
Time Resilience::checkpoint_time(Count devices) {
  if (const auto known = checkpoint_times_.find(devices); known != checkpoint_times_.end()) return known->second;
  const Bytes each = state_ / real(devices);
  if (!workload_.checkpoint_to) return each / workload_.checkpoint_bandwidth;
  const Subject field(workload_, workload_.checkpoint_to);
  const std::vector<int> writers(placement_.devices().begin(), placement_.devices().begin() + devices);
  const MemoryTier storage = find_memory_tier(machine_, writers, workload_.checkpoint_to, field.at());
  const Bytes kept = 2 * each;  // the last one stays until the next is whole
  if (!at_most(kept, storage.capacity)) {
    Diagnostic fault = fault_in(field, Code::OutOfMemory,
                                text("two checkpoints of `{}` take {}, but their storage holds {}", workload_.name,
                                     show(2 * state_), show(storage.capacity * real(devices))),
                                "add storage");
    fault.excess = kept / storage.capacity - 1;
    throw Failure(std::move(fault));
  }
  Bandwidth rate = std::min(storage.link, storage.memory);
  if (is_written({workload_, workload_.checkpoint_bandwidth})) rate = std::min(rate, workload_.checkpoint_bandwidth);
  return checkpoint_times_[devices] = each / rate;
}

void Resilience::apply(TrainingResults& results) {
  results.time_to_train = results.time;
  const double failures = machine_.failure_rate(results.devices_used);
  if (failures == 0) return;
  const Time mtbf{1 / failures};
  const Time checkpoint = checkpoint_time(results.devices_used);
  const auto [interval, useful] = checkpointing(mtbf, checkpoint, workload_.restart_time + checkpoint);
  results.availability = availability(results.devices_used);
  results.goodput = useful * results.availability;
  if (!std::isfinite(results.time.value / results.goodput)) {
    fail(Code::Range, {},
         text("`{}` would never finish: its devices fail every {}, sooner than they can restart", workload_.name,
              show(mtbf)));
  }
  results.time_to_train = results.time / results.goodput;
  results.checkpoint_interval = interval;
  results.checkpoint_time = checkpoint;
}

}  // namespace xhs::runtime
