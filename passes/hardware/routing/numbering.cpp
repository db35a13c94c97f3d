#include "passes/hardware/routing/numbering.h"

namespace xhs::passes {

int Numbering::offset(Object& owner, const Branch& parts) {
  Count devices = 0;
  for (const Branch& branch : totals_.design().contents(owner).parts.branches) {
    const bool within = branch.name == parts.name && parts.first < branch.first + branch.count;
    devices += (within ? parts.first - branch.first : branch.count) * size(*branch.element);
    if (within) break;
  }
  return static_cast<int>(devices);
}

void Numbering::expand(const Pattern& pattern, Object& owner, int first,
                       const std::function<void(const Selected&)>& visit) {
  descend(pattern, owner, first, nullptr, visit);
}

void Numbering::descend(const Pattern& pattern, Object& owner, int first, Count* position,
                        const std::function<void(const Selected&)>& visit) {
  Count in_this_node = 0;
  if (position == nullptr && owner.kind() <= Kind::Node) position = &in_this_node;
  for (const Branch& branch : pattern.branches) {
    if (branch.port) {
      visit({first, &branch, &owner, *position});
      *position += branch.count;
      continue;
    }
    const int each = size(*branch.element);
    int device = first + offset(owner, branch);
    for (Count i = 0; i < branch.count; ++i, device += each) {
      if (branch.below != nullptr) {
        descend(*branch.below, *branch.element, device, position, visit);
      } else {
        visit({device, &branch, branch.element});
      }
    }
  }
}

std::string Numbering::name(Object& system, int device) {
  for (const Branch& branch : totals_.design().contents(system).parts.branches) {
    const int each = size(*branch.element);
    if (device < branch.count * each) {
      const std::string own = text("{}[{}]", branch.name, branch.first + device / each);
      return is_container(*branch.element) ? own + "." + name(*branch.element, device % each) : own;
    }
    device -= static_cast<int>(branch.count * each);
  }
  return system.name();
}

}  // namespace xhs::passes
