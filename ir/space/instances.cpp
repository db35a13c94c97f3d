// Making instances, and reading their members with late binding.
#include <utility>

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringRef.h>
#include "ir/space/bind.h"
#include "ir/space/once.h"
#include "ir/space/operators.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {
namespace {

/// Equal for values that are the same to the last bit, with instances by identity.
Hash identity(const Value& value) {
  if (const Number* number = value.number()) return mix_real(1, number->value);
  if (value.object() != nullptr) return reinterpret_cast<std::uintptr_t>(value.object());
  Hash hash = 2;
  if (const List* list = value.list()) {
    for (const List::Run& run : list->runs()) hash = mix(mix(hash, identity(run.value)), run.count);
    return hash;
  }
  return mix_text(hash, show_exactly(value));
}

Object& bare(Object& object) { return object.base == nullptr ? object : bare(*object.base); }

std::vector<std::string_view> member_names(const Object& object) {
  std::vector<std::string_view> names = object.schema->field_names();
  for (const Object* layer = &object; layer->body != nullptr; layer = layer->base) {
    for (const Member& member : layer->body->members) names.push_back(member.name);
  }
  return names;
}

/// A member of this name in any layer from `from` down, whether or not its `if` holds.
const Member* any_definition(const Object* from, std::string_view name) {
  for (const Object* layer = from; layer->body != nullptr; layer = layer->base) {
    if (const Member* found = layer->body->find(name)) return found;
  }
  return nullptr;
}

/// Whether the instance has taken the name of a later field for something of its own.
bool shadows(const Object& object, const Field& field) {
  for (const Object* layer = &object; field.later && layer->body != nullptr; layer = layer->base) {
    if (const Member* found = layer->body->find(field.name); found != nullptr && !found->sets_field()) return true;
  }
  return false;
}

}  // namespace

Object& Evaluator::make_object(const Schema& schema, Location at) {
  spend(8, at);
  Object& object = objects_.emplace_back();
  object.home = this;
  object.schema = &schema;
  object.at = at;
  object.creator = current_;
  return object;
}

Object& Evaluator::amend(Object& base, const Body& body, const Scope* scope, Location at) {
  if (body.schema != base.schema) {  // the type checker could not tell what would be amended
    for (const Member& member : body.members) {
      const bool field = member.sort == Member::Sort::Field || member.sort == Member::Sort::Block;
      const Field* known = base.schema->find(member.name);
      if (field && (known == nullptr || !known->settable()) && any_definition(&base, member.name) == nullptr) {
        fail(Code::UnknownField, member.at, text("`{}` has no field `{}` to set", base.name(), member.name),
             suggest(member.name, member_names(base)));
      }
    }
  }
  Object& object = make_object(*base.schema, at);
  object.base = &base;
  object.body = &body;
  object.scope = scope;
  return object;
}

Evaluator::Instance& Evaluator::share(const void* of, const std::vector<Value>& arguments) {
  Hash hash = reinterpret_cast<std::uintptr_t>(of);
  for (const Value& argument : arguments) hash = mix(hash, identity(argument));
  for (auto [entry, end] = instances_.equal_range(hash); entry != end; ++entry) {
    if (entry->second.of == of && std::ranges::equal(entry->second.arguments, arguments, ir::equal))
      return entry->second;
  }
  return instances_.emplace(hash, Instance{of, arguments, nullptr})->second;
}

Value Evaluator::call(const Global& callee, const std::vector<const Expr*>& arguments, ArgumentValue value_of,
                      Location at) {
  const bool function = callee.body == nullptr;
  spend(4, at);
  const auto checked = [&](const Variable& parameter, const Value& value, Location where) {
    return coerce(value, parameter.type, where,
                  {.what = parameter.name, .nullable = parameter.nullable(), .keep_places = function});
  };
  std::vector<std::optional<Value>> given(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] != nullptr) given[i] = checked(*callee.parameters[i], value_of(*arguments[i]), arguments[i]->at);
  }
  try {
    const Scope* inner = nullptr;
    std::vector<Value> values;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Variable& parameter = *callee.parameters[i];
      values.push_back(given[i] ? *given[i]
                                : checked(parameter, evaluate(*parameter.fallback, inner), parameter.fallback->at));
      inner = bind(inner, &parameter, values.back());
    }
    if (function) {
      return coerce(evaluate(*callee.value, inner), callee.type, callee.value->at,
                    {.what = callee.name, .nullable = true, .keep_places = true});
    }
    Instance& instance = share(&callee, values);
    if (instance.object == nullptr) {
      const Value base = coerce(evaluate(*callee.value, inner), Type::object(callee.type.kinds), callee.value->at,
                                {.what = "the base"});
      Object* object = &amend(*base.object(), *callee.body, inner, at);
      object->arguments = std::move(given);
      for (const Body* amendment : callee.overrides) object = &amend(*object, *amendment, inner, at);
      instance.object = object;
    }
    return instance.object;
  } catch (Failure& failure) {
    failure.diagnostic.notes.push_back({at, text("in `{}`", callee.name)});
    throw;
  }
}

