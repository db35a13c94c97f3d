// Ties the rows of the field table to the members of plain structs. A row is written once, as
//
//   row(&Calibration::kernel_overhead, "kernel_overhead", "What any kernel takes.")
//
// and from it follow the field's type in the language, how an instance is bound to the struct, the struct's form as a
// value, and its hash. A struct gives its rows through an overload of `fields_of`.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "ir/space/object.h"

namespace xhs::inline ir {

/// Selects an overload of `fields_of`.
template <class Record>
using Of = std::type_identity<Record>;

/// Where a value that is being bound comes from.
struct FieldSource {
  Object* owner = nullptr;  ///< null for a default, or for an entry of a map
  const Field* field = nullptr;
};

/// Fills a struct from an instance, from the map that `write_fields` made, or, given `none`, from the defaults. A field
/// that is `none` leaves its member as it is.
void read_fields(const Fields& fields, void* record, const Value& from);
Map write_fields(const Fields& fields, const void* record);
Hash hash_fields(Hash seed, const Fields& fields, const void* record);
/// Exact to the last bit. The value must hold no instance.
Hash hash_value(Hash seed, const Value& value);

/// How a C++ type is a value of the language. This one serves the structs that have rows.
template <class Record>
struct Codec {
  static constexpr bool kNamed = requires(Record record) { record.name = std::string(); };

  static Type type() { return Type::of(Type::Tag::Any); }
  static Record read(const Value& value, const FieldSource& /*source*/) {
    Record record;
    if constexpr (kNamed) {
      if (value.object() != nullptr) record.name = value.object()->name();
    }
    read_fields(fields_of(Of<Record>{}), &record, value);
    return record;
  }
  static Value write(const Record& record) { return write_fields(fields_of(Of<Record>{}), &record); }
  static Hash hash(Hash seed, const Record& record) {
    if constexpr (kNamed) seed = mix_text(seed, record.name);
    return hash_fields(seed, fields_of(Of<Record>{}), &record);
  }
};

/// A codec with no hash of its own is hashed by the value that it writes.
template <class C, class T>
Hash hash_with(Hash seed, const T& member) {
  if constexpr (requires { C::hash(seed, member); }) {
    return C::hash(seed, member);
  } else {
    return hash_value(seed, C::write(member));
  }
}

template <>
struct Codec<bool> {
  static Type type() { return Type::of(Type::Tag::Bool); }
  static bool read(const Value& value, const FieldSource& /*source*/) { return *value.boolean(); }
  static Value write(bool truth) { return truth; }
};

template <>
struct Codec<Count> {
  static Type type() { return Type::of(Type::Tag::Int); }
  static Count read(const Value& value, const FieldSource& /*source*/) { return std::llround(value.number()->value); }
  static Value write(Count count) { return count; }
};

template <>
struct Codec<double> {
  static Type type() { return Type::number(); }
  static double read(const Value& value, const FieldSource& /*source*/) { return value.number()->value; }
  static Value write(double number) { return number; }
};

template <Dimension D>
struct Codec<Quantity<D>> {
  static Type type() { return Type::number(D); }
  static Quantity<D> read(const Value& value, const FieldSource& /*source*/) { return {value.number()->value}; }
  static Value write(Quantity<D> quantity) { return quantity; }
};

template <>
struct Codec<std::string> {
  static Type type() { return Type::of(Type::Tag::String); }
  static std::string read(const Value& value, const FieldSource& /*source*/) { return *value.string(); }
  static Value write(const std::string& string) { return string; }
};

template <NamedEnum Enum>
struct Codec<Enum> {
  static Type type() { return Type::choice(Choices::of<Enum>()); }
  static Enum read(const Value& value, const FieldSource& /*source*/) { return named<Enum>(value.choice()->name); }
  static Value write(Enum value) { return Choice{name_of(value)}; }
};

template <class T>
struct Codec<std::optional<T>> {
  static Type type() { return Codec<T>::type(); }
  static std::optional<T> read(const Value& value, const FieldSource& source) { return Codec<T>::read(value, source); }
  static Value write(const std::optional<T>& maybe) { return maybe ? Codec<T>::write(*maybe) : Value(); }
  static Hash hash(Hash seed, const std::optional<T>& maybe) {
    return maybe ? hash_with<Codec<T>>(mix(seed, 1), *maybe) : mix(seed, 0);
  }
};

template <class C, class T>
inline constexpr Access kAccess = {
    [](void* member, const Value& value, const FieldSource& source) {
      *static_cast<T*>(member) = C::read(value, source);
    },
    [](const void* member) -> Value { return C::write(*static_cast<const T*>(member)); },
    [](Hash seed, const void* member) { return hash_with<C>(seed, *static_cast<const T*>(member)); }};

/// Makes the rows of one struct.
template <class Record>
class Rows {
 public:
  template <class T, class Base>
    requires std::derived_from<Record, Base>
  Field operator()(T Base::* member, std::string_view name, std::string_view doc = {}) const {
    return with<Codec<T>>(member, name, doc);
  }

  /// For a member that needs another codec than its type's.
  template <class C, class T, class Base>
    requires std::derived_from<Record, Base>
  Field with(T Base::* member, std::string_view name, std::string_view doc = {}) const {
    const auto* first_byte = reinterpret_cast<const char*>(&sample_);
    const std::ptrdiff_t offset = reinterpret_cast<const char*>(&(sample_.*member)) - first_byte;
    return {.name = name, .type = C::type(), .doc = doc, .slot = {offset, &kAccess<C, T>}};
  }

 private:
  Record sample_{};
};

/// An instance as its struct. Throws a Failure.
template <class Record>
Record bind(Object& instance) {
  return Codec<Record>::read(&instance, {});
}

/// The struct of an instance that sets nothing.
template <class Record>
Record defaults() {
  return Codec<Record>::read({}, {});
}

template <class Record>
Map to_map(const Record& record) {
  return write_fields(fields_of(Of<Record>{}), &record);
}

template <class Record>
Hash content_hash(const Record& record) {
  return Codec<Record>::hash(0, record);
}

}  // namespace xhs::inline ir
