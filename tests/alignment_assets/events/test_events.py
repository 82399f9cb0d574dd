"""Events, as batches arrive."""

import random
from dataclasses import replace
from datetime import date, datetime

import docx
import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from alignment_assets.events import aligning, keys, recall, searching
from alignment_assets.events.corrections import move
from alignment_assets.events.evidence import explain_source
from alignment_assets.events.exports import resolve_event
from alignment_assets.events.loading import load_items
from alignment_assets.fingerprint.aliases.learned import replace_user_aliases
from alignment_assets.fingerprint.model import Alias
from alignment_assets.matching.aligner import align
from alignment_assets.matching.times import guessed_days, published_days
from eventalign.maintenance.audit import audit
from eventalign.maintenance.withdrawal import remove_batch
from eventalign.orchestration import runs
from resources.mysql.schema import T_Derived
from tests.alignment_assets.stories import BRIDGE, BRIDGE_IN_CHINESE, BRIDGE_POST, CHESS, MINE, post, report
from tests.driving import events_by_id, export, materialise, take_in, write_batch


@pytest.fixture(autouse=True)
def _choose_what_to_recall(monkeypatch):
    """As in a large home. Other tests cover small ones, which are recalled whole."""
    monkeypatch.setattr(recall, "SMALL_HOME", 0)


def groups(home):
    found = {}
    for original_id, event_id in events_by_id(home).items():
        found.setdefault(event_id, set()).add(original_id)
    found.pop(None, None)
    return sorted(map(sorted, found.values()))


def binding(home, original_id):
    return next(row for row in export(home, "bindings") if row["original_id"] == original_id)


def test_a_first_batch_of_ten_aligns_across_scripts(any_home, tmp_path):
    news = [*BRIDGE, BRIDGE_IN_CHINESE, *MINE, *CHESS]
    take_in(any_home, write_batch(tmp_path / "b", news=news, twitter=[BRIDGE_POST, post("hi", 6, "good morning all")]))
    assert groups(any_home) == [
        ["bridge-1", "bridge-2", "bridge-3", "bridge-zh", "post"],
        ["chess-1", "chess-2"],
        ["mine-1", "mine-2"],
    ]
    assert binding(any_home, "hi")["reason"].startswith("chatter")
    bridge = max(export(any_home, "events"), key=lambda event: event["size"])
    assert bridge["title"] in {record["title"] for record in news[:4]}
    assert bridge["core_id"] in bridge["core_ids"]
    assert (bridge["start"], bridge["end"], bridge["places"][0]) == (
        "2024-05-06T09:00:00Z",
        "2024-05-07T09:00:00Z",
        "Porto",
    )


def test_an_event_keeps_its_id_as_later_batches_join_it(any_home, tmp_path):
    take_in(any_home, write_batch(tmp_path / "one", news=[BRIDGE[0], MINE[0]]))
    first = events_by_id(any_home)
    take_in(any_home, write_batch(tmp_path / "two", news=[*BRIDGE[1:], MINE[1], *CHESS]))
    runs.backfill(any_home, ["one"], realign=True)
    later = events_by_id(any_home)
    assert later["bridge-3"] == later["bridge-1"] == first["bridge-1"]
    assert later["mine-2"] == first["mine-1"]


def test_an_old_event_is_recalled_by_its_words(home, tmp_path, monkeypatch):
    take_in(home, write_batch(tmp_path / "one", news=[*BRIDGE[:2], *MINE]))
    monkeypatch.setattr(recall, "RECENT_SOURCES", 0)
    monkeypatch.setattr(searching, "MAX_TOPIC_SEARCHES", 0)
    take_in(home, write_batch(tmp_path / "two", news=[BRIDGE[2]]))
    assert ["bridge-1", "bridge-2", "bridge-3"] in groups(home)


def _years_before(story, years):
    time = story["published_at"]
    return story | {"id": f"{years} years before", "published_at": f"{int(time[:4]) - years}{time[4:]}"}


