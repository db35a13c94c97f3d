// The search of structural spaces, by edits.
#include <algorithm>
#include <numeric>
#include <set>

#include "runtime/optimizer/acquisition.h"
#include "runtime/optimizer/hardware_graph.h"
#include "runtime/optimizer/strategies.h"

namespace xhs::runtime {
namespace {

constexpr Count kFirstDraws = 48;
constexpr Count kFirstEstimates = 10;
constexpr Count kChecksEachStep = 48;
constexpr Count kEstimatesEachStep = 6;
constexpr int kStepsEachRound = 2;
constexpr Count kLookedAt = 32;
constexpr Count kBatch = 4;
constexpr Count kMostRounds = 32;

/// What a simulated design's workloads were short of, as shares of their time.
struct Telemetry {
  double devices = 0;  ///< all of them were busy
  double speed = 0;    ///< they computed, but not on all
  double links = 0;
  double waiting = 0;  ///< all of them were in use, and waited for each other

  explicit Telemetry(const Outcome& outcome) {
    const double each = 1 / real(std::max<Count>(1, count_of(outcome.workloads)));
    for (const WorkloadOutcome& workload : outcome.workloads) {
      const Results& results = common(*workload.results);
      const double used =
          std::min(1.0, ratio(results.devices_used, std::max<Count>(1, outcome.system->accelerator_count)));
      double busy = 0;
      double busiest_link = 0;
      for (const auto& [name, share] : results.utilisation) {
        double& own = name == kComputing ? busy : busiest_link;
        own = std::max(own, share);
      }
      devices += each * used * busy;
      speed += each * (1 - used * busy);
      links += each * busiest_link;
      waiting += each * used * (1 - busy);
    }
  }

  /// The logarithm of the speedup that this suggests. It only orders edits. Where all devices work in step, it is the
  /// slowest that counts.
  double promise(const Provision& from, const Provision& to) const {
    return devices * (to.throughput - from.throughput) + (speed - waiting) / 2 * (to.fastest - from.fastest) +
           links * (to.bisection - from.bisection) +
           waiting / 2 * (to.slowest - from.slowest - (to.devices - from.devices));
  }
};

bool are_level(const Observation& a, const Observation& b) {
  constexpr double kNoticeable = 0.005;
  return a.feasible() == b.feasible() &&
         std::ranges::equal(a.scores, b.scores, [](double x, double y) { return std::abs(x - y) < kNoticeable; });
}

/// Equal for designs with the same devices, however those are housed and wired.
Hash devices_of(const DesignCandidate& design) {
  const Provision has = provision_of(design.graph);
  return mix_rounded(mix_rounded(0, std::exp(has.devices)), std::exp(has.throughput));
}

class EditSearch {
 public:
  EditSearch(CandidateSet& set, Surrogate& surrogate) : set_(set), surrogate_(surrogate) {}

  void run() {
    if (!start()) return;
    const Count batch = std::max(kBatch, ceil_div(set_.left(), kMostRounds));
    // The first simulation gives the telemetry.
    for (Count count = 1; set_.open(); count = batch) {
      simulate_most_promising(set_, count);
      for (int step = 0; step < kStepsEachRound && set_.left() > 0; ++step) widen(kEstimatesEachStep * batch / kBatch);
    }
  }

 private:
  /// From the defaults, and from a few designs of all sizes.
  bool start() {
    std::vector<Point> points = {set_.start()};
    while (count_of(points) < kFirstDraws) points.push_back(set_.draw());
    std::vector<int> legal = set_.admit(std::move(points));
    if (legal.empty()) legal = set_.sample(kFirstEstimates);
    legal.resize(std::min(kFirstEstimates, count_of(legal)));
    set_.estimate(legal);
    return !legal.empty();
  }

  /// Designs that score the same differ in something that does not matter, so the first stands for all.
  std::vector<int> best_unlike(std::optional<Observation> DesignCandidate::* observation, Count count) const {
    std::vector<int> best;
    for (const int index : set_.ranked(set_.having(observation), observation, kLookedAt)) {
      const auto ties = [&](int other) { return are_level(*(set_[index].*observation), *(set_[other].*observation)); };
      if (count_of(best) < count && std::ranges::none_of(best, ties)) best.push_back(index);
    }
    return best;
  }

