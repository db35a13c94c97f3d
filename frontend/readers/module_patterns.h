// The lists by which a `quantization_config` names modules.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/GlobPattern.h>

#include <regex>

#include "frontend/readers/model_config.h"

namespace xhs::frontend {

/// Each pattern is some dotted parts of a name, a glob, or after `re:` a regular expression. It also names all that
/// lies within such a module.
class ModulePatterns {
 public:
  /// From a list of patterns, or from the keys of an object. It must outlive them.
  void add(const ModelConfig& config, const ModelConfig::Json& patterns);
  void add(const ModelConfig& config, const std::string& pattern, const ModelConfig::Json& entry);
  /// The entry that names a module under one of its names; null if none does.
  const ModelConfig::Json* find(const std::vector<std::string>& names) const;

 private:
  const ModelConfig::Json* find(llvm::StringRef name) const;

  llvm::StringMap<const ModelConfig::Json*> plain_;
  std::vector<std::pair<llvm::GlobPattern, const ModelConfig::Json*>> globs_;
  std::vector<std::pair<std::regex, const ModelConfig::Json*>> expressions_;
};

}  // namespace xhs::frontend
