#include "ir/design/collective.h"

namespace xhs::inline ir {

Collective find_collective(std::string_view name) { return named<Collective>(name); }
std::string_view collective_name(Collective op) { return name_of(op); }

double bus_factor(Collective op, Count ranks) {
  if (op == Collective::Broadcast || op == Collective::SendRecv) return 1;
  return (op == Collective::AllReduce ? 2 : 1) * ratio(ranks - 1, ranks);
}

}  // namespace xhs::inline ir
