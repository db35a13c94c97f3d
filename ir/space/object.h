// Instances of declarations. An instance is a stack of layers: a kind's bare instance, then one layer for each body.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "ir/space/schema.h"
#include "ir/space/space.h"
#include "ir/support/diagnostic.h"

namespace xhs::inline ir {

/// One link of the chain of names that an expression is evaluated in: a variable's value, or a body's instance.
struct Scope {
  const Scope* outer = nullptr;
  const void* key = nullptr;  ///< a Variable or a Body
  Value value;
  Object* layer = nullptr;  ///< for a Body: its own layer, where `value` is the whole instance
};

/// A value that is computed on first use.
struct Lazy {
  std::optional<Value> value;
  bool computing = false;
};

class Evaluator;

struct Object {
  Evaluator* home = nullptr;  ///< the binding that it belongs to
  const Schema* schema = nullptr;
  Object* base = nullptr;  ///< the layer beneath; null for the bare instance
  const Body* body = nullptr;
  const Scope* scope = nullptr;  ///< what the body sees around it
  /// A template's arguments, in the order of its parameters, or a bare instance's, in the order of the schema's fields.
  std::vector<std::optional<Value>> arguments;
  Location at;                      ///< where it was first asked for
  const Object* creator = nullptr;  ///< the instance whose member asked
  const Member* fabric = nullptr;   ///< for a fabric: the member of `fabric_owner` that it stands for
  Object* fabric_owner = nullptr;
  std::map<std::pair<const Member*, const Object*>, Lazy> members;  ///< by definition and layer
  std::shared_ptr<void> bound;                                      ///< the struct that ir/space/bind.h made of it
  mutable std::string known_label;

  Kind kind() const { return schema->kind; }
  /// The nearest declaration that it is made from, or null.
  const Global* declaration() const;
  /// Its declaration's name, or else its schema's.
  std::string name() const;
  /// As a spec would write it: `superpod(nodes = 64)`.
  const std::string& label() const;
  /// The chain of instantiation, from the inside out.
  std::vector<Note> chain() const;
};

/// The argument of a template that the instance is made from; null if none has such a parameter.
const Value* argument_named(const Object* from, std::string_view name);

inline bool is_container(const Object& object) { return among(object.kind(), kContainers); }

}  // namespace xhs::inline ir
