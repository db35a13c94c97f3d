#include "frontend/readers/requests.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "frontend/readers/csv.h"
#include "frontend/readers/data_file.h"
#include "frontend/readers/dates.h"
#include "frontend/readers/json.h"
#include "frontend/readers/request_units.h"
#include "ir/support/diagnostic.h"
#include "ir/support/limits.h"
#include "ir/support/text.h"

namespace xhs::frontend {
namespace {

using Names = std::span<const std::string_view>;
constexpr std::string_view kInputs[] = {"input_tokens",  "input_length",       "contexttokens", "context_tokens",
                                        "prompt_tokens", "num_prefill_tokens", "request_tokens"};
constexpr std::string_view kOutputs[] = {"output_tokens",    "output_length",     "generatedtokens",
                                         "generated_tokens", "completion_tokens", "num_decode_tokens",
                                         "response_tokens"};

template <class Has>
std::string_view first_of(Names names, Has has) {
  const auto found = std::ranges::find_if(names, has);
  return found == names.end() ? std::string_view() : *found;
}

/// Dates become seconds since the first row. Those such as 01/02/2024 are read both ways until one way fails.
class Clock {
 public:
  double read(const Csv::Row& row, std::string_view column) {
    const std::string& written = row.words(column);
    if (rows_++ == 0) dated_ = written.find(':') != std::string::npos;
    if (!dated_) return row.number(column);
    const bool unambiguous = written.size() > 4 && written[4] == '-';
    std::optional<Instant> instant;
    for (const int day_first : {0, 1}) {
      if (day_first == 0 || !unambiguous) instant = read_date(written, day_first == 1);
      Reading& reading = readings_[day_first];
      reading.valid &= instant.has_value();
      if (!instant) continue;
      if (rows_ == 1) reading.first = *instant;
      reading.times.push_back(instant->since(reading.first));
    }
    if (!readings_[0].valid && !readings_[1].valid)
      row.refuse(column, "a date with a time", "write it as 2024-01-31 18:15:46.68");
    if (doubt_.file == nullptr && readings_[0].valid && readings_[1].valid &&
        readings_[0].times.back() != readings_[1].times.back())
      doubt_ = row.at();
    return 0;
  }

  bool dated() const { return dated_; }

  void finish(RequestLog& log) const {
    if (!dated_) return;
    if (doubt_.file != nullptr && readings_[0].valid && readings_[1].valid)
      fail(Code::DataFile, doubt_, "this date may have the day or the month first", "write dates as 2024-01-31");
    for (std::size_t i = 0; i < log.entries.size(); ++i)
      log.entries[i].arrival = readings_[readings_[0].valid ? 0 : 1].times[i];
  }

 private:
  struct Reading {
    bool valid = true;
    Instant first;
    std::vector<double> times;
  };
  Reading readings_[2];
  Count rows_ = 0;
  bool dated_ = false;
  Location doubt_;
};

/// A cell such as `[1, 2, 3]` or `1 2 3`.
void add_blocks(const Csv::Row& row, RequestLog& log) {
  llvm::SmallVector<llvm::StringRef, 16> names;
  llvm::SplitString(row.words("hash_ids"), names, "[](),;| \t\r\n");
  for (const llvm::StringRef name : names) {
    Count negative = 0;
    Hash block = 0;
    if (name.starts_with("-") ? name.getAsInteger(10, negative) : name.getAsInteger(10, block))
      row.refuse("hash_ids", "a list of whole numbers");
    log.blocks.push_back(negative < 0 ? static_cast<Hash>(negative) : block);
  }
  log.entries.back().block_count = static_cast<std::uint32_t>(names.size());
}

TimeColumn read_table(const SourceFile& file, const std::string& path, RequestLog& log) {
  std::string_view input;
  std::string_view output;
  std::string time;
  bool has_blocks = false;
  Clock clock;
  const auto tokens = [](const Csv::Row& row, std::string_view column) {
    const Count count = row.whole(column, 0);
    if (count > limits::kRequestTokens) row.refuse(column, text("at most {}", grouped(limits::kRequestTokens)));
    return static_cast<std::int32_t>(count);
  };
  const std::unique_ptr<Csv> table = Csv::read(
      file,
      [&](const Csv& head) {
        const auto has = [&](std::string_view name) { return head.has(name); };
        input = first_of(kInputs, has);
        output = first_of(kOutputs, has);
        if (input.empty() || output.empty()) return false;
        time = find_time_column(head.columns(), log, path);
        has_blocks = head.has("hash_ids");
        return true;
      },
      [&](const Csv::Row& row) {
        log.entries.push_back({time.empty() ? 0 : clock.read(row, time), tokens(row, input), tokens(row, output),
                               static_cast<std::uint32_t>(log.blocks.size())});
        if (has_blocks && row.has("hash_ids")) add_blocks(row, log);
      });
  if (table == nullptr) {
    fail(Code::DataFile, {&file}, "this is not a trace of requests",
         "it needs the columns `input_tokens` and `output_tokens` (or `ContextTokens` and `GeneratedTokens`), and may "
         "have a `timestamp`");
  }
  log.timed = !time.empty();
  clock.finish(log);
  return {time, false, clock.dated()};
}

bool ends_line(char c) { return c == '\n' || c == '\r'; }

llvm::StringRef after_comments(llvm::StringRef content) {
  for (content = content.ltrim(); content.starts_with("//") || content.starts_with("#");)
    content = content.drop_until(ends_line).ltrim();
  return content;
}

class JsonRequests {
 public:
  JsonRequests(const std::string& path, RequestLog& log) : path_(path), log_(log) {}

