// The `trace` workload: a Chakra trace, replayed with one rank on each device.
#include <algorithm>

#include "ir/space/fields.h"
#include "ir/support/units.h"
#include "runtime/workloads/trace/replayer.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {

Run run_trace(const Request& request) {
  Object& workload = request.workload;
  const Location at = place_of(workload, "chakra");
  const std::shared_ptr<const Trace> trace =
      request.options.data->trace(data_path(workload, "chakra"), data_path(workload, "groups"), at);
  Machine machine(request.binding, workload, request.options.boost);
  const Count ranks = count_of(trace->ranks);
  if (const Count devices = count_of(machine.processors()); ranks > devices) {
    fail(Code::Plan, at,
         text("the trace has {}, but there {} only {}: rank {} has none", counted(ranks, "rank"),
              devices == 1 ? "is" : "are", counted(devices, "device"), devices));
  }
  const std::string_view timing = read<Choice>(workload, "compute").name;
  const TraceSettings settings{timing == "recorded"      ? TraceSettings::Timing::Recorded
                               : timing == "flop_counts" ? TraceSettings::Timing::FlopCounts
                                                         : TraceSettings::Timing::Either,
                               find_dtype(read<Choice>(workload, "dtype").name),
                               find_algorithm(read<Choice>(workload, "algorithm").name), request.options.keep_timeline};
  TraceReplay replayed = replay_trace(*trace, machine, settings);

  const Time time = replayed.timeline.replay.makespan;
  const Time computing = *std::ranges::max_element(replayed.computing);
  const auto busy = [&](std::size_t rank) { return time.value > 0 ? replayed.computing[rank] / time : 0; };
  const std::span<const int> devices = std::span(machine.processors()).first(ranks);
  Count nodes = 0;
  double mean_busy = 0;
  for (Count rank = 0; rank < ranks; ++rank) {
    nodes += count_of(trace->ranks[rank].nodes);
    mean_busy += busy(rank) / real(ranks);
  }
  Run run{{{"time", time},
           {"energy", energy_of(machine.draw(devices, busy), time)},
           {"devices_used", ranks},
           {"nodes", nodes},
           {"peak_memory", *std::ranges::max_element(replayed.high_water)},
           {"plan", Map{{"ranks", ranks}}},
           {"breakdown", Map{{"compute", computing}, {"waiting", time - computing}}},
           {"exposed_communication", time - computing},
           {"algorithms", replayed.algorithms},
           {"utilisation", Map{{"compute", mean_busy}}},
           {"calibration", describe_calibration(machine.device(devices[0]).calibration, std::nullopt)}}};
  add_telemetry(run, std::move(replayed.timeline), request.options);
  const std::vector<Map::Entry>& path = run.results.field("critical_path")->map()->entries();
  run.results.set("bottleneck", path.empty() ? std::string("Nothing in it takes time.")
                                             : text("It is bound by {}, which takes {:.0f}% of its critical path.",
                                                    show(path[0].first), 100 * convert<Time>(path[0].second) / time));

  if (trace->counts_elements) {
    replayed.quirks.push_back(text(
        "STAGE counts elements and multiply-adds: each element is taken as {} of {}, and each multiply-add as 2 FLOP",
        show(Bytes{bytes_of(settings.dtype)}), dtype_name(settings.dtype)));
  }
  replayed.quirks.insert(replayed.quirks.end(), trace->quirks.begin(), trace->quirks.end());
  for (std::string& quirk : replayed.quirks) run.warnings.add({Code::DataQuirk, at, std::move(quirk)});
  if (request.options.keep_trace) run.trace = map_trace(in_bytes(trace, bytes_of(settings.dtype)), machine, devices);
  return run;
}

}  // namespace xhs::runtime
