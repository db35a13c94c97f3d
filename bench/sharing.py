"""Jobs that share a machine: how long a fleet, an RL plan and a day of requests take to work out."""

from harness import measure_spec, show

FLEET = """
from std.models import deepseek_v3, llama3_405b, llama3_70b, llama3_8b, qwen3_235b_a22b, qwen3_32b
from std.nvidia import dgx_h200, superpod
system = superpod(dgx_h200, nodes = 2048, oversubscription = 2)
workload serve(which: model, load: int): serving {
  model = which; weights = fp8; input_tokens = 2000; output_tokens = 400; rate = load / 1 s; max_tpot = 50 ms
}
workload train(which: model, batch: int): training { model = which; sequence = 8192; global_batch = batch }
workload fleet: together {
  jobs = [serve(llama3_8b, 5000), serve(llama3_70b, 2000), serve(qwen3_32b, 2000), serve(llama3_405b, 100),
          serve(qwen3_235b_a22b, 500), serve(deepseek_v3, 500),
          train(llama3_405b, 2048), train(llama3_70b, 2048), train(qwen3_32b, 4096), train(qwen3_235b_a22b, 4096)]
}
"""
RL = """
from std.models import qwen3_235b_a22b
from std.nvidia import superpod
system = superpod(nodes = 64)
workload post: rl {
  model = qwen3_235b_a22b; rollouts = 2048; input_tokens = 200; output_tokens = lognormal(mean = 5700, most = 8192)
}
"""
DAY = """
from std.models import llama3_70b
from std.nvidia import dgx_h200, superpod
system = superpod(dgx_h200, nodes = 8)
workload day: serving {
  model = llama3_70b; weights = fp8; input_tokens = lognormal(1500, 8000); output_tokens = lognormal(300, 2000)
  rate = 10_000_000 / 24 h; request_count = 10_000_000
}
"""


def run() -> None:
    fleet = measure_spec(FLEET, "--simulate")
    show("ten jobs on 16,384 GPUs, split and simulated", fleet.cpu_seconds, "CPU-s", at_most=10)
    show("  their memory", fleet.megabytes, "MB", at_most=1000)
    show("an RL plan for 235B on 512 GPUs", measure_spec(RL, "--simulate").cpu_seconds, "CPU-s", at_most=5)
    show("a day of ten million requests", measure_spec(DAY, "--simulate").cpu_seconds, "CPU-s", at_most=30)