def _take_in_by_year(home, batch):
    """Each year's sources become one event, whatever the scorer thinks."""

    def by_year(items, model, score, _):
        years = {item.source_id: str(item.published_at.year) for item in items}
        return align(items, model, lambda pairs: 0 * score(pairs), years)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(aligning, "align", by_year)
        take_in(home, batch)


@pytest.mark.parametrize("limit", ["MAX_OWNERS", "MATCHES"])
def test_a_late_report_finds_the_event_of_its_time_among_look_alikes(home, tmp_path, monkeypatch, limit):
    look_alikes = [_years_before(BRIDGE[years % 2 * 2], years) for years in range(2, 20, 3)]
    _take_in_by_year(home, write_batch(tmp_path / "one", news=[BRIDGE[0], *look_alikes]))
    monkeypatch.setattr(recall, "RECENT_SOURCES", 0)
    monkeypatch.setattr(searching, "MAX_TOPIC_SEARCHES", 0)
    monkeypatch.setattr(keys, limit, 1)
    take_in(home, write_batch(tmp_path / "two", news=[BRIDGE[2]]))
    assert ["bridge-1", "bridge-3"] in groups(home)


def test_a_large_event_that_matches_better_leaves_a_small_one_its_room(home, tmp_path, monkeypatch):
    large = [_years_before(BRIDGE[2], 3) | {"id": f"large-{n}"} for n in range(100)]
    _take_in_by_year(home, write_batch(tmp_path / "one", news=[_years_before(BRIDGE[0], 6), *large]))
    monkeypatch.setattr(recall, "RECENT_SOURCES", 0)
    monkeypatch.setattr(recall, "MAX_RECALLED", -1)  # so that there is room for one event
    with home.db.read() as connection:
        stored = load_items(connection, connection.scalars(sa.select(T_Derived.c.source_id)).all())
        fresh = replace(stored[-1], source_id="new", event_id=None, published_at=None)
        assert recall.recall_for(connection, None, home.text_model, [fresh]).items == [stored[0], fresh]


@pytest.mark.parametrize("unused", [(searching, "MAX_TOPIC_SEARCHES"), (keys, "MATCHES")])
def test_a_chinese_report_finds_a_quiet_english_event_by_its_names_or_its_topic(home, tmp_path, monkeypatch, unused):
    take_in(home, write_batch(tmp_path / "one", news=[*BRIDGE, *MINE]))
    monkeypatch.setattr(recall, "RECENT_SOURCES", 0)
    monkeypatch.setattr(*unused, 0)
    take_in(home, write_batch(tmp_path / "two", news=[BRIDGE_IN_CHINESE]))
    assert ["bridge-1", "bridge-2", "bridge-3", "bridge-zh"] in groups(home)


def test_a_large_mixture_splits_whole_though_only_a_sample_is_recalled(any_home, tmp_path, monkeypatch):
    news = [story | {"id": f"{story['id']}-{n}"} for story in BRIDGE + MINE for n in range(4)]
    replies = [post(f"r{n}", 6, "oh no", in_reply_to_status_id_str="miners") for n in range(6)]
    posts = [post("miners", 6, "Eleven miners trapped at the Chembe copper mine near Kitwe, Zambia"), *replies]
    with monkeypatch.context() as patch:
        patch.setattr(aligning, "align", lambda items, *rest: align(items, *rest[:2], {i.source_id: "" for i in items}))
        take_in(any_home, write_batch(tmp_path / "one", news=news, twitter=posts))
    assert len(groups(any_home)) == 1
    monkeypatch.setattr(recall, "SAMPLE_SIZE", 10)
    take_in(any_home, write_batch(tmp_path / "two", news=[BRIDGE[0]]))
    assert [{id_[:4] for id_ in group} for group in groups(any_home)] == [
        {"brid"},
        {"mine", *(f"r{n}" for n in range(6))},
    ]
    assert sorted(event["size"] for event in export(any_home, "events")) == [13, 15]
    assert audit(any_home).status == "passed"


