// Fitting collectives. The systems with one sort of GPU are fitted together, each with a network rate of its own, and
// then each alone, starting from there. Runs inside a node give the parameters of scale-up links; the others give the
// rest.
#include "ir/support/text.h"
#include "runtime/calibration/fits.h"
#include "runtime/calibration/least_squares.h"
#include "runtime/cost/collective.h"

namespace xhs::runtime {
namespace {

using C = Calibration;

/// The testbeds' network. A system's own rate is a factor on its efficiency.
constexpr Bandwidth kNominal{50e9};
constexpr double kNoise = 0.1;

constexpr Fitted<C> kInNode[] = {{&C::scale_up_efficiency, 0.1, 1},
                                 {&C::host_efficiency, 0.3, 1},
                                 {&C::host_crowding, 3, 3, 0.01},
                                 {&C::in_network_efficiency, 0.1, 1},
                                 {&C::all_to_all_efficiency, 0.1, 1},
                                 {&C::local_copy, 0.3},
                                 {&C::collective_overhead, 0.15},
                                 {&C::in_network_overhead, 0.2},
                                 {&C::scale_up_step, 0.1},
                                 {&C::peer_overhead, 0.2},
                                 {&C::ramp_time, 0.3},
                                 {&C::ramp_slope, 0.3},
                                 {&C::ramp_step, 0.3},
                                 {&C::direct_ramp_time, 0.3},
                                 {&C::direct_ramp_slope, 0.5}};
/// These mostly rise and fall together from one machine to the next, so they share a further factor.
constexpr Time C::* kDelays[] = {&C::collective_overhead, &C::in_network_overhead, &C::scale_up_step,
                                 &C::peer_overhead,       &C::ramp_time,           &C::ramp_step,
                                 &C::direct_ramp_time};
constexpr Fitted<C> kAcross[] = {{&C::network_step, 0.7},
                                 {&C::network_peer_overhead, 1},
                                 {&C::network_ramp_time, 1},
                                 {&C::network_ramp_slope, 1},
                                 {&C::network_ramp_step, 1},
                                 {&C::ring_coupling, 0.7, 1},
                                 {&C::network_all_to_all_efficiency, 0.1, 1},
                                 {&C::network_send_efficiency, 0.3, 1}};

struct System {
  std::string name;
  Count domain = 0;  ///< 0 for one node
  std::optional<Bandwidth> nic;
};

struct Solution {
  Calibration shared;
  std::vector<Calibration> own;  ///< by system
  std::vector<double> rates;     ///< what each system's network delivers, over kNominal
  double loss = 0;
};

class CollectiveFit {
 public:
  CollectiveFit(std::vector<const CollectiveRun*> runs, Catalogue& catalogue, const Calibration& start)
      : runs_(std::move(runs)), catalogue_(catalogue), start_(start), communicators_(runs_.size()) {
    for (const CollectiveRun* run : runs_) {
      const auto known = std::ranges::find(systems_, run->system, &System::name);
      system_of_.push_back(static_cast<int>(known - systems_.begin()));
      if (known == systems_.end()) systems_.push_back({run->system});
      std::optional<Bandwidth>& nic = systems_[system_of_.back()].nic;
      if (run->nic && nic && *nic != *run->nic)
        fail(Code::DataFile, run->at, text("`{}` has another `nic_gbps_per_gpu` in an earlier row", run->system),
             "give each network a `system` of its own");
      if (run->nic) nic = run->nic;
    }
    start_.rings_and_trees = true;
  }

  void run(Fits& fits) {
    settle_hardware();
    const Solution model = solve([](int) { return true; });
    Calibration& calibration = fits.calibrations.at(start_.name) = model.shared;
    for (const bool in_node : {true, false}) score(in_node, fits);
    for (std::size_t s = 0; s < systems_.size(); ++s) {
      const System& system = systems_[s];
      const bool crosses =
          !rows([&](int row) { return system_of_[row] == static_cast<int>(s) && leaves_domain(row); }).empty();
      if (systems_.size() == 1 && !crosses) break;
      SystemFit own{calibration.name, model.own[s], std::nullopt, system.domain};
      own.calibration.name = system.name + "_calibration";
      if (fits.systems.contains(own.calibration.name) || own.calibration.name == calibration.name)
        own.calibration.name = text("{}_{}", system.name, calibration.name);
      own.calibration.collective_error = system_scores_[true][s].stated();
      own.calibration.network_error = system_scores_[false][s].stated();
      if (crosses && system.nic)
        own.calibration.network_efficiency = std::min(1.0, kNominal * model.rates[s] / *system.nic);
      if (crosses && !system.nic) own.inferred_nic = kNominal * model.rates[s] / calibration.network_efficiency;
      fits.systems[own.calibration.name] = own;
    }
  }

