"""Briefs in a home: exports, filters, reports and titles that people set."""

import csv
import io
import json
import os
import shutil

import pandas as pd
import pytest
from lxml import html

from alignment_assets.briefs.storage import headings
from alignment_assets.events import corrections
from alignment_assets.events.revisions import EVENTS_LOCK, align_batch
from alignment_assets.events.writing import refresh_events
from alignment_assets.stories import corrections as story_corrections
from eventalign.maintenance import removal
from preprocessing_assets.batches import delivered
from preprocessing_assets.sources.versions import delete_sources
from resources.errors import UserError
from resources.home import open_home
from resources.mysql.schema import T_Event, T_Source, T_Title
from resources.settings import load_settings
from tests.alignment_assets.stories import BRIDGE, BRIDGE_IN_CHINESE, BRIDGE_POST, CHESS, MINE, post
from tests.driving import events_by_id, take_in, write_batch
from tests.eventalign.commands import invoke

HOSTILE = "<script>alert(1)</script> [a](http://b.example) ![c](d) *e* | `f` &amp; # g\\"


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    folder = tmp_path_factory.mktemp("briefs")
    linked = [one | {"url": f"https://paper{n}.example/a (b)"} for n, one in enumerate(BRIDGE)]
    chatter = post("hello", 6, "good morning everyone lol")
    with open_home(load_settings(folder / "home")) as home:
        take_in(home, write_batch(folder / "a", news=[*linked, *MINE, *CHESS], twitter=[BRIDGE_POST, chatter]))
        take_in(home, write_batch(folder / "b", news=[BRIDGE_IN_CHINESE]))
        assert events_by_id(home)["bridge-zh"] == events_by_id(home)["bridge-1"]
    return folder / "home"


@pytest.fixture
def home(ingested, make_home):
    """A copy, which the test may change."""
    shutil.copytree(ingested, os.environ["EVENTALIGN_HOME"])
    return make_home()


@pytest.fixture
def at(home):
    return events_by_id(home)


def exported(*arguments):
    return [json.loads(line) for line in invoke("export", *arguments).stdout.splitlines()]


def shown(event_id):
    return json.loads(invoke("events", event_id, "--json").stdout)


def test_an_event_reads_as_a_brief(at):
    ids = {row["source_id"]: row["original_id"] for row in exported("sources")}
    bridge = shown(at["bridge-1"])
    assert bridge["title_en"] == bridge["title"] == BRIDGE[int(ids[bridge["cited"]["title_en"]][-1]) - 1]["title"]
    assert (bridge["title_zh"], bridge["happened_on"]) == (BRIDGE_IN_CHINESE["title"], "2024-05-06")
    assert (bridge["place"], round(bridge["latitude"]), round(bridge["longitude"])) == ("Porto", 41, -9)
    assert len({one["source"]["source_id"] for one in bridge["summary_en"]}) == len(bridge["summary_en"]) >= 2
    assert {ids[one["source"]["source_id"]] for one in bridge["summary_zh"]} == {"bridge-zh"}
    assert [(share["name"], share["sources"]) for share in bridge["coverage"]["languages"]] == [("en", 4), ("zh", 1)]
    assert bridge["coverage"]["first"]["published_at"] == "2024-05-06T09:00:00Z"
    (toll,) = bridge["tolls"]
    assert (toll["harm"], [figure["value"] for figure in toll["figures"]], toll["disputed"]) == ("injured", [6], False)
    assert {source["language"] for source in toll["figures"][0]["sources"]} == {"en", "zh"}
    assert shown(at["chess-1"])["title_zh"] is None

    (row,) = exported("briefs", "--language", "zh")
    assert row.items() <= bridge.items()
    text = invoke("events", at["bridge-1"]).stdout
    assert "injured:\n  6 (current): 2024-05-06T09:00:00Z paper" in text
    assert all(one["text"] in text for one in bridge["summary_en"] + bridge["summary_zh"])