  std::vector<int> parents() const {
    const Count goals = count_of(set_.space().goals);
    std::vector<int> best = best_unlike(&DesignCandidate::result, goals);
    for (const int index : best_unlike(&DesignCandidate::estimate, 1 + goals)) {
      if (std::ranges::count(best, index) == 0) best.push_back(index);
    }
    return best;
  }

  /// Takes so many of a design's edits that have not been checked. Against a limit, one edit must pay for another, so
  /// a part are edits of edits.
  void add_edits(int parent, Count count, std::vector<Point>& points) {
    constexpr Count kOneIn = 4;
    const auto [entry, added] = untried_.try_emplace(parent);
    std::vector<Point>& edits = entry->second;
    if (added) {
      edits = set_.point_space().edits(set_[parent].point);
      for (std::size_t i = 1; i < edits.size(); ++i) std::swap(edits[i], edits[set_.below(i + 1)]);
    }
    for (Count taken = 0; taken < count; ++taken) {
      while (!edits.empty() && set_.has_checked(edits.back())) edits.pop_back();
      if (edits.empty() || taken % kOneIn == kOneIn - 1) {
        points.push_back(set_.breed(parent, parent, 2));
      } else {
        points.push_back(std::move(edits.back()));
        edits.pop_back();
      }
    }
  }

  /// So many of the candidates, by the telemetry of the best design that has any.
  std::vector<int> by_telemetry(std::vector<int> candidates, Count count) const {
    const std::vector<int> best = set_.ranked(set_.having(&DesignCandidate::result), &DesignCandidate::result, 1);
    const Outcome* outcome = best.empty() ? nullptr : &set_.exploration().points[set_[best.front()].outcome];
    if (outcome == nullptr || !outcome->system) return {};
    const Telemetry telemetry(*outcome);
    const Provision from = provision_of(set_[best.front()].graph);
    std::map<int, double> promise;
    for (const int index : candidates) promise[index] = telemetry.promise(from, provision_of(set_[index].graph));
    std::ranges::stable_sort(candidates, std::greater<>(), [&](int index) { return promise[index]; });
    candidates.resize(std::min(count, count_of(candidates)));
    return candidates;
  }

  void widen(Count estimates) {
    const std::vector<int> best = parents();
    std::vector<int> children;
    for (const int parent : best) {
      std::vector<Point> points;
      if (set_.listed()) {
        points = set_.point_space().edits(set_[parent].point);
      } else {
        add_edits(parent, kChecksEachStep * estimates / kEstimatesEachStep / count_of(best), points);
      }
      for (const int index : set_.admit(std::move(points))) {
        if (!set_[index].estimate && std::ranges::count(children, index) == 0) children.push_back(index);
      }
    }
    std::vector<int> candidates(set_.size());
    std::iota(candidates.begin(), candidates.end(), 0);
    const Count third = estimates / 3;
    // Where every legal design is known, telemetry may reach past those that one edit makes.
    if (set_.listed()) children.insert(children.end(), candidates.begin(), candidates.end());
    set_.estimate(by_telemetry(with_new_devices(children), third));
    std::erase_if(candidates, [&](int index) { return set_[index].estimate.has_value(); });
    if (candidates.empty()) return;
    const std::vector<int> by_hope =
        most_promising(set_, candidates, surrogate_.predict(set_, candidates), &DesignCandidate::estimate,
                       std::min(kLookedAt * estimates, count_of(candidates)));
    std::vector<int> chosen = with_new_devices(by_hope);
    chosen.resize(std::min(third, count_of(chosen)));
    for (const int index : by_hope) {
      if (count_of(chosen) < estimates - third && std::ranges::count(chosen, index) == 0) chosen.push_back(index);
    }
    set_.estimate(chosen);
  }

  /// One for each set of devices that has not been estimated. A surrogate likes the safe edits that change nothing.
  std::vector<int> with_new_devices(std::vector<int> candidates) const {
    std::set<Hash> seen;
    for (const int index : set_.having(&DesignCandidate::estimate)) seen.insert(devices_of(set_[index]));
    std::erase_if(candidates, [&](int index) { return !seen.insert(devices_of(set_[index])).second; });
    return candidates;
  }

  CandidateSet& set_;
  Surrogate& surrogate_;
  std::map<int, std::vector<Point>> untried_;  ///< by parent
};

}  // namespace

void search_by_edits(CandidateSet& set, Surrogate& surrogate) { EditSearch(set, surrogate).run(); }

}  // namespace xhs::runtime
