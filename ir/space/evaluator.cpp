// Expressions and globals. Instances and their members are in instances.cpp, and params in params.cpp.
#include "ir/space/evaluator.h"

#include <utility>

#include "ir/space/builtins.h"
#include "ir/space/once.h"
#include "ir/space/operators.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {
namespace {

/// Without a copy, if it is one already.
Value as_list(const Value& value, Location at) { return value.list() != nullptr ? value : elements(value, at); }

const Scope& lookup(const Scope* scope, const void* key) {
  while (scope->key != key) scope = scope->outer;
  return *scope;
}

}  // namespace

Evaluator::Evaluator(const Space& space, Point point, Facts& facts)
    : space_(space), point_(std::move(point)), facts_(facts), globals_(space.globals.size()) {
  point_.places.resize(space.params.size());
  point_.unpinned.resize(space.params.size());
}

void Evaluator::spend(Count steps, Location at) {
  if (!tentative_ || steps > 1) steps_ += steps;
  if (steps_ > limits::kEvaluationSteps) {
    fail(Code::Limit, at, text("evaluating one design may take at most {} steps", grouped(limits::kEvaluationSteps)),
         "replicate with `part x[n]` rather than with loops");
  }
}

const Scope* Evaluator::bind(const Scope* outer, const void* key, Value value, Object* layer) {
  return &scopes_.emplace_back(outer, key, std::move(value), layer);
}

Value Evaluator::evaluate(const Expr& expr, const Scope* scope) {
  if (expr.op == Op::Literal) return expr.literal;
  spend(1, expr.at);
  if (depth_ >= limits::kReferenceDepth) {
    fail(Code::Limit, expr.at,
         text("definitions may build on each other at most {} deep", grouped(limits::kReferenceDepth)));
  }
  ++depth_;
  const auto leave = llvm::make_scope_exit([&] { --depth_; });
  try {
    return compute(expr, scope);
  } catch (Failure& failure) {
    if (failure.diagnostic.at.file == nullptr) failure.diagnostic.at = expr.at;
    throw;
  }
}

bool Evaluator::holds(const Expr& condition, const Scope* scope) {
  return truth(evaluate(condition, scope), condition.at);
}

Value Evaluator::compute(const Expr& expr, const Scope* scope) {
  const std::vector<const Expr*>& in = expr.operands;
  const auto operand = [&](std::size_t i) { return evaluate(*in[i], scope); };
  switch (expr.op) {
    case Op::Error:
    case Op::Literal: return expr.literal;
    case Op::List: {
      List list;
      for (const Expr* element : in) list.add(evaluate(*element, scope));
      return list;
    }
    case Op::Map: {
      if (count_of(in) / 2 > limits::kMapEntries)
        fail(Code::Limit, expr.at, text("a map may have at most {} entries", grouped(limits::kMapEntries)));
      Map map;
      for (std::size_t i = 0; i < in.size(); i += 2) {
        Value key = operand(i);
        if (map.find(key) != nullptr)
          fail(Code::Duplicate, in[i]->at, text("this map already has the key `{}`", show(key)));
        map.add(std::move(key), operand(i + 1));
      }
      return map;
    }
    case Op::Comprehension: {
      List list;
      comprehend(expr, scope, list);
      return list;
    }
    case Op::Range: {
      List list = range(operand(0), operand(1), in[2] != nullptr ? operand(2) : Value(), expr.flag, expr.at);
      spend(3 * list.size(), expr.at);
      return list;
    }
    case Op::Negate: {
      const Number number = numeric(operand(0), in[0]->at);
      return Number{-number.value, number.dimension};
    }
    case Op::Not: return !holds(*in[0], scope);
    case Op::Binary: return binary(expr, scope);
    case Op::If: return operand(holds(*in[0], scope) ? 1 : 2);
    case Op::Variable: return lookup(scope, expr.variable).value;
    case Op::Global: return global(*expr.global);
    case Op::Member: {
      const Value& self = lookup(scope, expr.body).value;
      return expr.name.empty() ? self : member(*self.object(), expr.name, expr.at);
    }
    case Op::Super: {
      const Scope& body = lookup(scope, expr.body);
      return inherited(*body.value.object(), expr.name, body.layer->base, expr.at);
    }
    case Op::Field: {
      const Value position = in.size() > 1 ? operand(1) : Value();
      return field(operand(0), expr, in.size() > 1 ? &position : nullptr);
    }
    case Op::Index: return index(operand(0), operand(1), expr.at);
    case Op::Call:
    case Op::Construct: {
      if (expr.flag) return every(expr, scope);
      const auto argument = [&](const Expr& written) { return evaluate(written, scope); };
      return expr.op == Op::Call ? call(*expr.global, in, argument, expr.at) : construct(expr, argument);
    }
    case Op::Builtin: {
      std::vector<Value> arguments;
      for (const Expr* argument : in) {
        const Value& value = arguments.emplace_back(evaluate(*argument, scope));
        if (value.list() != nullptr) spend(count_of(value.list()->runs()), expr.at);
      }
      return apply(*expr.builtin, arguments, expr);
    }
    case Op::With: {
      const Value base = operand(0);
      if (base.object() == nullptr || base.object()->home != this) {
        fail(Code::Type, in[0]->at,
             text("`with` amends one declaration of this design, but this is {}", describe(base)));
      }
      return &amend(*base.object(), *expr.body, scope, expr.at);
    }
  }
  return {};
}