@pytest.mark.parametrize(
    ("options", "events", "sources"),
    [
        ("--place Portugal", ["bridge"], 5),
        ("--place 波尔图 --language zh", ["bridge"], 1),
        ("--mention Zambia", ["mine"], 2),
        ("--place Iceland --until 2024-05-07", [], 0),
        ("--source-type twitter", ["bridge"], 2),  # with the post that is in no event
        ("--since 2024-05-08", ["chess"], 2),
        ("--min-size 3", ["bridge"], 5),
        ("--batch b", ["bridge"], 1),
    ],
)
def test_filters_are_alike_everywhere(at, options, events, sources):
    wanted, options = [at[f"{name}-1"] for name in events], options.split()
    assert [row["event_id"] for row in exported("events", *options)] == wanted
    assert [row["event_id"] for row in json.loads(invoke("events", "--json", *options).stdout)] == wanted
    assert {len(exported(table, *options)) for table in ("sources", "bindings", "sources-with-events")} == {sources}
    kept = {row["source_id"] for row in exported("sources", *options)}
    assert {source for row in exported("entities", *options) for source in row["source_ids"]} <= kept


def test_a_mention_is_not_where_it_happened(home, at):
    mine_1 = next(row["source_id"] for row in exported("sources") if row["original_id"] == "mine-1")
    corrections.move(home.db, home.text_model, [mine_1], at["bridge-1"], "ann")
    assert {row["event_id"] for row in exported("events", "--mention", "Zambia")} == {at["mine-2"], at["bridge-1"]}
    assert [row["event_id"] for row in exported("events", "--place", "Zambia")] == [at["mine-2"]]


def test_a_faulty_request_writes_nothing(home):
    assert "--since" in invoke("export", "events", "--since", "last week", expect=2).stderr
    for arguments, cause in (
        (["events", "--place", "Xyzzyville"], "No place is known"),
        (["sources", "--batch", "absent"], "absent"),
        (["rejects", "--language", "en"], "only by batch"),
        (["sources", "--format", "geojson"], "no coordinates"),
    ):
        with pytest.raises(UserError, match=cause):
            invoke("export", *arguments)


def test_formats_agree(at):
    joined = exported("sources-with-events")
    assert {row["original_id"]: row["event_place"] for row in joined}.items() >= {
        "post": "Porto",
        "hello": None,
    }.items()
    for table in ("sources-with-events", "events", "briefs"):
        rows = exported(table)
        lines = list(csv.DictReader(io.StringIO(invoke("export", table, "--format", "csv").stdout.lstrip("\ufeff"))))
        frame = pd.read_parquet(io.BytesIO(invoke("export", table, "--format", "parquet").stdout_bytes))
        assert list(rows[0]) == list(lines[0]) == list(frame.columns)
        assert [row["title"] or "" for row in rows] == [line["title"] for line in lines] == list(frame.title.fillna(""))
    features = {
        one["id"]: one for one in json.loads(invoke("export", "events", "--format", "geojson").stdout)["features"]
    }
    assert [round(degrees) for degrees in features[at["chess-1"]]["geometry"]["coordinates"]] == [-22, 64]
    assert json.loads(invoke("export", "events", "--format", "geojson", "--min-size", 9).stdout)["features"] == []


def test_a_set_title_lasts_until_it_is_cleared(home, at):
    bridge, mine = at["bridge-1"], at["mine-1"]
    before = shown(mine)["title"]
    invoke("title", mine, "  The Kitwe\nrescue ")
    invoke("title", mine, "基特韦矿难")
    with home.db.lock(EVENTS_LOCK):
        assert align_batch(home.db, home.vectors, home.text_model, home.settings, "a", realign=True)
    assert [shown(mine)[name] for name in ("title", "title_en", "title_zh")] == [
        "基特韦矿难",
        "The Kitwe rescue",
        "基特韦矿难",
    ]
    invoke("title", bridge, "The barge")
    invoke("merge", bridge, mine)
    assert [shown(mine)[name] for name in ("title", "title_en", "title_zh")] == ["The barge", "The barge", "基特韦矿难"]
    invoke("undo")
    assert (shown(mine)["title_en"], shown(bridge)["title_zh"]) == ("The Kitwe rescue", BRIDGE_IN_CHINESE["title"])
    invoke("title", mine, "--clear")
    assert (shown(mine)["title"], shown(mine)["title_zh"]) == (before, None)
    with pytest.raises(UserError, match="1 to 300 characters"):
        invoke("title", mine, " ")


def test_a_removed_source_leaves_the_brief(home, at):
    removal.remove(home, "b", purge=False)
    bridge = shown(at["bridge-1"])
    assert (bridge["title_zh"], bridge["summary_zh"]) == (None, [])
    assert "驳船" not in invoke("report", at["bridge-1"]).stdout + str(home.db.all(T_Event.select()))


