// Domains of `bag` and `every`, against their own lists.
#include <set>

#include "runtime/optimizer/picks.h"
#include "tests/support/bound.h"

namespace xhs::test {
namespace {

constexpr const char* kSpec = R"(node a {}
node b {}
node c {}
rack cabinet(hosts: [node], fans: int = 1) { part hosts = hosts }
param nested = [] in bag(every(cabinet, bag([a, b], 0..2), [1, 2]), 0..2)
param gapped = [a, a] in bag([a, b, c], [2, 4, 8])
param joined = [] in bag([cabinet([c])] + every(cabinet, bag([a, b], 1..2)), 1..3)
param row[3] = [[a]] * 3 in bag([a, b], 1..2)
)";

TEST_CASE("a domain lists as many values as it counts, each is found again, and edits reach them all") {
  Bound bound(kSpec);
  Evaluator& evaluator = bound.design.evaluator();
  for (const Global* param : bound.compilation.space->params) {
    INFO(param->name);
    const Domain domain = evaluator.domain(*param);
    const std::vector<Pick> listed = runtime::all_picks(domain);
    const std::set<Pick> all(listed.begin(), listed.end());
    CHECK(real(count_of(all)) == Near{domain.size(), 1e-12});
    CHECK(all.size() == listed.size());
    for (const Pick& pick : listed) {
      INFO(show_exactly(evaluator.value_at(domain, pick)));
      CHECK(pick_at(domain, places_of(domain, pick)) == pick);
      CHECK(evaluator.pick_of(domain, evaluator.value_at(domain, pick)) == pick);
    }
    std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a test is to repeat
    std::vector<Pick> open = {runtime::draw_pick(domain, random)};
    std::set<Pick> reached = {open.front()};
    while (!open.empty()) {
      const Pick from = std::move(open.back());
      open.pop_back();
      for (const Pick& edited : runtime::edits_of(domain, from)) {
        if (reached.insert(edited).second) open.push_back(edited);
      }
    }
    CHECK(reached == all);
  }
}

TEST_CASE("a structural winner is applied, is then the default, and differs from the old one by edits") {
  const Sandbox box;
  const std::string spec = R"(node small { base_power = 1 W }
node large { base_power = 3 W }
rack cabinet(hosts: [node]) { part hosts = hosts; max_power = 7 W }
cluster room { part racks = racks }
param racks = [cabinet([small])] in bag(every(cabinet, bag([small, large], 1..3)), 1..2)
system = room
maximize system.power
)";
  box.write("room.xhs", spec);
  box.write("old.xhs", spec);
  CHECK(xhsc({box.path("room.xhs"), "--explore", "--apply"}).status == 0);
  CHECK(
      contains(read_file(box.path("room.xhs")), "param racks = [cabinet(hosts = [small] + [large] * 2)] * 2 in bag("));
  CHECK(contains(xhsc({box.path("room.xhs"), "--explore", "--apply"}).out, "already holds the winner"));
  CHECK(contains(xhsc({box.path("room.xhs"), "--diff", box.path("old.xhs")}).out, "racks: add 2 large\n"));
}

}  // namespace
}  // namespace xhs::test
