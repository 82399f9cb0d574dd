"""Runs that are under way at once read side by side, and store in their order."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import dagster as dg
import pytest

from eventalign.orchestration.dispatch import _fingerprinting_waits_for
from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import back_up
from preprocessing_assets.batches.scanning import scan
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
            map_batch(home.db, home.archive, home.settings, "b", lambda: (has_read.set(), wait_for_turn()))

    with ThreadPoolExecutor(1) as pool, reading_side_by_side(instance, home.db, first) as wait_for_turn:
        storing = pool.submit(read_second)
        assert has_read.wait(30) and is_reading(home.db, first)
        with pytest.raises(TimeoutError):
            storing.result(0.3)
        map_batch(home.db, home.archive, home.settings, "a", wait_for_turn)
    storing.result()
    assert {source["batch"] for source in export(home, "sources")} == {"a"}
    assert [batches.status(home.db, home.settings)[name]["new"] for name in "ab"] == [len(FLOOD), 0]


def test_fingerprinting_waits_only_for_wiki_pages_and_for_sources_that_two_runs_have(home, tmp_path):
    def waits_after(name, **records):
        archive(home, tmp_path / name, **records)
        map_batch(home.db, home.archive, home.settings, name)
        return _fingerprinting_waits_for(home.db, home.settings)

    assert waits_after("a", news=FLOOD) == waits_after("b", news=FIRE) == set()
    assert waits_after("c", wiki=[{"id": "1", "title": "Kontorhaus Nord", "text": "A warehouse."}]) == {"t_derived"}
    assert waits_after("d", news=FLOOD[:1]) == {"events"}
