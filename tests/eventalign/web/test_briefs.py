"""Briefs, maps, stories and downloads, in the pages and the API."""

import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import Point, Polygon

from alignment_assets.briefs.storage.reading import read_brief
from eventalign.web.maps import lay_out
from eventalign.web.queries.overviews import Scene
from tests.driving import export
from tests.eventalign.web.conftest import double_click

ZH = {"Accept-Language": "zh"}


def text_of(page):
    assert page.status_code == 200, page.text
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", page.text)).split())


def undo_forms(page):
    return re.findall(r'action="(/corrections/[\w/]+/undo)"', page.text)


def test_an_event_reads_as_a_brief_whose_statements_link_to_their_sources(client, ids):
    source, event_id = ids["fire0"]
    event, page = client.get(f"/api/events/{event_id}").json(), client.get(f"/events/{event_id}")
    assert (event["place"], event["place_zh"], round(event["latitude"])) == ("Hamburg", "汉堡", 54)
    assert event["coverage"]["first"]["source_id"] == source
    brief = page.text[: page.text.index('class="members"')]
    assert event["summary_en"] and [toll["harm"] for toll in event["tolls"]] == ["injured"]
    for cited in (source, event["cited"]["place"], *(each["source"]["source_id"] for each in event["summary_en"])):
        assert f'href="/sources/{cited}"' in brief
    assert "Injured 2 " in text_of(page) and "Hamburg · Germany" in text_of(page)
    chinese = text_of(client.get(f"/events/{event_id}", headers=ZH))
    assert "受伤 2 " in chinese and "汉堡 · 德国" in chinese and "英文来源的说法" in chinese


def test_figures_that_disagree_are_all_shown(client, ids, monkeypatch):
    def disputed(connection, event):
        brief = read_brief(connection, event)
        (toll,) = brief.tolls
        figures = [*toll.figures, replace(toll.figures[0], value=1500, bound="at least")]
        return replace(brief, tolls=[replace(toll, figures=figures, disputed=True)])

    monkeypatch.setattr("eventalign.web.queries.events.read_brief", disputed)
    assert "Injured 2 / at least 1,500 Sources disagree" in text_of(client.get(f"/events/{ids['fire0'][1]}"))


def test_a_title_is_set_for_the_readers_of_its_language_and_undone(client, ids):
    url = f"/events/{ids['fire0'][1]}"
    before = client.get(f"/api{url}").json()["title_zh"]
    client.post(f"{url}/title", data={"title": "汉堡<仓库>大火"})
    assert "汉堡&lt;仓库&gt;大火</h1>" in client.get(url, headers=ZH).text
    assert "汉堡&lt;仓库&gt;大火</h1>" not in client.get(url).text
    assert "Title set · Chinese" in text_of(client.get("/corrections"))
    assert client.put(f"/api{url}/title", json={"title": "Port fire"}).json()["title_en"] == "Port fire"
    client.post(f"{url}/title/clear", data={"language": "zh"})
    assert [client.get(f"/api{url}").json()[field] for field in ("title_en", "title_zh")] == ["Port fire", before]
    assert client.delete(f"/api{url}/title").status_code == 204
    assert "Title set" not in text_of(client.get("/corrections"))


def test_the_map_follows_the_filters_and_a_key_is_shown_by_its_name(client, ids):
    def markers(url):
        return set(re.findall(r'<a href="/events/(\w+)">\s*<title>', client.get(url).text))

    assert markers("/") >= {ids["fire0"][1], ids["strike0"][1]}
    assert markers("/?place=Q183") == {ids["fire0"][1]} and markers("/?language=zh") == {ids["strike0"][1]}
    assert "地点: 德国 ×" in text_of(client.get("/?place=Q183", headers=ZH))


def test_an_unknown_place_says_so_and_suggests(client):
    page = client.get("/?place=Hamburk&min_size=2")
    assert "No place is known as “Hamburk”" in text_of(page) and "/?place=Hamburg&amp;min_size=2" in page.text
    assert "Did you mean Hamburg" in client.get("/api/events?place=Hamburk").json()["detail"]


def scene(latitude, longitude):
    return Scene("key", "Name", None, latitude, longitude, "event", 1)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.builds(scene, st.floats(-90, 90), st.floats(-180, 180)), min_size=1, max_size=4))
def test_every_place_is_within_its_map(scenes):
    markers = lay_out(scenes, 340, 190, str).markers
    assert len(markers) == len(scenes) and all(0 <= at.x <= 340 and 0 <= at.y <= 190 for at in markers)


