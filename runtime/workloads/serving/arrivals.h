// The requests that a simulated fleet gets, and which of them are measured.
#pragma once

#include <boost/random/gamma_distribution.hpp>
#include <random>

#include "runtime/workloads/serving/replica.h"

namespace xhs::runtime::serving {

class Arrivals {
 public:
  /// About `in_flight` requests will be served at once.
  Arrivals(const Service& service, const OfferedLoad& load, double in_flight);

  Count warm_up() const { return warm_up_; }
  Count samples() const { return samples_; }
  bool measures(Count number) const { return number >= warm_up_ && number < warm_up_ + samples_; }
  /// When the next one comes by itself; infinite in a closed loop and at the end of a log.
  Time next_time() const { return next_time_; }
  bool exhausted() const { return load_.is_finite() && drawn_ == warm_up_ + samples_; }
  void draw(Query& query, Time now);
  void answered(const Query& query, Time now);

 private:
  /// A conversation between two turns.
  struct Thinking {
    Time until;
    Hash conversation = 0;
    Count row = 0;
    int home = 0;
  };

  Count draw_length(double mean);
  void take_turn(Query& query, Time now);

  const Service& service_;
  OfferedLoad load_;
  Count warm_up_ = 0;
  Count samples_ = 0;
  Count drawn_ = 0;
  Count row_ = 0;
  Count rows_ = 0;
  double time_scale_ = 1;  ///< simulated time over the log's
  Time next_time_;
  std::deque<Thinking> thinking_;
  Count conversations_ = 0;
  bool any_returned_ = false;
  std::mt19937_64 random_;
  std::mt19937_64 random_lengths_{1};  // NOLINT(bugprone-random-generator-seed): every run is to see the same lengths
  boost::random::gamma_distribution<double> gaps_;
};

}  // namespace xhs::runtime::serving
