// The result tree as Python objects, with the keys and values of the command's JSON.
#pragma once

#include <nanobind/nanobind.h>

#include "ir/space/value.h"

namespace xhs::python {

/// What python/xhs makes of each sort of value.
struct Makers {
  nanobind::callable record;    ///< of a dict
  nanobind::callable table;     ///< of a list
  nanobind::callable quantity;  ///< of a number, and its dimension's exponents as bytes
};

nanobind::object to_python(const Value& value, const Makers& makers);
/// Bytes that are not UTF-8 are replaced.
nanobind::str to_str(std::string_view text);

/// The reverse of what `Makers::quantity` is given.
Dimension dimension_from(const nanobind::bytes& exponents);

}  // namespace xhs::python
