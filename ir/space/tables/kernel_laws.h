// A calibration's `kernel_laws` as text: `FAMILY LIBRARY STORED ARITHMETIC name=number ...`, with times in
// microseconds. Laws are strings because so many numbers would take as long to parse as the rest of the library.
#pragma once

#include "ir/design/kernel_law.h"
#include "ir/space/record.h"

namespace xhs::inline ir {

template <>
struct Codec<KernelLaws> {
  static Type type() { return Type::list(Type::of(Type::Tag::String)); }
  static KernelLaws read(const Value& rows, const FieldSource& source);
  static Value write(const KernelLaws& laws);
  static Hash hash(Hash seed, const KernelLaws& laws);
};

}  // namespace xhs::inline ir
