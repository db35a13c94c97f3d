"""What a call raises or warns of."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from xhs._records import Diagnostic, Table

if TYPE_CHECKING:
    from xhs._results import Result


class Error(Exception):
    """Its text is the diagnostics as the command prints them. `result` has what was found in spite of them."""

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = (), result: Result | None = None) -> None:
        super().__init__(message)
        self.diagnostics = Table(diagnostics)
        self.result = result


class SpecError(Error):
    """The spec or its data is wrong, the design is illegal or fails a requirement, or no design is feasible."""


class UsageError(Error, ValueError):
    """The call is wrong: a setting, an option, or a file that it names."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a search or a batch. `result` is the Search so far, or the designs that were finished."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class SpecWarning(UserWarning):
    """A diagnostic that is no error, such as an input that has no effect."""


def error_for(status: int, message: str, diagnostics: Iterable[Diagnostic], result: Result | None = None) -> Error:
    """By the command's exit status."""
    return (SpecError if status == 1 else UsageError)(message.rstrip(), diagnostics, result)


def warn_of(diagnostics: Iterable[Diagnostic]) -> None:
    """Once for each code and place, at the user's own line."""
    distinct: dict[object, Diagnostic] = {}
    for fault in diagnostics:
        if fault.severity == "warning":
            distinct.setdefault((fault.code, fault.file, fault.line, fault.column), fault)
    level = 1
    while distinct and sys._getframe(level - 1).f_globals.get("__package__") == __package__:
        level += 1
    for fault in distinct.values():
        warnings.warn(str(fault), SpecWarning, stacklevel=level)
