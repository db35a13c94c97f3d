// A replica's time, by what it goes to.
#pragma once

#include <array>
#include <numeric>
#include <string_view>

#include "ir/support/quantity.h"

namespace xhs::runtime::serving {

enum Activity : std::uint8_t {
  kLinear,
  kPrefillAttention,
  kDecodeAttention,
  kCommunication,
  kDrafting,
  kHost,
  kOffload
};
inline constexpr std::array<std::string_view, 7> kActivityNames = {
    "linear_layers", "prefill_attention", "decode_attention", "communication", "drafting", "host", "offload"};

template <class T>
struct ByActivity {
  std::array<T, kActivityNames.size()> parts{};

  T total() const { return std::accumulate(parts.begin(), parts.end(), T{}); }

  friend ByActivity operator+(ByActivity a, const ByActivity& b) {
    for (std::size_t i = 0; i < a.parts.size(); ++i) a.parts[i] += b.parts[i];
    return a;
  }
  template <class Factor>
  auto operator*(Factor factor) const {
    ByActivity<decltype(T{} * factor)> product;
    for (std::size_t i = 0; i < parts.size(); ++i) product.parts[i] = parts[i] * factor;
    return product;
  }
};

using Cost = ByActivity<Time>;
/// Of all of a pool's time.
using Shares = ByActivity<double>;

}  // namespace xhs::runtime::serving
