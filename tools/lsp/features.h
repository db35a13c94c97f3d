// What the server answers, as the protocol's records. Each may throw a Failure, which the editor shows.
#pragma once

#include "tools/lsp/workspace.h"

namespace xhs::tools::lsp {

struct Cursor {
  Workspace& workspace;
  Analysis& analysis;
  std::uint32_t offset = 0;

  const SourceFile& file() const { return analysis.file(); }
};

// faults.cpp
List diagnostics(Workspace& workspace, Analysis& analysis);
/// For the diagnostics on the lines from the cursor to `end`.
List quick_fixes(const Cursor& cursor, std::uint32_t end);
/// The edit that imports a name of the library.
Map import_edit(Analysis& analysis, const std::string& module, const std::string& name);

// completion.cpp
List completions(const Cursor& cursor);

// signatures.cpp
Value signature_help(const Cursor& cursor);

// navigation.cpp
Value definition(const Cursor& cursor);
List references(const Cursor& cursor, bool with_definition);
/// The range of the name.
Value prepare_rename(const Cursor& cursor);
Value rename(const Cursor& cursor, const std::string& name);
List document_symbols(Analysis& analysis);
List workspace_symbols(Workspace& workspace, const std::string& query);

// annotations.cpp
Value hover(const Cursor& cursor);
List inlay_hints(Analysis& analysis);
inline constexpr const char* kTokenTypes[] = {"comment",   "keyword",  "number",     "string",
                                              "type",      "class",    "function",   "variable",
                                              "parameter", "property", "enumMember", "namespace"};
List semantic_tokens(Analysis& analysis);

}  // namespace xhs::tools::lsp
