"""Every run of the training table through `xhsc --simulate`, with the library's own calibrations."""

import csv
import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from harness import results, show

Row = dict[str, str]
GIB = 2**30


@dataclass(frozen=True)
class Prediction:
    row: Row
    step: float | None  # None if the run is refused
    memory: float | None
    tight: bool

    def step_error(self) -> float:
        return (self.step or 0) / float(self.row["step_seconds"]) - 1


def spec_of(row: Row) -> str:
    def truth(column: str) -> str:
        return "true" if row[column] == "1" else "false"

    shape = ["layers", "hidden", "heads", "kv_heads", "head_dim", "ffn", "vocab", "experts", "top_k"]
    fields = "; ".join(f"{name} = {row[name]}" for name in shape)
    model = f"model m {{ {fields}; gated = {truth('gated')}; tied_embeddings = {truth('tied_embeddings')} }}"
    if row["std_model"]:
        model = f"from std.models import {row['std_model']} as m"
    plan = "; ".join(f"{name} = {row[name]}" for name in ["tp", "pp", "vp", "cp", "ep", "dp", "zero", "micro_batch"])
    # As the fit does: a job of 256 GPUs takes 64 of each 72.
    gpus, domain = int(row["gpus"]), int(row["scale_up_domain"])
    even = 1 << (domain.bit_length() - 1)
    domain = even if gpus % even == 0 and gpus % domain != 0 else domain
    return f"""
        from std.nvidia import {row["gpu"]} as gpu
        from std.sketch import two_tier
        from std.software import {row["software"]} as framework
        {model}
        system = two_tier(gpu, {gpus}, {domain}, {row["nic_gbps_per_gpu"]} Gb/s)
        workload w: training {{
          model = m; sequence = {row["seq"]}; global_batch = {row["global_batch"]}
          precision = {row["precision"]}; software = framework
          plan {{
            {plan}; etp = 1; order = pp_outermost
            recompute = {row["recompute"]}; sequence_parallel = {truth("sequence_parallel")}
          }}
        }}"""


def predict(row: Row) -> Prediction:
    answer = results(spec_of(row), "--simulate")
    codes = {diagnostic["code"] for diagnostic in answer["diagnostics"]}
    if codes - {"out-of-memory", "tight-memory"}:
        raise SystemExit(f"{row['id']}: {answer['diagnostics']}")
    run = answer["workloads"].get("w", {})
    return Prediction(row, run.get("step_time"), run.get("peak_memory"), "tight-memory" in codes)


def predict_all(data: Path, uses: set[str]) -> list[Prediction]:
    with (data / "training.csv").open() as table, ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(predict, [row for row in csv.DictReader(table) if row["use"] in uses]))


def check_advice(predictions: list[Prediction]) -> None:
    """Of each sweep's plans, the one that the search would take: the fastest outside the margin."""
    sweeps: dict[str, list[Prediction]] = defaultdict(list)
    for prediction in predictions:
        if prediction.row["sweep"]:
            sweeps[prediction.row["sweep"]].append(prediction)
    failed, regrets = 0, []
    for plans in sweeps.values():
        advised = min((p for p in plans if p.step and not p.tight), key=lambda p: p.step or 0, default=None)
        failed += advised is None or advised.row["oom"] == "1"
        if advised and advised.row["use"] == "dense":
            best = min(float(p.row["step_seconds"]) for p in plans)
            regrets.append(100 * (float(advised.row["step_seconds"]) / best - 1))
    show(f"sweeps, of {len(sweeps)}, without an advised plan that ran", failed, at_most=0)
    show("advised dense plan behind the best, at worst", max(regrets), "%", at_most=5)


def run(data: Path) -> None:
    predictions = predict_all(data, {"dense", "moe", "memory"})
    timed = [p for p in predictions if p.row["use"] != "memory"]
    show("dense and MoE runs that are refused", sum(p.step is None for p in timed), at_most=0)
    eight = [p for p in timed if p.row["id"].startswith("korthikanti2022") and p.row["dp"] == "1"]
    show("the eight Korthikanti runs", 100 * mean(abs(p.step_error()) for p in eight), "%", at_most=3.5)
    groups: dict[str, list[float]] = defaultdict(list)
    for prediction in timed:
        groups[f"{prediction.row['use']} step, {prediction.row['software']}"].append(abs(prediction.step_error()))
    for name, errors in sorted(groups.items()):
        show(name, 100 * mean(errors), "%")
    peaks = [(p.memory, float(p.row["peak_memory_gib"])) for p in predictions if p.memory and p.row["peak_memory_gib"]]
    show("peak memory", 100 * mean(abs(memory / GIB / measured - 1) for memory, measured in peaks), "%")
    check_advice(predictions)
