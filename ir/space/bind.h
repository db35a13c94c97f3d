// Where the language ends: each function here turns an instance into plain structs, once, and nothing beyond it sees an
// Object. The structs live as long as the instance's evaluator. Each function throws a Failure.
#pragma once

#include "ir/design/aspect.h"
#include "ir/design/workloads.h"
#include "ir/space/fields.h"
#include "ir/space/record.h"

namespace xhs::inline ir {

/// A device or a container with all that it holds. With fewer aspects, only the members that those need are filled.
const Part& bind_part(Object& hardware, Aspects aspects = kAllAspects);
/// One aspect of a container without its own quote, which may be what is asking, as in `cost = 0.9 * super.cost`.
const Part& bind_beneath_quote(Object& container, Aspect aspect);
/// Of an instance of the kind `fabric`.
const Fabric& bind_fabric(Object& fabric);
const Protocol& bind_protocol(Object& protocol);
const Cable& bind_cable(Object& cable);
/// The parts that it leads through are bound only as far as they were.
Places bind_places(const Pattern& pattern);

/// Every distinct instance of hardware in `system`, in the order of `occurrences`.
std::vector<Object*> instances_in(Object& system);
/// Evaluates all that the links and fabrics of a container set, as `force_fields` does.
void force_wiring(Object& container, ObjectSet& done);
/// Of its own ports.
std::vector<Object*> protocols_of(Object& instance);
/// The instance that an item was bound from.
Object& instance_of(Evaluator& evaluator, const Item& item);

/// Also checks that its fields agree with each other.
Model bind_model(Object& model);
/// The value of a model's field that follows from the others when it is left out; nothing for any other field.
std::optional<Value> derived_model_field(Object& model, const Field& field);

/// The same for an accelerator that is built from dies.
std::optional<Value> derived_package_field(Object& accelerator, const Field& field, Location at);

KernelCall bind_kernel(Object& op);
WrittenTasks bind_tasks(Object& workload);
const AnyWorkload& bind_workload(Object& workload);

/// Those of a `together`; none for any other workload. Throws a Failure if one is listed twice, or is a `together`.
std::vector<Object*> jobs_of(Object& workload);

// Equal for structs with the same names, figures and wiring, however they were written.
Hash content_hash(const Part& part);
Hash content_hash(const Places& places);
Hash content_hash(const WrittenTasks& tasks);
/// Of a data file, it holds nothing.
Hash content_hash(const AnyWorkload& workload);
/// Equal also for machines that differ only in the order of their parts, where nothing tells those apart by their
/// places.
Hash machine_hash(const Part& system);
/// Equal also for machines that differ only in their prices and their sites' terms. The choice of cables, which follows
/// their prices, is not part of it.
Hash hash_without_prices(const Part& part);
/// It reads no other field, so it never needs results.
std::vector<DataFile> data_files(Object& workload);

const Fields& fields_of(Of<Process> /*tag*/);
const Fields& fields_of(Of<Die> /*tag*/);
const Fields& fields_of(Of<Packaging> /*tag*/);

template <>
struct Codec<const Part*> {
  static Type type() { return Type::object(kHardware); }
  static const Part* read(const Value& value, const FieldSource& /*source*/) { return &bind_part(*value.object()); }
  static Hash hash(Hash seed, const Part* part) { return mix(seed, part != nullptr ? content_hash(*part) : 0); }
};

template <>
struct Codec<const Protocol*> {
  static Type type() { return Type::object(only(Kind::Protocol)); }
  static const Protocol* read(const Value& value, const FieldSource& /*source*/) {
    return &bind_protocol(*value.object());
  }
  static Hash hash(Hash seed, const Protocol* protocol);
};

template <>
struct Codec<const Cable*> {
  static Type type() { return Type::object(only(Kind::Cable)); }
  static const Cable* read(const Value& value, const FieldSource& /*source*/) { return &bind_cable(*value.object()); }
  static Hash hash(Hash seed, const Cable* cable);
};

template <>
struct Codec<KernelCall> {
  static Type type() { return Type::object(only(Kind::Op)); }
  static KernelCall read(const Value& value, const FieldSource& /*source*/) { return bind_kernel(*value.object()); }
  static Hash hash(Hash seed, const KernelCall& call);
};

template <>
struct Codec<DataFile> {
  static Type type() { return Type::of(Type::Tag::String); }
  static DataFile read(const Value& value, const FieldSource& source);
  static Hash hash(Hash seed, const DataFile& /*file*/) { return seed; }
};

template <>
struct Codec<PartSet> {
  static Type type() { return Type::of(Type::Tag::Any); }
  static PartSet read(const Value& value, const FieldSource& source);
  static Hash hash(Hash seed, const PartSet& set) {
    return mix(mix(seed, set.whole ? 1 : 0), content_hash(set.places));
  }
};

template <>
struct Codec<TokenCount> {
  static Type type() { return Type::of(Type::Tag::Int); }
  static TokenCount read(const Value& value, const FieldSource& source);
  static Hash hash(Hash seed, const TokenCount& length) {
    seed = mix(mix(mix(seed, static_cast<Hash>(length.shape)), length.least), length.most.value_or(0));
    return mix_real(mix_real(seed, length.mean), length.sigma);
  }
};

template <>
struct Codec<std::shared_ptr<const SharedJob>> {
  static Type type() { return Type::object(only(Kind::Workload)); }
  static std::shared_ptr<const SharedJob> read(const Value& value, const FieldSource& source);
  static Hash hash(Hash seed, const std::shared_ptr<const SharedJob>& job) {
    return mix(seed, content_hash(job->workload));
  }
};

template <>
struct Codec<OffloadTarget> {
  static Type type() { return Type::of(Type::Tag::Any); }
  static OffloadTarget read(const Value& value, const FieldSource& source);
  static Hash hash(Hash seed, const OffloadTarget& target) {
    return Codec<const Part*>::hash(mix(seed, target.host ? 1 : 0), target.memory);
  }
};

}  // namespace xhs::inline ir
