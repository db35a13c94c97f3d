#include "ir/space/selection.h"

#include <algorithm>

#include "ir/support/diagnostic.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {
namespace {

void visit_leaves(const Pattern& pattern, Object& owner, Count copies,
                  const std::function<void(const Branch&, Object&, Count)>& visit) {
  for (const Branch& branch : pattern.branches) {
    if (branch.below == nullptr) {
      visit(branch, owner, copies);
    } else {
      visit_leaves(*branch.below, *branch.element, copies * branch.count, visit);
    }
  }
}

/// The element that every place of the pattern holds, or null if they differ.
Object* sole_element(const Pattern& pattern) {
  Object* sole = nullptr;
  for (const Branch& branch : pattern.branches) {
    Object* element = branch.below == nullptr ? branch.element : sole_element(*branch.below);
    if (element == nullptr || (sole != nullptr && sole != element)) return nullptr;
    sole = element;
  }
  return sole;
}

}  // namespace

Count Branch::leaves_each() const { return below == nullptr ? 1 : below->size; }

void Pattern::add(Branch branch) {
  if (branch.count == 0 || branch.leaves_each() == 0) return;
  if (real(size) + real(branch.count) * real(branch.leaves_each()) > real(limits::kParts)) {
    fail(Code::Limit, {}, text("a list may hold at most {} parts or ports", grouped(limits::kParts)));
  }
  size += branch.count * branch.leaves_each();
  if (!branches.empty()) {
    Branch& last = branches.back();
    if (last.name == branch.name && last.element == branch.element && last.below == branch.below &&
        last.first + last.count == branch.first) {
      last.count += branch.count;
      return;
    }
  }
  branches.push_back(std::move(branch));
}

void Pattern::add_all(const Pattern& other) {
  for (const Branch& branch : other.branches) add(branch);
}

const Branch& first_leaf(const Pattern& pattern) {
  const Branch& branch = pattern.branches.front();
  return branch.below == nullptr ? branch : first_leaf(*branch.below);
}

Pattern slice(const Pattern& pattern, Count first, Count count) {
  Pattern result;
  for (const Branch& branch : pattern.branches) {
    const Count each = branch.leaves_each();
    const Count size = branch.count * each;
    while (count > 0 && first < size) {
      Branch piece = branch;
      piece.first += first / each;
      Count taken = std::min(count, size - first);
      if (first % each == 0 && taken >= each) {
        piece.count = taken / each;
        taken = piece.count * each;
      } else {
        taken = std::min(taken, each - first % each);
        piece.count = 1;
        piece.below = std::make_shared<const Pattern>(slice(*branch.below, first % each, taken));
      }
      result.add(std::move(piece));
      first += taken;
      count -= taken;
    }
    if (count == 0) break;
    first -= size;
  }
  return result;
}

Pattern graft(const Pattern& pattern, const std::function<PatternPtr(Object&)>& inside) {
  Pattern result;
  for (Branch branch : pattern.branches) {
    branch.below = branch.below == nullptr ? inside(*branch.element)
                                           : std::make_shared<const Pattern>(graft(*branch.below, inside));
    result.add(std::move(branch));
  }
  return result;
}

void for_each_leaf(const Pattern& pattern, Object& root,
                   const std::function<void(const Branch&, Object&, Count)>& visit) {
  visit_leaves(pattern, root, 1, visit);
}

void for_each_run(const Pattern& pattern, const std::function<void(Object&, Count)>& visit) {
  for (const Branch& branch : pattern.branches) {
    if (Object* sole = branch.below == nullptr ? branch.element : sole_element(*branch.below)) {
      visit(*sole, branch.count * branch.leaves_each());
      continue;
    }
    if (branch.count > limits::kListLength) {
      fail(Code::Limit, {}, text("a list of unlike parts may have at most {} entries", grouped(limits::kListLength)));
    }
    for (Count i = 0; i < branch.count; ++i) for_each_run(*branch.below, visit);
  }
}

std::string show_step(const Branch& branch) {
  if (branch.count == 1) return text("{}[{}]", branch.name, branch.first);
  return text("{}[{}..<{}]", branch.name, branch.first, branch.first + branch.count);
}

std::string show(const Pattern& pattern) {
  std::vector<std::string> pieces;
  for (const Branch& branch : pattern.branches) {
    std::string piece = show_step(branch);
    if (branch.below != nullptr) {
      piece += branch.below->branches.size() > 1 ? text(".({})", show(*branch.below)) : "." + show(*branch.below);
    }
    pieces.push_back(std::move(piece));
  }
  return pieces.empty() ? "[]" : join(pieces, " + ");
}

}  // namespace xhs::inline ir
