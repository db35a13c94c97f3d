// The `hpcg` workload: conjugate gradients with a four-level multigrid on a 27-point stencil, as HPCG 3.1 counts them.
#include <map>

#include "ir/space/fields.h"
#include "ir/support/text.h"
#include "runtime/cost/collective.h"
#include "runtime/workloads/hpcg/boxes.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {
namespace {

using sparse::Sides;

constexpr int kLevels = 4;
constexpr double kValue = 8;
constexpr double kEntry = 12;   ///< a value and its column
constexpr double kColours = 8;  ///< a 27-point stencil needs so many for a parallel sweep, and each is a launch

/// One operation on the whole grid.
struct Step {
  enum Sort : std::uint8_t { Smooth, Product, Vector };
  Sort sort;
  int level;
  double flops;
  double read;
  double written;
  bool reduces = false;
};

class Grid {
 public:
  explicit Grid(Object& workload) {
    const std::vector<Count> written = read_list<Count>(workload, "grid");
    if (written.size() != 3 || std::ranges::any_of(written, [](Count side) { return side % 8 != 0; }))
      throw Failure(fault_in(workload, "grid", Code::Range,
                             "`grid` must be three multiples of 8, since the multigrid halves each side three times"));
    std::ranges::transform(written, sides_.begin(), real);
  }

  const Sides& sides() const { return sides_; }
  double rows(int level) const { return sides_[0] * sides_[1] * sides_[2] / (1 << 3 * level); }
  double entries(int level) const {
    double product = 1;
    for (const double side : sides_) product *= 3 * side / (1 << level) - 2;
    return product;
  }
  /// The matrices, and six vectors on each level.
  double bytes() const {
    double sum = 0;
    for (int level = 0; level < kLevels; ++level) sum += kEntry * entries(level) + 6 * kValue * rows(level);
    return sum;
  }

  Step smooth(int level) const {
    return {Step::Smooth, level, 4 * entries(level), 2 * kEntry * entries(level) + kValue * rows(level),
            kValue * rows(level)};
  }
  Step product(int level) const {
    return {Step::Product, level, 2 * entries(level), kEntry * entries(level) + kValue * rows(level),
            kValue * rows(level)};
  }
  Step update() const { return {Step::Vector, 0, 2 * rows(0), 2 * kValue * rows(0), kValue * rows(0)}; }
  Step dot() const { return {Step::Vector, 0, 2 * rows(0), 2 * kValue * rows(0), kValue, true}; }

  std::vector<Step> iteration() const {
    std::vector<Step> steps;
    for (int level = 0; level + 1 < kLevels; ++level) steps.insert(steps.end(), {smooth(level), product(level)});
    for (int level = kLevels - 1; level >= 0; --level) steps.push_back(smooth(level));
    steps.insert(steps.end(), {dot(), update(), product(0), dot(), update(), update(), dot()});
    return steps;
  }
  std::vector<Step> opening() const { return {product(0), update(), dot()}; }

 private:
  Sides sides_{};
};

struct Team {
  const Device* device;
  std::vector<int> members;
};

/// One choice of devices, with shares by the rate at which each gets through an iteration, as far as its memory allows.
class Solve {
 public:
  Solve(const Grid& grid, Machine& machine, std::vector<Team> teams)
      : grid_(grid), teams_(std::move(teams)), slabs_(teams_.size()) {
    for (const Team& team : teams_) devices_.insert(devices_.end(), team.members.begin(), team.members.end());
    share_out();
    const sparse::Division division = sparse::divide(grid.sides(), slabs_);
    shape_ = division.shapes.front();
    sent_.resize(devices_.size());
    for (int level = 0; level < kLevels; ++level) {
      for (const sparse::Halo& halo : division.halos) {
        machine.builder().send(devices_[halo.from], devices_[halo.to], halo.cells[level]);
        sent_[halo.from][level] += kValue * halo.cells[level];
      }
      halos_[level] = machine.builder().finish();
    }
    const Calibration& calibration = teams_.front().device->calibration;
    if (devices_.size() > 1)
      reduction_ = Communicator(machine.builder(), {devices_}, true)
                       .price(Collective::AllReduce, Bytes{kValue}, calibration)
                       .time;
    iteration_ = run(grid.iteration(), machine);
    opening_ = run(grid.opening(), machine).replay.makespan;
  }

  Time time(double iterations) const { return opening_ + iterations * iteration_.replay.makespan; }

