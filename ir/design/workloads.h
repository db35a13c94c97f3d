// What a spec asks a machine to run. ir/space/tables says what each field means.
#pragma once

#include <memory>
#include <variant>

#include "ir/design/collective.h"
#include "ir/design/hardware.h"
#include "ir/design/model.h"
#include "ir/design/serving_plan.h"
#include "ir/design/software.h"
#include "ir/design/tasks.h"
#include "ir/design/token_count.h"
#include "ir/design/training_plan.h"

namespace xhs::inline ir {

/// Parts or ports of the system.
struct PartSet {
  bool whole = false;  ///< the system itself
  Places places;
};

/// A file that a field names.
struct DataFile {
  std::string path;  ///< as seen from the file that sets the field; empty if it is left out
  Location at;

  explicit operator bool() const { return !path.empty(); }
};

/// A further memory to spill into: the hosts', a memory part, or with neither, none.
struct OffloadTarget {
  bool host = false;
  const Part* memory = nullptr;

  explicit operator bool() const { return host || memory != nullptr; }
};

struct Workload : Declared {
  std::optional<PartSet> on;
  std::optional<PartSet> failed;
  std::optional<PartSet> slow;
  double slow_speed = 1;
  bool use_all_devices = false;
};

/// The values that a spec allows for each field of a plan; an empty list leaves the field to the search.
struct TrainingChoices : Declared {
  std::vector<Count> tp, pp, dp, cp, ep, etp, vp, micro_batch, zero, per_domain, shard_group;
  std::vector<Recompute> recompute;
  std::vector<bool> sequence_parallel;
  std::vector<Schedule> schedule;
  std::vector<OffloadTarget> offload;
  std::vector<Order> order;

  // Switches. One that is left out follows from the software.
  std::vector<Dispatcher> dispatcher;
  std::vector<Graphs> cuda_graphs;
  std::vector<bool> a2a_overlap, fused_experts, fp8_attention;
  std::vector<bool> narrow_gradients, narrow_moments, chunked_logits, offload_activations;
  std::vector<Count> recompute_layers;
  std::vector<Module> recompute_modules;  ///< all of them at once
};

inline constexpr double kUsualMemoryMargin = 0.1;
inline constexpr Bandwidth kUsualCheckpointBandwidth{0.25e9};

struct TrainingWorkload : Workload {
  static constexpr std::string_view kName = "training";

  Model model;
  Count sequence = 0;
  std::vector<Count> global_batch;  ///< a plan is searched for one at a time
  Dtype precision = Dtype::Bf16;
  std::optional<double> tokens;
  std::optional<Software> software;
  Count sync_every = 1;
  double routing_imbalance = 1;
  Balance routing = Balance::Forced;
  double memory_margin = 0;
  Bandwidth checkpoint_bandwidth;
  OffloadTarget checkpoint_to;
  Time restart_time;
  Count spares = 0;
  std::optional<Count> adapter_rank;
  std::optional<Dtype> frozen_weights;
  TrainingChoices plan;
};

/// Likewise for equal replicas.
struct PoolChoices : Declared {
  std::vector<Count> tp, pp, ep, attention_dp, cp, replicas, max_batch, token_budget;
  std::optional<Count> most_requests;
  std::optional<ServingDispatcher> dispatcher;
  std::optional<bool> two_batch_overlap;
  std::optional<bool> offload_weights;
  std::optional<bool> offload_cache;
  std::optional<PartSet> attention_on;
  // Only `prefill` and `decode` have these.
  std::optional<PartSet> on;
  std::optional<Software> software;
  WrittenPrecision weights;
  WrittenPrecision activations;
  std::optional<Dtype> kv_cache;
};

/// What `prefill` and `decode` leave out, they take from the plan itself.
struct ServingChoices : PoolChoices {
  PoolChoices prefill;
  PoolChoices decode;
  std::vector<bool> separate;
  OffloadTarget offload;
  bool shared_cache = false;
};

enum class RouterPolicy : std::uint8_t { RoundRobin, LeastLoaded, Sticky, CacheAware };
inline constexpr std::string_view kRouterPolicyNames[] = {"round_robin", "least_loaded", "sticky", "cache_aware"};
constexpr Names names_of(RouterPolicy /*tag*/) { return kRouterPolicyNames; }

struct ServingWorkload : Workload {
  static constexpr std::string_view kName = "serving";

