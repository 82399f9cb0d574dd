"""The operations that suit Dagster's UI and schedules. Their logic loads only when one runs, to keep ingest quick."""

from typing import Any

import dagster as dg

from resources.home import Home


@dg.op
def audit_home(context: dg.OpExecutionContext, home: dg.ResourceParam[Home]) -> None:
    from eventalign.maintenance.audit import audit
    from eventalign.maintenance.reports import save_report

    found = audit(home)
    metadata: dict[str, Any] = dict(found.counts)
    if path := save_report(home, "audit", found.report()):
        metadata["report"] = dg.MetadataValue.path(path)
    if found.status != "passed":
        raise dg.Failure(found.error or f"These checks failed: {', '.join(found.damage)}.", metadata)
    context.add_output_metadata(metadata)


@dg.op
def back_up_home(context: dg.OpExecutionContext, home: dg.ResourceParam[Home]) -> None:
    from eventalign.maintenance.backups import make_backup

    path, contents = make_backup(home)
    context.add_output_metadata({"backup": dg.MetadataValue.path(path), "files": len(contents["files"])})


@dg.op
def reindex_home(context: dg.OpExecutionContext, home: dg.ResourceParam[Home]) -> None:
    from eventalign.maintenance.reindex import reindex

    context.add_output_metadata(reindex(home))


@dg.job(name="audit", description="Checks that the archive, SQL and Milvus agree.")
def audit_job() -> None:
    audit_home()


@dg.job(name="backup", description="Backs up the database, the settings and the archive.")
def backup_job() -> None:
    back_up_home()


@dg.job(name="reindex", description="Rebuilds Milvus from the archive and SQL.")
def reindex_job() -> None:
    reindex_home()


JOBS = [audit_job, backup_job, reindex_job]
SCHEDULES = [
    dg.ScheduleDefinition("nightly_backup", job=backup_job, cron_schedule="0 2 * * *"),
    dg.ScheduleDefinition("nightly_audit", job=audit_job, cron_schedule="0 3 * * *"),
]
