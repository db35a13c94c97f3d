// The prices of the kernels that engines write for themselves, by the laws that a device's calibration has for them.
#pragma once

#include "ir/ops/block.h"
#include "runtime/cost/device.h"

namespace xhs::runtime {

/// One layer's routed experts on one rank: finding their rows, their products, and summing their results.
struct ExpertWork {
  double tokens = 0;   ///< among which it finds its rows
  double rows = 0;     ///< of all its experts
  double visited = 0;  ///< experts that have any
  double held = 0;
  double hidden = 0;
  double width = 0;
  double matrices = 3;  ///< of an expert
  Dtype weight_type = Dtype::Bf16;
  Dtype dtype = Dtype::Bf16;

  Flops flops() const { return {2 * matrices * rows * hidden * width}; }
  Bytes bytes() const { return {matrices * visited * hidden * width * bytes_of(weight_type)}; }
};

/// Of a forward block; nothing if it has no experts.
std::optional<ExpertWork> expert_work_of(const ops::Block& block);
bool is_expert_work(const ops::Node& node);

KernelVariant variant_of(const ExpertWork& work);
KernelVariant variant_of(const Attention& latent);
KernelVariant variant_of(const ops::Scan& scan);

/// The library's law for the family, with the nearest types; null if the device has none in that arithmetic.
const KernelLaw* find_law(const Device& device, std::string_view library, const KernelVariant& wanted);
/// What a fit starts from, and what prices a scan that was never measured.
KernelLaw typical_law(KernelFamily family);

// No price beats the device's peak rates.
Time law_time(const Device& device, const KernelLaw& law, const ExpertWork& work);
Time law_time(const Device& device, const KernelLaw& law, const Attention& latent);
Time law_time(const Device& device, const KernelLaw& law, const ops::Scan& scan);

}  // namespace xhs::runtime
