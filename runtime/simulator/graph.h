// What the event engine replays: tasks that wait for each other, hold streams, and move bytes over links.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/cost/traffic.h"
#include "runtime/simulator/flows.h"

namespace xhs::runtime {

struct Task {
  Time duration;  ///< of its work; for a transfer, the latency before its bytes flow
  Bytes bytes;
  int load = -1;     ///< in TaskGraph::loads, for a transfer
  int stream = -1;   ///< a stream runs one task at a time: of those that are ready, the first added
  int activity = 0;  ///< in TaskGraph::activities
  int track = 0;     ///< in TaskGraph::tracks: where a timeline shows it
  int label = -1;    ///< in TaskGraph::labels
};

struct GraphLink {
  double capacity = 0;  ///< bytes a second
  int resource = 0;     ///< in TaskGraph::resources
  bool contended = true;
};

/// A driver that has the links to itself may drop and fold them. One that shares them keeps the network's numbers.
enum class Links { Own, Shared };

/// A graph's loads on the links as the network numbers them.
struct WholeRoutes {
  std::vector<Load> loads;
  std::vector<GraphLink> links;
};

struct TaskGraph {
  std::vector<Task> tasks;
  std::vector<std::pair<int, int>> edges;  ///< the first finishes before the second starts
  std::vector<Load> loads;
  std::vector<GraphLink> links;
  std::vector<std::string> resources;
  std::vector<std::string> activities;
  std::vector<std::string> tracks;
  std::vector<std::string> labels;
  std::shared_ptr<const WholeRoutes> whole;  ///< from before any link was dropped

  /// Adds a task that waits for each of `after`; -1 stands for none.
  int add(const Task& task, std::initializer_list<int> after = {});
  void wait(int task, int before) {
    if (before >= 0) edges.emplace_back(before, task);
  }
};

/// The network's links for the engine, at the speeds that the calibration leaves them.
std::vector<GraphLink> links_of(const passes::Network& network, const Calibration& calibration);
/// Gives a graph those links, and the names of their fabrics.
void add_links(TaskGraph& graph, const passes::Network& network, const Calibration& calibration);

/// Drops links that can never be the one that binds, and renumbers the rest; no time changes. A link is dropped if
/// another of its fabric carries the same loads in the same proportions and fills no later. Another driver could load a
/// dropped link, so this is only for one that runs alone.
void drop_slack_links(std::vector<Load>& loads, std::vector<GraphLink>& links);
/// The same, but it keeps the `whole` routes, with which the graph can later meet others.
void drop_slack_links(TaskGraph& graph);

}  // namespace xhs::runtime
