"""Runs the benchmarks that are named, or all. docs/speed.md and docs/accuracy.md explain their figures."""

import sys

import accuracy
import checking
import mapping
import planning
import serving
import simulation
from harness import named_path

NAMES = ["checking", "simulation", "planning", "serving", "mapping", "accuracy"]


def main() -> int:
    names = sys.argv[1:] or NAMES
    if not set(names) <= set(NAMES):
        print(f"usage: scripts/bench [{' '.join(NAMES)}]", file=sys.stderr)
        return 2
    for name in names:
        print(name)
        if name == "checking":
            checking.run()
        elif name == "planning":
            planning.run()
        elif name == "serving":
            serving.run()
        elif name == "mapping":
            mapping.run()
        elif name == "simulation":
            simulation.run(named_path("XHS_DATA", "the large trace"))
        elif data := named_path("XHS_DATA", "accuracy"):
            accuracy.run(data)
    return 0


if __name__ == "__main__":
    sys.exit(main())
