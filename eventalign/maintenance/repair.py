"""Planning the repair of what the audit finds, from backups, the archive and SQL."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from alignment_assets.entities.mentions import rename
from alignment_assets.events.revisions import EVENTS_LOCK, repair_events
from alignment_assets.events.writing import refresh_events
from alignment_assets.stories.updating import update_stories
from eventalign.maintenance.audit import audit
from eventalign.maintenance.audit.stores import checksums
from eventalign.maintenance.backups import ARCHIVE, list_backups, sha256
from eventalign.maintenance.backups.restore import put_back
from eventalign.maintenance.reindex import fill_gaps, reindex
from eventalign.maintenance.withdrawal import write_json_files
from eventalign.orchestration import runs
from preprocessing_assets.sources.mapping import map_batch
from preprocessing_assets.sources.versions import delete_rows, delete_sources
from resources.errors import UnavailableError, UserError
from resources.home import Home
from resources.mysql.database import execute_in, rows_in
from resources.mysql.schema import (
    T_Batch,
    T_Delivery,
    T_Derived,
    T_Entity_Bind,
    T_Event_Bind,
    T_Event_Key,
    T_Mention,
    T_Revision,
    T_Round_Item,
    T_Source,
)

SOURCE_CHECKS = (
    "delivered_sources_exist",
    "sources_were_delivered",
    "sources_are_derived",
    "sources_have_bindings",
    "sources_were_in_a_round",
    "bindings_have_roles",
)
EVENT_CHECKS = ("bindings_lead_to_events", "events_have_a_core", "events_match_their_sources")


class Step(NamedTuple):
    description: str
    action: Callable[[], object] | None = None  # None where only a person can help


def plan(home: Home) -> list[Step]:
    """The steps in the order in which they depend on each other."""
    found = audit(home)
    if found.error:
        raise UnavailableError(f"The audit could not finish, so there is no plan. {found.error}")
    damage = found.damage

    def take(*checks: str) -> list[str]:
        return sorted({item for check in checks for item in damage.pop(check, ())})

    steps = list(_archive_steps(home, take("archive_matches_checksums")))
    gaps = take(*(check for check in damage if check.endswith(("_vectors_exist", "_vectors_have_owners"))))
    if take("reindex_is_finished", "vector_spaces_exist"):
        steps.append(Step("Rebuild Milvus.", partial(reindex, home)))
    if orphans := take("rows_have_sources"):
        steps.append(Step(f"Delete what is left of {len(orphans):,} lost sources.", partial(_forget, home, orphans)))
    if entities := take("entities_match_mentions"):
        steps.append(Step(f"Work {len(entities):,} entities out again.", partial(_mend_entities, home, entities)))
    if events := take(*EVENT_CHECKS):
        steps.append(Step(f"Rebuild {len(events):,} events from their bindings.", partial(_mend_events, home, events)))
    sources = take(*SOURCE_CHECKS)
    if batches := sorted({*_batches_of(home, sources), *take("records_are_accounted_for")}):
        description = f"Read these batches again from the archive: {', '.join(batches)}."
        steps.append(Step(description, partial(_read_again, home, batches, sources)))
    if gaps or orphans:
        steps.append(Step("Store the vectors that Milvus lacks, and drop those of nothing.", partial(fill_gaps, home)))
    if found.unfinished["events"] or found.unfinished["vectors"] or orphans:
        steps.append(Step("Mend the events that have lost sources.", partial(_mend_events, home, [])))
    if steps or (found.counts["sources"] and not home.settings.wash_path.exists()):
        steps.append(Step("Write wash.json and the status files again.", partial(write_json_files, home)))
    return steps + [Step(f"restore a backup, since nothing else can mend {check}.") for check in damage]


def _archive_steps(home: Home, damaged: list[str]) -> Iterator[Step]:
    """A sound copy may be in a backup, or in the folder that the batch came from."""
    with home.db.read() as connection:
        digests = checksums(connection) if damaged else {}
        origins = {row.batch: row.origin for row in connection.execute(sa.select(T_Batch))}
    for path in filter(digests.__contains__, damaged):  # a batch may have been removed since the audit
        batch, _, file = path.split("/", 2)
        copies = [backup / ARCHIVE / path for backup in list_backups(home.settings.backup_dir)]
        copies += [Path(origins[batch], file)] if origins.get(batch) else []
        if copy := next((copy for copy in copies if sha256(copy) == digests[path]), None):
            yield Step(f"Put {path} back from {copy}.", partial(put_back, home, path, digests[path], copy))
        else:
            yield Step(f"put a copy of {path} back into the archive, or remove its batch. No backup has it.")


def _batches_of(home: Home, source_ids: list[str]) -> set[str]:
    delivering = sa.select(T_Revision.c.batch).join(T_Delivery, T_Delivery.c.revision == T_Revision.c.revision)
    holding = sa.select(T_Source.c.batch).where(T_Source.c.batch.in_(sa.select(T_Revision.c.batch)))
    with home.db.read() as connection:
        rows = rows_in(connection, delivering.distinct(), T_Delivery.c.source_id, source_ids)
        rows += rows_in(connection, holding.distinct(), T_Source.c.source_id, source_ids)
    return {row.batch for row in rows}


def _forget(home: Home, source_ids: list[str]) -> None:
    with home.db.write() as connection:
        delete_sources(connection, source_ids)


def _mend_entities(home: Home, keys: list[str]) -> None:
    with home.db.lock(EVENTS_LOCK), home.db.write() as connection:
        execute_in(connection, T_Entity_Bind.delete(), T_Entity_Bind.c.entity_key, keys)
        rename(connection, keys)


def _mend_events(home: Home, event_ids: list[str]) -> None:
    with home.db.lock(EVENTS_LOCK):
        with home.db.write() as connection:
            execute_in(connection, T_Event_Key.delete(), T_Event_Key.c.event_id, event_ids)
            refresh_events(connection, event_ids, home.text_model)
        repair_events(home.db, home.vectors, home.text_model)
        update_stories(home.db, home.text_model)


def _read_again(home: Home, batches: list[str], source_ids: list[str]) -> None:
    """Map the batches afresh, and send the damaged sources through the later stages as if they were new."""
    with home.db.write() as connection:
        execute_in(connection, T_Revision.update().values(mapped=None, aligned=False), T_Revision.c.batch, batches)
        execute_in(connection, T_Event_Bind.update().values(stamp=""), T_Event_Bind.c.source_id, source_ids)
        for table in (T_Derived, T_Mention):
            delete_rows(connection, table, source_ids)
    for batch in batches:
        with home.db.lock(f"batch {batch}"):
            map_batch(home.db, home.archive, home.settings, batch)
    unlisted = T_Delivery.update().where(T_Delivery.c.source_id.not_in(sa.select(T_Round_Item.c.source_id)))
    with home.db.write() as connection:
        execute_in(connection, unlisted.values(washed=False), T_Delivery.c.source_id, source_ids)
    for outcome in runs.backfill(home, batches):
        if outcome.failure:
            raise UserError(f"{outcome.batch} could not be read again. {outcome.failure}")
