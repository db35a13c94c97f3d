// Measured runs, as readers make them from users' tables and logs and as `--calibrate` fits them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/design/kernel_law.h"
#include "ir/design/model.h"
#include "ir/support/diagnostic.h"
#include "ir/support/quantity.h"

namespace xhs::inline ir {

struct Measurement {
  Location at;
  std::string gpu;  ///< an accelerator's name, or what a log calls it; empty if the file does not say
  Time time;
};

struct KernelRun : Measurement {
  enum class Sort { Gemm, Prefill, Decode };
  Sort sort = Sort::Gemm;
  std::string dtype;
  /// m, n and k; or batch, sequence, heads, kv_heads and head_dim.
  std::array<Count, 5> sizes{};
};

/// One layer's routed experts on the busiest rank.
struct ExpertShape {
  Count hidden = 0, width = 0, experts = 0, top_k = 0, tp = 1, ep = 1;
  Count tokens = 0;            ///< of all ranks
  std::optional<double> skew;  ///< the exponent of the power law that experts' loads are drawn from; nothing for even
};

struct LatentShape {
  Count heads = 0, batch = 0, context = 0;
  Count kv_rank = 0, rope_dim = 0, nope_dim = 0, value_dim = 0;
};

struct ScanShape {
  Count key_heads = 0, value_heads = 0, key_dim = 0, value_dim = 0, batch = 0, tokens = 0;
};

/// A kernel of an engine's own.
struct LibraryKernelRun : Measurement {
  KernelVariant variant;
  std::variant<ExpertShape, LatentShape, ScanShape> shape;
};

struct CollectiveRun : Measurement {
  std::string system;
  std::string op;
  Count gpus = 0;
  Count gpus_per_node = 0;
  std::optional<Bandwidth> nic;  ///< for each GPU
  Bytes size;

  bool in_node() const { return gpus <= gpus_per_node; }
};

/// Its `time` is a step's, and zero where that is not to be fitted.
struct TrainingRun : Measurement {
  std::string software;
  Model model;
  std::string library_model;  ///< takes the place of `model`'s shape, if it is given
  Count gpus = 0;
  Count domain = 0;
  Bandwidth nic;
  Count sequence = 0;
  Count global_batch = 0;
  std::string precision;
  Count micro_batch = 1, tp = 1, pp = 1, vp = 1, cp = 1, ep = 1, dp = 1, zero = 0;
  bool sequence_parallel = false;
  std::string recompute;
  std::optional<bool> flash_attention;
  std::optional<Bytes> peak_memory;
  bool out_of_memory = false;
};

/// Its `time` is that for each output token; without a concurrency it is zero, and the engine carried all it could.
struct ServingRun : Measurement {
  std::string software;
  Model model;  ///< a reader gives only its name
  std::string weights;
  std::string kv_cache;
  Count gpus = 0, tp = 1, pp = 1, ep = 1;
  Count input = 0, output = 0, concurrency = 0;
  Rate throughput;
  bool noisy = false;  ///< it is scored, but not fitted
};

struct Measurements {
  std::vector<std::unique_ptr<SourceFile>> files;  ///< what the locations point into
  std::vector<KernelRun> kernels;
  std::vector<LibraryKernelRun> library_kernels;
  std::vector<CollectiveRun> collectives;
  std::vector<TrainingRun> training;
  std::vector<ServingRun> serving;
  Diagnostics warnings;
};

}  // namespace xhs::inline ir
