// The `cg` workload: conjugate gradients (Hestenes and Stiefel, 1952) with each rank on a run of rows, as PETSc lays a
// matrix out. An iteration is an exchange of halos, a product, two dot products with their reductions, and three
// updates of vectors.
#include <llvm/ADT/STLExtras.h>

#include <ranges>

#include "ir/support/text.h"
#include "ir/support/units.h"
#include "runtime/simulator/arrangement.h"
#include "runtime/workloads/solvers.h"

namespace xhs::runtime {
namespace {

constexpr double kIndexBytes = 4;
constexpr double kReductions = 2;
constexpr double kVectorKernels = 5;
constexpr double kVectorValues = 12;  ///< of each row that those move: 2 and 1 for the dot products, 3 for each update
constexpr double kKeptVectors = 5;    ///< x, b, r, p and A p

/// The sizes of one rank's rows, or of the whole matrix.
struct Rows {
  double count = 0;
  double entries = 0;
  bool complex = false;

  Rows(const SparsePattern& matrix, int first, int end)
      : count(end - first), entries(count + matrix.starts[end] - matrix.starts[first]), complex(matrix.complex) {}

  Bytes value() const { return {complex ? 16.0 : 8.0}; }
  Bytes matrix() const { return entries * (value() + Bytes{kIndexBytes}) + Bytes{count * kIndexBytes}; }
  Bytes held() const { return matrix() + kKeptVectors * count * value(); }
  Flops multiply_adds(double many) const { return {many * (complex ? 8 : 2)}; }
  Flops flops() const { return multiply_adds(entries + kVectorKernels * count); }

  /// The vector is read once, and then found in the cache.
  Time product(const Device& device) const {
    return stream_time(device, multiply_adds(entries), matrix() + 2 * count * value(), Dtype::Fp64);
  }
  Time vectors(const Device& device) const {
    return kVectorKernels *
           stream_time(device, multiply_adds(count), kVectorValues / kVectorKernels * count * value(), Dtype::Fp64);
  }
};

/// One iteration on some devices. All ranks take each kernel together, so the slowest sets its time.
class Iteration {
 public:
  /// Each device gets entries by its memory's bandwidth.
  Iteration(const SparsePattern& matrix, Machine& machine, std::span<const int> devices)
      : matrix_(matrix), machine_(machine), devices_(devices.begin(), devices.end()), starts_{0} {
    Bandwidth all;
    for (const int device : devices) all += machine.device(device).bandwidth;
    const double entries = Rows(matrix, 0, matrix.size()).entries;
    Bandwidth so_far;
    for (const int number : devices) {
      const Device& device = machine.device(number);
      so_far += device.bandwidth;
      const auto lies_before = [&](int row) { return !at_most(so_far / all * entries, Rows(matrix, 0, row).entries); };
      const auto rest = std::views::iota(starts_.back(), matrix.size() + 1);
      const int end = *std::ranges::partition_point(rest, lies_before);
      const Rows own(matrix, starts_.back(), end);
      starts_.push_back(end);
      product_ = std::max(product_, own.product(device));
      vectors_ = std::max(vectors_, own.vectors(device));
      peak_ = std::max(peak_, own.held());
      fits_ = fits_ && at_most(own.held(), device.capacity);
    }
  }

  bool fits() const { return fits_; }
  /// Until `connect` is called, it is a lower bound.
  Time time() const { return product_ + vectors_ + std::max(least_waiting(), exchange_ + kReductions * reduction_); }

  void connect() {
    if (devices_.size() == 1) return;
    const Bytes value = Rows(matrix_, 0, 0).value();
    find_halos(value);
    if (!halos_.load.empty()) exchange_ = halo_latency() + halos_.transfer_time(value, calibration());
    Communicator world(machine_.builder(), {devices_}, true);
    reduction_ = world.price(Collective::AllReduce, value, calibration()).time;
  }

  /// The first residual costs about one more iteration.
  Run report(const Request& request, Count iterations) const {
    const double rounds = real(iterations + 1);
    const Time whole = rounds * time();
    const double busy = (product_ + vectors_) / time();
    const Rows all(matrix_, 0, matrix_.size());
    CgResults results{
        {.time = whole,
         .energy = energy_of(machine_.draw(devices_, [&](std::size_t) { return kStreamingShare * busy; }), whole),
         .devices_used = count_of(devices_),
         .exposed_communication = whole * (1 - busy),
         .peak_memory = peak_,
         .breakdown = {{"compute", whole * busy},
                       {"halos", rounds * exchange_},
                       {"reductions", rounds * kReductions * reduction_}},
         .utilisation = {{"compute", busy}},
         .transport = transport_of(machine_, devices_)}};
    results.flops = rounds * all.flops();
    results.flop_rate = results.flops / whole;
    results.iteration_time = time();
    results.rows = matrix_.size();
    results.entries = std::llround(all.entries);
    results.halo_bytes = most_sent_;
    results.plan = {count_of(devices_)};
    const bool launches = (1 + kVectorKernels) * calibration().kernel_overhead > (product_ + vectors_) / 2;
    results.limit = busy > 0.5 ? (launches ? Bottleneck::Launches : Bottleneck::MemoryBandwidth)
                    : exchange_ > kReductions * reduction_ ? Bottleneck::Halos
                                                           : Bottleneck::Reductions;
    appraise_unfitted(calibration(), "conjugate gradients")
        .apply(results, calibration(), std::nullopt, {{"time", whole.value}, {"flop_rate", results.flop_rate.value}});
    Run run{.timeline = add_telemetry(results, timeline(all.value()), request.options)};
    run.results = std::move(results);
    return run;
  }

