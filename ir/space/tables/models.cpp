#include "ir/space/model_fields.h"

#include "ir/space/tables/table.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {

namespace {

/// The kind of `latent_attention` is that of every block.
struct OnlyLatent : Codec<std::optional<LatentAttention>> {
  static std::optional<LatentAttention> read(const Value& value, const FieldSource& source) {
    const ModelBlock block = Codec<ModelBlock>::read(value, source);
    if (const auto* latent = std::get_if<LatentAttention>(&block)) return *latent;
    throw Failure(
        fault_in(*source.owner, source.field->name, Code::Type,
                 text("`{}` must be an `mla`, but this is a `{}`", source.field->name, kBlockNames[block.index()]),
                 "list other blocks in a `stack`"));
  }
  static Value write(const std::optional<LatentAttention>& latent) {
    return latent ? Codec<ModelBlock>::write(*latent) : Value();
  }
};

}  // namespace

WrittenPrecision Codec<WrittenPrecision>::read(const Value& value, const FieldSource& source) {
  if (source.owner != nullptr && !source.owner->home->is_given(*source.owner, *source.field)) return {};
  if (value.map() == nullptr) return Codec<Dtype>::read(value, source);
  WrittenPrecision precision;
  for (const auto& [role, dtype] : value.map()->entries())
    precision[Codec<WeightRole>::read(role, source)] = Codec<Dtype>::read(dtype, source);
  return precision;
}

Value Codec<WrittenPrecision>::write(const WrittenPrecision& precision) {
  Map types;
  for (const WeightRole role : kWeightRoles) {
    if (precision[role]) types.add(value_of(role), value_of(*precision[role]));
  }
  return precision.empty() ? Value() : types;
}

ByRole<std::vector<Count>> Codec<ByRole<std::vector<Count>>>::read(const Value& value, const FieldSource& source) {
  ByRole<std::vector<Count>> layers;
  for (const auto& [role, own] : value.map()->entries())
    layers[Codec<WeightRole>::read(role, source)] = Codec<std::vector<Count>>::read(own, source);
  return layers;
}

Value Codec<ByRole<std::vector<Count>>>::write(const ByRole<std::vector<Count>>& layers) {
  Map lists;
  for (const WeightRole role : kWeightRoles) {
    if (!layers[role].empty()) lists.add(value_of(role), value_of(layers[role]));
  }
  return lists;
}

const Fields& fields_of(Of<Model> /*tag*/) {
  constexpr Count kMostStreams = 1024;
  using M = Model;
  static const Rows<M> row;
  static const Fields fields = {
      row(&M::layers, "layers", "Layers: a block that mixes tokens and the feed-forward block after it count as one.")
          .positive()
          .required(),
      row(&M::hidden, "hidden", "Width of the residual stream.").positive().required(),
      row(&M::heads, "heads", "Query heads.").positive().required(),
      row(&M::kv_heads, "kv_heads", "Key and value heads; left out, `heads`.").positive(),
      row(&M::head_dim, "head_dim", "Width of a head; left out, `hidden / heads`.").positive(),
      row(&M::ffn, "ffn", "Inner width of a dense MLP; left out, 4 times `hidden`.").positive(),
      row(&M::vocab, "vocab", "Vocabulary size.").positive().required(),
      row(&M::gated, "gated", "Whether an MLP has three matrices rather than two.").otherwise(true),
      row(&M::tied_embeddings, "tied_embeddings", "Whether the output head shares the embedding's weights.")
          .otherwise(false),
      row(&M::experts, "experts", "Routed experts in a layer; 0 for a dense model.").otherwise(0),
      row(&M::top_k, "top_k", "Experts that each token visits.").otherwise(0),
      row(&M::expert_ffn, "expert_ffn", "Inner width of an expert; left out, `ffn`."),
      row(&M::shared_experts, "shared_experts", "Further experts that every token visits.").otherwise(0),
      row(&M::dense_layers, "dense_layers", "Leading layers with a dense MLP in place of experts.").otherwise(0),
      row(&M::sliding_window, "sliding_window", "Tokens that a windowed layer looks back over.").positive().or_none(),
      row(&M::full_attention_every, "full_attention_every",
          "With a window, every nth layer still sees everything; 0 for none.")
          .otherwise(0),
      row.with<OnlyLatent>(&M::latent, "latent_attention", "`mla(...)`, in place of grouped-query attention.")
          .of_kind(Kind::Block)
          .or_none(),
      row(&M::other_parameters, "other_parameters",
          "Weights that the shape does not imply: biases, position tables, further norms.")
          .otherwise(0),
      row(&M::expert_groups, "expert_groups", "Equal groups of the experts.").positive().otherwise(1).added_later(),
      row(&M::top_groups, "top_groups", "Groups that one token's experts may lie in.")
          .positive()
          .otherwise(1)
          .added_later(),
      row(&M::stack, "stack", "Its blocks in order. Left out, the fields above say what they are.").added_later(),
      row(&M::residual_streams, "residual_streams",
          "Copies of the residual stream that each block mixes (hyper-connections).")
          .positive()
          .otherwise(1)
          .at_most(kMostStreams)
          .added_later(),
      row(&M::mtp_layers, "mtp_layers",
          "Further layers that each predict one more token. They are trained, and make a service's drafts.")
          .otherwise(0)
          .at_most(limits::kLayers)
          .added_later(),
      row(&M::max_context, "max_context", "The longest sequence that it was made for.")
          .positive()
          .or_none()
          .added_later(),
      row(&M::weights, "weights", "The type that its checkpoint stores, or a map by role; left out, 16 bits.")
          .by_role(Choices::of<WeightRole>())
          .added_later(),
      row(&M::activations, "activations",
          "The type that its checkpoint multiplies in, or a map by role; left out, that of `weights`.")
          .by_role(Choices::of<WeightRole>())
          .added_later(),
      row(&M::unquantised, "unquantised", "For each role, the layers, from 0, in which its checkpoint keeps 16 bits.")
          .added_later(),
      row(&M::kv_cache, "kv_cache", "The cache's type that its checkpoint asks for; left out, 16 bits.").added_later(),
      row(&M::state_type, "state_type", "The type of its recurrent blocks' state.")
          .otherwise(Dtype::Fp32)
          .added_later(),
  };
  return fields;
}

/// The members of Shorthand come first in a Model.
bool is_shorthand(const Field& field) {
  return field.slot.access != nullptr && field.slot.offset < static_cast<std::ptrdiff_t>(sizeof(Shorthand));
}

Map arguments_for(const Model& model) {
  Map arguments;
  for (const Field& field : fields_of(Of<Model>{})) {
    const Value value = write_field(field, &model).value_or(Value());
    const bool follows_stack = !model.stack.empty() && is_shorthand(field) && field.name != "layers";
    const bool says_nothing =
        value.list() != nullptr ? value.list()->size() == 0 : equal(value, 0) && field.fallback.none();
    if (!follows_stack && !says_nothing) arguments.add(field.key, value);
  }
  return arguments;
}

void table::add_models(Schemas& schemas) {
  const Type whole = Type::of(Type::Tag::Int);
  const Fields totals = {Field{"parameters", whole, "All weights, but for those of `mtp_layers`.", Role::Total},
                         Field{"active_parameters", whole, "The weights that one token uses.", Role::Total}};
  add(schemas, {"model", Kind::Model, "A decoder-only language model.", fields_of(Of<Model>{}) + totals});
}

}  // namespace xhs::inline ir
