"""Long calls: progress, Ctrl-C, and other threads."""

import re
import signal
import subprocess
import sys
import threading

import pytest

import xhs

# Minutes of work, of which each test lets only the start happen.
LONG = """
from std.nvidia import superpod
from std.models import llama3_70b
param nodes = 8 in 8..512 step 8
param batch = 512 in 512..8192 step 512
system = superpod(nodes = nodes)
workload pretrain: training { model = llama3_70b; sequence = 4096; global_batch = batch }
minimize pretrain.step_time
"""
SLOW = """
from std.nvidia import h100_sxm
from std.models import qwen3_0_6b
system = h100_sxm
workload chat: serving { model = qwen3_0_6b; input_tokens = 100; output_tokens = 100; samples = 100_000_000 }
"""


@pytest.fixture(autouse=True)
def heeding_ctrl_c():
    """A shell's background jobs start with it ignored."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, usual)


def press_ctrl_c_after_a_simulation(line):
    if line.startswith("simulating"):
        signal.raise_signal(signal.SIGINT)


def test_ctrl_c_stops_a_search_and_keeps_the_best_so_far():
    spec = xhs.loads(LONG)
    with pytest.raises(KeyboardInterrupt) as raised:
        spec.explore(progress=press_ctrl_c_after_a_simulation, store="runs.db", report=True)
    search = raised.value.result
    assert 0 < len(search.points) < 1024 and not search.proven
    assert search.best.pretrain.step_time == min(d.pretrain.step_time for d in search.points if d.feasible)
    assert search._repr_html_() is None and "Winner" in repr(search)
    assert search.winner().simulate().pretrain.step_time == search.best.pretrain.step_time, (
        "later calls run to their end"
    )


def test_a_signal_from_outside_ends_a_script_whose_progress_was_shown():
    script = f"import xhs; xhs.loads({LONG!r}).explore(progress=True)"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as child:
        shown = b""
        while not re.search(rb"\rsimulating \[[#.]{30}\] \d+/1,024", shown):
            shown += (more := child.stderr.read1())
            assert more, shown
        child.send_signal(signal.SIGINT)
        assert b"xhs.Interrupted: stopped" in child.stderr.read()
    assert child.returncode != 0


def test_a_script_shows_no_progress_unasked(pod, capfd):
    assert pod.explore().simulated == 4
    assert capfd.readouterr() == ("", "")


def test_ctrl_c_keeps_the_first_designs_of_a_batch():
    points = xhs.grid(batch=range(512, 8193, 512), nodes=range(8, 513, 8))
    with pytest.raises(xhs.Interrupted) as raised:
        xhs.loads(LONG).simulate_many(points, jobs=1, progress=press_ctrl_c_after_a_simulation)
    finished = raised.value.result
    assert 0 < len(finished) < len(points)
    assert [dict(design.params) for design in finished] == points[: len(finished)]


def test_a_signal_stops_one_simulation_in_the_middle():
    spec = xhs.loads(SLOW)
    usual = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)  # of this process's own CPU time
    try:
        with pytest.raises(xhs.Interrupted) as raised:
            spec.simulate()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)
    assert [fault.code for fault in raised.value.result.diagnostics] == ["interrupted"]


def test_what_the_progress_function_raises_stops_the_search():
    with pytest.raises(ZeroDivisionError):
        xhs.loads(LONG).explore(progress=lambda line: 1 / 0)


def test_ctrl_c_spares_the_call_of_another_thread():
    spec = xhs.loads(LONG)
    started, stopped, found = threading.Event(), threading.Event(), []

    def wait_for_the_other_to_stop(line):
        started.set()
        stopped.wait()

    points = xhs.grid(nodes=range(8, 129, 8))
    other = threading.Thread(
        target=lambda: found.extend(spec.simulate_many(points, jobs=1, progress=wait_for_the_other_to_stop))
    )
    other.start()
    assert started.wait(60)
    try:
        with pytest.raises(xhs.Interrupted):
            spec.explore(progress=press_ctrl_c_after_a_simulation)
    finally:
        stopped.set()
        other.join()
    assert [design.nodes for design in found] == list(range(8, 129, 8))


@pytest.mark.parametrize("call", ["check()", "simulate()"])
def test_python_runs_while_a_call_does(call):
    """The spec's file becomes a pipe, which only another Python thread fills. With the GIL held, both would wait."""
    script = f"""
import os, threading, pathlib, xhs
path = pathlib.Path("spec.xhs")
path.write_text("report x = 42")
spec = xhs.load(path)
path.unlink()
os.mkfifo(path)
threading.Thread(target=path.write_text, args=["report x = 42"]).start()
print(spec.{call}.x)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120).stdout == b"42\n"
