"""How the real command's time grows with the batch and with history, and how long each command takes.

    python benchmarks/speed.py BATCHES start idle growth trickle viral commands

BATCHES is any folder of batches. Larger inputs are copies of it with shifted times and other names.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import batched, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil
from synthetic import Record, copies, read_sources, viral, write_batch

from preprocessing_assets import batches
from preprocessing_assets.sources.records import Source
from resources.home import open_home
from resources.settings import load_settings

COMMAND = Path(sys.executable).with_name("eventalign")
SERVE = [COMMAND, "serve", "--port", "8765", "--dagster-port", "8766"]


def run(home: Path, *args: object) -> tuple[float, float]:
    """The seconds that a command takes, and the most GiB that all of its processes hold together."""
    start, peak = time.perf_counter(), 0
    environment = os.environ | {"EVENTALIGN_HOME": str(home)}
    process = subprocess.Popen([COMMAND, *map(str, args)], env=environment, stdout=subprocess.DEVNULL)
    root = psutil.Process(process.pid)
    while True:
        with suppress(subprocess.TimeoutExpired):
            if process.wait(0.5):
                sys.exit(f"eventalign {args[0]} failed")
            return time.perf_counter() - start, peak / 2**30
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(one.memory_info().rss for one in (root, *root.children(recursive=True))))


def ingest(home: Path, name: str, records: Iterable[Record]) -> float:
    records = list(records)
    seconds, memory = run(home, "ingest", write_batch(home.with_name(f"{home.name}-{name}"), records))
    print(
        f"{name:34}{len(records):8,} records {seconds:7.1f} s {len(records) / seconds:6.0f}/s {memory:5.1f} GiB",
        flush=True,
    )
    return seconds


def growth(folder: Path, sources: list[Source]) -> None:
    once = ingest(folder / "once", "the input", islice(copies(sources), len(sources)))
    tenfold = ingest(folder / "large", "ten times the input", islice(copies(sources), 10 * len(sources)))
    print(f"ten times the input takes {tenfold / once:.1f} times as long")
    ingest(folder / "large", "up to 300,000", islice(copies(sources, 10), max(300_000 - 10 * len(sources), 1)))
    ingest(folder / "small", "10,000", islice(copies(sources[:: len(sources) // 10_000 or 1], 10), 10_000))
    batch = list(islice(copies(sources[:: len(sources) // 1000 or 1], 11), 1000))
    small, large = (ingest(folder / home, f"1,000 into the {home} home", batch) for home in ("small", "large"))
    print(f"with the longer history it takes {large / small:.2f} times as long")


def trickle(folder: Path, sources: list[Source]) -> None:
    """Small batches under `serve`, against one ingest of the same records."""
    records = list(islice(copies(sorted(sources, key=lambda source: str(source.published_at))), 62 * 50))
    whole = ingest(folder / "whole", "60 batches as one", records[100:])
    parts = [write_batch(folder / f"part-{n:02}", part) for n, part in enumerate(batched(records, 50, strict=True))]
    for part in parts:  # a manifest spares the wait for the folder to stop changing
        files = {str(file.relative_to(part)): {"size": file.stat().st_size} for file in part.glob("*/*")}
        (part / "manifest.json").write_text(json.dumps({"files": files}))
    environment = os.environ | {"EVENTALIGN_HOME": str(folder / "served")}
    with open_home(load_settings(folder / "served")) as home, subprocess.Popen(SERVE, env=environment) as server:

        def drop(some: list[Path], total: int) -> float:
            start = time.perf_counter()
            for part in some:
                part.rename(home.settings.receive_dir / part.name)
            while len(batches.in_state(home.db, "ingested")) < total and server.poll() is None:
                time.sleep(0.2)
            return time.perf_counter() - start

        try:
            _, one, many = drop(parts[:1], 1), drop(parts[1:2], 2), drop(parts[2:], 62)
            if server.poll() is not None:
                sys.exit("eventalign serve failed")
        finally:
            server.terminate()
    print(f"one batch of 50 takes {one:.1f} s; 60 take {many:.1f} s, which is {many / whole:.1f} times one ingest")


def start_up(folder: Path, sources: list[Source]) -> None:
    """100 records into a new home, in turns with importing Dagster, which no ingest can do without."""
    ratios = []
    for turn in range(3):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import dagster"], check=True)
        importing = time.perf_counter() - start
        ratios.append(ingest(folder / f"start-{turn}", "100 into a new home", islice(copies(sources), 100)) / importing)
    print(f"that is {median(ratios):.1f} times as long as importing Dagster")


def idle(folder: Path, sources: list[Source]) -> None:
    """A minute of `serve` with nothing to do, once it has loaded its models and indexed 100 records."""
    ingest(folder / "idle", "100 to serve", islice(copies(sources), 100))
    with subprocess.Popen(SERVE, env=os.environ | {"EVENTALIGN_HOME": str(folder / "idle")}) as server:
        try:
            time.sleep(60)
            family = [root := psutil.Process(server.pid), *root.children(recursive=True)]
            for process in family:
                process.cpu_percent()  # each call reports on the time since the last
            time.sleep(60)
            share = sum(process.cpu_percent() for process in family)
            memory = sum(process.memory_info().rss for process in family)
        finally:
            server.terminate()
    print(f"idle, serve holds {memory / 2**30:.1f} GiB and uses {share:.1f}% of a core")


def one_event(folder: Path, _: list[Source]) -> None:
    ingest(folder / "viral", "one viral event", viral(50_000))


def commands(folder: Path, sources: list[Source]) -> None:
    ingest(folder / "hundred", "a first batch of 100", islice(copies(sources), 100))
    homes = [home for home in (folder / "hundred", folder / "large") if home.exists()]
    print(f"{'seconds':34}" + "".join(f"{home.name:>10}" for home in homes))
    for command in (
        *("--help", "status", "events", "events --order recent", "wash next", "wash done", "coverage"),
        *("export sources", "export bindings", "export events", "export entities", "audit", "papers fire"),
    ):
        print(f"{command:34}" + "".join(f"{run(home, *command.split())[0]:10.2f}" for home in homes), flush=True)


if __name__ == "__main__":
    measures = {
        "start": start_up,
        "idle": idle,
        "growth": growth,
        "trickle": trickle,
        "viral": one_event,
        "commands": commands,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the homes")
    args = parser.parse_args()
    read = read_sources(args.batches)
    with TemporaryDirectory() as temporary:
        for name in args.measures:
            measures[name](args.keep or Path(temporary), read)
