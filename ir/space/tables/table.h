// The vocabulary that the files of this folder write the table in.
#pragma once

#include <deque>

#include "ir/space/bind.h"

namespace xhs::inline ir::table {

using Schemas = std::deque<Schema>;

inline constexpr std::string_view kSourceDoc = "Where the figures come from.";

struct Rates {
  static Type type() { return Type::map(plain_dtype_choices(), Type::number(FlopRate::kDimension)); }
  static RatesByDtype read(const Value& value, const FieldSource& /*source*/) {
    RatesByDtype rates{};
    for (const auto& [dtype, rate] : value.map()->entries())
      rates[static_cast<int>(find_dtype(dtype.choice()->name))] = convert<FlopRate>(rate);
    return rates;
  }
  static Hash hash(Hash seed, const RatesByDtype& rates) {
    for (const FlopRate rate : rates) seed = mix_real(seed, rate.value);
    return seed;
  }
};

void add_hardware(Schemas& schemas);
void add_packages(Schemas& schemas);
/// Of an accelerator that is built from dies.
Fields assembly();
/// Of a container: the terms on which it is owned or rented.
Fields site();
void add_topologies(Schemas& schemas);
void add_calibrations(Schemas& schemas);
void add_blocks(Schemas& schemas);
void add_models(Schemas& schemas);
void add_workloads(Schemas& schemas);

/// The rows of totals or results, as fields of a schema whose struct holds only its inputs.
Fields computed(Fields fields);

/// Adds a schema, with the `source` field that every declaration may carry.
const Schema* add(Schemas& schemas, Schema schema);

}  // namespace xhs::inline ir::table
