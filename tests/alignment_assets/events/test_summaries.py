"""An event's row."""

import pytest

from alignment_assets.events.summaries import summarise, title_of
from alignment_assets.fingerprint.model import Entity
from alignment_assets.matching.items import Item


def naming(*names):
    entities = [Entity(name.lower(), name, kind, None, 1) for name, kind in names]
    return Item("id", "news", None, None, None, [], "A headline", "en", "report", [], entities, [], "")


def test_a_capitalised_word_needs_a_second_source_to_be_an_entity():
    one = naming(("Rockfalls", "name"), ("Nordkontor", "name"), ("Storm Edda", "name"), ("Okafor", "person"))
    event = summarise("e", [one, naming(("Nordkontor", "name"))], [1, 1], [])
    assert [entity["name"] for entity in event.entities] == ["Nordkontor", "Storm Edda", "Okafor"]


@pytest.mark.parametrize(
    ("headline", "title"),
    [
        ("RT @desk: @ann Bridge closed after crash. More soon", "Bridge closed after crash."),
        ("Dr. Lee says U.S. talks resume", "Dr. Lee says U.S. talks resume"),
        ("波尔图一驳船撞上人行桥六人受伤。详情稍后", "波尔图一驳船撞上人行桥六人受伤。"),
        ("word " * 40, "word " * 23 + "word…"),
    ],
)
def test_titles_are_readable(headline, title):
    assert title_of(headline) == title
