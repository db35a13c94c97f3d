#include "runtime/optimizer/picks.h"

#include <algorithm>
#include <set>

namespace xhs::runtime {
namespace {

using Sort = Domain::Sort;

/// A domain of so many values is taken to have no order, and an edit may reach any of them.
constexpr Count kFew = 16;

/// Appends each way to fill `pick` up to `size` items or arguments. A bag's never descend.
void fill(const Domain& domain, const std::vector<std::vector<Pick>>& choices, std::size_t size, std::size_t least,
          Pick& pick, std::vector<Pick>& into) {
  if (pick.inner.size() == size) return into.push_back(pick);
  const std::vector<Pick>& next = choices[domain.sort == Sort::Every ? pick.inner.size() : 0];
  for (std::size_t i = least; i < next.size(); ++i) {
    pick.inner.push_back(next[i]);
    fill(domain, choices, size, domain.sort == Sort::Bag ? i : 0, pick, into);
    pick.inner.pop_back();
  }
}

/// The plainest value: the first of each list, and in each bag the fewest items but none.
Pick first_pick(const Domain& domain) {
  if (domain.sort == Sort::Values) return {};
  if (domain.sort == Sort::Either) return {0, {first_pick(domain.inner.front())}};
  const auto some = std::ranges::upper_bound(domain.sizes, 0);
  const Count count = domain.sort == Sort::Every ? count_of(domain.inner) : some != domain.sizes.end() ? *some : 0;
  Pick pick;
  for (Count i = 0; i < count; ++i) pick.inner.push_back(first_pick(domain.inner_at(i)));
  return pick;
}

/// What an item may be when it is new.
std::vector<Pick> fresh_picks(const Domain& domain) {
  return domain.size() <= real(kFew) ? all_picks(domain) : std::vector{first_pick(domain)};
}

/// Pairs of a pick's bags and their domains, at the first depth that has any.
void find_bags(const Domain& domain, Pick& pick, std::vector<std::pair<const Domain*, Pick*>>& bags) {
  if (domain.sort == Sort::Bag) return bags.push_back({&domain, &pick});
  for (std::size_t i = 0; i < pick.inner.size(); ++i)
    find_bags(domain.inner_at(domain.sort == Sort::Either ? pick.place : i), pick.inner[i], bags);
}

/// Edits of a Bag or a Row.
class ListEditor {
 public:
  ListEditor(const Domain& domain, const Pick& list)
      : domain_(domain), item_domain_(domain.inner.front()), list_(list) {
    for (const Pick& item : list.inner) ++copies_[item];
  }

  std::vector<Pick> edits() {
    for (const auto& [item, copies] : copies_) {
      for (const Pick& edited : edits_of(item_domain_, item)) {
        for (const Count count : some_of(copies)) keep(replaced(item, edited, count));
      }
      keep({0, std::vector(list_.inner.size(), item)});
      for (const auto& [other, unused] : copies_) move_between(item, other);
    }
    domain_.sort == Sort::Bag ? resize() : rearrange();
    return std::move(edits_);
  }

 private:
  static std::set<Count> some_of(Count copies) { return {1, ceil_div(copies, 2), copies}; }

  void keep(Pick list) {
    if (domain_.sort == Sort::Bag) std::ranges::sort(list.inner);
    if (std::ranges::binary_search(domain_.sizes, count_of(list.inner))) edits_.push_back(std::move(list));
  }

  Pick replaced(const Pick& item, const Pick& edited, Count count) const {
    Pick list = list_;
    for (Pick& own : list.inner) {
      if (count > 0 && own == item) own = edited, --count;
    }
    return list;
  }

