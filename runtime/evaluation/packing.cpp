#include "runtime/evaluation/packing.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "ir/results/table.h"
#include "ir/space/fields.h"

namespace xhs::runtime {

const Fields& fields_of(Of<HardwareNode> /*tag*/) {
  using N = HardwareNode;
  static const Rows<N> row;
  static const Fields fields = {row(&N::name, "name"), row(&N::figures, "figures"), row(&N::holds, "holds")};
  return fields;
}

namespace {

using Json = nlohmann::json;

/// An array begins with one of these.
enum Tag : int { kQuantity, kChoice, kList, kMap };

Json encode(const Value& value) {
  if (value.boolean() != nullptr) return *value.boolean();
  if (value.string() != nullptr) return *value.string();
  if (value.choice() != nullptr) return Json::array({kChoice, value.choice()->name});
  if (const Number* number = value.number())
    return number->dimension.plain()
               ? Json(number->value)
               : Json::array({kQuantity, number->value, std::bit_cast<std::uint64_t>(number->dimension)});
  if (value.none()) return nullptr;
  Json items = Json::array({value.list() != nullptr ? kList : kMap});
  for (std::size_t i = 0; value.list() != nullptr && i < value.list()->runs().size(); ++i) {
    items.push_back(encode(value.list()->runs()[i].value));
    items.push_back(value.list()->runs()[i].count);
  }
  for (std::size_t i = 0; value.map() != nullptr && i < value.map()->entries().size(); ++i) {
    items.push_back(encode(value.map()->entries()[i].first));
    items.push_back(encode(value.map()->entries()[i].second));
  }
  return items;
}

/// A choice points at text that lasts.
Choice lasting(const std::string& name) {
  static std::mutex mutex;
  static std::set<std::string> names;
  const std::lock_guard lock(mutex);
  return {*names.insert(name).first};
}

Value decode(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_number()) return json.get<double>();
  if (json.is_null()) return {};
  const int tag = json.at(0).get<int>();
  if (tag == kQuantity)
    return Number{json.at(1).get<double>(), std::bit_cast<Dimension>(json.at(2).get<std::uint64_t>())};
  if (tag == kChoice) return lasting(json.at(1).get<std::string>());
  List list;
  Map map;
  for (std::size_t i = 1; i + 1 < json.size(); i += 2) {
    if (tag == kList) {
      list.add(decode(json[i]), json[i + 1].get<Count>());
    } else {
      map.add(decode(json[i]), decode(json[i + 1]));
    }
  }
  return tag == kList ? Value(std::move(list)) : Value(std::move(map));
}

Map note_as_value(Location at, const std::string& message, const Space& space) {
  const Count file = std::ranges::find(space.files, at.file, &std::unique_ptr<SourceFile>::get) - space.files.begin();
  return {{"file", file}, {"begin", Count{at.begin}}, {"end", Count{at.end}}, {"message", message}};
}

Note as_note(const Map& record, const Space& space) {
  const auto number = [&](const char* key) { return static_cast<std::uint32_t>(convert<Count>(*record.field(key))); };
  return {number("file") < space.files.size()
              ? Location{space.files[number("file")].get(), number("begin"), number("end")}
              : Location{},
          *record.field("message")->string()};
}

std::string pack(const Value& value) {
  std::string bytes;
  Json::to_cbor(encode(value), bytes);
  return bytes;
}

Value unpack(std::string_view bytes) { return decode(Json::from_cbor(bytes)); }

Value as_value(const Diagnostics& diagnostics, const Space& space) {
  List all;
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    List notes;
    for (const Note& note : diagnostic.notes) notes.add(note_as_value(note.at, note.message, space));
    Map record = note_as_value(diagnostic.at, diagnostic.message, space);
    record.set_all({{"code", std::string(describe(diagnostic.code).name)},
                    {"help", diagnostic.help},
                    {"rule", diagnostic.rule},
                    {"excess", diagnostic.excess},
                    {"notes", std::move(notes)}});
    all.add(std::move(record));
  }
  return all;
}

Diagnostics as_diagnostics(const Value& value, const Space& space) {
  Diagnostics diagnostics;
  for (const Value& item : value.list()->values()) {
    const Map& record = *item.map();
    Note main = as_note(record, space);
    Diagnostic diagnostic{std::ranges::find(all_codes(), *record.field("code")->string(), &CodeEntry::name)->code,
                          main.at,
                          std::move(main.message),
                          *record.field("help")->string(),
                          {},
                          *record.field("rule")->string(),
                          convert<double>(*record.field("excess"))};
    for (const Value& note : record.field("notes")->list()->values())
      diagnostic.notes.push_back(as_note(*note.map(), space));
    diagnostics.add(std::move(diagnostic));
  }
  return diagnostics;
}

