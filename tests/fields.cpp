// Every field of every kind is tried in designs where it has something to act on. It must move a result there, be
// refused by a rule, or draw a warning. A new field fails this test until some design shows what it does.
#include "ir/space/schema.h"
#include "tests/support/bound.h"
#include "tools/emit/emit.h"

namespace xhs::test {
namespace {

/// Each `@schema` becomes the setting that is tried, or nothing.
constexpr const char* kParts = R"(from std.calibrations import h100_sxm_calibration
protocol plain_lane { bandwidth = 50 GB/s; latency = 1 us }
protocol lane: plain_lane { @protocol }
protocol other { bandwidth = 25 GB/s }
protocol slot { bandwidth = 30 GB/s }
cable wire { protocols = [lane]; power = 1 W; cost = 10 USD; ports_per_plug = 2 }
cable cord: wire { @cable }
cable dear: wire { cost = 99 USD }
calibration measured { @calibration }
software program { @software }
accelerator bare {
  flops = {bf16: 100 TFLOP/s, fp16: 50 TFLOP/s, fp8: 200 TFLOP/s, fp64: 10 TFLOP/s}
  memory = hbm(16 GB, 1 TB/s) with { @hbm }
  power = 500 W; cost = 1000 USD; weight = 1 kg; height = 1 U; mtbf = 1000 h; calibration = measured
}
accelerator chip: bare { port up[2] = lane; port host = slot; @accelerator }
cpu plain_host { cores = 8; flops = {fp64: 1 TFLOP/s}; memory = dram(100 GB, 10 GB/s) with { @dram }; power = 1 W; cost = 1 USD }
cpu socket: plain_host { port down[8] = slot; @cpu }
memory plain_tier { capacity = 100 GB; bandwidth = 5 GB/s; port up = slot; power = 1 W; cost = 1 USD }
memory tier: plain_tier { @memory }
nic plain_card { port host = slot; port net = lane; power = 1 W; cost = 1 USD }
nic card: plain_card { @nic }
switch plain_hub(radix: int = 8) { port net[radix] = lane; power = 1 W; cost = 1 USD; height = 1 U; cables = [cord] }
switch hub: plain_hub { @switch }
rack stand { base_cost = 7 USD }
package module { part chips[2] = chip; @package }
node server {
  part modules[2] = module; part cpus[1] = socket; part nics[1] = card; part tiers[1] = tier
  link modules.chips.host -- cpus.down[0..3] with { @link }
  link nics.host -- cpus.down[4]
  link tiers.up -- cpus.down[5]
  fabric inside = switched(hub) over modules.chips.up
  @node
}
rack cabinet { part servers[1] = server; @rack }
pod row { part racks[4] = cabinet; fabric net = fat_tree(hub) over racks.servers.nics.net; @pod }
model plain { layers = 4; hidden = 1024; heads = 8; vocab = 1000 }
model sparse: plain { experts = 8; top_k = 2 }
)";

struct Setup {
  std::vector<std::string_view> schemas;
  std::string spec;
};

constexpr const char* kTraining = R"(
workload t: training { model = plain; sequence = 1024; global_batch = 16; software = program; plan { tp = 2; cp = 1; pp = 2; dp = 4; vp = 1; zero = 1; micro_batch = 1; recompute = selective } }
workload narrow: t { model = sparse; precision = fp8; plan { cp = 2; dp = 2; ep = 8; etp = 1; zero = 3; recompute = none } }
workload unfused: t { software = program with { flash_attention = false } }
workload long: training { model = plain; sequence = 16384; global_batch = 1; software = program }
workload deep: training { model = plain with { layers = 8 }; sequence = 4096; global_batch = 8; software = program; plan { tp = 1; cp = 1; pp = 4; dp = 1 } }
workload wide: training { model = plain with { hidden = 8192 }; sequence = 1024; global_batch = 16; software = program; plan { tp = 1; cp = 1; pp = 1 } }
)";
constexpr const char* kServing = R"(
workload s: serving { model = plain with { kv_heads = 2 }; input_tokens = 1000; output_tokens = 20; shared_prefix = 100; samples = 50; software = program; plan { tp = 2; pp = 1 } }
workload loop: s { concurrency = 8 }
workload routed: loop { model = sparse; plan { ep = 4 } }
workload over_host: loop { software = program; failed = system.racks.servers.modules.chips.up; plan { tp = 4 } }
)";

