#include "runtime/optimizer/hardware_graph.h"

#include "ir/space/fields.h"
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
using Figures = std::array<double, kNodeFigures>;

/// Near 0 for what is usual, and 0 for what is absent.
double scaled(double value, double usual) { return std::log1p(value / usual); }

Map node(const std::string& name, const Figures& figures, List holds) {
  List all;
  for (const double figure : figures) all.add(figure);
  return {{"name", name}, {"figures", std::move(all)}, {"holds", std::move(holds)}};
}

}  // namespace

List hardware_graph(passes::Binding& binding) {
  List nodes;
  std::map<const Object*, Count> numbers;
  passes::Totals& totals = binding.totals();
  for (const Design::Occurrence& occurrence : binding.design().occurrences(*binding.system())) {
    Object& part = *occurrence.object;
    Figures own{};
    own[part.kind() == Kind::Accelerator ? kAccelerator
        : part.kind() == Kind::Cpu       ? kCpu
        : is_container(part)             ? kContainer
                                         : kOtherDevice] = 1;
    own[kCopies] = std::log(real(occurrence.copies)) / 2;
    own[kPower] = scaled(totals.sum(part, passes::Measure::Power).known, 5e3);
    own[kCost] = scaled(totals.sum(part, passes::Measure::Cost).known, 1e5);
    List holds;
    if (own[kAccelerator] + own[kCpu] > 0) {
      const Device device = read_device(part);
      own[kFp64] = scaled(device.peak(Dtype::Fp64).value, 1e13);
      own[kBf16] = scaled(device.peak(Dtype::Bf16).value, 3e14);
      own[kFp8] = scaled(device.peak(Dtype::Fp8).value, 6e14);
      own[kBandwidth] = scaled(device.bandwidth.value, 1e12);
      own[kCapacity] = scaled(device.capacity.value, 5e10);
    } else if (is_container(part)) {
      for (const Branch& parts : binding.design().contents(part).parts.branches) holds.add(numbers.at(parts.element));
      for (const Fabric& fabric : binding.design().wiring(part).fabrics) {
        const auto total = [&](std::string_view name) {
          std::vector<std::string> missing;
          const Value value = totals.named(*part.home->member(part, fabric.name, fabric.at).object(), name, missing);
          return value.number() != nullptr ? value.number()->value : 0;
        };
        Figures net{};
        net[kFabric] = 1;
        net[kCopies] = own[kCopies];
        net[kBisection] = scaled(total("bisection_bandwidth"), 1e12);
        net[kDiameter] = scaled(total("diameter"), 2);
        net[kSwitches] = scaled(total("switch_count"), 4);
        holds.add(nodes.size());
        nodes.add(node(std::string(fabric.name), net, {}));
      }
    }
    numbers[&part] = nodes.size();
    nodes.add(node(part.name(), own, std::move(holds)));
  }
  return nodes;
}

}  // namespace xhs::runtime
