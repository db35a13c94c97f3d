#include "runtime/mapper/dag.h"

#include <algorithm>
#include <numeric>

#include "ir/support/limits.h"
#include "ir/support/text.h"

namespace xhs::runtime::mapper {

Lists::Lists(int items, const std::vector<std::pair<int, int>>& pairs) : starts_(items + 2), entries_(pairs.size()) {
  for (const auto& [item, entry] : pairs) ++starts_[item + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (const auto& [item, entry] : pairs) entries_[starts_[item + 1]++] = entry;
}

int Dag::add_task(const Task& task) {
  if (size() == limits::kMappedTasks)
    fail(Code::Limit, {}, text("a graph may have at most {} tasks", grouped(limits::kMappedTasks)));
  tasks.push_back(task);
  shares_devices |= task.cores > 0;
  return size() - 1;
}

int Dag::add_output(int task, double bytes) {
  outputs.push_back({task, bytes});
  return static_cast<int>(outputs.size()) - 1;
}

void Dag::add_reader(int output, int task) {
  if (++edges_ > limits::kMappedEdges)
    fail(Code::Limit, {}, text("a graph may have at most {} edges", grouped(limits::kMappedEdges)));
  reads_.emplace_back(output, task);
}

void Dag::close(Location at) {
  std::vector<std::pair<int, int>> pairs = std::move(reads_);
  readers_ = {static_cast<int>(outputs.size()), pairs};
  for (auto& [first, second] : pairs) std::swap(first, second);
  inputs_ = {size(), pairs};
  pairs.clear();
  for (int output = 0; output < count_of(outputs); ++output) pairs.emplace_back(outputs[output].task, output);
  outputs_of_ = {size(), pairs};

  // A search through the inputs, from the tasks that nothing reads and then from any that are left in a cycle.
  enum class Mark : std::uint8_t { New, Open, Done };
  std::vector<Mark> marks(size());
  std::vector<std::pair<int, std::size_t>> path;
  for (int root = 0; root < 2 * size(); ++root) {
    const int first = root % size();
    if (marks[first] != Mark::New || (root < size() && !outputs_of(first).empty())) continue;
    marks[first] = Mark::Open;
    for (path = {{first, 0}}; !path.empty();) {
      const auto [task, next] = path.back();
      if (next == inputs(task).size()) {
        marks[task] = Mark::Done;
        order_.push_back(task);
        path.pop_back();
        continue;
      }
      const int before = outputs[inputs(task)[path.back().second++]].task;
      if (marks[before] == Mark::New) {
        marks[before] = Mark::Open;
        path.emplace_back(before, 0);
      } else if (marks[before] == Mark::Open) {
        constexpr std::size_t kShown = 20;
        std::vector<std::string> chain = {name(before)};
        for (; path.back().first != before; path.pop_back()) {
          if (chain.size() <= kShown) chain.push_back(chain.size() < kShown ? name(path.back().first) : "...");
        }
        fail(Code::Cycle, at, text("tasks wait for each other: {} -> {}", join(chain, " -> "), name(before)),
             "remove one of these edges");
      }
    }
  }
}

double Dag::footprint(int task) const {
  double bytes = tasks[task].working + tasks[task].holds;
  for (const int input : inputs(task)) bytes += outputs[input].bytes;
  for (const int output : outputs_of(task)) bytes += outputs[output].bytes;
  return bytes;
}

}  // namespace xhs::runtime::mapper
