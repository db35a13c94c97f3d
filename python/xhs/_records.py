"""The result tree. It has the keys of the command's JSON, whatever those are, so a new key needs no change here."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar, overload

from xhs import _frames
from xhs._native import core
from xhs._quantity import Quantity

if TYPE_CHECKING:
    import pandas

Item = TypeVar("Item")
DESIGN_KEYS = ("params", "system", "workloads", "reports")
DIAGNOSTIC_KEYS = {"code", "severity", "message", "file", "line", "column"}


class Record(Mapping[str, Any]):
    """A read-only mapping whose keys are also attributes: `system.power`, `fabrics["racks.servers.scale_up"]`."""

    __slots__ = ("_entries",)

    def __init__(self, entries: dict[str, Any]) -> None:
        self._entries = entries

    def __getitem__(self, key: str) -> Any:
        return self._entries[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def _scopes(self) -> Sequence[Mapping[str, Any]]:
        """Where an attribute is sought if it is no key."""
        return ()

    def _names(self) -> list[str]:
        return [name for scope in (self._entries, *self._scopes()) for name in scope]

    def _advice_on(self, name: str) -> str:
        names = self._names()
        if near := difflib.get_close_matches(name, names, n=1):
            return f"did you mean `{near[0]}`?"
        return f"it has {', '.join(names)}" if names else "it is empty"

    def __getattr__(self, name: str) -> Any:
        if name == "_entries" or name.startswith("__"):  # asked of an empty instance, as by pickle
            raise AttributeError(name)
        if name in self._entries:
            return self._entries[name]
        for scope in self._scopes():
            if name in scope:
                return scope[name]
        raise AttributeError(f"this {type(self).__name__} has no `{name}`: {self._advice_on(name)}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self._names())]

    def _ipython_key_completions_(self) -> list[str]:
        return list(self._entries)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={brief(value)}' for key, value in self._entries.items())})"

    def to_dict(self) -> dict[str, Any]:
        """Plain dicts, lists and numbers in base units, as the command's JSON has them."""
        return {key: plain(value) for key, value in self._entries.items()}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1, ensure_ascii=False)

    def _cells(self) -> _frames.Row:
        return dict(_frames.flatten(self))

    def to_frame(self, *, units: bool = True) -> pandas.DataFrame:
        """One row, or a row for each key if all hold records. Headers end in their unit unless `units` is false."""
        if all(isinstance(value, Record) for value in self._entries.values()):
            return _frames.frame([value._cells() for value in self._entries.values()], units, index=list(self))
        return _frames.frame([self._cells()], units)


class Table(list[Item]):
    """A list of the result tree."""

    __slots__ = ()

    @overload
    def __getitem__(self, index: SupportsIndex, /) -> Item: ...
    @overload
    def __getitem__(self, index: slice, /) -> Table[Item]: ...
    def __getitem__(self, index: SupportsIndex | slice, /) -> Item | Table[Item]:
        return Table(super().__getitem__(index)) if isinstance(index, slice) else super().__getitem__(index)

    def to_frame(self, *, units: bool = True) -> pandas.DataFrame:
        """A row for each item. Headers end in their unit unless `units` is false."""
        return _frames.frame([item._cells() if isinstance(item, Record) else {"value": item} for item in self], units)


class Diagnostic(Record):
    """An error or a warning. `xhsc --explain CODE` describes each code."""

    __slots__ = ()
    code: str
    severity: str
    message: str
    file: str | None
    line: int | None
    column: int | None

    def _scopes(self) -> Sequence[Mapping[str, Any]]:
        return ({"help": None, "notes": Table()},)

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}: " if self.file is not None else ""
        return f"{place}{self.severity}[{self.code}]: {self.message}" + (f"; {self.help}" if self.help else "")


class Design(Record):
    """One machine with its results. As in a spec, its workloads, reports and params can be read by their bare names."""

    __slots__ = ("_goal_names",)
    params: Record
    system: Record
    workloads: Record
    reports: Record
    diagnostics: Table[Diagnostic]

    def __init__(self, entries: dict[str, Any], goal_names: Sequence[str] = ()) -> None:
        self._entries = entries
        self._goal_names = goal_names

    def _scopes(self) -> Sequence[Mapping[str, Any]]:
        return self.workloads, self.reports, self.params, {"diagnostics": Table()}

    def _advice_on(self, name: str) -> str:
        return super()._advice_on(name) + ("" if self.workloads else "; no workload has been simulated")

    def _named_by_spec(self) -> dict[str, Any]:
        goals = dict(zip(self._goal_names, self.get("goals", ()), strict=False))  # none, unless all are known
        return {**self.params, **goals, **self.reports}

    def _cells(self) -> _frames.Row:
        """The columns of `--csv` under the same names, and every other figure by its path."""
        cells = dict(_frames.flatten(self._named_by_spec()))
        errors = (fault.code for fault in self.diagnostics if fault.severity == "error")
        verdict = {"error": next(errors, None)}
        laid_out = ("params", "goals", "reports", "system", "workloads", "diagnostics", "unchecked", "set")
        others = {key: value for key, value in self._own_entries().items() if key not in laid_out}
        for name, value in _frames.flatten(others | verdict):
            cells[f"design.{name}" if name in cells else name] = value  # the spec's own names come first
        return cells | dict(_frames.flatten(self.system, "system.")) | dict(_frames.flatten(self.workloads))

    def _own_entries(self) -> Mapping[str, Any]:
        """Those that are about this design."""
        return self._entries

    def to_frame(self, *, units: bool = True) -> pandas.DataFrame:
        """One row. Headers end in their unit unless `units` is false."""
        return _frames.frame([self._cells()], units)

    def __repr__(self) -> str:
        shown = self._named_by_spec()
        return f"Design({', '.join(f'{name}={brief(value)}' for name, value in shown.items())})"


def brief(value: object) -> str:
    """One level deep, since a record may hold thousands of others."""
    if isinstance(value, Record):
        return "{...}" if value else "{}"
    if isinstance(value, list) and any(isinstance(item, Record) for item in value):
        return f"[{len(value)} x {{...}}]"
    return repr(value)


def plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, list):
        return [plain(item) for item in value]
    return float(value) if isinstance(value, Quantity) else value


def in_unit_of(figure: object, ends: Any) -> Any:
    """The runtime keeps the ends of an interval as bare numbers, in the unit of its figure."""
    if not isinstance(figure, Quantity) or not isinstance(ends, list):
        return ends
    return Table(None if end is None else Quantity(end, figure._dimension) for end in ends)


def document_of(reply: core.Reply, goal_names: Iterable[str] = ()) -> dict[str, Any]:
    """The entries of a reply's tree. A record's class follows from its shape."""
    names = tuple(goal_names)

    def record(entries: dict[str, Any]) -> Record:
        if "workloads" in entries and all(isinstance(entries.get(key), Record) for key in DESIGN_KEYS):
            if (intervals := entries.get("goal_intervals")) and entries.get("goals"):
                entries["goal_intervals"] = Table(map(in_unit_of, entries["goals"], intervals))
            return Design(entries, names)
        if "severity" in entries and entries.keys() >= DIAGNOSTIC_KEYS:
            return Diagnostic(entries)
        if isinstance(intervals := entries.get("interval"), Record):
            entries["interval"] = Record({key: in_unit_of(entries.get(key), ends) for key, ends in intervals.items()})
        return Record(entries)

    root: Record = reply.document(record, Table, Quantity)
    return root._entries
