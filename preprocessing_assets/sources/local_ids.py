"""Keep apart unrelated records that share a small id.

Many collectors number their rows from 1 in every file, so such an id does not prove that two records are one. The
first record keeps the source id that its id gives (the claimed id), and each unrelated one gets a spare id.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import tzinfo
from typing import cast

import sqlalchemy as sa

from preprocessing_assets.sources.kept_ids import RENAMED
from preprocessing_assets.sources.markup.page import NAMES_A_PAGE
from preprocessing_assets.sources.records import Source, SourceRow
from preprocessing_assets.sources.similarity import (
    COMPARED_CHARACTERS,
    Version,
    has_time_of_day,
    is_clearly_different,
    version_score,
)
from resources.mysql.database import Row, execute_in, insert, rows_in
from resources.mysql.schema import T_Delivery, T_Event_Bind, T_Local_Id, T_Revision, T_Source
from resources.settings import Settings
from resources.source_types import SOCIAL
from resources.stamps import stamp

RECENT = 5  # earlier records with the same id that a record is compared with, besides the first
_LOCAL = re.compile(r"(?!.*[1-9]\d{7})(?=.*\d).{1,20}")  # 1, 0042, row-17: no number of more than seven digits
_ROUNDED = re.compile(r"\d{14,}000")  # a spreadsheet keeps 15 digits at most
_LONG = re.compile(r"[1-9]\d{9,}+(?<!000)")  # the usual id of a platform. Test for it first, for speed
_PAGE_ID = re.compile(r"\d{8,9}")  # each language's wiki numbers its pages from 1
Local = T_Local_Id.c


class LocalIds:
    """Decides which source each of a revision's records belongs to, within the transaction that stores them."""

    def __init__(self, connection: sa.Connection, revision: Row, settings: Settings, delivered: Iterable[str]) -> None:
        """`delivered` has the sources that the revision gave when it was last read."""
        self._connection, self._revision, self._settings = connection, revision, settings
        own = Local.revision == revision.revision
        decided = sa.select(Local.place, Local.source_id).where(own, Local.digest != RENAMED)
        # A record that is read again keeps its source id, even if that source has been edited since.
        self._decided = dict(connection.execute(decided).all())
        # The first release merged all records with one id, and wrote no T_Local_Id. When unsure, keep its merges.
        self._merged_earlier = set() if self._decided else set(delivered)
        self._used: set[str] = set(self._decided.values())
        self._places: Counter[tuple[str, str, int | None]] = Counter()
        self._renumbered: set[str] = set()  # files whose records have come before under other numbers
        self._latest: dict[tuple[str, str], str] = {}  # file and claimed id -> the source of the last such record
        self._parents: dict[str, str] = {}  # reply -> the parent that stood before it in its file
        connection.execute(T_Local_Id.delete().where(own))

    def assign(self, records: list[SourceRow]) -> None:
        """Change the source id of each record that is not a version of the source whose id it claims."""
        local = [record for record in records if _is_local(record)]
        if not local and not self._latest:
            return
        claimants = self._recent_claimants({record["source_id"] for record in local})
        ids = {id_ for record in local for id_ in (record["source_id"], self._spare_id(record))}
        known = self._versions(ids.union(*claimants.values()))
        digests = [_digest(record) for record in local]
        query = sa.select(Local.digest, sa.func.min(Local.source_id)).group_by(Local.digest)
        seen: dict[str, str] = dict(rows_in(self._connection, query, Local.digest, digests))
        urls = Counter(key for key, _ in {((r["source_type"], r["url"]), r["source_id"]) for r in local})
        decisions: list[dict[str, object]] = []
        for record in records:
            claimed, file = record["source_id"], record["file"]
            parent = self._latest.get((file, record["parent_source_id"] or ""))
            if _is_local(record):
                new, place, digest = _version(record), self._place(record), digests[len(decisions)]
                if urls[record["source_type"], record["url"]] > 1:  # a shared URL is that of a list page
                    new.url = None
                others = [known[other] for other in [*claimants[claimed][-RECENT:], claimed] if other in known]
                source_id = self._decided.get(place) or self._choose(record, new, others, known, seen.get(digest))
                record["source_id"] = new.source_id = self._latest[file, claimed] = source_id
                if claimed not in self._merged_earlier or source_id not in known:
                    known[source_id] = new
                claimants[claimed].append(source_id)
                self._used.add(source_id)
                decisions.append({**record, "place": place, "claimed": claimed, "digest": digest})
            if parent:
                self._parents[record["source_id"]] = parent
        insert(self._connection, T_Local_Id, decisions)

    def link_parents(self) -> None:
        """Point a reply to a shared id at the nearest record: before it in its file, in its folder, or the latest."""
        revision = self._revision
        shared = sa.exists().where(Local.claimed == T_Source.c.parent_source_id, Local.source_id != Local.claimed)
        query = sa.select(*T_Source.c["source_id", "file", "parent_source_id"]).where(shared)
        replies = self._connection.execute(query.filter_by(batch=revision.batch, revision=revision.revision)).all()
        earlier = T_Local_Id.alias()
        latest = sa.select(sa.func.max(earlier.c.revision)).where(
            earlier.c.claimed == Local.claimed, earlier.c.revision <= revision.revision
        )
        query = sa.select(T_Local_Id).where(Local.revision == latest.scalar_subquery()).order_by(Local.place)
        candidates = defaultdict(list)
        for row in rows_in(self._connection, query, Local.claimed, {reply.parent_source_id for reply in replies}):
            candidates[row.claimed].append(row)
        children = defaultdict(list)
        for reply in replies:
            parent = self._parents.get(reply.source_id) or _nearest(candidates[reply.parent_source_id], reply.file)
            if parent not in (None, reply.parent_source_id):
                children[parent].append(reply.source_id)
        for parent, ids in children.items():
            execute_in(self._connection, T_Source.update().values(parent_source_id=parent), T_Source.c.source_id, ids)
            execute_in(self._connection, T_Event_Bind.update().values(stamp=""), T_Event_Bind.c.source_id, ids)

    def _choose(
        self, record: SourceRow, new: Version, others: list[Version], known: dict[str, Version], same: str | None
    ) -> str:
        """The record's source id. `same` is a source that came with the same text and time before, under any id."""
        claimed, spare, zone = record["source_id"], self._spare_id(record), self._zone(record)
        if claimed in self._merged_earlier and claimed in known and not is_clearly_different(new, known[claimed], zone):
            return claimed
        if spare in known:
            return spare
        weight, source_id = max(((version_score(new, old, zone), old.source_id) for old in others), default=(0, ""))
        taken = claimed in known or claimed in self._used
        if same and same not in self._used and not weight and (taken or record["file"] in self._renumbered):
            self._renumbered.add(record["file"])
            return same
        return source_id if weight else spare if taken else claimed

    def _zone(self, record: SourceRow) -> tzinfo:
        return self._settings.zone(record["source_type"])

    def _spare_id(self, record: SourceRow) -> str:
        """The source id to use if the claimed one is taken. It is stable, so a later version finds the same source."""
        exact = has_time_of_day(record["published_at"], self._zone(record))
        return stamp(record["source_id"], record["published_at"], record["url"], None if exact else record["content"])

    def _place(self, record: SourceRow) -> str:
        """A key for the record's position in its revision. The line is not enough: it may hold a whole array."""
        line = record["source_id"], record["file"], record["line"]
        self._places[line] += 1
        return _place(*line, self._places[line])

    def _recent_claimants(self, claims: set[str]) -> defaultdict[str, list[str]]:
        """The sources of the latest records that claimed each of these ids, oldest first."""
        newest_first = Local.revision.desc(), Local.place.desc()
        age = sa.func.row_number().over(partition_by=Local.claimed, order_by=newest_first).label("age")
        ranked = sa.select(Local.claimed, Local.source_id, age).where(Local.claimed.in_(claims)).subquery()
        found = defaultdict(list)
        for row in self._connection.execute(sa.select(ranked).where(ranked.c.age <= RECENT).order_by(-ranked.c.age)):
            found[row.claimed].append(row.source_id)
        return found

    def _versions(self, source_ids: set[str]) -> dict[str, Version]:
        edited = sa.select(sa.func.max(T_Delivery.c.edited_at)).where(T_Delivery.c.source_id == T_Source.c.source_id)
        query = sa.select(
            *T_Source.c["source_id", "source_type", "published_at", "url", "title", "author", "parent_source_id"],
            sa.func.substr(T_Source.c.tweet_topic, 1, COMPARED_CHARACTERS).label("tweet_topic"),
            edited.scalar_subquery().label("edited_at"),
        )
        rows = rows_in(self._connection, query, T_Source.c.source_id, source_ids)
        return {row.source_id: _version(cast(SourceRow, row._asdict())) for row in rows}


