#include "frontend/readers/request_units.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <cmath>

#include "ir/support/text.h"

namespace xhs::frontend {
namespace {

using Entry = RequestLog::Entry;

constexpr Count kMooncakeBlock = 512;

struct TimeUnit {
  std::string_view suffix;
  std::string_view name;
  Time size;
};
constexpr TimeUnit kUnits[] = {{"_s", "seconds", {1}},
                               {"_ms", "milliseconds", {1e-3}},
                               {"_us", "microseconds", {1e-6}},
                               {"_ns", "nanoseconds", {1e-9}}};

/// The likeliest first. Each may end in a unit.
constexpr std::string_view kArrivalNames[] = {"timestamp", "arrivedat",  "arrivaltime", "arrival",
                                              "time",      "createdat",  "created",     "starttime",
                                              "datetime",  "timestamps", "ts"};

/// `Timestamp (ms)` is `timestamp_ms`.
std::string plain_name(llvm::StringRef written) {
  llvm::SmallVector<llvm::StringRef, 4> words;
  llvm::SplitString(written, words, " _-@()[]");
  return llvm::StringRef(llvm::join(words, "_")).lower();
}

const TimeUnit* unit_in_name(const std::string& name) {
  const std::string plain = plain_name(name);
  const auto* found = std::ranges::find_if(kUnits, [&](const TimeUnit& unit) {
    return plain.ends_with(unit.suffix) || plain.ends_with(text("_{}", unit.name));
  });
  return found != std::end(kUnits) ? found : nullptr;
}

/// Its letters, without its unit.
std::string stem_of(const std::string& name) {
  std::string stem = plain_name(name);
  if (unit_in_name(name) != nullptr) stem.resize(stem.rfind('_'));
  std::erase(stem, '_');
  return stem;
}

/// A prompt has a name for each whole block, and perhaps one for the rest.
bool names_each_block(const Entry& entry, Count block) {
  return entry.block_count == entry.input / block || entry.block_count == ceil_div(entry.input, block);
}

void settle_block(RequestLog& log, const std::optional<Count>& given, const std::string& path) {
  constexpr Count kLargestBlock = 1 << 16;
  const auto holds_all = [&](Count block) {
    return std::ranges::all_of(log.entries,
                               [&](const Entry& entry) { return entry.block_count <= ceil_div(entry.input, block); });
  };
  const auto fits_all = [&](Count block) {
    return std::ranges::all_of(
        log.entries, [&](const Entry& entry) { return entry.block_count == 0 || names_each_block(entry, block); });
  };
  log.block_tokens = given.value_or(kMooncakeBlock);
  if (given && !holds_all(*given))
    log.quirks.push_back(text("some prompts of `{}` have more `hash_ids` than blocks of {} tokens", path, *given));
  if (given || fits_all(kMooncakeBlock)) return;
  for (Count block = kLargestBlock; block >= 1; block /= 2) {
    if (!fits_all(block)) continue;
    log.block_tokens = block;
    if (block > kMooncakeBlock) break;  // or the ids are of Mooncake's blocks, and stop short
    return;
  }
  while (log.block_tokens > 1 && !holds_all(log.block_tokens)) log.block_tokens /= 2;
  log.quirks.push_back(
      text("`{}` does not say how many tokens each of its `hash_ids` stands for, so {} are taken; "
           "`request_block_tokens` settles it",
           path, log.block_tokens));
}

/// The unit in which the figure is a Unix time from 2001 to 2100; null if there is none.
const TimeUnit* unit_of_unix_time(double figure) {
  const auto* found = std::ranges::find_if(kUnits, [&](const TimeUnit& unit) {
    return figure * unit.size.value >= 1e9 && figure * unit.size.value < 4.1e9;
  });
  return found != std::end(kUnits) ? found : nullptr;
}

Time unit_of(RequestLog& log, const TimeColumn& column, const std::string& path) {
  if (const TimeUnit* named = unit_in_name(column.name)) return named->size;
  // Mooncake's JSON counts whole milliseconds; tables, and JSON with another name, count seconds.
  const TimeUnit* usual = &kUnits[column.in_json && stem_of(column.name) == "timestamp" ? 1 : 0];
  const auto in_doubt = [&](const TimeUnit* unit, std::string_view why) {
    log.quirks.push_back(text("the `{}` of `{}` is taken in {}, {}; `request_time_unit` settles it", column.name, path,
                              unit->name, why));
    return unit->size;
  };
  const auto [first, last] = std::ranges::minmax(log.entries, {}, &Entry::arrival);
  if (const TimeUnit* unit = unit_of_unix_time(first.arrival);
      unit != nullptr && unit == unit_of_unix_time(last.arrival))
    return unit == usual ? unit->size : in_doubt(unit, "since it is then a Unix time");
  const bool fractions =
      std::ranges::any_of(log.entries, [](const Entry& entry) { return entry.arrival != std::round(entry.arrival); });
  if (usual != kUnits && fractions) {
    return log.block_tokens == kMooncakeBlock
               ? in_doubt(usual, "though it has fractions, as seconds would")
               : in_doubt(kUnits, "since it has fractions and its blocks are not Mooncake's");
  }
  if (usual != kUnits && !column.as_mooncake) return in_doubt(usual, "as Mooncake's is, though its other keys differ");
  constexpr double kIdleGap = 100;
  if (usual == kUnits && !fractions && last.arrival - first.arrival > kIdleGap * real(count_of(log.entries)))
    return in_doubt(usual, "though its requests are then minutes apart");
  return usual->size;
}

}  // namespace

std::string find_time_column(const std::vector<std::string>& names, RequestLog& log, const std::string& path) {
  for (const std::string_view stem : kArrivalNames) {
    if (const auto found = std::ranges::find(names, stem, stem_of); found != names.end()) return *found;
  }
  const auto might_be = std::ranges::find_if(names, [](const std::string& name) {
    const std::string plain = plain_name(name);
    return plain.ends_with("_at") || std::ranges::any_of(std::array{"time", "date", "arriv"}, [&](const char* part) {
             return llvm::StringRef(plain).contains(part);
           });
  });
  if (might_be != names.end()) {
    log.quirks.push_back(
        text("`{}` is taken to have no times of arrival; if `{}` holds them, name it `timestamp`", path, *might_be));
  }
  return {};
}

void settle_units(RequestLog& log, const TimeColumn& column, const RequestUnits& given, const std::string& path) {
  settle_block(log, given.block_tokens, path);
  if (!log.timed) return;
  if (column.dated && given.time)
    log.quirks.push_back(text("`{}` has dates, so `request_time_unit` changes nothing", path));
  const Time unit = column.dated ? Time{1} : given.time ? *given.time : unit_of(log, column, path);
  const double first = std::ranges::min(log.entries, {}, &Entry::arrival).arrival;
  for (Entry& entry : log.entries) entry.arrival = (entry.arrival - first) * unit.value;
}

}  // namespace xhs::frontend
