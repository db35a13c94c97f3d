// The typed IR. A Space is a whole spec, imports resolved and types checked, with its params still open.
// It is immutable once built, so any number of threads may bind points of it.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ir/space/type.h"
#include "ir/space/value.h"
#include "ir/support/source.h"

namespace xhs::inline ir {

struct Builtin;
struct Expr;
struct Field;
struct Global;
struct Member;

/// How much must be known before an expression has a value.
enum class Stage { Constant, Params, Structure, Totals, Results };
std::string_view stage_name(Stage stage);

/// A parameter of a template or function, or a loop variable.
struct Variable {
  std::string name;
  Location at;
  Type type;
  const Expr* fallback = nullptr;  ///< a parameter's default

  /// Whether a parameter takes `none`.
  bool nullable() const;
};

enum class Op {
  Error,
  Literal,
  List,
  Map,            ///< operands: key, value, key, value...
  Comprehension,  ///< `variable` over operands: source, condition or null, element; `flag`: the element is a further
                  ///< loop
  Range,          ///< operands: first, last, step or null; `flag`: the last is included
  Negate,
  Not,
  Binary,  ///< `name` is the operator
  If,
  Variable,
  Global,
  Member,  ///< `name` of the instance that `body` is part of
  Super,   ///< the same, as it was before `body` replaced it
  Field,   ///< operands[0].`name`; with a second operand, indexed in each owner
  Index,
  // With `flag`, these two are `every(...)`, and their operands are domains.
  Call,       ///< of `global`, a function or a template; one operand for each parameter, null for its default
  Construct,  ///< an instance of `schema`; one operand for each field, null where it is left out
  Builtin,
  With,  ///< operands[0] amended by `body`
};

struct Expr {
  Op op = Op::Error;
  Type type;
  Stage stage = Stage::Constant;
  Location at;
  std::vector<const Expr*> operands;
  std::string name;
  bool flag = false;
  Value literal;
  const Variable* variable = nullptr;
  const Global* global = nullptr;
  const Body* body = nullptr;
  const Schema* schema = nullptr;
  const Builtin* builtin = nullptr;
  const Member* member = nullptr;  ///< Member, Super and Field: the definition that the type checker saw, if any
  const Field* field = nullptr;    ///< likewise, the kind's field
};

/// A named member of a body. A later body's member of the same name replaces it.
struct Member {
  enum class Sort { Field, Block, Let, Part, Port, Fabric, Task };

  Sort sort = Sort::Field;
  std::string name;
  Location at;
  Type type;
  const Field* field = nullptr;  ///< Field and Block
  const Expr* value = nullptr;
  const Expr* count = nullptr;    ///< Part and Port
  const Expr* guard = nullptr;    ///< the member exists only where this holds
  std::vector<const Expr*> over;  ///< Fabric
  Stage stage = Stage::Constant;

  bool sets_field() const { return sort == Sort::Field || sort == Sort::Block; }
};

/// An unnamed member. These accumulate: a later body adds to them.
struct Statement {
  enum class Sort { Require, Link, Edge, For, If };

  Sort sort = Sort::Require;
  Location at;
  /// Require: the condition. Link: both ends and the link's settings. Edge: both ends and the bytes, or null.
  /// For: the list. If: the condition.
  std::vector<const Expr*> operands;
  std::string why;                     ///< Require
  const Variable* variable = nullptr;  ///< For
  std::vector<Statement> nested;       ///< For and If
};

struct Body {
  Location at;
  const Schema* schema = nullptr;  ///< null where only binding tells what is amended
  const Body* base = nullptr;      ///< the body that it is known to amend
  const Global* owner = nullptr;   ///< the declaration that it is the body of, or overrides
  std::deque<Member> members;
  std::multimap<std::string_view, const Member*> by_name;  ///< several of one name have guards
  std::vector<Statement> statements;

  /// The first member of that name, or null.
  const Member* find(std::string_view name) const {
    const auto found = by_name.lower_bound(name);
    return found != by_name.end() && found->first == name ? found->second : nullptr;
  }
};

/// Anything named at the top level of a file.
struct Global {
  enum class Sort { Declaration, Function, Let, Param, Sweep, Uncertain, System, Baseline, Report };

  Sort sort = Sort::Let;
  std::string name;
  Location at;
  std::string doc;
  int index = 0;  ///< in Space::globals
  Type type;
  Stage stage = Stage::Constant;
  std::vector<const Variable*> parameters;
  const Expr* value = nullptr;         ///< a declaration's base, a param's default, or the value
  const Expr* domain = nullptr;        ///< Param, Sweep and Uncertain
  const Expr* count = nullptr;         ///< a list of params
  const Body* body = nullptr;          ///< Declaration
  std::vector<const Body*> overrides;  ///< Declaration
  bool root = false;                   ///< declared in the root file
  bool listed = false;                 ///< declared there, or imported there by name

  /// Whether each parameter has a default.
  bool callable() const;
  bool decision() const { return sort == Sort::Param || sort == Sort::Sweep; }
};

struct Goal {
  bool maximize = false;
  const Expr* value = nullptr;
};

struct Space {
  std::vector<std::unique_ptr<SourceFile>> files;  ///< the root file first
  std::deque<Global> globals;
  std::vector<const Global*> params;  ///< and sweeps, in the order written
  std::vector<const Global*> uncertain;
  std::vector<const Global*> portfolio;
  std::vector<const Global*> reports;
  const Global* system = nullptr;
  const Global* baseline = nullptr;
  std::vector<Statement> requirements;
  std::vector<Goal> goals;
  std::map<const Global*, const Expr*> pinned;  ///< what `--set` gave

  // What the pointers above point into.
  std::deque<Expr> expressions;
  std::deque<Variable> variables;
  std::deque<Body> bodies;
};

/// Visits an expression and all within it, the members of its bodies included. It does not follow names.
/// `in_requirements` says whether to enter the `require` statements of those bodies.
void walk(const Expr& expr, const std::function<void(const Expr&)>& visit, bool in_requirements = true);
void walk(const Statement& statement, const std::function<void(const Expr&)>& visit, bool in_requirements = true);
void walk(const Global& global, const std::function<void(const Expr&)>& visit, bool in_requirements = true);

/// For each global, by index, whether one of `from` is it or names it, directly or not.
std::vector<bool> reachable(const Space& space, std::vector<const Global*> from);

/// What is wrong with the IR itself, as opposed to the spec: empty unless the frontend has a bug.
std::vector<std::string> verify(const Space& space);

/// The IR as one self-contained spec, with every type written out. Compiling and printing it gives the same text.
std::string print(const Space& space);

}  // namespace xhs::inline ir
