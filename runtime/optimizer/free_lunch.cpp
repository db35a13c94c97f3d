#include "runtime/optimizer/free_lunch.h"

#include <llvm/ADT/StringExtras.h>

#include <set>

#include "runtime/optimizer/front.h"

namespace xhs::runtime {
namespace {

/// As far as their totals are known.
bool cost_and_draw_the_same(const Outcome& a, const Outcome& b) {
  return a.system && b.system && about(a.system->cost.known.value, b.system->cost.known.value) &&
         about(a.system->power.known.value, b.system->power.known.value) &&
         about(a.system->tco.known.value, b.system->tco.known.value);
}

/// Those may well do better in another arrangement.
bool have_same_parts(const Global& param, const Outcome& a, const Outcome& b) {
  const Value* of_a = a.outlines.field(param.name);
  const Value* of_b = b.outlines.field(param.name);
  if (of_a == nullptr || of_b == nullptr) return false;
  const auto parts = [](const Value& outline) {
    const auto each = llvm::split(*outline.string(), ", ");
    return std::multiset<llvm::StringRef>(each.begin(), each.end());
  };
  return parts(*of_a) == parts(*of_b);
}

/// Points that differ only in one param.
using Siblings = std::vector<const Outcome*>;

std::optional<Diagnostic> examine(const Space& space, const Global& param, const Siblings& siblings) {
  constexpr double kNoticeable = 1e-4;
  for (const Outcome* better : siblings) {
    for (const Outcome* worse : siblings) {
      if (!cost_and_draw_the_same(*better, *worse)) continue;
      if (have_same_parts(param, *better, *worse)) continue;
      const Scores a = scores(space, *better);
      const Scores b = scores(space, *worse);
      for (std::size_t goal = 0; goal < a.size() && dominates(a, b); ++goal) {
        if (b[goal] - a[goal] <= kNoticeable * std::abs(b[goal])) continue;
        return Diagnostic{
            Code::FreeLunch, param.at,
            text("`{}` improves `{}` at no cost in price or power: from {} to {} it goes from {} to {}", param.name,
                 space.goals[goal].value->at.text(), show(*worse->params.field(param.name)),
                 show(*better->params.field(param.name)), show(worse->goals[goal]), show(better->goals[goal])),
            text("make a `cost` or a `power` depend on `{}`, or make it a `sweep`", param.name)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace

void warn_of_free_lunches(const Space& space, const std::vector<Outcome>& points, Diagnostics& diagnostics) {
  constexpr std::size_t kMostSiblings = 64;
  if (space.system == nullptr) return;
  const std::vector<bool> shapes_hardware = reachable(space, {space.system});
  for (std::size_t i = 0; i < space.params.size(); ++i) {
    const Global& param = *space.params[i];
    if (param.sort != Global::Sort::Param || !shapes_hardware[param.index]) continue;
    std::map<std::vector<std::vector<Count>>, Siblings> families;
    for (const Outcome& point : points) {
      std::vector<std::vector<Count>> others = point.point.places;
      others[i].clear();
      if (Siblings& siblings = families[others]; point.feasible() && siblings.size() < kMostSiblings)
        siblings.push_back(&point);
    }
    for (const auto& [others, siblings] : families) {
      std::optional<Diagnostic> warning = examine(space, param, siblings);
      if (!warning) continue;
      diagnostics.add(std::move(*warning));
      break;
    }
  }
}

}  // namespace xhs::runtime
