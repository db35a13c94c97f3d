"""Checks, simulates and searches designs of AI and HPC clusters.

spec = xhs.load("design.xhs")
spec.set(nodes=64).simulate().pretrain.step_time
spec.explore().to_frame()
"""

from xhs._errors import Error, Interrupted, SpecError, SpecWarning, UsageError
from xhs._native.core import version as _version
from xhs._quantity import Quantity
from xhs._records import Design, Diagnostic, Record, Table
from xhs._results import Result, Search
from xhs._settings import Setting, grid, quote
from xhs._spec import Spec, load, loads

__version__: str = _version
__all__ = [
    "Design",
    "Diagnostic",
    "Error",
    "Interrupted",
    "Quantity",
    "Record",
    "Result",
    "Search",
    "Setting",
    "Spec",
    "SpecError",
    "SpecWarning",
    "Table",
    "UsageError",
    "grid",
    "load",
    "loads",
    "quote",
]

# Tracebacks and pickles then name each class as users do.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
