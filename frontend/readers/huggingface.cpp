#include "frontend/readers/huggingface.h"

#include "frontend/readers/json.h"
#include "ir/support/diagnostic.h"

namespace xhs::frontend {
namespace {

using nlohmann::json;

class Config {
 public:
  Config(json file, const json& table, std::string path, Location at)
      : values_(std::move(file)), keys_(table.at("keys")), path_(std::move(path)), at_(at) {
    if (!values_.is_object()) refuse("it is not a JSON object");
    if (values_.contains("text_config") && values_["text_config"].is_object()) values_ = json(values_["text_config"]);
    if (!values_.contains("model_type") || !values_["model_type"].is_string()) refuse("it has no `model_type`");
    const std::string type = values_["model_type"];
    const json& known = table.at("architectures");
    if (!known.contains(type)) {
      std::vector<std::string> names;
      for (const auto& entry : known.items()) names.push_back(entry.key());
      fail(Code::DataFile, at_,
           text("`{}` describes the architecture `{}`, whose shape is not known here", path_, type),
           text("write the model's fields out; known are {}", join(names, ", ", " and ")));
    }
    implied_ = known[type];
    for (const auto& entry : table.at("only_known_values").items()) {
      if (values_.contains(entry.key()) && !values_[entry.key()].is_null() && values_[entry.key()] != entry.value()) {
        refuse(text("`{}` is {}, and only {} can be modelled", entry.key(), values_[entry.key()].dump(),
                    entry.value().dump()));
      }
    }
  }

  /// The value that the file gives under any spelling of `name`, or else the architecture; null if neither does.
  json find(const std::string& name) const {
    for (const std::string key : keys_.value(name, json::array())) {
      if (values_.contains(key) && !values_[key].is_null()) return values_[key];
    }
    return implied_.value(name, json());
  }

  Count count(const std::string& name, std::optional<Count> otherwise = std::nullopt) const {
    constexpr Count kLargest = 1'000'000'000;
    const json value = find(name);
    if (value.is_null() && otherwise) return *otherwise;
    const std::string key = keys_.contains(name) ? keys_[name][0].get<std::string>() : name;
    if (value.is_null()) refuse(text("`{}` is missing", key));
    if (!value.is_number() || !is_whole(value) || value < (otherwise ? 0 : 1) || value > kLargest)
      refuse(text("`{}` is {}, which is not a size", key, value.dump()));
    return value;
  }

  bool flag(const std::string& name, bool otherwise = false) const {
    const json value = find(name);
    if (!value.is_null() && !value.is_boolean())
      refuse(text("`{}` is {}, not true or false", keys_[name][0].get<std::string>(), value.dump()));
    return value.is_null() ? otherwise : value.get<bool>();
  }

  [[noreturn]] void refuse(const std::string& why) const {
    fail(Code::DataFile, at_, text("`{}` is not a usable model configuration: {}", path_, why));
  }

 private:
  json values_;
  json keys_;
  json implied_;
  std::string path_;
  Location at_;
};

/// Every nth layer sees the whole sequence; 0 if none does.
Count full_attention_period(const Config& config) {
  const json kinds = config.find("layer_types");
  if (!kinds.is_array()) return config.count("full_attention_every", 0);
  const auto first = std::find(kinds.begin(), kinds.end(), "full_attention");
  const Count period = first == kinds.end() ? 0 : first - kinds.begin() + 1;
  for (Count i = 0; i < count_of(kinds); ++i) {
    const bool full = period > 0 && (i + 1) % period == 0;
    if (kinds[i] != (full ? "full_attention" : "sliding_attention"))
      config.refuse("its `layer_types` do not repeat regularly");
  }
  return period;
}

}  // namespace

Map read_huggingface_config(const FileProvider& files, const std::string& path, Location at) {
  const Config config(read_json(files, path, at), json::parse(*files.library_module("huggingface.json")), path, at);
  const Count layers = config.count("layers");
  const Count hidden = config.count("hidden");
  const Count heads = config.count("heads");
  const Count kv_heads = config.count("kv_heads", heads);
  const Count head_dim = config.count("head_dim", hidden / heads);
  const Count ffn = config.count("ffn", 4 * hidden);
  const Count experts = config.count("experts", 0);
  const Count expert_ffn = config.count("expert_ffn", ffn);
  const bool gated = config.flag("gated", true);
  Map fields{{"layers", layers},
             {"hidden", hidden},
             {"heads", heads},
             {"kv_heads", kv_heads},
             {"head_dim", head_dim},
             {"ffn", ffn},
             {"vocab", config.count("vocab")},
             {"gated", gated},
             {"tied_embeddings", config.flag("tied_embeddings")}};
  if (experts > 0) {
    fields.set_all({{"experts", experts},
                    {"top_k", config.count("top_k")},
                    {"expert_ffn", expert_ffn},
                    {"shared_experts", config.count("shared_experts", 0)},
                    {"dense_layers", config.count("dense_layers", 0)}});
  }
  if (config.count("sliding_window", 0) > 0 && config.flag("windowed", true)) {
    fields.set_all(
        {{"sliding_window", config.count("sliding_window")}, {"full_attention_every", full_attention_period(config)}});
  }
  if (config.count("kv_rank", 0) > 0) {
    fields.set("latent_attention", Map{{"q_rank", config.count("q_rank", 0)},
                                       {"kv_rank", config.count("kv_rank")},
                                       {"rope_dim", config.count("rope_dim")},
                                       {"nope_dim", config.count("nope_dim")},
                                       {"value_dim", config.count("value_dim")}});
  }

  const auto if_set = [&](const std::string& name, double weights) { return config.flag(name) ? weights : 0; };
  const double mlp_biases =
      real((gated ? 2 : 1) * (experts > 0 ? expert_ffn : ffn) + hidden) * real(std::max<Count>(1, experts)) +
      real(experts);
  const double qkv = real(heads + 2 * kv_heads) * real(head_dim);
  const double each_layer = real(config.count("further_norms", 0) * hidden) + if_set("head_norms", 2 * real(head_dim)) +
                            if_set("norm_bias", 2 * real(hidden)) + if_set("attention_bias", qkv + real(hidden)) +
                            if_set("qkv_bias", qkv) + if_set("mlp_bias", mlp_biases) +
                            if_set("attention_sinks", real(heads));
  const double positions = config.flag("learned_positions") ? real(config.count("positions") * hidden) : 0;
  fields.set("other_parameters", real(layers) * each_layer + if_set("norm_bias", real(hidden)) + positions);
  return fields;
}

}  // namespace xhs::frontend