template <class T>
T read_as(const Value& value) {
  return value.none() ? T{} : Codec<T>::read(value, {});
}

Value as_value(const AnyResults& results) { return List{static_cast<Count>(results.index()), to_map(results)}; }

AnyResults as_results(const Value& value) {
  const List& pair = *value.list();
  return results_from(convert<Count>(pair[0]), pair[1]);
}

Value as_value(const std::vector<Value>& values) {
  List list;
  for (const Value& value : values) list.add(value);
  return list;
}

Value as_value(const Outcome& outcome, const Space& space) {
  List workloads;
  for (const WorkloadOutcome& own : outcome.workloads)
    workloads.add(List{own.name, as_value(*own.results), value_of(own.speedup), value_of(own.no_speedup)});
  return List{outcome.legal,
              as_value(outcome.diagnostics, space),
              outcome.params,
              value_of(outcome.system),
              std::move(workloads),
              outcome.reports,
              as_value(outcome.goals),
              as_value(outcome.early_goals),
              value_of(outcome.graph),
              outcome.outlines,
              outcome.identity ? Value(std::to_string(*outcome.identity)) : Value()};
}

Outcome as_outcome(const Value& value, const Space& space) {
  enum Entry : std::uint8_t {
    kLegal,
    kDiagnostics,
    kParams,
    kSystem,
    kWorkloads,
    kReports,
    kGoals,
    kEarlyGoals,
    kGraph,
    kOutlines,
    kIdentity
  };
  const List& entries = *value.list();
  Outcome outcome{.legal = *entries[kLegal].boolean(),
                  .diagnostics = as_diagnostics(entries[kDiagnostics], space),
                  .params = *entries[kParams].map(),
                  .outlines = *entries[kOutlines].map(),
                  .system = read_as<std::optional<SystemTotals>>(entries[kSystem]),
                  .reports = *entries[kReports].map(),
                  .goals = entries[kGoals].list()->values(),
                  .early_goals = entries[kEarlyGoals].list()->values(),
                  .graph = read_as<std::vector<HardwareNode>>(entries[kGraph])};
  if (const std::string* identity = entries[kIdentity].string()) outcome.identity = std::stoull(*identity);
  for (const Value& workload : entries[kWorkloads].list()->values()) {
    const List& own = *workload.list();
    outcome.workloads.push_back({*own[0].string(), std::make_shared<const AnyResults>(as_results(own[1])),
                                 read_as<std::optional<double>>(own[2]), read_as<std::optional<std::string>>(own[3])});
  }
  return outcome;
}

}  // namespace

std::string pack_run(const std::string& workload, const Run& run, const Space& space) {
  Map record{{"workload", workload},
             {"kind", static_cast<Count>(run.results.index())},
             {"results", to_map(run.results)},
             {"diagnostics", as_value(run.warnings, space)}};
  List jobs;
  for (const std::shared_ptr<const Run>& job : run.jobs) jobs.add(as_value(job->results));
  if (!run.jobs.empty()) record.add("jobs", std::move(jobs));
  return pack(record);
}

Run unpack_run(std::string_view bytes, const Space& space) {
  const Value record = unpack(bytes);
  const Map& kept = *record.map();
  Run run{results_from(convert<Count>(*kept.field("kind")), *kept.field("results")),
          as_diagnostics(*kept.field("diagnostics"), space)};
  if (const Value* jobs = kept.field("jobs")) {
    for (const Value& job : jobs->list()->values()) run.jobs.push_back(std::make_shared<const Run>(as_results(job)));
  }
  return run;
}

std::string pack_share(const BatchShare& share, const Space& space) {
  Map outcomes;
  for (const auto& [place, outcome] : share.outcomes) outcomes.add(place, as_value(outcome, space));
  return pack(List{share.stopped, as_value(share.faults, space), std::move(outcomes)});
}

BatchShare unpack_share(std::string_view bytes, const Space& space) {
  const Value record = unpack(bytes);
  const List& entries = *record.list();
  BatchShare share{*entries[0].boolean(), as_diagnostics(entries[1], space)};
  for (const auto& [place, outcome] : entries[2].map()->entries())
    share.outcomes.emplace_back(convert<Count>(place), as_outcome(outcome, space));
  return share;
}

}  // namespace xhs::runtime
