// Dates with times, as logs and spreadsheets write them.
#pragma once

#include <optional>
#include <string_view>

namespace xhs::frontend {

/// Whole seconds since 1970 and the fraction, apart, so that no digit is lost.
struct Instant {
  long long seconds = 0;
  double fraction = 0;

  double since(const Instant& other) const {
    return static_cast<double>(seconds - other.seconds) + (fraction - other.fraction);
  }
};

/// `2023-11-16T18:15:46.68+01:00`, `16.11.2023 18:15`, `Nov 16, 2023 6:15:46 PM` and the like. `day_first` decides
/// `01/02/2024`. Nothing if it is no date when read so.
std::optional<Instant> read_date(std::string_view written, bool day_first);

}  // namespace xhs::frontend
