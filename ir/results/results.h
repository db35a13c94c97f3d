// What a run of each kind of workload finds. ir/results/table.cpp names each field and says what it means.
#pragma once

#include <variant>

#include "ir/design/precision.h"
#include "ir/design/workloads.h"
#include "ir/support/named.h"

namespace xhs::inline ir {

/// Which calibration priced a result, and its errors on measurements that were left out of its fit.
struct Pricing {
  std::string calibration;
  bool generic = false;
  std::optional<double> error;
  std::optional<double> gemm_error;
  std::optional<double> collective_error;
  std::optional<std::string> software;
  std::optional<double> memory_error;
};

enum class Grade : std::uint8_t { Measured, Extrapolated, Unmeasured };
inline constexpr std::string_view kGradeNames[] = {"measured", "extrapolated", "unmeasured"};
constexpr Names names_of(Grade /*tag*/) { return kGradeNames; }

/// How far a run lies from any that was measured.
struct Evidence {
  Grade grade = Grade::Unmeasured;
  std::vector<std::string> reasons;
};

/// It should hold the true value four times in five. The bounds are in the base units of their result.
struct Interval {
  double low = 0;
  double high = 0;
};

/// What keeps a workload from going faster, or a service from carrying more.
enum class Bottleneck : std::uint8_t {
  Arithmetic,
  MemoryBandwidth,
  Launches,
  Halos,
  Reductions,
  Transfers,
  LongestChain,
  Work,
  Load,
  MaxTpot,
  MaxTtft,
  KvCache,
  MaxBatch,
  Prefill,
  KvTransfer,
  Requirement,
};
inline constexpr std::string_view kBottleneckNames[] = {
    "arithmetic", "memory_bandwidth", "launches",      "halos",
    "reductions", "transfers",        "longest_chain", "work",
    "load",       "max_tpot",         "max_ttft",      "kv_cache",
    "max_batch",  "prefill",          "kv_transfer",   "requirement"};
constexpr Names names_of(Bottleneck /*tag*/) { return kBottleneckNames; }

/// What breakdowns, critical paths and utilisations call the time in which processors compute.
inline constexpr std::string_view kComputing = "compute";
/// And what a critical path calls the delays of transfers.
inline constexpr std::string_view kLatency = "latency";

struct Results {
  Time time;
  std::optional<Energy> energy;
  Count devices_used = 0;
  std::optional<Time> exposed_communication;
  std::optional<Bytes> peak_memory;
  ByName<Time> breakdown;
  ByName<Time> critical_path;
  ByName<double> utilisation;
  Pricing pricing;
  Evidence evidence;
  ByName<Interval> interval;
  std::optional<std::string> transport;
  // Of a job in a `together`.
  std::optional<double> slowdown;
  std::optional<std::string> contended_link;
};

/// Where a plan spills to: the hosts' memory, the memory part of this name, or with neither, nowhere.
struct Offload {
  bool host = false;
  std::string memory;
};

struct ChosenPlan : Plan {
  Offload offload_to;
  std::optional<Count> per_domain;
  std::optional<Count> sharded_among;
  std::optional<Count> global_batch;  ///< where several are listed

  // Switches. Those that do not bear on the plan are left out.
  std::optional<Dispatcher> dispatcher;
  std::optional<bool> a2a_overlap;
  std::optional<bool> fused_experts;
  std::optional<Graphs> cuda_graphs;
  std::optional<bool> fp8_attention;
  std::optional<bool> narrow_gradients;
  std::optional<bool> narrow_moments;
  std::optional<bool> chunked_logits;
  std::optional<bool> offload_activations;
  std::optional<std::vector<Module>> recompute_modules;
  std::optional<Count> recompute_layers;
};

/// What one device holds at the peak of a training step.
struct TrainingMemory {
  Bytes weights;
  Bytes gradients;
  Bytes optimizer;
  Bytes activations;
  Bytes logits;
  Bytes buffers;  ///< workspaces, communication buffers, and the layers that ZeRO has gathered
  Bytes fragmentation;
  Bytes offloaded;  ///< the optimizer's state, held elsewhere and no part of the total
  Bytes offloaded_activations;

