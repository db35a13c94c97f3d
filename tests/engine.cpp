// The event engine and its flow solver, against a plain solver written here and against exact cases.
#include "runtime/simulator/engine.h"

#include "runtime/simulator/precedence.h"
#include "runtime/support/nearly_sorted_queue.h"
#include "tests/support/bound.h"

namespace xhs::test {
namespace {

using runtime::TaskGraph;

void add_flow(TaskGraph& graph, runtime::Load route, double bytes, double start) {
  graph.add({.duration = {start}, .bytes = {bytes}, .load = static_cast<int>(graph.loads.size())});
  graph.loads.push_back(std::move(route));
}

TaskGraph random_flows(Dice& dice) {
  TaskGraph graph;
  graph.links.resize(dice.between(1, 24));
  const bool round_numbers = dice.among({true, false});  // which make ties
  for (runtime::GraphLink& link : graph.links) link.capacity = round_numbers ? dice.between(1, 2) : dice.around(1, 10);
  for (int flows = dice.between(1, 120); flows > 0; --flows) {
    std::map<int, double> shares;
    for (int hops = dice.between(1, 4); hops > 0; --hops) {
      shares[dice.between(0, static_cast<int>(graph.links.size()) - 1)] = dice.among({1.0, 1.0, 0.5, 3.0});
    }
    runtime::Load route;
    for (const auto& [link, share] : shares) route.push_back({link, share});
    add_flow(graph, route, round_numbers ? dice.between(1, 4) : dice.around(1, 100),
             dice.among({0, 0, 1}) * dice.between(1, 50));
  }
  return graph;
}

/// Water filling from nothing after every event.
std::vector<double> plain_finishes(const TaskGraph& graph) {
  const std::size_t flows = graph.tasks.size();
  std::vector<double> left;
  left.reserve(flows);
  for (const runtime::Task& task : graph.tasks) left.push_back(task.bytes.value);
  std::vector<double> finishes(flows, -1);
  for (double now = 0; std::ranges::count(finishes, -1) > 0;) {
    std::vector<double> rates(flows);
    std::vector<std::size_t> rising;
    for (std::size_t f = 0; f < flows; ++f) {
      if (finishes[f] < 0 && graph.tasks[f].duration.value <= now) rising.push_back(f);
    }
    std::vector<double> used(graph.links.size());
    while (!rising.empty()) {
      std::vector<double> demand(graph.links.size());
      for (const std::size_t f : rising) {
        for (const auto& [link, share] : graph.loads[f]) demand[link] += share;
      }
      double rise = INFINITY;
      for (std::size_t l = 0; l < used.size(); ++l) {
        if (demand[l] > 0) rise = std::min(rise, (graph.links[l].capacity - used[l]) / demand[l]);
      }
      for (std::size_t l = 0; l < used.size(); ++l) used[l] += rise * demand[l];
      for (const std::size_t f : rising) rates[f] += rise;
      std::erase_if(rising, [&](std::size_t f) {
        return std::ranges::any_of(
            graph.loads[f], [&](auto use) { return used[use.link] > graph.links[use.link].capacity * (1 - 1e-12); });
      });
    }
    double next = INFINITY;
    for (std::size_t f = 0; f < flows; ++f) {
      if (finishes[f] < 0)
        next = std::min(next, rates[f] > 0 ? now + left[f] / rates[f] : graph.tasks[f].duration.value);
    }
    for (std::size_t f = 0; f < flows; ++f) {
      left[f] -= rates[f] * (next - now);
      if (rates[f] > 0 && left[f] < 1e-10) finishes[f] = next;
    }
    now = next;
  }
  return finishes;
}

double worst_gap(const runtime::Replay& replay, const std::vector<double>& finishes) {
  double worst = 0;
  for (std::size_t f = 0; f < finishes.size(); ++f)
    worst = std::max(worst, std::abs(replay.spans[f].finish / finishes[f] - 1));
  return worst;
}

TEST_CASE("the incremental flow solve equals a full one") {
  for (int seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    TaskGraph graph = random_flows(dice);
    const std::vector<double> expected = plain_finishes(graph);
    INFO(seed);
    CHECK(worst_gap(replay(graph), expected) < 1e-9);
    runtime::drop_slack_links(graph.loads, graph.links);
    CHECK(worst_gap(replay(graph), expected) < 1e-9);
  }
}

TEST_CASE("the exact flow cases match") {
  for (const std::string& line : split(read_file(data_path("flows.jsonl")), '\n')) {
    const Json json(line);
    TaskGraph graph;
    std::map<std::string, int> links;
    for (const Json& link : json["links"].items()) {
      links[link["name"].text()] = static_cast<int>(graph.links.size());
      graph.links.push_back({link["bytes_per_s"].number()});
    }
    std::vector<double> expected;
    for (const Json& flow : json["flows"].items()) {
      runtime::Load route;
      for (const Json& link : flow["route"].items()) route.push_back({links.at(link.text()), 1});
      add_flow(graph, route, flow["bytes"].number(), flow["start_seconds"].number());
      expected.push_back(flow["finish_seconds"].number());
    }
    INFO(json["name"].text());
    CHECK(worst_gap(replay(graph), expected) < 1e-9);
  }
}

TEST_CASE("every task runs once, after its inputs, alone on its stream, and no link beats its capacity") {
  for (int seed = 0; seed < 30; ++seed) {
    Dice dice(seed);
    TaskGraph graph = random_flows(dice);
    graph.resources = {"links"};
    graph.activities = {"work"};
    for (int i = 0; i < 40; ++i) graph.add({.duration = {dice.around(0.1, 10)}, .stream = dice.between(0, 2)});
    const int tasks = static_cast<int>(graph.tasks.size());
    for (int task = 0; task + 1 < tasks; ++task)
      graph.wait(task, dice.between(0, 1) == 0 ? -1 : dice.between(task + 1, tasks - 1));
    const runtime::Replay done = replay(graph);
    REQUIRE(done.complete);
    int faults = 0;
    for (const auto& [before, after] : graph.edges)
      faults += done.spans[after].start < done.spans[before].finish ? 1 : 0;
    for (int a = 0; a < tasks; ++a) {
      for (int b = 0; b < a && graph.tasks[a].stream >= 0; ++b) {
        const bool overlap = done.spans[a].start < done.spans[b].finish && done.spans[b].start < done.spans[a].finish;
        faults += overlap && graph.tasks[a].stream == graph.tasks[b].stream ? 1 : 0;
      }
    }
    CHECK(faults == 0);
    CHECK(link_utilisation(graph, done).at(0).value <= 1 + 1e-9);
    const ByName<Time> path = critical_path(graph, done);
    CHECK(sum_of(path).value == Near{done.makespan.value});
    CHECK(at_most(least_makespan(graph), done.makespan));
  }
}

TEST_CASE("the least makespan is the longest path, with each transfer alone on its links") {
  TaskGraph graph;
  graph.links = {{10}, {4}};
  add_flow(graph, {{0, 1}, {1, 0.5}}, 40, 1);  // 1 s, and then 20 bytes on the slower link: 6 s
  add_flow(graph, {{1, 1}}, 20, 1);            // 6 s too, but together they take 1 + 40 / 4
  graph.add({.duration = {2}}, {0, 1});
  CHECK(least_makespan(graph).value == Near{8});
  CHECK(replay(graph).makespan.value == Near{13});
}

TEST_CASE("a nearly sorted queue gives its items in order, however they come") {
  for (int seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    const int disorder = dice.among({0, 3, 30, 1000});
    runtime::NearlySortedQueue<int> queue;
    std::priority_queue<int, std::vector<int>, std::greater<>> heap;
    std::vector<int> given;
    std::vector<int> expected;
    for (int turn = 0; turn < 400 || !heap.empty(); ++turn) {
      if (turn < 400 && (heap.empty() || dice.between(0, 2) > 0)) {
        const int item = turn + dice.between(0, disorder);
        queue.push(item);
        heap.push(item);
        continue;
      }
      given.push_back(queue.top());
      expected.push_back(heap.top());
      queue.pop();
      heap.pop();
    }
    CHECK(given == expected);
    CHECK(queue.empty());
  }
}

}  // namespace
}  // namespace xhs::test
