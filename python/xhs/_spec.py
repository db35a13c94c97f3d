"""A compiled spec, and what can be asked of it."""

from __future__ import annotations

import copy
import operator
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeAlias, TypeVar

from xhs._errors import Interrupted, UsageError, error_for, warn_of
from xhs._native import core
from xhs._progress import Progress, in_notebook, showing
from xhs._records import Design, Table, document_of
from xhs._results import Result, Search
from xhs._settings import Setting, expression

AnyPath: TypeAlias = str | os.PathLike[str]
SomeResult = TypeVar("SomeResult", bound=Result)
MOST_JOBS = 4096  # as for `--jobs`


def load(path: AnyPath) -> Spec:
    """Compiles the spec in a file. Raises SpecError if it is wrong; its design need not be legal yet."""
    os.stat(path)  # so that a missing file is Python's own error
    return Spec(path)


def loads(text: str | bytes, path: AnyPath = "<text>") -> Spec:
    """Compiles a spec's text. Diagnostics call it `path`, and its imports and data files are sought beside that."""
    return Spec(path, text.encode() if isinstance(text, str) else text)


def flags_for(**options: object) -> list[str]:
    """The command's flags: `node_size=8` is `--node-size 8`. What is None or False is left out."""
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif value is not None and value is not False:
            flags += [flag, str(value)]
    return flags


def path_or_none(path: AnyPath | None) -> str | None:
    """Absolute, for a report that is made after a change of folder. A last slash stays, since it names a folder."""
    return None if path is None else os.path.join(os.getcwd(), path)


def stop_with(raised: BaseException, partial: object) -> NoReturn:
    if isinstance(raised, KeyboardInterrupt):
        raise Interrupted("stopped; this exception's `result` has what was found so far", partial) from None
    raise raised


