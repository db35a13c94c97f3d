"""Results as pandas tables."""

import csv
import sys

import pytest

import xhs


def test_a_search_has_a_row_for_each_design_with_units(shelf):
    search = shelf.explore()
    table = search.to_frame()
    assert list(table.columns[:5]) == ["count", "draw (W)", "system.power (W)", "system.cost (USD)", "per_watt (USD/W)"]
    assert len(table) == search.simulated >= 6
    assert (table["system.power (W)"] == table["count"] * table["draw (W)"]).all()
    assert [table[name].dtype.kind for name in ("count", "draw (W)", "feasible")] == ["i", "f", "b"]
    plain = shelf.explore().front.to_frame(units=False)
    assert plain["system.cost"].max() == 60_000
    assert plain.attrs["units"]["system.cost"] == "USD" and "count" not in plain.attrs["units"]


def test_every_column_of_the_csv_is_there_with_its_figures(pod, xhsc):
    xhsc(pod, "--explore", "--csv", "designs.csv")
    with open("designs.csv") as file:
        rows = list(csv.DictReader(file))
    table = pod.explore().to_frame(units=False)
    assert len(rows) == len(table) == 4
    assert set(rows[0]) - set(table.columns) == {"provenance"}
    for name in table.select_dtypes("number").columns.intersection(list(rows[0])):
        assert list(table[name]) == [float(row[name]) for row in rows], name


def test_one_design_is_one_row_and_nested_figures_have_their_paths(pod):
    result = pod.simulate()
    (row,) = result.to_frame().to_dict("records")
    assert row["pretrain.memory.weights (B)"] == result.pretrain.memory.weights
    assert row["pretrain.interval.step_time (s)"] == result.pretrain.interval.step_time
    assert (row["server"], row["feasible"], row["error"]) == ("dgx_h100", True, None)
    assert result.system.fabrics.to_frame().loc["scale_out", "topology"] == "fat_tree"
    assert result.pretrain.breakdown.to_frame()["compute (s)"][0] == result.pretrain.breakdown.compute


def test_a_batch_names_each_illegal_designs_error(shelf):
    table = shelf.check_many(xhs.grid(count=[6, 7])).to_frame()
    assert list(table["feasible"]) == [True, False]
    assert list(table["error"].fillna("")) == ["", "requirement"]
    assert list(shelf.check_many(xhs.grid(count=[1, 2, 3]))[1:].to_frame()["count"]) == [2, 3]
    assert shelf.check_many([]).to_frame().empty


def test_keys_that_a_later_release_adds_become_attributes_and_columns(shelf):
    design = xhs.Design({**shelf.explore().best, "novel": xhs.Record({"cost": shelf.check().system.cost})})
    assert design.novel.cost == design.to_frame()["novel.cost (USD)"][0] == 40_000


def test_a_goals_interval_takes_its_unit(shelf):
    best = shelf.explore().best

    class Reply:
        def document(self, record, table, quantity):
            return record({**best, "goal_intervals": [[11_000, 13_000], [60_000, 60_000]]})

    power, cost = xhs._records.document_of(Reply())["goal_intervals"]
    assert (power[0].to("kW"), cost[1].unit) == (11, "USD")


def test_the_specs_own_names_keep_their_columns():
    spec = xhs.loads("param error = 1 in 1..2\nreport feasible = 10 * error\nreport keys = 5")
    table = spec.explore().to_frame()
    assert table[["error", "feasible", "design.feasible"]].values.tolist() == [[1, 10, True], [2, 20, True]]
    assert spec.check().reports["keys"] == 5


def test_a_column_of_unlike_units_claims_none(shelf):
    table = shelf.explore().best.goals.to_frame()
    assert [goal.unit for goal in table["value"]] == ["W", "USD"]
    assert table.attrs["units"] == {}


def test_without_pandas_it_says_what_to_install(shelf, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ModuleNotFoundError, match="pip install pandas"):
        shelf.check().to_frame()
