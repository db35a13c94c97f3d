// Folds lists of single components into slices, as InfraGraph and a spec both write them: `racks[0..<4].nics[2]`.
#pragma once

#include <set>
#include <span>

#include "frontend/readers/infragraph.h"

namespace xhs::tools {

using frontend::ComponentPath;

/// All paths from `first` to `last` in each step, with the last step varying fastest.
struct PathSlice {
  ComponentPath first;
  ComponentPath last;

  friend bool operator==(const PathSlice&, const PathSlice&) = default;
};

/// The longest start of each list that is one slice, and is equally long in all of them.
std::size_t common_slice_length(std::initializer_list<std::span<const ComponentPath>> lists);

inline PathSlice slice_of(std::span<const ComponentPath> paths) { return {paths.front(), paths.back()}; }

/// Slices that list the paths in their order.
std::vector<PathSlice> fold_into_slices(std::span<const ComponentPath> paths);

/// Gives each thing a name of its own, of letters, digits and `_`, as near as can be to the one that it wants.
class UniqueNames {
 public:
  void reserve(std::string_view name) { taken_.emplace(name); }
  bool has(std::string_view name) const { return taken_.contains(name); }
  std::string take(std::string_view wanted);

 private:
  std::set<std::string, std::less<>> taken_;
};

}  // namespace xhs::tools