const std::vector<Setup>& setups() {
  const std::string hall =
      "cluster hall { part rows[2] = row; fabric between = ideal(1 GB/s) over rows.racks.servers.modules.chips }\n";
  const std::string grid = "rack tower(ports: int) { part chips[1] = bare with { port net[ports] = lane } }\n";
  const auto fabric = [&](std::string_view name, std::string_view call, int ports, int devices) {
    return Setup{
        {name},
        grid +
            text(
                R"(cluster hall {{ part racks[{3}] = tower({2}); fabric net = {1} with {{ @{0} }} over racks.chips{4} }}
      system = hall
      workload a: collective {{ op = all_to_all; size = 1 GB }}
      workload b: collective {{ op = all_reduce; size = 1 GB }}
      workload c: collective {{ op = send_recv; size = 1 GB }}
      workload r: collective {{ op = all_gather; size = 16 GB; algorithm = ring }}
      workload d: tasks {{ task from[i in 0..<3] {{ time = 1 ms; runs_on = system.racks[i + 1] }}; task to {{ time = 1 ms; runs_on = system.racks[0] }}; edge from -> to carries 1 GB }})",
                name, call, ports, devices, name == "ideal" ? "" : ".net")};
  };
  const auto workload = [&](std::string_view name, std::string_view fields) {
    return Setup{{name},
                 text("system = row\nworkload base(): {0} {{ {1} }}\nworkload w: base() {{ @{0} }}", name, fields)};
  };
  const auto op = [](std::string_view name, std::string_view call) {
    return Setup{{name}, text("system = row\nworkload w: kernel {{ op = {1} with {{ @{0} }} }}", name, call)};
  };
  const std::string train = "model = sparse; sequence = 512; global_batch = 16";
  const std::string serve = "model = sparse; input_tokens = 500; output_tokens = 10; samples = 50";
  static const std::vector<Setup> all = {
      {{"protocol", "accelerator", "cpu", "memory", "hbm", "dram", "nic", "switch", "cable", "package", "node", "rack",
        "pod", "link"},
       text(R"(system = row
          report heights = sum([r.used_height for r in system.racks])
          workload reduce: collective {{ op = all_reduce; size = 1 MB }}
          workload to_host: training {{ {0}; plan {{ tp = 1; cp = 1; pp = 1; dp = 16; offload = host }} }}
          workload to_tier: to_host {{ plan {{ offload = tier }} }}
          workload on_cpus: hpcg {{ grid = [32, 32, 32]; on = system.racks.servers.cpus }}
          workload flow: tasks {{ file = "flow.json" }}
          workload loads: trace {{ chakra = "t" }})",
            train)},
      {{"package", "node", "rack", "pod", "cluster"},
       R"(override module { base_power = 1 W }; override server { base_power = 1 W }
        override cabinet { base_power = 1 W }; override row { base_power = 1 W }
        cluster hall { part rows[1] = row; base_power = 1 W; @cluster }
        system = hall
        workload w: collective { op = all_reduce; size = 1 MB })"},
      {{"package", "node", "rack", "pod", "cluster"},
       R"(cluster hall { part rows[1] = row; facility_cost = 1 USD/W; water_use = 1 L/kWh }
        system = hall with { @cluster }
        workload w: training { model = plain; sequence = 512; global_batch = 16; plan { tp = 1; cp = 1; pp = 1; dp = 16 } })"},
      {{"accelerator", "cpu", "memory", "nic", "switch", "package", "node", "rack", "pod"},
       "cluster hall { part rows[1] = row; cooling = air }\nsystem = hall"},
      {{"dram"}, R"(node desk {
          part chips[4] = chip; part cpus[1] = socket
          link chips.host -- cpus.down[0..3]
          fabric inside = switched(hub) over chips.up
        }
        system = desk
        workload loads: trace { chakra = "t" })"},
      {{"cluster"},
       "cluster hall { part racks[4] = cabinet with { cooling = liquid }; fabric net = fat_tree(hub) over "
       "racks.servers.nics.net; @cluster }\n"
       "system = hall\nworkload w: collective { op = all_reduce; size = 1 kB }"},
      {{"package", "node", "rack", "pod"},
       "cluster hall { part rows[1] = row }\noverride chip { cooling = liquid }\nsystem = hall"},
      fabric("switched", "switched(plain_hub(16))", 2, 4),
      fabric("full_mesh", "full_mesh()", 3, 4),
      fabric("ring", "ring()", 2, 4),
      fabric("torus", "torus([4, 4])", 4, 16),
      fabric("fat_tree", "fat_tree(plain_hub(8))", 2, 12),
      fabric("rail_only", "rail_only(plain_hub(8), 1)", 2, 12),
      fabric("dragonfly", "dragonfly(plain_hub(16), 3, 2)", 1, 24),
      fabric("hyperx", "hyperx(plain_hub(16), [4, 2])", 1, 16),
      fabric("dragonfly", "dragonfly(plain_hub(15), 8, 8)", 2, 32),
      fabric("hyperx", "hyperx(plain_hub(15), [8], 8)", 2, 32),
      fabric("ideal", "ideal(1 GB/s)", 1, 4),
      {{"calibration"}, R"(system = row
        workload a: kernel { op = gemm(1000, 1000, 1000) }
        workload b: kernel { op = gemm(1000, 1000, 1000, fp8) }
        workload c: kernel { op = attention(prefill, 2, 1000, 8) }
        workload narrow: kernel { op = attention(prefill, 2, 1000, 8, head_dim = 64) }
        workload d: kernel { op = attention(prefill, 2, 1000, 8, dtype = fp8) }
        workload e: kernel { op = attention(decode, 2, 10000, 8) }
        workload f: kernel { op = attention(decode, 2, 10000, 8, 2, dtype = fp8) }
        workload g: collective { op = all_reduce; size = 1 MB; algorithm = ring }
        workload h: g { ranks = 4 }
        workload i: collective { op = all_to_all; size = 1 MB }
        workload j: i { ranks = 4 }
        workload k: collective { op = send_recv; size = 100 MB }
        workload l: h { failed = system.racks.servers.modules.chips.up }
        workload m: collective { op = all_gather; size = 8 B })"},
      {{"calibration"},
       R"(cluster hall { part chips[8] = bare with { power_cap = 300 W }; fabric net = ideal(1 GB/s, in_network_reduce = true) over chips }
        system = hall
        workload a: collective { op = all_reduce; size = 1 MB; algorithm = in_network }
        workload b: collective { op = all_to_all; size = 1 GB }
        workload c: collective { op = send_recv; size = 1 GB }
        workload d: training { model = plain; sequence = 512; global_batch = 8; plan { dp = 8 } })"},
      {{"software"}, std::string("system = row") + kTraining},
      {{"software"}, R"(software quick { layer_overhead = 0 s; routing_overhead = 0 s; expert_launch = 0 s; @software }
        system = row
        workload a: training { model = sparse; sequence = 512; global_batch = 16; precision = mxfp8; software = quick; plan { tp = 1; cp = 1; pp = 1; dp = 16; ep = 4 } }
        workload b: a { plan { dispatcher = deepep; fp8_attention = true } }
        workload c: a { model = plain; global_batch = 3; plan { pp = 2; vp = 2; dp = 1; ep = 1; recompute = full } }
        workload d: a { model = model(hidden = 1024, vocab = 1000, stack = [gqa(8), mamba2()]); plan { ep = 1 } })"},
      {{"software"}, R"(system = bare with { flops = {bf16: 100 TFLOP/s, fp4: 400 TFLOP/s}; memory = hbm(8 GB, 1 TB/s) }
        workload a: training { model = plain; sequence = 512; global_batch = 1; precision = fp4; software = program }
        workload b: training { model = plain; sequence = 65536; global_batch = 1; software = program; plan { recompute = selective } })"},
      {{"software"}, std::string("override measured { host_crowding = 1 }\nsystem = row") + kServing},
      {{"software"}, R"(system = bare
        software small: program { small_budget_share = 0.25 }
        software on_small: program { small_memory = 100 GB }
        workload a: serving { model = plain; input_tokens = 10; output_tokens = 10; samples = 50; software = small }
        workload b: a { software = on_small }
        workload c: a { input_tokens = 4000; output_tokens = 4000 })"},
      {{"software"},
       "system = row\nworkload w: training { model = plain; sequence = 512; global_batch = 16; software = program; "
       "plan { pp = 5 } }"},
      {{"model", "mla"}, R"(model base: sparse { sliding_window = 64 }
        model m: base { @model }
        model latent: plain { latent_attention = mla(256, 128, 32, 64, 64) with { @mla } }
        system = bare
        workload a: training { model = m; sequence = 512; global_batch = 1 }
        workload b: a { model = latent })"},
      {{"model"},
       "model m: plain { @model }\nsystem = bare\nworkload a: training { model = m; sequence = 512; global_batch = 1 "
       "}"},
      {{"model", "mla", "gqa", "compressed_attention", "indexer", "mamba", "mamba2", "gated_delta", "mlp", "moe",
        "custom_block"},
       R"(
        model base {
          hidden = 256; vocab = 1000; weights = fp8
          stack = [gqa(4, 2) with { @gqa }, mlp() with { @mlp }, mla(64, 64, heads = 4) with { @mla },
                   compressed_attention(16, 32, 64, 4, 32, 16, 4, indexer(top_k = 8) with { @indexer }) with { @compressed_attention },
                   mamba() with { @mamba }, mamba2(16) with { @mamba2 }, gated_delta(4, 16) with { @gated_delta },
                   custom_block(1_000_000) with { @custom_block }, moe(16, 4, 256, groups = 4, top_groups = 2) with { @moe }]
        }
        model m: base { @model }
        system = row
        workload a: training { model = m; sequence = 512; global_batch = 16; software = program with { merges_copies = true; layer_overhead = 0 s; routing_overhead = 0 s; expert_launch = 0 s }; plan { tp = 1; cp = 1; pp = 1; dp = 16; ep = 16 } }
        workload b: serving { model = m; input_tokens = 100; output_tokens = 4; concurrency = 2; samples = 10; on = system.racks[0]; plan { tp = 1; pp = 1; ep = 1 } })"},
      {{"model"}, R"(model base: sparse { expert_groups = 4 }
        model m: base { @model }
        system = row
        workload a: training { model = m; sequence = 512; global_batch = 16; software = program with { merges_copies = true; layer_overhead = 0 s; routing_overhead = 0 s; expert_launch = 0 s }; plan { tp = 1; cp = 1; pp = 1; dp = 16; ep = 8 } })"},
      {{"calibration", "software"}, R"(calibration with_laws { kernel_laws = h100_sxm_calibration.kernel_laws }
        system = bare with { calibration = with_laws with { @calibration } }
        workload a: serving { model = sparse; input_tokens = 100; output_tokens = 4; concurrency = 2; samples = 10; software = software(kernels = "vllm") with { @software } })"},
      op("gemm", "gemm(512, 512, 512)"),
      op("attention", "attention(prefill, 8, 1024, 8)"),
      op("stream", "stream(1 GFLOP, 1 MB)"),
      {{"training", "training plan"},
       hall + text("system = hall\nworkload base(): training {{ {} }}\n"
                   "workload w: base() {{ @training }}\nworkload apart: w {{ plan {{ tp = 1; cp = 1; pp = 2; dp = 16 "
                   "}} }}\nworkload p: base() {{ plan {{ @training plan }} }}",
                   train)},
      {{"training plan"},
       text("system = row\nworkload base(): training {{ {}; plan {{ tp = 2; pp = 2; recompute = selective }} "
            "}}\nworkload p: base() {{ plan "
            "{{ @training plan }} }}",
            train)},
      workload("serving", serve),
      workload("serving", serve + "; concurrency = 40; length_spread = 0.5"),
      workload("serving", serve + "; draft_tokens = 2; rate = 100 / 1 s"),
      workload("serving", "model = plain; requests = \"requests.jsonl\"; samples = 50"),
      {{"serving plan", "serving pool"},
       text("system = row\nworkload a: serving {{ {0}; plan {{ @serving plan }} }}\n"
            "workload b: serving {{ {0}; plan {{ decode {{ @serving pool }} }} }}",
            serve)},
      {{"software", "accelerator"}, R"(system = row
        software engine: program { dispatchers = [deepep]; platforms = ["ours"]; @software }
        workload a: serving { model = sparse; input_tokens = 500; output_tokens = 50; length_spread = 0.5; draft_tokens = 2; concurrency = 32; samples = 50; software = engine; plan { tp = 1; pp = 1; ep = 4; replicas = 1 } }
        workload b: a { plan { prefill { pp = 2; ep = 1; token_budget = 200 } } })"},
      {{"software"}, R"(system = bare with { platform = "ours" }
        workload a: serving { model = plain; input_tokens = 10; output_tokens = 10; concurrency = 1; samples = 5; software = program })"},
      {{"task"}, R"(system = row
        workload w: tasks { task a { op = gemm(512, 512, 512); @task }; task b { time = 1 ms }; edge a -> b })"},
      {{"task"}, "system = row\nworkload w: tasks { task a { time = 1 ms; @task } }"},
      {{"task"}, R"(system = row
        workload w: tasks {
          task a[i in 0..<4] { time = 1 ms; runs_on = system.racks[i] }
          task c { size = 1 GB; @task }
          task b[i in 0..<4] { time = 1 ms; runs_on = system.racks[i] }
          edge a -> c; edge c -> b
        })"},
      {{"task"}, R"(system = row
        workload w: tasks {
          task a[i in 0..<4] { time = 1 ms; runs_on = system.racks[i] }
          task c { collective = all_reduce; @task }
          task b[i in 0..<4] { time = 1 ms; runs_on = system.racks[i] }
          edge a -> c; edge c -> b
        })"},
      workload("rl", "model = plain; rollouts = 16; input_tokens = 50; output_tokens = 20"),
      workload("together", "jobs = [collective(all_reduce, 1 MB), hpcg([64, 64, 64])]"),
      {{"rl plan"},
       "system = row\nworkload w: rl { model = plain; rollouts = 16; input_tokens = 50; output_tokens = 20; plan { @rl "
       "plan } }"},
      {{"lognormal", "exponential", "uniform"}, R"(system = bare
        workload a: serving { model = plain; input_tokens = lognormal(30, 60) with { @lognormal }; output_tokens = exponential(30, 60) with { @exponential }; request_count = 20 }
        workload b: a { input_tokens = uniform(10, 30) with { @uniform } })"},
      {{"serving plan"}, R"(system = row
        workload a: serving { model = plain; input_tokens = 10; output_tokens = 2; concurrency = 2; samples = 2; plan { tp = 1; pp = 1; offload = host; @serving plan } })"},
      workload("tasks", "file = \"flow.json\""),
      workload("hpcg", "grid = [256, 256, 256]"),
      workload("hpcg", "grid = [16, 16, 16]"),
      workload("tasks", "task a { time = 1 ms }; task b { time = 1 ms }; edge a -> b carries 1 GB"),
      workload("cg", "grid = [100, 100, 100]"),
      workload("cg", "matrix = \"one.mtx\""),
      {{"process", "die", "packaging", "accelerator", "hbm", "dram", "memory"}, R"(
        process plain_node { wafer_cost = 1000 USD; defect_density = 1 / 1 cm2 }
        die plain_die { area = 100 mm2; process = plain_node with { @process }; flops = {bf16: 1 TFLOP/s}; power = 1 W }
        packaging board { max_area = 1000 mm2; area_price = 1 USD/mm2; link_density = 10 GB/s/mm; port_density = 10 GB/s/mm }
        accelerator built {
          dies = [plain_die, plain_die with { @die }]; packaging = board with { @packaging }; port up = lane
          stacks = [hbm(1 GB, 1 TB/s, power = 1 W, cost = 1 USD) with { @hbm }, dram(1 GB, 1 TB/s, power = 1 W, cost = 1 USD) with { @dram }, tier]
        }
        system = built with { @accelerator }
        report cores = system.cores
        workload w: kernel { op = gemm(512, 512, 512) })"},
      {{"serving plan", "serving pool"}, R"(system = row
        workload long(): serving { model = plain; input_tokens = 1000; output_tokens = 2; concurrency = 2; samples = 2; on = system.racks[0]; plan { tp = 1; pp = 1; max_batch = 5000 } }
        workload a: long() { plan { @serving plan } }
        workload b: long() { plan { prefill { max_batch = 1 }; decode { @serving pool } } })"},
      workload("sparse_lu", "grid = [12, 12]; block = 32"),
      workload("sparse_lu", "matrix = \"one.mtx\""),
      workload("trace", "chakra = \"t\""),
      workload("collective", "op = all_reduce; size = 1 MB"),
      workload("kernel", "op = gemm(512, 512, 512)"),
      {{"kernel"},
       R"(node box(fast: bool) { part chips[1] = if fast then bare else bare with { flops = {bf16: 1 TFLOP/s} } }
        cluster hall { part racks = [box(true), box(false), box(false), box(false)] }
        system = hall
        workload w: kernel { op = gemm(512, 512, 512); @kernel })"},
  };
  return all;
}

