// Work on several threads.
#pragma once

#include <cstddef>
#include <functional>

namespace xhs::runtime {

/// Calls `work` for each index below `count`. If calls throw, the exception of the lowest index is thrown again.
void in_parallel(std::size_t count, int jobs, const std::function<void(std::size_t)>& work);

}  // namespace xhs::runtime
