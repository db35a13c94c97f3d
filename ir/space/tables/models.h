// The rows of models.
#pragma once

#include "ir/space/bind.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<LatentAttention> /*tag*/);
const Fields& fields_of(Of<Model> /*tag*/);

template <>
struct Codec<Model> {
  static Type type() { return Type::object(only(Kind::Model)); }
  static Model read(const Value& value, const FieldSource& /*source*/) { return bind_model(*value.object()); }
  static Hash hash(Hash seed, const Model& model) {
    return hash_fields(mix_text(seed, model.name), fields_of(Of<Model>{}), &model);
  }
};

}  // namespace xhs::inline ir
