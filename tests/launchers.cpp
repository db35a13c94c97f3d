// The command under launchers, in git's hooks and submodules, on shared disks, and under signals.
#include <cerrno>
#include <csignal>

#include "tests/support/bound.h"

namespace xhs::test {
namespace {

constexpr const char* kSpace = R"(
param watts = 3 in 1..40
node server { base_power = watts * 1 W; base_cost = 1 USD }
system = server
minimize system.power
)";

TEST_CASE("under a launcher, each task that is not part of one search answers for itself") {
  const Sandbox box;
  const std::string spec = box.write("design.xhs", kSpace);
  const std::string task = "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=2 xhsc ";
  CHECK(shell(task + spec + " --json").json()["system.power"].number() == 3);
  CHECK(shell(task + box.write("bad.xhs", "system = nothing")).status == 1);
  const Reply alone = shell(task + spec + " --explore --json");
  CHECK(alone.json()["explore.best.params.watts"].number() == 1);
  CHECK(contains(alone.err, "searches alone"));
}

TEST_CASE("ranks with different seeds search apart") {
  const Sandbox box;
  const std::string search =
      text("xhsc {} --explore --strategy random --budget 3 --json", box.write("design.xhs", kSpace));
  const Reply spread =
      shell(text("mpiexec -n 3 sh -c '{} --seed $((1 + PMI_RANK / 2)) > {}.$PMI_RANK'", search, box.path("out")));
  INFO(spread.err);
  CHECK(box.read("out.0") == shell(search + " --seed 1").out);
  CHECK(box.read("out.1").empty());
  CHECK(box.read("out.2") == shell(search + " --seed 2").out);
}

TEST_CASE("a diff reads a submodule as it was, also from the hook of a worktree") {
  const Sandbox box;
  const Reply made = shell(text(R"(set -e; cd {}
    export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=t GIT_AUTHOR_EMAIL=t@t GIT_COMMITTER_NAME=t GIT_COMMITTER_EMAIL=t@t
    git init -q parts; echo 'node server {{ base_power = 5 W }}' > parts/p.xhs; git -C parts add .; git -C parts commit -qm a
    git init -q top; cd top; git -c protocol.file.allow=always submodule -q add ../parts parts; mkdir specs
    printf 'import "../parts/p.xhs"\nsystem = server\n' > specs/design.xhs; git add .; git commit -qm a
    git worktree add -q ../tree; cd ../tree; git -c protocol.file.allow=always submodule -q update --init
    echo 'node server {{ base_power = 7 W }}' > parts/p.xhs; git -C parts commit -qam b)",
                                box.path("")));
  INFO(made.err);
  REQUIRE(made.status == 0);
  for (const char* hook : {"", "GIT_DIR=$(git rev-parse --absolute-git-dir) GIT_INDEX_FILE=index"}) {
    const Reply diff = shell(text("cd {} && {} xhsc specs/design.xhs --diff HEAD", box.path("tree"), hook));
    INFO(diff.out << diff.err);
    CHECK(diff.status == 0);
    CHECK(contains(diff.out, "5 W"));
    CHECK(contains(diff.out, "7 W"));
  }
}

TEST_CASE("a store on a file system without locks says so") {
  const Sandbox box;
  for (const int cause : {ENOLCK, ENOSYS}) {
    const Reply reply =
        shell(text("ASAN_OPTIONS=verify_asan_link_order=0 XHS_LOCK_ERRNO={} LD_PRELOAD={} xhsc {} --explore --store {}",
                   cause, XHS_NO_LOCKS, box.write("design.xhs", kSpace), box.path("runs.db")));
    CHECK(contains(reply.err, "its file system has no file locks"));
    CHECK(reply.status == 2);
  }
}

TEST_CASE("a signal ends a search in the middle of a simulation") {
  const Sandbox box;
  // The store is opened just before the search. One simulation of this would take many minutes.
  const Reply reply =
      shell(text("xhsc {} --explore --store {} --report {} & until [ -s {} ] || ! kill -0 $!; do sleep 0.01; done; "
                 "sleep 0.3; kill $!; wait $!",
                 box.write("design.xhs", R"(
        from std.nvidia import h100_sxm
        from std.models import qwen3_0_6b
        param many = 1 in [1, 100_000_000]
        system = h100_sxm
        workload w: serving { model = qwen3_0_6b; input_tokens = 100; output_tokens = 100; samples = many }
        maximize w.tokens_per_s)"),
                 box.path("runs.db"), box.path("report.html"), box.path("runs.db")));
  // On a busy machine the signal may come before the search begins, which ends the program as usual.
  CHECK((reply.status == 130 || reply.status == 128 + SIGTERM));
}

}  // namespace
}  // namespace xhs::test
