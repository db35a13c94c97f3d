#include "runtime/workloads/serving/exchanges.h"

#include "runtime/cost/dispatch.h"
#include "runtime/workloads/serving/cells.h"

namespace xhs::runtime::serving {

using ops::Axis;

/// The groups of `size` devices that lie `stride` apart. The stages of a wide replica repeat each other, so a few stand
/// for all.
std::shared_ptr<Communicator> GroupCache::along(std::span<const int> replicas, Count size, Count stride) {
  constexpr Count kNeighbours = 128;  // devices whose groups may share the links of a leaf
  if (size == 1) return nullptr;
  const Group devices = sample_of_runs(machine_, replicas, size * stride, kNeighbours);
  Hash hash = devices.size();
  for (const int device : devices) hash = mix(hash, device);
  std::shared_ptr<Communicator>& known = known_[{hash, size, stride}];
  if (known != nullptr) return known;
  std::vector<Group> groups;
  for (Count block = 0; block < count_of(devices); block += size * stride) {
    for (Count lane = 0; lane < stride; ++lane) {
      Group& group = groups.emplace_back(size);
      for (Count i = 0; i < size; ++i) group[i] = devices[block + lane + i * stride];
    }
  }
  return known = std::make_shared<Communicator>(machine_.builder(), std::move(groups));
}

ReplicaGroups GroupCache::groups_of(const Layout& layout, bool sparse, std::span<const int> devices) {
  const bool dispatches = sparse && layout.stage_width() > layout.tp;
  const Count slices = layout.stage_width() / layout.ep;
  return {.tensor = along(devices, layout.tp, 1),
          .context = along(devices, layout.cp, layout.tp),
          .expert = along(devices, dispatches ? layout.ep : 1, slices),
          .expert_tensor = along(devices, dispatches ? slices : 1, 1),
          .pipeline = along(devices, layout.pp, layout.stage_width())};
}

bool offers(const Software& software, ServingDispatcher dispatcher) {
  return software.has(dispatcher == ServingDispatcher::AllToAll   ? Dispatcher::AllToAll
                      : dispatcher == ServingDispatcher::HybridEp ? Dispatcher::HybridEp
                                                                  : Dispatcher::DeepEp);
}

Exchanges::Exchanges(const Service& service, const Layout& layout, ReplicaGroups groups, const Calibration& links,
                     std::optional<ServingDispatcher> dispatcher)
    : software_(service.software), ep_(layout.ep), groups_(std::move(groups)), library_(links), pinned_(dispatcher) {
  if (software_.peer_to_peer) library_.host_crowding = 0;
  bare_ = library_;
  bare_.collective_overhead = bare_.peer_overhead = bare_.network_peer_overhead = bare_.direct_ramp_time = {};
  bare_.direct_ramp_slope = bare_.local_copy = 0;
  bare_.network_all_to_all_efficiency = 1;
}

Communicator& Exchanges::group_along(Axis axis) const {
  switch (axis) {
    case Axis::Tensor: return *groups_.tensor;
    case Axis::Context: return *groups_.context;
    case Axis::Expert: return *groups_.expert;
    case Axis::ExpertTensor: return groups_.expert_tensor != nullptr ? *groups_.expert_tensor : *groups_.tensor;
    default: return *groups_.pipeline;
  }
}

/// An engine's own kernels read their peers' memory, so over a network it calls the library.
Time Exchanges::by_engine(Axis axis, Collective kind, Bytes size) {
  Communicator& group = group_along(axis);
  const Communicator::Price library = group.price(kind, size, library_);
  if (!group.is_local()) return library.time;
  const auto [idle, added] = idle_.try_emplace({axis, kind});
  if (added) idle->second = group.price(kind, Bytes{1}, library_).time;
  const Time fixed = idle->second;
  const Time own = fixed * software_.collective_latency + (library.time - fixed) / software_.collective_speed;
  return own >= library.time ? own : std::max(own, group.wire_time(kind, size, library.algorithm));
}

/// DeepEP's normal mode first exchanges its counts, and takes about 2.5 times as long as the other for one token (its
/// kernels on H100 to GB300, as AIConfigurator measured them).
Time Exchanges::dispatch(ServingDispatcher dispatcher, Bytes copies, const Model& model) {
  constexpr double kNormalLatency = 2.5;
  if (dispatcher == ServingDispatcher::AllToAll) return by_engine(Axis::Expert, Collective::AllToAll, copies);
  Communicator& group = *groups_.expert;
  const auto sending = [&](Bytes size) {
    return group.price(Collective::AllToAll, size, bare_, Algorithm::Direct).time;
  };
  if (dispatcher == ServingDispatcher::DeepEpLowLatency) return software_.dispatch_latency + sending(copies);
  const Bytes delivered = copies * share_of_copies_sent(model, real(ep_));
  if (dispatcher == ServingDispatcher::HybridEp) return software_.dispatch_latency + sending(delivered);
  const double domains = ratio(group.size(), group.in_domain());
  const Time forwarding = software_.deepep_rate ? delivered / *software_.deepep_rate : Time{};
  return kNormalLatency * software_.dispatch_latency +
         std::max(forwarding, sending(domains > 1 ? copies * share_of_copies_sent(model, domains) : delivered));
}

ServingDispatcher Exchanges::dispatcher_for(Bytes copies, const Model& model) {
  using enum ServingDispatcher;
  if (pinned_) return *pinned_;
  if (software_.has(Dispatcher::HybridEp) && groups_.expert->is_local()) return HybridEp;
  if (!software_.has(Dispatcher::DeepEp)) return AllToAll;
  return dispatch(DeepEpNormal, copies, model) < dispatch(DeepEpLowLatency, copies, model) ? DeepEpNormal
                                                                                           : DeepEpLowLatency;
}

Time Exchanges::time(const ops::Collective& collective, const Model& model) {
  const auto& [kind, axis, size] = collective;
  if (axis == Axis::Expert) return dispatch(dispatcher_for(size, model), size, model);
  // The ranks that slice the same experts gather each token once, however many of those it visits.
  return by_engine(axis, kind, axis == Axis::ExpertTensor ? size * distinct_share(real(ep_), real(model.top_k)) : size);
}

}  // namespace xhs::runtime::serving
