#include "runtime/workloads/serving/warnings.h"

#include "ir/support/text.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime::serving {
namespace {

void warn_of_pool(const ServingWorkload& workload, const PoolChoices& choices, const Pool& pool,
                  Diagnostics& warnings) {
  const Software& software = pool.service().software;
  const bool dispatches = pool.service().model.experts > 0 && pool.layout().stage_width() > pool.layout().tp;
  warn_if_idle(warnings, {choices, choices.dispatcher}, !dispatches, "no tokens travel to their experts");
  warn_if_idle(warnings, {choices, choices.two_batch_overlap}, !dispatches, "no tokens travel to their experts");
  warn_if_idle(warnings, {choices, choices.offload_weights},
               choices.offload_weights == true && pool.memory.offloaded == Bytes{}, "all weights fit");
  warn_if_idle(warnings, {choices, choices.most_requests}, pool.pinned_batch, "`max_batch` is pinned");
  if (!workload.software && !choices.software) return;
  const Subject named = choices.software ? Subject(choices, choices.software) : Subject(workload, workload.software);
  const auto refuse = [&](const std::string& message, std::string help) {
    warnings.add(fault_in(named, Code::WouldNotLaunch, text("`{}` {}", software.name, message), std::move(help)));
  };
  const Device& device = pool.device();
  if (!device.platform.empty() && !software.platforms.empty() &&
      std::ranges::count(software.platforms, device.platform) == 0) {
    refuse(text("runs on {}, and `{}` is a device of {}", join(software.platforms, ", ", " and "), device.name,
                device.platform),
           "name an engine that runs there; `xhsc --list software` shows them");
  }
  if (dispatches && choices.dispatcher && !offers(software, *choices.dispatcher))
    refuse(text("has no dispatcher `{}`", name_of(*choices.dispatcher)), "leave the field out");
  if (dispatches && choices.two_batch_overlap == true && !software.a2a_overlap)
    refuse("has no two-batch overlap", "leave the field out");
}

}  // namespace

void warn_of_inputs(const ServingWorkload& workload, const Service& service, const OfferedLoad& load,
                    Diagnostics& warnings) {
  const auto idle = [&](const auto& member, bool without_effect, std::string_view why) {
    warn_if_idle(warnings, {workload, member}, without_effect, why);
  };
  const bool draws_arrivals = arrives_at_random(load) || (seeks_load(load) && service.max_ttft);
  idle(workload.burstiness, !draws_arrivals,
       load.recorded ? "the trace's own times are replayed"
                     : "no arrivals are drawn: that takes a `rate` or a `max_ttft`");
  idle(workload.max_tpot, service.only_phase == AttentionPhase::Prefill, "a prefill alone has no further tokens");
  idle(workload.request_count, load.recorded && load.most > count_of(service.log->entries), "the trace ends sooner");
  const ServingChoices& plan = workload.plan;
  for (const PoolChoices* pool : {&plan.prefill, &plan.decode})
    warn_if_idle(warnings, {plan, *pool}, std::ranges::count(plan.separate, true) == 0, "`separate` is false");
  idle(workload.shared_prefix, !service.software.prefix_caching, "the software has no `prefix_caching`");
  idle(workload.acceptance_rate, service.draft_tokens == 0, "`draft_tokens` is 0");
  idle(workload.acceptance_decay, service.draft_tokens < 2, "`draft_tokens` is less than 2");
  idle(workload.draft_model, service.draft_tokens == 0, "`draft_tokens` is 0");
  idle(workload.routing_imbalance, service.imbalance > 1 && service.model.experts == 0, "the model has no experts");
  idle(workload.redundant_experts, service.model.experts == 0, "the model has no experts");
  const auto varies = [](const std::optional<TokenCount>& length) { return !length || length->varies(); };
  idle(workload.length_spread, varies(workload.input_tokens) && varies(workload.output_tokens),
       workload.requests ? "a trace gives its own lengths" : "both lengths are distributions");
  idle(workload.think_time, workload.turns == 1, "`turns` is 1");
  idle(workload.period, workload.rate.size() < 2, "`rate` is no list");
  const bool has_prefixes = workload.turns > 1 || (service.log != nullptr && !service.log->blocks.empty());
  warn_if_idle(warnings, {plan, plan.shared_cache},
               plan.shared_cache && !(has_prefixes && service.software.prefix_caching),
               "no prefix is cached: that takes `prefix_caching`, and `turns` or a trace's `hash_ids`");
  idle(workload.samples, load.count > 0, "a finite run measures all of its `request_count`");
  if (const Count most = service.model.max_context; most > 0 && service.lengths.longest > real(most)) {
    warnings.add(
        fault_in(workload.requests ? Subject(workload, workload.requests) : Subject(workload, workload.input_tokens),
                 Code::PastContext,
                 text("a request of {} tokens is longer than the {} that `{}` was made for",
                      grouped(std::llround(service.lengths.longest)), grouped(most), service.model.name),
                 "engines refuse it; for a model whose context is extended, set its `max_context`"));
  }
  const bool timed = service.log != nullptr && service.log->timed;
  idle(workload.recorded_arrivals, !timed, "there are no recorded times");
  idle(workload.request_time_unit, !timed, "there are no recorded times");
  idle(workload.request_block_tokens, service.log == nullptr || service.log->blocks.empty(),
       "no request has `hash_ids`");
}

void warn_of_refusals(const ServingWorkload& workload, const Fleet& fleet, Diagnostics& warnings) {
  const ServingChoices& plan = workload.plan;
  if (fleet.prefill) warn_of_pool(workload, plan.prefill, *fleet.prefill, warnings);
  warn_if_idle(warnings, {workload, workload.router}, fleet.reading().replicas() == 1, "one replica reads all prompts");
  warn_of_pool(workload, fleet.prefill ? plan.decode : static_cast<const PoolChoices&>(plan), fleet.main, warnings);
}

}  // namespace xhs::runtime::serving
