"""Homes as releases wrote them open whole. build.py froze them, and they are never built again."""

import json
import os
import tarfile
from pathlib import Path

import pytest
import sqlalchemy as sa

from alignment_assets.events import corrections
from alignment_assets.events.keys import week_of
from alignment_assets.vectors.topics import topics_are_current
from eventalign.exports import TABLES, json_lines
from eventalign.maintenance import removal
from eventalign.maintenance.audit import audit
from eventalign.maintenance.backups.restore import restore
from eventalign.orchestration import runs
from eventalign.search.collections import list_documents
from eventalign.search.keywords import Keywords
from preprocessing_assets import batches
from preprocessing_assets.wash import iterator
from resources.mysql.database import parse_url
from resources.mysql.schema import T_Alias, T_Event, T_Event_Key, T_Picture
from tests.alignment_assets.stories import MINE
from tests.driving import command, events_by_id, only, write_batch
from tests.eventalign.maintenance.test_removal import traces
from tests.servers import new_database

FROZEN = sorted(Path(__file__).parent.glob("*.tar.xz"))
EXPORTS = ("sources", "bindings", "events", "entities", "rejects")


def thaw(archive, folder):
    with tarfile.open(archive) as content:
        content.extractall(folder)
    return json.loads((folder / "said.json").read_bytes())


@pytest.fixture(params=FROZEN, ids=lambda path: path.name)
def said(request, tmp_path):
    """What the release said of the home, which now lies at EVENTALIGN_HOME."""
    said = thaw(request.param, tmp_path)
    if (dump := tmp_path / "mysql.json").exists():
        url = os.environ["EVENTALIGN_DATABASE_URL"] = new_database(request.getfixturevalue("mysql"))
        with sa.create_engine(parse_url(url), poolclass=sa.NullPool).begin() as connection:
            for statement in ["SET foreign_key_checks=0", *json.loads(dump.read_bytes())]:
                connection.connection.cursor().execute(statement)
    return said


def exported(home, table):
    return [json.loads(line) for line in json_lines(TABLES[table][0](home.db))]


def assert_whole(home, said):
    """A later version may add fields. Two values change: `related`, and a warning that called a sound video damaged."""
    for table in EXPORTS:
        for old, new in zip(said[table], exported(home, table), strict=True):
            mended = {"warning": None} if "metadata_errors" in (old.get("warning") or "") else {}
            old.pop("related", None)  # it now has the other events of the story
            assert {name: new[name] for name in old} == old | mended
    assert audit(home).status == "passed"


def test_everything_is_there(said, make_home):
    home = make_home()
    assert_whole(home, said)
    assert json.loads(command("papers", "--json").stdout) == json.loads(said["papers"])
    assert iterator.take_next(home.db, home.settings).items() >= said["wash"].items()
    assert [(d.filename, d.status) for d in list_documents(home, "Notes")] == [("quokka-census.md", "ready")]
    assert len(Keywords(home, "quokkas").best(5, None)) == 1
    assert len(home.vectors.ids("passages")) >= len(said["sources"])
    assert home.db.all(sa.select(T_Alias.c.alias).filter_by(origin="user")) == [("瓦拉当",)]
    spans = sa.select(*T_Event.c["start", "end"], *T_Event_Key.c["first_week", "last_week"])
    spans = home.db.all(spans.join(T_Event_Key, T_Event_Key.c.event_id == T_Event.c.event_id))
    assert any(row.last_week for row in spans)
    assert [row[2:] for row in spans] == [
        (row.start and week_of(row.start), row.end and week_of(row.end)) for row in spans
    ]
    assert batches.find(home.db, "gone").state == "removed"
    with runs.open_round(home) as this_round:
        assert len(this_round.instance.get_runs()) == 4

    assert [corrections.undo(home.db, home.text_model, home.settings, None, "ann") for _ in range(2)] == [3, 2]
    at = events_by_id(home)
    assert at["post"] == at["reply"] == at["bridge-3"] == at["bridge-1"]


def test_a_backfill_doubles_nothing_and_brings_back_what_was_lost(said, make_home, tmp_path):
    home = make_home(image_model=str(tmp_path / "absent"))
    before = events_by_id(home)
    assert not topics_are_current(home.db)
    with runs.open_round(home) as this_round:
        for row in batches.in_state(home.db, "ingested"):
            assert only(this_round.backfill([row.batch], realign=True)).failure is None
        assert only(this_round.ingest([write_batch(tmp_path / "new", news=[MINE[1] | {"id": "new"}])])).failure is None
    old, new = (
        {row["source_id"]: row["tweet_topic"] for row in rows} for rows in (said["sources"], exported(home, "sources"))
    )
    assert sorted(new[source_id].partition("\n")[0] for source_id in new.keys() - old.keys()) == [
        "Choir wins a national prize",  # which the next batch's first row had replaced
        MINE[1]["title"],
    ]
    assert [new[source_id] for source_id in old if new[source_id] != old[source_id]] == [
        "Why the <script> tag is dangerous"
    ]
    assert sorted(Path(path).name for (path,) in home.db.all(sa.select(T_Picture.c.path))) == ["board.png", "game.mp4"]
    after = events_by_id(home)
    assert all(after[name] == before[name] for name in ("post", "reply", "chess-1", "bridge-1", "bridge-3", "mine-1"))
    assert after["new"] == before["mine-1"]
    assert topics_are_current(home.db)
    assert audit(home).status == "passed"

    home.settings.backup_dir.rename(tmp_path / "backups")
    removal.remove(home, "gone", purge=True)
    assert traces(home, ["wombleton", "q900002"]) == []


@pytest.mark.parametrize("archive", FROZEN, ids=lambda path: path.name)
def test_its_backup_restores(archive, make_home, tmp_path, monkeypatch):
    monkeypatch.setattr("eventalign.maintenance.reindex._embed_pictures", lambda home: None)  # it would fetch a model
    said = thaw(archive, tmp_path / "old")
    restore(tmp_path / "old/home/backups", tmp_path / "restored")
    assert_whole(make_home("restored"), said)
