"""Python's values as the expressions that params are pinned to."""

import itertools
import math
import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any, SupportsFloat, TypeAlias

from xhs._native import core
from xhs._quantity import Quantity

Setting: TypeAlias = "str | SupportsFloat | os.PathLike[str] | Mapping[Any, Setting] | Iterable[Setting] | None"


def quote(text: str) -> str:
    """The expression for a string. A bare `str` is taken as an expression itself, such as `dgx_b200` or `1.2 MW`."""
    return core.quote(text)


def expression(value: Setting) -> str:
    """Numbers are spelled as the compiler spells a domain's values, so that those are found without compiling."""
    if isinstance(value, str):
        return value
    if value is None:
        return "none"
    # NumPy's bool is no number. Others' quantities have `item` too, and must not lose their units to it.
    if type(value).__module__ == "numpy" and hasattr(value, "item") and not isinstance(value, Iterable):
        return expression(value.item())
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Quantity):
        return value.expression()
    if isinstance(value, numbers.Real):
        if not math.isfinite(value):
            raise ValueError(f"a param cannot be set to {value}")
        return core.show_exactly(float(value), bytes(8))
    if isinstance(value, os.PathLike):
        return quote(os.path.abspath(value))
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{expression(key)}: {expression(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray | set | frozenset):
        return "[" + ", ".join(map(expression, value)) + "]"
    raise TypeError(f"a param cannot be set to a {type(value).__name__}: give a number, a list or an expression as str")


def grid(**values: Iterable[Setting]) -> list[dict[str, Setting]]:
    """Every combination of these params' values, with the last param changing fastest."""
    for name, choices in values.items():
        if isinstance(choices, str):
            raise TypeError(f"`{name}` needs a list of values: write {name}=[{choices!r}]")
    return [dict(zip(values, combination, strict=True)) for combination in itertools.product(*values.values())]