 private:
  using Keep = std::function<bool(int)>;

  std::vector<int> rows(const Keep& keep) const {
    std::vector<int> kept;
    for (int row = 0; row < count_of(runs_); ++row) {
      if (keep(row)) kept.push_back(row);
    }
    return kept;
  }

  Count domain_of(int row) const { return std::max(systems_[system_of_[row]].domain, runs_[row]->gpus_per_node); }
  bool leaves_domain(int row) const { return runs_[row]->gpus > domain_of(row); }

  void build() {
    for (int row = 0; row < count_of(runs_); ++row) {
      const Testbed testbed{runs_[row]->gpu, runs_[row]->gpus, domain_of(row), kNominal, reduces_};
      auto found = built_.find(testbed);
      if (found == built_.end()) {
        Machine& machine = catalogue_.machine(testbed);
        found = built_.try_emplace(testbed, machine.builder(), std::vector<Group>{machine.processors()}, true).first;
      }
      communicators_[row] = &found->second;
    }
  }

  /// Tables do not say whether switches reduce, or whether a domain spans nodes. What explains the runs best is taken.
  void settle_hardware() {
    constexpr double kClearly = 0.85;
    const auto unexplained = [&] {
      build();
      return solve([](int) { return true; }).loss;
    };
    double best = unexplained();
    const auto improves = [&](double factor) {
      const double loss = unexplained();
      const bool better = loss < factor * best;
      if (better) best = loss;
      return better;
    };
    const Count largest = catalogue_.largest_domain(runs_.front()->gpu);
    for (System& system : systems_) {
      std::set<Count> counts;
      for (const CollectiveRun* run : runs_) {
        // Between nodes, only scale-up links carry each GPU's share faster than any NIC does.
        const bool fast = run->size * bus_factor(find_collective(run->op), run->gpus) / run->time >
                          2 * kNominal * real(run->gpus_per_node);
        if (run->system == system.name && !run->in_node() && run->gpus <= largest && fast) counts.insert(run->gpus);
      }
      for (const Count count : counts) {
        const Count before = std::exchange(system.domain, count);
        if (!improves(1)) system.domain = before;
      }
    }
    reduces_ = largest > 0;
    reduces_ = reduces_ && improves(std::sqrt(kClearly));
    build();
  }

  double misfit(int row, Calibration& calibration, double rate) const {
    const CollectiveRun& run = *runs_[row];
    const double stated = std::exchange(calibration.network_efficiency, rate);
    const Time time = communicators_[row]->price(find_collective(run.op), run.size, calibration).time;
    calibration.network_efficiency = stated;
    return std::log(time / run.time);
  }

  /// `fresh` starts the parameters that the rows bear on from the generic ones.
  double adjust(Calibration& calibration, std::vector<double>& rates, const Keep& keep, bool fresh) const {
    constexpr double kLeastCrowding = 0.05;
    Calibration generic = generic_calibration();
    generic.host_crowding = kLeastCrowding;
    double loss = 0;
    for (const bool inside : {true, false}) {
      const std::vector<int> own = rows([&](int row) { return keep(row) && leaves_domain(row) != inside; });
      if (own.empty()) continue;
      const Calibration before = calibration;
      const std::span<const Fitted<C>> parameters = inside ? std::span<const Fitted<C>>(kInNode) : kAcross;
      std::vector<Unknown> unknowns;
      for (const Fitted<C>& parameter : parameters) {
        if (fresh) parameter.copy(generic, calibration);
        unknowns.push_back(parameter.unknown_in(calibration));
      }
      for (int s = 0; !inside && s < count_of(rates); ++s) {
        unknowns.push_back({&rates[s], systems_[s].nic ? 0.7 : 1.5, 1e-6,
                            systems_[s].nic ? *systems_[s].nic / kNominal : 1e3,
                            [this, s](int row) { return system_of_[row] == s; }});
      }
      double slowness = 1;
      if (inside) unknowns.push_back({&slowness, 1});
      Calibration scaled = calibration;
      const auto scale = [&] {
        for (const Fitted<C>& parameter : parameters) parameter.copy(calibration, scaled);
        for (const auto delay : kDelays) scaled.*delay = calibration.*delay * slowness;
      };
      loss += fit(
          unknowns, own,
          [&](int row) {
            scale();
            return misfit(row, scaled, rates[system_of_[row]]);
          },
          kNoise);
      scale();
      calibration = scaled;
      for (std::size_t i = 0; i < parameters.size(); ++i) {
        const auto* time = std::get_if<Time C::*>(&parameters[i].member);
        const bool shares_slowness = time != nullptr && std::ranges::count(kDelays, *time) > 0;
        if (!unknowns[i].informed && !shares_slowness) parameters[i].copy(before, calibration);
      }
    }
    return loss;
  }

