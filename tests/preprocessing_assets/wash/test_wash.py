"""Rounds and the iterator."""

import json

import pytest

from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import back_up
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.sources.mapping import map_batch
from preprocessing_assets.wash import iterator, rounds
from resources.errors import UserError
from tests.driving import export, materialise, write_batch


def add(home, name, ids, round_key):
    folder = write_batch(home.settings.receive_dir / name, news=[{"id": id_, "text": f"text {id_}"} for id_ in ids])
    back_up(home.db, home.archive, batches.accept(home.db, folder, scan(folder).signature, round_key))
    map_batch(home.db, home.archive, home.settings, name)
    materialise(home, name, "big_wash_json")


def listed(home):
    return "".join(item["original_id"] for item in json.loads(home.settings.wash_path.read_bytes()))


def test_a_round_replaces_the_file_and_its_other_batches_add_to_it(any_home):
    add(any_home, "one", "ab", "first")
    add(any_home, "two", "bc", "first")
    assert json.loads(any_home.settings.wash_path.read_bytes()) == export(any_home, "sources")
    add(any_home, "three", "d", "second")
    assert rounds.add_to_round(any_home.db, "one", "a backfill") == 0
    assert listed(any_home) == "d"


def test_a_backfill_opens_a_round_only_for_sources_that_changed(make_home):
    home = make_home()
    folder = write_batch(
        home.settings.receive_dir / "b", news=[{"id": "a", "text": "x", "nom": "Ann"}, {"id": "b", "text": "y"}]
    )
    back_up(home.db, home.archive, batches.accept(home.db, folder, scan(folder).signature, "first"))
    for round_key, fields in (("first", {}), ("second", {"news": {"author": "nom"}})):
        map_batch(home.db, home.archive, make_home(fields=fields).settings, "b")
        rounds.add_to_round(home.db, "b", round_key)
    rounds.write_wash(home.db, home.settings)
    assert listed(home) == "a"


def test_the_iterator_repeats_an_item_until_done_and_visits_every_round_once_begun(any_home):
    home = any_home
    add(home, "missed", "z", "before the consumer began")
    add(home, "one", "ab", "first")
    assert (
        iterator.take_next(home.db, home.settings)
        == iterator.take_next(home.db, home.settings)
        == json.loads((home.settings.home / "now_washjson/wash.json").read_bytes())
    )
    status = json.loads((home.settings.home / "iterator_status.json").read_bytes())
    assert (status["state"], status["cursor"], status["total"]) == ("item_in_progress", 0, 2)

    add(home, "two", "c", "second")
    add(home, "three", "d", "third")
    seen = ""
    while item := iterator.take_next(home.db, home.settings):
        seen += item["original_id"]
        status = iterator.finish(home.db, home.settings, "skipped" if seen == "abcd" else "done")
        assert status["last_finished_source_id"] == item["source_id"]
    assert seen == "abcd"
    assert (status["state"], status["cursor"], status["skipped"]) == ("batch_done", 1, 1)
    assert not (home.settings.home / "now_washjson/wash.json").exists()
    with pytest.raises(UserError, match="No item is in progress"):
        iterator.finish(home.db, home.settings, "done")
