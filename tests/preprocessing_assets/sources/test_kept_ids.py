"""Sources keep their ids, and records that share one by chance stay apart."""

from dataclasses import replace

import pytest

from preprocessing_assets.sources.drafts.plain import map_plain
from preprocessing_assets.sources.mapping import map_batch
from preprocessing_assets.sources.platforms.dispatch import PLATFORMS, Platform
from tests.preprocessing_assets.sources.test_local_ids import (
    CHOIR,
    FIRE,
    MONDAY,
    TUESDAY,
    deliver,
    parents,
    read_again,
    row,
    stored,
)

FIRST, EDIT = "1765000000000000101", "1765000000000000202"
ORIGINAL = row("Fire in Leds", MONDAY, FIRST, edit_history_tweet_ids=[FIRST])
EDITED = row(FIRE, TUESDAY, EDIT, edit_history_tweet_ids=[FIRST, EDIT])
REPLY = row("Stay safe", TUESDAY, "1765000000000000303", in_reply_to_status_id=EDIT)


@pytest.mark.parametrize("versions", [(ORIGINAL, EDITED), (EDITED, ORIGINAL)])
def test_an_edited_post_is_one_source(home, tmp_path, versions):
    for name, tweet in zip("abc", (*versions, REPLY), strict=True):
        deliver(home, tmp_path / name, twitter=[tweet])
    assert sorted(stored(home).values()) == [FIRE, "Stay safe"]
    assert parents(home) == {"Stay safe": FIRE}


def test_a_post_that_was_stored_under_the_id_of_its_edit_keeps_it(any_home, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setitem(PLATFORMS, "twitter", Platform(map_plain))
        deliver(any_home, tmp_path / "a", twitter=[EDITED])
    before = stored(any_home)
    deliver(any_home, tmp_path / "b", twitter=[EDITED, ORIGINAL])
    read_again(any_home, "abab")
    assert stored(any_home) == before


def test_an_item_that_was_stored_before_its_feed_counted_keeps_its_id(home, tmp_path, monkeypatch):
    item = row(FIRE, MONDAY, 202403051, feed="Port")
    with monkeypatch.context() as earlier:
        earlier.setitem(PLATFORMS, "news", Platform(map_plain))
        deliver(home, tmp_path / "a", news=[item])
    before = stored(home)
    deliver(home, tmp_path / "b", news=[item])
    assert stored(home) == before


def test_a_source_keeps_its_id_when_more_of_its_record_is_read(any_home, tmp_path):
    records = [{"title": "Fire", "story_text": FIRE, "key": "fire"}, {"title": "Choir", "story_text": CHOIR}]
    deliver(any_home, tmp_path / "a", news=records)
    ids = {title: source_id for source_id, title in stored(any_home).items()}
    better = any_home.settings.model_copy(update={"fields": {"news": {"text": ["story_text"], "id": ["key"]}}})
    map_batch(any_home.db, any_home.archive, better, "a")
    assert stored(any_home) == {ids["Fire"]: f"Fire\n\n{FIRE}", ids["Choir"]: f"Choir\n\n{CHOIR}"}

    deliver(any_home, tmp_path / "b", news=[{"id": "fire", "text": "It is out"}, {"text": "Good", "parent_id": "fire"}])
    assert stored(any_home)[ids["Fire"]] == "It is out"
    assert parents(any_home) == {"Good": "It is out"}


def test_a_record_with_no_id_that_is_read_differently_and_comes_again_before_a_backfill(any_home, tmp_path):
    records = [{"title": "Fire", "story_text": FIRE}, {"title": "Choir", "story_text": CHOIR}]
    deliver(any_home, tmp_path / "a", news=records)
    ids = {title: source_id for source_id, title in stored(any_home).items()}
    better = any_home.settings.model_copy(update={"fields": {"news": {"text": ["story_text"]}}})
    home = replace(any_home, settings=better)
    deliver(home, tmp_path / "b", news=[{"title": "Choir", "story_text": "It sings on Friday"}, records[0]])
    assert len(stored(home)) == 3
    assert stored(home).items() >= {(ids["Fire"], f"Fire\n\n{FIRE}"), (ids["Choir"], "Choir")}
    deliver(home, tmp_path / "c", news=records)
    before = stored(home)
    assert (len(before), before[ids["Choir"]]) == (3, f"Choir\n\n{CHOIR}")
    read_again(home, "abc")
    assert stored(home) == before


@pytest.mark.parametrize(
    ("folder", "one", "other"),
    [
        ("twitter", row(FIRE, MONDAY, 1765000000000000000), row(CHOIR, TUESDAY, 1765000000000000000)),
        ("wiki", row(FIRE, MONDAY, 76543210, title="Fire"), row("合唱团获奖", MONDAY, 76543210, title="合唱团")),
        ("news", row(FIRE, MONDAY, title="Fire"), row(CHOIR, MONDAY, title="Choir")),
        ("news", row(FIRE, MONDAY, 202403051, feed="Port"), row(CHOIR, TUESDAY, 202403051, feed="Valley")),
        ("twitter", row(FIRE, MONDAY, author="desk"), row(CHOIR, TUESDAY, author="desk")),
        ("telegram", row(FIRE, MONDAY, author="Leeds"), row(CHOIR, MONDAY, author="Harbour")),
    ],
)
def test_one_id_for_two_records(home, tmp_path, folder, one, other):
    deliver(home, tmp_path / "a", **{folder: [one, other]})
    deliver(home, tmp_path / "b", **{folder: [other]})
    assert len(stored(home)) == 2
