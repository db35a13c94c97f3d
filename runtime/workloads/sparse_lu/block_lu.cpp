#include "runtime/workloads/sparse_lu/block_lu.h"

#include <algorithm>
#include <map>

#include "ir/support/limits.h"
#include "ir/support/text.h"
#include "runtime/workloads/sparse_lu/blocking.h"

namespace xhs::runtime::sparse {
namespace {

constexpr int kBatch = 50;

/// A block of L, and at once its mirror in U.
struct Block {
  int row = 0;
  double entries = 0;
  std::array<int, 2> outputs{};        ///< of the solves in L and in U
  std::array<int, 2> open = {-1, -1};  ///< the batch of updates that is being filled
  int in_open = 0;
  std::array<std::vector<int>, 2> updates;  ///< the outputs of its batches
};

class Builder {
 public:
  Builder(const SparsePattern& pattern, const std::vector<int>& parents, std::vector<int> starts, Count block,
          BlockLu& lu)
      : lu_(lu),
        starts_(std::move(starts)),
        pieces_(column_pieces(pattern, parents, starts_)),
        columns_(starts_.size() - 1),
        places_(columns_.size()),
        value_bytes_(pattern.complex ? 20 : 12) {
    double updates = 0;
    for (int step = 0; step < count_of(columns_) && 2 * updates <= real(limits::kMappedEdges); ++step) {
      std::map<int, double> entries = {{step, 0}};
      for (const std::vector<Piece>& column : columns_of(step)) {
        for (const Piece& piece : column) entries[piece.block] += piece.entries;
      }
      entries[step] = 2 * entries[step] + real(count_of(columns_of(step)));
      for (const auto& [row, count] : entries) columns_[step].push_back({row, count});
      updates += std::pow(entries.size() - 1, 2);
    }
    if (2 * updates > real(limits::kMappedEdges)) {
      fail(Code::Limit, {},
           text("blocks of {} give more than the limit of {} updates", block, grouped(limits::kMappedEdges / 2)),
           "use a larger `block`, or `ordering = metis`");
    }
  }

  void build() {
    for (int step = 0; step < count_of(columns_); ++step) {
      sum_products(step);
      factor_and_solve(step);
      update(step);
      columns_[step] = {};
    }
  }

 private:
  std::span<const std::vector<Piece>> columns_of(int step) const {
    return std::span(pieces_).subspan(starts_[step], starts_[step + 1] - starts_[step]);
  }

  double width_of(int step) const { return real(count_of(columns_of(step))); }

  /// For each pair of a step's blocks, the sum over its columns of the product of their entries there. Columns that are
  /// equal below the diagonal block, as those of a supernode are, are taken together.
  void sum_products(int step) {
    const std::vector<Block>& blocks = columns_[step];
    const std::size_t count = blocks.size();
    for (std::size_t i = 0; i < count; ++i) places_[blocks[i].row] = i;
    products_.assign(count * count, 0);
    std::span<const Piece> run;
    double length = 0;
    const auto flush = [&] {
      for (std::size_t a = 0; a < run.size(); ++a) {
        double* row = &products_[places_[run[a].block] * count];
        for (std::size_t b = 0; b <= a; ++b) row[places_[run[b].block]] += length * run[a].entries * run[b].entries;
      }
    };
    for (std::span<const Piece> column : columns_of(step)) {
      if (!column.empty() && column.front().block == step) {
        for (const Piece& piece : column)
          products_[places_[piece.block] * count] += real(piece.entries) * column.front().entries;
        column = column.subspan(1);
      }
      if (!std::ranges::equal(column, run)) {
        flush();
        run = column;
        length = 0;
      }
      ++length;
    }
    flush();
  }

  int add(BlockLu::Kind kind, const BlockLu::Work& work, double holds) {
    lu_.work.push_back(work);
    lu_.work.back().full_flops =
        (kind == BlockLu::Factor ? 2.0 / 3 : 1) * work.width * width_of(work.row) * width_of(work.column);
    lu_.flops += work.flops;
    return lu_.dag.add_task({.kind = kind, .holds = holds});
  }

