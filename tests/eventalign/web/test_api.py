"""The JSON API, against what the exports say."""

import csv
import io
import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from eventalign import event_filters
from eventalign.web.queries.timelines import Slot, _timeline
from preprocessing_assets import batches
from tests.driving import export, take_in, write_batch
from tests.eventalign.newsroom import FIRE, FLOOD, MARKUP


def items(client, path, **parameters):
    response = client.get(f"/api/{path}", params=parameters)
    assert response.status_code == 200, response.text
    return response.json()["items"]


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, "fire strike flood"),
        ({"order": "size"}, "flood fire strike"),
        ({"order": "growth"}, "fire strike"),
        ({"order": "growth", "until": "2024-03-10"}, "flood"),
        ({"min_size": 3, "place": "", "since": ""}, "fire flood"),
        ({"source_type": "website"}, "strike"),
        ({"batch": "wire <b>#1?"}, "fire strike flood"),
        ({"batch": "other"}, ""),
        ({"place": "hamburg"}, "fire"),
        ({"place": "中国"}, "strike"),
        ({"entity": "Nordkontor"}, "fire"),
        ({"place": "Hamburg", "source_type": "website"}, ""),
        ({"until": "2024-03-05"}, "flood"),
        ({"until": "2024-03-05T16:00"}, ""),  # 08:00 in UTC
        ({"since": "2024-03-20T06:00:00Z"}, "fire"),
    ],
)
@pytest.mark.parametrize("rare", [0, event_filters.RARE])  # each has its own query
def test_events_are_ordered_and_filtered(client, ids, parameters, expected, rare, monkeypatch):
    monkeypatch.setattr(event_filters, "RARE", rare)
    found = [event["event_id"] for event in items(client, "events", **parameters)]
    assert found == [ids[f"{story}0"][1] for story in expected.split()]


def test_size_and_totals_count_only_the_period(client):
    period = {"order": "size", "since": "2024-03-06"}
    assert [(e["size_in_period"], e["size"]) for e in items(client, "events", **period)] == [(3, 3), (2, 4), (2, 2)]
    assert "3 events</span><span>7 sources" in client.get("/", params=period).text
    assert "1 event</span><span>2 sources" in client.get("/?source_type=website").text


def test_growth_counts_the_last_day(client):
    assert [(event["growth"], event["size"]) for event in items(client, "events", order="growth")] == [(3, 3), (1, 2)]


def test_an_event_has_its_timeline_sources_and_pictures(client, ids):
    event = client.get(f"/api/events/{ids['flood0'][1]}").json()
    timeline = event["timeline"]
    assert (timeline["start"], timeline["step_seconds"]) == ("2024-03-05T08:00:00Z", 1800)
    assert [
        bar for bar, counts in enumerate(zip(timeline["core"], timeline["association"], strict=True)) if sum(counts)
    ] == [0, 3, 26, 36]
    members = items(client, f"events/{event['event_id']}/sources")
    assert [source["original_id"] for source in members] == [record["id"] for record in FLOOD]
    assert len(items(client, f"events/{event['event_id']}/sources", role="core")) == event["roles"]["core"] > 0

    (picture,) = event["pictures"]
    served = client.get(f"/api/pictures/{picture['picture_id']}").content
    assert Image.open(io.BytesIO(served)).format == "JPEG" and b"<script>" not in served


@settings(derandomize=True, max_examples=60)
@given(
    st.lists(st.integers(0, 10**7) | st.integers(0, 300), min_size=1, unique=True),
    st.sampled_from(["UTC", "Asia/Kathmandu", "America/New_York"]),
)
def test_a_timeline_holds_every_source_within_its_bars(tens_of_minutes, zone):
    first = datetime(1950, 1, 1, tzinfo=UTC)
    slots = [Slot(first + timedelta(minutes=10 * tens), 3, 1) for tens in sorted(tens_of_minutes)]
    timeline = _timeline(slots, 28, ZoneInfo(zone))
    assert (sum(timeline.core), sum(timeline.association)) == (len(slots), 2 * len(slots))
    assert len(timeline.core) <= 28 and timeline.core[0] and timeline.core[-1]


def test_pages_add_up_to_the_export(client, newsroom):
    found, offset = [], 0
    while offset is not None:
        page = client.get("/api/sources", params={"limit": 3, "offset": offset}).json()
        assert page["items"]
        found, offset = found + page["items"], page["next_offset"]
    assert [row["source_id"] for row in found] == [row["source_id"] for row in export(newsroom, "sources")]


