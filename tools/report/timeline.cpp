// The report's picture of a replay.
#include <algorithm>

#include "tools/report/report.h"

namespace xhs::tools {
namespace {

using runtime::Timeline;

constexpr Count kMostTracks = 64;
constexpr Count kMostSpans = 12'000;
constexpr Count kFinest = 1000;  ///< columns

/// A few labels, such as forward and backward, say more than their activity. Many are the names of tasks.
const std::string& name_of_work(const runtime::TaskGraph& graph, const runtime::Task& task) {
  constexpr std::size_t kFewLabels = 4;
  return task.label >= 0 && graph.labels.size() <= kFewLabels ? graph.labels[task.label]
                                                              : graph.activities[task.activity];
}

/// The tasks of each track that has any. Tracks that mostly work come before those that mostly send.
std::vector<std::vector<std::size_t>> tracks_in_order(const Timeline& timeline) {
  std::vector<std::vector<std::size_t>> tracks(timeline.graph.tracks.size());
  std::vector<double> working(tracks.size());
  for (std::size_t task = 0; task < timeline.replay.spans.size(); ++task) {
    const double length = timeline.replay.spans[task].finish - timeline.replay.spans[task].start;
    const runtime::Task& own = timeline.graph.tasks[task];
    if (length > 0) tracks[own.track].push_back(task);
    if (own.load < 0) working[own.track] += length;
  }
  std::erase_if(tracks, [](const std::vector<std::size_t>& tasks) { return tasks.empty(); });
  const double notable = working.empty() ? 0 : std::ranges::max(working) / 8;
  std::ranges::stable_partition(tracks, [&](const std::vector<std::size_t>& tasks) {
    return working[timeline.graph.tasks[tasks.front()].track] > notable;
  });
  return tracks;
}

/// A column takes one colour, and what it leaves out is owed to the next. So each sort of work covers its true share of
/// the track, however fine its spans are.
void paint(const Timeline& timeline, const std::vector<std::size_t>& tasks, Count columns, List& spans) {
  const double width = timeline.replay.makespan.value / real(columns);
  std::map<std::string, std::vector<double>> shares;
  std::vector<double> busy(columns);
  for (const std::size_t task : tasks) {
    const double from = timeline.replay.spans[task].start / width;
    const double to = timeline.replay.spans[task].finish / width;
    std::vector<double>& own =
        shares.try_emplace(name_of_work(timeline.graph, timeline.graph.tasks[task]), columns).first->second;
    for (auto column = static_cast<Count>(from); column < columns && real(column) < to; ++column) {
      const double share = std::min(to, real(column + 1)) - std::max(from, real(column));
      own[column] += share;
      busy[column] += share;
    }
  }
  std::map<std::string, double> owed;
  std::vector<std::string> painted;  // empty where it is idle
  for (Count column = 0; column < columns; ++column) {
    owed[""] += std::max(0.0, 1 - busy[column]);
    for (const auto& [work, own] : shares) owed[work] += own[column] / std::max(1.0, busy[column]);
    auto& [work, debt] = *std::ranges::max_element(owed, {}, [](const auto& entry) { return entry.second; });
    debt -= 1;
    painted.push_back(work);
  }
  const std::string& track = timeline.graph.tracks[timeline.graph.tasks[tasks.front()].track];
  for (Count first = 0, end = 0; first < columns; first = end) {
    while (end < columns && painted[end] == painted[first]) ++end;
    if (!painted[first].empty())
      spans.add(Map{{"track", track},
                    {"activity", painted[first]},
                    {"start", real(first) * width},
                    {"length", real(end - first) * width}});
  }
}

}  // namespace

Map draw_timeline(const Timeline& timeline) {
  const std::vector<std::vector<std::size_t>> tracks = tracks_in_order(timeline);
  const Count shown = std::min(kMostTracks, count_of(tracks));
  List spans;
  for (Count track = 0; track < shown; ++track)
    paint(timeline, tracks[track], std::min(kFinest, 2 * kMostSpans / shown), spans);
  return {{"spans", std::move(spans)}, {"left_out", count_of(tracks) - shown}};
}

}  // namespace xhs::tools
