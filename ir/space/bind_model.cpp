// Binding models.
#include "ir/space/bind.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {

Model bind_model(Object& object) {
  Model model{.name = object.name()};
  read_fields(object.schema->fields, &model, &object);
  const auto need = [&](bool holds, std::string_view field, const std::string& message) {
    if (!holds) throw Failure(fault_in(object, field, Code::Range, message));
  };
  if (model.layers > limits::kLayers)
    throw Failure(
        fault_in(object, "layers", Code::Limit, text("a model may have at most {} layers", grouped(limits::kLayers))));
  need(model.heads % model.kv_heads == 0, "kv_heads",
       text("{} query heads cannot share {} key heads equally", model.heads, model.kv_heads));
  need(model.top_k <= model.experts, "top_k",
       text("`top_k` is {}, but the model has {}", model.top_k, counted(model.experts, "expert")));
  need(model.experts == 0 || model.top_k > 0, "experts", "a model with `experts` needs a `top_k` of at least 1");
  need(model.experts == 0 || model.expert_ffn > 0, "expert_ffn", "`expert_ffn` must be more than 0");
  need(model.experts > 0 || model.shared_experts == 0, "shared_experts",
       "`shared_experts` needs routed `experts` beside them");
  need(model.dense_layers <= model.layers, "dense_layers",
       text("`dense_layers` is {}, but the model has {}", model.dense_layers, counted(model.layers, "layer")));
  return model;
}

std::optional<Value> derived_model_field(Object& model, std::string_view name) {
  if (name == "kv_heads") return read<Count>(model, "heads");
  if (name == "ffn") return 4 * read<Count>(model, "hidden");
  if (name == "expert_ffn") return read<Count>(model, "ffn");
  if (name != "head_dim") return std::nullopt;
  const auto hidden = read<Count>(model, "hidden");
  const auto heads = read<Count>(model, "heads");
  if (hidden % heads != 0 && read<Object*>(model, "latent_attention") == nullptr) {
    throw Failure(fault_in(model, "heads", Code::Range,
                           text("a width of {} does not divide among {} heads", hidden, heads), "set `head_dim`"));
  }
  return ceil_div(hidden, heads);
}

}  // namespace xhs::inline ir
