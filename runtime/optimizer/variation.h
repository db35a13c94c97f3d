// A simulated design in other worlds: with other values of the uncertain inputs, and with its results off by the
// models' errors. Its simulations serve again wherever only prices differ.
#pragma once

#include "runtime/evaluation/evaluation.h"
#include "runtime/optimizer/surface.h"

namespace xhs::runtime {

/// One error of a design's results.
struct ErrorSource {
  std::string workload;
  bool of_memory = false;  ///< otherwise of its speed
  bool of_baseline = false;
  /// What a measurement of it would be of. Designs with the same subject share the error.
  std::string subject;
};

/// What the variations of one design share. It belongs to one thread at a time.
class VariedDesign {
 public:
  /// `likeliest` has its goals, and outlives this.
  VariedDesign(const Space& space, const Outcome& likeliest, RunCache& runs);

  /// Those that the goals and the requirements read, once the first variation has been measured.
  const std::vector<ErrorSource>& errors() const { return errors_; }
  /// How often a variation has had to be simulated.
  Count simulations() const { return simulations_; }

 private:
  friend class Variation;

  const Space& space_;
  const Outcome& likeliest_;
  RunCache& runs_;
  bool reads_baseline_ = false;
  bool reads_prices_of_tokens_ = false;
  bool measured_ = false;
  Count simulations_ = 0;
  std::vector<ErrorSource> errors_;
  std::vector<const Expr*> conditions_;
  std::unordered_map<Hash, std::shared_ptr<const Outcome>> precedents_;   ///< by all but prices; null if it cannot run
  std::map<std::pair<const Outcome*, std::string>, Spending> spendings_;  ///< of each precedent's services
  std::map<std::string, double, std::less<>> baseline_spreads_;           ///< by workload
};

class Variation : public passes::Binding {
 public:
  /// The first of a design must be in the likeliest world.
  Variation(VariedDesign& design, std::vector<double> world);

  /// Each goal; then for each condition of the requirements two figures, of which the first must be at most the second;
  /// then two such for each service that must carry a given rate.
  /// `errors` are in standard deviations, in the order of VariedDesign::errors; those left out are 0.
  Measures measure(std::span<const double> errors = {});
  /// Whether anything so far has depended on the input.
  bool reads(const Global& input) { return design_.reads_baseline_ || evaluator().has_read(input); }

  Value result(Object& workload, std::string_view name, Location at) override;

 private:
  Hash hash_of_all_but_prices();
  void find_precedent();
  void list_conditions();
  const Global* declaration_of(Object& workload);
  double error_of(const ErrorSource& source, const std::function<std::string()>& subject);
  double capacity_over_load(Object& workload, const AnyResults& results);
  double speedup(const Global& workload, double own_error, Location at);
  double repricing(const Global& workload);

  struct Condition {
    const Expr* expr = nullptr;
    const Scope* scope = nullptr;
  };

  VariedDesign& design_;
  const Outcome* precedent_;  ///< whose results it takes; null if it cannot be built or run
  std::vector<Condition> conditions_;
  std::span<const double> errors_;
  std::map<const Global*, double> repricings_;
  std::map<const Object*, std::shared_ptr<const Run>> other_runs_;  ///< of workloads outside the portfolio
};

/// Whether a design that only its requirements rule out would meet them in some other world.
bool could_be_legal(const Space& space, const Outcome& illegal);

}  // namespace xhs::runtime
