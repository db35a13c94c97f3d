// Searches of a structural space.   bench_structures SPEC SETTING SEEDS STRATEGY:BUDGET...
//
// For each search it prints the first goal of the winner, signed so that less is better, and its CPU-seconds. SETTING
// is as for --set, or `-`. The strategy `chase` needs a space of the shape of examples/chase.
#include <cstdio>
#include <set>

#include "bench/trials.h"

namespace {

using namespace xhs;
using namespace xhs::runtime;
using bench::Trials;

/// A walk by the prior that CHASE's optimizer starts from (github.com/fanyc22/optimizer at a7eb464), without the
/// network that PPO trains on top of it. Each step samples four legal single edits by the softmax of their scores,
/// simulates them, and moves to the best. Queueing delays are not among xhsc's telemetry, and a legal design is never
/// over its budget.
class ChaseWalk {
 public:
  explicit ChaseWalk(CandidateSet& set) : set_(set), binding_(set.space(), {}) {
    const auto& params = set.space().params;
    param_ = std::ranges::find(params, "machine", &Global::name) - params.begin();
    room_ = binding_.evaluator().domain(*params[param_]);
  }

  void run() {
    constexpr int kStepsOfEpisode = 8;
    constexpr int kMostEpisodes = 200;
    const std::vector<int> start = set_.admit({set_.start()});
    set_.simulate(start);
    for (int episode = 0; episode < kMostEpisodes && set_.left() > 0; ++episode) {
      int current = start.at(0);
      for (int step = 0; step < kStepsOfEpisode && set_.left() > 0; ++step) {
        std::vector<int> sampled = sample_edits(current);
        set_.simulate(sampled);
        std::erase_if(sampled, [&](int index) { return !set_[index].result; });
        if (!sampled.empty()) current = set_.ranked(sampled, &DesignCandidate::result, 1).front();
      }
    }
  }

 private:
  /// The arguments of `room` and of `cabinet`, and the cabinet's wirings.
  enum Argument : std::uint8_t { kItems, kWiring, kLinks };
  enum Wiring : std::uint8_t { kSwitch, kRing, kMesh };

  void read_telemetry(const Outcome& outcome) {
    compute_ = network_ = 0;
    for (const WorkloadOutcome& workload : outcome.workloads) {
      const Results& results = common(*workload.results);
      for (const auto& [name, share] : results.utilisation) {
        if (name != kComputing) network_ = std::max(network_, share);
        const double used = std::min(1.0, ratio(results.devices_used, outcome.system->accelerator_count));
        if (name == kComputing) compute_ += share * used / real(count_of(outcome.workloads));
      }
    }
  }

  void offer(Pick room, double score) {
    for (Pick& rack : room.inner[kItems].inner) std::ranges::sort(rack.inner[kItems].inner);
    std::ranges::sort(room.inner[kItems].inner);
    // Sorting by score plus Gumbel noise samples a softmax without replacement.
    const double uniform = (real(static_cast<Count>(set_.below(1 << 30))) + 0.5) / (1 << 30);
    offers_.emplace(-score + std::log(-std::log(uniform)), std::move(room));
  }

  void offer_edits_of_rack(const Pick& room, std::size_t which) {
    const Domain& cabinet = room_.inner[kItems].inner.front();
    const Pick& rack = room.inner[kItems].inner[which];
    const auto edit = [&](double score, const std::function<void(Pick&)>& change) {
      Pick edited = room;
      change(edited.inner[kItems].inner[which]);
      offer(std::move(edited), score);
    };
    const Count hosts = count_of(rack.inner[kItems].inner);
    for (Count kind = 0; kind < count_of(cabinet.inner[kItems].inner.front().values); ++kind) {
      if (hosts < cabinet.inner[kItems].sizes.back())
        edit(3.5 * busier_than(0.6), [&](Pick& own) { own.inner[kItems].inner.push_back({kind}); });
      for (Count bay = 0; bay < hosts; ++bay) {
        if (rack.inner[kItems].inner[bay].place != kind)
          edit(2 * busier_than(0.6), [&](Pick& own) { own.inner[kItems].inner[bay].place = kind; });
      }
    }
    for (Count bay = 0; hosts > 1 && bay < hosts; ++bay)
      edit(for_removing(), [&](Pick& own) { own.inner[kItems].inner.erase(own.inner[kItems].inner.begin() + bay); });
    for (const auto& [wiring, score] :
         {std::pair(kSwitch, 1.5 * congestion()), {kRing, 0.4}, {kMesh, 2.5 * congestion()}}) {
      if (rack.inner[kWiring].place != wiring) edit(score, [&](Pick& own) { own.inner[kWiring].place = wiring; });
    }
    if (rack.inner[kLinks].place + 1 < count_of(cabinet.inner[kLinks].values))
      edit(congestion(), [](Pick& own) { ++own.inner[kLinks].place; });
    if (rack.inner[kLinks].place > 0) edit(for_fewer_links(), [](Pick& own) { --own.inner[kLinks].place; });
  }

