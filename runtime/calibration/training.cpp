// Fitting training runs: every framework's speeds together with every GPU's sustained rate, then each framework's
// memory.
#include <bit>

#include "ir/support/text.h"
#include "runtime/calibration/fits.h"
#include "runtime/calibration/least_squares.h"
#include "runtime/workloads/training/step.h"

namespace xhs::runtime {
namespace {

using S = Software;

/// An overlap that a profile sets to 0, and a ceiling that it leaves out, are not fitted: the framework has none.
constexpr Fitted<S> kSpeeds[] = {{&S::gemm_speed, 0.05},
                                 {&S::narrow_speed, 0.1},
                                 {&S::expert_speed, 0.3},
                                 {&S::attention_speed, 0.3},
                                 {&S::collective_speed, 0.3, 1.25},
                                 {&S::elementwise_passes, 0.5},
                                 {&S::quantize_share, 0.7},
                                 {&S::score_passes, 0.3},
                                 {&S::routing_passes, 0.5},
                                 {&S::layer_overhead, 0.7},
                                 {&S::step_overhead, 1},
                                 {&S::routing_overhead, 1.2},
                                 {&S::attention_ceiling, 1, 1e18},
                                 {&S::overlap_cost, 0.5, 1},
                                 {&S::tp_overlap, 0.5, 1, 0.01},
                                 {&S::cp_overlap, 0.3, 1, 0.01},
                                 {&S::ep_overlap, 0.7, 1, 0.01},
                                 {&S::dp_overlap, 0.2, 1, 0.01},
                                 {&S::pp_overlap, 0.5, 1, 0.01}};
constexpr Fitted<S> kMemory[] = {
    {&S::activation_factor, 0.3}, {&S::logit_bytes, 0.5}, {&S::fragmentation, 0.7, 1}, {&S::workspace, 0.5}};

struct Sample {
  const TrainingRun* run = nullptr;
  Job job;
  Plan plan;
  Machine* machine = nullptr;
  Placement* placement = nullptr;
  Software* software = nullptr;
  Calibration* calibration = nullptr;
  double correction = 1;  ///< simulated over estimated
  int fold = -1;          ///< -1 if its group cannot be left out

  bool sparse() const { return job.model.experts > 0; }
  Bytes capacity() const { return placement->kinds()[0]->capacity; }

  /// The testbed keeps the sustained rate that it was made with; a change to it is the same as one to the speeds.
  Estimator estimator() {
    const double sustained = calibration->sustained / placement->calibration().sustained;
    job.software = *software;
    job.software.flash_attention = run->flash_attention.value_or(software->flash_attention);
    job.software.gemm_speed *= sustained;
    job.software.attention_speed *= sustained;
    return {job, *placement};
  }
  Time estimated() { return estimator().step_time(plan); }
  Time simulated() {
    Estimator own = estimator();
    return simulate_step(own, plan).time;
  }
  Bytes memory() { return estimator().fit(plan).peak; }
};

class TrainingFit {
 public:
  TrainingFit(const std::vector<TrainingRun>& runs, Catalogue& catalogue, Fits& fits)
      : catalogue_(catalogue), fits_(fits) {
    for (const TrainingRun& run : runs) add(run);
  }

  void run() {
    const auto timed = [](const Sample& sample) { return sample.run->time.value > 0; };
    cross_validate(
        timed, [&](const std::vector<int>& rows) { fit_times(rows); },
        [&](Sample& sample) {
          score(sample, sample.sparse() ? "moe_step" : "dense_step")
              .add(relative_error(sample.simulated().value, sample.run->time.value));
        });
    cross_validate(
        [](const Sample&) { return true; }, [&](const std::vector<int>& rows) { fit_memory(rows); },
        [&](Sample& sample) {
          if (sample.run->peak_memory)
            score(sample, "peak_memory").add(relative_error(sample.memory().value, sample.run->peak_memory->value));
          score(sample, "fits").add((sample.memory() > sample.capacity()) != sample.run->out_of_memory ? 1 : 0);
        });
    for (auto& [key, found] : scores_) {
      Software& software = fits_.software.at(found.subject);
      if (found.measure == "dense_step") software.step_error = found.stated();
      if (found.measure == "moe_step") software.moe_error = found.stated();
      if (found.measure == "peak_memory") software.memory_error = found.stated();
      fits_.scores.push_back(std::move(found));
    }
  }

