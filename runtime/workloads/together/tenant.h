// One job of a `together`, and its runs on the devices that it is offered.
#pragma once

#include "runtime/workloads/workload.h"

namespace xhs::runtime::sharing {

/// A job on its devices.
struct Tenure {
  Allotment allotment;
  std::optional<Run> run;
  std::optional<Diagnostic> fault;  ///< why there is none
  double gain = 1;                  ///< in speed, from its loans
  std::vector<Count> loans;         ///< devices that it borrows, in each of the equal windows of a period

  std::optional<double> mean_loan() const;
};

class Tenant {
 public:
  Tenant(const Request& request, const TogetherWorkload& together, std::size_t place);

  const AnyWorkload& workload() const { return workload_; }
  const std::string& name() const { return name_; }
  /// Null for any other kind.
  const ServingWorkload* service() const { return std::get_if<ServingWorkload>(&workload_); }
  /// A service whose requests come whether it keeps up or not.
  bool is_under_load() const;
  /// One that takes only what it needs, where any other job takes all that it can use.
  bool is_modest() const;
  bool has_curve() const { return service() != nullptr && service()->rate.size() > 1; }

  /// `steered` lets its requirements choose its plan.
  const Tenure& on(const Allotment& allotment, Fidelity fidelity, bool steered = true);
  /// Whether it ran, and met its load, its limits and the requirements on it.
  bool is_content(const Tenure& tenure) const;

 private:
  const Request& request_;
  const Requirements* requirements_;
  AnyWorkload workload_;
  std::string name_;
  std::map<std::tuple<std::vector<int>, double, bool, Fidelity, bool>, Tenure> known_;
};

/// Replays the jobs side by side, and gives each its slowdown and the results that follow from it.
void let_contend(std::span<const Tenant> tenants, std::span<Tenure> tenures);

}  // namespace xhs::runtime::sharing
