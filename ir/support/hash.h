// A 64-bit hash that is the same in every run and on every machine.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace xhs::inline ir {

using Hash = std::uint64_t;

/// Scatters the bits of `x` (the finaliser of SplitMix64).
constexpr Hash scramble(Hash x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31);
}

constexpr Hash mix(Hash seed, Hash more) { return scramble(seed * 0x9e3779b97f4a7c15ULL + more + 1); }
constexpr Hash mix_real(Hash seed, double more) { return mix(seed, std::bit_cast<Hash>(more + 0.0)); }

/// Mixes in the first 40 bits of a number, so that sums that differ only in their rounding count as equal.
constexpr Hash mix_rounded(Hash seed, double more) {
  return mix(seed, (std::bit_cast<Hash>(more + 0.0) + (1U << 11)) >> 12);
}

constexpr Hash mix_text(Hash seed, std::string_view more) {
  for (const char c : more) seed = mix(seed, static_cast<unsigned char>(c));
  return mix(seed, more.size());
}

}  // namespace xhs::inline ir
