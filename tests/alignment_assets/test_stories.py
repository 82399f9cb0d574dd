"""Stories, as events arrive and as people correct them."""

import json
import random

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from alignment_assets.events import corrections as of_events
from alignment_assets.matching.items import Item
from alignment_assets.stories import corrections, recall
from alignment_assets.stories.exports import resolve_story, stories
from alignment_assets.stories.grouping import without_boilerplate
from alignment_assets.stories.updating import update_stories
from eventalign.cli import cli
from eventalign.maintenance.removal import remove
from resources.errors import UserError
from resources.mysql.story_schema import T_Story_Bind, T_Story_Cursor, T_Story_Key
from tests.alignment_assets.stories import BRIDGE, CHESS, MINE
from tests.driving import events_by_id, take_in, write_batch


def later(id_, day, title, text):
    return {"id": id_, "title": title, "text": text, "published_at": f"{day}T09:00:00Z"}


INQUIRY = later(
    "inquiry",
    "2024-07-16",
    "Inquiry blames worn rudder for Porto footbridge crash",
    "Investigators found that Transdouro had put off repairs to the rudder of the barge that hit the Ribeira "
    "footbridge in Porto in May. Mayor Ines Valadao said that the city would sue the company.",
)
FINE = later(
    "fine",
    "2025-01-21",
    "Court fines Transdouro two million euros",
    "A court in Porto ordered Transdouro to pay two million euros for the damage that its barge did to the Ribeira "
    "footbridge. Ines Valadao welcomed the ruling, against which the company will appeal.",
)
OTHER_BRIDGE = later(
    "other",
    "2024-08-02",
    "Barge strikes footbridge in Ghent, two injured",
    "A sand barge struck the Sint-Lievens footbridge in Ghent, Belgium, on Friday, injuring two people. Alderman Wout "
    "Claerhout closed the bridge while engineers inspect it. The barge belongs to Scheldevaart.",
)


def timelines(home):
    """Each story's events, each named by its first record."""
    names = {event_id: name for name, event_id in sorted(events_by_id(home).items(), reverse=True)}
    return {story["story_id"]: [names[event_id] for event_id in story["event_ids"]] for story in stories(home.db)}


@pytest.fixture
def told(home, tmp_path):
    """A home with one story of two events and three events that stand alone, and each record's event."""
    take_in(home, write_batch(tmp_path / "first", news=[*BRIDGE, *MINE, *CHESS, INQUIRY, OTHER_BRIDGE]))
    return events_by_id(home)


def test_a_story_keeps_its_id_as_it_grows_and_loses_events(any_home, tmp_path, monkeypatch):
    monkeypatch.setattr(recall, "RECENT_EVENTS", 0)  # as when much has happened since
    monkeypatch.setattr(recall, "MAX_RECALLED", 0)
    take_in(any_home, write_batch(tmp_path / "crash", news=[*BRIDGE, *MINE, *CHESS]))
    assert timelines(any_home) == {}
    take_in(any_home, write_batch(tmp_path / "inquiry", news=[INQUIRY, OTHER_BRIDGE]))
    ((story_id, events),) = timelines(any_home).items()
    assert events == ["bridge-1", "inquiry"]
    take_in(any_home, write_batch(tmp_path / "fine", news=[FINE]))
    assert timelines(any_home) == {story_id: ["bridge-1", "inquiry", "fine"]}
    assert update_stories(any_home.db, any_home.text_model) == 0

    remove(any_home, "crash", purge=False)
    assert timelines(any_home) == {story_id: ["inquiry", "fine"]}
    remove(any_home, "fine", purge=False)
    assert timelines(any_home) == {}
    assert not any_home.db.all(sa.select(T_Story_Key))


def test_a_home_from_before_stories_gets_them(home, told):
    before = timelines(home)
    with home.db.write() as connection:
        for table in (T_Story_Bind, T_Story_Key, T_Story_Cursor):
            connection.execute(table.delete())
    assert update_stories(home.db, home.text_model) == 5
    assert timelines(home) == before != {}


