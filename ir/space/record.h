// Ties the rows of the field table to the members of plain structs. A row is written once, as
//
//   row(&Calibration::kernel_overhead, "kernel_overhead", "What any kernel takes.")
//
// and from it follow the field's type in the language, how an instance is bound to the struct, the struct's form as a
// value, and its hash. A struct gives its rows through an overload of `fields_of`.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <concepts>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "ir/design/declared.h"
#include "ir/space/evaluator.h"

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
void read_field(const Field& field, void* record, const Value& value, Object* owner);
/// Some fields of an instance whose members in force are `definitions`.
void bind_fields(Object& instance, std::span<const Definition> definitions, void* record,
                 llvm::function_ref<bool(const Field&)> wanted);
void describe_origin(Object& instance, std::span<const Definition> definitions, Declared& record);
/// Its origin, and all the fields of its schema.
void bind_declared(Object& instance, Declared& record);

/// Nothing for an empty member, unless its field may be `none`.
std::optional<Value> write_field(const Field& field, const void* record);
Map write_fields(const Fields& fields, const void* record);
Hash hash_fields(Hash seed, const Fields& fields, const void* record);
/// With its name, and with which of its fields are written, since messages and some defaults depend on that.
Hash hash_declared(Hash seed, const Fields& fields, const Declared& record);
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

template <std::derived_from<Declared> Record>
struct Codec<Record> {
  static Type type() { return Type::of(Type::Tag::Any); }
  static Record read(const Value& value, const FieldSource& /*source*/) {
    Record record;
    bind_declared(*value.object(), record);
    return record;
  }
  static Hash hash(Hash seed, const Record& record) { return hash_declared(seed, fields_of(Of<Record>{}), record); }
};

/// What is only ever read from a spec need not be written.
template <class C, class T>
Value write_with(const T& member) {
  if constexpr (requires { C::write(member); }) {
    return C::write(member);
  } else {
    return {};
  }
}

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
  static Enum read(const Value& value, const FieldSource& /*source*/) {
    return named<Enum>(value.none() ? "none" : value.choice()->name);
  }
  static Value write(Enum value) { return Choice{name_of(value)}; }
};

template <class T>
struct Codec<std::optional<T>> {
  static Type type() { return Codec<T>::type(); }
  static std::optional<T> read(const Value& value, const FieldSource& source) { return Codec<T>::read(value, source); }
  static Value write(const std::optional<T>& maybe) { return maybe ? write_with<Codec<T>>(*maybe) : Value(); }
  static Hash hash(Hash seed, const std::optional<T>& maybe) {
    return maybe ? hash_with<Codec<T>>(mix(seed, 1), *maybe) : mix(seed, 0);
  }
};

/// Nothing where the field is left out, whatever its default.
template <class T>
struct IfGiven : Codec<std::optional<T>> {
  static std::optional<T> read(const Value& value, const FieldSource& source) {
    if (source.owner != nullptr && !source.owner->home->is_given(*source.owner, *source.field)) return std::nullopt;
    return Codec<T>::read(value, source);
  }
};

/// A single value counts as a list of one.
template <class T>
struct Codec<std::vector<T>> {
  static Type type() { return Type::list(Codec<T>::type()); }
  static std::vector<T> read(const Value& value, const FieldSource& source) {
    if (value.list() == nullptr) return {Codec<T>::read(value, source)};
    check_length(real(value.list()->size()), {});
    std::vector<T> items;
    for (const List::Run& run : value.list()->runs())
      items.insert(items.end(), run.count, Codec<T>::read(run.value, source));
    return items;
  }
  static Value write(const std::vector<T>& items) {
    List list;
    for (const T& item : items) list.add(write_with<Codec<T>>(item));
    return list;
  }
  static Hash hash(Hash seed, const std::vector<T>& items) {
    for (const T& item : items) seed = hash_with<Codec<T>>(seed, item);
    return mix(seed, items.size());
  }
};

template <class C, class T>
inline constexpr Access kAccess = {
    [](void* member, const Value& value, const FieldSource& source) {
      *static_cast<T*>(member) = C::read(value, source);
    },
    [](const void* member) { return write_with<C>(*static_cast<const T*>(member)); },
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
    return {.name = name, .type = C::type(), .doc = doc, .slot = {offset, &kAccess<C, T>}, .key = std::string(name)};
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

template <class T>
Value value_of(const T& member) {
  return Codec<T>::write(member);
}

/// The row of one member of a struct.
template <class Record, class T>
const Field& row_of(const Record& record, const T& member) {
  const std::ptrdiff_t offset = reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&record);
  return *std::ranges::find(fields_of(Of<Record>{}), offset, [](const Field& field) { return field.slot.offset; });
}

template <class T>
bool is_held_as(const Field& field) {
  return field.slot.access == &kAccess<Codec<T>, T>;
}

}  // namespace xhs::inline ir