class Spec:
    """A spec with its settings, from `load` or `loads`. It does not change, and any number of threads may use it.

    It and its copies share one compilation, for as long as their files stay the same.
    """

    def __init__(self, path: AnyPath, source: bytes | None = None) -> None:
        self._path = Path(path).absolute()
        self._source = source
        self._settings: dict[str, str] = {}
        self._session = core.Session(os.fsencode(self._path), source)
        self._names = frozenset(self._compile()["names"])

    @property
    def path(self) -> Path:
        return self._path

    @property
    def settings(self) -> dict[str, str]:
        """The expression that each pinned param has."""
        return dict(self._settings)

    def set(self, settings: Mapping[str, Setting] | None = None, /, **named: Setting) -> Spec:
        """A copy with params or sweeps pinned. A `str` is an expression, such as `"dgx_b200"` or `"1.2 MW"`."""
        pinned = copy.copy(self)
        pinned._settings = self._settings_with({**(settings or {}), **named})
        if not pinned._settings.keys() <= self._names:
            pinned._names = frozenset(pinned._compile()["names"])  # which says what is wrong, unless the file has grown
        return pinned

    def check(self) -> Result:
        """Checks types and legality, and gives the totals. Raises SpecError if the design is illegal."""
        reply = self._session.check(assignments(self._settings))
        return accepted(Result(self, (), reply))

    def simulate(self, *, sensitivity: bool = False, store: AnyPath | None = None, jobs: int | None = None) -> Result:
        """Maps and simulates every workload. Raises SpecError if the design is illegal or fails a requirement."""
        flags = flags_for(simulate=True, sensitivity=sensitivity, store=path_or_none(store), jobs=jobs)
        return accepted(self._run(Result, flags, progress=False))

    def explore(
        self,
        *,
        budget: int | None = None,
        strategy: str = "auto",
        seed: int = 1,
        jobs: int | None = None,
        store: AnyPath | None = None,
        sensitivity: bool = False,
        progress: Progress = None,
        report: bool | None = None,
    ) -> Search:
        """Searches the params that are not pinned. The options are the command's, but for the last two.

        `progress` is a bool, or a function that takes each line; by default it shows in a terminal or a notebook.
        With `report`, the default in a notebook, the report is made now, which saves searching again for it.
        Ctrl-C raises Interrupted, with the search so far. Raises SpecError if no design is feasible.
        """
        flags = flags_for(explore=True, budget=budget, strategy=strategy, seed=seed, jobs=jobs)
        flags += flags_for(store=path_or_none(store), sensitivity=sensitivity)
        run = self._run_with_report if (in_notebook() if report is None else report) else self._run
        return accepted(run(Search, flags, progress))

    def check_many(
        self, points: Iterable[Mapping[str, Setting]], *, jobs: int | None = None, progress: Progress = None
    ) -> Table[Design]:
        """Checks each set of settings, on all cores. An illegal design raises nothing, and is not `feasible`."""
        return self._evaluate(points, False, jobs, progress)

    def simulate_many(
        self, points: Iterable[Mapping[str, Setting]], *, jobs: int | None = None, progress: Progress = None
    ) -> Table[Design]:
        """The same, and simulates those that are legal."""
        return self._evaluate(points, True, jobs, progress)

    def emit(self, format: str, output: AnyPath | None = None, **options: object) -> str:
        """What `--emit FORMAT` prints. With `output` it writes there instead. `options` are further flags."""
        flags = flags_for(emit=format, output=path_or_none(output), **options)
        return accepted(self._run(Result, flags, progress=None))._summary

    def __repr__(self) -> str:
        pins = "".join(f", {name}={value}" for name, value in self._settings.items())
        return f"Spec({str(self._path)!r}{pins})"

    def __copy__(self) -> Spec:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._session = core.Session(os.fsencode(self._path), self._source)

    def _settings_with(self, changes: Mapping[str, Setting]) -> dict[str, str]:
        return self._settings | {name: expression(value) for name, value in changes.items()}

    def _compile(self) -> dict[str, Any]:
        reply = self._session.compile(assignments(self._settings))
        document = document_of(reply)
        if reply.status != 0:
            raise error_for(reply.status, reply.messages, document["diagnostics"])
        return document

    def _run(self, kind: type[SomeResult], flags: Sequence[str], progress: Progress, *extra: str) -> SomeResult:
        """`extra` are flags that the result is not to remember."""
        goal_names = self._compile()["goals"] if kind is Search else ()
        with showing(progress) as show:
            arguments = [os.fsencode(flag) for flag in (*flags, *extra)]
            reply, raised = self._session.run(assignments(self._settings), arguments, show)
        result = kind(self, flags, reply, goal_names)
        if raised is not None:
            stop_with(raised, result)
        return result

    def _run_with_report(self, kind: type[SomeResult], flags: Sequence[str], progress: Progress) -> SomeResult:
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "report.html")
            result = self._run(kind, flags, progress, "--report", str(page))
            if page.exists():  # a design that fails has one too
                result._page = page.read_text(encoding="utf-8")
        return result

    def _evaluate(
        self, points: Iterable[Mapping[str, Setting]], simulate: bool, jobs: int | None, progress: Progress
    ) -> Table[Design]:
        if jobs is not None and not 1 <= operator.index(jobs) <= MOST_JOBS:
            raise UsageError(f"`jobs` must be from 1 to {MOST_JOBS}")
        settings = []
        for point in points:
            if not isinstance(point, Mapping):
                raise TypeError(
                    f"each point must be a dict of settings, not a {type(point).__name__}: "
                    'use xhs.grid(...), or to_dict("records") of a table'
                )
            settings.append(assignments(self._settings_with(point)))
        goal_names = self._compile()["goals"]
        with showing(progress) as show:
            reply, raised = self._session.evaluate(settings, simulate, operator.index(jobs or 0), show)
        document = document_of(reply, goal_names)
        designs: Table[Design] = document.get("points", Table())
        if raised is not None:
            stop_with(raised, designs)
        if reply.status != 0:
            raise error_for(reply.status, reply.messages, document["diagnostics"])
        warn_of([*document["diagnostics"], *(fault for design in designs for fault in design.get("diagnostics", ()))])
        return designs


def assignments(settings: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in settings.items()]


def accepted(result: SomeResult) -> SomeResult:
    if result._status != 0:
        raise result._error()
    warn_of(result.diagnostics)
    return result
