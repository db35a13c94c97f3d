// Calibrations and software profiles as plain numbers. Each member is the field of the same name in
// ir/space/tables/efficiencies.cpp, which says what it means; times are in seconds and sizes in bytes.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "ir/space/object.h"
#include "runtime/cost/residuals.h"

namespace xhs::runtime {

/// As it is made, it means peak rates and no overheads.
struct Calibration {
  std::string name = "none";
  bool ideal = true;
  bool rings_and_trees = false;
  Residuals gemm_residuals;
  Residuals prefill_residuals;
  Residuals decode_residuals;
  double matrix_efficiency = 1;
  double narrow_efficiency = 1;
  double memory_efficiency = 1;
  double sustained = 1;
  double kernel_overhead = 0;
  double quantize_overhead = 0;
  double quantize_passes = 0;
  double wave_time = 0;
  double tile = 0;
  double pipeline_depth = 0;
  double knee = 0;  ///< 0 for a sharp one
  double attention_efficiency = 1;
  double narrow_attention_efficiency = 1;
  double softmax_share = 0;
  double attention_tile = 0;
  double attention_overhead = 0;
  double key_time = 0;
  double decode_efficiency = 1;
  double decode_overhead = 0;
  double split_time = 0;
  double decode_tile = 0;
  double ungrouped_key_time = 0;
  double narrow_key_time = 0;
  double scale_up_efficiency = 1;
  double in_network_efficiency = 1;
  double host_efficiency = 1;
  double network_efficiency = 1;
  double all_to_all_efficiency = 1;
  double network_all_to_all_efficiency = 1;
  double network_send_efficiency = 1;
  double host_crowding = 0;
  double local_copy = 0;
  double collective_overhead = 0;
  double in_network_overhead = 0;
  double scale_up_step = 0;
  double network_step = 0;
  double peer_overhead = 0;
  double network_peer_overhead = 0;
  double ramp_time = 0;
  double ramp_slope = 0;
  double network_ramp_time = 0;
  double network_ramp_slope = 0;
  double ramp_step = 0;
  double network_ramp_step = 0;
  double direct_ramp_time = 0;
  double direct_ramp_slope = 0;
  double ring_coupling = 0;
  double power_exponent = 3;
  double gemm_error = -1;  ///< the errors are negative where none was measured
  double prefill_error = -1;
  double decode_error = -1;
  double collective_error = -1;
  double network_error = -1;
};

struct Software {
  std::string name;
  bool flash_attention = true;
  bool sequence_parallel = true;
  bool context_parallel = true;
  bool interleaving = true;
  bool zero_bubble = false;
  bool merges_copies = false;
  bool narrow_activations = false;
  bool chunked_prefill = true;
  bool reserves_cache = false;
  bool prefix_caching = true;
  bool peer_to_peer = false;
  double max_zero = 3;
  double spare_stages = 0;
  double tp_overlap = 0;
  double cp_overlap = 0;
  double ep_overlap = 0;
  double dp_overlap = 0;
  double pp_overlap = 0;
  double overlap_cost = 0;
  double gemm_speed = 1;
  double narrow_speed = 1;
  double expert_speed = 1;
  double attention_speed = 1;
  double attention_ceiling = -1;  ///< negative for none
  double collective_speed = 1;
  double elementwise_passes = 1;
  double quantize_share = 1;
  double score_passes = 1;
  double routing_passes = 1;
  double selective_share = 0;
  double layer_overhead = 0;
  double routing_overhead = 0;
  double step_overhead = 0;
  double gradient_bytes = 0;
  double reduce_bytes = 0;
  double optimizer_bytes = 0;
  double logit_bytes = 0;
  double activation_factor = 1;
  double fragmentation = 0;
  double workspace = 0;
  double step_error = -1;
  double moe_error = -1;
  double memory_error = -1;

  double token_budget = 0;
  double most_requests = 0;
  double block_tokens = 0;
  double usable_memory = 1;
  double memory_speed = 1;
  double decode_speed = 1;
  double grouping_cost = 0;
  double collective_latency = 1;
  double iteration_overhead = 0;
  double launch_overhead = 0;
  double request_overhead = 0;
  double tpot_error = -1;
  double throughput_error = -1;
  double moe_serving_error = -1;
};

template <class Profile>
struct Figure {
  std::string_view name;
  double Profile::* member;
};
std::span<const Figure<Calibration>> calibration_figures();
std::span<const Figure<Software>> software_figures();
struct SoftwareFlag {
  std::string_view name;
  bool Software::* member;
};
std::span<const SoftwareFlag> software_flags();

/// Null gives the generic one.
Calibration read_calibration(Object* declaration);
Software read_software(Object* declaration);

/// The generic framework for a device with `calibration = none`: it can do the same, at no overhead.
Software ideal_software();

}  // namespace xhs::runtime
