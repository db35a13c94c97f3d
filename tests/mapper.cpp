// The mapper against published schedules, exact optima and recorded workflows.
#include <catch2/catch_test_macros.hpp>

#include "ir/support/text.h"
#include "tests/support/bound.h"
#include "tests/support/graphs.h"

namespace xhs::test {
namespace {

double mapped(const SmallGraph& graph, const std::string& mapper) {
  const Json w = results(graph.spec(mapper))["workloads.w"];
  CHECK(graph.fault_in(w).empty());
  CHECK(w["lower_bound"].number() <= w["time"].number() * (1 + 1e-9));
  return w["time"].number();
}

}  // namespace

TEST_CASE("HEFT and PEFT give 80 and 122 on their papers' examples") {
  // Topcuoglu, Hariri and Wu (2002), figure 3.
  const SmallGraph heft{{{14, 16, 9},
                         {13, 19, 18},
                         {11, 13, 19},
                         {13, 8, 17},
                         {12, 13, 10},
                         {13, 16, 9},
                         {7, 15, 11},
                         {5, 11, 14},
                         {18, 12, 20},
                         {21, 7, 16}},
                        {{0, 1, 18},
                         {0, 2, 12},
                         {0, 3, 9},
                         {0, 4, 11},
                         {0, 5, 14},
                         {1, 7, 19},
                         {1, 8, 16},
                         {2, 6, 23},
                         {3, 7, 27},
                         {3, 8, 23},
                         {4, 8, 13},
                         {5, 7, 15},
                         {6, 9, 17},
                         {7, 9, 11},
                         {8, 9, 13}}};
  CHECK(mapped(heft, "heft") == Near{80});
  CHECK(mapped(heft, "local_search") == Near{73});
  // Arabnejad and Barbosa (2014), figure 1.
  const SmallGraph peft{{{22, 21, 36},
                         {22, 18, 18},
                         {32, 27, 43},
                         {7, 10, 4},
                         {29, 27, 35},
                         {26, 17, 24},
                         {14, 25, 30},
                         {29, 23, 36},
                         {15, 21, 8},
                         {13, 16, 33}},
                        {{0, 1, 17},
                         {0, 2, 31},
                         {0, 3, 29},
                         {0, 4, 13},
                         {0, 5, 7},
                         {1, 7, 3},
                         {1, 8, 30},
                         {2, 6, 16},
                         {3, 7, 11},
                         {3, 8, 7},
                         {4, 8, 57},
                         {5, 7, 5},
                         {6, 9, 9},
                         {7, 9, 42},
                         {8, 9, 7}}};
  CHECK(mapped(peft, "peft") == Near{122});
  CHECK(mapped(peft, "heft") == Near{133});
}

TEST_CASE("the mapper finds the exact optimum of small graphs, and no bound exceeds it") {
  Dice dice(7);
  for (int trial = 0; trial < 25; ++trial) {
    SmallGraph graph{std::vector(dice.between(1, 7), std::vector<double>(dice.between(2, 3)))};
    for (int task = 0; task < static_cast<int>(graph.seconds.size()); ++task) {
      for (double& seconds : graph.seconds[task]) seconds = dice.between(0, 9) == 0 ? 0 : dice.between(1, 40);
      for (int before = 0; before < task; ++before) {
        if (dice.between(0, 2) == 0) graph.edges.push_back({before, task, real(dice.between(0, 30))});
      }
    }
    INFO(graph.spec("local_search"));
    const double optimum = graph.optimum();
    CHECK(mapped(graph, "local_search") == Near{optimum});
    CHECK(mapped(graph, "heft") >= optimum - 1e-9);
    CHECK(mapped(graph, "peft") >= optimum - 1e-9);
  }
}

TEST_CASE("on graphs with proven optima the mapper averages within 0.5% and is never 11% over") {
  double sum = 0;
  double count = 0;
  for (const std::string& line : split(read_file(data_path("dags.jsonl")), '\n')) {
    if (line.empty()) continue;
    const Json known(line);
    SmallGraph graph;
    std::map<std::string, int> numbers;
    for (const Json& task : known["tasks"].items()) {
      numbers[task["name"].text()] = static_cast<int>(graph.seconds.size());
      graph.seconds.emplace_back();
      for (const Json& seconds : task["seconds"].items()) graph.seconds.back().push_back(seconds.number());
    }
    for (const Json& edge : known["edges"].items())
      graph.edges.push_back({numbers[edge["from"].text()], numbers[edge["to"].text()], edge["seconds"].number()});
    INFO(known["name"].text());
    const double over = mapped(graph, "local_search") / known["optimal"].number() - 1;
    CHECK(over >= -1e-9);
    CHECK(over <= 0.11);
    CHECK(mapped(graph, "heft") == Near{known["heft"].number()});
    CHECK(mapped(graph, "peft") == Near{known["peft"].number()});
    sum += over;
    ++count;
  }
  CHECK(sum / count <= 0.005);
}

TEST_CASE("recorded workflows have the tasks, edges and critical paths of their index") {
  const std::vector<Indexed> index = indexed_facts("workflows");
  REQUIRE(!index.empty());
  for (const Indexed& facts : index) {
    INFO(facts.at("file"));
    const Json w =
        results(text("from std.hosts import cpu_server\nfrom std.nvidia import connectx7\nsystem = "
                     "cpu_server(connectx7)\nworkload w: tasks {{ file = {} }}",
                     quote(facts.at("file"))))["workloads.w"];
    CHECK(w["task_count"].text() == facts.at("tasks"));
    CHECK(w["edge_count"].text() == facts.at("edges"));
    CHECK(w["longest_chain"].number() == Near{std::stod(facts.at("critical_path_s")), 1e-6});
    CHECK(w["time"].number() >= std::stod(facts.at("total_runtime_s")) / 2 - 1e-6);
    CHECK(clash_in(w).empty());
  }
}

}  // namespace xhs::test
