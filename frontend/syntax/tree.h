// The syntax tree: what a file says, before any name has a meaning.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/support/diagnostic.h"

namespace xhs::syntax {

struct Member;

struct Name {
  std::string text;
  Location at;
};

struct Expr {
  enum class Tag {
    Number,  ///< `text` with `unit`
    String,  ///< `text`, unescaped
    Name,
    List,
    Map,            ///< key, value, key, value...
    Comprehension,  ///< the element, then Clauses
    Clause,         ///< `for text in` children[0], with children[1] as its `if`
    Unary,
    Binary,
    If,
    Field,  ///< children[0].`text`
    Index,
    Call,      ///< the callee, then Arguments
    Argument,  ///< named `text`, unless that is empty
    With,
  };

  Tag tag = Tag::Name;
  Location at;
  std::string text;
  Location text_at;
  Name unit;
  std::vector<Expr> children;
  std::vector<Member> body;
  bool parenthesised = false;
};

struct Parameter {
  Name name;
  Expr type;
  std::optional<Expr> fallback;
};

struct Imported {
  Name name;
  Name alias;  ///< the name again if there is none
};

struct Member {
  enum class Sort {
    Import,
    Declaration,
    Override,
    Function,
    Param,
    Sweep,
    Uncertain,
    Let,
    Report,
    Part,
    Port,
    Fabric,
    Link,
    Task,
    Edge,
    Require,
    Minimize,
    Maximize,
    For,
    If,
    Field,
    Block,
  };

  Sort sort = Sort::Field;
  Location at;
  Name keyword;  ///< its first word; a declaration's kind
  Name name;     ///< what it defines; an import's module
  std::string doc;
  std::vector<Parameter> parameters;
  std::optional<Expr> type;
  std::optional<Expr> count;
  /// In the order written: a base, a value and a domain, a topology and its ports, two ends, a condition.
  std::vector<Expr> values;
  std::vector<Member> body;
  std::vector<Member> otherwise;  ///< If
  Name extra;                     ///< a requirement's reason, a task's variable, or a module's alias
  std::vector<Imported> imported;
  bool quoted = false;  ///< Import: the module is a path
};

struct File {
  std::vector<Member> members;
  /// Names that members with syntax errors may have defined. Their uses draw no further errors.
  std::set<std::string, std::less<>> lost;
  bool abandoned = false;  ///< nothing could be read
};

File parse_file(const SourceFile& source, Diagnostics& diagnostics);
/// The value in the text `name=EXPR`.
std::optional<Expr> parse_setting(const SourceFile& source, Diagnostics& diagnostics);

}  // namespace xhs::syntax
