// A processor's figures, and the price of a kernel on it.
#pragma once

#include <array>

#include "ir/design/dtype.h"
#include "ir/design/software.h"
#include "ir/space/object.h"
#include "runtime/cost/residuals.h"

namespace xhs::runtime {

struct Device {
  std::string name;
  std::array<FlopRate, 9> rated{};  ///< by dtype; zero where it has none
  double clock = 1;                 ///< the share of those rates that a power cap or a fault leaves
  Bytes capacity;
  Bandwidth bandwidth;
  std::optional<Power> power;
  Power idle_power;
  Calibration calibration;

  bool has(Dtype dtype) const { return rated[static_cast<int>(dtype)].value > 0; }
  FlopRate peak(Dtype dtype) const { return rated[static_cast<int>(dtype)] * clock; }
  std::string dtypes() const;
};

/// An accelerator or a CPU that runs at `speed` of its rates.
Device read_device(Object& processor, double speed = 1);

/// `batch` products of an m x k by a k x n matrix, in one launch.
struct Gemm {
  double m = 0;
  double n = 0;
  double k = 0;
  Dtype dtype = Dtype::Bf16;
  double batch = 1;
  double conversion = 1;  ///< scales the cost of converting the input to a narrow type

  double stored = 1;  ///< the width of the second matrix in memory, over that of `dtype`

  Flops flops() const { return {2 * m * n * k * batch}; }
  Bytes bytes() const {
    return {batch *
            ((m * k + k * n * stored) * bytes_of(dtype) + m * n * (low_precision(dtype) ? 2 : bytes_of(dtype)))};
  }
};

/// Fused attention: each of `queries` in each of `batch` sequences sees `keys` keys on average.
struct Attention {
  double batch = 0;
  double queries = 0;
  double keys = 0;
  double stored_keys = 0;  ///< that it reads, for one sequence
  double heads = 0;
  double kv_heads = 0;
  double key_dim = 0;
  double value_dim = 0;
  Dtype dtype = Dtype::Bf16;

  bool decodes() const { return queries == 1; }
  Flops flops() const { return {2 * batch * heads * queries * keys * (key_dim + value_dim)}; }
  Bytes bytes() const {
    return {
        batch * (key_dim + value_dim) *
        (stored_keys * kv_heads * bytes_of(dtype) + queries * heads * (low_precision(dtype) ? 2 : bytes_of(dtype)))};
  }
};

/// Causal attention over whole sequences, or one new token against a cache of `sequence`.
Attention prefill_attention(double batch, double sequence, double heads, double kv_heads, double head_dim, Dtype dtype);
Attention decode_attention(double batch, double sequence, double heads, double kv_heads, double head_dim, Dtype dtype);

// Where a kernel lies among its calibration's residuals.
GridPlace place_on_grid(const Gemm& gemm);
GridPlace place_on_grid(const Attention& attention);

// `speed` scales the arithmetic rate, as heat or a slower library does. No price beats the device's peak rates.
Time gemm_time(const Device& device, const Gemm& gemm, double speed = 1);
/// No GEMMs of so many FLOPs take less, whatever their shapes.
Time least_gemm_time(const Device& device, Flops flops, Dtype dtype, double speed);
Time attention_time(const Device& device, const Attention& attention, double speed = 1);
Time stream_time(const Device& device, Flops flops, Bytes bytes, Dtype dtype);
/// Memory traffic alone, in `kernels` launches.
Time traffic_time(const Device& device, Bytes bytes, double kernels = 1);

/// The 16-bit type that a device has, if any.
inline Dtype wide_type(const Device& device, Dtype otherwise) {
  return device.has(Dtype::Bf16) ? Dtype::Bf16 : device.has(Dtype::Fp16) ? Dtype::Fp16 : otherwise;
}

}  // namespace xhs::runtime
