#include "tools/xhsc/call.h"

#include <llvm/ADT/STLExtras.h>
#include <sched.h>

#include <CLI/CLI.hpp>
#include <thread>

#include "driver/identity.h"
#include "tools/xhsc/manual.h"

namespace xhs::tools {
namespace {

/// The cores that this process may use, which on a shared cluster node are fewer than the machine's.
int usable_cores() {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

/// The values that a flag takes, where there are only a few.
std::vector<std::string> values_of(const std::string& flag) {
  if (flag == "--strategy") return {std::begin(runtime::kStrategyNames), std::end(runtime::kStrategyNames)};
  if (flag == "--emit")
    return {"ir",    "ops",    "bom",      "dot",        "perfetto", "chakra", "astra-sim", "infragraph",
            "slurm", "cables", "megatron", "torchtitan", "vllm",     "sglang", "trtllm",    "dynamo"};
  if (flag == "--diagnostics") return {"sarif", "github"};
  if (flag == "--completions") return {"bash", "zsh", "fish"};
  std::vector<std::string> words;
  for (const CodeEntry& entry : flag == "--explain" ? all_codes() : std::span<const CodeEntry>())
    words.emplace_back(entry.name);
  return words;
}
CLI::Validator one_of(const std::string& flag) { return CLI::IsMember(values_of(flag)); }

std::vector<Flag> flags_of(const CLI::App& app) {
  std::vector<Flag> flags;
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_lnames().empty() || option->get_group().empty()) continue;
    const std::string name = "--" + option->get_lnames().front();
    Flag& flag =
        flags.emplace_back(std::vector{name}, option->get_option_text(), option->get_description(), values_of(name));
    if (!option->get_snames().empty()) flag.names.insert(flag.names.begin(), '-' + option->get_snames().front());
  }
  return flags;
}

void declare(CLI::App& app, Call& call, std::string& strategy) {
  app.add_option("spec", call.files, "The design; alone, it is checked and its totals are printed")
      ->type_name("FILE.xhs");
  app.add_flag("--simulate", call.simulate, "Map and simulate every workload");
  CLI::Option* explore = app.add_flag("--explore", call.explore, "Search the params' domains for the best machine");
  app.add_option("--budget", call.search.budget, "Simulate at most this many designs")
      ->option_text("N")
      ->check(CLI::Range(Count{1}, kLargestBudget))
      ->needs(explore);
  app.add_option("--strategy", strategy,
                 "auto, exhaustive, guided or learned; as baselines random, estimated, anneal or nsga2")
      ->option_text("S")
      ->check(one_of("--strategy"))
      ->needs(explore);
  app.add_option("--seed", call.search.seed, "Seed of the search's random choices")->option_text("N");
  app.add_option("--store", call.store, "Keep every evaluation in this SQLite file, and reuse what it holds")
      ->option_text("FILE");
  app.add_flag("--apply", call.apply, "Write the winner into the spec's defaults")->needs(explore);
  app.add_flag("--sensitivity", call.sensitivity, "Show how each goal responds to each resource and param");
  app.add_option("--set", call.settings, "Pin a param or a sweep")->option_text("NAME=EXPR")->allow_extra_args(false);
  app.add_flag("--json", call.json, "Print one JSON object, on failure too");
  app.add_option("--csv", call.csv, "Write a row for each design")->option_text("FILE");
  app.add_option("--report", call.report, "Simulate, and write a report as one HTML file")->option_text("FILE.html");
  CLI::Option* diff = app.add_option("--diff", call.diff, "Say what changed since another file or a git revision")
                          ->option_text("OLD")
                          ->excludes(explore);
  app.add_flag("--markdown", call.markdown, "Print the diff as Markdown, for a pull request")->needs(diff);
  app.add_option("--diagnostics", call.diagnostics, "Also print them as sarif, or as github annotations")
      ->option_text("FORMAT")
      ->check(one_of("--diagnostics"));
  CLI::Option* format = app.add_flag("--format", call.format, "Rewrite the specs in the standard layout");
  app.add_flag("--check", call.check, "With --format: change nothing, and fail if that would")->needs(format);
  app.add_flag("--init", call.init, "Write a commented first spec; design.xhs unless one is named");
  app.add_flag("--lsp", call.lsp, "Serve an editor over standard input and output");
  app.add_flag("--stdio")->group("");  // which some editors add
  app.add_option("--emit", call.emit,
                 "Export the machine as ir, bom, cables, dot, infragraph or slurm; a run as ops, perfetto, chakra or "
                 "astra-sim; a plan for megatron, torchtitan, vllm, sglang, trtllm or dynamo")
      ->option_text("FORMAT")
      ->check(one_of("--emit"));
  app.add_option("--workload", call.workload, "The one whose run or plan --emit writes")->option_text("NAME");
  app.add_flag("--units", call.units, "Show units in the headers of --csv, and of --emit bom and cables");
  app.add_option("--import", call.import_from, "Write a spec from InfraGraph, a topology.conf or nvidia-smi topo -m")
      ->option_text("FILE");
  app.add_option("-o,--output", call.output, "Where --emit, --import or --calibrate writes")->option_text("PATH");
  CLI::Option* calibrate = app.add_option("--calibrate", call.calibrate,
                                          "Fit calibrations and software profiles to tables or nccl-tests logs")
                               ->option_text("FILE...");
  app.add_flag("--afresh", call.afresh, "With --calibrate: fit a whole library, from the generic figures")
      ->needs(calibrate);
  app.add_option("--validate", call.validate, "Predict the runs in such files, and print the errors by group")
      ->option_text("FILE...");
  app.add_option("--device", call.device, "The accelerator that the measurements are of, or that an import has")
      ->option_text("NAME");
  app.add_option("--node-size", call.node_size, "GPUs in a node, for a log that does not list its ranks")
      ->option_text("N")
      ->check(CLI::Range(Count{1}, Count{1} << 20));
  app.add_option("--explain", call.explain,
                 "Describe a diagnostic code, the fields of a kind, or a part of the library")
      ->option_text("WORD");
  app.add_option_function<std::string>(
         "--list", [&](const std::string& word) { call.list = word; }, "Show what the standard library has")
      ->option_text("[WORD]")
      ->expected(0, 1);
  app.add_option("-j,--jobs", call.search.jobs, "Threads; by default, all cores")
      ->option_text("N")
      ->check(CLI::Range(1, kMostJobs));
  app.add_option("--completions", "Print completions for bash, zsh or fish")
      ->option_text("SHELL")
      ->check(one_of("--completions"));
  app.add_flag("--man", "Print the manual page");
  app.set_version_flag("--version", text("xhsc {}", driver::kIdentity.version));
  app.footer(
      "Exit status: 0 done; 1 the spec is wrong, illegal or has no feasible design; 2 wrong call or unreadable spec.");
}

}  // namespace

