#include "runtime/workloads/serving/plan_spaces.h"

#include <set>

#include "ir/support/text.h"
#include "runtime/workloads/serving/cells.h"

namespace xhs::runtime::serving {
namespace {

using Division = std::vector<Group>;

/// Of the devices among `on` that can run a service; empty if there are none.
std::vector<Division> divisions_of(Machine& machine, const Service& service, const std::vector<int>& on) {
  const std::set<int> wanted(on.begin(), on.end());
  Group devices;
  std::ranges::copy_if(machine.processors(), std::back_inserter(devices), [&](int number) {
    return wanted.contains(number) && service.can_run_on(machine.device(number));
  });
  return devices.empty() ? std::vector<Division>() : divisions_into_cells(machine, devices);
}

bool has_several_parts(Machine& machine, const Division& kinds) {
  const auto part = [&](const Group& kind) { return &machine.network().device(kind.front()); };
  return std::ranges::count(kinds, part(kinds.front()), part) < count_of(kinds);
}

std::vector<int> all_but(const std::vector<int>& devices, const std::vector<int>& taken) {
  const std::set<int> used(taken.begin(), taken.end());
  std::vector<int> rest = devices;
  std::erase_if(rest, [&](int device) { return used.contains(device); });
  return rest;
}

/// Where a pool says what it is `on`, each pool takes the most numerous kind of its devices.
std::vector<Arrangement> of_named_pools(Machine& machine, const ServingWorkload& workload, const Services& services,
                                        const std::vector<int>& prefill, const std::vector<int>& decode) {
  const auto divisions = [&](const Service& service, const std::vector<int>& on, const PoolChoices& choices,
                             std::string_view pool) {
    std::vector<Division> all = divisions_of(machine, service, on);
    if (!all.empty()) return all;
    throw Failure({Code::Plan, (choices.on ? Subject(choices, choices.on) : Subject(workload, workload.plan)).at(),
                   text("the `{}` pool of `{}` has no device that runs {}", pool, workload.name,
                        dtype_name(service.needed_types().front())),
                   "give each pool an `on` inside the workload's own"});
  };
  const std::vector<Division> reading = divisions(*services.prefill, prefill, workload.plan.prefill, "prefill");
  const std::vector<Division> decoding = divisions(*services.decode, decode, workload.plan.decode, "decode");
  std::vector<Arrangement> all;
  for (std::size_t way = 0; way < std::max(reading.size(), decoding.size()); ++way) {
    const Division& readers = reading[std::min(way, reading.size() - 1)];
    const Division& decoders = decoding[std::min(way, decoding.size() - 1)];
    all.push_back(
        {{{std::ranges::max(decoders, {}, &Group::size), std::ranges::max(readers, {}, &Group::size), workload.plan}},
         false,
         has_several_parts(machine, readers) || has_several_parts(machine, decoders)});
  }
  return all;
}

/// Among the few largest kinds, one reads the prompts for another, and the rest keep to themselves.
void add_phases_by_kind(Machine& machine, const ServingWorkload& workload, const Services& services, Division kinds,
                        std::vector<Arrangement>& all) {
  constexpr std::size_t kMostKinds = 3;
  std::ranges::stable_sort(kinds, std::greater<>(), &Group::size);
  const std::size_t count = std::min(kinds.size(), kMostKinds);
  for (std::size_t reader = 0; reader < count; ++reader) {
    for (std::size_t decoder = 0; decoder < count; ++decoder) {
      if (reader == decoder || !services.prefill->can_run_on(machine.device(kinds[reader].front())) ||
          !services.decode->can_run_on(machine.device(kinds[decoder].front())))
        continue;
      Arrangement& own = all.emplace_back(std::vector<PlanSpace>{{kinds[decoder], kinds[reader], workload.plan}});
      own.spaces.front().choices.separate = {true};
      for (std::size_t other = 0; other < kinds.size(); ++other) {
        const Device& device = machine.device(kinds[other].front());
        if (other != reader && other != decoder && services.prefill->can_run_on(device) &&
            services.decode->can_run_on(device))
          own.spaces.push_back({kinds[other], kinds[other], workload.plan});
      }
    }
  }
}

}  // namespace

std::vector<Arrangement> arrangements_of(Machine& machine, const ServingWorkload& workload, const Services& services) {
  const ServingChoices& plan = workload.plan;
  const Group attending = attention_devices(machine, workload, *services.decode);
  const std::vector<int> devices = all_but(machine.processors(), attending);
  const std::optional<std::vector<int>> prefill = selected_devices(machine.system(), plan.prefill.on);
  const std::optional<std::vector<int>> decode = selected_devices(machine.system(), plan.decode.on);
  if (prefill || decode)
    return of_named_pools(machine, workload, services,
                          prefill ? all_but(*prefill, attending) : all_but(devices, *decode),
                          decode ? all_but(*decode, attending) : all_but(devices, *prefill));

  const bool one_pool = std::ranges::count(plan.separate, false) > 0;
  const bool two_pools = std::ranges::count(plan.separate, true) > 0;
  Group for_both = devices;
  Group for_either = devices;
  const auto runs = [&](const std::shared_ptr<const Service>& service, int device) {
    return service->can_run_on(machine.device(device));
  };
  std::erase_if(for_both,
                [&](int device) { return !runs(services.prefill, device) || !runs(services.decode, device); });
  std::erase_if(for_either,
                [&](int device) { return !runs(services.prefill, device) && !runs(services.decode, device); });
  const std::vector<Division> divisions =
      divisions_of(machine, one_pool ? *services.whole : *services.decode, for_both);

  std::vector<Arrangement> all;
  for (const Division& kinds : divisions) {
    Arrangement& own = all.emplace_back();
    for (const Group& kind : kinds) own.spaces.push_back({kind, kind, plan});
  }
  if (two_pools && !for_either.empty()) {
    const Division parts = divisions_into_cells(machine, for_either).back();
    add_phases_by_kind(machine, workload, services, parts, all);
  }
  if (one_pool && !divisions.empty() && divisions.back().size() > 1) {
    Group together;
    for (const Group& kind : divisions.back()) together.insert(together.end(), kind.begin(), kind.end());
    all.push_back({{{together, together, plan, true}}, true});
  }
  if (all.empty())
    fail(Code::Plan, Subject(workload, workload.failed).at(),
         text("every device that could run `{}` has failed", workload.name));
  return all;
}

}  // namespace xhs::runtime::serving
