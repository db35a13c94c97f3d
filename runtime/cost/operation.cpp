#include "runtime/cost/operation.h"

#include "ir/space/fields.h"
#include "ir/support/text.h"

namespace xhs::runtime {
namespace {

Gemm read_gemm(Object& op) {
  return {read<double>(op, "m"), read<double>(op, "n"), read<double>(op, "k"), dtype_of(op)};
}

Attention read_attention(Object& op) {
  const auto size = [&](std::string_view name) { return read<double>(op, name); };
  const double kv_heads = read_optional<double>(op, "kv_heads").value_or(size("heads"));
  if (!is_whole(size("heads") / kv_heads))
    throw Failure(fault_in(op, {}, Code::Range,
                           text("{} query heads cannot share {} key heads equally", size("heads"), kv_heads)));
  return (read<Choice>(op, "phase").name == "decode" ? decode_attention : prefill_attention)(
      size("batch"), size("sequence"), size("heads"), kv_heads, size("head_dim"), dtype_of(op));
}

}  // namespace

Dtype dtype_of(Object& op) { return find_dtype(read<Choice>(op, "dtype").name); }

bool can_run(Object& op, const Device& device) {
  return device.capacity.value > 0 &&
         (device.has(dtype_of(op)) || (op.schema->name == "stream" && read<Flops>(op, "flops").value == 0));
}

Priced price(Object& op, const Device& device) {
  const Calibration& calibration = device.calibration;
  if (op.schema->name == "gemm") {
    const Gemm gemm = read_gemm(op);
    return {gemm_time(device, gemm), gemm.flops(), gemm.bytes(), calibration.gemm_error};
  }
  if (op.schema->name == "attention") {
    const Attention attention = read_attention(op);
    return {attention_time(device, attention), attention.flops(), attention.bytes(),
            attention.decodes() ? calibration.decode_error : calibration.prefill_error};
  }
  const auto flops = read<Flops>(op, "flops");
  const auto bytes = read<Bytes>(op, "bytes");
  return {stream_time(device, flops, bytes, dtype_of(op)), flops, bytes};
}

Bytes operand_bytes(Object& op) {
  return op.schema->name == "gemm"        ? read_gemm(op).bytes()
         : op.schema->name == "attention" ? read_attention(op).bytes()
                                          : Bytes{};
}

}  // namespace xhs::runtime
