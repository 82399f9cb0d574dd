import json
import re
import shutil
from datetime import UTC, datetime

import dagster as dg
import pytest
import sqlalchemy as sa
from click.testing import CliRunner
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

from alignment_assets.vectors.pictures import represent_pictures
from eventalign.cli import cli
from eventalign.maintenance.withdrawal import remove_batch
from eventalign.orchestration.instance import open_instance
from eventalign.search import keywords, meaning
from eventalign.search import search as searching
from eventalign.search.collections import create_collection
from eventalign.search.keywords import index as keyword_index
from eventalign.search.search import Query, search, warm_up
from eventalign.status import batch_statuses
from eventalign.web.app import create_app
from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import back_up
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.sources.mapping import map_batch
from resources.errors import UnavailableError, UserError
from resources.files import file_lock
from resources.home import open_home
from resources.models.image import DEFAULT_QUERY_MODEL
from resources.mysql.schema import T_Picture, T_Source
from resources.settings import Settings
from tests.drawn_media import SCENES, draw_scene
from tests.driving import take_in, write_batch
from tests.servers import new_database
from tests.tiny_clip import shape_batch

FILLER = "The committee met again on the budget, and heard the treasurer at length. " * 6
REPORT = (
    f"# Annual report\n\n{FILLER}\n\n## Harbour\n\n{FILLER}\n\n"
    "A cargo ship ran aground in the storm and leaked oil onto the beach.\n\n"
    f"## Appendix\n\n{(FILLER + chr(10) * 2) * 12}The keeper of the ledger is Zyxwort.\n"
)
NEWS = {
    "Quake": ("A strong earthquake destroyed houses in Kathmandu, and rescuers dug for survivors.", "2024-03-01"),
    "Final": ("The football team won the cup final in Madrid with a late goal.", "2024-03-02"),
    "Rates": ("The central bank raised interest rates to fight inflation, Angela Merkel said.", "2024-03-03"),
    "山火": ("洛杉磯森林大火持續蔓延，消防員連夜撲救，數千居民撤離。", "2024-03-04"),
    "Undated": ("Cafés in Lisbon are selling more custard tarts than ever.", None),
}


def article(title, text, time=None):
    return {"id": title, "title": title, "text": text, "published_at": time}


@pytest.fixture(scope="module", params=["waiting", "indexed"])
def library(request, tmp_path_factory, index, add_document):
    folder = tmp_path_factory.mktemp("library")
    tweets = [
        {"id": str(n), "text": f"Earthquake in Kathmandu, houses destroyed {n}", "created_at": "2024-03-01T10:00:00Z"}
        for n in range(40)
    ]
    news = [article(title, *rest) for title, rest in NEWS.items()]
    with open_home(Settings(home=folder / "home", timezone="Asia/Shanghai")) as home:
        take_in(home, write_batch(folder / "first", news=news, twitter=tweets))
        create_collection(home, "Reports")
        add_document(home, "Reports", "report.md", REPORT)
        if request.param == "indexed":
            index(home)
        warm_up(home)
        yield home


indexed_only = pytest.mark.parametrize("library", ["indexed"], indirect=True)


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("football teams", "Final"),
        ("cafe", "Undated"),
        ("ＬＩＳＢＯＮ", "Undated"),
        ("消防员", "山火"),
        ("林大", "山火"),
        ("zyxwort", "Annual report"),
    ],
)
def test_words_find_their_source_however_they_are_spelled(library, text, title):
    best = search(library, Query(text))[0]
    assert best.title == title
    assert best.score >= 0.5


@pytest.mark.parametrize("kind", ["sources", "passages", "events"])
def test_a_hit_shows_the_place_that_matched(library, kind):
    best = search(library, Query("Zyxwort", kind))[0]
    assert "Zyxwort" in best.snippet
    assert len(best.snippet) < 700
    assert best.section == "Appendix"


