"""Where an event happened."""

import random

import pytest

from alignment_assets.briefs.place import place_of
from alignment_assets.fingerprint.entities.gazetteer import entries, entry_of, kilometres
from tests.alignment_assets.entities.reading import items

SIEGE = [
    "Hostages held in Sydney cafe\nArmed police have closed streets in Sydney after a gunman took hostages.",
    "Sydney siege goes on\nA Canadian tourist said that the scene was like one in Canada last month.",
    "悉尼咖啡馆发生劫持事件\n澳大利亚警方封锁了悉尼市中心。",
]


@pytest.mark.parametrize(
    ("texts", "name", "point"),
    [
        (SIEGE, "Sydney", (-33.87, 151.21)),
        (
            ["Barn fire\nPARIS, Texas - A barn burned.", "Cattle saved in Paris\nA barn burned in Paris."],
            "Paris",
            (33.66, -95.56),
        ),
        (["Flood in Portland\nThe water reached Westbrook and Scarborough too."], "Portland", (43.66, -70.26)),
        (["Mill burns in Tulsa - KXYZ Oklahoma City News\nCrews stayed all night."], "Tulsa", (36.15, -95.99)),
        (["宜蘭外海強震\n宜蘭今晨發生地震，台北也有震感。宜蘭多處停電。"], "Yilan", (24.76, 121.75)),
        (["安徽宿州一化工厂起火\n宿州消防已到场。"], "Suzhou", (33.64, 116.98)),
    ],
)
def test_the_scene_is_found_among_namesakes_and_passing_mentions(texts, name, point):
    place = place_of(items(*texts))
    assert place.name_en == name and kilometres((place.latitude, place.longitude), point) < 15


def test_a_place_has_its_names_its_containers_and_a_source():
    place = place_of(items(*SIEGE))
    assert [entry_of(key).name for key in place.keys] == ["Sydney", "New South Wales", "Australia"]
    assert place.name_zh == "悉尼" and place.qid.startswith("Q") and place.source_id in ("0", "2")


def test_a_town_that_one_source_in_many_names_is_not_the_scene():
    texts = [f"Floods across Nepal\nRivers in Nepal rose for {days} days." for days in range(2, 12)]
    assert place_of(items(*texts, "Floods across Nepal\nA teacher in Pokhara saw them.")).name_en == "Nepal"


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["Phone maker cuts prices\nThe new model is cheaper."],
        ["Fire in Springfield\nNobody was hurt."],
        ["Talks stall\nEnvoys of France, Brazil, Japan, Kenya and Canada could not agree."],
    ],
)
def test_there_is_no_place_where_the_sources_do_not_say(texts):
    assert place_of(items(*texts)) is None


def test_the_order_of_sources_does_not_move_an_event():
    sources, shuffle = items(*SIEGE, "Trains stop in Sydney\nLines to Newcastle are shut."), random.Random(1).sample
    assert len({place_of(shuffle(sources, len(sources))).key for _ in range(20)}) == 1


def test_the_gazetteer_gives_each_qid_to_one_place_on_earth():
    listed = list(entries(0))
    qids = [entry.qid for entry in listed if entry.qid]
    assert len(set(qids)) == len(qids) > 9000
    assert all(abs(entry.point[0]) <= 90 and abs(entry.point[1]) <= 180 for entry in listed if entry.point)
    assert all(map(entry_of, {key for entry in listed for key in entry.containers}))
    assert not [entry for entry in listed if entry.key in entry.containers]
    assert {("Wenchang", "文昌"), ("Jiuquan", "酒泉")} <= {(entry.name, entry.name_zh) for entry in listed}
