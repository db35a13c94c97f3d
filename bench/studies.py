"""Whole studies, and every kind of workload on every family and fabric."""

import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import ROOT, XHSC, Argument, Usage, measure, measure_spec, show

STUDIES: dict[str, tuple[list[Argument], float]] = {
    "dragonfly_training": (["--simulate"], 3),
    "torus_experts": (["--simulate"], 3),
    "frontier_hpcg": (["--simulate"], 3),
    "large_pools": (["--simulate"], 2),
    "fewest_nodes": (["--explore"], 5),
    "purchase": (["--explore", "--report", "purchase.html"], 20),
}

IMPORTS = """
from std.amd import mi355x_platform
from std.aws import trn2_pod, trn3_pod
from std.cineca import leonardo
from std.ethernet import ethernet_nic, ethernet_pod
from std.google import tpu_multislice, tpu_v5p
from std.helios import helios_pod
from std.hpe import cray_ex
from std.intel import gaudi3_server, gaudi_pod
from std.models import deepseek_v3, llama3_405b, llama3_70b
from std.nvidia import dgx_h200, nvl72, nvl_pod, q3400, dgx_b300, superpod
from std.racks import racks_of
from std.rubin import vera_rubin_pod
cluster room(net: topology) {
  part racks = racks_of(dgx_b300, n / 8, 4)
  fabric scale_out = net over racks.servers.nics.net
}
"""
# Each has about n devices.
MACHINES = {
    "superpod": "superpod(dgx_h200, n / 8)",
    "nvl_pod": "nvl_pod(nvl72, ceil(n / 72))",
    "vera_rubin_pod": "vera_rubin_pod(ceil(n / 72))",
    "helios_pod": "helios_pod(ceil(n / 72))",
    "ethernet_pod": "ethernet_pod(mi355x_platform(ethernet_nic), n / 8)",
    "gaudi_pod": "gaudi_pod(gaudi3_server, n / 8)",
    "trn2_pod": "trn2_pod(n / 64)",
    "trn3_pod": "trn3_pod(ceil(n / 144))",
    "tpu_multislice": "tpu_multislice(tpu_v5p, [16, 16, 20], n / 5120)",
    "cray_ex": "cray_ex(nodes = n / 4)",
    "leonardo": "leonardo(n / 4)",
    "dragonfly": "room(dragonfly(q3400))",
    "hyperx": "room(hyperx(q3400))",
    "ecmp": "room(fat_tree(q3400, routing = ecmp))",
}
WORKLOADS = {
    "dense": "training { model = llama3_405b; sequence = 8192; global_batch = n / 2 }",
    "experts": "training { model = deepseek_v3; sequence = 4096; global_batch = 2 * n }",
    "serving": "serving { model = llama3_70b; input_tokens = 2048; output_tokens = 256; max_tpot = 100 ms }",
    "all_reduce": "collective { op = all_reduce; size = 1 GB }",
    "all_to_all": "collective { op = all_to_all; size = 1 GB }",
    "hpcg": "hpcg { grid = [4096, 4096, 4096] }",
}
PATIENCE = 30  # seconds

PRICES = """
uncertain h100_price = 30_000 USD in 24_000 USD..36_000 USD
uncertain h200_price = 35_000 USD in 28_000 USD..42_000 USD
uncertain b200_price = 40_000 USD in 30_000 USD..48_000 USD
uncertain switch_price = 32_000 USD in 20_000 USD..40_000 USD
uncertain nic_price = 1_700 USD in 1_200 USD..2_400 USD
"""
SEARCH = """
from std.models import llama3_70b
from std.nvidia import b200, connectx7, dgx_b200, dgx_h100, dgx_h200, h100_sxm, h200_sxm, qm9700, superpod
override h100_sxm { cost = h100_price }
override h200_sxm { cost = h200_price }
override b200 { cost = b200_price }
override qm9700 { cost = switch_price }
override connectx7 { cost = nic_price }
param server = dgx_h100 in [dgx_h100, dgx_h200, dgx_b200]
param nodes = 64 in 16..128 step 16
param oversubscription = 1 in [1, 2, 4]
system = superpod(server, nodes, oversubscription)
workload pretrain: training { model = llama3_70b; sequence = 8192; global_batch = 1536; tokens = 15e12 }
require system.power <= 1.2 MW
minimize system.tco * pretrain.time_to_train
minimize system.cost
"""


def run_studies() -> None:
    for name, (flags, target) in STUDIES.items():
        with tempfile.TemporaryDirectory() as folder:
            usage = measure(
                [XHSC, ROOT / "bench" / "studies" / f"{name}.xhs", *flags, "--jobs", 1], folder=Path(folder)
            )
        show(name, usage.cpu_seconds, "CPU-s", at_most=target)
        show("  its memory", usage.megabytes, "MB", at_most=1000)


def run_uncertainty() -> None:
    """The same search with the prices fixed and uncertain, in turns."""
    fixed = "\n".join(line.replace("uncertain", "let").partition(" in ")[0] for line in PRICES.splitlines())
    rounds = [
        [measure_spec(prices + SEARCH, "--explore", "--jobs", 1).cpu_seconds for prices in (fixed, PRICES)]
        for _ in range(5)
    ]
    show("a search of 55 designs at fixed prices", statistics.median(pair[0] for pair in rounds), "CPU-s")
    added = statistics.median(uncertain / certain - 1 for certain, uncertain in rounds)
    show("  what five uncertain prices add", 100 * added, "%", at_most=20)


def usage_of(machine: str, workload: str, devices: int) -> Usage | None:
    """Nothing if it cannot be built or run, or takes too long."""
    spec = f"let n = {devices}\n{IMPORTS}\nsystem = {machine}\nworkload w: {workload}"
    with tempfile.NamedTemporaryFile("w", suffix=".xhs") as file:
        file.write(spec)
        file.flush()
        if subprocess.run([XHSC, file.name], capture_output=True).returncode != 0:
            return None
        try:
            return measure(["timeout", "--foreground", PATIENCE, XHSC, file.name, "--simulate", "--jobs", 1])
        except SystemExit:
            return Usage(PATIENCE, 0, "")


def run_grid(devices: int) -> None:
    print(f"  CPU-s and MB on {devices:,} devices; `-` cannot be built, and {PATIENCE} is no result by then")
    print(f"  {'':<16}" + "".join(f"{name:>13}" for name in WORKLOADS))
    cells = []
    with ThreadPoolExecutor(2) as pool:
        for name, machine in MACHINES.items():
            row = list(pool.map(usage_of, [machine] * len(WORKLOADS), WORKLOADS.values(), [devices] * len(WORKLOADS)))
            cells += [cell for cell in row if cell]
            texts = [f"{cell.cpu_seconds:.1f} {cell.megabytes:5.0f}" if cell else "-" for cell in row]
            print(f"  {name:<16}" + "".join(f"{words:>13}" for words in texts), flush=True)
    allowed = 3 if devices < 50_000 else 36
    within = sum(cell.cpu_seconds <= min(allowed, PATIENCE - 1) and cell.megabytes <= 1000 for cell in cells)
    show(f"within {allowed} CPU-s and 1 GB", within, at_least=len(cells))
