#include "frontend/readers/nccl_section.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

#include <map>
#include <set>

#include "frontend/readers/measurements.h"
#include "ir/design/collective.h"
#include "ir/support/text.h"

namespace xhs::frontend::nccl {
namespace {

using llvm::StringRef;

/// Only the bandwidths then tell the time, and a small one has too few digits.
void take_times_from_bandwidths(Section& section) {
  constexpr double kPrecision = 0.01;
  std::erase_if(section.results,
                [](const Result& row) { return row.rounding >= kPrecision * row.algorithm_bandwidth; });
  for (Result& row : section.results) row.time = row.size / Bandwidth{row.algorithm_bandwidth * 1e9};
}

/// `alltoallv` and its like send unequal pieces, which the log does not give.
bool names_a_variant(const std::string& title) {
  static const llvm::Regex variant("(all_?to_?all|all_?gather|reduce_?scatter)[vw]($|[^a-z])", llvm::Regex::IgnoreCase);
  return variant.match(title);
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

/// No two ranks share a GPU, so where a host's several GPUs are listed again, that is another host of the same name, as
/// containers have. A launcher that shows each rank one GPU makes them all look alike. Returns whether there was one.
bool tell_namesakes_apart(std::vector<Rank>& ranks) {
  std::map<std::string, std::map<std::string, Count>> listings;  // by host and device
  for (const Rank& rank : ranks) listings[rank.host][rank.device] = 0;
  bool found = false;
  for (Rank& rank : ranks) {
    std::map<std::string, Count>& devices = listings[rank.host];
    const Count namesake = devices[rank.device]++;
    if (devices.size() == 1 || namesake == 0) continue;
    rank.host = text("{} {}", rank.host, namesake);
    found = true;
  }
  return found;
}

}  // namespace

void check_result(const Result& result, bool host_time, double wrong) {
  const double implied = result.size.value / result.time.value / 1e9;
  const double slack = 2.2 * result.rounding + 0.02 * result.algorithm_bandwidth + 1e-5;
  if (!host_time && !(result.time > Time{} && std::abs(implied - result.algorithm_bandwidth) <= slack)) {
    fail(Code::DataFile, result.at, "this row's `algbw` is not its size over its time",
         "the row may be cut short or mixed with another: remove it. For a run with `-C 1`, keep the log's header");
  }
  if (wrong >= 1)
    fail(Code::DataFile, result.at, text("this run gave {:g} wrong values, so its times are not to be trusted", wrong));
}

/// `busbw` over `algbw` is 2(n - 1)/n for an all-reduce, 1 from rank to rank, and (n - 1)/n otherwise.
void add_section(Section section, Count node_size, Measurements& into) {
  constexpr Count kUsualNode = 8;
  if (section.host_times) {
    const Location first = section.results.front().at;
    take_times_from_bandwidths(section);
    if (section.results.empty())
      fail(Code::DataFile, first, "these are the host's times, not the collective's", "run it again without `-C 1`");
    into.warnings.add(
        {Code::DataQuirk, first,
         "these are the host's times, so each is taken from its `algbw`, and the smallest sizes are left out",
         "run it again without `-C 1`"});
  }
  const Result& clearest = *std::ranges::max_element(section.results, {}, &Result::algorithm_bandwidth);
  const auto warn = [&](std::string message, std::string help) {
    into.warnings.add({Code::DataQuirk, clearest.at, std::move(message), std::move(help)});
  };
  const double factor = clearest.bus_bandwidth / clearest.algorithm_bandwidth;
  const double slack = clearest.rounding * (1 + factor) / clearest.algorithm_bandwidth + 1e-9;
  const auto fits = [&](const std::string& op, Count n) {
    return std::abs(factor - bus_factor(find_collective(op), n)) <= slack;
  };

  std::set<std::string> gpus;
  for (const Rank& rank : section.ranks) gpus.insert(rank.gpu);
  gpus.erase("");
  if (gpus.size() > 1) {
    return warn(text("the ranks are on different GPUs ({}), so these rows are left out",
                     join({gpus.begin(), gpus.end()}, ", ", " and ")),
                "run it on one kind at a time");
  }
  if (tell_namesakes_apart(section.ranks))
    warn("the log lists a host's GPUs more than once: it is taken as several hosts of one name", "");
  std::map<Count, std::map<std::string, Count>> ranks_by_group_and_host;
  for (const Rank& rank : section.ranks) ++ranks_by_group_and_host[rank.group][rank.host];

  CollectiveRun run{{{}, gpus.empty() ? "" : *gpus.begin()}, name_of_system(clearest.at.file->path())};
  const auto ranks_in = [](const std::map<std::string, Count>& group) {
    Count sum = 0;
    for (const auto& [host, ranks] : group) sum += ranks;
    return sum;
  };
  for (const auto& [number, group] : ranks_by_group_and_host) {
    if (run.gpus > 0 && ranks_in(group) != run.gpus)
      return warn("the ranks are split into unequal groups, whose times the log mixes, so its rows are left out", "");
    run.gpus = ranks_in(group);
    for (const auto& [host, ranks] : group) run.gpus_per_node = std::max(run.gpus_per_node, ranks);
  }
  if (names_a_variant(section.title.empty() ? llvm::sys::path::filename(clearest.at.file->path()).str()
                                            : section.title))
    return warn("this operation is not one that xhsc models, so its rows are left out", "");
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

}  // namespace xhs::frontend::nccl
