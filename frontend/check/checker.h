// Resolves names, checks types and lowers to the IR, in one walk. Order does not matter in a spec, so a definition is
// lowered when something first needs its type. The class is spread over this folder's files, one for each job.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>

#include "frontend/syntax/tree.h"
#include "ir/space/schema.h"
#include "ir/space/space.h"

namespace xhs::frontend {

struct Module;

/// What a file-level name stands for. With neither set, its import failed and has been reported.
struct Symbol {
  Global* global = nullptr;
  Module* module = nullptr;
  Location at;
};

struct Module {
  const SourceFile* source = nullptr;

  syntax::File syntax;
  std::map<std::string, Symbol, std::less<>> names;
  std::map<std::string, Global*, std::less<>> reports;
  std::vector<Module*> opened;  ///< imported whole by path, without an alias
  bool direct = false;          ///< the root file, or one that it imports itself
  bool loading = false;
  bool incomplete = false;  ///< it may have names that are not known
};

/// One link of the chain of names around an expression.
struct Context {
  Module* module = nullptr;
  const Context* outer = nullptr;
  const Variable* variable = nullptr;
  bool loop = false;  ///< `variable` is a loop's, not a parameter
  const Body* body = nullptr;
  std::vector<std::string_view> defining;  ///< the members of `body` whose own definitions we are in
};

inline const Context* innermost_body(const Context* context) {
  while (context != nullptr && context->body == nullptr) context = context->outer;
  return context;
}

class Checker {
 public:
  Checker(Space& space, const FileProvider& files, Diagnostics& diagnostics)
      : space_(space), files_(files), diagnostics_(diagnostics) {}
  void run(const std::string& path, std::string content, const std::vector<std::string>& settings);

 private:
  using Syntax = syntax::Expr;

  /// A definition that is lowered on demand.
  struct Task {
    std::string_view name;
    std::function<void()> lower;
    bool running = false;
    bool done = false;
  };

  // modules.cpp
  Module& load(const std::string& path, std::string content, bool library);
  Module* find_module(const Module& importer, const syntax::Member& import);
  void bind_import(Module& module, const syntax::Member& import);
  void define(Module& module, const syntax::Name& name, Symbol symbol);
  void declare(Module& module, const syntax::Member& member);
  void add_uncertain(const Global& input);
  void note_member_names(const std::vector<syntax::Member>& members);
  void note_member_names(const Syntax& expr);

  // globals.cpp
  void lower_global(Global& global, Module& module, const syntax::Member& source);
  void lower_declaration(Global& global, const Context* context, const syntax::Member& source);
  void lower_param(Global& global, const Context* context, const syntax::Member& source);
  const Context* lower_parameters(Global& global, const Context* context, const syntax::Member& source);
  void lower_override(Module& module, const syntax::Member& source);
  void lower_root_member(Module& module, const syntax::Member& source);
  void read_setting(Module& root, const std::string& setting);
  Type annotation(const Syntax& type);
  /// Lowers a value with its optional annotation, and gives the type that the definition then has.
  const Expr* annotated(const syntax::Member& source, const Context* context, Type& type);

  // bodies.cpp
  const Body* lower_body(const std::vector<syntax::Member>& members, Location at, const Expr& base,
                         const Context* context, const Global* owner);
  using Guard = std::function<const Expr*()>;
  void declare_members(Body& body, const Type& type, const std::vector<syntax::Member>& members, const Context* context,
                       const Guard& guard);
  void declare_member(Body& body, const Type& type, const syntax::Member& source, const Context* context,
                      const Guard& guard);
  bool admits(const Type& type, const syntax::Member& source);
  void lower_member(Member& member, const Body& body, const Type& type, const syntax::Member& source,
                    const Context* context);
  void lower_field(Member& member, const Body& body, const Type& type, const syntax::Member& source,
                   const Context* context);
  const Expr* lower_task(const syntax::Member& source, const Context* context);
  void lower_statements(std::span<const syntax::Member> members, const Context* context, std::vector<Statement>& into,
                        bool in_loop);
  Statement lower_link(const syntax::Member& source, const Context* context);

  // names.cpp
  const Expr* name(const Syntax& source, const Context* context, const Type& expected);
  const Expr* local(const Syntax& source, const Context* context);
  const Expr* inherited(const Syntax& source, const Context* context, bool later, bool& conflicts);
  const Expr* built_in(const Syntax& source, const Context* context, const Type& expected);
  const Expr* unknown(const Syntax& source, const Context* context, const Type& expected);
  const Symbol* file_level(const Module& module, std::string_view name) const;
  /// The symbol that a name or `module.name` stands for, if it is file-level.
  const Symbol* symbol(const Syntax& source, const Context* context);
  const Expr* reference(const Symbol& symbol, const Syntax& source, const Context* context);
  const Expr* access(const Syntax& source, const Context* context, const Syntax* position);
  /// Sets the type of `expr`, which reads `expr.name` from something of type `owner`.
  void type_member(Expr& expr, const Type& owner, Location at);
  Type type_of(const Body& body) const;

