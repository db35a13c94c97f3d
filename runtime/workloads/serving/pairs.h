// Pairs of a prefill and a decode pool. Each pool is rated alone, and the devices are then divided so that they keep up
// with each other.
#pragma once

#include "runtime/workloads/serving/pool_maker.h"
#include "runtime/workloads/serving/steady.h"

namespace xhs::runtime::serving {

/// Rates are of one replica's requests.
struct PrefillRating {
  Pool pool;
  SteadyPrefill steady;
  Rate most;            ///< within `max_ttft`
  double lateness = 0;  ///< of a long prompt alone
  bool simulated = false;
};

struct DecodeRating {
  Pool pool;
  Rate most;  ///< within `max_tpot`
  double lateness = 0;
};

struct Split {
  Count senders = 0;
  Count receivers = 0;
};

struct Pairing {
  Fleet fleet;
  std::optional<Rate> carried;  ///< requests, where the rate of its prefill pool was simulated
};

class Pairs {
 public:
  /// The two spaces may have the same devices. `why` is as for the maker.
  Pairs(PoolMaker& maker, PoolSpace prefill, PoolSpace decode, std::optional<Diagnostic>& why);

  /// Whether any pair fits side by side.
  bool can_be_placed();
  /// The most promising under a load, placed on their devices. With `simulating`, prefill pools that could be among
  /// them are simulated alone first, where their closed form is weak.
  std::vector<Pairing> best(const OfferedLoad& load, bool simulating);

  const std::vector<PrefillRating>& prefillers() const { return prefillers_; }
  const std::vector<DecodeRating>& decoders() const { return decoders_; }
  /// Those near the one at which replicas of these rates keep up with each other; with `all`, others too.
  std::vector<Split> splits(const Pool& prefill, Rate reading, const Pool& decode, Rate decoding,
                            bool all = false) const;
  Count priced() const { return priced_; }

 private:
  struct Candidate {
    std::tuple<double, bool, double> rank;  ///< the lowest is the best
    const PrefillRating* prefiller;
    const DecodeRating* decoder;
    Split split;
    Rate carried;
  };

  void rate_prefillers(const std::vector<Pool>& pools);
  void simulate_prefillers(std::span<const DecodeRating* const> decoders);
  std::vector<const DecodeRating*> shortlist(const OfferedLoad& load) const;
  std::vector<Candidate> candidates(const PrefillRating& prefiller, Rate reading,
                                    std::span<const DecodeRating* const> decoders, const OfferedLoad& load);
  const std::optional<Fleet>& place(const Candidate& candidate);
  std::optional<Fleet> build_fleet(const Candidate& candidate);

  PoolMaker& maker_;
  PoolSpace prefill_;
  PoolSpace decode_;
  bool shared_;  ///< the pools divide the same devices
  std::vector<PrefillRating> prefillers_;
  std::vector<DecodeRating> decoders_;
  std::map<std::tuple<const PrefillRating*, const DecodeRating*, Count, Count>, std::optional<Fleet>> placed_;
  Count priced_ = 0;
};

}  // namespace xhs::runtime::serving