/// Values for the fields whose type alone does not suggest any.
std::map<std::string_view, std::vector<std::string>> written_values() {
  return {
      {"flops", {"{bf16: 7 TFLOP/s, fp64: 1 GFLOP/s}", "7 TFLOP"}},
      {"memory", {"hbm(90 GB, 7 GB/s)", "1 GB"}},
      {"calibration", {"none", "calibration(scale_up_efficiency = 0.1)"}},
      {"transport", {"\"light\""}},
      {"dispatchers", {"[hybridep]"}},
      {"fused_expert_types", {"[mxfp8]"}},
      {"recompute_modules", {"[feed_forward]"}},
      {"measured", {"[\"dense a b tflops=1 gb_per_s=1 fewest=1 most=1 runs=1 spread=0.1\"]"}},
      {"cables", {"[dear]"}},
      {"cable", {"wire with { protocols = [slot] }"}},
      {"protocols", {"[other]"}},
      {"network_rack", {"stand"}},
      {"switch", {"plain_hub(32) with { cost = 5 USD }"}},
      {"shape", {"[2, 8]", "[8]"}},
      {"grid", {"[16, 16, 16]"}},
      {"latent_attention", {"mla(256, 128, 32, 64, 64)"}},
      {"stack", {"[mamba2(), mlp()]"}},
      {"indexer", {"indexer(top_k = 2)"}},
      {"unquantised", {"{attention: [0]}"}},
      {"kernel_laws", {"[]"}},
      {"dies", {"[plain_die]"}},
      {"stacks", {"[tier]"}},
      {"packaging", {"board with { base_cost = 1 USD }"}},
      {"process", {"plain_node with { wafer_cost = 1 USD }"}},
      {"kernels", {"\"sglang\""}},
      {"model", {"plain with { layers = 2 }"}},
      {"draft_model", {"plain"}},
      {"software", {"program with { gemm_speed = 0.5 }"}},
      {"plan", {"{ tp = 4 }", "{ generation_devices = 3 }"}},
      {"prefill", {"{ tp = 2 }"}},
      {"decode", {"{ tp = 2 }"}},
      {"generation", {"{ tp = 2; pp = 2 }"}},
      {"training", {"{ tp = 2; pp = 2 }"}},
      {"engine", {"program with { iteration_overhead = 1 s }"}},
      {"jobs", {"[collective(all_reduce, 2 MB)]"}},
      {"attention_on", {"system.racks[0]"}},
      {"offload", {"host"}},
      {"checkpoint_to", {"tier"}},
      {"on", {"system.racks[1].servers.modules[0].chips[0]", "system.racks[1..2]", "system.rows[0]"}},
      {"failed", {"system.racks[0..2]", "system.rows[0]", "system.racks.servers.modules[0].chips[0]"}},
      {"slow", {"system"}},
      {"op", {"gemm(64, 64, 64)", "broadcast"}},
      {"time", {"7 ms"}},
      {"runs_on", {"cpu", "system.racks[2]"}},
      {"requests", {"\"other.jsonl\""}},
      {"file", {"\"other.json\""}},
      {"matrix", {"\"other.mtx\""}},
      {"chakra", {"\"u\""}},
      {"groups", {"\"absent.json\""}},
      {"platforms", {"[\"other\"]"}},
      {"platform", {"\"other\""}},
      {"small_devices", {"[\"bar\"]"}},
      {"gemm_residuals", {"h100_sxm_calibration.gemm_residuals"}},
      {"prefill_residuals", {"h100_sxm_calibration.prefill_residuals"}},
      {"decode_residuals", {"h100_sxm_calibration.decode_residuals"}},
  };
}

