// The `together` workload: jobs that run at once, each on devices of its own, on links that they share.
#include "runtime/workloads/together/report.h"
#include "runtime/workloads/together/split.h"

namespace xhs::runtime {
namespace {

using namespace sharing;

constexpr Count kSlices = 8;  ///< of a device that served models share

class Landlord {
 public:
  Landlord(const Request& request, const TogetherWorkload& workload)
      : request_(request),
        workload_(workload),
        machine_(request.machine(workload)),
        fidelity_(request.options.fidelity),
        settled_(workload.jobs.size()) {
    tenants_.reserve(workload.jobs.size());
    for (std::size_t job = 0; job < workload.jobs.size(); ++job) tenants_.emplace_back(request, workload, job);
  }

  Run run() {
    settle_pinned_jobs();
    const bool all_settled = std::ranges::all_of(settled_, [](const Tenure& tenure) { return tenure.run.has_value(); });
    std::vector<Tenure> tenures = all_settled ? side_by_side(settled_) : divide();
    return report(machine_, tenants_, std::move(tenures), request_.options);
  }

 private:
  Subject jobs() const { return {workload_, workload_.jobs}; }
  bool is_pinned(std::size_t job) const { return tenants_.size() == 1 || common(workload_.jobs[job]->workload).on; }

  /// Services that name the same devices each get an equal slice of them.
  void settle_pinned_jobs() {
    std::vector<Group> named(tenants_.size());
    for (std::size_t job = 0; job < tenants_.size(); ++job) {
      if (is_pinned(job)) named[job] = request_.machine(common(tenants_[job].workload())).processors();
      std::ranges::sort(named[job]);
    }
    std::map<int, std::size_t> holders;
    for (std::size_t job = 0; job < tenants_.size(); ++job) {
      if (!is_pinned(job)) continue;
      for (const int device : named[job]) {
        const std::size_t other = holders.try_emplace(device, job).first->second;
        if (other != job &&
            (tenants_[job].service() == nullptr || tenants_[other].service() == nullptr || named[job] != named[other]))
          refuse_overlap(job, other, device);
      }
    }
    for (std::size_t job = 0; job < tenants_.size(); ++job) {
      if (!is_pinned(job)) continue;
      Tenure& tenure = settled_[job] =
          tenants_[job].on({.slice = 1 / real(std::ranges::count(named, named[job]))}, fidelity_);
      if (!tenure.run) throw Failure(tenure.fault.value());
      tenure.allotment.devices = named[job];
    }
    std::ranges::copy_if(machine_.processors(), std::back_inserter(free_),
                         [&](int device) { return !holders.contains(device); });
  }

  [[noreturn]] void refuse_overlap(std::size_t job, std::size_t other, int device) {
    const Workload& own = common(tenants_[job].workload());
    throw Failure(fault_in({own, own.on}, Code::Plan,
                           text("`{}` and `{}` are both `on` {}", tenants_[other].name(), tenants_[job].name(),
                                machine_.network().device_name(device)),
                           "jobs share no device, but for services that name exactly the same ones"));
  }

  /// Where no job can be given more, one that contention takes past a limit is a shortfall.
  std::vector<Tenure> side_by_side(std::vector<Tenure> tenures) const {
    if (fidelity_ == Fidelity::Simulate) let_contend(tenants_, tenures);
    return checked(std::move(tenures));
  }

  std::vector<Tenure> checked(std::vector<Tenure> tenures) const {
    for (std::size_t job = 0; job < tenants_.size(); ++job) {
      const Results& own = common(tenures[job].run.value().results);
      if (!settled_[job].run || !tenants_[job].is_content(settled_[job]) || tenants_[job].is_content(tenures[job]))
        continue;
      Diagnostic fault = fault_in(
          jobs(), Code::Shortfall,
          text("`{}` cannot fit: `{}` keeps its limits alone, but not {:.3g} times slower on {}", workload_.name,
               tenants_[job].name(), own.slowdown.value_or(1), own.contended_link.value_or("")),
          "give it more devices, or widen those links");
      fault.excess = own.slowdown.value_or(1) - 1;
      throw Failure(std::move(fault));
    }
    return tenures;
  }

