// Calibrations and software profiles. The defaults are the generic ones: round figures between those fitted for the
// library's devices and frameworks.
#include "ir/schema/table.h"

namespace xhs::inline ir::table {
namespace {

Field delay(std::string_view name, double seconds, std::string_view doc) {
  return quantity<Time>(name, doc).otherwise(Time{seconds});
}
Field factor(std::string_view name, double fallback, std::string_view doc) {
  return number(name, doc).otherwise(fallback);
}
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
           delay("kernel_overhead", 3e-6, "What any kernel takes, without the host's part."),
           delay("quantize_overhead", 8e-6, "What a GEMM of 8 bits or fewer takes on top, to convert its input."),
           delay("wave_time", 2e-6,
                 "What a GEMM loses, for each 1,024 of its depth, to cores that idle in its last wave."),
           factor("tile", 32, "Rows and columns that a GEMM wastes at its edges."),
           factor("pipeline_depth", 64, "Steps of depth that a GEMM spends filling and draining its pipeline."),
           number("knee",
                  "How sharply time turns from memory-bound to compute-bound: 1 adds them, more nears their maximum.")
               .within(Bound::AtLeastOne)
               .otherwise(3),
           efficiency("attention_efficiency", 0.6,
                      "The share of peak FLOP/s that fused attention reaches on long sequences."),
           efficiency("narrow_attention_efficiency", 0.4, "The same for types of 8 bits or fewer."),
           factor("attention_tile", 256, "Keys that each query wastes on masked tiles and set-up."),
           delay("attention_overhead", 10e-6, "What any attention kernel takes."),
           efficiency("decode_efficiency", 0.85, "The share of peak bandwidth that decode attention reaches."),
           efficiency("scale_up_efficiency", 0.78, "The share of a scale-up link's rate that collectives reach."),
           efficiency("in_network_efficiency", 0.78, "The share of that which is left when switches reduce."),
           efficiency("host_efficiency", 0.85, "The same for PCIe and other links inside a node."),
           efficiency("network_efficiency", 0.9, "The same for the network."),
           delay("collective_overhead", 8e-6, "What any collective takes."),
           delay("scale_up_step", 1e-6,
                 "What one step of a collective takes over scale-up or host links, beyond their latency."),
           delay("network_step", 5e-6, "The same over the network."),
           delay("peer_overhead", 0.2e-6, "What a direct exchange takes for each peer."),
           delay(
               "chunk_overhead", 5e-6,
               "What each chunk of a pipelined transfer costs; at the best chunk size, t becomes t + sqrt(t x this)."),
           number("power_exponent", "Power above idle grows as speed to this power; it sets what `power_cap` costs.")
               .within(Bound::AtLeastOne)
               .otherwise(3),
           error("gemm_error", "Mean error on GEMM shapes left out of the fit."),
           error("prefill_error", "Mean error on prefill attention left out of the fit."),
           error("decode_error", "Mean error on decode attention left out of the fit."),
           error("collective_error", "Mean error on collectives left out of the fit."),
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
           whole("max_zero", "The highest ZeRO stage that the search may use.").otherwise(3),
           share("tp_overlap", 0.5, "The share of tensor-parallel traffic that runs beside compute."),
           share("cp_overlap", 0.9, "The same for context-parallel traffic, beside attention."),
           share("ep_overlap", 0.2, "The same for the experts' all-to-all."),
           share("dp_overlap", 0.9, "The same for gradients and weights."),
           share("pp_overlap", 1, "The share of a pipeline send that its sender does not wait for."),
           share("overlap_cost", 0.15, "Compute time lost for each second of traffic beside it."),
           number("gemm_speed", "Its linear layers' speed against the calibration's.").positive().otherwise(1),
           number("narrow_speed", "Further, for types of 8 bits or fewer.").positive().otherwise(1),
           number("expert_speed", "Further, for experts.").positive().otherwise(1),
           number("attention_speed", "Its attention's speed against the calibration's.").positive().otherwise(1),
           number("collective_speed", "Its collectives' speed against the calibration's.").positive().otherwise(1),
           factor("elementwise_passes", 1.3,
                  "Memory traffic of norms, activations and residuals over that of fully fused kernels."),
           factor("score_passes", 1, "The same for the scores of unfused attention."),
           factor("routing_passes", 1, "The same for sorting tokens to experts and back."),
           share("selective_share", 0,
                 "The share of a layer's GEMMs and stored activations that `selective` also recomputes."),
           delay("layer_overhead", 0.5e-3,
                 "Host time to launch one layer's forward pass, which hides behind the device's."),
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
       }});
}

}  // namespace xhs::inline ir::table
