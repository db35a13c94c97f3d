// List scheduling: tasks are taken by priority, and each goes into the gap where it does best.
#pragma once

#include "runtime/mapper/timetable.h"

namespace xhs::runtime::mapper {

struct Listing {
  enum class Priority : std::uint8_t {
    Upward,      ///< the mean length of the longest way to the end (Topcuoglu et al., 2002)
    Optimistic,  ///< the mean of the optimistic cost table (Arabnejad and Barbosa, 2014)
    Depth,       ///< Dag::order, which needs the least memory
  };
  Priority priority = Priority::Upward;
  bool looks_ahead = false;  ///< adds the optimistic cost to a device's finish time

  /// Tries only the devices that hold an input, the first free one near each, and the first free one of each kind.
  bool shortlist = false;
  double share = 1;  ///< of each kind's devices, from the first
};

// The baselines as their papers have them, but on the real time of each transfer. Ties go to the lowest task, then
// to the lowest device.
inline constexpr Listing kHeft{Listing::Priority::Upward, false};
inline constexpr Listing kPeft{Listing::Priority::Optimistic, true};

Schedule list_schedule(const Problem& problem, const Listing& listing);

}  // namespace xhs::runtime::mapper
