// Calibrations and software profiles. The defaults are the generic ones: round figures between those fitted for the
// library's devices and frameworks.
#include "ir/space/tables/table.h"

namespace xhs::inline ir::table {
namespace {

Field delay(std::string_view name, double seconds, std::string_view doc) {
  return quantity<Time>(name, doc).otherwise(Time{seconds});
}
Field factor(std::string_view name, double fallback, std::string_view doc) {
  return number(name, doc).otherwise(fallback);
}
Field table(std::string_view name, std::string_view doc) { return list_of(string(name, doc)); }
Field error(std::string_view name, std::string_view doc) { return number(name, doc).or_none(); }

}  // namespace

void add_efficiencies(Schemas& schemas) {
  add(schemas,
      {"calibration",
       Kind::Calibration,
       "How near a device and its links come to their ratings.",
       {
           efficiency("matrix_efficiency", 0.8, "The share of peak FLOP/s that a very large GEMM reaches."),
           efficiency("narrow_efficiency", 0.7, "The same for types of 8 bits or fewer."),
           efficiency("memory_efficiency", 0.85, "The share of peak bandwidth that a long stream reaches."),
           efficiency("sustained", 0.9, "The share of that arithmetic rate that it keeps under the heat of training."),
           delay("kernel_overhead", 2.2e-6, "What any kernel takes, without the host's part."),
           delay("quantize_overhead", 11e-6, "What a GEMM of 8 bits or fewer takes on top, to convert its input."),
           factor("quantize_passes", 2.8, "Times that this conversion reads and writes the input."),
           delay("wave_time", 1.3e-6,
                 "What a GEMM of depth 1,024 loses to cores that idle; it grows with the depth to the power 0.4."),
           factor("tile", 8, "Rows and columns that a GEMM wastes at its edges."),
           factor("pipeline_depth", 80, "Steps of depth that a GEMM spends filling and draining its pipeline."),
           number("knee",
                  "How sharply time turns from memory-bound to compute-bound: 1 adds them, more nears their maximum.")
               .within(Bound::AtLeastOne)
               .otherwise(2.8),
           efficiency("attention_efficiency", 0.65,
                      "The share of peak FLOP/s that fused attention reaches on long sequences, with heads of 128."),
           efficiency("narrow_attention_efficiency", 0.42, "The same for types of 8 bits or fewer."),
           share("softmax_share", 0.4, "The share of that time that is the same for heads of any width."),
           factor("attention_tile", 400, "Keys that each query wastes on masked tiles and set-up."),
           delay("attention_overhead", 13e-6, "What any prefill kernel takes."),
           delay("key_time", 7e-9,
                 "What prefill takes on top for each key of the longest row, which one core works through."),
           efficiency("decode_efficiency", 0.88, "The share of peak bandwidth that decode attention reaches."),
           delay("decode_overhead", 10e-6, "What any decode kernel takes."),
           delay("split_time", 1e-6,
                 "What it takes to split 1,024 keys among cores and join the results; it grows as `wave_time` does."),
           factor("decode_tile", 32, "Query rows that decode wastes for each key head."),
           delay("ungrouped_key_time", 0.3e-9, "The least that decode takes for each key when no heads share keys."),
           delay("narrow_key_time", 0.3e-9, "The same for types of 8 bits or fewer."),
           table(
               "gemm_residuals",
               "Measured over modelled time in percent, on a grid of m, n and k; each string holds a row of numbers."),
           table("prefill_residuals", "The same for prefill, on a grid of heads in all and keys."),
           table("decode_residuals", "The same for decode."),
           efficiency("scale_up_efficiency", 0.85, "The share of a scale-up link's rate that collectives reach."),
           efficiency("in_network_efficiency", 0.75, "The share of that which is left when switches reduce."),
           efficiency("host_efficiency", 0.85, "The same for PCIe and other links inside a node."),
           efficiency("network_efficiency", 0.9, "The same for the network."),
           efficiency("all_to_all_efficiency", 0.95,
                      "The share of that which is left when all send to all, inside a domain."),
           efficiency("network_all_to_all_efficiency", 0.9, "The same over the network."),
           efficiency("network_send_efficiency", 1, "The same when each rank sends to one other."),
           factor("host_crowding", 0,
                  "Host links slow as half the ranks of a node to this power, where traffic goes through host memory."),
           factor("local_copy", 0.4,
                  "What a rank's own shard of the buffer costs, as a share of sending it over scale-up links."),
           flag("rings_and_trees",
                "Whether the library keeps to NCCL's algorithms: rings, and for all-reduce also trees between nodes "
                "and switches that reduce.")
               .otherwise(false),
           delay("collective_overhead", 7e-6, "What any collective takes."),
           delay("in_network_overhead", 12e-6, "What one takes on top when switches reduce."),
           delay("scale_up_step", 1e-6,
                 "What one step of a collective takes over scale-up or host links, beyond their latency."),
           delay("network_step", 8e-6, "The same over the network."),
           delay("peer_overhead", 0.5e-6, "What a direct exchange takes for each peer."),
           delay("network_peer_overhead", 2e-6, "The same over the network."),
           delay("ramp_time", 20e-6,
                 "What a long transfer round a ring or a tree loses to filling its pipeline of chunks."),
           delay("ramp_step", 2e-6, "What it loses on top for each step."),
           factor("ramp_slope", 1.2,
                  "What a short one loses instead, for each second at full rate: small messages use slower protocols."),
           delay("network_ramp_time", 60e-6, "As `ramp_time`, over the network."),
           delay("network_ramp_step", 4e-6, "As `ramp_step`, over the network."),
           factor("network_ramp_slope", 3, "As `ramp_slope`, over the network."),
           delay("direct_ramp_time", 8e-6, "As `ramp_time`, for all-to-all and sends."),
           factor("direct_ramp_slope", 20, "As `ramp_slope`, for those."),
           share("ring_coupling", 0.5,
                 "How much of a network step the steps inside a domain take, in a ring that also leaves it."),
           number("power_exponent", "Power above idle grows as speed to this power; it sets what `power_cap` costs.")
               .within(Bound::AtLeastOne)
               .otherwise(3),
           error("gemm_error", "Mean error on GEMM shapes left out of the fit."),
           error("prefill_error", "Mean error on prefill attention left out of the fit."),
           error("decode_error", "Mean error on decode attention left out of the fit."),
           error("collective_error",
                 "Mean error on collectives inside a node, with their GPU count left out of the fit."),
           error("network_error", "The same across nodes."),
       }});
  add(schemas,
      {"software",
       Kind::Software,
       "What a framework can do, and how well.",
       {
           flag("flash_attention", "Whether attention is fused, and so skips masked scores and stores none.")
               .otherwise(true),
           flag("sequence_parallel", "Whether the search may split norms and residuals over `tp`.").otherwise(true),
           flag("context_parallel", "Whether the search may use `cp`.").otherwise(true),
           flag("interleaving", "Whether the search may use `vp`.").otherwise(true),
           flag("zero_bubble", "Whether the search may use the zero-bubble schedule.").otherwise(false),
           flag("merges_copies",
                "Whether a token goes once to each domain or device that holds any of its experts, as in DeepEP.")
               .otherwise(false),
           flag("narrow_activations", "Whether the inputs of linear layers are kept in the type of their arithmetic.")
               .otherwise(false),
           whole("max_zero", "The highest ZeRO stage that the search may use.").otherwise(3),
           whole("spare_stages",
                 "Stages that a pinned plan may have beyond one for each layer, for the embedding, the head and the "
                 "loss.")
               .otherwise(0),
           share("tp_overlap", 0.5, "The share of tensor-parallel traffic that runs beside compute."),
           share("cp_overlap", 0.9, "The same for context-parallel traffic, beside attention."),
           share("ep_overlap", 0.2, "The same for the experts' all-to-all."),
           share("dp_overlap", 0.9, "The same for gradients and weights."),
           share("pp_overlap", 1, "The share of a pipeline send that its sender does not wait for."),
           share("overlap_cost", 0.15, "Compute time lost for each second of traffic beside it."),
           number("gemm_speed", "Its linear layers' speed against the calibration's.").positive().otherwise(1),
           number("narrow_speed", "Further, for types of 8 bits or fewer.").positive().otherwise(1),
           number("expert_speed", "Further, for experts.").positive().otherwise(0.7),
           number("attention_speed", "Its attention's speed against the calibration's.").positive().otherwise(1),
           quantity<FlopRate>(
               "attention_ceiling",
               "For attention kernels that gain little from faster devices: they also take their FLOPs over this rate.")
               .positive()
               .or_none(),
           number("collective_speed", "Its collectives' speed against the calibration's.").positive().otherwise(1),
           factor("elementwise_passes", 1.3,
                  "Memory traffic of norms, activations and residuals over that of fully fused kernels."),
           factor("quantize_share", 0.4, "The cost of converting to 8 bits or fewer, over the calibration's."),
           factor("score_passes", 1, "The same for the scores of unfused attention."),
           factor("routing_passes", 1, "The same for sorting tokens to experts and back."),
           share("selective_share", 0,
                 "The share of a layer's GEMMs and stored activations that `selective` also recomputes."),
           delay("layer_overhead", 0.5e-3,
                 "Host time to launch one layer's forward pass, which hides behind the device's."),
           delay("routing_overhead", 0.5e-3, "Further host time for a layer with experts."),
           delay("step_overhead", 20e-3, "What a step takes outside the model: input, logging, clipping."),
           factor("gradient_bytes", 4, "Bytes of gradient kept for each weight."),
           factor("reduce_bytes", 2, "Bytes of gradient sent for each weight."),
           factor("optimizer_bytes", 12, "Bytes of master weights and moments for each weight."),
           factor("logit_bytes", 6, "Bytes held for each logit at the peak of the loss."),
           factor("activation_factor", 1, "Stored activations over the textbook count."),
           factor("fragmentation", 0.04, "What the allocator reserves beyond what is in use, as a share."),
           quantity<Bytes>("workspace", "Memory for libraries, communication buffers and the context.")
               .otherwise(Bytes{3e9}),
           error("step_error", "Mean error on dense step times left out of the fit."),
           error("moe_error", "The same for mixtures of experts."),
           error("memory_error", "The same for peak memory."),
           flag("chunked_prefill",
                "Whether a prompt is read in chunks beside other requests' decoding; otherwise, whole.")
               .otherwise(true),
           flag("reserves_cache",
                "Whether a request is admitted only with room for its whole answer, so that none is preempted.")
               .otherwise(false),
           flag("prefix_caching", "Whether the cache of a prompt's beginning serves later prompts that begin the same.")
               .otherwise(true),
           flag("peer_to_peer",
                "Whether its collectives in serving go from device to device over host links, and so escape "
                "`host_crowding`.")
               .otherwise(false),
           whole("token_budget", "The most tokens in one iteration of serving.").positive().otherwise(8192),
           whole("most_requests", "The most requests in one iteration, where `max_batch` is left out.")
               .positive()
               .otherwise(1024),
           whole("block_tokens", "Tokens in a page of the KV cache.").positive().otherwise(16),
           efficiency("usable_memory", 0.92, "The share of memory that serving gives to weights, workspace and cache."),
           number("memory_speed", "The rate at which serving reads weights, against the calibration's.")
               .positive()
               .otherwise(1),
           number("decode_speed", "The speed of its decode attention, against the calibration's.")
               .positive()
               .otherwise(1),
           factor("grouping_cost", 0.03,
                  "What that takes on top for each further query head that shares a key head, up to 8."),
           factor("collective_latency", 0.4, "The fixed part of its collectives in serving, over the calibration's."),
           delay("iteration_overhead", 0.3e-3, "Host time for each iteration of serving that the device waits for."),
           delay("launch_overhead", 5e-6,
                 "The same for each layer, which is small where iterations are replayed from graphs."),
           delay("request_overhead", 5e-6, "The same for each request in the iteration: sampling and streaming."),
           error("tpot_error", "Mean error on times for each output token left out of the fit."),
           error("throughput_error", "The same for the most tokens a second."),
           error("moe_serving_error", "The same for either figure, on mixtures of experts."),
       }});
}

}  // namespace xhs::inline ir::table
