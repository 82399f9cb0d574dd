"""Keeping mentions, entities and events' names in step with what the home knows to be one entity.

A fingerprint keeps each name as its own text gave it. T_Mention has the key that the name turned out to have.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import sqlalchemy as sa

from alignment_assets.entities import translations
from alignment_assets.entities.context import each_in_context, renamed, with_entities
from alignment_assets.entities.identity import Imported, Link, has_rows, identities
from alignment_assets.entities.shown import shown
from alignment_assets.events.loading import load_items
from alignment_assets.events.recall import sample_of
from alignment_assets.fingerprint.derive import add_mentions
from alignment_assets.fingerprint.model import Entity
from alignment_assets.matching.items import Item
from preprocessing_assets.sources.versions import delete_rows
from resources.mysql.columns import now
from resources.mysql.database import Condition, chunks, insert, rows_in
from resources.mysql.entity_schema import WITHDRAWN, T_Name_Link, T_Wikidata_Name
from resources.mysql.schema import T_Delivery, T_Entity_Bind, T_Event, T_Event_Bind, T_Event_Change, T_Mention

Mention = T_Mention.c
NAMED = T_Entity_Bind.c.entity_key == Mention.entity_key  # a mention whose entity is lost counts as lost too
EVENTS_AT_ONCE = 200


def resolve_names[Key](connection: sa.Connection, events: Mapping[Key, Sequence[Item]]) -> dict[Key, list[Item]]:
    """Learn from each event's sources, store their mentions, and return them with their entities' final keys."""
    read = each_in_context(events)
    changed = _delete_links(connection, Link.evidence == WITHDRAWN)
    if changed := changed | _learn(connection, read.values()):
        rename(connection, changed, but={item.source_id for items in events.values() for item in items})
    return _apply(connection, events, read)


def rename(connection: sa.Connection, keys: Collection[str], but: Collection[str] = ()) -> None:
    """Resolve again the sources that mention these entities, and the names that their events show."""
    query = sa.select(Mention.source_id, T_Event_Bind.c.event_id)
    query = query.outerjoin(T_Event_Bind, T_Event_Bind.c.source_id == Mention.source_id)
    sources = defaultdict(set)
    for source_id, event_id in rows_in(connection, query, Mention.entity_key, keys):
        if source_id not in but:
            sources[event_id or "", "" if event_id else source_id].add(source_id)
    for chunk in chunks(sorted(sources), EVENTS_AT_ONCE):
        ids = {group: sources[group].union(sample_of(connection, group[0]) if group[0] else ()) for group in chunk}
        loaded = load_items(connection, set().union(*ids.values()))
        events: dict[tuple[str, str], list[Item]] = defaultdict(list)
        for item in loaded:
            events[item.event_id or "", "" if item.event_id else item.source_id].append(item)
        resolved = _apply(connection, events, each_in_context(events))
        _show(connection, {event_id: items for (event_id, _), items in resolved.items() if event_id})


def forget_links(connection: sa.Connection) -> None:
    """Drop the links whose sources no batch delivers any more, and the joins that rested on them."""
    gone = sa.or_(*(~sa.exists().where(T_Delivery.c.source_id == id) for id in (Link.source_id, Link.witness_id)))
    rename(connection, _delete_links(connection, gone))


def _delete_links(connection: sa.Connection, which: Condition) -> set[str]:
    """Returns the keys whose mentions may change."""
    links = connection.execute(sa.select(Link.entity_key, Link.same_as).where(which)).all()
    if not (keys := {key for link in links for key in link}):
        return set()
    # A withdrawn link counts no more, so look wherever the mentions may have been stored while it did.
    keys.update(qid for (qid,) in rows_in(connection, sa.select(Imported.qid), Imported.entity_key, list(keys)))
    joined = identities(connection, keys)
    connection.execute(T_Name_Link.delete().where(which))
    return {*keys, *(identity.key for identity in joined.values())}


def _learn(connection: sa.Connection, events: Collection[list[Item]]) -> set[str]:
    """Store the evidence that is new, and return the keys whose mentions it changes."""
    if not any(not item.words.isascii() and item.language in ("zh", "en") for items in events for item in items):
        return set()
    items = [item for members in events for item in members]
    joined = _joined_keys(connection)
    found = [link for item in items for link in translations.bracketed(item)]
    joined |= {link.entity_key for link in found}
    votes: dict[translations.Link, list[Item]] = {}
    for members in events:
        votes |= dict.fromkeys(translations.in_event(members, joined), members)
    found += [*votes, *translations.in_batch(items, joined)]
    keys = {link.entity_key for link in found}
    stored = {(*row,) for row in rows_in(connection, sa.select(Link.source_id, Link.entity_key), Link.entity_key, keys)}
    new: dict[tuple[str, str], translations.Link] = {}
    for link in found:
        # An event vouches for a pair once, however many batches touch it.
        voters = [item.source_id for item in votes[link]] if link.evidence == "company" else [link.source_id]
        if not any((source_id, link.entity_key) in stored for source_id in voters):
            new.setdefault((link.source_id, link.entity_key), link)
    keys = {key for _, key in new}
    before = identities(connection, keys)
    insert(connection, T_Name_Link, (link._asdict() for link in new.values()))
    after = identities(connection, keys)
    changed = {key for key in keys if before.get(key) != after.get(key)}
    return changed | {before[key].key for key in changed if key in before}


def _joined_keys(connection: sa.Connection) -> set[str]:
    """The keys of the Chinese names that one link is enough to join."""
    strong = Link.evidence.not_in(("company", WITHDRAWN))
    return set(connection.scalars(sa.select(Link.entity_key).where(strong).distinct()))


def _apply[Key](
    connection: sa.Connection, events: Mapping[Key, Sequence[Item]], read: Mapping[Key, list[Item]]
) -> dict[Key, list[Item]]:
    """Give each entity of the items as `read` its identity, and store the mentions that differ from the stored."""
    phrases = _known_phrases(connection, (item for items in read.values() for item in items))
    keys = {entity.key for items in read.values() for item in items for entity in item.entities}
    found = identities(connection, keys.union(*phrases.values()))
    new = {key: Entity(*identity, 0) for key, identity in found.items()}

    def finish(item: Item) -> Item:
        more = [new.get(key) or Entity(key, key, "name", None, 1) for key in phrases.get(item.source_id, ())]
        return with_entities(renamed(item, new), more) if more else renamed(item, new)

    resolved = {event: list(map(finish, items)) for event, items in read.items()}
    # A source that was never bound has the mentions of its fingerprint, so they need not be read.
    pairs = (pair for event, items in resolved.items() for pair in zip(events[event], items, strict=True))
    unsure = {item.source_id: item.entities for old, item in pairs if item is not old or old.pinned is not None}
    stored = defaultdict(set)
    for source_id, key in rows_in(
        connection, sa.select(T_Mention).join(T_Entity_Bind, NAMED), Mention.source_id, unsure
    ):
        stored[source_id].add(key)
    changed = {id: entities for id, entities in unsure.items() if {entity.key for entity in entities} != stored[id]}
    delete_rows(connection, T_Mention, list(changed))
    add_mentions(connection, changed)
    return resolved


def _known_phrases(connection: sa.Connection, items: Iterable[Item]) -> dict[str, list[str]]:
    """For each Chinese source, the names in it that only the home or an import knows, and a fingerprint may lack."""
    chinese = [item for item in items if item.language == "zh"]
    if not chinese:
        return {}
    known = _joined_keys(connection)
    imported = has_rows(connection, T_Wikidata_Name)
    if not known and not imported:
        return {}
    phrases = {item.source_id: translations.unknown_phrases(item) for item in chinese}
    if imported:
        query = sa.select(Imported.entity_key)
        known.update(key for (key,) in rows_in(connection, query, Imported.entity_key, set().union(*phrases.values())))
    return {source_id: sorted(found & known) for source_id, found in phrases.items()}


def _show(connection: sa.Connection, events: Mapping[str, list[Item]]) -> None:
    query = sa.select(*T_Event.c["event_id", "places", "entities"])
    for event_id, *old in rows_in(connection, query, T_Event.c.event_id, events):
        places, entities = shown(events[event_id])
        if [places, entities] != old:
            connection.execute(T_Event.update().filter_by(event_id=event_id).values(places=places, entities=entities))
            connection.execute(T_Event_Change.insert().values(event_id=event_id, change="updated", at=now()))
