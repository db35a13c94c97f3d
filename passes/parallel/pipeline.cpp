#include "passes/parallel/pipeline.h"

#include <limits>

namespace xhs::passes {
namespace {

double dearest(const Cut& cut, ChunkCost cost) {
  double most = 0;
  for (Count chunk = 0; chunk < cut.chunks(); ++chunk)
    most = std::max(most, cost(chunk, cut.first(chunk), cut.ends[chunk]));
  return most;
}

/// The cut nearest to `start` in which no chunk costs more than `limit`.
std::optional<Cut> cut_within(const Cut& start, ChunkCost cost, double limit) {
  const Count layers = start.ends.back();
  // Filling the chunks from the last gives the earliest place at which each may end.
  std::vector<Count> earliest_end(start.chunks());
  Count first = layers;
  for (Count chunk = start.chunks() - 1; chunk >= 0; --chunk) {
    const Count end = earliest_end[chunk] = first;
    if (cost(chunk, end, end) > limit) return std::nullopt;
    while (first > 0 && cost(chunk, first - 1, end) <= limit) --first;
  }
  if (first > 0) return std::nullopt;

  Cut cut{start.stages};
  for (Count chunk = 0; chunk < start.chunks(); ++chunk) {
    const Count wanted = std::min(layers, std::max(start.ends[chunk], first + 1));
    Count end = std::max(first, earliest_end[chunk]);
    while (end < wanted && cost(chunk, first, end + 1) <= limit) ++end;
    cut.ends.push_back(end);
    first = end;
  }
  return cut;
}

}  // namespace

std::vector<Count> deal_evenly(Count layers, Count stages) {
  std::vector<Count> dealt(stages, layers / stages);
  for (Count left = layers % stages; left > 0; --left) ++dealt[stages - 1 - left];
  return dealt;
}

Cut cut_into_chunks(std::span<const Count> stage_layers, Count chunks_per_stage) {
  Cut cut{count_of(stage_layers)};
  cut.ends.reserve(cut.stages * chunks_per_stage);
  Count end = 0;
  for (Count round = 0; round < chunks_per_stage; ++round) {
    for (Count stage = 0; stage < cut.stages; ++stage) {
      // The chunks with the embedding and with the head are the last to get a layer that does not divide.
      const Count turn = stage == 0 ? chunks_per_stage - 1 - round : round;
      const Count layers = stage_layers[stage];
      end += layers / chunks_per_stage + (turn < layers % chunks_per_stage ? 1 : 0);
      cut.ends.push_back(end);
    }
  }
  return cut;
}

Mix mix_of(const Stack& stack, const Cut& cut, Count chunk, Count first, Count end) {
  Mix mix(stack.blocks());
  mix[Stack::kEmbedding] = chunk == 0 ? 1 : 0;
  mix[Stack::kHead] = chunk == cut.chunks() - 1 ? 1 : 0;
  for (int block = Stack::kFirstLayer; block < stack.blocks(); ++block) mix[block] = stack.count(block, first, end);
  return mix;
}

std::optional<Cut> balance(const Cut& start, ChunkCost cost) {
  constexpr double kWorthwhile = 0.99;
  std::optional<Cut> best = start;
  if (std::isinf(dearest(start, cost))) best = cut_within(start, cost, std::numeric_limits<double>::max());
  while (best) {
    const double most = dearest(*best, cost);
    std::optional<Cut> better = most > 0 ? cut_within(start, cost, kWorthwhile * most) : std::nullopt;
    if (!better) break;
    best = std::move(better);
  }
  return best;
}

ops::Send boundary_send(const ops::Block& layer, Count tp) {
  const ops::Tensor& output = layer.tensors[layer.output];
  return {ops::Axis::Pipeline, output.layout == ops::Layout::Whole ? output.bytes() / real(tp) : output.bytes()};
}

ops::Program pipeline(const Stack& stack, const Cut& cut, std::vector<ops::Block> blocks, ops::Block hand_over) {
  ops::Program program{std::move(blocks)};
  const auto sender = static_cast<int>(program.blocks.size());
  if (cut.chunks() > 1) program.blocks.push_back(std::move(hand_over));
  for (Count chunk = 0; chunk < cut.chunks(); ++chunk) {
    std::vector<ops::Program::Run>& runs = program.chunks.emplace_back(cut.stage_of(chunk)).runs;
    if (chunk == 0) runs.push_back({Stack::kEmbedding});
    for (Count layer = cut.first(chunk); layer < cut.ends[chunk]; ++layer) {
      const int block = stack.order()[layer];
      if (runs.empty() || runs.back().block != block) runs.push_back({block, 0});
      ++runs.back().count;
    }
    runs.push_back({chunk == cut.chunks() - 1 ? Stack::kHead : sender});
  }
  return program;
}

}  // namespace xhs::passes
