from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eventalign
from alignment_assets.fingerprint.analysis import Text, analyse
from alignment_assets.fingerprint.voice import VOICES, features
from alignment_assets.training.labelled import items_of, read_labelled
from resources.settings import Settings

REPORT = "A crane fell across the harbour road at dawn, and the port was shut, officials said."


def voice_of(text, source_type, relation=None):
    return analyse([Text(text, source_type=source_type, relation=relation)])[0].voice


@pytest.mark.parametrize(
    ("text", "source_type", "relation", "voice"),
    [
        (f"Crane falls\n{REPORT}", "news", None, "report"),
        (f"Opinion: Our port deserves better\n{REPORT}", "news", None, "commentary"),
        ("社論：港口不能再等\n港口的起重機已經使用三十年，早該更換，主管機關卻一再拖延。", "news", None, "commentary"),
        ("有沒有港口起重機的八卦", "website", None, "commentary"),
        ("高雄港起重機倒塌 兩人受傷", "website", None, "report"),
        (REPORT, "wiki", None, "report"),
        ("BREAKING: two injured as crane falls", "twitter", None, "report"),
        ("I just saw a crane fall in Tulsa", "twitter", None, "report"),
        ("BREAKING: two injured as crane falls", "twitter", "retweet", "commentary"),
        ("RT @desk: two injured as crane falls", "twitter", None, "commentary"),
        ("Praying for everyone in Tulsa", "facebook", None, "commentary"),
        ("good morning, time for coffee", "twitter", None, "chatter"),
        ("The dam has burst and the village is under water", "twitter", None, "report"),
        ("The central bank raised rates by half a point", "twitter", None, "report"),
        ("The central bank raised rates by half a point", "news", None, "report"),
        ("Watch my cat video", "twitter", None, "chatter"),
        ("港口的吊车倒了，砸中两辆货车，路已经封了", "weibo", None, "report"),
        ("吊车用了三十年都不换，这事必须有人负责", "weibo", None, "commentary"),
        ("今天的咖啡真好喝，开心", "weibo", None, "chatter"),
        ("Una grúa cayó en el puerto y hay dos heridos", "twitter", None, "report"),
        ("Page not found", "website", None, "chatter"),
        ("News 2", "news", None, "chatter"),
        ("", "news", None, "chatter"),
    ],
)
def test_voice(text, source_type, relation, voice):
    assert voice_of(text, source_type, relation) == voice


@pytest.mark.parametrize("text", ["เครนล้มทับถนนที่ท่าเรือ", "ამწე დაეცა პორტში", "Nosturi kaatui satamassa aamulla"])
def test_a_post_in_an_unknown_language_is_not_dismissed_as_chatter(text):
    assert voice_of(text, "twitter") != "chatter"


def test_an_article_is_never_chatter():
    assert voice_of("My breakfast\nGood morning! I love coffee so much lol", "website") != "chatter"


def test_in_the_demo_the_first_eyewitness_reports_and_no_idle_post_does(tmp_path):
    settings = Settings(home=tmp_path)
    labels = Path(__file__).parents[2] / "sample.labels.tsv"
    (demo,) = read_labelled([Path(eventalign.__file__).with_name("sample")], [labels], settings)
    items = items_of(demo, settings)
    idle = [item.voice for item in items if "chatter" in demo.labels.get(item.source_id, "")]
    first = next(
        item
        for item in items
        if demo.labels.get(item.source_id) == "yilan-earthquake" and item.source_type == "twitter"
    )
    assert first.voice == "report"
    assert len(idle) >= 15
    assert "report" not in idle


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(0, 700), st.text(" \n?#a地震é😀1", max_size=20), st.sampled_from(["twitter", "news", "website"]))
def test_any_text_has_a_voice(indent, text, source_type):
    assert voice_of(" " * indent + text, source_type) in VOICES


@pytest.mark.parametrize("mark", "|｜丨")
def test_each_way_to_write_a_bar_counts_as_a_dash(mark):
    assert "mark:dash" in features(f"快讯{mark}港口停运", ["快讯", "港口", "停运"], "news", False, ()).form
