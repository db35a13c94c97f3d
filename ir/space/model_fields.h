// The fields of models and of their blocks, whose rows are in ir/space/tables.
#pragma once

#include "ir/space/bind.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<GroupedQueryAttention> /*tag*/);
const Fields& fields_of(Of<Indexer> /*tag*/);
const Fields& fields_of(Of<LatentAttention> /*tag*/);
const Fields& fields_of(Of<CompressedAttention> /*tag*/);
const Fields& fields_of(Of<Mamba> /*tag*/);
const Fields& fields_of(Of<Mamba2> /*tag*/);
const Fields& fields_of(Of<GatedDelta> /*tag*/);
const Fields& fields_of(Of<Mlp> /*tag*/);
const Fields& fields_of(Of<Experts> /*tag*/);
const Fields& fields_of(Of<CustomBlock> /*tag*/);
const Fields& fields_of(Of<Model> /*tag*/);

/// As a map, a block has its fields, and its constructor's name under this key.
inline constexpr std::string_view kBlockKey = "block";

template <>
struct Codec<ModelBlock> {
  static Type type() { return Type::object(only(Kind::Block)); }
  static ModelBlock read(const Value& value, const FieldSource& source);
  static Value write(const ModelBlock& block);
  static Hash hash(Hash seed, const ModelBlock& block);
};

/// Empty where the field is left out, whatever its default.
template <>
struct Codec<WrittenPrecision> {
  static Type type() { return Codec<Dtype>::type(); }
  static WrittenPrecision read(const Value& value, const FieldSource& source);
  static Value write(const WrittenPrecision& precision);
};

template <>
struct Codec<ByRole<std::vector<Count>>> {
  static Type type() { return Type::map(Choices::of<WeightRole>(), Codec<std::vector<Count>>::type()); }
  static ByRole<std::vector<Count>> read(const Value& value, const FieldSource& source);
  static Value write(const ByRole<std::vector<Count>>& layers);
};

template <>
struct Codec<Model> {
  static Type type() { return Type::object(only(Kind::Model)); }
  static Model read(const Value& value, const FieldSource& /*source*/) { return bind_model(*value.object()); }
  static Hash hash(Hash seed, const Model& model) {
    return hash_fields(mix_text(seed, model.name), fields_of(Of<Model>{}), &model);
  }
};

/// Whether a field of a model is a member of its Shorthand.
bool is_shorthand(const Field& field);
/// The fields that a spec would write for it: its `stack`, or else its shorthand.
Map arguments_for(const Model& model);

}  // namespace xhs::inline ir
