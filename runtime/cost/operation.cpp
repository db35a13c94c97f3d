#include "runtime/cost/operation.h"

namespace xhs::runtime {

ops::Op lower(const KernelCall& call) {
  if (const auto* gemm = std::get_if<GemmCall>(&call))
    return Gemm{real(gemm->m), real(gemm->n), real(gemm->k), gemm->dtype};
  if (const auto* stream = std::get_if<StreamCall>(&call))
    return ops::Elementwise{.traffic = stream->bytes, .arithmetic = stream->flops, .dtype = stream->dtype};
  const auto& attention = std::get<AttentionCall>(call);
  const auto make = attention.phase == AttentionPhase::Decode ? ops::decode_attention : ops::prefill_attention;
  return make(real(attention.batch), real(attention.sequence), real(attention.heads), real(attention.kv_heads),
              real(attention.head_dim), attention.dtype);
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
