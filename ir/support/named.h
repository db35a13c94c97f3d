// Figures under names that the design gives: its fabrics, its devices, the activities of its workloads.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace xhs::inline ir {

template <class T>
struct Named {
  std::string name;
  T value;
};

/// Each name once, in the order of first mention.
template <class T>
using ByName = std::vector<Named<T>>;

/// Null if there is none.
template <class T>
const T* find_named(const ByName<T>& all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &Named<T>::name);
  return found == all.end() ? nullptr : &found->value;
}

/// Adds it if there is none.
template <class T>
T& entry_named(ByName<T>& all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &Named<T>::name);
  return (found != all.end() ? *found : all.emplace_back(std::string(name), T{})).value;
}

template <class T>
ByName<T> largest_first(ByName<T> all) {
  std::ranges::stable_sort(all, std::greater<>(), &Named<T>::value);
  return all;
}

template <class T>
T sum_of(const ByName<T>& all) {
  T sum{};
  for (const Named<T>& each : all) sum += each.value;
  return sum;
}

}  // namespace xhs::inline ir