def test_an_entity_has_the_sources_and_events_of_the_export(client, newsroom):
    (entity,) = items(client, "entities", name="hambur")
    (exported,) = [row for row in export(newsroom, "entities") if row["entity_key"] == entity["key"]]
    assert client.get(f"/api/entities/{entity['key']}").json()["sources"] == len(exported["source_ids"]) == 3
    assert (
        sorted(row["source_id"] for row in items(client, f"entities/{entity['key']}/sources")) == exported["source_ids"]
    )
    assert [row["event_id"] for row in items(client, f"entities/{entity['key']}/events")] == exported["event_ids"]
    assert items(client, "entities", name="%") == []


def test_search_comes_in_pages(client, ids):
    first = client.get("/api/search", params={"q": "Nordkontor warehouse", "limit": 2}).json()
    rest = items(client, "search", q="Nordkontor warehouse", limit=1, offset=first["next_offset"])
    assert {hit["source_id"] for hit in first["items"] + rest} == {ids[record["id"]][0] for record in FIRE}


def test_the_last_page_of_a_search_is_short(client, monkeypatch):
    for module in ("web.queries.search", "search.search", "search.query"):
        monkeypatch.setattr(f"eventalign.{module}.MAX_HITS", 3)
    last = client.get("/api/search", params={"q": "Nordkontor warehouse", "limit": 2, "offset": 2}).json()
    assert (len(last["items"]), last["next_offset"]) == (1, None)


def test_an_event_s_plot_follows_corrections(client, ids):
    def plotted():
        timeline = client.get(f"/api/events/{ids['flood0'][1]}").json()["timeline"]
        return sum(timeline["core"] + timeline["association"])

    assert plotted() == 4
    made = client.post("/api/corrections/move", json={"event_id": None, "source_ids": [ids["flood3"][0]]}).json()
    assert plotted() == 3
    client.post(f"/api/corrections/{made['correction']}/undo")
    assert plotted() == 4


def test_an_author_must_fit_the_history(client):
    assert client.post("/api/corrections/1/undo", json={"author": "a" * 101}).status_code == 422


def test_csv_holds_the_page_and_no_formula(client, ids):
    response = client.get(f"/api/events/{ids['fire0'][1]}/sources", params={"format": "csv", "limit": 2})
    rows = list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))
    assert [row["original_id"] for row in rows] == ["fire0", "fire1"]
    assert rows[0]["author"] == f"'{MARKUP}"


def test_corrections_reach_old_links_and_the_feed_and_can_be_undone(client, newsroom, ids):
    before, (flood, fire) = export(newsroom, "bindings"), (ids[name][1] for name in ("flood0", "fire0"))
    cursor = client.get("/api/changes").json()["cursor"]
    merge = client.post("/api/corrections/merge", json={"event_ids": [flood, fire], "author": "desk"}).json()
    assert client.get(f"/api/events/{fire}").json()["size"] == 7
    assert client.get(f"/events/{fire}").url.path == f"/events/{flood}"

    feed = client.get("/api/changes", params={"cursor": cursor}).json()
    assert {(c["event_id"], c["change"], c["merged_into"]) for c in feed["items"]} == {
        (fire, "merged", flood),
        (flood, "updated", None),
    }
    assert client.get("/api/changes", params={"cursor": cursor, "limit": 1}).json()["more"]
    assert client.get("/api/changes", params={"cursor": feed["cursor"]}).json() == feed | {"items": []}

    split = client.post("/api/corrections/split", json={"event_id": fire, "source_ids": [ids["fire1"][0]]}).json()
    assert [source["original_id"] for source in items(client, f"events/{split['event_id']}/sources")] == ["fire1"]
    move = client.post("/api/corrections/move", json={"event_id": None, "source_ids": [ids["flood3"][0]]}).json()
    assert client.get(f"/api/sources/{ids['flood3'][0]}").json()["event_id"] is None
    assert "Undo it first" in client.post(f"/api/corrections/{merge['correction']}/undo").json()["detail"]
    for made in (move, split, merge):
        assert client.post(f"/api/corrections/{made['correction']}/undo").status_code == 204
    assert export(newsroom, "bindings") == before


