// The number formats that kernels compute in and tensors are stored in.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/design/names.h"

namespace xhs::inline ir {

/// The plain types, for which a device has rates, and then those that come with scales.
enum class Dtype : std::uint8_t {
  Fp64,
  Fp32,
  Tf32,
  Bf16,
  Fp16,
  Fp8,
  Fp4,
  Int8,
  Int4,
  Fp8Block,
  Mxfp8,
  Mxfp4,
  Nvfp4,
  Int4G32,
  Int4G64,
  Int4G128,
};
inline constexpr int kPlainDtypes = 9;
inline constexpr std::string_view kDtypeNames[] = {"fp64",  "fp32",     "tf32",     "bf16",      "fp16",  "fp8",
                                                   "fp4",   "int8",     "int4",     "fp8_block", "mxfp8", "mxfp4",
                                                   "nvfp4", "int4_g32", "int4_g64", "int4_g128"};
constexpr Names names_of(Dtype /*tag*/) { return kDtypeNames; }

constexpr Dtype find_dtype(std::string_view name) { return named<Dtype>(name); }
constexpr std::string_view dtype_name(Dtype dtype) { return name_of(dtype); }

/// Values of a plain type, and one scale for each block of a matrix.
struct Format {
  Dtype values;
  double value_bytes;
  int block_inputs = 1;
  int block_outputs = 1;
  double scale_bytes = 0;
};

/// DeepSeek-V3 (2024) for `fp8_block`; the OCP Microscaling Formats 1.0; NVIDIA's NVFP4; and groups of integers with a
/// 16-bit scale, as GPTQ, AWQ and compressed-tensors store them.
inline constexpr Format kFormats[] = {{Dtype::Fp64, 8},
                                      {Dtype::Fp32, 4},
                                      {Dtype::Tf32, 4},
                                      {Dtype::Bf16, 2},
                                      {Dtype::Fp16, 2},
                                      {Dtype::Fp8, 1},
                                      {Dtype::Fp4, 0.5},
                                      {Dtype::Int8, 1},
                                      {Dtype::Int4, 0.5},
                                      {Dtype::Fp8, 1, 128, 128, 4},
                                      {Dtype::Fp8, 1, 32, 1, 1},
                                      {Dtype::Fp4, 0.5, 32, 1, 1},
                                      {Dtype::Fp4, 0.5, 16, 1, 1},
                                      {Dtype::Int4, 0.5, 32, 1, 2},
                                      {Dtype::Int4, 0.5, 64, 1, 2},
                                      {Dtype::Int4, 0.5, 128, 1, 2}};
static_assert(std::size(kFormats) == std::size(kDtypeNames));

constexpr const Format& format_of(Dtype dtype) { return kFormats[static_cast<int>(dtype)]; }
constexpr bool has_scales(Dtype dtype) { return static_cast<int>(dtype) >= kPlainDtypes; }
/// The type whose rate a kernel runs at.
constexpr Dtype plain_type(Dtype dtype) { return format_of(dtype).values; }

/// Of one value, with its share of a scale.
constexpr double bytes_of(Dtype dtype) {
  const Format& format = format_of(dtype);
  if (!has_scales(dtype)) return format.value_bytes;
  return format.value_bytes + format.scale_bytes / (format.block_inputs * format.block_outputs);
}

/// Eight bits or fewer: operands are converted on the way in, and results are 16 bits wide.
constexpr bool low_precision(Dtype dtype) { return dtype >= Dtype::Fp8; }

/// The type of the results of a kernel that computes in `dtype`.
constexpr Dtype result_type(Dtype dtype) { return low_precision(dtype) ? Dtype::Bf16 : dtype; }

/// The type that weights of this type are multiplied in, unless a spec says otherwise. Groups of integers only store
/// weights, which a kernel widens as it reads them.
constexpr Dtype usual_arithmetic(Dtype weights) {
  return has_scales(weights) && plain_type(weights) == Dtype::Int4 ? Dtype::Bf16 : weights;
}

}  // namespace xhs::inline ir
