"""Results have the command's figures, by attribute."""

import copy
import html
import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import xhs


def test_totals_follow_the_settings(shelf):
    result = shelf.set(count=3, draw="1 kW").check()
    assert (result.system.power, result.system.cost, result.system.node_count) == (3000, 30_000, 3)
    assert result.per_watt == result.reports.per_watt == result["reports"]["per_watt"] == 10
    assert result.count == 3
    assert shelf.check().system.power == 8000, "set() gives a copy"
    assert shelf.set(count=1).set(draw="1 kW").set(count=5).check().system.power == 5000


def test_a_setting_may_lie_outside_its_domain(shelf):
    assert shelf.set(count=20, draw="0.5 kW").check().system.power == 10_000


@pytest.mark.parametrize(
    ("call", "flags"),
    [
        (lambda spec: spec.check(), []),
        (
            lambda spec: spec.set(nodes=1, server="dgx_h200").simulate(),
            ["--simulate", "--set=nodes=1", "--set=server=dgx_h200"],
        ),
        (lambda spec: spec.simulate(sensitivity=True), ["--simulate", "--sensitivity"]),
        (lambda spec: spec.explore(), ["--explore"]),
        (lambda spec: spec.set(nodes=1).explore(), ["--explore", "--set=nodes=1"]),
        (
            lambda spec: spec.explore(strategy="random", budget=2, seed=7),
            ["--explore", "--strategy=random", "--budget=2", "--seed=7"],
        ),
    ],
)
def test_a_result_is_the_commands_json_and_prints_as_its_summary(pod, xhsc, call, flags):
    result = call(pod)
    assert result.to_dict() == json.loads(result.to_json()) == xhsc(pod, *flags, "--json")
    assert str(result) == xhsc(pod, *flags).rstrip()


def test_a_search_finds_the_front(shelf):
    search = shelf.explore()
    # 7 and 8 boxes of 2 kW are past the feed. Boxes cost the same, so those of 1 kW are never on the front.
    assert (search.space, search.illegal, len(search.points)) == (16, 2, search.simulated)
    assert (search.best.count, search.best.draw, search.best.goals) == (6, 2000, [12_000, 60_000])
    assert sorted(design.system.power for design in search.front) == [2000, 4000, 6000, 8000, 10_000, 12_000]
    assert search.explore.best == search.best
    assert search.winner().check().system.power == 12_000
    with pytest.raises(AttributeError, match=r"the winner's is `\.best\.per_watt`"):
        _ = search.per_watt


def test_a_search_without_a_goal_has_no_winner():
    search = xhs.loads("param n = 1 in 1..3\nreport twice = 2 * n").explore()
    assert search.best is None
    assert [design.twice for design in search.points] == [2, 4, 6]
    with pytest.raises(xhs.UsageError, match="no winner"):
        search.winner()


def test_a_wrong_attribute_says_what_there_is(pod):
    with pytest.raises(AttributeError, match="did you mean `power`"):
        _ = pod.check().system.powr
    with pytest.raises(AttributeError, match="no workload has been simulated"):
        _ = pod.check().pretrain
    assert {"pretrain", "system", "to_frame"} <= set(dir(pod.simulate()))


@pytest.mark.parametrize(
    ("written", "value", "unit", "other", "converted"),
    [
        ("1500 ms", 1.5, "s", "ms", 1500),
        ("2 GiB", 2**31, "B", "MiB", 2048),
        ("400 Gb/s", 5e10, "B/s", "GB/s", 50),
        ("3 MW", 3e6, "W", "kW", 3000),
        ("5 TFLOP/s", 5e12, "FLOP/s", "GFLOPS", 5000),
        ("800 mm2", 8e-4, "m2", "cm2", 8),
        ("120 / 1 min", 2, "1/s", "req/h", 7200),
        ("0.36 USD/kWh", 1e-7, "USD/J", "USD/MWh", 360),
        ("8 m2 / 2 J", 4, "m2/J", "m2/kJ", 4000),
        ("2 s * 3 USD", 6, "s*USD", "s*USD", 6),
    ],
)
def test_quantities_are_floats_in_base_units(written, value, unit, other, converted):
    spec = xhs.loads(f"param x = {written}\nreport double = 2 * x")
    quantity = spec.check().x
    assert (quantity, quantity.unit, quantity.to(other)) == (pytest.approx(value), unit, pytest.approx(converted))
    assert float(f"{quantity}") == quantity
    assert spec.set(x=spec.check().double).check().x == 2 * quantity
    with pytest.raises(ValueError, match="cannot be given in `kg`"):
        quantity.to("kg")


