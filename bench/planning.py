"""The search for training plans, beside Calculon."""

import os
import re
import tempfile
from pathlib import Path

from harness import BIN, ROOT, XHSC, measure, measure_spec, named_path, show

GPT3 = """
from std.models import gpt3_175b
from std.nvidia import dgx_a100, superpod
system = superpod(dgx_a100, 512)
workload w: training { model = gpt3_175b; sequence = 2048; global_batch = 4096 }
"""

# Hybrids, each with a dense model of about its weights. Experts bring plans of their own, so one also meets a plain
# transformer that has them.
HYBRIDS = [
    ("qwen3_5_27b", "qwen3_32b"),
    ("nemotron3_nano", "qwen3_32b"),
    ("qwen3_next_80b_a3b", "llama3_70b"),
    ("nemotron3_nano", "qwen3_30b_a3b"),
]
JOBS = {
    "training": "sequence = 8192; global_batch = 1024",
    "serving": "software = vllm; input_tokens = 8192; output_tokens = 512; max_ttft = 2 s; max_tpot = 30 ms",
}


def search_seconds(model: str, kind: str) -> float:
    """A whole run on 256 GPUs: the search, and the replays of its best plans."""
    spec = f"""
    from std.models import {model}
    from std.nvidia import superpod
    from std.software import vllm
    system = superpod(nodes = 32)
    workload w: {kind} {{ model = {model}; {JOBS[kind]} }}
    """
    return measure_spec(spec, "--simulate", repeats=3).cpu_seconds


def calculon_rate(program: Path) -> float:
    """Its whole search on 4,096 GPUs takes hours, so its rate comes from one on 2, which it can finish."""
    home = program.parent.parent
    os.environ["PYTHONPATH"] = str(home)
    with tempfile.TemporaryDirectory() as folder:
        model, system = home / "models" / "megatron-5B.json", home / "systems" / "a100_80g.json"
        search = ["llm-optimal-execution", model, 2, 1, "float16", system, Path(folder) / "best.json", "-c", 1, "-n"]
        usage = measure(
            [
                os.environ.get("XHS_CALCULON_PYTHON", "python3"),
                program,
                *map(str, search),
                "--no-tp-overlap",
                "--no-dp-overlap",
            ]
        )
    return int(re.findall(r"Total executions: (\d+)", usage.output)[0]) / usage.cpu_seconds


def run() -> None:
    with tempfile.NamedTemporaryFile("w") as spec:
        spec.write(GPT3)
        spec.flush()
        plans, seconds = map(float, measure([BIN / "bench_inner", "plans", spec.name]).output.split())
        best = measure([BIN / "bench_inner", "best", spec.name], repeats=5)
    show(f"plans priced a CPU-second, of {plans:,.0f} unpruned", plans / seconds, at_least=2_000_000)
    if calculon := named_path("XHS_CALCULON", "Calculon"):
        rate = calculon_rate(calculon)
        show(f"  over Calculon's {rate:,.0f}", plans / seconds / rate, "times")
    show("the best plan for GPT-3 175B on 4,096 A100s", best.cpu_seconds, "CPU-s", at_most=0.2)
    show("  its memory", best.megabytes, "MB", at_most=100)
    for hybrid, dense in HYBRIDS:
        for kind in JOBS:
            cost = search_seconds(hybrid, kind) / search_seconds(dense, kind)
            show(f"{kind} {hybrid}, over {dense}", cost, "times", at_most=2)
    study = measure([XHSC, ROOT / "examples" / "flat_or_tiered.xhs", "--explore"])
    show("explore flat_or_tiered.xhs", study.cpu_seconds, "CPU-s", at_most=30)
