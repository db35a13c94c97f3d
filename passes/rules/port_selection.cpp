#include "passes/rules/port_selection.h"

#include <algorithm>

namespace xhs::passes {

std::vector<Stretch> stretches(const Part& container, const std::vector<PortSelection>& selections) {
  using Place = std::pair<std::string_view, Count>;
  std::vector<Place> cuts;
  for (const PortSelection& selection : selections) {
    for (const Slice& slice : selection.places->slices)
      cuts.insert(cuts.end(), {{slice.name, slice.first}, {slice.name, slice.first + slice.count}});
  }
  std::ranges::sort(cuts);

  std::vector<Stretch> all;
  std::vector<std::pair<Place, std::size_t>> starts;
  for (Slice rest : container.parts.slices) {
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
    for (const Slice& slice : selection.places->slices) {
      auto start = std::ranges::lower_bound(starts, std::pair(Place(slice.name, slice.first), std::size_t{0}));
      for (; start != starts.end() && start->first < Place(slice.name, slice.first + slice.count); ++start) {
        PortSelection& inner = all[start->second].selections.emplace_back(selection);
        inner.places = slice.below.get();
        inner.stride = slice.leaves_each();
        inner.first = ordinal + (start->first.second - slice.first) * inner.stride;
      }
      ordinal += slice.count * slice.leaves_each();
    }
  }
  return all;
}

}  // namespace xhs::passes
