"""The build backend: scikit-build-core, inside the toolchain that scripts/env.sh installs on first use."""

import importlib
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
# The hooks that ask for further requirements are left out, since there are none.
HOOKS = ("build_wheel", "build_editable", "build_sdist", "prepare_metadata_for_build_wheel")
PRINT_ENVIRONMENT = """
source scripts/env.sh && enter_environment && builders=$(environment wheel wheel.yml) || exit
XHS_WHEEL_TOOLS=$builders/lib/python3.11/site-packages env -0
"""


def check_machine() -> None:
    """Before gigabytes are downloaded."""
    if sys.version_info < (3, 11):  # noqa: UP036 - pip asks only once this backend has run
        sys.exit(f"xhs needs Python 3.11 or later, and this is {platform.python_version()}")
    if (platform.system(), platform.machine()) != ("Linux", "x86_64") or shutil.which("bash") is None:
        sys.exit("xhs builds only on Linux on x86-64, and needs bash")
    header = Path(sysconfig.get_path("include"), "Python.h")
    if not header.exists():
        sys.exit(f"xhs needs this Python's headers, and {header} is missing: install python3-dev or python3-devel")


def enter_toolchain() -> None:
    # pip isolates a build through PYTHONPATH, which is not meant for the Python that conda runs on.
    outside = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    entered = subprocess.run(["bash", "-c", PRINT_ENVIRONMENT], cwd=ROOT, env=outside, stdout=subprocess.PIPE)
    if entered.returncode != 0:
        sys.exit(
            "xhs could not install its toolchain. It needs access to conda-forge and 4 GB in ~/.cache/xhsc; "
            "or install a wheel that was built on another machine"
        )
    for variable in entered.stdout.rstrip(b"\0").split(b"\0"):
        name, _, value = variable.partition(b"=")
        os.environb[name] = value
    # Ninja's own default is two more than the cores, and one compiler can take a gigabyte.
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
    sys.path.insert(0, os.environ["XHS_WHEEL_TOOLS"])


def __getattr__(hook: str) -> Any:
    if hook not in HOOKS:
        raise AttributeError(hook)
    check_machine()
    enter_toolchain()
    return getattr(importlib.import_module("scikit_build_core.build"), hook)
