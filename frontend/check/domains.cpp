// `bag` and `every`. A domain has the type of a list of its values.
#include "frontend/check/checker.h"

namespace xhs::frontend {

using Tag = Type::Tag;

const Expr* Checker::expect_domain(const Syntax& source, const Context* context, const Type& type,
                                   std::string_view what) {
  const Expr* value = check(source, context, Type::list(type));
  const bool is_one = !value->type.open() && !assignable(value->type, Type::list(type)) &&
                      (assignable(value->type, type) || value->type.is(Tag::None));
  if (is_one) return &make(Op::List, Type::list(value->type), value->at, {value});
  enforce(*value, Type::list(type), text("the domain of {}", what), false);
  return value;
}

const Expr* Checker::call_bag(const Builtin& builtin, const Syntax& source, const Context* context) {
  bool sound = true;
  const std::vector<const Syntax*> arguments = match_arguments(source, "bag", {"domain", "sizes"}, sound);
  if (!sound) return &make(Op::Error, {}, source.at);
  if (arguments[0] == nullptr || arguments[1] == nullptr)
    return error(Code::Type, source.at, "`bag` takes a domain and its sizes", "write `bag([a, b], 1..6)`");
  const Expr* items = expect_domain(*arguments[0], context, Type::of(Tag::Any), "a bag's items");
  const Expr* sizes = expect_domain(*arguments[1], context, Type::of(Tag::Int), "a bag's sizes");
  Expr& bag =
      make(Op::Builtin, items->type.is(Tag::Error) ? Type{} : Type::list(items->type), source.at, {items, sizes});
  bag.builtin = &builtin;
  return &bag;
}

const Expr* Checker::call_every(const Syntax& source, const Context* context) {
  constexpr std::string_view kForm = "write `every(TEMPLATE, name = DOMAIN, ...)`";
  if (source.children.size() < 3 || !source.children[1].text.empty())
    return error(Code::Type, source.at, "`every` takes a template and the domain of at least one of its arguments",
                 std::string(kForm));
  // What is left without `every` and its bracket is a call of the template.
  Syntax& call = kept_.emplace_back(source);
  call.children.erase(call.children.begin());
  call.children.front() = source.children[1].children.front();
  const Syntax& callee = call.children.front();
  const Symbol* found = symbol(callee, context);
  Global* global = found != nullptr ? found->global : nullptr;
  const Schema* schema = found == nullptr && callee.tag == Syntax::Tag::Name ? find_schema(callee.text) : nullptr;
  const Expr* one = nullptr;
  if (global != nullptr && (global->sort == Global::Sort::Declaration || global->sort == Global::Sort::Function)) {
    one = instantiate(*global, call, context, true);
  } else if (schema != nullptr && (schema->constructor || among(schema->kind, kDeclarable))) {
    one = construct(*schema, call, context, true);
  } else if (const Expr* value = check(callee, context); value->type.is(Tag::Error)) {
    return value;
  } else {
    return error(Code::Type, callee.at, text("`{}` is {}, not a template", callee.at.text(), value->type.phrase()),
                 std::string(kForm));
  }
  if (one->type.is(Tag::Error)) return one;
  Expr& every = make(one->op, Type::list(one->type), source.at, one->operands);
  every.global = one->global;
  every.schema = one->schema;
  every.flag = true;
  return &every;
}

}  // namespace xhs::frontend
