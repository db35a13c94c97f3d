"""The installed package: its plugins, its types, and the notebook and manual that come with it."""

import importlib.metadata
import os
import re
import sqlite3
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat

import xhs

HERE = Path(__file__).parent


def test_it_is_installed_with_the_commands_version(source, shelf, xhsc):
    assert not Path(xhs.__file__).is_relative_to(source)
    assert f"xhsc {xhs.__version__}\n" == xhsc(shelf, "--version")
    assert importlib.metadata.version("xhs") == xhs.__version__


def test_its_plugins_load_nothing_from_the_clone_or_the_toolchain(source):
    spec = xhs.loads(
        "from std.nvidia import dgx_h100\nparam count = 1 in 1..2\nsystem = dgx_h100\nminimize lu.time\n"
        "workload lu: sparse_lu { grid = [20, 20]; ordering = metis; on = system.gpus[0..<count] }"
    )
    search = spec.explore(store="runs.db")
    assert search.diagnostics == [] and search.simulated == 2
    assert sqlite3.connect("runs.db").execute("select count(*) from runs").fetchone()[0] >= 2
    mapped = Path("/proc/self/maps").read_text()
    assert f"{Path(xhs.__file__).parent}/lib/xhsc/libmetis.so" in mapped
    assert f"{source}/build" not in mapped and os.environ["XHS_TOOLCHAIN"] not in mapped


def test_a_build_that_cannot_get_its_toolchain_says_what_it_needs(source, tmp_path):
    installer = tmp_path / "micromamba"
    installer.write_text("#!/bin/sh\nexit 1\n")
    installer.chmod(0o755)
    offline = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    pip = [sys.executable, "-m", "pip", "wheel", "--no-index", source]
    built = subprocess.run(pip, env=offline, capture_output=True, text=True)
    assert built.returncode != 0
    assert "It needs access to conda-forge" in built.stderr


def test_a_users_script_type_checks_and_a_wrong_one_does_not():
    Path("wrong.py").write_text("import xhs\nxhs.load('a').explore(budget='3')\nx: int = xhs.load('a').check()\n")
    mypy = [Path(os.environ["XHS_TOOLCHAIN"], "bin", "mypy"), "--strict", "--python-executable", sys.executable]
    printed = subprocess.run([*mypy, HERE / "compatibility.py", "wrong.py"], capture_output=True, text=True).stdout
    assert re.findall(r"^(\S+:\d+): error", printed, re.MULTILINE) == ["wrong.py:2", "wrong.py:3"], printed


def test_the_scripts_of_earlier_releases_still_run(source):
    for script in [HERE / "compatibility.py", *source.glob("tests/frozen/*/*.py")]:
        subprocess.run([sys.executable, "-W", "error", script], check=True)


def test_the_manuals_examples_print_what_it_says(source):
    page = (source / "docs" / "python.md").read_text()
    script = ""
    for name, content in re.findall(r"<!-- (?:file|add to) (\S+) -->\n```\w+\n(.*?)```", page, re.DOTALL):
        if name.endswith(".py"):
            script += content
        else:
            Path(name).write_text(content)
    printed = subprocess.check_output([sys.executable, "-W", "error", "-c", script], text=True)
    promised = re.findall(r"print\(.*\)  # (.*)", script)
    assert promised and printed.splitlines() == promised


def test_the_notebook_runs_and_shows_a_report_a_table_and_progress(source, tmp_path):
    notebook = nbformat.read(source / "examples" / "python" / "choosing_a_pod.ipynb", as_version=4)
    # The kernel is this Python, and is reached through files of this test's own.
    client = nbclient.NotebookClient(notebook, timeout=600)
    manager = client.create_kernel_manager()
    manager.transport, manager.ip = "ipc", "kernel"
    manager.kernel_spec.argv[0] = sys.executable
    client.execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = [output.data["text/html"] for output in outputs if "text/html" in output.get("data", {})]
    assert sum(page.startswith("<iframe") and "&lt;!doctype html&gt;" in page for page in pages) == 2
    assert any("<th>pretrain.step_time (s)</th>" in page for page in pages)
    assert any(re.search(r"\[[#.]{30}\] \d+/", output.get("text", "")) for output in outputs)
