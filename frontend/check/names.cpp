// Looking names up, in the order that the language fixes, and typing `x.field`.
#include <algorithm>

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/SmallVector.h>
#include "frontend/check/checker.h"
#include "ir/space/builtins.h"
#include "ir/support/units.h"

namespace xhs::frontend {
namespace {

using Tag = Type::Tag;

bool being_defined(const Context& context, std::string_view name) {
  return std::ranges::count(context.defining, name) > 0;
}

/// `a.b.c` as text, if it is nothing but names.
std::string dotted(const syntax::Expr& expr) {
  if (expr.tag == syntax::Expr::Tag::Name) return expr.text;
  return expr.tag == syntax::Expr::Tag::Field ? dotted(expr.children[0]) + "." + expr.text : "?";
}

}  // namespace

const Symbol* Checker::file_level(const Module& module, std::string_view name) const {
  llvm::SmallPtrSet<const Module*, 8> seen;
  for (llvm::SmallVector<const Module*, 8> waiting = {&module}; !waiting.empty();) {
    const Module* next = waiting.pop_back_val();
    if (!seen.insert(next).second) continue;
    if (const auto found = next->names.find(name); found != next->names.end()) return &found->second;
    waiting.append(next->opened.rbegin(), next->opened.rend());
  }
  for (auto other = modules_.begin(); in_setting_ && other != modules_.end(); ++other) {  // `--set` cannot import
    if (const auto found = other->names.find(name); found != other->names.end()) return &found->second;
  }
  return nullptr;
}

const Symbol* Checker::symbol(const Syntax& source, const Context* context) {
  if (source.tag == Syntax::Tag::Name) {
    for (const Context* c = context; c != nullptr; c = c->outer) {
      if (c->variable != nullptr && c->variable->name == source.text) return nullptr;
    }
    return file_level(*context->module, source.text);
  }
  if (source.tag != Syntax::Tag::Field) return nullptr;
  if (const Symbol* whole = file_level(*context->module, dotted(source))) return whole;
  const Symbol* owner = symbol(source.children[0], context);
  if (owner == nullptr || owner->module == nullptr) return nullptr;
  if (const Symbol* found = file_level(*owner->module, source.text)) return found;
  static const Symbol kFailed;
  std::vector<std::string_view> names;
  names.reserve(owner->module->names.size());
  for (const auto& [known, unused] : owner->module->names) names.push_back(known);
  if (!owner->module->incomplete && !lost_.contains(source.text)) {
    error(Code::UnknownName, source.text_at, text("`{}` has no `{}`", owner->module->source->path(), source.text),
          suggest(source.text, names));
  }
  return &kFailed;
}

const Expr* Checker::reference(const Symbol& symbol, const Syntax& source, const Context* context) {
  if (symbol.module != nullptr)
    return error(Code::Type, source.at, text("`{}` is a module, not a value", source.at.text()));
  Global* global = symbol.global;
  if (global == nullptr) return &make(Op::Error, {}, source.at);
  if (global->sort == Global::Sort::Function)
    return error(Code::Type, source.at, text("`{0}` is a function: call it, as in `{0}(...)`", global->name));
  if (global->sort == Global::Sort::Declaration) return instantiate(*global, source, context);
  if (!need(global, source.at)) return &make(Op::Error, {}, source.at);
  Expr& expr = make(Op::Global, global->type, source.at);
  expr.global = global;
  return &expr;
}

const Expr* Checker::local(const Syntax& source, const Context* context) {
  const auto variable = [&](bool loop) -> const Expr* {
    for (const Context* c = context; c != nullptr; c = c->outer) {
      if (c->variable == nullptr || c->loop != loop || c->variable->name != source.text) continue;
      Expr& expr = make(Op::Variable, c->variable->type, source.at);
      expr.variable = c->variable;
      return &expr;
    }
    return nullptr;
  };
  if (const Expr* found = variable(true)) return found;
  for (const Context* c = context; c != nullptr; c = c->outer) {
    if (c->body == nullptr || being_defined(*c, source.text) || c->body->find(source.text) == nullptr) continue;
    Expr& expr = make(Op::Member, {}, source.at);
    expr.name = source.text;
    expr.body = c->body;
    type_member(expr, type_of(*c->body), source.at);
    return &expr;
  }
  return variable(false);
}

const Expr* Checker::inherited(const Syntax& source, const Context* context, bool later, bool& conflicts) {
  for (const Context* c = context; c != nullptr; c = c->outer) {
    if (c->body == nullptr) continue;
    const Type& base = body_types_.at(c->body);
    const Field* field = base.schema != nullptr ? base.schema->find(source.text) : nullptr;
    const bool written = find_member(c->body->base, source.text) != nullptr;
    if (!written && field != nullptr && field->later != later) continue;
    const bool own = being_defined(*c, source.text);
    const bool computed = field != nullptr && field->role != Role::Input && field->role != Role::Required;
    if (!written && (field == nullptr || (own && !computed && field->fallback.none()))) continue;
    conflicts = !own && (written || computed);
    if (file_level(*context->module, source.text) != nullptr) return nullptr;
    Expr& expr = make(own ? Op::Super : Op::Member, {}, source.at);
    expr.name = source.text;
    expr.body = c->body;
    type_member(expr, base, source.at);
    return &expr;
  }
  return nullptr;
}

const Expr* Checker::built_in(const Syntax& source, const Context* context, const Type& expected) {
  const std::string& name = source.text;
  if (name == "true" || name == "false") return literal(name == "true", Type::of(Tag::Bool), source.at);
  if (name == "none") return literal({}, Type::of(Tag::None), source.at);
  const Context* body = innermost_body(context);
  if (name == "self" && body != nullptr) {
    Expr& self = make(Op::Member, type_of(*body->body), source.at);
    self.body = body->body;
    return &self;
  }
  const Schema* schema = find_schema(name);
  const bool nameable = schema != nullptr && (schema->constructor || schema->kind == Kind::Workload);
  const std::string_view choice = all_choices().find(name);
  if (nameable && (choice.empty() || expected.innermost().is(Tag::Object))) return construct(*schema, source, context);
  if (!choice.empty()) return literal(Choice{choice}, Type::choice({choice}), source.at);
  if (find_builtin(name) != nullptr)
    return error(Code::Type, source.at, text("`{0}` is a function: call it, as in `{0}(...)`", name));
  return nullptr;
}

const Expr* Checker::unknown(const Syntax& source, const Context* context, const Type& expected) {
  const std::string& name = source.text;
  std::vector<std::string_view> names = expected.innermost().choices.names();
  for (const Context* c = context; c != nullptr; c = c->outer) {
    if (c->variable != nullptr) names.push_back(c->variable->name);
    if (c->body == nullptr) continue;
    if (body_types_.at(c->body).is(Tag::Error)) return &make(Op::Error, {}, source.at);
    if (open_bodies_.contains(c->body) && member_names_.contains(name)) {
      Expr& expr = make(being_defined(*c, name) ? Op::Super : Op::Member, Type::of(Tag::Any), source.at);
      expr.name = name;
      expr.body = c->body;
      return &expr;
    }
    for (const Body* body = c->body; body != nullptr; body = body->base) {
      for (const Member& member : body->members) names.push_back(member.name);
    }
    for (const Schema* schema : schemas_of(body_types_.at(c->body)))
      std::ranges::copy(schema->field_names(), std::back_inserter(names));
  }
  if (lost_.contains(name) || context->module->incomplete) return &make(Op::Error, {}, source.at);
  for (const auto& [known, unused] : context->module->names) names.push_back(known);
  for (const Builtin& builtin : all_builtins()) names.push_back(builtin.name);
  for (const Schema* schema : all_schemas()) {
    if (schema->constructor || schema->kind == Kind::Workload) names.push_back(schema->name);
  }
  names.insert(names.end(), {"true", "false", "none"});

  std::string help = suggest(name, names);
  if (help.empty() && expected.innermost().is(Tag::Choice)) help = text("expected {}", expected.innermost().phrase());
  if (name == "system") help = "write `system = ...`, or if this is a shared file, check the one that imports it";
  if (parse_unit(name)) help = text("a unit follows a number, as in `1 {}`", name);
  for (const std::string_view module : files_.library_modules()) {
    const std::string_view content = *files_.library_module(module);
    for (const char* after : {" ", "(", ":"}) {
      const std::size_t found = content.find(text(" {}{}", name, after));
      const std::size_t line = content.rfind('\n', found) + 1;
      if (found != std::string_view::npos && find_kind(content.substr(line, found - line)))
        help = text("add `from {} import {}`", module, name);
    }
  }
  return error(Code::UnknownName, source.at, text("nothing named `{}` is declared or imported here", name), help);
}

const Expr* Checker::name(const Syntax& source, const Context* context, const Type& expected) {
  const std::string_view own_choice =
      expected.innermost().is(Tag::Choice) ? expected.innermost().choices.find(source.text) : "";
  const auto as_choice = [&] { return literal(Choice{own_choice}, Type::choice({own_choice}), source.at); };
  if (!own_choice.empty() && !is_later_choice(own_choice)) return as_choice();
  if (const Expr* found = local(source, context)) return found;
  bool conflicts = false;
  if (const Expr* found = inherited(source, context, false, conflicts)) return found;
  if (const Symbol* found = file_level(*context->module, source.text)) {
    if (!own_choice.empty() && found->global != nullptr && found->global->sort == Global::Sort::Declaration)
      return as_choice();
    if (!conflicts) return reference(*found, source, context);
    diagnostics_.add({Code::AmbiguousName,
                      source.at,
                      text("`{}` is both a name of this file and an inherited member", source.text),
                      text("write `self.{}` for the member, or rename the other", source.text),
                      {{found->at, "the file's is here"}}});
    return &make(Op::Error, {}, source.at);
  }
  if (!own_choice.empty()) return as_choice();
  const auto report = context->module->reports.find(source.text);
  if (report != context->module->reports.end() && report->second != reporting_)
    return reference({report->second}, source, context);
  const Expr* found = built_in(source, context, expected);
  if (found == nullptr || found->op == Op::Construct) {
    if (const Expr* field = inherited(source, context, true, conflicts)) return field;
  }
  // The requirements of an imported file are on the root file's system.
  if (found == nullptr && source.text == "system" && space_.system != nullptr && !context->module->source->library())
    return reference({&space_.globals[space_.system->index]}, source, context);
  return found != nullptr ? found : unknown(source, context, expected);
}

void Checker::type_member(Expr& expr, const Type& owner, Location at) {
  if (owner.is(Tag::Error) || owner.is(Tag::Map) || owner.is(Tag::None)) {
    expr.type = owner.is(Tag::Map) ? *owner.element : owner.is(Tag::None) ? Type::of(Tag::Any) : owner;
    return;
  }
  if (!owner.is(Tag::Object) && !owner.is(Tag::Port) && !owner.is(Tag::Any)) {
    error(Code::Type, at, text("{} has no field `{}`", owner.phrase(), expr.name));
    return;
  }
  std::vector<std::string_view> names;
  bool agree = !owner.is(Tag::Any);
  for (const Schema* schema : schemas_of(owner)) {
    std::ranges::copy(schema->field_names(), std::back_inserter(names));
    const Field* field = schema->find(expr.name);
    if (field == nullptr || shadows(owner.shape, *field)) continue;
    // Where the body is not known, a later field's name may be the spec's own.
    if (field->later && member_names_.contains(expr.name) && expr.op == Op::Field) agree = false;
    agree = agree && (expr.field == nullptr || expr.field->type.name() == field->type.name());
    if (expr.field == nullptr || field->role > expr.field->role) expr.field = field;
  }
  expr.member = find_member(owner.shape, expr.name);
  // A field's type is the kind's. Only for the sake of a cycle's chain is a field of the same body lowered first.
  const bool lowered = expr.member == nullptr ||
                       (expr.field != nullptr && (expr.op == Op::Field || expr.field->block)) || need(expr.member, at);
  if (!lowered) return;
  if (expr.field != nullptr) {
    expr.type = agree ? expr.field->type : Type::of(Tag::Any);
    if (owner.is(Tag::Any)) expr.field = nullptr;
  } else if (expr.member != nullptr) {
    expr.type = expr.member->type;
  } else if (member_names_.contains(expr.name) || at.file->library()) {
    expr.type = Type::of(Tag::Any);  // a template's own parts and ports are checked when the design is bound
  } else if (!lost_.contains(expr.name)) {
    for (const Body* body = owner.shape; body != nullptr; body = body->base) {
      for (const Member& member : body->members) names.push_back(member.name);
    }
    if (owner.shape == nullptr) names.insert(names.end(), member_names_.begin(), member_names_.end());
    const bool declared = owner.shape != nullptr && owner.shape->owner != nullptr;
    const std::string what = declared             ? text("`{}`", owner.shape->owner->name)
                             : owner.is(Tag::Any) ? "this"
                                                  : owner.phrase();
    error(Code::UnknownField, at, text("{} has no field, part or port `{}`", what, expr.name),
          suggest(expr.name, names));
  }
}

const Expr* Checker::access(const Syntax& source, const Context* context, const Syntax* position) {
  const Syntax& left = source.children[0];
  const Context* body = innermost_body(context);
  const bool relative =
      left.tag == Syntax::Tag::Name && (left.text == "super" || (left.text == "self" && body != nullptr));
  if (relative && body == nullptr) return error(Code::UnknownName, left.at, "`super` has a meaning only inside a body");
  const Expr* whole = nullptr;
  if (relative) {
    Expr& expr = make(left.text == "super" ? Op::Super : Op::Member, {}, source.at);
    expr.name = source.text;
    expr.body = body->body;
    type_member(expr, left.text == "super" ? body_types_.at(body->body) : type_of(*body->body), source.text_at);
    whole = &expr;
  } else if (const Symbol* found = symbol(source, context)) {
    whole = reference(*found, source, context);
  }
  const Location at = position != nullptr ? Location{source.at.file, source.at.begin, position->at.end + 1} : source.at;
  if (whole != nullptr) {
    if (position == nullptr) return whole;
    const Expr* key = check(*position, context, Type::choice(whole->type.choices));
    return &make(Op::Index, indexed(whole->type, *key, at), at, {whole, key});
  }

  const Expr* owner = check(left, context);
  Expr& expr = make(Op::Field, {}, at, {owner});
  expr.name = source.text;
  type_member(expr, owner->type.innermost(), source.text_at);
  if (position != nullptr) {
    expr.operands.push_back(check(*position, context, Type::choice(expr.type.choices)));
    expr.type = indexed(expr.type, *expr.operands[1], at);
  }
  if (owner->type.is(Tag::List) && !expr.type.is(Tag::Error)) expr.type = Type::list(expr.type.innermost());
  return &expr;
}

}  // namespace xhs::frontend