std::string Call::question() const {
  return text("{}\n{} {} {}\n{} {} {} {} {} {}",
              join({file(), join(settings, "\n"), report, csv, emit, output, diagnostics, workload}, "\n"),
              static_cast<int>(search.strategy), search.budget.value_or(0), search.seed, json, markdown, sensitivity,
              apply, simulate, units);
}

const std::string& Call::file() const {
  static const std::string none;
  return files.empty() ? none : files.front();
}

int default_jobs(int neighbours) {
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / neighbours, 1, usable_cores());
}

Call parse_call(std::vector<std::string> arguments, int neighbours) {
  Call call;
  call.search.jobs = default_jobs(neighbours);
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
  if (app.count("--man") > 0) return {.answer = manual_page(flags_of(app))};
  if (app.count("--completions") > 0)
    return {.answer = completions_for(app["--completions"]->as<std::string>(), flags_of(app))};
  call.search.strategy =
      static_cast<runtime::Strategy>(std::ranges::find(runtime::kStrategyNames, strategy) - runtime::kStrategyNames);
  const auto refuse_if = [](bool wrong, std::string message) {
    if (wrong) fail(Code::Usage, {}, std::move(message), "see `xhsc --help`");
  };
  const bool to_folder = call.emit == "chakra" || call.emit == "astra-sim";
  const bool measures = !call.calibrate.empty() || !call.validate.empty();
  const bool imports = app.count("--import") > 0;
  const bool of_machine = llvm::is_contained({"ir", "bom", "cables", "dot", "infragraph", "slurm"}, call.emit);
  refuse_if(!measures && ((!call.device.empty() && !imports) || call.node_size > 0),
            "--device and --node-size need --calibrate or --validate; --import takes --device too");
  refuse_if(imports && call.import_from.empty(), "--import needs a file");
  refuse_if(imports && (!call.files.empty() || !call.settings.empty()),
            "--import reads no spec: name the one to write with -o");
  refuse_if(!call.workload.empty() && (call.emit.empty() || of_machine), "--workload needs --emit of a run or a plan");
  refuse_if(call.units && call.csv.empty() && call.emit != "bom" && call.emit != "cables",
            "--units needs --csv, --emit bom or --emit cables");
  refuse_if(call.files.empty() && !call.init && !call.lsp && !call.explain && !call.list && !measures && !imports,
            "no spec is named: run `xhsc design.xhs`");
  refuse_if(!call.output.empty() && call.emit.empty() && call.calibrate.empty() && !imports,
            "-o needs --emit, --import or --calibrate");
  refuse_if(!call.store.empty() && !call.simulate && !call.explore && !call.sensitivity,
            "--store needs --explore, --simulate or --sensitivity");
  refuse_if(call.output.empty() && to_folder, text("--emit {} writes several files, so it needs -o PATH", call.emit));
  refuse_if(call.output.empty() && !call.emit.empty() && call.json,
            "--json and --emit cannot share standard output: give -o PATH");
  const bool studies = call.simulate || call.explore || call.sensitivity || !call.emit.empty() || !call.csv.empty() ||
                       !call.report.empty() || !call.diff.empty();
  const std::array modes = {
      !call.calibrate.empty(), !call.validate.empty(), call.format, call.init, call.lsp, imports, studies};
  refuse_if(std::ranges::count(modes, true) > 1,
            "--calibrate, --validate, --format, --init, --import and --lsp each run alone");
  refuse_if(call.files.size() > 1 && !call.format, "name one spec; only --format takes several");
  const std::array printers = {call.json, call.markdown, !call.diagnostics.empty(),
                               call.output.empty() && !call.emit.empty()};
  refuse_if(std::ranges::count(printers, true) > 1,
            "--json, --markdown, --diagnostics and --emit cannot share standard output");
  return call;
}

}  // namespace xhs::tools
