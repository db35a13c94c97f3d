// The report that nccl-tests writes with `-J`.
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Path.h>

#include <nlohmann/json.hpp>

#include "frontend/readers/json.h"
#include "frontend/readers/measurements.h"
#include "frontend/readers/nccl_section.h"
#include "ir/support/text.h"

namespace xhs::frontend {
namespace {

using Json = nlohmann::json;

void add_result(const Json& row, Location at, nccl::Section& section) {
  constexpr double kRounding = 5e-7;  // it prints six decimals
  const Json& run = row.value("out_of_place", Json()).is_object() ? row.at("out_of_place") : row.at("in_place");
  section.host_times = run.contains("cpu_time");
  const Json root = row.value("root", Json(-1));
  const std::string operation = row.value("redop", "none");
  const nccl::Result result{.at = at,
                            .size = {row.at("size").get<double>()},
                            .time = {run.at(section.host_times ? "cpu_time" : "time").get<double>() * 1e-6},
                            .algorithm_bandwidth = run.at("alg_bw").get<double>(),
                            .bus_bandwidth = run.at("bus_bw").get<double>(),
                            .rounding = kRounding,
                            .reduces = operation != "none" && !operation.empty(),
                            .rooted = root.dump().find("-1") == std::string::npos};
  if (result.size <= Bytes{}) return;
  const Json wrong = run.value("nwrong", Json());
  nccl::check_result(result, section.host_times, wrong.is_number() ? wrong.get<double>() : 0);
  section.results.push_back(result);
}

}  // namespace

bool read_nccl_json(const SourceFile& file, Count node_size, Measurements& into) {
  const llvm::StringRef content = file.content();
  if (!content.ltrim(" \t\r\n\xEF\xBB\xBF").starts_with("{") || !content.contains("\"bus_bw\"")) return false;
  const Json report = parse_json_file(file);
  nccl::Section section;
  std::size_t offset = 0;
  const auto place = [&] {
    return Location{&file, static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(offset)};
  };
  try {
    if (report.contains("args"))
      section.title = llvm::sys::path::filename(report["args"].at(0).get<std::string>()).str();
    for (const Json& device : report.value("config", Json::object()).value("devices", Json::array())) {
      section.ranks.push_back({device.value("group", Count{0}), device.at("hostname").get<std::string>(),
                               device.value("device", Json()).dump() + device.value("device_hex", Json()).dump(),
                               device.value("device_info", "")});
    }
    for (const Json& row : report.at("results")) {
      offset = std::min(content.find("\"size\"", offset + 1), content.size());
      add_result(row, place(), section);
    }
  } catch (const Json::exception& fault) {
    fail(Code::DataFile, place(),
         text("this is not as nccl-tests writes its JSON: {}", llvm::StringRef(fault.what()).split("] ").second.str()));
  }
  if (section.results.empty()) fail(Code::DataFile, {&file}, "this report of nccl-tests holds no measurements");
  nccl::add_section(std::move(section), node_size, into);
  return true;
}

}  // namespace xhs::frontend
