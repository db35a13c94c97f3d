// The types of operators, dimensions included.
#include "frontend/check/checker.h"
#include "ir/support/units.h"

namespace xhs::frontend {
namespace {

using Tag = Type::Tag;

bool compares(std::string_view op) { return op == "==" || op == "!=" || op.starts_with('<') || op.starts_with('>'); }
bool is_range(const syntax::Expr& expr) { return expr.tag == syntax::Expr::Tag::Binary && expr.text.starts_with(".."); }

std::optional<double> constant(const Expr& expr) {
  if (expr.literal.number() != nullptr) return expr.literal.number()->value;
  const std::optional<double> negated = expr.op == Op::Negate ? constant(*expr.operands[0]) : std::nullopt;
  return negated ? std::optional(-*negated) : std::nullopt;
}

}  // namespace

const Expr* Checker::unary(const Syntax& source, const Context* context) {
  if (source.text == "not")
    return &make(Op::Not, Type::of(Tag::Bool), source.at,
                 {expect(source.children[0], context, Type::of(Tag::Bool), "what `not` negates")});
  const Expr* operand = check(source.children[0], context);
  if (!operand->type.numeric() && !operand->type.open())
    return error(Code::Type, source.at, text("cannot negate {}", operand->type.phrase()));
  return &make(Op::Negate, operand->type, source.at, {operand});
}

const Expr* Checker::range(const Syntax& source, const Syntax* step, Location at, const Context* context,
                           bool continuous) {
  std::vector<const Expr*> operands = {check(source.children[0], context), check(source.children[1], context),
                                       step != nullptr ? check(*step, context) : nullptr};
  Type element = Type::of(Tag::None);
  for (const Expr* operand : operands) {
    if (operand == nullptr) continue;
    if (!operand->type.numeric() && !operand->type.open())
      return error(Code::Type, operand->at, text("a range is of numbers, but this is {}", operand->type.phrase()));
    element = unify(element, *operand, "the range starts with");
  }
  if (step == nullptr && !continuous && !element.dimension.plain())
    return error(Code::Dimension, at, "a range of quantities needs a `step`");
  Expr& expr = make(Op::Range, Type::list(element), at, std::move(operands));
  expr.flag = source.text == "..";
  return &expr;
}

const Expr* Checker::binary(const Syntax& source, const Context* context, const Type& expected) {
  const Syntax& left = source.children[0];
  const Syntax& right = source.children[1];
  if (is_range(source)) return range(source, nullptr, source.at, context);
  if (source.text == "step") {
    return is_range(left) ? range(left, &right, source.at, context)
                          : error(Code::Syntax, source.text_at, "`step` follows a range, as in `16..128 step 16`");
  }
  const Type passed = source.text == "+" && expected.is(Tag::List) ? expected : Type::of(Tag::Any);
  const Expr* a = check(left, context, passed);
  if (compares(source.text) && left.tag == Syntax::Tag::Binary && compares(left.text) &&
      !left.parenthesised) {  // a < b < c

    const Expr* last = a->op == Op::Binary && a->name == "and" ? a->operands[1] : a;
    if (last->op != Op::Binary) return a;
    const Expr* middle = last->operands[1];
    // Each chain inside another's middle would double the work of every later walk.
    bool nested = false;
    walk(*middle, [&](const Expr& part) {
      nested |= part.op == Op::Binary && part.name == "and" && part.operands[1]->at == part.at;
    });
    if (nested)
      return error(Code::Limit, middle->at, "a chain of comparisons cannot stand in the middle of another",
                   "name it with `let`");
    return combine("and", *a, *combine(source.text, *middle, *check(right, context), source.at), source.at);
  }
  return combine(source.text, *a, *check(right, context, a->type.is(Tag::Choice) ? a->type : passed), source.at);
}

const Expr* Checker::combine(const std::string& op, const Expr& a, const Expr& b, Location at) {
  Type type = Type::of(Tag::Bool);
  if (op == "and" || op == "or") {
    for (const Expr* operand : {&a, &b}) enforce(*operand, type, text("each side of `{}`", op), false);
  } else if ((op == "==" || op == "!=") && !(a.type.numeric() && b.type.numeric())) {
    if (!common_type(a.type, b.type))
      error(Code::Type, at, text("cannot compare {} and {}", a.type.phrase(), b.type.phrase()));
  } else if (const Type result = arithmetic(op, a, b, at); !compares(op)) {
    type = result;
  }
  Expr& expr = make(Op::Binary, type, at, {&a, &b});
  expr.name = op;
  return &expr;
}

Type Checker::arithmetic(const std::string& op, const Expr& left, const Expr& right, Location at) {
  const Type& a = left.type;
  const Type& b = right.type;
  if (a.is(Tag::Error) || b.is(Tag::Error)) return {};
  if (a.open() || b.open()) return Type::of(Tag::Any);
  const auto listed = [](const Type& type) { return type.is(Tag::Port) ? Type::list(type) : type; };
  if (op == "+" && listed(a).is(Tag::List) && listed(b).is(Tag::List))
    return unify(listed(a), make(Op::Literal, listed(b), right.at), "it is joined to");
  if (op == "+" && a.is(Tag::String) && b.is(Tag::String)) return a;
  if (op == "*" && a.is(Tag::List) != b.is(Tag::List)) {
    const Type& list = a.is(Tag::List) ? a : b;
    enforce(a.is(Tag::List) ? right : left, Type::of(Tag::Int), "the number of copies", false);
    return list;
  }
  const std::string_view verb = compares(op) ? "compare"
                                : op == "+"  ? "add"
                                : op == "-"  ? "subtract"
                                : op == "*"  ? "multiply"
                                : op == "/"  ? "divide"
                                             : "combine";
  const std::string problem = text("cannot {} {} and {}", verb, a.phrase(), b.phrase());
  if (!a.numeric() || !b.numeric()) {
    const bool numbers = (a.is(Tag::List) && a.element->numeric()) || (b.is(Tag::List) && b.element->numeric());
    return error(Code::Type, at, problem, numbers ? "reduce the list with `sum`, `min` or `max`" : "")->type;
  }
  const bool whole = a.is(Tag::Int) && b.is(Tag::Int);
  if (op == "*") return whole ? a : Type::number(a.dimension * b.dimension);
  if (op == "/") return Type::number(a.dimension / b.dimension);
  if (op == "**") {
    const std::optional<double> exponent = constant(right);
    const std::optional<Dimension> raised = a.dimension.plain() ? a.dimension
                                            : exponent          ? raise(a.dimension, *exponent)
                                                                : std::nullopt;
    if (b.dimension.plain() && raised) return Type::number(*raised);
    return error(Code::Dimension, at, text("cannot raise {} to this power", a.phrase()),
                 "a quantity takes only a written, whole exponent")
        ->type;
  }
  if (a.dimension == b.dimension) return whole ? a : Type::number(a.dimension);
  const Expr& plain = a.dimension.plain() ? left : right;
  return error(Code::Dimension, at, problem,
               plain.type.dimension.plain() ? text("give `{}` a unit", plain.at.text()) : "")
      ->type;
}

}  // namespace xhs::frontend
