#include "frontend/readers/dates.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>

#include <chrono>

namespace xhs::frontend {
namespace {

using llvm::StringRef;

/// 0 if it is none.
int month_named(StringRef word) {
  constexpr const char* kMonths[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                     "jul", "aug", "sep", "oct", "nov", "dec"};
  for (int month = 0; month < 12; ++month) {
    if (word.starts_with_insensitive(kMonths[month])) return month + 1;
  }
  return 0;
}

std::optional<long long> read_day(StringRef rest, bool day_first) {
  day_first |= rest.contains('.');
  llvm::SmallVector<int, 3> numbers;
  int month = 0;
  bool year_first = false;
  while (!(rest = rest.ltrim(" -/.,T")).empty()) {
    const StringRef word = rest.take_while(llvm::isDigit(rest[0]) ? llvm::isDigit : llvm::isAlpha);
    rest = rest.drop_front(word.size());
    if (int number = 0; word.size() <= 4 && !word.getAsInteger(10, number)) {
      year_first |= numbers.empty() && word.size() == 4;
      numbers.push_back(number);
    } else if (month == 0 && month_named(word) > 0) {
      month = month_named(word);
    } else {
      return std::nullopt;
    }
  }
  if (numbers.size() != (month > 0 ? 2 : 3)) return std::nullopt;
  if (month > 0) numbers.insert(numbers.begin() + 1, month);
  if (!year_first) std::swap(numbers[0], numbers[2]);
  if (!year_first && !day_first && month == 0) std::swap(numbers[1], numbers[2]);
  if (numbers[1] > 12 || numbers[2] > 31) return std::nullopt;
  const std::chrono::year_month_day date =
      std::chrono::year(numbers[0] < 100 ? 2000 + numbers[0] : numbers[0]) / numbers[1] / numbers[2];
  return date.ok() ? std::optional<long long>(std::chrono::sys_days(date).time_since_epoch().count()) : std::nullopt;
}

/// What follows a time: nothing, `Z`, `UTC`, or `+01:00`. In seconds east.
std::optional<long long> read_zone(StringRef rest) {
  if (!rest.consume_front("Z") && !rest.consume_front("UTC")) rest.consume_front("GMT");
  if (rest.empty()) return 0;
  const long long sign = rest.consume_front("-") ? -1 : 1;
  unsigned hours = 0;
  unsigned minutes = 0;
  if ((sign > 0 && !rest.consume_front("+")) || rest.take_front(2).getAsInteger(10, hours)) return std::nullopt;
  rest = rest.substr(2).ltrim(':');
  if (!rest.empty() && rest.getAsInteger(10, minutes)) return std::nullopt;
  return sign * (hours * 3600LL + minutes * 60LL);
}

}  // namespace

std::optional<Instant> read_date(std::string_view written, bool day_first) {
  const StringRef whole(written);
  const std::size_t colon = whole.find(':');
  if (colon == StringRef::npos) return std::nullopt;
  const std::size_t split = whole.find_last_not_of("0123456789", colon) + 1;
  const std::optional<long long> day = read_day(whole.take_front(split), day_first);
  StringRef rest = whole.drop_front(split);
  unsigned hour = 0;
  unsigned minute = 0;
  unsigned second = 0;
  if (!day || rest.consumeInteger(10, hour) || !rest.consume_front(":") || rest.consumeInteger(10, minute) ||
      (rest.consume_front(":") && rest.consumeInteger(10, second)) || hour > 23 || minute > 59 || second > 60)
    return std::nullopt;
  double fraction = 0;
  if (rest.consume_front(".") || rest.consume_front(",")) {
    for (double place = 0.1; !rest.empty() && llvm::isDigit(rest[0]); place /= 10, rest = rest.drop_front())
      fraction += place * (rest[0] - '0');
  }
  rest = rest.ltrim();
  if (rest.consume_front_insensitive("am")) hour %= 12;
  if (rest.consume_front_insensitive("pm")) hour = hour % 12 + 12;
  const std::optional<long long> zone = read_zone(rest.ltrim());
  if (!zone) return std::nullopt;
  return Instant{*day * 86'400 + hour * 3600LL + minute * 60LL + second - *zone, fraction};
}

}  // namespace xhs::frontend