  Run report(const Request& request, Machine& machine, double iterations) {
    double flops = 4 * grid_.rows(0) + 2 * grid_.entries(0);
    Bytes read;
    Bytes written;
    Time computing;
    std::vector<double> sent(devices_.size());
    for (const Step& step : grid_.iteration()) {
      flops += iterations * step.flops;
      read += Bytes{step.read};
      written += Bytes{step.written};
      computing += compute(step);
      for (std::size_t i = 0; step.sort != Step::Vector && i < sent.size(); ++i) sent[i] += sent_[i][step.level];
    }
    const Time whole = time(iterations);
    const double busy = computing / iteration_.replay.makespan;
    const Time reducing = whole * (3 * reduction_ / iteration_.replay.makespan);
    const Time exchanging = std::max(Time{}, whole * (1 - busy) - reducing);
    Map plan{{"px", shape_[0]}, {"py", shape_[1]}, {"pz", shape_[2]}};
    std::map<std::string, double> shares;
    Bytes peak;
    for (std::size_t i = 0; i < teams_.size(); ++i) {
      shares[teams_[i].device->name] += slabs_[i].share;
      peak = std::max(peak, Bytes{grid_.bytes() * slabs_[i].share / real(slabs_[i].devices)});
    }
    Map by_device;
    for (const auto& [name, share] : shares) by_device.set(name, share);
    Run run{{{"time", whole},
             {"energy", energy_of(machine.draw(devices_, [&](std::size_t) { return busy; }), whole)},
             {"flops", Flops{flops}},
             {"flop_rate", Flops{flops} / whole},
             {"iteration_time", iteration_.replay.makespan},
             {"bytes_read", read},
             {"bytes_written", written},
             {"halo_bytes", Bytes{std::ranges::max(sent)}},
             {"peak_memory", peak},
             {"devices_used", count_of(devices_)},
             {"plan", std::move(plan)},
             {"shares", std::move(by_device)},
             {"breakdown", Map{{"compute", whole * busy}, {"halos", exchanging}, {"reductions", reducing}}},
             {"exposed_communication", exchanging + reducing},
             {"utilisation", Map{{"compute", busy}}},
             {"bottleneck", text("It is bound by {}; its kernels take {:.0f}% of each iteration.",
                                 busy > 0.5              ? limit()
                                 : reducing > exchanging ? "the latency of its reductions"
                                                         : "its halos",
                                 100 * busy)},
             {"calibration", describe_calibration(teams_.front().device->calibration, std::nullopt)}}};
    add_telemetry(run, std::move(iteration_), request.options);
    return run;
  }

 private:
  /// Its kernels are long streams, so they get the best rate that the calibration has seen of any kernel.
  static Time kernel(const Device& device, const Step& step, double share) {
    const double speed = std::max(1.0, device.calibration.decode_efficiency / device.calibration.memory_efficiency);
    return stream_time(device, Flops{step.flops * share}, Bytes{(step.read + step.written) * share / speed},
                       Dtype::Fp64) +
           (step.sort == Step::Smooth ? (2 * kColours - 1) * device.calibration.kernel_overhead : Time{});
  }

  std::string limit() const {
    const Device& device = *teams_.front().device;
    const Step step = grid_.smooth(0);
    const double share = slabs_.front().share / real(slabs_.front().devices);
    if (kernel(device, step, 0) > kernel(device, step, share) / 4) return "the launches of kernels that are too small";
    return Flops{step.flops} / device.peak(Dtype::Fp64) > Bytes{step.read} / device.bandwidth ? "fp64 arithmetic"
                                                                                              : "memory bandwidth";
  }

  void share_out() {
    std::vector<bool> full(teams_.size());
    const auto rate = [&](std::size_t i) {
      const Device& device = *teams_[i].device;
      return real(count_of(teams_[i].members)) /
             (kernel(device, grid_.smooth(0), 1) - kernel(device, grid_.smooth(0), 0)).value;
    };
    for (std::size_t round = 0; round < teams_.size(); ++round) {
      double left = 1;
      double rates = 0;
      for (std::size_t i = 0; i < teams_.size(); ++i) (full[i] ? left : rates) += full[i] ? -slabs_[i].share : rate(i);
      for (std::size_t i = 0; i < teams_.size(); ++i) {
        const Count count = count_of(teams_[i].members);
        const double room = teams_[i].device->capacity.value * real(count) / grid_.bytes();
        if (!full[i]) slabs_[i] = {count, std::min(room, left * rate(i) / rates)};
        full[i] = slabs_[i].share == room;
      }
    }
  }

  Time compute(const Step& step) const {
    Time slowest;
    for (std::size_t i = 0; i < teams_.size(); ++i)
      slowest = std::max(slowest, kernel(*teams_[i].device, step, slabs_[i].share / real(slabs_[i].devices)));
    return slowest;
  }

