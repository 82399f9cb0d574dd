import json

import pandas as pd
import pytest
import sqlalchemy as sa
from click.testing import CliRunner
from fastapi.testclient import TestClient

import eventalign
from eventalign.cli import cli
from eventalign.exports import TABLES
from eventalign.web.app import create_app
from resources.home import open_home
from resources.mysql.schema import T_Store
from resources.settings import load_settings


@pytest.fixture(scope="module")
def report(ingested):
    """The largest event, and a shortened copy of its core source."""
    home, _ = ingested
    event = home.events().nlargest(1, "size").iloc[0]
    core = home.sources().set_index("source_id").loc[event["core_id"]]
    return event["event_id"], core["tweet_topic"][:200], core["published_at"]


def test_tables_agree_with_what_ingest_returned(ingested):
    home, stored = ingested
    joined = stored.merge(home.bindings(), on="source_id")
    assert len(joined) == stored["source_id"].count()
    assert joined["event_id_x"].equals(joined["event_id_y"])
    assert home.table("rejects")["line"].max() == len(stored) - 1
    assert set(home.sources()["batch"]) == {stored.attrs["batch"]}
    assert str(home.events()["start"].dt.tz) == "UTC"
    assert all(list(home.table(name).columns) == list(table.fields) for name, table in TABLES.items())
    with pytest.raises(eventalign.UserError, match="The tables are sources"):
        home.table("event")


def test_a_mistyped_path_makes_no_home(tmp_path):
    with pytest.raises(eventalign.UserError, match="There is no home"):
        eventalign.open(tmp_path / "hoem").events()
    assert not list(tmp_path.iterdir())


def test_match_names_the_event_through_every_interface_and_stores_nothing(ingested, report, monkeypatch):
    (home, _), (event_id, text, time) = ingested, report
    with open_home(load_settings(home.path)) as stores:
        writes = stores.db.scalar(sa.select(T_Store.c.writes))
        assert home.match(text, time=time)["event_id"].tolist() == [event_id]
        with monkeypatch.context() as as_in_a_large_home:
            as_in_a_large_home.setattr("alignment_assets.events.recall.SMALL_HOME", 0)
            as_in_a_large_home.setattr("alignment_assets.events.recall.RECENT_SOURCES", 0)
            assert home.match(text, time=time)["event_id"].tolist() == [event_id]
        client = TestClient(create_app(stores), base_url="http://localhost")
        answer = client.get("/api/match", params={"text": text, "time": time.isoformat()}).json()
        arguments, variables = ["match", "--time", str(time), "-"], {"EVENTALIGN_HOME": str(home.path)}
        assert event_id in CliRunner(env=variables).invoke(cli, arguments, text.encode("utf-16")).stdout
        assert json.loads(CliRunner(env=variables).invoke(cli, [*arguments, "--json"], text).stdout) == answer
        assert [(one["event_id"], one["role"]) for one in answer] == [(event_id, "core")]
        assert client.get("/api/match", params={"text": text, "time": "soon"}).status_code == 400
        assert stores.db.scalar(sa.select(T_Store.c.writes)) == writes


def test_an_empty_home_matches_nothing():
    result = CliRunner().invoke(cli, ["match", "A crane fell across the harbour road."], catch_exceptions=False)
    assert result.stdout.startswith("It would join no event.")


@pytest.mark.parametrize("text", ["Astronomers in Chile have found a comet beyond Neptune.", "@ann lol good morning"])
def test_a_stranger_matches_nothing(ingested, report, text):
    found = ingested[0].match(text, time=report[2])
    assert found.empty and "event_id" in found


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (" ", {}, "no words"),
        ("A fire", {"time": "03/04/2024"}, "day or its month first"),
        ("A fire", {"source_type": "fax"}, "not a source type"),
        ("a" * 1_000_001, {"time": pd.NaT}, "longer than"),
    ],
    ids=["blank", "time", "type", "long"],
)
def test_match_names_mistakes(ingested, text, options, message):
    with pytest.raises(eventalign.UserError, match=message):
        ingested[0].match(text, **options)
