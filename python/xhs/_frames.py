"""Records as pandas tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from xhs._quantity import Quantity

if TYPE_CHECKING:
    import pandas

Row: TypeAlias = dict[str, Any]


def flatten(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value by its dotted path. A list of records, such as a service's curve, is a table of its own."""
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        elif not (isinstance(value, list) and any(isinstance(item, Mapping) for item in value)):
            yield prefix + key, value


def units_in(cells: Iterable[Any]) -> set[str | None]:
    """None stands for a value that has no unit."""
    found: set[str | None] = set()
    for cell in cells:
        if isinstance(cell, list):
            found |= units_in(cell)
        elif cell is not None:
            found.add(cell.unit if isinstance(cell, Quantity) else None)
    return found


def bare(cell: Any) -> Any:
    if isinstance(cell, list):
        return [bare(item) for item in cell]
    return float(cell) if isinstance(cell, Quantity) else cell


def frame(rows: Sequence[Row], units: bool, index: list[str] | None = None) -> pandas.DataFrame:
    """`attrs["units"]` has the unit of each column that has one. Cells of unlike units stay quantities."""
    try:
        import pandas
    except ModuleNotFoundError as missing:
        raise ModuleNotFoundError("to_frame() needs pandas: pip install pandas", name="pandas") from missing

    columns: dict[str, pandas.Series[Any]] = {}
    column_units: dict[str, str] = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        cells: list[Any] = [row.get(name) for row in rows]
        found = units_in(cells)
        if len(found) > 1:
            columns[name] = pandas.Series(cells, index=index, dtype=object)
            continue
        unit = found.pop() if found else None
        header = f"{name} ({unit})" if unit and units else name
        columns[header] = pandas.Series(bare(cells), index=index)
        if unit:
            column_units[header] = unit
    table = pandas.DataFrame(columns, index=index)
    table.attrs["units"] = column_units
    return table
