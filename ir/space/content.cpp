// The hashes that caches and stores are keyed by.
#include "ir/space/bind.h"

namespace xhs::inline ir {
namespace {

/// Where they are, and not what they hold.
Hash hash_slice(Hash seed, const Slice& slice) {
  return mix(mix(mix_text(seed, slice.name), slice.first), slice.count);
}

Hash hash_processors(Hash seed, const ProcessorSet& set) {
  seed = mix(mix(seed, set.cpus ? 1 : 0), set.accelerators ? 1 : 0);
  for (const Part* part : set.parts) seed = mix_text(seed, part->origin.label);
  for (const int places : set.places) seed = mix(seed, places);
  return mix(seed, set.places.size());
}

Hash hash_task(Hash seed, const WrittenTask& task) {
  seed = hash_fields(mix(mix_text(seed, task.name), task.family), schema_of(Kind::Task)->fields, &task);
  for (const MeasuredTime& measured : task.times)
    seed = mix_real(hash_processors(seed, measured.on), measured.time.value);
  return task.runs_on ? hash_processors(mix(seed, 1), *task.runs_on) : seed;
}

template <class Record>
const Fields& rows_of(const Record& /*record*/) {
  return find_schema(Record::kName)->fields;
}

}  // namespace

Hash Codec<const Protocol*>::hash(Hash seed, const Protocol* protocol) {
  return hash_declared(seed, schema_of(Kind::Protocol)->fields, *protocol);
}

Hash Codec<const Cable*>::hash(Hash seed, const Cable* cable) {
  return cable != nullptr ? hash_declared(seed, schema_of(Kind::Cable)->fields, *cable) : mix(seed, 0);
}

Hash Codec<KernelCall>::hash(Hash seed, const KernelCall& call) {
  return std::visit([&](const auto& own) { return hash_fields(mix(seed, call.index()), rows_of(own), &own); }, call);
}

Hash content_hash(const Places& places) {
  Hash hash = places.slices.size();
  for (const Slice& slice : places.slices)
    hash = mix(hash_slice(hash, slice), slice.below != nullptr ? content_hash(*slice.below) : 0);
  return hash;
}

Hash content_hash(const Part& part) {
  Hash hash = hash_declared(static_cast<Hash>(part.kind), schema_of(part.kind)->fields, part);
  for (const Slice& parts : part.parts.slices) hash = mix(hash_slice(hash, parts), content_hash(*parts.part));
  for (const Slice& ports : part.ports.slices)
    hash = Codec<const Protocol*>::hash(hash_slice(hash, ports), ports.protocol);
  for (const Link& link : part.links)
    hash =
        hash_fields(mix(mix(hash, content_hash(link.a)), content_hash(link.b)), schema_of(Kind::Link)->fields, &link);
  for (const Fabric& fabric : part.fabrics) {
    hash =
        mix(mix(mix_text(hash, fabric.name), content_hash(fabric.endpoints)), static_cast<Hash>(fabric.topology.kind));
    hash = hash_declared(hash, find_schema(name_of(fabric.topology.kind))->fields, fabric.topology);
  }
  return hash;
}

Hash content_hash(const WrittenTasks& tasks) {
  Hash hash = tasks.tasks.size();
  for (const WrittenTask& task : tasks.tasks) hash = hash_task(hash, task);
  for (const Places& places : tasks.places) hash = mix(hash, content_hash(places));
  for (const WrittenEdges& edges : tasks.edges) {
    hash = mix(mix(mix_real(hash, edges.carries.value), edges.from.size()), edges.to.size());
    for (const int task : edges.from) hash = mix(hash, task);
    for (const int task : edges.to) hash = mix(hash, task);
  }
  return hash;
}

Hash content_hash(const AnyWorkload& workload) {
  const Hash fields =
      std::visit([&](const auto& own) { return hash_declared(workload.index(), rows_of(own), own); }, workload);
  const auto* tasks = std::get_if<TasksWorkload>(&workload);
  return tasks != nullptr ? mix(fields, content_hash(tasks->written)) : fields;
}

std::vector<DataFile> data_files(Object& workload) {
  std::vector<DataFile> files;
  for (const Field& field : workload.schema->fields) {
    const Value path = is_held_as<DataFile>(field) ? read<Value>(workload, field.name) : Value();
    if (!path.none()) files.push_back(Codec<DataFile>::read(path, {&workload, &field}));
  }
  for (Object* job : jobs_of(workload)) std::ranges::move(data_files(*job), std::back_inserter(files));
  return files;
}

}  // namespace xhs::inline ir
