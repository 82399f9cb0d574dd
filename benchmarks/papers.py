"""Import speed, memory and search time of the paper catalogue, beside a bare load of the same records into SQLite.

    python benchmarks/papers.py [--records 40000] [BATCH]

Without BATCH, it makes up a zipped snapshot whose records have the shape and size of arXiv's.
"""

import argparse
import json
import random
import resource
import sqlite3
import statistics
import string
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from eventalign.papers.catalogue import update_catalogue
from eventalign.papers.keywords import refresh_index
from eventalign.papers.queries import PaperQuery, find_papers
from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import back_up
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.sources.mapping import map_batch
from resources.home import Home, open_home
from resources.mysql.paper_schema import T_Paper_Record
from resources.process import collect_garbage_rarely
from resources.settings import load_settings


def invented(count: int) -> Iterator[dict[str, object]]:
    rng = random.Random(1)
    words = [
        "".join(rng.choices(string.ascii_lowercase, k=3 + min(rank // 30, rng.randrange(8)))) for rank in range(60_000)
    ]
    pool = rng.choices(words, cum_weights=list(accumulate(1 / rank for rank in range(1, len(words) + 1))), k=2_000_000)

    def phrase(length: int) -> str:
        start = rng.randrange(len(pool) - length)
        return " ".join(pool[start : start + length])

    for number in range(count):
        month, serial = divmod(number, 25_000)
        names = [[rng.choice(words).title(), rng.choice(words).title(), ""] for _ in range(rng.randint(1, 8))]
        yield {
            "id": f"{15 + month // 12}{month % 12 + 1:02}.{serial + 1:05}",
            "submitter": " ".join(names[0]),
            "authors": ", ".join(f"{given} {family}" for family, given, _ in names),
            "title": f"{phrase(5)} {phrase(5)}".capitalize(),
            "comments": "12 pages, 5 figures",
            "journal-ref": None,
            "doi": f"10.{rng.randrange(1000, 1100)}/j.{rng.getrandbits(48):x}" if number % 2 else None,
            "categories": " ".join(rng.sample(["cs.CL", "cs.LG", "math.CO", "hep-th", "astro-ph.GA"], 2)),
            "abstract": "  " + ".\n".join(phrase(15) for _ in range(10)) + ".\n",
            "versions": [{"version": "v1", "created": "Mon, 2 Apr 2018 19:18:42 GMT"}],
            "update_date": "2024-11-13",
            "authors_parsed": names,
        }


def write_snapshot(batch: Path, count: int) -> None:
    (batch / "arxiv-snapshot").mkdir(parents=True)
    with (
        zipfile.ZipFile(batch / "arxiv-snapshot/archive.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("snapshot.json", "w", force_zip64=True) as member,
    ):
        member.writelines(f"{json.dumps(record)}\n".encode() for record in invented(count))


def load_bare(batch: Path, database: Path) -> None:
    """The least that any import does: unzip, parse, and store by id."""
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("CREATE TABLE papers (id PRIMARY KEY, title, authors, abstract)")
        for path in batch.rglob("*.zip"):
            with zipfile.ZipFile(path) as archive, archive.open(archive.namelist()[0]) as lines:
                statement = "INSERT OR REPLACE INTO papers VALUES (:id, :title, :authors, :abstract)"
                db.executemany(statement, map(json.loads, lines))


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def search_times(home: Home) -> list[float]:
    """Queries of one to three words from titles, so common words come as often as they do there."""
    titles = [row.title.split() for row in home.db.all(sa.select(T_Paper_Record.c.title).limit(100))]
    queries = [PaperQuery(" ".join(words[: 1 + number % 3])) for number, words in enumerate(titles)]
    return [timed(lambda wanted=wanted: find_papers(home, wanted, 20))[0] for wanted in queries]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batch", nargs="?", type=Path)
    parser.add_argument("--records", type=int, default=40_000)
    options = parser.parse_args()
    collect_garbage_rarely()  # as the command does
    with TemporaryDirectory() as scratch, open_home(load_settings(Path(scratch, "home"))) as home:
        folder = (options.batch or Path(scratch, "snapshot")).absolute()
        if not options.batch:
            write_snapshot(folder, options.records)
        batch = batches.accept(home.db, folder, scan(folder).signature, "benchmark")
        stages = {
            "archive": timed(lambda: back_up(home.db, home.archive, batch)),
            "check and store": timed(lambda: map_batch(home.db, home.archive, home.settings, batch)),
            "catalogue": timed(lambda: update_catalogue(home.db)),
        }
        stages["keyword index"] = timed(lambda: refresh_index(home.db, home.settings))
        stages["in all"] = tuple(map(sum, zip(*stages.values(), strict=True)))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        stages["bare load"] = timed(lambda: load_bare(folder, Path(scratch, "bare.db")))
        records = sum(revision.read for revision in batches.revisions(home.db, batch))
        print(f"{records:,} records, peak memory {peak} MB")
        for name, (wall, cpu) in stages.items():
            ratio = cpu / stages["bare load"][1]
            print(
                f"{name:16} {records / wall:10,.0f}/s {records / cpu:10,.0f}/CPU s {ratio:5.1f} x the bare load's CPU"
            )
        cuts = statistics.quantiles(search_times(home), n=20)
        print(f"search: median {cuts[9] * 1000:.0f} ms, 95th percentile {cuts[18] * 1000:.0f} ms")


if __name__ == "__main__":
    main()
