"""10,000 checks from Python, against the same from C++. It needs the package, so `run` starts it by scripts/python."""

import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness import BIN, ROOT, measure, show

SPEC = """from std.nvidia import dgx_h100, dgx_h200, superpod
param server = dgx_h100 in [dgx_h100, dgx_h200]
param nodes = 16 in 16..640
param ratio = 1 in 1..8
system = superpod(server = server, nodes = nodes, oversubscription = ratio)
"""
ROUNDS = 3


def run() -> None:
    subprocess.run([ROOT / "scripts" / "python", __file__], check=True)


def compare(path: Path) -> None:
    import xhs

    spec = xhs.load(path)
    points = xhs.grid(server=["dgx_h100", "dgx_h200"], nodes=range(16, 641), ratio=range(1, 9))
    lines = "".join(" ".join(f"{name} {value}" for name, value in point.items()) + "\n" for point in points)
    powers = []

    def through_libxhs() -> float:
        printed = subprocess.check_output([BIN / "bench_api_checks", path], input=lines, text=True)
        power, seconds = map(float, printed.split())
        powers.append(power)
        return seconds

    def in_the_runtime() -> float:
        checked, seconds = measure([BIN / "bench_inner", "rebind", path]).output.split()
        assert int(checked) == len(points)
        return float(seconds)

    def timed(total_power: Callable[[], float]) -> float:
        start = time.process_time()
        powers.append(total_power())
        return time.process_time() - start

    ways: dict[str, Callable[[], float]] = {
        "libxhs": through_libxhs,
        "check": lambda: timed(lambda: sum(spec.set(point).check().system.power for point in points)),
        "runtime": in_the_runtime,
        "check_many": lambda: timed(lambda: sum(design.system.power for design in spec.check_many(points, jobs=1))),
    }
    # The four take turns, so that a change in the machine's load falls on all.
    rounds = [{name: way() for name, way in ways.items()} for _ in range(ROUNDS)]
    if not all(math.isclose(power, powers[0], rel_tol=1e-12) for power in powers):
        sys.exit(f"Python and C++ found different totals: {powers}")
    seconds = {name: statistics.median(each[name] for each in rounds) for name in ways}
    show(f"{len(points):,} checks from C++, by libxhs's with() and check()", seconds["libxhs"], "CPU-s")
    show("  from Python, by set() and check()", seconds["check"], "CPU-s")
    show("  Python over C++", seconds["check"] / seconds["libxhs"], "times", at_most=2)
    show("the same in the runtime's own loop, which makes no records", seconds["runtime"], "CPU-s")
    show("  from Python, by check_many() on one thread", seconds["check_many"], "CPU-s")
    show("  Python over C++", seconds["check_many"] / seconds["runtime"], "times", at_most=2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        design = Path(folder, "design.xhs")
        design.write_text(SPEC)
        compare(design)