def test_what_a_person_decided_outlasts_batches_and_merges(home, told, tmp_path):
    db, model = home.db, home.text_model
    ((story_id, _),) = timelines(home).items()
    corrections.add_event(db, model, story_id, told["chess-1"], "ada")
    corrections.remove_event(db, model, told["inquiry"], "ada")
    take_in(home, write_batch(tmp_path / "fine", news=[FINE]))
    assert timelines(home) == {story_id: ["bridge-1", "chess-1", "fine"]}

    of_events.merge(db, model, [told["mine-1"], told["chess-1"]], "ada")
    assert told["mine-1"] in next(stories(db))["event_ids"]
    with pytest.raises(UserError, match="Correction 2 builds on 1"):
        corrections.undo(db, model, 1)
    with pytest.raises(UserError, match="is not in that story"):
        corrections.remove_event(db, model, told["bridge-1"], "ada", "s0")


@pytest.mark.parametrize(("target", "other"), [("bridge-1", "mine-1"), ("other", "other")])
def test_an_undone_merge_leaves_what_a_person_decided(home, told, target, other):
    db, model = home.db, home.text_model
    at_first = sorted(timelines(home).values())
    corrections.add_event(db, model, told[target], told["chess-1"], "ada")
    decided = sorted(timelines(home).values())
    of_events.merge(db, model, [told[other], told["chess-1"]], "ada")
    of_events.undo(db, model, home.settings, None, "ada")
    assert sorted(timelines(home).values()) == decided

    of_events.merge(db, model, [told["mine-1"], told["chess-1"]], "ada")
    corrections.undo(db, model, None)
    assert sorted(timelines(home).values()) == at_first


def test_undoing_any_corrections_restores_the_stories(home, told):
    db, model, rng = home.db, home.text_model, random.Random(0)
    events = sorted(set(told.values()))
    history = [timelines(home)]
    for _ in range(25):
        first, second = rng.sample(events, 2)
        try:
            if rng.random() < 0.6:
                corrections.add_event(db, model, first, second, "ada")
            else:
                corrections.remove_event(db, model, first, "ada")
        except UserError:
            assert timelines(home) == history[-1]
        else:
            history.append(timelines(home))
            assert history[-1] != history[-2]
            assert all(len(story) > 1 for story in history[-1].values())
    assert len(history) > 10
    for expected in reversed(history[:-1]):
        corrections.undo(db, model, None)
        assert timelines(home) == expected


def test_the_id_of_a_merged_story_leads_to_its_successor(home, tmp_path, monkeypatch):
    take_in(home, write_batch(tmp_path / "first", news=[*BRIDGE, INQUIRY]))
    ((first, _),) = timelines(home).items()
    appeal = later(
        "appeal",
        "2025-06-03",
        "Judges reject appeal by Transdouro",
        "The Porto appeal court upheld the fine on Transdouro over the barge that damaged the Ribeira footbridge.",
    )
    with monkeypatch.context() as forgetful:
        forgetful.setattr(recall, "MAX_RECALLED", -4)  # which leaves no room for any
        take_in(home, write_batch(tmp_path / "second", news=[FINE, appeal]))
    (second,) = timelines(home).keys() - {first}
    reopening = later(
        "reopening",
        "2025-09-09",
        "Ribeira footbridge reopens",
        "Ines Valadao reopened Porto's Ribeira footbridge, whose repair was paid for by the barge owner Transdouro.",
    )
    take_in(home, write_batch(tmp_path / "third", news=[reopening]))
    ((kept, events),) = timelines(home).items()
    assert events == ["bridge-1", "inquiry", "fine", "appeal", "reopening"]
    with home.db.read() as connection:
        assert resolve_story(connection, first) == resolve_story(connection, second) == kept


def test_the_commands_show_and_correct_a_story(home, told):
    def run(*args):
        return CliRunner().invoke(cli, ["stories", *args], catch_exceptions=False).stdout

    (story,) = json.loads(run("list", "--json"))
    assert (story["size"], story["start"][:10], story["end"][:10]) == (4, "2024-05-06", "2024-07-16")
    assert "stories undo 1" in run("add", story["story_id"], told["other"])
    assert OTHER_BRIDGE["title"] in run("show", story["story_id"]).splitlines()[-1]
    run("undo")
    run("remove", told["inquiry"])
    assert story["story_id"] not in run("list")


def test_a_phrase_that_three_events_share_is_no_evidence():
    banner = "sign using account submitting registration"
    texts = [f"flood {banner} carlisle", f"{banner} fire hamburg", f"strike {banner}", "sign using account quake"]
    outlines = [Item("", "news", None, None, None, [], "", "en", "report", [], [], [], text) for text in texts]
    assert [one.words for one in without_boilerplate(outlines)] == [
        "flood carlisle",
        "fire hamburg",
        "strike",
        texts[3],
    ]
