#include "runtime/optimizer/variation.h"

#include "ir/results/table.h"
#include "ir/support/text.h"
#include "runtime/optimizer/worlds.h"
#include "runtime/workloads/serving/evidence.h"

namespace xhs::runtime {
namespace {

/// An interval that holds four values in five reaches so many standard deviations to each side.
constexpr double kDeviationsInInterval = 1.2815515655446004;

Point in_world(Point point, std::vector<double> world) {
  point.world = std::move(world);
  return point;
}

/// The standard deviation of the logarithm of a result; 0 if it has no interval.
double deviation_of(const AnyResults& results, std::string_view name, double value) {
  const Interval* interval = find_named(common(results).interval, name);
  if (interval == nullptr || interval->low <= 0 || value <= interval->low) return 0;
  return std::log(value / interval->low) / kDeviationsInInterval;
}

/// The capacity of a service over the rate that it is given, and the standard deviation of its logarithm.
struct Capacity {
  double over_load = 1;
  double deviation = 0;
};

std::optional<Capacity> capacity_of(const AnyResults& results) {
  const auto* served = std::get_if<ServingResults>(&results);
  const Interval* headroom = served != nullptr ? find_named(served->interval, "headroom") : nullptr;
  if (headroom == nullptr) return std::nullopt;
  const double over_load = 1 + served->headroom.value_or(0);
  return Capacity{over_load, std::log(over_load / (1 + headroom->low)) / kDeviationsInInterval};
}

double deviation_of_pace(const AnyResults& results) {
  if (capacity_of(results)) return 0;
  const auto* served = std::get_if<ServingResults>(&results);
  return served != nullptr ? deviation_of(results, "tokens_per_s", served->tokens_per_s.value)
                           : deviation_of(results, "time", common(results).time.value);
}

/// `training of llama3_70b on h100_sxm under megatron`
std::string subject_of(passes::Binding& binding, Object& workload, const AnyResults& results) {
  const AnyWorkload& inputs = bind_workload(workload);
  const bool on_cpus_too = std::holds_alternative<TasksWorkload>(inputs);
  std::vector<std::string> devices;
  for (const Stock& kind : inventory(binding.built_system().root, common(inputs), on_cpus_too))
    devices.push_back(kind.part->name);
  std::ranges::sort(devices);
  devices.erase(std::ranges::unique(devices).begin(), devices.end());
  const std::string work = std::visit(
      [](const auto& own) {
        if constexpr (requires { own.model.name; }) {
          return text("{} of {}", own.kName, own.model.name);
        } else {
          return own.name;
        }
      },
      inputs);
  const std::optional<std::string>& software = common(results).pricing.software;
  return text("{} on {}{}", work, join(devices, ", ", " and "),
              software && *software != generic_software().name ? " under " + *software : "");
}

/// Two figures, of which the first is at most the second exactly if the condition holds.
std::pair<double, double> sides_of(Evaluator& evaluator, const Expr& condition, const Scope* scope) {
  if (condition.op == Op::Binary && (condition.name.starts_with('<') || condition.name.starts_with('>'))) {
    const Value left = evaluator.evaluate(*condition.operands[0], scope);
    const Value right = evaluator.evaluate(*condition.operands[1], scope);
    const bool strict = !condition.name.ends_with('=');
    if (left.number() != nullptr && right.number() != nullptr && !(strict && equal(left, right))) {
      const std::pair sides(left.number()->value, right.number()->value);
      return condition.name.starts_with('<') ? sides : std::pair(sides.second, sides.first);
    }
  }
  return {evaluator.holds(condition, scope) ? 0 : 1, 0.5};
}

double excess_of(std::pair<double, double> sides) {
  return (sides.first - sides.second) / (sides.second != 0 ? std::abs(sides.second) : 1);
}

/// Those of the top level, of the portfolio, and with `hardware`, of the machine's parts.
void for_each_requirement(passes::Binding& binding, bool hardware, const Evaluator::StatementVisit& visit) {
  Evaluator& evaluator = binding.evaluator();
  evaluator.statements(binding.space().requirements, nullptr, Statement::Sort::Require, visit);
  for (const Global* workload : binding.space().portfolio)
    evaluator.statements(*evaluator.global(*workload).object(), Statement::Sort::Require, visit);
  if (!hardware || binding.system() == nullptr) return;
  for (Object* instance : instances_in(*binding.system()))
    instance->home->statements(*instance, Statement::Sort::Require, visit);
}

/// The sum of the excesses of the requirements that need no results; infinite if the design has no value.
double shortfall_in(const Space& space, Point point) {
  passes::Binding binding(space, std::move(point));
  double sum = 0;
  const auto add = [&](const Statement& requirement, const Scope* scope) {
    for (const Expr* condition : passes::conjuncts(*requirement.operands[0])) {
      try {
        const std::pair sides = sides_of(binding.evaluator(), *condition, scope);
        if (!at_most(sides.first, sides.second)) sum += excess_of(sides);
      } catch (const NeedsResults&) {
        continue;
      }
    }
  };
  Diagnostics faults;
  return attempt(faults, [&] { for_each_requirement(binding, true, add); }) ? sum : kForever.value;
}

bool fails_only_requirements(const Outcome& outcome) {
  return std::ranges::all_of(outcome.diagnostics.all(),
                             [](const Diagnostic& fault) { return !fault.error() || fault.code == Code::Requirement; });
}

}  // namespace

VariedDesign::VariedDesign(const Space& space, const Outcome& likeliest, RunCache& runs)
    : space_(space), likeliest_(likeliest), runs_(runs) {
  for (std::size_t i = 0; !space.uncertain.empty() && i < space.expressions.size(); ++i) {
    const Expr& expr = space.expressions[i];
    reads_baseline_ |= expr.name == "speedup" || (expr.global != nullptr && expr.global == space.baseline);
    reads_prices_of_tokens_ |= expr.name.starts_with("cost_per_million");
  }
}

Variation::Variation(VariedDesign& design, std::vector<double> world)
    : Binding(design.space_, in_world(design.likeliest_.point, std::move(world))),
      design_(design),
      precedent_(&design.likeliest_) {
  evaluator().set_tentative(true);  // so that no value that depends on results outlives its errors
  Diagnostics faults;
  const auto prepare = [&] {
    if (!space().uncertain.empty()) find_precedent();
    if (precedent_ != nullptr) list_conditions();
  };
  if (!attempt(faults, prepare)) precedent_ = nullptr;
}

Hash Variation::hash_of_all_but_prices() {
  const auto of_design = [&](Binding& binding) {
    if (binding.system() == nullptr) return Hash{0};
    const Part& root = binding.built_system().root;
    Hash hash = hash_of_performance(binding.built_system());
    for (const Global* workload : space().portfolio) {
      const AnyWorkload& inputs = binding.workload(*workload);
      hash = mix(hash, content_hash(inputs));
      for (const DataFile& file : data_files(*binding.evaluator().global(*workload).object()))
        hash = mix_text(hash, file.path);
      // The results do not say which devices a job was given, so on unequal ones its share of a price is not known.
      if (design_.reads_prices_of_tokens_ && std::holds_alternative<TogetherWorkload>(inputs) &&
          inventory(root, common(inputs)).size() > 1)
        hash = mix(hash, content_hash(root));
    }
    return hash;
  };
  Hash hash = of_design(*this);
  if (!design_.reads_baseline_ || space().portfolio.empty()) return hash;
  try {
    Binding baseline(space(), baseline_point());
    return mix(hash, of_design(baseline));
  } catch (const NeedsResults&) {
    for (const double figure : evaluator().point().world) hash = mix_real(hash, figure);
    return hash;
  }
}

void Variation::find_precedent() {
  const bool first = design_.precedents_.empty();
  const Hash hash = hash_of_all_but_prices();
  const auto [entry, added] = design_.precedents_.try_emplace(hash);
  if (first) {
    entry->second = {std::shared_ptr<const Outcome>(), &design_.likeliest_};
  } else if (added) {
    Evaluation checked(space(), evaluator().point(), design_.runs_);
    if (!fails_only_requirements(checked.check())) {
      precedent_ = nullptr;
      return;
    }
    if (space().portfolio.empty()) {
      entry->second = {std::shared_ptr<const Outcome>(), &design_.likeliest_};
      return;
    }
    Evaluation simulated(space(), evaluator().point(), design_.runs_);
    simulated.withhold_advice();
    simulated.relax();
    Outcome outcome = simulated.simulate();
    ++design_.simulations_;
    if (outcome.workloads.size() == space().portfolio.size())
      entry->second = std::make_shared<const Outcome>(std::move(outcome));
  }
  precedent_ = entry->second.get();
}

/// Without uncertain inputs, only results can change whether one holds.
void Variation::list_conditions() {
  const bool all = !space().uncertain.empty();
  for_each_requirement(*this, all, [&](const Statement& requirement, const Scope* scope) {
    for (const Expr* condition : passes::conjuncts(*requirement.operands[0])) {
      if (!all && condition->stage < Stage::Results && scope == nullptr) continue;
      conditions_.push_back({condition, scope});
      if (!design_.measured_ && std::ranges::count(design_.conditions_, condition) == 0)
        design_.conditions_.push_back(condition);
    }
  });
}

/// A condition that stands in a loop or a template is measured where it is furthest from holding.
Measures Variation::measure(std::span<const double> errors) {
  if (precedent_ == nullptr) return {};
  errors_ = errors;
  Measures measures;
  try {
    for (const Goal& goal : space().goals) {
      const Value value = evaluator().evaluate(*goal.value);
      if (value.number() == nullptr) return {};
      measures.push_back(value.number()->value);
    }
    std::vector<std::optional<std::pair<double, double>>> worst(design_.conditions_.size());
    for (const auto& [expr, scope] : conditions_) {
      const std::pair sides = sides_of(evaluator(), *expr, scope);
      const auto known = std::ranges::find(design_.conditions_, expr);
      if (known == design_.conditions_.end()) {
        if (!at_most(sides.first, sides.second)) return {};
        continue;
      }
      std::optional<std::pair<double, double>>& own = worst[known - design_.conditions_.begin()];
      if (!own || excess_of(sides) > excess_of(*own)) own = sides;
    }
    for (const auto& sides : worst) {
      const auto [lesser, greater] = sides.value_or(std::pair(0.0, 0.5));
      measures.insert(measures.end(), {lesser, greater});
    }
    for (const Global* workload : space().portfolio) {
      const AnyResults* likeliest = design_.likeliest_.results_of(workload->name);
      if (likeliest == nullptr || !capacity_of(*likeliest)) continue;
      measures.insert(measures.end(), {1, capacity_over_load(*evaluator().global(*workload).object(),
                                                             *precedent_->results_of(workload->name))});
    }
  } catch (const Failure&) {
    return {};
  }
  design_.measured_ = true;
  return measures;
}

const Global* Variation::declaration_of(Object& workload) {
  const auto found = std::ranges::find_if(
      space().portfolio, [&](const Global* own) { return evaluator().global(*own).object() == &workload; });
  return found != space().portfolio.end() ? *found : nullptr;
}

double Variation::error_of(const ErrorSource& source, const std::function<std::string()>& subject) {
  const auto known = std::ranges::find_if(design_.errors_, [&](const ErrorSource& own) {
    return own.workload == source.workload && own.of_memory == source.of_memory &&
           own.of_baseline == source.of_baseline;
  });
  const auto place = static_cast<std::size_t>(known - design_.errors_.begin());
  if (known == design_.errors_.end() && !design_.measured_)
    design_.errors_.emplace_back(source).subject = (source.of_memory ? "the memory for " : "") + subject();
  return place < errors_.size() ? errors_[place] : 0;
}

double Variation::capacity_over_load(Object& workload, const AnyResults& results) {
  const auto [over_load, deviation] = capacity_of(results).value_or(Capacity{});
  if (deviation == 0) return over_load;
  return over_load *
         std::exp(-deviation * error_of({workload.name()}, [&] { return subject_of(*this, workload, results); }));
}

/// The baseline has an error too, which is the design's own if they are siblings.
double Variation::speedup(const Global& workload, double own_error, Location at) {
  const auto own = std::ranges::find(precedent_->workloads, workload.name, &WorkloadOutcome::name);
  if (!own->speedup) fail(Code::Range, at, own->no_speedup.value_or("there is no speedup"));
  const double baseline_error = error_of({.workload = workload.name, .of_baseline = true}, [&] {
    Evaluation design(space(), evaluator().point(), design_.runs_);
    Evaluation& baseline = design.baseline();
    const AnyResults& results = baseline.run(workload).results;
    design_.baseline_spreads_[workload.name] = deviation_of_pace(results);
    return subject_of(baseline, *baseline.evaluator().global(workload).object(), results);
  });
  return *own->speedup * std::exp(design_.baseline_spreads_[workload.name] * baseline_error -
                                  deviation_of_pace(*own->results) * own_error);
}

/// What a service's devices cost here, over what they cost where it was simulated.
double Variation::repricing(const Global& workload) {
  if (const auto known = repricings_.find(&workload); known != repricings_.end()) return known->second;
  const auto spending_in = [&](Binding& binding) {
    return Machine(binding.built_system(), common(this->workload(workload))).spending();
  };
  const auto [before, added] = design_.spendings_.try_emplace({precedent_, workload.name});
  if (added) {
    Binding simulated(space(), precedent_->point);
    before->second = spending_in(simulated);
  }
  return repricings_[&workload] = before->second > Spending{} ? spending_in(*this) / before->second : 1;
}

Value Variation::result(Object& workload, std::string_view name, Location at) {
  const Global* declared = declaration_of(workload);
  const AnyResults* results = declared != nullptr ? precedent_->results_of(declared->name) : nullptr;
  if (results == nullptr) {
    std::shared_ptr<const Run>& run = other_runs_[&workload];
    if (run == nullptr) run = design_.runs_.run(*this, workload);
    results = &run->results;
  }
  const auto error = [&](bool of_memory) {
    return error_of({workload.name(), of_memory}, [&] { return subject_of(*this, workload, *results); });
  };
  if (name == "speedup" && declared != nullptr) return speedup(*declared, error(false), at);
  Value value = result_named(*results, name).value_or(Value());
  if (value.none()) fail(Code::UnknownField, at, text("`{}` has no result `{}`", workload.name(), name));
  if (value.number() == nullptr) return value;
  Number figure = *value.number();
  if (capacity_of(*results) && serving::follows_load(name)) {
    const double served = std::min(1.0, capacity_over_load(workload, *results));
    figure.value *= is_rate(name) ? served : 1 / served;
  } else if (const double deviation = deviation_of(*results, name, figure.value); deviation > 0) {
    figure.value *= std::exp((is_rate(name) ? -deviation : deviation) * error(name == "peak_memory"));
  }
  if (declared != nullptr && !space().uncertain.empty() && name.starts_with("cost_per_million"))
    figure.value *= repricing(*declared);
  return figure;
}

/// It moves each input to the end at which the requirements come nearer to holding.
bool could_be_legal(const Space& space, const Outcome& illegal) {
  if (space.uncertain.empty() || space.goals.empty() || !fails_only_requirements(illegal)) return false;
  const std::vector<Belief> beliefs = beliefs_of(space);
  std::vector<double> world = likeliest_of(beliefs);
  double least = shortfall_in(space, in_world(illegal.point, world));
  const auto all_at = [&](double Belief::* end) {
    std::vector<double> corner;
    corner.reserve(beliefs.size());
    for (const Belief& belief : beliefs) corner.push_back(belief.*end);
    return shortfall_in(space, in_world(illegal.point, std::move(corner)));
  };
  const auto is_list = [](const Belief& belief) { return belief.sort == Belief::Sort::List; };
  if (std::ranges::none_of(beliefs, is_list) && all_at(&Belief::low) == least && all_at(&Belief::high) == least)
    return false;
  for (std::size_t input = 0; input < beliefs.size() && least > 0; ++input) {
    const Belief& belief = beliefs[input];
    const Count steps = is_list(belief) ? std::llround(belief.high) : 1;
    for (Count step = 0; varies(belief) && step <= steps && least > 0; ++step) {
      std::vector<double> trial = world;
      trial[input] = belief.snapped(std::lerp(belief.low, belief.high, ratio(step, steps)));
      if (const double own = shortfall_in(space, in_world(illegal.point, trial)); own < least) {
        least = own;
        world = std::move(trial);
      }
    }
  }
  return least == 0;
}

}  // namespace xhs::runtime
