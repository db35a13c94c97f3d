#include "python/native/values.h"

#include <cstring>

#include "tools/records/json.h"

namespace xhs::python {

namespace nb = nanobind;

namespace {

nb::object number_to_python(const Number& number, const Makers& makers) {
  constexpr double kExactIntegers = 9e15;
  const auto& exponents = number.dimension.exponents;
  if (!std::isfinite(number.value)) return nb::none();
  if (!number.dimension.plain()) return makers.quantity(number.value, nb::bytes(exponents.data(), exponents.size()));
  if (number.value == std::round(number.value) && std::abs(number.value) < kExactIntegers)
    return nb::int_(std::llround(number.value));
  return nb::float_(number.value);
}

/// Thousands of points have the same keys, so each is kept once.
nb::object key_to_python(const Value& key) {
  PyObject* name = to_str(tools::json_key(key)).release().ptr();
  PyUnicode_InternInPlace(&name);
  return nb::steal(name);
}

}  // namespace

nb::object to_python(const Value& value, const Makers& makers) {
  if (value.none()) return nb::none();
  if (const bool* truth = value.boolean()) return nb::bool_(*truth);
  if (const Number* number = value.number()) return number_to_python(*number, makers);
  if (const List* list = value.list()) {
    nb::list items;
    for (const List::Run& run : list->runs()) {
      const nb::object item = to_python(run.value, makers);
      for (Count copy = 0; copy < run.count; ++copy) items.append(item);
    }
    return makers.table(items);
  }
  if (const Map* map = value.map()) {
    nb::dict entries;
    for (const auto& [key, entry] : map->entries()) entries[key_to_python(key)] = to_python(entry, makers);
    return makers.record(entries);
  }
  return to_str(show(value));
}

nb::str to_str(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

Dimension dimension_from(const nb::bytes& exponents) {
  Dimension dimension;
  if (exponents.size() != dimension.exponents.size()) throw nb::value_error("these are not a dimension's exponents");
  std::memcpy(dimension.exponents.data(), exponents.data(), exponents.size());
  return dimension;
}

}  // namespace xhs::python
