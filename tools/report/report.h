// `--report`: one HTML file that works offline. This gathers its data; page.js draws it.
#pragma once

#include "runtime/optimizer/explore.h"
#include "runtime/optimizer/sensitivity.h"

namespace xhs::tools {

struct ReportSubject {
  runtime::Evaluation& design;  ///< simulated, with its timelines if it is feasible
  const runtime::Outcome& outcome;
  const runtime::Exploration* search = nullptr;
  const runtime::Outcome* baseline = nullptr;
  const runtime::Sensitivity* sensitivity = nullptr;
  Map provenance;
};

std::string write_report(const ReportSubject& subject);

// assets.cpp
extern const char* const kReportStyle;
extern const char* const kReportScript;
extern const char* const kReportCharts;

// timeline.cpp
/// The `spans` of its first tracks, and how many more are `left_out`.
Map draw_timeline(const runtime::Timeline& timeline);

// hardware.cpp
/// Templates and fabrics as `nodes`, and what holds or joins them as `edges`.
Map draw_topology(passes::BuiltSystem system);
/// Each sort of rack, with what stands in it from the bottom up.
List draw_racks(passes::BuiltSystem system);
/// `costs` by part and price, their `total`, and the `estimates` among the figures.
Map draw_bill(passes::BuiltSystem system);
/// What its `tco` consists of.
Map draw_ownership(const SystemTotals& system);

}  // namespace xhs::tools
