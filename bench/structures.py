"""The search of structures: on spaces whose optimum is known, and on CHASE's beside its published prior."""

import statistics

from harness import BIN, ROOT, XHSC, measure, results, show

SPACES = ["racks", "hosts", "bays"]
CHASE = ROOT / "examples" / "chase" / "sparse.xhs"
BUDGETS = [16, 32, 64]
LU = """
from std.nvidia import {name}
system = {system}
workload w: sparse_lu {{ grid = [72, 72, 72]; ordering = metis }}
"""


def searches(spec: object, setting: str, seeds: int, *wanted: str) -> dict[str, list[list[float]]]:
    rows: dict[str, list[list[float]]] = {}
    for line in measure([BIN / "bench_structures", str(spec), setting, seeds, *wanted]).output.splitlines():
        name, *figures = line.split()
        rows.setdefault(name, []).append([float(figure) for figure in figures])
    return rows


def run_small_spaces() -> None:
    for space in SPACES:
        path = ROOT / "bench" / "spaces" / f"{space}.xhs"
        rows = searches(path, "-", 20, "exhaustive:20000", "guided:24", "random:24")
        optimum, _, feasible = rows["exhaustive:20000"][0]
        near = {name: sum(row[0] - optimum <= 0.01 * abs(optimum) for row in own) for name, own in rows.items()}
        show(f"{space}, {feasible:,.0f} feasible: seeds within 1% after 24", near["guided:24"], at_least=18)
        show("  the same at random", near["random:24"])


def run_chase() -> None:
    search = measure([XHSC, CHASE, "--explore", "--budget", 32, "--set", "forced=true", "--jobs", 1])
    show("32 simulations of CHASE's space", search.cpu_seconds, "CPU-s", at_most=10)
    show("  their memory", search.megabytes, "MB", at_most=500)
    wanted = [f"{name}:{budget}" for name in ("guided", "chase") for budget in BUDGETS]
    rows = searches(CHASE, "forced=true", 3, *wanted, "learned:32", "random:1000")
    print("  search        median speedup   least   CPU-s")
    for name, own in rows.items():
        speedups = [-row[0] for row in own]
        seconds = statistics.mean(row[1] for row in own)
        print(f"  {name:<14}{statistics.median(speedups):>14.3f} {min(speedups):>7.3f} {seconds:>7.1f}")
    worst = max(row[0] for row in rows["guided:32"])
    show("the default's worst seed over the best of 1,000 at random", worst / rows["random:1000"][0][0], at_least=1)


def run_factorisation() -> None:
    def seconds(name: str, system: str) -> float:
        return float(results(LU.format(name=name, system=system), "--simulate")["workloads"]["w"]["time"])

    speedup = seconds("h100_sxm", "h100_sxm") / seconds("superpod", "superpod(nodes = 8)")
    show("the LU of a 72^3 grid on 64 H100s over one", speedup, "times", at_least=6)


def run() -> None:
    run_small_spaces()
    run_chase()
    run_factorisation()
