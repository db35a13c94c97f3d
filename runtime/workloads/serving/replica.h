// One replica's scheduler: continuous batching over a paged cache. All decoding requests advance together on one
// clock of tokens, so an iteration costs the simulator the same whatever their number.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "runtime/support/nearly_sorted_queue.h"
#include "runtime/workloads/serving/fleet.h"
#include "runtime/workloads/serving/gaps.h"
#include "runtime/workloads/serving/prefix_cache.h"

namespace xhs::runtime::serving {

struct Query {
  Time arrival;
  std::optional<Time> admitted;
  std::optional<Time> first_token;
  std::optional<Time> prefilled;  ///< in a pool of its own
  bool cache_sent = false;
  Count number = 0;
  Count input = 0;
  Count output = 0;
  Count generated = 0;  ///< while it decodes: as of the clock's 0
  Count missing = 0;    ///< tokens of cache that it has yet to compute
  Count cached = 0;     ///< tokens of its prompt that it never computed
  std::span<const Hash> blocks;
  Hash salt = 0;
  unsigned turn = 0;  ///< changes whenever it stops decoding
  int sender = 0;
  int receiver = 0;
  bool swapped = false;
  // Of a turn in a conversation, which is one block that grows.
  Hash conversation = 0;
  Count row = 0;      ///< in the log
  int home = -1;      ///< the replica that read the turn before; once it is routed, its own
  Count history = 0;  ///< of one that a run takes up halfway: the tokens that its replica is taken to hold

  std::span<const Hash> cache_keys() const { return conversation != 0 ? std::span(&conversation, 1) : blocks; }
};

/// What a replica has done.
struct Ledger {
  Cost spent;
  Count generated = 0;
  Count prefilled = 0;
  Count chunks = 0;
  Count preemptions = 0;
  Count peak_pages = 0;
};

class Replica {
 public:
  /// In a pool for prompts only, a request leaves after its first token and keeps its pages until `release`.
  /// The replicas that share a `store` write their prefixes through to it.
  explicit Replica(const Pool& pool, PrefixCache* store = nullptr);
  /// Nothing unless the pool's replicas share their tier, and there is something to cache.
  static std::optional<PrefixCache> store_of(const Pool& pool, Count replicas);

  void submit(Query* query, Time now);
  /// Plans its next iterations, unless some are under way.
  void start(Time now);
  /// When those end; infinite if it is idle.
  Time due() const { return rounds_ > 0 ? began_ + real(rounds_) * each_.total() : kForever; }
  /// Ends them, and adds the requests that leave to `left`, and the gaps between tokens to `gaps` unless it is null.
  void finish(std::vector<Query*>& left, Gaps* gaps);
  /// The requests whose prompts it has begun since the last call, in a pool for prompts only.
  std::vector<Query*> take_begun() { return std::exchange(begun_, {}); }
  /// Of its latest iteration that only decoded.
  Time decoding_time() const { return decoding_time_; }
  void release(const Query& query) { fixed_ -= pages(query.input + 1); }

  /// In its own cache.
  Count cached_tokens(const Query& query) const;
  /// Caches the first tokens of a conversation, or all blocks of a prompt.
  void remember(const Query& query, Count tokens);
  const Ledger& ledger() const { return ledger_; }
  Count pages_in_use() const { return pages_after(0); }
  Count page_capacity() const { return capacity_; }
  Time began() const { return began_; }
  bool is_prefilling() const { return !chunks_.empty(); }

 private:
  struct Turn {
    Count end;  ///< on the clock
    Count number;
    Query* query;
    unsigned turn;

    bool over() const { return query->turn != turn; }
    bool operator>(const Turn& other) const { return end != other.end ? end > other.end : number > other.number; }
  };

  /// With those of a request's state.
  Count pages(Count tokens) const { return ceil_div(tokens - service_.shared_prefix, page_) + state_pages_; }
  /// What a request takes in a further tier, in tokens.
  double swapped_size(const Query& query) const { return real(query.input + query.generated) + snapshot_; }
  Count pages_of(const Query& query) const;
  Count pages_after(Count advance) const;
  bool fits(Count more, Count advance) const;
  Count phase(const Query& query) const;
  void decode(Query* query);
  void stop_decoding(Query& query);
  void preempt();
  PrefixCache::Hit take_prefix(const Query& query);
  bool admit(Time now);
  const Query* next_prompt() const;
  bool pauses() const;
  Count rounds_to_hold();
  Count add_chunk(Batch& lane, const Query& query, Count done, double room);
  Batch fill_lanes(Time now);
  Count plan_rounds() const;
  void finish_decoding(std::vector<Query*>& left);
  void finish_chunks(Time now, std::vector<Query*>& left);

  const Pool& pool_;
  const Service& service_;
  bool prefill_only_;
  bool reserves_;
  Count page_;
  Count capacity_;
  Count state_pages_;
  double snapshot_;  ///< one copy of a request's state, in tokens
  double gain_;
  Count stride_;          ///< the most tokens that an iteration adds
  double tier_room_ = 0;  ///< in tokens
  Time tier_time_;        ///< to move one
  std::optional<PrefixCache> cache_;
  PrefixCache* store_;

  std::deque<Query*> waiting_;
  std::vector<Query*> prefilling_;
  NearlySortedQueue<Turn> ends_;
  std::vector<Turn> newest_;  ///< the decoding requests in order of admission, among turns that are over
  Count decoding_ = 0;
  Count clock_ = 0;
  double carry_ = 0;
  Count lengths_ = 0;          ///< the sum of the decoding requests' lengths at the clock's 0
  std::vector<Count> phases_;  ///< how many of those lengths leave each remainder of a page
  Count fixed_ = 0;            ///< pages that do not grow

  Time began_;
  Count rounds_ = 0;
  Cost each_;
  Time stall_;                 ///< that the next iteration waits for the tier
  std::vector<Count> chunks_;  ///< for the first of `prefilling_`
  std::vector<Batch> lanes_;
  Count draining_ = 0;  ///< chunks of the last prompt that follow its first through the pipeline
  Time paused_for_;     ///< since the decoding requests last had a token
  Time decoding_time_;
  Count decoded_rounds_ = 0;
  std::optional<Count> held_since_;  ///< by those, while prompts wait
  bool admitting_ = true;
  std::vector<Query*> begun_;
  Ledger ledger_;
};

}  // namespace xhs::runtime::serving
