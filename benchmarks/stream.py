"""Fill a home with a million records, batch by batch and with kills, and see what its growth costs.

    python benchmarks/stream.py BATCHES WORK fill probe

`fill` leaves copies of the home at several sizes in WORK, and `probe` measures each. The labelled batches of many
events come first, less one report of each event. Copies of the other batches, with other names and times, follow.
"""

import argparse
import os
import random
import resource
import shutil
import subprocess
from collections import defaultdict
from contextlib import suppress
from itertools import batched, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
import sqlalchemy as sa
from speed import COMMAND, run
from synthetic import copies, read_sources, write_batch

from alignment_assets.training.labelled import read_labelled
from preprocessing_assets.sources.records import Source
from resources.home import open_home
from resources.mysql.database import rows_in
from resources.mysql.schema import T_Event_Bind, T_Source
from resources.settings import load_settings

BATCH = 25_000
KILL_EVERY = 4  # batches
KEPT_SIZES = (100_000, 300_000)
MIN_EVENTS, MAX_RECORDS = 40, 5000  # of a batch whose reports are held back


class Plan(NamedTuple):
    early: list[Source]
    late: list[Source]
    fellows: dict[str, list[str]]  # for each late report, the early ones of its event
    filler: list[Source]


def plan(folder: Path) -> Plan:
    labelled = [table.with_name(table.name.partition(".")[0]) for table in sorted(folder.glob("*.labels.tsv"))]
    events = defaultdict(list)
    for batch in read_labelled(labelled, [], load_settings()):
        if len(set(batch.labels.values())) >= MIN_EVENTS and len(batch.sources) <= MAX_RECORDS:
            for source in batch.sources:
                events[batch.name, batch.labels[source.source_id]].append(source)
    taken = {source.source_id for members in events.values() for source in members}
    late = [(members.pop(), members) for members in events.values() if len(members) > 1]
    return Plan(
        early=[source for members in events.values() for source in members],
        late=[source for source, _ in late],
        fellows={source.source_id: [one.source_id for one in members] for source, members in late},
        filler=[source for source in read_sources(folder) if source.source_id not in taken],
    )


def fill(work: Path, inputs: Plan, total: int) -> None:
    home, moments, size = work / "home", random.Random(0), len(inputs.early)
    seconds, _ = run(home, "ingest", write_batch(work / "early", islice(copies(inputs.early), size)))
    shutil.copytree(home, work / f"home-{size}")
    print("sources  seconds  CPU seconds  GiB of memory  GiB on disk")
    for number, records in enumerate(batched(islice(copies(inputs.filler), total - size), BATCH, strict=False), 1):
        batch = write_batch(work / f"batch-{number:03}", records)
        killed = number % KILL_EVERY == 0 and _kill_ingest(home, batch, moments.uniform(0, seconds))
        before = _cpu_seconds()
        taken, memory = run(home, "ingest", batch)
        seconds = seconds if killed else taken
        disk = sum(file.stat().st_size for file in home.rglob("*")) / 2**30
        size += len(records)
        note = "  after a kill" if killed else ""
        print(f"{size:9,}{taken:7.1f}{_cpu_seconds() - before:13.1f}{memory:15.1f}{disk:13.1f}{note}", flush=True)
        shutil.rmtree(batch)
        if any(size - len(records) < kept <= size < total for kept in KEPT_SIZES):
            shutil.copytree(home, work / f"home-{size}")
    seconds, memory = run(home, "audit")
    with open_home(load_settings(home)) as opened:
        bound = opened.db.scalar(sa.select(sa.func.count()).select_from(T_Event_Bind))
    print(f"{bound:,} of {size:,} records are aligned. The audit passed in {seconds:.0f} s and {memory:.1f} GiB")
    home.rename(work / f"home-{size}")


def _kill_ingest(home: Path, batch: Path, seconds: float) -> bool:
    """Kill the command and all its processes at once, as a crash of the machine would. False if it had ended."""
    environment = os.environ | {"EVENTALIGN_HOME": str(home)}
    with subprocess.Popen([COMMAND, "ingest", batch], env=environment, stdout=subprocess.DEVNULL) as command:
        with suppress(subprocess.TimeoutExpired):
            command.wait(seconds)
            return False
        for process in (root := psutil.Process(command.pid), *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.kill()
    return True


def _cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def probe(work: Path, inputs: Plan, _: int) -> None:
    """Each home gets the late reports, and then three batches of 1,000 new records. They go into a copy of it."""
    everything = inputs.early + inputs.filler
    mixture = random.Random(0).sample(everything, 1000)
    with TemporaryDirectory(dir=work) as temporary:
        folder, sizes = Path(temporary), sorted(int(home.name.removeprefix("home-")) for home in work.glob("home-*"))
        homes = {size: shutil.copytree(work / f"home-{size}", folder / f"home-{size}") for size in sizes}
        late = write_batch(folder / "late", islice(copies(inputs.late), len(inputs.late)))
        placed, runs = {}, defaultdict(list)
        for size, home in homes.items():
            run(home, "ingest", late)
            placed[size] = _share_placed(home, inputs.fellows)
        os.sync()  # or the copies would be written to disk while an ingest is timed
        for turn in range(3):  # the homes take turns, since the machine's speed drifts
            batch = write_batch(folder / f"new-{turn}", islice(copies(mixture, 50 + turn), 1000))
            for size, home in homes.items():
                runs[size].append(run(home, "ingest", batch))
    print("sources  late reports placed  seconds for 1,000  GiB of memory")
    for size in sizes:
        seconds, memory = zip(*runs[size], strict=True)
        print(f"{size:9,}{placed[size]:19.3f}{median(seconds):19.1f}{max(memory):15.1f}")


def _share_placed(home: Path, fellows: dict[str, list[str]]) -> float:
    """The share of the late reports that are in an event with one of their fellows."""
    query = sa.select(T_Source.c.original_id, T_Event_Bind.c.event_id)
    query = query.join(T_Event_Bind, T_Event_Bind.c.source_id == T_Source.c.source_id)
    with open_home(load_settings(home)) as opened, opened.db.read() as connection:
        rows = rows_in(connection, query, T_Source.c.batch, ["early", "late"])
    event = {original_id.removeprefix("0-"): event_id or original_id for original_id, event_id in rows}
    return sum(event[late] in map(event.get, early) for late, early in fellows.items()) / len(fellows)


if __name__ == "__main__":
    steps = {"fill": fill, "probe": probe}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("batches", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("steps", nargs="+", choices=steps)
    parser.add_argument("--records", type=int, default=1_000_000)
    args = parser.parse_args()
    planned = plan(args.batches)
    for step in args.steps:
        steps[step](args.work.absolute(), planned, args.records)
