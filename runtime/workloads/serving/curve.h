// A costly smooth function of one or two sizes, sampled where it is asked for and interpolated in between.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <bit>
#include <cstdint>

namespace xhs::runtime::serving {

/// Its knots are 4 to the octave, so every whole number up to 8 is one. Sizes below 1 count as 1.
template <class Sample>
class Curve {
 public:
  template <class Function>
  Sample at(double x, Function function) {
    return at(x, 1, [&](double knot, double) { return function(knot); });
  }

  template <class Function>
  Sample at(double x, double y, Function function) {
    const Place across = locate(x);
    const Place down = locate(y);
    const auto row = [&](std::uint32_t i) {
      const Sample low = knot(i, down.knot, function);
      return down.weight == 0 ? low : low * (1 - down.weight) + knot(i, down.knot + 1, function) * down.weight;
    };
    const Sample low = row(across.knot);
    return across.weight == 0 ? low : low * (1 - across.weight) + row(across.knot + 1) * across.weight;
  }

  void clear() { knots_.clear(); }

 private:
  static constexpr int kDropped = 50;  ///< bits of a double below its exponent and the first two of its fraction

  struct Place {
    std::uint32_t knot;
    double weight;  ///< of the next one
  };

  static Place locate(double x) {
    constexpr std::uint64_t kStep = std::uint64_t{1} << kDropped;
    const auto bits = std::bit_cast<std::uint64_t>(x < 1 ? 1.0 : x);
    return {static_cast<std::uint32_t>(bits >> kDropped),
            static_cast<double>(bits % kStep) / static_cast<double>(kStep)};
  }

  template <class Function>
  Sample knot(std::uint32_t i, std::uint32_t j, Function& function) {
    const std::uint32_t key = i * 8191 + j;
    if (const auto known = knots_.find(key); known != knots_.end()) return known->second;
    const Sample value = function(std::bit_cast<double>(std::uint64_t{i} << kDropped),
                                  std::bit_cast<double>(std::uint64_t{j} << kDropped));
    return knots_[key] = value;
  }

  llvm::DenseMap<std::uint32_t, Sample> knots_;
};

}  // namespace xhs::runtime::serving
