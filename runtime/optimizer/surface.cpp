#include "runtime/optimizer/surface.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace xhs::runtime {

double distance_on(Scale scale, double centre, double value) {
  if (value == centre) return 0;
  return scale == Scale::Linear       ? value - centre
         : scale == Scale::Reciprocal ? centre / value - 1
                                      : std::log(value / centre);
}

double moved_on(Scale scale, double centre, double distance) {
  if (distance == 0) return centre;
  return scale == Scale::Linear       ? centre + distance
         : scale == Scale::Reciprocal ? centre / (1 + distance)
                                      : centre * std::exp(distance);
}

Surface::Surface(Sample centre) : centre_(std::move(centre)), scales_(centre_.measures.size(), Scale::Linear) {}

bool Surface::has_knot(std::size_t variable, double figure) const {
  const auto curve = std::ranges::find(curves_, variable, &Curve::variable);
  return figure == centre_.at[variable] ||
         (curve != curves_.end() && std::ranges::binary_search(curve->figures, figure));
}

void Surface::add_knot(std::size_t variable, double figure, Measures measures) {
  auto curve = std::ranges::find(curves_, variable, &Curve::variable);
  if (curve == curves_.end()) curve = curves_.insert(curve, {variable, {centre_.at[variable]}, {centre_.measures}});
  const auto place = std::ranges::lower_bound(curve->figures, figure) - curve->figures.begin();
  curve->figures.insert(curve->figures.begin() + place, figure);
  curve->knots.insert(curve->knots.begin() + place, std::move(measures));
}

void Surface::scale_curves() {
  for (Curve& curve : curves_) {
    curve.distances.assign(curve.knots.size(), Measures(scales_.size()));
    curve.moved.clear();
    for (std::size_t measure = 0; measure < scales_.size(); ++measure) {
      bool moves = false;
      for (std::size_t knot = 0; knot < curve.knots.size(); ++knot) {
        if (curve.knots[knot].empty()) continue;
        double& distance = curve.distances[knot][measure];
        distance = distance_on(scales_[measure], centre_.measures[measure], curve.knots[knot][measure]);
        moves |= distance != 0;
      }
      if (moves) curve.moved.push_back(measure);
    }
  }
}

std::vector<double> Surface::fit(std::span<const Sample> probes) {
  constexpr double kEndless = std::numeric_limits<double>::infinity();
  constexpr double kRounding = 1e-12;
  std::vector<double> least(scales_.size(), kEndless);
  std::vector<Scale> best(scales_.size(), Scale::Linear);
  Measures predicted;
  for (const Scale scale : kScales) {
    std::ranges::fill(scales_, scale);
    scale_curves();
    std::vector<double> errors(scales_.size());
    for (const Curve& curve : curves_) {
      for (const Measures& knot : curve.distances) {
        for (const std::size_t measure : curve.moved) errors[measure] += std::isfinite(knot[measure]) ? 0 : kEndless;
      }
    }
    for (const Sample& probe : probes) {
      const bool exists = predict(probe.at, predicted);
      for (std::size_t measure = 0; measure < errors.size(); ++measure) {
        double error = exists == probe.measures.empty() ? 1 : 0;
        if (!probe.measures.empty() && predicted[measure] != probe.measures[measure]) {
          const double size = std::max(std::abs(probe.measures[measure]), std::abs(centre_.measures[measure]));
          error += size > 0 ? std::abs(predicted[measure] - probe.measures[measure]) / size : 1;
        }
        errors[measure] = std::isnan(error) ? kEndless : std::max(errors[measure], error);
      }
    }
    for (std::size_t measure = 0; measure < errors.size(); ++measure) {
      if (errors[measure] + kRounding >= least[measure]) continue;
      least[measure] = errors[measure];
      best[measure] = scale;
    }
  }
  scales_ = std::move(best);
  scale_curves();
  return least;
}

bool Surface::predict(std::span<const double> at, Measures& measures) const {
  measures.assign(scales_.size(), 0);
  bool exists = true;
  for (const Curve& curve : curves_) {
    const double figure = at[curve.variable];
    // Past the outermost knots, the nearest segment goes on.
    const std::size_t above =
        std::upper_bound(curve.figures.begin() + 1, curve.figures.end() - 1, figure) - curve.figures.begin();
    const std::size_t below = above - 1;
    double part = (figure - curve.figures[below]) / (curve.figures[above] - curve.figures[below]);
    exists &= !curve.knots[part < 0.5 ? below : above].empty();
    if (curve.knots[below].empty() || curve.knots[above].empty()) part = curve.knots[below].empty() ? 1 : 0;
    for (const std::size_t measure : curve.moved)
      measures[measure] += (1 - part) * curve.distances[below][measure] + part * curve.distances[above][measure];
  }
  for (std::size_t measure = 0; measure < measures.size(); ++measure)
    measures[measure] = moved_on(scales_[measure], centre_.measures[measure], measures[measure]);
  return exists;
}

}  // namespace xhs::runtime
