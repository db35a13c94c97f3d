// A `config.json` with the table of its architecture: the file's keys, their defaults, and formulas of them.
#pragma once

#include "frontend/readers/json.h"
#include "ir/support/diagnostic.h"
#include "ir/support/quantity.h"

namespace xhs::frontend {

class ModelConfig {
 public:
  using Json = nlohmann::json;

  /// Refuses an architecture that the table lacks.
  ModelConfig(Json file, const Json& table, std::string path, Location at, Diagnostics& warnings);

  /// A section of the architecture's entry, with what it inherits.
  const Json& section(const std::string& name) const { return architecture_.at(name); }
  /// What the file has under a spelling of the key; null if it has none.
  const Json* written(const std::string& key) const;
  /// The same beside the text model, in a file of several towers.
  const Json* outer(const std::string& key) const;

  /// A formula is a number, a key, a list of factors, or one of `sum`, `ratio`, `first`, `least` and `most` with a
  /// list. A flag is 0 or 1. Nothing where the formula needs a key that is null, or is absent and has no default.
  std::optional<double> evaluate(const Json& formula) const;
  /// The same, which must be a whole number; 0 for nothing.
  Count size(const Json& formula) const;
  /// And must be more than 0.
  Count needed_size(const Json& formula) const;

  [[noreturn]] void refuse(const std::string& why) const;
  void warn(const std::string& what, const std::string& help = {}) const;

 private:
  std::optional<double> value_of(const std::string& key) const;
  std::optional<double> apply(const std::string& function, const Json& arguments) const;
  [[noreturn]] void refuse_architecture(const std::string& type, const Json& known) const;

  Json file_;
  const Json* text_ = &file_;  ///< the part about the text model
  Json architecture_;
  std::string path_;
  Location at_;
  Diagnostics& warnings_;
};

}  // namespace xhs::frontend