 private:
  void add(const TrainingRun& run) {
    Sample sample{&run,
                  {run.model, run.sequence, run.global_batch, find_dtype(run.precision)},
                  {.tp = run.tp,
                   .cp = run.cp,
                   .ep = run.ep,
                   .micro_batch = run.micro_batch,
                   .sequence_parallel = run.sequence_parallel,
                   .recompute = named<Recompute>(run.recompute),
                   .dp = run.dp,
                   .pp = run.pp,
                   .zero = run.zero,
                   .vp = run.vp,
                   .schedule = run.vp > 1 ? Schedule::Interleaved : Schedule::OneFOneB}};

    if (const Device device = catalogue_.device(run.gpu);
        !device.has(sample.job.precision) || device.capacity.value == 0) {
      fail(Code::DataFile, run.at,
           text("this row is in {}, but `{}` has {}", run.precision, run.gpu,
                device.capacity.value > 0 ? device.dtypes() : "no `memory`"));
    }
    const auto [profile, added] = fits_.software.try_emplace(run.software);
    if (added) {
      Software fresh = generic_software();
      fresh.flash_attention = run.flash_attention.value_or(true);
      profile->second = catalogue_.software(run.software).value_or(fresh);
      profile->second.name = run.software;
    }
    sample.software = &profile->second;
    sample.job.software = profile->second;
    if (const std::optional<Flaw> flaw = find_flaw(sample.job, sample.plan, run.gpus))
      fail(Code::DataFile, run.at, flaw->message);
    sample.calibration = &fits_.of(catalogue_, run.gpu);
    // A job that divides into powers of two is placed on so many GPUs of each domain.
    const auto even = static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(run.domain)));
    sample.machine = &catalogue_.machine(
        {run.gpu, run.gpus, run.gpus % even == 0 && run.gpus % run.domain != 0 ? even : run.domain, run.nic});
    const auto [placement, fresh] =
        placements_.try_emplace({sample.machine, sample.job.precision}, *sample.machine, sample.job.precision);
    if (fresh) sample.machine->recalibrate(*sample.calibration);
    sample.placement = &placement->second;
    samples_.push_back(std::move(sample));
  }

  Score& score(const Sample& sample, const std::string& measure) {
    return scores_
        .try_emplace({sample.run->software, measure}, sample.run->software, measure,
                     groups_[{sample.software, sample.sparse()}])
        .first->second;
  }

  /// A framework's dense runs, and its sparse ones, are grouped by model if it has three, or else by GPU count. Each
  /// fold leaves out one group of every framework. The last fit is on all rows.
  void cross_validate(const std::function<bool(const Sample&)>& counts,
                      const std::function<void(const std::vector<int>&)>& solve,
                      const std::function<void(Sample&)>& judge) {
    constexpr int kMostFolds = 10;
    std::map<std::pair<const Software*, bool>, std::vector<Sample*>> families;
    for (Sample& sample : samples_) {
      if (counts(sample)) families[{sample.software, sample.sparse()}].push_back(&sample);
    }
    int all_folds = 0;
    for (const auto& [key, members] : families) {
      std::vector<std::string> models;
      std::vector<Count> sizes;
      for (const Sample* sample : members) {
        models.push_back(sample->job.model.name);
        sizes.push_back(sample->run->gpus);
      }
      int folds = 0;
      std::vector<int> dealt = deal(models, kMostFolds, folds);
      int by_size = 0;
      const std::vector<int> dealt_by_size = deal(sizes, kMostFolds, by_size);
      const bool by_model = folds >= 3 || folds >= by_size;
      if (!by_model) std::tie(dealt, folds) = std::tie(dealt_by_size, by_size);
      groups_[key] = by_model ? "model" : "GPU count";
      for (std::size_t i = 0; i < members.size(); ++i) members[i]->fold = folds > 1 ? dealt[i] : -1;
      all_folds = std::max(all_folds, folds > 1 ? folds : 0);
    }
    const std::map<std::string, Software> profiles = fits_.software;
    const std::map<std::string, Calibration> calibrations = fits_.calibrations;
    for (int fold = 0; fold <= all_folds; ++fold) {
      for (auto& [name, software] : fits_.software) software = profiles.at(name);
      for (auto& [name, calibration] : fits_.calibrations) calibration = calibrations.at(name);
      std::vector<int> rows;
      for (int row = 0; row < count_of(samples_); ++row) {
        if (counts(samples_[row]) && samples_[row].fold != fold) rows.push_back(row);
      }
      solve(rows);
      for (Sample& sample : samples_) {
        if (counts(sample) && sample.fold == fold) judge(sample);
      }
    }
  }