@indexed_only
@pytest.mark.parametrize(
    ("text", "title"),
    [("央行加息", "Rates"), ("wildfire forces people to flee", "山火"), ("soccer championship", "Final")],
)
def test_meaning_finds_what_shares_no_word(library, titles, text, title):
    assert titles(library, text)[0] == title


@indexed_only
def test_meaning_finds_a_passage_in_the_other_language(library):
    hits = search(library, Query("货轮搁浅漏油", "passages"))
    assert "ran aground" in hits[0].snippet
    assert hits[0].section == "Harbour"
    assert sum("ran aground" in hit.snippet for hit in hits) == 1


@pytest.mark.parametrize(
    "text", ["asdfghjkl", "xqzjk wvvpt zzrrq", "the qwrtzp", "犇猋骉麤", "啊啵呲嘚", "9182736455", "plonkering tavish"]
)
@pytest.mark.parametrize("kind", ["sources", "passages", "events"])
def test_nonsense_finds_nothing(library, titles, text, kind):
    assert titles(library, text, kind=kind) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"destroyed houses"', {"Quake"}),
        ('"destroyed rescuers"', set()),
        ("“森林大火”", {"山火"}),
        ("“大火森林”", set()),
        ("football OR 消防员", {"Final", "山火"}),
        ('"interest rates" OR (cup Madrid) OR (cup Lisbon)', {"Rates", "Final"}),
        ("football OR inflation -Merkel", {"Final"}),
        ('"ran aground" treasurer', {"Annual report"}),
    ],
)
@pytest.mark.parametrize("kind", ["sources", "passages"])
def test_operators_hold_for_every_hit(library, titles, text, kind, expected):
    assert set(titles(library, text, kind=kind)) == expected


@pytest.mark.parametrize("kind", ["sources", "passages"])
def test_a_hit_shows_its_phrase_and_an_exclusion_holds_for_meaning(library, titles, kind):
    (hit,) = search(library, Query('"ran aground" committee budget treasurer', kind))
    assert "ran aground" in hit.snippet
    assert "山火" in titles(library, "wildfire forces people to flee", kind=kind)
    assert "山火" not in titles(library, "wildfire forces people to flee -消防员", kind=kind)


@pytest.mark.parametrize("text", ['"football final', "football: -5 cup-final", "(football", "足球“决赛”进球"])
def test_text_that_looks_like_syntax_is_searched(library, titles, text):
    assert titles(library, text)[0] == "Final"


def test_a_threshold_parts_matches_from_the_rest(library, titles):
    assert titles(library, "interest rates", min_score=0.5) == ["Rates"]
    assert titles(library, "qwrtzp vbnmk", min_score=0.5) == []


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"source_type": "news", "until": datetime(2024, 3, 2)}, {"Quake"}),
        ({"since": datetime(2024, 3, 2), "until": datetime(2024, 3, 3)}, {"Final"}),
        ({"since": datetime(2024, 3, 2, tzinfo=UTC)}, {"Rates"}),
        ({"place": "Madrid"}, {"Final"}),
        ({"place": "西班牙"}, {"Final"}),
        ({"place": "q29"}, {"Final"}),
        ({"entity": "angela merkel"}, {"Rates"}),
        ({"entity": "' OR 1=1 --"}, set()),
        ({"collection": "Reports"}, {"Annual report"}),
        ({"section": "Harbour"}, {"Annual report"}),
        ({"section": "Nowhere"}, set()),
        ({"besides_section": "Appendix"}, {"Annual report"}),
        ({"besides_section": "Nowhere"}, set()),
        ({"besides_section": "Appendix", "source_type": "news"}, set()),
    ],
)
@pytest.mark.parametrize("kind", ["sources", "passages"])
def test_a_filter_finds_its_few_among_many_better_matches(library, titles, monkeypatch, kind, options, expected):
    monkeypatch.setattr(searching, "DEPTH", 3)
    found = titles(library, "earthquake Kathmandu goal inflation cargo", kind=kind, limit=3, **options)
    assert set(found) - {"山火"} == expected


