// The part of a system that one workload runs on.
#pragma once

#include "ir/design/workloads.h"
#include "passes/hardware/ownership.h"
#include "runtime/cost/device.h"
#include "runtime/simulator/graph.h"

namespace xhs::runtime {

/// So many of one kind of processor.
struct Stock {
  const Part* part = nullptr;
  Device device;
  Count count = 0;
};

/// The accelerators that a workload's `on` selects, or its CPUs if it has none. This costs no time for each device.
/// With `mixed`, both.
std::vector<Stock> inventory(const Part& system, const Workload& workload, bool mixed = false);

/// The numbers in the network of the devices in some parts of the system, in order.
std::vector<int> devices_in(passes::BuiltSystem system, const Places& parts);
/// Nothing if the set is left out, or is the whole system.
std::optional<std::vector<int>> selected_devices(passes::BuiltSystem system, const std::optional<PartSet>& set);

/// Those of them that have a rate for `dtype`, and memory. Throws `dtype` if none has.
std::vector<Stock> able_to_run(std::vector<Stock> stock, Dtype dtype, Subject field);

/// Factors on a machine's ratings, to see how a result responds to them.
struct Boost {
  double flops = 1;
  double memory_bandwidth = 1;
  double memory_capacity = 1;
  std::array<double, 3> links = {1, 1, 1};  ///< by passes::Tier
};

class Machine {
 public:
  /// It takes the accelerators, or else the CPUs; with `mixed`, both. With `only_sound` it leaves out the
  /// impaired ones, unless that is all of them. If any are `allotted`, in order, it takes only those, and the CPUs of
  /// the nodes that are then wholly its own.
  Machine(passes::BuiltSystem system, const Workload& workload, const Boost& boost = {}, bool mixed = false,
          const passes::LastResorts& last_resorts = {}, bool only_sound = false, std::span<const int> allotted = {});

  passes::BuiltSystem system() const { return system_; }
  passes::Network& network() { return network_; }
  TrafficBuilder& builder() { return builder_; }
  /// The processors in service, in the system's order, by their numbers in the network.
  const std::vector<int>& processors() const { return processors_; }
  /// The same object for processors that are alike.
  const Device& device(int number) { return at_speed(number, network_.speed(number)); }
  /// As it would be without a fault.
  const Device& unimpaired(int number) { return at_speed(number, 1); }
  /// Gives processors that are all alike another calibration, as a fit does. References to devices stay valid.
  void recalibrate(const Calibration& calibration);

  /// What `processors` draw while each takes its share of its power above idle, with their share of the rest of the
  /// system, whose other processors are idle.
  /// Nothing if a part's power is unknown.
  std::optional<Power> draw(std::span<const int> processors, const std::function<double(std::size_t)>& busy);
  /// For the processors that the workload is `on`, failed ones included, and their share of what holds them: by their
  /// prices if all have one, or else by their number.
  Spending spending() const;
  /// Failures a second, in `processors` and their share of the rest.
  double failure_rate(Count processors);

 private:
  bool takes(Kind kind) const { return kind == kind_ || (mixed_ && kind == Kind::Cpu); }
  const Device& at_speed(int number, double speed);
  void confine(std::span<const int> devices);
  void share_overheads();

  passes::BuiltSystem system_;
  passes::Network network_;
  TrafficBuilder builder_;
  std::vector<int> processors_;
  std::vector<bool> selected_;  ///< by device, with those that have failed
  std::map<std::pair<const Part*, double>, Device> devices_;
  std::vector<Power> overheads_;  ///< by device: a processor's share of what holds it
  Kind kind_ = Kind::Accelerator;
  bool mixed_ = false;
  Boost boost_;
};

}  // namespace xhs::runtime