  /// By whole nodes if that will do, else by devices, and else with small services on slices of one.
  std::vector<Tenure> divide() {
    Diagnostics faults;
    std::optional<std::vector<Tenure>> best;
    const auto by_units = [&](const std::vector<Tenure>& settled, std::vector<Group> units) {
      const auto unsettled = std::ranges::count_if(settled, [](const Tenure& tenure) { return !tenure.run; });
      if (unsettled == 0) {
        best = side_by_side(spread_out(settled));
        return;
      }
      // Where the devices differ, it matters which end a job lies at.
      for (int way = 0; way < (has_several_kinds() ? 2 : 1) && !units.empty(); ++way, std::ranges::reverse(units)) {
        attempt(faults, [&] {
          std::vector<Tenure> own = checked(split(tenants_, settled, units, fidelity_, jobs()));
          if (!best || slowness(own) < slowness(*best)) best = std::move(own);
        });
      }
    };
    const auto singly = [](const Group& devices) { return partition(devices, [](int device) { return device; }); };
    const std::vector<Group> nodes = partition(free_, [&](int device) { return machine_.network().node(device); });
    if (nodes.size() > 1) by_units(settled_, nodes);
    // Single devices can make up for less than a node for each job.
    const bool is_hopeless =
        faults.failed() && faults.all().back().excess * real(count_of(nodes)) > real(count_of(tenants_));
    if (!best && !is_hopeless && (nodes.size() < free_.size() || nodes.size() == 1)) by_units(settled_, singly(free_));
    if (Group rest = free_; !best && !is_hopeless) {
      if (const std::vector<Tenure> sliced = with_slices(rest); rest.size() < free_.size())
        by_units(sliced, singly(rest));
    }
    if (best) return std::move(*best);
    if (faults.failed()) throw Failure(faults.all().back());
    const auto homeless = std::ranges::find_if(settled_, [](const Tenure& tenure) { return !tenure.run; });
    throw Failure(fault_in(jobs(), Code::Shortfall,
                           text("`{}` cannot fit: the jobs that say what they are `on` leave no device for `{}`",
                                workload_.name, tenants_[homeless - settled_.begin()].name()),
                           "add devices, or name fewer"));
  }

  /// Settles each service that is content with a slice of one device, on the first that has room. Takes those from
  /// `rest`.
  std::vector<Tenure> with_slices(Group& rest) {
    std::vector<Tenure> tenures = settled_;
    std::vector<std::pair<int, Count>> opened;  // with the slices that each has left
    for (std::size_t job = 0; job < tenants_.size(); ++job) {
      Tenant& tenant = tenants_[job];
      if (tenures[job].run || tenant.service() == nullptr) continue;
      const auto settles_on = [&](int device, Count& left, Count most) {
        for (Count slices = 1; slices <= most; ++slices) {
          const Allotment allotment{{device}, ratio(slices, kSlices)};
          if (!tenant.is_content(tenant.on(allotment, Fidelity::Estimate)) ||
              !tenant.is_content(tenant.on(allotment, fidelity_)))
            continue;
          tenures[job] = tenant.on(allotment, fidelity_);
          left -= slices;
          return true;
        }
        return false;
      };
      if (std::ranges::any_of(opened, [&](auto& open) { return settles_on(open.first, open.second, open.second); }) ||
          rest.empty())
        continue;
      if (Count left = kSlices; settles_on(rest.back(), left, kSlices - 1)) {
        opened.emplace_back(rest.back(), left);
        rest.pop_back();
      }
    }
    return tenures;
  }

  /// Where slices are all that is asked for, each goes to the emptiest device, the largest first, and they grow to fill
  /// it.
  std::vector<Tenure> spread_out(const std::vector<Tenure>& packed) {
    std::vector<std::size_t> jobs;
    for (std::size_t job = 0; job < packed.size(); ++job) {
      if (!settled_[job].run) jobs.push_back(job);
    }
    std::ranges::stable_sort(jobs, std::greater<>(), [&](std::size_t job) { return packed[job].allotment.slice; });
    std::vector<double> filled(free_.size());
    std::vector<std::ptrdiff_t> places(packed.size());
    for (const std::size_t job : jobs) {
      places[job] = std::ranges::min_element(filled) - filled.begin();
      filled[places[job]] += packed[job].allotment.slice;
    }
    std::vector<Tenure> spread = packed;
    for (const std::size_t job : jobs) {
      spread[job] =
          tenants_[job].on({{free_[places[job]]}, packed[job].allotment.slice / filled[places[job]]}, fidelity_);
      if (!tenants_[job].is_content(spread[job])) return packed;
    }
    return spread;
  }

  bool has_several_kinds() {
    return std::ranges::any_of(free_,
                               [&](int device) { return &machine_.device(device) != &machine_.device(free_.front()); });
  }

  /// The logarithm of the product of the jobs' paces.
  static double slowness(const std::vector<Tenure>& tenures) {
    double sum = 0;
    for (const Tenure& tenure : tenures) sum += std::log(std::max(1e-30, pace_of(tenure.run.value().results).value));
    return sum;
  }

  const Request& request_;
  const TogetherWorkload& workload_;
  Machine machine_;
  Fidelity fidelity_;
  std::vector<Tenant> tenants_;
  std::vector<Tenure> settled_;  ///< by job; without a run for those that have yet to get their devices
  Group free_;
};

}  // namespace

Run map_and_run(const Request& request, const TogetherWorkload& workload) { return Landlord(request, workload).run(); }

}  // namespace xhs::runtime