Value Evaluator::binary(const Expr& expr, const Scope* scope) {
  const Expr& left = *expr.operands[0];
  const Expr& right = *expr.operands[1];
  if (expr.name == "and") return holds(left, scope) && holds(right, scope);
  if (expr.name == "or") return holds(left, scope) || holds(right, scope);
  const Value a = evaluate(left, scope);
  const Value b = evaluate(right, scope);
  if (expr.name == "+" && (a.domain() != nullptr || b.domain() != nullptr))
    return std::make_shared<const Domain>(either_of(a, b, expr));
  const Value result = operate(expr.name, a, b, expr.at);
  if (result.list() != nullptr) spend(count_of(result.list()->runs()), expr.at);
  return result;
}

void Evaluator::comprehend(const Expr& loop, const Scope* scope, List& into) {
  const Value listed = as_list(evaluate(*loop.operands[0], scope), loop.operands[0]->at);
  const List& source = *listed.list();
  spend(3 * count_of(source.runs()), loop.at);
  for (const List::Run& run : source.runs()) {
    const Scope* inner = bind(scope, loop.variable, run.value);
    if (loop.operands[1] != nullptr && !holds(*loop.operands[1], inner)) continue;
    if (!loop.flag) {
      into.add(evaluate(*loop.operands[2], inner), run.count);
      continue;
    }
    if (run.count > 1) spend(run.count, loop.at);
    for (Count i = 0; i < run.count; ++i) comprehend(*loop.operands[2], inner, into);
  }
  check_length(real(count_of(into.runs())), loop.at);
}

Value Evaluator::field(const Value& owner, const Expr& expr, const Value* position) {
  const auto read = [&](Object& object) {
    Value value = object.home->member(object, expr.name, expr.at);
    return position != nullptr ? index(value, *position, expr.at) : value;
  };
  if (const Map* map = owner.map()) {
    const Value* entry = map->field(expr.name);
    if (entry == nullptr) fail(Code::UnknownField, expr.at, text("{} has no entry `{}`", show(owner), expr.name));
    return position != nullptr ? index(*entry, *position, expr.at) : *entry;
  }
  if (const List* list = owner.list()) {
    List all;
    for (const List::Run& run : list->runs()) {
      spend(2, expr.at);
      if (!run.value.none()) append_flat(all, field(run.value, expr, position), run.count, expr.at);
    }
    return merge_selections(std::move(all));
  }
  if (const Selection* selection = owner.selection()) {
    // What each selected part offers under this name: places inside it extend the pattern, anything else is listed.
    bool all_places = true;
    bool single = selection->single;
    Pattern extended = graft(*selection->pattern, [&](Object& part) {
      const Value value = read(part);
      const Selection* inside = value.selection();
      all_places = all_places && inside != nullptr && inside->root == &part;
      single = single && all_places && inside->single;
      return all_places ? inside->pattern : std::make_shared<const Pattern>();
    });
    if (all_places) return Selection{selection->root, std::make_shared<const Pattern>(std::move(extended)), single};
    if (selection->single) return read(*owner.object());
    List all;
    for_each_run(*selection->pattern, [&](Object& part, Count count) { append_flat(all, read(part), count, expr.at); });
    spend(count_of(all.runs()), expr.at);
    return all;
  }
  if (owner.object() == nullptr) fail(Code::Type, expr.at, text("{} has no field `{}`", describe(owner), expr.name));
  return read(*owner.object());
}

Value Evaluator::global(const Global& global) {
  const bool on_baseline = global.sort == Global::Sort::System && point_.on_baseline;
  if (on_baseline && globals_[space_.baseline->index].computing) return evaluate(*global.value);  // it amends `system`
  return once(&global, globals_[global.index], global.name, global.at, [&]() -> Value {
    if (global.body != nullptr) return call(global, std::vector<const Expr*>(global.parameters.size()), {}, global.at);
    if (global.decision()) return parameter(global);
    if (global.sort == Global::Sort::Uncertain) return uncertain(global);
    if (global.value == nullptr) return &facts_.default_system();
    if (on_baseline) return this->global(*space_.baseline);
    Object* outer = std::exchange(current_, nullptr);
    const auto restore = llvm::make_scope_exit([&] { current_ = outer; });
    const bool machine = global.sort == Global::Sort::System || global.sort == Global::Sort::Baseline;
    return coerce(evaluate(*global.value), machine ? Type::object(kHardware) : global.type, global.value->at,
                  {.what = global.name, .nullable = !machine, .keep_places = !machine});
  });
}

void Evaluator::statements(const std::vector<Statement>& list, const Scope* scope, Statement::Sort sort,
                           const StatementVisit& visit) {
  const std::function<bool(const Statement&)> wanted = [&](const Statement& statement) {
    return statement.sort == sort || std::ranges::any_of(statement.nested, wanted);
  };
  for (const Statement& statement : list) {
    if (!wanted(statement)) continue;
    if (statement.sort == sort) {
      if (sort == Statement::Sort::Link) spend(40, statement.at);
      visit(statement, scope);
    } else if (statement.sort == Statement::Sort::If) {
      if (holds(*statement.operands[0], scope)) statements(statement.nested, scope, sort, visit);
    } else {
      const Value listed = as_list(evaluate(*statement.operands[0], scope), statement.operands[0]->at);
      const List& source = *listed.list();
      spend(2 * source.size(), statement.at);
      for (Count i = 0; i < source.size(); ++i) {
        statements(statement.nested, bind(scope, statement.variable, source[i]), sort, visit);
      }
    }
  }
}

}  // namespace xhs::inline ir
