// What a trace of requests leaves unsaid: the unit of its times, and the tokens in its blocks.
#pragma once

#include "ir/data/data.h"
#include "ir/data/requests.h"

namespace xhs::frontend {

struct TimeColumn {
  std::string_view name;
  bool in_json = false;
  bool dated = false;  ///< its times were dates, and are seconds by now
};

/// Turns the arrivals from the file's figures into seconds, and sets the size of a block. Any doubt is added to the
/// log's quirks.
void settle_units(RequestLog& log, const TimeColumn& column, const RequestUnits& given, const std::string& path);

}  // namespace xhs::frontend
