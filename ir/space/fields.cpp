#include "ir/space/fields.h"

namespace xhs::inline ir {
namespace {

class Fingerprinter {
 public:
  Hash of(Object& object) {
    if (const auto known = known_.find(&object); known != known_.end()) return known->second;
    known_[&object] = 0;  // a part may refer back to its owner
    Evaluator& evaluator = *object.home;
    Hash hash = mix_text(mix_text(0, object.schema->name), object.name());
    if (object.kind() == Kind::Task) hash = mix(hash, known_.size());  // edges tell equal tasks apart
    const Object* bare = &object;
    while (bare->base != nullptr) bare = bare->base;
    for (const std::optional<Value>& argument : bare->arguments) hash = mix(hash, argument ? of(*argument) : 0);
    for (const Definition definition : evaluator.members(object)) {
      const Member& member = *definition.member;
      if (member.sort == Member::Sort::Let) continue;
      hash = mix_text(hash, member.name);
      if (member.sort != Member::Sort::Fabric) {
        hash = mix(hash, of(evaluator.value_of(object, definition)));
        continue;
      }
      const Scope* scope = evaluator.scope_in(object, *definition.layer);
      hash = mix(hash, of(evaluator.evaluate(*member.value, scope)));
      for (const Expr* ports : member.over) hash = mix(hash, of(evaluator.evaluate(*ports, scope)));
    }
    for (const Statement::Sort sort : {Statement::Sort::Link, Statement::Sort::Edge}) {
      evaluator.statements(object, sort, [&](const Statement& statement, const Scope* scope) {
        for (const Expr* operand : statement.operands)
          hash = mix(hash, operand != nullptr ? of(evaluator.evaluate(*operand, scope)) : 0);
      });
    }
    return known_[&object] = hash;
  }

 private:
  Hash of(const Pattern& pattern) {
    Hash hash = 1;
    for (const Branch& branch : pattern.branches) {
      hash = mix(mix(mix_text(hash, branch.name), branch.first), branch.count);
      hash = mix(hash, branch.below != nullptr ? of(*branch.below) : of(*branch.element));
    }
    return hash;
  }

  Hash of(const Value& value) {
    if (value.selection() != nullptr) return of(*value.selection()->pattern);
    if (value.object() != nullptr) return of(*value.object());
    if (value.number() != nullptr) return mix_real(2, value.number()->value);
    Hash hash = 3;
    if (value.list() != nullptr) {
      for (const List::Run& run : value.list()->runs()) hash = mix(mix(hash, of(run.value)), run.count);
    } else if (value.map() != nullptr) {
      for (const auto& [key, entry] : value.map()->entries()) hash = mix(mix(hash, of(key)), of(entry));
    } else {
      hash = mix_text(hash, show_exactly(value));
    }
    return hash;
  }

  std::unordered_map<const Object*, Hash> known_;
};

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

bool is_written(Object& object, std::string_view name) {
  return static_cast<bool>(object.home->find(object, name, &object));
}

Location place_of(Object& object, std::string_view name) {
  if (const Definition definition = object.home->find(object, name, &object)) return definition.member->at;
  return object.body != nullptr && object.body->owner != nullptr ? object.body->owner->at : object.at;
}

Diagnostic fault_in(Object& object, std::string_view name, Code code, std::string message, std::string help) {
  return {code, place_of(object, name), std::move(message), std::move(help), object.chain()};
}

void force_fields(Object& object, ObjectSet& done) { force(&object, done); }

Hash fingerprint(Object& object) { return Fingerprinter().of(object); }

}  // namespace xhs::inline ir
