#include "runtime/workloads/hpcg/solve.h"

#include "ir/support/text.h"
#include "runtime/cost/collective.h"
#include "runtime/cost/operation.h"

namespace xhs::runtime::hpcg {
namespace {

constexpr std::string_view kActivities[] = {kSmoothing, kProducts, kVectors, "halos", kReductions};

int activity_of(std::string_view name) { return static_cast<int>(std::ranges::find(kActivities, name) - kActivities); }
int level_of(const ops::Node& halo) { return static_cast<int>(std::ranges::find(kHalos, halo.name) - kHalos); }

Time halo_latency(const Traffic& halo, const Calibration& calibration) {
  return halo.step_time(calibration) + calibration.collective_overhead;
}

}  // namespace

Solve::Solve(const Multigrid& grid, std::vector<Peers> kinds, Count iterations)
    : grid_(grid), kinds_(std::move(kinds)), iterations_(iterations), slabs_(kinds_.size()) {
  for (const Peers& kind : kinds_) devices_.insert(devices_.end(), kind.members.begin(), kind.members.end());
  share_out();
}

void Solve::lower(Box box) {
  programs_.clear();
  for (const Slab& slab : slabs_) {
    box.share = slab.share / real(slab.devices);
    programs_.push_back(grid_.lower(box, iterations_));
  }
}

bool Solve::run(Machine& machine, Time to_beat) {
  const Calibration& calibration = kinds_.front().device->calibration;
  Box box{.alone = devices_.size() == 1, .tuned = true};
  lower(box);
  if (real(iterations_) * computing() > to_beat) return false;

  const Division division = divide(grid_.sides(), slabs_);
  shape_ = division.shapes.front();
  sent_.resize(devices_.size());
  for (int level = 0; level < kLevels; ++level) {
    for (const Halo& halo : division.halos) {
      machine.builder().send(devices_[halo.from], devices_[halo.to], halo.cells[level]);
      sent_[halo.from][level] += kValue * halo.cells[level];
      box.halos[level] = std::max(box.halos[level], sent_[halo.from][level]);
    }
    halos_[level] = machine.builder().finish();
    // Coarser levels have the same neighbours, and so at least the same latency.
    std::fill(halo_times_.begin() + level, halo_times_.end(), halo_latency(halos_[level], calibration));
    halo_times_[level] += halos_[level].transfer_time(kValue, calibration);
    if (real(iterations_) * (computing() + exchanging()) > to_beat) return false;
  }
  lower(box);
  if (!box.alone) {
    Communicator world(machine.builder(), {devices_}, true);
    reduction_ = world.price(Collective::AllReduce, kValue, calibration).time;
  }
  iteration_ = simulate(Multigrid::kIteration, machine);
  opening_ = simulate(Multigrid::kOpening, machine).replay.makespan;
  return true;
}

Time Solve::exchanging() const {
  Time sum;
  for (const ops::Node& node : program().blocks[Multigrid::kIteration].nodes)
    sum += std::holds_alternative<ops::Send>(node.op) ? halo_times_[level_of(node)] : Time{};
  return sum;
}

/// Water filling: a kind whose memory is full keeps what it holds, and the others divide the rest again.
void Solve::share_out() {
  std::vector<double> rates;  // whole grids a second
  rates.reserve(kinds_.size());
  for (const Peers& kind : kinds_) {
    const Time launches = op_time(*kind.device, grid_.smoothing(0, 0));
    const Time sweep = op_time(*kind.device, grid_.smoothing(0, 1)) - launches;
    rates.push_back(real(count_of(kind.members)) / sweep.value);
  }
  std::vector<bool> full(kinds_.size());
  for (std::size_t round = 0; round < kinds_.size(); ++round) {
    double unassigned = 1;
    double open_rate = 0;
    for (std::size_t i = 0; i < kinds_.size(); ++i) {
      if (full[i]) {
        unassigned -= slabs_[i].share;
      } else {
        open_rate += rates[i];
      }
    }
    for (std::size_t i = 0; i < kinds_.size(); ++i) {
      if (full[i]) continue;
      const double room = kinds_[i].capacity() / grid_.bytes();
      const double fair_share = unassigned * rates[i] / open_rate;
      slabs_[i] = {count_of(kinds_[i].members), std::min(room, fair_share)};
      full[i] = room <= fair_share;
    }
  }
}

Time Solve::kernel_time(int block, std::size_t node) const {
  Time slowest;
  for (std::size_t i = 0; i < kinds_.size(); ++i) {
    if (const auto* kernel = std::get_if<ops::Elementwise>(&programs_[i].blocks[block].nodes[node].op))
      slowest = std::max(slowest, op_time(*kinds_[i].device, *kernel));
  }
  return slowest;
}

/// Ranks finish an exchange before they compute.
Timeline Solve::simulate(int block, Machine& machine) const {
  const Calibration& calibration = kinds_.front().device->calibration;
  Timeline timeline{
      {.activities = {std::begin(kActivities), std::end(kActivities)}, .tracks = {text("{} ranks", devices_.size())}}};
  TaskGraph& graph = timeline.graph;
  add_links(graph, machine.network(), calibration);
  for (const Traffic& halo : halos_) graph.loads.push_back(halo.load);
  const std::vector<ops::Node>& nodes = program().blocks[block].nodes;
  int last = -1;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    Task task{.duration = kernel_time(block, i), .activity = activity_of(nodes[i].name)};
    if (std::holds_alternative<ops::Collective>(nodes[i].op)) task.duration = reduction_;
    if (std::holds_alternative<ops::Send>(nodes[i].op)) {
      const int level = level_of(nodes[i]);
      const Time latency = halo_latency(halos_[level], calibration);
      task = {.duration = latency, .bytes = kValue, .load = level, .activity = activity_of("halos")};
    }
    last = graph.add(task, {last});
  }
  drop_slack_links(graph);
  timeline.replay = replay(graph);
  return timeline;
}

Time Solve::computing() const {
  Time sum;
  for (std::size_t i = 0; i < program().blocks[Multigrid::kIteration].nodes.size(); ++i)
    sum += kernel_time(Multigrid::kIteration, i);
  return sum;
}

Time Solve::reducing() const {
  return reduction_ *
         real(std::ranges::count(program().blocks[Multigrid::kIteration].nodes, kReductions, &ops::Node::name));
}

Bytes Solve::halo_bytes() const {
  std::vector<Bytes> by_rank(sent_.size());
  for (const ops::Node& node : program().blocks[Multigrid::kIteration].nodes) {
    if (!std::holds_alternative<ops::Send>(node.op)) continue;
    const int level = level_of(node);
    for (std::size_t rank = 0; rank < sent_.size(); ++rank) by_rank[rank] += sent_[rank][level];
  }
  return std::ranges::max(by_rank);
}

Bottleneck Solve::limit() const {
  constexpr double kNotableShare = 0.25;
  const Device& device = *kinds_.front().device;
  const ops::Elementwise own = grid_.smoothing(0, slabs_.front().share / real(slabs_.front().devices));
  const Time launches = op_time(device, grid_.smoothing(0, 0));
  if (launches > kNotableShare * op_time(device, own)) return Bottleneck::Launches;
  return own.flops() / device.peak(Dtype::Fp64) > own.bytes() / device.bandwidth ? Bottleneck::Arithmetic
                                                                                 : Bottleneck::MemoryBandwidth;
}

}  // namespace xhs::runtime::hpcg
