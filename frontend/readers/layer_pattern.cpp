#include "frontend/readers/layer_pattern.h"

#include "ir/support/text.h"

namespace xhs::frontend {
namespace {

using Json = ModelConfig::Json;

/// Nothing if the config lacks the key.
std::optional<std::vector<std::string>> words_of(const ModelConfig& config, const std::string& key) {
  const Json* list = config.written(key);
  if (list == nullptr || list->is_null()) return std::nullopt;
  std::vector<std::string> words;
  if (list->is_string()) {
    for (const char letter : list->get<std::string>()) words.emplace_back(1, letter);
  } else if (list->is_array()) {
    for (const Json& item : *list) words.push_back(item.is_string() ? item.get<std::string>() : item.dump());
  } else {
    config.refuse(text("`{}` is {}, not a list", key, list->dump()));
  }
  return words;
}

void apply_list(const ModelConfig& config, const Json& step, std::vector<std::string>& sorts) {
  const std::string key = step.at("list");
  const std::vector<std::string> words = words_of(config, key).value_or(std::vector<std::string>());
  if (words.empty()) return;
  if (words.size() != sorts.size() && !(words.size() > sorts.size() && step.value("may_be_longer", false))) {
    config.warn(
        text("has {}, but `{}` lists {}: {}", counted(count_of(sorts), "layer"), key, words.size(),
             words.size() > sorts.size() ? "the first are taken" : "the rest follow the architecture's pattern"));
  }
  const Json meanings = step.value("means", Json::object());
  for (std::size_t layer = 0; layer < std::min(words.size(), sorts.size()); ++layer) {
    sorts[layer] = meanings.value(words[layer], words[layer]);
    if (!config.section("blocks").contains(sorts[layer]))
      config.refuse(
          text("`{}` has {} for layer {}, which is not known for this architecture", key, quote(words[layer]), layer));
  }
}

void apply_rule(const ModelConfig& config, const Json& step, std::vector<std::string>& sorts) {
  for (const char* part : {"if", "from", "before", "every", "at"}) {
    if (step.contains(part) && !config.evaluate(step[part])) return;
  }
  if (config.size(step.value("if", Json(1))) == 0) return;
  std::vector<bool> listed(sorts.size(), !step.contains("among"));
  if (step.contains("among")) {
    const Json* numbers = config.written(step["among"]);
    if (numbers == nullptr || numbers->is_null()) return;
    if (!numbers->is_array() || !std::ranges::all_of(*numbers, &Json::is_number_unsigned))
      config.refuse(text("`{}` is not a list of layers", step["among"].get<std::string>()));
    for (const std::size_t layer : *numbers) {
      if (layer < listed.size()) listed[layer] = true;
    }
    if (step.contains("others")) std::ranges::fill(sorts, step["others"].get<std::string>());
  }
  const Count period = config.needed_size(step.value("every", Json(1)));
  const Count first = config.size(step.value("at", Json(-1)));
  const Count end = std::min(count_of(sorts), config.size(step.value("before", Json(sorts.size()))));
  for (Count layer = config.size(step.value("from", Json(0))); layer < end; ++layer) {
    if (listed[layer] && (layer - first) % period == 0) sorts[layer] = step.at("set");
  }
}

}  // namespace

std::vector<std::string> sorts_of_layers(const ModelConfig& config, const Json& pattern, Count layers) {
  std::vector<std::string> sorts(layers);
  for (const Json& step : pattern) (step.contains("list") ? apply_list : apply_rule)(config, step, sorts);
  return sorts;
}

Count listed_layers(const ModelConfig& config, const Json& pattern) {
  Count layers = 0;
  for (const Json& step : pattern) {
    if (const auto words = step.contains("list") ? words_of(config, step["list"]) : std::nullopt)
      layers = count_of(*words);
  }
  return layers;
}

}  // namespace xhs::frontend
