"""What the sources of one event show about each other's names."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alignment_assets.entities import translations
from alignment_assets.entities.context import in_context
from alignment_assets.entities.shown import shown
from alignment_assets.entities.sounds import shared_consonants, spellings
from tests.alignment_assets.entities.reading import items


def keys(*texts):
    return [[entity.key for entity in item.entities] for item in in_context(items(*texts))]


def links(*texts):
    read = in_context(items(*texts))
    found = [link for item in read for link in translations.bracketed(item)] or translations.in_event(read, ())
    return [(link.name_zh, link.name, link.evidence) for link in found]


def test_a_bare_town_takes_the_key_that_the_rest_of_its_event_gives():
    (bare,), (full, _) = keys("Roads are shut in Springfield.", "A flood struck Springfield, Ohio, at dawn.")
    assert bare == full and "@" in full


def test_two_namesakes_stay_two_where_each_source_says_which():
    texas, france = keys("A storm hit Paris, Texas, at dawn.", "Aid was sent from Paris by France.")
    assert texas[0] != france[0]


def test_a_surname_is_the_one_person_who_has_it():
    assert keys("The mayor, Mary Quillon, resigned.", "Voters had tired of Quillon.") == [["mary_quillon"]] * 2
    assert keys("Both Mary Quillon and John Quillon left.", "Voters had tired of Quillon.")[1] == ["quillon"]


def test_a_bare_ministry_is_the_one_that_the_event_names():
    (_, full), (bare,) = keys("Peru's Health Ministry closed wards.", "Wards were closed by the Health Ministry.")
    assert bare == full


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["芯片公司澜钛（Lumitex）宣布裁员。"], [("澜钛", "Lumitex", "brackets")]),
        (
            ["The works were sold on Monday to a maker of chips, Lumitex (澜钛), for cash."],
            [("澜钛", "Lumitex", "brackets")],
        ),
        (
            ["局长赖承恩表示，道路已经抢通。", "The road is open, said Lai Cheng-en."],
            [("赖承恩", "Lai Cheng-en", "pinyin")],
        ),
        (
            ["局长谢志强表示，道路已经抢通。", "The road is open, said Hsieh Chih-chiang."],
            [("谢志强", "Hsieh Chih-chiang", "pinyin")],
        ),
        (
            ["教练马库斯·贝林格辞职了。", "The team lost its coach, Marcus Bellinger."],
            [("马库斯·贝林格", "Marcus Bellinger", "sound")],
        ),
        (["局长赖承恩表示，道路已经抢通。", "The road is open, said Mary Quillon."], []),
        (["这种药物（Lumitex）已经上市。"], []),
        (["参议员贝林格（Marcus Bellinger）表示反对。"], []),  # other people are 贝林格 too
    ],
)
def test_a_chinese_name_is_linked_to_its_english(texts, expected):
    assert links(*texts) == expected


def test_an_event_shows_each_name_once_and_no_stray_capitals():
    texts = [
        f"The case against Mary Quillon opened in Leeds on day {n}. She was seen by Muslim groups." for n in range(3)
    ]
    places, names = shown(in_context(items(*texts, "See the Mary Quillon Docu tonight. Click Zorblat for more.")))
    assert [entity["name"] for entity in places + names] == ["Leeds", "Mary Quillon"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("赖承恩尔阿沃倍·_a㐀", min_size=1, max_size=30), st.text("abclrs_1é", max_size=60))
def test_any_two_names_can_be_compared(chinese, english):
    count, share = shared_consonants(chinese, english)
    assert count <= len(chinese) and (share > 0) == (count > 0) and len(spellings(chinese)) <= 32
