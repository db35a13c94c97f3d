"""Checks that each folder includes only what docs/architecture.md allows, and that only tools do input and output."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAY_USE = {
    "ir": {"ir"},
    "frontend": {"frontend", "ir"},
    "passes": {"passes", "ir"},
    "runtime": {"runtime", "passes", "ir", "plugins"},
    "plugins": {"plugins"},
}
LAYERS = {*MAY_USE, "stdlib", "tools"}
SIDE_EFFECTS = re.compile(r"<(iostream|fstream)>|\b(std::exit|fopen|printf|fprintf|getenv)\(")


def main() -> int:
    faults = []
    for layer, allowed in MAY_USE.items():
        for path in sorted([*(ROOT / layer).rglob("*.h"), *(ROOT / layer).rglob("*.cpp")]):
            for number, line in enumerate(path.read_text().splitlines(), 1):
                where = f"{path.relative_to(ROOT)}:{number}"
                include = re.match(r'#include "(\w+)/', line)
                if include and include[1] in LAYERS - allowed:
                    faults.append(f"{where}: {layer} may not use {include[1]}")
                if SIDE_EFFECTS.search(line):
                    faults.append(f"{where}: only tools may touch the disk or the terminal")
    print("\n".join(faults), end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
