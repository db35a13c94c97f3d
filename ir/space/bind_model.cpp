// Binding models.
#include "ir/space/bind_stack.h"
#include "ir/space/model_fields.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {
namespace {

void check_shorthand(Object& object, const Model& model) {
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
  need(model.top_groups <= model.expert_groups, "top_groups",
       text("`top_groups` is {}, but the model has {}", model.top_groups, counted(model.expert_groups, "group")));
}

/// Whether a field is set in the body that sets the `stack`, or in one that amends it.
bool is_set_beside_stack(Object& object, std::string_view name) {
  const Definition setting = object.home->find(object, name, &object);
  const Definition stack = object.home->find(object, "stack", &object);
  if (!setting || !stack) return !stack;
  for (const Object* layer = setting.layer; layer != nullptr; layer = layer->base) {
    if (layer == stack.layer) return true;
  }
  return false;
}

/// A figure that is written must be the stack's, unless it was inherited and the stack has no block that it is about.
void check_against_stack(Object& object, const Field& field, const Model& model) {
  Model written;
  static_cast<Shorthand&>(written) = model;
  read_field(field, &written, object.home->input(object, field.name), &object);
  const Value given = write_field(field, &written).value_or(Value());
  const Value actual = write_field(field, &model).value_or(Value());
  const bool absent = actual.none() || equal(actual, 0);
  if (equal(given, actual) || (absent && !is_set_beside_stack(object, field.name))) return;
  const bool numbers = given.number() != nullptr;
  throw Failure(fault_in(
      object, field.name, Code::Range,
      numbers
          ? text("`{}` is {}, but the `stack` of `{}` makes it {}", field.name, show(given), model.name, show(actual))
          : text("`{}` is not what the `stack` of `{}` holds", field.name, model.name),
      numbers && !absent ? text("change the `stack`, or write `{} = {}`", field.name, show_exactly(actual))
                         : "change the `stack`"));
}

Model shape_of_stack(Object& object) {
  Model model;
  model.stack = bind_stack(object);
  static_cast<Shorthand&>(model) = summarise(model.stack);
  return model;
}

void check_unquantised(Object& object, const Model& model) {
  const bool inherited = !object.home->find(object, "unquantised", &object);  // from a checkpoint that had more layers
  for (const std::vector<Count>& layers : model.unquantised.values) {
    if (inherited || layers.empty() || std::ranges::max(layers) < model.layers) continue;
    throw Failure(
        fault_in(object, "unquantised", Code::Range,
                 text("`unquantised` names layer {}, but the last is {}", std::ranges::max(layers), model.layers - 1)));
  }
}

}  // namespace

Model bind_model(Object& object) {
  const bool stacked = has_stack(object);
  Model model = stacked ? shape_of_stack(object) : Model();
  model.name = object.name();
  // Some families count each block as a layer.
  if (stacked && given_size(object, "layers") == count_of(model.stack)) model.layers = count_of(model.stack);
  for (const Field& field : object.schema->fields) {
    if (field.slot.access == nullptr || field.name == "stack") continue;
    if (!stacked || !is_shorthand(field)) {
      read_field(field, &model, object.home->input(object, field.name), &object);
    } else if (object.home->is_given(object, field)) {
      check_against_stack(object, field, model);
    }
  }
  // A checkpoint's `activations` go with its own weights, and not with those that a spec writes in their place.
  const auto in_a_body = [&](std::string_view name) {
    return static_cast<bool>(object.home->find(object, name, &object));
  };
  if (in_a_body("weights") && !in_a_body("activations")) model.activations = {};
  if (!stacked) check_shorthand(object, model);
  check_unquantised(object, model);
  return model;
}

std::optional<Value> derived_model_field(Object& model, const Field& field) {
  if (!is_shorthand(field)) return std::nullopt;
  if (has_stack(model)) {
    if (field.name == "latent_attention") return Value();
    const Model shape = shape_of_stack(model);
    return write_field(field, &shape);
  }
  if (field.name == "kv_heads") return read<Count>(model, "heads");
  if (field.name == "ffn") return 4 * read<Count>(model, "hidden");
  if (field.name == "expert_ffn") return read<Count>(model, "ffn");
  if (field.name != "head_dim") return std::nullopt;
  const auto hidden = read<Count>(model, "hidden");
  const auto heads = read<Count>(model, "heads");
  if (hidden % heads != 0 && read<Object*>(model, "latent_attention") == nullptr) {
    throw Failure(fault_in(model, "heads", Code::Range,
                           text("a width of {} does not divide among {} heads", hidden, heads), "set `head_dim`"));
  }
  return ceil_div(hidden, heads);
}

}  // namespace xhs::inline ir
