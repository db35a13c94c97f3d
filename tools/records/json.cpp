#include "tools/records/json.h"

#include <nlohmann/json.hpp>

namespace xhs::tools {
namespace {

using Json = nlohmann::ordered_json;

Json convert(const Value& value) {
  constexpr double kExactIntegers = 9e15;
  if (value.none()) return nullptr;
  if (const bool* truth = value.boolean()) return *truth;
  if (const Number* number = value.number()) {
    const bool whole = number->value == std::round(number->value) && std::abs(number->value) < kExactIntegers;
    return whole ? Json(std::llround(number->value)) : Json(number->value);
  }
  if (const List* list = value.list()) {
    Json array = Json::array();
    for (const List::Run& run : list->runs()) array.insert(array.end(), run.count, convert(run.value));
    return array;
  }
  if (const Map* map = value.map()) {
    Json object = Json::object();
    for (const auto& [key, entry] : map->entries()) object[json_key(key)] = convert(entry);
    return object;
  }
  return show(value);
}

}  // namespace

std::string json_key(const Value& key) { return key.string() != nullptr ? *key.string() : show_exactly(key); }

std::string to_json(const Value& value, bool indented) {
  return convert(value).dump(indented ? 1 : -1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace xhs::tools
