#include "runtime/cost/figures.h"

#include "ir/space/fields.h"

namespace xhs::runtime {
namespace {

constexpr Figure<Calibration> kCalibration[] = {
    {"matrix_efficiency", &Calibration::matrix_efficiency},
    {"narrow_efficiency", &Calibration::narrow_efficiency},
    {"memory_efficiency", &Calibration::memory_efficiency},
    {"sustained", &Calibration::sustained},
    {"kernel_overhead", &Calibration::kernel_overhead},
    {"quantize_overhead", &Calibration::quantize_overhead},
    {"quantize_passes", &Calibration::quantize_passes},
    {"wave_time", &Calibration::wave_time},
    {"tile", &Calibration::tile},
    {"pipeline_depth", &Calibration::pipeline_depth},
    {"knee", &Calibration::knee},
    {"attention_efficiency", &Calibration::attention_efficiency},
    {"narrow_attention_efficiency", &Calibration::narrow_attention_efficiency},
    {"softmax_share", &Calibration::softmax_share},
    {"attention_tile", &Calibration::attention_tile},
    {"attention_overhead", &Calibration::attention_overhead},
    {"key_time", &Calibration::key_time},
    {"decode_efficiency", &Calibration::decode_efficiency},
    {"decode_overhead", &Calibration::decode_overhead},
    {"split_time", &Calibration::split_time},
    {"decode_tile", &Calibration::decode_tile},
    {"ungrouped_key_time", &Calibration::ungrouped_key_time},
    {"narrow_key_time", &Calibration::narrow_key_time},
    {"scale_up_efficiency", &Calibration::scale_up_efficiency},
    {"in_network_efficiency", &Calibration::in_network_efficiency},
    {"host_efficiency", &Calibration::host_efficiency},
    {"network_efficiency", &Calibration::network_efficiency},
    {"all_to_all_efficiency", &Calibration::all_to_all_efficiency},
    {"network_all_to_all_efficiency", &Calibration::network_all_to_all_efficiency},
    {"network_send_efficiency", &Calibration::network_send_efficiency},
    {"host_crowding", &Calibration::host_crowding},
    {"local_copy", &Calibration::local_copy},
    {"collective_overhead", &Calibration::collective_overhead},
    {"in_network_overhead", &Calibration::in_network_overhead},
    {"scale_up_step", &Calibration::scale_up_step},
    {"network_step", &Calibration::network_step},
    {"peer_overhead", &Calibration::peer_overhead},
    {"network_peer_overhead", &Calibration::network_peer_overhead},
    {"ramp_time", &Calibration::ramp_time},
    {"ramp_slope", &Calibration::ramp_slope},
    {"network_ramp_time", &Calibration::network_ramp_time},
    {"network_ramp_slope", &Calibration::network_ramp_slope},
    {"ramp_step", &Calibration::ramp_step},
    {"network_ramp_step", &Calibration::network_ramp_step},
    {"direct_ramp_time", &Calibration::direct_ramp_time},
    {"direct_ramp_slope", &Calibration::direct_ramp_slope},
    {"ring_coupling", &Calibration::ring_coupling},
    {"power_exponent", &Calibration::power_exponent},
    {"gemm_error", &Calibration::gemm_error},
    {"prefill_error", &Calibration::prefill_error},
    {"decode_error", &Calibration::decode_error},
    {"collective_error", &Calibration::collective_error},
    {"network_error", &Calibration::network_error},
};

constexpr Figure<Software> kSoftware[] = {
    {"max_zero", &Software::max_zero},
    {"spare_stages", &Software::spare_stages},
    {"tp_overlap", &Software::tp_overlap},
    {"cp_overlap", &Software::cp_overlap},
    {"ep_overlap", &Software::ep_overlap},
    {"dp_overlap", &Software::dp_overlap},
    {"pp_overlap", &Software::pp_overlap},
    {"overlap_cost", &Software::overlap_cost},
    {"gemm_speed", &Software::gemm_speed},
    {"narrow_speed", &Software::narrow_speed},
    {"expert_speed", &Software::expert_speed},
    {"attention_speed", &Software::attention_speed},
    {"attention_ceiling", &Software::attention_ceiling},
    {"collective_speed", &Software::collective_speed},
    {"elementwise_passes", &Software::elementwise_passes},
    {"quantize_share", &Software::quantize_share},
    {"score_passes", &Software::score_passes},
    {"routing_passes", &Software::routing_passes},
    {"selective_share", &Software::selective_share},
    {"layer_overhead", &Software::layer_overhead},
    {"routing_overhead", &Software::routing_overhead},
    {"step_overhead", &Software::step_overhead},
    {"gradient_bytes", &Software::gradient_bytes},
    {"reduce_bytes", &Software::reduce_bytes},
    {"optimizer_bytes", &Software::optimizer_bytes},
    {"logit_bytes", &Software::logit_bytes},
    {"activation_factor", &Software::activation_factor},
    {"fragmentation", &Software::fragmentation},
    {"workspace", &Software::workspace},
    {"step_error", &Software::step_error},
    {"moe_error", &Software::moe_error},
    {"memory_error", &Software::memory_error},
    {"token_budget", &Software::token_budget},
    {"most_requests", &Software::most_requests},
    {"block_tokens", &Software::block_tokens},
    {"usable_memory", &Software::usable_memory},
    {"memory_speed", &Software::memory_speed},
    {"decode_speed", &Software::decode_speed},
    {"launch_overhead", &Software::launch_overhead},
    {"grouping_cost", &Software::grouping_cost},
    {"collective_latency", &Software::collective_latency},
    {"iteration_overhead", &Software::iteration_overhead},
    {"request_overhead", &Software::request_overhead},
    {"tpot_error", &Software::tpot_error},
    {"throughput_error", &Software::throughput_error},
    {"moe_serving_error", &Software::moe_serving_error},
};

constexpr SoftwareFlag kFlags[] = {
    {"flash_attention", &Software::flash_attention},
    {"sequence_parallel", &Software::sequence_parallel},
    {"context_parallel", &Software::context_parallel},
    {"interleaving", &Software::interleaving},
    {"zero_bubble", &Software::zero_bubble},
    {"merges_copies", &Software::merges_copies},
    {"narrow_activations", &Software::narrow_activations},
    {"chunked_prefill", &Software::chunked_prefill},
    {"reserves_cache", &Software::reserves_cache},
    {"prefix_caching", &Software::prefix_caching},
    {"peer_to_peer", &Software::peer_to_peer},
};

Value field(Object* declaration, Kind kind, std::string_view name) {
  return declaration != nullptr ? read<Value>(*declaration, name) : schema_of(kind)->find(name)->fallback;
}

template <class Profile>
Profile read_profile(Object* declaration, Kind kind, std::span<const Figure<Profile>> figures) {
  Profile profile{declaration != nullptr ? declaration->name() : "generic"};
  for (const Figure<Profile>& figure : figures) {
    if (const Value value = field(declaration, kind, figure.name); !value.none())
      profile.*figure.member = value.number()->value;
  }
  return profile;
}

}  // namespace

std::span<const Figure<Calibration>> calibration_figures() { return kCalibration; }
std::span<const Figure<Software>> software_figures() { return kSoftware; }
std::span<const SoftwareFlag> software_flags() { return kFlags; }

Calibration read_calibration(Object* declaration) {
  Calibration calibration = read_profile(declaration, Kind::Calibration, calibration_figures());
  calibration.ideal = false;
  if (declaration == nullptr) return calibration;
  calibration.rings_and_trees = read<bool>(*declaration, "rings_and_trees");
  calibration.gemm_residuals = read_residuals(*declaration, "gemm_residuals", kGemmGrid);
  calibration.prefill_residuals = read_residuals(*declaration, "prefill_residuals", kPrefillGrid);
  calibration.decode_residuals = read_residuals(*declaration, "decode_residuals", kDecodeGrid);
  return calibration;
}

Software read_software(Object* declaration) {
  Software software = read_profile(declaration, Kind::Software, software_figures());
  for (const SoftwareFlag& flag : kFlags)
    software.*flag.member = *field(declaration, Kind::Software, flag.name).boolean();
  return software;
}

Software ideal_software() {
  Software software = read_software(nullptr);
  software.overlap_cost = software.layer_overhead = software.routing_overhead = software.step_overhead = 0;
  software.iteration_overhead = software.launch_overhead = software.request_overhead = software.grouping_cost = 0;
  software.collective_latency = 1;
  software.elementwise_passes = software.score_passes = software.routing_passes = 1;
  software.gemm_speed = software.narrow_speed = software.expert_speed = software.attention_speed =
      software.collective_speed = 1;
  return software;
}

}  // namespace xhs::runtime
