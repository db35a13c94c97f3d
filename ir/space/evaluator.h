// The one evaluator. It binds a point of a Space lazily: a member is computed when something reads it, once.
// An Evaluator and its values belong to one thread.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <deque>
#include <unordered_map>

#include "ir/space/belief.h"
#include "ir/space/domain.h"
#include "ir/space/object.h"
#include "ir/support/hash.h"

namespace xhs::inline ir {

/// A point of a Space.
struct Point {
  /// For each of Space::params, its pick as `places_of` gives it, or empty for what `--set` or else the file gives.
  std::vector<std::vector<Count>> places;
  std::vector<bool> unpinned;  ///< the params for which `--set` is ignored
  bool on_baseline = false;    ///< `system` stands for the baseline
  /// For each of Space::uncertain, a figure of its Belief. Empty where all have their likeliest values.
  std::vector<double> world;
};

/// What later stages know. Expressions reach totals and results only through this.
class Facts {
 public:
  virtual ~Facts() = default;
  virtual Value total(Object& container_or_fabric, std::string_view name, Location at) = 0;
  virtual Value result(Object& workload, std::string_view name, Location at) = 0;
  /// The system at the params' defaults, for a spec that names no baseline.
  virtual Object& default_system() = 0;
};

/// Thrown by Facts that do not simulate.
struct NeedsResults : std::exception {
  NeedsResults(Object& of, Location where) : workload(&of), at(where) {}
  Object* workload;
  Location at;
};

/// A member, and the layer of an instance that it is written in.
struct Definition {
  const Member* member = nullptr;
  Object* layer = nullptr;
  explicit operator bool() const { return member != nullptr; }
};

class Evaluator {
 public:
  Evaluator(const Space& space, Point point, Facts& facts);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;

  const Space& space() const { return space_; }
  const Point& point() const { return point_; }
  std::deque<Object>& instances() { return objects_; }

  Value evaluate(const Expr& expr, const Scope* scope = nullptr);
  bool holds(const Expr& condition, const Scope* scope);
  /// A let, param, report, the system, or a declaration whose parameters all have defaults.
  Value global(const Global& global);
  Domain domain(const Global& param);
  Value value_at(const Domain& domain, const Pick& pick);
  /// Nothing if the domain does not hold the value.
  std::optional<Pick> pick_of(const Domain& domain, const Value& value);
  /// Of an uncertain input. Throws a Failure for an empty range, or a likeliest value outside it.
  Belief belief(const Global& input);
  Value value_at(const Global& input, double figure);
  /// Whether anything has asked for its value.
  bool has_read(const Global& global) const { return globals_[global.index].value.has_value(); }
  /// A bare instance with these fields, in the schema's order.
  Object* instance_of(const Schema& schema, std::vector<std::optional<Value>> fields, Location at);

  /// `object.name`, as an expression reads it.
  Value member(Object& object, std::string_view name, Location at);
  /// A field as written, or else its default, or else `none`.
  Value input(Object& object, std::string_view name);
  /// The same where the definition in force is known, or known to be absent.
  Value input(Object& object, const Field& field, Definition definition);
  /// Whether a body or a constructor's argument sets the field.
  bool is_given(Object& object, const Field& field);
  /// The definition in force, looking from the layer `from` down.
  Definition find(Object& object, std::string_view name, Object* from);
  Value value_of(Object& object, Definition definition);
  /// Every member in force, in the order first written.
  std::vector<Definition> members(Object& object);
  const Scope* scope_in(Object& object, Object& layer);

  /// Visits each `require`, `link` or `edge` in force, with loops unrolled.
  using StatementVisit = std::function<void(const Statement&, const Scope*)>;
  void statements(Object& object, Statement::Sort sort, const StatementVisit& visit);
  void statements(const std::vector<Statement>& list, const Scope* scope, Statement::Sort sort,
                  const StatementVisit& visit);

  /// While set, values that depend on results are not remembered: the mapper is trying plans against requirements.
  void set_tentative(bool tentative) { tentative_ = tentative; }

 private:
  Value compute(const Expr& expr, const Scope* scope);
  Value binary(const Expr& expr, const Scope* scope);
  void comprehend(const Expr& loop, const Scope* scope, List& into);
  Value field(const Value& owner, const Expr& expr, const Value* index);
  /// Gives the value of each argument that is written, in their order.
  using ArgumentValue = llvm::function_ref<Value(const Expr&)>;
  Value call(const Global& callee, const std::vector<const Expr*>& arguments, ArgumentValue value_of, Location at);
  Value construct(const Expr& expr, ArgumentValue value_of);
  Value every(const Expr& call, const Scope* scope);
  std::optional<Pick> pick_of_instance(const Domain& every, const Value& value);
  Count entries(const Global& param);
  Value parameter(const Global& param);
  Value uncertain(const Global& input);
  Value define(Object& object, Definition definition);
  Value places(Object& object, const Member& member, const Scope* scope);
  Value inherited(Object& object, std::string_view name, Object* from, Location at);
  Value unwritten(Object& object, const Field& field, Location at);
  Object& amend(Object& base, const Body& body, const Scope* scope, Location at);
  Object& make_object(const Schema& schema, Location at);
  const Scope* bind(const Scope* outer, const void* key, Value value, Object* layer = nullptr);
  void spend(Count steps, Location at);
  template <class Compute>
  Value once(const void* owner, Lazy& lazy, std::string_view name, Location at, Compute compute);

  struct Instance {
    const void* of;
    std::vector<Value> arguments;
    Object* object;
  };
  /// The instance made from these arguments before, or a place to keep it: equal instantiations are one object.
  Instance& share(const void* of, const std::vector<Value>& arguments);

  const Space& space_;
  Point point_;
  Facts& facts_;
  std::deque<Object> objects_;
  std::deque<Scope> scopes_;
  std::vector<Lazy> globals_;
  std::unordered_multimap<Hash, Instance> instances_;
  std::vector<std::pair<std::string_view, const void*>> pending_;  ///< what is being computed, outermost first
  Object* current_ = nullptr;
  Count steps_ = 0;
  Count depth_ = 0;
  Count results_read_ = 0;
  bool tentative_ = false;
};

}  // namespace xhs::inline ir
