"""The assets from the folder to wash.json."""

import dagster as dg
import sqlalchemy as sa

from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import archived_files, back_up, damaged_files
from preprocessing_assets.batches.partitions import BATCHES
from preprocessing_assets.sources.exports import REJECTS
from preprocessing_assets.sources.mapping import map_batch, unaccounted_revisions
from preprocessing_assets.sources.records import unquoted
from preprocessing_assets.steps import preview, round_key, stage
from preprocessing_assets.wash.rounds import add_to_round, write_wash
from resources.home import Home
from resources.mysql.schema import T_Reject, T_Source


@dg.asset(
    partitions_def=BATCHES,
    group_name="preprocessing",
    kinds={"file"},
    check_specs=[dg.AssetCheckSpec("checksums_match", asset="raw_backup", blocking=True)],
)
def raw_backup(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """One folder in the archive per revision of a batch: a byte-for-byte copy, with checksums."""
    with stage(context, home) as batch:
        batches.begin_attempt(home, batch)
        changed = back_up(home, batch)
        files = archived_files(home, batch)
        if damaged := damaged_files(home, batch):
            batches.end_attempt(home, batch, "failed", f"{damaged[0]} is missing from the archive, or damaged.")
    listing = ({"folder": file.folder, "file": file.file, "size": file.size} for file in files[-10:])
    return dg.MaterializeResult(
        metadata={"files": len(files), "changed": changed, "preview": preview(listing, batch)},
        check_results=[dg.AssetCheckResult(passed=not damaged, metadata={"damaged": damaged[:20]})],
    )


@dg.asset(
    partitions_def=BATCHES,
    group_name="preprocessing",
    kinds={"sql"},
    deps=[raw_backup],
    check_specs=[dg.AssetCheckSpec("records_accounted_for", asset="t_source")],
)
def t_source(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """One row of T_Source per record or document, and one of T_Reject per record that cannot be used."""
    with stage(context, home) as batch:
        map_batch(home, batch)
        revisions = batches.revisions(home, batch)
        unaccounted = unaccounted_revisions(home, batch)
        shown = sa.select(*T_Source.c["source_id", "source_type", "published_at", "relation", "file", "line"])
        sample = home.db.all(shown.where(T_Source.c.batch == batch).limit(5))
        rejects = home.db.all(REJECTS.where(T_Reject.c.batch == batch).limit(10))
        warned = home.db.scalar(sa.select(sa.func.count(T_Source.c.warning)).where(T_Source.c.batch == batch))
    return dg.MaterializeResult(
        metadata={name: sum(getattr(revision, name) for revision in revisions) for name in batches.COUNTS}
        | {
            "warnings": warned,
            "preview": preview((row._asdict() for row in sample), batch),
            "first_rejects": preview((row._asdict() | {"reason": unquoted(row.reason)} for row in rejects), batch),
        },
        check_results=[dg.AssetCheckResult(passed=not unaccounted, metadata={"revisions": unaccounted})],
    )


@dg.asset(partitions_def=BATCHES, group_name="preprocessing", kinds={"json"}, deps=[t_source])
def big_wash_json(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """One item of wash.json per source of the current round."""
    with stage(context, home) as batch:
        if not (added := add_to_round(home, batch, round_key(context))):
            write_wash(home)  # it may be missing, or a crash may have left it behind SQL
    path = home.settings.wash_path
    return dg.MaterializeResult(
        metadata={"added": added, "path": dg.MetadataValue.path(path), "bytes": path.stat().st_size}
    )
