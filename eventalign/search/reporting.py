"""Telling Dagster which batches have all of their passages, since the indexer makes those outside any run."""

import time
from datetime import datetime

import dagster as dg
import sqlalchemy as sa

from eventalign.search.assets import count_embedded, passages
from eventalign.search.indexing import WAITS
from preprocessing_assets.batches import delivered
from preprocessing_assets.batches.partitions import sync_partitions
from resources.mysql.database import Database
from resources.mysql.schema import T_Batch, T_Revision, T_Source

REPORT_SECONDS = 10  # between reports, while indexing goes on

_INGESTED = (
    sa.select(T_Batch.c.batch, sa.func.max(T_Revision.c.copied_at), sa.func.count())
    .join(T_Revision, T_Revision.c.batch == T_Batch.c.batch)
    .where(T_Batch.c.state == "ingested")
    .group_by(T_Batch.c.batch)
)


class Reporter:
    """It compares SQL with Dagster, so a batch that brought only duplicates, or that a crash hid, is reported too."""

    def __init__(self, db: Database, instance: dg.DagsterInstance) -> None:
        self._db, self._instance = db, instance
        self._known: dict[str, datetime] = {}  # the batches that Dagster has, each with its last revision's time
        self._last_report = time.monotonic()

    def report_now_and_then(self) -> None:
        if time.monotonic() - self._last_report > REPORT_SECONDS:
            self.report()

    def report(self) -> None:
        if changed := [row for row in self._db.all(_INGESTED) if self._known.get(row[0]) != row[1]]:
            keys = sync_partitions(self._instance, self._db)
            materialised = self._instance.get_materialized_partitions(passages.key)
            for batch, revised_at, revisions in changed:
                if not (key := keys.get(batch)):  # it has just been removed
                    continue
                if key not in materialised or (revisions > 1 and not self._materialised_since(key, revised_at)):
                    if self._waits(batch):
                        continue
                    metadata = {"embedded": count_embedded(self._db, batch)}
                    made = dg.AssetMaterialization(passages.key, partition=key, metadata=metadata)
                    self._instance.report_runless_asset_event(made)
                self._known[batch] = revised_at
        self._last_report = time.monotonic()

    def _materialised_since(self, key: str, instant: datetime) -> bool:
        wanted = dg.AssetRecordsFilter(passages.key, asset_partitions=[key], after_timestamp=instant.timestamp())
        return bool(self._instance.fetch_materializations(wanted, limit=1).records)

    def _waits(self, batch: str) -> bool:
        waiting = sa.select(T_Source.c.number).where(WAITS, T_Source.c.source_id.in_(delivered(batch)))
        return bool(self._db.all(waiting.limit(1)))
