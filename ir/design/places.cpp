#include "ir/design/places.h"

#include <span>

#include "ir/support/diagnostic.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {
namespace {

void visit_leaves(const Places& places, const Part& holder, Count copies,
                  const std::function<void(const Slice&, const Part&, Count)>& visit) {
  for (const Slice& slice : places.slices) {
    if (slice.below == nullptr) {
      visit(slice, holder, copies);
    } else {
      visit_leaves(*slice.below, *slice.part, copies * slice.count, visit);
    }
  }
}

/// What every port of a slice speaks, or null if they differ.
const Protocol* sole_protocol(const Slice& slice) {
  if (slice.below == nullptr) return slice.protocol;
  const Protocol* sole = sole_protocol(slice.below->slices.front());
  for (const Slice& inner : std::span(slice.below->slices).subspan(1)) {
    if (sole == nullptr || sole_protocol(inner) != sole) return nullptr;
  }
  return sole;
}

void add_runs(const Places& ports, std::vector<std::pair<const Protocol*, Count>>& runs) {
  for (const Slice& slice : ports.slices) {
    if (const Protocol* sole = sole_protocol(slice)) {
      runs.emplace_back(sole, slice.count * slice.leaves_each());
      continue;
    }
    if (slice.count > limits::kListLength)
      fail(Code::Limit, {}, text("a list of unlike parts may have at most {} entries", grouped(limits::kListLength)));
    for (Count i = 0; i < slice.count; ++i) add_runs(*slice.below, runs);
  }
}

}  // namespace

void for_each_leaf(const Places& places, const Part& root,
                   const std::function<void(const Slice&, const Part&, Count)>& visit) {
  visit_leaves(places, root, 1, visit);
}

std::vector<std::pair<const Protocol*, Count>> protocol_runs(const Places& ports) {
  std::vector<std::pair<const Protocol*, Count>> runs;
  add_runs(ports, runs);
  return runs;
}

std::string show_step(const Slice& slice) {
  if (slice.count == 1) return text("{}[{}]", slice.name, slice.first);
  return text("{}[{}..<{}]", slice.name, slice.first, slice.first + slice.count);
}

}  // namespace xhs::inline ir
