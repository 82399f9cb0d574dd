"""Which sources of a batch belong together. As in `eventalign evaluate`, they are read and aligned, not stored."""

from collections import defaultdict

import pytest

from alignment_assets.matching.scorer import load_scorer
from alignment_assets.training.labelled import Labelled, evaluate_items, found_events, items_of
from preprocessing_assets.sources.readers import read_batch
from resources.settings import load_settings
from tests.alignment_assets.stories import BRIDGE, BRIDGE_POST, CHESS, MINE, post, report
from tests.driving import write_batch


@pytest.fixture
def groups_of(tmp_path_factory):
    """The original ids of each event's sources. An unbound source is a group of its own."""

    def align(**records):
        settings = load_settings()
        sources = list(read_batch(write_batch(tmp_path_factory.mktemp("batch"), **records), settings))
        batch = Labelled("", sources, {source.source_id: source.original_id for source in sources})
        groups = defaultdict(list)
        for label, event in found_events(items_of(batch, settings), load_scorer(), settings):
            groups[event].append(label.lstrip("\0"))
        return sorted(map(sorted, groups.values()))

    return align


def group_with(groups, original_id):
    return next(group for group in groups if original_id in group)


def test_quality_on_records_that_the_scorer_was_not_fitted_on(unseen):
    settings = load_settings()
    scores = evaluate_items(items_of(unseen, settings), load_scorer(), settings)
    assert scores.precision > 0.88  # measured: 0.892, as a few pairs of events merge
    assert scores.recall > 0.97  # measured: 1


def test_the_same_story_elsewhere_is_another_event(groups_of):
    def elsewhere(text):
        names = {"Porto": "Lyon", "Portugal": "France", "Douro": "Rhone", "Ribeira": "Perrache"}
        for old, new in (names | {"Transdouro": "Fluvial", "Ines Valadao": "Marc Thibodeau"}).items():
            text = text.replace(old, new)
        return text

    twins = [report(f"twin-{n}", 20, elsewhere(r["title"]), elsewhere(r["text"])) for n, r in enumerate(BRIDGE)]
    groups = groups_of(news=[*BRIDGE, *twins, *MINE, *CHESS])
    assert ["twin-0", "twin-1", "twin-2"] in groups


def test_a_quote_about_another_event_goes_there_and_an_empty_one_stays(groups_of):
    other = "Eleven miners trapped after a shaft collapsed at the Chembe copper mine near Kitwe, Zambia, rescuers say"
    quotes = [post("other", 6, other, quoted_status=BRIDGE_POST), post("empty", 6, "wow", quoted_status=BRIDGE_POST)]
    groups = groups_of(news=BRIDGE + MINE + CHESS, twitter=[BRIDGE_POST, *quotes])
    assert "mine-1" in group_with(groups, "other")
    assert "bridge-1" in group_with(groups, "empty")


def test_a_post_is_placed_by_what_its_replies_name(groups_of):
    vague = post("vague", 6, "Families are waiting at the gate, rescue is slow")
    texts = ["is this in Kitwe?", "yes, it is in Kitwe", "praying for Zambia", "not again, Zambia"]
    replies = [post(f"r{n}", 6, text, in_reply_to_status_id_str="vague") for n, text in enumerate(texts)]
    for posts, joins in (([vague], False), ([vague, *replies], True)):
        assert ("mine-1" in group_with(groups_of(news=BRIDGE + MINE + CHESS, twitter=posts), "vague")) == joins


@pytest.mark.parametrize("count", [1, 2])
def test_replies_about_another_event_do_not_take_their_parent_there(groups_of, count):
    texts = [
        "Eleven miners trapped after a shaft collapsed at the Chembe copper mine near Kitwe, Zambia, rescuers say",
        "Rescuers drill a borehole toward eleven trapped miners at the Chembe copper mine in Kitwe, Zambia",
    ]
    replies = [post(f"r{n}", 6, text, in_reply_to_status_id_str="post") for n, text in enumerate(texts[:count])]
    groups = groups_of(news=BRIDGE + MINE + CHESS, twitter=[BRIDGE_POST, *replies])
    assert groups == [
        ["bridge-1", "bridge-2", "bridge-3", "post"],
        ["chess-1", "chess-2"],
        ["mine-1", "mine-2", *(reply["id_str"] for reply in replies)],
    ]


def test_a_post_joins_reports_for_its_story_and_not_for_a_shared_place_or_word(groups_of):
    texts = {
        "keys": "I lost my keys on the bridge",
        "weather": "Lovely weather in Porto today",
        "football": "Zambia beat Kenya 2-0 in the football qualifier",
        "cheer": "A 15 year old just won the Reykjavik open!",
    }
    posts = [post(id_, 6, text) for id_, text in texts.items()]
    groups = groups_of(news=BRIDGE + MINE + CHESS, twitter=posts)
    assert [group for group in groups if len(group) > 1] == [
        ["bridge-1", "bridge-2", "bridge-3"],
        ["cheer", "chess-1", "chess-2"],
        ["mine-1", "mine-2"],
    ]


