// The attributes of each operator, named once for the printer, the reader and the verifier.
#pragma once

#include "ir/design/names.h"
#include "ir/ops/block.h"

namespace xhs::ops {

inline constexpr std::string_view kOpNames[] = {"gemm",        "grouped_gemm", "attention", "indexing", "scan",
                                                "elementwise", "collective",   "send",      "timed"};
static_assert(std::size(kOpNames) == std::variant_size_v<Op>);

constexpr Names names_of(Axis) { return kAxisNames; }
constexpr Names names_of(KeyForm) { return kKeyFormNames; }
constexpr Names names_of(ScanRule) { return kScanRuleNames; }
constexpr Names names_of(Layout) { return kLayoutNames; }
constexpr Names names_of(Purpose) { return kPurposeNames; }
constexpr Names names_of(Phase) { return kPhaseNames; }
constexpr Names names_of(Tensor::Kind) { return Tensor::kKindNames; }
inline constexpr std::string_view kTruthNames[] = {"false", "true"};
constexpr Names names_of(bool) { return kTruthNames; }

/// Calls `visit(name, member)` for each attribute. A member is a double, or has names.
template <class Visit>
void for_each_attribute(Op& op, Visit visit) {
  const auto products = [&](Gemm& gemm) {
    visit("m", gemm.m);
    visit("n", gemm.n);
    visit("k", gemm.k);
    visit("batch", gemm.batch);
    visit("dtype", gemm.dtype);
    visit("weights", gemm.weight_type);
  };
  std::visit(Match{products,
                   [&](GroupedGemm& grouped) {
                     products(grouped.products);
                     visit("tokens", grouped.tokens);
                   },
                   [&](Attention& attention) {
                     visit("batch", attention.batch);
                     visit("queries", attention.queries);
                     visit("keys", attention.keys);
                     visit("stored_keys", attention.stored_keys);
                     visit("heads", attention.heads);
                     visit("kv_heads", attention.kv_heads);
                     visit("key_dim", attention.key_dim);
                     visit("value_dim", attention.value_dim);
                     visit("dtype", attention.dtype);
                     visit("drafted", attention.drafted);
                     visit("backward", attention.backward);
                     visit("form", attention.form);
                   },
                   [&](Indexing& indexing) {
                     visit("batch", indexing.batch);
                     visit("queries", indexing.queries);
                     visit("keys", indexing.keys);
                     visit("stored_keys", indexing.stored_keys);
                     visit("heads", indexing.heads);
                     visit("head_dim", indexing.head_dim);
                     visit("chosen", indexing.chosen);
                     visit("dtype", indexing.dtype);
                   },
                   [&](Scan& scan) {
                     visit("batch", scan.batch);
                     visit("length", scan.length);
                     visit("heads", scan.heads);
                     visit("key_heads", scan.key_heads);
                     visit("key_dim", scan.key_dim);
                     visit("value_dim", scan.value_dim);
                     visit("rule", scan.rule);
                     visit("dtype", scan.dtype);
                     visit("state_type", scan.state_type);
                     visit("stepwise", scan.stepwise);
                     visit("backward", scan.backward);
                   },
                   [&](Elementwise& elementwise) {
                     visit("bytes", elementwise.traffic.value);
                     visit("launches", elementwise.launches);
                     visit("flops", elementwise.arithmetic.value);
                     visit("dtype", elementwise.dtype);
                   },
                   [&](Collective& collective) {
                     visit("kind", collective.kind);
                     visit("axis", collective.axis);
                     visit("bytes", collective.size.value);
                   },
                   [&](Send& send) {
                     visit("axis", send.axis);
                     visit("bytes", send.size.value);
                   },
                   [&](Timed& timed) { visit("seconds", timed.duration.value); }},
             op);
}

/// The operator at this place in `kOpNames`, with the attributes that the text leaves out.
template <std::size_t Index = 0>
Op blank_op(std::size_t index) {
  if constexpr (Index + 1 < std::variant_size_v<Op>) {
    if (index != Index) return blank_op<Index + 1>(index);
  }
  return Op(std::in_place_index<Index>);
}

}  // namespace xhs::ops
