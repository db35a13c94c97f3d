#include "frontend/readers/requests.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "frontend/readers/csv.h"
#include "frontend/readers/data_file.h"
#include "frontend/readers/dates.h"
#include "frontend/readers/json.h"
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
constexpr std::string_view kTimes[] = {"timestamp", "timestamp_ms", "arrived_at", "arrival_time", "arrival", "time"};

template <class Has>
std::string_view first_of(Names names, Has has) {
  const auto found = std::ranges::find_if(names, has);
  return found == names.end() ? std::string_view() : *found;
}

/// Times since the first row. Dates such as 01/02/2024 are read both ways until one way fails.
class Clock {
 public:
  double read(const Csv::Row& row, std::string_view column) {
    const std::string& written = row.words(column);
    if (rows_++ == 0) dated_ = written.find(':') != std::string::npos;
    if (!dated_) return row.number(column) / (column.ends_with("_ms") ? 1000 : 1);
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

void read_table(const SourceFile& file, RequestLog& log) {
  std::string_view input;
  std::string_view output;
  std::string_view time;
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
        time = first_of(kTimes, has);
        return !input.empty() && !output.empty();
      },
      [&](const Csv::Row& row) {
        log.entries.push_back({time.empty() ? 0 : clock.read(row, time), tokens(row, input), tokens(row, output)});
      });
  if (table == nullptr) {
    fail(Code::DataFile, {&file}, "this is not a trace of requests",
         "it needs the columns `input_tokens` and `output_tokens` (or `ContextTokens` and `GeneratedTokens`), and may "
         "have a `timestamp`");
  }
  log.timed = !time.empty();
  clock.finish(log);
}

void read_line(const nlohmann::json& record, Location at, RequestLog& log) {
  if (!record.is_object()) fail(Code::DataFile, at, "this line is not a JSON object");
  const auto has = [&](std::string_view name) { return record.contains(name); };
  const auto tokens = [&](Names names) {
    const std::string_view name = first_of(names, has);
    if (name.empty()) fail(Code::DataFile, at, text("this request has no `{}`", names[1]));
    const double count = record[name].is_number() ? record[name].get<double>() : -1;
    if (count < 0 || count > real(limits::kRequestTokens) || count != std::round(count)) {
      fail(Code::DataFile, at, text("`{}` must be a whole number from 0 to {}", name, grouped(limits::kRequestTokens)));
    }
    return static_cast<std::int32_t>(count);
  };
  RequestLog::Entry entry{0, tokens(kInputs), tokens(kOutputs), static_cast<std::uint32_t>(log.blocks.size())};
  if (log.entries.empty()) log.timed = has("timestamp");
  if (log.timed != has("timestamp")) fail(Code::DataFile, at, "either every request has a `timestamp`, or none");
  if (log.timed && !record["timestamp"].is_number())
    fail(Code::DataFile, at, "`timestamp` must be a number of milliseconds");
  if (log.timed) entry.arrival = record["timestamp"].get<double>() / 1000;
  if (has("hash_ids")) {
    const nlohmann::json& names = record["hash_ids"];
    if (!names.is_array() ||
        !std::all_of(names.begin(), names.end(), [](const nlohmann::json& name) { return name.is_number_integer(); }))
      fail(Code::DataFile, at, "`hash_ids` must be a list of whole numbers");
    for (const nlohmann::json& name : names) log.blocks.push_back(name.get<Hash>());
    entry.block_count = static_cast<std::uint32_t>(names.size());
  }
  log.entries.push_back(entry);
}

void read_lines(const SourceFile& file, RequestLog& log) {
  const llvm::StringRef content = file.content();
  for (std::size_t begin = 0, end = 0; begin < content.size(); begin = end + 1) {
    end = std::min(content.find_first_of("\r\n", begin), content.size());
    const llvm::StringRef line = content.slice(begin, end).trim();
    const auto offset = static_cast<std::uint32_t>(begin);
    if (!line.empty()) read_line(parse_json(line), {&file, offset, offset}, log);
  }
}

}  // namespace

std::shared_ptr<const RequestLog> read_requests(const FileProvider& files, const std::string& path, Location at) {
  RequestLog log;
  parse_data_file(files, path, at, [&](const SourceFile& file) {
    (llvm::StringRef(file.content()).ltrim().starts_with("{") ? read_lines : read_table)(file, log);
  });
  const auto empty = static_cast<Count>(
      std::erase_if(log.entries, [](const RequestLog::Entry& entry) { return entry.input == 0 || entry.output == 0; }));
  if (log.entries.empty()) fail(Code::DataFile, at, text("`{}` holds no request with a prompt and an answer", path));
  if (empty > 0)
    log.quirks.push_back(text("`{}` has {} without a prompt or an answer, left out", path, counted(empty, "request")));
  std::ranges::stable_sort(log.entries, {}, &RequestLog::Entry::arrival);
  const double first = log.entries.front().arrival;
  for (RequestLog::Entry& entry : log.entries) entry.arrival -= first;
  return std::make_shared<const RequestLog>(std::move(log));
}

}  // namespace xhs::frontend
