#include "ir/space/domain.h"

#include <algorithm>
#include <utility>

#include "ir/space/operators.h"
#include "ir/support/diagnostic.h"
#include "ir/support/limits.h"
#include "ir/support/text.h"

namespace xhs::inline ir {
namespace {

using Sort = Domain::Sort;

/// The multisets of `items` from `kinds`: kinds + items - 1, choose items.
double multisets(double kinds, Count items) {
  double count = 1;
  for (Count taken = 1; taken <= items; ++taken) count = count * (kinds + real(taken - 1)) / real(taken);
  return count;
}

void add_places(const Domain& domain, const Pick& pick, std::vector<Count>& places) {
  if (domain.sort == Sort::Values || domain.sort == Sort::Either) places.push_back(pick.place);
  if (domain.sort == Sort::Bag) places.push_back(count_of(pick.inner));
  for (std::size_t i = 0; i < pick.inner.size(); ++i)
    add_places(domain.inner_at(domain.sort == Sort::Either ? pick.place : i), pick.inner[i], places);
}

Pick take_pick(const Domain& domain, std::span<const Count>& places) {
  const auto take = [&] { return std::exchange(places, places.subspan(1)).front(); };
  if (domain.sort == Sort::Values) return {take()};
  if (domain.sort == Sort::Either) {
    const Count place = take();
    return {place, {take_pick(domain.inner[place], places)}};
  }
  const Count count = domain.sort == Sort::Bag   ? take()
                      : domain.sort == Sort::Row ? domain.sizes.front()
                                                 : count_of(domain.inner);
  Pick pick;
  for (Count i = 0; i < count; ++i) pick.inner.push_back(take_pick(domain.inner_at(i), places));
  return pick;
}

}  // namespace

double Domain::size() const {
  double all = sort == Sort::Every ? 1 : real(count_of(values));
  for (const Domain& each : inner) {
    const double own = each.size();
    if (sort == Sort::Every) all *= own;
    if (sort == Sort::Either) all += own;
    for (const Count items : sizes) all += sort == Sort::Bag ? multisets(own, items) : std::pow(own, real(items));
  }
  return std::min(all, std::numeric_limits<double>::max());
}

std::strong_ordering Pick::operator<=>(const Pick& other) const {
  if (place != other.place) return place <=> other.place;
  for (std::size_t i = 0; i < std::min(inner.size(), other.inner.size()); ++i) {
    if (const std::strong_ordering order = inner[i] <=> other.inner[i]; std::is_neq(order)) return order;
  }
  return other.inner.size() <=> inner.size();  // the fuller first, as racks are filled
}

Domain domain_of(const Value& value, const Expr& source) {
  if (value.domain() != nullptr) return *value.domain();
  const List list = elements(value, source.at);
  if (list.size() == 0) fail(Code::Range, source.at, text("the domain `{}` is empty", source.at.text()));
  check_length(real(list.size()), source.at);
  if (std::ranges::any_of(list.runs(), [](const List::Run& run) { return run.value.domain() != nullptr; }))
    fail(Code::Type, source.at, "a list cannot hold a domain", "join domains with `+`, as in `every(...) + [other]`");
  return {Sort::Values, &source, list.values()};
}

Domain bag_of(const Value& items, const Value& sizes, const Expr& call) {
  const Location at = call.operands[1]->at;
  Domain bag{.sort = Sort::Bag, .source = &call, .inner = {domain_of(items, *call.operands[0])}};
  for (const Value& written : sizes.number() != nullptr ? std::vector{sizes} : elements(sizes, at).values()) {
    const Count size = bag.sizes.emplace_back(whole_number(written, at, "the size of a bag"));
    if (size < 0) fail(Code::Range, at, text("a bag cannot have {} items", size));
    if (size > limits::kBagItems) {
      fail(Code::Limit, at, text("a bag may have at most {} items", grouped(limits::kBagItems)),
           "make the number of copies an argument of the items' template");
    }
  }
  if (bag.sizes.empty()) fail(Code::Range, at, "this gives the bag no size");
  std::ranges::sort(bag.sizes);
  bag.sizes.erase(std::ranges::unique(bag.sizes).begin(), bag.sizes.end());
  return bag;
}

Domain either_of(const Value& a, const Value& b, const Expr& sum) {
  Domain either{.sort = Sort::Either, .source = &sum};
  for (const auto& [side, source] : {std::pair(&a, sum.operands[0]), {&b, sum.operands[1]}}) {
    if (side->list() != nullptr && side->list()->size() == 0) continue;
    Domain own = domain_of(*side, *source);
    if (own.sort == Sort::Either) {
      std::ranges::move(own.inner, std::back_inserter(either.inner));
    } else {
      either.inner.push_back(std::move(own));
    }
  }
  return either;
}

std::vector<Count> places_of(const Domain& domain, const Pick& pick) {
  std::vector<Count> places;
  add_places(domain, pick, places);
  return places;
}

Pick pick_at(const Domain& domain, std::span<const Count> places) { return take_pick(domain, places); }

}  // namespace xhs::inline ir
