// When two machines are one. The order of a list of parts counts only where something tells its members apart by their
// places: a link, a ring or a torus, or a selection of some of them.
#include <map>

#include "ir/space/bind.h"

namespace xhs::inline ir {
namespace {

class MachineHasher {
 public:
  Hash of(const Part& part) {
    if (const auto known = known_.find(&part); known != known_.end()) return known->second;
    if (!part.is_container()) return known_[&part] = content_hash(part);
    Hash hash = hash_declared(static_cast<Hash>(part.kind), schema_of(part.kind)->fields, part);
    hash = mix(hash, of(part.parts, part, false));
    for (const Link& link : part.links) {
      hash = mix(mix(hash, of(link.a, part, !is_one_switch(link.b))), of(link.b, part, !is_one_switch(link.a)));
      hash = hash_fields(hash, schema_of(Kind::Link)->fields, &link);
    }
    for (const Fabric& fabric : part.fabrics) {
      const TopologyKind kind = fabric.topology.kind;
      hash = mix(mix_text(hash, fabric.name),
                 of(fabric.endpoints, part, kind == TopologyKind::Ring || kind == TopologyKind::Torus));
      hash = hash_declared(mix(hash, static_cast<Hash>(kind)), find_schema(name_of(kind))->fields, fabric.topology);
    }
    return known_[&part] = hash;
  }

 private:
  /// It does not matter which of its ports a part is joined to.
  static bool is_one_switch(const Places& side) {
    return side.slices.size() == 1 && side.slices[0].count == 1 && !side.slices[0].is_port() &&
           side.slices[0].part->kind == Kind::Switch;
  }

  static bool takes_whole_lists(const Places& places, const Part& owner) {
    std::map<std::string_view, Count> left_out;
    for (const Slice& slice : places.slices) {
      if (slice.is_port()) return false;
      left_out[slice.name] -= slice.count;
    }
    for (const Slice& slice : owner.parts.slices) {
      if (left_out.contains(slice.name)) left_out[slice.name] += slice.count;
    }
    return std::ranges::all_of(left_out, [](const auto& list) { return list.second == 0; });
  }

  Hash of(const Places& places, const Part& owner, bool ordered) {
    ordered = ordered || !takes_whole_lists(places, owner);
    Hash hash = 0;
    for (const Slice& slice : places.slices) {
      Hash each = mix_text(slice.is_port() ? 0 : of(*slice.part), slice.name);
      if (slice.below != nullptr) each = mix(each, of(*slice.below, *slice.part, ordered));
      // A sum is the same in any order, and however the copies are cut into slices.
      hash = ordered ? mix(mix(mix(hash, each), slice.first), slice.count) : hash + scramble(each) * slice.count;
    }
    return hash;
  }

  std::unordered_map<const Part*, Hash> known_;
};

}  // namespace

Hash machine_hash(const Part& system) { return MachineHasher().of(system); }

}  // namespace xhs::inline ir
