// Calls of templates, functions, constructors and built-in functions.
#include <algorithm>
#include <bit>
#include <utility>

#include "frontend/check/checker.h"
#include "frontend/readers/huggingface.h"
#include "ir/space/builtins.h"
#include "ir/space/model_fields.h"
#include "ir/support/units.h"

namespace xhs::frontend {
namespace {

using Tag = Type::Tag;

/// A bare name is a call without arguments.
std::span<const syntax::Expr> arguments_of(const syntax::Expr& source) {
  return source.tag == syntax::Expr::Tag::Call ? std::span(source.children).subspan(1)
                                               : std::span<const syntax::Expr>();
}

}  // namespace

std::vector<const syntax::Expr*> Checker::match_arguments(const Syntax& source, std::string_view callee,
                                                          const std::vector<std::string_view>& names, bool& sound) {
  std::vector<const Syntax*> matched(names.size());
  std::size_t next = 0;
  bool named = false;
  for (const Syntax& argument : arguments_of(source)) {
    const std::size_t position =
        argument.text.empty() ? next++ : std::ranges::find(names, argument.text) - names.begin();
    const bool was_sound = std::exchange(sound, false);
    if (argument.text.empty() && named) {
      error(Code::Syntax, argument.at, "arguments by position come before those by name");
    } else if (position >= names.size() && argument.text.empty()) {
      if (was_sound)
        error(Code::Type, argument.at, text("`{}` takes at most {}", callee, counted(count_of(names), "argument")));
    } else if (position >= names.size()) {
      const std::string near = suggest(argument.text, names);
      error(Code::UnknownField, argument.text_at, text("`{}` has no parameter `{}`", callee, argument.text),
            !near.empty()   ? near
            : names.empty() ? text("to change a field, write `{} with {{ ... }}`", callee)
                            : text("it takes {}", join({names.begin(), names.end()}, ", ", " and ")));
    } else if (matched[position] != nullptr) {
      error(Code::Duplicate, argument.at, text("`{}` is given twice", names[position]));
    } else {
      matched[position] = &argument.children[0];
      sound = was_sound;
    }
    named = named || !argument.text.empty();
  }
  return matched;
}

const Expr* Checker::instantiate(Global& callee, const Syntax& source, const Context* context, bool every) {
  if (!need(&callee, source.at)) return &make(Op::Error, {}, source.at);
  std::vector<std::string_view> names;
  names.reserve(callee.parameters.size());
  for (const Variable* parameter : callee.parameters) names.push_back(parameter->name);
  bool sound = true;
  const std::vector<const Syntax*> arguments = match_arguments(source, callee.name, names, sound);
  std::vector<const Expr*> operands;
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Variable& parameter = *callee.parameters[i];
    operands.push_back(arguments[i] == nullptr ? nullptr
                       : every                 ? expect_domain(*arguments[i], context, parameter.type, parameter.name)
                               : expect(*arguments[i], context, parameter.type, parameter.name, parameter.nullable()));
    if (arguments[i] == nullptr && parameter.fallback == nullptr) missing.push_back(text("`{}`", parameter.name));
  }
  if (sound && !missing.empty())
    error(Code::MissingField, source.at, text("`{}` needs {}", callee.name, join(missing, ", ", " and ")));
  Expr& expr = make(Op::Call, callee.type, every ? source.children[0].at : source.at, std::move(operands));
  expr.global = &callee;
  return &expr;
}

const Expr* Checker::construct(const Schema& schema, const Syntax& source, const Context* context, bool every) {
  std::vector<std::string_view> names;
  names.reserve(schema.fields.size());
  for (const Field& field : schema.fields) names.push_back(field.settable() && !field.block ? field.name : "");
  bool sound = true;
  const std::vector<const Syntax*> arguments = match_arguments(source, schema.name, names, sound);
  std::vector<const Expr*> operands;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Field& field = schema.fields[i];
    operands.push_back(arguments[i] == nullptr ? nullptr
                       : every                 ? expect_domain(*arguments[i], context, field.type, field.name)
                                               : expect_field(*arguments[i], context, field));
    if (sound && schema.constructor && arguments[i] == nullptr && field.role == Role::Required) {
      error(Code::MissingField, source.at, text("`{}` needs `{}`, {}", schema.name, field.name, field.type.phrase()));
    }
  }
  while (!operands.empty() && operands.back() == nullptr) operands.pop_back();
  Expr& expr =
      make(Op::Construct, Type::object(schema), every ? source.children[0].at : source.at, std::move(operands));
  expr.schema = &schema;
  return &expr;
}

