#include "runtime/optimizer/candidate_set.h"

#include <llvm/ADT/SetVector.h>

#include <algorithm>
#include <numeric>

#include "ir/support/text.h"
#include "runtime/optimizer/hardware_graph.h"

namespace xhs::runtime {
namespace {

/// A logarithm that keeps the sign and the order of any number.
double stretched(double x) { return std::asinh(x * 1e30); }

/// Each single param, by its value if that is a number and else by its place; then the totals. A structure adds its
/// census, and what its hardware provides.
std::vector<double> features_of(const Outcome& outcome, const PointSpace& point_space) {
  std::vector<double> features;
  for (std::size_t param = 0; param < outcome.point.places.size(); ++param) {
    const std::vector<Count>& places = outcome.point.places[param];
    const Value& value = outcome.params.entries()[param].second;
    const bool numeric = value.number() != nullptr && value.number()->value > 0;
    features.push_back(numeric                     ? std::log(value.number()->value)
                       : places.empty()            ? 0
                       : value.number() != nullptr ? -1
                                                   : real(places.front()));
  }
  const ContainerTotals none;
  const ContainerTotals& totals = outcome.system ? *outcome.system : none;
  for (const double total : {real(totals.accelerator_count), totals.memory_capacity.value,
                             outcome.power().value_or(Power{}).value, outcome.cost().value_or(Money{}).value})
    features.push_back(std::log1p(total));
  std::ranges::copy(point_space.census(outcome.point), std::back_inserter(features));
  if (!point_space.is_structural()) return features;
  const Provision has = provision_of(outcome.graph);
  features.insert(features.end(), {has.throughput, has.fastest, has.slowest});
  return features;
}

}  // namespace

std::string rule_of(const Diagnostic& fault) {
  return text("{}{}{}", describe(fault.code).name, fault.rule.empty() ? "" : ": ", fault.rule);
}

CandidateSet::CandidateSet(const Space& space, const PointSpace& point_space, BatchEvaluator& evaluator, Point scenario,
                           Count budget, std::mt19937_64& random, Exploration& result)
    : space_(space),
      point_space_(point_space),
      evaluator_(evaluator),
      scenario_(std::move(scenario)),
      budget_(budget),
      random_(random),
      result_(result) {}

void CandidateSet::list() {
  const std::vector<Point> all = point_space_.all(scenario_);
  result_.space += real(count_of(all));
  check(all);
  listed_ = true;
}

void CandidateSet::remove(const Outcome& outcome, bool simulated) {
  constexpr Code kFaultsOfTheSpec[] = {Code::UnknownTotal, Code::Unsupported, Code::DataFile, Code::Deadlock,
                                       Code::Cycle};
  const Diagnostic& fault = *outcome.first_error();
  if (std::ranges::count(kFaultsOfTheSpec, fault.code) > 0 || fault.message.starts_with(kInBaseline))
    throw Failure(fault);
  const auto same = std::ranges::find_if(result_.removed, [&](const Removal& known) {
    return known.example.code == fault.code && known.example.rule == fault.rule && known.simulated == simulated;
  });
  ++(same != result_.removed.end() ? *same : result_.removed.emplace_back(fault, 0, simulated)).count;
  result_.illegal += simulated ? 0 : 1;
  if (!result_.nearest_miss || shortfall(outcome) < shortfall(*result_.nearest_miss)) result_.nearest_miss = outcome;
  const auto by_another = [&](const Diagnostic& other) {
    return other.error() && (other.code != fault.code || other.rule != fault.rule);
  };
  if (!simulated && can_be_relaxed(fault.code) && std::ranges::none_of(outcome.diagnostics.all(), by_another))
    barred_.push_back({outcome.point, rule_of(fault), fault.excess});
}

std::vector<double> CandidateSet::check(const std::vector<Point>& points) {
  constexpr std::size_t kBatch = 2048;
  // A table of single values lists every point, be it the same design as another.
  const bool surveys =
      !space_.goals.empty() && (point_space_.is_compound() || result_.strategy != Strategy::Exhaustive);
  std::vector<Point> fresh;
  std::ranges::copy_if(points, std::back_inserter(fresh),
                       [&](const Point& point) { return checked_.try_emplace(point.places).second; });
  for (std::size_t first = 0; first < fresh.size(); first += kBatch) {
    const std::span<const Point> batch = std::span(fresh).subspan(first, std::min(kBatch, fresh.size() - first));
    std::vector<std::optional<Outcome>> outcomes = evaluator_.evaluate(batch, surveys ? Depth::Survey : Depth::Check);
    if (evaluator_.stopped()) throw Stopped();
    for (std::size_t i = 0; i < batch.size(); ++i) {
      Outcome& outcome = *outcomes[i];
      checked_[batch[i].places] = {outcome.legal ? size() : -1, shortfall(outcome)};
      if (!outcome.legal) {
        remove(outcome, false);
        continue;
      }
      if (const int first =
              outcome.identity ? by_identity_.try_emplace(*outcome.identity, size()).first->second : size();
          first < size()) {
        checked_[batch[i].places].index = first;
        ++result_.duplicates;
        continue;
      }
      DesignCandidate& candidate = candidates_.emplace_back(batch[i], features_of(outcome, point_space_));
      candidate.graph = std::move(outcome.graph);
      accelerators_ += outcome.system ? outcome.system->accelerator_count : 0;
      for (std::size_t goal = 0; goal < space_.goals.size(); ++goal) {
        const Number* known = outcome.early_goals[goal].number();
        candidate.early.push_back(
            known != nullptr ? std::optional(stretched(space_.goals[goal].maximize ? -known->value : known->value))
                             : std::nullopt);
      }
    }
  }
  std::vector<double> shortfalls;
  shortfalls.reserve(points.size());
  for (const Point& point : points) shortfalls.push_back(checked_[point.places].shortfall);
  return shortfalls;
}

std::vector<int> CandidateSet::admit(std::vector<Point> points) {
  if (listed_) std::erase_if(points, [&](const Point& point) { return !checked_.contains(point.places); });
  check(points);
  llvm::SetVector<int> legal;
  for (const Point& point : points) {
    if (const int index = checked_[point.places].index; index >= 0) legal.insert(index);
  }
  return {legal.begin(), legal.end()};
}

/// Evolves the points that come nearest to legal until one is, or they come no nearer.
void CandidateSet::descend() {
  constexpr int kOffspring = 64;
  constexpr std::size_t kKept = 8;
  constexpr int kPatience = 25;
  std::vector<std::pair<double, Point>> nearest;
  std::vector<Point> points;
  points.reserve(kOffspring);
  for (int i = 0; i < kOffspring; ++i) points.push_back(draw());
  const int known = size();
  for (int stale = 0; stale < kPatience && size() == known; ++stale) {
    const double before = nearest.empty() ? std::numeric_limits<double>::infinity() : nearest.front().first;
    const std::vector<double> shortfalls = check(points);
    // The newest go first among equals, so that it drifts over plateaus.
    for (std::size_t i = 0; i < points.size(); ++i)
      nearest.emplace(nearest.begin(), shortfalls[i], std::move(points[i]));
    std::ranges::stable_sort(nearest, {}, &std::pair<double, Point>::first);
    nearest.resize(kKept);
    if (nearest.front().first < before * (1 - kTolerance)) stale = 0;
    for (Point& point : points) {
      const Point& first = nearest[below(kKept)].second;
      const Point& second = nearest[below(kKept)].second;
      point = point_space_.breed(first, second, 1 + static_cast<int>(below(2)), random_);
    }
  }
}

std::vector<int> CandidateSet::sample(Count count) {
  constexpr Count kLeastDraws = 256;
  constexpr Count kRarest = 8;  // draws for each legal point, beyond which walking is cheaper
  constexpr int kDescents = 3;
  constexpr int kWalks = 24;
  const Count wanted = size() + count;
  const auto grow = [&](int rounds, const std::function<Point()>& make) {
    for (int round = 0; round < rounds && size() < wanted; ++round) {
      std::vector<Point> points(std::max(kLeastDraws, count));
      std::ranges::generate(points, make);
      check(points);
    }
  };
  if (!listed_) {
    const int before = size();
    const auto at_random = [&] { return draw(); };
    grow(1, at_random);
    if ((size() - before) * kRarest >= std::max(kLeastDraws, count)) grow(2 * kRarest, at_random);
    if (size() < wanted) check({start()});
    for (int descent = 0; descent < kDescents && size() < wanted && before == 0; ++descent) descend();
    grow(size() > 0 ? kWalks : 0, [&] {
      const auto parent = static_cast<int>(std::max(below(size()), below(size())));
      return breed(parent, parent, 1 + static_cast<int>(below(4)));
    });
  }
  std::vector<int> all(size());
  std::iota(all.begin(), all.end(), 0);
  for (std::size_t i = 0; i < std::min<std::size_t>(count, all.size()); ++i)
    std::swap(all[i], all[i + below(all.size() - i)]);
  all.resize(std::min(count, count_of(all)));
  return all;
}

Observation CandidateSet::read(const Outcome& outcome) const {
  Observation observation{scores(space_, outcome), shortfall(outcome)};
  std::ranges::transform(observation.scores, observation.scores.begin(), stretched);
  return observation;
}

void CandidateSet::estimate(std::vector<int> indices) {
  std::vector<Point> points;
  std::erase_if(indices, [&](int index) { return candidates_[index].estimate.has_value(); });
  points.reserve(indices.size());
  for (const int index : indices) points.push_back(candidates_[index].point);
  const std::vector<std::optional<Outcome>> outcomes = evaluator_.evaluate(points, Depth::Estimate);
  if (evaluator_.stopped()) throw Stopped();
  for (std::size_t i = 0; i < indices.size(); ++i) candidates_[indices[i]].estimate = read(*outcomes[i]);
  result_.estimated += count_of(indices);
}

void CandidateSet::simulate(std::vector<int> indices) {
  std::vector<Point> points;
  std::erase_if(indices, [&](int index) { return candidates_[index].result.has_value(); });
  indices.resize(std::min(budget_, count_of(indices)));
  points.reserve(indices.size());
  for (const int index : indices) points.push_back(candidates_[index].point);
  std::vector<std::optional<Outcome>> outcomes = evaluator_.evaluate(points, Depth::Simulate);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (std::optional<Outcome>& outcome = outcomes[i]) record(indices[i], std::move(*outcome));
  }
  if (evaluator_.stopped()) throw Stopped();
}

