"""Checks the includes against the table of docs/architecture.md, and that no two folders include each other."""

import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STRUCTS = ["ir/support", "ir/design", "ir/data", "ir/ops", "ir/results"]
PASSES = ["passes/hardware", "passes/rules", "passes/layers", "passes/parallel"]
ENGINE = [*STRUCTS, *PASSES, "runtime/support", "runtime/cost", "runtime/simulator"]
# A folder follows the longest of these that it lies in. It may always use itself and the folders that hold it.
MAY_USE = {
    "ir/support": [],
    "ir/design": ["ir/support"],
    "ir/data": ["ir/support", "ir/design"],
    "ir/ops": ["ir/support", "ir/design"],
    "ir/results": ["ir"],
    "ir/space": ["ir"],
    "frontend": ["ir", "frontend"],
    "passes/hardware": [*STRUCTS, "passes/hardware"],
    "passes/rules": [*STRUCTS, "passes/hardware"],
    "passes/layers": STRUCTS,
    "passes/parallel": [*STRUCTS, "passes/layers"],
    "passes/binding": ["ir", "passes"],
    "runtime/support": ["ir/support", "plugins"],
    "runtime/cost": [*STRUCTS, *PASSES],
    "runtime/simulator": ENGINE,
    "runtime/mapper": [*ENGINE, "runtime/workloads/workload.h"],
    "runtime/workloads": [*ENGINE, "runtime/mapper", "plugins"],
    "runtime/calibration": [*ENGINE, "runtime/workloads", "plugins"],
    "runtime/evaluation": ["ir", "passes", *ENGINE, "runtime/workloads"],
    "runtime/optimizer": ["ir", "passes", "runtime", "plugins"],
    "plugins": [],
    "driver": ["ir", "frontend", "passes", "runtime", "plugins", "stdlib"],
    "tools": ["ir", "frontend", "passes", "runtime", "driver", "tools"],
    "api": ["ir", "runtime", "driver", "tools", "api"],
    "python": ["ir", "runtime", "driver", "tools"],
}
# These bring in the language's values, so only code that may use ir/space may include them.
TABLES = {"ir/results/table.h", "ir/results/plans.h"}
PRODUCT = {folder.split("/")[0] for folder in MAY_USE} | {"stdlib"}
SIDE_EFFECTS = re.compile(r"<(iostream|fstream)>|\b(std::exit|fopen|printf|fprintf|getenv)\(")


def lies_in(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + "/")


def may_include(folder: str, header: str) -> bool:
    rule = max((known for known in MAY_USE if lies_in(folder, known)), key=len)
    needed = "ir/space" if header in TABLES else header
    own_or_holder = lies_in(folder, str(Path(header).parent))
    return own_or_holder or any(lies_in(needed, allowed) for allowed in MAY_USE[rule])


def main() -> int:
    faults = []
    uses: dict[str, set[str]] = defaultdict(set)
    for top in sorted(PRODUCT - {"stdlib"}):
        for path in sorted([*(ROOT / top).rglob("*.h"), *(ROOT / top).rglob("*.cpp")]):
            folder = str(path.parent.relative_to(ROOT))
            for number, line in enumerate(path.read_text().splitlines(), 1):
                where = f"{path.relative_to(ROOT)}:{number}"
                include = re.match(r'#include "((\w+)/.*)"', line)
                if include and include[2] in PRODUCT:
                    uses[folder] |= {str(Path(include[1]).parent)} - {folder}
                    if not may_include(folder, include[1]):
                        faults.append(f"{where}: {folder} may not use {include[1]}")
                if top not in ("driver", "tools") and SIDE_EFFECTS.search(line):
                    faults.append(f"{where}: only driver and tools may touch the disk or the terminal")
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as cycle:
        faults.append("these folders include each other: " + " <- ".join(cycle.args[1]))
    print("\n".join(faults), end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