def test_pythons_values_are_settings(tmp_path):
    import numpy

    spec = xhs.loads('param n = 1\nparam on = false\nparam xs = [1]\nparam word = "a"\nparam rates = {bf16: 1 FLOPS}')
    for name, given, found in [
        ("n", 123_456, 123_456),
        ("n", -2.5e-7, -2.5e-7),
        ("n", 15e12, 15e12),
        ("n", numpy.int64(7), 7),
        ("n", numpy.float32(0.5), 0.5),
        ("n", "2 ** 5", 32),
        ("on", True, True),
        ("on", numpy.True_, True),
        ("xs", range(3), [0, 1, 2]),
        ("xs", numpy.array([4, 5]), [4, 5]),
        ("word", xhs.quote('é "x" \\ \n= 1'), 'é "x" \\ \n= 1'),
        ("word", Path("my log.csv"), str(tmp_path / "my log.csv")),
        ("rates", {"fp8": "2 kFLOPS"}, {"fp8": 2000}),
    ]:
        assert spec.set({name: given}).check().to_dict()["params"][name] == found


def test_many_points_agree_with_one_at_a_time(pod):
    points = xhs.grid(server=["dgx_h200", "dgx_h100"], nodes=[1, 2]) + [{"server": "dgx_h100 with { cost = 1 USD }"}]
    singly = [pod.set(point).simulate() for point in points]
    for jobs in (1, 3):
        together = pod.simulate_many(points, jobs=jobs)
        assert [(d.params, d.system, d.workloads) for d in together] == [
            (r.params, r.system, r.workloads) for r in singly
        ]


def test_illegal_points_of_a_batch_are_rows(shelf):
    designs = shelf.set(draw="2 kW").check_many({"count": count} for count in range(5, 10))
    assert [design.feasible for design in designs] == [True, True, False, False, False]
    assert [design.system.power for design in designs] == [10_000, 12_000, 14_000, 16_000, 18_000]
    assert [fault.code for fault in designs[-1].diagnostics] == ["requirement"]
    assert designs[0].diagnostics == [] and shelf.check_many([]) == []


def test_threads_share_a_spec(shelf):
    with ThreadPoolExecutor(4) as pool:
        powers = pool.map(lambda count: shelf.set(count=count).check().system.power, [1, 2, 3, 4, 5, 6] * 20)
    assert list(powers) == [2000, 4000, 6000, 8000, 10_000, 12_000] * 20


def test_specs_and_results_survive_pickling(shelf):
    spec, search = pickle.loads(pickle.dumps((shelf.set(count=2), shelf.explore())))
    assert spec.check().system.power == 4000
    assert search.best.system.power.unit == "W"
    assert list(copy.deepcopy(search).to_frame().columns) == list(shelf.explore().to_frame().columns)
    assert pickle.loads(pickle.dumps(xhs.loads("report x = 3"))).check().x == 3


def test_imports_are_sought_beside_the_spec_wherever_python_goes(tmp_path, monkeypatch):
    folder = tmp_path / "-a földer"
    folder.mkdir()
    (folder / "site.xhs").write_text("let feed = 3 kW")
    text = 'from "site.xhs" import feed\r\nreport x = feed\r\n'
    (folder / "design.xhs").write_text(text, encoding="utf-16")
    specs = [xhs.load("-a földer/design.xhs"), xhs.loads("\ufeff" + text, folder / "unsaved.xhs")]
    monkeypatch.chdir("/")
    assert [spec.check().x for spec in specs] == [spec.explore().points[0].x for spec in specs] == [3000, 3000]


def test_an_edited_file_is_compiled_again_but_changes_no_earlier_result(shelf):
    before = shelf.check()
    shelf.path.write_text(shelf.path.read_text().replace("10_000 USD", "price") + "param price = 5 USD")
    assert shelf.check().system.cost == 20
    assert shelf.set(price="7 USD").check().system.cost == 28
    with pytest.raises(xhs.UsageError, match="has changed since"):
        before.report()


def test_exports_are_the_commands(pod, xhsc, tmp_path):
    for kind in ("ir", "ops", "bom", "dot"):
        assert pod.set(nodes=1).emit(kind) == xhsc(pod, "--set=nodes=1", "--emit", kind) != ""
    pod.emit("bom", "parts.csv")
    assert Path("parts.csv").read_text() == pod.emit("bom")
    xhs.loads(
        "from std.nvidia import dgx_h100\nsystem = dgx_h100\nworkload w: collective { op = all_reduce; size = 1 MB }"
    ).emit("chakra", "traces/")
    assert len(list((tmp_path / "traces").glob("*.et"))) == 8


def test_the_report_is_the_commands(pod, xhsc):
    xhsc(pod, "--explore", "--report", "command.html")
    page = Path("command.html").read_text()
    assert pod.explore(report=True).report() == page
    pod.explore().report("later.html")
    assert Path("later.html").read_text() == page


def test_a_notebook_gets_the_report_in_a_frame_that_no_name_can_leave():
    result = xhs.loads('node n { base_power = 1 W }\nsystem = n\nreport note = "\\"></iframe><b>"').check()
    framed = re.fullmatch(r'<iframe [^<>]*sandbox="[^"]*"[^<>]* srcdoc="([^"<>]*)"></iframe>', result._repr_html_())
    assert html.unescape(framed[1]) == result.report()
    assert result.report().startswith("<!doctype html>")
