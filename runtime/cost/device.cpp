#include "runtime/cost/device.h"

#include <algorithm>

#include "ir/support/units.h"

namespace xhs::runtime {
namespace {

constexpr double kIdleShare = 0.15;

FlopRate matrix_rate(const Device& device, Dtype dtype, double speed) {
  return device.peak(dtype) * std::min(1.0, speed * (low_precision(dtype) ? device.calibration.narrow_efficiency
                                                                          : device.calibration.matrix_efficiency));
}

template <class Kernel>
Time corrected(Time time, const Residuals& residuals, const Device& device, const Kernel& kernel) {
  if (residuals != nullptr) time = time * interpolate(*residuals, place_on_grid(kernel));
  return std::max({time, kernel.flops() / device.peak(kernel.dtype), kernel.bytes() / device.bandwidth});
}

}  // namespace

Time roofline(Time compute, Time memory, double knee) {
  const auto [less, more] = std::minmax(compute.value, memory.value);
  return {knee == 0 || less == 0 ? more : more * std::pow(1 + std::pow(less / more, knee), 1 / knee)};
}

double serial_growth(double depth) { return std::pow(depth / 1024, 0.4); }

std::string Device::dtypes() const {
  std::vector<std::string> names;
  for (const std::string_view dtype : Names(kDtypeNames).first(kPlainDtypes)) {
    if (has(find_dtype(dtype))) names.emplace_back(dtype);
  }
  return names.empty() ? "no `flops` at all" : join(names, ", ", " and ");
}

Device device_of(const Part& processor, double speed) {
  Device device{.name = processor.name,
                .platform = processor.platform,
                .rated = processor.flops,
                .clock = speed,
                .power = processor.power,
                .idle_power = processor.idle_power.value_or(processor.power.value_or(Power{}) * kIdleShare),
                .calibration = processor.calibration};
  if (processor.memory != nullptr) {
    device.capacity = processor.memory->capacity;
    device.bandwidth = processor.memory->bandwidth * speed;
    device.latency = processor.memory->latency;
  }
  device.cores = processor.cores;
  // A kernel is launched out to the furthest die, and its end is reported back.
  if (!processor.dies.empty() && processor.packaging && !device.calibration.ideal)
    device.calibration.kernel_overhead +=
        2 * real(floorplan_of(processor).longest_way()) * processor.packaging->link_latency;
  if (device.power && device.idle_power > *device.power) {
    throw Failure(fault_in(
        {processor, processor.idle_power}, Code::Range,
        text("`idle_power` is {}, more than the `power` of {}", show(device.idle_power), show(*device.power))));
  }

  const std::optional<Power>& cap = processor.power_cap;
  if (cap && !device.power)
    throw Failure(fault_in({processor, cap}, Code::MissingField, "`power_cap` needs a `power` to throttle from"));
  if (!cap || *cap >= *device.power) return device;
  if (*cap <= device.idle_power) {
    throw Failure(fault_in(
        {processor, cap}, Code::Range,
        text("`power_cap` is {}, but `{}` draws {} when idle", show(*cap), device.name, show(device.idle_power))));
  }
  // Dynamic power goes as frequency times voltage squared, and voltage follows frequency.
  const double left = (*cap - device.idle_power) / (*device.power - device.idle_power);
  device.clock *= std::pow(left, 1 / device.calibration.power_exponent);
  device.bandwidth = device.bandwidth * std::min(1.0, left / kStreamingShare);
  device.power = cap;
  return device;
}

GridPlace place_on_grid(const Gemm& gemm) {
  return locate(kGemmGrid, low_precision(gemm.dtype) ? 1 : 0, {gemm.m * gemm.batch, gemm.n, gemm.k});
}

GridPlace place_on_grid(const Attention& attention) {
  const int variant = low_precision(attention.dtype) ? 1 : 0;
  if (!attention.decodes())
    return locate(kPrefillGrid, variant, {attention.batch * attention.heads, 2 * attention.keys});
  return locate(kDecodeGrid, variant + (attention.heads == attention.kv_heads ? 2 : 0),
                {attention.batch * attention.kv_heads, attention.keys});
}

Time gemm_time(const Device& device, const Gemm& gemm, double speed, double conversion) {
  const Calibration& c = device.calibration;
  const Flops padded{2 * (gemm.m + c.tile) * (gemm.n + c.tile) * (gemm.k + c.pipeline_depth) * gemm.batch};
  const Bandwidth bandwidth = device.bandwidth * c.memory_efficiency;
  Time time = c.kernel_overhead + c.wave_time * serial_growth(gemm.k) +
              roofline(padded / matrix_rate(device, gemm.dtype, speed), gemm.bytes() / bandwidth, c.knee);
  if (low_precision(gemm.dtype)) {
    const Bytes converted{gemm.m * gemm.k * gemm.batch * (2 + bytes_of(gemm.dtype)) * c.quantize_passes};
    time += conversion * (c.quantize_overhead + converted / bandwidth);
  }
  return corrected(time, c.gemm_residuals, device, gemm);
}

Time least_gemm_time(const Device& device, Flops flops, Dtype dtype, double speed) {
  const Residuals& residuals = device.calibration.gemm_residuals;
  return flops / matrix_rate(device, dtype, speed) *
         (residuals != nullptr ? std::exp(std::ranges::min(*residuals)) : 1);
}

Time attention_time(const Device& device, const Attention& attention, double speed) {
  constexpr double kUsualWidth = 256;  // of a key and a value together
  const Calibration& c = device.calibration;
  const bool eight_bit = low_precision(attention.dtype);
  const double efficiency = std::min(1.0, speed * (eight_bit ? c.narrow_attention_efficiency : c.attention_efficiency));
  const double softmax = 1 + c.softmax_share * (kUsualWidth / (attention.key_dim + attention.value_dim) - 1);
  const Time compute = attention.flops() * softmax * (1 + c.attention_tile / attention.keys) /
                       (device.peak(attention.dtype) * efficiency);
  if (!attention.decodes()) {
    const Time busy = roofline(compute, attention.bytes() / (device.bandwidth * c.memory_efficiency), c.knee);
    return corrected(c.attention_overhead + c.key_time * 2 * attention.keys + busy, c.prefill_residuals, device,
                     attention);
  }
  const Time busy = roofline(compute * (1 + c.decode_tile * attention.kv_heads / attention.heads),
                             attention.bytes() / (device.bandwidth * c.decode_efficiency), c.knee);
  const Time each_key = std::max(eight_bit ? c.narrow_key_time : Time{},
                                 attention.heads == attention.kv_heads ? c.ungrouped_key_time : Time{});
  const Time time = c.decode_overhead + c.split_time * serial_growth(attention.keys) +
                    roofline(busy, each_key * attention.keys, c.knee);
  return corrected(time, c.decode_residuals, device, attention);
}

/// It scores as attention does without a softmax, and a second kernel chooses.
Time indexing_time(const Device& device, const ops::Indexing& indexing) {
  const Calibration& c = device.calibration;
  const double efficiency = low_precision(indexing.dtype) ? c.narrow_efficiency : c.matrix_efficiency;
  return c.decode_overhead + c.kernel_overhead + c.split_time * serial_growth(indexing.keys) +
         roofline(indexing.flops() / (device.peak(indexing.dtype) * efficiency),
                  indexing.bytes() / (device.bandwidth * c.decode_efficiency), c.knee);
}

Time stream_time(const Device& device, Flops flops, Bytes bytes, Dtype dtype) {
  const Time compute = flops.value > 0 ? flops / matrix_rate(device, dtype, 1) : Time{};
  return device.calibration.kernel_overhead +
         roofline(compute, traffic_time(device, bytes, 0), device.calibration.knee);
}

Time traffic_time(const Device& device, Bytes bytes, double kernels) {
  return device.calibration.kernel_overhead * kernels +
         bytes / (device.bandwidth * device.calibration.memory_efficiency);
}

}  // namespace xhs::runtime
