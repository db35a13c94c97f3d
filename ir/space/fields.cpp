#include "ir/space/fields.h"

namespace xhs::inline ir {
namespace {

void force(const Value& value, ObjectSet& done) {
  if (value.list() != nullptr) {
    for (const List::Run& run : value.list()->runs()) force(run.value, done);
  }
  Object* object = value.selection() == nullptr ? value.object() : nullptr;
  if (object == nullptr || !done.insert(object)) return;
  for (const Definition definition : object->home->members(*object)) {
    if (definition.member->sort == Member::Sort::Let) continue;
    const Value member = object->home->value_of(*object, definition);
    if (definition.member->sort == Member::Sort::Port) {
      for (const Branch& branch : member.selection()->pattern->branches) force(branch.element, done);
    }
  }
  for (const Field& field : object->schema->fields) {
    const bool instances = field.type.innermost().is(Type::Tag::Object);
    if (field.role == Role::Required || (field.role == Role::Input && instances))
      force(object->home->input(*object, field.name), done);
  }
}

}  // namespace

Location place_of(Object& object, std::string_view name) {
  if (const Definition definition = object.home->find(object, name, &object)) return definition.member->at;
  return object.body != nullptr && object.body->owner != nullptr ? object.body->owner->at : object.at;
}

Diagnostic fault_in(Object& object, std::string_view name, Code code, std::string message, std::string help) {
  return {code, place_of(object, name), std::move(message), std::move(help), object.chain()};
}

void force_fields(Object& object, ObjectSet& done) { force(&object, done); }

}  // namespace xhs::inline ir
