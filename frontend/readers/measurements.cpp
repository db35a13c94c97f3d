#include "frontend/readers/measurements.h"

#include <llvm/Support/Path.h>

#include "frontend/readers/encoding.h"
#include "frontend/readers/gzip.h"
#include "frontend/readers/measured_kernels.h"
#include "ir/data/trace.h"
#include "ir/support/text.h"

namespace xhs::frontend {
namespace {

using namespace measured;

constexpr double kGbps = 1e9 / 8;
constexpr double kGiB = 1 << 30;

void add_collective(const Row& row, Measurements& into) {
  into.collectives.push_back(
      {common(row), row.has("system") ? identifier(row.words("system")) : name_of_system(row.at().file->path()),
       row.choice("op", {std::begin(kCollectives), std::end(kCollectives)}), size(row, "gpus", 2),
       size(row, "gpus_per_node"),
       row.has("nic_gbps_per_gpu") ? std::optional(Bandwidth{row.positive("nic_gbps_per_gpu") * kGbps}) : std::nullopt,
       Bytes{real(row.whole("bytes"))}});
}

Model model_of(const Row& row) {
  Model model;
  model.layers = size(row, "layers");
  model.hidden = size(row, "hidden");
  model.heads = size(row, "heads");
  model.vocab = size(row, "vocab");
  model.name = row.has("model") ? row.words("model") : text("{} x {}", model.layers, model.hidden);
  model.kv_heads = size_or(row, "kv_heads", model.heads);
  model.head_dim = size_or(row, "head_dim", std::max<Count>(1, model.hidden / model.heads));
  model.ffn = size_or(row, "ffn", 4 * model.hidden);
  model.gated = !row.has("gated") || row.flag("gated");
  model.tied_embeddings = row.has("tied_embeddings") && row.flag("tied_embeddings");
  model.experts = size_or(row, "experts", 0);
  if (model.experts == 0) return model;
  model.top_k = size(row, "top_k");
  if (model.top_k > model.experts) row.refuse("top_k", "at most `experts`");
  model.expert_ffn = size_or(row, "expert_ffn", model.ffn);
  return model;
}

void add_training(const Row& row, Measurements& into) {
  const std::string use = row.has("use") ? row.choice("use", {"dense", "moe", "memory", "outlier"}) : "";
  if (use == "outlier") return;
  TrainingRun run{common(row, false), row.has("software") ? identifier(row.words("software")) : "measured"};
  if (row.has("std_model")) {
    run.model.name = run.library_model = row.words("std_model");
  } else {
    run.model = model_of(row);
  }
  run.gpus = size(row, "gpus");
  run.domain = size(row, "scale_up_domain");
  run.nic = Bandwidth{row.positive("nic_gbps_per_gpu") * kGbps};
  run.sequence = size(row, "seq");
  run.global_batch = size(row, "global_batch");
  run.precision = dtype(row, "precision");
  run.micro_batch = size(row, "micro_batch");
  run.tp = size_or(row, "tp", 1);
  run.pp = size_or(row, "pp", 1);
  run.vp = size_or(row, "vp", 1);
  run.cp = size_or(row, "cp", 1);
  run.ep = size_or(row, "ep", 1);
  run.dp = size_or(row, "dp", std::max<Count>(1, run.gpus / run.tp / run.pp / run.cp));
  run.zero = size_or(row, "zero", 0);
  run.sequence_parallel = row.has("sequence_parallel") && row.flag("sequence_parallel");
  run.recompute = row.has("recompute") ? row.choice("recompute", {"none", "selective", "full"}) : "none";
  if (row.has("flash_attention")) run.flash_attention = row.flag("flash_attention");
  if (row.has("peak_memory_gib")) run.peak_memory = Bytes{row.positive("peak_memory_gib") * kGiB};
  run.out_of_memory = row.has("oom") && row.flag("oom");
  if (use != "memory" && !run.out_of_memory && (row.has("step_seconds") || !run.peak_memory))
    run.time = Time{row.positive("step_seconds")};
  into.training.push_back(std::move(run));
}

void add_serving(const Row& row, Measurements& into) {
  ServingRun run{common(row, false),
                 row.has("software") ? identifier(row.words("software")) : "measured",
                 {},
                 dtype(row, "weights_dtype")};
  run.model.name = row.words("model");
  run.kv_cache = row.has("kv_dtype") ? dtype(row, "kv_dtype") : "";
  run.tp = size_or(row, "tp", 1);
  run.pp = size_or(row, "pp", 1);
  run.ep = size_or(row, "ep", 1);
  run.gpus = size_or(row, "gpus", std::max(run.tp, run.ep) * run.pp);
  run.input = size(row, "input_tokens");
  run.output = size(row, "output_tokens");
  run.concurrency = row.has("concurrency") ? size(row, "concurrency") : 0;
  const std::string use = row.has("use") ? row.choice("use", {"tpot", "throughput", "noisy"}) : "";
  run.noisy = use == "noisy";
  if (use == "throughput" || (use != "tpot" && !row.has("tpot_seconds"))) {
    run.throughput = Rate{row.positive("output_tokens_per_s")};
  } else {
    run.time = Time{row.positive("tpot_seconds")};
    run.concurrency = size(row, "concurrency");
    size(row, "output_tokens", 2);
  }
  into.serving.push_back(std::move(run));
}

struct Layout {
  std::array<std::string_view, 3> marks;  ///< columns that tell it from the others
  void (*add)(const Row&, Measurements&);
};

constexpr Layout kLayouts[] = {{{"m", "n", "k"}, add_gemm},
                               {{"phase", "sequence", "heads"}, add_attention},
                               {{"phase", "context", "heads"}, add_latent_attention},
                               {{"phase", "key_heads", "value_heads"}, add_scan},
                               {{"op", "bytes", "gpus"}, add_collective},
                               {{"global_batch", "micro_batch", "gpus"}, add_training},
                               {{"input_tokens", "output_tokens", "weights_dtype"}, add_serving},
                               {{"expert_ffn", "top_k", "tokens"}, add_experts}};

}  // namespace

std::string name_of_system(const std::string& path) { return identifier(llvm::sys::path::stem(path).str()); }

void read_measurements(const FileProvider& files, const std::string& path, Count node_size, Measurements& into) {
  const SourceFile& file =
      *into.files.emplace_back(std::make_unique<SourceFile>(path, to_utf8(read_data(files, path, {}))));
  refuse_zero_bytes(file, Code::DataFile);
  if (read_nccl_json(file, node_size, into)) return;
  const Layout* layout = nullptr;
  const std::unique_ptr<Csv> table = Csv::read(file, [&](const Csv& head) {
    layout = std::ranges::find_if(kLayouts, [&](const Layout& known) {
      return std::ranges::all_of(known.marks, [&](std::string_view column) { return head.has(column); });
    });
    return layout != std::end(kLayouts);
  });
  if (table == nullptr) {
    if (read_nccl_log(file, node_size, into)) return;
    fail(Code::DataFile, {&file}, "this is neither a table of measurements nor a log of nccl-tests",
         "a table has the columns m, n, k (GEMMs); phase, sequence, heads (attention); op, bytes, gpus (collectives); "
         "global_batch, micro_batch, gpus (training); input_tokens, output_tokens, weights_dtype (serving); "
         "expert_ffn, top_k, tokens (experts); phase, context, heads (latent attention); or phase, key_heads, "
         "value_heads (linear attention)");
  }
  if (table->rows().empty()) fail(Code::DataFile, table->header(), "the table has no rows");
  for (const Row& row : table->rows()) layout->add(row, into);
}

}  // namespace xhs::frontend