  Solution solve(const Keep& keep) const {
    Solution model{start_};
    for (const System& system : systems_)
      model.rates.push_back(start_.network_efficiency * (system.nic.value_or(kNominal) / kNominal));
    adjust(model.shared, model.rates, keep, true);
    for (int s = 0; s < count_of(systems_); ++s) {
      model.loss += adjust(
          model.own.emplace_back(model.shared), model.rates, [&](int row) { return keep(row) && system_of_[row] == s; },
          false);
    }
    return model;
  }

  /// Leaves out each GPU count in turn. A system is scored if it has runs of the same sort at another count; if none
  /// has, bands of sizes are left out instead.
  void score(bool in_node, Fits& fits) {
    constexpr int kMostFolds = 12;
    constexpr int kBands = 4;
    const std::vector<int> own = rows([&](int row) { return runs_[row]->in_node() == in_node; });
    const auto has_sibling = [&](int row, const std::function<int(int)>& fold) {
      return std::ranges::any_of(own, [&](int other) {
        return system_of_[other] == system_of_[row] && fold(other) != fold(row) &&
               leaves_domain(other) >= leaves_domain(row);
      });
    };
    const bool by_count = std::ranges::any_of(
        own, [&](int row) { return has_sibling(row, [&](int r) { return static_cast<int>(runs_[r]->gpus); }); });
    std::vector<Count> keys;
    keys.reserve(runs_.size());
    for (const CollectiveRun* run : runs_)
      keys.push_back(by_count ? run->gpus : std::ilogb(run->size.value) / 2 % kBands);
    int folds = 0;
    const std::vector<int> fold_of = deal(keys, kMostFolds, folds);

    const std::string measure = in_node ? "in_node" : "across_nodes";
    const std::string group = by_count ? "GPU count" : "band of sizes";
    Score shared{runs_.front()->gpu, measure + "_shared", group};
    std::vector<Score>& scores = system_scores_[in_node];
    for (const System& system : systems_) scores.push_back({system.name, measure, group});
    for (int fold = 0; fold < folds; ++fold) {
      std::optional<Solution> model;
      for (const int row : own) {
        if (fold_of[row] != fold || !has_sibling(row, [&](int r) { return fold_of[r]; })) continue;
        if (!model) model = solve([&](int r) { return fold_of[r] != fold; });
        const int s = system_of_[row];
        scores[s].add(std::abs(std::expm1(misfit(row, model->own[s], model->rates[s]))));
        shared.add(std::abs(std::expm1(misfit(row, model->shared, model->rates[s]))));
      }
    }
    if (own.empty()) return;
    fits.calibrations.at(start_.name).*(in_node ? &C::collective_error : &C::network_error) = shared.stated();
    for (int s = 0; s < count_of(systems_); ++s) {
      if (std::ranges::any_of(own, [&](int row) { return system_of_[row] == s; })) fits.scores.push_back(scores[s]);
    }
    if (systems_.size() > 1) fits.scores.push_back(shared);
  }

  std::vector<const CollectiveRun*> runs_;
  Catalogue& catalogue_;
  Calibration start_;
  std::vector<System> systems_;
  std::vector<int> system_of_;
  bool reduces_ = false;
  std::map<Testbed, Communicator> built_;
  std::vector<Communicator*> communicators_;
  std::map<bool, std::vector<Score>> system_scores_;
};

}  // namespace

void fit_collectives(const std::vector<CollectiveRun>& runs, Catalogue& catalogue, Fits& fits) {
  std::map<std::string, std::vector<const CollectiveRun*>> by_calibration;
  for (const CollectiveRun& run : runs) by_calibration[fits.of(catalogue, run.gpu).name].push_back(&run);
  for (auto& [name, own] : by_calibration)
    CollectiveFit(std::move(own), catalogue, fits.calibrations.at(name)).run(fits);
}

}  // namespace xhs::runtime
