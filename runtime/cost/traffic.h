// The load that simultaneous transfers put on a network, and how long it takes there alone.
#pragma once

#include "ir/design/calibration.h"
#include "passes/hardware/routing/network.h"

namespace xhs::runtime {

using passes::LinkShare;

/// Links with the share of a flow's bytes that crosses each. A phase of a collective is one flow whose load is the sum
/// of its members' routes: they advance in step.
using Load = std::vector<LinkShare>;

/// Transfers that advance in step, for each byte of the flow that stands for them.
struct Traffic {
  Load load;
  std::array<double, 3> seconds_per_byte{};  ///< on the busiest link of each tier, at its rated speed
  std::array<double, 3> with_headers{};      ///< the same, for the bytes that its protocol really sends
  Time latency;                              ///< of the wires, for one step
  Time longest;                              ///< the latency of the furthest transfer
  double network_share = 0;                  ///< of such steps that cross the network
  bool reducible = true;                     ///< every switch on the way can sum, and there is one

  bool crosses_host = false;  ///< some transfer goes from end to end over host links

  bool crosses_network() const { return network_share > 0; }
  /// With a calibration's efficiencies, and each tier slower by a further factor.
  Time transfer_time(Bytes bytes, const Calibration& calibration,
                     const std::array<double, 3>& slower = {1, 1, 1}) const;
  /// Of a ring's steps, those that take as long as one over the network.
  double share_at_network_pace(const Calibration& calibration) const;
  Time step_time(const Calibration& calibration) const;
};

/// So many bytes of `lead` and of `other` at once, with the steps of the first.
Traffic together(const Traffic& lead, double lead_bytes, const Traffic& other, double other_bytes);

/// The share of a link's rate that is left for data, by its protocol's headers and by the collective library.
double link_efficiency(const passes::LinkKind& kind, const Calibration& calibration);

/// Sums routes into a Traffic. One builder serves any number of them, one after the other.
class TrafficBuilder {
 public:
  explicit TrafficBuilder(passes::Network& network) : network_(network), shares_(network.links().size()) {}
  passes::Network& network() { return network_; }

  void send(int from, int to, double share);
  /// Ends a chain of transfers that follow each other, as round a ring: its steps take their mean latency. Without
  /// this, transfers are simultaneous, and a step takes the longest.
  void end_chain();
  Traffic finish();

 private:
  struct Delay {
    Time latency;
    double network_share = 0;
  };

  void add(int link, double share);
  void adapt(const passes::Routes& routes, int first_link);

  passes::Network& network_;
  passes::Route route_;
  std::vector<double> shares_;
  std::vector<int> touched_;
  std::vector<double> changes_;  ///< by link, while routes adapt; otherwise all zero
  Delay longest_;
  Delay chain_sum_;
  double chain_weight_ = 0;
  std::optional<Delay> longest_chain_;
  bool host_ = false;
  bool reducer_ = false;
  bool other_switch_ = false;
};

}  // namespace xhs::runtime