  void offer_edits_of_room(const Pick& room) {
    const auto edit = [&](double score, const std::function<void(Pick&)>& change) {
      Pick edited = room;
      change(edited);
      offer(std::move(edited), score);
    };
    const std::vector<Pick>& racks = room.inner[kItems].inner;
    for (Count which = 0; which < count_of(racks); ++which) {
      offer_edits_of_rack(room, which);
      if (racks.size() > 1)
        edit(for_removing(),
             [&](Pick& own) { own.inner[kItems].inner.erase(own.inner[kItems].inner.begin() + which); });
    }
    if (count_of(racks) < room_.inner[kItems].sizes.back())
      edit(4 * busier_than(0.75) + congestion() / 2,
           [&](Pick& own) { own.inner[kItems].inner.push_back(racks.front()); });
    const bool is_ring = room.inner[kWiring].place == 0;
    edit(is_ring ? 3 * congestion() : 0.5, [&](Pick& own) { own.inner[kWiring].place = is_ring ? 1 : 0; });
    if (room.inner[kLinks].place + 1 < count_of(room_.inner[kLinks].values))
      edit(0.5, [](Pick& own) { ++own.inner[kLinks].place; });
    if (room.inner[kLinks].place > 0) edit(for_fewer_links(), [](Pick& own) { --own.inner[kLinks].place; });
  }

  std::vector<int> sample_edits(int current) {
    constexpr std::size_t kAtOnce = 4;
    read_telemetry(set_.exploration().points[set_[current].outcome]);
    offers_.clear();
    Point point = set_[current].point;
    offer_edits_of_room(pick_at(room_, point.places[param_]));
    std::set<int> sampled;
    for (auto offer = offers_.begin(); offer != offers_.end() && sampled.size() < kAtOnce; ++offer) {
      point.places[param_] = places_of(room_, offer->second);
      for (const int index : set_.admit({point})) sampled.insert(index);
    }
    return {sampled.begin(), sampled.end()};
  }

  double busier_than(double share) const { return std::max(0.0, compute_ - share); }
  double congestion() const { return std::max(0.0, network_ - 0.7); }
  double for_removing() const { return compute_ < 0.25 ? 0.5 : 0; }
  double for_fewer_links() const { return network_ < 0.15 ? 1 : 0; }

  CandidateSet& set_;
  passes::Binding binding_;
  std::size_t param_ = 0;
  Domain room_;
  double compute_ = 0;
  double network_ = 0;
  std::multimap<double, Pick> offers_;
};

void run(const std::vector<std::string>& arguments) {
  const std::string& setting = arguments.at(1);
  Trials trials(arguments.at(0), setting == "-" ? std::vector<std::string>() : std::vector{setting});
  for (const std::string& search : std::span(arguments).subspan(3)) {
    const std::string name = search.substr(0, search.find(':'));
    const Count budget = std::stoll(search.substr(name.size() + 1));
    const bool rival = name == "chase";
    const Strategy strategy =
        rival ? Strategy::Guided : static_cast<Strategy>(std::ranges::find(kStrategyNames, name) - kStrategyNames);
    const bool once = strategy == Strategy::Exhaustive || budget >= 1000;
    for (int seed = 1; seed <= (once ? 1 : std::stoi(arguments[2])); ++seed) {
      const auto walk = [](CandidateSet& set) { ChaseWalk(set).run(); };
      const Trials::Found found =
          trials.search(strategy, false, budget, seed, bench::kEndless, rival ? std::function(walk) : nullptr);
      std::printf("%s %.9g %g %zu\n", search.c_str(), found.best(), found.seconds, found.feasible.size());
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
