"""Entities in a home: looking them up, joining, correcting and importing them."""

import bz2
import gzip
import json
import os
from unittest.mock import patch

import pytest
import sqlalchemy as sa

from alignment_assets.entities.corrections import describe_entities, list_corrections, merge_entities, part_name
from alignment_assets.entities.dump import import_dump
from alignment_assets.entities.identity import identities
from alignment_assets.entities.lookup import UnknownNameError, find_keys, mentioning, names_in
from alignment_assets.entities.mentions import resolve_names
from eventalign.event_filters import EventFilters, matching
from eventalign.maintenance.audit import audit
from eventalign.maintenance.withdrawal import remove_batch
from resources.errors import UserError
from resources.home import open_home
from resources.mysql.entity_schema import WITHDRAWN, T_Entity_Correction, T_Name_Link, T_Wikidata_Name
from resources.settings import load_settings
from tests.alignment_assets.entities.reading import items
from tests.driving import SAMPLE, export, take_in, write_batch
from tests.eventalign.commands import invoke


@pytest.fixture(scope="module")
def demo_home(tmp_path_factory):
    with patch.dict(os.environ, EVENTALIGN_TIMEZONE="UTC"):
        settings = load_settings(tmp_path_factory.mktemp("demo"))
    with open_home(settings) as home:
        take_in(home, SAMPLE)
        yield home


@pytest.fixture
def demo(demo_home):
    os.environ["EVENTALIGN_HOME"] = str(demo_home.settings.home)
    return demo_home


def sources(home, name, **options):
    return {source_id for (source_id,) in home.db.all(mentioning(home.db, name, **options))}


def with_word(home, word):
    return {row["source_id"] for row in export(home, "sources") if word in row["tweet_topic"]}


def shown(home):
    return {name for event in export(home, "events") for name in event["entities"] + event["places"]}


def item(qid, label, kind="Q5", articles=1, **labels):
    claim = {"mainsnak": {"snaktype": "value", "datavalue": {"value": {"entity-type": "item", "id": kind}}}}
    return {
        "type": "item",
        "id": qid,
        "labels": {code: {"language": code, "value": text} for code, text in ({"en": label} | labels).items()},
        "aliases": [],  # as old dumps give an empty object
        "claims": {"P31": [claim]},
        "sitelinks": {f"wiki{n}": {} for n in range(articles)},
    }


def as_dump(*entities):
    return ("[\n" + ",\n".join(map(json.dumps, entities)) + "\n]\n").encode()


@pytest.mark.parametrize(
    ("typed", "town"),
    [
        ("汉堡", "Hamburg"),
        ("漢堡", "Hamburg"),
        ("the Netherlands", "Rotterdam"),
        ("holland", "Rotterdam"),
        ("Yilan County", "Yilan"),
        (" carlisle ", "Carlisle"),
        ("Carlisle, England", "Carlisle"),
    ],
)
def test_a_place_is_found_as_people_type_it(demo, typed, town):
    assert {event.place["name_en"] for event in demo.db.all(matching(demo, EventFilters(place=typed)))} == {town}
    assert sources(demo, typed, inside=True) & with_word(demo, town)


def test_an_unknown_place_says_so_and_suggests(demo):
    with pytest.raises(UnknownNameError, match=r"No place is known as 'Roterdamm'\. Did you mean Rotterdam"):
        find_keys(demo.db, "Roterdamm", place=True)


def test_one_town_has_one_key(demo):
    (key,) = (row["entity_key"] for row in export(demo, "entities") if row["name"] == "Carlisle")
    assert "@" in key and sources(demo, key) >= with_word(demo, "Carlisle")


def test_either_form_of_a_name_finds_the_sources_of_both(demo):
    assert sources(demo, "沃倍") == sources(demo, "Voltbay") >= with_word(demo, "沃倍") | with_word(demo, "Voltbay ")
    with demo.db.read() as connection:
        named = [names_in(connection, ["voltbay", "nobody"], language) for language in ("en", "zh")]
    assert named == [{"voltbay": "Voltbay"}, {"voltbay": "沃倍"}]
    assert find_keys(demo.db, "賴承恩") == find_keys(demo.db, "Lai Cheng-en")


def test_the_demo_lists_no_junk(demo):
    listed = {row["name"] for row in export(demo, "entities")}
    assert not listed & {"Rockfalls", "Seismologists", "中国游客全部"} and "Voltbay" in listed & shown(demo)


