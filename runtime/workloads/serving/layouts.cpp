#include "runtime/workloads/serving/layouts.h"

#include "ir/support/text.h"
#include "ir/support/units.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime::serving {
namespace {

using Widths = std::vector<Count>;

Widths tensor_widths(const Service& service, const PoolChoices& choices) {
  constexpr Count kWidest = 128;
  if (!choices.tp.empty()) return choices.tp;
  const Count heads = service.stack.heads();
  Widths widths;
  for (Count width = 1; width <= std::min(kWidest, std::max<Count>(1, heads)); ++width) {
    if (heads % width == 0) widths.push_back(width);
  }
  return widths;
}

/// Those that divide the experts; and with a few redundant experts, those that divide the devices or fill whole servers
/// of one rack.
Widths expert_widths(const Service& service, const PoolChoices& choices, Count devices) {
  constexpr double kMostRedundancy = 1.25;
  constexpr Count kServer = 8;
  constexpr Count kRack = 72;
  if (!choices.ep.empty()) return choices.ep;
  const Count experts = service.model.experts + service.redundant_experts;
  Widths widths{1};
  for (Count width = 2; service.model.experts > 0 && width <= std::min(devices, 2 * experts); ++width) {
    const Count slots = width * ceil_div(experts, width);
    const bool fits_machine = devices % width == 0 || (width % kServer == 0 && width <= kRack);
    if (slots == experts || (fits_machine && ratio(slots, experts) <= kMostRedundancy)) widths.push_back(width);
  }
  return widths;
}

Widths context_widths(const Service& service, const PoolChoices& choices, bool prompts_only) {
  constexpr double kLongPrompt = 32'768;
  if (!choices.cp.empty()) return choices.cp;
  return prompts_only && service.max_ttft && service.lengths.long_input >= kLongPrompt ? Widths{1, 2, 4, 8} : Widths{1};
}

/// As many as the experts' width leaves. Where neither is pinned, experts may also be sliced over a few.
Widths attention_copies(const Service& service, const PoolChoices& choices, const Layout& layout) {
  if (!choices.attention_dp.empty()) return choices.attention_dp;
  const bool slices = service.model.experts > 0 && choices.ep.empty() && layout.ep * layout.tp * layout.cp == 1;
  return slices ? Widths{1, 2, 4, 8} : Widths{std::max<Count>(1, layout.ep / (layout.tp * layout.cp))};
}

std::optional<Flaw> find_shortfall(const Layout& layout, Count replicas, Count devices) {
  const double needed =
      real(layout.tp) * real(layout.cp) * real(layout.attention_dp) * real(layout.pp) * real(replicas);
  if (needed <= real(devices)) return std::nullopt;
  const bool implied = layout.attention_dp == std::max<Count>(1, layout.ep / layout.tp) && layout.cp == 1;
  return Flaw{
      PlanField::Whole,
      text("{} of tp {}, ep {}{} and pp {} take {} devices, but there {} {}", counted(replicas, "replica"), layout.tp,
           layout.ep, implied ? "" : text(", cp {}, attention_dp {}", layout.cp, layout.attention_dp), layout.pp,
           show(needed), devices == 1 ? "is" : "are", grouped(devices)),
      "pin smaller widths, or add devices"};
}

}  // namespace

std::vector<Layout> layouts(const Service& service, const PoolChoices& choices, Count devices, bool prompts_only,
                            std::optional<Flaw>& why) {
  const Count replicas = choices.replicas.empty() ? 1 : std::ranges::min(choices.replicas);
  const Widths stages = choices.pp.empty() ? Widths{1, 2, 3, 4, 6, 8, 12, 16, 32} : choices.pp;
  const bool decodes = !prompts_only && service.lengths.output > 1;
  std::vector<Layout> all;
  const auto consider = [&](Layout layout) {
    std::optional<Flaw> flaw;
    if (layout.cp > 1 && decodes)
      flaw = {PlanField::Cp, "`cp` divides prompts, so it needs a pool that does not decode",
              "write `prefill { cp = ... }`"};
    // Only the first flaw is told, so later layouts that are too wide need no lowering.
    if (why && find_shortfall(layout, replicas, devices)) return;
    if (!flaw) flaw = find_flaw(service, layout);
    Widths depths = stages;
    // Where the replicas are counted, only a deeper pipeline can take the rest of the devices.
    const Count of_a_stage = flaw || choices.replicas.empty() ? 0 : layout.stage_width() * replicas;
    if (choices.pp.empty() && of_a_stage > 0 && devices % of_a_stage == 0 &&
        std::ranges::count(stages, devices / of_a_stage) == 0)
      depths.push_back(devices / of_a_stage);
    for (const Count pp : depths) {
      layout.pp = pp;
      std::optional<Flaw> own = flaw                        ? flaw
                                : pp > service.model.layers ? find_flaw(service, layout)
                                                            : find_shortfall(layout, replicas, devices);
      if (!own) all.push_back(layout);
      if (own && !why) why = std::move(own);
    }
  };
  for (const Count cp : context_widths(service, choices, !decodes)) {
    for (const Count tp : tensor_widths(service, choices)) {
      for (const Count ep : expert_widths(service, choices, devices)) {
        for (const Count copies : attention_copies(service, choices, {tp, 1, ep, 1, cp}))
          consider({tp, 1, ep, copies, cp});
      }
    }
  }
  std::ranges::stable_sort(all, {}, &Layout::pp);
  return all;
}

Diagnostic pool_fault(const ServingWorkload& workload, const PoolChoices& pool, const Flaw& flaw) {
  Subject blamed(pool);
  if (flaw.field == PlanField::Tp) blamed = {pool, pool.tp};
  if (flaw.field == PlanField::Pp) blamed = {pool, pool.pp};
  if (flaw.field == PlanField::Ep) blamed = {pool, pool.ep};
  if (flaw.field == PlanField::Cp) blamed = {pool, pool.cp};
  if (flaw.field == PlanField::Dp) blamed = {pool, pool.attention_dp};
  return plan_fault({workload, workload.plan}, blamed, flaw);
}

}  // namespace xhs::runtime::serving
