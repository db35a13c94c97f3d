// The worlds that a decision is weighed in: in each, every uncertain input has a value and every model has its error.
#pragma once

#include "ir/space/evaluator.h"

namespace xhs::runtime {

/// In the order of Space::uncertain. One that `--set` has pinned spans nothing. Throws a Failure.
std::vector<Belief> beliefs_of(const Space& space);
std::vector<double> likeliest_of(std::span<const Belief> beliefs);
inline bool varies(const Belief& belief) { return belief.high > belief.low; }

/// Equally likely worlds that cover the possibilities evenly: every combination of a few lists, and for the rest a
/// Sobol sequence. They depend on no seed.
class Worlds {
 public:
  /// At most `most`, which is a power of two.
  Worlds(std::span<const Belief> beliefs, std::size_t errors, std::size_t most);

  std::size_t size() const { return size_; }
  std::span<const double> inputs(std::size_t world) const { return row(figures_, world).first(inputs_); }
  /// Standard normal.
  std::span<const double> errors(std::size_t world) const { return row(figures_, world).subspan(inputs_); }
  /// The inputs and then the errors, each as the chance of lying below its value.
  std::span<const double> chances(std::size_t world) const { return row(chances_, world); }

 private:
  std::span<const double> row(const std::vector<double>& table, std::size_t world) const {
    return std::span(table).subspan(world * width_, width_);
  }

  std::size_t inputs_;
  std::size_t width_;
  std::size_t size_ = 1;
  std::vector<double> chances_;
  std::vector<double> figures_;
};

}  // namespace xhs::runtime
