#include "frontend/readers/module_patterns.h"

#include <llvm/ADT/SmallVector.h>

#include "ir/support/text.h"

namespace xhs::frontend {

using Json = ModelConfig::Json;

void ModulePatterns::add(const ModelConfig& config, const Json& patterns) {
  for (auto entry = patterns.begin(); entry != patterns.end(); ++entry) {
    if (!patterns.is_object() && !entry->is_string()) config.refuse(text("{} does not name a module", entry->dump()));
    add(config, patterns.is_object() ? entry.key() : entry->get_ref<const std::string&>(), *entry);
  }
}

void ModulePatterns::add(const ModelConfig& config, const std::string& pattern, const Json& entry) {
  constexpr std::string_view kExpression = "re:";
  constexpr std::size_t kLongest = 1000;
  const auto refuse = [&] { config.refuse(text("{} is no pattern of modules", quote(pattern.substr(0, kLongest)))); };
  if (pattern.size() > kLongest) refuse();
  if (pattern.starts_with(kExpression)) {
    try {
      expressions_.emplace_back(std::regex(pattern.substr(kExpression.size())), &entry);
    } catch (const std::regex_error&) {
      refuse();
    }
  } else if (pattern.find_first_of("*?[") == std::string::npos) {
    plain_[pattern] = &entry;
  } else if (llvm::Expected<llvm::GlobPattern> glob = llvm::GlobPattern::create(pattern)) {
    globs_.emplace_back(std::move(*glob), &entry);
  } else {
    llvm::consumeError(glob.takeError());
    refuse();
  }
}

const Json* ModulePatterns::find(llvm::StringRef name) const {
  llvm::SmallVector<llvm::StringRef, 8> parts;
  name.split(parts, '.');
  for (std::size_t last = 0; last < parts.size(); ++last) {
    for (std::size_t first = 0; first <= last; ++first) {
      if (const Json* entry =
              plain_.lookup({parts[first].begin(), static_cast<std::size_t>(parts[last].end() - parts[first].begin())}))
        return entry;
    }
    const llvm::StringRef module = name.take_front(parts[last].end() - name.begin());
    for (const auto& [glob, entry] : globs_) {
      if (glob.match(module)) return entry;
    }
  }
  for (const auto& [expression, entry] : expressions_) {
    if (std::regex_search(name.begin(), name.end(), expression, std::regex_constants::match_continuous)) return entry;
  }
  return nullptr;
}

const Json* ModulePatterns::find(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    if (const Json* entry = find(llvm::StringRef(name))) return entry;
  }
  return nullptr;
}

}  // namespace xhs::frontend
