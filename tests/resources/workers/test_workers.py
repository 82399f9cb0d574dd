import multiprocessing
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from resources import workers
from resources.errors import UnavailableError, UserError, WorkerError
from resources.workers import in_order, run
from tests.resources.workers import faults

BACKTRACK = (re.fullmatch, "(a|a)*", "a" * 60 + "b")  # spins in C, holding the interpreter's lock


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_worker_outlives_an_exception():
    pid = run(30, os.getpid)
    with pytest.raises(UserError, match="ValueError"):
        run(30, int, "x")
    assert run(30, os.getpid) == pid != os.getpid()


@pytest.mark.parametrize(
    ("seconds", "call", "cause"),
    [(0.2, BACKTRACK, "more than 0.2 s"), (30, (os._exit, 7), r"crashed the parser \(exit status 7")],
)
def test_a_hang_or_a_crash_costs_one_call(seconds, call, cause):
    pid = run(30, os.getpid)
    with pytest.raises(UserError, match=cause):
        run(seconds, *call)
    assert is_gone(pid)
    assert run(30, abs, -1) == 1


@pytest.mark.parametrize(
    ("function", "shown"),
    [
        (faults.misspelt, "AttributeError"),
        (faults.off_by_one, "IndexError"),
        (faults.wrong_keyword, "TypeError.*metadata_errors"),
        (faults.missing_library, "ModuleNotFoundError"),
        (faults.missing_model, "FileNotFoundError"),
        (faults.warning, "DeprecationWarning"),  # an error only in tests
    ],
)
def test_a_fault_of_ours_is_not_blamed_on_a_file(function, shown):
    with pytest.raises(WorkerError, match=f"failed on a.pdf \\({shown}") as caught:
        run(30, function, Path("a.pdf"))
    assert f"in {function.__name__}" in caught.value.__notes__[0]


def test_a_full_disk_is_not_blamed_on_a_file():
    with pytest.raises(UnavailableError, match="No space left"):
        run(30, faults.full_disk, Path("a.pdf"))


def test_memory_is_limited(monkeypatch):
    monkeypatch.setattr(workers, "MAX_MEMORY", 1 << 20)
    with pytest.raises(UserError, match="of memory"):
        run(30, time.sleep, 20)


def test_a_worker_that_cannot_start_is_not_blamed_on_a_file(monkeypatch):
    workers.stop_idle_workers()
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(UnavailableError, match="could not start"):
        run(30, abs, -1)


def test_an_idle_worker_leaves(monkeypatch):
    monkeypatch.setattr(workers, "IDLE_SECONDS", 0.05)
    pid = run(30, os.getpid)
    wait_until(lambda: is_gone(pid))


def test_a_busy_worker_and_its_children_die_with_a_killed_parent(tmp_path):
    script = tmp_path / "no_main_guard.py"
    script.write_text(
        f"import os, re; from {workers.__name__} import run; "
        "print(run(30, os.getpid), run(30, os.spawnlp, os.P_NOWAIT, 'sleep', 'sleep', '60'), flush=True); "
        f"run(60, re.fullmatch, *{BACKTRACK[1:]})"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as parent:
        worker, child = map(int, parent.stdout.readline().split())
        wait_until(lambda: psutil.Process(worker).cpu_percent(0.1) > 5)
        parent.kill()
    wait_until(lambda: is_gone(worker) and is_gone(child))


def test_a_forked_daemon_such_as_celerys_gets_its_own_worker():
    ours = run(30, os.getpid)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(run, (30, os.getpid)) != ours
    assert run(30, os.getpid) == ours


def test_results_keep_their_order_and_items_are_taken_as_needed():
    items = iter(range(1000))
    results = in_order(lambda number: run(30, abs, -number), items)
    assert [next(results) for _ in range(20)] == list(range(20))
    assert next(items) < 40