void CandidateSet::record(int index, Outcome outcome) {
  if (!outcome.feasible()) remove(outcome, true);
  candidates_[index].result = read(outcome);
  candidates_[index].outcome = result_.points.size();
  result_.scenarios.back().points.push_back(result_.points.size());
  result_.points.push_back(std::move(outcome));
  --budget_;
  ++simulated_;
}

/// A small study is quick anyway, and its whole table is worth having. Under uncertain inputs, the order is not known.
bool CandidateSet::can_be_ordered() const {
  constexpr Count kFewAccelerators = 4096;
  const auto is_known = [](const DesignCandidate& candidate) {
    return std::ranges::count(candidate.early, std::optional<double>()) == 0;
  };
  return !space_.goals.empty() && !space_.portfolio.empty() && space_.uncertain.empty() &&
         accelerators_ > kFewAccelerators && std::ranges::all_of(candidates_, is_known);
}

/// What a batch has simulated in vain is dropped, so that the result does not depend on its size.
void CandidateSet::simulate_in_order(std::size_t at_once) {
  std::vector<int> waiting(size());
  std::iota(waiting.begin(), waiting.end(), 0);
  std::ranges::stable_sort(waiting, {}, [&](int index) -> const auto& { return candidates_[index].early; });
  std::vector<Scores> feasible;
  const auto scores_of = [&](int index) {
    Scores known;
    for (const std::optional<double>& score : candidates_[index].early) known.push_back(std::sinh(score.value_or(0)));
    return known;
  };
  const auto is_outranked = [&](int index) {
    const Scores own = scores_of(index);
    return std::ranges::any_of(feasible, [&](const Scores& other) { return dominates(other, own); });
  };
  while (!waiting.empty()) {
    const std::vector<int> batch(waiting.begin(),
                                 waiting.begin() + std::min(count_of(waiting), static_cast<Count>(at_once)));
    waiting.erase(waiting.begin(), waiting.begin() + count_of(batch));
    std::vector<Point> points;
    points.reserve(batch.size());
    for (const int index : batch) points.push_back(candidates_[index].point);
    std::vector<std::optional<Outcome>> outcomes = evaluator_.evaluate(points, Depth::Simulate);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      std::optional<Outcome>& outcome = outcomes[i];
      if (is_outranked(batch[i])) {
        ++result_.outranked;
      } else if (outcome) {
        if (outcome->feasible()) feasible.push_back(scores_of(batch[i]));
        record(batch[i], std::move(*outcome));
      }
    }
    if (evaluator_.stopped()) throw Stopped();
    result_.outranked += static_cast<Count>(std::erase_if(waiting, is_outranked));
  }
}

std::vector<int> CandidateSet::having(std::optional<Observation> DesignCandidate::* observation) const {
  std::vector<int> indices;
  for (int index = 0; index < size(); ++index) {
    if (candidates_[index].*observation) indices.push_back(index);
  }
  return indices;
}

std::vector<int> CandidateSet::ranked(std::vector<int> indices,
                                      std::optional<Observation> DesignCandidate::* observation, Count wanted) const {
  const auto of = [&](int index) -> const Observation& { return *(candidates_[index].*observation); };
  std::ranges::stable_sort(indices, {}, [&](int index) { return of(index).shortfall; });
  std::vector<int> order;
  while (count_of(order) < wanted && !indices.empty() && of(indices[0]).feasible()) {
    std::vector<Scores> rest;
    for (const int index : indices) {
      if (of(index).feasible()) rest.push_back(of(index).scores);
    }
    for (const std::size_t place : by_crowding(rest, pareto_front(rest)))
      order.push_back(std::exchange(indices[place], -1));
    std::erase(indices, -1);
  }
  order.insert(order.end(), indices.begin(), indices.end());
  order.resize(std::min(count_of(order), wanted));
  return order;
}

}  // namespace xhs::runtime
