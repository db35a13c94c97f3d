// A processor's figures, and the price of a kernel on it.
#pragma once

#include "ir/design/hardware.h"
#include "ir/design/software.h"
#include "ir/ops/op.h"
#include "runtime/cost/residuals.h"

namespace xhs::runtime {

/// An estimate of the share of power above idle that memory at full rate takes, at a fixed energy for each byte.
inline constexpr double kStreamingShare = 0.4;

struct Device {
  std::string name;
  std::string platform;
  RatesByDtype rated{};  ///< zero where it has none
  double clock = 1;      ///< the share of those rates that a power cap or a fault leaves
  Bytes capacity;
  Bandwidth bandwidth;
  Time latency;  ///< of its memory; 0 if that is not stated
  std::optional<Count> cores;
  std::optional<Power> power;
  Power idle_power;
  Calibration calibration;

  bool has(Dtype dtype) const { return rated[static_cast<int>(plain_type(dtype))].value > 0; }
  FlopRate peak(Dtype dtype) const { return rated[static_cast<int>(plain_type(dtype))] * clock; }
  std::string dtypes() const;
};

/// An accelerator or a CPU that runs at `speed` of its rates.
Device device_of(const Part& processor, double speed = 1);

using ops::Attention;
using ops::Gemm;

/// The roofline, with its corner rounded: arithmetic and memory traffic overlap, but not perfectly.
Time roofline(Time compute, Time memory, double knee);
/// Libraries divide a long sum among more cores, so the serial part of it grows slowly.
double serial_growth(double depth);

// Where a kernel lies among its calibration's residuals.
GridPlace place_on_grid(const Gemm& gemm);
GridPlace place_on_grid(const Attention& attention);

// `speed` scales the arithmetic rate, as heat or a slower library does. No price beats the device's peak rates.
/// `conversion` scales the cost of converting the input to a low precision.
Time gemm_time(const Device& device, const Gemm& gemm, double speed = 1, double conversion = 1);
/// No GEMMs of so many FLOPs take less, whatever their shapes.
Time least_gemm_time(const Device& device, Flops flops, Dtype dtype, double speed);
Time attention_time(const Device& device, const Attention& attention, double speed = 1);
Time indexing_time(const Device& device, const ops::Indexing& indexing);
Time stream_time(const Device& device, Flops flops, Bytes bytes, Dtype dtype);
/// Memory traffic alone, in `kernels` launches.
Time traffic_time(const Device& device, Bytes bytes, double kernels = 1);

/// The 16-bit type that a device has, if any.
inline Dtype wide_type(const Device& device, Dtype otherwise) {
  return device.has(Dtype::Bf16) ? Dtype::Bf16 : device.has(Dtype::Fp16) ? Dtype::Fp16 : otherwise;
}

}  // namespace xhs::runtime
