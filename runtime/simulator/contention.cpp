#include "runtime/simulator/contention.h"

#include <algorithm>
#include <deque>
#include <limits>

#include "runtime/simulator/graph_driver.h"

namespace xhs::runtime {
namespace {

/// A graph that would repeat more often within the longest is stretched in time and in bytes, which keeps the share of
/// the time that it sends.
constexpr double kMostRounds = 16;

/// Replays one graph again and again, while any has yet to end for the first time.
class Rounds final : public Driver {
 public:
  Rounds(TaskGraph graph, bool repeats, Count& unfinished)
      : graph_(std::move(graph)), repeats_(repeats), unfinished_(unfinished), flowing_(graph_.resources.size()) {}

  Time mean_round() const { return counted_until_ / real(counted_); }
  /// In a mean round, the time for which each resource held its flows back.
  double flowing(std::size_t resource) const { return flowing_[resource] / real(counted_); }

  void start(Tenancy tenancy) override {
    cluster_ = tenancy;
    round_.emplace(graph_).start(tenancy);
  }
  void flow_finished(int task, int bottleneck) override { current().flow_finished(task, bottleneck); }
  void timer_expired(int task) override { current().timer_expired(task); }
  void settle() override {
    while (round_) {
      round_->settle();
      if (!round_->has_ended()) return;
      // A round that outlasts the first of every other graph was partly alone, and does not count.
      if (unfinished_ > 0) count(round_->take_replay());
      round_.reset();
      if (repeats_ && unfinished_ > 0) start(cluster_);
    }
  }

 private:
  GraphDriver& current() { return round_.value(); }

  void count(const Replay& replay) {
    if (counted_++ == 0) --unfinished_;
    counted_until_ = cluster_.now();
    for (std::size_t task = 0; task < replay.spans.size(); ++task) {
      const Replay::Span& span = replay.spans[task];
      if (span.bottleneck >= 0)
        flowing_[graph_.links[span.bottleneck].resource] +=
            span.finish - span.start - graph_.tasks[task].duration.value;
    }
  }

  TaskGraph graph_;
  bool repeats_;
  Count& unfinished_;
  Tenancy cluster_;
  std::optional<GraphDriver> round_;
  Count counted_ = 0;
  Time counted_until_;
  std::vector<double> flowing_;
};

/// By link, the share of its time alone that a graph keeps it busy.
std::vector<double> occupancy(const Timeline& alone) {
  const WholeRoutes& routes = *alone.graph.whole;
  std::vector<double> sent(routes.loads.size());
  for (const Task& task : alone.graph.tasks) {
    if (task.load >= 0) sent[task.load] += task.bytes.value;
  }
  std::vector<double> busy(routes.links.size());
  for (std::size_t load = 0; load < sent.size(); ++load) {
    for (const LinkShare& use : routes.loads[load]) {
      const GraphLink& link = routes.links[use.link];
      if (link.contended && sent[load] > 0)
        busy[use.link] += sent[load] * use.share / link.capacity / alone.replay.makespan.value;
    }
  }
  return busy;
}

/// By link, the most that a graph could take of it at any instant: each of its loads at the rate that its own tightest
/// link allows.
std::vector<double> peak_demand(const WholeRoutes& routes) {
  std::vector<double> demand(routes.links.size());
  for (const Load& load : routes.loads) {
    double tightest = 0;
    for (const LinkShare& use : load) tightest = std::max(tightest, use.share / routes.links[use.link].capacity);
    for (const LinkShare& use : load) demand[use.link] += use.share / routes.links[use.link].capacity / tightest;
  }
  return demand;
}

class Meeting {
 public:
  explicit Meeting(std::span<const Contender> contenders) : contenders_(contenders) {
    for (const Contender& contender : contenders) busy_.push_back(occupancy(*contender.alone));
    find_crowded_links();
  }

