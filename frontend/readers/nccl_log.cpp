// The output of nccl-tests as launchers leave it: tagged, mixed with other lines, with or without its header.
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <cmath>

#include "frontend/readers/measurements.h"
#include "frontend/readers/nccl_section.h"
#include "ir/support/text.h"

namespace xhs::frontend {
namespace {

using llvm::StringRef;

using nccl::Result;
using nccl::Section;

/// Without the tags of `mpirun --tag-output`, wherever they are, or that of `srun --label` or `mpiexec -l`.
std::string untagged(std::string line) {
  static const llvm::Regex mpi(R"(\[[^] ]*,[0-9]+\]<std(out|err)>:)");
  static const llvm::Regex prefix(R"(^ *([0-9]+: |\[[0-9]+\]:? ?))");
  while (mpi.match(line)) line = mpi.sub(" ", line);
  return prefix.sub("", line);
}

/// Half of the last digit of a figure. A large one is printed with fewer decimals.
double rounding_of(StringRef figure) { return 0.5 * std::pow(0.1, figure.split('.').second.size()); }

/// size count type [redop] [root], then time algbw busbw errors, out of place and in place.
std::optional<Result> result_of(llvm::ArrayRef<StringRef> words, bool host_time, Location at) {
  Result result{at};
  Count count = 0;
  if (words.size() < 6 || words[0].getAsDouble(result.size.value) || words[1].getAsInteger(10, count) ||
      !llvm::isAlpha(words[2][0]))
    return std::nullopt;
  std::size_t next = 3;
  if (llvm::isAlpha(words[next][0])) result.reduces = words[next++] != "none";
  // A time has decimals or at least five digits, so a short integer is the root.
  if (int root = 0; words[next].size() < 5 && !words[next].getAsInteger(10, root))
    result.rooted = words[next++] != "-1";
  double microseconds = 0;
  if (words.size() < next + 3 || words[next].getAsDouble(microseconds) ||
      words[next + 1].getAsDouble(result.algorithm_bandwidth) || words[next + 2].getAsDouble(result.bus_bandwidth)) {
    return std::nullopt;
  }
  result.time = {microseconds * 1e-6};
  if (result.size.value == 0) return result;
  result.rounding = std::max(rounding_of(words[next + 1]), rounding_of(words[next + 2]));
  double wrong = 0;
  if (words.size() > next + 3) words[next + 3].getAsDouble(wrong);
  nccl::check_result(result, host_time, wrong);
  return result;
}

}  // namespace

bool read_nccl_log(const SourceFile& file, Count node_size, Measurements& into) {
  static const llvm::Regex rank_line(
      R"(Rank +[0-9]+ +(Group +([0-9]+) +)?Pid +[0-9]+ on +([^ ]+) device +([0-9]+ +\[[^]]*\]) *(.*))");
  std::vector<Section> sections(1);
  std::optional<Location> failure;
  bool recognised = false;
  for (StringRef rest = file.content(); !rest.empty();) {
    const StringRef raw = rest.take_until([](char c) { return c == '\n' || c == '\r'; });
    rest = rest.substr(raw.size() + 1);
    const auto begin = static_cast<std::uint32_t>(raw.data() - file.content().data());
    const Location at{&file, begin, begin + static_cast<std::uint32_t>(raw.size())};
    const std::string plain = untagged(raw.str());
    const StringRef line = StringRef(plain).trim();
    const bool titled = line.contains("Collective test starting:");
    const bool starts = titled || (line.contains("nThread") && line.contains("minBytes"));
    if (starts && !sections.back().results.empty()) sections.emplace_back();
    recognised |= starts;
    Section& section = sections.back();
    llvm::SmallVector<StringRef, 16> words;
    if (titled) {
      section.title = line.split("starting:").second.str();
    } else if (starts) {
      section.ranks.clear();
    } else if (line.contains("Test NCCL failure") || line.contains("Test CUDA failure") ||
               line.contains("Test failure")) {
      failure = failure.value_or(at);
    } else if (line.starts_with("#") && rank_line.match(line, &words)) {
      Count group = 0;
      words[2].getAsInteger(10, group);
      section.ranks.push_back({group, words[3].str(), words[4].str(), words[5].str()});
    } else if (line.starts_with("#") && line.contains("algbw")) {
      section.host_times = line.contains("cputime");
    } else {
      words.clear();
      llvm::SplitString(line, words);
      const std::optional<Result> result = result_of(words, section.host_times, at);
      if (result && result->size.value > 0) section.results.push_back(*result);
    }
  }
  std::erase_if(sections, [](const Section& section) { return section.results.empty(); });
  if (sections.empty() && failure)
    fail(Code::DataFile, *failure, "this run of nccl-tests failed before it measured anything",
         "run it again with NCCL_DEBUG=INFO to see why");
  if (sections.empty() && recognised) fail(Code::DataFile, {&file}, "this log of nccl-tests holds no measurements");
  if (failure)
    into.warnings.add({Code::DataQuirk, *failure, "this run failed part way: only the rows that it finished are used"});
  for (const Section& section : sections) nccl::add_section(section, node_size, into);
  return !sections.empty();
}

}  // namespace xhs::frontend