  void factor_and_solve(int step) {
    std::vector<Block>& blocks = columns_[step];
    const auto width = static_cast<int>(columns_of(step).size());
    const double diagonal = blocks[0].entries * value_bytes_;
    const int factor =
        add(BlockLu::Factor, {(blocks[0].entries - width) / 2 + 2 * products_[0], 2 * diagonal, step, step, width},
            diagonal);
    ++lu_.kernels[BlockLu::Factor];
    for (const int batch : blocks[0].updates[0]) lu_.dag.add_reader(batch, factor);
    if (blocks.size() == 1) return;
    const int factored = lu_.dag.add_output(factor, diagonal);
    for (std::size_t i = 1; i < blocks.size(); ++i) {
      Block& block = blocks[i];
      const double bytes = block.entries * value_bytes_;
      for (const int upper : {0, 1}) {
        const auto kind = upper == 1 ? BlockLu::SolveUpper : BlockLu::SolveLower;
        const int solve =
            add(kind,
                {(upper == 1 ? 0 : block.entries) + 2 * products_[i * blocks.size()], diagonal / 2 + 2 * bytes,
                 upper == 1 ? step : block.row, upper == 1 ? block.row : step, width},
                bytes);
        ++lu_.kernels[kind];
        lu_.dag.add_reader(factored, solve);
        for (const int batch : block.updates[upper]) lu_.dag.add_reader(batch, solve);
        block.outputs[upper] = lu_.dag.add_output(solve, bytes);
      }
    }
  }

  /// An update exists only where its target has entries after fill.
  void update(int step) {
    const std::vector<Block>& blocks = columns_[step];
    for (std::size_t j = 1; j < blocks.size(); ++j) {
      std::vector<Block>& targets = columns_[blocks[j].row];
      auto target = targets.begin();
      for (std::size_t i = j; i < blocks.size(); ++i) {
        target = std::ranges::lower_bound(target, targets.end(), blocks[i].row, {}, &Block::row);
        if (target == targets.end() || target->row != blocks[i].row) continue;
        const bool opens = target->in_open++ % kBatch == 0;
        for (int upper = 0; upper < (i == j ? 1 : 2); ++upper) {
          const Block& left = blocks[upper == 1 ? j : i];
          const Block& right = blocks[upper == 1 ? i : j];
          int& batch = target->open[upper];
          if (opens) {
            const double bytes = target->entries * value_bytes_;
            batch = add(BlockLu::Update, {0, 2 * bytes, left.row, right.row}, 0);
            target->updates[upper].push_back(lu_.dag.add_output(batch, bytes));
          }
          const double flops = 2 * products_[i * blocks.size() + j];
          lu_.work[batch].flops += flops;
          lu_.work[batch].full_flops += 2 * width_of(step) * width_of(left.row) * width_of(right.row);
          lu_.work[batch].bytes += (left.entries + right.entries) * value_bytes_;
          lu_.flops += flops;
          ++lu_.kernels[BlockLu::Update];
          lu_.dag.add_reader(left.outputs[0], batch);
          lu_.dag.add_reader(right.outputs[1], batch);
        }
      }
    }
  }

  BlockLu& lu_;
  std::vector<int> starts_;
  std::vector<std::vector<Piece>> pieces_;
  std::vector<std::vector<Block>> columns_;  ///< each begins with its diagonal block
  std::vector<std::size_t> places_;          ///< by block of rows: its place in the present step
  std::vector<double> products_;
  double value_bytes_;  ///< with its index
};

}  // namespace

std::shared_ptr<const BlockLu> plan_block_lu(const SparsePattern& matrix, FillOrdering ordering, Count block) {
  SparsePattern pattern = reorder(matrix, ordering);
  std::vector<int> parents = elimination_tree(pattern);
  const auto lu = std::make_shared<BlockLu>();
  lu->rows = pattern.size();
  lu->complex = pattern.complex;
  lu->fill = count_fill(pattern, parents);
  if (lu->fill > limits::kFill) {
    fail(Code::Limit, {},
         text("in {} order the factor would have {} entries, but the limit is {}", name_of(ordering), grouped(lu->fill),
              grouped(limits::kFill)),
         ordering == FillOrdering::Metis ? "use a smaller matrix"
         : ordering == FillOrdering::Amd ? "reorder it with `ordering = metis`"
                                         : "reorder it with `ordering = amd` or `metis`");
  }
  lu->dag.kinds.assign(BlockLu::kKindNames.begin(), BlockLu::kKindNames.end());
  lu->dag.name = [&own = *lu](int task) {
    return text("{}({}, {})", own.dag.kinds[own.dag.tasks[task].kind], own.work[task].row, own.work[task].column);
  };
  const auto width = static_cast<int>(std::min(block, lu->rows));
  Blocking blocking =
      ordering == FillOrdering::Natural ? regular_blocks(pattern.size(), width) : blocks_along_tree(parents, width);
  if (!blocking.order.empty()) {
    pattern = permuted(pattern, blocking.order);
    parents = elimination_tree(pattern);
  }
  Builder(pattern, parents, std::move(blocking.starts), width, *lu).build();
  lu->dag.close({});
  return lu;
}

}  // namespace xhs::runtime::sparse