Value Evaluator::construct(const Expr& expr, ArgumentValue value_of) {
  std::vector<std::optional<Value>> given(expr.operands.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (const Expr* argument = expr.operands[i])
      given[i] = coerce(value_of(*argument), expr.schema->fields[i], argument->at);
  }
  return instance_of(*expr.schema, std::move(given), expr.at);
}

Object* Evaluator::instance_of(const Schema& schema, std::vector<std::optional<Value>> fields, Location at) {
  std::vector<Value> key;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i]) key.insert(key.end(), {Value(static_cast<Count>(i)), *fields[i]});
  }
  Instance& instance = share(&schema, key);
  if (instance.object == nullptr) {
    instance.object = &make_object(schema, at);
    instance.object->arguments = std::move(fields);
  }
  return instance.object;
}

const Scope* Evaluator::scope_in(Object& object, Object& layer) {
  return bind(layer.scope, layer.body, &object, &layer);
}

Definition Evaluator::find(Object& object, std::string_view name, Object* from) {
  for (Object* layer = from; layer->body != nullptr; layer = layer->base) {
    Definition found;
    for (auto [entry, end] = layer->body->by_name.equal_range(name); entry != end; ++entry) {
      const Member& member = *entry->second;
      if (member.guard != nullptr && !holds(*member.guard, scope_in(object, *layer))) continue;
      if (found) fail(Code::Duplicate, member.at, text("`{}` is defined twice: both conditions hold", name));
      found = {&member, layer};
    }
    if (found) return found;
  }
  return {};
}

std::vector<Definition> Evaluator::members(Object& object) {
  llvm::SmallSetVector<llvm::StringRef, 16> names;
  const std::function<void(Object&)> collect = [&](Object& layer) {
    if (layer.body == nullptr) return;
    collect(*layer.base);
    for (const Member& member : layer.body->members) names.insert(member.name);
  };
  collect(object);
  std::vector<Definition> found;
  for (const std::string_view name : names) {
    if (const Definition definition = find(object, name, &object)) found.push_back(definition);
  }
  return found;
}

void Evaluator::statements(Object& object, Statement::Sort sort, const StatementVisit& visit) {
  const std::function<void(Object&)> from_the_bottom = [&](Object& layer) {
    if (layer.body == nullptr) return;
    from_the_bottom(*layer.base);
    if (!layer.body->statements.empty()) statements(layer.body->statements, scope_in(object, layer), sort, visit);
  };
  from_the_bottom(object);
}

Value Evaluator::value_of(Object& object, Definition definition) {
  return once(&object, object.members[{definition.member, definition.layer}], definition.member->name,
              definition.member->at, [&] {
                Object* outer = std::exchange(current_, &object);
                const auto restore = llvm::make_scope_exit([&] { current_ = outer; });
                try {
                  return define(object, definition);
                } catch (Failure& failure) {
                  if (failure.diagnostic.notes.empty() || !failure.diagnostic.at.users()) {
                    for (Note& note : object.chain()) failure.diagnostic.notes.push_back(std::move(note));
                  }
                  throw;
                }
              });
}

Value Evaluator::define(Object& object, Definition definition) {
  const Member& member = *definition.member;
  const Scope* scope = scope_in(object, *definition.layer);
  if (member.sort == Member::Sort::Part || member.sort == Member::Sort::Port) return places(object, member, scope);
  if (member.sort == Member::Sort::Fabric) {
    Object& fabric = make_object(*schema_of(Kind::Fabric), member.at);
    fabric.fabric = &member;
    fabric.fabric_owner = &object;
    return &fabric;
  }
  const Value value = evaluate(*member.value, scope);
  const Field* field = object.schema->find(member.name);
  if (field != nullptr && !shadows(object, *field)) return coerce(value, *field, member.value->at);
  return coerce(value, member.type, member.value->at, {.what = member.name, .nullable = true, .keep_places = true});
}

