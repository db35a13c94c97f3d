#include "passes/hardware/floor.h"

#include <algorithm>

#include "ir/support/limits.h"
#include "passes/hardware/totals.h"

namespace xhs::passes {
namespace {

constexpr Length kInNode{0.5};
constexpr double kFurthest = 1e18;  // a count still holds it
constexpr Length kInRack{1.5};
constexpr Length kViaTray{3};  // up to the overhead tray and down again

}  // namespace

void Lengths::add(Length length, Count links) {
  if (links <= 0) return;
  by_half_metres_[std::llround(std::fmin(std::ceil(2 * length.value - kTolerance), kFurthest))] += links;
  links_ += links;
  sum_ += length * real(links);
}

std::vector<std::pair<Length, Count>> Lengths::ascending() const {
  std::vector<std::pair<Length, Count>> all;
  for (const auto& [halves, links] : by_half_metres_) all.emplace_back(Length{real(halves) / 2}, links);
  std::ranges::sort(all);
  return all;
}

Floor::Floor(const Part& owner, const Places& places, Totals& totals)
    : local_(owner.kind < Kind::Rack ? kInNode : kInRack), compact_(owner.kind <= Kind::Rack) {
  if (compact_) return;
  rack_pitch_ = owner.rack_pitch;
  row_pitch_ = owner.row_pitch;
  const double slots = totals.floor_slots(owner);
  if (slots > real(limits::kRacks)) {
    throw Failure(fault_in(owner, Code::Limit, text("a floor may hold at most {} racks", grouped(limits::kRacks))));
  }
  const auto square =
      static_cast<Count>(std::fmin(std::ceil(std::sqrt(slots * (row_pitch_ / rack_pitch_))), kFurthest));
  per_row_ = owner.racks_per_row.value_or(std::max<Count>(1, square));
  lay_out(owner, places, 0, totals);
}

void Floor::lay_out(const Part& owner, const Places& places, double first_slot, Totals& totals) {
  for (const Slice& slice : places.slices) {
    const double start = first_slot + totals.slots_before(owner, slice);
    const double width = totals.floor_slots(*slice.part);
    const bool group = slice.part->is_container() && slice.part->kind > Kind::Rack;
    if (group && width > 0) {
      for (Count i = 0; i < slice.count; ++i) lay_out(*slice.part, *slice.below, start + real(i) * width, totals);
      continue;
    }
    const Count units = width > 0 ? slice.count : 1;
    runs_.push_back({places_, slice.count * slice.leaves_each() / units, units, start, width});
    places_ += slice.count * slice.leaves_each();
  }
}

const Floor::Run& Floor::run_of(Count place) const {
  return *std::prev(std::ranges::upper_bound(runs_, place, {}, &Run::first_place));
}

Spot Floor::spot_of_slot(double slot) const {
  const auto rack = static_cast<Count>(slot + kTolerance);
  const Count row = rack / per_row_;
  return {real(rack - row * per_row_), real(row)};
}

Spot Floor::spot(Count place) const {
  if (compact_) return {};
  const Run& run = run_of(place);
  const Count unit = std::min(run.units - 1, (place - run.first_place) / run.places_each);
  return spot_of_slot(run.first_slot + real(unit) * run.width);
}

Spot Floor::middle(Count first, Count end) const {
  if (compact_ || places_ == 0) return {};
  const Spot a = spot(std::min(first, places_ - 1));
  const Spot b = spot(std::clamp(end - 1, Count{0}, places_ - 1));
  return {a.row == b.row ? (a.along + b.along) / 2 : real(per_row_ - 1) / 2, (a.row + b.row) / 2};
}

Length Floor::between_devices(Spot a, Spot b) const {
  return a.along == b.along && a.row == b.row ? local_ : to_switch(a, b);
}

Length Floor::to_switch(Spot a, Spot b) const {
  if (compact_) return local_;
  return kViaTray +
         std::max(rack_pitch_, std::abs(a.along - b.along) * rack_pitch_ + std::abs(a.row - b.row) * row_pitch_);
}

void Floor::add_star(Lengths& lengths, Count first, Count end) const {
  if (compact_) return lengths.add(local_, end - first);
  const Spot centre = middle(first, end);
  while (first < end) {
    const Run& run = run_of(first);
    for (Count unit = (first - run.first_place) / run.places_each; unit < run.units && first < end; ++unit) {
      const Count next = std::min(end, run.first_place + (unit + 1) * run.places_each);
      lengths.add(to_switch(spot_of_slot(run.first_slot + real(unit) * run.width), centre), next - first);
      first = next;
    }
  }
}

}  // namespace xhs::passes