@indexed_only
@pytest.mark.parametrize("kind", ["sources", "passages"])
def test_a_broad_filter_finds_by_meaning_what_lies_behind_nearer_passages(library, titles, monkeypatch, kind):
    """All of the nearest passages are the report's, so the first searches of Milvus give nothing that passes."""
    text = "委员会再次开会讨论预算和通货膨胀"
    assert titles(library, text, kind=kind)[0] == "Annual report"
    monkeypatch.setattr(searching, "DEPTH", 1)
    monkeypatch.setattr(meaning, "FEWEST_HITS", 1)
    assert titles(library, text, kind=kind, since=datetime(2024, 1, 1), limit=1) == ["Rates"]


@indexed_only
def test_a_long_source_hides_no_other_from_meaning(library, titles, monkeypatch):
    monkeypatch.setattr(searching, "DEPTH", 2)
    monkeypatch.setattr(meaning, "FEWEST_HITS", 1)
    assert titles(library, "委员会再次开会讨论预算和通货膨胀", limit=2) == ["Annual report", "Rates"]


@pytest.mark.parametrize("kind", ["sources", "passages"])
def test_lite_itself_gives_what_its_copy_in_memory_does(library, kind, monkeypatch):
    query = Query("a storm in Madrid hit the cup final", kind, limit=3)
    with open_home(library.settings) as without_copy:
        monkeypatch.setattr(without_copy.vectors, "keep_in_memory", lambda *_: False)
        direct = search(without_copy, query)
    copied = search(library, query)
    assert [hit.snippet for hit in direct] == [hit.snippet for hit in copied]
    assert [hit.score for hit in direct] == pytest.approx([hit.score for hit in copied], abs=0.001)


@indexed_only
def test_a_command_searches_passages_without_milvus_lite(library, titles, monkeypatch):
    with open_home(library.settings) as of_a_command:
        monkeypatch.setattr(of_a_command.vectors, "connect", None)
        assert titles(of_a_command, "货轮搁浅漏油")[0] == "Annual report"


def test_a_section_is_searched_alone(library):
    hits = search(library, Query("the treasurer and the budget", "passages", section="Harbour"))
    assert {hit.section for hit in hits} == {"Harbour"}


def test_a_section_is_left_out(library):
    hits = search(library, Query("a cargo ship and the treasurer", "passages", besides_section="Harbour", limit=100))
    assert {hit.section for hit in hits} == {"Annual report", "Appendix"}


def test_a_heading_is_no_hit_of_its_own(home, add_document, index):
    create_collection(home, "Reports")
    body = "A cargo ship ran aground in the storm and leaked oil onto the beach. "
    text = f"Draft\n\n# Ports\n\n## Abstract\n\n{FILLER}\n\n# Part two\n\n## Harbour\n\n{body}{FILLER * 3}"
    add_document(home, "Reports", "ports.md", text)
    index(home)
    hits = search(home, Query("港口漏油", "passages"))
    assert hits[0].snippet.startswith(f"Part two Harbour {body}")
    assert hits[0].section == "Harbour"
    assert not {hit.snippet for hit in hits} & {"Ports", "Part two", "Harbour"}
    rest = search(home, Query("draft treasurer", "passages", besides_section="Abstract"))
    assert {hit.section for hit in rest} == {"Harbour"}


def test_a_large_event_is_one_hit_and_hides_no_other(library, monkeypatch):
    monkeypatch.setattr(searching, "EVENT_DEPTHS", (3, 100))
    hits = search(library, Query("earthquake Kathmandu houses destroyed goal", "events", limit=30))
    assert len({hit.event_id for hit in hits}) == len(hits)
    assert any("football" in hit.snippet for hit in hits)


