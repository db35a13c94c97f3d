#include "ir/space/tables/models.h"

#include "ir/space/tables/table.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<LatentAttention> /*tag*/) {
  using A = LatentAttention;
  static const Rows<A> row;
  static const Fields fields = {
      row(&A::q_rank, "q_rank", "Width of the compressed query; 0 if it is not compressed.").otherwise(0),
      row(&A::kv_rank, "kv_rank", "Width of the compressed keys and values.").positive().required(),
      row(&A::rope_dim, "rope_dim", "Width of a head's rotary part.").positive().otherwise(64),
      row(&A::nope_dim, "nope_dim", "Width of the rest of a query or key head.").positive().otherwise(128),
      row(&A::value_dim, "value_dim", "Width of a value head.").positive().otherwise(128),
  };
  return fields;
}

const Fields& fields_of(Of<Model> /*tag*/) {
  using M = Model;
  static const Rows<M> row;
  static const Fields fields = {
      row(&M::layers, "layers", "Transformer layers.").positive().required(),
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
      row(&M::latent, "latent_attention", "`mla(...)`, in place of grouped-query attention.")
          .of_kind(Kind::Attention)
          .or_none(),
      row(&M::other_parameters, "other_parameters",
          "Weights that the shape does not imply: biases, position tables, further norms.")
          .otherwise(0),
  };
  return fields;
}

void table::add_models(Schemas& schemas) {
  const Type whole = Type::of(Type::Tag::Int);
  const Fields totals = {Field{"parameters", whole, "All weights.", Role::Total},
                         Field{"active_parameters", whole, "The weights that one token uses.", Role::Total}};
  add(schemas, {"mla", Kind::Attention, "Multi-head latent attention.", fields_of(Of<LatentAttention>{}), true});
  add(schemas, {"model", Kind::Model, "A decoder-only transformer.", fields_of(Of<Model>{}) + totals});
}

}  // namespace xhs::inline ir
