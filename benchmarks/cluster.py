"""One worker against two, beside an embedded run of the same batches. Linux only.

    python -m benchmarks.cluster FOLDER_OF_BATCHES [--size 1] [--workload records]

MySQL, Redis, moto's S3 server and a full Milvus server run on loopback. Each worker has one core, as if it were a small
machine. Everything else may use any core. Each batch gets a run of its own, as batches over 2 MB do.
The time is that of `eventalign ingest` into an empty home. The workers are waiting by then, but have loaded no model.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pymupdf

from benchmarks.synthetic import copies, read_sources, write_batch
from eventalign.maintenance.audit import audit
from eventalign.orchestration.instance import open_instance
from resources.home import Home, open_home
from tests.driving import COMMAND, export
from tests.servers import (
    free_port,
    milvus_server,
    mysql_server,
    new_bucket,
    new_database,
    program,
    running,
    s3_server,
    wait_for,
)

BATCHES, RECORDS, SCANS = 4, 3000, 2  # the last two are in each batch, at size 1
SETUPS = {"embedded": 0, "1 worker": 1, "2 workers": 2}
SHAREABLE = ("t_source", "t_derived", "topic_representations")  # the rest are the single writer's, or the home's side's
COMPARED = ("events", "bindings", "stories")
INGEST = """
from eventalign.cli import main
from preprocessing_assets.batches import sharing
sharing.MOST_BATCHES = 1
main()
"""


@dataclass(frozen=True)
class Servers:
    mysql: str
    milvus: str
    redis: str
    s3: dict[str, str]


@dataclass(frozen=True)
class Result:
    seconds: float
    steps: Counter[str]  # seconds, summed over the runs
    idle: float  # seconds in which no step was running
    rows: dict[str, set[str]]  # of each compared export
    damage: dict[str, list[str]]


def record_batches(folder: Path, corpus: Path, size: float) -> list[Path]:
    records = copies(read_sources(corpus))
    return [
        write_batch(folder / f"records-{n}", islice(records, max(1, round(RECORDS * size)))) for n in range(BATCHES)
    ]


def scan_batches(folder: Path, size: float) -> list[Path]:
    """Scanned one-page reports, whose cost is OCR."""
    chance = random.Random(0)
    for number in range(BATCHES * max(1, round(SCANS * size))):
        town = chance.choice(["Antwerp", "Dresden", "Toulouse"])
        text = " ".join(f"The flood in {town} closed {chance.randrange(2, 99)} roads on 3 May 2030." for _ in range(20))
        file = folder / f"scans-{number % BATCHES}" / "pdf-reports" / f"{number}.pdf"
        file.parent.mkdir(parents=True, exist_ok=True)
        with pymupdf.open() as typed, pymupdf.open() as scanned:
            (page := typed.new_page()).insert_textbox((60, 60, 540, 800), text, fontsize=12)
            scanned.new_page().insert_image(page.rect, pixmap=page.get_pixmap(dpi=150))
            scanned.save(file, deflate=True)
    return [folder / f"scans-{n}" for n in range(BATCHES)]


@contextmanager
def start_servers(folder: Path) -> Iterator[Servers]:
    port = free_port()
    redis = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with mysql_server(folder) as mysql, milvus_server(folder) as milvus, s3_server() as s3, running(redis, port):
        yield Servers(mysql, milvus, f"redis://127.0.0.1:{port}/0", s3)


@contextmanager
def pinned_worker(home: Path, core: int) -> Iterator[Path]:
    """Yields its log. Its children inherit the core."""
    command, log = ["taskset", "-c", str(core), COMMAND, "worker"], home.with_suffix(".log")
    variables = os.environ | {"EVENTALIGN_HOME": str(home)}
    with log.open("w") as output, subprocess.Popen(command, env=variables, stdout=output, stderr=output) as process:
        try:
            yield log
        finally:
            process.kill()


def measure(folder: Path, batches: list[Path], workers: int, servers: Servers) -> Result:
    folder.mkdir()
    own = {name: value for name, value in os.environ.items() if not name.startswith("EVENTALIGN_")}
    with patch.dict(os.environ, own | {"EVENTALIGN_HOME": str(folder / "home")}, clear=True), ExitStack() as stack:
        if workers:
            os.environ.update(
                EVENTALIGN_BROKER_URL=servers.redis,
                EVENTALIGN_DATABASE_URL=new_database(servers.mysql),
                EVENTALIGN_MILVUS_URI=servers.milvus,
                EVENTALIGN_ARCHIVE_URL=new_bucket(servers.s3),
            )
        home = stack.enter_context(open_home())
        instance = stack.enter_context(open_instance(home))
        cores = sorted(os.sched_getaffinity(0))[:workers]
        logs = [stack.enter_context(pinned_worker(folder / f"worker-{core}", core)) for core in cores]
        wait_for(lambda: all("Waiting for steps" in log.read_text() for log in logs))

        start = time.time()
        done = subprocess.run([sys.executable, "-c", INGEST, "ingest", *batches], capture_output=True, text=True)
        seconds = time.time() - start
        if done.returncode:
            sys.exit("\n".join([done.stdout, done.stderr, *(log.read_text() for log in logs)]))

        stats = [step for run in instance.get_run_ids() for step in instance.get_run_step_stats(run)]
        steps: Counter[str] = Counter()
        busy, latest = 0.0, start
        for step in sorted(stats, key=lambda step: step.start_time):
            steps[step.step_key] += step.end_time - step.start_time
            busy += max(0, step.end_time - max(latest, step.start_time))
            latest = max(latest, step.end_time)
        return Result(seconds, steps, seconds - busy, exported(home), audit(home).damage)


def exported(home: Home) -> dict[str, set[str]]:
    return {table: set(map(json.dumps, export(home, table))) for table in COMPARED}


def report(workload: str, results: dict[str, Result]) -> bool:
    """Print the figures, and return whether all setups gave the same events and a clean audit."""

    def line(label: str, cells: list[object]) -> None:
        print(f"{label:32}" + "".join(f"{c:12.1f}" if isinstance(c, float) else f"{c:>12}" for c in cells))

    embedded, one, two = each = list(results.values())
    line(f"{workload} (seconds)", [*results])
    line("ingest", [result.seconds for result in each])
    for step in embedded.steps:
        line(f"  {step}", [result.steps[step] for result in each])
    line("  no step running", [result.idle for result in each])
    differing = {table: [len(result.rows[table] ^ embedded.rows[table]) for result in each] for table in COMPARED}
    for table, counts in differing.items():
        line(f"differing rows of {len(embedded.rows[table])} {table}", [*counts])
        for row in sorted(set().union(*(result.rows[table] ^ embedded.rows[table] for result in each)))[:4]:
            print(f"  {row}")
    line("damage in the audit", [len(result.damage) for result in each])
    serial = 1 - sum(one.steps[step] for step in SHAREABLE) / one.steps.total()
    print(
        f"Two workers are {one.seconds / two.seconds:.2f} times as fast as one. The single writer and the home's side "
        f"take {serial:.0%} of one worker's step time, which limits the speed-up to about {1 / serial:.1f}.\n",
        flush=True,
    )
    return not any(map(any, differing.values())) and not any(result.damage for result in each)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder of batches, whose records are copied")
    parser.add_argument("--size", type=float, default=1, help=f"1 is {RECORDS} records or {SCANS} scans in a batch")
    parser.add_argument("--workload", choices=["records", "scans"], help="default: both")
    options = parser.parse_args()
    if os.process_cpu_count() < 2:
        parser.error("two workers need two cores")
    sound = True
    with TemporaryDirectory() as name, start_servers(scratch := Path(name)) as servers:
        workloads = {
            "records": lambda: record_batches(scratch, options.corpus, options.size),
            "scans": lambda: scan_batches(scratch, options.size),
        }
        for workload in [options.workload] if options.workload else workloads:
            batches = workloads[workload]()
            results = {
                setup: measure(scratch / f"{workload} on {workers}", batches, workers, servers)
                for setup, workers in SETUPS.items()
            }
            sound &= report(workload, results)
    sys.exit(not sound)


if __name__ == "__main__":
    main()
