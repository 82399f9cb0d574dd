"""Telling a new version of a record from another record with the same small id.

Many collectors number their rows from 1 in every file, so such an id does not prove that two records are one. The
first record keeps the source id that its id gives (the claimed id), and each unrelated one gets another.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, time
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from resources.database import Row, execute_in, insert, rows_in
from resources.schema import T_Delivery, T_Event_Bind, T_Local_Id, T_Source
from resources.settings import Settings
from resources.stamps import stamp

RECENT = 5  # earlier records with the same id that a record is compared with, besides the first
COMPARED = 2000  # characters of each text
# The share of the shorter text's words that a new version keeps. It takes more if the time or address has changed.
SIMILAR, NEARLY_EQUAL = 0.5, 0.85
FEWEST_WORDS = 3  # a shorter text says too little to compare
_LOCAL = re.compile(r"\D{0,20}\d{1,7}")  # 1, 0042, row-17
_WORD = re.compile(r"[^\W\d\u3400-\u9fff]{4,}|\d+")
_HAN_PAIR = re.compile("(?=([\u3400-\u9fff]{2}))")
Local = T_Local_Id.c


@dataclass
class Version:
    source_id: str
    published_at: datetime | None
    url: str | None
    title: str | None
    text: str

    @cached_property
    def words(self) -> set[str]:
        return {*_WORD.findall(self.text.lower()), *_HAN_PAIR.findall(self.text)}


class LocalIds:
    """Decides which source each of a revision's records belongs to, within the transaction that stores them."""

    def __init__(self, connection: sa.Connection, revision: Row, settings: Settings) -> None:
        self._connection, self._revision, self._settings = connection, revision, settings
        own = Local.revision == revision.revision
        # A record that is read again stays with its source, however that has been edited since.
        self._decided = dict(connection.execute(sa.select(Local.place, Local.source_id).where(own)).all())
        self._taken = set(self._decided.values())
        self._places: Counter[str] = Counter()
        connection.execute(T_Local_Id.delete().where(own))

    def assign(self, rows: list[dict[str, Any]]) -> None:
        """Change the source id of each row that is not a version of the source whose id it claims."""
        rows = [row for row in rows if row["line"] and _LOCAL.fullmatch(row["original_id"])]
        claims = {row["source_id"] for row in rows}
        namesakes = self._recent_namesakes(claims)
        known = self._versions({*claims, *map(self._spare_id, rows)}.union(*namesakes.values()))
        delivered = rows_in(
            self._connection, sa.select(T_Delivery.c.source_id).distinct(), T_Delivery.c.source_id, claims
        )
        self._taken.update(row.source_id for row in delivered)
        decisions = []
        for row in rows:
            claimed, place = row["source_id"], self._place(row)
            new = Version(claimed, row["published_at"], row["url"], row["title"], row["tweet_topic"][:COMPARED])
            others = (known[other] for other in [*namesakes[claimed][-RECENT:], claimed] if other in known)
            new.source_id = row["source_id"] = self._decided.get(place) or self._choose(row, new, others, known)
            known[new.source_id] = new
            namesakes[claimed].append(new.source_id)
            self._taken.add(new.source_id)
            decisions.append(row | {"place": place, "claimed": claimed})
        insert(self._connection, T_Local_Id, decisions)

    def link_parents(self) -> None:
        """A reply that names a shared id means the nearest record: in its file, folder or revision, or the latest."""
        revision = self._revision
        shared = sa.exists().where(Local.claimed == T_Source.c.parent_source_id, Local.source_id != Local.claimed)
        query = sa.select(*T_Source.c["source_id", "file", "parent_source_id"]).where(shared)
        replies = self._connection.execute(query.filter_by(batch=revision.batch, revision=revision.revision)).all()
        parents = defaultdict(list)
        earlier = T_Local_Id.alias()
        latest = sa.select(sa.func.max(earlier.c.revision)).where(
            earlier.c.claimed == Local.claimed, earlier.c.revision <= revision.revision
        )
        query = sa.select(T_Local_Id).where(Local.revision == latest.scalar_subquery()).order_by(Local.place)
        for row in rows_in(self._connection, query, Local.claimed, {reply.parent_source_id for reply in replies}):
            parents[row.claimed].append(row)
        children = defaultdict(list)
        for reply in replies:
            if found := parents[reply.parent_source_id]:
                nearest = max(found, key=lambda parent: len(os.path.commonpath([parent.file, reply.file])))
                if nearest.source_id != reply.parent_source_id:
                    children[nearest.source_id].append(reply.source_id)
        for parent, ids in children.items():
            execute_in(self._connection, T_Source.update().values(parent_source_id=parent), T_Source.c.source_id, ids)
            execute_in(self._connection, T_Event_Bind.update().values(stamp=""), T_Event_Bind.c.source_id, ids)

    def _choose(self, row: dict[str, Any], new: Version, others: Iterable[Version], known: dict[str, Version]) -> str:
        if (spare := self._spare_id(row)) in known:
            return spare
        evidence, source_id = max(((self._evidence(row, new, old), old.source_id) for old in others), default=(0, ""))
        return source_id if evidence else spare if new.source_id in self._taken else new.source_id

    def _evidence(self, row: dict[str, Any], new: Version, old: Version) -> float:
        """How surely the new record is a version of the old one; 0 if it is another record."""
        same_time = new.published_at is not None and new.published_at == old.published_at
        if new.url and new.url == old.url and not row["parent_source_id"]:  # a comment's URL may be its article's
            return 4
        if row["source_type"] == "wiki" and new.title and new.title == old.title:
            return 4
        shorter = min(len(new.words), len(old.words))
        share = 1 if new.text and new.text == old.text else len(new.words & old.words) / max(shorter, FEWEST_WORDS)
        if same_time and (row["edited_at"] or self._has_time_of_day(row)):
            return 2 + share
        apart = (new.published_at and old.published_at and not same_time) or (
            new.url and old.url and new.url != old.url
        )
        if not apart and shorter < FEWEST_WORDS:
            return SIMILAR
        return share if share >= (NEARLY_EQUAL if apart and not row["edited_at"] else SIMILAR) else 0

    def _has_time_of_day(self, row: dict[str, Any]) -> bool:
        """A date alone is read as midnight."""
        published, zone = row["published_at"], self._settings.zone(row["source_type"])
        return published is not None and published.astimezone(zone).time() != time()

    def _spare_id(self, row: dict[str, Any]) -> str:
        """The record's id if the claimed one is taken. It leads back to the source however many have come since."""
        return stamp(row["source_id"], row["published_at"], None if self._has_time_of_day(row) else row["content"])

    def _place(self, row: dict[str, Any]) -> str:
        """Names a record within its revision. One line may hold a whole array."""
        line = stamp(row["source_id"], row["file"], row["line"])
        self._places[line] += 1
        return stamp(line, self._places[line])

    def _recent_namesakes(self, claims: set[str]) -> defaultdict[str, list[str]]:
        """The sources that each of these ids has led to lately, oldest first."""
        newest_first = Local.revision.desc(), Local.place.desc()
        age = sa.func.row_number().over(partition_by=Local.claimed, order_by=newest_first).label("age")
        ranked = sa.select(Local.claimed, Local.source_id, age).where(Local.claimed.in_(claims)).subquery()
        found = defaultdict(list)
        for row in self._connection.execute(sa.select(ranked).where(ranked.c.age <= RECENT).order_by(-ranked.c.age)):
            found[row.claimed].append(row.source_id)
        return found

    def _versions(self, source_ids: set[str]) -> dict[str, Version]:
        text = sa.func.substr(T_Source.c.tweet_topic, 1, COMPARED)
        query = sa.select(*T_Source.c["source_id", "published_at", "url", "title"], text)
        return {row[0]: Version(*row) for row in rows_in(self._connection, query, T_Source.c.source_id, source_ids)}
