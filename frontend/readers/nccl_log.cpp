// The output of nccl-tests as launchers leave it: tagged, mixed with other lines, with or without its header.
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

#include <map>

#include "frontend/readers/measurements.h"
#include "ir/data/trace.h"
#include "ir/support/text.h"

namespace xhs::frontend {
namespace {

using llvm::StringRef;

struct Result {
  Location at;
  Bytes size;
  Time time;
  double algorithm_bandwidth = 0;  ///< as printed, in GB/s
  double bus_bandwidth = 0;
  bool reduces = false;
  bool rooted = false;
};

/// One run of one operation.
struct Section {
  std::string title;
  std::string gpu;
  std::map<std::string, Count> ranks_by_host;
  std::vector<Result> results;
};

/// Without the tags of `mpirun --tag-output`, wherever they are, or that of `srun --label`.
std::string untagged(std::string line) {
  static const llvm::Regex mpi(R"(\[[^] ]*,[0-9]+\]<std(out|err)>:)");
  static const llvm::Regex slurm("^ *[0-9]+: ");
  while (mpi.match(line)) line = mpi.sub(" ", line);
  return slurm.sub("", line);
}

/// size count type [redop] [root], then time algbw busbw errors, out of place and in place.
std::optional<Result> result_of(llvm::ArrayRef<StringRef> words, Location at) {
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
  if (!(microseconds > 0) || !(std::abs(result.size.value / microseconds / 1e3 - result.algorithm_bandwidth) <=
                               0.011 + 0.02 * result.algorithm_bandwidth)) {
    fail(Code::DataFile, at, "this row's `algbw` is not its size over its time",
         "the row may be cut short or mixed with another: remove it");
  }
  if (double wrong = 0; words.size() > next + 3 && !words[next + 3].getAsDouble(wrong) && wrong >= 1) {
    fail(Code::DataFile, at,
         text("this run gave {} wrong values, so its times are not to be trusted", words[next + 3].str()));
  }
  return result;
}

std::string operation_in(const std::string& title) {
  constexpr std::pair<std::string_view, std::string_view> kNames[] = {
      {"allreduce", "all_reduce"}, {"allgather", "all_gather"}, {"reducescatter", "reduce_scatter"},
      {"alltoall", "all_to_all"},  {"sendrecv", "send_recv"},   {"broadcast", "broadcast"}};
  std::string letters = StringRef(title).lower();
  std::erase_if(letters, [](char c) { return !llvm::isAlpha(c); });
  for (const auto& [spelling, name] : kNames) {
    if (letters.find(spelling) != std::string::npos) return std::string(name);
  }
  return "";
}

/// `busbw` over `algbw` is 2(n - 1)/n for an all-reduce, 1 from rank to rank, and (n - 1)/n otherwise.
void add_section(const Section& section, Count node_size, Measurements& into) {
  constexpr Count kUsualNode = 8;
  const Result& clearest = *std::ranges::max_element(section.results, {}, &Result::algorithm_bandwidth);
  const auto warn = [&](std::string message, std::string help) {
    into.warnings.add({Code::DataQuirk, clearest.at, std::move(message), std::move(help)});
  };
  const double factor = clearest.bus_bandwidth / clearest.algorithm_bandwidth;
  const double slack = 0.005 * (1 + factor) / clearest.algorithm_bandwidth + 1e-9;  // from printing two decimals
  const auto fits = [&](const std::string& op, Count n) {
    return std::abs(factor - bus_factor(find_collective(op), n)) <= slack;
  };

  CollectiveRun run{{{}, section.gpu}, name_of_system(clearest.at.file->path())};
  for (const auto& [host, ranks] : section.ranks_by_host) {
    run.gpus += ranks;
    run.gpus_per_node = std::max(run.gpus_per_node, ranks);
  }
  run.op = operation_in(section.title);
  if (run.op.empty() && (!section.title.empty() || (clearest.rooted && (clearest.reduces || factor < 1 - slack)))) {
    return warn("this operation is not one that xhsc models, so its rows are left out", "");
  }
  if (run.op.empty()) run.op = operation_in(llvm::sys::path::filename(clearest.at.file->path()).str());
  if (run.op.empty() || (section.title.empty() && run.gpus > 0 && !fits(run.op, run.gpus))) {
    run.op = clearest.rooted      ? "broadcast"
             : factor > 1 + slack ? "all_reduce"
             : factor < 1 - slack ? (clearest.reduces ? "reduce_scatter" : "all_gather")
             : run.gpus == 2      ? "all_reduce"
                                  : "send_recv";
    if (run.op == "all_gather" || (run.op == "all_reduce" && run.gpus == 2)) {
      warn(text("the log does not name its operation: it is taken as `{}`", run.op),
           "put the operation in the file's name");
    }
  }
  if (run.gpus == 0) {
    const double ranks = std::round(1 / (1 - factor / (run.op == "all_reduce" ? 2 : 1)));
    run.gpus = ranks >= 2 && ranks < 1e6 ? std::llround(ranks) : 0;
    if (run.gpus == 0 || fits(run.op, run.gpus - 1) || fits(run.op, run.gpus + 1)) {
      fail(Code::DataFile, clearest.at, "the log does not list its ranks, and its rows do not tell their number",
           "keep the log's `Using devices` lines");
    }
    run.gpus_per_node = std::min(run.gpus, node_size > 0 ? node_size : kUsualNode);
    if (node_size == 0)
      warn(text("the log does not list its ranks: its bandwidths give {}, taken as {} to a node", run.gpus,
                run.gpus_per_node),
           "say how many with `--node-size N`");
  }
  if (run.gpus < 2) return warn("one rank sends nothing, so these rows are left out", "");
  if (!fits(run.op, run.gpus)) {
    // A list cut short: the bandwidths give the count roughly, and whole nodes settle it.
    const double nodes = std::round(1 / (1 - factor / (run.op == "all_reduce" ? 2 : 1)) /
                                    real(std::max(run.gpus_per_node, node_size > 0 ? node_size : kUsualNode)));
    const Count listed = run.gpus;
    run.gpus_per_node = std::max(run.gpus_per_node, node_size > 0 ? node_size : kUsualNode);
    run.gpus = nodes >= 1 && nodes < 1e6 ? std::llround(nodes) * run.gpus_per_node : 0;
    if (run.gpus <= listed || !fits(run.op, run.gpus)) {
      fail(Code::DataFile, clearest.at,
           text("the log lists {}, but these bandwidths are not those of `{}` on so many", counted(listed, "rank"),
                run.op));
    }
    warn(text("the log lists only {}: its bandwidths give {}, taken as {} to a node", counted(listed, "rank"), run.gpus,
              run.gpus_per_node),
         "say how many with `--node-size N`");
  }
  for (const Result& result : section.results) {
    run.at = result.at;
    run.size = result.size;
    run.time = result.time;
    into.collectives.push_back(run);
  }
}

}  // namespace

bool read_nccl_log(const SourceFile& file, Count node_size, Measurements& into) {
  static const llvm::Regex rank_line(R"(Rank +([0-9]+) .*Pid +[0-9]+ on +([^ ]+) device +[0-9]+ +\[[^]]*\] *(.*))");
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
      section.ranks_by_host.clear();
    } else if (line.contains("Test NCCL failure") || line.contains("Test CUDA failure") ||
               line.contains("Test failure")) {
      failure = failure.value_or(at);
    } else if (line.starts_with("#") && rank_line.match(line, &words)) {
      ++section.ranks_by_host[words[2].str()];
      section.gpu = words[3].str();
    } else {
      words.clear();
      llvm::SplitString(line, words);
      const std::optional<Result> result = result_of(words, at);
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
  for (const Section& section : sections) add_section(section, node_size, into);
  return !sections.empty();
}

}  // namespace xhs::frontend