@pytest.mark.parametrize("kind", ["sources", "passages"])
def test_pages_add_up_to_the_whole(library, kind):
    pages = [hit for offset in (0, 7, 14) for hit in search(library, Query("earthquake", kind, limit=7, offset=offset))]
    assert pages == search(library, Query("earthquake", kind, limit=21))
    assert len({hit.source_id for hit in pages}) == 21


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    text=st.text(st.characters() | st.sampled_from('"*:()[]\\\0\ud800 地震')),
    kind=st.sampled_from(["events", "sources", "passages", "pictures"]),
    field=st.sampled_from(["text", "place", "entity", "section"]),
)
def test_any_text_is_only_text(library, text, kind, field):
    scores = [hit.score for hit in search(library, Query(**{"text": "quake", field: text}, kind=kind))]
    assert scores == sorted(scores, reverse=True)
    assert all(0 < score <= 1 for score in scores)


@pytest.mark.parametrize(
    "options",
    [
        {"text": "x" * 5001},
        {"kind": "all"},
        {"source_type": "fax"},
        {"offset": 995},
        {"limit": 0},
        {"min_score": 2},
        {"since": datetime.min},
    ],
)
def test_a_query_past_a_limit_is_refused(options):
    with pytest.raises(UserError):
        Query(**{"text": "x"} | options)


@pytest.mark.parametrize(("indexed", "on_mysql"), [(False, False), (True, False), (True, True)])
def test_search_follows_updates_and_removals(
    make_home, request, monkeypatch, tmp_path, titles, index, indexed, on_mysql
):
    if on_mysql:
        monkeypatch.setenv("EVENTALIGN_DATABASE_URL", new_database(request.getfixturevalue("mysql")))
    home = make_home()

    def found(text):
        if indexed:
            index(home)
        warm_up(home)
        return titles(home, text, min_score=0.5)

    take_in(
        home,
        write_batch(tmp_path / "first", news=[article("Zoo", "A quagga escaped in Madrid."), article("B", "Rain")]),
    )
    assert found("quagga") == titles(home, "quagga", place="Spain", source_type="news") == ["Zoo"]
    take_in(home, write_batch(tmp_path / "second", news=[article("Zoo", "Tickets cost more on Sundays.")]))
    assert (found("A quagga escaped"), found("tickets")) == ([], ["Zoo"])
    remove_batch(home, "second")
    assert (found("quagga"), found("Tickets cost more on Sundays")) == (["Zoo"], [])
    remove_batch(home, "first")
    assert titles(home, "quagga") == []


def test_only_the_topics_of_waiting_sources_are_read(home, tmp_path, titles, index, monkeypatch):
    take_in(home, write_batch(tmp_path / "first", news=[article("Rates", *NEWS["Rates"])]))
    index(home)
    read, asked = home.vectors._read, []
    monkeypatch.setattr(home.vectors, "_read", lambda space, ids: asked.append((space, ids)) or read(space, ids))
    monkeypatch.setattr(meaning, "FEW_WAITING", 0.6)
    monkeypatch.setattr("resources.milvus.memory.STEP", 1)
    take_in(home, write_batch(tmp_path / "second", news=[article("Quake", *NEWS["Quake"])]))
    assert titles(home, "地震摧毁房屋")[0] == "Quake"
    assert [ids for space, ids in asked if space == "topics"] == [[2]]
    take_in(home, write_batch(tmp_path / "third", news=[article(name, *NEWS[name]) for name in ("Final", "山火")]))
    assert titles(home, "足球决赛")[0] == "Final"
    assert titles(home, "forest fire")[0] == "山火"
    assert [ids for space, ids in asked if space == "topics"] == [[2], [3], [4]]


def test_a_source_stays_indexed_when_a_duplicate_takes_over(home, tmp_path, titles, index):
    for name in ("first", "again"):
        take_in(home, write_batch(tmp_path / name, news=[article("Quake", *NEWS["Quake"])]))
    index(home)
    warm_up(home)
    remove_batch(home, "first")
    assert titles(home, "地震摧毁房屋") == ["Quake"]
    assert meaning.count_unindexed(home.db) == 0


