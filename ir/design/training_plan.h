// The choices of a training plan that are not numbers.
#pragma once

#include <string_view>

namespace xhs::inline ir {

enum class Recompute { None, Selective, Full };
enum class Schedule { OneFOneB, Interleaved, ZeroBubble, GPipe };
enum class Order { PipelineOutermost, DataOutermost };
inline constexpr std::string_view kRecomputeNames[] = {"none", "selective", "full"};
inline constexpr std::string_view kScheduleNames[] = {"one_f_one_b", "interleaved", "zero_bubble", "gpipe"};
inline constexpr std::string_view kOrderNames[] = {"pp_outermost", "dp_outermost"};

}  // namespace xhs::inline ir
