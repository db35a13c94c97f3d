// Prints a Space as one spec: imports inlined, arguments named, operators bracketed, types and stages written out.
#include <algorithm>
#include <set>
#include <utility>

#include "ir/space/builtins.h"
#include "ir/space/schema.h"
#include "ir/space/space.h"
#include "ir/support/text.h"

namespace xhs::inline ir {
namespace {

class Printer {
 public:
  explicit Printer(const Space& space) : space_(space) {
    std::vector<const Global*> roots;
    const auto follow = [&](const Expr& expr) {
      if (expr.global != nullptr) roots.push_back(expr.global);
    };
    for (const Global& global : space.globals) {
      if (global.listed) roots.push_back(&global);
    }
    for (const Statement& requirement : space.requirements) walk(requirement, follow);
    for (const Goal& goal : space.goals) walk(*goal.value, follow);
    const std::vector<bool> reached = reachable(space, roots);
    for (const bool root : {false, true}) {
      for (const Global& global : space.globals) {
        if (reached[global.index] && global.root == root) printed_.push_back(&global);
      }
    }
    choose_names();
  }

  std::string print() {
    std::string out;
    for (const Global* global : printed_) out += top_level(*global);
    for (const Statement& requirement : space_.requirements) out += statement(requirement);
    for (const Goal& goal : space_.goals) {
      out += text("{} {}{}\n", goal.maximize ? "maximize" : "minimize", expr(*goal.value), remark(goal.value->stage));
    }
    return out;
  }

 private:
  /// Files had a scope each. In one file, a global keeps its name unless that would capture another use of it.
  void choose_names() {
    std::set<std::string, std::less<>> taken;
    std::set<std::string, std::less<>> local;
    const auto note_members = [&](const Body* body) {
      for (std::size_t i = 0; body != nullptr && i < body->members.size(); ++i) local.insert(body->members[i].name);
    };
    for (const Global* global : printed_) {
      for (const Variable* parameter : global->parameters) local.insert(parameter->name);
      note_members(global->body);
      walk(*global, [&](const Expr& e) {
        if (e.builtin != nullptr) taken.emplace(e.builtin->name);
        if ((e.op == Op::Call || e.op == Op::Construct) && e.flag) taken.emplace("every");
        if (e.op == Op::Construct && (e.schema != schema_of(e.schema->kind) || !e.operands.empty()))
          taken.emplace(e.schema->name);
        if (e.variable != nullptr) local.insert(e.variable->name);
        if (e.op == Op::Member) local.insert(e.name);
        if (e.op == Op::With) note_members(e.body);
      });
    }
    for (const bool root : {true, false}) {
      for (const Global* global : printed_) {
        if (global->root != root) continue;
        std::string name = global->name;
        const bool report = global->sort == Global::Sort::Report;
        while (!report && (taken.contains(name) || (!root && local.contains(name)))) name += '_';
        if (!report) taken.insert(name);
        names_[global] = name;
      }
    }
  }

  static std::string remark(Stage stage) {
    return stage == Stage::Constant ? "" : text("  // stage: {}", stage_name(stage));
  }
  std::string indent() const { return std::string(2 * depth_, ' '); }
  std::string count(const Expr* e) { return e == nullptr ? "" : text("[{}]", expr(*e)); }

  std::string parameters(const Global& global) {
    std::vector<std::string> items;
    for (const Variable* parameter : global.parameters) {
      const std::string fallback = parameter->fallback == nullptr ? "" : " = " + expr(*parameter->fallback);
      items.push_back(text("{}: {}{}", parameter->name, parameter->type.name(), fallback));
    }
    return text("({})", join(items));
  }

  std::string declaration(const Global& global) {
    std::string head = text("{} {}", Type::object(global.type.kinds).name(), names_[&global]);
    if (!global.parameters.empty()) {
      head += parameters(global);
    } else if (among(Kind::Workload, global.type.kinds) && std::ranges::count(space_.portfolio, &global) == 0) {
      head += "(imported: bool = true)";  // keeps it out of the portfolio
    }
    const Expr& base = *global.value;
    if (base.op != Op::Construct || base.schema != schema_of(base.schema->kind) || !base.operands.empty())
      head += ": " + expr(base);
    std::string out = text("{} {}\n", head, body(*global.body));
    for (const Body* amendment : global.overrides) out += text("override {} {}\n", names_[&global], body(*amendment));
    return out + '\n';
  }

