// Chakra traces: written here and replayed, exported and read back, and as real producers wrote them.
#include <zlib.h>

#include <filesystem>

#include "tests/support/bound.h"
#include "tools/emit/emit.h"

namespace xhs::test {
namespace {

constexpr Bytes kGiB{1 << 30};

std::string spec(const std::string& system, const std::string& fields = "chakra = \"t\"") {
  return text(R"(from std.sketch import flat, two_tier
    accelerator chip {{ flops = {{bf16: 100 TFLOP/s}}; memory = hbm(80 GB, 1 TB/s); calibration = none }}
    system = {}
    workload w: trace {{ {} }})",
              system, fields);
}

void store(const Sandbox& box, TraceBuilder& builder) {
  driver::Outputs outputs;
  tools::write_chakra(*builder.finish(), box.path("t"), box.path("groups.json"), true, outputs);
  outputs.commit();
}

Json replayed(TraceBuilder& builder, const std::string& system = "flat(chip, 8, 50 GiB/s)") {
  const Sandbox box;
  store(box, builder);
  const Reply reply = box.run(spec(system), {"--simulate", "--json"});
  INFO(reply.err);
  REQUIRE(reply.status == 0);
  return reply.json()["workloads.w"];
}

void check_refused(const Sandbox& box, const std::string& code, const std::vector<std::string>& words) {
  const Reply reply = box.run(spec("flat(chip, 4, 50 GiB/s)"), {"--simulate"});
  INFO(reply.err << reply.out);
  CHECK(reply.status == 1);
  CHECK(contains(reply.err, text("error[{}]", code)));
  for (const std::string& word : words) CHECK(contains(reply.err, word));
  CHECK(!contains(reply.out, "time"));
}

void check_refused(TraceBuilder& builder, const std::string& code, const std::vector<std::string>& words) {
  const Sandbox box;
  store(box, builder);
  check_refused(box, code, words);
}

TraceBuilder two_computes(int ranks) {
  TraceBuilder builder(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    builder.compute(rank, "second", Time{2e-3}, {}, {}, {builder.compute(rank, "first", Time{1e-3}, {}, {}, {})});
  }
  return builder;
}

TEST_CASE("a collective on a subgroup, then on all") {
  TraceBuilder builder(8);
  for (int rank = 0; rank < 8; ++rank) {
    const int first = rank < 4 ? -1 : builder.collective(rank, Collective::AllReduce, kGiB, {4, 5, 6, 7}, {});
    builder.collective(rank, Collective::AllReduce, kGiB, {0, 1, 2, 3, 4, 5, 6, 7}, {first});
  }
  CHECK(replayed(builder)["time"].number() == Near{0.065});
}

TEST_CASE("kernels on one CUDA stream run in turn, and those on two at once") {
  for (const auto& [copy_stream, sum_stream, seconds] : {std::tuple(7, 7, 0.065), {7, 20, 0.035}, {13, 7, 0.055}}) {
    TraceBuilder builder(8);
    for (int rank = 0; rank < 8; ++rank) {
      const std::pair<int, int> streams[] = {
          {builder.compute(rank, "gemm", Time{0.02}, {}, {}, {}), 7},
          {builder.compute(rank, "copy", Time{0.01}, {}, {}, {}), copy_stream},
          {builder.collective(rank, Collective::AllReduce, kGiB, {0, 1, 2, 3, 4, 5, 6, 7}, {}), sum_stream}};
      for (const auto& [node, stream] : streams) builder.trace().ranks[rank].nodes[node].stream = stream;
    }
    const Json results = replayed(builder);
    CHECK(results["time"].number() == Near{seconds});
    CHECK(results["breakdown.compute"].number() == Near{copy_stream == 7 ? 0.03 : 0.02});
  }
}

TEST_CASE("seven senders share one receiver's port") {
  TraceBuilder builder(8);
  for (int rank = 1; rank < 8; ++rank) {
    builder.send(rank, 0, kGiB, 0, {});
    builder.receive(0, rank, kGiB, 0, {});
  }
  CHECK(replayed(builder)["time"].number() == Near{0.14});
}

TEST_CASE("a send to any rank of another node pays the network's rate") {
  for (int peer = 1; peer < 8; ++peer) {
    TraceBuilder builder(8);
    builder.send(0, peer, kGiB, 0, {});
    builder.receive(peer, 0, kGiB, 0, {});
    CHECK(replayed(builder, "two_tier(chip, 8, 4, 50 GiB/s, 500 GiB/s)")["time"].number() ==
          Near{peer < 4 ? 0.002 : 0.02});
  }
}

TEST_CASE("compute overlaps communication, and the telemetry says what was exposed") {
  TraceBuilder builder(2);
  for (int rank = 0; rank < 2; ++rank) {
    const int counted = builder.compute(rank, "counted", {}, Flops{1e12}, Bytes{1e9}, {});     // 10 ms
    const int sum = builder.collective(rank, Collective::AllReduce, kGiB, {0, 1}, {counted});  // 20 ms
    const int beside = builder.compute(rank, "recorded", Time{5e-3}, {}, {}, {counted});
    builder.compute(rank, "last", Time{1e-3}, {}, {}, {sum, beside});
  }
  const Json result = replayed(builder);
  CHECK(result["time"].number() == Near{0.031});
  CHECK(result["exposed_communication"].number() == Near{0.015});
  CHECK(result["critical_path.compute"].number() == Near{0.011});
  CHECK(result["critical_path.scale_out"].number() == Near{0.02});
  CHECK(result["utilisation.scale_out"].number() == Near{20.0 / 31});
  CHECK(result["peak_memory"].number() == kGiB.value);
}

TEST_CASE("a trace may be compressed") {
  const Sandbox box;
  TraceBuilder builder = two_computes(1);
  store(box, builder);
  const std::string plain = box.read("t.0.et");
  gzFile file = gzopen(box.path("t.0.et").c_str(), "wb");
  gzwrite(file, plain.data(), plain.size());
  gzclose(file);
  CHECK(box.run(spec("chip"), {"--simulate", "--json"}).json()["workloads.w.time"].number() == Near{3e-3});
  box.write("t.0.et", box.read("t.0.et").substr(0, 30));
  check_refused(box, "data-file", {"t.0.et"});
}

TEST_CASE("a send and a receive of different sizes") {
  TraceBuilder builder(2);
  builder.send(0, 1, Bytes{100}, 0, {});
  builder.receive(1, 0, Bytes{200}, 0, {});
  check_refused(builder, "deadlock", {"100", "200", "rank 0", "rank 1", "node 1"});
}

TEST_CASE("a send that nobody receives") {
  TraceBuilder builder = two_computes(2);
  builder.send(0, 1, Bytes{100}, 0, {});
  check_refused(builder, "deadlock", {"node 3", "rank 0"});
}

TEST_CASE("two ranks that wait for each other") {
  TraceBuilder builder(2);
  for (int rank = 0; rank < 2; ++rank)
    builder.send(rank, 1 - rank, kGiB, 0, {builder.receive(rank, 1 - rank, kGiB, 0, {})});
  check_refused(builder, "deadlock", {"rank 0", "rank 1", "node 1"});
}

TEST_CASE("a dependency cycle") {
  TraceBuilder builder(1);
  builder.compute(0, "hen", Time{1}, {}, {}, {1});
  builder.compute(0, "egg", Time{1}, {}, {}, {0});
  check_refused(builder, "deadlock", {"hen", "egg", "rank 0"});
}

TEST_CASE("a collective that one member skips") {
  TraceBuilder builder = two_computes(2);
  builder.collective(0, Collective::AllReduce, kGiB, {0, 1}, {});
  check_refused(builder, "deadlock", {"rank 1", "node 3"});
}

TEST_CASE("an operand larger than memory") {
  TraceBuilder builder(1);
  builder.compute(0, "huge", {}, {}, Bytes{81e9}, {});
  check_refused(builder, "out-of-memory", {"huge", "rank 0", "81 GB"});
}

TEST_CASE("more ranks than devices") {
  TraceBuilder builder = two_computes(5);
  check_refused(builder, "plan", {"rank 4"});
}

TEST_CASE("a missing rank, and a file cut short") {
  const Sandbox box;
  TraceBuilder builder = two_computes(3);
  store(box, builder);
  const std::string whole = box.read("t.1.et");
  for (const std::size_t cut : {std::size_t{1}, std::size_t{2}, std::size_t{20}, whole.size()}) {
    box.write("t.1.et", whole.substr(0, whole.size() - cut));
    check_refused(box, "data-file", {"t.1.et"});
  }
  std::filesystem::remove(box.path("t.1.et"));
  check_refused(box, "data-file", {"rank 1"});
}

TEST_CASE("an exported step replays in the step's time") {
  for (const char* plan :
       {"tp = 2; pp = 2; dp = 2; vp = 2", "tp = 1; pp = 1; dp = 8; zero = 3", "tp = 2; cp = 2; pp = 2; vp = 1"}) {
    const Sandbox box;
    const std::string machine = "two_tier(chip, 8, 4, 50 GB/s, 400 GB/s)";
    const std::string job = spec(machine).substr(0, spec(machine).find("workload")) + text(R"(
      model m {{ layers = 8; hidden = 2048; heads = 16; vocab = 32_000 }}
      workload t: training {{ model = m; sequence = 2048; global_batch = 16; plan {{ {} }} }})",
                                                                                           plan);
    const Json exported = box.run(job, {"--emit", "chakra", "-o", box.path("t"), "--json"}).json();
    const Reply reply = box.run(spec(machine), {"--simulate", "--json"});
    INFO(plan << '\n' << reply.err);
    // The trace overlaps layer by layer, and the step pass by pass.
    CHECK(reply.json()["workloads.w.time"].number() == Near{exported["workloads.t.step_time"].number(), 0.05});
  }
}