def test_a_new_event_does_not_fall_into_old_undated_posts_on_its_like(home, tmp_path):
    old = [
        "Hurricane Sandy floods the subway in New York",
        "Streets of New York under water as Sandy hits",
        "New York subway tunnels flooded by Hurricane Sandy",
    ]
    take_in(home, write_batch(tmp_path / "one", twitter=[{"id_str": f"p{n}", "text": t} for n, t in enumerate(old)]))
    text = "Record rain flooded streets and subway stations in New York on Monday. The mayor declared an emergency."
    take_in(home, write_batch(tmp_path / "two", news=[report("new", 6, "Flash floods hit New York", text)]))
    assert groups(home) == [["new"], ["p0", "p1", "p2"]]


def test_a_late_undated_report_finds_undated_ones_that_came_with_old_news(home, tmp_path):
    undated = [story | {"published_at": None} for story in BRIDGE]
    take_in(home, write_batch(tmp_path / "one", news=[*undated[:2], *MINE]))
    take_in(home, write_batch(tmp_path / "two", news=[BRIDGE_IN_CHINESE | {"published_at": None}]))
    assert ["bridge-1", "bridge-2", "bridge-zh"] in groups(home)


def test_a_large_events_span_follows_the_new_time_of_a_pinned_source(home, tmp_path, monkeypatch):
    take_in(home, write_batch(tmp_path / "one", news=[*BRIDGE, MINE[0]]))
    move(home.db, home.text_model, ["mine-1"], events_by_id(home)["bridge-1"], "a test")
    monkeypatch.setattr(recall, "SAMPLE_SIZE", 2)
    take_in(home, write_batch(tmp_path / "two", news=[MINE[0] | {"published_at": "2024-05-20T09:00:00Z"}]))
    (event,) = export(home, "events")
    assert (event["size"], event["end"]) == (4, "2024-05-20T09:00:00Z")


def test_an_absurd_date_changes_neither_the_span_nor_the_audit(any_home, tmp_path):
    wrong = BRIDGE[0] | {"id": "wrong", "published_at": "1995-01-01T09:00:00Z"}
    take_in(any_home, write_batch(tmp_path / "b", news=[*BRIDGE, wrong]))
    move(any_home.db, any_home.text_model, ["wrong"], events_by_id(any_home)["bridge-1"], "a test")  # which recounts
    (event,) = export(any_home, "events")
    assert (event["size"], event["start"], event["end"]) == (4, "2024-05-06T09:00:00Z", "2024-05-07T09:00:00Z")
    assert audit(any_home).status == "passed"


def test_a_document_is_as_old_as_its_file(any_home, tmp_path):
    document = docx.Document()
    document.add_paragraph(MINE[0]["text"])
    document.core_properties.modified = datetime(2019, 2, 3)
    (folder := write_batch(tmp_path / "b", news=BRIDGE) / "documents").mkdir()
    document.save(folder / "notes.docx")
    take_in(any_home, folder.parent)
    with any_home.db.read() as connection:
        items = load_items(connection, [row["source_id"] for row in export(any_home, "sources")])
    assert set(guessed_days(items, published_days(items))[:, -1]) == {(date(2019, 2, 3) - date(1970, 1, 1)).days + 0.5}


def test_a_large_event_grows_through_a_sample(home, tmp_path, monkeypatch):
    monkeypatch.setattr(recall, "SAMPLE_SIZE", 2)
    take_in(home, write_batch(tmp_path / "one", news=[*BRIDGE, *MINE, *CHESS]))
    take_in(home, write_batch(tmp_path / "two", news=[BRIDGE[0] | {"id": "copy"}]))
    assert sorted(event["size"] for event in export(home, "events")) == [2, 2, 4]
    assert audit(home).status == "passed"