  /// To the next sizes that it may have, and to twice or half its own.
  void resize() {
    const Count size = count_of(list_.inner);
    std::set<Count> additions = {std::max<Count>(1, size)};
    std::set<Count> removals = {size / 2};
    if (const auto next = std::ranges::upper_bound(domain_.sizes, size); next != domain_.sizes.end())
      additions.insert(*next - size);
    if (const auto own = std::ranges::lower_bound(domain_.sizes, size); own != domain_.sizes.begin())
      removals.insert(size - own[-1]);
    std::vector<Pick> newcomers = fresh_picks(item_domain_);
    for (const auto& [item, copies] : copies_) {
      newcomers.push_back(item);
      std::set<Count> counts = some_of(copies);
      counts.insert(removals.begin(), removals.end());
      for (const Count count : counts) {
        // Its copies go first, and then the last of the others.
        Pick list = list_;
        std::ranges::stable_partition(list.inner, [&](const Pick& own) { return own != item; });
        list.inner.resize(size - count);
        keep(std::move(list));
      }
      keep({0, std::vector(copies, item)});
    }
    for (const Pick& item : newcomers) {
      for (const Count count : additions) {
        Pick list = list_;
        list.inner.insert(list.inner.end(), count, item);
        keep(std::move(list));
      }
    }
  }

  /// In a Row the place matters: each entry may change, two may change places, and equal ones may close up.
  void rearrange() {
    std::map<Pick, std::size_t> last;
    for (std::size_t place = 0; place < list_.inner.size(); ++place) last[list_.inner[place]] = place;
    for (std::size_t place = 0; place < list_.inner.size(); ++place) {
      for (Pick& edited : edits_of(item_domain_, list_.inner[place])) {
        Pick list = list_;
        list.inner[place] = std::move(edited);
        keep(std::move(list));
      }
      for (const auto& [item, other] : last) {
        Pick list = list_;
        std::swap(list.inner[place], list.inner[other]);
        keep(std::move(list));
      }
    }
    Pick sorted = list_;
    std::ranges::sort(sorted.inner);
    keep(sorted);
    std::ranges::reverse(sorted.inner);
    keep(std::move(sorted));
  }

  /// One thing goes from a bag of one item to the like bag of another.
  void move_between(const Pick& giver, const Pick& taker) {
    if (giver == taker && copies_.at(giver) < 2) return;
    Pick source = giver;
    std::vector<std::pair<const Domain*, Pick*>> given;
    find_bags(item_domain_, source, given);
    for (const auto& [domain, bag] : given) {
      for (const Pick& thing : std::set(bag->inner.begin(), bag->inner.end())) {
        Pick target = taker;
        std::vector<std::pair<const Domain*, Pick*>> taken;
        find_bags(item_domain_, target, taken);
        const auto like = std::ranges::find(taken, domain, &std::pair<const Domain*, Pick*>::first);
        if (like == taken.end() || !std::ranges::binary_search(domain->sizes, count_of(bag->inner) - 1) ||
            !std::ranges::binary_search(domain->sizes, count_of(like->second->inner) + 1))
          continue;
        const Pick before = *bag;
        bag->inner.erase(std::ranges::find(bag->inner, thing));
        like->second->inner.insert(std::ranges::upper_bound(like->second->inner, thing), thing);
        Pick list = list_;
        const auto first = std::ranges::find(list.inner, giver);
        *std::ranges::find(giver == taker ? first + 1 : list.inner.begin(), list.inner.end(), taker) =
            std::move(target);
        *first = source;
        keep(std::move(list));
        *bag = before;
      }
    }
  }

