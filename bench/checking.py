"""Checking and searching designs."""

import tempfile
from pathlib import Path

from harness import BIN, ROOT, XHSC, measure, measure_spec, show

POD = "from std.nvidia import superpod\n"


def run() -> None:
    design = ROOT / "examples" / "design.xhs"
    show("check design.xhs", 1000 * measure([XHSC, design], repeats=21).cpu_seconds, "ms", at_most=50)
    search = measure([XHSC, design, "--explore"], repeats=3)
    show("explore design.xhs", search.cpu_seconds, "CPU-s", at_most=10)
    show("  its memory", search.megabytes, "MB", at_most=500)

    small = measure_spec(POD + "system = superpod(nodes = 64)", repeats=21)
    large = measure_spec(POD + "system = superpod(nodes = 16_384)", repeats=21)
    show("cold check of 131,072 GPUs", 1000 * large.cpu_seconds, "ms", at_most=50)
    show("  its memory", large.megabytes, "MB", at_most=50)
    show("  its time over that of 512 GPUs", large.cpu_seconds / small.cpu_seconds, "times", at_most=3)

    for gpus, first in (("512", 32), ("131,072", 16_352)):
        with tempfile.NamedTemporaryFile("w") as spec:
            spec.write(f"{POD}param nodes = {first} in {first}..{first + 64}\nparam ratio = 1 in 1..8\n")
            spec.write("system = superpod(nodes = nodes, oversubscription = ratio)\n")
            spec.flush()
            points, seconds = measure([BIN / "bench_inner", "rebind", Path(spec.name)]).output.split()
        show(
            f"re-binding and checking a point of about {gpus} GPUs",
            1000 * float(seconds) / int(points),
            "ms",
            at_most=1,
        )
