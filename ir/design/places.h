// Lists of parts and ports, still folded: `racks.servers.nics.net` is four slices however large the machine is.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ir/support/quantity.h"
#include "ir/support/source.h"

namespace xhs::inline ir {

struct Part;
struct Places;
struct Protocol;

/// Consecutive, equal members of one `part` or `port` list.
struct Slice {
  std::string_view name;
  Count first = 0;
  Count count = 0;
  const Part* part = nullptr;           ///< what each is, or null for ports
  const Protocol* protocol = nullptr;   ///< what each port speaks
  std::shared_ptr<const Places> below;  ///< what is selected inside each part; null to select the parts themselves
  Location at;                          ///< of the list's declaration, among a part's own parts

  bool is_port() const { return part == nullptr; }
  Count leaves_each() const;
};

/// An ordered list of places inside one part. It never holds an empty slice.
struct Places {
  std::vector<Slice> slices;
  Count size = 0;
};

inline Count Slice::leaves_each() const { return below == nullptr ? 1 : below->size; }

/// Visits each innermost slice once, with the part that holds it and the number of such holders.
void for_each_leaf(const Places& places, const Part& root,
                   const std::function<void(const Slice&, const Part&, Count)>& visit);

/// The protocols of some ports, in order, as runs.
std::vector<std::pair<const Protocol*, Count>> protocol_runs(const Places& ports);

/// `servers[0..<4]`
std::string show_step(const Slice& slice);

}  // namespace xhs::inline ir
