#include "frontend/readers/model_config.h"

#include <llvm/ADT/StringRef.h>

#include "ir/support/text.h"

namespace xhs::frontend {
namespace {

using Json = ModelConfig::Json;

constexpr double kLargest = 1e9;

/// A dotted key reaches into objects.
const Json* find_key(const Json& object, llvm::StringRef key) {
  const auto [head, rest] = key.split('.');
  const auto found = object.find(std::string_view(head));
  if (found == object.end()) return nullptr;
  return rest.empty() ? &*found : find_key(*found, rest);
}

/// An entry amends the one that it is `like`, or else what all have in common.
Json inherit(const Json& table, const std::string& name) {
  const Json& own = table.at("architectures").at(name);
  Json whole = own.contains("like") ? inherit(table, own["like"]) : table.at("common");
  for (const auto& [section, content] : own.items()) {
    if (content.is_object()) {
      whole[section].update(content);
    } else {
      whole[section] = content;
    }
  }
  return whole;
}

std::string type_of(const Json& config) {
  const Json* type = find_key(config, "model_type");
  return type != nullptr && type->is_string() ? type->get<std::string>() : "";
}

}  // namespace

ModelConfig::ModelConfig(Json file, const Json& table, std::string path, Location at, Diagnostics& warnings)
    : file_(std::move(file)), architecture_(table.at("common")), path_(std::move(path)), at_(at), warnings_(warnings) {
  if (!file_.is_object()) refuse("it is not a JSON object");
  if (const Json* inner = find_key(file_, "text_config"); inner != nullptr && inner->is_object()) text_ = inner;
  std::string type = type_of(*text_);
  if (type.empty()) type = type_of(file_);
  if (type.empty()) refuse("it has no `model_type`");
  const Json& known = table.at("architectures");
  if (known.contains(type + "_text")) type += "_text";
  if (!known.contains(type)) refuse_architecture(type, known);
  architecture_ = inherit(table, type);
  for (const auto& [key, only] : section("only").items()) {
    if (const Json* value = written(key); value != nullptr && !value->is_null() && *value != only)
      refuse(text("`{}` is {}, and only {} can be modelled", key, value->dump(), only.dump()));
  }
}

void ModelConfig::refuse_architecture(const std::string& type, const Json& known) const {
  const auto figure = [&](const std::string& key) {
    const Json* value = written(key);
    return value != nullptr && value->is_number_unsigned() ? value->dump() : "...";
  };
  const std::string feed_forward = figure("num_experts") != "..."
                                       ? text("moe(experts = {}, top_k = {}, width = {})", figure("num_experts"),
                                              figure("num_experts_per_tok"), figure("moe_intermediate_size"))
                                       : text("mlp(width = {})", figure("intermediate_size"));
  std::vector<std::string> names;
  for (const auto& entry : known.items()) names.push_back(entry.key());
  fail(Code::DataFile, at_, text("`{}` describes the architecture `{}`, whose shape is not known here", path_, type),
       text("list its blocks yourself. If it were a plain transformer, that would be `hidden = {}; vocab = {}; stack = "
            "[gqa(heads = {}, kv_heads = {}, head_dim = {}), {}] * {}`. Known are {}",
            figure("hidden_size"), figure("vocab_size"), figure("num_attention_heads"), figure("num_key_value_heads"),
            figure("head_dim"), feed_forward, figure("num_hidden_layers"), join(names, ", ", " and ")));
}

const Json* ModelConfig::written(const std::string& key) const {
  const Json* null = nullptr;
  const Json spellings = section("spellings").value(key, Json::array({key}));
  for (const std::string spelling : spellings) {
    const Json* found = find_key(*text_, spelling);
    if (found != nullptr && !found->is_null()) return found;
    if (found != nullptr) null = found;
  }
  const Json& shared = section("shared_with_towers");
  if (null != nullptr || std::find(shared.begin(), shared.end(), key) == shared.end()) return null;
  for (const std::string spelling : spellings) {
    if (const Json* found = outer(spelling)) return found;
  }
  return nullptr;
}

const Json* ModelConfig::outer(const std::string& key) const { return find_key(file_, key); }

std::optional<double> ModelConfig::value_of(const std::string& key) const {
  const Json* value = written(key);
  if (value == nullptr) return evaluate(section("defaults").value(key, Json()));
  if (value->is_null() || *value == "auto") return std::nullopt;
  const Json usual = section("defaults").value(key, Json());
  if (usual.is_boolean() && !value->is_boolean()) refuse(text("`{}` is {}, not true or false", key, value->dump()));
  if (!usual.is_boolean() && (!value->is_number() || *value < 0 || *value > kLargest))
    refuse(text("`{}` is {}, which is not a size", key, value->dump()));
  return evaluate(*value);
}

std::optional<double> ModelConfig::apply(const std::string& function, const Json& arguments) const {
  std::optional<double> result;
  for (const Json& argument : arguments) {
    const std::optional<double> value = evaluate(argument);
    if (function == "first" && value) return value;
    if (function == "ratio" && (!value || (result && *value == 0))) return std::nullopt;
    if (!value) continue;
    if (!result) {
      result = value;
    } else {
      result = function == "sum"     ? *result + *value
               : function == "most"  ? std::max(*result, *value)
               : function == "least" ? std::min(*result, *value)
                                     : std::floor(*result / *value);
    }
  }
  return result;
}

std::optional<double> ModelConfig::evaluate(const Json& formula) const {
  if (formula.is_null()) return std::nullopt;
  if (formula.is_boolean()) return formula.get<bool>() ? 1 : 0;
  if (formula.is_number()) return formula.get<double>();
  if (formula.is_string()) return value_of(formula);
  if (formula.is_object()) return apply(formula.begin().key(), formula.begin().value());
  double product = 1;
  for (const Json& factor : formula) {
    const std::optional<double> value = evaluate(factor);
    if (!value) return std::nullopt;
    product *= *value;
  }
  return product;
}

Count ModelConfig::size(const Json& formula) const {
  const double value = evaluate(formula).value_or(0);
  if (value != std::round(value) || std::abs(value) > kLargest)
    refuse(text("`{}` is {}, which is not a size", formula.is_string() ? formula.get<std::string>() : formula.dump(),
                value));
  return std::llround(value);
}

Count ModelConfig::needed_size(const Json& formula) const {
  const Count value = size(formula);
  if (value > 0) return value;
  const std::string name = formula.is_string() ? formula.get<std::string>() : formula.dump();
  refuse(evaluate(formula) ? text("`{}` is 0, which is not a size", name) : text("`{}` is missing", name));
}

void ModelConfig::refuse(const std::string& why) const {
  fail(Code::DataFile, at_, text("`{}` is not a usable model configuration: {}", path_, why));
}

void ModelConfig::warn(const std::string& what, const std::string& help) const {
  warnings_.add({Code::DataQuirk, at_, text("`{}` {}", path_, what), help});
}

}  // namespace xhs::frontend