def test_the_keyword_index_is_rebuilt_when_deleted_or_of_another_database(make_home, tmp_path, titles):
    one, other = make_home("one"), make_home("other")
    for home, animal in ((one, "quagga"), (other, "okapi")):
        take_in(home, write_batch(tmp_path / animal / "batch", news=[article("Zoo", f"One {animal} escaped.")]))
        assert titles(home, animal) == ["Zoo"]
    shutil.rmtree(other.settings.home / "keywords")
    (one.settings.home / "keywords").rename(other.settings.home / "keywords")
    asked = (one, "quagga"), (other, "quagga"), (other, "okapi")
    assert [titles(home, word, min_score=0.5) for home, word in asked] == [["Zoo"], [], ["Zoo"]]


def test_a_new_batch_is_indexed_without_comparing_the_earlier_sources(home, tmp_path, monkeypatch):
    def compared(*arguments):
        sizes.append(len(versions := stored_versions(*arguments)))
        return versions

    stored_versions, sizes = keyword_index.stored_versions, []
    monkeypatch.setattr(keyword_index, "stored_versions", compared)
    first = [article("Zoo", "A quagga escaped."), article("Farm", "A goat escaped."), article("Pond", "Rain")]
    for name, news in {"first": first, "second": [article("Zoo", "An okapi escaped.")]}.items():
        folder = write_batch(tmp_path / name, news=news)
        back_up(home.db, home.archive, batches.accept(home.db, folder, scan(folder).signature, "round"))
        map_batch(home.db, home.archive, home.settings, name)
        keyword_index.refresh_keywords(home)
    assert sizes == [3, 1]
    found = {word: len(keywords.Keywords(home, word).best(5, None)) for word in ("quagga", "okapi", "escaped")}
    assert found == {"quagga": 0, "okapi": 1, "escaped": 2}


@pytest.mark.parametrize("broad", [1, 2])
def test_a_broad_filter_gives_the_same_keyword_hits(library, monkeypatch, broad):
    asked = keywords.Keywords(library, "quake OR fire OR rates OR cup OR 地震")
    numbers = [match.number for match in asked.best(100, None)]
    assert len(numbers) >= 3
    filters = [set(numbers[skipped:]) | set(range(1000, 1010)) for skipped in range(len(numbers))]
    expected = [asked.best(1, among) for among in filters]
    monkeypatch.setattr(keywords, "BROAD", broad)
    assert [asked.best(1, among) for among in filters] == expected


def test_a_search_does_not_wait_for_an_ingest_that_is_under_way(home, tmp_path, titles):
    take_in(home, write_batch(tmp_path / "first", news=[article("Zoo", "A quagga escaped.")]))
    warm_up(home)
    folder = write_batch(tmp_path / "second", news=[article("Park", "An okapi escaped.")])
    back_up(home.db, home.archive, batches.accept(home.db, folder, scan(folder).signature, "round"))
    map_batch(home.db, home.archive, home.settings, "second")
    with file_lock(home.settings.home / ".keywords.lock"), home.db.write():
        assert titles(home, "escaped") == ["Zoo"]
    take_in(home, folder)
    assert set(titles(home, "escaped")) == {"Zoo", "Park"}


SHAPES = [("red", "circle"), ("blue", "square"), ("green", "triangle")]


def test_words_find_pictures(make_home, tmp_path, clip):
    home = make_home(image_model=str(model := tmp_path / "clip"))
    folder = shape_batch(tmp_path / "batch", *SHAPES)
    assert search(home, Query("blue square", "pictures")) == []
    take_in(home, folder)
    with pytest.raises(UnavailableError, match="still wait"):
        search(home, Query("blue square", "pictures"))
    client = TestClient(create_app(home), base_url="http://localhost")
    assert "still wait for the image model" in client.get("/search?kind=pictures&q=square").text

    shutil.copytree(clip, model)
    represent_pictures(home.db, home.archive, home.vectors, home.image_model, home.settings, "batch")
    shown = {source_id: shape for source_id, shape in home.db.all(sa.select(*T_Source.c["source_id", "original_id"]))}
    for text, shape in (("blue square", "square"), ("绿色三角形", "triangle")):
        best = search(home, Query(text, "pictures"))[0]
        assert shown[best.source_id] == shape
        assert best.picture_id
    earlier = search(home, Query("blue square", "pictures", until=datetime(2024, 3, 2), limit=1))
    assert {shown[hit.source_id] for hit in earlier} <= {"circle"}

    with home.db.write() as connection:
        connection.execute(T_Picture.update().where(T_Picture.c.id == best.picture_id).values(vector=None))
    assert "1 picture waits for the image model" in client.get("/search?kind=pictures&q=square").text
    assert client.get("/api/search?kind=pictures&q=square").json()["waiting"] == 1


