"""The operations that suit Dagster's UI and schedules. Their logic loads only when one runs, to keep ingest quick."""

from typing import Any

import dagster as dg

from preprocessing_assets.steps import PER_BATCH
from resources.archive import Archive
from resources.home import Home
from resources.milvus.vectors import Vectors
from resources.mysql.database import Database
from resources.settings import Settings

HERE = dg.in_process_executor  # never on workers, which cannot see the home's folders


@dg.op
def audit_home(
    context: dg.OpExecutionContext,
    settings: dg.ResourceParam[Settings],
    mysql: dg.ResourceParam[Database],
    milvus: dg.ResourceParam[Vectors],
    archive: dg.ResourceParam[Archive],
) -> None:
    from eventalign.maintenance.audit import EXAMPLES, audit
    from eventalign.maintenance.reports import save_report

    found = audit(home := Home(settings, mysql, milvus, archive))
    metadata: dict[str, Any] = dict(found.counts)
    if path := save_report(home, "audit", found.report()):
        metadata["report"] = dg.MetadataValue.path(path)
    if found.status != "passed":
        damage = [
            f"{check} fails for {len(items):,}: {', '.join(items[:EXAMPLES])}" for check, items in found.damage.items()
        ]
        raise dg.Failure(found.error or "\n".join(damage), metadata)
    context.add_output_metadata(metadata)


@dg.op
def back_up_home(
    context: dg.OpExecutionContext,
    settings: dg.ResourceParam[Settings],
    mysql: dg.ResourceParam[Database],
    milvus: dg.ResourceParam[Vectors],
    archive: dg.ResourceParam[Archive],
) -> None:
    from eventalign.maintenance.backups import make_backup

    path, contents = make_backup(Home(settings, mysql, milvus, archive))
    context.add_output_metadata({"backup": dg.MetadataValue.path(path), "files": len(contents.files)})


@dg.op(pool=PER_BATCH["pool"])  # no batch can store its vectors meanwhile
def reindex_home(
    context: dg.OpExecutionContext,
    settings: dg.ResourceParam[Settings],
    mysql: dg.ResourceParam[Database],
    milvus: dg.ResourceParam[Vectors],
    archive: dg.ResourceParam[Archive],
) -> None:
    from eventalign.maintenance.reindex import reindex

    context.add_output_metadata(reindex(Home(settings, mysql, milvus, archive)))


@dg.job(name="audit", description="Checks that the archive, SQL and Milvus agree.", executor_def=HERE)
def audit_job() -> None:
    audit_home()


@dg.job(name="backup", description="Backs up the database, the settings and the archive.", executor_def=HERE)
def backup_job() -> None:
    back_up_home()


@dg.job(name="reindex", description="Rebuilds Milvus from the archive and SQL.", executor_def=HERE)
def reindex_job() -> None:
    reindex_home()


JOBS = [audit_job, backup_job, reindex_job]
SCHEDULES = [
    dg.ScheduleDefinition("nightly_backup", job=backup_job, cron_schedule="0 2 * * *"),
    dg.ScheduleDefinition("nightly_audit", job=audit_job, cron_schedule="0 3 * * *"),
]
