import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
import sqlalchemy as sa

from alignment_assets.fingerprint.aliases import wikidata
from alignment_assets.fingerprint.model import Alias
from eventalign.maintenance.audit import audit
from eventalign.maintenance.withdrawal import remove_batch
from eventalign.orchestration import runs
from eventalign.status import batch_statuses
from resources.errors import UnavailableError, UserError
from resources.mysql.schema import T_Alias
from resources.settings import Settings
from tests.driving import export, only, write_batch

# Invented items: id -> name, a telling property, articles.
ITEMS = {
    "Q901": ("Ann Quill", "P569", 12),
    "Q902": ("Ann Quill Museum", "P625", 90),
    "Q903": ("Tern", "P625", 9),
    "Q904": ("Tern", "P625", 6),
    "Q905": ("Tern", "P159", 3),
    "Q906": ("Old Pier", "P625", 3),
    **{f"Q{1000 + n}": (f"Dock {n:02}", "P625", 1) for n in range(60)},
}
MERGED = {"Q906": "Q907"}


def answer(query):
    if query["action"] == "wbsearchentities":
        hits = [(qid, name) for qid, (name, _, _) in ITEMS.items() if name.startswith(query["search"])]
        return {"search": [{"id": qid, "match": {"text": name}} for qid, name in hits]}
    return {"entities": {qid: item(qid, query["languages"].split("|")) for qid in query["ids"].split("|")}}


def item(qid, languages):
    name, telling, articles = ITEMS[qid]
    return {
        "id": MERGED.get(qid, qid),
        "labels": {"mul": {"value": name.upper()}} if "mul" in languages else {},
        "claims": {telling: []},
        "sitelinks": {f"wiki{n}": {} for n in range(articles)},
    }


@pytest.fixture
def mock(tmp_path, monkeypatch):
    state = SimpleNamespace(queries=[], agents=[], faults=[], waits=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.queries.append(dict(parse_qsl(urlsplit(self.path).query)))
            state.agents.append(self.headers["User-Agent"])
            status, body = state.faults.pop(0) if state.faults else (200, answer(state.queries[-1]))
            self.send_response(status)
            self.send_header("Retry-After", "7")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setattr(wikidata, "time", SimpleNamespace(sleep=state.waits.append))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/w/api.php"
        state.settings = Settings(home=tmp_path, wikidata_url=url, wikidata_contact="ops@harbour.example")
        yield state
        server.shutdown()


def test_nothing_is_sent_without_a_contact(mock):
    assert (
        wikidata.look_up([("Ann Quill", "person")], mock.settings.model_copy(update={"wikidata_contact": None})) == {}
    )
    assert not mock.queries


def test_only_a_clear_match_of_the_right_kind_counts(mock):
    asked = [("Ann Quill", "name"), ("Tern", "city"), ("Old Pier", "place"), ("Dock 01", "person"), ("Nobody", "name")]
    assert wikidata.look_up(asked, mock.settings) == {
        "Ann Quill": Alias("Ann Quill", "Q901", "ANN QUILL", "person"),
        "Tern": None,
        "Old Pier": Alias("Old Pier", "Q907", "OLD PIER", "place"),
        "Dock 01": None,
        "Nobody": None,
    }
    assert wikidata.look_up([("Tern", "organisation")], mock.settings)["Tern"].qid == "Q905"


def test_requests_keep_to_the_rules(mock):
    assert all(wikidata.look_up([(f"Dock {n:02}", "place") for n in range(60)], mock.settings).values())
    assert [query["ids"].count("Q") for query in mock.queries if "ids" in query] == [50, 10]
    assert all(query["maxlag"] == "5" for query in mock.queries)
    assert all("ops@harbour.example" in agent for agent in mock.agents)
    assert len(mock.waits) == len(mock.queries) and min(mock.waits) >= 60 / 200


@pytest.mark.parametrize("fault", [(200, {"error": {"code": "maxlag"}}), (429, {}), (503, {})])
def test_a_busy_server_is_waited_for_and_then_given_up(mock, fault):
    mock.faults = [fault]
    assert wikidata.look_up([("Ann Quill", "person")], mock.settings)["Ann Quill"].qid == "Q901"
    assert 7 in mock.waits
    mock.faults = [fault] * wikidata.ATTEMPTS
    with pytest.raises(UnavailableError, match="busy"):
        wikidata.look_up([("Ann Quill", "person")], mock.settings)


@pytest.mark.parametrize(
    ("fault", "error"),
    [((403, {}), UserError), ((200, {"error": {"code": "internal"}}), UnavailableError), ((200, []), UnavailableError)],
)
def test_a_failure_is_never_taken_for_an_unknown_name(mock, fault, error):
    mock.faults = [fault]
    with pytest.raises(error):
        wikidata.look_up([("Ann Quill", "person")], mock.settings)


@pytest.mark.parametrize(
    ("fault", "later"),
    [((200, {"error": {"code": "maxlag"}}), "batch"), ((403, {}), "backfill")],
    ids=["lag", "refusal"],
)
def test_a_batch_is_ingested_without_wikidata_and_its_names_are_asked_later(mock, make_home, tmp_path, fault, later):
    home = make_home(wikidata_url=mock.settings.wikidata_url, wikidata_contact="ops@harbour.example")
    news = {"id": "a", "title": "New pier opens", "text": "The mayor, Ann Quill, opened the pier. Ann Quill spoke."}
    mock.faults = [fault] * 100
    with runs.open_round(home) as this_round:
        assert only(this_round.ingest([write_batch(tmp_path / "first", news=[news])])).failure is None
        assert len(mock.queries) <= wikidata.ATTEMPTS
        assert "1 sources wait for Wikidata" in batch_statuses(home)["first"].note
        assert [entity["qid"] for entity in export(home, "entities")] == [None]
        mock.faults = []
        if later == "batch":
            only(this_round.ingest([write_batch(tmp_path / "second", news=[{"id": "b", "title": "Rates rise again"}])]))
        else:
            only(this_round.backfill(["first"]))
    assert [entity["qid"] for entity in export(home, "entities")] == ["Q901"]
    assert "ANN QUILL" in str([event["entities"] for event in export(home, "events")])
    assert "Wikidata" not in batch_statuses(home)["first"].note
    assert audit(home).status == "passed"

    remove_batch(home, "first")
    assert home.db.all(sa.select(T_Alias)) == []
