// The timeline, as complete events in microseconds.
#include <algorithm>
#include <numeric>

#include "tools/emit/emit.h"
#include "tools/records/json.h"

namespace xhs::tools {
namespace {

std::vector<std::string> quoted(const std::vector<std::string>& names) {
  std::vector<std::string> all;
  all.reserve(names.size());
  for (const std::string& name : names) all.push_back(to_json(name, false));
  return all;
}

void add_events(std::string& out, std::size_t process, const runtime::Timeline& timeline) {
  const runtime::TaskGraph& graph = timeline.graph;
  const std::vector<runtime::Replay::Span>& spans = timeline.replay.spans;
  const std::vector<std::string> labels = quoted(graph.labels);
  const std::vector<std::string> activities = quoted(graph.activities);
  const std::vector<std::string> resources = quoted(graph.resources);
  std::vector<int> order(spans.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int task) { return spans[task].finish <= spans[task].start; });
  std::ranges::stable_sort(order, {}, [&](int task) { return std::pair(graph.tasks[task].track, spans[task].start); });

  // Perfetto drops slices that overlap on one thread, so a track gets as many threads as it has tasks at once.
  int first_thread = 1;
  int track = -1;
  std::vector<double> free_from;
  for (const int id : order) {
    const runtime::Task& task = graph.tasks[id];
    if (std::exchange(track, task.track) != task.track)
      first_thread += static_cast<int>(std::exchange(free_from, {}).size());
    const auto lane =
        std::ranges::find_if(free_from, [&](double time) { return time <= spans[id].start; }) - free_from.begin();
    if (lane == count_of(free_from)) {
      free_from.emplace_back();
      out += text(",\n{{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":{},\"tid\":{},\"args\":{{\"name\":{}}}}}",
                  process, first_thread + lane, to_json(graph.tracks[track], false));
    }
    free_from[lane] = spans[id].finish;
    const double start = std::round(spans[id].start * 1e9);
    out += text(",\n{{\"ph\":\"X\",\"name\":{},\"cat\":{},\"pid\":{},\"tid\":{},\"ts\":{:.3f},\"dur\":{:.3f}",
                task.label >= 0 ? labels[task.label] : activities[task.activity], activities[task.activity], process,
                first_thread + lane, start / 1e3, (std::round(spans[id].finish * 1e9) - start) / 1e3);
    if (spans[id].bottleneck >= 0)
      out += text(R"(,"args":{{"bytes":{:.0f},"bound_by":{}}})", task.bytes.value,
                  resources[graph.links[spans[id].bottleneck].resource]);
    out += '}';
  }
}

}  // namespace

std::string perfetto_timeline(const std::vector<NamedRun>& runs) {
  std::string out = R"({"displayTimeUnit":"ms","traceEvents":[)";
  for (std::size_t i = 0; i < runs.size(); ++i) {
    out += text("{}\n{{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":{},\"tid\":0,\"args\":{{\"name\":{}}}}}",
                i == 0 ? "" : ",", i + 1, to_json(runs[i].name, false));
    add_events(out, i + 1, *runs[i].run->timeline);
  }
  return out + "\n]}\n";
}

}  // namespace xhs::tools
