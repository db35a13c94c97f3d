// What a simulation reads of a machine: all but what it costs.
#include <unordered_map>

#include "ir/space/bind.h"

namespace xhs::inline ir {
namespace {

bool is_price(const Field& field) {
  return field.aspects == kSite || (field.type.numeric() && field.type.dimension == Money::kDimension);
}

class Hasher {
 public:
  Hash of(const Part* part) {
    if (part == nullptr) return 0;
    if (const auto known = known_.find(part); known != known_.end()) return known->second;
    Hash hash = of_fields(mix_text(static_cast<Hash>(part->kind), part->name), schema_of(part->kind)->fields, part);
    hash = mix(hash, is_written({*part, part->repair_time}) ? 1 : 0);  // it is inherited otherwise
    hash = mix(mix(hash, content_hash(part->parts)), content_hash(part->ports));
    for (const Slice& parts : part->parts.slices) hash = mix(hash, of(parts.part));
    for (const Slice& ports : part->ports.slices) hash = Codec<const Protocol*>::hash(hash, ports.protocol);
    for (const Link& link : part->links) {
      hash = mix(mix(hash, content_hash(link.a)), content_hash(link.b));
      hash = of_fields(hash, schema_of(Kind::Link)->fields, &link);
    }
    for (const Fabric& fabric : part->fabrics) {
      const std::string_view topology = name_of(fabric.topology.kind);
      hash = mix_text(mix(hash, content_hash(fabric.endpoints)), topology);
      hash = of_fields(hash, find_schema(topology)->fields, &fabric.topology);
    }
    return known_[part] = hash;
  }

 private:
  using Cables = std::vector<const Cable*>;

  Hash of(const Cable* cable) {
    if (cable == nullptr) return 0;
    if (const auto known = known_.find(cable); known != known_.end()) return known->second;
    const Hash hash = of_fields(1, schema_of(Kind::Cable)->fields, cable);
    return known_[cable] = hash;
  }

  Hash of(const Cables& cables) {
    Hash hash = cables.size();
    for (const Cable* cable : cables) hash = mix(hash, of(cable));
    return hash;
  }

  Hash of(const std::optional<Cables>& cables) { return cables ? mix(1, of(*cables)) : 0; }

  /// Takes in a member that holds other items, if it is a T.
  template <class T>
  bool add_items(Hash& hash, const Field& field, const void* member) {
    if (is_held_as<T>(field)) hash = mix(hash, of(*static_cast<const T*>(member)));
    return is_held_as<T>(field);
  }

  Hash of_fields(Hash hash, const Fields& fields, const void* record) {
    for (const Field& field : fields) {
      if (field.slot.access == nullptr || is_price(field)) continue;
      const void* member = static_cast<const char*>(record) + field.slot.offset;
      const bool holds_items = add_items<const Part*>(hash, field, member) ||
                               add_items<const Cable*>(hash, field, member) || add_items<Cables>(hash, field, member) ||
                               add_items<std::optional<Cables>>(hash, field, member);
      if (!holds_items) hash = field.slot.access->hash(hash, member);
    }
    return hash;
  }

  std::unordered_map<const Item*, Hash> known_;
};

}  // namespace

Hash hash_without_prices(const Part& part) { return Hasher().of(&part); }

}  // namespace xhs::inline ir