def test_batches_show_rejects_and_can_be_retried_and_removed(client, connect, newsroom, tmp_path):
    batch = take_in(newsroom, write_batch(tmp_path / "late", news=[FIRE[2] | {"id": "late"}, "{cut"]))
    assert [(reject["file"], reject["line"]) for reject in items(client, "batches/late/rejects")] == [
        ("news-a/records.bcp", 2)
    ]
    assert client.post("/api/batches/late/retry").status_code == 400
    batches.end_attempt(newsroom.db, batch, "failed", "The disk is full.")
    assert items(client, "batches")[0]["note"].startswith("The disk is full.")
    assert "/batches/late/retry" in client.get("/batches").text
    page = connect(newsroom, "http://127.0.0.1:3000").get("/batches/late").text
    run = f"http://127.0.0.1:3000/runs/{client.get('/api/batches/late').json()['run_id']}"
    assert "data-refresh" in page and f'href="{run}"' in page and 'href="/?batch=late">1 event<' in page
    assert "/batches/late/dismiss" not in client.post("/batches/late/dismiss").text
    assert client.get("/api/batches/late").json()["state"] == "dismissed"
    assert client.post("/api/batches/late/retry").json()["state"] == "copied"
    assert client.delete("/api/batches/late").status_code == 204
    assert items(client, "sources", batch="late") == []


def test_documents_are_uploaded_listed_and_deleted(home, connect):
    client = connect(home)
    assert client.post("/api/collections", json={"name": "案卷 #1?"}).status_code == 201
    path = "collections/案卷 %231%3F"
    document = client.post(f"/api/{path}/documents", files={"file": ("../../notes.md", b"# Notes")}).json()
    assert (document["filename"], document["status"]) == ("notes.md", "pending")
    assert items(client, f"{path}/documents") == [document]
    assert client.post(f"/api/{path}/documents", files={"file": ("run.exe", b"MZ")}).status_code == 400
    assert client.delete(f"/api/documents/{document['document_id']}").status_code == 204
    assert client.get(f"/api/documents/{document['document_id']}").status_code == 404
    assert client.delete(f"/api/{path}").status_code == 204
    assert items(client, "collections") == []


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("events/none", 404, "no event none"),
        ("sources/none", 404, "no source none"),
        ("entities/none", 404, "no entity none"),
        ("batches/none/rejects", 404, "no batch named none"),
        ("pictures/99", 404, "no picture 99"),
        ("pictures/" + "9" * 30, 422, "picture_id"),
        ("events?limit=5000", 422, "limit"),
        ("events?since=yesterday", 422, "since"),
        ("events?until=9999-12-31", 422, "until"),
        ("events?place=%00", 400, "NUL"),
        ("search?q=fire&offset=5000", 400, "1,000"),
    ],
)
def test_a_bad_request_is_told_the_cause(client, path, status, cause):
    response = client.get(f"/api/{path}")
    assert response.status_code == status and cause in response.json()["detail"]


def test_every_list_in_openapi_answers_as_csv(client, ids):
    client.post("/api/collections", json={"name": "empty"})
    batch = items(client, "batches")[0]["batch"].replace("#", "%23").replace("?", "%3F")
    names = {"event_id": ids["fire0"][1], "key": "Q183", "batch": batch, "name": "empty"}
    lists = [
        path
        for path, methods in client.get("/api/openapi.json").json()["paths"].items()
        if "{story_id}" not in path
        and any(parameter["name"] == "offset" for parameter in methods.get("get", {}).get("parameters", ()))
    ]
    assert len(lists) >= 12
    for path in lists:
        response = client.get(path.format(**names), params={"format": "csv", "q": "fire"})
        assert response.headers["content-type"].startswith("text/csv"), path
    client.delete("/api/collections/empty")


def test_openapi_describes_every_parameter_and_every_field_of_a_body(client):
    schema = client.get("/api/openapi.json").json()
    described = {}
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            described |= {(path, each["name"]): each.get("description") for each in operation.get("parameters", ())}
            for name in re.findall(r"schemas/([\w-]+)", str(operation.get("requestBody"))):
                fields = schema["components"]["schemas"][name]["properties"]
                described |= {(path, field): about.get("description") for field, about in fields.items()}
    assert len(described) > 80
    assert [parameter for parameter, description in described.items() if not description] == []


def test_csv_has_whole_texts_and_times_in_the_home_s_zone(client, ids, monkeypatch):
    monkeypatch.setattr("eventalign.web.queries.sources.PREVIEW", 10)
    response = client.get(f"/api/events/{ids['flood0'][1]}/sources", params={"format": "csv"})
    first = next(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))
    assert first["text"] == client.get(f"/api/sources/{ids['flood0'][0]}").json()["text"]
    assert first["published_at"] == "2024-03-05T16:00:00+08:00"


def test_the_csv_of_batches_adds_columns_only_at_the_end(client):
    header = client.get("/api/batches", params={"format": "csv"}).content.decode("utf-8-sig").splitlines()[0]
    assert header.startswith("batch,state,note,changed_at,revisions,read,new,updated,duplicates,rejects,")
