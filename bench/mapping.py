"""The mapper on large graphs, beside HEFT and PEFT."""

import statistics
import tempfile

from harness import BIN, measure, show

MIXED = """
from std.nvidia import connectx7, dgx_a100, dgx_h100, dgx_h200, l40s_server, qm9700
cluster hall {
  part servers = [dgx_h200] * 2 + [dgx_h100] * 2 + [dgx_a100(nic = connectx7)] * 2 + [l40s_server] * 2
  fabric net = fat_tree(qm9700) over servers.nics.net
}
system = hall
workload w: tasks { task any { time = 1 s }; on = system.servers.gpus }
"""
MAPPING, WHOLE, MAKESPAN, BOUND = range(4)


def run() -> None:
    with tempfile.NamedTemporaryFile("w") as spec:
        spec.write(MIXED)
        spec.flush()

        def mapped(shape: str, tasks: int, mapper: str, repeats: int) -> tuple[list[float], float]:
            usage = measure([BIN / "bench_mapping", spec.name, shape, tasks, *[mapper] * repeats])
            rows = [[float(word) for word in line.split()] for line in usage.output.splitlines()]
            return [statistics.median(column) for column in zip(*rows, strict=True)], usage.megabytes

        for shape, words in (("any", "random"), ("local", "neighbouring")):
            own, megabytes = mapped(shape, 100_000, "local_search", 5)
            heft, peft = (mapped(shape, 100_000, mapper, 3)[0] for mapper in ("heft", "peft"))
            show(f"100,000 tasks with {words} inputs on 64 mixed GPUs", own[MAPPING], "CPU-s", at_most=1)
            show("  with the replay", own[WHOLE], "CPU-s")
            show("  its memory, with the replay", megabytes, "MB", at_most=300)
            show("  over PEFT's time", own[MAPPING] / peft[MAPPING], at_most=0.25)
            show(
                "  makespan over the better baseline's",
                own[MAKESPAN] / min(heft[MAKESPAN], peft[MAKESPAN]),
                at_most=1.02,
            )
            show("  makespan over the lower bound", own[MAKESPAN] / own[BOUND])
        show(
            "  ten times the tasks",
            mapped("local", 1_000_000, "local_search", 1)[0][MAPPING] / own[MAPPING],
            "times",
            at_most=15,
        )