  std::string top_level(const Global& global) {
    const std::string& name = names_[&global];
    switch (global.sort) {
      case Global::Sort::Declaration: return declaration(global);
      case Global::Sort::Function:
        return text("fn {}{}: {} = {}\n", name, parameters(global), global.type.name(), expr(*global.value));
      case Global::Sort::Param:
      case Global::Sort::Sweep: {
        const auto pin = space_.pinned.find(&global);
        const bool pinned = pin != space_.pinned.end();
        return text("{} {}{}: {} = {}{}\n", global.sort == Global::Sort::Param ? "param" : "sweep", name,
                    count(global.count), global.type.name(), expr(pinned ? *pin->second : *global.value),
                    pinned || global.domain == nullptr ? "" : " in " + expr(*global.domain));
      }
      case Global::Sort::Uncertain:
        if (const auto pin = space_.pinned.find(&global); pin != space_.pinned.end())
          return text("let {}: {} = {}\n", name, global.type.name(), expr(*pin->second));
        return text("uncertain {}: {} = {} in {}\n", name, global.type.name(), expr(*global.value),
                    expr(*global.domain));
      default:
        if (global.value == nullptr) return "";  // the implicit baseline
        const char* keyword = global.sort == Global::Sort::Let      ? "let "
                              : global.sort == Global::Sort::Report ? "report "
                                                                    : "";
        return text("{}{}: {} = {}{}\n", keyword, name, global.type.name(), expr(*global.value), remark(global.stage));
    }
  }

  std::string member(const Member& m) {
    switch (m.sort) {
      case Member::Sort::Field: return text("{}: {} = {}", m.name, m.type.name(), expr(*m.value));
      case Member::Sort::Block: return text("{} {}", m.name, body(*m.value->body));
      case Member::Sort::Let: return text("let {}: {} = {}", m.name, m.type.name(), expr(*m.value));
      case Member::Sort::Part: return text("part {}{} = {}", m.name, count(m.count), expr(*m.value));
      case Member::Sort::Port: return text("port {}{} = {}", m.name, count(m.count), expr(*m.value));
      case Member::Sort::Fabric: return text("fabric {} = {} over {}", m.name, expr(*m.value), list(m.over));
      case Member::Sort::Task:
        if (m.value->op == Op::With) return text("task {} {}", m.name, body(*m.value->body));
        return text("task {}[{} in {}] {}", m.name, m.value->variable->name, expr(*m.value->operands[0]),
                    body(*m.value->operands[2]->body));
    }
    return "";
  }

  std::string statement(const Statement& s) {
    const std::string first = expr(*s.operands[0]);
    std::string line;
    if (s.sort == Statement::Sort::Require) {
      line = text("require {}{}{}", first, s.why.empty() ? "" : ", " + quote(s.why), remark(s.operands[0]->stage));
    } else if (s.sort == Statement::Sort::Link) {
      const Expr& settings = *s.operands[2];
      line = text("link {} -- {}{}", first, expr(*s.operands[1]),
                  settings.op == Op::With ? " with " + body(*settings.body) : "");
    } else if (s.sort == Statement::Sort::Edge) {
      line = text("edge {} -> {}{}", first, expr(*s.operands[1]),
                  s.operands[2] == nullptr ? "" : " carries " + expr(*s.operands[2]));
    } else {
      line = s.sort == Statement::Sort::For ? text("for {} in {} {{\n", s.variable->name, first)
                                            : text("if {} {{\n", first);
      ++depth_;
      for (const Statement& nested : s.nested) line += statement(nested);
      --depth_;
      line += indent() + "}";
    }
    return indent() + line + '\n';
  }

  std::string body(const Body& b) {
    if (b.members.empty() && b.statements.empty()) return "{}";
    const Body* outer = std::exchange(innermost_, &b);
    std::string out = "{\n";
    ++depth_;
    for (const Member& m : b.members) {
      const std::string line = m.guard == nullptr ? member(m) : text("if {} {{ {} }}", expr(*m.guard), member(m));
      out += indent() + line + '\n';
    }
    for (const Statement& s : b.statements) out += statement(s);
    --depth_;
    innermost_ = outer;
    return out + indent() + "}";
  }

