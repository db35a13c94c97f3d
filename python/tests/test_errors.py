"""What is wrong raises, with its diagnostics."""

import pickle

import pytest

import xhs


def test_a_wrong_spec_raises_with_every_diagnostic(tmp_path):
    with pytest.raises(xhs.SpecError) as raised:
        xhs.loads("let a = 1 kW\nlet b = a + 2 s\nlet c = missing\n", "draft.xhs")
    error = pickle.loads(pickle.dumps(raised.value))
    assert [(fault.code, fault.line) for fault in error.diagnostics] == [("dimension", 2), ("unknown-name", 3)]
    assert error.diagnostics[1].file == str(tmp_path / "draft.xhs")
    assert "draft.xhs:3:9: error[unknown-name]" in str(error) and "let c = missing" in str(error)


def test_bytes_that_are_no_text_are_a_diagnostic():
    with pytest.raises(xhs.SpecError) as raised:
        xhs.loads(b"let a = 1\nlet b = \xff\x00\n")
    assert raised.value.diagnostics[0].line == 2


def test_a_file_that_cannot_be_read(tmp_path):
    with pytest.raises(FileNotFoundError):
        xhs.load("absent.xhs")
    with pytest.raises(xhs.UsageError, match="Is a directory"):
        xhs.load(tmp_path)


def test_an_illegal_design_raises_with_its_totals_and_a_way_out(shelf):
    with pytest.raises(xhs.SpecError, match="`count = 6` would pass") as raised:
        shelf.set(count=7).check()
    assert raised.value.diagnostics[0].code == "requirement"
    assert raised.value.result.system.power == 14_000
    assert not raised.value.result.to_frame()["feasible"][0]


def test_a_spec_whose_defaults_are_illegal_loads():
    spec = xhs.loads("param n = 1 in 1..3\nrequire n > 2")
    assert spec.set(n=3).check().n == 3


def test_a_search_that_finds_nothing_raises_with_the_nearest_miss(shelf):
    with pytest.raises(xhs.SpecError, match="infeasible") as raised:
        shelf.set(count=13).explore()
    assert raised.value.result.nearest_miss.system.power == 13_000


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda spec: spec.set(cuont=2), xhs.UsageError, "no param or sweep `cuont`"),
        (lambda spec: spec.set(draw=2000).check(), xhs.UsageError, "Power"),
        (lambda spec: spec.set(count="1 +").simulate(), xhs.UsageError, "syntax"),
        (lambda spec: spec.set(count=float("nan")), ValueError, "cannot be set to nan"),
        (lambda spec: spec.set(count=object()), TypeError, "cannot be set to a object"),
        (lambda spec: spec.check_many([{"count": 1}, {"cuont": 2}]), xhs.UsageError, "`cuont`"),
        (lambda spec: spec.check_many({"count": [1, 2]}), TypeError, "xhs.grid"),
        (lambda spec: spec.check_many([{}], jobs=0), xhs.UsageError, "from 1 to"),
        (lambda spec: xhs.grid(server="dgx_h100"), TypeError, "needs a list"),
        (lambda spec: spec.explore(strategy="best"), xhs.UsageError, "exhaustive"),
        (lambda spec: spec.explore(budget=0), xhs.UsageError, "budget"),
        (lambda spec: spec.explore(store="no/such/folder.db"), xhs.UsageError, "folder.db"),
        (lambda spec: spec.emit("pdf"), xhs.UsageError, "bom"),
        (lambda spec: spec.emit("bom", spec.path), xhs.UsageError, "shelf.xhs"),
    ],
)
def test_a_wrong_call_names_its_cause_and_loses_nothing(shelf, call, error, words):
    with pytest.raises(error, match=words):
        call(shelf)
    assert shelf.check().system.power == 8000


def test_a_warning_is_a_python_warning_at_the_callers_line():
    spec = xhs.loads(
        "accelerator die {\n  memory = hbm(capacity = 1 GB, bandwidth = 1 TB/s, cost = 5 USD)\n"
        "  cost = 9 USD\n}\nsystem = die"
    )
    with pytest.warns(xhs.SpecWarning, match=r":2:\d+: warning\[no-effect\]") as caught:
        result = spec.check()
    assert [warning.filename for warning in caught] == [__file__]
    assert result.system.cost == 9 and result.diagnostics[0].severity == "warning"
