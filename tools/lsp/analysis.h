// One version of a file, compiled with what it imports: its diagnostics, and what each name in it stands for.
#pragma once

#include <map>
#include <memory>

#include "frontend/compile.h"
#include "frontend/syntax/tree.h"
#include "ir/space/builtins.h"
#include "ir/space/schema.h"
#include "runtime/evaluation/evaluation.h"

namespace xhs::tools::lsp {

/// A name in a file, and what it stands for. At most one of the pointers is set, but for a member that sets a field.
struct Use {
  Location at;
  bool defines = false;
  const Global* global = nullptr;
  const Variable* variable = nullptr;
  const Member* member = nullptr;
  const Field* field = nullptr;
  const Schema* schema = nullptr;
  const Builtin* builtin = nullptr;
  const SourceFile* module = nullptr;
  const Expr* expr = nullptr;  ///< whose value it has, if it is read here
  const Body* body = nullptr;  ///< that it stands in, if it defines a member
  Location alias;              ///< where a module got the name that is used here
};

class Analysis {
 public:
  Analysis(const std::string& path, std::string content, const FileProvider& files);

  const Space& space() const { return *compilation_.space; }
  const SourceFile& file() const { return *space().files.front(); }
  const Diagnostics& diagnostics() const { return diagnostics_; }
  /// Null while the spec does not type-check.
  runtime::Evaluation* design() { return design_ ? &*design_ : nullptr; }
  /// The value of an expression that needs nothing around it and no simulation.
  std::optional<Value> value_of(const Expr& expr);
  std::optional<Value> value_of(const Global& global);

  // Each of these is worked out on first use.
  const syntax::File& tree(const SourceFile& source);
  /// In order of place.
  const std::vector<Use>& uses(const SourceFile& source);
  const Use* use_at(std::uint32_t offset);
  /// Where a name is first defined; no file for what is built in. A member that replaces another counts as that one.
  Location definition(const Use& use);

  /// The bodies of the file around a place, the innermost first.
  std::vector<const Body*> bodies_at(std::uint32_t offset) const;

 private:
  frontend::Compilation compilation_;
  Diagnostics diagnostics_;
  runtime::RunCache runs_{{}};
  std::optional<runtime::Evaluation> design_;
  std::map<const SourceFile*, syntax::File> trees_;
  std::map<const SourceFile*, std::vector<Use>> uses_;
};

/// Pairs the names of a syntax tree with the IR that was made from it.
std::vector<Use> find_uses(const Space& space, const SourceFile& source, const syntax::File& tree);

}  // namespace xhs::tools::lsp
