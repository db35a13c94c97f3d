// Runs every strategy on a space whose last line is its second goal.   bench_strategies SPEC SEEDS [STRATEGY...]
//
// For each strategy it prints the first goal of each seed's winner after 32 simulations, its CPU-seconds,
// that goal at the CPU time of the first strategy, and the share of the true hypervolume after 64 simulations.
#include <cstdio>

#include "bench/trials.h"

namespace {

using namespace xhs;
using namespace xhs::runtime;
using bench::Trials;

/// The area that a front dominates, up to a reference point.
double hypervolume(const std::vector<Scores>& points, const Scores& reference) {
  double area = 0;
  double level = reference[1];
  for (const std::size_t index : pareto_front(points)) {
    if (points[index][0] >= reference[0] || points[index][1] >= level) continue;
    area += (reference[0] - points[index][0]) * (level - points[index][1]);
    level = points[index][1];
  }
  return area;
}

void run(const std::vector<std::string>& arguments) {
  constexpr double kListed = 20'000;
  Trials trials(arguments.at(0));
  const bool solved = trials.size() <= kListed;
  Scores reference;
  double volume = 0;
  if (solved) {
    const Trials::Found all = trials.search(Strategy::Exhaustive, true, static_cast<Count>(kListed), 0);
    // The reference lies a tenth of the true front's extent beyond its worst corner.
    const std::vector<std::size_t> front = pareto_front(all.feasible);
    const Scores& first = all.feasible[front.front()];
    const Scores& last = all.feasible[front.back()];
    reference = {last[0] + (last[0] - first[0]) / 10, first[1] + (first[1] - last[1]) / 10};
    volume = hypervolume(all.feasible, reference);
    const auto near = std::ranges::count_if(
        all.feasible, [&](const Scores& own) { return own[0] - all.best() <= 0.01 * std::abs(all.best()); });
    std::printf("exhaustive %.9g %g %g %zu %ld %zu\n", all.best(), all.seconds, trials.size(), all.feasible.size(),
                near, front.size());
  }
  std::vector<double> allowed;
  for (std::size_t i = 2; i < arguments.size(); ++i) {
    const auto strategy = static_cast<Strategy>(std::ranges::find(kStrategyNames, arguments[i]) - kStrategyNames);
    // The network takes seconds to train, so it gets a few seeds only.
    for (int seed = 1; seed <= std::min(std::stoi(arguments[1]), strategy == Strategy::Learned ? 3 : 1000); ++seed) {
      const Trials::Found found = trials.search(strategy, false, 32, seed);
      if (i == 2) allowed.push_back(found.seconds);
      const bool quicker = found.seconds < allowed[seed - 1];
      const double in_time =
          i == 2 ? found.best() : trials.search(strategy, false, quicker ? 256 : 32, seed, allowed[seed - 1]).best();
      std::printf("%s %.9g %g %.9g %g\n", arguments[i].c_str(), found.best(), found.seconds, in_time,
                  solved ? hypervolume(trials.search(strategy, true, 64, seed).feasible, reference) / volume : 0);
      std::fflush(stdout);
    }
  }
}

}  // namespace

int main(int count, char** arguments) {
  try {
    run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
