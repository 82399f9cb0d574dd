"""People's merges, splits and moves."""

import os
import shutil

import pytest

from alignment_assets.events import corrections
from alignment_assets.events.exports import resolve_event
from eventalign.maintenance.audit import audit
from eventalign.orchestration import runs
from resources.errors import UserError
from resources.home import open_home
from resources.settings import load_settings
from tests.alignment_assets.stories import BRIDGE, BRIDGE_POST, CHESS, MINE, post
from tests.driving import events_by_id, export, take_in, write_batch
from tests.servers import new_database


def fill(home, tmp_path):
    thread = [BRIDGE_POST, post("reply", 6, "oh no", in_reply_to_status_id_str="post")]
    take_in(home, write_batch(tmp_path / "first", news=BRIDGE + MINE + CHESS, twitter=thread))


@pytest.fixture
def home(request, make_home, tmp_path, tmp_path_factory):
    """A filled home. On SQLite, which is the default, it is a copy of one that is filled once."""
    if getattr(request, "param", "sqlite") == "mysql":
        os.environ["EVENTALIGN_DATABASE_URL"] = new_database(request.getfixturevalue("mysql"))
        fill(filled := make_home(), tmp_path)
        return filled
    template = tmp_path_factory.getbasetemp() / "home to correct"
    if not template.exists():
        with open_home(load_settings(tmp_path / "template")) as filled:
            fill(filled, tmp_path)
        (tmp_path / "template").rename(template)
    shutil.copytree(template, tmp_path / "home")
    return make_home()


CORRECTIONS = {
    "merge": lambda home, at: corrections.merge(home.db, home.text_model, [at["mine-1"], at["chess-1"]], "ann"),
    "split": lambda home, at: corrections.split(home.db, home.text_model, at["post"], ["post", "bridge-2"], "ann"),
    "move": lambda home, at: corrections.move(home.db, home.text_model, ["post"], at["chess-1"], "ann"),
    "unbind": lambda home, _: corrections.move(home.db, home.text_model, ["post"], None, "ann"),
}
MOVED = {"merge": {"chess-1", "chess-2"}, "split": {"post", "reply", "bridge-2"}}


@pytest.mark.parametrize("kind", CORRECTIONS)
def test_no_later_run_overrides_a_correction(home, tmp_path, kind):
    before = events_by_id(home)
    _, target = CORRECTIONS[kind](home, before)
    expected = before | dict.fromkeys(MOVED.get(kind, {"post", "reply"}), target)
    assert events_by_id(home) == expected != before

    edited = BRIDGE_POST | {"text": BRIDGE_POST["text"] + " now"}
    take_in(home, write_batch(tmp_path / "later", news=[MINE[0] | {"id": "new"}], twitter=[edited]))
    runs.backfill(home, ["first"], realign=True)
    assert events_by_id(home) == expected | {"new": before["mine-1"]}
    assert audit(home).status == "passed"


@pytest.mark.parametrize("home", ["sqlite", "mysql"], indirect=True)
def test_undo_restores_bindings_and_ids(home):
    before = events_by_id(home)
    bindings = export(home, "bindings")
    for correct in CORRECTIONS.values():
        number, _ = correct(home, before)
        assert corrections.undo(home.db, home.text_model, home.settings, None, "ann") == number
        assert export(home, "bindings") == bindings
        assert {event["event_id"] for event in export(home, "events")} == set(before.values())
    assert audit(home).status == "passed"


