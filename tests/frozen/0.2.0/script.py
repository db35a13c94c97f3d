"""A user's script over the public surface of `xhs`, which every later release must run without a warning.

It stands alone, and every figure that it expects is arithmetic on its own spec. It uses pandas only if that is there.
"""

import importlib.util
import json
import tempfile
from pathlib import Path

import xhs

SPEC = """
param count = 4 in 1..8
param draw = 2 kW in [1 kW, 2 kW]
param label = "first"
accelerator chip {
  flops = {bf16: 100 TFLOP/s}
  memory = hbm(capacity = 80 GB, bandwidth = 2 TB/s)
  power = draw; cost = 10_000 USD; calibration = none
}
node box { part chips[count] = chip }
system = box
workload product: kernel { op = gemm(m = 10_000, n = 10_000, k = 10_000); on = system.chips[0] }
require system.power <= 12 kW, "the feed"
report per_watt = system.cost / system.power
maximize system.power
minimize system.cost
"""

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "box.xhs").write_text(SPEC)
    spec: xhs.Spec = xhs.load(folder / "box.xhs")
    assert spec.path.name == "box.xhs" and isinstance(xhs.__version__, str)

    pinned = spec.set(count=3).set({"draw": "1 kW"}, label=xhs.quote("second"))
    assert pinned.settings["count"] == "3"
    checked: xhs.Result = pinned.check()
    power: xhs.Quantity = checked.system.power
    assert (power, power.unit, power.to("kW"), power.expression()) == (3000.0, "W", 3.0, "3 kW")
    assert checked.params.label == "second" and checked.per_watt == checked["reports"]["per_watt"] == 10
    assert json.loads(checked.to_json()) == checked.to_dict() and checked.diagnostics == []

    simulated = xhs.loads(SPEC, "box.xhs").simulate(sensitivity=False, store=None, jobs=1)
    assert abs(simulated.product.time - 2 * 10_000**3 / 100e12) < 1e-9
    assert simulated.workloads.product == simulated.product
    assert simulated.report(folder / "box.html") == (folder / "box.html").read_text(encoding="utf-8")
    assert "<iframe" in (simulated._repr_html_() or "")

    search: xhs.Search = spec.explore(
        strategy="exhaustive", budget=16, seed=1, jobs=2, store=folder / "runs.db", progress=False, report=False
    )
    best: xhs.Design = search.best
    assert (search.illegal, len(search.points), len(search.front)) == (2, search.simulated, 6)
    assert best.params.count == 6 and best.goals == [12_000, 60_000] and search.explore.best == best
    assert search.winner().check().system.cost == 60_000

    points = xhs.grid(count=[6, 7], draw=["2 kW"])
    assert [design.feasible for design in spec.check_many(points, jobs=1, progress=False)] == [True, False]
    assert spec.simulate_many(points)[0].product.time == simulated.product.time

    assert spec.emit("dot").lstrip().startswith(("digraph", "graph"))
    spec.emit("bom", folder / "bom.csv")
    assert "chip" in (folder / "bom.csv").read_text()

    if importlib.util.find_spec("pandas") is not None:
        assert search.to_frame()["system.power (W)"].max() == 12_000
        assert search.front.to_frame(units=False).attrs["units"]["system.cost"] == "USD"
        assert checked.to_frame()["count"].tolist() == [3]

    try:
        spec.set(count=7).check()
    except xhs.SpecError as error:
        fault: xhs.Diagnostic = error.diagnostics[0]
        assert (fault.code, fault.severity, fault.line) == ("requirement", "error", 13)
        assert error.result is not None and error.result.system.power == 14_000
    else:
        raise AssertionError("seven chips are past the feed")

    try:
        spec.set(chips=7)
    except xhs.UsageError as error:
        assert isinstance(error, xhs.Error) and error.diagnostics[0].code == "unknown-name"
    else:
        raise AssertionError("there is no such param")

    assert issubclass(xhs.Interrupted, KeyboardInterrupt) and issubclass(xhs.SpecWarning, Warning)
    assert isinstance(checked.system, xhs.Record) and isinstance(search.points, xhs.Table)
