#include "runtime/optimizer/front.h"

#include <algorithm>
#include <numeric>

namespace xhs::runtime {

Scores scores(const Space& space, const Outcome& outcome) {
  Scores signed_goals;
  const std::vector<Value>& goals = outcome.expected_goals.empty() ? outcome.goals : outcome.expected_goals;
  for (std::size_t i = 0; i < goals.size(); ++i)
    signed_goals.push_back((space.goals[i].maximize ? -1 : 1) * goals[i].number()->value);
  return signed_goals;
}

bool dominates(const Scores& a, const Scores& b) {
  const auto no_worse = [](double own, double other) { return at_most(own, other); };
  return std::ranges::equal(a, b, no_worse) && !std::ranges::equal(a, b, about);
}

std::vector<std::size_t> pareto_front(const std::vector<Scores>& points) {
  std::vector<std::size_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) -> const Scores& { return points[index]; });
  std::vector<std::size_t> front;
  for (const std::size_t index : order) {
    if (std::ranges::any_of(front, [&](std::size_t kept) { return dominates(points[kept], points[index]); })) continue;
    std::erase_if(front, [&](std::size_t kept) {
      return dominates(points[index], points[kept]);
    });  // it was ahead by a rounding error
    front.push_back(index);
  }
  return front;
}

std::vector<std::size_t> by_crowding(const std::vector<Scores>& points, std::vector<std::size_t> front) {
  std::vector<double> room(points.size());
  std::vector<std::size_t> line = front;
  for (std::size_t goal = 0; !front.empty() && goal < points[0].size(); ++goal) {
    const auto score = [&](std::size_t index) { return points[index][goal]; };
    std::ranges::stable_sort(line, {}, score);
    const double span = score(line.back()) - score(line.front());
    for (std::size_t i = 0; span > 0 && i < line.size(); ++i)
      room[line[i]] +=
          i == 0 || i + 1 == line.size() ? real(count_of(points[0])) : (score(line[i + 1]) - score(line[i - 1])) / span;
  }
  std::ranges::stable_sort(front, std::greater<>(), [&](std::size_t index) { return room[index]; });
  return front;
}

double shortfall(const Outcome& outcome) {
  constexpr double kUnmeasured = 1e6;
  double sum = 0;
  for (const Diagnostic& fault : outcome.diagnostics.all())
    sum += !fault.error() ? 0 : fault.excess > 0 ? fault.excess : kUnmeasured;
  return sum;
}

}  // namespace xhs::runtime
