// api_example [STORE]: simulates a pod at two sizes, and searches for the fastest that a feed of 90 kW allows.
#include <xhs/xhs.h>

#include <iostream>

int main(int count, char** arguments) try {
  const xhs::Spec spec = xhs::Spec::from_text(R"(
    from std.models import llama3_8b
    from std.nvidia import dgx_h100, superpod
    param nodes = 2 in [2, 4, 8, 16]
    system = superpod(dgx_h100, nodes)
    workload train: training { model = llama3_8b; sequence = 4096; global_batch = 256 }
    require system.power <= 90 kW
    minimize train.step_time
  )");

  for (const char* nodes : {"4", "16"}) {
    const xhs::Result result = spec.with("nodes", nodes).simulate();
    if (result.ok()) std::cout << nodes << " nodes: " << result.number("workloads.train.step_time") << " s a step\n";
    for (const xhs::Problem& problem : result.problems())
      std::cout << nodes << " nodes: " << problem.code << " on line " << problem.line << '\n';
  }

  xhs::Search settings;
  if (count > 1) settings.store = arguments[1];
  const xhs::Result search = spec.explore(settings);
  std::cerr << search.messages();
  if (search.ok()) std::cout << "best: " << search.text("explore.best.params.nodes") << " nodes\n";
  return search.status();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
