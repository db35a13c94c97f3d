// The time of one iteration of a replica.
#pragma once

#include <memory>

#include "runtime/workloads/serving/cost.h"
#include "runtime/workloads/serving/curve.h"
#include "runtime/workloads/serving/exchanges.h"
#include "runtime/workloads/serving/footprint.h"

namespace xhs::runtime::serving {

/// What the heaviest lane holds in one iteration.
struct Batch {
  double decodes = 0;
  double context = 0;   ///< their mean length
  double chunks = 0;    ///< pieces of prompts
  double tokens = 0;    ///< in those
  double pairs = 0;     ///< of a query and a key, in those
  double evenness = 1;  ///< the mean lane's tokens over this one's
};

/// What a plan pins of how its experts get their tokens.
struct DispatchChoices {
  std::optional<ServingDispatcher> dispatcher;
  std::optional<bool> two_batch_overlap;

  friend auto operator<=>(const DispatchChoices&, const DispatchChoices&) = default;
};

class IterationPricer {
 public:
  /// `stages` has the blocks on each stage's kind of device.
  IterationPricer(const Layout& layout, std::vector<std::shared_ptr<BlockTimes>> stages, ReplicaGroups groups,
                  DispatchChoices choices);
  /// The same replica under another service, as a fit tries.
  std::shared_ptr<IterationPricer> under(const std::shared_ptr<const Service>& service) const;

  /// Or on other devices.
  std::shared_ptr<IterationPricer> on(std::vector<std::shared_ptr<BlockTimes>> stages) const {
    return std::make_shared<IterationPricer>(layout_, std::move(stages), exchanges_.groups(), choices_);
  }

  const Layout& layout() const { return layout_; }
  /// Of the last stage.
  const BlockTimes& blocks() const { return *blocks_.back(); }
  const Service& service() const { return blocks().service(); }
  const passes::Cut& cut() const { return cut_; }
  std::span<const Holding> holdings() const { return holdings_; }

  /// Every lane advances once in this time.
  Cost iteration(const Batch& batch);
  /// The part of that which attends for so many decoding requests.
  Time attention_of(double decodes, double context);
  /// What that iteration uses; both are left out if it dispatches nothing.
  DispatchChoices dispatch_of(const Batch& batch);

 private:
  /// The parts of a stage's time that depend only on the number of its tokens.
  struct TokenCost {
    Time dense, routed, summing, dispatching;

    friend TokenCost operator+(const TokenCost& a, const TokenCost& b) {
      return {a.dense + b.dense, a.routed + b.routed, a.summing + b.summing, a.dispatching + b.dispatching};
    }
    TokenCost operator*(double factor) const {
      return {dense * factor, routed * factor, summing * factor, dispatching * factor};
    }
  };
  /// The layers of a stage that may be the slowest.
  struct Stage {
    BlockTimes* blocks;
    passes::Mix layers;
    Time launching;
    Curve<TokenCost> by_tokens;
    Curve<Time> decode;
    Curve<Time> prefill;
  };
  struct StageCost {
    Cost cost;
    Time dispatching;  ///< the part of its communication that another batch could hide
    bool overlapped = false;
  };

  void find_stages();
  TokenCost token_cost(BlockTimes& blocks, const passes::Stack& stack, int block, const passes::Tokens& tokens);
  Time whole_time(const passes::Stack& stack, int block, const passes::Tokens& tokens);
  Time attention_time(const Stage& stage, const passes::Tokens& tokens);
  Time decode_attention(Stage& stage, double decodes, double context);
  StageCost one_batch(Stage& stage, const Batch& batch);
  StageCost stage_cost(Stage& stage, const Batch& batch);
  Cost entry_cost(double tokens);
  Time draft_pass(const passes::Tokens& tokens);
  Time drafting(const Batch& batch);

  Layout layout_;
  std::vector<std::shared_ptr<BlockTimes>> blocks_;
  DispatchChoices choices_;
  Exchanges exchanges_;
  passes::Cut cut_;
  std::vector<Holding> holdings_;
  std::vector<Stage> stages_;
  Curve<Cost> entry_;
  Curve<Time> head_;
  Curve<Time> drafting_;
  Curve<Time> draft_prefill_;
};

}  // namespace xhs::runtime::serving
