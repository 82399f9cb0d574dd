"""Records that share a row number, and versions of one record."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eventalign.maintenance.audit import audit
from eventalign.maintenance.withdrawal import remove_batch
from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import back_up
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.sources.local_ids import RECENT
from preprocessing_assets.sources.mapping import map_batch, unaccounted_revisions
from resources.mysql.schema import T_Local_Id, T_Revision
from tests.driving import export, take_in, write_batch

FIRE = "Firefighters battle a warehouse blaze beside the Leeds canal"
CHOIR = "Harbour choir takes the national singing prize"
MONDAY, TUESDAY = "2024-03-04T09:30:00Z", "2024-03-05T11:15:00Z"


def row(text, time=None, id_=1, **fields):
    return {"id": id_, "text": text, "published_at": time, **fields}


def deliver(home, folder, **records):
    write_batch(folder, **records)
    back_up(home.db, home.archive, batch := batches.accept(home.db, folder, scan(folder).signature, "round"))
    map_batch(home.db, home.archive, home.settings, batch)
    assert unaccounted_revisions(home.db, batch) == []


def stored(home):
    return {source["source_id"]: source["tweet_topic"] for source in export(home, "sources")}


def parents(home):
    texts = stored(home)
    return {s["tweet_topic"]: texts[s["parent_source_id"]] for s in export(home, "sources") if s["relation"]}


def read_again(home, names):
    with home.db.write() as connection:
        connection.execute(T_Revision.update().values(mapped=None))
    for name in names:
        map_batch(home.db, home.archive, home.settings, name)


OTHER_RECORDS = {
    "one day in UTC": (row(FIRE, "2024-03-04T00:00:00Z"), row(CHOIR, "2024-03-04T00:00:00Z")),
    "one day, both edited": (row(FIRE, "2024-03-04", updated_at=MONDAY), row(CHOIR, "2024-03-04", updated_at=TUESDAY)),
    "one time": (row(FIRE, MONDAY, url="https://a.example/fire"), row(CHOIR, MONDAY, url="https://a.example/choir")),
    "a front page": (row(FIRE, MONDAY, url="https://a.example/"), row(CHOIR, TUESDAY, url="https://a.example/")),
    "korean": (row("서울 창고에서 큰 불이 났다", "2024-03-04"), row("부산 합창단 전국 대회 우승", "2024-03-04")),
    "one is tiny": (row("利兹运河旁仓库发生大火"), row("好的")),
    "one opening": (
        row("BBCNews breaking news: floods close station"),
        row("BBCNews breaking news: minister quits post"),
    ),
    "a long template": (
        row(
            "中国地震台网正式测定：在四川珙县发生3.1级地震。请广大居民注意安全，更多信息请关注中国地震台网速报。",
            MONDAY,
        ),
        row(
            "中国地震台网正式测定：在云南大理发生4.1级地震。请广大居民注意安全，更多信息请关注中国地震台网速报。",
            TUESDAY,
        ),
    ),
    **{id_: (row(FIRE, MONDAY, id_), row(CHOIR, TUESDAY, id_)) for id_ in ("1.0", "00000001", "p1-1")},
    "text and time differ": (row(FIRE, MONDAY), row(CHOIR, TUESDAY)),
    "short texts": (row("Road shut", MONDAY), row("Choir wins", TUESDAY)),
    "chinese": (row("利兹运河旁仓库发生大火", MONDAY), row("海港合唱团获得全国冠军", TUESDAY)),
    "one template": (
        row("Magnitude 5.1 earthquake hits Nepal", MONDAY),
        row("Magnitude 6.4 earthquake hits Chile", TUESDAY),
    ),
    "one day": (row(FIRE, "2024-03-04"), row(CHOIR, "2024-03-04")),
    "no times": (row(FIRE), row(CHOIR)),
    "one site": (row(FIRE, url="https://a.example/fire"), row(CHOIR, url="https://a.example/choir")),
    "a prefix": (row(FIRE, MONDAY, "row-0"), row(CHOIR, TUESDAY, "row-0")),
    "edit times": (row(FIRE, MONDAY, updated_at=MONDAY), row(CHOIR, TUESDAY, updated_at=TUESDAY)),
}
VERSIONS = {
    "rewritten": (row(FIRE, MONDAY), row("Two hurt as crews work through the night", MONDAY)),
    "longer and later": (row(FIRE, MONDAY), row(f"{FIRE}. Two people are hurt.", TUESDAY)),
    "no times": (row(FIRE), row(FIRE.replace("battle", "put out"))),
    "edited": (row(FIRE, "2024-03-04"), row("Two hurt as crews work all night", "2024-03-04", updated_at=TUESDAY)),
    "one address": (row(FIRE, MONDAY, url="https://a.example/live"), row(CHOIR, TUESDAY, url="https://a.example/live")),
    "a long id": (row(FIRE, MONDAY, "1765000000000000001"), row(CHOIR, TUESDAY, "1765000000000000001")),
}


@pytest.mark.parametrize("case", [*(f"other: {name}" for name in OTHER_RECORDS), *VERSIONS])
def test_another_record_is_kept_and_a_version_updates(home, tmp_path, case):
    first, second = VERSIONS.get(case) or OTHER_RECORDS[case.removeprefix("other: ")]
    deliver(home, tmp_path / "a", news=[first], twitter=[first])
    first_ids = list(stored(home))
    deliver(home, tmp_path / "b", news=[second], twitter=[second])
    found = stored(home)
    expected = [second["text"]] * 2 if case in VERSIONS else [first["text"]] * 2 + [second["text"]] * 2
    assert (list(found.values()), list(found)[:2]) == (expected, first_ids)
    read_again(home, "ba")
    assert stored(home) == found
    if case in VERSIONS:
        with home.db.write() as connection:  # as in a home of the first release
            connection.execute(T_Local_Id.delete())
        read_again(home, "ab")
        assert stored(home) == found


def test_a_file_that_is_exported_again_under_new_numbers_doubles_nothing(any_home, tmp_path):
    texts = [FIRE, CHOIR, "Library opens on Sundays", "Council approves cycle lanes", "Ferry runs aground"]
    for count in 3, 4, 5:
        newest_first = reversed([(text, f"2024-03-0{day}T09:30:00Z") for day, text in enumerate(texts[:count], 1)])
        deliver(any_home, tmp_path / "a", news=[row(*record, number) for number, record in enumerate(newest_first, 1)])
        assert sorted(stored(any_home).values()) == sorted(texts[:count])
    found = stored(any_home)
    read_again(any_home, "a")
    assert stored(any_home) == found


def test_a_repost_with_the_same_number_is_another_source(home, tmp_path):
    for name, time in {"a": MONDAY, "b": TUESDAY}.items():
        deliver(home, tmp_path / name, twitter=[row(FIRE, time)])
    assert [source["published_at"] for source in export(home, "sources")] == [MONDAY, TUESDAY]


def test_copies_under_different_ids_stay_apart(home, tmp_path):
    deliver(home, tmp_path / "a", news=[row(FIRE, MONDAY, 1), row(FIRE, MONDAY, 2)])
    deliver(home, tmp_path / "b", news=[row(FIRE, MONDAY, 3)])
    assert len(stored(home)) == 3


def test_nested_comments_stay_under_their_own_article(home, tmp_path):
    articles = {FIRE: (MONDAY, "so sad"), CHOIR: (TUESDAY, "well done")}
    records = [row(text, time, comments=[{"id": 1, "text": said}]) for text, (time, said) in articles.items()]
    deliver(home, tmp_path / "a", news=records)
    assert parents(home) == {"so sad": FIRE, "well done": CHOIR}


def test_files_and_pages_of_one_batch_may_each_count_from_one(any_home, tmp_path):
    (tmp_path / "a/news-a").mkdir(parents=True)
    (tmp_path / "a/news-a/pages.json").write_text(json.dumps([row(FIRE, MONDAY), row(CHOIR, TUESDAY)]))
    deliver(any_home, tmp_path / "a", news=[row("Library opens on Sundays", "2024-03-06T08:05:00Z")])
    assert len(found := stored(any_home)) == 3
    read_again(any_home, "a")
    assert stored(any_home) == found


@pytest.mark.parametrize("source_type", ["news", "twitter"])
def test_a_reply_finds_the_parent_of_its_own_batch(any_home, tmp_path, source_type):
    for name, text, time in ("a", FIRE, MONDAY), ("b", CHOIR, TUESDAY):
        deliver(any_home, tmp_path / name, **{source_type: [row(f"On {name}", time, 2, parent_id=1), row(text, time)]})
    deliver(any_home, tmp_path / "c", **{source_type: [row("Late", TUESDAY, 3, parent_id=1)]})
    for _ in range(2):
        assert parents(any_home) == {"On a": FIRE, "On b": CHOIR, "Late": CHOIR}
        read_again(any_home, "abc")


def test_a_source_keeps_its_id_when_its_namesake_is_removed(make_home, tmp_path):
    home = make_home()
    take_in(home, write_batch(tmp_path / "a", news=[row(FIRE, MONDAY)]))
    take_in(home, write_batch(tmp_path / "b", news=[row(CHOIR, TUESDAY)]))
    _, choir = stored(home)
    remove_batch(home, "a")
    take_in(home, write_batch(tmp_path / "c", news=[row(f"{CHOIR} again", TUESDAY)]))
    assert stored(home) == {choir: f"{CHOIR} again"}
    remove_batch(home, "c")
    assert stored(home) == {choir: CHOIR}
    assert audit(home).status == "passed"


def test_a_source_that_was_edited_step_by_step_is_not_doubled_by_a_backfill(home, tmp_path):
    for name, record in {"a": row(FIRE, MONDAY), "b": row(CHOIR, MONDAY), "c": row(CHOIR, TUESDAY)}.items():
        deliver(home, tmp_path / name, news=[record])
    read_again(home, "abc")
    assert list(stored(home).values()) == [CHOIR]


@settings(derandomize=True, max_examples=12, deadline=None, suppress_health_check=list(HealthCheck), database=None)
@given(st.lists(st.integers(1, 2 * RECENT), min_size=1, max_size=3 * RECENT))
def test_each_record_ends_as_one_source_in_its_latest_version(empty_home, tmp_path_factory, days):
    folder = tmp_path_factory.mktemp("days")
    home, latest = empty_home(), {}
    for turn, day in enumerate(days):
        latest[day] = f"Story {day}00 {day}01 {day}02, version {turn}"
        deliver(home, folder / str(turn), news=[row(latest[day], f"2024-03-{day:02}T09:30:00Z")])
    assert sorted(stored(home).values()) == sorted(latest.values())
