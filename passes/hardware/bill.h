// The bill of materials: every distinct thing that a system is bought as.
#pragma once

#include "passes/hardware/totals.h"

namespace xhs::passes {

/// The price or the power of one.
struct BillFigure {
  std::optional<double> own;
  bool included = false;  ///< a quote above covers it, so it adds nothing to the total

  std::optional<double> counted() const { return included ? 0 : own; }
  friend bool operator==(const BillFigure&, const BillFigure&) = default;
};

struct BillLine {
  std::string kind;
  std::string part;
  std::string role;
  BillFigure cost;
  BillFigure power;
  double count = 0;
  const Item* item = nullptr;  ///< the first of its instances; null for what no declaration stands for

  std::string source() const { return item != nullptr ? item->source : ""; }
};

/// The counted figures sum to the system's totals.
std::vector<BillLine> bill_of(BuiltSystem system);

}  // namespace xhs::passes
