// The tasks of a right-looking LU on sparse blocks, as PanguLU has them (Fu et al., 2023).
#pragma once

#include <array>

#include "runtime/mapper/dag.h"
#include "runtime/workloads/sparse_lu/symbolic.h"

namespace xhs::runtime::sparse {

struct BlockLu {
  enum Kind : std::uint8_t { Factor, SolveLower, SolveUpper, Update };
  static constexpr std::array<const char*, 4> kKindNames = {"getrf", "tstrf", "gessm", "ssssm"};

  struct Work {
    double flops = 0;
    double bytes = 0;
    int row = 0;  ///< of the block that it writes
    int column = 0;
    int width = 0;          ///< of the diagonal block of its step
    double full_flops = 0;  ///< if its blocks were taken as dense
  };

  /// Updates of one block have no order. They are batched, and a batch is one task.
  mapper::Dag dag;
  std::vector<Work> work;
  std::array<Count, 4> kernels{};  ///< by kind, before batching
  Count rows = 0;
  Count fill = 0;
  double flops = 0;
  bool complex = false;
};

/// Throws `limit`, without a place, before it allocates a factor that is too large.
std::shared_ptr<const BlockLu> plan_block_lu(const SparsePattern& matrix, FillOrdering ordering, Count block);

}  // namespace xhs::runtime::sparse
