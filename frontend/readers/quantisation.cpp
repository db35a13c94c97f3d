#include "frontend/readers/quantisation.h"

#include <list>
#include <map>
#include <set>

#include "frontend/readers/module_patterns.h"
#include "ir/support/text.h"

namespace xhs::frontend {
namespace {

using Json = ModelConfig::Json;

struct Scheme {
  Dtype weights = Dtype::Bf16;
  Dtype activations = Dtype::Bf16;

  friend auto operator<=>(const Scheme&, const Scheme&) = default;
};

/// Null for a key that is absent, or for what is no object.
const Json& at(const Json& object, std::string_view key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

std::string word(const Json& value) {
  return value.is_string() ? llvm::StringRef(value.get_ref<const std::string&>()).lower() : "";
}

std::optional<Dtype> grouped_integers(const Json& bits, const Json& group) {
  if (bits == 8) return Dtype::Int8;
  if (bits != 4) return std::nullopt;
  return group == 32 ? Dtype::Int4G32 : group == 64 ? Dtype::Int4G64 : group == 128 ? Dtype::Int4G128 : Dtype::Int4;
}

/// One side of a group of compressed-tensors or ModelOpt.
std::optional<Dtype> type_of(const Json& side) {
  const Json& bits = at(side, "num_bits");
  const Json& group = at(side, "group_size");
  if (side.is_null() || bits == 16) return Dtype::Bf16;
  if (word(at(side, "type")) != "float") return grouped_integers(bits, group);
  if (bits == 4) return group == 16 ? Dtype::Nvfp4 : group == 32 ? Dtype::Mxfp4 : Dtype::Fp4;
  if (bits != 8) return std::nullopt;
  return group == 32                                             ? Dtype::Mxfp8
         : group == 128 || word(at(side, "strategy")) == "block" ? Dtype::Fp8Block
                                                                 : Dtype::Fp8;
}

class Quantisation {
 public:
  Quantisation(const ModelConfig& config, const Json& settings) : config_(config) {
    const std::string method = word(at(settings, "quant_method"));
    named_.add(config, at(settings, "quantized_layers"));
    const bool each_is_named = !at(settings, "quantized_layers").empty();
    // Beside named layers, `ignore` is about those, and not about the method that the others have.
    for (const char* key : {"modules_to_not_convert", "ignored_layers", "exclude_modules"})
      excluded_.add(config, at(settings, key));
    if (!each_is_named) excluded_.add(config, at(settings, "ignore"));

    if (method == "fp8") {
      read_fp8(settings);
    } else if (method == "mxfp4") {
      experts_ = {Dtype::Mxfp4};
    } else if (method == "awq" || method == "gptq") {
      read_integers(settings, method);
    } else if (!each_is_named && !at(settings, "config_groups").empty()) {
      for (const Json& group : at(settings, "config_groups")) add_group(group);
    } else if (!each_is_named) {
      const std::string algorithm = word(at(settings, "quant_algo"));
      all_ = scheme_named(algorithm.empty() ? method : algorithm);
    }
  }

  /// Of a module with one of these names.
  Scheme of(const std::vector<std::string>& names, WeightRole role) const {
    if (const Json* entry = named_.find(names)) return scheme_named(word(at(*entry, "quant_algo")));
    if (excluded_.find(names) != nullptr) return {};
    const Group* general = nullptr;
    for (const Group& group : groups_) {
      if (group.targets.find(names) != nullptr) return group.scheme;
      if (group.takes_all) general = &group;
    }
    if (general != nullptr) return general->scheme;
    if (role == WeightRole::Head) return {};
    return role == WeightRole::Experts ? experts_.value_or(all_) : all_;
  }

 private:
  struct Group {
    Scheme scheme;
    ModulePatterns targets;
    bool takes_all = false;
  };

  Scheme known(std::optional<Dtype> weights, std::optional<Dtype> activations, const std::string& name) const {
    if (weights && activations) return {*weights, *activations};
    if (unknown_.insert(name).second)
      config_.warn(text("is quantised as {}, which is not known here, so those weights count as 16 bits", quote(name)),
                   "set the model's `weights`");
    return {};
  }

  Scheme scheme_named(const std::string& name) const {
    const Json& types = at(config_.section("schemes"), name);
    if (types.is_null()) return known(std::nullopt, std::nullopt, name);
    return {find_dtype(types[0].get<std::string>()), find_dtype(types[1].get<std::string>())};
  }

  void read_fp8(const Json& settings) {
    const Json& block = at(settings, "weight_block_size");
    const Format& usual = format_of(Dtype::Fp8Block);
    const bool has_blocks = block == Json::array({usual.block_outputs, usual.block_inputs});
    if (!has_blocks && !block.is_null())
      config_.warn(text("has scales for blocks of {}, whose bytes are left out", block.dump()));
    all_ = has_blocks ? Scheme{Dtype::Fp8Block, Dtype::Fp8Block} : Scheme{Dtype::Fp8, Dtype::Fp8};
    if (const Json* experts = config_.written("expert_dtype"); experts != nullptr && word(*experts) == "fp4")
      experts_ = {Dtype::Mxfp4, Dtype::Mxfp8};
  }

  /// GPTQModel's `dynamic` maps expressions to other settings, or after `-:` leaves their modules out. Optimum's
  /// `modules_in_block_to_quantize` lists, in lists, the only ones that are quantised.
  void read_integers(const Json& settings, const std::string& method) {
    const auto scheme_with = [&](const Json& changes) {
      const auto setting = [&](std::string_view key) { return at(changes.contains(key) ? changes : settings, key); };
      return known(grouped_integers(setting("bits"), setting("group_size")), Dtype::Bf16, method);
    };
    for (const auto& [key, changes] : at(settings, "dynamic").items()) {
      llvm::StringRef expression = key;
      const bool left_out = expression.consume_front("-:");
      expression.consume_front("+:");
      ModulePatterns& patterns = left_out ? excluded_ : groups_.emplace_back(scheme_with(changes)).targets;
      patterns.add(config_, "re:" + expression.str(), changes);
    }
    const Json& only = at(settings, "modules_in_block_to_quantize");
    for (const Json& names : only) groups_.emplace_back(scheme_with(settings)).targets.add(config_, names);
    if (only.empty()) all_ = scheme_with(settings);
  }

  void add_group(const Json& settings) {
    Group& group = groups_.emplace_back(known(
        type_of(at(settings, "weights")), type_of(at(settings, "input_activations")), at(settings, "weights").dump()));
    const Json& targets = at(settings, "targets");
    group.targets.add(config_, targets);
    group.takes_all = targets.empty() || std::find(targets.begin(), targets.end(), "Linear") != targets.end();
  }

  const ModelConfig& config_;
  ModulePatterns named_;
  ModulePatterns excluded_;
  std::list<Group> groups_;
  Scheme all_;
  std::optional<Scheme> experts_;
  mutable std::set<std::string> unknown_;
};

/// A role is known by one of its matrices, under each name that checkpoints give it.
std::vector<std::string> module_names(const ModelConfig& config, WeightRole role, Count layer) {
  const Json& modules = config.section("modules");
  std::vector<std::string> names;
  for (const std::string own : modules.at(name_of(role))) {
    if (role == WeightRole::Head) {
      names.push_back(own);
      continue;
    }
    for (const std::string prefix : modules.at("layers")) names.push_back(text("{}.{}.{}", prefix, layer, own));
  }
  return names;
}

/// Whether the matrices that feed a role's output matrix are quantised in another way. A checkpoint has only some of
/// their names, so those count that the settings tell from an unnamed neighbour.
bool is_partly_quantised(const ModelConfig& config, const Quantisation& quantisation,
                         const std::vector<std::string>& outputs, WeightRole role) {
  const auto scheme_beside = [&](const std::string& matrix) {
    std::vector<std::string> names;
    names.reserve(outputs.size());
    for (const llvm::StringRef output : outputs) names.push_back(text("{}.{}", output.rsplit('.').first.str(), matrix));
    return quantisation.of(names, role);
  };
  std::set<std::string> inputs;
  for (const llvm::StringRef output : outputs) {
    for (const std::string matrix : at(config.section("input_matrices"), output.rsplit('.').second))
      inputs.insert(matrix);
  }
  if (inputs.empty()) return false;
  const Scheme unnamed = scheme_beside("unnamed");
  std::set<Scheme> named;
  for (const std::string& matrix : inputs) named.insert(scheme_beside(matrix));
  if (named.size() > 1) named.erase(unnamed);
  return named != std::set{quantisation.of(outputs, role)};
}

using LayersByScheme = std::map<Scheme, std::vector<Count>>;

ByRole<LayersByScheme> schemes_of(const ModelConfig& config, const Quantisation& quantisation, const Model& model) {
  ByRole<LayersByScheme> schemes;
  const auto add = [&](WeightRole role, Count layer) {
    const std::vector<std::string> names = module_names(config, role, layer);
    const Scheme scheme = quantisation.of(names, role);
    std::vector<Count>& layers = schemes[role][scheme];
    if (layers.empty() && is_partly_quantised(config, quantisation, names, role)) {
      config.warn(
          text("quantises the matrices of `{}` in layer {} in several ways, and all count as the last, which is `{}`",
               name_of(role), layer, dtype_name(scheme.weights)),
          "set the model's `weights` to the type that most of them have");
    }
    layers.push_back(layer);
  };
  const Count blocks_each = count_of(model.stack) / model.layers;
  for (Count index = 0; index < count_of(model.stack); ++index) {
    const ModelBlock& block = model.stack[index];
    add(role_of(block), index / blocks_each);
    if (const auto* moe = std::get_if<Experts>(&block); moe != nullptr && moe->shared_width > 0)
      add(WeightRole::SharedExperts, index / blocks_each);
  }
  if (!model.tied_embeddings) add(WeightRole::Head, 0);
  return schemes;
}

/// A role takes the scheme that most of its quantised layers have.
void set_role(const ModelConfig& config, WeightRole role, LayersByScheme schemes, Model& model) {
  if (schemes.empty()) return;
  const auto wide = schemes.extract(Scheme());
  Scheme usual;
  if (!schemes.empty()) {
    usual = std::ranges::max_element(schemes, {}, [](const auto& entry) { return entry.second.size(); })->first;
    if (wide) model.unquantised[role] = wide.mapped();
  }
  if (schemes.size() > 1)
    config.warn(
        text("quantises `{}` in several ways, and all count as `{}`", name_of(role), dtype_name(usual.weights)));
  model.weights[role] = usual.weights;
  model.activations[role] = usual.activations;
}

bool has_8_bit_cache(const Json& settings) {
  const Json& scheme = at(settings, "kv_cache_scheme");
  return word(scheme) == "fp8" || at(scheme, "num_bits") == 8 || word(at(settings, "kv_cache_quant_algo")) == "fp8";
}

}  // namespace

void read_checkpoint_types(const ModelConfig& config, Model& model) {
  if (const Json* state = config.written("mamba_ssm_dtype"); state != nullptr && word(*state).ends_with("float16"))
    model.state_type = Dtype::Bf16;
  const Json* settings = config.written("quantization_config");
  if (settings == nullptr || settings->empty()) return;
  if (!settings->is_object()) config.refuse("its `quantization_config` is not an object");
  ByRole<LayersByScheme> schemes = schemes_of(config, Quantisation(config, *settings), model);
  for (const WeightRole role : kWeightRoles) set_role(config, role, std::move(schemes[role]), model);
  if (has_8_bit_cache(*settings)) model.kv_cache = Dtype::Fp8;
}

}  // namespace xhs::frontend