  /// All ranks take each step together, and finish an exchange before they compute.
  Timeline run(const std::vector<Step>& steps, Machine& machine) const {
    const Calibration& calibration = teams_.front().device->calibration;
    Timeline timeline{{.activities = {"smoothing", "products", "vectors", "halos", "reductions"},
                       .tracks = {text("{} ranks", devices_.size())}}};
    TaskGraph& graph = timeline.graph;
    add_links(graph, machine.network(), calibration);
    for (const Traffic& halo : halos_) graph.loads.push_back(halo.load);
    int last = -1;
    for (const Step& step : steps) {
      if (step.sort != Step::Vector && devices_.size() > 1)
        last = graph.add({.duration = halos_[step.level].step_time(calibration) + calibration.collective_overhead,
                          .bytes = {kValue},
                          .load = step.level,
                          .activity = 3},
                         {last});
      last = graph.add({.duration = compute(step), .activity = step.sort}, {last});
      if (step.reduces) last = graph.add({.duration = reduction_, .activity = 4}, {last});
    }
    drop_slack_links(graph.loads, graph.links);
    timeline.replay = replay(graph);
    return timeline;
  }

  const Grid& grid_;
  std::vector<Team> teams_;
  std::vector<sparse::Slab> slabs_;
  std::vector<int> devices_;
  std::array<Count, 3> shape_{};
  std::array<Traffic, kLevels> halos_;
  std::vector<std::array<double, kLevels>> sent_;
  Time reduction_;
  Timeline iteration_;
  Time opening_;
};

void need_memory(Object& workload, const Grid& grid, Bytes capacity, Count devices) {
  need_capacity(workload, "grid", "its matrices and vectors take", Bytes{grid.bytes()}, devices, capacity,
                ", or a smaller `grid`");
}

/// The first `count` devices.
std::vector<Team> first_of(std::vector<Team> teams, Count count) {
  for (Team& team : teams) {
    team.members.resize(std::min(count, count_of(team.members)));
    count -= count_of(team.members);
  }
  std::erase_if(teams, [](const Team& team) { return team.members.empty(); });
  return teams;
}

Bytes capacity_of(const std::vector<Team>& teams) {
  Bytes sum;
  for (const Team& team : teams) sum += team.device->capacity * real(count_of(team.members));
  return sum;
}

}  // namespace

void check_hpcg(passes::Binding& binding, Object& workload) {
  Bytes capacity;
  Count devices = 0;
  for (const Stock& sort : able_to_run(inventory(binding, workload), Dtype::Fp64, workload, {})) {
    capacity += sort.device.capacity * real(sort.count);
    devices += sort.count;
  }
  need_memory(workload, Grid(workload), capacity, devices);
}

/// It tries all devices, then all but the slowest sorts, then half as many while that is faster.
Run run_hpcg(const Request& request) {
  constexpr double kSmallestBox = 8 * 8 * 8;
  Object& workload = request.workload;
  const Grid grid(workload);
  const auto iterations = read<double>(workload, "iterations");
  Machine machine(request.binding, workload, request.options.boost);
  std::vector<Team> teams;
  Count all = 0;
  for (const int number : machine.processors()) {
    const Device* device = &machine.device(number);
    if (!device->has(Dtype::Fp64)) continue;
    const auto known = std::ranges::find(teams, device, &Team::device);
    (known != teams.end() ? *known : teams.emplace_back(device)).members.push_back(number);
    ++all;
  }
  need_memory(workload, grid, capacity_of(teams), all);
  std::ranges::stable_sort(teams, std::greater<>(), [](const Team& team) { return team.device->bandwidth; });
  const std::optional<Count> pinned = read_optional<Count>(workload, "ranks");
  need_ranks(workload, all);
  if (pinned) need_memory(workload, grid, capacity_of(first_of(teams, *pinned)), *pinned);

  std::unique_ptr<Solve> best;
  for (Count count = pinned.value_or(std::min<Count>(all, std::llround(std::min(1e15, grid.rows(0) / kSmallestBox))));
       count > 0;) {
    teams = first_of(std::move(teams), count);
    if (best != nullptr && !at_most(grid.bytes(), capacity_of(teams).value)) break;
    auto trial = std::make_unique<Solve>(grid, machine, teams);
    const bool better = best == nullptr || trial->time(iterations) < best->time(iterations);
    if (better) best = std::move(trial);
    if (pinned || (!better && teams.size() == 1)) break;
    count = teams.size() > 1 ? count - count_of(teams.back().members) : count / 2;
  }
  return best->report(request, machine, iterations);
}

}  // namespace xhs::runtime
