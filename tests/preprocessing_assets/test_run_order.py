"""Runs that are under way at once read side by side, and store in their order."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event, Thread

import dagster as dg
import pytest

from eventalign.orchestration.dispatch import _fingerprinting_waits_for
from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import back_up
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.batches.sharing import run_tags
from preprocessing_assets.run_order import is_reading, reading_side_by_side
from preprocessing_assets.sources.mapping import map_batch
from preprocessing_assets.steps import ROUND_TAG
from tests.driving import export, write_batch
from tests.eventalign.newsroom import FIRE, FLOOD


def archive(home, folder, **records):
    batch = batches.accept(home.db, write_batch(folder, **records), scan(folder).signature, "round")
    back_up(home.db, home.archive, batch)


def test_a_run_that_has_read_sooner_stores_later(home, tmp_path):
    instance, has_read = dg.DagsterInstance.ephemeral(), Event()
    first, second = (
        instance.add_run(dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED, tags={ROUND_TAG: "round"}))
        for _ in range(2)
    )
    for name in "ab":
        archive(home, tmp_path / name, news=FLOOD)

    def read_second():
        with reading_side_by_side(instance, home.db, second) as wait_for_turn:
            map_batch(home.db, home.archive, home.settings, "b", lambda batch: (has_read.set(), wait_for_turn(batch)))

    with ThreadPoolExecutor(1) as pool, reading_side_by_side(instance, home.db, first) as wait_for_turn:
        storing = pool.submit(read_second)
        assert has_read.wait(30) and is_reading(home.db, first)
        with pytest.raises(TimeoutError):
            storing.result(0.3)
        map_batch(home.db, home.archive, home.settings, "a", wait_for_turn)
    storing.result()
    assert {source["batch"] for source in export(home, "sources")} == {"a"}
    assert [batches.status(home.db, home.settings)[name]["new"] for name in "ab"] == [len(FLOOD), 0]


def test_two_commands_with_the_same_batches_in_opposite_orders_both_finish(home):
    instance, all_begun, stored = dg.DagsterInstance.ephemeral(), Barrier(4), []

    def read(run, batch, is_first):
        """Each command's second run has the batch's lock before the other command's first run asks for it."""
        with reading_side_by_side(instance, home.db, run) as wait_for_turn:
            if is_first:
                all_begun.wait()
            with home.db.lock(f"batch {batch}"):
                if not is_first:
                    all_begun.wait()
                wait_for_turn(batch)
                stored.append(batch)

    threads = []
    for order in "ab", "ba":
        for batch in order:
            tags = run_tags([batch], {batch: batch}) | {ROUND_TAG: order}
            run = instance.add_run(dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED, tags=tags))
            threads.append(Thread(target=read, args=(run, batch, batch == order[0]), daemon=True))
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(5)
    assert sorted(stored) == ["a", "a", "b", "b"]


def test_fingerprinting_waits_only_for_wiki_pages_and_for_sources_that_two_runs_have(home, tmp_path):
    def waits_after(name, **records):
        archive(home, tmp_path / name, **records)
        map_batch(home.db, home.archive, home.settings, name)
        return _fingerprinting_waits_for(home.db, home.settings)

    assert waits_after("a", news=FLOOD) == waits_after("b", news=FIRE) == set()
    assert waits_after("c", wiki=[{"id": "1", "title": "Kontorhaus Nord", "text": "A warehouse."}]) == {"t_derived"}
    assert waits_after("d", news=FLOOD[:1]) == {"events"}
    batches.update(home.db, "d", state="failed")
    batches.update(home.db, "c", state="ingested")  # as it is while a backfill reads it again
    assert _fingerprinting_waits_for(home.db, home.settings) == {"t_derived"}
