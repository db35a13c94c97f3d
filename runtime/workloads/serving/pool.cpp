#include "runtime/workloads/serving/pool.h"

#include <llvm/ADT/StringRef.h>

namespace xhs::runtime::serving {

Count budget_on(const Device& device, const Software& software, Budget budget) {
  const auto names_it = [&](const std::string& part) {
    return llvm::StringRef(device.name).contains_insensitive(part);
  };
  const bool small = device.capacity < software.small_memory || std::ranges::any_of(software.small_devices, names_it);
  if (!small || budget.written) return budget.usual;
  return std::max<Count>(1, std::llround(real(budget.usual) * software.small_budget_share));
}

Cost Pool::iteration(const Batch& batch) const {
  Cost cost = attention != nullptr ? attention->iteration(*pricer, batch, memory.token).cost : pricer->iteration(batch);
  if (!far_memory) return cost;
  const double stages = real(layout().pp);
  const Bytes cache = stages * batch.decodes * (batch.context + memory.state_tokens) * memory.token;
  const Bytes far_cache = offloads_cache ? std::max(Bytes{}, cache - memory.near_room()) : Bytes{};
  const Time fetching = (stages * memory.offloaded + far_cache) / std::min(far_memory->link, far_memory->memory);
  cost.parts[kOffload] = std::max(Time{}, fetching - cost.total());
  return cost;
}

std::span<const int> Pool::attention_devices() const {
  if (attention == nullptr) return {};
  return std::span(attention->devices).first(std::llround(tolerant_ceil(attention->each * real(count_of(devices)))));
}

Bytes Pool::tier_room() const {
  return tier->capacity - memory.offloaded - (memory.only_far ? Bytes{} : memory.far_room);
}

double Pool::capacity() const {
  const double page = real(service().software.block_tokens);
  return tolerant_floor((memory.tokens() - memory.prefix_tokens) / page) * page * real(layout().attention_dp);
}

double Pool::requests_that_fit() const {
  const Lengths& lengths = service().lengths;
  const double page = real(service().software.block_tokens);
  const double prefix = real(service().shared_prefix);
  const double whole =
      page * tolerant_ceil((lengths.input + (prompts_only ? 1 : lengths.output) - prefix) / page) + memory.state_tokens;
  double count = capacity() / whole;
  if (!service().software.reserves_cache && !prompts_only) {
    const double growing = lengths.context - prefix + lengths.output / 20 + page + memory.state_tokens;
    count = std::max(count, (capacity() - lengths.output) / growing);
  }
  return std::max(1.0, count);
}

Count Pool::free_batch() const {
  return std::llround(tolerant_floor(std::min(real(engine_batch()), requests_that_fit())));
}

double Pool::tokens_for(Count requests) const {
  const Service& served = service();
  const Lengths& lengths = served.lengths;
  const double page = real(served.software.block_tokens);
  const double longest = prompts_only && served.log == nullptr
                             ? lengths.input + real(reach_of(lengths.input, served.length_spread)) + 1
                             : lengths.longest + real(served.draft_tokens);
  const double each = page * tolerant_ceil((longest - real(served.shared_prefix)) / page) + memory.state_tokens;
  return memory.prefix_tokens + real(ceil_div(requests, layout().attention_dp)) * each;
}

/// With offloaded weights and no pinned batch, there is room for the prompts that fill the budget.
void Pool::fit_memory() {
  const Count decoded =
      (pinned_batch ? ceil_div(max_batch, layout().lanes()) : most_requests) * (service().draft_tokens + 1);
  memory = footprint_of(service(), pricer->holdings(), answers_only ? std::min(token_budget, decoded) : token_budget);
  if (offloads_weights) {
    const Count filling = layout().lanes() * ceil_div(token_budget, std::llround(service().lengths.input));
    memory.offload_for(tokens_for(offloads_cache ? 0 : pinned_batch ? max_batch : filling), far_memory->capacity);
  }
  if (offloads_cache) memory.far_room = far_memory->capacity - memory.offloaded;
  if (attention != nullptr) {
    memory.far_room =
        attention->each * attention->pricer->blocks().device().capacity * service().software.usable_memory;
    memory.only_far = true;
  }
  if (!pinned_batch) max_batch = free_batch();
}

}  // namespace xhs::runtime::serving
