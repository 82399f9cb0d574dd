"""An event's row."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from alignment_assets.briefs.titles import title_of
from alignment_assets.events.summaries import summarise
from alignment_assets.fingerprint.model import Entity
from alignment_assets.matching.items import Item


def naming(*names):
    entities = [Entity(name.lower(), name, kind, None, 1) for name, kind in names]
    return Item("id", "news", None, None, None, [], "A headline", "en", "report", [], entities, [], "")


def test_a_capitalised_word_needs_a_second_source_to_be_an_entity():
    one = naming(("Rockfalls", "name"), ("Nordkontor", "name"), ("Storm Edda", "name"), ("Okafor", "person"))
    event = summarise("e", "id", [one, naming(("Nordkontor", "name"))])
    assert [entity["name"] for entity in event.entities] == ["Nordkontor"]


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


@pytest.mark.parametrize(
    ("days", "span"),
    [
        (["1970-01-01", "2024-05-06", "2024-05-08"], ("2024-05-06", "2024-05-08")),
        (["1970-01-01", "2024-05-06"], ("2024-05-06", "2024-05-06")),
        (["2024-05-06", "2099-12-31"], ("2024-05-06", "2024-05-06")),
        (["2023-02-01", "2024-05-06", "2024-05-08"], ("2023-02-01", "2024-05-08")),
    ],
)
def test_an_absurd_date_sets_neither_start_nor_end(days, span):
    arrived = datetime(2024, 6, 1, tzinfo=UTC)
    times = (datetime.fromisoformat(f"{day}T00:00Z") for day in days)
    event = summarise("e", "id", [replace(naming(), published_at=t, arrived_at=arrived) for t in times])
    assert (str(event.start.date()), str(event.end.date())) == span
