"""The assets from the folder to wash.json."""

from contextlib import nullcontext

import dagster as dg
import sqlalchemy as sa

from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import archived_files, back_up, damaged_files, is_archived
from preprocessing_assets.run_order import reading_side_by_side
from preprocessing_assets.sources.exports import REJECTS
from preprocessing_assets.sources.mapping import MAPPING_VERSION, is_mapped, map_batch, unaccounted_revisions
from preprocessing_assets.sources.records import unquoted
from preprocessing_assets.steps import (
    AT_HOME,
    PER_BATCH,
    ROUND_TAG,
    Metadata,
    batches_of,
    fail_batches,
    materialise,
    preview,
    require,
)
from preprocessing_assets.wash.rounds import add_to_round, write_wash
from resources.archive import Archive
from resources.mysql.database import Database
from resources.mysql.schema import T_Reject, T_Source
from resources.settings import Settings


@dg.asset(
    **PER_BATCH,
    group_name="preprocessing",
    kinds={"file"},
    op_tags=AT_HOME,
    code_version="1",
    check_specs=[dg.AssetCheckSpec("checksums_match", asset="raw_backup", blocking=True)],
)
def raw_backup(
    context: dg.AssetExecutionContext,
    mysql: dg.ResourceParam[Database],
    archive: dg.ResourceParam[Archive],
    settings: dg.ResourceParam[Settings],
) -> dg.MaterializeResult:
    """One folder in the archive per revision of a batch: a byte-for-byte copy, with checksums."""
    damaged: dict[str, str] = {}

    def copy(batch: str) -> Metadata:
        batches.begin_attempt(mysql, batch, context.run.run_id)
        changed = back_up(mysql, archive, batch)
        files = archived_files(mysql, batch)
        for path in damaged_files(mysql, archive, batch)[:1]:
            damaged[batch] = f"{path} is missing from the archive, or damaged."
        listing = ({"folder": file.folder, "file": file.file, "size": file.size} for file in files[-10:])
        return {"files": len(files), "changed": changed, "preview": preview(listing, batch)}

    materialise(context, mysql, copy)
    if damaged:
        fail_batches(context, mysql, damaged)
    batches.write_status(mysql, settings)
    check = dg.AssetCheckResult(passed=not damaged, metadata={"damaged": list(damaged.values())})
    return dg.MaterializeResult(check_results=[check])


@dg.asset(
    **PER_BATCH,
    group_name="preprocessing",
    kinds={"sql"},
    deps=[raw_backup],
    code_version=MAPPING_VERSION,
    check_specs=[dg.AssetCheckSpec("records_accounted_for", asset="t_source")],
)
def t_source(
    context: dg.AssetExecutionContext,
    mysql: dg.ResourceParam[Database],
    archive: dg.ResourceParam[Archive],
    settings: dg.ResourceParam[Settings],
) -> dg.MaterializeResult:
    """One row of T_Source per record or document, and one of T_Reject per record that cannot be used."""
    unaccounted: dict[str, list[int]] = {}

    def read(batch: str) -> Metadata:
        require("raw_backup", is_archived(mysql, batch))
        map_batch(mysql, archive, settings, batch, wait_for_turn)
        if revisions := unaccounted_revisions(mysql, batch):
            unaccounted[batch] = revisions
        return _sources_metadata(mysql, batch)

    with (
        reading_side_by_side(context.instance, mysql, context.run)
        if settings.broker_url
        else nullcontext() as wait_for_turn
    ):
        materialise(context, mysql, read)
    check = dg.AssetCheckResult(passed=not unaccounted, metadata={"revisions": unaccounted})
    return dg.MaterializeResult(check_results=[check])


@dg.asset(**PER_BATCH, group_name="preprocessing", kinds={"json"}, deps=[t_source], code_version="1", op_tags=AT_HOME)
def big_wash_json(
    context: dg.AssetExecutionContext, mysql: dg.ResourceParam[Database], settings: dg.ResourceParam[Settings]
) -> dg.MaterializeResult:
    """One row of T_Round_Item per new or changed source, and one item of wash.json per source of the latest round."""
    tags = context.run.tags
    of_run = tags.get(ROUND_TAG) or tags.get("dagster/backfill") or context.run.run_id
    *_, last = batches_of(context, mysql)

    def wash(batch: str) -> Metadata:
        require("t_source", is_mapped(mysql, batch))
        row = batches.find(mysql, batch)
        added = add_to_round(mysql, batch, row.round if row.state in batches.READY else of_run)
        if batch == last:  # even if nothing was added: the file may be missing, or a crash may have left it behind
            write_wash(mysql, settings)
        return {"added": added}

    materialise(context, mysql, wash)
    path = settings.wash_path
    return dg.MaterializeResult(metadata={"path": dg.MetadataValue.path(path), "bytes": path.stat().st_size})


def _sources_metadata(db: Database, batch: str) -> Metadata:
    revisions = batches.revisions(db, batch)
    shown = sa.select(*T_Source.c["source_id", "source_type", "published_at", "relation", "file", "line"])
    sample = db.all(shown.where(T_Source.c.batch == batch).limit(5))
    rejects = db.all(REJECTS.where(T_Reject.c.batch == batch).limit(10))
    return {name: sum(getattr(revision, name) for revision in revisions) for name in batches.COUNTS} | {
        "warnings": db.scalar(sa.select(sa.func.count(T_Source.c.warning)).where(T_Source.c.batch == batch)),
        "preview": preview((row._asdict() for row in sample), batch),
        "first_rejects": preview((row._asdict() | {"reason": unquoted(row.reason)} for row in rejects), batch),
    }
