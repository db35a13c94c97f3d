#include "passes/rules/port_selection.h"

#include <algorithm>

namespace xhs::passes {

std::vector<Stretch> stretches(Design& design, Object& container, const std::vector<PortSelection>& selections) {
  using Place = std::pair<std::string_view, Count>;
  std::vector<Place> cuts;
  for (const PortSelection& selection : selections) {
    for (const Branch& branch : selection.pattern->branches)
      cuts.insert(cuts.end(), {{branch.name, branch.first}, {branch.name, branch.first + branch.count}});
  }
  std::ranges::sort(cuts);

  std::vector<Stretch> all;
  std::vector<std::pair<Place, std::size_t>> starts;
  for (Branch rest : design.contents(container).parts.branches) {
    while (rest.count > 0) {
      const auto cut = std::ranges::upper_bound(cuts, Place(rest.name, rest.first));
      const Count count =
          cut != cuts.end() && cut->first == rest.name ? std::min(rest.count, cut->second - rest.first) : rest.count;
      starts.emplace_back(Place(rest.name, rest.first), all.size());
      all.push_back({rest});
      all.back().parts.count = count;
      rest.first += count;
      rest.count -= count;
    }
  }
  std::ranges::sort(starts);

  for (const PortSelection& selection : selections) {
    Count ordinal = selection.first;
    for (const Branch& branch : selection.pattern->branches) {
      auto start = std::ranges::lower_bound(starts, std::pair(Place(branch.name, branch.first), std::size_t{0}));
      for (; start != starts.end() && start->first < Place(branch.name, branch.first + branch.count); ++start) {
        PortSelection& inner = all[start->second].selections.emplace_back(selection);
        inner.pattern = branch.below.get();
        inner.stride = branch.leaves_each();
        inner.first = ordinal + (start->first.second - branch.first) * inner.stride;
      }
      ordinal += branch.count * branch.leaves_each();
    }
  }
  return all;
}

}  // namespace xhs::passes
