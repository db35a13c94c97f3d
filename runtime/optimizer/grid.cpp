#include "runtime/optimizer/grid.h"

#include <algorithm>

#include "ir/limits.h"
#include "passes/binding.h"

namespace xhs::runtime {

Grid::Grid(const Space& space) : space_(space) {
  std::vector<std::pair<Count, Axis>> ranked;
  for (std::size_t i = 0; i < space.params.size(); ++i) {
    const Global& param = *space.params[i];
    if (param.domain == nullptr || space.pinned.contains(&param)) continue;
    std::vector<const Global*> named;
    for (const Expr* shape : {param.domain, param.count}) {
      if (shape != nullptr)
        walk(*shape, [&](const Expr& expr) {
          if (expr.global != nullptr) named.push_back(expr.global);
        });
    }
    const std::vector<bool> read = reachable(space, named);
    const Count depth = std::ranges::count_if(space.params, [&](const Global* other) { return read[other->index]; });
    Axis axis = at({i, param.sort == Global::Sort::Sweep, true}, {});
    axis.dependent = depth > 0;
    ranked.emplace_back(depth, axis);
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<Count, Axis>::first);
  for (const auto& [depth, axis] : ranked) axes_.push_back(axis);
}

Grid::Axis Grid::at(Axis axis, const Point& point) const {
  if (!axis.dependent) return axis;
  const Global& param = *space_.params[axis.param];
  passes::Binding binding(space_, point);
  try {
    axis.values = count_of(binding.evaluator().domain(param));
    axis.entries =
        param.count == nullptr ? 1 : std::llround(binding.evaluator().evaluate(*param.count).number()->value);
  } catch (const NeedsResults& needed) {
    fail(Code::Cycle, needed.at, text("the domain of `{}` cannot depend on results", param.name));
  } catch (const Failure& failure) {
    if (point.places.empty() || failure.diagnostic.code != Code::Range) throw;
    axis.values = 0;  // these values of the other params leave it none
  }
  return axis;
}

void Grid::extend(Point& point, std::size_t index, bool sweeps, std::vector<Point>& into) const {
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
  const Axis axis = at(axes_[index], point);
  std::vector<Count>& places = point.places[axis.param];
  places.assign(std::max<Count>(1, axis.entries), 0);
  for (Count entry = 0; axis.values > 0 && entry >= 0;) {
    extend(point, index + 1, sweeps, into);
    for (entry = count_of(places) - 1; entry >= 0 && ++places[entry] == axis.values; --entry) places[entry] = 0;
  }
  places.clear();
}

std::vector<Point> Grid::scenarios() const {
  Point point{.places = std::vector<std::vector<Count>>(space_.params.size())};
  std::vector<Point> points;
  extend(point, 0, true, points);
  return points;
}

std::vector<Point> Grid::all(const Point& scenario) const {
  Point point = scenario;
  std::vector<Point> points;
  extend(point, 0, false, points);
  return points;
}

double Grid::size(const Point& scenario) const {
  double size = 1;
  for (const Axis& axis : axes_) {
    const Axis here = axis.sweep ? Axis{} : at(axis, scenario);
    size *= std::pow(real(here.values), real(here.entries));
  }
  return size;
}

Point Grid::draw(const Point& scenario, std::mt19937_64& random) const {
  Point point = scenario;
  for (const Axis& axis : axes_) {
    const Axis here = axis.sweep ? Axis{.entries = 0} : at(axis, point);
    for (Count entry = 0; entry < here.entries && here.values > 0; ++entry)
      point.places[axis.param].push_back(static_cast<Count>(random() % here.values));
  }
  return point;
}

std::vector<Point> Grid::neighbours(const Point& point, Count reach, bool sweeps_too) const {
  std::vector<Point> points;
  for (const Axis& axis : axes_) {
    const std::vector<Count>& places = point.places[axis.param];
    const Count values = axis.sweep && !sweeps_too ? 0 : at(axis, point).values;
    for (std::size_t entry = 0; entry < places.size(); ++entry) {
      for (Count place = std::max<Count>(0, places[entry] - reach); place < std::min(values, places[entry] + reach + 1);
           ++place) {
        Point other = point;
        other.places[axis.param][entry] = place;
        const auto inside = [&](const Axis& later) {
          const Axis there = at(later, other);
          const std::vector<Count>& chosen = other.places[later.param];
          return chosen.empty() || (count_of(chosen) == there.entries && std::ranges::max(chosen) < there.values);
        };
        if (place != places[entry] && std::ranges::all_of(axes_, inside)) points.push_back(std::move(other));
      }
    }
  }
  return points;
}

Point Grid::breed(const Point& first, const Point& second, int changes, std::mt19937_64& random) const {
  Point child = first;
  std::vector<std::pair<const Axis*, std::size_t>> entries;
  for (const Axis& axis : axes_) {
    std::vector<Count>& places = child.places[axis.param];
    for (std::size_t entry = 0; !axis.sweep && entry < places.size(); ++entry) {
      if (entry < second.places[axis.param].size() && random() % 2 == 0)
        places[entry] = second.places[axis.param][entry];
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
  }
  // A domain that depends on a param may have changed its size.
  for (const Axis& axis : axes_) {
    if (axis.sweep) continue;
    const Axis here = at(axis, child);
    if (here.values == 0) return first;
    child.places[axis.param].resize(here.entries);
    for (Count& place : child.places[axis.param]) place %= here.values;
  }
  return child;
}

Point Grid::located(const Point& scenario, std::mt19937_64& random) const {
  Point drawn = draw(scenario, random);
  Diagnostics unused;
  attempt(unused, [&] {
    const Point usual = located(scenario);
    for (const Axis& axis : axes_) {
      if (!axis.sweep && !usual.places[axis.param].empty()) drawn.places[axis.param] = usual.places[axis.param];
    }
  });
  return breed(drawn, drawn, 0, random);
}

Point Grid::located(Point point) const {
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
