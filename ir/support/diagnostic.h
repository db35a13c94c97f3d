// Diagnostics are data: a stable code, a place, a message, the chain that led there, and the fix.
#pragma once

#include <exception>
#include <string>
#include <vector>

#include "ir/support/codes.h"
#include "ir/support/source.h"
#include "ir/support/text.h"

namespace xhs::inline ir {

struct Note {
  Location at;
  std::string message;
};

struct Diagnostic {
  Code code = Code::Syntax;
  Location at;
  std::string message;
  std::string help;         ///< the smallest change that would pass
  std::vector<Note> notes;  ///< related places, and the chain of instantiation from the inside out
  std::string rule;         ///< names the constraint where the code alone does not: a requirement's own text
  double excess = 0;        ///< how far past a limit, as a share of that limit; zero where that has no meaning

  bool error() const { return !describe(code).warning; }
  /// If the fault lies in the library, makes the nearest of the user's own places in `notes` the main one.
  void blame_user();
};

class Diagnostics {
 public:
  /// Keeps a diagnostic unless an equal one is already here.
  void add(Diagnostic diagnostic);
  void add(const Diagnostics& others);
  bool failed() const { return errors_ > 0; }
  const std::vector<Diagnostic>& all() const { return all_; }
  /// Orders by file, in order of first mention, then by place.
  void sort();

 private:
  std::vector<Diagnostic> all_;
  int errors_ = 0;
};

/// Thrown where evaluation cannot go on.
struct Failure : std::exception {
  explicit Failure(Diagnostic cause) : diagnostic(std::move(cause)) {}
  const char* what() const noexcept override { return diagnostic.message.c_str(); }
  Diagnostic diagnostic;
};

[[noreturn]] void fail(Code code, Location at, std::string message, std::string help = {});

/// Runs `step`. If it throws a Failure, records that and returns false.
template <class Step>
bool attempt(Diagnostics& diagnostics, Step&& step) {
  try {
    step();
    return true;
  } catch (Failure& failure) {
    diagnostics.add(std::move(failure.diagnostic));
    return false;
  }
}

}  // namespace xhs::inline ir
