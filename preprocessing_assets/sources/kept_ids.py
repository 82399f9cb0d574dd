"""Let a stored source keep its id when better readers, or other settings, would give its record another.

Corrections, events and outside programs refer to that id. T_Local_Id notes each such case, so that later deliveries
and replies find the source too.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import cast

import sqlalchemy as sa

from preprocessing_assets.sources.records import SourceRow
from resources.mysql.database import Row, execute_in, insert, rows_in
from resources.mysql.schema import T_Local_Id, T_Source
from resources.stamps import stamp

RENAMED = ""  # the digest of such a note, which tells it from the rows of `local_ids`
_COMPARED_CHARACTERS = 200
Local = T_Local_Id.c
_NOTES = sa.select(Local.claimed, Local.source_id).where(Local.digest == RENAMED)
_STORED = sa.select(
    *T_Source.c["source_id", "revision", "file", "line", "published_at", "url"],
    sa.func.substr(T_Source.c.tweet_topic, 1, _COMPARED_CHARACTERS).label("tweet_topic"),
).order_by(T_Source.c.number)


class KeptIds:
    """Gives a revision's records the ids that they are stored under, within the transaction that stores them."""

    def __init__(
        self, connection: sa.Connection, revision: int, delivered: Collection[str], records: Iterable[list[SourceRow]]
    ) -> None:
        """`delivered` has the sources that the revision gave when it was last read, and `records` what it gives now."""
        self._connection, self._revision = connection, revision
        self._notes: dict[tuple[str, str], str] = {}  # claimed id and source id -> file
        self._renamed: dict[str, str] = {}
        self._orphans: defaultdict[object, list[Row]] = defaultdict(list)  # by their place, and by their text
        self._taken: set[str] = set()
        self._known = set(delivered)
        self._has_notes = bool(connection.scalar(_NOTES.limit(1)))
        if not delivered:
            return
        claimed = {record["source_id"] for chunk in records for record in chunk}
        orphans = self._known - claimed
        for row in connection.execute(sa.select(T_Local_Id).where(Local.revision == revision)):
            if row.digest == RENAMED:
                self._renamed[row.claimed] = row.source_id
            elif row.claimed in claimed:  # `local_ids` gives it its spare id again
                orphans.discard(row.source_id)
                self._known.add(row.claimed)
        for row in rows_in(connection, _STORED, T_Source.c.source_id, sorted(orphans)):
            self._orphans[row.tweet_topic, row.published_at].append(row)
            if row.revision == revision:
                self._orphans[row.file, row.line].append(row)

    def assign(self, records: list[SourceRow]) -> None:
        if self._has_notes:
            claims = {record["source_id"] for record in records}
            notes = rows_in(self._connection, _NOTES.order_by(Local.revision), Local.claimed, claims)
            self._renamed |= {note.claimed: note.source_id for note in notes}
        formers = {record["former_id"] for record in records} - {None}
        stored = {row.source_id: row for row in rows_in(self._connection, _STORED, T_Source.c.source_id, formers)}
        for record in records:
            claimed, former = record["source_id"], record["former_id"]
            if not (former or self._orphans or claimed in self._renamed):
                continue
            kept = former if former in stored and _is_same(record, stored[former]) else self._orphan(record)
            record["source_id"] = kept or self._renamed.get(claimed, claimed)
            if record["source_id"] != claimed:  # have the row rewritten, even if only these two have changed
                record["content"] = stamp(record["content"], record["source_type"], record["original_id"])
            if kept and claimed not in self._known:
                self._renamed.setdefault(claimed, kept)
            for name in (claimed, former):
                if name and name != record["source_id"] and name not in stored and not (kept and name in self._known):
                    self._notes[name, record["source_id"]] = record["file"]

    def save(self) -> None:
        rows = [
            {"revision": self._revision, "place": stamp(claimed, source_id), "file": file, "digest": RENAMED}
            | {"claimed": claimed, "source_id": source_id}
            for (claimed, source_id), file in self._notes.items()
        ]
        own = T_Local_Id.delete().where(Local.revision == self._revision)
        execute_in(self._connection, own, Local.place, [row["place"] for row in rows])
        insert(self._connection, T_Local_Id, rows)

    def _orphan(self, record: SourceRow) -> str | None:
        """The source that this record gave before, and that no record claims now."""
        if not self._orphans or record["source_id"] in self._known:
            return None
        alike = self._orphans.get((record["tweet_topic"][:_COMPARED_CHARACTERS], record["published_at"]), [])
        here = self._orphans.get((record["file"], record["line"]), [])
        for row in (*alike, *(row for row in here if len(here) == 1 or _is_same(record, row))):
            if row.source_id not in self._taken:
                self._taken.add(row.source_id)
                return cast(str, row.source_id)
        return None


def _is_same(record: SourceRow, stored: Row) -> bool:
    """Records that share a rounded id, or a line, have one stored source between them."""
    if record["url"] and stored.url and record["url"] == stored.url:
        return True
    same_time = record["published_at"] is not None and record["published_at"] == stored.published_at
    same_text = record["tweet_topic"][:_COMPARED_CHARACTERS] == stored.tweet_topic
    return bool(same_text or (same_time and not (record["url"] and stored.url)))
