#include "runtime/optimizer/point_space.h"

#include <algorithm>

#include "ir/support/limits.h"
#include "runtime/optimizer/picks.h"

namespace xhs::runtime {

PointSpace::PointSpace(const Space& space) : space_(space), at_defaults_(space, {}) {
  for (std::size_t i = 0; i < space.params.size(); ++i) {
    const Global& param = *space.params[i];
    if (param.domain == nullptr || space.pinned.contains(&param)) continue;
    try {
      Axis& axis = axes_.emplace_back(i, param.sort == Global::Sort::Sweep, at_defaults_.evaluator().domain(param));
      axis.values = count_of((param.count != nullptr ? axis.domain.inner.front() : axis.domain).values);
    } catch (const NeedsResults& needed) {
      fail(Code::Cycle, needed.at, text("the domain of `{}` cannot depend on results", param.name));
    }
  }
}

std::vector<Point> PointSpace::combinations(const Point& start, bool sweeps) const {
  std::vector<Point> points = {start};
  for (const Axis& axis : axes_) {
    if (axis.sweep != sweeps) continue;
    if (real(count_of(points)) * axis.domain.size() > real(limits::kListedPoints)) {
      fail(Code::Limit, space_.params[axes_[0].param]->at,
           text("at most {} points can be listed", grouped(limits::kListedPoints)),
           "narrow a domain, pin a param with `--set`, or give a `--budget`");
    }
    const std::vector<Pick> picks = all_picks(axis.domain);
    std::vector<Point> longer;
    longer.reserve(points.size() * picks.size());
    for (const Point& point : points) {
      for (const Pick& pick : picks) longer.emplace_back(point).places[axis.param] = places_of(axis.domain, pick);
    }
    points = std::move(longer);
  }
  return points;
}

std::vector<Point> PointSpace::scenarios() const {
  return combinations({.places = std::vector<std::vector<Count>>(space_.params.size())}, true);
}

std::vector<Point> PointSpace::all(const Point& scenario) const { return combinations(scenario, false); }

double PointSpace::size() const {
  double size = 1;
  for (const Axis& axis : axes_) size *= axis.sweep ? 1 : axis.domain.size();
  return std::min(size, std::numeric_limits<double>::max());
}

bool PointSpace::is_structural() const {
  return std::ranges::any_of(axes_, [](const Axis& axis) {
    const bool lists_instances =
        axis.values > 0 && !axis.domain.inner.empty() && axis.domain.inner[0].values[0].number() == nullptr;
    return !axis.sweep && (axis.values == 0 || lists_instances);
  });
}

bool PointSpace::is_compound() const {
  return std::ranges::any_of(axes_,
                             [](const Axis& axis) { return !axis.sweep && axis.domain.sort != Domain::Sort::Values; });
}

Point PointSpace::draw(const Point& scenario, std::mt19937_64& random) const {
  Point point = scenario;
  for (const Axis& axis : axes_) {
    if (!axis.sweep) point.places[axis.param] = places_of(axis.domain, draw_pick(axis.domain, random));
  }
  return point;
}

std::vector<Point> PointSpace::edits(const Point& point) const {
  std::vector<Point> points;
  for (const Axis& axis : axes_) {
    if (axis.sweep || point.places[axis.param].empty()) continue;
    for (const Pick& edited : edits_of(axis.domain, pick_at(axis.domain, point.places[axis.param])))
      points.emplace_back(point).places[axis.param] = places_of(axis.domain, edited);
  }
  return points;
}

std::vector<double> PointSpace::census(const Point& point) const {
  std::vector<double> all;
  for (const Axis& axis : axes_) {
    if (axis.sweep || axis.domain.sort == Domain::Sort::Values) continue;
    std::ranges::copy(census_of(axis.domain, pick_at(axis.domain, point.places[axis.param])), std::back_inserter(all));
    for (std::size_t entry = 1; axis.values > 0 && entry < point.places[axis.param].size(); ++entry)
      all.push_back(real(point.places[axis.param][entry]));
  }
  return all;
}

std::vector<Point> PointSpace::neighbours(const Point& point, Count reach, bool sweeps_too, std::size_t most) const {
  struct Move {
    std::size_t param;
    std::size_t entry;
    Count place;
  };
  std::vector<Move> moves;
  for (const Axis& axis : axes_) {
    const std::vector<Count>& places = point.places[axis.param];
    const Count values = axis.sweep && !sweeps_too ? 0 : axis.values;
    for (std::size_t entry = 0; entry < places.size(); ++entry) {
      for (Count place = std::max<Count>(0, places[entry] - reach); place < std::min(values, places[entry] + reach + 1);
           ++place) {
        if (place != places[entry]) moves.push_back({axis.param, entry, place});
      }
    }
  }
  if (most > 0) {
    std::ranges::stable_sort(
        moves, {}, [&](const Move& move) { return std::abs(move.place - point.places[move.param][move.entry]); });
    moves.resize(std::min(most, moves.size()));
  }
  std::vector<Point> points(moves.size(), point);
  for (std::size_t i = 0; i < moves.size(); ++i) points[i].places[moves[i].param][moves[i].entry] = moves[i].place;
  return points;
}

Point PointSpace::breed(const Point& first, const Point& second, int changes, std::mt19937_64& random) const {
  Point child = first;
  std::vector<std::pair<const Axis*, std::size_t>> entries;
  for (const Axis& axis : axes_) {
    std::vector<Count>& places = child.places[axis.param];
    if (!axis.sweep && axis.values == 0) {
      if (random() % 2 == 0) places = second.places[axis.param];
      entries.emplace_back(&axis, 0);
      continue;
    }
    for (std::size_t entry = 0; !axis.sweep && entry < places.size(); ++entry) {
      if (random() % 2 == 0) places[entry] = second.places[axis.param][entry];
      entries.emplace_back(&axis, entry);
    }
  }
  for (; changes > 0 && !entries.empty(); --changes) {
    const auto [axis, entry] = entries[random() % entries.size()];
    if (axis->values == 0) {
      std::vector<Count>& places = child.places[axis->param];
      const std::vector<Pick> edited = edits_of(axis->domain, pick_at(axis->domain, places));
      if (!edited.empty()) places = places_of(axis->domain, edited[random() % edited.size()]);
      continue;
    }
    const auto step = static_cast<Count>(1 + random() % 4 / 3 +
                                         (axis->values > 64 ? random() % (axis->values >> (3 + random() % 4)) : 0));
    Count& place = child.places[axis->param][entry];
    place = random() % 4 == 0 || axis->values <= 4
                ? place + 1 + static_cast<Count>(random() % std::max<Count>(1, axis->values - 1))
                : std::clamp<Count>(random() % 2 == 0 ? place + step : place - step, 0, axis->values - 1);
    place %= axis->values;
  }
  return child;
}

Point PointSpace::located(const Point& scenario, std::mt19937_64& random) const {
  Point drawn = draw(scenario, random);
  Diagnostics unused;
  attempt(unused, [&] {
    const Point usual = located(scenario);
    for (const Axis& axis : axes_) {
      if (!axis.sweep && !usual.places[axis.param].empty()) drawn.places[axis.param] = usual.places[axis.param];
    }
  });
  return drawn;
}

Point PointSpace::located(Point point) const {
  point.places.resize(space_.params.size());
  passes::Binding binding(space_, point);
  for (const Axis& axis : axes_) {
    const Global& param = *space_.params[axis.param];
    Evaluator& evaluator = binding.evaluator();
    const Domain domain = evaluator.domain(param);
    if (const std::optional<Pick> pick = evaluator.pick_of(domain, evaluator.global(param)))
      point.places[axis.param] = places_of(domain, *pick);
  }
  return point;
}

}  // namespace xhs::runtime
