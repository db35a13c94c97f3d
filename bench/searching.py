"""Every search strategy on spaces whose optimum is known, and how a search scales."""

import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import BIN, ROOT, XHSC, Argument, measure, show

SPACES = ROOT / "bench" / "spaces"
STRATEGIES = ["guided", "learned", "estimated", "nsga2", "anneal", "random"]
SEEDS = {"training": 20, "serving": 20, "sparse": 20, "portfolio": 20, "vast": 3}
BEST, SECONDS, IN_TIME, VOLUME = range(4)


def trials(space: str) -> dict[str, list[list[float]]]:
    rows: dict[str, list[list[float]]] = {}
    for line in measure(
        [BIN / "bench_strategies", SPACES / f"{space}.xhs", SEEDS[space], *STRATEGIES]
    ).output.splitlines():
        name, *figures = line.split()
        rows.setdefault(name, []).append([float(figure) for figure in figures])
    return rows


def compare(space: str, rows: dict[str, list[list[float]]]) -> None:
    optimum = min(min(row[BEST], row[IN_TIME]) for name in STRATEGIES for row in rows[name])
    print(f" {space}")
    if "exhaustive" in rows:
        optimum, seconds, size, feasible, near, _ = rows["exhaustive"][0]
        show(f"exhaustive search of {size:,.0f} points, {feasible:,.0f} feasible", seconds, "CPU-s")
        show("chance that 32 random draws come within 1%", 100 * (1 - (1 - near / feasible) ** 32), "%", at_most=30)

    def behind(name: str, column: int) -> list[float]:
        return [100 * (row[column] - optimum) / abs(optimum) for row in rows[name]]

    print("  strategy    32 simulations: within 1%, median behind, CPU-s   at guided's CPU time   hypervolume")
    for name in STRATEGIES:
        cells = [
            f"{sum(gap <= 1 for gap in gaps):>8}/{len(gaps):<2} {statistics.median(gaps):>7.2f}%"
            for gaps in (behind(name, BEST), behind(name, IN_TIME))
        ]
        seconds, volume = (statistics.mean(row[column] for row in rows[name]) for column in (SECONDS, VOLUME))
        print(f"  {name:<26}{cells[0]} {seconds:>10.2f}   {cells[1]} {f'{100 * volume:.1f}%' if volume else '-':>14}")
    if "exhaustive" in rows:
        show("seeds on which the default is within 1%", sum(gap <= 1 for gap in behind("guided", BEST)), at_least=18)
        show("its hypervolume", 100 * statistics.mean(row[VOLUME] for row in rows["guided"]), "%", at_least=98)


def run_strategies() -> None:
    with ThreadPoolExecutor(2) as pool:
        for space, rows in zip(SEEDS, pool.map(trials, SEEDS), strict=True):
            compare(space, rows)


def run_scaling() -> None:
    def wall(command: list[Argument]) -> float:
        start = time.monotonic()
        subprocess.run([str(word) for word in command], check=True, capture_output=True)
        return time.monotonic() - start

    search: list[Argument] = [XHSC, SPACES / "thousand.xhs", "--explore", "--jobs"]
    start = time.monotonic()
    alone = measure([*search, 1])
    one = time.monotonic() - start
    show("an exhaustive training search of 1,008 points", alone.cpu_seconds, "CPU-s", at_most=10)
    show("  its memory", alone.megabytes, "MB", at_most=1000)
    show("  two threads over one", one / wall([*search, 2]), "times", at_least=1.8)
    show("  two ranks over one", one / wall(["mpiexec", "-n", 2, *search, 1]), "times", at_least=1.8)
