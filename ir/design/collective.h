// The kinds of collective communication.
#pragma once

#include <string_view>

#include "ir/support/quantity.h"

namespace xhs::inline ir {

enum class Collective : std::uint8_t { AllReduce, AllGather, ReduceScatter, AllToAll, Broadcast, SendRecv };
inline constexpr std::string_view kCollectives[] = {"all_reduce", "all_gather", "reduce_scatter",
                                                    "all_to_all", "broadcast",  "send_recv"};
Collective find_collective(std::string_view name);
std::string_view collective_name(Collective op);
/// Bus bandwidth over algorithm bandwidth, as nccl-tests has it.
double bus_factor(Collective op, Count ranks);

}  // namespace xhs::inline ir
