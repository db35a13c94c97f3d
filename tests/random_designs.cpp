// The laws of whole runs, on random designs. XHS_DESIGNS=FIRST..END tries those seeds in place of the usual few.
#include <cstdlib>

#include "tests/support/designs.h"

namespace xhs::test {
namespace {

using namespace runtime;

constexpr double kSlack = 1.01;

/// A collective of one rank takes no time.
double ratio_of(const std::optional<Time>& pace, Time other) {
  return pace == other ? 1 : pace.value_or(kForever) / other;
}

class Trial {
 public:
  explicit Trial(int seed)
      : seed_(seed), dice_(seed), design_(random_design(dice_)), system_(design_.sized(design_.size)) {}

  void check_laws() {
    const std::optional<Time> usual = pace(system_, design_.fault, {}, true);
    INFO("seed " << seed_ << '\n' << design_.spec(system_, design_.fault));
    CHECK(usual.has_value());
    if (!usual) return;
    usual_ = *usual;

    const double factor = dice_.among({1.2, 2.0});
    const std::pair<const char*, Boost> boosts[] = {{"more FLOP/s", {.flops = factor}},
                                                    {"more memory bandwidth", {.memory_bandwidth = factor}},
                                                    {"more memory", {.memory_capacity = factor}},
                                                    {"faster links", {.links = {factor, factor, factor}}}};
    const auto& [resource, boost] = boosts[dice_.between(0, 3)];
    no_worse(resource, pace(system_, design_.fault, boost), usual_);
    if (!design_.with_link.empty()) no_worse("one more link", pace(design_.with_link, design_.fault), usual_);
    if (!design_.looser.empty()) no_worse("a looser limit", pace(system_, with_fault(design_.looser)), usual_);
    if (!design_.pins.empty()) {
      const std::string& pin = design_.pins[dice_.between(0, static_cast<int>(design_.pins.size()) - 1)];
      if (const std::optional<Time> pinned = pace(system_, with_fault(pin))) no_worse("no " + pin, usual_, *pinned);
    }
    // A collective takes all devices, so with more of them it is another job.
    if (design_.kind == "collective") return;
    if (design_.larger_size > 0)
      no_worse("more devices", pace(design_.sized(design_.larger_size), design_.fault), usual_);
    if (!design_.reordered.empty()) alike("the order of parts", pace(design_.reordered, ""));
    if (!design_.fault.empty()) check_fault();
  }

 private:
  std::string with_fault(const std::string& fields) const {
    return design_.fault.empty() ? fields : design_.fault + "; " + fields;
  }

  void check_fault() {
    no_worse("no fault", pace(system_, ""), usual_);
    if (design_.per_server == 0 || design_.size < 2) return;
    const std::size_t index = design_.fault.rfind('[') + 1;
    const int in_last_server = std::stoi(design_.fault.substr(index)) + design_.per_server * (design_.size - 1);
    alike("the place of a fault", pace(system_, text("{}{}]", design_.fault.substr(0, index), in_last_server)));
    const std::string whole_server = text("failed = ({})[0..<{}]", design_.devices, design_.per_server);
    if (const std::optional<Time> without = pace(system_, whole_server))
      no_worse("the rest of a faulty server", usual_, *without);
  }

  void no_worse(const std::string& gain, const std::optional<Time>& with, Time without) const {
    const double slowdown = ratio_of(with, without);
    INFO("law: " << design_.kind << " is no worse for " << gain);
    CHECK(slowdown <= kSlack);
  }

  void alike(const std::string& change, const std::optional<Time>& other) const {
    const double ratio = ratio_of(other, usual_);
    INFO("law: " << design_.kind << " does not depend on " << change);
    CHECK(std::max(ratio, 1 / ratio) <= kSlack);
  }

  /// Nothing if the design is refused.
  std::optional<Time> pace(const std::string& system, const std::string& fields, const Boost& boost = {},
                           bool must_run = false) const {
    Bound bound(design_.spec(system, fields), {.boost = boost});
    const Outcome outcome = bound.design.simulate();
    if (!outcome.feasible()) {
      if (must_run) UNSCOPED_INFO(rendered(outcome.diagnostics));
      return std::nullopt;
    }
    check_physics(bound);
    return pace_of(bound.results());
  }

  void check_physics(Bound& bound) const {
    const AnyResults& results = bound.results();
    const Results& all = common(results);
    INFO("law: " << design_.kind << " keeps to its limits");
    for (const auto& [resource, share] : all.utilisation) CHECK(share <= 1 + 1e-6);
    if (const auto* training = std::get_if<TrainingResults>(&results)) CHECK(training->mfu <= 1);
    if (const auto* tasks = std::get_if<TasksResults>(&results))
      CHECK(at_most(tasks->lower_bound.value, all.time.value));
    if (const auto* lu = std::get_if<SparseLuResults>(&results)) CHECK(at_most(lu->lower_bound.value, all.time.value));
    Bytes roomiest;
    for (const Stock& kind : inventory(bound.design.built_system().root, {}, true))
      roomiest = std::max(roomiest, kind.device.capacity);
    CHECK(all.peak_memory.value_or(Bytes{}).value <= roomiest.value * bound.runs.options().boost.memory_capacity);
  }

  int seed_;
  Dice dice_;
  RandomDesign design_;
  std::string system_;
  Time usual_;
};

TEST_CASE("random designs keep the laws") {
  const char* asked = std::getenv("XHS_DESIGNS");
  const std::vector<std::string> range = split(asked != nullptr ? asked : "0..40", '.');
  for (int seed = std::stoi(range.front()); seed < std::stoi(range.back()); ++seed) Trial(seed).check_laws();
}

TEST_CASE("designs at the edges keep the laws") {
  // A spare link beside a fabric, sites that a plan cannot fill, two fabrics that are wider than a server's own,
  // and a best plan whose estimate is 5% too high.
  for (const int seed : {52, 86, 329, 370, 1968, 1735}) Trial(seed).check_laws();
}

}  // namespace
}  // namespace xhs::test
