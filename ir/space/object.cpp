#include "ir/space/object.h"

namespace xhs::inline ir {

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

std::string Object::label() const {
  if (body != nullptr && body->owner == nullptr) {
    std::string amendment;  // on one line
    for (const Member& member : body->members)
      amendment += text("{}{}", amendment.empty() ? "" : "; ", member.at.text());
    return text("{} with {{ {} }}", base->label(), amendment);
  }
  if (body != nullptr && body != body->owner->body) return base->label();  // an override
  std::vector<std::string> given;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i]) continue;
    const std::string_view parameter = body != nullptr ? body->owner->parameters[i]->name : schema->fields[i].name;
    given.push_back(text("{} = {}", parameter, show_exactly(*arguments[i])));
  }
  const bool called = !given.empty() || (body == nullptr && schema->constructor);
  return called ? text("{}({})", name(), join(given)) : name();
}

std::vector<Note> Object::chain() const {
  std::vector<Note> notes;
  for (const Object* object = this; object != nullptr; object = object->creator) {
    if (object->at.file != nullptr) notes.push_back({object->at, text("in `{}`", object->label())});
  }
  return notes;
}

}  // namespace xhs::inline ir
