// What a trace of requests leaves unsaid: where its times are, their unit, and the tokens in its blocks.
#pragma once

#include "ir/data/data.h"
#include "ir/data/requests.h"

namespace xhs::frontend {

struct TimeColumn {
  std::string name;  ///< as the file has it; empty if there is none
  bool in_json = false;
  bool dated = false;        ///< its times were dates, and are seconds by now
  bool as_mooncake = false;  ///< the other keys are those of Mooncake's traces
};

/// The one of a trace's `names` that holds its arrivals; empty if none does. One that only might is added to the log's
/// quirks.
std::string find_time_column(const std::vector<std::string>& names, RequestLog& log, const std::string& path);

/// Turns the arrivals from the file's figures into seconds, and sets the size of a block. Any doubt is added to the
/// log's quirks.
void settle_units(RequestLog& log, const TimeColumn& column, const RequestUnits& given, const std::string& path);

}  // namespace xhs::frontend
