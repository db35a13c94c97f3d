// The collectives inside a replica, as an engine runs them: by kernels of its own where it has them, or else by the
// collective library.
#pragma once

#include <memory>
#include <span>

#include "ir/design/serving_plan.h"
#include "runtime/cost/collective.h"
#include "runtime/simulator/machine.h"
#include "runtime/workloads/serving/service.h"

namespace xhs::runtime::serving {

/// The groups of ranks along each axis; null where an axis has one rank. Ranks count through tp, then cp, then
/// attention_dp, then pp.
struct ReplicaGroups {
  std::shared_ptr<Communicator> tensor, context, expert, expert_tensor, pipeline;
};

/// Makes them for replicas that run at the same time. Layouts on the same devices share the groups that they have
/// alike.
class GroupCache {
 public:
  explicit GroupCache(Machine& machine) : machine_(machine) {}
  ReplicaGroups groups_of(const Layout& layout, bool sparse, std::span<const int> devices);

 private:
  std::shared_ptr<Communicator> along(std::span<const int> replicas, Count size, Count stride);

  Machine& machine_;
  std::map<std::tuple<Hash, Count, Count>, std::shared_ptr<Communicator>> known_;
};

/// Whether an engine has the kernels.
bool offers(const Software& software, ServingDispatcher dispatcher);

class Exchanges {
 public:
  /// The service must outlive it. Without a `dispatcher`, each dispatch takes the quickest that the engine has.
  Exchanges(const Service& service, const Layout& layout, ReplicaGroups groups, const Calibration& links,
            std::optional<ServingDispatcher> dispatcher);

  const ReplicaGroups& groups() const { return groups_; }
  /// `model` is the service's or its draft's.
  Time time(const ops::Collective& collective, const Model& model);
  ServingDispatcher dispatcher_for(Bytes copies, const Model& model);

 private:
  Communicator& group_along(ops::Axis axis) const;
  Time by_engine(ops::Axis axis, Collective kind, Bytes size);
  Time dispatch(ServingDispatcher dispatcher, Bytes copies, const Model& model);

  const Software& software_;
  Count ep_;
  ReplicaGroups groups_;
  Calibration library_;
  Calibration bare_;  ///< the same links without the library's overheads
  std::optional<ServingDispatcher> pinned_;
  std::map<std::pair<ops::Axis, Collective>, Time> idle_;  ///< the time of one byte
};

}  // namespace xhs::runtime::serving
