// A fleet under load, request by request.
#pragma once

#include "runtime/simulator/engine.h"
#include "runtime/workloads/serving/fleet.h"

namespace xhs::runtime::serving {

/// Counts that must balance, kept apart from each other so that tests can compare them.
struct Audit {
  Count requests = 0;
  Count completions = 0;
  Count tokens_asked = 0;
  Count tokens_generated = 0;
  Count prompt_tokens = 0;  ///< less those found in a cache
  Count tokens_prefilled = 0;
  Count chunks = 0;
  Count preemptions = 0;
  Count pages_left = 0;
  double fullest = 0;    ///< the largest share of a cache that was in use
  double lifetimes = 0;  ///< their sum
  double occupancy = 0;  ///< requests in flight, integrated over time
};

/// `audit` and `timeline` are filled if they are given. The same arguments give the same result.
Metrics simulate(const Fleet& fleet, const OfferedLoad& load, Audit* audit = nullptr, Timeline* timeline = nullptr);

}  // namespace xhs::runtime::serving