  /// Sets the parameters of each framework that `counts` a run of to the generic ones, and lists them.
  std::vector<Unknown> unknowns_of(std::span<const Fitted<S>> parameters,
                                   const std::function<bool(const Sample&)>& counts) {
    constexpr FlopRate kUsualCeiling{500e12};
    Software generic = generic_software();
    generic.attention_ceiling = kUsualCeiling;
    std::vector<Unknown> unknowns;
    for (auto& [name, profile] : fits_.software) {
      Software* software = &profile;
      if (std::ranges::none_of(samples_,
                               [&](const Sample& sample) { return sample.software == software && counts(sample); }))
        continue;
      for (const Fitted<S>& parameter : parameters) {
        const double* stated = parameter.in(profile);
        const bool lacks_it = stated == nullptr || (*stated == 0 && parameter.high == 1);
        if (lacks_it) continue;
        parameter.copy(generic, profile);
        unknowns.push_back(parameter.unknown_in(profile));
        unknowns.back().touches = [this, software](int row) { return samples_[row].software == software; };
      }
    }
    return unknowns;
  }

  /// The estimator is fitted, since it is quick; between rounds, each run's estimate is corrected to its simulation.
  void fit_times(const std::vector<int>& rows) {
    constexpr double kNoise = 0.06;
    constexpr double kSustainedSpread = 0.08;
    std::vector<Unknown> unknowns =
        unknowns_of(kSpeeds, [](const Sample& sample) { return sample.run->time.value > 0; });
    for (auto& [name, entry] : fits_.calibrations) {
      Calibration* calibration = &entry;
      if (std::ranges::none_of(samples_, [&](const Sample& sample) {
            return sample.calibration == calibration && sample.run->time.value > 0;
          }))
        continue;
      unknowns.push_back({&(calibration->sustained = generic_calibration().sustained), kSustainedSpread, 0.1, 1,
                          [this, calibration](int row) { return samples_[row].calibration == calibration; }});
    }
    std::vector<double> believed;
    believed.reserve(unknowns.size());
    for (const Unknown& unknown : unknowns) believed.push_back(*unknown.value);
    for (const bool corrected : {false, true}) {
      for (const int row : rows)
        samples_[row].correction = corrected ? samples_[row].simulated() / samples_[row].estimated() : 1;
      for (std::size_t i = 0; i < unknowns.size(); ++i) *unknowns[i].value = believed[i];
      fit(
          unknowns, rows,
          [&](int row) {
            return std::log(samples_[row].estimated() * samples_[row].correction / samples_[row].run->time);
          },
          kNoise);
    }
  }

  /// A run without a measured peak still says that it lay on one side of the capacity.
  void fit_memory(const std::vector<int>& rows) {
    constexpr double kNoise = 0.1;
    constexpr double kRoom = 0.95;       // what a run that finished can have used
    constexpr double kRefusalCost = 10;  // refusing a run that was timed is worse than any misfit
    std::vector<Unknown> unknowns = unknowns_of(kMemory, [](const Sample&) { return true; });
    fit(
        unknowns, rows,
        [&](int row) {
          Sample& sample = samples_[row];
          const Bytes memory = sample.memory();
          if (sample.run->out_of_memory) return std::min(0.0, std::log(memory / sample.capacity()));
          const double over = std::max(0.0, std::log(memory / (kRoom * sample.capacity())));
          return (sample.run->peak_memory ? std::log(memory / *sample.run->peak_memory) : 0) +
                 (sample.run->time.value > 0 ? kRefusalCost * over : 0);
        },
        kNoise);
  }

  Catalogue& catalogue_;
  Fits& fits_;
  std::vector<Sample> samples_;
  std::map<std::pair<Machine*, Dtype>, Placement> placements_;
  std::map<std::pair<const Software*, bool>, std::string> groups_;
  std::map<std::pair<std::string, std::string>, Score> scores_;
};

}  // namespace

void fit_training(const std::vector<TrainingRun>& runs, Catalogue& catalogue, Fits& fits) {
  TrainingFit(runs, catalogue, fits).run();
}

}  // namespace xhs::runtime
