// The blocks of a model's `stack`.
#include "ir/space/model_fields.h"
#include "ir/space/tables/table.h"

namespace xhs::inline ir {
namespace {

constexpr std::string_view kHeadsDoc = "Query heads; left out, the model's `heads`.";
constexpr std::string_view kWindowDoc = "The latest tokens that a query sees; left out, all.";
constexpr std::string_view kConvDoc = "Tokens that its short convolution spans.";

template <std::size_t Index = 0>
ModelBlock read_block(std::string_view name, const Value& value) {
  if constexpr (Index + 1 < std::variant_size_v<ModelBlock>) {
    if (name != kBlockNames[Index]) return read_block<Index + 1>(name, value);
  }
  return Codec<std::variant_alternative_t<Index, ModelBlock>>::read(value, {});
}

template <class Block>
void add_block(table::Schemas& schemas, std::string_view doc) {
  table::add(schemas, {kBlockNames[ModelBlock(Block{}).index()], Kind::Block, doc, fields_of(Of<Block>{}), true});
}

}  // namespace

const Fields& fields_of(Of<GroupedQueryAttention> /*tag*/) {
  using B = GroupedQueryAttention;
  static const Rows<B> row;
  static const Fields fields = {
      row(&B::heads, "heads", kHeadsDoc).positive(),
      row(&B::kv_heads, "kv_heads", "Key and value heads; left out, the model's `kv_heads`, or else `heads`.")
          .positive(),
      row(&B::head_dim, "head_dim", "Width of a query or key head; left out, the model's, or else `hidden / heads`.")
          .positive(),
      row(&B::value_dim, "value_dim", "Width of a value head; left out, `head_dim`.").positive(),
      row(&B::window, "window", kWindowDoc).positive().or_none(),
      row(&B::chunk, "chunk",
          "In place of a window: the sequence is cut into chunks of so many tokens, and a query sees its own.")
          .positive()
          .or_none(),
      row(&B::output_gate, "output_gate", "Whether a further projection gates each head's result.").otherwise(false),
  };
  return fields;
}

const Fields& fields_of(Of<Indexer> /*tag*/) {
  using I = Indexer;
  static const Rows<I> row;
  static const Fields fields = {
      row(&I::heads, "heads", "Its query heads, which share one key.").positive().otherwise(64),
      row(&I::head_dim, "head_dim", "Width of a head, and of the key that it caches in 8 bits.")
          .positive()
          .otherwise(128),
      row(&I::top_k, "top_k", "Keys that it chooses for each query.").positive().otherwise(2048),
      row(&I::shared, "shared",
          "Whether the block takes an earlier block's choice, and so has no weights or cache for it.")
          .otherwise(false),
  };
  return fields;
}

const Fields& fields_of(Of<LatentAttention> /*tag*/) {
  using B = LatentAttention;
  static const Rows<B> row;
  static const Fields fields = {
      row(&B::q_rank, "q_rank", "Width of the compressed query; 0 if it is not compressed.").otherwise(0),
      row(&B::kv_rank, "kv_rank", "Width of the compressed keys and values.").positive().required(),
      row(&B::rope_dim, "rope_dim", "Width of a head's rotary part.").positive().otherwise(64),
      row(&B::nope_dim, "nope_dim", "Width of the rest of a query or key head.").positive().otherwise(128),
      row(&B::value_dim, "value_dim", "Width of a value head.").positive().otherwise(128),
      row(&B::heads, "heads", kHeadsDoc).positive().added_later(),
      row(&B::window, "window", kWindowDoc).positive().or_none().added_later(),
      row(&B::indexer, "indexer", "`indexer(...)`, which makes the attention sparse.")
          .of_kind(Kind::Indexer)
          .or_none()
          .added_later(),
  };
  return fields;
}

const Fields& fields_of(Of<CompressedAttention> /*tag*/) {
  using B = CompressedAttention;
  static const Rows<B> row;
  static const Fields fields = {
      row(&B::heads, "heads", kHeadsDoc).positive(),
      row(&B::head_dim, "head_dim", "Width of a head, and of the one cached vector that is both key and value.")
          .positive()
          .otherwise(512),
      row(&B::q_rank, "q_rank", "Width of the compressed query.").positive().otherwise(1024),
      row(&B::out_groups, "out_groups", "Groups of heads, each with an output projection of its own.")
          .positive()
          .otherwise(8),
      row(&B::out_rank, "out_rank", "Width of a group's projection.").positive().otherwise(1024),
      row(&B::window, "window", "The latest tokens, which a query sees uncompressed.").positive().otherwise(128),
      row(&B::ratio, "ratio", "Tokens that make one compressed entry; 0 for a block that sees only its window.")
          .otherwise(0),
      row(&B::indexer, "indexer", "`indexer(...)`, which chooses among the entries; these then overlap by half.")
          .of_kind(Kind::Indexer)
          .or_none(),
  };
  return fields;
}

const Fields& fields_of(Of<Mamba> /*tag*/) {
  using B = Mamba;
  static const Rows<B> row;
  static const Fields fields = {
      row(&B::width, "width", "Inner channels; left out, twice `hidden`.").positive(),
      row(&B::state, "state", "Values of state for each channel.").positive().otherwise(16),
      row(&B::conv, "conv", kConvDoc).positive().otherwise(4),
      row(&B::dt_rank, "dt_rank", "Rank of the step size's projection; left out, `hidden / 16`.").positive(),
  };
  return fields;
}

const Fields& fields_of(Of<Mamba2> /*tag*/) {
  using B = Mamba2;
  static const Rows<B> row;
  static const Fields fields = {
      row(&B::heads, "heads", "Heads; left out, as many as fill twice `hidden`.").positive(),
      row(&B::head_dim, "head_dim", "Channels of a head.").positive().otherwise(64),
      row(&B::state, "state", "Values of state for each channel.").positive().otherwise(128),
      row(&B::groups, "groups", "Groups of heads that share their B and C.").positive().otherwise(8),
      row(&B::conv, "conv", kConvDoc).positive().otherwise(4),
  };
  return fields;
}

const Fields& fields_of(Of<GatedDelta> /*tag*/) {
  using B = GatedDelta;
  static const Rows<B> row;
  static const Fields fields = {
      row(&B::key_heads, "key_heads", "Query and key heads.").positive().required(),
      row(&B::value_heads, "value_heads", "Value heads, each with a state; left out, `key_heads`.").positive(),
      row(&B::head_dim, "head_dim", "Width of a query or key head.").positive().otherwise(128),
      row(&B::value_dim, "value_dim", "Width of a value head; left out, `head_dim`.").positive(),
      row(&B::conv, "conv", kConvDoc).positive().otherwise(4),
      row(&B::channel_decay, "channel_decay",
          "Whether each channel decays at its own rate, with gates of low rank, as in Kimi Delta Attention.")
          .otherwise(false),
  };
  return fields;
}

const Fields& fields_of(Of<Mlp> /*tag*/) {
  static const Rows<Mlp> row;
  static const Fields fields = {
      row(&Mlp::width, "width", "Inner width; left out, the model's `ffn`, or else 4 times `hidden`.").positive()};
  return fields;
}

const Fields& fields_of(Of<Experts> /*tag*/) {
  using B = Experts;
  static const Rows<B> row;
  static const Fields fields = {
      row(&B::experts, "experts", "Routed experts.").positive().required(),
      row(&B::top_k, "top_k", "Experts that each token visits.").positive().required(),
      row(&B::width, "width", "Inner width of an expert.").positive().required(),
      row(&B::shared_width, "shared_width", "Inner width of all the experts that every token visits.").otherwise(0),
      row(&B::latent, "latent", "The width that tokens are projected to for the routed experts; left out, `hidden`.")
          .positive()
          .or_none(),
      row(&B::groups, "groups", "Equal groups of the experts.").positive().otherwise(1),
      row(&B::top_groups, "top_groups", "Groups that one token's experts may lie in.").positive().otherwise(1),
  };
  return fields;
}

const Fields& fields_of(Of<CustomBlock> /*tag*/) {
  using B = CustomBlock;
  static const Rows<B> row;
  static const Fields fields = {
      row(&B::weights, "weights", "Its weights.").positive().required(),
      row(&B::flops, "flops", "Forward arithmetic for each token; left out, 2 FLOP for each weight.").positive(),
      row(&B::cache, "cache", "What it keeps for each token, and reads for each new one.").otherwise(Bytes{}),
      row(&B::state, "state", "What it keeps for each request, and reads and writes in each iteration.")
          .otherwise(Bytes{}),
      row(&B::flops_per_key, "flops_per_key", "Further arithmetic for each pair of a token and an earlier one.")
          .otherwise(Flops{}),
  };
  return fields;
}

ModelBlock Codec<ModelBlock>::read(const Value& value, const FieldSource& /*source*/) {
  return read_block(value.object() != nullptr ? value.object()->schema->name
                                              : std::string_view(*value.map()->field(kBlockKey)->string()),
                    value);
}

Value Codec<ModelBlock>::write(const ModelBlock& block) {
  Map fields = std::visit([](const auto& own) { return to_map(own); }, block);
  fields.add(std::string(kBlockKey), std::string(kBlockNames[block.index()]));
  return fields;
}

Hash Codec<ModelBlock>::hash(Hash seed, const ModelBlock& block) {
  return std::visit([&]<class Block>(const Block& own) { return Codec<Block>::hash(mix(seed, block.index()), own); },
                    block);
}

void table::add_blocks(Schemas& schemas) {
  add_block<GroupedQueryAttention>(schemas, "Grouped-query attention.");
  add_block<LatentAttention>(schemas, "Multi-head latent attention.");
  add_block<CompressedAttention>(schemas, "Attention to a window and to compressed entries, as in DeepSeek-V4.");
  add(schemas,
      {"indexer", Kind::Indexer, "What chooses the keys of sparse attention.", fields_of(Of<Indexer>{}), true});
  add_block<Mamba>(schemas, "A selective state space, as in Mamba 1.");
  add_block<Mamba2>(schemas, "A state space with heads, as in Mamba 2.");
  add_block<GatedDelta>(schemas, "Linear attention with the gated delta rule.");
  add_block<Mlp>(schemas, "A dense feed-forward block.");
  add_block<Experts>(schemas, "A mixture of experts.");
  add_block<CustomBlock>(schemas,
                         "A block that only its figures describe. Tensor parallelism divides them all evenly.");
}

}  // namespace xhs::inline ir
