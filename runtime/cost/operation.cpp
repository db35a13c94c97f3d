#include "runtime/cost/operation.h"

#include "ir/space/fields.h"
#include "ir/support/text.h"

namespace xhs::runtime {
namespace {

Dtype read_dtype(Object& op) { return find_dtype(read<Choice>(op, "dtype").name); }

Attention read_attention(Object& op) {
  const auto size = [&](std::string_view name) { return read<double>(op, name); };
  const double kv_heads = read_optional<double>(op, "kv_heads").value_or(size("heads"));
  if (!is_whole(size("heads") / kv_heads))
    throw Failure(fault_in(op, {}, Code::Range,
                           text("{} query heads cannot share {} key heads equally", size("heads"), kv_heads)));
  return (read<Choice>(op, "phase").name == "decode" ? ops::decode_attention : ops::prefill_attention)(
      size("batch"), size("sequence"), size("heads"), kv_heads, size("head_dim"), read_dtype(op));
}

}  // namespace

ops::Op read_op(Object& op) {
  if (op.schema->name == "gemm")
    return Gemm{read<double>(op, "m"), read<double>(op, "n"), read<double>(op, "k"), read_dtype(op)};
  if (op.schema->name == "attention") return read_attention(op);
  return ops::Elementwise{
      .traffic = read<Bytes>(op, "bytes"), .arithmetic = read<Flops>(op, "flops"), .dtype = read_dtype(op)};
}

Dtype dtype_of(const ops::Op& op) {
  if (const Gemm* products = ops::products_of(op)) return products->dtype;
  if (const auto* attention = std::get_if<Attention>(&op)) return attention->dtype;
  return std::get<ops::Elementwise>(op).dtype;
}

bool does_arithmetic(const ops::Op& op) { return ops::flops_of(op).value > 0; }

bool can_run(const ops::Op& op, const Device& device) {
  return device.capacity.value > 0 && (!does_arithmetic(op) || device.has(dtype_of(op)));
}

Time op_time(const Device& device, const ops::Op& op) {
  if (const Gemm* products = ops::products_of(op)) return gemm_time(device, *products);
  if (const auto* attention = std::get_if<Attention>(&op)) return attention_time(device, *attention);
  if (const auto* timed = std::get_if<ops::Timed>(&op)) return timed->duration;
  const auto* stream = std::get_if<ops::Elementwise>(&op);
  if (stream == nullptr) return {};
  const Time further_launches = traffic_time(device, {}, stream->launches - 1);
  return stream_time(device, stream->arithmetic, stream->traffic, stream->dtype) + further_launches;
}

Bytes operand_bytes(const ops::Op& op) {
  return std::holds_alternative<ops::Elementwise>(op) ? Bytes{} : ops::memory_traffic_of(op);
}

}  // namespace xhs::runtime