@pytest.mark.parametrize("text", ["Zambia's central bank raises interest rates again", "Rents in Porto are up again"])
def test_two_posts_that_share_only_a_place_stay_apart(groups_of, text):
    posts = [BRIDGE_POST, post("prayer", 6, "Praying for the trapped miners in Zambia"), post("other", 6, text)]
    groups = groups_of(news=BRIDGE + MINE + CHESS, twitter=posts)
    assert [group for group in groups if len(group) > 1] == [
        ["bridge-1", "bridge-2", "bridge-3", "post"],
        ["chess-1", "chess-2"],
        ["mine-1", "mine-2", "prayer"],
    ]


@pytest.mark.parametrize("place", ["the UK", "NYC"])
def test_a_place_is_no_topic_however_it_is_written(groups_of, place):
    texts = ["Bus crash in {} kills twelve passengers", "Central bank in {} raises interest rates", "Floods in {}"]
    posts = [post(str(n), 6, text.format(place)) for n, text in enumerate(texts)]
    groups = groups_of(news=MINE, twitter=posts)
    assert [group for group in groups if len(group) > 1] == [["mine-1", "mine-2"]]


def test_two_posts_that_share_a_place_and_a_subject_join(groups_of):
    told = [
        ("Golden Gate Bridge closed by protesters", "Demonstrators block traffic on the Golden Gate Bridge"),
        ("Tornado tears through Tulsa", "Homes flattened by tornado in Tulsa overnight"),
        ("花莲发生6.1级地震", "花蓮地震已造成12人受傷"),
    ]
    posts = [post(f"{n}{side}", 6, text) for n, pair in enumerate(told) for side, text in zip("ab", pair, strict=True)]
    groups = groups_of(news=MINE, twitter=posts)
    assert groups == [["0a", "0b"], ["1a", "1b"], ["2a", "2b"], ["mine-1", "mine-2"]]


@pytest.mark.parametrize("others", [{}, {"news": MINE + CHESS}])
@pytest.mark.parametrize(
    ("text", "joins"),
    [("Strong quake in Nepal", True), ("Earthquake hits Chile", False), ("Nepal wins cricket match", False)],
)
def test_the_shortest_posts_need_both_the_place_and_the_subject(groups_of, others, text, joins):
    groups = groups_of(twitter=[post("a", 6, "Earthquake hits Nepal"), post("b", 6, text)], **others)
    assert ("b" in group_with(groups, "a")) == joins


def test_many_copies_of_one_report_do_not_split_its_event(groups_of):
    copies = [report(f"copy-{n}", 6, BRIDGE[0]["title"], f"{BRIDGE[0]['text']} Desk {n}.") for n in range(40)]
    groups = groups_of(news=BRIDGE + MINE + copies)
    assert sorted(map(len, groups)) == [2, 43]


def test_an_undated_report_joins_dated_ones(groups_of):
    groups = groups_of(news=[*BRIDGE[:2], BRIDGE[2] | {"published_at": None}, *MINE])
    assert groups == [["bridge-1", "bridge-2", "bridge-3"], ["mine-1", "mine-2"]]


@pytest.mark.parametrize(
    ("template", "towns"),
    [
        ("Two people were injured when a fire destroyed a warehouse in {}", "Leeds Hamburg Lyon Osaka Denver Nairobi"),
        ("Flood warning issued for {} until Friday evening", "Leeds Leeds Leeds Krakow"),
        ("{}一仓库发生火灾，两人受伤", "上海 成都 成都 武汉 西安"),
    ],
)
@pytest.mark.parametrize("folder", ["news", "twitter"])
def test_one_wording_in_several_towns_is_an_event_for_each(groups_of, template, towns, folder):
    records = [{"id": f"{town}-{n}", "text": template.format(town)} for n, town in enumerate(towns.split())]
    groups = groups_of(**{folder: [*records, {"id": "nowhere", "text": template.format("").strip()}]})
    found = [[one.partition("-")[0] for one in group if one != "nowhere"] for group in groups]
    assert sorted(filter(None, found)) == [[town] * towns.split().count(town) for town in sorted(set(towns.split()))]


@pytest.mark.parametrize(
    "texts",
    [
        [f"Hurricane Odalys knocks out power across {place}" for place in ("Florida", "Georgia", "South Carolina")],
        [f"A strong earthquake shook buildings in {town} this morning" for town in ("Tokyo", "Yokohama", "Kawasaki")],
    ],
)
def test_one_wording_is_one_event_where_a_name_or_the_map_joins_the_places(groups_of, texts):
    assert groups_of(news=[report(str(n), 1, "", text) for n, text in enumerate(texts)]) == [["0", "1", "2"]]


@pytest.mark.parametrize(
    "texts",
    [
        [
            "Passenger train from Leeds to London derails, 12 injured",
            "London to Leeds passenger train derails, 12 injured",
        ],
        ["北京至上海高铁列车脱轨，十二人受伤", "上海至北京高铁列车脱轨，十二人受伤"],
    ],
)
def test_the_same_places_in_another_order_are_one_event(groups_of, texts):
    assert groups_of(news=[report(str(n), 1, "", text) for n, text in enumerate(texts)]) == [["0", "1"]]
