"""Reading each source's names in the light of the other sources of its event."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from alignment_assets.entities.sounds import is_surname_of
from alignment_assets.fingerprint.entities.bodies import is_national
from alignment_assets.fingerprint.entities.gazetteer import FAMOUS, entry_of, namesakes
from alignment_assets.fingerprint.entities.toponyms import toponyms
from alignment_assets.fingerprint.lexicon import is_dictionary_word, word_lists
from alignment_assets.fingerprint.model import Entity
from alignment_assets.matching.items import Item

MAX_SOUGHT = 5  # an event's most common one-word names are looked for in the sources that seem to lack them


def each_in_context[Key](events: Mapping[Key, Sequence[Item]]) -> dict[Key, list[Item]]:
    return {event: in_context(items) for event, items in events.items()}


def in_context(items: Sequence[Item]) -> list[Item]:
    """The items of one event, with one key for each thing that they name. An item that changes is a copy."""
    entities = {entity.key: entity for item in items for entity in item.entities}
    places = _places(items, entities)
    # Other people have the same surname, so it stands for this one in this event alone.
    pairs = (pair for item in items if item.language == "zh" for pair in bracketed_pairs(item))
    full_names = {
        one.key: other for one, other in pairs if one.kind != "organisation" and is_surname_of(one.key, other.key)
    }
    if len(items) == 1:
        return [renamed(_with_places(items[0], places), full_names)]
    full_names |= _full_names(entities)
    items = [renamed(_with_places(item, places), full_names) for item in items]
    counts = Counter([entity.key for item in items for entity in item.entities if not entity.is_place])
    recurring = (key for key, count in counts.most_common() if count > 1 and _is_coined(key))
    sought = [entities[key] for key in islice(recurring, MAX_SOUGHT)]
    return [with_entities(item, [entity for entity in sought if _names(item, entity)]) for item in items]


def bracketed_pairs(item: Item) -> Iterator[tuple[Entity, Entity]]:
    """Each Chinese name to which the source gives an English one in brackets, with that."""
    for entity in item.entities:
        if entity.written and not entity.is_place:
            yield from ((entity, other) for other in item.entities if other.key == entity.written[0])


def renamed(item: Item, new: Mapping[str, Entity]) -> Item:
    """The item with these entities in place of those with the keys, which keep their counts and words."""
    if not new or new.keys().isdisjoint([entity.key for entity in item.entities]):
        return item
    entities: dict[str, Entity] = {}
    for entity in item.entities:
        if other := new.get(entity.key):
            written = entity.written if entity.is_place and other.is_place else ()
            entity = other._replace(mentions=entity.mentions, written=written)
        if same := entities.get(entity.key):
            entity = same._replace(mentions=same.mentions + entity.mentions)
        entities[entity.key] = entity
    return replace(item, entities=list(entities.values()))


def with_entities(item: Item, more: Iterable[Entity]) -> Item:
    """The item with those of the entities that it lacks."""
    new = [e._replace(mentions=1, written=()) for e in more if all(e.key != own.key for own in item.entities)]
    return replace(item, entities=item.entities + new) if new else item


def _places(items: Sequence[Item], entities: Mapping[str, Entity]) -> dict[str, Entity]:
    """What each key of a place turns out to mean, where that is another key."""
    by_name = defaultdict(list)
    for key, entity in entities.items():
        if entity.is_place or entity.kind == "name":
            by_name[key.partition("@")[0]].append(entity)
    unsettled = {name for name, readings in by_name.items() if _is_unsettled(name, readings)}
    if not unsettled:
        return {}
    found = {}
    for toponym in toponyms(items, unsettled):
        if entry := toponym.meaning():
            meant = Entity(entry.key, entry.name, entry.kind, entry.qid, 0, entry.within)
            for key in (entity.key for entity in by_name[toponym.name]):
                if key != entry.key and (key == toponym.name or entry.key in entities):
                    found[key] = meant
    return found


def _is_unsettled(name: str, readings: list[Entity]) -> bool:
    """Whether a place name is read in two ways, or left open."""
    if len(readings) > 1:
        return any(entity.is_place for entity in readings)
    (only,) = readings
    return only.key == name and only.is_place and not only.qid and any(entry.key != name for entry in namesakes(name))


def _with_places(item: Item, places: Mapping[str, Entity]) -> Item:
    """A source keeps a reading that it has grounds for: the town's region or country, or its Chinese spelling."""
    if not places:
        return item
    keys = {entity.key for entity in item.entities}
    guessed = (
        entity.key
        for entity in item.entities
        if "@" not in entity.key or (keys.isdisjoint(entity.within) and "".join(entity.written).isascii())
    )
    return renamed(item, {key: places[key] for key in guessed if key in places})


def _full_names(entities: Mapping[str, Entity]) -> dict[str, Entity]:
    """The one person whom part of a name can mean, and the one country's body that a bare "Foreign Ministry" can."""
    meanings = defaultdict(list)
    for key, entity in entities.items():
        if entity.kind in ("person", "name") and "_" in key:
            first, *_, last = key.split("_")
            for part in {last, first if last in word_lists().surnames else last}:
                meanings[part].append(entity)
        elif entity.kind == "organisation" and "@" in key:
            meanings[key.partition("@")[0]].append(entity)
    return {
        key: found[0]
        for key, found in meanings.items()
        if len(found) == 1
        and found[0].kind != "name"
        and key in entities
        and (is_national(key) or _may_be_surname(entities[key]))
    }


def _may_be_surname(entity: Entity) -> bool:
    entry = entry_of(entity.key)
    return entity.kind in ("person", "name") and not (entry and entry.weight >= FAMOUS)


def _is_coined(key: str) -> bool:
    """Whether it is one word that can be nothing but this name."""
    if len(key) < 5 or not key.isascii() or not key.isalpha():
        return False
    _, given_names, surnames = word_lists()
    return not (key in given_names or key in surnames or is_dictionary_word(key))


def _names(item: Item, entity: Entity) -> bool:
    """Whether the item has the word, if only in a longer name. In lower case, it may be a foreign everyday word."""
    return entity.key in item.words and f" {entity.key} " in f" {item.words} " and f" {entity.key}" not in item.headline
