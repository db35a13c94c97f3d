// What a bound instance remembers of its text, so that a message can point at it or at one of its fields.
#pragma once

#include <string>
#include <vector>

#include "ir/support/diagnostic.h"

namespace xhs::inline ir {

struct Origin {
  /// A field that a body sets, be it to `none`.
  struct Setting {
    std::ptrdiff_t offset;  ///< of its member in the struct
    std::string_view name;
    Location at;
  };

  Location at;
  std::string label;        ///< as a spec would write it: `superpod(nodes = 64)`
  std::vector<Note> chain;  ///< of instantiation, from the inside out
  std::vector<Setting> settings;
  bool anonymous = false;  ///< no declaration names it
};

/// The first base of every struct that messages are placed in.
struct Declared {
  std::string name;
  Origin origin;
};

/// An instance, or one of its fields: `{workload, workload.ranks}`.
class Subject {
 public:
  Subject(const Declared& owner) : owner_(&owner) {}
  template <class Member>
  Subject(const Declared& owner, const Member& member)
      : owner_(&owner),
        setting_(find(owner, reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&owner))) {}

  const Declared& owner() const { return *owner_; }
  bool written() const { return setting_ != nullptr; }
  /// Of a field that is written.
  std::string_view name() const { return setting_->name; }
  /// Where the field is set; failing that, where the instance is declared.
  Location at() const { return written() ? setting_->at : owner_->origin.at; }

 private:
  static const Origin::Setting* find(const Declared& owner, std::ptrdiff_t offset);

  const Declared* owner_;
  const Origin::Setting* setting_ = nullptr;
};

inline bool is_written(Subject field) { return field.written(); }

/// A diagnostic placed at the subject, with its chain of instantiation.
Diagnostic fault_in(Subject subject, Code code, std::string message, std::string help = {});

}  // namespace xhs::inline ir
