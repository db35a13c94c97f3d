// A graph of tasks, whatever machine it will run on.
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "ir/design/collective.h"
#include "ir/support/diagnostic.h"
#include "ir/support/quantity.h"

namespace xhs::runtime::mapper {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

/// Lists for each of some items, in one array.
class Lists {
 public:
  Lists() = default;
  /// From pairs of an item and an entry, which keep their order.
  Lists(int items, const std::vector<std::pair<int, int>>& pairs);
  std::span<const int> operator[](int item) const {
    return {entries_.data() + starts_[item], entries_.data() + starts_[item + 1]};
  }

 private:
  std::vector<int> starts_;
  std::vector<int> entries_;
};

class Dag {
 public:
  struct Task {
    int kind = 0;        ///< in `kinds`
    double working = 0;  ///< bytes that it needs while it runs, beside its inputs and outputs
    double holds = 0;    ///< bytes that stay on its device from start to end
    Count cores = 0;     ///< that it takes of a CPU; 0 for the whole device
  };
  /// What a task makes for others. It goes to each device once, however many tasks read it there.
  struct Output {
    int task = 0;
    double bytes = 0;
  };

  /// An exchange that is written out as outputs from each sender, and for an all-reduce as tasks that sum them.
  struct Exchange {
    Collective op = Collective::AllReduce;
    Bytes size;
    std::vector<int> senders;
    std::vector<int> receivers;
    std::vector<int> sums;  ///< one for each sender
    int first_output = 0;
    int end_output = 0;
  };

  int add_task(const Task& task);
  int add_output(int task, double bytes);
  void add_reader(int output, int task);
  /// Call it once all is added. Throws `cycle`, placed at `at`, with the chain.
  void close(Location at);

  int size() const { return static_cast<int>(tasks.size()); }
  Count edges() const { return edges_; }
  std::span<const int> inputs(int task) const { return inputs_[task]; }
  std::span<const int> outputs_of(int task) const { return outputs_of_[task]; }
  std::span<const int> readers(int output) const { return readers_[output]; }
  /// Every task comes after those that it reads from. It goes deep before it goes wide, which keeps few outputs alive.
  const std::vector<int>& order() const { return order_; }
  /// Its inputs, its outputs and its own memory.
  double footprint(int task) const;

  std::vector<Task> tasks;
  std::vector<Output> outputs;
  std::vector<Exchange> exchanges;
  bool shares_devices = false;  ///< some task takes only some cores
  std::vector<std::string> kinds;
  std::function<std::string(int)> name;

 private:
  std::vector<std::pair<int, int>> reads_;
  Count edges_ = 0;
  Lists inputs_;
  Lists outputs_of_;
  Lists readers_;
  std::vector<int> order_;
};

}  // namespace xhs::runtime::mapper
