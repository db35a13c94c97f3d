#include "runtime/optimizer/point_space.h"

#include <algorithm>

#include "ir/support/limits.h"
#include "passes/binding/binding.h"

namespace xhs::runtime {

PointSpace::PointSpace(const Space& space) : space_(space) {
  passes::Binding binding(space, {});
  for (std::size_t i = 0; i < space.params.size(); ++i) {
    const Global& param = *space.params[i];
    if (param.domain == nullptr || space.pinned.contains(&param)) continue;
    try {
      const Count entries = param.count == nullptr ? 1 : binding.evaluator().global(param).list()->size();
      axes_.push_back({i, param.sort == Global::Sort::Sweep, entries, count_of(binding.evaluator().domain(param))});
    } catch (const NeedsResults& needed) {
      fail(Code::Cycle, needed.at, text("the domain of `{}` cannot depend on results", param.name));
    }
  }
}

void PointSpace::extend(Point& point, std::size_t index, bool sweeps, std::vector<Point>& into) const {
  while (index < axes_.size() && axes_[index].sweep != sweeps) ++index;
  if (index == axes_.size()) {
    if (count_of(into) >= limits::kListedPoints) {
      fail(Code::Limit, space_.params[axes_[0].param]->at,
           text("at most {} points can be listed", grouped(limits::kListedPoints)),
           "narrow a domain, pin a param with `--set`, or give a `--budget`");
    }
    into.push_back(point);
    return;
  }
  const Axis& axis = axes_[index];
  std::vector<Count>& places = point.places[axis.param];
  places.assign(axis.entries, 0);
  for (Count entry = 0; entry >= 0;) {
    extend(point, index + 1, sweeps, into);
    for (entry = count_of(places) - 1; entry >= 0 && ++places[entry] == axis.values; --entry) places[entry] = 0;
  }
  places.clear();
}

std::vector<Point> PointSpace::scenarios() const {
  Point point{.places = std::vector<std::vector<Count>>(space_.params.size())};
  std::vector<Point> points;
  extend(point, 0, true, points);
  return points;
}

std::vector<Point> PointSpace::all(const Point& scenario) const {
  Point point = scenario;
  std::vector<Point> points;
  extend(point, 0, false, points);
  return points;
}

double PointSpace::size() const {
  double size = 1;
  for (const Axis& axis : axes_) size *= axis.sweep ? 1 : std::pow(real(axis.values), real(axis.entries));
  return size;
}

Point PointSpace::draw(const Point& scenario, std::mt19937_64& random) const {
  Point point = scenario;
  for (const Axis& axis : axes_) {
    for (Count entry = 0; !axis.sweep && entry < axis.entries; ++entry)
      point.places[axis.param].push_back(static_cast<Count>(random() % axis.values));
  }
  return point;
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
    for (std::size_t entry = 0; !axis.sweep && entry < places.size(); ++entry) {
      if (random() % 2 == 0) places[entry] = second.places[axis.param][entry];
      entries.emplace_back(&axis, entry);
    }
  }
  for (; changes > 0 && !entries.empty(); --changes) {
    const auto [axis, entry] = entries[random() % entries.size()];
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
    const Value value = binding.evaluator().global(param);
    const std::vector<Value> domain = binding.evaluator().domain(param);
    std::vector<Count> places;
    for (const Value& entry : param.count != nullptr ? value.list()->values() : std::vector{value}) {
      places.push_back(std::ranges::find_if(domain,
                                            [&](const Value& other) {
                                              return equal(entry, other) || show_exactly(entry) == show_exactly(other);
                                            }) -
                       domain.begin());
    }
    if (std::ranges::max(places) < count_of(domain)) point.places[axis.param] = std::move(places);
  }
  return point;
}

}  // namespace xhs::runtime
