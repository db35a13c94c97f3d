"""What checking, simulating and searching give."""

from __future__ import annotations

import html
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xhs._errors import Error, UsageError, error_for
from xhs._native import core
from xhs._records import Design, Record, Table, document_of

if TYPE_CHECKING:
    import pandas

    from xhs._spec import Spec

# The report is a whole page with its own style and scripts, which must not meet the notebook's.
FRAME = '<iframe title="xhsc report" sandbox="allow-scripts allow-downloads" style="{style}" srcdoc="{page}"></iframe>'
FRAME_STYLE = "width: 100%; height: 800px; border: 0; resize: vertical"


class Result(Design):
    """The command's JSON for one design. It prints as the command's summary, and a notebook shows it as its report."""

    __slots__ = ("_spec", "_flags", "_status", "_summary", "_messages", "_page")
    unchecked: Table[Record]
    models: Record
    provenance: Record

    def __init__(self, spec: Spec, flags: Sequence[str], reply: core.Reply, goal_names: Sequence[str] = ()) -> None:
        super().__init__(document_of(reply, goal_names))
        self._spec = spec
        self._flags = flags
        self._status = reply.status
        self._summary = reply.text
        self._messages = reply.messages
        self._page: str | None = None

    def __repr__(self) -> str:
        return self._summary.rstrip() or self._messages.rstrip()

    def _own_entries(self) -> Mapping[str, Any]:
        return {"feasible": self._status == 0}

    def report(self, path: str | os.PathLike[str] | None = None) -> str:
        """The page that `--report` writes, which is also saved at `path` if that is given. It simulates the design."""
        if self._page is None:
            if any(fault.code == "interrupted" for fault in self.diagnostics):
                raise UsageError("a run that was interrupted has no report")
            again = self._spec._run_with_report(type(self), self._flags, progress=None)
            hashes = {file.path: file.sha256 for file in again.provenance.inputs}
            for file in self.provenance.inputs:
                if hashes.get(file.path) != file.sha256:
                    raise UsageError(f"`{file.path}` has changed since this result was found: run the spec again")
            if again._page is None:
                raise again._error()
            self._page = again._page
        if path is not None:
            Path(path).write_text(self._page, encoding="utf-8")
        return self._page

    def _error(self) -> Error:
        return error_for(self._status, self._messages, self.diagnostics, self)

    def _repr_html_(self) -> str | None:
        try:
            return FRAME.format(style=FRAME_STYLE, page=html.escape(self.report()))
        except Error:
            return None  # the notebook then shows the summary


class Search(Result):
    """The JSON of a search, whose `explore` keys can be read directly: `search.best`, `search.front`, `search.why`.

    As in the JSON, its own `params` and `system` are those of the spec's defaults.
    """

    __slots__ = ()
    explore: Record
    best: Design  # None if the spec has no goal
    front: Table[Design]
    points: Table[Design]

    def _scopes(self) -> Sequence[Mapping[str, Any]]:
        before_any_design: dict[str, Any] = {"best": None, "front": Table(), "points": Table()}
        return (self.get("explore", before_any_design),)

    def _advice_on(self, name: str) -> str:
        if name in self.workloads or name in self.reports or name in self.params:
            return f"the winner's is `.best.{name}`"
        return Record._advice_on(self, name)

    def winner(self) -> Spec:
        """The spec with its params pinned to the best design's."""
        if self.best is None:
            raise UsageError("this search has no winner: the spec has no goal, or no design is feasible")
        return self._spec.set(self.best["set"])

    def to_frame(self, *, units: bool = True) -> pandas.DataFrame:
        """A row for each simulated design. Headers end in their unit unless `units` is false."""
        return self.points.to_frame(units=units)
