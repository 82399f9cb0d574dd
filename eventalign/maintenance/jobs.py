"""The operations that suit Dagster's UI and schedules. Their logic loads only when one runs, to keep ingest quick."""

from typing import Any

import dagster as dg

from preprocessing_assets.steps import PER_BATCH
from resources.home import Home

IN_PROCESS = dg.in_process_executor  # never on workers, which cannot see the home's folders
STORES = {"settings", "mysql", "milvus", "archive"}


def _home(context: dg.OpExecutionContext) -> Home:
    resources = context.resources
    return Home(resources.settings, resources.mysql, resources.milvus, resources.archive)


@dg.op(required_resource_keys=STORES)
def audit_home(context: dg.OpExecutionContext) -> None:
    from eventalign.maintenance.audit import EXAMPLES, audit
    from eventalign.maintenance.reports import save_report

    found = audit(home := _home(context))
    metadata: dict[str, Any] = dict(found.counts)
    if path := save_report(home, "audit", found.report()):
        metadata["report"] = dg.MetadataValue.path(path)
    if found.status != "passed":
        damage = [
            f"{check} fails for {len(items):,}: {', '.join(items[:EXAMPLES])}" for check, items in found.damage.items()
        ]
        raise dg.Failure(found.error or "\n".join(damage), metadata)
    context.add_output_metadata(metadata)


@dg.op(required_resource_keys=STORES)
def back_up_home(context: dg.OpExecutionContext) -> None:
    from eventalign.maintenance.backups import make_backup

    path, contents = make_backup(_home(context))
    context.add_output_metadata({"backup": dg.MetadataValue.path(path), "files": len(contents.files)})


@dg.op(required_resource_keys=STORES, pool=PER_BATCH["pool"])  # it takes its turn with the batches
def reindex_home(context: dg.OpExecutionContext) -> None:
    from eventalign.maintenance.reindex import reindex

    context.add_output_metadata(reindex(_home(context)))


@dg.job(name="audit", description="Checks that the archive, SQL and Milvus agree.", executor_def=IN_PROCESS)
def audit_job() -> None:
    audit_home()


@dg.job(name="backup", description="Backs up the database, the settings and the archive.", executor_def=IN_PROCESS)
def backup_job() -> None:
    back_up_home()


@dg.job(name="reindex", description="Rebuilds Milvus from the archive and SQL.", executor_def=IN_PROCESS)
def reindex_job() -> None:
    reindex_home()


JOBS = [audit_job, backup_job, reindex_job]
SCHEDULES = [
    dg.ScheduleDefinition("nightly_backup", job=backup_job, cron_schedule="0 2 * * *"),
    dg.ScheduleDefinition("nightly_audit", job=audit_job, cron_schedule="0 3 * * *"),
]