std::vector<std::string> values_for(const Field& field) {
  std::vector<std::string> values = written_values()[field.name];
  if (field.type.is(Type::Tag::Bool)) return {"true", "false"};
  if (field.type.is(Type::Tag::Int)) return {"2", "1", "4", "0", "3", "16", "256", "2048"};
  if (field.type.is(Type::Tag::Choice)) {
    for (const std::string_view name : field.type.choices.names()) values.emplace_back(name);
  }
  if (field.type.is(Type::Tag::Number)) {
    for (const double size : {0.3, 2.0, 1e-3, 3e-6, 1e3, 3e6, 3e9, 1e11, 1e13, 3e-8})
      values.push_back(show_exactly(Number{size, field.type.dimension}));
  }
  return values;
}

class Bench {
 public:
  Bench() {
    const auto flow = [](int seconds) {
      return text(R"({{"workflow": {{"tasks": [{{"name": "a", "runtimeInSeconds": {}, "coreCount": 4}}]}}}})", seconds);
    };
    box_.write("flow.json", flow(1));
    box_.write("other.json", flow(2));
    const std::string request = R"({"timestamp": 0, "input_length": 1024, "output_length": 9, "hash_ids": [1, 2]})"
                                "\n";
    const std::string later = R"({"timestamp": 900, "input_length": 1024, "output_length": 9, "hash_ids": [1, 3]})"
                              "\n";
    box_.write("requests.jsonl", request + later);
    box_.write("other.jsonl", request + later + later);
    box_.write("one.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n");
    box_.write("other.mtx", "%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 2\n");
    write_trace("t", Bytes{1e6});
    write_trace("u", Bytes{2e6});
  }

