#include "runtime/mapper/choice_of_devices.h"

#include <algorithm>

#include "runtime/mapper/listing.h"
#include "runtime/mapper/mapper.h"
#include "runtime/simulator/arrangement.h"

namespace xhs::runtime::mapper {
namespace {

/// Whole nodes, with their CPUs, in the order of their best processors.
std::vector<Group> nodes_in_order(Machine& machine) {
  const Merit merit = [](const Device& device) {
    return std::pair(device.bandwidth.value, std::ranges::max(device.rated).value);
  };
  const auto node_of = [&](int device) { return machine.network().node(device); };
  llvm::DenseMap<int, int> places;
  for (const int device : arrange(machine, machine.processors(), merit))
    places.try_emplace(node_of(device), static_cast<int>(places.size()));
  std::vector<Group> nodes = partition(machine.processors(), node_of);
  std::ranges::stable_sort(nodes, {}, [&](const Group& node) { return places[node_of(node.front())]; });
  return nodes;
}

/// The first node, the first domain, and each doubling of those; to steer by, also the first few devices.
std::vector<Group> smaller_parts(Machine& machine, const std::vector<Group>& nodes, bool steering) {
  std::vector<Group> parts;
  const auto domain_of = [&](const Group& node) { return machine.network().domain(node.front()); };
  const Count in_domain = std::ranges::count(nodes, domain_of(nodes.front()), domain_of);
  Group taken;
  for (Count count = 1; count < count_of(nodes); ++count) {
    taken.insert(taken.end(), nodes[count - 1].begin(), nodes[count - 1].end());
    const bool whole_domains = count % in_domain == 0;
    const auto multiple = static_cast<std::uint64_t>(whole_domains ? count / in_domain : count);
    if (std::has_single_bit(multiple) && (whole_domains || count < in_domain)) parts.push_back(taken);
  }
  Group first = nodes.front();
  std::ranges::stable_sort(first, std::greater<>(), [&](int device) { return machine.device(device).bandwidth; });
  for (Count count = 1; steering && count < count_of(first); ++count)
    parts.emplace_back(first.begin(), first.begin() + count);
  Group sound = machine.processors();
  if (std::erase_if(sound, [&](int device) { return machine.network().impaired(device); }) > 0 && !sound.empty())
    parts.push_back(std::move(sound));
  return parts;
}

/// Each task goes to one of the accelerators that can run it, or failing those to one of the CPUs.
std::vector<int> deal_out(const Problem& problem, const Mapping& mapping) {
  Platform& platform = problem.platform;
  std::map<std::vector<bool>, std::vector<int>> takers;  // by the kinds that are able
  std::vector<bool> able(platform.kinds());
  std::vector<int> owners;
  owners.reserve(problem.dag.size());
  for (int task = 0; task < problem.dag.size(); ++task) {
    for (int kind = 0; kind < platform.kinds(); ++kind) able[kind] = problem.time(task, kind) < kNever;
    std::vector<int>& devices = takers[able];
    for (const Kind wanted : {Kind::Accelerator, Kind::Cpu}) {
      for (int device = 0, count = devices.empty() ? platform.size() : 0; device < count; ++device) {
        if (able[platform.kind_of(device)] &&
            platform.machine().network().device(platform.number(device)).kind == wanted)
          devices.push_back(device);
      }
    }
    owners.push_back(devices[mapping.owner(task, count_of(devices))]);
  }
  return owners;
}

/// Tells which parts are worth a full mapping.
class Screen {
 public:
  Screen(const Problem& on_whole, double time_on_whole) : on_whole_(on_whole), time_on_whole_(time_on_whole) {}

  bool may_beat(const Problem& on_part, double time) {
    if (kNegligible * lower_bounds(on_part).most() >= time) return false;
    return !trusts_one_pass() || one_pass(on_part) <= kMargin * time;
  }

 private:
  static constexpr double kNegligible = 1.01;
  static constexpr double kMargin = 1.25;

  static double one_pass(const Problem& problem) { return list_schedule(problem, {.shortlist = true}).makespan; }

  /// One pass of list scheduling sees neither what the local search gains nor what contention costs. It judges the
  /// parts only if it was about right on the whole.
  bool trusts_one_pass() {
    if (!error_) {
      const double foreseen = one_pass(on_whole_) / time_on_whole_;
      error_ = std::max(foreseen, 1 / foreseen);
    }
    return *error_ <= kMargin;
  }

  const Problem& on_whole_;
  double time_on_whole_;
  std::optional<double> error_;  ///< as a factor
};

}  // namespace

Run map_onto_best_part(const Request& request, Machine& machine, const Mapping& mapping) {
  const std::vector<Group> nodes = nodes_in_order(machine);
  Group all;
  for (const Group& node : nodes) all.insert(all.end(), node.begin(), node.end());
  Platform whole(machine, std::move(all), mapping.key);
  Problem on_whole = mapping.problem_on(whole);
  if (mapping.owner) on_whole.owners = deal_out(on_whole, mapping);
  Run best = mapping.run(on_whole);
  if (mapping.owner) return best;
  Screen screen(on_whole, pace_of(best.results).value);
  const bool steering = !request.is_met_by(best.results);
  if (!steering && mapping.only_whole) return best;
  for (Group& devices : smaller_parts(machine, nodes, steering)) {
    Diagnostics ignored;  // a part that cannot run the graph is no candidate
    attempt(ignored, [&] {
      Platform platform(machine, std::move(devices), mapping.key);
      const Problem problem = mapping.problem_on(platform);
      if (request.is_met_by(best.results) && !screen.may_beat(problem, pace_of(best.results).value)) return;
      Run run = mapping.run(problem);
      if (request.standing(run.results) < request.standing(best.results)) best = std::move(run);
    });
  }
  return best;
}

}  // namespace xhs::runtime::mapper