def test_a_large_event_keeps_its_size_when_all_of_its_sample_is_aligned_again(home, tmp_path, monkeypatch):
    take_in(home, write_batch(tmp_path / "one", news=[*BRIDGE, *MINE, *CHESS]))
    monkeypatch.setattr(recall, "SAMPLE_SIZE", 1)
    bridge = sorted((row["source_id"], row["original_id"]) for row in export(home, "sources"))
    first = next(report for _, id_ in bridge for report in BRIDGE if report["id"] == id_)
    take_in(home, write_batch(tmp_path / "two", news=[first | {"text": first["text"] + " More follows."}]))
    sizes = [(e["size"], len(e["core_ids"] + e["association_ids"])) for e in export(home, "events")]
    assert sorted(sizes) == [(2, 2), (2, 2), (3, 3)]


def test_a_merged_id_leads_to_its_successor_and_the_change_has_a_cause(home, tmp_path):
    take_in(home, write_batch(tmp_path / "one", news=[*BRIDGE[:2], MINE[0] | {"id": "late"}]))
    before = events_by_id(home)
    take_in(home, write_batch(tmp_path / "one", news=[*BRIDGE[:2], BRIDGE[2] | {"id": "late"}]))
    with home.db.read() as connection:
        assert resolve_event(connection, before["late"]).event_id == before["bridge-1"]
        explained = explain_source(connection, "late")
    assert [change["cause"] for change in explained["history"]] == [
        "founded while aligning one",
        "merged while aligning one",
    ]
    assert "Porto" in explained["event"]["shared"]["places"]


def test_a_mixture_splits(home, tmp_path):
    take_in(home, write_batch(tmp_path / "one", news=[BRIDGE[n % 3] | {"id": f"r{n}"} for n in range(5)]))
    (event_id,) = set(events_by_id(home).values())
    take_in(home, write_batch(tmp_path / "two", news=[MINE[0] | {"id": "r3"}, MINE[1] | {"id": "r4"}]))
    assert groups(home) == [["r0", "r1", "r2"], ["r3", "r4"]]
    assert events_by_id(home)["r0"] == event_id


def test_replies_follow_a_parent_that_arrives_late(home, tmp_path):
    thread = [
        post("a", 6, "oh no", in_reply_to_status_id_str="post"),
        post("b", 6, "yes", in_reply_to_status_id_str="a"),
    ]
    take_in(home, write_batch(tmp_path / "one", twitter=thread, news=BRIDGE + MINE))
    assert events_by_id(home)["b"] is None
    take_in(home, write_batch(tmp_path / "two", twitter=[BRIDGE_POST]))
    assert ["a", "b", "bridge-1", "bridge-2", "bridge-3", "post"] in groups(home)
    assert [binding(home, id_)["role"] for id_ in ("post", "a", "bridge-1")] == ["core", "association", "core"]


def test_a_place_known_by_an_alias_is_no_topic(home, tmp_path):
    replace_user_aliases(home.db, [Alias("Hexagone", "Q142", "France", "country")])
    texts = ["Bus crash in {} kills twelve passengers", "Central bank in {} raises interest rates", "Floods in {}"]
    posts = [post(str(n), 6, text.format("Hexagone")) for n, text in enumerate(texts)]
    take_in(home, write_batch(tmp_path / "b", news=MINE, twitter=posts))
    assert [group for group in groups(home) if len(group) > 1] == [["mine-1", "mine-2"]]


def test_sources_stored_without_the_words_of_their_places_are_still_joined(home, tmp_path):
    take_in(home, write_batch(tmp_path / "one", news=[*BRIDGE[:2], *MINE]))
    with home.db.write() as connection:
        for source_id, entities in connection.execute(sa.select(*T_Derived.c["source_id", "entities"])).all():
            update = T_Derived.update().where(T_Derived.c.source_id == source_id)
            connection.execute(update.values(entities=[entity[:6] for entity in entities]))
    take_in(home, write_batch(tmp_path / "two", news=BRIDGE[2:], twitter=[BRIDGE_POST]))
    assert groups(home) == [["bridge-1", "bridge-2", "bridge-3", "post"], ["mine-1", "mine-2"]]
    assert audit(home).status == "passed"


