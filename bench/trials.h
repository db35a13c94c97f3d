// Searches of one space that share their evaluations. Each point is evaluated once. A search is then charged what its
// points took that first time, and the time that it takes itself.
#pragma once

#include <ctime>
#include <map>

#include "driver/disk.h"
#include "frontend/compile.h"
#include "runtime/optimizer/candidate_set.h"

namespace xhs::runtime::bench {

inline constexpr double kEndless = std::numeric_limits<double>::infinity();

inline double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

class Trials {
 public:
  explicit Trials(const std::string& path, const std::vector<std::string>& settings = {}) : runs_({.data = &disk_}) {
    std::string why;
    const std::string spec = disk_.read(path, why).value_or("");
    both_ = frontend::compile(path, spec, disk_, settings);
    first_ = frontend::compile(path, both_.space->goals.size() > 1 ? spec.substr(0, spec.rfind("minimize")) : spec,
                               disk_, settings);
    if (both_.diagnostics.failed()) throw Failure(both_.diagnostics.all().front());
    evaluator_.emplace(*both_.space, runs_, plain_);
  }

  struct Found {
    std::vector<Scores> feasible;
    double seconds = 0;

    double best() const { return feasible.empty() ? kEndless : std::ranges::min(feasible)[0]; }
  };

  Found search(Strategy strategy, bool two_goals, Count budget, int seed, double allowed = kEndless,
               std::function<void(CandidateSet&)> rival = {}) {
    const Space& space = *(two_goals ? both_ : first_).space;
    double charged = -cpu_seconds();
    SearchSettings settings{{}, strategy, budget, static_cast<std::uint64_t>(seed), std::move(rival)};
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

}  // namespace xhs::runtime::bench
