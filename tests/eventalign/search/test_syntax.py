import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventalign.search.keywords.fields import has_phrase
from eventalign.search.syntax import AllOf, AnyOf, Expression, Words, parse
from resources.errors import UserError

QUOTATION = "We will rebuild every house that was lost in the flood"


def phrase(text):
    return Words(text, phrase=True)


def either(*texts):
    return AnyOf(tuple(map(Words, texts)))


@pytest.mark.parametrize(
    ("text", "plain", "required", "excluded"),
    [
        ('"warehouse fire" -Hamburg', "", [phrase("warehouse fire")], ["Hamburg"]),
        ("“仓库火灾”　－汉堡", "", [phrase("仓库火灾")], ["汉堡"]),
        ("「仓库火灾」 消防", "消防", [phrase("仓库火灾")], []),
        ('fire -"fire drill" -COVID-19', "fire", [], ["fire drill", "COVID-19"]),
        ("flood OR 洪水 OR deluge York", "York", [either("flood", "洪水", "deluge")], []),
        ("洪水OR水灾", "", [either("洪水", "水灾")], []),
        ("(flood OR 洪水) York -(drill OR 演习)", "York", [either("flood", "洪水")], ["drill", "演习"]),
        ('(port fire) OR "oil spill"', "", [AnyOf((AllOf((Words("port"), Words("fire"))), phrase("oil spill")))], []),
        ('"Apple Inc." lawsuit', "lawsuit", [phrase("Apple Inc.")], []),
        ('"warehouse fire", Leeds', "Leeds", [phrase("warehouse fire")], []),
        (f'"{QUOTATION}."', "", [phrase(f"{QUOTATION}.")], []),
        (f'"{QUOTATION}" mayor', "mayor", [phrase(QUOTATION)], []),
        ('"warehouse fire -Hamburg', '"warehouse fire', [], ["Hamburg"]),
    ],
)
def test_operators_are_read(text, plain, required, excluded):
    expression = parse(text)
    assert (expression.plain, expression.required, expression.excluded) == (plain, tuple(required), tuple(excluded))


@pytest.mark.parametrize(
    "text",
    [
        '"warehouse fire',
        "COVID-19",
        "-5 degrees",
        "York - a flood -- and rain",
        "Breaking: flood at 10:30",
        "https://example.org/a-b?c=(d)",
        'a 12" pipe and a 6" hose',
        "台风“海燕”登陆",
        "他说：“我们会重建”。",
        "rain or shine",
        "Portland OR",
        "sad :-( day",
        'The mayor called the report "fake news," and said that the old bridge would open again.',
        '"We will rebuild every house that was lost," the mayor said.',
        'The mayor said: "We will rebuild every house that was lost" on Monday',
        "“@desk: We will rebuild every house that was lost ” good news",
        'Smith said "we will rebuild every house that was lost."',
        "“我们会重建每一座被洪水冲毁的房屋”，市长表示",
        "市长表示： “我们会重建每一座被洪水冲毁的房屋。”",
    ],
)
def test_text_that_only_looks_like_syntax_is_plain_words(text):
    assert parse(text) == Expression(text, text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("-Hamburg", "only excludes"), ("(a OR " * 21 + ")" * 21, "nested"), ("a" + " -b" * 101, "more than 100")],
)
def test_a_query_that_cannot_be_searched_says_why(text, cause):
    with pytest.raises(UserError, match=cause):
        parse(text)


def test_each_side_of_an_or_is_a_reading():
    assert parse("red OR blue car -toy").readings() == ["car red", "car blue"]


@settings(derandomize=True, deadline=None)
@given(st.text("仓库火灾", min_size=1), st.text("仓库火灾", min_size=1))
def test_a_chinese_phrase_is_matched_wherever_it_stands(text, wanted):
    assert has_phrase(text, wanted) == (wanted in text)