@pytest.mark.parametrize(("place", "on_land"), [((55.8, 37.6), True), ((56, 3), False), ((66.5, -178), True)])
def test_land_is_drawn_where_it_lies(place, on_land):
    drawn = lay_out([scene(*place)], 340, 190, str)
    steps = (np.array(re.findall(r"-?\d+", ring), dtype=int).reshape(-1, 2) for ring in drawn.land.split("z")[:-1])
    assert any(Polygon(ring.cumsum(axis=0)).contains(Point(170, 95)) for ring in steps) == on_land


def test_a_story_is_made_read_as_a_timeline_changed_and_undone(client, newsroom, ids):
    flood, strike, fire = (ids[f"{name}0"][1] for name in ("flood", "strike", "fire"))
    url = double_click(client, f"/events/{fire}/story", {"other": f"http://localhost/events/{flood}"}).url.path
    page = double_click(client, f"{url}/add", {"other": strike})
    assert re.findall(r'<h3 dir="auto"><a href="/events/(\w+)', page.text) == [flood, strike, fire]
    (story,) = client.get("/api/stories").json()["items"]
    assert story["event_ids"] == export(newsroom, "stories")[0]["event_ids"] == [flood, strike, fire]
    assert [event["event_id"] for event in client.get(f"/api/events/{strike}").json()["related"]] == [flood, fire]
    for linking in ("/stories", f"/events/{strike}", "/corrections"):
        assert f'href="{url}"' in client.get(linking, headers=ZH).text
    assert client.get(f"/api{url}/report").text.count("\n## ") >= 3
    assert "Nordkontor" in client.get(f"/api{url}/events?format=csv").text

    page = double_click(client, f"{url}/remove", {"event_id": flood})
    assert client.get(f"/api/events/{flood}").json()["story_id"] is None
    assert len(undo_forms(page)) == 3
    for form in undo_forms(page):
        double_click(client, form)
    assert client.get("/api/stories").json()["items"] == []


def test_stories_are_corrected_through_the_api(client, ids):
    flood, fire = ids["flood0"][1], ids["fire0"][1]
    added = client.post("/api/corrections/stories/add", json={"to": flood, "event_id": fire}).json()
    assert client.get(f"/api/stories/{added['story_id']}").json()["size"] == 7
    removed = client.post("/api/corrections/stories/remove", json={"event_id": fire}).json()
    assert client.get(f"/api/stories/{added['story_id']}").status_code == 404
    for made in (removed, added):
        assert client.post(f"/api/corrections/stories/{made['correction']}/undo").status_code == 204


def test_the_history_says_what_moved_and_between_which_events(client, ids):
    (source, fire), flood = ids["fire2"], ids["flood0"][1]
    made = client.post("/api/corrections/move", json={"event_id": flood, "source_ids": [source]}).json()
    last = client.get("/api/corrections").json()["items"][0]
    links = [*last["changed"], *last["origins"], last["target"]]
    assert [link["path"] for link in links] == [f"/sources/{source}", f"/events/{fire}", f"/events/{flood}"]
    page = text_of(client.get("/corrections"))
    assert "move · 1 source" in page and "What Officials say a fire destroyed" in page
    client.post(f"/api/corrections/{made['correction']}/undo")


def test_geojson_and_reports_are_downloads(client, ids):
    (feature,) = client.get("/api/exports/events?format=geojson&place=Germany&since=").json()["features"]
    assert (feature["id"], [round(n) for n in feature["geometry"]["coordinates"]]) == (ids["fire0"][1], [10, 54])
    report = client.get(f"/api/events/{ids['fire0'][1]}/report?format=html&language=zh")
    assert report.headers["content-disposition"].startswith("attachment") and "汉堡" in report.text
    assert client.get("/api/exports/none").status_code == 404
    assert client.get("/api/exports/events?place=Nowhereland").status_code == 400


def test_entities_are_merged_parted_and_each_is_undone(client, newsroom):
    def names():
        return {row["name"] for row in export(newsroom, "entities")}

    before = names()
    ((kept,), (other,)) = (client.get(f"/api/entities?name={name}").json()["items"] for name in ("汉堡", "Nordkontor"))
    page = double_click(client, "/corrections/entities/merge", {"key": kept["key"], "other": "Nordkontor"})
    assert names() == before - {other["name"]} and "Names merged" in page.text
    assert client.get(f"/entities/{other['key']}").url == page.url
    page = double_click(client, "/corrections/entities/part", {"key": kept["key"], "name": other["key"]})
    assert names() == before and "Name parted #2 explorer" in text_of(page)
    parting, merge = undo_forms(page)
    double_click(client, parting)
    assert names() == before - {other["name"]}
    assert client.post(f"/api{merge}").status_code == 204
    assert names() == before