def test_the_default_models_find_pictures_in_both_languages(home, tmp_path, monkeypatch):
    folder = shape_batch(tmp_path / "batch", *SHAPES)
    write_batch(
        folder, website=[{"id": name, "text": f"Photo {n}", "image": f"{n}.png"} for n, name in enumerate(SCENES)]
    )
    for n, name in enumerate(SCENES):
        draw_scene(name).save(folder / f"website-a/{n}.png")
    with monkeypatch.context() as patch:
        patch.setattr("resources.models.image.transformer", pytest.fail)  # an ingest needs no query model
        take_in(home, folder)
    shown = {source_id: name for source_id, name in home.db.all(sa.select(*T_Source.c["source_id", "original_id"]))}
    client = TestClient(create_app(home), base_url="http://localhost")

    def on_the_page(text):
        page = client.get("/search", params={"q": text, "kind": "pictures"}).text
        return [(shown[source], url) for source, url in re.findall(r'href="/sources/(\w+)"><img src="([^"]+)', page)]

    queries = {
        "circle": ("a red circle", "红色的圆形"),
        "square": ("a blue square", "蓝色的正方形"),
        "triangle": ("a green triangle", "绿色的三角形"),
        "house": ("a house", "一座房子"),
        "boat": ("a sailing boat at sea", "海上的帆船"),
    }
    for name, texts in queries.items():
        assert [on_the_page(text)[0][0] for text in texts] == [name, name]
    assert client.get(on_the_page("a house")[0][1]).headers["content-type"] == "image/jpeg"
    assert {name for name, _ in on_the_page("house OR 帆船")[:2]} == {"house", "boat"}
    assert on_the_page("xqzjk wvvpt") == []
    printed = CliRunner().invoke(cli, ["search", "海上的帆船", "--kind", "pictures", "--json"]).stdout
    assert shown[json.loads(printed)[0]["source_id"]] == "boat"


def test_an_unusable_query_model_stops_only_the_search_for_pictures(make_home, tmp_path, clip, caplog):
    home = make_home(image_model=str(clip))
    take_in(home, shape_batch(tmp_path / "batch", *SHAPES))
    home.vectors.close()
    for model, cause in ((str(tmp_path / "absent"), "no such folder"), (DEFAULT_QUERY_MODEL, "was not made for")):
        changed = make_home(image_query_model=model)
        with pytest.raises((UnavailableError, UserError), match=cause):
            search(changed, Query("blue square", "pictures"))
        warm_up(changed)
        assert cause in caplog.text


def test_the_commands_search_and_finish_what_status_shows_as_waiting(tmp_path):
    def command(*arguments):
        return CliRunner().invoke(cli, arguments, catch_exceptions=False)

    with open_home() as home:
        take_in(home, write_batch(tmp_path / "batch", news=[article(title, *rest) for title, rest in NEWS.items()]))
        assert "5 sources wait" in batch_statuses(home)["batch"].note
    done = command("search", "cup", "final", "--since", "2024-03-02")
    assert done.stdout.splitlines()[0].endswith("Final")
    assert "5 sources wait" in done.stderr
    assert "Indexed 5" in command("index").stdout
    best = json.loads(command("search", "央行加息", "--json").stdout)[0]
    assert (best["title"], best["published_at"]) == ("Rates", "2024-03-03T00:00:00Z")
    with open_home() as home, open_instance(home) as instance:
        assert instance.get_materialized_partitions(dg.AssetKey("passages")) == {"batch"}
