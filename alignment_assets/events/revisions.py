"""The one writer of events: it takes revisions in sequence, and passes over failed batches."""

import math

import sqlalchemy as sa

from alignment_assets.events.aligning import settle
from alignment_assets.events.outdated import ask_again, refresh_outdated
from alignment_assets.events.writing import refresh_events
from alignment_assets.fingerprint.derive import derive_batch
from alignment_assets.fingerprint.learned_aliases import waiting_for_wikidata
from alignment_assets.vectors.pictures import represent_pictures
from alignment_assets.vectors.topics import represent_texts
from preprocessing_assets import batches
from preprocessing_assets.sources.mapping import map_batch
from preprocessing_assets.wash.rounds import add_to_round
from resources.errors import describe
from resources.home import Home
from resources.mysql.database import Row, chunks
from resources.mysql.schema import T_Batch, T_Delivery, T_Derived, T_Event, T_Event_Bind, T_Media, T_Revision, T_Source
from resources.progress import progress

EVENTS_LOCK = "events"
BLOCK = 30_000  # sources that are aligned, and committed, together


def align_batch(home: Home, batch: str, *, realign: bool = False) -> int:
    """Align the batch's new and changed sources, after any earlier revision, and return how many there were.

    An earlier revision may be unfinished because its run is slow or died. Waiting could last for ever, so its stages
    are run here; they are idempotent, and each waits for whoever is working on that batch.
    """
    own = batches.revisions(home, batch)
    live = sa.select(T_Revision).join(T_Batch, T_Batch.c.batch == T_Revision.c.batch)
    live = live.where(T_Batch.c.state.not_in(("failed", "removed")), T_Revision.c.batch != batch)
    with home.db.lock(EVENTS_LOCK):
        earlier = home.db.all(
            live.where(~T_Revision.c.aligned, T_Revision.c.revision < (own[-1].revision if own else 0))
        )
        if realign:
            with home.db.write() as connection:
                of_batch = T_Event_Bind.c.source_id.in_(batches.delivered(batch))
                connection.execute(T_Event_Bind.update().where(of_batch).values(stamp=""))
        prepare(home, batch)
        aligned = 0
        for revision in sorted([*earlier, *own], key=lambda revision: revision.revision):
            if revision.batch == batch:
                aligned += _align_revision(home, revision)
            elif _prepared(home, revision.batch):
                _align_revision(home, revision)
        repair_events(home)
        if not (aligned and batch in waiting_for_wikidata(home)):  # else it has failed only a moment ago
            ask_again(home)
        refresh_outdated(home)
    return aligned


def prepare(home: Home, batch: str) -> None:
    """Do what is left of the stages between the archive and the events."""
    with home.db.lock(f"batch {batch}"):
        if all(revision.aligned and revision.mapped for revision in batches.revisions(home, batch)):
            return
        map_batch(home, batch)
        if not _is_behind(home, batch):
            return
        add_to_round(home, batch, batches.find(home, batch).round)
        derive_batch(home, batch)
        represent_texts(home, batch)
        represent_pictures(home, batch)


def repair_events(home: Home) -> None:
    """Mend the events that lost sources, and drop those sources' vectors. The caller holds the events' lock."""
    stale = [row.event_id for row in home.db.all(sa.select(T_Event.c.event_id).where(T_Event.c.stale))]
    for chunk in chunks(sorted(stale), 2000):
        with home.db.write() as connection:
            refresh_events(connection, chunk, home.settings.text_model)
    home.vectors.sweep()


def _is_behind(home: Home, batch: str) -> bool:
    """Whether a stage has yet to see one of the batch's sources. A picture that waits for its model has been seen."""
    delivery, derived = T_Delivery.c, T_Derived.c
    embedded = sa.exists().where(
        derived.source_id == delivery.source_id, derived.in_milvus, derived.stamp.startswith(T_Source.c.content)
    )
    unopened = sa.exists().where(T_Media.c.source_id == delivery.source_id, ~T_Media.c.opened)
    sources = batches.delivered(batch).join(T_Source, T_Source.c.source_id == delivery.source_id)
    return bool(home.db.all(sources.where(~delivery.washed | ~embedded | unopened).limit(1)))


def _prepared(home: Home, batch: str) -> bool:
    try:
        prepare(home, batch)
    except Exception as error:  # another batch's failure is its own
        row = batches.find(home, batch)
        if row.copied == row.accepted:  # else a revision that may mend it is about to be copied
            batches.end_attempt(home, batch, "failed", (describe(error) or (repr(error),))[0])
        return False
    return True


def _align_revision(home: Home, revision: Row) -> int:
    published = T_Source.c.published_at
    query = (
        sa.select(T_Source.c.source_id)
        .join(T_Delivery, T_Delivery.c.source_id == T_Source.c.source_id)
        .join(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)
        .outerjoin(T_Event_Bind, T_Event_Bind.c.source_id == T_Source.c.source_id)
        .where(T_Delivery.c.revision == revision.revision, T_Event_Bind.c.stamp.is_distinct_from(T_Derived.c.stamp))
        .order_by(published.is_(None), published, T_Source.c.source_id)
    )
    ids = [row.source_id for row in home.db.all(query)]
    even = math.ceil(len(ids) / (math.ceil(len(ids) / BLOCK) or 1))
    for block in progress(chunks(ids, even or 1), "Aligning", len(ids)):
        settle(home, block, f"while aligning {revision.batch}")
    with home.db.write() as connection:
        connection.execute(T_Revision.update().where(T_Revision.c.revision == revision.revision).values(aligned=True))
    return len(ids)
