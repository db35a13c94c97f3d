#include "runtime/optimizer/hardware_graph.h"

#include "runtime/cost/device.h"

namespace xhs::runtime {
namespace {

enum Figure : std::uint8_t {
  kAccelerator,
  kCpu,
  kOtherDevice,
  kContainer,
  kFabric,
  kCopies,
  kPower,
  kCost,
  kFp64,
  kBf16,
  kFp8,
  kBandwidth,
  kCapacity,
  kBisection,
  kDiameter,
  kSwitches
};
static_assert(kSwitches + 1 == kNodeFigures);

/// Near 0 for what is usual, and 0 for what is absent.
double scaled(double value, double usual) { return std::log1p(value / usual); }

Figure figure_for(const Part& part) {
  if (part.is_processor()) return part.kind == Kind::Accelerator ? kAccelerator : kCpu;
  return part.is_container() ? kContainer : kOtherDevice;
}

HardwareNode node_of(const Occurrence& occurrence, passes::Totals& totals) {
  const Part& part = *occurrence.part;
  std::vector<double> figures(kNodeFigures);
  figures[figure_for(part)] = 1;
  figures[kCopies] = std::log(real(occurrence.copies)) / 2;
  figures[kPower] = scaled(totals.sum(part, passes::Measure::Power).known, 5e3);
  figures[kCost] = scaled(totals.sum(part, passes::Measure::Cost).known, 1e5);
  if (part.is_processor()) {
    const Device device = device_of(part);
    figures[kFp64] = scaled(device.peak(Dtype::Fp64).value, 1e13);
    figures[kBf16] = scaled(device.peak(Dtype::Bf16).value, 3e14);
    figures[kFp8] = scaled(device.peak(Dtype::Fp8).value, 6e14);
    figures[kBandwidth] = scaled(device.bandwidth.value, 1e12);
    figures[kCapacity] = scaled(device.capacity.value, 5e10);
  }
  return {part.name, std::move(figures)};
}

HardwareNode node_of(const Fabric& fabric, const HardwareNode& owner, const FabricTotals& totals) {
  std::vector<double> figures(kNodeFigures);
  figures[kFabric] = 1;
  figures[kCopies] = owner.figures[kCopies];
  figures[kBisection] = scaled(totals.bisection_bandwidth.value, 1e12);
  figures[kDiameter] = scaled(real(totals.diameter), 2);
  figures[kSwitches] = scaled(real(totals.switch_count), 4);
  return {fabric.name, std::move(figures)};
}

}  // namespace

std::vector<HardwareNode> hardware_graph(passes::BuiltSystem system) {
  std::vector<HardwareNode> nodes;
  std::unordered_map<const Part*, Count> numbers;
  for (const Occurrence& occurrence : occurrences(system.root)) {
    HardwareNode own = node_of(occurrence, system.totals);
    for (const Slice& parts : occurrence.part->parts.slices) own.holds.push_back(numbers.at(parts.part));
    for (const Fabric& fabric : occurrence.part->fabrics) {
      own.holds.push_back(count_of(nodes));
      nodes.push_back(node_of(fabric, own, system.totals.of(fabric)));
    }
    numbers[occurrence.part] = count_of(nodes);
    nodes.push_back(std::move(own));
  }
  return nodes;
}

bool is_accelerator(const HardwareNode& node) { return node.figures[kAccelerator] > 0; }

Provision provision_of(const std::vector<HardwareNode>& graph) {
  constexpr double kLeast = 1e-3;
  const Figure worker = std::ranges::any_of(graph, is_accelerator) ? kAccelerator : kCpu;
  double devices = 0;
  double throughput = kLeast;
  double bisection = kLeast;
  std::vector<double> speeds;
  for (const HardwareNode& node : graph) {
    const auto figure = [&](Figure which) { return std::expm1(node.figures[which]); };
    const double copies = std::exp(2 * node.figures[kCopies]);
    bisection += copies * figure(kBisection);
    if (node.figures[worker] == 0) continue;
    devices += copies;
    throughput +=
        copies * speeds.emplace_back(kLeast + std::sqrt((figure(kBf16) + figure(kFp64)) * figure(kBandwidth)));
  }
  if (speeds.empty()) return {};
  const auto [slowest, fastest] = std::ranges::minmax(speeds);
  return {std::log(devices), std::log(throughput), std::log(fastest), std::log(slowest), std::log(bisection / devices)};
}

}  // namespace xhs::runtime