TEST_CASE("ASTRA-sim's configuration counts in GiB") {
  const Sandbox box;
  TraceBuilder builder = two_computes(8);
  store(box, builder);
  REQUIRE(box.run(spec("two_tier(chip, 8, 4, 50 GiB/s, 400 GiB/s)"), {"--emit", "astra-sim", "-o", box.path("out")})
              .status == 0);
  CHECK(contains(box.read("out/network.yml"), "npus_count: [4, 2]\nbandwidth: [400, 50]"));
  CHECK(Json(box.read("out/system.json"))["peak-perf"].number() == 100);
}

Json real_set(const std::string& set, const std::string& system) {
  const std::string prefix = set == "pytorch_real" ? "chakra" : "w";
  const std::string groups = data_path(text("chakra/{}/comm_groups.json", set));
  return results(spec(system, text("chakra = {}; {}", quote(data_path(text("chakra/{}/{}", set, prefix))),
                                   std::filesystem::exists(groups) ? "groups = " + quote(groups) : "")));
}

TEST_CASE("every producer's traces load") {
  const std::vector<std::string> rows = split(read_file(data_path("chakra/index.csv")), '\n');
  for (const std::string& row : std::span(rows).subspan(1)) {
    const std::vector<std::string> cells = split(row, ',');
    INFO(cells[0]);
    CHECK(real_set(cells[0], "flat(chip, 32, 50 GiB/s)")["workloads.w.nodes"].number() == std::stod(cells[2]));
  }
  CHECK(real_set("probe_incast_8", "flat(chip, 8, 50 GiB/s)")["workloads.w.time"].number() == Near{0.14});
  const std::string warnings = real_set("pytorch_real", "chip")["diagnostics"].text();
  CHECK(contains(warnings, "1,277"));
  CHECK(contains(warnings, "383"));
}

TEST_CASE("STAGE's elements are not taken for bytes") {
  // Its schema in the first record, then a send and a receive of 2,048 x 4,096 elements as this writer encodes them.
  TraceBuilder builder(2);
  builder.send(0, 1, Bytes{2048 * 4096}, 0, {});
  builder.receive(1, 0, Bytes{2048 * 4096}, 0, {});
  const Sandbox box;
  store(box, builder);
  const std::string attribute = "\x0a\x06schema\xea\x01\x17symbolic_tensor_network";
  const std::string first =
      std::string{static_cast<char>(attribute.size() + 2), '\x12', static_cast<char>(attribute.size())} + attribute;
  for (const char* name : {"t.0.et", "t.1.et"}) box.write(name, first + box.read(name).substr(8));
  CHECK(box.run(spec("flat(chip, 2, 1 B/s)"), {"--simulate", "--json"}).json()["workloads.w.time"].number() ==
        Near{16'777'216});
}

}  // namespace
}  // namespace xhs::test
