#include "tests/support/graphs.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "ir/support/text.h"

namespace xhs::test {
namespace {

constexpr double kSlack = 1e-9;

/// Every schedule without needless waits arises from placing tasks in order of their starts.
class Solver {
 public:
  explicit Solver(const SmallGraph& graph)
      : graph_(graph),
        places_(graph.seconds.size(), -1),
        finishes_(graph.seconds.size()),
        free_(graph.seconds[0].size()) {
    extend(0, 0, 0);
  }
  double best() const { return best_; }

 private:
  void extend(std::size_t placed, double last_start, double makespan) {
    if (placed == places_.size()) best_ = makespan;
    for (std::size_t task = 0; task < places_.size(); ++task) {
      for (std::size_t processor = 0; places_[task] < 0 && processor < free_.size(); ++processor) {
        double start = free_[processor];
        for (const SmallGraph::Edge& edge : graph_.edges) {
          if (edge.to != static_cast<int>(task)) continue;
          start = places_[edge.from] < 0
                      ? kNever
                      : std::max(start, finishes_[edge.from] +
                                            (places_[edge.from] == static_cast<int>(processor) ? 0 : edge.seconds));
        }
        const double finish = start + graph_.seconds[task][processor];
        if (start < last_start || std::max(finish, makespan) >= best_) continue;
        const double before = std::exchange(free_[processor], finish);
        places_[task] = static_cast<int>(processor);
        finishes_[task] = finish;
        extend(placed + 1, start, std::max(makespan, finish));
        places_[task] = -1;
        free_[processor] = before;
      }
    }
  }

  static constexpr double kNever = std::numeric_limits<double>::infinity();
  const SmallGraph& graph_;
  std::vector<int> places_;
  std::vector<double> finishes_;
  std::vector<double> free_;
  double best_ = kNever;
};

}  // namespace

std::string SmallGraph::spec(const std::string& mapper) const {
  std::string out = text(
      "cpu core {{ calibration = none }}\nnode box {{ part p[{}] = core; fabric net = ideal(1 GB/s, contention = "
      "false) over p }}\n"
      "system = box\nworkload w: tasks {{\nmapper = {}\n",
      seconds[0].size(), mapper);
  for (std::size_t task = 0; task < seconds.size(); ++task) {
    std::vector<std::string> times;
    times.reserve(seconds[task].size());
    for (const double time : seconds[task]) times.push_back(text("system.p[{}]: {} s", times.size(), time));
    out += text("task t{} {{ time = {{{}}} }}\n", task, join(times));
  }
  for (const Edge& edge : edges) out += text("edge t{} -> t{} carries {} GB\n", edge.from, edge.to, edge.seconds);
  return out + "}\n";
}

double SmallGraph::optimum() const { return Solver(*this).best(); }

std::string SmallGraph::fault_in(const Json& results) const {
  std::map<int, Json> rows;
  for (const Json& row : results["schedule"].items()) rows.emplace(std::stoi(row["task"].text().substr(1)), row);
  if (rows.size() != seconds.size() || results["schedule"].items().size() != seconds.size())
    return "not every task runs once";
  for (const auto& [task, row] : rows) {
    const double expected = seconds.at(task).at(std::stoi(row["device"].text().substr(2)));
    if (row["start"].number() < 0 || std::abs(row["finish"].number() - row["start"].number() - expected) > kSlack)
      return text("t{} takes the wrong time", task);
  }
  for (const Edge& edge : edges) {
    const Json& from = rows.at(edge.from);
    const Json& to = rows.at(edge.to);
    if (to["start"].number() + kSlack <
        from["finish"].number() + (from["device"].text() == to["device"].text() ? 0 : edge.seconds))
      return text("t{} starts before the output of t{} is there", edge.to, edge.from);
  }
  return clash_in(results);
}

std::string clash_in(const Json& results) {
  std::map<std::string, std::vector<std::pair<double, double>>> spans;
  double last = 0;
  for (const Json& row : results["schedule"].items()) {
    spans[row["device"].text()].emplace_back(row["start"].number(), row["finish"].number());
    last = std::max(last, row["finish"].number());
  }
  for (auto& [device, own] : spans) {
    std::ranges::sort(own);
    for (std::size_t i = 1; i < own.size(); ++i) {
      if (own[i].first + kSlack < own[i - 1].second) return text("{} runs two tasks at {}", device, own[i].first);
    }
  }
  return std::abs(last - results["time"].number()) > kSlack ? "the time is not the last finish" : "";
}

}  // namespace xhs::test
