"""scripts/test-python runs these on an installed wheel, and names the clone and its command in the environment."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import xhs

# Every total is a product of the params.
SHELF = """
param count = 4 in 1..8
param draw = 2 kW in [1 kW, 2 kW]
node box { base_power = draw; base_cost = 10_000 USD }
cluster shelf { part boxes[count] = box }
system = shelf
require system.power <= 12 kW, "the feed"
report per_watt = system.cost / system.power
maximize system.power
minimize system.cost
"""

POD = """
from std.nvidia import dgx_h100, dgx_h200, superpod
from std.models import llama3_8b
param server = dgx_h100 in [dgx_h100, dgx_h200]
param nodes = 2 in [1, 2, 4]
system = superpod(server, nodes)
workload pretrain: training { model = llama3_8b; sequence = 2048; global_batch = 64 }
require system.power <= 30 kW
minimize pretrain.step_time
minimize system.cost
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def source():
    return Path(os.environ["XHS_SOURCE"])


@pytest.fixture
def shelf(tmp_path):
    (tmp_path / "shelf.xhs").write_text(SHELF)
    return xhs.load("shelf.xhs")


@pytest.fixture
def pod(tmp_path):
    (tmp_path / "pod.xhs").write_text(POD)
    return xhs.load("pod.xhs")


@pytest.fixture
def xhsc():
    """Runs the command on a spec's file. Gives what it printed, parsed if that is JSON."""

    def run(spec, *flags):
        printed = subprocess.run([os.environ["XHS_COMMAND"], spec.path, *flags], capture_output=True, text=True).stdout
        return json.loads(printed) if "--json" in flags else printed

    return run