def stored_ids(connection: sa.Connection, batch: str, sources: Iterable[Source]) -> list[str]:
    """The ids under which a batch's records were stored, which may differ from those that reading them gives."""
    revisions = sa.select(T_Revision.c.revision).where(T_Revision.c.batch == batch)
    rows = connection.execute(sa.select(T_Local_Id).where(Local.revision.in_(revisions)).order_by(Local.revision)).all()
    renamed = {row.claimed: row.source_id for row in rows if row.digest == RENAMED}
    decided = {row.place: row.source_id for row in rows if row.digest != RENAMED}
    claims = ((renamed.get(source.source_id, source.source_id), source) for source in sources)
    return [decided.get(_place(claimed, source.file, source.line, 1), claimed) for claimed, source in claims]


def _place(claimed: str, file: str, line: int | None, number: int) -> str:
    return stamp(stamp(claimed, file, line), number)


def _is_local(record: SourceRow) -> bool:
    name = record["original_id"]
    if not record["line"] or _LONG.fullmatch(name):
        return False
    is_page_id = record["source_type"] == "wiki" and not record["url"] and _PAGE_ID.fullmatch(name)
    return bool(_LOCAL.fullmatch(name) or is_page_id or _ROUNDED.fullmatch(name))


def _version(record: SourceRow) -> Version:
    is_reply = bool(record["parent_source_id"])  # whose URL may be that of its article
    return Version(
        record["source_id"],
        record["published_at"],
        record["url"] if not is_reply and NAMES_A_PAGE.search(record["url"] or "") else None,
        record["title"],
        record["tweet_topic"][:COMPARED_CHARACTERS],
        bool(record["edited_at"]),
        is_reply,
        record["source_type"] in SOCIAL,
        record["source_type"] == "wiki",
        record["author"],
    )


def _digest(record: SourceRow) -> str:
    """A hash that leaves out ids, so that a renumbered record is recognised. One with too little text keeps its id."""
    parts = record["source_type"], record["tweet_topic"], record["published_at"], record["url"], record["author"]
    is_distinctive = (
        record["tweet_topic"] and not record["media"] and (record["published_at"] or not record["relation"])
    )
    return stamp(*parts) if is_distinctive else stamp(record["source_id"], record["content"])


def _nearest(records: list[Row], file: str) -> str | None:
    nearest = max(records, key=lambda record: len(os.path.commonpath([record.file, file])), default=None)
    return nearest.source_id if nearest else None
