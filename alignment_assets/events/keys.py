"""Recall keys: the hashes of an event's strongest words and names, by which later sources find it in SQL."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from alignment_assets.matching.items import Item
from alignment_assets.matching.terms import name_terms
from resources.mysql.columns import now
from resources.mysql.database import rows_in
from resources.mysql.schema import T_Event_Key

SEARCHED_WORDS = 150  # from the start of a source
MAX_OWNERS = 30  # skip a key of more events or stories: it matches too much to be useful
MATCHES = 5  # are kept for each source
MIN_WEIGHT = 0.5
MAX_WEEKS_LEFT = 16  # an event that went on for longer after a source is not looked for by time

type Owners = Mapping[int, list[str]]  # the events or stories that have each key
type Matches = list[tuple[str, float]]  # ids with their weights, the strongest first
Key = T_Event_Key.c


def word_key(term: str) -> int:
    return zlib.crc32(term.encode())


def keys_of(item: Item) -> set[int]:
    return set(map(word_key, item.words.split(maxsplit=SEARCHED_WORDS)[:SEARCHED_WORDS] + name_terms(item)))


def week_of(time: datetime) -> int:
    return time.astimezone(UTC).toordinal() // 7


def match_events(connection: sa.Connection, items: Sequence[Item]) -> list[Matches]:
    """For each source, the events that have its keys. A key counts once in all of history, and again in its weeks.

    So an event of the same time outranks its look-alikes, and a word that is common over the years still finds it.
    """
    keys = list(map(keys_of, items))
    weeks = [week_of(item.published_at or item.arrived_at or now()) for item in items]
    of_week = defaultdict[int, set[int]](set)
    for week, own in zip(weeks, keys, strict=True):
        of_week[week] |= own
    ever = owners_of(connection, Key.event_id, set().union(*of_week.values()))
    then = {week: owners_of(connection, Key.event_id, own, _around(week)) for week, own in of_week.items()}
    return [matches(own, [ever, then[week]]) for week, own in zip(weeks, keys, strict=True)]


def _around(week: int) -> sa.ColumnElement[bool]:
    """Whether a key's event went on in this week or one beside it."""
    return Key.last_week.between(week - 1, week + MAX_WEEKS_LEFT) & (Key.first_week <= week + 1)


def owners_of(
    connection: sa.Connection, owner: sa.Column[str], keys: Collection[int], *conditions: sa.ColumnElement[bool]
) -> Owners:
    """Look keys up in the table of `owner`, which is the id of an event or of a story."""
    word = owner.table.c.word
    rare = sa.select(word).where(*conditions).group_by(word).having(sa.func.count() <= MAX_OWNERS)
    rare_keys = [key for (key,) in rows_in(connection, rare, word, sorted(keys))]
    rows = rows_in(connection, sa.select(owner, word).where(*conditions), word, rare_keys)
    owners = defaultdict(list)
    for owner_id, key in sorted(map(tuple, rows)):
        owners[key].append(owner_id)
    return owners


def matches(keys: set[int], lookups: Iterable[Owners], skip: Container[str] = ()) -> Matches:
    """What has most of these keys. A key weighs less the more owners it has."""
    weights = defaultdict[str, float](float)
    for owners in lookups:
        for key in sorted(keys & owners.keys()):
            others = [owner_id for owner_id in owners[key] if owner_id not in skip] if skip else owners[key]
            for owner_id in others:
                weights[owner_id] += len(others) ** -0.5
    return [match for match in Counter(weights).most_common(MATCHES) if match[1] >= MIN_WEIGHT]


def total_weights(searches: Iterable[Matches]) -> dict[str, float]:
    """All that the searches found, the strongest first. Within a search, each further match counts for less."""
    totals = defaultdict[str, float](float)
    for found in searches:
        for rank, (found_id, weight) in enumerate(found, 1):
            totals[found_id] += weight / rank
    return dict(Counter(totals).most_common())
