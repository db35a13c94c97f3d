// A bound design's hardware, still folded: each distinct instance once, with its parts as runs and its wiring as
// patterns. Every view is computed on first use, so a field may depend on totals that do not depend on it.
#pragma once

#include <unordered_map>

#include "ir/space/fields.h"

namespace xhs::inline ir {

/// One `link` statement: the ports of `a` joined to those of `b`, pairwise.
struct Link {
  Pattern a;
  Pattern b;
  Object* settings = nullptr;
  Location at;
};

struct Fabric {
  std::string name;
  Object* owner = nullptr;
  Object* topology = nullptr;
  Pattern endpoints;  ///< ports, or devices for `ideal`
  Location at;

  bool ideal() const { return topology->schema->name == "ideal"; }
};

struct Wiring {
  std::vector<Link> links;
  std::vector<Fabric> fabrics;
};

/// What every instance of one kind of part holds directly.
struct Contents {
  Pattern parts;
  Pattern ports;
};

class Design {
 public:
  const Contents& contents(Object& hardware);
  const Wiring& wiring(Object& container);

  /// One distinct instance in a system.
  struct Occurrence {
    Object* object = nullptr;
    Count copies = 0;
    std::string path;         ///< to its first run of copies: `racks[0..<4].servers[0..<2]`; empty for the system
    std::vector<Note> chain;  ///< the parts that lead there, from the inside out
  };
  /// Every distinct instance in `system`, itself included, each after all that it holds.
  std::vector<Occurrence> occurrences(Object& system);

 private:
  std::unordered_map<const Object*, Contents> contents_;
  std::unordered_map<const Object*, Wiring> wiring_;
  std::vector<const Object*> being_wired_;
};

inline bool is_container(const Object& object) { return among(object.kind(), kContainers); }

}  // namespace xhs::inline ir
