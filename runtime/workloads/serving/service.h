// A served model, the requests that it gets, and how one replica of it is divided.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "ir/data/requests.h"
#include "ir/design/flaw.h"
#include "ir/design/model.h"
#include "ir/design/workloads.h"
#include "passes/layers/stack.h"
#include "runtime/cost/device.h"

namespace xhs::runtime::serving {

/// What closed forms need to know of the requests, in tokens.
struct Lengths {
  double input = 0;
  double output = 0;
  double context = 0;  ///< of a decoding request, on average over its iterations
  double squared_input = 0;
  double long_input = 0;    ///< the 99th percentile
  double short_output = 0;  ///< the 10th percentile
  double longest = 0;       ///< prompt and answer together
  double reuse = 0;         ///< the share of the prompts that a cache without bounds would hold
};
/// Each is drawn evenly from the share `spread` below it to as much above.
Lengths lengths_of(Count input, Count output, Count cached, double spread = 0);
/// Without `answers`, each request ends with its first token.
Lengths lengths_of(const RequestLog& log, bool caching, bool answers = true);
/// How far a drawn length may lie from its mean.
inline Count reach_of(double length, double spread) {
  return std::min(std::llround(length * spread), std::llround(length) - 1);
}

struct Service {
  Model model;
  Software software;
  // Each is empty where the workload leaves it to the checkpoint.
  WrittenPrecision weights;
  WrittenPrecision activations;
  Dtype kv_cache = Dtype::Bf16;
  Lengths lengths;
  std::shared_ptr<const RequestLog> log;  ///< a trace, or draws; null if the lengths are plain numbers
  Count shared_prefix = 0;                ///< 0 unless the software caches it
  Count draft_tokens = 0;
  double acceptance = 0;
  std::optional<Model> draft;
  double imbalance = 1;
  std::optional<Time> max_ttft;
  std::optional<Time> max_tpot;
  double burstiness = 1;
  Count samples = 2000;
  Count samples_under_limits = 2000;           ///< of random arrivals
  std::optional<double> acceptance_decay = 1;  ///< nothing for the software's
  double length_spread = 0;
  std::optional<AttentionPhase> only_phase;
  bool static_batches = false;
  Count redundant_experts = 0;
  std::optional<RouterPolicy> router;
  Time think_time;
  passes::Stack stack = stack_of(model);

  passes::Stack stack_of(const Model& served, passes::Prediction prediction = passes::Prediction::Without) const;
  /// Of the model or its draft.
  passes::Precision precision_of(const Model& served) const;
  /// The types that a device must compute in. One that lacks a checkpoint's own widens the weights as it reads them.
  std::vector<Dtype> needed_types() const;
  bool can_run_on(const Device& device) const;

  bool has_limits() const { return max_ttft || max_tpot; }
  bool lengths_vary() const { return log != nullptr || length_spread > 0; }
  Count turns() const { return log != nullptr ? log->turns : 1; }
  bool routes_blindly() const { return router == RouterPolicy::RoundRobin || router == RouterPolicy::LeastLoaded; }
  bool reads_prompts() const { return only_phase != AttentionPhase::Decode; }
  /// Tokens that an iteration adds to a request (Leviathan et al., 2023).
  double gain() const;
  /// The whole cache and state of a request of so many tokens.
  Bytes cache_bytes(double tokens) const { return stack.state({}, tokens, kv_cache).total(); }
};

/// A stage has tp x cp x attention_dp devices. Its experts are dealt among `ep` of them, and each is sliced over the
/// rest.
struct Layout {
  Count tp = 1;
  Count pp = 1;
  Count ep = 1;
  Count attention_dp = 1;  ///< copies of attention, each on its own requests
  Count cp = 1;

  Count stage_width() const { return tp * cp * attention_dp; }
  Count width() const { return stage_width() * pp; }
  /// Batches that are on their way through a replica at once.
  Count lanes() const { return attention_dp * pp; }

  friend auto operator<=>(const Layout&, const Layout&) = default;
};

/// A model that has no experts, as a draft may not, ignores the layout's `ep`.
passes::Sharding sharding_of(const Service& service, const Model& model, const Layout& layout);

std::optional<Flaw> find_flaw(const Service& service, const Layout& layout);

}  // namespace xhs::runtime::serving