const Expr* Checker::call_builtin(const Builtin& builtin, const Syntax& source, const Context* context) {
  using Shape = Builtin::Shape;
  if (builtin.shape == Shape::Bag) return call_bag(builtin, source, context);
  if (builtin.shape == Shape::Every) return call_every(source, context);
  std::vector<const Expr*> operands;
  for (const Syntax& argument : arguments_of(source)) operands.push_back(check(argument.children[0], context));
  if (operands.empty() || (builtin.arity != 0 && count_of(operands) != builtin.arity)) {
    return error(Code::Type, source.at,
                 text("`{}` takes {}", builtin.name,
                      builtin.arity == 0 ? "a list, or several numbers" : counted(builtin.arity, "argument")));
  }
  const std::string what = text("the argument of `{}`", builtin.name);
  Type type = Type::of(Tag::None);
  switch (builtin.shape) {
    case Shape::Length:
      if (!operands[0]->type.is(Tag::Map) && !operands[0]->type.is(Tag::Port))
        enforce(*operands[0], Type::list(Type::of(Tag::Any)), what, false);
      type = Type::of(Tag::Int);
      break;
    case Shape::Rounding:
    case Shape::Plain:
      enforce(*operands[0], Type::number(), what, false);
      type = builtin.shape == Shape::Plain ? Type::number() : Type::of(Tag::Int);
      break;
    case Shape::Logic:
      type = Type::of(Tag::Bool);
      enforce(*operands[0], Type::list(type), what, false);
      break;
    case Shape::Listing:
      for (const Expr* operand : operands) enforce(*operand, Type::of(Tag::Int), what, false);
      type = Type::list(Type::of(Tag::Int));
      break;
    default:
      for (const Expr* operand : operands) {
        const Type& each = builtin.arity == 0 ? operand->type.innermost() : operand->type;
        if (!each.numeric() && !each.open())
          return error(Code::Type, operand->at,
                       text("`{}` takes numbers, but this is {}", builtin.name, operand->type.phrase()));
        type = unify(type, make(Op::Literal, each, operand->at), "what comes before it is");
      }
      if (type.open() || builtin.shape == Shape::Fold || builtin.shape == Shape::Same) break;
      const std::optional<Dimension> dimension = raise(type.dimension, builtin.shape == Shape::Root ? 0.5 : 1);
      if (!dimension) return error(Code::Dimension, source.at, text("{} has no square root", type.phrase()));
      type = Type::number(*dimension);
  }
  Expr& expr = make(Op::Builtin, type, source.at, std::move(operands));
  expr.builtin = &builtin;
  return &expr;
}

/// Where a field takes instances, a map stands for the constructor's arguments.
const Expr* Checker::construct_from(const Schema& schema, const Map& arguments, Location at) {
  Expr& expr = make(Op::Construct, Type::object(schema), at, std::vector<const Expr*>(schema.fields.size()));
  expr.schema = &schema;
  const auto instance = [&](const Value& fields, const Type& type) {
    const Value* name = fields.map()->field(kBlockKey);
    return construct_from(
        name != nullptr ? *find_schema(*name->string()) : *schema_of(static_cast<Kind>(std::countr_zero(type.kinds))),
        *fields.map(), at);
  };
  for (std::size_t i = 0; i < schema.fields.size(); ++i) {
    const Field& field = schema.fields[i];
    const Value* value = arguments.field(field.name);
    if (value == nullptr || value->none() || (field.bound == Bound::Positive && equal(*value, 0))) continue;
    if (!field.type.innermost().is(Tag::Object)) {
      expr.operands[i] = literal(*value, field.type, at);
    } else if (value->list() == nullptr) {
      expr.operands[i] = instance(*value, field.type);
    } else {
      std::vector<const Expr*> items;
      for (const List::Run& run : value->list()->runs())
        items.insert(items.end(), run.count, instance(run.value, *field.type.element));
      expr.operands[i] = &make(Op::List, field.type, at, std::move(items));
    }
  }
  return &expr;
}

const Expr* Checker::read_huggingface(const Syntax& source, const Context* context) {
  const std::span<const Syntax> arguments = arguments_of(source);
  if (arguments.size() != 1 || arguments[0].children[0].tag != Syntax::Tag::String) {
    return error(Code::Type, source.at, "`huggingface` takes one path, written as a string",
                 "write `huggingface(\"config.json\")`");
  }
  const Syntax& path = arguments[0].children[0];
  try {
    const Model model =
        read_huggingface_config(files_, path_beside(context->module->source->path(), path.text), path.at, diagnostics_);
    return construct_from(*schema_of(Kind::Model), arguments_for(model), source.at);
  } catch (const Failure& failure) {
    diagnostics_.add(failure.diagnostic);
    return &make(Op::Error, {}, source.at);
  }
}

const Expr* Checker::call(const Syntax& source, const Context* context) {
  const Syntax& callee = source.children[0];
  const Symbol* found = symbol(callee, context);
  Global* global = found != nullptr ? found->global : nullptr;
  if (global != nullptr && (global->sort == Global::Sort::Declaration || global->sort == Global::Sort::Function))
    return instantiate(*global, source, context);
  if (callee.tag == Syntax::Tag::Name) {
    if (const Builtin* builtin = find_builtin(callee.text)) return call_builtin(*builtin, source, context);
    if (const Schema* schema = find_schema(callee.text);
        schema != nullptr && (schema->constructor || among(schema->kind, kDeclarable)))
      return construct(*schema, source, context);
    if (callee.text == "huggingface") return read_huggingface(source, context);
  }
  const Expr* value = check(callee, context);
  for (const Syntax& argument : arguments_of(source)) check(argument.children[0], context);
  if (value->type.is(Tag::Error)) return value;
  return error(Code::Type, callee.at,
               text("`{}` is {}, not a template or a function", callee.at.text(), value->type.phrase()),
               value->type.is(Tag::Object) ? "to change its fields, use `with { ... }`" : "");
}

}  // namespace xhs::frontend