def test_a_wire_copy_is_recognised(home, tmp_path):
    copy = report("copy", 7, BRIDGE[0]["title"], BRIDGE[0]["text"] + " (Wire)")
    take_in(home, write_batch(tmp_path / "b", news=[*BRIDGE, copy]))
    copies = {row["original_id"]: row["duplicate_of"] for row in export(home, "bindings") if row["duplicate_of"]}
    assert copies == {"copy": binding(home, "bridge-1")["source_id"]}


def test_the_order_of_records_does_not_matter(make_home, tmp_path):
    news = [*BRIDGE, BRIDGE_IN_CHINESE, *MINE, *CHESS]
    results = []
    for seed in range(2):
        home = make_home(f"home{seed}")
        take_in(home, write_batch(tmp_path / str(seed) / "b", news=random.Random(seed).sample(news, len(news))))
        results.append(export(home, "events"))
    assert results[0] == results[1]


def test_removal_repairs_events_and_reverts_shared_sources(any_home, tmp_path):
    take_in(any_home, write_batch(tmp_path / "one", news=[BRIDGE[0], MINE[0]]))
    before = export(any_home, "sources"), events_by_id(any_home)
    take_in(any_home, write_batch(tmp_path / "two", news=[*BRIDGE[1:], MINE[0] | {"title": "Miners trapped"}, *CHESS]))
    remove_batch(any_home, "two", purge=True)
    assert (export(any_home, "sources"), events_by_id(any_home)) == before
    assert [event["size"] for event in export(any_home, "events")] == [1, 1]
    assert "Reykjavik" not in {entity["name"] for entity in export(any_home, "entities")}
    assert not any_home.archive.exists("two")
    assert audit(any_home).status == "passed"


def test_spellings_of_an_entity_are_one_row_and_aliases_apply_on_backfill(home, tmp_path):
    texts = [
        "乌克兰今天宣布新的粮食出口计划",
        "烏克蘭東部今日降下大雪",
        "Talks on grain resumed in Ukraine, said Zorblat.",
    ]
    wiki = [{"title": "Zorblat Agency", "qid": "Q900000001", "text": "The Zorblat Agency trades in grain."}]
    take_in(home, write_batch(tmp_path / "b", news=[{"text": text} for text in texts], wiki=wiki))
    entities = {entity["qid"]: entity for entity in export(home, "entities")}
    assert len(entities["Q212"]["source_ids"]) == 3
    assert len(entities["Q900000001"]["source_ids"]) == 1

    replace_user_aliases(home.db, [Alias("Zorblat", "Q900000001", "Zorblat Agency", "organisation")])
    materialise(home, "b", "t_derived")
    assert [len(e["source_ids"]) for e in export(home, "entities") if "Zorblat" in e["name"]] == [2]


TEXTS = [r["title"] for r in (*BRIDGE, BRIDGE_IN_CHINESE, *MINE, *CHESS)] + ["", "!!!", "ok"]
POSTS = st.fixed_dictionaries(
    {"id_str": st.sampled_from("abcdefgh"), "text": st.sampled_from(TEXTS)},
    optional={
        "in_reply_to_status_id_str": st.sampled_from("abcdefgh"),
        "created_at": st.sampled_from(["2024-05-06T00:00:00Z", "0001-01-02T00:00:00Z", "9999-12-30T00:00:00Z"]),
    },
)


@settings(derandomize=True, max_examples=8, deadline=None, suppress_health_check=list(HealthCheck), database=None)
@given(posts=st.lists(POSTS, min_size=4, max_size=12))
def test_any_updates_and_loops_of_replies_leave_the_home_sound(home, tmp_path_factory, posts):
    take_in(home, write_batch(tmp_path_factory.mktemp("batch"), twitter=[*posts, post("z", 6, "ok")]))
    assert audit(home).status == "passed"
