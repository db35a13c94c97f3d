#include "tools/xhsc/call.h"

#include <sched.h>

#include <CLI/CLI.hpp>
#include "tools/driver/identity.h"
#include <thread>

namespace xhs::tools {
namespace {

/// The cores that this process may use, which on a shared cluster node are fewer than the machine's.
int usable_cores() {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

void declare(CLI::App& app, Call& call, std::string& strategy) {
  constexpr int kMostJobs = 4096;
  app.add_option("spec", call.file, "The design; alone, it is checked and its totals are printed")
      ->type_name("FILE.xhs");
  app.add_flag("--simulate", call.simulate, "Map and simulate every workload");
  CLI::Option* explore = app.add_flag("--explore", call.explore, "Search the params' domains for the best machine");
  app.add_option("--budget", call.search.budget, "Simulate at most this many designs")
      ->option_text("N")
      ->check(CLI::Range(Count{1}, Count{1} << 40))
      ->needs(explore);
  app.add_option("--strategy", strategy, "auto, exhaustive, guided or learned; as baselines random, estimated, anneal or nsga2")
      ->option_text("S")
      ->check(CLI::IsMember(
          std::vector<std::string>(std::begin(runtime::kStrategyNames), std::end(runtime::kStrategyNames))))
      ->needs(explore);
  app.add_option("--seed", call.search.seed, "Seed of the search's random choices")->option_text("N");
  app.add_option("--store", call.store, "Keep every evaluation in this SQLite file, and reuse what it holds")->option_text("FILE");
 app.add_flag("--apply", call.apply, "Write the winner into the spec's defaults")->needs(explore);
  app.add_flag("--sensitivity", call.sensitivity, "Show how each goal responds to each resource and param");
  app.add_option("--set", call.settings, "Pin a param or a sweep")->option_text("NAME=EXPR")->allow_extra_args(false);
  app.add_flag("--json", call.json, "Print one JSON object, on failure too");
  app.add_option("--csv", call.csv, "Write a row for each design")->option_text("FILE");
  app.add_option("--emit", call.emit, "Export: ir, bom, dot, perfetto, chakra or astra-sim")
      ->option_text("FORMAT")
      ->check(CLI::IsMember({"ir", "bom", "dot", "perfetto", "chakra", "astra-sim"}));
  app.add_option("-o,--output", call.output, "Where --emit or --calibrate writes")->option_text("PATH");
  CLI::Option* calibrate = app.add_option("--calibrate", call.calibrate,
                                          "Fit calibrations and software profiles to tables or nccl-tests logs")
                               ->option_text("FILE...");
  app.add_option("--device", call.device, "The accelerator that the measurements are of")
      ->option_text("NAME")
      ->needs(calibrate);
  app.add_option("--node-size", call.node_size, "GPUs in a node, for a log that does not list its ranks")
      ->option_text("N")
      ->check(CLI::Range(Count{1}, Count{1} << 20))
      ->needs(calibrate);
  app.add_option("--explain", call.explain, "Describe a diagnostic code, or the fields of a kind")->option_text("CODE");
  app.add_option_function<std::string>(
         "--list", [&](const std::string& word) { call.list = word; }, "Show what the standard library has")
      ->option_text("[WORD]")
      ->expected(0, 1);
  app.add_option("-j,--jobs", call.search.jobs, "Threads; by default, all cores")
      ->option_text("N")
      ->check(CLI::Range(1, kMostJobs));
  app.set_version_flag("--version", text("xhsc {}", kIdentity.version));
  app.footer(
      "Exit status: 0 done; 1 the spec is wrong, illegal or has no feasible design; 2 wrong call or unreadable spec.");
}

}  // namespace

Call parse_call(std::vector<std::string> arguments, int neighbours) {
Call call;
 call.search.jobs = std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / neighbours, 1, usable_cores());
  std::string strategy = "auto";
  CLI::App app("Checks, simulates and searches designs of AI and HPC clusters.", "xhsc");
  declare(app, call, strategy);
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return {.answer = app.help()};
  } catch (const CLI::CallForVersion& version) {
    return {.answer = text("{}\n", version.what())};
  } catch (const CLI::ParseError& error) {
    fail(Code::Usage, {}, error.what(), "see `xhsc --help`");
  }
  call.search.strategy =
      static_cast<runtime::Strategy>(std::ranges::find(runtime::kStrategyNames, strategy) - runtime::kStrategyNames);
  const auto refuse_if = [](bool wrong, std::string message) {
    if (wrong) fail(Code::Usage, {}, std::move(message), "see `xhsc --help`");
  };
  const bool to_folder = call.emit == "chakra" || call.emit == "astra-sim";
  refuse_if(call.file.empty() && !call.explain && !call.list && call.calibrate.empty(),
            "no spec is named: run `xhsc design.xhs`");
  refuse_if(!call.output.empty() && call.emit.empty() && call.calibrate.empty(), "-o needs --emit or --calibrate");
  refuse_if(!call.store.empty() && !call.simulate && !call.explore && !call.sensitivity, "--store needs --explore, --simulate or --sensitivity");
refuse_if(call.output.empty() && to_folder, text("--emit {} writes several files, so it needs -o PATH", call.emit));
  refuse_if(call.output.empty() && !call.emit.empty() && call.json,
            "--json and --emit cannot share standard output: give -o PATH");
  refuse_if(!call.calibrate.empty() &&
                (call.simulate || call.explore || call.sensitivity || !call.emit.empty() || !call.csv.empty()),
            "--calibrate runs alone");
  return call;
}

}  // namespace xhs::tools
