// The time of one iteration of a replica, and the memory that is left for its cache.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "runtime/cost/collective.h"
#include "runtime/cost/framework.h"
#include "runtime/simulator/machine.h"
#include "runtime/workloads/serving/cost.h"
#include "runtime/workloads/serving/curve.h"
#include "runtime/workloads/serving/lowering.h"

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

/// What one device holds, on the stage of a replica whose cache has least room.
struct Footprint {
  Bytes weights;
  Bytes workspace;
  Bytes usable;
  Bytes token;  ///< of the cache
  // A request's fixed state lies in the same pages as its cache, so these are in tokens of that.
  double snapshot_tokens = 0;  ///< one copy of it, which a cached prefix needs at its end
  double state_tokens = 0;     ///< all that a running request holds of it, in whole pages
  double prefix_tokens = 0;    ///< the shared prefix, with its snapshot

  struct Stage {
    Bytes weights;
    double kept = 1;  ///< its cache and state for a request, over those of the stage above
  };
  llvm::SmallVector<Stage, 4> stages;

  /// What the fullest stage holds when the one above has so much `cache`.
  Bytes peak(Bytes cache) const;
  /// The cache that fits beside the weights, in tokens; negative if they do not fit.
  double tokens() const { return (usable - weights - workspace) / token; }
};
Footprint footprint(const Service& service, const Layout& layout, Bytes capacity);

class Pricer {
 public:
  /// `devices` are those of one or more replicas, which run at the same time. The service must outlive it.
  Pricer(const Service& service, const Layout& layout, Machine& machine, const Device& device,
         std::span<const int> devices);

  const Service& service() const { return service_; }
  const Layout& layout() const { return layout_; }
  const Device& device() const { return device_; }
  const NodePricer& kernels() const { return *kernels_; }
  const Footprint& memory() const { return memory_; }
  // The engine's limits on one iteration, on this device.
  Count token_budget() const { return token_budget_; }
  Count most_requests() const { return most_requests_; }
  /// The tokens that a whole replica's cache holds, in whole pages, beside any shared prefix.
  double capacity() const;
  /// The cache and state of a request of so many tokens, with its draft's, on each of `tp` ranks.
  Bytes kept_bytes(double tokens, Count tp = 1) const;

  /// Every lane advances once in this time.
  Cost iteration(const Batch& batch);
  /// Takes up a change in the service's software.
  void reprice();

 private:
  /// Each part of a layer's time depends on one or two sizes of the batch, so each is a curve of its own.
  enum class Piece : std::uint8_t { Dense, Routed, Attention };
  static constexpr int kPieces = 3;
  /// The stages ask in turn for the same knots: the corners of a cell in each of two curves.
  using LatestCost = llvm::SmallVector<std::pair<passes::Tokens, Cost>, 8>;

  /// The layers of a stage that may be the slowest.
  struct Stage {
    passes::Mix layers;
    Curve<Cost> dense;
    Curve<Cost> routed;
    Curve<Time> decode;
    Curve<Time> prefill;
  };

  static Piece piece_of(const ops::Node& node);
  void find_stages();
  void find_pieces();
  Time exchange(ops::Axis axis, Collective kind, Bytes size) const;
  /// Without a `piece`, all of the block.
  Cost block_cost(const passes::Stack& stack, int block, const passes::Tokens& tokens,
                  std::optional<Piece> piece) const;
  Cost layers_cost(const passes::Stack& stack, const passes::Tokens& tokens) const;
  /// Of so many of each of the service's layers.
  Cost piece_cost(const passes::Mix& layers, const passes::Tokens& tokens, Piece piece);
  Cost stage_cost(Stage& stage, const Batch& batch, double tokens);
  Cost entry_cost(double tokens) const;
  Time draft_pass(const passes::Tokens& tokens) const;
  Time drafting(double batch, double context) const;

  const Service& service_;
  Layout layout_;
  const Device& device_;
  Calibration links_;
  std::optional<NodePricer> kernels_;
  std::optional<passes::Stack> draft_;  ///< a model of its own, or the model's `mtp_layers`
  Footprint memory_;
  Count token_budget_ = 0;
  Count most_requests_ = 0;
  std::unique_ptr<Communicator> tensor_;
  std::unique_ptr<Communicator> expert_;
  std::unique_ptr<Communicator> pipeline_;
  mutable std::map<std::pair<ops::Axis, Collective>, Time> idle_exchanges_;  ///< the time of one byte
  std::vector<Stage> stages_;
  std::vector<std::array<bool, kPieces>> pieces_;  ///< those that each block has
  std::vector<std::array<LatestCost, kPieces>> latest_;
  Curve<Cost> entry_;
  Curve<Time> head_;
  Curve<Time> drafting_;
  Curve<Time> draft_prefill_;
};

}  // namespace xhs::runtime::serving
