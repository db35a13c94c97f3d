#include "ir/support/codes.h"

namespace xhs::inline ir {
namespace {

/// In the order of the enumeration.
constexpr CodeEntry kCodes[] = {
    {Code::Syntax, "syntax", false, "The text is not .xhs, or a member stands where it cannot.",
     "node tray { height = }"},
    {Code::Import, "import", false, "An imported file or module must exist. Paths are relative to the importing file.",
     "from std.nvida import h100_sxm"},
    {Code::UnknownName, "unknown-name", false, "Every name must be declared, imported or built in.",
     "let nodes = 4\nlet gpus = 8 * node_s"},
    {Code::UnknownField, "unknown-field", false,
     "A kind has a fixed set of fields, and a template a fixed set of parameters, parts and ports.",
     "rack cabinet { max_powr = 30 kW }"},
    {Code::AmbiguousName, "ambiguous-name", false,
     "Inside a body, a name may not be both file-level and inherited: a reader could not tell which is meant.",
     "let power = 30 kW\nrack cabinet { require power <= 40 kW }"},
    {Code::Duplicate, "duplicate", false, "A name is defined once in a file or a body, and a field is overridden once.",
     "let n = 1\nlet n = 2"},
    {Code::MissingField, "missing-field", false, "Required fields and parameters without a default must be given.",
     "protocol lane { latency = 1 us }"},
    {Code::Type, "type", false, "A value must have the type that its place expects.", "model m { layers = 7.5 }"},
    {Code::Dimension, "dimension", false, "Quantities are added, compared and assigned only within one dimension.",
     "rack cabinet { max_power = 30 kWh }"},
    {Code::Unit, "unit", false, "A unit is unspaced, case-sensitive text after a number: `b` is a bit and `B` a byte.",
     "let rate = 400 gb/s"},
    {Code::Range, "range", false,
     "A value must lie in the range that makes sense for it. Division by zero and overflow are errors.",
     "protocol lane { bandwidth = 50 GB/s; latency = -1 us }"},
    {Code::Cycle, "cycle", false, "Nothing may depend on itself: there is no recursion.", "let a = b + 1\nlet b = a"},
    {Code::Limit, "limit", false,
     "Sizes, depths and evaluation steps have limits, far above real use, so that evaluation always ends soon.",
     "let all = 1..1e12"},
    {Code::RackPower, "rack-power", false,
     "What a container holds, with its own share and the fabrics that it declares, may draw at most `max_power`.",
     "node server { base_power = 8 kW }\nrack cabinet { part servers[4] = server; max_power = 30 kW }\n"
     "system = cabinet"},
    {Code::RackHeight, "rack-height", false,
     "What a container holds, with the switches that stand in it, may be at most `max_height` tall.",
     "node server { height = 8 U }\nrack cabinet { part servers[6] = server; max_height = 42 U }\nsystem = cabinet"},
    {Code::RackWeight, "rack-weight", false, "A container with all that it holds may weigh at most `max_weight`.",
     "node server { base_weight = 130 kg }\nrack cabinet { part servers[8] = server; max_weight = 900 kg }\n"
     "system = cabinet"},
    {Code::Cooling, "cooling", false, "A container with `cooling = air` cannot hold anything with `cooling = liquid`.",
     "node tray { cooling = liquid }\nrack cabinet { part trays[2] = tray; cooling = air }\nsystem = cabinet"},
    {Code::SwitchRadix, "switch-radix", false,
     "A topology needs enough ports: on each switch, and on each device of a switchless fabric.",
     "protocol lane { bandwidth = 50 GB/s }\nnic card { port net = lane }\nswitch small { port net[4] = lane }\n"
     "rack cabinet {\n  part cards[5] = card\n  fabric net = switched(switch = small) over cards.net\n}\n"
     "system = cabinet"},
    {Code::PortReuse, "port-reuse", false, "A port is used by at most one link or fabric.",
     "protocol lane { bandwidth = 50 GB/s }\nnic card { port net = lane }\n"
     "node box {\n  part cards[3] = card\n  link cards[0].net -- cards[1].net\n  link cards[0].net -- cards[2].net\n}\n"
     "system = box"},
    {Code::PortCount, "port-count", false,
     "A link joins equally many ports, and a topology's shape must match the number of its endpoints.",
     "protocol lane { bandwidth = 50 GB/s }\nnic card { port net = lane }\n"
     "node box {\n  part cards[3] = card\n  link cards[0].net -- cards[1..2].net\n}\nsystem = box"},
    {Code::Protocol, "protocol", false, "Joined ports share a protocol, or a cable that lists both protocols.",
     "protocol fast { bandwidth = 50 GB/s }\nprotocol slow { bandwidth = 25 GB/s }\n"
     "nic new { port net = fast }\nnic old { port net = slow }\n"
     "node box { part a = new; part b = old; link a.net -- b.net }\nsystem = box"},
    {Code::CableReach, "cable-reach", false, "Some cable on offer must reach as far as each link has to run.",
     "protocol lane { bandwidth = 50 GB/s }\nnic card { port net = lane }\n"
     "cable copper { protocols = [lane]; reach = 2 m }\n"
     "rack cabinet {\n  part cards[2] = card\n  link cards[0].net -- cards[1].net with { cable = copper; length = 3 m "
     "}\n}\n"
     "system = cabinet"},
    {Code::Unreachable, "unreachable", false,
     "Every accelerator of a system must have a route to every other. A sketch without any ports or fabrics is not "
     "held to this until a workload has to communicate.",
     "protocol lane { bandwidth = 50 GB/s }\naccelerator chip { port net = lane }\n"
     "node box { part chips[2] = chip }\nsystem = box"},
    {Code::DomainSize, "domain-size", false,
     "A fabric may join at most `max_domain` devices over a protocol that sets that limit.",
     "protocol lane { bandwidth = 50 GB/s; max_domain = 2 }\nnic card { port net[2] = lane }\n"
     "node box { part cards[3] = card; fabric net = ring() over cards.net }\nsystem = box"},
    {Code::Reticle, "reticle", false, "A die must fit the reticle of its process.",
     "from std.packages import blackwell_die, b200_package\n"
     "system = b200_package with { dies = [blackwell_die with { area = 900 mm2 }] * 2 }"},
    {Code::Interposer, "interposer", false,
     "Dies and stacks must fit the largest interposer of their packaging, and stacked dies those beneath them.",
     "from std.packages import blackwell_die, b200_package\n"
     "system = b200_package with { dies = [blackwell_die] * 6 }"},
    {Code::Shoreline, "shoreline", false,
     "The outer edge of the dies must hold the stacks and the ports, and an edge between two dies their link.",
     "from std.packages import blackwell_die, b200_package\n"
     "system = b200_package with { dies = [blackwell_die] }"},
    {Code::UnknownTotal, "unknown-total", false,
     "A missing price or power is unknown, not zero, so no goal or requirement may use a total over it.",
     "nic card { power = 25 W }\nnode box { part cards[2] = card }\nsystem = box\nrequire system.cost < 1000 USD"},
    {Code::Dtype, "dtype", false, "A workload runs only in a dtype that the device has a rate for; nothing falls back.",
     "from std.nvidia import a100_80gb\nsystem = a100_80gb\n"
     "workload w: kernel { op = gemm(m = 4096, n = 4096, k = 4096, dtype = fp8) }"},
    {Code::Plan, "plan", false, "A plan must divide the model, the batch and the devices in a way that can run.",
     "from std.nvidia import dgx_h100\nfrom std.models import llama3_8b\nsystem = dgx_h100\n"
     "workload w: training { model = llama3_8b; sequence = 4096; global_batch = 8; plan { tp = 3 } }"},
    {Code::OutOfMemory, "out-of-memory", false, "What a workload keeps on a device must fit that device's memory.",
     "from std.nvidia import dgx_h100\nfrom std.models import llama3_405b\nsystem = dgx_h100\n"
     "workload w: training { model = llama3_405b; sequence = 4096; global_batch = 8 }"},
    {Code::Overload, "overload", false, "Requests must not arrive faster than the best plan can serve them.",
     "from std.nvidia import h100_sxm\nfrom std.models import llama3_8b\nsystem = h100_sxm\n"
     "workload w: serving { model = llama3_8b; input_tokens = 1000; output_tokens = 200; rate = 500 / 1 s }",
     "--simulate"},
    {Code::LatencyLimit, "latency-limit", false,
     "Some plan must keep 99% of the requests within `max_ttft` and `max_tpot`.",
     "from std.nvidia import h100_sxm\nfrom std.models import llama3_8b\nsystem = h100_sxm\n"
     "workload w: serving { model = llama3_8b; input_tokens = 1000; output_tokens = 200; max_tpot = 1 ms }",
     "--simulate"},
    {Code::Requirement, "requirement", false, "Every `require` must hold.",
     "node server { base_power = 8 kW }\nsystem = server\nrequire system.power <= 5 kW, \"the feed\""},
    {Code::Infeasible, "infeasible", false,
     "A search needs at least one design that passes every rule and requirement.",
     "param n = 1 in 1..4\nnode server { base_power = n * 1 kW }\nsystem = server\nrequire system.power < 500 W",
     "--explore"},
    {Code::DataFile, "data-file", false, "A data file that a spec names must be readable, whole and consistent.",
     "from std.nvidia import dgx_h100\nsystem = dgx_h100\nworkload w: trace { chakra = \"absent\" }", "--simulate"},
    {Code::Deadlock, "deadlock", false,
     "Every operation of a trace must be able to finish: no cycle, and no send, receive or collective left unmatched."},
    {Code::Unsupported, "unsupported", false, "The spec is well formed, but this build cannot do what it asks.",
     "from std.nvidia import h100_sxm\nsystem = h100_sxm\nworkload copy(n: int): kernel { op = stream(bytes = n * 1 "
     "GB) }\n"
     "require copy(2).speedup > 0",
     "--simulate"},
    {Code::Unformatted, "unformatted", false, "With `--format --check`, a spec must be in the standard layout."},
    {Code::Store, "store", false,
     "A `--store` file must be a whole store, of this release or an earlier one, that can be written."},
    {Code::Interrupted, "interrupted", false,
     "A search that is stopped gives the best so far; with `--store`, the same call goes on from there."},
    {Code::Usage, "usage", false, "The command line must be valid, and the files that it names readable or writable."},
    {Code::CommentedDivision, "commented-division", true, "`//` starts a comment; it does not divide.",
     "let layers = 80\nlet half = layers // 2"},
    {Code::UncheckedLimit, "unchecked-limit", true,
     "A container's `max_power` cannot be checked while a part's power is unknown.",
     "nic card {}\nnode box { part cards[2] = card; max_power = 1 kW }\nsystem = box"},
    {Code::TightMemory, "tight-memory", true,
     "A pinned plan fits, but inside the margin that the search keeps for what the memory model cannot see.",
     "from std.nvidia import h100_sxm\nfrom std.models import llama3_8b\n"
     "system = h100_sxm with { memory = hbm(165 GB, 3 TB/s) }\n"
     "workload w: training {\n  model = llama3_8b; sequence = 1024; global_batch = 1\n  plan { recompute = none }\n}",
     "--simulate"},
    {Code::FreeLunch, "free-lunch", true,
     "A param improves a goal and changes neither price nor power, so the search will always take the most of it.",
     "param rate = 1 PFLOP/s in [1 PFLOP/s, 2 PFLOP/s]\n"
     "accelerator chip { flops = {bf16: rate}; memory = hbm(80 GB, 3 TB/s); power = 700 W; cost = 30_000 USD }\n"
     "system = chip\nworkload w: kernel { op = gemm(8192, 8192, 8192) }\nminimize w.time",
     "--explore"},
    {Code::DataQuirk, "data-quirk", true, "A data file has a known oddity that the reader worked around."},
    {Code::NoEffect, "no-effect", true, "A setting has nothing to act on in this design.",
     "from std.nvidia import dgx_h100\nfrom std.models import qwen3_0_6b\nsystem = dgx_h100\n"
     "workload w: training { model = qwen3_0_6b; sequence = 1024; global_batch = 8; sync_every = 10 }",
     "--simulate"},
    {Code::FreeCables, "free-cables", true,
     "A fabric without `cables` has free links of any length, which flatters a network between racks.",
     "protocol lane { bandwidth = 50 GB/s }\nnic card { port net[2] = lane; cost = 500 USD }\nrack cabinet { part "
     "cards = card }\n"
     "cluster hall { part racks[3] = cabinet; fabric net = ring() over racks.cards.net }\nsystem = hall"},
    {Code::NoPlugin, "no-plugin", true, "An optional plugin could not be loaded, so the search went on without it."},
    {Code::SplitNumber, "split-number", true,
     "A comma separates two values. It neither groups digits nor marks decimals.", "let sizes = [16,384]"},
    {Code::WideOverride, "wide-override", true,
     "An `override` reaches all that is made from its declaration, so a quote may land on hardware with other parts.",
     "from std.nvidia import nvl72, gb300_nvl72\noverride nvl72 { cost = 3_100_000 USD }\nsystem = gb300_nvl72"},
    {Code::PastContext, "past-context", true, "A request is longer than the `max_context` that its model was made for.",
     "from std.nvidia import dgx_h100\nfrom std.models import llama2_7b\nsystem = dgx_h100\n"
     "workload w: serving { model = llama2_7b; input_tokens = 8000; output_tokens = 10; samples = 10 }",
     "--simulate"},
    {Code::WouldNotLaunch, "would-not-launch", true,
     "The software that a workload names would refuse its plan or its devices.",
     "from std.nvidia import dgx_h100\nfrom std.models import qwen3_0_6b\nfrom std.software import megatron\n"
     "system = dgx_h100\nworkload w: training {\n"
     "  model = qwen3_0_6b; software = megatron; sequence = 5000; global_batch = 1\n  plan { cp = 8 }\n}",
     "--simulate"},
    {Code::GrowingQueue, "growing-queue", true,
     "The requests of a finite run come faster than they are served, so its latencies grow with its length.",
     "from std.nvidia import h100_sxm\nfrom std.models import llama3_8b\nsystem = h100_sxm\nworkload w: serving {\n"
     "  model = llama3_8b; input_tokens = 1000; output_tokens = 200\n  rate = 500 / 1 s; request_count = 2000\n}",
     "--simulate"},
    {Code::BetterPlan, "better-plan", true, "Separate pools, which the plan leaves out, would carry much more.",
     "from std.nvidia import dgx_h200\nfrom std.models import qwen3_32b\nsystem = dgx_h200\nworkload w: serving {\n"
     "  model = qwen3_32b; input_tokens = 16_000; output_tokens = 200; max_tpot = 12 ms\n}",
     "--simulate"},
    {Code::Shortfall, "shortfall", false, "The jobs of a `together` need more devices than there are.",
     "from std.nvidia import dgx_h100\nfrom std.models import llama3_8b\nsystem = dgx_h100\n"
     "workload chat(load: Rate): serving { model = llama3_8b; input_tokens = 1000; output_tokens = 200; rate = load }\n"
     "workload fleet: together { jobs = [chat(100 / 1 s), chat(110 / 1 s)] }",
     "--simulate"},
    {Code::WholeMachine, "whole-machine", true,
     "Jobs with a rate or a deadline were each given the same devices, since no `together` holds them.",
     "from std.nvidia import h100_sxm\nfrom std.models import llama3_8b\nsystem = h100_sxm\n"
     "workload chat: serving { model = llama3_8b; input_tokens = 1000; output_tokens = 200; rate = 1 / 1 s }\n"
     "workload coder: chat { input_tokens = 4000 }",
     "--simulate"},
};

constexpr bool in_order() {
  int index = 0;
  for (const CodeEntry& entry : kCodes) {
    if (static_cast<int>(entry.code) != index++) return false;
  }
  return true;
}
static_assert(in_order());

}  // namespace

const CodeEntry& describe(Code code) { return kCodes[static_cast<int>(code)]; }
std::span<const CodeEntry> all_codes() { return kCodes; }

}  // namespace xhs::inline ir
