#include "passes/hardware/routing/numbering.h"

namespace xhs::passes {

int Numbering::offset(const Part& owner, const Slice& parts) {
  Count devices = 0;
  for (const Slice& slice : owner.parts.slices) {
    const bool within = slice.name == parts.name && parts.first < slice.first + slice.count;
    devices += (within ? parts.first - slice.first : slice.count) * size(*slice.part);
    if (within) break;
  }
  return static_cast<int>(devices);
}

void Numbering::expand(const Places& places, const Part& owner, int first,
                       const std::function<void(const Selected&)>& visit) {
  descend(places, owner, first, nullptr, visit);
}

void Numbering::descend(const Places& places, const Part& owner, int first, Count* position,
                        const std::function<void(const Selected&)>& visit) {
  Count in_this_node = 0;
  if (position == nullptr && owner.kind <= Kind::Node) position = &in_this_node;
  for (const Slice& slice : places.slices) {
    if (slice.is_port()) {
      visit({first, &slice, &owner, *position});
      *position += slice.count;
      continue;
    }
    const int each = size(*slice.part);
    int device = first + offset(owner, slice);
    for (Count i = 0; i < slice.count; ++i, device += each) {
      if (slice.below != nullptr) {
        descend(*slice.below, *slice.part, device, position, visit);
      } else {
        visit({device, &slice, slice.part});
      }
    }
  }
}

std::string Numbering::name(const Part& system, int device) {
  for (const Slice& slice : system.parts.slices) {
    const int each = size(*slice.part);
    if (device < slice.count * each) {
      const std::string own = text("{}[{}]", slice.name, slice.first + device / each);
      return slice.part->is_container() ? own + "." + name(*slice.part, device % each) : own;
    }
    device -= static_cast<int>(slice.count * each);
  }
  return system.name;
}

}  // namespace xhs::passes