 private:
  const Calibration& calibration() const { return machine_.device(devices_.front()).calibration; }
  Time halo_latency() const { return halos_.step_time(calibration()) + calibration().collective_overhead; }
  Time least_waiting() const {
    return devices_.size() > 1 && reduction_ == Time{} ? calibration().collective_overhead : Time{};
  }

  /// A value goes once to each rank that has an entry in its column.
  void find_halos(Bytes value) {
    const auto owner_of = [&](int row) { return std::ranges::upper_bound(starts_, row) - starts_.begin() - 1; };
    std::vector<double> values(devices_.size());
    for (std::size_t rank = 0; rank < devices_.size(); ++rank) {
      std::ranges::fill(values, 0);
      for (int column = starts_[rank]; column < starts_[rank + 1]; ++column) {
        int served_until = 0;  // rows are sorted, so those of one rank follow each other
        for (int entry = matrix_.starts[column]; entry < matrix_.starts[column + 1]; ++entry) {
          const int row = matrix_.rows[entry];
          if (row < served_until || (row >= starts_[rank] && row < starts_[rank + 1])) continue;
          const auto reader = owner_of(row);
          ++values[reader];
          served_until = starts_[reader + 1];
        }
      }
      Bytes sent;
      for (std::size_t reader = 0; reader < devices_.size(); ++reader) {
        if (values[reader] > 0) machine_.builder().send(devices_[rank], devices_[reader], values[reader]);
        sent += values[reader] * value;
      }
      most_sent_ = std::max(most_sent_, sent);
    }
    halos_ = machine_.builder().finish();
  }

  Timeline timeline(Bytes value) const {
    enum Activity : std::uint8_t { kHalos, kProduct, kVectors, kReducing };
    Timeline timeline{{.loads = {halos_.load},
                       .activities = {"halos", "products", "vectors", "reductions"},
                       .tracks = {counted(count_of(devices_), "rank")}}};
    TaskGraph& graph = timeline.graph;
    add_links(graph, machine_.network(), calibration());
    int last = halos_.load.empty()
                   ? -1
                   : graph.add({.duration = halo_latency(), .bytes = value, .load = 0, .activity = kHalos});
    for (const auto& [activity, duration] :
         {std::pair(kProduct, product_), {kVectors, vectors_}, {kReducing, kReductions * reduction_}})
      last = graph.add({.duration = duration, .activity = activity}, {last});
    drop_slack_links(graph);
    timeline.replay = replay(graph);
    return timeline;
  }

  const SparsePattern& matrix_;
  Machine& machine_;
  Group devices_;
  std::vector<int> starts_;  ///< each rank's first row, and the end
  Time product_;
  Time vectors_;
  Time exchange_;
  Time reduction_;
  Traffic halos_;  ///< for each byte of a value
  Bytes most_sent_;
  Bytes peak_;
  bool fits_ = true;
};

}  // namespace

void check_inputs(passes::BuiltSystem system, const CgWorkload& workload) {
  check_matrix(workload, workload);
  able_to_run(inventory(system.root, workload), Dtype::Fp64, workload);
}

Run map_and_run(const Request& request, const CgWorkload& workload) {
  const std::shared_ptr<const SparsePattern> matrix = matrix_of(workload, *request.options.data);
  Machine machine = request.machine(workload);
  const Group able = able_to_solve(machine);
  if (able.empty()) fail(Code::Plan, {}, text("every device that could run `{}` has failed", workload.name));
  need_ranks(workload, workload.ranks, count_of(able));
  const std::optional<Count> pinned = workload.use_all_devices && !workload.ranks ? count_of(able) : workload.ranks;

  std::optional<Run> best;
  Time to_beat = kForever;
  for (const Group& devices : arrangements(machine, able, solver_merit)) {
    const std::vector<Count> counts =
        pinned ? std::vector{*pinned}
               : counts_to_try(machine, devices, std::clamp<Count>(matrix->size(), 1, count_of(devices)));
    for (const Count count : llvm::reverse(counts)) {
      if (count > count_of(devices)) continue;
      Iteration iteration(*matrix, machine, std::span(devices).first(count));
      if (!iteration.fits() || iteration.time() >= to_beat) continue;
      iteration.connect();
      if (iteration.time() >= to_beat) continue;
      Run run = iteration.report(request, workload.iterations);
      if (best && request.standing(run.results) >= request.standing(best->results)) continue;
      best = std::move(run);
      if (request.is_met_by(best->results)) to_beat = iteration.time();
    }
  }
  if (best) return std::move(*best);
  fail(Code::OutOfMemory, {},
       text("`{}` cannot fit: its matrix and vectors take {}, which {} cannot hold in shares by their bandwidths",
            workload.name, show(Rows(*matrix, 0, matrix->size()).held()),
            counted(pinned.value_or(count_of(able)), "device")),
       "add devices, or use a smaller matrix");
}

}  // namespace xhs::runtime
