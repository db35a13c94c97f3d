#include "runtime/workloads/serving/service.h"

#include <span>
#include <unordered_set>

#include "ir/support/text.h"

namespace xhs::runtime::serving {

Lengths lengths_of(Count input, Count output, Count cached) {
  const double in = real(input);
  return {in, real(output), in + real(output) / 2, in * in, in, real(input + output), ratio(cached, input)};
}

Lengths lengths_of(const RequestLog& log, bool caching) {
  constexpr std::size_t kSample = 20'000;
  Lengths lengths;
  std::vector<int> inputs;
  std::unordered_set<Hash> seen;
  double sampled = 0;
  for (const RequestLog::Entry& entry : log.entries) {
    const double in = entry.input;
    const double out = entry.output;
    lengths.input += in;
    lengths.output += out;
    lengths.context += out * (in + out / 2);
    lengths.squared_input += in * in;
    lengths.longest = std::max(lengths.longest, in + out);
    inputs.push_back(entry.input);
    if (inputs.size() > kSample) continue;
    Count known = 0;
    for (const Hash block : std::span(log.blocks).subspan(entry.first_block, entry.block_count))
      known += seen.insert(block).second ? 0 : 1;
    sampled += in;
    lengths.reuse += caching ? std::min(in - 1, real(known * log.block_tokens)) : 0;
  }
  lengths.reuse /= sampled;
  lengths.context /= lengths.output;
  for (double* sum : {&lengths.input, &lengths.output, &lengths.squared_input}) *sum /= real(count_of(inputs));
  const auto high = inputs.begin() + count_of(inputs) * 99 / 100;
  std::ranges::nth_element(inputs, high);
  lengths.long_input = *high;
  return lengths;
}

double Service::gain() const {
  const double tries = real(draft_tokens + 1);
  return acceptance == 1 ? tries : (1 - std::pow(acceptance, tries)) / (1 - acceptance);
}

Bytes Service::cache_bytes(double tokens) const {
  Bytes sum;
  for (int block = 0; block < stack.blocks(); ++block)
    sum += real(stack.count(block)) * stack.state(block, {}, tokens, kv_cache);
  return sum;
}

std::optional<Flaw> find_flaw(const passes::Stack& stack, const Layout& layout) {
  const Model& model = stack.model();
  if (std::optional<Flaw> flaw = stack.can_shard({.tp = layout.tp, .ep = layout.ep})) return flaw;
  if (layout.pp > model.layers)
    return Flaw{PlanField::Pp,
                text("pp {} is more than the {} of `{}`", layout.pp, counted(model.layers, "layer"), model.name),
                text("use at most {}", model.layers)};
  if (layout.stage_width() % std::min(layout.tp, layout.ep) != 0)
    return Flaw{PlanField::Ep,
                text("ep {} and tp {} share devices, so one must divide the other", layout.ep, layout.tp),
                "use powers of two"};
  return std::nullopt;
}

}  // namespace xhs::runtime::serving
