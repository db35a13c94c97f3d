#include "tools/text/verdict.h"

#include "runtime/optimizer/answers.h"

namespace xhs::tools {
namespace {

using runtime::Outcome;

std::string_view in_words(std::string_view activity) {
  constexpr std::pair<std::string_view, std::string_view> kWords[] = {
      {"recompute", "recomputation to save memory"},
      {"host", "overheads on the host"},
      {"tensor_parallel", "tensor-parallel traffic"},
      {"context_parallel", "context-parallel traffic"},
      {"expert_parallel", "the experts' all-to-all"},
      {"data_parallel", "the exchange of gradients and weights"},
      {"pipeline_parallel", "sends between stages"},
      {"optimizer", "the optimizer"},
      {"pipeline_bubble", "the pipeline bubble"},
      {"waiting", "waiting for slower devices or links"},
      {"linear_layers", "the linear layers"},
      {"prefill_attention", "attention over prompts"},
      {"parking", "moving state to and from the host"},
      {"controller", "the controller's work on the batch"},
      {"transfer", "the transfer of the weights"},
      {"decode_attention", "reading the KV cache"},
      {"offload", "moving the cache to and from its tier"}};
  const auto* found = std::ranges::find(kWords, activity, &std::pair<std::string_view, std::string_view>::first);
  return found != std::end(kWords) ? found->second : activity;
}

std::string_view in_words(Bottleneck limit) {
  switch (limit) {
    case Bottleneck::Arithmetic: return "arithmetic";
    case Bottleneck::MemoryBandwidth: return "memory bandwidth";
    case Bottleneck::Launches: return "the launches of kernels that are too small";
    case Bottleneck::Halos: return "its halos";
    case Bottleneck::Reductions: return "the latency of its reductions";
    case Bottleneck::Transfers: return "transfers between devices";
    case Bottleneck::LongestChain: return "its longest chain of tasks";
    case Bottleneck::Work: return "the work that its devices can do";
    case Bottleneck::Load: return "its load";
    case Bottleneck::MaxTpot: return "`max_tpot`";
    case Bottleneck::MaxTtft: return "`max_ttft`";
    case Bottleneck::KvCache: return "the room for the KV cache";
    case Bottleneck::MaxBatch: return "`max_batch`";
    case Bottleneck::Prefill: return "the prefill pool";
    case Bottleneck::KvTransfer: return "the transfer of the KV cache between the pools";
    case Bottleneck::Requirement: return "a requirement";
  }
  return "";
}

/// Transfers that hold a pipeline up show in the breakdown as its bubble, so the critical path names their links.
std::string hidden_link(const TrainingResults& results) {
  constexpr double kNotable = 0.1;
  const Time least = results.exposed_communication.value_or(Time{}) + kNotable * results.step_time;
  for (const auto& [name, spent] : results.critical_path) {
    if (spent >= least && name != kComputing && find_named(results.utilisation, name) != nullptr)
      return text(" Transfers over {} take {:.0f}% of the critical path.", name, 100 * spent / results.step_time);
  }
  return "";
}

std::string idle_devices(const TrainingResults& results) {
  if (results.devices_idle == 0) return "";
  return text(" {} of {} stay idle: {}.", grouped(results.devices_idle),
              counted(results.devices_used + results.devices_idle, "device"),
              results.plan_written ? "no faster plan within the `plan` uses more"
                                   : "no plan that divides the batch and the model among more is faster");
}

std::string verdict(const TrainingResults& results) {
  const ByName<Time> parts = largest_first(results.breakdown);
  const auto percent = [&](int i) { return 100 * parts[i].value / results.step_time; };
  const std::string next =
      percent(1) < 0.5 ? "" : text("; next is {}, with {:.0f}%", in_words(parts[1].name), percent(1));
  return text("It is bound by {}, which takes {:.0f}% of each step{}.{}{}", in_words(parts[0].name), percent(0), next,
              hidden_link(results), idle_devices(results));
}

std::string under_load(std::optional<double> headroom) {
  std::string carries = "It carries the load that it is given";
  if (!headroom) return carries;
  if (*headroom < 0)
    return text("It could keep up with only {:.0f}% of the load that it is given", 100 * (1 + *headroom));
  if (*headroom < 1) return text("{}, with {:.0f}% headroom in this plan", carries, 100 * *headroom);
  return text("{}, and has room for {} times as much", carries,
              *headroom < 9 ? text("{:.1f}", 1 + *headroom) : grouped(std::llround(1 + *headroom)));
}

std::string verdict(const ServingResults& results) {
  const ByName<Time> busy = largest_first(ByName<Time>(results.breakdown.begin(), results.breakdown.end() - 1));
  const std::string bound = results.limit == Bottleneck::Load ? under_load(results.headroom)
                                                              : text("It is bound by {}", in_words(results.limit));
  return text("{}. Its devices spend {:.0f}% of their work on {}.", bound, 100 * busy[0].value / sum_of(busy),
              in_words(busy[0].name));
}

std::string verdict(const GraphResults& results) {
  const double slack = results.time > Time{} ? std::max(0.0, 1 - results.lower_bound / results.time) : 0;
  return text("It is bound by {}. No schedule could be more than {:.0f}% shorter.", in_words(results.limit),
              100 * slack);
}

template <class Solver>
  requires std::same_as<Solver, HpcgResults> || std::same_as<Solver, CgResults>
std::string verdict(const Solver& results) {
  return text("It is bound by {}{}; its kernels take {:.0f}% of each iteration.",
              results.limit == Bottleneck::Arithmetic ? "fp64 " : "", in_words(results.limit),
              100 * *find_named(results.utilisation, kComputing));
}

std::string verdict(const TraceResults& results) {
  if (results.critical_path.empty()) return "Nothing in it takes time.";
  const auto& [activity, spent] = results.critical_path.front();
  return text("It is bound by {}, which takes {:.0f}% of its critical path.", activity, 100 * spent / results.time);
}

std::string verdict(const CollectiveResults& results) {
  if (results.critical_path.empty()) return "One rank has nothing to send.";
  const std::string& longest = results.critical_path.front().name;
  return longest == kLatency ? "It is bound by latency, not by bandwidth."
                             : text("It is bound by the bandwidth of {}.", longest);
}

std::string verdict(const KernelResults& results) {
  return results.limit == Bottleneck::Launches ? "It is too small to fill the device: overheads take most of its time."
                                               : text("It is bound by {}.", in_words(results.limit));
}

std::string verdict(const RlResults& results) {
  const auto [part, spent] = largest_first(results.breakdown).front();
  if (part != "generation" && results.generation_time < spent)
    return text("It is bound by {}, which takes {:.0f}% of each step.", in_words(part),
                100 * spent / results.step_time);
  return text(
      "It is bound by generation, which takes {:.0f}% of each step. Of that, {:.0f}% comes after the mean rollout has "
      "ended.",
      100 * results.generation_time / results.step_time, 100 * results.tail_share);
}

std::string verdict(const TogetherResults& results) {
  const auto& [name, share] =
      std::ranges::max(results.shares, {}, [](const Named<JobShare>& job) { return job.value.slowdown; });
  const std::string fit =
      text("Its {} on {}", results.shares.size() == 1 ? "job runs" : text("{} jobs run", results.shares.size()),
           counted(results.devices_used, "device"));
  if (!share.contended_link) return fit + ", and none slows another.";
  return text("{}. `{}` is slowed most, {:.3g} times, on {}.", fit, name, share.slowdown, *share.contended_link);
}

/// An activity's share of a workload's pace.
Time pace_in(const AnyResults& results, std::string_view activity) {
  const ByName<Time>& breakdown = common(results).breakdown;
  const Time* spent = find_named(breakdown, activity);
  return spent != nullptr ? pace_of(results) * (*spent / sum_of(breakdown)) : Time{};
}

/// It names the part of the breakdown that shrank or grew most.
std::string compare_workload(const std::string& name, const AnyResults& before, const AnyResults& after) {
  constexpr double kNoticeable = 0.005;
  const Time saved = pace_of(before) - pace_of(after);
  if (pace_of(before) == Time{} || pace_of(after) == Time{} || std::abs(saved / pace_of(before)) <= kNoticeable)
    return text("`{}` runs as fast as on the baseline.", name);
  ByName<double> shares;
  for (const AnyResults* results : {&before, &after}) {
    for (const auto& [activity, spent] : common(*results).breakdown)
      entry_named(shares, activity) = (pace_in(before, activity) - pace_in(after, activity)) / saved;
  }
  const Named<double> most = largest_first(shares).front();
  constexpr double kClearlyMore = 1.05;
  const std::string cause =
      most.value > kClearlyMore
          ? text("`{}` changed by more than that, and `{}` the other way", most.name, largest_first(shares).back().name)
          : text("{:.0f}% of the change is in `{}`", 100 * std::min(1.0, most.value), most.name);
  return text("`{}` runs {:.3g} times as fast as on the baseline, on {} against {}; {}.", name,
              pace_of(before) / pace_of(after), counted(common(after).devices_used, "device"),
              grouped(common(before).devices_used), cause);
}

bool rests_on_no_measurement(const Outcome& design) {
  return std::ranges::any_of(design.workloads,
                             [](const runtime::WorkloadOutcome& own) { return common(*own.results).pricing.generic; });
}

}  // namespace

std::string bottleneck_in_words(const AnyResults& results) {
  return std::visit([](const auto& own) { return verdict(own); }, results);
}

std::vector<std::string> explain_winner(const Space& space, const runtime::Exploration& search,
                                        const Outcome* baseline) {
  const Outcome& winner = *search.winner();
  std::vector<std::string> reasons;
  for (const runtime::WorkloadOutcome& workload : winner.workloads) {
    if (const AnyResults* before = baseline != nullptr ? baseline->results_of(workload.name) : nullptr)
      reasons.push_back(compare_workload(workload.name, *before, *workload.results));
  }
  if (rests_on_no_measurement(winner)) {
    reasons.emplace_back(
        "Its devices have no measurements, so its results rest on a generic calibration, and may be well off.");
  } else if (std::ranges::any_of(search.points, rests_on_no_measurement)) {
    reasons.emplace_back(
        "Some designs that it beats have devices without measurements, so their results may be well off.");
  }
  const Outcome* next = runtime::runner_up(space, search);
  if (next == nullptr) return reasons;
  const double behind = -runtime::gain(space, winner, *next);
  const std::string_view goal = space.goals[0].value->at.text();
  reasons.push_back(
      text("The runner-up ({}) {}.", runtime::changes_in_words(space, winner.point, next->point),
           behind < kTolerance ? text("ties on `{}`", goal) : text("is {:.3g}% behind on `{}`", 100 * behind, goal)));
  return reasons;
}

}  // namespace xhs::tools
