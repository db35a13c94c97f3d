// After lowering: refuses recursion among declarations, and infers each expression's stage.
#include <algorithm>
#include <unordered_set>

#include "frontend/check/checker.h"
#include "ir/space/builtins.h"
#include "ir/support/limits.h"

namespace xhs::frontend {
namespace {

/// Puts the globals in an order where each follows all that it names. A requirement may name anything.
class Ordering {
 public:
  Ordering(const Space& space, Diagnostics& diagnostics) : state_(space.globals.size()), diagnostics_(diagnostics) {
    for (const Global& global : space.globals) visit(global, global.at);
  }
  std::vector<const Global*> order;

 private:
  enum class State { New, Open, Done };

  void visit(const Global& global, Location at) {
    if (state_[global.index] == State::Done) return;
    if (state_[global.index] == State::Open) {
      std::string chain;
      for (auto step = std::ranges::find(path_, &global); step != path_.end(); ++step) chain += (*step)->name + " -> ";
      diagnostics_.add({Code::Cycle, at, text("`{0}` depends on itself: {1}{0}", global.name, chain),
                        path_.back() == &global ? "inside its own body, write `self.x` or `super.x`" : ""});
      return;
    }
    if (count_of(path_) > limits::kReferenceDepth / 2) {
      diagnostics_.add(
          {Code::Limit, at,
           text("definitions may build on each other at most {} deep", grouped(limits::kReferenceDepth / 2))});
      return;
    }
    state_[global.index] = State::Open;
    path_.push_back(&global);
    std::vector<const Expr*> uses;
    walk(
        global,
        [&](const Expr& expr) {
          if (expr.global != nullptr) uses.push_back(&expr);
        },
        false);
    for (const Expr* use : uses) visit(*use->global, use->at);
    path_.pop_back();
    state_[global.index] = State::Done;
    order.push_back(&global);
  }

  std::vector<State> state_;
  std::vector<const Global*> path_;
  Diagnostics& diagnostics_;
};

class Stager {
 public:
  Stage of(const Expr* expr) {
    if (expr == nullptr) return Stage::Constant;
    if (!seen_.insert(expr).second) return expr->stage;
    Stage stage = own(*expr);
    for (const Expr* operand : expr->operands) stage = std::max(stage, of(operand));
    return const_cast<Expr*>(expr)->stage = stage;  // the checker owns the IR until it returns
  }

  /// What an instance depends on before any member is read: at most the params.
  Stage of(const Body& body) {
    Stage stage = Stage::Constant;
    for (const Member& member : body.members) {
      for (const Expr* expr : {member.value, member.count, member.guard}) stage = std::max(stage, reads_params(expr));
    }
    return stage;
  }

 private:
  static Stage reads_params(const Expr* expr) {
    bool found = false;
    if (expr != nullptr)
      walk(
          *expr,
          [&](const Expr& inner) {
            found = found || (inner.global != nullptr && inner.global->stage >= Stage::Params);
          },
          false);
    return found ? Stage::Params : Stage::Constant;
  }

  Stage own(const Expr& expr) {
    if (expr.global != nullptr) return expr.global->stage;
    if (expr.op == Op::With) return of(*expr.body);
    if (expr.op != Op::Member && expr.op != Op::Super && expr.op != Op::Field) return Stage::Constant;
    if (expr.field != nullptr && (expr.field->role == Role::Result || (expr.field->block && expr.op != Op::Super)))
      return Stage::Results;
    if (expr.field != nullptr && (expr.field->role == Role::Total || expr.field->role == Role::Quote))
      return Stage::Totals;
    if (expr.member == nullptr) return expr.field != nullptr ? Stage::Constant : Stage::Structure;
    const bool value = expr.member->sort == Member::Sort::Field || expr.member->sort == Member::Sort::Let;
    return value ? of(expr.member->value) : Stage::Structure;
  }

  std::unordered_set<const Expr*> seen_;
};

/// Whether a list has the same length whatever the params are.
bool fixed_length(const Expr& list, std::unordered_set<const Expr*>& seen) {
  if (list.stage == Stage::Constant || list.op == Op::List || !seen.insert(&list).second) return true;
  if (list.op == Op::Global && list.global->sort == Global::Sort::Let) return fixed_length(*list.global->value, seen);
  if (list.op == Op::Comprehension && !list.flag && list.operands[1] == nullptr)
    return fixed_length(*list.operands[0], seen);
  if ((list.op == Op::Call || list.op == Op::Construct) && list.flag)
    return std::ranges::all_of(list.operands,
                               [&](const Expr* own) { return own == nullptr || fixed_length(*own, seen); });
  if (list.op == Op::Builtin && list.builtin->shape == Builtin::Shape::Bag)
    return fixed_length(*list.operands[0], seen) && list.operands[1]->stage == Stage::Constant;
  return list.op == Op::Binary && list.name == "+" && fixed_length(*list.operands[0], seen) &&
         fixed_length(*list.operands[1], seen);
}

bool reads_params(const Space& space, const Expr& expr) {
  std::vector<const Global*> named;
  walk(expr, [&](const Expr& inner) {
    if (inner.global != nullptr) named.push_back(inner.global);
  });
  const std::vector<bool> reached = reachable(space, named);
  const auto is_reached = [&](const Global* input) { return reached[input->index]; };
  return std::ranges::any_of(space.params, is_reached) || std::ranges::any_of(space.uncertain, is_reached);
}

}  // namespace

void Checker::order_and_stage() {
  const Ordering ordering(space_, diagnostics_);
  if (diagnostics_.failed()) return;
  Stager stager;
  for (const Global* ordered : ordering.order) {
    Global& global = space_.globals[ordered->index];
    const bool varies = global.decision() || global.sort == Global::Sort::Uncertain;
    global.stage = varies ? Stage::Params : stager.of(global.value);
    for (const Variable* parameter : global.parameters)
      global.stage = std::max(global.stage, stager.of(parameter->fallback));
    if (global.body != nullptr) global.stage = std::max(global.stage, stager.of(*global.body));
    for (const Body* body : global.overrides) global.stage = std::max(global.stage, stager.of(*body));
  }
  for (const Expr& expr : space_.expressions) stager.of(&expr);
  for (const Global* param : space_.params) {
    for (const Expr* size : {param->domain, param->count}) {
      std::unordered_set<const Expr*> seen;
      if (size == nullptr || fixed_length(*size, seen) || !reads_params(space_, *size)) continue;
      error(Code::Type, size->at, text("the size of the domain of `{}` depends on another param", param->name),
            "give it every value that it may take, and rule pairs out with `require`");
    }
  }
  for (const Global* input : space_.uncertain) {
    for (const Expr* figure : {input->value, input->domain}) {
      if (!reads_params(space_, *figure)) continue;
      error(Code::Type, figure->at,
            text("what is known of `{}` cannot depend on a param, a sweep or another uncertain input", input->name),
            "make a factor uncertain, as in `uncertain markup = 1.0 in 0.8..1.3`, and multiply by it");
    }
  }
}

}  // namespace xhs::frontend
