// A few figures as functions of a few variables, from evaluations that move one variable at a time: the first order of
// a cut high-dimensional model representation (Rabitz and Alis, 1999).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace xhs::runtime {

/// Empty where there are none, as for a design that cannot be built.
using Measures = std::vector<double>;

/// The scale on which the variables' effects add. A cost is a sum of prices, a throughput for a cost has a reciprocal
/// that is one, and the errors of times multiply.
enum class Scale : std::uint8_t { Linear, Reciprocal, Logarithmic };
inline constexpr Scale kScales[] = {Scale::Linear, Scale::Reciprocal, Scale::Logarithmic};

/// How far `value` lies from `centre` on a scale, and the reverse.
double distance_on(Scale scale, double centre, double value);
double moved_on(Scale scale, double centre, double distance);

class Surface {
 public:
  struct Sample {
    std::vector<double> at;
    Measures measures;
  };

  Surface() = default;
  explicit Surface(Sample centre);

  const Sample& centre() const { return centre_; }
  /// Adds what is found with one variable at a figure, and the others at the centre. Call `fit` afterwards.
  void add_knot(std::size_t variable, double figure, Measures measures);
  bool has_knot(std::size_t variable, double figure) const;
  /// Gives each measure the scale on which it best predicts the probes. Returns the error that is left in each, as a
  /// share.
  std::vector<double> fit(std::span<const Sample> probes);

  /// Returns false if the nearest knot of some variable has no measures.
  bool predict(std::span<const double> at, Measures& measures) const;

 private:
  struct Curve {
    std::size_t variable = 0;
    std::vector<double> figures;  ///< ascending
    std::vector<Measures> knots;
    std::vector<std::size_t> moved;   ///< the measures that are not the same all along
    std::vector<Measures> distances;  ///< of each knot from the centre, on each measure's scale
  };

  void scale_curves();

  Sample centre_;
  std::vector<Curve> curves_;
  std::vector<Scale> scales_;  ///< by measure
};

}  // namespace xhs::runtime
