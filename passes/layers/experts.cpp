// A mixture of experts: a router sends each token to `top_k` MLPs, and shared experts see every token (Lepikhin et al.,
// 2020; Dai et al., 2024).
#include "ir/support/divisors.h"
#include "ir/support/text.h"
#include "passes/layers/builder.h"

namespace xhs::passes {
namespace {

/// Choosing, counting and sorting on the way out; gathering, weighting and summing on the way back.
constexpr double kSortingLaunches = 3;

class Experts : public Layer {
 public:
  explicit Experts(Model model) : model_(std::move(model)) {}

  std::string name() const override { return "moe"; }

  TensorId forward(BlockBuilder& block, TensorId input) const override {
    const Sharding& sharding = block.sharding();
    const bool travels = sharding.dispatch == Dispatch::AllToAll;
    const Dtype dtype = block.precision().activations();
    // A token has a copy for each of its experts. Ranks that divide an expert each work on all of its copies.
    const double imbalance = sharding.ep > 1 ? sharding.imbalance : 1;
    const double own_copies = block.tokens() / block.tp() * real(model_.top_k) * imbalance;
    const double copies = own_copies * real(sharding.etp);

    const TensorId normed = block.norm(input);
    const TensorId scores = route(block, normed, travels ? Layout::Tokens : Layout::Whole);
    TensorId moved = rows_of(block, "sorted", travels ? own_copies : copies, block.precision().dispatch);
    const ops::Elementwise sorting = block.moving(2 * copies * block.hidden(), kSortingLaunches);
    block.add("sort", sorting, Purpose::Routing, {block.use(normed), block.use(scores)}, {block.use(moved)});
    if (travels && sharding.ep > 1)
      moved = exchange(block, "dispatch", Collective::AllToAll, ops::Axis::Expert, moved, own_copies,
                       block.precision().dispatch);
    if (travels && sharding.etp > 1)
      moved = exchange(block, "gather_copies", Collective::AllGather, ops::Axis::ExpertTensor, moved, copies, dtype);

    moved = compute(block, moved, copies);

    if (travels && sharding.etp > 1)
      moved =
          exchange(block, "sum_copies", Collective::ReduceScatter, ops::Axis::ExpertTensor, moved, own_copies, dtype);
    if (travels && sharding.ep > 1)
      moved = exchange(block, "combine", Collective::AllToAll, ops::Axis::Expert, moved, own_copies, dtype);
    // Without sequence parallelism every rank needs every token's result, and has only some of the terms.
    const Layout layout = sharding.sequence_parallel ? Layout::Tokens : Layout::Partial;
    ops::Operands terms = {block.use(moved), BlockBuilder::saved(block.use(scores))};
    if (model_.shared_experts > 0) {
      const double width = real(model_.shared_experts * model_.expert_ffn) / block.tp();
      terms.push_back(block.use(block.feed_forward(normed, width, model_.gated), layout));
    }
    const TensorId result = block.activation("unsorted", block.hidden(), layout);
    block.add("unsort", sorting, Purpose::Routing, terms, {block.use(result)});
    return block.residual(input, result);
  }

  std::optional<Flaw> can_shard(const Sharding& sharding) const override {
    if (sharding.ep == 0 || model_.experts % sharding.ep == 0) return std::nullopt;
    return Flaw{PlanField::Ep,
                text("ep {} does not divide the {} experts of `{}`", sharding.ep, model_.experts, model_.name),
                text("use `ep = {}`", largest_divisor(model_.experts, sharding.ep, [](Count) { return true; }))};
  }

 private:
  static TensorId rows_of(BlockBuilder& block, std::string_view name, double rows, Dtype dtype) {
    return block.tensor({name, rows * block.hidden(), dtype, Layout::Tokens});
  }

  /// The collective leaves the rank with `rows` copies.
  static TensorId exchange(BlockBuilder& block, std::string_view name, Collective kind, ops::Axis axis, TensorId input,
                           double rows, Dtype dtype) {
    const TensorId output = rows_of(block, name, rows, dtype);
    const Bytes buffer{std::max(block.elements(input), block.elements(output)) * bytes_of(dtype)};
    block.add(name, ops::Collective{kind, axis, buffer}, Purpose::Expert, {block.use(input)}, {block.use(output)});
    return output;
  }

  TensorId route(BlockBuilder& block, TensorId normed, Layout layout) const {
    const double experts = real(model_.experts);
    const Dtype dtype = block.precision().activations();
    const TensorId router = block.weight("router", block.hidden() * experts, dtype);
    const TensorId scores = block.activation("router", experts, layout);
    block.add("router", ops::Gemm{block.elements(scores) / experts, experts, block.hidden(), dtype}, Purpose::Routing,
              {BlockBuilder::saved(block.use(normed)), block.use(router)}, {block.use(scores)});
    return scores;
  }

  /// Only the experts that some token visits are read. With even routing, each token misses a given one with a chance
  /// of 1 - top_k / experts.
  double visited_experts(const BlockBuilder& block) const {
    const Sharding& sharding = block.sharding();
    const double tokens_routed = block.tokens() / block.tp() * real(sharding.ep * sharding.etp);
    const double missed = std::pow(1 - ratio(model_.top_k, model_.experts), tokens_routed);
    return std::max(1.0, ratio(model_.experts, sharding.ep) * (1 - missed));
  }

  TensorId compute(BlockBuilder& block, TensorId sorted, double copies) const {
    const Precision& precision = block.precision();
    const double visited = visited_experts(block);
    const double rows = std::max(1.0, copies / visited);
    const auto features = [&](std::string_view name, double width) {
      return block.tensor({name, rows * visited * width, precision.activations(), Layout::Tokens});
    };
    const auto grouped = [&](std::string_view name, TensorId input, double in, double out) {
      const double held = ratio(model_.experts, block.sharding().ep);
      const TensorId matrices = block.weight(name, held * in * out, precision.weights, ops::Tensor::Kind::ExpertWeight);
      const TensorId output = features(name, out);
      block.add(name, ops::GroupedGemm{{rows, out, in, precision.compute, visited, precision.weights}}, Purpose::Expert,
                {BlockBuilder::saved(block.use(input)), block.use(matrices)}, {block.use(output)});
      return output;
    };
    const double width = ratio(model_.expert_ffn, block.sharding().etp);
    const TensorId up = grouped("experts_up", sorted, block.hidden(), model_.gated ? 2 * width : width);
    const TensorId activated = features("experts_activation", width);
    block.add("experts_activation", block.moving(block.elements(up) + block.elements(activated)), Purpose::Expert,
              {BlockBuilder::saved(block.use(up))}, {block.use(activated)});
    return grouped("experts_down", activated, width, block.hidden());
  }

  Model model_;
};

}  // namespace

std::unique_ptr<Layer> make_experts(const Model& model) { return std::make_unique<Experts>(model); }

}  // namespace xhs::passes
