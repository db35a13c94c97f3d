"""The simulator, beside ASTRA-sim and SimGrid."""

import json
import random
import tarfile
import tempfile
from pathlib import Path

from harness import BIN, Usage, measure, measure_spec, named_path, show

CHIP = """
from std.sketch import flat, two_tier
accelerator chip { flops = {bf16: 989 TFLOP/s}; memory = hbm(1 TB, 3.35 TB/s); calibration = none }
"""

FRONTIER_STEP = """
from std.models import llama3_405b
from std.nvidia import superpod
from std.software import megatron
system = superpod(nodes = 8192, per_rack = 3)  // 2,730 racks of three, and one of two
workload w: training {
  model = llama3_405b; sequence = 8192; global_batch = 16_384; software = megatron
  plan { tp = 8; cp = 1; pp = 16; vp = 4; dp = 512; micro_batch = 1 }
}
"""


def beside_astra_sim(name: str, spec: str, astra: Path | None, speed: int, memory: int) -> None:
    """ASTRA-sim runs the same trace on the configuration that `--emit astra-sim` writes for the same machine."""
    ours = measure_spec(spec, "--simulate", repeats=3)
    show(name, ours.cpu_seconds, "CPU-s")
    show("  its memory", ours.megabytes, "MB")
    if astra is None:
        return
    with tempfile.TemporaryDirectory() as folder:
        exported = measure_spec(spec, "--emit", "astra-sim", "-o", folder).output.split()
        theirs = measure([astra, *[word for word in exported if word.startswith("--")]], folder=Path(folder))
    if "finished" not in theirs.output:
        raise SystemExit("ASTRA-sim did not finish")
    compare(ours, theirs, speed, memory)


def compare(ours: Usage, theirs: Usage, speed: int, memory: int) -> None:
    show(
        f"  ASTRA-sim's time ({theirs.cpu_seconds:.1f} s) over it",
        theirs.cpu_seconds / ours.cpu_seconds,
        "times",
        at_least=speed,
    )
    show(
        f"  ASTRA-sim's memory ({theirs.megabytes:.0f} MB) over it",
        theirs.megabytes / ours.megabytes,
        "times",
        at_least=memory,
    )


def traces(data: Path | None) -> None:
    folder = named_path("XHS_ASTRA_SIM", "ASTRA-sim")
    if folder is not None and not folder.is_dir():
        folder = folder.parent
    aware, unaware = (folder and folder / f"AstraSim_Analytical_Congestion_{kind}" for kind in ("Aware", "Unaware"))
    exchange = "system = flat(chip, 1024, 50 GiB/s, 1 us)\nworkload w: collective { op = all_to_all; size = 1 GiB }"
    beside_astra_sim("1 GiB all-to-all on 1,024 ranks", CHIP + exchange, aware, 100, 10)
    if data is None:
        return
    with tempfile.TemporaryDirectory() as unpacked, tarfile.open(data / "chakra" / "llama70b_512.tar.xz") as archive:
        for member in archive:
            if content := archive.extractfile(member):
                (Path(unpacked) / Path(member.name).name).write_bytes(content.read())
        fields = f"chakra = {json.dumps(unpacked + '/w')}; groups = {json.dumps(unpacked + '/w.json')}"
        replay = f"system = two_tier(chip, 512, 8, 50 GiB/s, 400 GiB/s)\nworkload w: trace {{ {fields} }}"
        # Its back end with contention has one dimension only, so here it runs without any.
        beside_astra_sim("the llama70b_512 trace, with reading", CHIP + replay, unaware, 100, 2)


def beside_simgrid(name: str, hosts: int, routing: str, sends: list[str], simgrid: Path | None) -> float:
    radix = 128 if hosts <= 128 else 64
    with tempfile.TemporaryDirectory() as folder:
        spec, flows = Path(folder) / "design.xhs", Path(folder) / "flows"
        spec.write_text(f"""
            protocol lane {{ bandwidth = 50 GB/s }}
            accelerator host {{ port net = lane }}
            switch sw {{ port net[{radix}] = lane }}
            cluster all {{ part hosts[{hosts}] = host; fabric net = fat_tree(sw, routing = {routing}) over hosts.net }}
            system = all
            workload w: collective {{ op = all_to_all; size = 1 B }}""")
        flows.write_text("\n".join(sends))
        runs = [measure([BIN / "bench_inner", "flows", spec, flows]).output.split() for _ in range(3)]
        finish, seconds = float(runs[0][0]), sorted(float(run[1]) for run in runs)[1]
        show(name, len(sends) / seconds, "flows/s")
        if simgrid is not None:
            their_finish, theirs = map(float, measure([simgrid, hosts, radix, flows]).output.split())
            show(f"  over SimGrid's {len(sends) / theirs:,.0f}", theirs / seconds, "times", at_least=20)
            show("  its simulated time over SimGrid's", finish / their_finish)
    return seconds


def flows() -> None:
    simgrid = named_path("XHS_SIMGRID", "SimGrid")
    dice = random.Random(1)
    for hosts in (64, 128):
        pairs = [(a, b) for a in range(hosts) for b in range(hosts) if a != b]
        sends = [f"0 {a} {b} {dice.randint(10**6, 10**8)}" for a, b in pairs]
        seconds = beside_simgrid(
            f"all-to-all of unequal sizes, {hosts} hosts", hosts, "even", sends, simgrid if hosts == 64 else None
        )
    show("  its time", seconds, "CPU-s", at_most=4)
    sends = [
        f"{turn} {a} {b} 100000000"
        for turn in range(20)
        for a, b in enumerate(dice.sample(range(1024), 1024))
        if a != b
    ]
    beside_simgrid("20 permutations of 1,024 hosts, split evenly", 1024, "even", sends, simgrid)
    beside_simgrid("the same, each flow hashed onto one path", 1024, "ecmp", sends, simgrid)


def run(data: Path | None) -> None:
    traces(data)
    flows()
    step = measure_spec(FRONTIER_STEP, "--simulate", repeats=3)
    show("a step of Llama 3 405B on 65,536 GPUs", step.cpu_seconds, "CPU-s", at_most=0.5)
    show("  its memory", step.megabytes, "MB", at_most=200)
