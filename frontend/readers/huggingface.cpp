#include "frontend/readers/huggingface.h"

#include "frontend/readers/layer_pattern.h"
#include "frontend/readers/quantisation.h"
#include "ir/space/bind_stack.h"
#include "ir/space/model_fields.h"
#include "ir/support/limits.h"

namespace xhs::frontend {
namespace {

using Json = ModelConfig::Json;

/// The fields of a constructor, from their formulas. An optional one that comes to nothing keeps its default.
Map arguments_of(const ModelConfig& config, const Json& formulas) {
  const std::string name = formulas.at(kBlockKey);
  Map arguments{{std::string(kBlockKey), name}};
  for (const Field& field : find_schema(name)->fields) {
    const Json formula = formulas.value(field.name, Json());
    if (formula.is_null()) {
      if (!field.fallback.none()) arguments.add(std::string(field.name), field.fallback);
    } else if (field.type.is(Type::Tag::Object)) {
      arguments.add(std::string(field.name), arguments_of(config, formula));
    } else if (field.type.is(Type::Tag::Bool)) {
      arguments.add(std::string(field.name), config.size(formula) != 0);
    } else {
      const bool needed = field.bound == Bound::Positive && !field.nullable;
      arguments.add(std::string(field.name), needed ? config.needed_size(formula) : config.size(formula));
    }
  }
  return arguments;
}

struct Sort {
  ModelBlock block;
  double small_weights = 0;  ///< biases, further norms and the like
};

Sort read_sort(const ModelConfig& config, const std::string& name) {
  const Json& blocks = config.section("blocks");
  Json formulas = blocks.at(name);
  if (formulas.contains("like")) {
    formulas = blocks.at(formulas["like"].get<std::string>());
    formulas.update(blocks[name]);
  }
  const Sort sort{Codec<ModelBlock>::read(arguments_of(config, formulas), {}),
                  config.evaluate(formulas.value("small_weights", Json())).value_or(0)};
  if (const std::string flaw = flaw_of(sort.block); !flaw.empty()) config.refuse(flaw);
  return sort;
}

/// Fills in the stack and its small weights, and returns the number of layers.
Count read_stack(const ModelConfig& config, Model& model) {
  constexpr double kMostWeights = 1e15;
  const Json& mixers = config.section("mixers");
  const Json& feed_forwards = config.section("feed_forwards");
  // Where a layer is one block, their list alone says how many there are.
  const Count layers = feed_forwards.empty() ? listed_layers(config, mixers) : config.needed_size("num_hidden_layers");
  if (layers == 0) config.refuse("it does not list its layers");
  if (layers > limits::kLayers) config.refuse(text("a model may have at most {} layers", grouped(limits::kLayers)));
  std::vector<std::vector<std::string>> columns = {sorts_of_layers(config, mixers, layers)};
  if (!feed_forwards.empty()) columns.push_back(sorts_of_layers(config, feed_forwards, layers));

  std::map<std::string, Sort> sorts;
  double small_weights = config.evaluate("small weights of the ends").value_or(0);
  for (Count layer = 0; layer < layers; ++layer) {
    for (const std::vector<std::string>& column : columns) {
      const auto [sort, added] = sorts.try_emplace(column[layer]);
      if (added) sort->second = read_sort(config, column[layer]);
      if (!feed_forwards.empty() && is_feed_forward(sort->second.block) != (&column == &columns.back()))
        config.refuse(text("layer {} cannot be `{}` there", layer, column[layer]));
      model.stack.push_back(sort->second.block);
      small_weights += sort->second.small_weights;
    }
  }
  if (small_weights > kMostWeights) config.refuse("its sizes are too large");
  model.other_parameters = std::llround(small_weights);
  return layers;
}

/// A spec may then change its figures, as in `huggingface("config.json") { layers = 4 }`.
void prefer_shorthand(const ModelConfig& config, Model& model) {
  if (expand(model) != model.stack) return;
  model.stack.clear();
  if (model.ffn == 0) model.ffn = config.size("intermediate_size");
  if (model.expert_ffn == model.ffn) model.expert_ffn = 0;  // left out, it follows `ffn`
}

}  // namespace

Model read_huggingface_config(const FileProvider& files, const std::string& path, Location at, Diagnostics& warnings) {
  static const Json table = Json::parse(*files.library_module("huggingface.json"));
  const ModelConfig config(read_json(files, path, at, Dialect::Python), table, path, at, warnings);
  Model model;
  const Count layers = read_stack(config, model);
  static_cast<Shorthand&>(model) = summarise(model.stack);
  model.layers = layers;
  model.hidden = config.needed_size("hidden_size");
  model.vocab = config.needed_size("vocab_size");
  model.gated = config.size("gated feed-forwards") != 0;
  model.tied_embeddings = config.size("tie_word_embeddings") != 0;
  model.residual_streams = config.needed_size("residual streams");
  model.mtp_layers = config.size("num_nextn_predict_layers");
  model.max_context = std::llround(config.evaluate("longest context").value_or(0));
  read_checkpoint_types(config, model);
  prefer_shorthand(config, model);
  for (const auto& [key, tower] : config.section("towers").items()) {
    if (const Json* found = config.outer(key); found != nullptr && !found->is_null())
      config.warn(text("also has {}, which is left out", tower.get<std::string>()));
  }
  return model;
}

}  // namespace xhs::frontend
