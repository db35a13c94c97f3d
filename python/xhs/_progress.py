"""Showing the command's progress bar."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import TypeAlias

Show: TypeAlias = Callable[[str], object]
Progress: TypeAlias = bool | Show | None


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextlib.contextmanager
def showing(progress: Progress) -> Iterator[Show]:
    """Gives what takes each new line of progress. Unless that is the user's own, it redraws one line of stderr."""
    if callable(progress):
        yield progress
        return
    if progress is None:
        progress = in_notebook() or (sys.stderr is not None and sys.stderr.isatty())
    width = 0

    def redraw(line: str) -> None:
        nonlocal width
        if progress:
            width = max(width, len(line))
            print("\r" + line.ljust(width), end="", file=sys.stderr, flush=True)  # a notebook cannot erase a line

    try:
        yield redraw
    finally:
        if width > 0:
            print("\r" + " " * width, end="\r", file=sys.stderr, flush=True)