  Bytes total() const { return weights + gradients + optimizer + activations + logits + buffers + fragmentation; }
};

struct TrainingResults : Results {
  Time step_time;
  Rate tokens_per_s;
  double mfu = 0;
  double goodput = 1;
  Time time_to_train;
  std::optional<Time> checkpoint_interval;
  std::optional<Time> checkpoint_time;
  double availability = 1;
  ChosenPlan plan;
  Count plans_priced = 0;
  Time estimated_step_time;
  TrainingMemory memory;
  ByName<Algorithm> algorithms;
  std::vector<Count> stage_layers;
  Count devices_idle = 0;
  bool plan_written = false;
};

struct PoolPlan {
  Count tp = 1;
  Count pp = 1;
  Count ep = 1;
  Count replicas = 1;
  Count max_batch = 1;
  std::string device;
  Count attention_dp = 1;
  Count cp = 1;
  std::optional<Count> token_budget;
  // Each of these is left out where it does not bear on the plan.
  std::optional<Count> redundant_experts;
  std::optional<ServingDispatcher> dispatcher;  ///< of a full batch
  std::optional<bool> two_batch_overlap;        ///< likewise
  std::optional<bool> offload_weights;
  std::optional<std::string> attention_on;  ///< the part that holds the cache and attends to it
  std::optional<Count> micro_batches;       ///< that pass between the two, of a full batch
  std::optional<std::string> software;      ///< if it is not the workload's
};

struct FleetPlan {
  PoolPlan decode;  ///< it prefills too, unless there is a `prefill`
  std::optional<PoolPlan> prefill;
  std::optional<Offload> offload;
  Rate tokens_per_s;
};

/// The fleet that gives most tokens, and where several kinds of device each have one, all of them.
struct ServingPlan : FleetPlan {
  std::vector<FleetPlan> groups;
};

struct ServingMemory {
  Bytes weights;
  Bytes workspace;
  Bytes kv_cache;
};

/// One closed loop of the trade-off between throughput and latency.
struct CurvePoint {
  Count concurrency = 0;
  Rate tokens_per_s;
  Time ttft;
  Time tpot;
  Time tpot_p99;
  std::optional<Money> cost_per_million_tokens;
};

/// A plan and a load at which no other gives both each user and each device more tokens.
struct FrontierPoint {
  Rate tokens_per_s_per_user;
  Rate tokens_per_s_per_device;
  Count concurrency = 0;
  Count devices = 0;
  std::string plan;
};

struct PoolResults {
  Count devices = 0;
  Rate tokens_per_s_per_device;  ///< of prompts in `prefill`, and of answers in `decode`
  double headroom = 0;           ///< what it could carry at full batches over what it does, less 1
};

/// One window of a daily curve.
struct WindowResults {
  Time start;
  Rate requests_per_s;
  Count devices_needed = 0;
  Time ttft_p99;
  Time tpot_p99;
  std::optional<Power> draw;
};

/// The types that a service ran in. The first two are by role.
struct ServingPrecision {
  ByName<Dtype> weights;
  ByName<Dtype> activations;
  Dtype kv_cache = Dtype::Bf16;
  std::optional<Dtype> state;
};

struct ServingResults : Results {
  Time ttft;
  Time tpot;
  Time ttft_p99;
  Time tpot_p99;
  Time ttft_p50, ttft_p90, tpot_p50, tpot_p90;
  Time itl, itl_p50, itl_p90, itl_p99;
  Time latency, latency_p50, latency_p90, latency_p99;
  double within_limits = 1;
  Rate tokens_per_s;
  Rate input_tokens_per_s;
  Rate total_tokens_per_s;
  Rate tokens_per_s_per_device;
  Rate input_tokens_per_s_per_device;
  Rate total_tokens_per_s_per_device;
  std::optional<Rate> tokens_per_s_per_user;
  std::optional<Money> cost_per_million_input_tokens;
  std::optional<Money> cost_per_million_output_tokens;
  std::optional<double> headroom;
  TimeOf time_of = TimeOf::MillionTokens;
  ByName<PoolResults> pools;
  std::vector<FrontierPoint> frontier;
  Rate requests_per_s;
  double requests_in_flight = 0;
  std::optional<Money> cost_per_million_tokens;
  std::optional<Energy> energy_per_token;
  double prefix_hit_rate = 0;
  Time kv_transfer_time;
  ServingPlan plan;
  Count plans_priced = 0;
  Count plans_simulated = 0;
  Count samples = 0;
  Count warm_up = 0;
  double preemptions_per_request = 0;
  Bytes kv_bytes_per_request;
  ServingPrecision precision;
  Bottleneck limit = Bottleneck::Load;
  ServingMemory memory;
  std::vector<CurvePoint> curve;
  std::optional<std::vector<WindowResults>> windows;
  std::optional<Power> peak_draw;
  std::optional<Power> mean_draw;
};

struct GraphPlan {
  Mapper mapper = Mapper::LocalSearch;
  ByName<Count> devices;  ///< how many of each kind run a task
};

struct GraphResults : Results {
  Time lower_bound;
  Time longest_chain;
  Count task_count = 0;
  Count transfer_count = 0;
  Bytes bytes_sent;
  GraphPlan plan;
  ByName<Time> critical_path_by_device;
  Bottleneck limit = Bottleneck::Work;
};

struct ScheduledTask {
  std::string task;
  std::string device;
  Time start;
  Time finish;
};

struct TasksResults : GraphResults {
  std::vector<ScheduledTask> schedule;
  Count edge_count = 0;
};

struct SparseLuResults : GraphResults {
  Flops flops;
  FlopRate flop_rate;
  Count fill = 0;
  Count rows = 0;
  ByName<Count> kernels;
};

/// The ranks along each axis.
struct ProcessGrid {
  Count px = 1;
  Count py = 1;
  Count pz = 1;
};

struct HpcgResults : Results {
  Flops flops;
  FlopRate flop_rate;
  Time iteration_time;
  Bytes bytes_read;
  Bytes bytes_written;
  Bytes halo_bytes;
  ProcessGrid plan;
  ByName<double> shares;
  Bottleneck limit = Bottleneck::MemoryBandwidth;
};

struct TracePlan {
  Count ranks = 0;
};

struct CgResults : Results {
  Flops flops;
  FlopRate flop_rate;
  Time iteration_time;
  Count rows = 0;
  Count entries = 0;
  Bytes halo_bytes;
  TracePlan plan;
  Bottleneck limit = Bottleneck::MemoryBandwidth;
};

struct TraceResults : Results {
  Count nodes = 0;
  TracePlan plan;
  ByName<Algorithm> algorithms;
};

struct CollectivePlan {
  Algorithm algorithm = Algorithm::Ring;
  Count ranks = 0;
  std::optional<bool> sampled_pairs;
};

struct CollectiveResults : Results {
  Bandwidth bus_bandwidth;
  Algorithm algorithm = Algorithm::Ring;
  CollectivePlan plan;
};

struct KernelPlan {
  std::string device;
};

struct KernelResults : Results {
  Flops flops;
  FlopRate flop_rate;
  KernelPlan plan;
  Bottleneck limit = Bottleneck::Arithmetic;
};

struct RlPlan {
  RlPlacement placement = RlPlacement::Colocated;
  Count generation_devices = 0;
  Count training_devices = 0;
  ServingPlan generation;
  ChosenPlan training;
};

struct RlResults : Results {
  Time step_time;
  Time generation_time;
  Time scoring_time;
  Time training_time;
  Time sync_time;
  Rate tokens_per_s;
  Rate tokens_per_s_per_device;
  double tail_share = 0;
  RlPlan plan;
  ByName<Time> alternatives;
};

/// What one job of a `together` was given, and how it fared.
struct JobShare {
  Count devices = 0;
  std::optional<double> slice;     ///< of each, where served models share them
  std::optional<double> borrowed;  ///< further devices, on average over a daily curve
  std::string first_device;
  double slowdown = 1;
  std::optional<std::string> contended_link;
  std::string plan;
};

struct TogetherResults : Results {
  ByName<Count> plan;  ///< the devices of each job
  ByName<JobShare> shares;
  std::optional<Power> peak_draw;
  std::optional<Power> mean_draw;
};

/// In the order of AnyWorkload.
using AnyResults = std::variant<TrainingResults, ServingResults, TasksResults, HpcgResults, SparseLuResults,
                                TraceResults, CollectiveResults, KernelResults, CgResults, RlResults, TogetherResults>;

inline const Results& common(const AnyResults& results) {
  return *std::visit([](const Results& own) { return &own; }, results);
}

inline Results& common(AnyResults& results) {
  return *std::visit([](Results& own) { return &own; }, results);
}

/// The time for the whole workload, or for one token of a service or of a job that chose its batch: what `speedup`
/// compares.
inline Time pace_of(const AnyResults& results) {
  const auto* served = std::get_if<ServingResults>(&results);
  const auto* trained = std::get_if<TrainingResults>(&results);
  if (trained != nullptr && trained->plan.global_batch) return 1 / trained->tokens_per_s;
  return served != nullptr ? 1 / served->tokens_per_s : common(results).time;
}

/// What plans are compared by: the pace, with the waits for repairs.
inline Time effective_pace(const AnyResults& results) {
  const auto* trained = std::get_if<TrainingResults>(&results);
  return pace_of(results) / (trained != nullptr ? trained->availability : 1);
}

/// Whether a result of this name rises when its workload runs faster.
inline bool is_rate(std::string_view name) {
  return name.find("_per_s") != std::string_view::npos || name == "flop_rate" || name == "bus_bandwidth" ||
         name == "mfu";
}

// `tp 8, pp 4, dp 16, ...`, without what is at its plainest. Diagnostics name plans so, and so does the summary.
std::string plan_in_words(const ChosenPlan& plan);
std::string plan_in_words(const ServingPlan& plan);
std::string plan_in_words(const AnyResults& results);

/// `fp8`, or `bf16 (attention) and nvfp4 (experts)`. Tables in 16 bits go without saying.
std::string in_words(const ByName<Dtype>& types);

/// The parts of a total, by their names in the table.
ByName<Bytes> parts_of(const TrainingMemory& memory);
ByName<Bytes> parts_of(const ServingMemory& memory);

/// The name of a figure that is not finite; empty if all are.
std::string_view overflowing_figure(const AnyResults& results);

}  // namespace xhs::inline ir
