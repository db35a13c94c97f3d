#include "runtime/workloads/serving/pool_maker.h"

#include "ir/support/text.h"
#include "ir/support/units.h"
#include "runtime/workloads/serving/cells.h"
#include "runtime/workloads/serving/layouts.h"

namespace xhs::runtime::serving {
namespace {

/// Where lengths vary, `max_batch` is only a ceiling.
Count requests_to_hold(const Pool& pool) {
  return pool.pinned_batch && !pool.service().lengths_vary() ? pool.max_batch : 1;
}

bool has_room(const Pool& pool) { return at_most(pool.tokens_for(requests_to_hold(pool)), pool.memory.tokens()); }

std::vector<Count> or_else(const std::vector<Count>& listed, Count otherwise) {
  return listed.empty() ? std::vector{otherwise} : listed;
}

}  // namespace

Group attention_devices(Machine& machine, const ServingWorkload& workload, const Service& service) {
  const ServingChoices& plan = workload.plan;
  if (!plan.decode.attention_on) return {};
  const Subject field = is_written({plan, plan.attention_on}) ? Subject(plan, plan.attention_on)
                                                              : Subject(plan.decode, plan.decode.attention_on);
  Group named = selected_devices(machine.system(), plan.decode.attention_on).value_or(machine.processors());
  std::ranges::sort(named);
  Group devices = machine.processors();
  std::erase_if(devices, [&](int device) { return !std::ranges::binary_search(named, device); });
  if (devices.empty() || devices.size() == machine.processors().size()) {
    throw Failure(fault_in(
        field, Code::Plan,
        text("`attention_on` takes {} of the accelerators of `{}`", devices.empty() ? "none" : "all", workload.name),
        "name some of those that the workload is `on`"));
  }
  const Device& first = machine.device(devices.front());
  if (std::ranges::any_of(devices, [&](int device) { return &machine.device(device) != &first; }))
    throw Failure(fault_in(field, Code::Plan, "the devices of `attention_on` must all be alike"));
  if (!first.has(service.kv_cache))
    throw Failure(fault_in(
        field, Code::Dtype,
        text("the cache is in {}, but `{}` has {}", dtype_name(service.kv_cache), first.name, first.dtypes())));
  return devices;
}

Pool with_replicas(Pool pool, Count count) {
  pool.devices.resize(count * pool.layout().width());
  return pool;
}

std::shared_ptr<BlockTimes> PoolMaker::blocks_on(const PoolSpace& space, const Device& device) {
  std::shared_ptr<BlockTimes>& blocks = blocks_[{space.service.get(), &device}];
  if (blocks == nullptr) blocks = std::make_shared<BlockTimes>(space.service, device);
  return blocks;
}

std::optional<RemoteAttention> PoolMaker::remote_attention(const PoolSpace& space) {
  const PoolChoices& choices = *space.choices;
  if (!choices.attention_on || space.prompts_only) return std::nullopt;
  if (choices.offload_cache == true)
    throw Failure(fault_in({choices, choices.offload_cache}, Code::Plan,
                           "with `attention_on`, the cache lies on those devices", "leave `offload_cache` out"));
  return attach_attention(machine_, space.devices, attention_devices(machine_, workload_, *space.service));
}

std::shared_ptr<IterationPricer> PoolMaker::pricer_of(const PoolSpace& space, const Layout& layout,
                                                      std::span<const int> devices) {
  const PoolChoices& choices = *space.choices;
  Count priced = count_of(devices);
  if (!choices.replicas.empty()) priced = std::min(priced, std::ranges::max(choices.replicas) * layout.width());
  const Count shape = space.unequal_stages ? -layout.width() * layout.pp : layout.width();
  const auto [entry, added] = samples_.try_emplace({shape, priced, devices.front(), devices[priced - 1]});
  Group& sample = entry->second;
  constexpr Count kNeighbours = 16;  // devices whose replicas may share links
  if (added) sample = sample_of_runs(machine_, devices.first(priced), layout.width(), kNeighbours);
  const DispatchChoices dispatch{choices.dispatcher, choices.two_batch_overlap};
  std::shared_ptr<IterationPricer>& pricer =
      pricers_[{space.service.get(), &sample, layout, dispatch, space.unequal_stages}];
  if (pricer != nullptr) return pricer;

  const int slowest = std::ranges::min(sample, {}, [&](int device) { return machine_.device(device).clock; });
  std::vector<std::shared_ptr<BlockTimes>> stages;
  for (Count stage = 0; stage < layout.pp; ++stage) {
    const Device& device = machine_.device(space.unequal_stages ? sample[stage * layout.stage_width()] : slowest);
    stages.push_back(blocks_on(space, device));
  }
  return pricer = std::make_shared<IterationPricer>(
             layout, std::move(stages), groups_.groups_of(layout, space.service->model.experts > 0, sample), dispatch);
}

Diagnostic PoolMaker::shortage(const Pool& pool) const {
  const Footprint& memory = pool.memory;
  const Layout& layout = pool.layout();
  const Count requests = requests_to_hold(pool);
  const double tokens = pool.tokens_for(requests);
  const Bytes cache = memory.token * tokens;
  const Bytes need = memory.weights + memory.workspace + cache;
  const double fitting = std::floor(memory.tokens() / tokens * real(requests));
  const Subject plan(workload_, workload_.plan);
  if (memory.only_far && memory.near_room() >= Bytes{}) {
    return fault_in(
        plan, Code::OutOfMemory,
        text("`{}` does not fit: the cache of {} needs {} for each device, and `attention_on` gives each {}",
             workload_.name, counted(requests, "request"), show(cache), show(memory.far_room)));
  }
  Diagnostic fault = fault_in(
      plan.written() ? plan : Subject(workload_, workload_.model), Code::OutOfMemory,
      text("`{}` does not fit: its leanest plan (tp {}, pp {}, ep {}) needs {} on a device ({} weights + {} workspace "
           "+ {} cache for {}), but {} of the {} of `{}` is {}",
           workload_.name, layout.tp, layout.pp, layout.ep, show(need), show(memory.weights), show(memory.workspace),
           show(cache), counted(requests, "request"), show_percent(pool.service().software.usable_memory),
           show(memory.capacity), pool.device().name, show(memory.usable)),
      pool.pinned_batch && fitting >= 1 ? text("use `max_batch = {}`, or leave it out", fitting)
                                        : "use more devices for each replica, or narrower `weights` or `kv_cache`");
  fault.excess = need / memory.usable - 1;
  return fault;
}

std::vector<Pool> PoolMaker::pools(const PoolSpace& space, std::optional<Diagnostic>& why) {
  const PoolChoices& choices = *space.choices;
  const Software& software = space.service->software;
  const std::vector<int>& devices = space.devices;
  std::optional<Flaw> flaw;
  const std::vector<Layout> all = layouts(*space.service, choices, count_of(devices), space.prompts_only, flaw);
  if (all.empty() && !why) why = pool_fault(workload_, choices, *flaw);
  Pool blank{.pinned_batch = !choices.max_batch.empty(),
             .prompts_only = space.prompts_only,
             .answers_only = space.answers_only || !space.service->reads_prompts()};
  if (const OffloadTarget& target = workload_.plan.offload)
    blank.tier =
        find_memory_tier(machine_, devices, target, Subject(workload_.plan, target).at(), workload_.plan.shared_cache);
  blank.shares_tier = workload_.plan.shared_cache;
  std::optional<RemoteAttention> remote = remote_attention(space);
  blank.offloads_weights = choices.offload_weights == true;
  blank.offloads_cache = choices.offload_cache == true;
  if (blank.offloads_weights || blank.offloads_cache) {
    const Subject asking(choices, blank.offloads_weights ? choices.offload_weights : choices.offload_cache);
    blank.far_memory = blank.tier ? *blank.tier : find_memory_tier(machine_, devices, {.host = true}, asking.at());
  }

  std::map<Count, Group> by_width;
  std::vector<Pool> made;
  std::optional<Pool> nearest;
  const auto shortfall = [](const Pool& pool) {
    return (pool.tokens_for(requests_to_hold(pool)) - pool.memory.tokens()) * pool.memory.token / pool.memory.usable;
  };
  for (const Layout& layout : all) {
    Pool pool = blank;
    if (space.unequal_stages) {
      pool.devices = slots_of_unequal_stages(machine_, devices, layout.stage_width(), layout.pp);
      if (pool.devices.empty()) continue;
    } else {
      const auto [entry, added] = by_width.try_emplace(layout.width());
      if (added) entry->second = slots(machine_, devices, layout.width());
      pool.devices = entry->second;
      if (count_of(pool.devices) < layout.width() * std::ranges::min(or_else(choices.replicas, 1)))
        pool.devices.assign(devices.begin(), devices.end() - count_of(devices) % layout.width());
    }
    pool.pricer = pricer_of(space, layout, pool.devices);
    if (remote) {
      const std::vector stages(layout.pp, blocks_on(space, machine_.device(remote->devices.front())));
      remote->pricer = pool.pricer->on(stages);
      pool.attention = std::make_shared<const RemoteAttention>(*remote);
    }
    pool.most_requests = choices.most_requests.value_or(budget_on(pool.device(), software, software.most_requests));
    for (const Count budget :
         or_else(choices.token_budget, budget_on(pool.device(), software, software.token_budget))) {
      for (const Count batch : or_else(choices.max_batch, 0)) {
        pool.token_budget = budget;
        pool.max_batch = batch;
        pool.fit_memory();
        if (has_room(pool)) {
          made.push_back(pool);
          continue;
        }
        // A smaller budget has a smaller workspace.
        if (const std::vector<Pool> leaner = at_other_budgets(pool, choices); !leaner.empty())
          made.push_back(leaner.back());
        if (!nearest || shortfall(pool) < shortfall(*nearest)) nearest = pool;
      }
    }
  }
  if (made.empty() && nearest && (!why || why->code != Code::OutOfMemory || shortfall(*nearest) < why->excess))
    why = shortage(*nearest);
  return made;
}

std::vector<Pool> PoolMaker::at_other_budgets(const Pool& pool, const PoolChoices& choices) const {
  constexpr Count kLeast = 256;
  constexpr Count kMost = 32'768;
  const Service& service = pool.service();
  std::vector<Pool> others;
  if (!choices.token_budget.empty() || service.software.token_budget.written || pool.answers_only) return others;
  for (Count budget = kLeast; budget <= kMost; budget *= 2) {
    if (budget == pool.token_budget) continue;
    Pool other = pool;
    other.token_budget = budget;
    other.fit_memory();
    if (has_room(other)) others.push_back(std::move(other));
  }
  return others;
}

}  // namespace xhs::runtime::serving
