// The `learned` strategy's surrogate: it predicts what each candidate would change, as an edit of the best design so
// far.
#include <algorithm>

#include "plugins/api.h"
#include "runtime/optimizer/hardware_graph.h"
#include "runtime/optimizer/surrogate.h"
#include "runtime/support/plugin.h"

namespace xhs::runtime {
namespace {

constexpr int kTelemetry = 2;

/// The most that any workload keeps a node busy, and the most that it has of a critical path.
std::array<float, kTelemetry> telemetry(const Outcome& outcome, const HardwareNode& node) {
  const std::string_view name = is_accelerator(node) ? kComputing : node.name;
  double busy = 0;
  double critical = 0;
  for (const WorkloadOutcome& workload : outcome.workloads) {
    const Results& results = common(*workload.results);
    if (const double* share = find_named(results.utilisation, name)) busy = std::max(busy, *share);
    if (const Time* time = find_named(results.critical_path, name))
      critical = std::max(critical, *time / sum_of(results.critical_path));
  }
  return {static_cast<float>(busy), static_cast<float>(critical)};
}

class Batch {
 public:
  explicit Batch(const CandidateSet& set) : set_(set), means_(set[0].features.size()), spreads_(means_.size()) {
    const int rows = std::min(set.size(), 512);
    for (std::size_t i = 0; i < means_.size(); ++i) {
      const auto feature = [&](Count row) {
        return set[static_cast<int>(set.listed() ? row * set.size() / rows : row)].features[i];
      };
      for (int row = 0; row < rows; ++row) means_[i] += feature(row) / rows;
      for (int row = 0; row < rows; ++row) spreads_[i] += std::pow(feature(row) - means_[i], 2) / rows;
    }
  }

  /// Gives the graph's number.
  std::int64_t add(int index, bool with_telemetry) {
    const DesignCandidate& design = set_[index];
    const Outcome* outcome = with_telemetry && design.result ? &set_.exploration().points[design.outcome] : nullptr;
    const auto first = static_cast<std::int64_t>(owners_.size());
    for (const HardwareNode& node : design.graph) {
      for (const double figure : node.figures) nodes_.push_back(static_cast<float>(figure));
      const std::array<float, kTelemetry> seen =
          outcome != nullptr ? telemetry(*outcome, node) : std::array<float, kTelemetry>{};
      nodes_.insert(nodes_.end(), seen.begin(), seen.end());
      for (const Count inner : node.holds) ends_.insert(ends_.end(), {count_of(owners_), first + inner});
      owners_.push_back(graphs_);
    }
    if (design.graph.empty()) {
      nodes_.resize(nodes_.size() + kNodeFigures + kTelemetry);
      owners_.push_back(graphs_);
    }
    for (std::size_t i = 0; i < means_.size(); ++i)
      features_.push_back(static_cast<float>((design.features[i] - means_[i]) / std::sqrt(spreads_[i] + 1e-6)));
    return graphs_++;
  }

  XhsGraphs graphs() const {
    return {graphs_,        count_of(owners_), count_of(ends_) / 2, nodes_.data(),
            owners_.data(), ends_.data(),      features_.data()};
  }

 private:
  const CandidateSet& set_;
  std::vector<double> means_;
  std::vector<double> spreads_;
  std::int64_t graphs_ = 0;
  std::vector<float> nodes_;
  std::vector<std::int64_t> owners_;
  std::vector<std::int64_t> ends_;
  std::vector<float> features_;
};

class Network : public Surrogate {
 public:
  explicit Network(std::string& why)
      : make_(XHS_FROM_PLUGIN("learner", xhs_learner_make, why)),
        train_(XHS_FROM_PLUGIN("learner", xhs_learner_train, why)),
        predict_(XHS_FROM_PLUGIN("learner", xhs_learner_predict, why)),
        learner_(nullptr, XHS_FROM_PLUGIN("learner", xhs_learner_free, why)) {}

  std::vector<Scores> predict(CandidateSet& set, const std::vector<int>& candidates) override {
    constexpr std::size_t kOrigins = 16;
    constexpr std::size_t kEditsEach = 2;
    constexpr int kFirstSteps = 120;
    constexpr int kSteps = 40;
    const std::vector<int> rows = set.having(&DesignCandidate::estimate);
    const std::vector<Scores> known = training_scores(set, rows);
    const std::size_t goals = set.space().goals.size();
    const auto row_of = [&](int index) { return std::ranges::lower_bound(rows, index) - rows.begin(); };
    // Edits start from the best simulated designs, which have telemetry, and then from the best estimated ones.
    std::vector<int> origins = set.ranked(set.having(&DesignCandidate::result), &DesignCandidate::result, kOrigins);
    std::erase_if(origins, [&](int index) { return !set[index].estimate; });
    std::ranges::copy(set.ranked(rows, &DesignCandidate::estimate, static_cast<Count>(kOrigins - origins.size())),
                      std::back_inserter(origins));

    Batch observed(set);
    for (const int origin : origins) observed.add(origin, true);
    std::vector<std::int64_t> from;
    std::vector<std::int64_t> to;
    std::vector<float> changes;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      to.resize(to.size() + kEditsEach, observed.add(rows[row], false));
      while (from.size() < to.size()) {
        from.push_back(static_cast<std::int64_t>(set.below(origins.size())));
        for (std::size_t goal = 0; goal < goals; ++goal)
          changes.push_back(
              static_cast<float>(std::clamp(known[row][goal] - known[row_of(origins[from.back()])][goal], -3.0, 3.0)));
      }
    }
    const int steps = learner_ == nullptr ? kFirstSteps : kSteps;
    if (learner_ == nullptr)
      learner_.reset(make_(kNodeFigures + kTelemetry, static_cast<int>(set[0].features.size()), static_cast<int>(goals),
                           set.random()()));
    const XhsGraphs taught = observed.graphs();
    const XhsEdits examples{count_of(from), from.data(), to.data(), changes.data()};
    train_(learner_.get(), &taught, &examples, steps);

    Batch questions(set);
    from.assign(candidates.size(), questions.add(origins.front(), true));
    to.resize(candidates.size());
    std::ranges::transform(candidates, to.begin(), [&](int index) { return questions.add(index, false); });
    changes.resize(candidates.size() * goals);
    const XhsGraphs asked = questions.graphs();
    const XhsEdits edits{count_of(from), from.data(), to.data(), changes.data()};
    predict_(learner_.get(), &asked, &edits);
    std::vector<Scores> acquisition(candidates.size(), known[row_of(origins.front())]);
    for (std::size_t i = 0; i < changes.size(); ++i) acquisition[i / goals][i % goals] += changes[i];
    return acquisition;
  }

 private:
  decltype(&xhs_learner_make) make_;
  decltype(&xhs_learner_train) train_;
  decltype(&xhs_learner_predict) predict_;
  std::unique_ptr<XhsLearner, decltype(&xhs_learner_free)> learner_;
};

}  // namespace

std::unique_ptr<Surrogate> make_network(std::string& why) {
  auto network = std::make_unique<Network>(why);
  return why.empty() ? std::move(network) : nullptr;
}

}  // namespace xhs::runtime
