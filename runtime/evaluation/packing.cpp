#include "runtime/evaluation/packing.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "ir/space/fields.h"

namespace xhs::runtime {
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
  for (std::size_t i = 1; i + 1 < json.size(); i += 2)
    tag == kList ? list.add(decode(json[i]), json[i + 1].get<Count>()) : map.set(decode(json[i]), decode(json[i + 1]));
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

}  // namespace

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

}  // namespace xhs::runtime
