// Two rounds of message passing embed a design's graph. A perceptron then reads the design that an edit starts from,
// with its telemetry, beside the one that it leads to.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <torch/optim/adam.h>
#include <torch/types.h>

#include "plugins/api.h"

namespace {

constexpr std::int64_t kWidth = 24;
constexpr int kRounds = 2;

template <class Number>
torch::Tensor view(const Number* data, at::IntArrayRef sizes) {
  return torch::from_blob(const_cast<Number*>(data), sizes, c10::CppTypeToScalarType<Number>::value);
}

}  // namespace

struct XhsLearner {
  XhsLearner(int node_width, int graph_width, int goals, std::uint64_t seed)
      : node_width(node_width),
        graph_width(graph_width),
        goals(goals),
        weights(make_weights(seed)),
        optimizer(weights, torch::optim::AdamOptions(0.01).weight_decay(1e-4)) {}

  std::vector<torch::Tensor> make_weights(std::uint64_t seed) const {
    const at::Generator random = at::detail::createCPUGenerator(seed);
    std::vector<torch::Tensor> made;
    for (const auto& [in, out] :
         std::initializer_list<std::pair<std::int64_t, std::int64_t>>{{node_width, kWidth},
                                                                      {3 * kWidth, kWidth},
                                                                      {3 * kWidth, kWidth},
                                                                      {kWidth + graph_width, 2 * kWidth},
                                                                      {4 * kWidth, 2 * kWidth},
                                                                      {4 * kWidth, goals}}) {
      made.push_back((at::randn({in, out}, random) / std::sqrt(in)).requires_grad_());
      made.push_back(at::zeros({out}).requires_grad_());
    }
    return made;
  }

  torch::Tensor layer(std::size_t index, const torch::Tensor& input) const {
    return at::addmm(weights[2 * index + 1], input, weights[2 * index]);
  }

  torch::Tensor forward(const XhsGraphs& graphs, const XhsEdits& edits) const {
    const torch::Tensor ends = view(graphs.ends, {graphs.edges, 2});
    torch::Tensor nodes = at::silu(layer(0, view(graphs.node_features, {graphs.nodes, node_width})));
    for (int round = 0; round < kRounds; ++round) {
      const auto pass = [&](int from) {
        return at::zeros_like(nodes).index_add(0, ends.select(1, 1 - from),
                                               nodes.index_select(0, ends.select(1, from)));
      };
      nodes = nodes + at::silu(layer(1 + round, at::cat({nodes, pass(0), pass(1) / 4}, 1)));
    }
    const torch::Tensor pooled =
        at::zeros({graphs.graphs, kWidth}).index_add(0, view(graphs.graph_of_node, {graphs.nodes}), nodes) *
        (static_cast<double>(graphs.graphs) / static_cast<double>(graphs.nodes));
    const torch::Tensor designs =
        at::silu(layer(3, at::cat({pooled, view(graphs.graph_features, {graphs.graphs, graph_width})}, 1)));
    const torch::Tensor from = designs.index_select(0, view(edits.from, {edits.count}));
    const torch::Tensor change = designs.index_select(0, view(edits.to, {edits.count})) - from;
    return layer(5, at::cat({change, at::silu(layer(4, at::cat({from, change}, 1)))}, 1));
  }

  std::int64_t node_width;
  std::int64_t graph_width;
  std::int64_t goals;
  std::vector<torch::Tensor> weights;
  torch::optim::Adam optimizer;
};

XhsLearner* xhs_learner_make(int node_width, int graph_width, int goals, std::uint64_t seed) {
  at::set_num_threads(1);  // so that sums keep their order
  return new XhsLearner(node_width, graph_width, goals, seed);
}

void xhs_learner_free(XhsLearner* learner) { delete learner; }

void xhs_learner_train(XhsLearner* learner, const XhsGraphs* graphs, const XhsEdits* edits, int steps) {
  for (int step = 0; step < steps; ++step) {
    learner->optimizer.zero_grad();
    at::smooth_l1_loss(learner->forward(*graphs, *edits), view(edits->changes, {edits->count, learner->goals}),
                       at::Reduction::Mean, 0.1)
        .backward();
    learner->optimizer.step();
  }
}

void xhs_learner_predict(XhsLearner* learner, const XhsGraphs* graphs, const XhsEdits* edits) {
  const at::NoGradGuard quiet;
  view(edits->changes, {edits->count, learner->goals}).copy_(learner->forward(*graphs, *edits));
}