  Model model;
  std::optional<TokenCount> input_tokens;
  std::optional<TokenCount> output_tokens;
  Count turns = 1;
  Time think_time;
  std::optional<RouterPolicy> router;
  double length_spread = 0;
  std::optional<AttentionPhase> phase;
  DataFile requests;
  std::optional<Time> request_time_unit;
  std::optional<Count> request_block_tokens;
  WrittenPrecision weights;
  WrittenPrecision activations;
  std::optional<Dtype> kv_cache;  ///< nothing unless it is written
  Count shared_prefix = 0;
  Count draft_tokens = 0;
  double acceptance_rate = 0;
  std::optional<double> acceptance_decay;
  std::optional<Model> draft_model;
  double routing_imbalance = 1;
  Count redundant_experts = 0;
  std::optional<Software> software;
  std::optional<Time> max_ttft;
  std::optional<Time> max_tpot;
  std::optional<Count> concurrency;
  std::vector<Rate> rate;  ///< one, or one for each window of the `period`
  Time period;
  std::optional<Count> request_count;
  bool static_batches = false;
  double burstiness = 1;
  bool recorded_arrivals = true;
  Count samples = 0;
  ServingChoices plan;
};

/// A workload that is a graph of tasks, for the mapper to place.
struct GraphWorkload : Workload {
  Mapper mapper = Mapper::LocalSearch;
};

struct TasksWorkload : GraphWorkload {
  static constexpr std::string_view kName = "tasks";

  DataFile file;
  WrittenTasks written;
};

struct HpcgWorkload : Workload {
  static constexpr std::string_view kName = "hpcg";

  std::vector<Count> grid;
  Count iterations = 0;
  std::optional<Count> ranks;
};

enum class FillOrdering : std::uint8_t { Amd, Metis, Natural };
inline constexpr std::string_view kFillOrderingNames[] = {"amd", "metis", "natural"};
constexpr Names names_of(FillOrdering /*tag*/) { return kFillOrderingNames; }

/// A sparse matrix: a file, or in its place the stencil of a grid.
struct MatrixInput {
  DataFile matrix;
  std::vector<Count> grid;
};

struct CgWorkload : Workload, MatrixInput {
  static constexpr std::string_view kName = "cg";

  Count iterations = 0;
  std::optional<Count> ranks;
};

struct SparseLuWorkload : GraphWorkload, MatrixInput {
  static constexpr std::string_view kName = "sparse_lu";

  Count block = 0;
  FillOrdering ordering = FillOrdering::Amd;
};

enum class TraceTiming : std::uint8_t { Recorded, FlopCounts };
inline constexpr std::string_view kTraceTimingNames[] = {"recorded", "flop_counts"};
constexpr Names names_of(TraceTiming /*tag*/) { return kTraceTimingNames; }

struct TraceWorkload : Workload {
  static constexpr std::string_view kName = "trace";

  DataFile chakra;
  DataFile groups;
  std::optional<TraceTiming> compute;
  Dtype dtype = Dtype::Bf16;
  Algorithm algorithm = Algorithm::Fastest;
};

struct CollectiveWorkload : Workload {
  static constexpr std::string_view kName = "collective";

  Collective op = Collective::AllReduce;
  Bytes size;
  std::optional<Count> ranks;
  Algorithm algorithm = Algorithm::Fastest;
};

struct KernelWorkload : Workload {
  static constexpr std::string_view kName = "kernel";

  KernelCall op;
};

enum class RlPlacement : std::uint8_t { Colocated, Separate };
inline constexpr std::string_view kRlPlacementNames[] = {"colocated", "separate"};
constexpr Names names_of(RlPlacement /*tag*/) { return kRlPlacementNames; }

struct RlChoices : Declared {
  std::vector<RlPlacement> placement;
  std::vector<Count> generation_devices;
  ServingChoices generation;
  TrainingChoices training;
};

struct RlWorkload : Workload {
  static constexpr std::string_view kName = "rl";

  Model model;
  Count rollouts = 0;
  TokenCount input_tokens;
  TokenCount output_tokens;
  std::optional<Count> update_batch;
  bool reference_model = true;
  Count lag = 1;
  Count steps = 1;
  Dtype precision = Dtype::Bf16;
  std::optional<Dtype> rollout_weights;
  std::optional<Software> software;
  std::optional<Software> engine;
  Time controller_time;
  Bandwidth paging_rate;
  RlChoices plan;
};

struct SharedJob;

struct TogetherWorkload : Workload {
  static constexpr std::string_view kName = "together";

  std::vector<std::shared_ptr<const SharedJob>> jobs;
};

using AnyWorkload =
    std::variant<TrainingWorkload, ServingWorkload, TasksWorkload, HpcgWorkload, SparseLuWorkload, TraceWorkload,
                 CollectiveWorkload, KernelWorkload, CgWorkload, RlWorkload, TogetherWorkload>;

struct SharedJob {
  AnyWorkload workload;
};

inline const Workload& common(const AnyWorkload& workload) {
  return *std::visit([](const Workload& own) { return &own; }, workload);
}

}  // namespace xhs::inline ir
