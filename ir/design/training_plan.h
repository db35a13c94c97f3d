// The choices of a training plan that are not numbers.
#pragma once

#include <string_view>

#include "ir/design/names.h"

namespace xhs::inline ir {

enum class Recompute { None, Selective, Full };
enum class Schedule { OneFOneB, Interleaved, ZeroBubble, GPipe };
enum class Order { PipelineOutermost, DataOutermost };
inline constexpr std::string_view kRecomputeNames[] = {"none", "selective", "full"};
inline constexpr std::string_view kScheduleNames[] = {"one_f_one_b", "interleaved", "zero_bubble", "gpipe"};
inline constexpr std::string_view kOrderNames[] = {"pp_outermost", "dp_outermost"};
constexpr Names names_of(Recompute /*tag*/) { return kRecomputeNames; }
constexpr Names names_of(Schedule /*tag*/) { return kScheduleNames; }
constexpr Names names_of(Order /*tag*/) { return kOrderNames; }

}  // namespace xhs::inline ir
