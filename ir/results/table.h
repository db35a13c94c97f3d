// The one table of results and totals. Expressions, JSON, CSV, the store and the reference take their names from it.
#pragma once

#include "ir/results/results.h"
#include "ir/results/totals.h"
#include "ir/space/record.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<ContainerTotals> /*tag*/);
const Fields& fields_of(Of<FabricTotals> /*tag*/);
const Fields& fields_of(Of<SystemTotals> /*tag*/);

const Fields& fields_of(Of<TrainingResults> /*tag*/);
const Fields& fields_of(Of<ServingResults> /*tag*/);
const Fields& fields_of(Of<TasksResults> /*tag*/);
const Fields& fields_of(Of<HpcgResults> /*tag*/);
const Fields& fields_of(Of<CgResults> /*tag*/);
const Fields& fields_of(Of<SparseLuResults> /*tag*/);
const Fields& fields_of(Of<TraceResults> /*tag*/);
const Fields& fields_of(Of<CollectiveResults> /*tag*/);
const Fields& fields_of(Of<KernelResults> /*tag*/);
const Fields& fields_of(Of<RlResults> /*tag*/);
const Fields& fields_of(Of<TogetherResults> /*tag*/);
const Fields& fields_of(Of<JobShare> /*tag*/);
const Fields& fields_of(Of<WindowResults> /*tag*/);
const Fields& fields_of(Of<CurvePoint> /*tag*/);
const Fields& fields_of(Of<FrontierPoint> /*tag*/);
const Fields& fields_of(Of<PoolResults> /*tag*/);

template <class T>
struct Codec<ByName<T>> {
  static Type type() { return Type::of(Type::Tag::Any); }
  static ByName<T> read(const Value& value, const FieldSource& source) {
    ByName<T> all;
    for (const auto& [name, entry] : value.map()->entries())
      all.emplace_back(show(name), Codec<T>::read(entry, source));
    return all;
  }
  static Value write(const ByName<T>& all) {
    Map map;
    for (const Named<T>& each : all) map.add(each.name, Codec<T>::write(each.value));
    return map;
  }
};

/// A total that lacks some terms is written as a record, so that no reader takes it for the whole.
template <class Q>
struct Codec<Partial<Q>> {
  using Missing = Codec<std::vector<std::string>>;

  static Type type() { return Codec<Q>::type(); }
  static Partial<Q> read(const Value& value, const FieldSource& source) {
    if (value.map() == nullptr) return {Codec<Q>::read(value, source)};
    const std::vector<Map::Entry>& entries = value.map()->entries();
    return {Codec<Q>::read(entries[0].second, source), Missing::read(entries[1].second, source)};
  }
  static Value write(const Partial<Q>& sum) {
    if (sum.missing.empty()) return sum.known;
    return Map{{"known", sum.known}, {"missing", Missing::write(sum.missing)}};
  }
};

Map to_map(const AnyResults& results);
/// The reverse, given which alternative they are.
AnyResults results_from(std::size_t alternative, const Value& map);
/// Nothing if these results have no such field.
std::optional<Value> result_named(const AnyResults& results, std::string_view name);

}  // namespace xhs::inline ir
