#include "ir/space/object.h"

namespace xhs::inline ir {
namespace {

std::string label_of(const Object& object) {
  const Body* body = object.body;
  if (body != nullptr && body->owner == nullptr) {
    std::string amendment;  // on one line
    for (const Member& member : body->members)
      amendment += text("{}{}", amendment.empty() ? "" : "; ", member.at.text());
    return text("{} with {{ {} }}", object.base->label(), amendment);
  }
  if (body != nullptr && body != body->owner->body) return object.base->label();  // an override
  std::vector<std::string> given;
  for (std::size_t i = 0; i < object.arguments.size(); ++i) {
    const std::optional<Value>& argument = object.arguments[i];
    if (!argument) continue;
    const std::string_view parameter =
        body != nullptr ? body->owner->parameters[i]->name : object.schema->fields[i].name;
    given.push_back(text("{} = {}", parameter, show_exactly(*argument)));
  }
  const bool called = !given.empty() || (body == nullptr && object.schema->constructor);
  return called ? text("{}({})", object.name(), join(given)) : object.name();
}

}  // namespace

const Global* Object::declaration() const {
  for (const Object* layer = this; layer->body != nullptr; layer = layer->base) {
    if (layer->body->owner != nullptr) return layer->body->owner;
  }
  return nullptr;
}

std::string Object::name() const {
  if (fabric != nullptr) return fabric->name;
  return declaration() != nullptr ? declaration()->name : std::string(schema->name);
}

const std::string& Object::label() const {
  if (known_label.empty()) known_label = label_of(*this);
  return known_label;
}

const Value* argument_named(const Object* from, std::string_view name) {
  for (const Object* layer = from; layer->body != nullptr; layer = layer->base) {
    if (layer->body->owner == nullptr) continue;
    for (const Scope* scope = layer->scope; scope != nullptr; scope = scope->outer) {  // only parameters are here
      if (static_cast<const Variable*>(scope->key)->name == name) return &scope->value;
    }
  }
  return nullptr;
}

std::vector<Note> Object::chain() const {
  std::vector<Note> notes;
  for (const Object* object = this; object != nullptr; object = object->creator) {
    if (object->at.file != nullptr) notes.push_back({object->at, text("in `{}`", object->label())});
  }
  return notes;
}

}  // namespace xhs::inline ir