  // expressions.cpp
  /// Lowers an expression. `expected` only steers names to choices; `expect` also enforces it.
  const Expr* check(const Syntax& source, const Context* context, const Type& expected = Type::of(Type::Tag::Any));
  const Expr* expect(const Syntax& source, const Context* context, const Type& type, std::string_view what,
                     bool nullable = false);
  const Expr* expect_field(const Syntax& source, const Context* context, const Field& field);
  void enforce(const Expr& expr, const Type& type, std::string_view what, bool nullable);
  const Expr* dispatch(const Syntax& source, const Context* context, const Type& expected);
  const Expr* number(const Syntax& source);
  const Expr* collection(const Syntax& source, const Context* context, const Type& expected);
  const Expr* comprehension(const Syntax& source, std::size_t clause, const Context* context, const Type& expected);
  const Expr* index(const Syntax& source, const Context* context);
  Type indexed(const Type& owner, const Expr& position, Location at);
  const Expr* amend(const Expr& base, const std::vector<syntax::Member>& members, Location at, const Context* context);
  const Context* loop_over(const Expr& list, const syntax::Name& name, const Context* context);
  Type unify(const Type& a, const Expr& b, std::string_view what);

  // operators.cpp
  const Expr* unary(const Syntax& source, const Context* context);
  const Expr* binary(const Syntax& source, const Context* context, const Type& expected);
  /// A `continuous` one is never listed, so it needs no step.
  const Expr* range(const Syntax& source, const Syntax* step, Location at, const Context* context,
                    bool continuous = false);
  const Expr* combine(const std::string& op, const Expr& a, const Expr& b, Location at);
  Type arithmetic(const std::string& op, const Expr& a, const Expr& b, Location at);

  // calls.cpp
  const Expr* call(const Syntax& source, const Context* context);
  /// With `every`, the arguments are domains.
  const Expr* instantiate(Global& callee, const Syntax& source, const Context* context, bool every = false);
  const Expr* construct(const Schema& schema, const Syntax& source, const Context* context, bool every = false);
  const Expr* call_builtin(const Builtin& builtin, const Syntax& source, const Context* context);
  const Expr* construct_from(const Schema& schema, const Map& arguments, Location at);
  const Expr* read_huggingface(const Syntax& source, const Context* context);
  /// For each of `names`, the argument of the call that gives it, or null.
  std::vector<const Syntax*> match_arguments(const Syntax& source, std::string_view callee,
                                             const std::vector<std::string_view>& names, bool& sound);

  // domains.cpp
  const Expr* call_bag(const Builtin& builtin, const Syntax& source, const Context* context);
  const Expr* call_every(const Syntax& source, const Context* context);
  /// A domain of values of this type. One such value stands for a domain of itself alone.
  const Expr* expect_domain(const Syntax& source, const Context* context, const Type& type, std::string_view what);

  // stages.cpp
  void order_and_stage();

  // checker.cpp
  void later(const void* key, std::string_view name, std::function<void()> lower, bool queued);
  /// Lowers a definition now. False if that closes a cycle, which it reports.
  bool need(const void* key, Location at);
  Expr& make(Op op, Type type, Location at, std::vector<const Expr*> operands = {});
  const Expr* literal(Value value, Type type, Location at);
  const Expr* bare(const Schema& schema, Location at);
  const Expr* error(Code code, Location at, std::string message, std::string help = {});
  const Context* enter(Context context) { return &contexts_.emplace_back(std::move(context)); }
  const Context* with_variable(const Context* outer, const syntax::Name& name, Type type, bool loop);

  Space& space_;
  const FileProvider& files_;
  Diagnostics& diagnostics_;
  std::deque<Module> modules_;
  std::map<std::pair<std::string, bool>, Module*> by_path_;  ///< and by whether it is the library's
  std::vector<const Module*> loading_;
  std::deque<Context> contexts_;
  std::unordered_map<const void*, Task> tasks_;
  std::deque<const void*> queue_;
  std::vector<const void*> running_;
  std::map<const Global*, Syntax> settings_;
  std::set<std::string, std::less<>> member_names_;  ///< of every part, port, fabric, let and parameter anywhere
  std::set<std::string, std::less<>> lost_;          ///< see syntax::File::lost
  std::map<const Body*, Type> body_types_;
  std::set<const Member*> guarded_;
  std::deque<Syntax> kept_;            ///< rewritten syntax that queued work still points into
  std::set<const Body*> open_bodies_;  ///< those that amend something whose members only binding tells
  const Global* reporting_ = nullptr;  ///< the report being lowered
  bool in_setting_ = false;
  Count depth_ = 0;
};

/// The definition of `name` in `body` or in those that it amends.
const Member* find_member(const Body* body, std::string_view name);

/// The schemas that something of this type can have.
/// Whether a body or one beneath it has taken the name of a later field for a `let`, a part or the like.
bool shadows(const Body* body, const Field& field);
std::vector<const Schema*> schemas_of(const Type& type);

}  // namespace xhs::frontend