def test_mistakes_are_refused(home):
    at = events_by_id(home)
    first, _ = CORRECTIONS["merge"](home, at)
    with home.db.read() as connection:
        assert resolve_event(connection, at["chess-1"]).event_id == at["mine-1"]
    CORRECTIONS["move"](home, at)
    for attempt, message in [
        (lambda: corrections.undo(home.db, home.text_model, home.settings, first, "ann"), "Undo it first"),
        (lambda: corrections.undo(home.db, home.text_model, home.settings, 99, "ann"), "no correction 99"),
        (
            lambda: corrections.merge(home.db, home.text_model, [at["mine-1"], at["chess-1"]], "ann"),
            "two different events",
        ),
        (lambda: corrections.split(home.db, home.text_model, at["mine-1"], ["bridge-1"], "ann"), "is not in the event"),
        (
            lambda: corrections.split(home.db, home.text_model, at["bridge-1"], [r["id"] for r in BRIDGE], "ann"),
            "leave at least one",
        ),
        (lambda: corrections.move(home.db, home.text_model, ["nobody"], None, "ann"), "no aligned source"),
    ]:
        with pytest.raises(UserError, match=message):
            attempt()


def test_replies_follow_a_source_each_time_that_it_moves(home):
    at = events_by_id(home)
    for target in (at["chess-1"], None, at["mine-1"]):
        corrections.move(home.db, home.text_model, ["post"], target, "ann")
        assert events_by_id(home)["reply"] == target
    with pytest.raises(UserError, match="no event"):  # as from a shell variable that is not set
        corrections.move(home.db, home.text_model, ["post"], "", "ann")
    corrections.move(home.db, home.text_model, ["reply"], at["chess-1"], "ann")
    corrections.move(home.db, home.text_model, ["post"], at["bridge-1"], "ann")
    assert events_by_id(home)["reply"] == at["chess-1"]


def test_undo_takes_back_the_replies_that_came_since(home, tmp_path):
    before = events_by_id(home)
    CORRECTIONS["move"](home, before)
    take_in(home, write_batch(tmp_path / "later", twitter=[post("late", 7, "sad", in_reply_to_status_id_str="reply")]))
    assert events_by_id(home)["late"] == before["chess-1"]
    corrections.undo(home.db, home.text_model, home.settings, None, "ann")
    assert events_by_id(home) == before | {"late": before["post"]}


def like(record, count):
    return [record | {"id": f"like-{record['id']}-{n}", "text": f"{record['text']} Update {n}."} for n in range(count)]


@pytest.mark.parametrize(
    ("home", "kind"),
    [
        *(("sqlite", kind) for kind in ("move", "move all", "split", "unbind all")),
        *(("mysql", kind) for kind in ("merge", "unbind")),
    ],
    indirect=["home"],
)
def test_undo_aligns_the_sources_that_came_since_again(home, tmp_path, kind):
    before = events_by_id(home)
    correct = CORRECTIONS | {
        "move": lambda home, at: corrections.move(home.db, home.text_model, ["chess-1"], at["mine-1"], "ann"),
        "unbind all": lambda home, _: corrections.move(home.db, home.text_model, ["chess-1", "chess-2"], None, "ann"),
        "move all": lambda home, at: corrections.move(
            home.db, home.text_model, ["chess-1", "chess-2"], at["mine-1"], "ann"
        ),
    }
    correct[kind](home, before)
    # So many that they would outvote the older sources on which event keeps an id.
    later = [*like(CHESS[0], 5), *like(MINE[0], 1), *like(BRIDGE[1], 4)]
    reply = post("late", 7, "sad", in_reply_to_status_id_str="reply")
    take_in(home, write_batch(tmp_path / "later", news=later, twitter=[reply]))
    expected = before | {r["id"]: before[r["id"][5:-2]] for r in later} | {"late": before["post"]}
    misled = [name for name, event in events_by_id(home).items() if name not in before and event != expected[name]]
    assert misled or kind == "move"  # there they find the report that stayed behind
    corrections.undo(home.db, home.text_model, home.settings, None, "ann")
    if kind == "unbind all":  # the later sources founded a larger event, whose id the merged one takes
        with home.db.read() as connection:
            expected = {name: resolve_event(connection, event).event_id for name, event in expected.items()}
    assert events_by_id(home) == expected
    assert {event["event_id"] for event in export(home, "events")} == set(expected.values())
    assert len(set(expected.values())) == len(set(before.values()))
    assert audit(home).status == "passed"
