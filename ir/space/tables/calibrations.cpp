// Calibrations and software profiles. The defaults are the generic ones: round values between those fitted for the
// library's devices and frameworks.
#include "ir/space/tables/calibrations.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <numeric>

#include "ir/space/fields.h"
#include "ir/space/tables/kernel_laws.h"
#include "ir/space/tables/table.h"

namespace xhs::inline ir {
namespace {

struct WrittenBudget {
  static Type type() { return Codec<Count>::type(); }
  static Budget read(const Value& value, const FieldSource& source) {
    Object* owner = source.owner;
    return {Codec<Count>::read(value, source),
            owner != nullptr && owner->home->find(*owner, source.field->name, owner)};
  }
  static Value write(const Budget& budget) { return budget.usual; }
  static Hash hash(Hash seed, const Budget& budget) { return mix(mix(seed, budget.usual), budget.written ? 1 : 0); }
};

Residuals read_residuals(const List& rows, const ResidualGrid& grid, const FieldSource& source) {
  const std::string_view field = source.field->name;
  std::vector<double> table;
  for (const Value& row : rows.values()) {
    llvm::SmallVector<llvm::StringRef, 32> words;
    llvm::StringRef(*row.string()).split(words, ' ', -1, false);
    for (const llvm::StringRef word : words) {
      unsigned percent = 0;
      if (word.getAsInteger(10, percent) || percent == 0)
        throw Failure(fault_in(*source.owner, field, Code::Range,
                               text("`{}` holds `{}`, which is no whole percentage above zero", field, word.str())));
      table.push_back(std::log(percent / 100.0));
    }
  }
  if (table.empty()) return nullptr;
  if (count_of(table) != grid.size()) {
    throw Failure(fault_in(*source.owner, field, Code::Range,
                           text("`{}` has {} entries, but its grid has {}", field, table.size(), grid.size()),
                           "write `[]` for none, or have `--calibrate` fit it"));
  }
  return std::make_shared<const std::vector<double>>(std::move(table));
}

List write_residuals(const Residuals& residuals) {
  constexpr std::size_t kRow = std::size_t{ResidualGrid::kKnots} * ResidualGrid::kKnots;
  List rows;
  if (residuals == nullptr) return rows;
  std::vector<std::string> percentages;
  for (const double logarithm : *residuals) {
    percentages.push_back(text("{:.0f}", 100 * std::exp(logarithm)));
    if (percentages.size() < kRow) continue;
    rows.add(join(percentages, " ", " "));
    percentages.clear();
  }
  return rows;
}

/// Rows are strings because a list of so many numbers would take as long to parse as the rest of the library.
template <const ResidualGrid& Grid>
struct ResidualTable {
  static Type type() { return Type::list(Type::of(Type::Tag::String)); }
  static Residuals read(const Value& rows, const FieldSource& source) {
    return read_residuals(*rows.list(), Grid, source);
  }
  static Value write(const Residuals& residuals) { return write_residuals(residuals); }
  static Hash hash(Hash seed, const Residuals& residuals) {
    return residuals != nullptr ? std::accumulate(residuals->begin(), residuals->end(), seed, mix_real) : mix(seed, 0);
  }
};

}  // namespace

const Fields& fields_of(Of<Calibration> /*tag*/) {
  static const Rows<Calibration> row;
  static const Fields fields = {
      row(&Calibration::matrix_efficiency, "matrix_efficiency",
          "The share of peak FLOP/s that a very large GEMM reaches.")
          .efficiency(0.8),
      row(&Calibration::narrow_efficiency, "narrow_efficiency", "The same for types of 8 bits or fewer.")
          .efficiency(0.7),
      row(&Calibration::memory_efficiency, "memory_efficiency",
          "The share of peak bandwidth that a long stream reaches.")
          .efficiency(0.85),
      row(&Calibration::sustained, "sustained",
          "The share of that arithmetic rate that it keeps under the heat of training.")
          .efficiency(0.9),
      row(&Calibration::kernel_overhead, "kernel_overhead", "What any kernel takes, without the host's part.")
          .otherwise(Time{2.2e-6}),
      row(&Calibration::quantize_overhead, "quantize_overhead",
          "What a GEMM of 8 bits or fewer takes on top, to convert its input.")
          .otherwise(Time{11e-6}),
      row(&Calibration::quantize_passes, "quantize_passes", "Times that this conversion reads and writes the input.")
          .otherwise(2.8),
      row(&Calibration::wave_time, "wave_time",
          "What a GEMM of depth 1,024 loses to cores that idle; it grows with the depth to the power 0.4.")
          .otherwise(Time{1.3e-6}),
      row(&Calibration::tile, "tile", "Rows and columns that a GEMM wastes at its edges.").otherwise(8),
      row(&Calibration::pipeline_depth, "pipeline_depth",
          "Steps of depth that a GEMM spends filling and draining its pipeline.")
          .otherwise(80),
      row(&Calibration::knee, "knee",
          "How sharply time turns from memory-bound to compute-bound: 1 adds them, more nears their maximum.")
          .within(Bound::AtLeastOne)
          .otherwise(2.8),
      row(&Calibration::attention_efficiency, "attention_efficiency",
          "The share of peak FLOP/s that fused attention reaches on long sequences, with heads of 128.")
          .efficiency(0.65),
      row(&Calibration::narrow_attention_efficiency, "narrow_attention_efficiency",
          "The same for types of 8 bits or fewer.")
          .efficiency(0.42),
      row(&Calibration::softmax_share, "softmax_share",
          "The share of that time that is the same for heads of any width.")
          .share(0.4),
      row(&Calibration::attention_tile, "attention_tile", "Keys that each query wastes on masked tiles and set-up.")
          .otherwise(400),
      row(&Calibration::attention_overhead, "attention_overhead", "What any prefill kernel takes.")
          .otherwise(Time{13e-6}),
      row(&Calibration::key_time, "key_time",
          "What prefill takes on top for each key of the longest row, which one core works through.")
          .otherwise(Time{7e-9}),
      row(&Calibration::decode_efficiency, "decode_efficiency",
          "The share of peak bandwidth that decode attention reaches.")
          .efficiency(0.88),
      row(&Calibration::decode_overhead, "decode_overhead", "What any decode kernel takes.").otherwise(Time{10e-6}),
      row(&Calibration::split_time, "split_time",
          "What it takes to split 1,024 keys among cores and join the results; it grows as `wave_time` does.")
          .otherwise(Time{1e-6}),
      row(&Calibration::decode_tile, "decode_tile", "Query rows that decode wastes for each key head.").otherwise(32),
      row(&Calibration::ungrouped_key_time, "ungrouped_key_time",
          "The least that decode takes for each key when no heads share keys.")
          .otherwise(Time{0.3e-9}),
      row(&Calibration::narrow_key_time, "narrow_key_time", "The same for types of 8 bits or fewer.")
          .otherwise(Time{0.3e-9}),
      row.with<ResidualTable<kGemmGrid>>(
          &Calibration::gemm_residuals, "gemm_residuals",
          "Measured over modelled time in percent, on a grid of m, n and k; each string holds a row of numbers."),
      row.with<ResidualTable<kPrefillGrid>>(&Calibration::prefill_residuals, "prefill_residuals",
                                            "The same for prefill, on a grid of heads in all and keys."),
      row.with<ResidualTable<kDecodeGrid>>(&Calibration::decode_residuals, "decode_residuals", "The same for decode."),
      row(&Calibration::scale_up_efficiency, "scale_up_efficiency",
          "The share of a scale-up link's rate that collectives reach.")
          .efficiency(0.85),
      row(&Calibration::in_network_efficiency, "in_network_efficiency",
          "The share of that which is left when switches reduce.")
          .efficiency(0.75),
      row(&Calibration::host_efficiency, "host_efficiency", "The same for PCIe and other links inside a node.")
          .efficiency(0.85),
      row(&Calibration::network_efficiency, "network_efficiency", "The same for the network.").efficiency(0.9),
      row(&Calibration::all_to_all_efficiency, "all_to_all_efficiency",
          "The share of that which is left when all send to all, inside a domain.")
          .efficiency(0.95),
      row(&Calibration::network_all_to_all_efficiency, "network_all_to_all_efficiency", "The same over the network.")
          .efficiency(0.9),
      row(&Calibration::network_send_efficiency, "network_send_efficiency",
          "The same when each rank sends to one other.")
          .efficiency(1),
      row(&Calibration::host_crowding, "host_crowding",
          "Host links slow as half the ranks of a node to this power, where traffic goes through host memory.")
          .otherwise(0),
      row(&Calibration::local_copy, "local_copy",
          "What a rank's own shard of the buffer costs, as a share of sending it over scale-up links.")
          .otherwise(0.4),
      row(&Calibration::rings_and_trees, "rings_and_trees",
          "Whether the library keeps to NCCL's algorithms: rings, and for all-reduce also trees between nodes "
          "and switches that reduce.")
          .otherwise(false),
      row(&Calibration::collective_overhead, "collective_overhead", "What any collective takes.").otherwise(Time{7e-6}),
      row(&Calibration::in_network_overhead, "in_network_overhead", "What one takes on top when switches reduce.")
          .otherwise(Time{12e-6}),
      row(&Calibration::scale_up_step, "scale_up_step",
          "What one step of a collective takes over scale-up or host links, beyond their latency.")
          .otherwise(Time{1e-6}),
      row(&Calibration::network_step, "network_step", "The same over the network.").otherwise(Time{8e-6}),
      row(&Calibration::peer_overhead, "peer_overhead", "What a direct exchange takes for each peer.")
          .otherwise(Time{0.5e-6}),
      row(&Calibration::network_peer_overhead, "network_peer_overhead", "The same over the network.")
          .otherwise(Time{2e-6}),
      row(&Calibration::ramp_time, "ramp_time",
          "What a long transfer round a ring or a tree loses to filling its pipeline of chunks.")
          .otherwise(Time{20e-6}),
      row(&Calibration::ramp_slope, "ramp_slope",
          "What a short one loses instead, for each second at full rate: small messages use slower protocols.")
          .otherwise(1.2),
      row(&Calibration::network_ramp_time, "network_ramp_time", "As `ramp_time`, over the network.")
          .otherwise(Time{60e-6}),
      row(&Calibration::network_ramp_slope, "network_ramp_slope", "As `ramp_slope`, over the network.").otherwise(3),
      row(&Calibration::ramp_step, "ramp_step", "What a long transfer loses on top of `ramp_time` for each step.")
          .otherwise(Time{2e-6}),
      row(&Calibration::network_ramp_step, "network_ramp_step", "As `ramp_step`, over the network.")
          .otherwise(Time{4e-6}),
      row(&Calibration::direct_ramp_time, "direct_ramp_time", "As `ramp_time`, for all-to-all and sends.")
          .otherwise(Time{8e-6}),
      row(&Calibration::direct_ramp_slope, "direct_ramp_slope", "As `ramp_slope`, for those.").otherwise(20),
      row(&Calibration::ring_coupling, "ring_coupling",
          "How much of a network step the steps inside a domain take, in a ring that also leaves it.")
          .share(0.5),
      row(&Calibration::power_exponent, "power_exponent",
          "Power above idle grows as speed to this power; it sets what `power_cap` costs.")
          .within(Bound::AtLeastOne)
          .otherwise(3),
      row(&Calibration::gemm_error, "gemm_error", "Mean error on GEMM shapes left out of the fit.").or_none(),
      row(&Calibration::prefill_error, "prefill_error", "Mean error on prefill attention left out of the fit.")
          .or_none(),
      row(&Calibration::decode_error, "decode_error", "Mean error on decode attention left out of the fit.").or_none(),
      row(&Calibration::collective_error, "collective_error",
          "Mean error on collectives inside a node, with their GPU count left out of the fit.")
          .or_none(),
      row(&Calibration::network_error, "network_error", "The same across nodes.").or_none(),
      row(&Calibration::kernel_laws, "kernel_laws",
          "Engines' own kernels for experts, latent attention and scans, as `--calibrate` writes them.")
          .otherwise(List{})
          .added_later(),
  };
  return fields;
}

const Fields& fields_of(Of<Software> /*tag*/) {
  static const Rows<Software> row;
  static const Fields fields = {
      row(&Software::flash_attention, "flash_attention",
          "Whether attention is fused, and so skips masked scores and stores none.")
          .otherwise(true),
      row(&Software::sequence_parallel, "sequence_parallel",
          "Whether the search may split norms and residuals over `tp`.")
          .otherwise(true),
      row(&Software::context_parallel, "context_parallel", "Whether the search may use `cp`.").otherwise(true),
      row(&Software::interleaving, "interleaving", "Whether the search may use `vp`.").otherwise(true),
      row(&Software::zero_bubble, "zero_bubble", "Whether the search may use the zero-bubble schedule.")
          .otherwise(false),
      row(&Software::merges_copies, "merges_copies",
          "Whether a token goes once to each domain or device that holds any of its experts, as in DeepEP.")
          .otherwise(false),
      row(&Software::narrow_activations, "narrow_activations",
          "Whether the inputs of linear layers are kept in the type of their arithmetic.")
          .otherwise(false),
      row(&Software::max_zero, "max_zero", "The highest ZeRO stage that the search may use.").otherwise(3),
      row(&Software::spare_stages, "spare_stages",
          "Stages that a pinned plan may have beyond one for each layer, for the embedding, the head and the "
          "loss.")
          .otherwise(0),
      row(&Software::tp_overlap, "tp_overlap", "The share of tensor-parallel traffic that runs beside compute.")
          .share(0.5),
      row(&Software::cp_overlap, "cp_overlap", "The same for context-parallel traffic, beside attention.").share(0.9),
      row(&Software::ep_overlap, "ep_overlap", "The same for the experts' all-to-all.").share(0.2),
      row(&Software::dp_overlap, "dp_overlap", "The same for gradients and weights.").share(0.9),
      row(&Software::pp_overlap, "pp_overlap", "The share of a pipeline send that its sender does not wait for.")
          .share(1),
      row(&Software::overlap_cost, "overlap_cost", "Compute time lost for each second of traffic beside it.")
          .share(0.15),
      row(&Software::gemm_speed, "gemm_speed", "Its linear layers' speed against the calibration's.")
          .positive()
          .otherwise(1),
      row(&Software::narrow_speed, "narrow_speed", "Further, for types of 8 bits or fewer.").positive().otherwise(1),
      row(&Software::expert_speed, "expert_speed", "Further, for experts.").positive().otherwise(0.7),
      row(&Software::attention_speed, "attention_speed", "Its attention's speed against the calibration's.")
          .positive()
          .otherwise(1),
      row(&Software::attention_ceiling, "attention_ceiling",
          "For attention kernels that gain little from faster devices: they also take their FLOPs over this rate.")
          .positive()
          .or_none(),
      row(&Software::collective_speed, "collective_speed", "Its collectives' speed against the calibration's.")
          .positive()
          .otherwise(1),
      row(&Software::elementwise_passes, "elementwise_passes",
          "Memory traffic of norms, activations and residuals over that of fully fused kernels.")
          .otherwise(1.3),
      row(&Software::quantize_share, "quantize_share",
          "The cost of converting to 8 bits or fewer, over the calibration's.")
          .otherwise(0.4),
      row(&Software::score_passes, "score_passes", "The same for the scores of unfused attention.").otherwise(1),
      row(&Software::routing_passes, "routing_passes", "The same for sorting tokens to experts and back.").otherwise(1),
      row(&Software::selective_share, "selective_share",
          "The share of a layer's GEMMs and stored activations that `selective` also recomputes.")
          .share(0),
      row(&Software::layer_overhead, "layer_overhead",
          "Host time to launch one layer's forward pass, which hides behind the device's.")
          .otherwise(Time{0.5e-3}),
      row(&Software::routing_overhead, "routing_overhead", "Further host time for a layer with experts.")
          .otherwise(Time{0.5e-3}),
      row(&Software::step_overhead, "step_overhead", "What a step takes outside the model: input, logging, clipping.")
          .otherwise(Time{20e-3}),
      row(&Software::gradient_bytes, "gradient_bytes", "Bytes of gradient kept for each weight.").otherwise(4),
      row(&Software::reduce_bytes, "reduce_bytes", "Bytes of gradient sent for each weight.").otherwise(2),
      row(&Software::optimizer_bytes, "optimizer_bytes", "Bytes of master weights and moments for each weight.")
          .otherwise(12),
      row(&Software::logit_bytes, "logit_bytes", "Bytes held for each logit at the peak of the loss.").otherwise(6),
      row(&Software::activation_factor, "activation_factor", "Stored activations over the textbook count.")
          .otherwise(1),
      row(&Software::fragmentation, "fragmentation", "What the allocator reserves beyond what is in use, as a share.")
          .otherwise(0.04),
      row(&Software::workspace, "workspace", "Memory for libraries, communication buffers and the context.")
          .otherwise(Bytes{3e9}),
      row(&Software::step_error, "step_error", "Mean error on dense step times left out of the fit.").or_none(),
      row(&Software::moe_error, "moe_error", "The same for mixtures of experts.").or_none(),
      row(&Software::memory_error, "memory_error", "The same for peak memory.").or_none(),
      row(&Software::chunked_prefill, "chunked_prefill",
          "Whether a prompt is read in chunks beside other requests' decoding; otherwise, whole.")
          .otherwise(true),
      row(&Software::reserves_cache, "reserves_cache",
          "Whether a request is admitted only with room for its whole answer, so that none is preempted.")
          .otherwise(false),
      row(&Software::prefix_caching, "prefix_caching",
          "Whether the cache of a prompt's beginning serves later prompts that begin the same.")
          .otherwise(true),
      row(&Software::peer_to_peer, "peer_to_peer",
          "Whether its collectives in serving go from device to device over host links, and so escape "
          "`host_crowding`.")
          .otherwise(false),
      row.with<WrittenBudget>(&Software::token_budget, "token_budget", "The most tokens in one iteration of serving.")
          .positive()
          .otherwise(8192),
      row.with<WrittenBudget>(&Software::most_requests, "most_requests",
                              "The most requests in one iteration, where `max_batch` is left out.")
          .at_most(1'000'000)
          .positive()
          .otherwise(1024),
      row(&Software::small_budget_share, "small_budget_share",
          "The share of `token_budget` and `most_requests` that it takes on a small device, unless they are written.")
          .added_later()
          .efficiency(1),
      row(&Software::small_memory, "small_memory", "A device with less memory than this is small.")
          .added_later()
          .otherwise(Bytes{}),
      row(&Software::small_devices, "small_devices", "And so is one whose name holds one of these.")
          .added_later()
          .otherwise(List{}),
      row(&Software::block_tokens, "block_tokens", "Tokens in a page of the KV cache.")
          .at_most(65'536)
          .positive()
          .otherwise(16),
      row(&Software::usable_memory, "usable_memory",
          "The share of memory that serving gives to weights, workspace and cache.")
          .efficiency(0.92),
      row(&Software::memory_speed, "memory_speed",
          "The rate at which serving reads weights, against the calibration's.")
          .positive()
          .otherwise(1),
      row(&Software::decode_speed, "decode_speed", "The speed of its decode attention, against the calibration's.")
          .positive()
          .otherwise(1),
      row(&Software::launch_overhead, "launch_overhead",
          "Host time for each layer in serving, which is small where iterations are replayed from graphs.")
          .otherwise(Time{5e-6}),
      row(&Software::grouping_cost, "grouping_cost",
          "What decode attention takes on top for each further query head that shares a key head, up to 8.")
          .otherwise(0.03),
      row(&Software::collective_latency, "collective_latency",
          "The fixed part of its collectives in serving, over the calibration's.")
          .otherwise(0.4),
      row(&Software::iteration_overhead, "iteration_overhead",
          "Host time for each iteration of serving that the device waits for.")
          .otherwise(Time{0.3e-3}),
      row(&Software::request_overhead, "request_overhead",
          "The same for each request in the iteration: sampling and streaming.")
          .otherwise(Time{5e-6}),
      row(&Software::tpot_error, "tpot_error", "Mean error on times for each output token left out of the fit.")
          .or_none(),
      row(&Software::throughput_error, "throughput_error", "The same for the most tokens a second.").or_none(),
      row(&Software::moe_serving_error, "moe_serving_error", "The same for either figure, on mixtures of experts.")
          .or_none(),
      row(&Software::kernels, "kernels",
          "The library among a device's `kernel_laws` that a service takes such kernels from.")
          .otherwise("")
          .added_later(),
  };
  return fields;
}

void table::add_calibrations(Schemas& schemas) {
  add(schemas, {"calibration", Kind::Calibration, "How near a device and its links come to their ratings.",
                fields_of(Of<Calibration>{})});
  add(schemas, {"software", Kind::Software, "What a framework can do, and how well.", fields_of(Of<Software>{})});
}

Calibration MeasuredCalibration::read(const Value& value, const FieldSource& source) {
  Calibration calibration = Codec<Calibration>::read(value, source);
  calibration.ideal = false;
  return calibration;
}

const Calibration& generic_calibration() {
  static const Calibration generic = [] {
    auto calibration = defaults<Calibration>();
    calibration.name = "generic";
    calibration.ideal = false;
    return calibration;
  }();
  return generic;
}

const Software& generic_software() {
  static const Software generic = [] {
    auto software = defaults<Software>();
    software.name = "generic";
    return software;
  }();
  return generic;
}

Software ideal_software() {
  Software software = generic_software();
  for (Time Software::* overhead :
       {&Software::layer_overhead, &Software::routing_overhead, &Software::step_overhead, &Software::iteration_overhead,
        &Software::launch_overhead, &Software::request_overhead})
    software.*overhead = {};
  software.overlap_cost = 0;
  software.grouping_cost = 0;
  for (double Software::* factor :
       {&Software::collective_latency, &Software::elementwise_passes, &Software::score_passes,
        &Software::routing_passes, &Software::gemm_speed, &Software::narrow_speed, &Software::expert_speed,
        &Software::attention_speed, &Software::collective_speed})
    software.*factor = 1;
  return software;
}

}  // namespace xhs::inline ir
