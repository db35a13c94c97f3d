// YAML, and so JSON, as a tree whose nodes know their places. Each accessor throws `data-file` at the node.
#pragma once

#include <deque>
#include <initializer_list>

#include "ir/support/diagnostic.h"
#include "ir/support/quantity.h"

namespace xhs::frontend {

struct YamlNode {
  enum class Sort : std::uint8_t { Null, Scalar, Sequence, Mapping };

  Sort sort = Sort::Null;
  Location at;
  std::string scalar;
  std::vector<const YamlNode*> children;  ///< of a mapping, each key and then its value

  /// Null if the key is absent or has no value.
  const YamlNode* find(std::string_view key) const;
  const YamlNode& get(std::string_view key) const;
  /// The items of the sequence under a key; none if it is absent.
  const std::vector<const YamlNode*>& items(std::string_view key) const;
  /// Throws for a key that is not among these.
  void allow_only(std::initializer_list<std::string_view> keys) const;

  const std::string& word() const;
  double number() const;
  Count whole(Count least, Count most) const;
};

class YamlFile {
 public:
  explicit YamlFile(const SourceFile& file);
  YamlFile(const YamlFile&) = delete;
  YamlFile& operator=(const YamlFile&) = delete;

  std::vector<const YamlNode*> documents;

 private:
  std::deque<YamlNode> nodes_;  ///< an alias shares the node of its anchor
};

}  // namespace xhs::frontend
