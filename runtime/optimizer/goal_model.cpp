#include "runtime/optimizer/goal_model.h"

#include <algorithm>

#include "ir/support/interrupt.h"
#include "runtime/optimizer/worlds.h"

namespace xhs::runtime {
namespace {

/// The errors that a surface may leave: next to none where evaluations are cheap, and otherwise far less than a
/// simulation's own.
constexpr double kExact = 1e-9;
constexpr double kGoodEnough = 2e-3;
/// A design of so few instances is bound in about the time that its goals take.
constexpr std::size_t kFewInstances = 16;

double largest(const std::vector<double>& errors) { return errors.empty() ? 0 : std::ranges::max(errors); }

/// A share that differs for each probe and variable. The first two probes are opposite corners.
double spread_out(std::size_t probe, std::size_t variable) {
  if (probe < 2) return static_cast<double>(probe);
  return std::ldexp(static_cast<double>(scramble(mix(probe, variable)) >> 11), -53);
}

}  // namespace

GoalModel::GoalModel(const Space& space, const Outcome& design, RunCache& runs, std::span<const Belief> beliefs,
                     std::size_t worlds, double effort)
    : space_(space),
      beliefs_(beliefs),
      design_(space, design, runs),
      read_(beliefs.size()),
      simulated_(beliefs.size()) {
  Variation likeliest(design_, {});
  inputs_ = Surface({likeliest_of(beliefs), likeliest.measure()});
  if (!is_known()) return;
  for (std::size_t input = 0; input < beliefs.size(); ++input)
    read_[input] = varies(beliefs[input]) && likeliest.reads(*space.uncertain[input]);
  const std::size_t instances = likeliest.evaluator().instances().size();
  const std::vector<double> of_errors = fit_errors(likeliest);
  const std::vector<double> of_inputs = fit_inputs(instances <= kFewInstances);
  const std::vector<double> of_joins = fit_joins();
  misfit_ = std::max({of_errors.front(), of_inputs.front(), of_joins.front()});

  const bool misfits = largest(of_inputs) > kExact || std::max(largest(of_errors), largest(of_joins)) > kGoodEnough;
  const bool binds_each = std::ranges::count(read_, true) > 0;
  const double work = static_cast<double>(worlds) * (binds_each ? static_cast<double>(instances + 1) : 1);
  exact_ = misfits && design_.simulations() == 0 && work <= effort;
}

Measures GoalModel::evaluate(std::vector<double> world, std::span<const double> errors, Measures* with) {
  heed_interrupt();
  Variation variation(design_, std::move(world));
  Measures measures = variation.measure();
  if (with != nullptr) *with = variation.measure(errors);
  for (std::size_t input = 0; input < beliefs_.size(); ++input)
    read_[input] = read_[input] || (varies(beliefs_[input]) && variation.reads(*space_.uncertain[input]));
  return measures;
}

void GoalModel::add_knot(std::size_t input, double figure) {
  figure = beliefs_[input].snapped(figure);
  if (inputs_.has_knot(input, figure)) return;
  std::vector<double> world = inputs_.centre().at;
  world[input] = figure;
  const Count before = design_.simulations();
  inputs_.add_knot(input, figure, evaluate(std::move(world)));
  if (design_.simulations() > before) simulated_[input] = true;
}

/// Prices enter most goals linearly on some scale, so one knot for each is tried first.
std::vector<double> GoalModel::fit_inputs(bool thorough) {
  constexpr int kKnotsOnEachSide = 4;
  constexpr int kSimulatedOnEachSide = 2;
  const auto add_knots = [&](bool all) {
    for (std::size_t input = 0; input < beliefs_.size(); ++input) {
      const auto [sort, low, likeliest, high] = beliefs_[input];
      if (!read_[input]) continue;
      add_knot(input, likeliest - low > high - likeliest ? low : high);
      for (Count place = 0; sort == Belief::Sort::List && real(place) <= high; ++place) add_knot(input, real(place));
      const int each_side = simulated_[input] ? kSimulatedOnEachSide : kKnotsOnEachSide;
      for (int step = 1; all && step <= each_side; ++step) {
        for (const double end : {low, high}) add_knot(input, std::lerp(likeliest, end, ratio(step, each_side)));
      }
    }
  };
  // An input may be read only once another has moved.
  for (std::vector<bool> known; known != read_;) {
    known = read_;
    add_knots(false);
  }
  if (std::ranges::count(read_, true) == 0) return inputs_.fit({});
  const bool cheap = design_.simulations() == 0;
  constexpr std::size_t kManyProbes = 16;
  const std::size_t probes = thorough && cheap ? kManyProbes : 2;
  for (std::size_t probe = 0; probe < probes; ++probe) {
    // The corners lie a little inside, so that they fall on no knot.
    constexpr double kInside = 0.02;
    Surface::Sample& sample = probes_.emplace_back();
    Surface::Sample& erring = probes_with_errors_.emplace_back();
    for (std::size_t input = 0; input < beliefs_.size(); ++input) {
      const Belief& belief = beliefs_[input];
      const double share = std::clamp(spread_out(probe, input), kInside, 1 - kInside);
      sample.at.push_back(belief.snapped(std::lerp(belief.low, belief.high, share)));
    }
    for (std::size_t error = 0; error < errors().size(); ++error)
      erring.at.push_back((probe + error) % 2 == 0 ? 1 : -1);
    sample.measures = evaluate(sample.at, erring.at, &erring.measures);
  }
  std::vector<double> left = inputs_.fit(probes_);
  if (largest(left) <= (cheap ? kExact : kGoodEnough)) return left;
  add_knots(true);
  return inputs_.fit(probes_);
}

std::vector<double> GoalModel::fit_errors(Variation& likeliest) {
  constexpr std::size_t kProbes = 4;
  constexpr double kFurthest = 4;  // standard deviations
  constexpr double kProbed = 1.7;
  constexpr int kKnotsOnEachSide = 8;
  const std::size_t count = errors().size();
  errors_ = Surface({std::vector<double>(count), inputs_.centre().measures});
  std::vector<Surface::Sample> probes(count > 0 ? kProbes : 0);
  for (std::size_t probe = 0; probe < probes.size(); ++probe) {
    for (std::size_t error = 0; error < count; ++error)
      probes[probe].at.push_back(std::lerp(-kProbed, kProbed, spread_out(probe, error)));
    probes[probe].measures = likeliest.measure(probes[probe].at);
  }
  const auto add_knots = [&](int each_side) {
    for (std::size_t error = 0; error < count; ++error) {
      for (int step = -each_side; step <= each_side; ++step) {
        std::vector<double> at(count);
        at[error] = kFurthest * ratio(step, each_side);
        if (!errors_.has_knot(error, at[error])) errors_.add_knot(error, at[error], likeliest.measure(at));
      }
    }
    return errors_.fit(probes);
  };
  const std::vector<double> left = add_knots(1);
  return largest(left) <= kExact ? left : add_knots(kKnotsOnEachSide);
}

std::vector<double> GoalModel::fit_joins() {
  const Measures& centre = inputs_.centre().measures;
  std::vector<double> least(centre.size(), kForever.value);
  joins_.assign(centre.size(), Scale::Linear);
  for (const Scale scale : kScales) {
    std::vector<double> misses(centre.size());
    for (std::size_t probe = 0; probe < probes_.size(); ++probe) {
      const Measures& without = probes_[probe].measures;
      const auto& [errors, with] = probes_with_errors_[probe];
      errors_.predict(errors, off_);
      for (std::size_t i = 0; !without.empty() && i < with.size(); ++i) {
        const double joined = moved_on(
            scale, centre[i], distance_on(scale, centre[i], without[i]) + distance_on(scale, centre[i], off_[i]));
        const double miss = about(joined, with[i]) ? 0 : std::abs(joined / with[i] - 1);
        misses[i] = std::isnan(miss) ? kForever.value : std::max(misses[i], miss);
      }
    }
    for (std::size_t i = 0; i < centre.size(); ++i) {
      if (misses[i] < least[i]) joins_[i] = scale;
      least[i] = std::min(least[i], misses[i]);
    }
  }
  return least;
}

bool GoalModel::predict(std::span<const double> inputs, std::span<const double> errors, Measures& without,
                        Measures& with) {
  const Measures& centre = inputs_.centre().measures;
  bool exists = true;
  if (exact_) {
    heed_interrupt();
    if (latest_ == nullptr || !std::ranges::equal(latest_->evaluator().point().world, inputs))
      latest_ = std::make_unique<Variation>(design_, std::vector(inputs.begin(), inputs.end()));
    without = latest_->measure();
    with = errors.empty() ? without : latest_->measure(errors);
    exists = !with.empty();
    if (without.empty()) without = centre;
    if (with.empty()) with = without;
  } else {
    exists = inputs_.predict(inputs, without);
    with = without;
    if (!errors.empty()) exists &= errors_.predict(errors, off_);
    for (std::size_t i = 0; !errors.empty() && i < centre.size(); ++i) {
      if (off_[i] == centre[i]) continue;
      const Scale join = joins_[i];
      with[i] = without[i] == centre[i]
                    ? off_[i]
                    : moved_on(join, centre[i],
                               distance_on(join, centre[i], without[i]) + distance_on(join, centre[i], off_[i]));
    }
  }
  for (std::size_t side = space_.goals.size(); exists && side < with.size(); side += 2)
    exists = at_most(with[side], with[side + 1]);
  return exists;
}

}  // namespace xhs::runtime
