// Dimensions, and quantities whose dimension C++ checks: a time cannot be added to a size.
#pragma once

#include <array>
#include <cmath>
#include <compare>
#include <cstdint>
#include <limits>

namespace xhs::inline ir {

/// Exponents of seconds, bytes, FLOPs, joules, metres, rack units, kilograms and USD.
struct Dimension {
  static constexpr int kBases = 8;
  std::array<std::int8_t, kBases> exponents{};

  friend constexpr bool operator==(const Dimension&, const Dimension&) = default;
  friend constexpr Dimension operator*(Dimension a, Dimension b) {
    for (int i = 0; i < kBases; ++i) a.exponents[i] = static_cast<std::int8_t>(a.exponents[i] + b.exponents[i]);
    return a;
  }
  friend constexpr Dimension operator/(Dimension a, Dimension b) {
    for (int i = 0; i < kBases; ++i) a.exponents[i] = static_cast<std::int8_t>(a.exponents[i] - b.exponents[i]);
    return a;
  }
  constexpr bool plain() const { return *this == Dimension{}; }
};

template <Dimension D>
struct Quantity {
  static constexpr Dimension kDimension = D;
  double value = 0;  ///< in the base units of Dimension

  friend constexpr auto operator<=>(const Quantity&, const Quantity&) = default;
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return {a.value + b.value}; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return {a.value - b.value}; }
  friend constexpr Quantity operator*(Quantity a, double factor) { return {a.value * factor}; }
  friend constexpr Quantity operator*(double factor, Quantity a) { return {a.value * factor}; }
  friend constexpr Quantity operator/(Quantity a, double divisor) { return {a.value / divisor}; }
  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
  constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }
  constexpr Quantity& operator*=(double factor) { return *this = *this * factor; }
};

template <Dimension A, Dimension B>
constexpr auto operator*(Quantity<A> a, Quantity<B> b) {
  if constexpr ((A * B).plain()) {
    return a.value * b.value;
  } else {
    return Quantity<A * B>{a.value * b.value};
  }
}

template <Dimension D>
constexpr Quantity<Dimension{} / D> operator/(double number, Quantity<D> divisor) {
  return {number / divisor.value};
}

template <Dimension A, Dimension B>
constexpr auto operator/(Quantity<A> a, Quantity<B> b) {
  if constexpr (A == B) {
    return a.value / b.value;
  } else {
    return Quantity<A / B>{a.value / b.value};
  }
}

constexpr Dimension base_dimension(int index) {
  Dimension dimension;
  dimension.exponents[index] = 1;
  return dimension;
}

using Time = Quantity<base_dimension(0)>;
using Bytes = Quantity<base_dimension(1)>;
using Flops = Quantity<base_dimension(2)>;
using Energy = Quantity<base_dimension(3)>;
using Length = Quantity<base_dimension(4)>;
using Height = Quantity<base_dimension(5)>;
using Mass = Quantity<base_dimension(6)>;
using Money = Quantity<base_dimension(7)>;
using Rate = Quantity<Dimension{} / Time::kDimension>;
using Area = decltype(Length{} * Length{});
using Bandwidth = decltype(Bytes{} / Time{});
using FlopRate = decltype(Flops{} / Time{});
using Power = decltype(Energy{} / Time{});
using EnergyPrice = decltype(Money{} / Energy{});
using CarbonIntensity = decltype(Mass{} / Energy{});
using Volume = decltype(Area{} * Length{});
using Spending = decltype(Money{} / Time{});
using PowerPrice = decltype(Money{} / Power{});
using WaterUse = decltype(Volume{} / Energy{});
using WaterPrice = decltype(Money{} / Volume{});

inline constexpr Time kHour{3600};
inline constexpr Time kYear{365 * 86'400.0};
inline constexpr Time kForever{std::numeric_limits<double>::infinity()};

/// The relative slack of comparisons, range ends and wholeness, so that 0.1 + 0.2 <= 0.3 holds.
inline constexpr double kTolerance = 1e-9;

inline bool about(double a, double b) {
  return a == b || std::abs(a - b) <= kTolerance * std::fmin(std::abs(a), std::abs(b));
}
inline bool at_most(double a, double b) { return a <= b || about(a, b); }
template <Dimension D>
bool at_most(Quantity<D> a, Quantity<D> b) {
  return at_most(a.value, b.value);
}
inline bool is_whole(double x) { return about(x, std::round(x)); }
inline double tolerant_floor(double x) { return is_whole(x) ? std::round(x) : std::floor(x); }
inline double tolerant_ceil(double x) { return is_whole(x) ? std::round(x) : std::ceil(x); }

/// A number of parts, ports, tokens or the like.
using Count = std::int64_t;

constexpr Count ceil_div(Count a, Count b) { return (a + b - 1) / b; }
constexpr double real(Count count) { return static_cast<double>(count); }
constexpr double ratio(Count a, Count b) { return real(a) / real(b); }

template <class Container>
constexpr Count count_of(const Container& container) {
  return static_cast<Count>(container.size());
}

}  // namespace xhs::inline ir
