#include "runtime/simulator/machine.h"

#include <algorithm>

#include "ir/space/operators.h"
#include "ir/support/limits.h"

namespace xhs::runtime {
namespace {

/// What a field such as `on` selects in the system; nothing if that is the whole system or the field is left out.
std::optional<Pattern> selected(passes::Binding& binding, Object& workload, std::string_view field) {
  const auto value = read<Value>(workload, field);
  if (value.none() || (value.selection() == nullptr && value.object() == binding.system())) return std::nullopt;
  return places_in(*binding.system(), value, place_of(workload, field));
}

passes::Faults read_faults(passes::Binding& binding, Object& workload) {
  passes::Faults faults;
  const Count devices = binding.totals().census(*binding.system()).devices;
  if (devices > limits::kSimulatedDevices) return faults;  // the network refuses it
  passes::Numbering numbering(binding.totals());
  for (const std::string_view field : {"slow", "failed"}) {
    const double speed = field == "slow" ? read<double>(workload, "slow_speed") : 0;
    const std::optional<Pattern> parts = selected(binding, workload, field);
    if (!parts && !read<Value>(workload, field).none()) {
      for (int device = 0; device < devices; ++device) faults[device].push_back({.speed = speed});
    }
    numbering.expand(parts.value_or(Pattern{}), *binding.system(), 0, [&](const passes::Selected& part) {
      const Branch& leaf = *part.leaf;
      for (int i = 0; i < numbering.size(*part.object); ++i)
        faults[part.device + i].push_back(leaf.port ? passes::Fault{leaf.name, leaf.first, leaf.count, speed}
                                                    : passes::Fault{.speed = speed});
    });
  }
  return faults;
}

}  // namespace

std::optional<std::vector<int>> selected_devices(passes::Binding& binding, Object& holder, std::string_view field) {
  const std::optional<Pattern> pattern = selected(binding, holder, field);
  if (!pattern) return std::nullopt;
  std::vector<int> devices;
  passes::Numbering numbering(binding.totals());
  numbering.expand(*pattern, *binding.system(), 0, [&](const passes::Selected& part) {
    for (int i = 0; i < numbering.size(*part.object); ++i) devices.push_back(part.device + i);
  });
  return devices;
}

std::vector<Stock> inventory(passes::Binding& binding, Object& workload, bool mixed) {
  std::vector<Stock> stock;
  const auto add = [&](Object& hardware, Count copies) {
    for (const Design::Occurrence& occurrence : binding.design().occurrences(hardware)) {
      Object* part = occurrence.object;
      if (part->kind() != Kind::Accelerator && part->kind() != Kind::Cpu) continue;
      const auto known = std::ranges::find(stock, part, &Stock::part);
      (known != stock.end() ? *known : stock.emplace_back(part, read_device(*part))).count +=
          copies * occurrence.copies;
    }
  };
  if (const std::optional<Pattern> on = selected(binding, workload, "on")) {
    for_each_leaf(*on, *binding.system(), [&](const Branch& leaf, Object&, Count copies) {
      if (leaf.port)
        throw Failure(fault_in(workload, "on", Code::Type, text("`on` takes parts, but `{}` are ports", leaf.name)));
      add(*leaf.element, copies * leaf.count);
    });
  } else {
    add(*binding.system(), 1);
  }
  const auto is_cpu = [](const Stock& kind) { return kind.part->kind() == Kind::Cpu; };
  if (!mixed && !std::ranges::all_of(stock, is_cpu)) std::erase_if(stock, is_cpu);
  if (stock.empty())
    throw Failure(
        fault_in(workload, "on", Code::Plan, text("`{}` has no accelerator or CPU to run on", workload.name())));
  return stock;
}

std::vector<Stock> able_to_run(std::vector<Stock> stock, Dtype dtype, Object& workload, std::string_view field) {
  const Device first = stock.front().device;
  std::erase_if(stock, [&](const Stock& kind) { return !kind.device.has(dtype); });
  if (stock.empty()) {
    throw Failure(
        fault_in(workload, field, Code::Dtype,
                 text("`{}` needs {}, but `{}` has {}", workload.name(), dtype_name(dtype), first.name, first.dtypes()),
                 text("choose a dtype that it has, or add `{}` to its `flops`", dtype_name(dtype))));
  }
  for (const Stock& kind : stock) {
    if (kind.device.capacity.value > 0) continue;
    throw Failure(fault_in(*kind.part, {}, Code::MissingField,
                           text("`{}` needs a `memory` to run `{}`", kind.device.name, workload.name()),
                           "add `memory = hbm(capacity = ..., bandwidth = ...)`"));
  }
  return stock;
}

Machine::Machine(passes::Binding& binding, Object& workload, const Boost& boost, bool mixed)
    : binding_(binding),
      network_(binding.totals(), *binding.system(), read_faults(binding, workload)),
      builder_(network_),
      kind_(inventory(binding, workload).front().part->kind()),
      mixed_(mixed),
      boost_(boost) {
  network_.scale_links(boost.links);
  std::vector<bool> taken(network_.device_count());
  const auto take = [&](int device) {
    if (takes(network_.device(device).kind()) && !taken[device] && network_.speed(device) > 0)
      processors_.push_back(device);
    taken[device] = true;
  };
  if (const std::optional<std::vector<int>> on = selected_devices(binding, workload, "on")) {
    std::ranges::for_each(*on, take);
  } else {
    for (int device = 0; device < network_.device_count(); ++device) take(device);
  }
  if (processors_.empty())
    throw Failure(fault_in(workload, "failed", Code::Plan, text("every device of `{}` has failed", workload.name())));
}

const Device& Machine::device(int number) {
  Object& part = network_.device(number);
  const auto [entry, added] = devices_.try_emplace({&part, network_.speed(number)});
  if (!added) return entry->second;
  Device& device = entry->second = read_device(part, entry->first.second);
  for (FlopRate& rate : device.rated) rate = rate * boost_.flops;
  device.bandwidth = device.bandwidth * boost_.memory_bandwidth;
  device.capacity = device.capacity * boost_.memory_capacity;
  return entry->second;
}

void Machine::recalibrate(const Calibration& calibration) {
  for (const int processor : processors_) device(processor);
  for (auto& [key, known] : devices_) known.calibration = calibration;
}

void Machine::share_overheads() {
  passes::Totals& totals = binding_.totals();
  const auto power_of = [&](Object& hardware) { return Power{totals.sum(hardware, passes::Measure::Power).known}; };
  const std::vector<Design::Occurrence> all = binding_.design().occurrences(*binding_.system());
  std::map<const Object*, Count> copies;
  for (const Design::Occurrence& occurrence : all) {
    if (takes(occurrence.object->kind())) copies[occurrence.object] = occurrence.copies;
  }
  // From the inside out, each container's own draw is divided among the processors beneath it.
  std::map<const Object*, Power> unshared;
  for (const Design::Occurrence& occurrence : all) {
    Object& hardware = *occurrence.object;
    if (!is_container(hardware)) {
      if (!takes(hardware.kind()))
        unshared[&hardware] =
            hardware.kind() == Kind::Accelerator ? read_device(hardware).idle_power : power_of(hardware);
      continue;
    }
    Power own = power_of(hardware);
    for (const Branch& parts : binding_.design().contents(hardware).parts.branches) {
      const bool someone_elses = hardware.kind() > Kind::Node && parts.element->kind() >= Kind::Package;
      own += real(parts.count) * ((someone_elses ? Power{} : unshared[parts.element]) - power_of(*parts.element));
    }
    std::vector<Design::Occurrence> beneath = binding_.design().occurrences(hardware);
    std::erase_if(beneath, [&](const Design::Occurrence& part) { return !takes(part.object->kind()); });
    Count count = 0;
    for (const Design::Occurrence& part : beneath) count += part.copies;
    if (count == 0) unshared[&hardware] = own;
    for (const Design::Occurrence& part : beneath)
      overheads_[part.object] += own * ratio(part.copies, count) * ratio(occurrence.copies, copies[part.object]);
  }
}

std::optional<Power> Machine::draw(std::span<const int> processors, const std::function<double(std::size_t)>& busy) {
  if (overheads_.empty()) share_overheads();
  const passes::Sum& whole = binding_.totals().sum(*binding_.system(), passes::Measure::Power);
  Power sum;
  for (std::size_t i = 0; i < processors.size(); ++i) {
    const Device& own = device(processors[i]);
    if (!own.power) return std::nullopt;
    sum += std::max(Power{}, overheads_[&network_.device(processors[i])]) + own.idle_power +
           (*own.power - own.idle_power) * busy(i);
  }
  // A sketch's network has no price or power; the draw of its processors is still worth knowing.
  const bool only_sketched = std::ranges::all_of(
      whole.missing, [](const std::string& part) { return part.starts_with(passes::kIdealFabric); });
  return only_sketched ? std::optional(sum) : std::nullopt;
}

double Machine::share_of_system() const {
  std::map<Object*, Count> own;
  for (const int processor : processors_) ++own[&network_.device(processor)];
  std::array<double, 2> ours{};  // by number and by price
  std::array<double, 2> all{};
  bool priced = true;
  for (const Design::Occurrence& occurrence : binding_.design().occurrences(*binding_.system())) {
    if (!takes(occurrence.object->kind())) continue;
    const std::array<double, 2> weights = {1, read_optional<double>(*occurrence.object, "cost").value_or(0)};
    priced &= weights[1] > 0;
    for (const int by : {0, 1}) {
      ours[by] += weights[by] * real(own[occurrence.object]);
      all[by] += weights[by] * real(occurrence.copies);
    }
  }
  return priced ? ours[1] / all[1] : ours[0] / all[0];
}

double Machine::failure_rate(Count processors) {
  const passes::Census& census = binding_.totals().census(*binding_.system());
  return binding_.totals().sum(*binding_.system(), passes::Measure::FailureRate).known *
         ratio(processors, kind_ == Kind::Cpu ? census.cpus : census.accelerators);
}

}  // namespace xhs::runtime
