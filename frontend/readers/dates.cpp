#include "frontend/readers/dates.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <chrono>
#include <span>
#include <sstream>

namespace xhs::frontend {
namespace {

using namespace std::chrono;

// Fields may be parted by `-`, `/`, `.`, `,` or spaces, all of which are made spaces first.
constexpr const char* kUnambiguousDays[] = {"%Y %m %d", "%Y %b %d", "%b %d %Y", "%d %b %Y", "%b %d %y", "%d %b %y"};
constexpr const char* kDayFirst[] = {"%d %m %Y", "%d %m %y"};
constexpr const char* kMonthFirst[] = {"%m %d %Y", "%m %d %y"};
constexpr const char* kTimes[] = {"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"};
constexpr const char* kOffsets[] = {"%Ez", "%z"};

/// By the first format that takes all of the text and gives a sensible value.
template <class T, class Test>
std::optional<T> parse_whole(const std::string& written, std::span<const char* const> formats, Test sensible) {
  thread_local std::istringstream stream;
  for (const char* format : formats) {
    stream.clear();
    stream.str(written);
    T value{};
    from_stream(stream, format, value);
    if (stream && (stream.eof() || stream.peek() == EOF) && sensible(value)) return value;
  }
  return std::nullopt;
}

std::optional<year_month_day> read_day(llvm::StringRef written, bool day_first) {
  day_first |= written.contains('.');
  std::string spaced = written.rtrim(" ,T").ltrim().str();
  std::ranges::replace_if(spaced, [](char c) { return llvm::StringRef("-/.,").contains(c); }, ' ');
  const auto has_a_century = [](year_month_day date) { return date.year() >= 1000y; };  // `%Y` would also take `23`
  if (const auto date = parse_whole<year_month_day>(spaced, kUnambiguousDays, has_a_century)) return date;
  return parse_whole<year_month_day>(spaced, day_first ? kDayFirst : kMonthFirst, has_a_century);
}

/// East of Greenwich.
std::optional<minutes> read_offset(const std::string& written) {
  for (const char* format : kOffsets) {
    std::istringstream stream("1970-01-01 " + written);  // an offset is only read beside a date
    minutes offset{};
    sys_days unused;
    from_stream(stream, (std::string("%F ") + format).c_str(), unused, static_cast<std::string*>(nullptr), &offset);
    if (stream && (stream.eof() || stream.peek() == EOF)) return offset;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Instant> read_date(std::string_view written, bool day_first) {
  const llvm::StringRef whole(written);
  const std::size_t colon = whole.find(':');
  if (colon == llvm::StringRef::npos) return std::nullopt;
  const std::size_t time_starts = whole.find_last_not_of("0123456789", colon) + 1;
  const std::size_t offset_starts = std::min(whole.size(), whole.find_first_of("+-", colon));
  llvm::StringRef clock = whole.slice(time_starts, offset_starts).rtrim();
  for (const char* greenwich : {"Z", "UTC", "GMT"}) clock.consume_back(greenwich);
  std::string with_a_point = clock.rtrim().upper();
  std::ranges::replace(with_a_point, ',', '.');

  const std::optional<year_month_day> day = read_day(whole.take_front(time_starts), day_first);
  const std::optional<nanoseconds> time =
      parse_whole<nanoseconds>(with_a_point, kTimes, [](nanoseconds) { return true; });
  const std::optional<minutes> offset =
      offset_starts == whole.size() ? 0min : read_offset(whole.substr(offset_starts).str());
  if (!day || !time || !offset) return std::nullopt;
  const seconds whole_seconds = floor<seconds>(*time);
  return Instant{(sys_days(*day).time_since_epoch() + whole_seconds - *offset).count(),
                 duration<double>(*time - whole_seconds).count()};
}

}  // namespace xhs::frontend
