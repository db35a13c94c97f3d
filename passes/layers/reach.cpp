#include "passes/layers/reach.h"

#include <algorithm>

namespace xhs::passes {
namespace {

double limited(double value, Count limit) { return limit > 0 ? std::min(value, real(limit)) : value; }

/// The mean of min(position, limit) over a prompt's new tokens.
double mean_position(const Tokens::Prompts& prompts, Count limit) {
  const double first = prompts.cached;
  const double last = prompts.cached + prompts.length;
  const double most = limited(last, limit);
  const double full_from = std::clamp(most, first, last);
  const double while_growing = (full_from - first) * (first + full_from) / 2;
  return (while_growing + (last - full_from) * most) / prompts.length;
}

/// The same for the position within its chunk. Past the first chunk, where a piece of a prompt begins is only known on
/// average.
double mean_position_in_chunk(const Tokens::Prompts& prompts, double chunk) {
  if (prompts.cached >= chunk) return chunk / 2;
  const auto pairs_before = [&](double position) {
    const double rest = std::fmod(position, chunk);
    return ((position - rest) * chunk + rest * rest) / 2;
  };
  return (pairs_before(prompts.cached + prompts.length) - pairs_before(prompts.cached)) / prompts.length;
}

}  // namespace

double Reach::most_keys(double tokens) const { return limited(limited(tokens, window), chunk) / real(ratio); }

double Reach::keys_at(double context) const {
  if (chunk > 0 && context > real(chunk)) return real(chunk) / 2;
  return limited(most_keys(context), chosen) + std::min(context, real(recent));
}

double Reach::mean_keys(const Tokens::Prompts& prompts) const {
  if (chunk > 0) return mean_position_in_chunk(prompts, real(chunk));
  const Count limit = window > 0 && chosen > 0 ? std::min(window, chosen * ratio) : std::max(window, chosen * ratio);
  return mean_position(prompts, limit) / real(ratio) + (recent > 0 ? mean_position(prompts, recent) : 0);
}

double Reach::keys_read(const Tokens::Prompts& prompts) const {
  const double within_reach = most_keys(prompts.cached) + prompts.length / real(ratio);
  const double latest = recent > 0 ? std::min(prompts.cached, real(recent)) + prompts.length : 0;
  return (chosen > 0 ? std::min(within_reach, prompts.length * real(chosen)) : within_reach) + latest;
}

}  // namespace xhs::passes
