#include "runtime/optimizer/worlds.h"

#include <algorithm>
#include <bit>
#include <boost/math/special_functions/erf.hpp>
#include <boost/random/sobol.hpp>
#include <boost/random/splitmix64.hpp>
#include <numbers>

#include "ir/support/text.h"
#include "passes/binding/binding.h"

namespace xhs::runtime {
namespace {

double entries_of(const Belief& list) { return list.high + 1; }

}  // namespace

std::vector<Belief> beliefs_of(const Space& space) {
  passes::Binding binding(space, {});
  std::vector<Belief> beliefs;
  beliefs.reserve(space.uncertain.size());
  for (const Global* input : space.uncertain)
    beliefs.push_back(space.pinned.contains(input) ? Belief{} : binding.evaluator().belief(*input));
  return beliefs;
}

std::vector<double> likeliest_of(std::span<const Belief> beliefs) {
  std::vector<double> world;
  world.reserve(beliefs.size());
  for (const Belief& belief : beliefs) world.push_back(belief.likeliest);
  return world;
}

Worlds::Worlds(std::span<const Belief> beliefs, std::size_t errors, std::size_t most)
    : inputs_(beliefs.size()), width_(beliefs.size() + errors) {
  constexpr std::size_t kLeastDraws = 64;  // for each combination of the lists
  const auto is_list = [](const Belief& belief) { return belief.sort == Belief::Sort::List || !varies(belief); };
  const bool only_lists = errors == 0 && std::ranges::all_of(beliefs, is_list);
  std::vector<std::size_t> strides(width_);  // of the lists whose entries are all combined; otherwise 0
  std::size_t combinations = 1;
  std::size_t drawn = errors;
  for (std::size_t input = 0; input < inputs_; ++input) {
    const auto entries = static_cast<std::size_t>(varies(beliefs[input]) ? entries_of(beliefs[input]) : 1);
    if (is_list(beliefs[input]) && combinations * entries * (only_lists ? 1 : kLeastDraws) <= most) {
      strides[input] = combinations;
      combinations *= entries;
    } else {
      ++drawn;
    }
  }
  if (drawn > boost::random::default_sobol_table::max_dimension)
    fail(Code::Limit, {},
         text("a decision may rest on at most {} uncertain inputs and errors",
              grouped(boost::random::default_sobol_table::max_dimension)));
  const std::size_t draws = drawn > 0 ? std::bit_floor(most / combinations) : 1;
  size_ = combinations * draws;

  // Boost leaves out the sequence's first point, the origin. Each point moves to the middle of its cell.
  boost::random::sobol sequence(std::max<std::size_t>(1, drawn));
  // A fixed digital shift keeps the points off the diagonals, where two errors would be exactly equal.
  std::vector<std::uint64_t> shifts(width_);
  std::ranges::generate(shifts, boost::random::splitmix64());
  const auto cells = static_cast<double>(std::bit_ceil(size_));
  for (std::size_t world = 0; world < size_; ++world) {
    for (std::size_t axis = 0; axis < width_; ++axis) {
      double chance = 0.5;
      if (strides[axis] == 0) {
        const double place = std::ldexp(static_cast<double>((world == 0 ? 0 : sequence()) ^ shifts[axis]), -64);
        chance = (std::floor(place * cells) + 0.5) / cells;
      } else if (varies(beliefs[axis])) {
        const std::size_t combination = world / draws / strides[axis];
        const double entries = entries_of(beliefs[axis]);
        chance = (std::fmod(static_cast<double>(combination), entries) + 0.5) / entries;
      }
      chances_.push_back(chance);
      figures_.push_back(axis < inputs_ ? beliefs[axis].quantile(chance)
                                        : std::numbers::sqrt2 * boost::math::erf_inv(2 * chance - 1));
    }
  }
}

}  // namespace xhs::runtime