  /// One list, or one request on each line.
  TimeColumn read(const SourceFile& file, llvm::StringRef content) {
    const auto place = [&](const char* at) {
      const auto offset = static_cast<std::uint32_t>(at - file.content().data());
      return Location{&file, offset, offset};
    };
    if (content.starts_with("[")) {
      at_ = place(content.data());
      for (const nlohmann::json& record : parse_json_file(file)) {
        which_ = text("request {} of this list: ", log_.entries.size() + 1);
        add(record);
      }
      return column_;
    }
    for (; !content.empty(); content = after_comments(content.drop_until(ends_line))) {
      at_ = place(content.data());
      add(parse_json(content.take_until(ends_line)));
    }
    return column_;
  }

 private:
  [[noreturn]] void refuse(const std::string& message) const { fail(Code::DataFile, at_, which_ + message); }

  std::int32_t tokens(const nlohmann::json& record, Names names) const {
    const std::string_view name = first_of(names, [&](std::string_view key) { return record.contains(key); });
    if (name.empty()) refuse(text("this request has no `{}`", names[1]));
    const double count = record[name].is_number() ? record[name].get<double>() : -1;
    if (count < 0 || count > real(limits::kRequestTokens) || count != std::round(count))
      refuse(text("`{}` must be a whole number from 0 to {}", name, grouped(limits::kRequestTokens)));
    return static_cast<std::int32_t>(count);
  }

  /// The keys are looked through only where they may differ from the last request's.
  std::string time_key(const nlohmann::json& record) {
    if (column_.name.empty() ? record.size() == keys_seen_ : record.contains(column_.name)) return column_.name;
    keys_seen_ = record.size();
    std::vector<std::string> keys;
    for (const auto& entry : record.items()) keys.push_back(entry.key());
    RequestLog said_once;
    return find_time_column(keys, log_.entries.empty() ? log_ : said_once, path_);
  }

  double arrival(const nlohmann::json& record) {
    const std::string name = time_key(record);
    const bool first = log_.entries.empty();
    if (first) {
      column_ = {name, true, !name.empty() && record[name].is_string(),
                 record.contains("input_length") || record.contains("hash_ids")};
    }
    if (name != column_.name)
      refuse(text("either every request has a `{}`, or none", column_.name.empty() ? name : column_.name));
    log_.timed = !name.empty();
    if (name.empty()) return 0;
    const nlohmann::json& time = record[name];
    if (!column_.dated && time.is_number()) return time.get<double>();
    const std::string written = column_.dated && time.is_string() ? time.get<std::string>() : "";
    const std::optional<Instant> instant =
        written.size() > 4 && written[4] == '-' ? read_date(written, false) : std::nullopt;
    if (!instant)
      refuse(text("`{}` must be a number in every request, or a date such as \"2024-01-31T18:15:46\"", name));
    if (first) first_instant_ = *instant;
    return instant->since(first_instant_);
  }

  Hash block_name(const nlohmann::json& name) const {
    constexpr double kLargestExact = 0x1p53;
    if (name.is_number_integer()) return name.get<Hash>();
    const double number = name.is_number() ? name.get<double>() : 0.5;
    if (number != std::round(number) || std::abs(number) > kLargestExact)
      refuse("`hash_ids` must be a list of whole numbers");
    return static_cast<Hash>(std::llround(number));
  }

  void add(const nlohmann::json& record) {
    if (!record.is_object()) refuse(text("this {}is not a JSON object", which_.empty() ? "line " : ""));
    RequestLog::Entry entry{0, tokens(record, kInputs), tokens(record, kOutputs),
                            static_cast<std::uint32_t>(log_.blocks.size())};
    entry.arrival = arrival(record);
    if (record.contains("hash_ids")) {
      const nlohmann::json& names = record["hash_ids"];
      if (!names.is_array()) refuse("`hash_ids` must be a list of whole numbers");
      for (const nlohmann::json& name : names) log_.blocks.push_back(block_name(name));
      entry.block_count = static_cast<std::uint32_t>(names.size());
    }
    log_.entries.push_back(entry);
  }

  const std::string& path_;
  RequestLog& log_;
  TimeColumn column_;
  std::size_t keys_seen_ = 0;
  Instant first_instant_;
  Location at_;
  std::string which_;
};

bool is_json(llvm::StringRef content) {
  return content.starts_with("{") || (content.consume_front("[") && content.ltrim().find_first_of("{]/") == 0);
}

}  // namespace

std::shared_ptr<const RequestLog> read_requests(const FileProvider& files, const std::string& path,
                                                const RequestUnits& units, Location at) {
  RequestLog log;
  TimeColumn column;
  parse_data_file(files, path, at, [&](const SourceFile& file) {
    const llvm::StringRef content = after_comments(file.content());
    column = is_json(content) ? JsonRequests(path, log).read(file, content) : read_table(file, path, log);
  });
  const auto empty = static_cast<Count>(
      std::erase_if(log.entries, [](const RequestLog::Entry& entry) { return entry.input == 0 || entry.output == 0; }));
  if (log.entries.empty()) fail(Code::DataFile, at, text("`{}` holds no request with a prompt and an answer", path));
  if (empty > 0)
    log.quirks.push_back(text("`{}` has {} without a prompt or an answer, left out", path, counted(empty, "request")));
  settle_units(log, column, units, path);
  std::ranges::stable_sort(log.entries, {}, &RequestLog::Entry::arrival);
  return std::make_shared<const RequestLog>(std::move(log));
}

}  // namespace xhs::frontend