  /// Whether the setting changes what some design prints.
  bool shows_effect(const Schema& schema, const Field& field) {
    for (const Setup& setup : setups()) {
      if (std::ranges::count(setup.schemas, schema.name) == 0) continue;
      const auto [usual, added] = usual_.try_emplace(&setup);
      if (added) usual->second = printed(setup, "", "").value_or("refused");
      for (const std::string& value : values_for(field)) {
        const std::optional<std::string> changed =
            printed(setup, schema.name, text("{} {}{}", field.name, field.block ? "" : "= ", value));
        if (changed && *changed != usual->second) return true;
      }
    }
    return false;
  }

 private:
  void write_trace(const std::string& prefix, Bytes size) {
    TraceBuilder builder(4);
    for (int rank = 0; rank < 4; ++rank) {
      builder.collective(rank, Collective::AllReduce, size, {0, 1, 2, 3},
                         {builder.compute(rank, "timed", Time{1e-3}, Flops{1e9}, size, {})});
      builder.compute(rank, "counted", {}, Flops{1e12}, size, {});
      builder.trace().ranks[rank].nodes[builder.compute(rank, "load", {}, {}, Bytes{1e9}, {})].sort =
          TraceNode::Sort::Load;
    }
    driver::Outputs outputs;
    tools::write_chakra(*builder.finish(), box_.path(prefix), box_.path("groups.json"), true, outputs);
    outputs.commit();
  }

