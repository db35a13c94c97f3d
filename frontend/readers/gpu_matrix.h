// The matrix that `nvidia-smi topo -m` prints: how the GPUs and NICs of one server reach each other.
#pragma once

#include "ir/support/diagnostic.h"
#include "ir/support/quantity.h"

namespace xhs::frontend {

struct GpuMatrix {
  static constexpr Count kMostDevices = 256;
  static constexpr Count kMostLinks = 1024;

  /// The furthest that a way over PCIe goes. NVLinks hide it.
  enum class Reach : std::uint8_t { Hidden, Bridges, NumaNode, System };
  struct Cell {
    Reach reach = Reach::Hidden;
    Count nvlinks = 0;
  };

  Count gpus = 0;                        ///< they come first, and the NICs after them
  std::vector<std::vector<Cell>> cells;  ///< symmetric
  std::vector<std::string> affinities;   ///< the cores near each GPU; empty where they are not given
};

/// Whether a line starts with `GPU0`.
bool is_gpu_matrix(const SourceFile& file);
/// What stands before the matrix and after it, such as a prompt or the legend, is left out. Throws `data-file`.
GpuMatrix read_gpu_matrix(const SourceFile& file);

}  // namespace xhs::frontend