  std::string list(const std::vector<const Expr*>& items) {
    std::vector<std::string> texts;
    texts.reserve(items.size());
    for (const Expr* item : items) texts.push_back(expr(*item));
    return join(texts);
  }

  std::string arguments(const Expr& call) {
    std::vector<std::string> items;
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      if (call.operands[i] == nullptr) continue;
      const std::string_view name =
          call.op == Op::Call ? call.global->parameters[i]->name : call.schema->fields[i].name;
      items.push_back(text("{} = {}", name, expr(*call.operands[i])));
    }
    return join(items);
  }

  /// Bracketed unless it binds at least as tightly as a field access.
  std::string operand(const Expr& e) {
    const bool loose =
        e.op == Op::Binary || e.op == Op::Range || e.op == Op::Negate || e.op == Op::Not || e.op == Op::If;
    return loose ? text("({})", expr(e)) : expr(e);
  }

  std::string comprehension(const Expr& e) {
    std::string clauses;
    for (const Expr* loop = &e;; loop = loop->operands[2]) {
      clauses += text(" for {} in {}", loop->variable->name, operand(*loop->operands[0]));
      if (loop->operands[1] != nullptr) clauses += " if " + operand(*loop->operands[1]);
      if (!loop->flag) return text("[{}{}]", expr(*loop->operands[2]), clauses);
    }
  }

  std::string expr(const Expr& e) {
    const std::vector<const Expr*>& in = e.operands;
    switch (e.op) {
      case Op::Error: return "none";
      case Op::Literal: return show_exactly(e.literal);
      case Op::List: return text("[{}]", list(in));
      case Op::Map: {
        std::vector<std::string> entries;
        for (std::size_t i = 0; i < in.size(); i += 2)
          entries.push_back(text("{}: {}", expr(*in[i]), expr(*in[i + 1])));
        return text("{{{}}}", join(entries));
      }
      case Op::Comprehension: return comprehension(e);
      case Op::Range:
        return text("{}{}{}{}", operand(*in[0]), e.flag ? ".." : "..<", operand(*in[1]),
                    in[2] == nullptr ? "" : " step " + operand(*in[2]));
      case Op::Negate: return "-" + operand(*in[0]);
      case Op::Not: return "not " + operand(*in[0]);
      case Op::Binary: {
        // A chain such as a + b + c stays flat, or a long one would pass the limit on brackets.
        const bool chained = in[0]->op == Op::Binary && in[0]->name == e.name &&
                             e.name.find_first_of("<>=") == std::string::npos && e.name != "**";
        return text("{} {} {}", chained ? expr(*in[0]) : operand(*in[0]), e.name, operand(*in[1]));
      }
      case Op::If: return text("if {} then {} else {}", expr(*in[0]), expr(*in[1]), expr(*in[2]));
      case Op::Variable: return e.variable->name;
      case Op::Global: return names_[e.global];
      case Op::Member: return e.name.empty() ? "self" : e.body == innermost_ ? "self." + e.name : e.name;
      case Op::Super: return e.body == innermost_ ? "super." + e.name : e.name;
      case Op::Field: return text("{}.{}{}", operand(*in[0]), e.name, in.size() > 1 ? count(in[1]) : "");
      case Op::Index:
        return text("{}{}", in[0]->op == Op::Field ? text("({})", expr(*in[0])) : operand(*in[0]), count(in[1]));
      case Op::Call: {
        const std::string given = arguments(e);
        if (e.flag) return text("every({}, {})", names_[e.global], given);
        return given.empty() && e.global->body != nullptr ? names_[e.global] : text("{}({})", names_[e.global], given);
      }
      case Op::Construct:
        if (e.flag) return text("every({}, {})", e.schema->name, arguments(e));
        return e.schema->kind == Kind::Workload && in.empty() ? std::string(e.schema->name)
                                                              : text("{}({})", e.schema->name, arguments(e));
      case Op::Builtin: return text("{}({})", e.builtin->name, list(in));
      case Op::With: return text("{} with {}", operand(*in[0]), body(*e.body));
    }
    return "";
  }

  const Space& space_;
  std::vector<const Global*> printed_;
  std::map<const Global*, std::string> names_;
  const Body* innermost_ = nullptr;
  std::size_t depth_ = 0;
};

}  // namespace

std::string print(const Space& space) { return Printer(space).print(); }

}  // namespace xhs::inline ir
