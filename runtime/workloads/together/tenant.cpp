#include "runtime/workloads/together/tenant.h"

#include <numeric>

#include "runtime/simulator/contention.h"
#include "runtime/workloads/together/stretch.h"

namespace xhs::runtime::sharing {
namespace {

/// Instances of one template go by their arguments.
std::string name_among(const TogetherWorkload& together, const Workload& job) {
  const auto namesakes =
      std::ranges::count(together.jobs, job.name, [](const auto& other) { return common(other->workload).name; });
  return namesakes > 1 ? job.origin.label : job.name;
}

bool repeats(const AnyWorkload& workload) {
  return std::holds_alternative<TrainingWorkload>(workload) || std::holds_alternative<ServingWorkload>(workload) ||
         std::holds_alternative<RlWorkload>(workload) || std::holds_alternative<HpcgWorkload>(workload) ||
         std::holds_alternative<CgWorkload>(workload);
}

}  // namespace

std::optional<double> Tenure::mean_loan() const {
  if (loans.empty()) return std::nullopt;
  return ratio(std::accumulate(loans.begin(), loans.end(), Count{0}), count_of(loans));
}

Tenant::Tenant(const Request& request, const TogetherWorkload& together, std::size_t place)
    : request_(request),
      requirements_(request.requirements != nullptr ? &request.requirements->of_jobs[place] : nullptr),
      workload_(together.jobs[place]->workload),
      name_(name_among(together, common(workload_))) {
  Workload& own = *std::visit([](Workload& job) { return &job; }, workload_);
  if (!own.failed) own.failed = together.failed;
  if (!own.slow && together.slow) std::tie(own.slow, own.slow_speed) = std::tie(together.slow, together.slow_speed);
  if (!own.on) own.on = together.on;
}

bool Tenant::is_under_load() const {
  const ServingWorkload* served = service();
  return served != nullptr &&
         (!served->rate.empty() || (served->requests && served->recorded_arrivals && !served->concurrency));
}

bool Tenant::is_modest() const {
  const ServingWorkload* served = service();
  return is_under_load() || (served != nullptr && served->concurrency && (served->max_ttft || served->max_tpot));
}

bool Tenant::is_content(const Tenure& tenure) const {
  if (!tenure.run || !tenure.run->carries_load) return false;
  if (const auto* served = std::get_if<ServingResults>(&tenure.run->results)) {
    const auto within = [](Time latency, const std::optional<Time>& limit) {
      return !limit || at_most(latency / *limit, 1);
    };
    const bool keeps_up = served->headroom.value_or(0) >= 0 || served->contended_link == std::nullopt;
    if (!keeps_up || !within(served->ttft_p99, service()->max_ttft) || !within(served->tpot_p99, service()->max_tpot))
      return false;
  }
  return requirements_ == nullptr || requirements_->met_by(tenure.run->results);
}

const Tenure& Tenant::on(const Allotment& allotment, Fidelity fidelity, bool steered) {
  const auto [entry, added] =
      known_.try_emplace({allotment.devices, allotment.slice, allotment.lends, fidelity, steered}, allotment);
  Tenure& tenure = entry->second;
  if (!added) return tenure;
  Options options = request_.options;
  options.fidelity = fidelity;
  options.keep_traffic = fidelity == Fidelity::Simulate;
  for (double* factor : {&options.boost.flops, &options.boost.memory_bandwidth, &options.boost.memory_capacity})
    *factor *= allotment.slice;
  const auto run = [&](const Requirements* requirements) {
    Diagnostics faults;
    attempt(faults, [&] {
      tenure.run = run_workload(
          {.system = request_.system, .options = options, .requirements = requirements, .allotment = allotment},
          workload_);
      if (allotment.slice < 1) charge_slice(std::get<ServingResults>(tenure.run->results), allotment.slice);
      common(tenure.run->results).slowdown = 1;
    });
    if (faults.failed()) tenure.fault = faults.all().front();
  };
  run(nullptr);
  if (steered && tenure.run && requirements_ != nullptr && !requirements_->met_by(tenure.run->results))
    run(requirements_);
  return tenure;
}

void let_contend(std::span<const Tenant> tenants, std::span<Tenure> tenures) {
  std::vector<Contender> contenders;
  std::vector<Round> rounds;
  for (int job = 0; job < count_of(tenures); ++job) {
    const Run& run = tenures[job].run.value();
    std::vector<Round> own = run.traffic;
    if (own.empty()) own.emplace_back(run.timeline);
    for (const Round& round : own) {
      if (round.timeline == nullptr || round.timeline->graph.whole == nullptr ||
          round.timeline->replay.makespan == Time{})
        continue;
      contenders.push_back({round.timeline.get(), job, repeats(tenants[job].workload())});
      rounds.push_back(round);
    }
  }
  const std::vector<Slowdown> slowdowns = contend(contenders);
  for (std::size_t index = 0; index < slowdowns.size(); ++index) {
    const Slowdown& slowdown = slowdowns[index];
    if (slowdown.factor == 1) continue;
    const Tenant& tenant = tenants[contenders[index].job];
    AnyResults& results = tenures[contenders[index].job].run.value().results;
    double factor = 1 + (slowdown.factor - 1) * rounds[index].share;
    if (rounds[index].delays == Round::Delays::FirstToken) {
      auto& served = std::get<ServingResults>(results);
      const Time delay = (factor - 1) * rounds[index].timeline->replay.makespan;
      factor = 1 + delay / served.latency;
      delay_first_token(served, delay);
    } else {
      stretch(results, factor, tenant.is_under_load());
    }
    Results& own = common(results);
    const double before = own.slowdown.value_or(1);
    if (factor > before)
      own.contended_link = text("{}, shared with `{}`", slowdown.links, tenants[slowdown.rival].name());
    own.slowdown = before * factor;
  }
}

}  // namespace xhs::runtime::sharing