def test_the_demos_ferry_has_nobody_missing_in_the_end(demo):
    (missing,) = (toll for brief in export(demo, "briefs") for toll in brief["tolls"] if toll["harm"] == "missing")
    assert [(figure["value"], figure["current"]) for figure in missing["figures"]] == [(5, False), (0, True)]


def test_a_person_merges_and_parts_and_takes_both_back(demo):
    before = export(demo, "entities"), shown(demo)
    both = sources(demo, "Nordkontor") | sources(demo, "Maasveld")
    invoke("entities", "merge", "Nordkontor", "Maasveld")
    assert sources(demo, "Nordkontor") == sources(demo, "Maasveld") == both and "Nordkontor" not in shown(demo)
    invoke("entities", "part", "沃倍")
    assert sources(demo, "沃倍") == with_word(demo, "沃倍") != sources(demo, "Voltbay")
    assert json.loads(invoke("entities", "show", "Voltbay", "--json").stdout)[0]["name_zh"] == "Voltbay"
    assert "沃倍 parted from Voltbay" in invoke("entities", "corrections").stdout
    for arguments, message in [
        (["merge", "Maasveld", "nordkontor"], "one entity already"),
        (["merge", "Maasveld", "Oslo"], "No source mentions 'Oslo'"),
        (["part", "Maasveld"], "Say which name to part from Maasveld: Nordkontor"),
        (["undo", 99], "no correction 99"),
    ]:
        with pytest.raises(UserError, match=message):
            invoke("entities", *arguments)
    invoke("entities", "undo")
    invoke("entities", "undo")
    assert (export(demo, "entities"), shown(demo)) == before


def test_an_import_gives_qids_to_earlier_sources(demo, tmp_path):
    dump = as_dump(
        item("Q900000001", "Rogelio Dumalag", zh="罗赫略·杜马拉格"),
        item("Q900000002", "Fiona Maclaren"),
        item("Q900000003", "Fiona Maclaren"),
        item("Q900000004", "Ruth Ellwood", articles=0),
        item("Q900000005", "Dashlark", kind="Q4830453"),
        item("Q900000006", "Alpenlinie", kind="Q900000099"),
    )
    (path := tmp_path / "dump.json.bz2").write_bytes(bz2.compress(dump))
    before = sources(demo, "Rogelio Dumalag")
    assert "Imported 4 people and organisations, and skipped 1 other" in invoke("entities", "import", path).stdout
    qids = {row["name"]: row["qid"] for row in export(demo, "entities")}
    names = ("Rogelio Dumalag", "Dashlark", "Fiona Maclaren", "Ruth Ellwood", "Alpenlinie")
    assert [qids[name] for name in names] == ["Q900000001", "Q900000005", None, None, None]
    assert sources(demo, "羅赫略·杜馬拉格") == sources(demo, "q900000001") == before
    assert audit(demo).status == "passed"


@pytest.mark.parametrize(
    "written",
    [
        lambda one: gzip.compress(as_dump(one)),
        lambda one: json.dumps(one).encode() + b"\r\n",
        lambda one: as_dump(item(one["id"], "", mul="Mary Quillon")),
        lambda one: json.dumps([one], indent=2).encode("utf-16"),
        lambda one: json.dumps({"entities": {one["id"]: one}}).encode(),
        lambda one: json.dumps(
            {"id": one["id"], "labels": {"mul": "Mary J. Quillon"}, "claims": {"P31": ["Q5"]}}
        ).encode(),
    ],
)
def test_an_extract_is_read_in_each_shape(home, tmp_path, written):
    (path := tmp_path / "extract").write_bytes(written(item("Q900000001", "Mary Quillon")))
    assert import_dump(home.db, path).imported == 1
    assert find_keys(home.db, "Mary Quillon") == {"Q900000001"}
    assert home.db.scalar(sa.select(T_Wikidata_Name.c.name)).startswith("Mary")


def test_a_damaged_dump_keeps_its_good_items_and_names_the_bad_lines(home, tmp_path):
    good = [json.dumps(item(f"Q90000000{n}", f"Mary Quillon{n}")) for n in (1, 2)]
    (path := tmp_path / "dump.json").write_text("\n".join([good[0], '{"id": "Q9", "claims": 7}', '{"id": }', good[1]]))
    output = invoke("entities", "import", path, expect=1).output
    assert "Imported 2" in output and "dump.json: line 2: not an entity" in output and "line 3: broken" in output
    path.write_text("alias,qid\n")
    with pytest.raises(UserError, match=r"dump\.json has no Wikidata items: line 1"):
        import_dump(home.db, path)


