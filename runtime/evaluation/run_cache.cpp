#include "runtime/evaluation/run_cache.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/xxhash.h>

#include "runtime/evaluation/packing.h"

namespace xhs::runtime {
namespace {

Hash content_of(passes::Binding& binding, Object& workload) {
  return mix(content_hash(binding.built_system().root), content_hash(bind_workload(workload)));
}

bool may_serve(const AnyWorkload& inputs) {
  return std::holds_alternative<ServingWorkload>(inputs) || std::holds_alternative<TogetherWorkload>(inputs);
}

/// Only a service's results hold prices.
Hash key_of_run(passes::Binding& binding, Object& workload) {
  const AnyWorkload& inputs = bind_workload(workload);
  return may_serve(inputs) ? content_of(binding, workload)
                           : mix(hash_of_performance(binding.built_system()), content_hash(inputs));
}

/// Only a service gives advice.
Hash with_advice(Hash key, Object& workload, Advice advice) {
  return advice == Advice::Withheld && may_serve(bind_workload(workload)) ? mix(key, 1) : key;
}

/// A process reads each file once, so there its path stands for its content.
Hash with_paths(Hash key, Object& workload) {
  for (const DataFile& file : data_files(workload)) key = mix_text(key, file.path);
  return key;
}

Hash with_data(Hash key, Object& workload, DataSource& data) {
  for (const DataFile& file : data_files(workload)) key = mix(key, data.digest(file.path));
  return key;
}

Hash with_spec(Hash key, passes::Binding& binding, DataSource& data) {
  for (const auto& file : binding.space().files) key = mix(key, llvm::xxh3_64bits(file->content()));
  const Point& point = binding.evaluator().point();
  for (std::size_t param = 0; param < point.places.size(); ++param) {
    for (const Count place : point.places[param]) key = mix(key, place);
    key = mix(key, point.unpinned[param] ? -1 : -2);
  }
  for (const double figure : point.world) key = mix_real(key, figure);
  for (const Global* workload : binding.space().portfolio)
    key = with_data(key, *binding.evaluator().global(*workload).object(), data);
  return mix(key, point.on_baseline ? 1 : 0);
}

}  // namespace

/// Cheaper cables may draw more or fail sooner, so those totals are part of it.
Hash hash_of_performance(passes::BuiltSystem system) {
  Hash hash = hash_without_prices(system.root);
  for (const passes::Measure measure : {passes::Measure::Power, passes::Measure::FailureRate})
    hash = mix_real(hash, system.totals.sum(system.root, measure).known);
  return hash;
}

/// A diagnostic has a place in the text and names its point, so a run that has any, like a steered one, is kept under a
/// key that holds the whole spec. Any other serves every spec that has the same system and workload.
std::shared_ptr<const Run> RunCache::recall_or_run(passes::Binding& binding, Object& workload,
                                                   const Requirements* requirements, Advice advice) {
  Options options = options_;
  options.advises = advice == Advice::Given;
  const Request request{binding.built_system(), options, requirements};
  const AnyWorkload& inputs = bind_workload(workload);
  if (store_ == nullptr || options_.keep_timeline || options_.keep_trace || options_.keep_programs)
    return std::make_shared<const Run>(run_workload(request, inputs));
  const Space& space = binding.space();
  const Boost& boost = options_.boost;
  const bool steered = requirements != nullptr;
  Hash general = with_data(content_of(binding, workload), workload, *options_.data);
  general = mix(mix(general, static_cast<Hash>(options_.fidelity)), steered ? 1 : 0);
  for (const double factor :
       {boost.flops, boost.memory_bandwidth, boost.memory_capacity, boost.links[0], boost.links[1], boost.links[2]})
    general = mix_real(general, factor);
  general = with_advice(general, workload, advice);
  const Hash particular = with_spec(general, binding, *options_.data);

  Run run;
  std::optional<std::string> record = store_->get(general);
  if (!record) record = store_->get(particular);
  if (record) {
    run = unpack_run(*record, space);
  } else {
    Diagnostics faults;
    if (!attempt(faults, [&] { run = run_workload(request, inputs); })) run.warnings = faults;
    // A plugin or a file that is missing may be there next time.
    const bool passing = faults.failed() && (faults.all().front().code == Code::Unsupported ||
                                             faults.all().front().code == Code::DataFile);
    if (!passing)
      store_->put(run.warnings.all().empty() && !steered ? general : particular, pack_run(workload.name(), run, space));
  }
  if (run.warnings.failed()) throw Failure(run.warnings.all().front());
  return std::make_shared<const Run>(std::move(run));
}

std::shared_ptr<const Run> RunCache::run(passes::Binding& binding, Object& workload, Advice advice) {
  const Hash advised = with_paths(key_of_run(binding, workload), workload);
  const Hash own = with_advice(advised, workload, advice);
  std::promise<Entry> promise;
  std::unique_lock lock(mutex_);
  const Hash key = entries_.contains(advised) ? advised : own;
  const auto [entry, first] = entries_.try_emplace(key, promise.get_future().share());
  const std::shared_future<Entry> future = entry->second;
  lock.unlock();
  // A failure is not shared: its message names the point that met it.
  if (!first && future.get() != nullptr) return future.get();
  try {
    std::shared_ptr<const Run> run = recall_or_run(binding, workload, nullptr, advice);
    promise.set_value(run);
    return run;
  } catch (...) {
    promise.set_value(nullptr);
    throw;
  }
}

std::shared_ptr<const Run> RunCache::steer(passes::Binding& binding, Object& workload, const Requirements& requirements,
                                           Advice advice) {
  return recall_or_run(binding, workload, &requirements, advice);
}

}  // namespace xhs::runtime
