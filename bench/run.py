"""Runs the benchmarks that are named, or all. docs/speed.md and docs/accuracy.md explain their figures."""

import sys
from collections.abc import Callable

import accuracy
import checking
import editing
import handoff
import limits
import mapping
import planning
import python_checks
import rl_table
import searching
import serving
import sharing
import simulation
import structures
import studies
from harness import named_path


def run_accuracy() -> None:
    if data := named_path("XHS_DATA", "accuracy"):
        accuracy.run(data)


def run_rl() -> None:
    if data := named_path("XHS_DATA", "RL steps"):
        rl_table.run(data)


BENCHMARKS: dict[str, Callable[[], None]] = {
    "checking": checking.run,
    "simulation": lambda: simulation.run(named_path("XHS_DATA", "the large trace")),
    "planning": planning.run,
    "serving": serving.run,
    "sharing": sharing.run,
    "mapping": mapping.run,
    "editing": editing.run,
    "handoff": handoff.run,
    "python": python_checks.run,
    "refusals": limits.run_refusals,
    "growth": limits.run_growth,
    "scaling": searching.run_scaling,
    "studies": studies.run_studies,
    "uncertainty": studies.run_uncertainty,
    "grid": lambda: studies.run_grid(10_240),
    "large_grid": lambda: studies.run_grid(102_400),
    "strategies": searching.run_strategies,
    "structures": structures.run,
    "accuracy": run_accuracy,
    "rl": run_rl,
}


def main() -> int:
    names = sys.argv[1:] or list(BENCHMARKS)
    if not set(names) <= set(BENCHMARKS):
        print(f"usage: scripts/bench [{' '.join(BENCHMARKS)}]", file=sys.stderr)
        return 2
    for name in names:
        print(name)
        BENCHMARKS[name]()
    return 0


if __name__ == "__main__":
    sys.exit(main())