def test_it_leaves_even_before_its_event_is_repaired(home, at):
    with home.db.write() as connection:
        delete_sources(connection, list(connection.scalars(delivered("b"))))
    assert "驳船" not in invoke("export", "briefs").stdout
    with home.db.write() as connection:
        delete_sources(connection, list(connection.scalars(delivered("a"))))
    assert {(row["title"], row["coverage"]["sources"]) for row in exported("briefs")} == {("(no text)", 0)}


def test_a_purge_takes_the_titles_of_the_events_that_it_empties(home, at):
    for name in ("bridge", "mine", "chess"):
        invoke("title", at[f"{name}-1"], f"The {name}")
    invoke("merge", at["mine-1"], at["chess-1"])
    removal.remove(home, "a", purge=True)
    assert [row.title for row in home.db.all(T_Title.select())] == ["The bridge"]


def test_a_language_outside_the_sample_gives_its_title(home, at, monkeypatch):
    english = [row["source_id"] for row in exported("sources", "--place", "Porto", "--language", "en")]
    monkeypatch.setattr("alignment_assets.events.writing.sample_of", lambda *_: english)
    with home.db.write() as connection:
        refresh_events(connection, [at["bridge-1"]], home.text_model)
    assert shown(at["bridge-1"])["title_zh"] == BRIDGE_IN_CHINESE["title"]


def test_headings_of_an_earlier_version_fill_in(home):
    before = exported("events")
    with home.db.write() as connection:
        connection.execute(T_Event.update().values(headings.BLANK | {"title": "6 May 2024", "heading_version": 0}))
    assert len(exported("events", "--place", "Porto")) == 1
    assert exported("events") == before


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_report_cites_its_sources_and_keeps_text_as_text(home, at, language):
    invoke("title", at["bridge-1"], HOSTILE, "--language", language)
    with home.db.write() as connection:  # readers strip markup, but a report must not count on that
        hostile = {"author": HOSTILE, "url": "javascript:alert(1)", "tweet_topic": f"1. Six injured {HOSTILE}"}
        connection.execute(T_Source.update().filter_by(original_id="post").values(hostile))
    page = html.fromstring(invoke("report", at["bridge-1"], "--format", "html", "--language", language).stdout)
    assert page.findtext(".//title") == page.findtext(".//h1") == HOSTILE
    assert not page.xpath("//script | //img | //em | //li//li")
    assert sorted(page.xpath("//a/@href")) == [f"https://paper{n}.example/a%20%28b%29" for n in range(3)]
    sources = [line.text_content() for line in page.xpath("//ol/li")]
    assert len(sources) == 5
    assert {len(row) for row in page.xpath("//tr")} == {4}
    for sentence in shown(at["bridge-1"])[f"summary_{language}"]:
        number = int(page.text_content().partition(f"{sentence['text']} [")[2][0])
        assert sentence["source"]["source_id"] in sources[number - 1]
    assert ("受伤" if language == "zh" else "Injured") in page.xpath("//h2/text()")


def test_a_report_has_names_in_its_language(home, at):
    with home.db.write() as connection:
        entities = [{"key": "Q1065", "name": "United Nations"}, {"key": "nobody", "name": "Ana Sousa"}]
        connection.execute(T_Event.update().values(entities=entities))
    assert "：联合国、Ana Sousa\n\n" in invoke("report", at["bridge-1"], "--language", "zh").stdout


def test_a_story_is_exported_filtered_and_reported(home, at):
    story_corrections.add_event(home.db, home.text_model, at["bridge-1"], at["chess-1"], "ann")
    (story,) = exported("stories", "--place", "Porto")
    assert (story["title_en"], story["title_zh"]) == (story["title"], BRIDGE_IN_CHINESE["title"])
    assert exported("stories", "--place", "Zambia") == []
    assert {row["event_id"]: row["related"] for row in exported("events", "--story", story["story_id"])} == {
        at["bridge-1"]: [at["chess-1"]],
        at["chess-1"]: [at["bridge-1"]],
    }
    assert (shown(at["chess-1"])["story_id"], shown(at["mine-1"])["story_id"]) == (story["story_id"], None)
    report = invoke("report", story["story_id"]).stdout
    assert report.index("## " + shown(at["bridge-1"])["title"]) < report.index("## " + shown(at["chess-1"])["title"])
