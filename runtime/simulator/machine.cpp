#include "runtime/simulator/machine.h"

#include <algorithm>
#include <set>

#include "ir/support/limits.h"

namespace xhs::runtime {
namespace {

void add_faults(passes::BuiltSystem system, const std::optional<PartSet>& parts, double speed, passes::Faults& faults) {
  if (!parts) return;
  passes::Numbering numbering(system.totals);
  for (int device = 0; parts->whole && device < numbering.size(system.root); ++device)
    faults[device].push_back({.speed = speed});
  numbering.expand(parts->places, system.root, 0, [&](const passes::Selected& selected) {
    const Slice& leaf = *selected.leaf;
    const passes::Fault fault =
        leaf.is_port() ? passes::Fault{leaf.name, leaf.first, leaf.count, speed} : passes::Fault{.speed = speed};
    for (int i = 0; i < numbering.size(*selected.part); ++i) faults[selected.device + i].push_back(fault);
  });
}

passes::Faults faults_of(passes::BuiltSystem system, const Workload& workload) {
  passes::Faults faults;
  if (system.totals.census(system.root).devices > limits::kSimulatedDevices) return faults;  // the network refuses it
  add_faults(system, workload.slow, workload.slow_speed, faults);
  add_faults(system, workload.failed, 0, faults);
  return faults;
}

}  // namespace

std::vector<int> devices_in(passes::BuiltSystem system, const Places& parts) {
  std::vector<int> devices;
  passes::Numbering numbering(system.totals);
  numbering.expand(parts, system.root, 0, [&](const passes::Selected& selected) {
    for (int i = 0; i < numbering.size(*selected.part); ++i) devices.push_back(selected.device + i);
  });
  return devices;
}

std::optional<std::vector<int>> selected_devices(passes::BuiltSystem system, const std::optional<PartSet>& set) {
  return !set || set->whole ? std::nullopt : std::optional(devices_in(system, set->places));
}

std::vector<Stock> inventory(const Part& system, const Workload& workload, bool mixed) {
  std::vector<Stock> stock;
  const auto add = [&](const Part& hardware, Count copies) {
    for (const Occurrence& occurrence : occurrences(hardware)) {
      const Part* part = occurrence.part;
      if (!part->is_processor()) continue;
      const auto known = std::ranges::find(stock, part, &Stock::part);
      (known != stock.end() ? *known : stock.emplace_back(part, device_of(*part))).count += copies * occurrence.copies;
    }
  };
  if (workload.on && !workload.on->whole) {
    for_each_leaf(workload.on->places, system, [&](const Slice& leaf, const Part&, Count copies) {
      if (leaf.is_port())
        throw Failure(
            fault_in({workload, workload.on}, Code::Type, text("`on` takes parts, but `{}` are ports", leaf.name)));
      add(*leaf.part, copies * leaf.count);
    });
  } else {
    add(system, 1);
  }
  const auto is_cpu = [](const Stock& kind) { return kind.part->kind == Kind::Cpu; };
  if (!mixed && !std::ranges::all_of(stock, is_cpu)) std::erase_if(stock, is_cpu);
  if (stock.empty())
    throw Failure(
        fault_in({workload, workload.on}, Code::Plan, text("`{}` has no accelerator or CPU to run on", workload.name)));
  return stock;
}

std::vector<Stock> able_to_run(std::vector<Stock> stock, Dtype dtype, Subject field) {
  const Declared& workload = field.owner();
  const Device first = stock.front().device;
  std::erase_if(stock, [&](const Stock& kind) { return !kind.device.has(dtype); });
  if (stock.empty()) {
    throw Failure(
        fault_in(field, Code::Dtype,
                 text("`{}` needs {}, but `{}` has {}", workload.name, dtype_name(dtype), first.name, first.dtypes()),
                 text("choose a dtype that it has, or add `{}` to its `flops`", dtype_name(dtype))));
  }
  for (const Stock& kind : stock) {
    if (kind.device.capacity.value > 0) continue;
    throw Failure(fault_in(*kind.part, Code::MissingField,
                           text("`{}` needs a `memory` to run `{}`", kind.device.name, workload.name),
                           "add `memory = hbm(capacity = ..., bandwidth = ...)`"));
  }
  return stock;
}

Machine::Machine(passes::BuiltSystem system, const Workload& workload, const Boost& boost, bool mixed,
                 const passes::LastResorts& last_resorts, bool only_sound, std::span<const int> allotted)
    : system_(system),
      network_(system.totals, system.root, faults_of(system, workload), passes::Network::kLargestUnit, last_resorts),
      builder_(network_),
      kind_(inventory(system.root, workload).front().part->kind),
      mixed_(mixed),
      boost_(boost) {
  network_.scale_links(boost.links);
  selected_.resize(network_.device_count());
  const auto take = [&](int device) {
    if (!takes(network_.device(device).kind) || selected_[device]) return;
    selected_[device] = true;
    if (network_.speed(device) > 0) processors_.push_back(device);
  };
  if (const std::optional<std::vector<int>> on = selected_devices(system, workload.on)) {
    std::ranges::for_each(*on, take);
  } else {
    for (int device = 0; device < network_.device_count(); ++device) take(device);
  }
  if (!allotted.empty()) confine(allotted);
  const auto impaired = [&](int device) { return network_.impaired(device); };
  if (only_sound && !std::ranges::all_of(processors_, impaired)) std::erase_if(processors_, impaired);
  if (processors_.empty())
    throw Failure(
        fault_in({workload, workload.failed}, Code::Plan, text("every device of `{}` has failed", workload.name)));
}

void Machine::confine(std::span<const int> devices) {
  const auto is_given = [&](int device) { return std::ranges::binary_search(devices, device); };
  const auto is_host = [&](int device) { return network_.device(device).kind != kind_; };
  std::set<int> own_nodes;
  for (const int device : devices) own_nodes.insert(network_.node(device));
  for (const int device : processors_) {
    if (!is_host(device) && !is_given(device)) own_nodes.erase(network_.node(device));
  }
  for (int device = 0; device < network_.device_count(); ++device)
    selected_[device] =
        selected_[device] && (is_host(device) ? own_nodes.contains(network_.node(device)) : is_given(device));
  std::erase_if(processors_, [&](int device) { return !selected_[device]; });
}

const Device& Machine::at_speed(int number, double speed) {
  const Part& part = network_.device(number);
  const auto [entry, added] = devices_.try_emplace({&part, speed});
  if (!added) return entry->second;
  Device& device = entry->second = device_of(part, speed);
  for (FlopRate& rate : device.rated) rate = rate * boost_.flops;
  device.bandwidth = device.bandwidth * boost_.memory_bandwidth;
  device.capacity = device.capacity * boost_.memory_capacity;
  return entry->second;
}

void Machine::recalibrate(const Calibration& calibration) {
  device(processors_.front());
  for (auto& [key, known] : devices_) known.calibration = calibration;
}

void Machine::share_overheads() {
  passes::Totals& totals = system_.totals;
  const auto power_of = [&](const Part& hardware) { return Power{totals.sum(hardware, passes::Measure::Power).known}; };
  // From the inside out, each container's own draw is divided among the processors beneath it.
  std::map<const Part*, Power> unshared;
  std::map<const Part*, std::vector<Power>> by_device;
  for (const Occurrence& occurrence : occurrences(system_.root)) {
    const Part& hardware = *occurrence.part;
    std::vector<Power>& overheads = by_device[&hardware];
    if (!hardware.is_container()) {
      overheads.resize(totals.census(hardware).devices);
      if (!takes(hardware.kind))
        unshared[&hardware] = hardware.is_processor() ? device_of(hardware).idle_power : power_of(hardware);
      continue;
    }
    Power own = power_of(hardware) - (hardware.power ? Power{} : (1 - hardware.base_load) * hardware.base_power);
    for (const Slice& parts : hardware.parts.slices) {
      const bool someone_elses = hardware.kind > Kind::Node && parts.part->kind >= Kind::Package;
      own += real(parts.count) * ((someone_elses ? Power{} : unshared[parts.part]) - power_of(*parts.part));
      const std::vector<Power>& inner = by_device[parts.part];
      for (Count copy = 0; copy < parts.count; ++copy) overheads.insert(overheads.end(), inner.begin(), inner.end());
    }
    Count processors = 0;
    for (const Occurrence& inner : occurrences(hardware)) processors += takes(inner.part->kind) ? inner.copies : 0;
    if (processors == 0) {
      unshared[&hardware] = own;
      continue;
    }
    for (Power& overhead : overheads) overhead += own / real(processors);
  }
  overheads_ = std::move(by_device[&system_.root]);
}

std::optional<Power> Machine::draw(std::span<const int> processors, const std::function<double(std::size_t)>& busy) {
  if (overheads_.empty()) share_overheads();
  const passes::Sum& whole = system_.totals.sum(system_.root, passes::Measure::Power);
  Power sum;
  for (std::size_t i = 0; i < processors.size(); ++i) {
    const Device& own = device(processors[i]);
    if (!own.power) return std::nullopt;
    sum += std::max(Power{}, overheads_[processors[i]]) + own.idle_power + (*own.power - own.idle_power) * busy(i);
  }
  // A sketch's network has no price or power; the draw of its processors is still worth knowing.
  const bool only_sketched = std::ranges::all_of(
      whole.missing, [](const std::string& part) { return part.starts_with(passes::kIdealFabric); });
  return only_sketched ? std::optional(sum) : std::nullopt;
}

Spending Machine::spending() const {
  const bool priced = std::ranges::all_of(occurrences(system_.root), [&](const Occurrence& occurrence) {
    return !takes(occurrence.part->kind) || occurrence.part->cost.value_or(Money{}) > Money{};
  });
  std::vector<double> claims(network_.device_count());
  for (int device = 0; device < network_.device_count(); ++device) {
    const Part& part = network_.device(device);
    if (takes(part.kind)) claims[device] = priced ? part.cost.value_or(Money{}).value : 1;
  }
  return passes::spending_of(system_.totals, system_.root, claims, selected_);
}

double Machine::failure_rate(Count processors) {
  const passes::Census& census = system_.totals.census(system_.root);
  return system_.totals.sum(system_.root, passes::Measure::FailureRate).known *
         ratio(processors, kind_ == Kind::Cpu ? census.cpus : census.accelerators);
}

}  // namespace xhs::runtime
