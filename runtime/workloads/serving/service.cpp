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
    lengths.reuse += caching ? std::min(in - 1, real(known * RequestLog::kBlockTokens)) : 0;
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

double cached_layers(const Model& model, double tokens) {
  const double windowed = real(model.windowed_layers());
  return real(model.layers) - windowed * (1 - std::min(1.0, real(model.sliding_window) / tokens));
}

Bytes Service::cache_bytes(double tokens) const {
  return {tokens * cached_layers(model, tokens) * model.cache_width(real(model.kv_heads)) * bytes_of(kv_cache)};
}

std::optional<Flaw> find_flaw(const Model& model, const Layout& layout) {
  if (!splits_heads(model, layout.tp)) {
    return Flaw{"tp",
                text("tp {} does not divide the {} query heads and {} key heads of `{}`", layout.tp, model.heads,
                     model.kv_heads, model.name),
                "use a width that divides both, or a multiple of the key heads that divides the query heads"};
  }
  if (layout.pp > model.layers)
    return Flaw{"pp", text("pp {} is more than the {} of `{}`", layout.pp, counted(model.layers, "layer"), model.name),
                text("use at most {}", model.layers)};
  if (layout.ep > 1 && model.experts == 0)
    return Flaw{"ep", text("`{}` has no experts to divide", model.name), "use `ep = 1`"};
  if (model.experts % layout.ep != 0)
    return Flaw{"ep", text("ep {} does not divide the {} experts of `{}`", layout.ep, model.experts, model.name),
                "use a width that does"};
  if (layout.stage_width() % std::min(layout.tp, layout.ep) != 0)
    return Flaw{"ep", text("ep {} and tp {} share devices, so one must divide the other", layout.ep, layout.tp),
                "use powers of two"};
  return std::nullopt;
}

}  // namespace xhs::runtime::serving
