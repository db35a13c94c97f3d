#include "runtime/mapper/annealing.h"

#include <algorithm>

namespace xhs::runtime::mapper {
namespace {

class Annealer {
 public:
  Annealer(const Problem& problem, Hash seed)
      : problem_(problem),
        dag_(problem.dag),
        platform_(problem.platform),
        table_(problem),
        state_(seed),
        blockers_(dag_.size()),
        turns_(dag_.size()) {}

  Schedule run(Schedule current, Count moves) {
    Schedule best = current;
    double cost = time(current, kNever);
    if (cost == kNever) return best;
    adopt(current);
    // A step of a small graph changes its time by more, so it starts hotter.
    const double hottest = cost * 0.4 / (dag_.size() + 2);
    Schedule trial;
    for (Count move = 0; move < moves; ++move) {
      const double temperature = hottest * std::pow(0.05, ratio(move, moves));
      const double allowed = cost - temperature * std::log((real(below(1 << 30)) + 1) / (1 << 30));
      trial = current;
      change(trial);
      const double found = time(trial, allowed);
      if (found > allowed) continue;
      std::swap(current, trial);
      cost = found;
      adopt(current);
      if (current.makespan < best.makespan * (1 - kTolerance)) best = current;
    }
    return best;
  }

 private:
  int below(Count count) { return static_cast<int>(scramble(state_ += 0x9e3779b97f4a7c15ULL) % count); }
  int among(std::span<const int> items) { return items[below(count_of(items))]; }

  /// Each task starts as soon as its turn and its inputs allow. The cost is the makespan, and a little of the mean
  /// finish so that a step off the critical chain counts too. Gives up past `allowed`.
  double time(Schedule& schedule, double allowed) {
    constexpr double kMeanWeight = 0.02;
    table_.clear();
    last_.assign(platform_.size(), -1);
    schedule.makespan = 0;
    double sum = 0;
    for (const int task : schedule.order) {
      const int device = schedule.devices[task];
      if (!table_.has_room(task, device)) return kNever;
      blockers_[task] = -1;
      double start = table_.send_inputs(task, device, &blockers_[task]);
      if (const int before = std::exchange(last_[device], task); before >= 0 && table_.finish(before) > start) {
        start = table_.finish(before);
        blockers_[task] = before;
      }
      const double finish = start + problem_.time(task, platform_.kind_of(device));
      if (finish > allowed || finish == kNever) return kNever;
      table_.place(task, device, finish);
      sum += finish;
      if (finish < schedule.makespan) continue;
      schedule.makespan = finish;
      latest_ = task;
    }
    return schedule.makespan + kMeanWeight * sum / dag_.size();
  }

  void adopt(const Schedule& schedule) {
    chain_.clear();
    for (int task = latest_; task >= 0; task = blockers_[task]) chain_.push_back(task);
    for (int turn = 0; turn < dag_.size(); ++turn) turns_[schedule.order[turn]] = turn;
  }

  /// A task that it reads from or that reads it; itself if there is none.
  int neighbour(int task) {
    const bool back = dag_.outputs_of(task).empty() || (!dag_.inputs(task).empty() && below(2) == 0);
    if (back) return dag_.inputs(task).empty() ? task : dag_.outputs[among(dag_.inputs(task))].task;
    return among(dag_.readers(among(dag_.outputs_of(task))));
  }

  void change_turn(Schedule& schedule, int task) {
    int first = 0;
    int last = dag_.size() - 1;
    for (const int input : dag_.inputs(task)) first = std::max(first, turns_[dag_.outputs[input].task] + 1);
    for (const int output : dag_.outputs_of(task)) {
      for (const int reader : dag_.readers(output)) last = std::min(last, turns_[reader] - 1);
    }
    const auto from = schedule.order.begin() + turns_[task];
    const auto to = schedule.order.begin() + first + below(last - first + 1);
    if (to < from) std::rotate(to, from, from + 1);
    if (to > from) std::rotate(from, from + 1, to + 1);
  }

  void change(Schedule& schedule) {
    const int task = below(2) == 0 ? among(chain_) : below(dag_.size());
    std::vector<int>& devices = schedule.devices;
    const int other = (devices[task] + 1 + below(std::max(1, platform_.size() - 1))) % platform_.size();
    const int move = below(10);
    if (move < 2 || below(3) == 0) change_turn(schedule, task);
    if (move < 2) return;
    if (move < 5) {
      devices[task] = other;
    } else if (move < 6) {
      devices[task] = devices[neighbour(task)];
    } else if (move < 8) {
      const int near =
          std::clamp(turns_[task] + below(4 * platform_.size() + 1) - 2 * platform_.size(), 0, dag_.size() - 1);
      std::swap(devices[task], devices[schedule.order[near]]);
    } else if (move < 9) {
      for (int member = task, more = 2 + below(2); more > 0; member = neighbour(member), --more)
        devices[member] = other;
    } else {
      // Two devices exchange all that they do from here on.
      const int own = devices[task];
      for (const int later : std::span(schedule.order).subspan(turns_[task]))
        devices[later] = devices[later] == own ? other : devices[later] == other ? own : devices[later];
    }
  }

  const Problem& problem_;
  const Dag& dag_;
  Platform& platform_;
  Timetable table_;
  Hash state_;
  std::vector<int> last_;      ///< by device
  std::vector<int> blockers_;  ///< by task: what it waited for
  int latest_ = 0;
  std::vector<int> chain_;
  std::vector<int> turns_;  ///< by task: its place in the present order
};

}  // namespace

Schedule anneal(const Problem& problem, const Schedule& start, Count moves, Hash seed) {
  return Annealer(problem, seed).run(start, moves);
}

}  // namespace xhs::runtime::mapper
