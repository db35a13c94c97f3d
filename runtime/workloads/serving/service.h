// A served model, the requests that it gets, and how one replica of it is divided.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "ir/data/requests.h"
#include "ir/design/flaw.h"
#include "ir/design/model.h"
#include "passes/layers/stack.h"
#include "runtime/cost/device.h"

namespace xhs::runtime::serving {

/// What closed forms need to know of the requests, in tokens.
struct Lengths {
  double input = 0;
  double output = 0;
  double context = 0;  ///< of a decoding request, on average over its iterations
  double squared_input = 0;
  double long_input = 0;  ///< the 99th percentile
  double longest = 0;     ///< prompt and answer together
  double reuse = 0;       ///< the share of the prompts that a cache without bounds would hold
};
Lengths lengths_of(Count input, Count output, Count cached);
Lengths lengths_of(const RequestLog& log, bool caching);

struct Service {
  Model model;
  Software software;
  // Each is empty where the workload leaves it to the checkpoint.
  WrittenPrecision weights;
  WrittenPrecision activations;
  Dtype kv_cache = Dtype::Bf16;
  Lengths lengths;
  std::shared_ptr<const RequestLog> log;  ///< null if all requests have the same lengths
  Count shared_prefix = 0;                ///< 0 unless the software caches it
  Count draft_tokens = 0;
  double acceptance = 0;
  std::optional<Model> draft;
  double imbalance = 1;
  std::optional<Time> max_ttft;
  std::optional<Time> max_tpot;
  double burstiness = 1;
  Count samples = 2000;
  passes::Stack stack = stack_of(model);

  passes::Stack stack_of(const Model& served, passes::Prediction prediction = passes::Prediction::Without) const;
  /// Of the model or its draft.
  passes::Precision precision_of(const Model& served) const;
  /// The types that a device must compute in. One that lacks a checkpoint's own widens the weights as it reads them.
  std::vector<Dtype> needed_types() const;
  bool can_run_on(const Device& device) const;

  /// Tokens that an iteration adds to a request (Leviathan et al., 2023).
  double gain() const;
  /// The whole cache and state of a request of so many tokens.
  Bytes cache_bytes(double tokens) const { return stack.state({}, tokens, kv_cache).total(); }
};

/// Where `ep` exceeds `tp`, attention is data parallel over `ep / tp` groups; where `tp` does, each expert is
/// divided.
struct Layout {
  Count tp = 1;
  Count pp = 1;
  Count ep = 1;

  Count stage_width() const { return std::max(tp, ep); }
  Count width() const { return stage_width() * pp; }
  Count attention_dp() const { return stage_width() / tp; }
  /// Batches that are on their way through a replica at once.
  Count lanes() const { return attention_dp() * pp; }
};

/// A model that has no experts, as a draft may not, ignores the layout's `ep`.
passes::Sharding sharding_of(const Service& service, const Model& model, const Layout& layout);

std::optional<Flaw> find_flaw(const Service& service, const Layout& layout);

}  // namespace xhs::runtime::serving
