// The time of a kernel that each engine writes for itself, on one device. runtime/cost/laws.cpp has the formulas.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/design/dtype.h"
#include "ir/support/quantity.h"

namespace xhs::inline ir {

enum class KernelFamily : std::uint8_t {
  Experts,
  LatentPrefill,
  LatentDecode,
  ScanPrefill,
  ScanDecode,
  ChannelScanPrefill,
  ChannelScanDecode
};
inline constexpr std::string_view kKernelFamilyNames[] = {
    "experts",     "mla_prefill",          "mla_decode",         "scan_prefill",
    "scan_decode", "channel_scan_prefill", "channel_scan_decode"};
constexpr Names names_of(KernelFamily /*tag*/) { return kKernelFamilyNames; }

/// Which kernel a law is about.
struct KernelVariant {
  KernelFamily family = KernelFamily::Experts;
  std::string library;
  Dtype stored = Dtype::Bf16;  ///< of its weights, its cache or its state
  Dtype arithmetic = Dtype::Bf16;

  friend auto operator<=>(const KernelVariant&, const KernelVariant&) = default;
};

struct KernelLaw {
  KernelVariant variant;
  Time overhead;
  Time serial_time;  ///< for each step that no other core can help with
  Time sort_time;    ///< for each doubling of the tokens that it sorts
  Time expert_time;  ///< to set up the product of each expert that it holds
  double memory_efficiency = 1;
  double compute_efficiency = 1;
  double tile = 0;  ///< the rows or keys that it pads by
  double knee = 1;
  double passes = 0;       ///< over its activations
  double side_passes = 0;  ///< over all the tokens that it routes, or over its states
};

/// Null for none.
using KernelLaws = std::shared_ptr<const std::vector<KernelLaw>>;

}  // namespace xhs::inline ir
