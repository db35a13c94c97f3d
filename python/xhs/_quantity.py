"""Numbers that have a unit."""

import functools
import struct
from typing import Self

from xhs._native import core

BASE_UNITS = ("s", "B", "FLOP", "J", "m", "U", "kg", "USD")  # in the order of a dimension's exponents


@functools.cache
def base_unit(dimension: bytes) -> str:
    """The language's own name for the unit of size one, such as `W`, or else a quotient of the base units."""
    _, _, named = core.show(0, dimension).partition(" ")
    if core.size_of(named, dimension) == 1:
        return named
    above: list[str] = []
    below: list[str] = []
    for unit, exponent in zip(BASE_UNITS, struct.unpack("8b", dimension), strict=True):
        if exponent != 0:
            (above if exponent > 0 else below).append(unit if abs(exponent) == 1 else f"{unit}{abs(exponent)}")
    return "/".join(["*".join(above) or "1", *below])


class Quantity(float):
    """A float in base units that knows its unit. Arithmetic gives plain floats, and so do `str` and `format`."""

    __slots__ = ("_dimension",)
    _dimension: bytes

    def __new__(cls, value: float, dimension: bytes) -> Self:
        quantity = float.__new__(cls, value)
        quantity._dimension = dimension
        return quantity

    @property
    def unit(self) -> str:
        """Such as `s`, `W` or `B/s`."""
        return base_unit(self._dimension)

    def to(self, unit: str) -> float:
        """The number in another unit of the language, such as `ms`, `GiB` or `USD/kWh`."""
        size = 1.0 if unit == self.unit else core.size_of(unit, self._dimension)
        if size is None:
            raise ValueError(f"{self!r} cannot be given in `{unit}`")
        return self / size

    def expression(self) -> str:
        """Source text that has exactly this value."""
        return core.show_exactly(self, self._dimension)

    def __repr__(self) -> str:
        """Rounded, in a fitting unit, as the command shows it."""
        return core.show(self, self._dimension)

    def __str__(self) -> str:
        return float.__repr__(self)

    def __reduce__(self) -> tuple[type[Self], tuple[float, bytes]]:
        return type(self), (float(self), self._dimension)
