// A kind of layer, written once. Training, prefill and decode differ only in the tokens that they lower it for.
#pragma once

#include <memory>
#include <optional>

#include "ir/design/flaw.h"
#include "ir/design/model.h"
#include "ir/ops/block.h"

namespace xhs::passes {

/// What goes through the model at once: on one rank, before context parallelism divides it.
struct Tokens {
  struct Prompts {
    double sequences = 0;
    double length = 0;  ///< of each
    double cached = 0;  ///< earlier tokens of each, whose keys are known
  };
  struct Decodes {
    double sequences = 0;
    double context = 0;  ///< of each
    double drafted = 1;  ///< tokens that each checks at once
  };
  Prompts prompts;
  Decodes decodes;

  double count() const { return prompts.sequences * prompts.length + decodes.sequences * decodes.drafted; }
};

/// How tokens reach their experts.
enum class Dispatch : std::uint8_t {
  AllToAll,  ///< each rank sends its share of the tokens to the ranks that hold their experts
  InPlace,   ///< the experts lie on the tensor-parallel ranks, and each of those has every token
};

struct Sharding {
  Count tp = 1;
  Count cp = 1;
  Count ep = 1;
  Count etp = 1;
  bool sequence_parallel = false;
  Dispatch dispatch = Dispatch::AllToAll;
  double imbalance = 1;  ///< the tokens of the busiest expert-parallel rank, over the mean
};

struct Precision {
  Dtype compute = Dtype::Bf16;  ///< of the products with weights
  Dtype weights = compute;      ///< as those products read them
  Dtype kv_cache = result_type(compute);
  Dtype dispatch = result_type(compute);  ///< of tokens on their way to experts

  /// Also the type of attention, norms, routers and heads, which do not go below 16 bits.
  Dtype activations() const { return result_type(compute); }
};

/// What the head does with its logits.
enum class Output : std::uint8_t { Loss, Sample };

/// All that decides the block of a layer.
struct Lowering {
  Tokens tokens;
  Sharding sharding;
  Precision precision;
  bool fused_attention = true;
  Output output = Output::Loss;
};

/// What a layer keeps of a request between iterations, on one rank.
struct State {
  double values_per_token = 0;
  Count window = 0;  ///< the most tokens that it keeps; 0 for all

  double values(double tokens) const {
    return values_per_token * (window > 0 ? std::min(tokens, real(window)) : tokens);
  }
};

class BlockBuilder;

class Layer {
 public:
  virtual ~Layer() = default;
  virtual std::string name() const = 0;
  /// Adds the layer's forward nodes and weights, and returns its output.
  virtual ops::TensorId forward(BlockBuilder& block, ops::TensorId input) const = 0;
  virtual State state(const Sharding&) const { return {}; }
  /// A width of 0 is not yet chosen.
  virtual std::optional<Flaw> can_shard(const Sharding&) const { return std::nullopt; }
};

// One file each. `window` is 0 for none.
std::unique_ptr<Layer> make_embedding(const Model& model);
std::unique_ptr<Layer> make_grouped_query_attention(const Model& model, Count window);
std::unique_ptr<Layer> make_latent_attention(const Model& model, Count window);
std::unique_ptr<Layer> make_mlp(const Model& model);
std::unique_ptr<Layer> make_experts(const Model& model);
std::unique_ptr<Layer> make_head(const Model& model);

}  // namespace xhs::passes