  /// Nothing if the setting is malformed, as opposed to breaking a rule.
  std::optional<std::string> printed(const Setup& setup, std::string_view schema, const std::string& setting) const {
    std::string spec = kParts + setup.spec;
    for (std::size_t at = spec.find('@'); at != std::string::npos; at = spec.find('@', at)) {
      const std::size_t end = spec.find_first_of("}\n", at);
      const bool own = llvm::StringRef(spec).slice(at + 1, end).trim() == llvm::StringRef(schema);
      spec.replace(at, end - at, own ? setting : "");
    }
    const Reply reply = box_.run(spec, {"--simulate", "--json"});
    const Json json = reply.json();
    std::string all = json["system"].text() + json["workloads"].text() + json["reports"].text();
    if (llvm::is_contained(setup.schemas, "cable")) all += box_.run(spec, {"--emit", "bom"}).out;
    for (const Json& diagnostic : json["diagnostics"].items()) {
      const std::string code = diagnostic["code"].text();
      const bool malformed = llvm::is_contained({"syntax", "type", "dimension", "unit", "range", "duplicate",
                                                 "unknown-name", "unknown-field", "missing-field", "limit"},
                                                code);
      if (malformed && setting.empty() && code != "missing-field") FAIL_CHECK(reply.err);
      if (malformed) return std::nullopt;
      all += diagnostic["message"].text();
    }
    return all;
  }

  Sandbox box_;
  std::map<const Setup*, std::string> usual_;
};

TEST_CASE("every field of every kind moves some result, or draws a diagnostic") {
  Bench bench;
  for (const Schema* schema : all_schemas()) {
    for (const Field& field : schema->fields) {
      // These say where figures come from, and how tables of measurements name a device or a release and wire it.
      if (!field.settable() ||
          llvm::is_contained({"source", "reported_as", "usual_wiring", "framework", "released", "version"}, field.name))
        continue;
      INFO("field " << schema->name << '.' << field.name);
      CHECK(bench.shows_effect(*schema, field));
    }
  }
}

}  // namespace
}  // namespace xhs::test