def test_names_that_keep_company_in_three_events_are_joined(home):
    def joined_after(event):
        read = items(*["今天，海岚航运公司发布了公告。"] * 3, *["A notice was issued by Seamist Freight Ltd."] * 3)
        for source in read:
            source.source_id += event
        read[0].entities = read[1].entities = read[2].entities = [
            read[3].entities[0]._replace(key="海岚航运公司", name="海岚航运公司")
        ]
        with home.db.write() as connection:
            resolve_names(connection, {event: read})
            return bool(identities(connection, ["海岚航运公司"]))

    assert [joined_after(event) for event in "aabbc"] == [False, False, False, False, True]


def test_a_link_reaches_later_batches_and_goes_with_its_source(any_home, tmp_path):
    home = any_home
    first = {
        "id": "a",
        "title": "澜钛（Lumitex）宣布裁员",
        "text": "这家芯片企业将在年底前裁员三百人，并关闭一座工厂。",
    }
    later = {"id": "b", "title": "球队获得新赞助", "text": "篮球队昨天与澜钛签下三年赞助合同，球衣将印上新的标志。"}
    take_in(home, write_batch(tmp_path / "first", news=[first]))
    take_in(home, write_batch(tmp_path / "later", news=[later]))
    (entity,) = describe_entities(home.db, "Lumitex")
    assert (entity["name_zh"], entity["sources"]) == ("澜钛", 2)
    remove_batch(home, "first")
    assert export(home, "entities") == []


def test_a_withdrawn_link_joins_nothing(home):
    link = {"source_id": "a", "witness_id": "a", "entity_key": "澜钛", "name_zh": "澜钛", "kind": "organisation"}
    with home.db.write() as connection:
        connection.execute(T_Name_Link.insert().values(**link, same_as="lumitex", name="Lumitex", evidence="brackets"))
        assert identities(connection, ["澜钛"])["澜钛"].key == "lumitex"
        connection.execute(T_Name_Link.update().values(evidence=WITHDRAWN))
        assert identities(connection, ["澜钛"]) == {}


def test_an_edit_or_a_purge_takes_away_what_the_old_text_taught(home, tmp_path):
    def deliver(batch, *news):
        take_in(home, write_batch(tmp_path / batch, news=list(news)))

    def joined():
        return set(home.db.all(sa.select(*T_Name_Link.c["entity_key", "same_as"])))

    text = "这家芯片企业将在年底前裁员三百人，并关闭一座工厂。"
    layoffs = {"id": "a", "title": "澜钛（Lumitex）宣布裁员", "text": text}
    sponsor = {"id": "b", "title": "球队获得新赞助", "text": "篮球队昨天与澜钛签下三年赞助合同，球衣将印上新的标志。"}
    crane = {"id": "c", "title": "Crane falls", "text": "A crane of the builder Quillbeam fell on Mary Quillon's yard."}
    deliver("first", layoffs, sponsor, crane)
    deliver("retouched", layoffs | {"text": f"{text}工会表示反对。"})
    assert joined() == {("澜钛", "lumitex")} and len(sources(home, "Lumitex")) == 2

    witness = {"id": "d", "title": "Fire in a mill", "text": "The blaze was seen by Anna Secretan, a miller, at dawn."}
    deliver("edited", layoffs | {"title": "澜钛（Hushworks）宣布裁员"}, witness)
    assert joined() == {("澜钛", "hushworks")} and len(sources(home, "Hushworks")) == 2
    part_name(home.db, "澜钛", "ann")
    merge_entities(home.db, "Mary Quillon", "Anna Secretan", "ann")
    merge_entities(home.db, "Quillbeam", "澜钛", "ann")

    remove_batch(home, "edited", purge=True)
    assert joined() == {("澜钛", "lumitex")}
    assert [(row.own_name, row.name) for row in list_corrections(home.db)] == [
        ("澜钛", "(erased)"),
        ("Quillbeam", "澜钛"),
    ]
    stored = str([home.db.all(sa.select(T_Entity_Correction)), export(home, "entities"), shown(home)]).lower()
    assert "hushworks" not in stored and "secretan" not in stored and "mary quillon" in stored
