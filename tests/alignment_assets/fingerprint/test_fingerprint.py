import re
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alignment_assets.fingerprint.analysis import COMPARED_CHARACTERS, Text, analyse
from alignment_assets.fingerprint.words import letter_runs, words

REPORT = "A crane fell across the harbour road at dawn, and the port was shut, officials said."


def read(text, source_type="news", relation=None, published=None):
    return analyse([Text(text, None, published, source_type, relation)])[0]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (REPORT, "en"),
        ("Crane falls", "en"),
        ("港口的起重機倒了 (crane)", "zh"),
        ("港でクレーンが倒れた", "ja"),
        ("Una grúa cayó en el puerto y hay dos heridos", "es"),
        ("В порту упал кран", "ru"),
        ("12345 !!!", "und"),
    ],
)
def test_language(text, language):
    assert read(text).language == language


def test_keywords_are_the_most_frequent_words_with_meaning():
    assert read(f"Crane falls on Monday\n{REPORT}").keywords[:3] == ["crane", "falls", "fell"]
    assert read("起重機倒了，港口的起重機").keywords == ["起重机", "港口"]


PIECES = "Paris|, |Texas|Md.|St. |of |the |and |de |al-|Dr. |U.S.|#|"
PIECES += "@|\n| |-|'s|·|乔治|中美|王|：|日|月|3|31|May |Monday|İ|Ⅷ|\ud800|²"


@settings(derandomize=True, max_examples=500, deadline=None)
@given(
    st.lists(st.sampled_from([*PIECES.split("|"), "A" + "a" * 150]) | st.text(max_size=3), max_size=25).map("".join),
    st.sampled_from(["news", "twitter"]),
    st.none() | st.datetimes(timezones=st.just(UTC)),
)
def test_any_text_gives_a_sound_fingerprint(text, source_type, published):
    found = read(text, source_type, None, published)
    keys = [entity.key for entity in found.entities]
    assert len(set(keys)) == len(keys) and len(found.keywords) <= 10
    assert all(0 < len(key) <= 100 and key.split() == [key] for key in keys)
    assert all(
        (entity.qid in (None, entity.key) or "@" in entity.key) and entity.mentions > 0 for entity in found.entities
    )
    assert found == read(text, source_type, None, published)


def test_a_text_reads_the_same_alone_and_among_its_copies():
    monday = datetime(2024, 5, 6, tzinfo=UTC)
    texts = [
        Text(text, own_length, monday.replace(day=day), source_type, relation)
        for text in ("a crane fell in houston today #PortNews", "昨天台北的起重機倒了。" * 60, REPORT)
        for own_length, relation in ((None, None), (7, "quote"))
        for day in (6, 7)
        for source_type in ("twitter", "news")
    ]
    assert analyse(texts * 30) == [analyse([text])[0] for text in texts] * 30


@pytest.mark.parametrize("repeats", [1, 40, 100, 400])
@pytest.mark.parametrize("sentence", ["A crane’s jib fell. ", "港口的Crane起重機倒了，"])
def test_the_compared_words_are_those_of_the_start(sentence, repeats):
    text = sentence * repeats
    assert read(text).words == " ".join(words(text[:COMPARED_CHARACTERS]))


def test_letter_runs_are_those_of_the_plain_regex_for_every_character():
    text = "".join(f"a{chr(code)}b " for code in range(0x20000))
    assert letter_runs(text) == re.findall(r"[^\W_]+", text)
