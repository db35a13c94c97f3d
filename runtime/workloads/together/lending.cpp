#include "runtime/workloads/together/lending.h"

#include <numeric>

#include "runtime/workloads/together/stretch.h"

namespace xhs::runtime::sharing {

void Troughs::add(const ServingWorkload& service, const Tenure& tenure, Count unit) {
  constexpr Count kMostWindows = 10'080;
  if (!tenure.run || tenure.allotment.slice < 1) return;
  const std::vector<WindowResults>& windows = std::get<ServingResults>(tenure.run->results).windows.value();
  if (spare.empty()) *this = {service.period, {{}}};
  const Count count = std::lcm(count_of(spare), count_of(windows));
  if (count > kMostWindows) return;
  const std::vector<int>& devices = tenure.allotment.devices;
  std::vector<std::vector<int>> finer;
  for (Count window = 0; window < count; ++window) {
    const Count unneeded = count_of(devices) - windows[window * count_of(windows) / count].devices_needed;
    std::vector<int>& own = finer.emplace_back(spare[window * count_of(spare) / count]);
    own.insert(own.end(), devices.begin(), devices.begin() + std::max<Count>(0, unneeded) / unit * unit);
  }
  spare = std::move(finer);
}

namespace {

/// The time for `work` at speeds that repeat, window by window, from the start at which it is longest.
Time longest_through(Time work, std::span<const double> speeds, Time window) {
  constexpr Count kMostStarts = 48;
  const Time each_period = window * std::accumulate(speeds.begin(), speeds.end(), 0.0);
  if (each_period == Time{}) return kForever;
  const double periods = std::floor(work / each_period);
  Time longest;
  for (Count start = 0; start < count_of(speeds); start += ceil_div(count_of(speeds), kMostStarts)) {
    Time left = work - periods * each_period;
    Time spent;
    for (Count passed = 0; passed < count_of(speeds) && left > Time{}; ++passed) {
      const double speed = speeds[(start + passed) % count_of(speeds)];
      spent += speed * window < left ? window : left / speed;
      left -= speed * window;
    }
    longest = std::max(longest, spent);
  }
  return periods * real(count_of(speeds)) * window + longest;
}

}  // namespace

Tenure with_loan(Tenant& trainer, const Allotment& own, Fidelity fidelity, const Troughs& troughs) {
  constexpr Count kSizes = 4;
  Tenure tenure = trainer.on(own, fidelity, false);
  const Tenure& estimated = trainer.on(own, Fidelity::Estimate, false);
  if (!tenure.run || !estimated.run) return tenure;
  const Count most = count_of(std::ranges::max(troughs.spare, {}, &std::vector<int>::size));

  // The job has a few sizes, and takes the largest that a window allows. Each is that of the leanest window that allows
  // it.
  struct Size {
    Count borrowed = 0;
    double speed = 1;
  };
  std::vector<Size> sizes(1);
  for (Count step = 1; step <= kSizes && most > 0; ++step) {
    const std::vector<int>& spare = *std::ranges::min_element(troughs.spare, {}, [&](const std::vector<int>& window) {
      return std::pair(count_of(window) * kSizes < most * step, count_of(window));
    });
    Allotment larger = own;
    larger.devices.insert(larger.devices.end(), spare.begin(), spare.end());
    std::ranges::sort(larger.devices);
    const Tenure& trial = trainer.on(larger, Fidelity::Estimate, false);
    const double speed = trial.run ? pace_of(estimated.run->results) / pace_of(trial.run->results) : 0;
    if (speed > sizes.back().speed) sizes.push_back({count_of(spare), speed});
  }
  const auto size_in = [&](Count window) {
    const Count spare = count_of(troughs.spare[window % count_of(troughs.spare)]);
    return *std::find_if(sizes.rbegin(), sizes.rend(), [&](const Size& size) { return size.borrowed <= spare; });
  };
  const double windows = real(count_of(troughs.spare));
  const double restart =
      std::min(1.0, std::get<TrainingWorkload>(trainer.workload()).restart_time / (troughs.period / windows));
  std::vector<double> speeds;
  std::vector<Count> loans;
  for (Count window = 0; window < count_of(troughs.spare); ++window) {
    const Size size = size_in(window);
    const bool changes = size.borrowed != size_in(window + count_of(troughs.spare) - 1).borrowed;
    speeds.push_back(size.speed * (changes ? 1 - restart : 1));
    loans.push_back(size.borrowed);
  }
  auto& results = std::get<TrainingResults>(tenure.run->results);
  const double gain = results.time_to_train / longest_through(results.time_to_train, speeds, troughs.period / windows);
  if (at_most(gain, 1)) return tenure;
  hasten(results, gain);
  tenure.gain = gain;
  tenure.loans = std::move(loans);
  return tenure;
}

}  // namespace xhs::runtime::sharing
