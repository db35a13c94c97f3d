#include "runtime/cost/laws.h"

#include <algorithm>

namespace xhs::runtime {
namespace {

using ops::Purpose;

constexpr double kActivationBytes = 2;

double rounded_up(double size, double unit) { return unit * tolerant_ceil(size / unit); }

/// Round figures between those fitted for the library's devices.
const KernelLaw kTypicalExperts{.overhead = {12e-6},
                                .serial_time = {1e-9},
                                .sort_time = {1.5e-6},
                                .expert_time = {1e-8},
                                .memory_efficiency = 0.9,
                                .compute_efficiency = 0.55,
                                .tile = 32,
                                .knee = 2,
                                .passes = 3,
                                .side_passes = 8};
const KernelLaw kTypicalLatentPrefill{
    .overhead = {14e-6}, .serial_time = {6e-9}, .compute_efficiency = 0.6, .tile = 400, .knee = 2, .passes = 2};
const KernelLaw kTypicalLatentDecode{.overhead = {10e-6},
                                     .serial_time = {3e-6},
                                     .memory_efficiency = 0.75,
                                     .compute_efficiency = 0.7,
                                     .tile = 32,
                                     .knee = 4,
                                     .passes = 2};
const KernelLaw kTypicalScanPrefill{
    .overhead = {18e-6}, .serial_time = {3e-6}, .knee = 2, .passes = 8, .side_passes = 2};
const KernelLaw kTypicalScanDecode{.overhead = {2e-6}, .serial_time = {3e-6}, .memory_efficiency = 0.8, .knee = 2};

}  // namespace

std::optional<ExpertWork> expert_work_of(const ops::Block& block) {
  std::optional<ExpertWork> work;
  double up_width = 0;
  for (const ops::Node& node : block.nodes) {
    const auto* grouped = std::get_if<ops::GroupedGemm>(&node.op);
    if (grouped == nullptr) continue;
    const Gemm& products = grouped->products;
    if (work) {
      work->width = products.k;
      work->matrices = 1 + up_width / products.k;
    } else {
      work = {.tokens = grouped->tokens,
              .rows = products.m * products.batch,
              .visited = products.batch,
              .held = block.tensors[node.inputs[1].tensor].elements / (products.k * products.n),
              .hidden = products.k,
              .weight_type = products.weight_type,
              .dtype = products.dtype};
      up_width = products.n;
    }
  }
  return work;
}

bool is_expert_work(const ops::Node& node) {
  if (std::holds_alternative<ops::GroupedGemm>(node.op)) return true;
  return std::holds_alternative<ops::Elementwise>(node.op) &&
         (node.purpose == Purpose::Routing || node.purpose == Purpose::Expert);
}

KernelVariant variant_of(const ExpertWork& work) { return {KernelFamily::Experts, {}, work.weight_type, work.dtype}; }

KernelVariant variant_of(const Attention& latent) {
  const bool absorbed = latent.form == ops::KeyForm::Absorbed;
  return {absorbed ? KernelFamily::LatentDecode : KernelFamily::LatentPrefill, {}, latent.dtype, latent.dtype};
}

KernelVariant variant_of(const ops::Scan& scan) {
  using enum KernelFamily;
  const bool by_channel = scan.rule == ops::ScanRule::ChannelDelta;
  const KernelFamily decode = by_channel ? ChannelScanDecode : ScanDecode;
  const KernelFamily prefill = by_channel ? ChannelScanPrefill : ScanPrefill;
  return {scan.stepwise ? decode : prefill, {}, scan.state_type, scan.dtype};
}

const KernelLaw* find_law(const Device& device, std::string_view library, const KernelVariant& wanted) {
  if (device.calibration.kernel_laws == nullptr) return nullptr;
  const auto value_bytes = [](Dtype dtype) { return bytes_of(plain_type(dtype)); };
  const auto distance = [&](const KernelVariant& known) {
    return std::tuple(std::abs(value_bytes(known.stored) - value_bytes(wanted.stored)),
                      plain_type(known.stored) != plain_type(wanted.stored), known.stored != wanted.stored,
                      known.arithmetic != wanted.arithmetic);
  };
  const KernelLaw* nearest = nullptr;
  for (const KernelLaw& law : *device.calibration.kernel_laws) {
    const KernelVariant& known = law.variant;
    if (known.family != wanted.family || known.library != library ||
        value_bytes(known.arithmetic) != value_bytes(wanted.arithmetic))
      continue;
    if (nearest == nullptr || distance(known) < distance(nearest->variant)) nearest = &law;
  }
  return nearest;
}

KernelLaw typical_law(KernelFamily family) {
  switch (family) {
    case KernelFamily::Experts: return kTypicalExperts;
    case KernelFamily::LatentPrefill: return kTypicalLatentPrefill;
    case KernelFamily::LatentDecode: return kTypicalLatentDecode;
    case KernelFamily::ScanPrefill:
    case KernelFamily::ChannelScanPrefill: return kTypicalScanPrefill;
    default: return kTypicalScanDecode;
  }
}

/// Each expert's rows are padded to tiles, and so is its width. One core works through the whole depth of each product.
Time law_time(const Device& device, const KernelLaw& law, const ExpertWork& work) {
  constexpr double kWidthTile = 128;
  ExpertWork padded = work;
  padded.width = rounded_up(work.width, kWidthTile);
  padded.rows += law.tile * work.visited;
  const Time products = roofline(padded.flops() / (device.peak(work.dtype) * law.compute_efficiency),
                                 padded.bytes() / (device.bandwidth * law.memory_efficiency), law.knee);
  const Bytes own_rows{work.rows * (work.hidden + padded.width) * kActivationBytes};
  const Bytes all_tokens{work.tokens * work.hidden * kActivationBytes};
  const Time setting_up = law.overhead + law.sort_time * std::log2(1 + work.tokens) + law.expert_time * work.held;
  return setting_up + law.serial_time * (work.hidden + padded.width) + products +
         (law.passes * own_rows + law.side_passes * all_tokens) / device.bandwidth;
}

Time law_time(const Device& device, const KernelLaw& law, const Attention& latent) {
  const FlopRate rate = device.peak(latent.dtype) * law.compute_efficiency;
  if (latent.form == ops::KeyForm::Expanded) {  // one core works through the longest row, of twice the mean keys
    const Time busy = roofline(latent.flops() * (1 + law.tile / latent.keys) / rate,
                               std::max(1.0, law.passes) * latent.bytes() / device.bandwidth, law.knee);
    return law.overhead + law.serial_time * 2 * latent.keys + busy;
  }
  // The heads are the rows of its products, so a few take as long as a tile of them.
  const Bytes cache{latent.batch * latent.stored_keys * latent.key_dim * bytes_of(latent.dtype)};
  const Time busy = roofline(latent.flops() * std::max(1.0, law.tile / latent.heads) / rate,
                             cache / (device.bandwidth * law.memory_efficiency), law.knee);
  const Time queries = std::max(1.0, law.passes) * (latent.bytes() - cache) / device.bandwidth;
  return law.overhead + law.serial_time * serial_growth(latent.keys) + busy + queries;
}

/// A sequence's chunks follow each other, and each goes to memory between the kernels that work on it (Yang et al.,
/// 2024).
Time law_time(const Device& device, const KernelLaw& law, const ops::Scan& scan) {
  constexpr double kChunk = 64;
  Time busy;
  if (scan.stepwise) {
    busy = roofline(law.serial_time * scan.length, scan.bytes() / (device.bandwidth * law.memory_efficiency), law.knee);
  } else {
    ops::Scan padded = scan;
    padded.length = rounded_up(scan.length, kChunk);
    if (scan.value_dim > 1) padded.key_heads = scan.heads;  // each head works on a copy of its keys
    const Bytes traffic = law.passes * padded.token_bytes() + law.side_passes * scan.state_bytes();
    busy = scan.passes() * roofline(law.serial_time * (padded.length / kChunk), traffic / device.bandwidth, law.knee);
  }
  return law.overhead + std::max({busy, scan.flops() / device.peak(scan.dtype), scan.bytes() / device.bandwidth});
}

}  // namespace xhs::runtime
