#include "runtime/workloads/serving/replica.h"

#include <utility>

namespace xhs::runtime::serving {

namespace {

bool caches_prefixes(const Service& service) {
  return service.software.prefix_caching && service.log != nullptr &&
         (!service.log->blocks.empty() || service.turns() > 1);
}

/// In tokens, for one replica.
double room_in_tier(const Pool& pool) {
  return pool.tier ? std::min(1e15, pool.tier_room() / pool.memory.token * real(pool.layout().attention_dp)) : 0;
}

}  // namespace

std::optional<PrefixCache> Replica::store_of(const Pool& pool, Count replicas) {
  if (!pool.shares_tier || !caches_prefixes(pool.service())) return std::nullopt;
  return PrefixCache(std::llround(std::min(1e15, room_in_tier(pool) * real(replicas))), 0,
                     std::llround(pool.memory.snapshot_tokens));
}

Replica::Replica(const Pool& pool, PrefixCache* store)
    : pool_(pool),
      service_(pool.service()),
      prefill_only_(pool.prompts_only),
      reserves_(service_.software.reserves_cache && !prefill_only_),
      page_(service_.software.block_tokens),
      capacity_(std::llround(std::min(1e15, pool.capacity()) / real(page_))),
      state_pages_(std::llround(pool.memory.state_tokens) / page_),
      snapshot_(pool.memory.snapshot_tokens),
      gain_(service_.gain()),
      stride_(std::llround(tolerant_ceil(gain_))),
      tier_room_(room_in_tier(pool)),
      store_(store),
      phases_(page_) {
  if (pool.tier) tier_time_ = pool.memory.token / std::min(pool.tier->link, pool.tier->memory);
  if (caches_prefixes(service_))
    cache_.emplace(capacity_ * page_, store != nullptr ? 0 : std::llround(tier_room_), std::llround(snapshot_));
}

Count Replica::cached_tokens(const Query& query) const {
  const Count found = cache_ ? cache_->find(query.cache_keys(), query.salt).tokens : 0;
  return std::min(query.input - 1, std::max(found, service_.shared_prefix));
}

void Replica::remember(const Query& query, Count tokens) {
  if (!cache_) return;
  const Count each = query.conversation != 0 ? tokens : service_.log->block_tokens;
  if (query.conversation != 0) cache_->set_room((capacity_ - pages_in_use()) * page_);
  cache_->keep(query.cache_keys(), query.salt, each);
  if (store_ != nullptr) store_->keep(query.cache_keys(), query.salt, each);
}

/// A conversation's pages become those of its running turn, and others give way to its growth.
PrefixCache::Hit Replica::take_prefix(const Query& query) {
  if (!cache_) return {};
  PrefixCache::Hit hit = cache_->find(query.cache_keys(), query.salt);
  if (const Count stored = store_ != nullptr ? store_->find(query.cache_keys(), query.salt).tokens : 0;
      stored > hit.tokens)
    hit = {stored, stored - hit.tokens};
  if (query.conversation != 0) {
    cache_->forget(query.cache_keys(), query.salt);
    cache_->set_room((capacity_ - pages_in_use()) * page_);
  }
  return hit;
}

/// Of a request that is not decoding, with room for the token that ends its prefill.
Count Replica::pages_of(const Query& query) const {
  return pages(query.input + (reserves_ ? query.output : query.generated + 1));
}

Count Replica::phase(const Query& query) const {
  return ((query.input + query.generated - service_.shared_prefix) % page_ + page_) % page_;
}

Count Replica::pages_after(Count advance) const {
  if (reserves_) return fixed_;
  Count tokens = lengths_ + decoding_ * (clock_ + advance - service_.shared_prefix);
  Count padding = (page_ - (clock_ + advance) % page_) % page_;
  for (const Count count : phases_) {
    tokens += count * padding;
    padding = padding == 0 ? page_ - 1 : padding - 1;
  }
  return fixed_ + tokens / page_;
}

bool Replica::fits(Count more, Count advance) const {
  const Count at_most = reserves_ ? 0 : (lengths_ + decoding_ * (clock_ + advance)) / page_ + decoding_;
  return fixed_ + at_most + more <= capacity_ || pages_after(advance) + more <= capacity_;
}

void Replica::decode(Query* query) {
  if (!reserves_) fixed_ -= pages_of(*query) - state_pages_;
  query->generated -= clock_;
  ++decoding_;
  lengths_ += query->input + query->generated;
  ++phases_[phase(*query)];
  const Turn turn{query->output - query->generated, query->number, query, query->turn};
  ends_.push(turn);
  if (count_of(newest_) > 2 * decoding_ + 64) std::erase_if(newest_, [](const Turn& old) { return old.over(); });
  newest_.push_back(turn);
}

void Replica::stop_decoding(Query& query) {
  --decoding_;
  lengths_ -= query.input + query.generated;
  --phases_[phase(query)];
  query.generated += clock_;
  ++query.turn;
  fixed_ -= reserves_ ? pages_of(query) : state_pages_;
}

/// The newest request gives up its pages, and later computes them again or fetches them from the tier.
void Replica::preempt() {
  ++ledger_.preemptions;
  Query* query = nullptr;
  if (!prefilling_.empty()) {
    query = prefilling_.back();
    prefilling_.pop_back();
    fixed_ -= pages_of(*query);
  } else {
    while (newest_.back().over()) newest_.pop_back();
    query = newest_.back().query;
    stop_decoding(*query);
  }
  query->swapped = query->missing == 0 && swapped_size(*query) <= tier_room_;
  if (query->swapped) {
    tier_room_ -= swapped_size(*query);
    stall_ += swapped_size(*query) * tier_time_;
  } else {
    query->missing = query->input + query->generated;
  }
  waiting_.push_front(query);
}

bool Replica::admit(Time now) {
  if (waiting_.empty() || decoding_ + count_of(prefilling_) >= pool_.max_batch) return false;
  Query* query = waiting_.front();
  // A little is kept free, so that a newcomer is not preempted at once.
  const Count spare = reserves_ ? 0 : std::min(decoding_, capacity_ / 100);
  if (!fits(pages_of(*query) + spare, stride_)) return false;
  waiting_.pop_front();
  fixed_ += pages_of(*query);
  if (std::exchange(query->swapped, false)) {
    tier_room_ += swapped_size(*query);
    stall_ += swapped_size(*query) * tier_time_;
  }
  if (query->missing == 0) {
    // A request that was read elsewhere hears of its first token from here.
    if (!query->first_token) query->first_token = now;
    if (!query->admitted) query->admitted = now;
    decode(query);
    return true;
  }
  const PrefixCache::Hit hit = take_prefix(*query);
  const Count cached = std::min(query->input - 1, std::max(hit.tokens, service_.shared_prefix));
  query->missing -= cached;
  if (hit.far > 0) stall_ += (real(hit.far) + snapshot_) * tier_time_;
  if (!query->admitted) {
    query->admitted = now;
    query->cached = cached;
    if (prefill_only_ && service_.software.overlaps_transfer) begun_.push_back(query);
  }
  prefilling_.push_back(query);
  return true;
}

/// The oldest prompt without a chunk in this iteration, be it admitted or not; null if there is none.
const Query* Replica::next_prompt() const {
  if (chunks_.size() < prefilling_.size()) return prefilling_[chunks_.size()];
  return waiting_.empty() || !admitting_ ? nullptr : waiting_.front();
}

/// Where there are several lanes, those without a prompt go on decoding.
bool Replica::pauses() const {
  return !chunks_.empty() && !service_.software.mixes_phases && pool_.layout().lanes() == 1;
}

/// The iterations for which waiting prompts are still held back, so that others join them. Once they are let in, so are
/// all that come until none waits.
Count Replica::rounds_to_hold() {
  if (waiting_.empty() || waiting_.front()->missing == 0) {
    held_since_.reset();
    return 0;
  }
  const Software& software = service_.software;
  const Count since = held_since_.value_or(decoded_rounds_);
  const bool lacks_some = count_of(waiting_) < pool_.layout().attention_dp;
  const Count left =
      since + std::llround(software.admit_wait + (lacks_some ? software.balance_wait : 0)) - decoded_rounds_;
  const bool holds = left > 0 && decoding_ > 0 && prefilling_.empty() && !(held_since_ && admitting_);
  held_since_ = since;
  return holds ? left : 0;
}

/// Adds the next chunk of a prompt, of which this iteration already has `done` tokens. Returns its size.
Count Replica::add_chunk(Batch& lane, const Query& query, Count done, double room) {
  const Count left = query.missing - done;
  const Count chunk = service_.software.chunked_prefill ? std::min(left, static_cast<Count>(room)) : left;
  lane.chunks += 1;
  lane.tokens += real(chunk);
  lane.pairs += real(chunk) * (real(query.input + query.generated - left) + real(chunk) / 2);
  ++ledger_.chunks;
  return chunk;
}

/// Decoding requests are spread evenly; prompts take what is left of each lane's budget, the oldest first.
Batch Replica::fill_lanes(Time now) {
  const Count lanes = pool_.layout().lanes();
  const Count most_in_a_row = service_.software.pipelines_chunks ? pool_.layout().pp : 1;
  const double checked = real(service_.draft_tokens + 1);
  const double budget = real(pool_.token_budget);
  lanes_.clear();
  draining_ = 0;
  double tokens = 0;
  for (std::size_t lane = 0;;) {
    if (chunks_.size() == prefilling_.size() && !waiting_.empty() && waiting_.front()->missing == 0) {
      if (admit(now)) continue;
      break;
    }
    if (lane == lanes_.size()) lanes_.emplace_back();
    const double beside = service_.software.mixes_phases ? real(ceil_div(decoding_, lanes)) * checked : 0;
    const double for_prompts = std::max({1.0, budget / 8, budget - beside});
    const double room = for_prompts - lanes_[lane].tokens;
    const Query* next = next_prompt();
    if (next == nullptr || room < 1) break;
    if (!service_.software.chunked_prefill && lanes_[lane].tokens > 0 && real(next->missing) > room) break;
    if (chunks_.size() == prefilling_.size() && !admit(now)) break;
    Count taken = add_chunk(lanes_[lane], *next, 0, room);
    Count in_a_row = 1;
    for (; taken < next->missing && in_a_row < most_in_a_row && count_of(lanes_) < lanes; ++in_a_row)
      taken += add_chunk(lanes_.emplace_back(), *next, taken, for_prompts);
    draining_ = taken == next->missing ? in_a_row - 1 : 0;
    chunks_.push_back(taken);
    tokens += real(taken);
    lane = count_of(lanes_) < lanes ? lanes_.size()
                                    : std::ranges::min_element(lanes_, {}, &Batch::tokens) - lanes_.begin();
  }
  const auto weight = [](const Batch& own) { return std::pair(own.tokens, own.pairs); };
  Batch heaviest = lanes_.empty() ? Batch{} : std::ranges::max(lanes_, {}, weight);
  const Count decoding = pauses() ? 0 : decoding_;
  heaviest.decodes = real(ceil_div(decoding, lanes));
  if (decoding > 0 || tokens > 0)
    heaviest.evenness =
        (real(decoding) * checked + tokens) / (real(lanes) * (heaviest.decodes * checked + heaviest.tokens));
  return heaviest;
}

/// Iterations that only decode are taken together, until a request ends, the cache could fill, or lengths have changed
/// too much to be priced at their mean.
Count Replica::plan_rounds() const {
  const Count length = lengths_ / decoding_ + clock_;
  double tokens = std::min(real(ends_.top().end - clock_) - carry_, real(std::max<Count>(16, length / 8)));
  if (!reserves_) {
    const Count free_tokens = (capacity_ - fixed_ - decoding_) * page_ - lengths_;
    const Count until_full = free_tokens / decoding_ - clock_ - 2 * stride_;
    tokens = std::min(tokens, real(until_full));
  }
  return std::max<Count>(1, std::llround(tolerant_ceil(tokens / gain_)));
}

void Replica::submit(Query* query, Time now) {
  waiting_.push_back(query);
  if (rounds_ <= 1) return;
  const Count begun = std::llround(std::ceil((now - began_) / each_.total()));
  rounds_ = std::clamp<Count>(begun, 1, rounds_);
}

void Replica::start(Time now) {
  if (rounds_ > 0) return;
  while (decoding_ + count_of(prefilling_) > 1 && !fits(0, stride_)) preempt();
  const Count hold = rounds_to_hold();
  admitting_ = hold == 0;
  Batch batch = fill_lanes(now);
  if (waiting_.empty()) held_since_.reset();
  if (decoding_ == 0 && chunks_.empty()) return;
  while (!ends_.empty() && ends_.top().over()) ends_.pop();
  rounds_ = chunks_.empty() && stall_ == Time{} ? plan_rounds() : 1;
  if (hold > 0) rounds_ = std::min(rounds_, hold);
  if (decoding_ > 0) batch.context = ratio(lengths_, decoding_) + real(clock_) + real(rounds_ - 1) * gain_ / 2;
  each_ = pool_.iteration(batch);
  if (chunks_.empty()) decoding_time_ = each_.total();
  // With no prompt behind it, the last one's further chunks leave the pipeline one after the other.
  if (draining_ > 0 && next_prompt() == nullptr) each_ = each_ * (1 + ratio(draining_, pool_.layout().pp));
  each_.parts[kOffload] += std::exchange(stall_, {});
  began_ = now;
}

void Replica::finish(std::vector<Query*>& left, Gaps* gaps) {
  const Time now = due();
  ledger_.spent = ledger_.spent + each_ * real(rounds_);
  if (pauses()) {
    paused_for_ += decoding_ > 0 ? each_.total() : Time{};
    rounds_ = 0;
  } else {
    const Time first_gap = std::exchange(paused_for_, {}) + each_.total();
    if (gaps != nullptr && decoding_ > 0) {
      gaps->add(first_gap, real(decoding_));
      gaps->add(each_.total(), real(decoding_ * (rounds_ - 1)));
    }
    finish_decoding(left);
  }
  finish_chunks(now, left);
}

void Replica::finish_decoding(std::vector<Query*>& left) {
  decoded_rounds_ += rounds_;
  carry_ += real(std::exchange(rounds_, 0)) * gain_;
  const Count advance = std::llround(tolerant_floor(carry_));
  carry_ -= real(advance);
  clock_ += advance;
  ledger_.generated += advance * decoding_;
  if (fixed_ + (lengths_ + decoding_ * clock_) / page_ + decoding_ > ledger_.peak_pages)
    ledger_.peak_pages = std::max(ledger_.peak_pages, pages_after(0));
  for (; !ends_.empty() && (ends_.top().over() || ends_.top().end <= clock_); ends_.pop()) {
    if (ends_.top().over()) continue;
    Query* query = ends_.top().query;
    stop_decoding(*query);
    ledger_.generated -= query->generated - query->output;  // guesses past the end
    if (query->conversation != 0 && !query->prefilled) remember(*query, query->input + query->output);
    left.push_back(query);
  }
}

void Replica::finish_chunks(Time now, std::vector<Query*>& left) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < prefilling_.size(); ++i) {
    Query* query = prefilling_[i];
    if (i < chunks_.size()) {
      query->missing -= chunks_[i];
      ledger_.prefilled += chunks_[i];
    }
    if (query->missing > 0) {
      prefilling_[kept++] = query;
      continue;
    }
    if (!query->first_token) query->first_token = now;
    fixed_ -= pages_of(*query);
    ++query->generated;
    ++ledger_.generated;
    if (query->conversation == 0 || prefill_only_ || query->generated == query->output) remember(*query, query->input);
    if (query->generated == query->output) {
      left.push_back(query);
    } else if (prefill_only_) {
      fixed_ += pages(query->input + 1);
      left.push_back(query);
    } else {
      fixed_ += pages_of(*query);
      decode(query);
    }
  }
  prefilling_.resize(kept);
  chunks_.clear();
}

}  // namespace xhs::runtime::serving
