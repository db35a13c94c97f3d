"""RL steps against a table of NeMo-RL's. docs/accuracy.md lists what is assumed."""

import csv
import itertools
import math
import re
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Row, results, show

PROMPT_TOKENS = 128
MODELS = {
    "LLAMA3.1_8B": "llama3_8b",
    "DeepSeek V3": "deepseek_v3",
    "Qwen3-30B3A": "qwen3_30b_a3b",
    "Qwen3-32B": "qwen3_32b",
    "Qwen3-235B": "qwen3_235b_a22b",
    "Nemotron-3-Nano-30B-A3B": "nemotron3_nano",
}
SET_ASIDE = {"Qwen3-32B", "Qwen3-235B", "Nemotron-3-Nano-30B-A3B"}


def system_of(row: Row) -> str:
    gpus = int(row["gpus"])
    if row["gpu"] == "h100_sxm":
        return f"superpod(nodes = {gpus // 8})"
    return f"nvl({gpus // 4})" if gpus <= 64 else f"nvl_pod(nvl(16), {gpus // 64})"


def spec_of(row: Row) -> str:
    model = MODELS[row["model"]]
    engine_tp, engine_pp = re.findall(r"\d+", row["generation_tp_pp"])
    tp, cp, ep, pp, *_ = re.findall(r"\d+", row["training_tp_cp_ep_pp_vp"])
    behind = re.match(r"(\d+)-step", row["policy"])
    placement = "placement = colocated"
    if behind:
        placement = "placement = separate" if behind[1] != "1" else f"generation_devices = {int(row['gpus']) // 2}"
    return f"""
from std.models import {model}
from std.nvidia import nvl, nvl_pod, superpod
from std.software import megatron, vllm
system = {system_of(row)}
workload w: rl {{
  model = {model}; software = megatron; engine = vllm; rollout_weights = {row["precision"]}
  rollouts = {row["rollouts"]}; update_batch = {row["train_batch"]}; lag = {behind[1] if behind else 1}
  input_tokens = {PROMPT_TOKENS}
  output_tokens = lognormal({row["mean_generated"]}, {int(row["max_seq"]) - PROMPT_TOKENS})
  plan {{
    {placement}
    generation {{ tp = {engine_tp}; pp = {engine_pp}; ep = 1 }}
    training {{ tp = {tp}; cp = {cp}; ep = {ep}; pp = {pp}; micro_batch = 1 }}
  }}
}}"""


@dataclass(frozen=True)
class Step:
    model: str
    measured: float
    predicted: Any

    def at(self, controller: float, parking: float) -> float:
        """The step with the two fitted parts so many times as long."""
        parts = self.predicted["breakdown"]
        learning = controller * parts["controller"] + parking * parts["parking"] + parts["scoring"] + parts["training"]
        generation = self.predicted["generation_time"]
        overlaps = self.predicted["plan"]["placement"] == "separate"
        return float((max(learning, generation) if overlaps else learning + generation) + parts["transfer"])


def simulate(data: Path) -> list[Step]:
    steps = []
    with (data / "rl.csv").open() as table:
        for line, row in enumerate(csv.DictReader(table), 2):
            answer = results(spec_of(row), "--simulate") if row["gpu"] else {}
            if "w" in answer.get("workloads", {}):
                steps.append(Step(row["model"], float(row["step_seconds"]), answer["workloads"]["w"]))
            else:
                print(f"  line {line}: {answer['diagnostics'][0]['message'] if answer else 'it names no GPU'}")
    return steps


def fit(steps: list[Step]) -> tuple[float, float]:
    factors = [twentieths / 20 for twentieths in range(61)]
    return min(
        itertools.product(factors, factors),
        key=lambda both: sum(abs(math.log(step.at(*both) / step.measured)) for step in steps),
    )


def score(title: str, pairs: list[tuple[Step, float]]) -> None:
    errors = [predicted / step.measured - 1 for step, predicted in pairs]
    show(f"{len(pairs)} RL steps, {title}", 100 * statistics.mean(map(abs, errors)), "%", at_most=30)
    show("  their mean error, with its sign", 100 * statistics.mean(errors), "%")
    logs = sorted(abs(math.log1p(error)) for error in errors)
    show("  the spread that holds four in five", logs[len(logs) * 4 // 5])
    widths = [step.predicted["interval"]["step_time"][1] / step.predicted["step_time"] for step, _ in pairs]
    held = [1 / width <= 1 + error <= width for width, error in zip(widths, errors, strict=True)]
    show("  inside their intervals", 100 * statistics.mean(held), "%", at_least=75)


def run(data: Path) -> None:
    steps = simulate(data)
    seen = [step for step in steps if step.model not in SET_ASIDE]
    print("  factors that a new fit would put on the controller and on parking: {}, {}".format(*fit(seen)))
    score("of the models set aside", [(step, step.at(1, 1)) for step in steps if step.model in SET_ASIDE])
    without = {model: fit([step for step in steps if step.model != model]) for model in MODELS}
    score("each model left out of the fit", [(step, step.at(*without[step.model])) for step in steps])