  const Domain& domain_;
  const Domain& item_domain_;
  const Pick& list_;
  std::map<Pick, Count> copies_;
  std::vector<Pick> edits_;
};

/// Among many values, steps that double.
std::vector<Pick> edits_of_value(Count values, Count place) {
  std::vector<Pick> edits;
  for (Count step = 1; step < values; step = values <= kFew ? step + 1 : 2 * step) {
    if (place >= step) edits.push_back({place - step});
    if (place + step < values) edits.push_back({place + step});
  }
  return edits;
}

std::size_t census_width(const Domain& domain) {
  std::size_t width = domain.sort == Sort::Values && count_of(domain.values) <= kFew ? domain.values.size() + 1 : 1;
  for (const Domain& inner : domain.inner) width += census_width(inner);
  return width;
}

void add_to_census(const Domain& domain, const Pick& pick, std::span<double> census) {
  census[0] += real(domain.sort == Sort::Values || domain.sort == Sort::Either ? pick.place : count_of(pick.inner));
  if (domain.sort == Sort::Values && count_of(domain.values) <= kFew) ++census[1 + pick.place];
  census = census.subspan(1);
  for (Count i = 0; i < count_of(domain.inner); ++i) {
    if (domain.sort == Sort::Every) {
      add_to_census(domain.inner[i], pick.inner[i], census);
    } else if (domain.sort != Sort::Either || i == pick.place) {
      for (const Pick& item : pick.inner) add_to_census(domain.inner[i], item, census);
    }
    census = census.subspan(census_width(domain.inner[i]));
  }
}

}  // namespace

std::vector<Pick> all_picks(const Domain& domain) {
  std::vector<Pick> all;
  all.reserve(domain.values.size());
  for (Count place = 0; place < count_of(domain.values); ++place) all.push_back({place});
  if (domain.sizes == std::vector<Count>{0}) return {Pick{}};
  std::vector<std::vector<Pick>> choices;
  for (const Domain& inner : domain.inner) std::ranges::sort(choices.emplace_back(all_picks(inner)));
  for (Count place = 0; domain.sort == Sort::Either && place < count_of(choices); ++place) {
    for (Pick& own : choices[place]) all.push_back({place, {std::move(own)}});
  }
  Pick open;
  for (const Count size : domain.sort == Sort::Every ? std::vector{count_of(choices)} : domain.sizes)
    fill(domain, choices, size, 0, open, all);
  return all;
}

Pick draw_pick(const Domain& domain, std::mt19937_64& random) {
  const auto below = [&](std::size_t count) { return static_cast<Count>(random() % count); };
  if (domain.sort == Sort::Values) return {below(domain.values.size())};
  if (domain.sort == Sort::Either) {
    const Count place = below(domain.inner.size());
    return {place, {draw_pick(domain.inner[place], random)}};
  }
  const Count count = domain.sort == Sort::Bag   ? domain.sizes[below(domain.sizes.size())]
                      : domain.sort == Sort::Row ? domain.sizes.front()
                                                 : count_of(domain.inner);
  Pick pick;
  for (Count i = 0; i < count; ++i) {
    const bool repeats = domain.sort == Sort::Bag && i > 0 && below(2) == 0;
    pick.inner.push_back(repeats ? Pick(pick.inner.back()) : draw_pick(domain.inner_at(i), random));
  }
  if (domain.sort == Sort::Bag) std::ranges::sort(pick.inner);
  return pick;
}

std::vector<Pick> edits_of(const Domain& domain, const Pick& pick) {
  if (domain.sort == Sort::Values) return edits_of_value(count_of(domain.values), pick.place);
  std::vector<Pick> edits;
  if (domain.sort == Sort::Bag || domain.sort == Sort::Row) edits = ListEditor(domain, pick).edits();
  for (Count i = 0; domain.sort == Sort::Either && i < count_of(domain.inner); ++i) {
    const Domain& inner = domain.inner[i];
    for (Pick& own : i == pick.place ? edits_of(inner, pick.inner.front()) : fresh_picks(inner))
      edits.push_back({i, {std::move(own)}});
  }
  for (std::size_t i = 0; domain.sort == Sort::Every && i < domain.inner.size(); ++i) {
    for (Pick& argument : edits_of(domain.inner[i], pick.inner[i]))
      edits.emplace_back(pick).inner[i] = std::move(argument);
  }
  std::ranges::sort(edits);
  edits.erase(std::ranges::unique(edits).begin(), edits.end());
  std::erase(edits, pick);
  return edits;
}

std::vector<double> census_of(const Domain& domain, const Pick& pick) {
  std::vector<double> census(census_width(domain));
  add_to_census(domain, pick, census);
  return census;
}

}  // namespace xhs::runtime
