// What can be asked of a spec: checking, simulating, exploring and probing its design. The command, the language server
// and libxhs all work through it. It gives structs; tools turn those into text, JSON and HTML.
#pragma once

#include "driver/disk.h"
#include "driver/spec.h"
#include "driver/store.h"
#include "runtime/optimizer/explore.h"
#include "runtime/optimizer/sensitivity.h"

namespace xhs::driver {

/// What runs keep for an export or a report. Such runs are never stored.
struct Details {
  bool timeline = false;
  bool trace = false;
  bool programs = false;

  bool any() const { return timeline || trace || programs; }
};

struct Search {
  runtime::Exploration found;
  std::optional<runtime::Outcome> baseline;  ///< of the winner, if there is one
};

class Study {
 public:
  /// The spec must have no errors. With a `store`, runs are kept in that file. Throws `store`.
  Study(SpecPoint subject, Disk& disk, const std::string& store = {});

  const Spec& spec() const { return *subject_.spec; }
  const Space& space() const { return spec().space(); }
  /// Null if there is none.
  Store* store() { return store_ ? &*store_ : nullptr; }

  /// The design at the study's point. Only the first call's `details` count.
  runtime::Evaluation& design(Details details = {});
  /// Runs that design's workloads on so many threads, so that its evaluation finds them done.
  void run_ahead(int jobs);
  /// Adds a design's faults. If one of so many near changes of a param makes it legal, they say so.
  void add_with_advice(const runtime::Outcome& outcome, std::size_t tries, Diagnostics& diagnostics);

  Search explore(const runtime::SearchSettings& settings);
  /// Another design, simulated if there are details to keep. It lives until the next such call.
  runtime::Evaluation& design_at(const Point& point, Details details);
  /// `outcome` must be feasible.
  runtime::Sensitivity sensitivity(const runtime::Outcome& outcome, int jobs);
  /// The same from estimates and from what `search`, which may be null, has simulated.
  runtime::Sensitivity estimated_sensitivity(const runtime::Outcome& outcome, const Search* search, int jobs);

 private:
  struct DetailedDesign {
    std::optional<runtime::RunCache> runs;
    std::optional<runtime::Evaluation> design;
  };
  runtime::RunCache& runs_for(Details details, DetailedDesign& owner);

  SpecPoint subject_;
  Disk& disk_;
  std::optional<Store> store_;
  runtime::RunCache runs_;
  DetailedDesign own_;
  DetailedDesign other_;
};

}  // namespace xhs::driver
