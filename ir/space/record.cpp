#include "ir/space/record.h"

#include <bit>

#include "ir/space/evaluator.h"

namespace xhs::inline ir {
namespace {

void* member_of(void* record, const Field& field) { return static_cast<char*>(record) + field.slot.offset; }
const void* member_of(const void* record, const Field& field) {
  return static_cast<const char*>(record) + field.slot.offset;
}

Value value_in(const Value& from, const Field& field) {
  if (Object* instance = from.object()) return instance->home->input(*instance, field.name);
  if (from.none()) return field.fallback;
  const Value* entry = from.map()->field(field.name);
  return entry != nullptr ? *entry : Value();
}

}  // namespace

void read_fields(const Fields& fields, void* record, const Value& from) {
  for (const Field& field : fields) {
    if (field.slot.access == nullptr) continue;
    const Value value = value_in(from, field);
    if (!value.none()) field.slot.access->read(member_of(record, field), value, {from.object(), &field});
  }
}

Map write_fields(const Fields& fields, const void* record) {
  Map map;
  for (const Field& field : fields) {
    if (field.slot.access != nullptr)
      map.add(std::string(field.name), field.slot.access->write(member_of(record, field)));
  }
  return map;
}

Hash hash_fields(Hash seed, const Fields& fields, const void* record) {
  for (const Field& field : fields) {
    if (field.slot.access != nullptr) seed = field.slot.access->hash(seed, member_of(record, field));
  }
  return seed;
}

Hash hash_value(Hash seed, const Value& value) {
  enum Tag : Hash { kNone, kBool, kNumber, kChoice, kString, kList, kMap };
  if (const bool* truth = value.boolean()) return mix(mix(seed, kBool), *truth ? 1 : 0);
  if (const Number* number = value.number())
    return mix(mix_real(mix(seed, kNumber), number->value), std::bit_cast<Hash>(number->dimension));
  if (const Choice* choice = value.choice()) return mix_text(mix(seed, kChoice), choice->name);
  if (const std::string* string = value.string()) return mix_text(mix(seed, kString), *string);
  if (const List* list = value.list()) {
    for (const List::Run& run : list->runs()) seed = mix(hash_value(seed, run.value), run.count);
    return mix(mix(seed, kList), list->size());
  }
  if (const Map* map = value.map()) {
    for (const auto& [key, entry] : map->entries()) seed = hash_value(hash_value(seed, key), entry);
    return mix(mix(seed, kMap), map->entries().size());
  }
  return mix(seed, kNone);
}

}  // namespace xhs::inline ir
