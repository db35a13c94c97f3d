// Collectives on any groups over any fabric. An algorithm is a few phases, each one flow, so its price follows from the
// groups' routes and nothing else. Sizes are as nccl-tests counts them: one rank's whole buffer.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <map>

#include "ir/data/trace.h"
#include "runtime/cost/traffic.h"

namespace xhs::runtime {

/// Why a pinned algorithm has no price for an operation.
std::string cannot_run(Algorithm algorithm, Collective op);

struct Phase {
  const Traffic* traffic = nullptr;
  Bytes bytes;
  Time delay;  ///< latencies and overheads, before the bytes flow
};
using Phases = llvm::SmallVector<Phase, 4>;

using Group = std::vector<int>;

/// Groups of equally many devices that run a collective at the same time. It works out loads as it needs them.
class Communicator {
 public:
  /// With `thorough`, every algorithm is tried; otherwise those that save only latency are, where latency matters.
  Communicator(TrafficBuilder& builder, std::vector<Group> groups, bool thorough = false);
  Count size() const { return count_of(groups_.front()); }
  /// The members of the first group that share its first one's domain.
  Count in_domain() const { return in_domain_; }
  /// Whether its members can read each other's memory, as those of one domain or one node can.
  bool is_local() const { return std::max(in_domain_, in_node_) == size(); }

  struct Price {
    Time time;  ///< alone on the network; infinite if the algorithm cannot run this operation here
    Algorithm algorithm = Algorithm::Ring;
  };
  /// Appends the algorithm's phases to `phases`, if that is given. With `repeats`, the groups are the beginnings of
  /// groups so many times as long, which go on in the same way.
  Price price(Collective op, Bytes size, const Calibration& calibration, Algorithm algorithm = Algorithm::Fastest,
              Phases* phases = nullptr, Count repeats = 1);

  /// No software does it sooner by this algorithm: its bytes at the links' rated speeds, and the longest way once.
  Time wire_time(Collective op, Bytes size, Algorithm algorithm);

  /// Whether the load of a direct exchange was estimated from a sample of the pairs.
  bool sampled() const { return sampled_; }

 private:
  struct Request {
    Collective op;
    Bytes size;
    const Calibration& calibration;
    Phases* phases;
    Count repeats = 1;

    Request into(Phases* other) const { return {op, size, calibration, other, repeats}; }
  };

  /// The hops that a phase's first byte takes, one after the other.
  struct Steps {
    double all = 0;
    std::optional<double> across;  ///< over the network; left out, as in a ring

    Steps(double count, std::optional<double> over_network = std::nullopt) : all(count), across(over_network) {}
  };

  // collective.cpp
  Count ranks(const Request& request) const { return size() * request.repeats; }
  Time phase(const Traffic& traffic, Bytes bytes, Steps steps, const Request& request, Time further = {}) const;
  Price fastest(const Request& request);
  Time run(Algorithm algorithm, const Request& request);
  Time run_ring(const Request& request);
  Time run_tree(const Request& request);
  Time run_hierarchical(const Request& request);
  Time run_pipelined(const Request& request);
  Time run_in_turn(const Request& request);
  Time run_halving_doubling(const Request& request);

  // patterns.cpp
  const std::vector<Traffic>& rings();
  const Traffic& all_pairs();
  Traffic among_some_peers(Count peers, Count near = 0);
  /// For each axis of a torus that the groups extend along, their lines. Empty unless each group is a box.
  std::vector<std::vector<Group>> lines_of_boxes();
  std::optional<Traffic> all_pairs_of_boxes();
  const Traffic& from_root();
  const Traffic& neighbours();
  const Traffic& tree(bool up);
  const std::vector<Traffic>& doublings();
  bool split();

  TrafficBuilder& builder_;
  std::vector<Group> groups_;
  bool thorough_;
  Count in_node_ = 0;    ///< members that share the first one's node
  Count in_domain_ = 0;  ///< and its domain
  bool sampled_ = false;
  std::map<std::pair<double, Count>, Traffic> pipelined_;  ///< by the switches' efficiency and the repeats
  std::vector<Traffic> rings_;
  Count torus_steps_ = 0;  ///< of the last of `rings_`, if that runs along the axes of a torus
  std::optional<Traffic> all_pairs_;
  std::optional<Traffic> from_root_;
  std::optional<Traffic> neighbours_;
  std::optional<Traffic> trees_[2];
  std::vector<Traffic> doublings_;
  bool split_known_ = false;
  std::unique_ptr<Communicator> inner_;  ///< the parts of each group that share a domain or a site
  std::unique_ptr<Communicator> outer_;  ///< the members with the same place in those parts
};

/// The parts of a group whose members have the same key, in order of first appearance.
std::vector<Group> partition(const Group& group, const std::function<int(int)>& key);

}  // namespace xhs::runtime
