// The number formats that kernels compute in and tensors are stored in.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/design/names.h"

namespace xhs::inline ir {

enum class Dtype : std::uint8_t { Fp64, Fp32, Tf32, Bf16, Fp16, Fp8, Fp4, Int8, Int4 };
inline constexpr std::string_view kDtypeNames[] = {"fp64", "fp32", "tf32", "bf16", "fp16",
                                                   "fp8",  "fp4",  "int8", "int4"};
constexpr Names names_of(Dtype /*tag*/) { return kDtypeNames; }

constexpr Dtype find_dtype(std::string_view name) { return named<Dtype>(name); }
constexpr std::string_view dtype_name(Dtype dtype) { return name_of(dtype); }

constexpr double bytes_of(Dtype dtype) {
  constexpr double kBytes[] = {8, 4, 4, 2, 2, 1, 0.5, 1, 0.5};
  return kBytes[static_cast<int>(dtype)];
}

/// Eight bits or fewer: operands are converted on the way in, and results are 16 bits wide.
constexpr bool low_precision(Dtype dtype) { return dtype >= Dtype::Fp8; }

/// The type of the results of a kernel that computes in `dtype`.
constexpr Dtype result_type(Dtype dtype) { return low_precision(dtype) ? Dtype::Bf16 : dtype; }

}  // namespace xhs::inline ir