Value Evaluator::places(Object& object, const Member& member, const Scope* scope) {
  const bool port = member.sort == Member::Sort::Port;
  Count copies = 1;
  if (member.count != nullptr) {
    const std::string what = text("the number of `{}`", member.name);
    copies = whole_number(evaluate(*member.count, scope), member.count->at, what);
    if (copies < 0) fail(Code::Range, member.count->at, text("{} is {}, but must be at least 0", what, copies));
  }
  const Value value = copies == 0 ? Value() : evaluate(*member.value, scope);
  List each;
  append_flat(each, value, 1, member.value->at);
  List all;
  append_flat(all, std::move(each), copies, member.at);

  Pattern pattern;
  for (const List::Run& run : all.runs()) {
    Object* element = coerce(run.value, Type::object(port ? only(Kind::Protocol) : kHardware), member.value->at,
                             {.what = member.name})
                          .object();
    if (!port && among(element->kind(), kContainers) && element->kind() > object.kind()) {
      fail(Code::Type, member.value->at,
           text("{} cannot hold the {} `{}`", with_article(kind_name(object.kind())), kind_name(element->kind()),
                element->name()),
           "containers nest as package < node < rack < pod < cluster");
    }
    pattern.add({member.name, port, pattern.size, run.count, element});
  }
  const bool single = member.count == nullptr && value.object() != nullptr;
  return Selection{&object, std::make_shared<const Pattern>(std::move(pattern)), single};
}

Value Evaluator::member(Object& object, std::string_view name, Location at) {
  if (object.kind() == Kind::Workload && name == "plan") {  // a reader wants the plan that was chosen
    ++results_read_;
    return facts_.result(object, name, at);
  }
  return inherited(object, name, &object, at);
}

Value Evaluator::inherited(Object& object, std::string_view name, Object* from, Location at) {
  if (const Definition definition = find(object, name, from)) return value_of(object, definition);
  const Field* field = object.schema->find(name);
  if (field != nullptr && !shadows(object, *field) && !(field->later && argument_named(from, name) != nullptr)) {
    Value value = unwritten(object, *field, at);
    if (value.none() && (name == "power" || name == "cost")) {
      fail(Code::UnknownTotal, at, text("the {} of `{}` is unknown", name, object.name()),
           text("give `{}` a `{}`", object.name(), name));
    }
    return value;
  }
  if (const Member* absent = any_definition(from, name)) {  // its `if` does not hold
    const bool listed = absent->sort == Member::Sort::Part || absent->sort == Member::Sort::Port;
    return listed ? Value(Selection{&object, std::make_shared<const Pattern>()}) : Value();
  }
  if (const Value* argument = argument_named(from, name)) return *argument;
  fail(Code::UnknownField, at,
       text("the {} `{}` has no field, part or port `{}`", kind_name(object.kind()), object.name(), name),
       suggest(name, member_names(object)));
}

Value Evaluator::unwritten(Object& object, const Field& field, Location at) {
  const std::vector<std::optional<Value>>& arguments = bare(object).arguments;
  const auto position = static_cast<std::size_t>(&field - object.schema->fields.data());
  if (position < arguments.size() && arguments[position]) return *arguments[position];
  if (field.role == Role::Result) {
    ++results_read_;
    return facts_.result(object, field.name, at);
  }
  if (object.kind() == Kind::Model) {
    if (std::optional<Value> derived = derived_model_field(object, field)) return *derived;
  }
  if (object.kind() == Kind::Accelerator) {
    if (std::optional<Value> derived = derived_package_field(object, field, at)) return *derived;
  }
  if (field.role == Role::Total || field.role == Role::Quote) return facts_.total(object, field.name, at);
  if (field.role == Role::Required) {
    const Global* declaration = object.declaration();
    throw Failure({Code::MissingField, declaration != nullptr ? declaration->at : object.at,
                   text("the {} `{}` needs `{}`", kind_name(object.kind()), object.name(), field.name),
                   text("add `{} = ...`, {}", field.name, field.type.phrase()), object.chain()});
  }
  return field.block ? Value(&make_object(*field.type.schema, object.at)) : field.fallback;
}

Value Evaluator::input(Object& object, std::string_view name) {
  return input(object, *object.schema->find(name), find(object, name, &object));
}

Value Evaluator::input(Object& object, const Field& field, Definition definition) {
  if (definition && !shadows(object, field)) return value_of(object, definition);
  return field.role == Role::Quote ? Value() : unwritten(object, field, object.at);
}

bool Evaluator::is_given(Object& object, const Field& field) {
  if (find(object, field.name, &object) && !shadows(object, field)) return true;
  const std::vector<std::optional<Value>>& arguments = bare(object).arguments;
  const auto position = static_cast<std::size_t>(object.schema->find(field.name) - object.schema->fields.data());
  return position < arguments.size() && arguments[position];
}

}  // namespace xhs::inline ir
