// The configuration of ASTRA-sim 2's analytical back end.
#include <algorithm>

#include "driver/output.h"
#include "tools/emit/emit.h"
#include "tools/records/json.h"

namespace xhs::tools {
namespace {

std::string network(const std::vector<runtime::NetworkDimension>& dimensions) {
  constexpr double kGiB = 1 << 30;  // what ASTRA-sim calls GB/s
  constexpr double kHops = 2;       // through a switch
  std::vector<std::string> counts;
  std::vector<std::string> bandwidths;
  std::vector<std::string> latencies;
  for (const runtime::NetworkDimension& dimension : dimensions) {
    counts.push_back(text("{}", dimension.ranks));
    bandwidths.push_back(text("{:.10g}", dimension.bandwidth.value / kGiB));
    latencies.push_back(text("{:.10g}", dimension.latency.value * 1e9 / kHops));
  }
  return text("topology: [{}]\nnpus_count: [{}]\nbandwidth: [{}] # GiB/s\nlatency: [{}] # ns\n",
              join(std::vector<std::string>(dimensions.size(), "Switch")), join(counts), join(bandwidths),
              join(latencies));
}

Map system(const runtime::MappedTrace& mapped) {
  const auto each = [&](const char* algorithm) {
    List list;
    list.add(algorithm, count_of(mapped.dimensions));
    return list;
  };
  const bool counted = std::ranges::any_of(mapped.trace->ranks[0].nodes, [](const TraceNode& node) {
    return node.flops.value > 0 && node.duration.value == 0;
  });
  return {{"scheduling-policy", "FIFO"},
          {"endpoint-delay", 10},
          {"active-chunks-per-dimension", 1},
          {"preferred-dataset-splits", 1},
          {"all-reduce-implementation", each("ring")},
          {"all-gather-implementation", each("ring")},
          {"reduce-scatter-implementation", each("ring")},
          {"all-to-all-implementation", each("direct")},
          {"collective-optimization", "localBWAware"},
          {"local-mem-bw", mapped.memory_bandwidth.value / 1e9},
          {"peak-perf", mapped.flop_rate.value / 1e12},
          {"roofline-enabled", counted ? 1 : 0}};
}

}  // namespace

std::string write_astra_sim(const NamedRun& run, const std::string& folder) {
  const runtime::MappedTrace& mapped = run.run->trace;
  if (mapped.dimensions.empty())
    fail(Code::Unsupported, {}, text("ASTRA-sim needs at least 2 ranks, and `{}` has 1", run.name),
         "use `--emit chakra`");
  const auto uses_tier = [](const RankTrace& rank) {
    return std::ranges::any_of(rank.nodes, [](const TraceNode& node) {
      return node.sort == TraceNode::Sort::Load || node.sort == TraceNode::Sort::Store;
    });
  };
  if (std::ranges::any_of(mapped.trace->ranks, uses_tier))
    fail(Code::Unsupported, {}, text("the memory tiers of `{}` have no ASTRA-sim configuration", run.name),
         "use `--emit chakra`");
  driver::make_folder(folder);
  const auto path = [&](std::string_view name) { return text("{}/{}", folder, name); };
  driver::Outputs outputs;
  write_chakra(*mapped.trace, path(run.name), path("comm_groups.json"), false, outputs);
  outputs.add(path("network.yml"), network(mapped.dimensions));
  outputs.add(path("system.json"), to_json(system(mapped)) + '\n');
  outputs.add(path("remote_memory.json"), to_json(Map{{"memory-type", "NO_MEMORY_EXPANSION"}}) + '\n');
  outputs.commit();
  return text(
      "--workload-configuration={} --comm-group-configuration={} --system-configuration={} --network-configuration={} "
      "--remote-memory-configuration={}",
      path(run.name), path("comm_groups.json"), path("system.json"), path("network.yml"), path("remote_memory.json"));
}

}  // namespace xhs::tools
