// Lowering expressions, and holding them to the types that their places expect.
#include <llvm/ADT/ScopeExit.h>

#include <cstdlib>

#include "frontend/check/checker.h"
#include "ir/support/limits.h"
#include "ir/support/units.h"

namespace xhs::frontend {
namespace {

using Tag = Type::Tag;

/// What would turn a number of one dimension into one of another.
std::string missing_factor(const Expr& expr, Dimension have, Dimension want) {
  if (have.plain()) {
    const std::string example = show(1, want);
    const std::string unit = want == Bytes::kDimension       ? " GB"
                             : want == Bandwidth::kDimension ? " GB/s"
                             : want == FlopRate::kDimension  ? " TFLOP/s"
                             : want == Rate::kDimension      ? " req/s"
                                                        : example.substr(example.find_first_not_of("0123456789.,e+-"));
    return expr.op == Op::Literal ? text("add a unit, as in `{}{}`", expr.at.text(), unit)
                                  : text("multiply by a unit, as in `... * 1{}`", unit);
  }
  if (want.plain()) return "drop the unit, or divide by one";
  for (const bool multiply : {true, false}) {
    const std::string factor = dimension_name(multiply ? want / have : have / want);
    if (factor.find(' ') == std::string::npos && factor != "Rate")
      return text("{} by {}", multiply ? "multiply" : "divide", with_article(factor));
  }
  return {};
}

}  // namespace

const Expr* Checker::check(const Syntax& source, const Context* context, const Type& expected) {
  if (depth_ >= limits::kReferenceDepth / 2) {
    return error(Code::Limit, source.at,
                 text("definitions may build on each other at most {} deep", grouped(limits::kReferenceDepth / 2)));
  }
  ++depth_;
  const auto leave = llvm::make_scope_exit([&] { --depth_; });
  return dispatch(source, context, expected);
}

const Expr* Checker::dispatch(const Syntax& source, const Context* context, const Type& expected) {
  switch (source.tag) {
    case Syntax::Tag::Number: return number(source);
    case Syntax::Tag::String: return literal(source.text, Type::of(Tag::String), source.at);
    case Syntax::Tag::Name: return name(source, context, expected);
    case Syntax::Tag::List:
    case Syntax::Tag::Map: return collection(source, context, expected);
    case Syntax::Tag::Comprehension: return comprehension(source, 1, context, expected);
    case Syntax::Tag::Unary: return unary(source, context);
    case Syntax::Tag::Binary: return binary(source, context, expected);
    case Syntax::Tag::Field: return access(source, context, nullptr);
    case Syntax::Tag::Index: return index(source, context);
    case Syntax::Tag::Call: return call(source, context);
    case Syntax::Tag::With:
      return amend(*check(source.children[0], context, expected), source.body, source.at, context);
    default: {
      const Expr* condition = expect(source.children[0], context, Type::of(Tag::Bool), "a condition");
      const Expr* yes = check(source.children[1], context, expected);
      const Expr* no = check(source.children[2], context, expected);
      return &make(Op::If, unify(yes->type, *no, "the other branch is"), source.at, {condition, yes, no});
    }
  }
}

void Checker::enforce(const Expr& expr, const Type& type, std::string_view what, bool nullable) {
  const std::string subject = what.find(' ') == std::string_view::npos ? text("`{}`", what) : std::string(what);
  if (expr.op == Op::List && type.is(Tag::List)) {
    for (const Expr* element : expr.operands) enforce(*element, *type.element, what, true);
  } else if (expr.op == Op::Map && type.is(Tag::Map)) {
    for (std::size_t i = 0; i < expr.operands.size(); i += 2) {
      if (!type.choices.empty())
        enforce(*expr.operands[i], Type::choice(type.choices), text("a key of `{}`", what), false);
      enforce(*expr.operands[i + 1], *type.element, what, false);
    }
  } else if (expr.type.numeric() && type.numeric() && expr.type.dimension != type.dimension) {
    error(Code::Dimension, expr.at, text("{} must be {}, but this is {}", subject, type.phrase(), expr.type.phrase()),
          missing_factor(expr, expr.type.dimension, type.dimension));
  } else if (type.is(Tag::Int) && expr.literal.number() != nullptr && !is_whole(expr.literal.number()->value)) {
    error(Code::Type, expr.at, text("{} must be a whole number, but this is {}", subject, expr.at.text()));
  } else if (!assignable(expr.type, type) && !(nullable && expr.type.is(Tag::None))) {
    const bool wrapped = type.is(Tag::List) && assignable(expr.type, *type.element);
    error(Code::Type, expr.at, text("{} must be {}, but this is {}", subject, type.phrase(), expr.type.phrase()),
          wrapped ? text("write `[{}]`", expr.at.text()) : "");
  }
}

const Expr* Checker::expect(const Syntax& source, const Context* context, const Type& type, std::string_view what,
                            bool nullable) {
  const Expr* expr = check(source, context, type);
  enforce(*expr, type, what, nullable);
  return expr;
}

const Expr* Checker::expect_field(const Syntax& source, const Context* context, const Field& field) {
  const bool has_roles = !field.roles.empty();
  const Expr* expr = check(
      source, context, has_roles && source.tag == Syntax::Tag::Map ? Type::map(field.roles, field.type) : field.type);
  if (has_roles && expr->type.is(Tag::Map)) {
    enforce(*expr, Type::map(field.roles, field.type), field.name, false);
    return expr;
  }
  if (field.drawn && expr->type.is(Tag::Object)) {
    enforce(*expr, Type::object(only(Kind::Distribution)), field.name, false);
    return expr;
  }
  enforce(*expr, field.searchable && expr->type.is(Tag::List) ? Type::list(field.type) : field.type, field.name,
          field.nullable);
  return expr;
}

Type Checker::unify(const Type& a, const Expr& b, std::string_view what) {
  if (const std::optional<Type> both = common_type(a, b.type)) return *both;
  const Code code = a.numeric() && b.type.numeric() ? Code::Dimension : Code::Type;
  return error(code, b.at, text("this is {}, but {} {}", b.type.phrase(), what, a.phrase()))->type;
}

const Expr* Checker::number(const Syntax& source) {
  std::string digits = source.text;
  std::erase(digits, '_');
  const std::optional<Unit> unit = source.unit.text.empty() ? Unit{} : parse_unit(source.unit.text);
  if (!unit)
    return error(Code::Unit, source.unit.at, text("`{}` is not a unit", source.unit.text),
                 advise_on_unit(source.text, source.unit.text));
  const double value = unit->scale == 1 ? std::strtod(digits.c_str(), nullptr)
                                        : static_cast<double>(std::strtold(digits.c_str(), nullptr) * unit->scale);
  if (!std::isfinite(value)) return error(Code::Range, source.at, "this number is too large");
  if (value == 0 && digits.find_first_of("123456789") < digits.find_first_of("eE"))
    return error(Code::Range, source.at, "this number is too small to tell from 0");
  const bool whole = unit->dimension.plain() && value == std::round(value);
  return literal(Number{value, unit->dimension}, whole ? Type::of(Tag::Int) : Type::number(unit->dimension), source.at);
}

const Expr* Checker::collection(const Syntax& source, const Context* context, const Type& expected) {
  const bool map = source.tag == Syntax::Tag::Map;
  const Type& wanted = expected.element != nullptr ? *expected.element : expected;
  std::vector<const Expr*> operands;
  Type element = Type::of(source.children.empty() ? Tag::Any : Tag::None);
  Choices keys;
  bool choice_keys = true;
  for (std::size_t i = 0; i < source.children.size(); ++i) {
    const bool key = map && i % 2 == 0;
    const Expr* item =
        operands.emplace_back(check(source.children[i], context, key ? Type::choice(expected.choices) : wanted));
    if (key) {
      keys.add_all(item->type.choices);
      choice_keys = choice_keys && item->type.is(Tag::Choice);
    } else if (!common_type(element, item->type) && !wanted.open() && !assignable(element, wanted)) {
      element = item->type;  // the earlier ones are at fault, and whoever expects the type will say so
    } else {
      element = common_type(element, item->type) || wanted.open() || assignable(item->type, wanted)
                    ? unify(element, *item, "what comes before it is")
                    : element;
    }
  }
  return &make(map ? Op::Map : Op::List, map ? Type::map(choice_keys ? keys : Choices(), element) : Type::list(element),
               source.at, std::move(operands));
}

const Context* Checker::loop_over(const Expr& list, const syntax::Name& name, const Context* context) {
  Type element = list.type.is(Tag::List) ? *list.type.element : list.type;
  if (!list.type.is(Tag::List) && !list.type.open())
    element = error(Code::Type, list.at, text("`for` goes over a list, but this is {}", list.type.phrase()),
                    list.type.numeric() ? text("write `0..<{}`", list.at.text()) : "")
                  ->type;
  return with_variable(context, name, element, true);
}

const Expr* Checker::comprehension(const Syntax& source, std::size_t clause, const Context* context,
                                   const Type& expected) {
  const Syntax& loop = source.children[clause];
  const Expr* list = check(loop.children[0], context);
  const Context* inside = loop_over(*list, {loop.text, loop.text_at}, context);
  const Expr* condition =
      loop.children.size() > 1 ? expect(loop.children[1], inside, Type::of(Tag::Bool), "a condition") : nullptr;
  const bool further = clause + 1 < source.children.size();
  const Expr* element = further ? comprehension(source, clause + 1, inside, expected)
                                : check(source.children[0], inside, expected.innermost());
  Expr& expr = make(Op::Comprehension, further ? element->type : Type::list(element->type), source.at,
                    {list, condition, element});
  expr.variable = inside->variable;
  expr.flag = further;
  return &expr;
}

Type Checker::indexed(const Type& owner, const Expr& position, Location at) {
  if (owner.is(Tag::Map)) return *owner.element;
  if (owner.open()) return owner;
  // A template may replace one part or port by several, so indexing a single one is left to binding.
  const bool place = owner.is(Tag::Port) || (owner.is(Tag::Object) && (owner.kinds & kHardware) != 0);
  if (!owner.is(Tag::List) && !place) {
    return error(Code::Type, at, text("{} cannot be indexed", owner.phrase()),
                 "an index applies to the field before it; `(a.b)[0]` indexes the whole list")
        ->type;
  }
  const Type& element = place ? owner : *owner.element;
  enforce(position, position.type.is(Tag::List) ? Type::list(Type::of(Tag::Int)) : Type::of(Tag::Int), "an index",
          false);
  return position.type.is(Tag::List) ? Type::list(element) : position.type.open() ? position.type : element;
}

const Expr* Checker::index(const Syntax& source, const Context* context) {
  const Syntax& left = source.children[0];
  if (left.tag == Syntax::Tag::Field && !left.parenthesised) return access(left, context, &source.children[1]);
  const Expr* owner = check(left, context);
  const Expr* position = check(source.children[1], context, Type::choice(owner->type.choices));
  return &make(Op::Index, indexed(owner->type, *position, source.at), source.at, {owner, position});
}

const Expr* Checker::amend(const Expr& base, const std::vector<syntax::Member>& members, Location at,
                           const Context* context) {
  if (!base.type.is(Tag::Object) && !base.type.open())
    return error(Code::Type, base.at, text("`with` amends a declaration, but this is {}", base.type.phrase()));
  const Body* body = lower_body(members, at, base, context, nullptr);
  Expr& expr = make(Op::With, type_of(*body), at, {&base});
  expr.body = body;
  return &expr;
}

}  // namespace xhs::frontend