  std::vector<Slowdown> run() {
    std::vector<Slowdown> slowdowns(contenders_.size());
    if (met_.empty()) return slowdowns;
    Time longest;
    for (const std::size_t index : met_) longest = std::max(longest, alone(index));
    std::vector<Load> loads;
    std::vector<GraphLink> links = routes(met_.front()).links;
    for (const std::size_t index : met_) add_loads(routes(index), links, loads);
    drop_slack_links(loads, links);

    Cluster cluster(links);
    Count unfinished = count_of(met_);
    std::deque<Rounds> drivers;
    std::vector<double> stretches;
    auto next_load = loads.begin();
    for (const std::size_t index : met_) {
      const bool repeats = contenders_[index].repeats;
      const double stretch = stretches.emplace_back(repeats ? std::max(1.0, longest / alone(index) / kMostRounds) : 1);
      TaskGraph graph = contenders_[index].alone->graph;
      graph.links = links;
      for (Load& load : graph.loads) load = std::move(*next_load++);
      for (Task& task : graph.tasks) {
        task.duration = task.duration * stretch;
        task.bytes = task.bytes * stretch;
      }
      cluster.add(drivers.emplace_back(std::move(graph), repeats, unfinished));
    }
    cluster.run();
    for (std::size_t place = 0; place < met_.size(); ++place)
      slowdowns[met_[place]] = slowdown_of(met_[place], drivers[place], stretches[place]);
    return slowdowns;
  }

 private:
  const WholeRoutes& routes(std::size_t index) const { return *contenders_[index].alone->graph.whole; }
  Time alone(std::size_t index) const { return contenders_[index].alone->replay.makespan; }

  /// Those that several jobs use, and could together fill. Only graphs that cross one need to be replayed.
  void find_crowded_links() {
    constexpr int kUnused = -1;
    constexpr int kSeveral = -2;
    const std::size_t links = busy_.front().size();
    std::vector<int> user(links, kUnused);
    std::vector<double> demand(links);
    for (std::size_t index = 0; index < contenders_.size(); ++index) {
      const std::vector<double> own = peak_demand(routes(index));
      const int job = contenders_[index].job;
      for (std::size_t link = 0; link < links; ++link) {
        if (busy_[index][link] == 0) continue;
        user[link] = user[link] == kUnused || user[link] == job ? job : kSeveral;
        demand[link] += own[link];
      }
    }
    for (std::size_t link = 0; link < links; ++link) {
      if (user[link] == kSeveral && !at_most(demand[link], 1)) crowded_.push_back(link);
    }
    for (std::size_t index = 0; index < contenders_.size(); ++index) {
      if (std::ranges::any_of(crowded_, [&](std::size_t link) { return busy_[index][link] > 0; }))
        met_.push_back(index);
    }
  }

  /// A job that reaches only 80% of a link's rate occupies it for 1.25 bytes with each of its own.
  static void add_loads(const WholeRoutes& routes, const std::vector<GraphLink>& links, std::vector<Load>& loads) {
    for (const Load& load : routes.loads) {
      for (LinkShare& use : loads.emplace_back(load))
        use.share *= links[use.link].capacity / routes.links[use.link].capacity;
    }
  }

  Slowdown slowdown_of(std::size_t index, const Rounds& rounds, double stretch) const {
    constexpr double kNoticeable = 1 + 1e-6;
    const double factor = rounds.mean_round() / (stretch * alone(index));
    if (factor < kNoticeable) return {};
    const std::vector<GraphLink>& links = routes(index).links;
    const auto blame = [&](std::size_t link) {
      double load = 0;
      for (const std::vector<double>& busy : busy_) load += busy[link];
      return std::tuple(busy_[index][link] > 0, rounds.flowing(links[link].resource), load);
    };
    const std::size_t link = std::ranges::max(crowded_, {}, blame);
    const std::size_t rival = std::ranges::max(met_, {}, [&](std::size_t other) {
      return contenders_[other].job == contenders_[index].job ? -1 : busy_[other][link];
    });
    return {factor, contenders_[index].alone->graph.resources[links[link].resource], contenders_[rival].job};
  }

  std::span<const Contender> contenders_;
  std::vector<std::vector<double>> busy_;  ///< by graph and link
  std::vector<std::size_t> crowded_;
  std::vector<std::size_t> met_;
};

}  // namespace

std::vector<Slowdown> contend(std::span<const Contender> contenders) {
  return contenders.size() < 2 ? std::vector<Slowdown>(contenders.size()) : Meeting(contenders).run();
}

}  // namespace xhs::runtime
