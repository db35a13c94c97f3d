#include "tools/emit/slices.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

namespace xhs::tools {
namespace {

/// Follows paths like an odometer, and learns the size of each wheel as the one outside it first turns.
class Odometer {
 public:
  explicit Odometer(const ComponentPath& first)
      : first_(first), last_(first), now_(first), outermost_(first.size() - 1) {}

  bool at_end() const { return now_ == last_; }

  bool advance_to(const ComponentPath& next) {
    if (next.size() != now_.size()) return false;
    const auto turned = static_cast<std::size_t>(std::ranges::mismatch(now_, next).in1 - now_.begin());
    if (turned == now_.size() || next[turned] != frontend::PathStep{now_[turned].list, now_[turned].index + 1})
      return false;
    for (std::size_t inner = turned + 1; inner < now_.size(); ++inner) {
      if (now_[inner] != last_[inner] || next[inner] != first_[inner]) return false;
    }
    if (now_[turned] == last_[turned]) {
      if (turned > outermost_) return false;
      outermost_ = turned;
      last_[turned] = next[turned];
    }
    now_ = next;
    return true;
  }

 private:
  ComponentPath first_;
  ComponentPath last_;
  ComponentPath now_;
  std::size_t outermost_;  ///< the one step that may still grow, apart from those outside it
};

}  // namespace

std::size_t common_slice_length(std::initializer_list<std::span<const ComponentPath>> lists) {
  llvm::SmallVector<Odometer, 2> odometers;
  for (const std::span<const ComponentPath> list : lists) odometers.emplace_back(list.front());
  std::size_t length = 1;
  for (std::size_t next = 1; next < lists.begin()->size(); ++next) {
    for (std::size_t i = 0; i < lists.size(); ++i) {
      if (!odometers[i].advance_to(lists.begin()[i][next])) return length;
    }
    if (std::ranges::all_of(odometers, &Odometer::at_end)) length = next + 1;
  }
  return length;
}

std::vector<PathSlice> fold_into_slices(std::span<const ComponentPath> paths) {
  std::vector<PathSlice> slices;
  while (!paths.empty()) {
    const std::size_t length = common_slice_length({paths});
    slices.push_back(slice_of(paths.first(length)));
    paths = paths.subspan(length);
  }
  return slices;
}

std::string UniqueNames::take(std::string_view wanted) {
  constexpr std::size_t kLongest = 60;
  std::string plain;
  for (const char c : wanted.substr(0, kLongest)) plain += llvm::isAlnum(c) ? c : '_';
  if (plain.empty() || llvm::isDigit(plain[0])) plain.insert(0, "n");
  std::string name = plain;
  for (int number = 2; !taken_.insert(name).second; ++number) name = text("{}_{}", plain, number);
  return name;
}

}  // namespace xhs::tools
