"""Importing and exporting large machines."""

import random
import tempfile
from pathlib import Path

from harness import XHSC, measure, results, show

NODES = 16_384
LEAVES_UNDER_A_SPINE = 32


def topology_conf(leaf_sizes: list[int], by_name: bool) -> str:
    """A tree of three levels. With `by_name`, each node is spelled out, as generators of such files do."""
    lines = []
    first = 0
    for leaf, size in enumerate(leaf_sizes):
        names = ",".join(f"gpu{node:05}" for node in range(first, first + size))
        lines.append(f"SwitchName=leaf{leaf} Nodes={names if by_name else f'gpu[{first:05}-{first + size - 1:05}]'}")
        first += size
    starts = range(0, len(leaf_sizes), LEAVES_UNDER_A_SPINE)
    for spine, start in enumerate(starts):
        last = min(start + LEAVES_UNDER_A_SPINE, len(leaf_sizes)) - 1
        lines.append(f"SwitchName=spine{spine} Switches=leaf[{start}-{last}]")
    return "\n".join([*lines, f"SwitchName=core Switches=spine[0-{len(starts) - 1}]", ""])


def uneven_sizes(least: int, most: int) -> list[int]:
    dice = random.Random(1)
    sizes: list[int] = []
    while sum(sizes) < NODES:
        sizes.append(min(dice.randint(least, most), NODES - sum(sizes)))
    return sizes


def blocks_conf(sizes: list[int]) -> str:
    firsts = [sum(sizes[:block]) for block in range(len(sizes))]
    return "".join(f"BlockName=b{a} Nodes=gpu[{a}-{a + size - 1}]\n" for a, size in zip(firsts, sizes, strict=True))


def run() -> None:
    files = {
        "even leaves, as ranges": topology_conf([32] * (NODES // 32), by_name=False),
        "uneven leaves, name by name": topology_conf(uneven_sizes(24, 32), by_name=True),
        "uneven blocks": blocks_conf(uneven_sizes(16, 18)),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input"
        for name, content in files.items():
            path.write_text(content)
            usage = measure([XHSC, "--import", path], repeats=5)
            show(f"topology.conf of 16,384 nodes: {name}", usage.cpu_seconds, "CPU-s", at_most=1)
            show("  lines of its spec", usage.output.count("\n"), at_most=199)
            show("  nodes of its spec", results(usage.output)["system"]["node_count"], at_least=NODES, at_most=NODES)

        path.write_text("from std.nvidia import superpod\nsystem = superpod(nodes = 2048)\n")
        show("cables of 16,384 GPUs", measure([XHSC, path, "--emit", "cables"], repeats=3).cpu_seconds, "CPU-s")
        graph = measure([XHSC, path, "--emit", "infragraph"], repeats=3)
        show("InfraGraph of 16,384 GPUs: export", graph.cpu_seconds, "CPU-s")
        path.write_text(graph.output)
        back = measure([XHSC, "--import", path], repeats=3)
        show("  import", back.cpu_seconds, "CPU-s")
        show("  lines of its spec", back.output.count("\n"))
