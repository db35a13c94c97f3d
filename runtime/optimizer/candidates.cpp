#include "runtime/optimizer/candidates.h"

#include <algorithm>
#include <numeric>

#include "ir/limits.h"
#include "runtime/optimizer/front.h"
#include "runtime/optimizer/parallel.h"

namespace xhs::runtime {
namespace {

constexpr double kMostListed = 100'000;  ///< under a budget; a larger space is sampled
constexpr Count kEstimatesEach = 8;      ///< for each simulation, in the first pool and again in the climb
constexpr Count kLeastPool = 256;

/// Feasible designs first, front by front, then the others by how near they come.
std::vector<std::size_t> ranking(const Space& space, const std::vector<Outcome>& outcomes, Count wanted) {
  std::vector<std::size_t> left(outcomes.size());
  std::iota(left.begin(), left.end(), 0);
  std::ranges::stable_sort(left, {}, [&](std::size_t index) { return shortfall(outcomes[index]); });
  std::vector<std::size_t> order;
  while (count_of(order) < wanted && !left.empty() && outcomes[left[0]].feasible()) {
    std::vector<Scores> rest;
    for (const std::size_t index : left) {
      if (outcomes[index].feasible()) rest.push_back(scores(space, outcomes[index]));
    }
    for (const std::size_t place : pareto_front(rest)) order.push_back(std::exchange(left[place], outcomes.size()));
    std::erase(left, outcomes.size());
  }
  order.insert(order.end(), left.begin(), left.end());
  order.resize(std::min(count_of(order), wanted));
  return order;
}

}  // namespace

Candidates::Candidates(const Space& space, const Grid& grid, RunCache& runs, const SearchSettings& settings,
                       Exploration& result)
    : space_(space), grid_(grid), runs_(runs), settings_(settings), result_(result), random_(settings.seed) {}

void Candidates::remove(const Outcome& outcome, bool simulated) {
  constexpr Code kFaultsOfTheSpec[] = {Code::UnknownTotal, Code::Unsupported, Code::DataFile, Code::Deadlock,
                                       Code::Cycle};
  const Diagnostic& fault = *outcome.first_error();
  if (std::ranges::count(kFaultsOfTheSpec, fault.code) > 0 || fault.message.starts_with("in the baseline"))
    throw Failure(fault);
  const auto same = std::ranges::find_if(result_.removed, [&](const Removal& known) {
    return known.example.code == fault.code && known.example.rule == fault.rule && known.simulated == simulated;
  });
  ++(same != result_.removed.end() ? *same : result_.removed.emplace_back(fault, 0, simulated)).count;
  result_.illegal += simulated ? 0 : 1;
  if (!result_.nearest_miss || shortfall(outcome) < shortfall(*result_.nearest_miss)) result_.nearest_miss = outcome;
}

std::vector<Point> Candidates::legal_among(std::vector<Point> points) {
  constexpr std::size_t kBatch = 512;
  std::vector<Point> legal;
  for (std::size_t first = 0; first < points.size(); first += kBatch) {
    std::vector<Outcome> outcomes(std::min(kBatch, points.size() - first));
    in_parallel(outcomes.size(), settings_.jobs,
                [&](std::size_t i) { outcomes[i] = Evaluation(space_, std::move(points[first + i]), runs_).check(); });
    for (Outcome& outcome : outcomes)
      outcome.legal ? legal.push_back(std::move(outcome.point)) : remove(outcome, false);
    if (settings_.progress)
      settings_.progress("checking", static_cast<Count>(first + outcomes.size()), count_of(points));
  }
  return legal;
}

std::vector<Outcome> Candidates::simulate(const std::vector<Point>& points, RunCache& runs, std::string_view phase) {
  std::vector<Outcome> outcomes(points.size());
  std::mutex mutex;
  Count done = 0;
  in_parallel(points.size(), settings_.jobs, [&](std::size_t i) {
    outcomes[i] = Evaluation(space_, points[i], runs).simulate();
    const std::lock_guard lock(mutex);
    if (settings_.progress) settings_.progress(phase, ++done, count_of(points));
  });
  return outcomes;
}

std::vector<Point> Candidates::draw_legal(const Point& scenario, Count wanted) {
  constexpr Count kMostDraws = 200'000;
  std::vector<Point> legal;
  for (Count draws = 0; count_of(legal) < wanted && draws < kMostDraws; draws += wanted) {
    std::vector<Point> fresh;
    for (Count i = 0; i < wanted; ++i) {
      if (Point point = grid_.draw(scenario, random_); checked_.insert(point.places).second)
        fresh.push_back(std::move(point));
    }
    std::ranges::move(legal_among(std::move(fresh)), std::back_inserter(legal));
  }
  legal.resize(std::min(count_of(legal), wanted));
  return legal;
}

/// Estimates the pool, then climbs from its best designs to their neighbours. `listed` holds all legal points, if
/// known.
std::vector<Point> Candidates::best_estimated(std::vector<Point> pool, const std::vector<Point>* listed, Count budget) {
  constexpr Count kClimbers = 4;
  constexpr Count kReach = 2;
  Options options = runs_.options();
  options.fidelity = Fidelity::Estimate;
  RunCache estimates(options);
  std::set<std::vector<std::vector<Count>>> unestimated;
  for (std::size_t i = 0; listed != nullptr && i < listed->size(); ++i) unestimated.insert((*listed)[i].places);
  std::vector<Outcome> outcomes;
  const Count most = 2 * count_of(pool);
  while (!pool.empty()) {
    for (const Point& point : pool) unestimated.erase(point.places);
    std::ranges::move(simulate(pool, estimates, "estimating"), std::back_inserter(outcomes));
    pool.clear();
    for (const std::size_t index :
         count_of(outcomes) < most ? ranking(space_, outcomes, kClimbers) : std::vector<std::size_t>{}) {
      for (Point& near : grid_.neighbours(outcomes[index].point, kReach)) {
        if (listed != nullptr ? unestimated.erase(near.places) > 0 : checked_.insert(near.places).second)
          pool.push_back(std::move(near));
      }
    }
    if (listed == nullptr) pool = legal_among(std::move(pool));
  }
  for (const std::size_t index : ranking(space_, outcomes, budget)) pool.push_back(outcomes[index].point);
  return pool;
}

std::vector<Point> Candidates::choose(const Point& scenario, Strategy strategy, Count budget) {
  const Count pool =
      strategy == Strategy::Guided && !space_.goals.empty() ? std::max(kLeastPool, kEstimatesEach * budget) : budget;
  if (const double size = grid_.size(scenario); strategy != Strategy::Exhaustive && size > kMostListed) {
    result_.space += size;
    result_.proven = false;
    std::vector<Point> drawn = draw_legal(scenario, pool);
    return pool > budget ? best_estimated(std::move(drawn), nullptr, budget) : drawn;
  }
  std::vector<Point> all = grid_.all(scenario);
  result_.space += real(count_of(all));
  std::vector<Point> legal = legal_among(std::move(all));
  if (count_of(legal) <= budget) return legal;
  result_.proven = false;
  std::vector<Point> chosen = legal;
  for (Count i = 0; strategy != Strategy::Exhaustive && i < std::min(pool, count_of(chosen)); ++i)
    std::swap(chosen[i], chosen[i + random_() % (chosen.size() - i)]);
  chosen.resize(std::min(count_of(chosen), pool));
  return pool > budget ? best_estimated(std::move(chosen), &legal, budget) : chosen;
}

}  // namespace xhs::runtime
