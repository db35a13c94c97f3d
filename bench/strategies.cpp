// Runs every strategy on a space whose last line is its second goal.   bench_strategies SPEC SEEDS [STRATEGY...]
//
// Each point is evaluated once. A search is then charged what its points took that first time, and the time that it
// takes itself. For each strategy it prints the first goal of each seed's winner after 32 simulations, its CPU-seconds,
// that goal at the CPU time of the first strategy, and the share of the true hypervolume after 64 simulations.
#include <cstdio>
#include <ctime>
#include <map>

#include "driver/disk.h"
#include "frontend/compile.h"
#include "runtime/optimizer/explore.h"
#include "runtime/optimizer/front.h"
#include "runtime/optimizer/point_space.h"

namespace {

using namespace xhs;
using namespace xhs::runtime;

constexpr double kEndless = std::numeric_limits<double>::infinity();

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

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

class Trials {
 public:
  explicit Trials(const std::string& path) : runs_({.data = &disk_}) {
    std::string why;
    const std::string spec = disk_.read(path, why).value_or("");
    both_ = frontend::compile(path, spec, disk_);
    first_ = frontend::compile(path, spec.substr(0, spec.rfind("minimize")), disk_);
    if (both_.diagnostics.failed()) throw Failure(both_.diagnostics.all().front());
    evaluator_.emplace(*both_.space, runs_, plain_);
  }

  struct Found {
    std::vector<Scores> feasible;
    double seconds = 0;

    double best() const { return feasible.empty() ? kEndless : std::ranges::min(feasible)[0]; }
  };

  Found search(Strategy strategy, bool two_goals, Count budget, int seed, double allowed = kEndless) {
    const Space& space = *(two_goals ? both_ : first_).space;
    double charged = -cpu_seconds();
    SearchSettings settings{{}, strategy, budget, static_cast<std::uint64_t>(seed)};
    settings.stop = [&] { return allowed < kEndless && charged + cpu_seconds() > allowed; };
    settings.evaluate = [&](const Point& point, Depth depth) {
      if (depth == Depth::Relaxed) return Outcome{};
      const double before = cpu_seconds();
      const auto [entry, added] = known_.try_emplace({depth, point.places});
      if (added) entry->second.first = evaluator_->evaluate(point, depth);
      if (added) entry->second.second = cpu_seconds() - before;
      Outcome outcome = entry->second.first;
      if (!outcome.goals.empty()) outcome.goals.resize(space.goals.size());
      charged += entry->second.second - (cpu_seconds() - before);
      return outcome;
    };
    Found found;
    for (const Outcome& point : explore(space, runs_, settings).points) {
      if (point.feasible()) found.feasible.push_back(scores(space, point));
    }
    found.seconds = charged + cpu_seconds();
    return found;
  }

  double size() const { return PointSpace(*both_.space).size(); }

 private:
  driver::Disk disk_;
  RunCache runs_;
  frontend::Compilation both_;
  frontend::Compilation first_;
  BatchSettings plain_;
  std::optional<BatchEvaluator> evaluator_;
  std::map<std::pair<Depth, std::vector<std::vector<Count>>>, std::pair<Outcome, double>> known_;
};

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
