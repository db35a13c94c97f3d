"""Shows what a change does to the results of every example and every library model.

yardstick.py record XHSC FILE   runs that build of xhsc on all of them, and keeps the results
yardstick.py compare OLD NEW    lists the figures that differ by more than 1% between two such files
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import ROOT

TOLERANCE = 0.01
FIGURES = ["time", "step_time", "tokens_per_s", "ttft", "tpot", "peak_memory", "energy", "mfu", "kv_bytes_per_request"]

HEADER = """
from std.models import {model}
from std.nvidia import dgx_b200, superpod
from std.software import megatron, vllm
let m = {model}
let servers = if m.parameters > 5e12 then 2048 else if m.parameters > 3e11 then 128 else 16
"""
TRAINING = """
system = superpod(dgx_b200, servers)
workload w: training {{ model = m; software = megatron; sequence = 4096; global_batch = 16 * servers; {plan} }}
"""
SERVING = """
system = superpod(dgx_b200, servers / 16)
workload w: serving {{ model = m; software = vllm; weights = fp8; input_tokens = 2048; output_tokens = 256; {load} }}
"""
WORKLOADS = {
    "training": TRAINING.format(plan=""),
    "training in 4 stages": TRAINING.format(plan="plan { tp = 4; cp = 1; pp = 4; vp = 1; zero = 1; recompute = full }"),
    "training with ZeRO 3": TRAINING.format(plan="plan { tp = 1; cp = 2; pp = 1; zero = 3; micro_batch = 1 }"),
    "serving": SERVING.format(load=""),
    "serving 16 users": SERVING.format(load="concurrency = 16"),
}


def specs() -> Iterator[tuple[str, Path, str]]:
    """Each spec's name, its path, and its text if that path is standard input."""
    for example in sorted((ROOT / "examples").rglob("*.xhs")):
        yield str(example.relative_to(ROOT)), example, ""
    library = (ROOT / "stdlib" / "models.xhs").read_text(encoding="utf-8")
    for model in re.findall(r"^model (\w+)[ :]", library, re.MULTILINE):
        for name, workload in WORKLOADS.items():
            yield f"{model}, {name}", Path("/dev/stdin"), HEADER.format(model=model) + workload


def record(xhsc: str) -> dict[str, Any]:
    recorded = {}
    for name, path, spec in specs():
        done = subprocess.run([xhsc, path, "--simulate", "--json"], input=spec, capture_output=True, text=True)
        output = json.loads(done.stdout)
        errors = [fault["code"] for fault in output["diagnostics"] if fault["severity"] == "error"]
        recorded[name] = {"errors": errors, "workloads": output.get("workloads", {}), "models": output.get("models")}
    return recorded


def changes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    if old["errors"] != new["errors"]:
        yield f"errors {old['errors']} became {new['errors']}"
    if old["models"] != new["models"]:
        yield f"{old['models']} became {new['models']}"
    for workload in sorted(old["workloads"].keys() & new["workloads"].keys()):
        before, after = old["workloads"][workload], new["workloads"][workload]
        moved = [
            f"{figure} {after[figure] / before[figure] - 1:+.1%}"
            for figure in FIGURES
            if before.get(figure) and abs(after[figure] / before[figure] - 1) > TOLERANCE
        ]
        if moved:
            yield f"{workload}: {', '.join(moved)}{'' if before['plan'] == after['plan'] else ' (another plan)'}"


def compare(old: dict[str, Any], new: dict[str, Any]) -> None:
    differing = {name: found for name in old if (found := list(changes(old[name], new[name])))}
    for name, found in differing.items():
        print(f"{name}: {'; '.join(found)}")
    print(f"{len(old) - len(differing)} of {len(old)} specs are within {TOLERANCE:.0%}")


def main() -> int:
    match sys.argv[1:]:
        case ["record", xhsc, file]:
            Path(file).write_text(json.dumps(record(xhsc), indent=1), encoding="utf-8")
        case ["compare", old, new]:
            compare(json.loads(Path(old).read_bytes()), json.loads(Path(new).read_bytes()))
        case _:
            print(__doc__, file=sys.stderr)
            return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
