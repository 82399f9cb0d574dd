"""Running commands in processes that can be killed, and comparing what they leave."""

import hashlib
import json
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from eventalign.cli import main as command_line
from eventalign.exports import TABLES, json_lines
from resources.home import open_home
from resources.settings import load_settings
from tests.servers import free_port, new_database

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.eventalign.maintenance.crashing", "tests.eventalign.maintenance.preloaded"])


class Command:
    """The real command line, in a process of its own, with its output in a file."""

    def __init__(self, variables, *arguments, before=None):
        self.log = tempfile.NamedTemporaryFile()  # noqa: SIM115 - it lives as long as this object
        environment = dict(os.environ) | variables
        self.process = FORKS.Process(target=_run, args=(environment, list(map(str, arguments)), self.log.name, before))
        self.process.start()
        self.seconds = 0.0

    def run_until(self, seconds=float("inf")):
        """Wait until it has used that much CPU time, which a busy machine does not distort. False if it ended."""
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(self.process.pid)
            while self.process.is_alive() and self.seconds < seconds:
                self.seconds = sum(process.cpu_times()[:2])
                time.sleep(0.005)
        return self.process.is_alive()

    def kill(self):
        kill_tree(self.process.pid)
        self.process.join()

    def finish(self, expect=0):
        self.process.join()
        output = Path(self.log.name).read_text()
        assert self.process.exitcode == expect and "Traceback" not in output, output
        return output


def _run(environment, arguments, log, before):
    multiprocessing.set_start_method(None, force=True)  # as in a new interpreter
    os.environ.clear()
    os.environ.update(environment)
    with Path(log).open("ab") as file:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)
    if before:
        before()
    sys.argv = ["eventalign", *arguments]
    command_line()


def kill_tree(pid):
    """All are stopped first, so that none can react to another's death."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        root.suspend()
        tree = [root, *root.children(recursive=True)]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for process in tree:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)


def new_home(folder, server=None):
    """The variables of a home that does not exist yet."""
    return {"EVENTALIGN_HOME": str(folder), "EVENTALIGN_DATABASE_URL": new_database(server) if server else ""}


def exports(variables):
    """A hash of each export."""
    settings = load_settings(Path(variables["EVENTALIGN_HOME"]))
    url = variables["EVENTALIGN_DATABASE_URL"] or None
    hashes = {}
    with open_home(type(settings)(**dict(settings) | {"database_url": url})) as home:
        for name, table in TABLES.items():
            digest = hashlib.sha256()
            for line in json_lines(table.read(home.db)):
                digest.update(line)
            hashes[name] = digest.hexdigest()
    return hashes


def undisturbed(variables, batches):
    """The exports of a plain run, and its CPU seconds."""
    ingest = Command(variables, "ingest", *batches)
    ingest.run_until()
    ingest.finish()
    return exports(variables), ingest.seconds


def recover(variables, batches, expected):
    Command(variables, "ingest", *batches).finish()
    Command(variables, "audit").finish()
    assert exports(variables) == expected, "the exports differ from an undisturbed run's"


def kill_ingest(variables, batches, seconds):
    """False if the command ended first."""
    ingest = Command(variables, "ingest", *batches)
    running = ingest.run_until(seconds)
    ingest.kill()
    return running


@contextmanager
def serving(variables, *folders):
    """Drop batches into the home, and serve it until the block's end kills it. Yields a look at their states."""
    home = Path(variables["EVENTALIGN_HOME"])
    for folder in folders:
        shutil.copytree(folder, home / "resource_receive" / folder.name)
    quick = {"EVENTALIGN_SCAN_SECONDS": "0", "EVENTALIGN_STABLE_SCANS": "1"}
    serve = Command(variables | quick, "serve", "--port", free_port(), "--dagster-port", free_port())

    def states():
        assert serve.process.is_alive(), Path(serve.log.name).read_text()
        status = home / "folder_status.json"
        return {entry["state"] for entry in json.loads(status.read_bytes()).values()} if status.exists() else set()

    try:
        yield states
    finally:
        serve.kill()
