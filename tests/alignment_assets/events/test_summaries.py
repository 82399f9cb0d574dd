"""An event's row."""

from alignment_assets.events.summaries import summarise
from alignment_assets.fingerprint.model import Entity
from alignment_assets.matching.items import Item


def naming(*names):
    entities = [Entity(name.lower(), name, kind, None, 1) for name, kind in names]
    return Item("id", "news", None, None, None, [], "A headline", "en", "report", [], entities, [], "")


def test_a_capitalised_word_needs_a_second_source_to_be_an_entity():
    one = naming(("Rockfalls", "name"), ("Nordkontor", "name"), ("Storm Edda", "name"), ("Okafor", "person"))
    event = summarise("e", [one, naming(("Nordkontor", "name"))], [1, 1], [])
    assert [entity["name"] for entity in event.entities] == ["Nordkontor", "Storm Edda", "Okafor"]
