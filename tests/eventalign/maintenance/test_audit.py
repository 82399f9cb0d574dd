"""The audit finds each kind of damage and no work in progress, and repair mends what can be mended."""

import json
import re
import shutil
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pytest
import sqlalchemy as sa

from eventalign.definitions import build_definitions
from eventalign.maintenance.audit import audit
from eventalign.maintenance.backups import make_backup
from eventalign.maintenance.repair import plan
from eventalign.maintenance.withdrawal import remove_batch
from eventalign.orchestration.launching import open_resources
from resources.home import open_home
from resources.mysql.database import Database
from resources.mysql.schema import T_Store, T_Vector_Space
from resources.settings import load_settings
from tests.driving import export, take_in, write_batch
from tests.eventalign.commands import invoke
from tests.eventalign.maintenance.records import FLOOD, OTHERS, everything, run_sql

FLOOD0 = "source_id = (SELECT source_id FROM T_Source WHERE original_id = 'flood0')"
ITS_EVENT = f"event_id = (SELECT event_id FROM T_Event_Bind WHERE {FLOOD0})"
MENDABLE = [
    ("delivered_sources_exist", "DELETE FROM T_Source WHERE original_id = 'flood0'"),
    ("sources_were_delivered", f"UPDATE T_Source SET content = 'other' WHERE {FLOOD0}"),
    ("records_are_accounted_for", "DELETE FROM T_Reject"),
    ("records_are_accounted_for", "UPDATE T_Revision SET read = read + 1"),
    ("records_are_accounted_for", "DELETE FROM T_Delivery"),
    ("sources_are_derived", f"DELETE FROM T_Derived WHERE {FLOOD0}"),
    ("sources_have_bindings", f"DELETE FROM T_Event_Bind WHERE {FLOOD0}"),
    ("sources_were_in_a_round", f"DELETE FROM T_Round_Item WHERE {FLOOD0}"),
    ("rows_have_sources", "INSERT INTO T_Mention VALUES ('nobody', 'nothing')"),
    ("entities_match_mentions", "DELETE FROM T_Entity_Bind"),
    ("bindings_have_roles", f"UPDATE T_Event_Bind SET role = NULL WHERE {FLOOD0}"),
    ("bindings_lead_to_events", f"DELETE FROM T_Event WHERE {ITS_EVENT}"),
    ("events_have_a_core", f"UPDATE T_Event SET core_id = 'nobody' WHERE {ITS_EVENT}"),
    ("events_match_their_sources", f"UPDATE T_Event SET size = size + 1 WHERE {ITS_EVENT}"),
    ("events_match_their_sources", f"UPDATE T_Event SET start = NULL WHERE {ITS_EVENT}"),
    ("topics_vectors_exist", "DELETE FROM T_Vector_Space WHERE space = 'topics'"),
    ("pictures_vectors_have_owners", "DELETE FROM T_Picture"),
]
BEYOND_REPAIR = [
    ("ingested_batches_have_revisions", "DELETE FROM T_Revision"),
    ("revisions_have_batches_and_files", "DELETE FROM T_File"),
    ("rows_have_revisions", "UPDATE T_Reject SET revision = 99"),
    ("removed_batches_left_nothing", "UPDATE T_Batch SET state = 'removed'"),
    ("database_knows_the_archive", "DELETE FROM T_Batch"),
    ("rounds_exist", "DELETE FROM T_Round"),
    ("one_item_is_in_progress", "UPDATE T_Round_Item SET outcome = 'taken'"),
    ("merged_ids_resolve", "UPDATE T_Event SET merged_into = 'nothing' WHERE merged_into IS NOT NULL"),
    ("merged_ids_resolve", "UPDATE T_Event SET merged_into = event_id WHERE merged_into IS NOT NULL"),
    ("corrections_hold", "UPDATE T_Event_Bind SET pinned = 0"),
    ("corrections_hold", "DELETE FROM T_Correction"),
    ("every_paper_record_is_catalogued", "INSERT INTO T_Paper_Link VALUES (7, 'nothing')"),
]


def repair(home):
    for step in plan(home):
        step.action()
    assert audit(home).damage == {}
    assert plan(home) == []


@pytest.fixture(scope="module")
def shared(lived_in, tmp_path_factory):
    """One home for many cases, since starting Milvus is slow. Each case leaves it sound."""
    with open_home(load_settings(shutil.copytree(lived_in, tmp_path_factory.mktemp("audit") / "home"))) as home:
        yield home


@contextmanager
def damaged(home, statement):
    """Damage the database, and put its pages back afterwards."""
    with closing(sqlite3.connect(home.db.url.database)) as file, closing(sqlite3.connect(":memory:")) as saved:
        file.backup(saved)
        run_sql(home, statement)
        try:
            yield
        finally:
            saved.backup(file)


def test_a_sound_home_passes_unchanged_and_every_report_is_kept(home):
    before = home.db.scalar(sa.select(T_Store.c.writes)), everything(home)
    invoke("audit")
    invoke("audit")
    assert (home.db.scalar(sa.select(T_Store.c.writes)), everything(home)) == before
    first, _ = (json.loads(path.read_bytes()) for path in (home.settings.home / "reports").iterdir())
    assert (first["status"], first["counts"]["sources"], first["counts"]["rejects"]) == ("passed", 6, 1)
    assert "nothing to repair" in invoke("repair").output


@pytest.mark.parametrize(("check", "damage"), MENDABLE)
def test_damage_is_found_and_mended(shared, check, damage):
    def texts():
        return {row["source_id"]: row["tweet_topic"] for row in export(shared, "sources")}

    before = texts()
    run_sql(shared, damage)
    assert check in audit(shared).damage
    repair(shared)
    assert texts() == before


@pytest.mark.parametrize(("check", "damage"), BEYOND_REPAIR)
def test_other_damage_is_found_and_left_to_a_backup(shared, check, damage):
    assert plan(shared) == []
    with damaged(shared, damage):
        assert any(check in step.description and not step.action for step in plan(shared))


def test_vectors_that_are_missing_or_stray_are_found_and_mended(home):
    prefixes = {row.space: row.prefix for row in home.db.all(sa.select(T_Vector_Space))}
    for prefix in prefixes.values():
        home.vectors.connect().delete(f"{prefix}0", [1])
    home.vectors.upsert("topics", home.settings.text_model, [999], ["nobody"], np.ones((1, 384), np.float32))
    expected = {"topics_vectors_exist": ["1"], "pictures_vectors_exist": ["1"], "topics_vectors_have_owners": ["999"]}
    assert audit(home).damage == expected
    repair(home)


def test_the_archive_is_mended_from_a_backup_or_the_batchs_folder_but_only_with_apply(home):
    files = sorted((home.settings.home / "resource_target").rglob("*.bcp"))
    saved = {file: file.read_bytes() for file in files}
    backup, _ = make_backup(home)
    for file in files[::2]:
        file.unlink()
    for file in files[1::2]:
        file.write_text("other")
    done = invoke("audit", "--json", expect=1)
    assert json.loads(done.stdout)["checks"]["archive_matches_checksums"]["problems"] == 5  # the removed one is let be

    shutil.move(backup, backup.with_name("aside"))
    assert invoke("repair").output.count("By hand") == 1  # the collector has since overwritten that file
    invoke("repair", "--apply", expect=1)
    shutil.move(backup.with_name("aside"), backup)
    invoke("repair", "--apply")
    assert all(file.read_bytes() == data for file, data in saved.items() if "gone" not in file.parts)


def test_a_store_out_of_reach_is_an_error_and_no_verdict(home):
    (home.settings.home / "eventalign.db").write_bytes(b"no database" * 1000)
    assert json.loads(invoke("audit", "--json", expect=2).stdout)["status"] == "error"


def test_work_under_way_is_no_damage(any_home, tmp_path, monkeypatch):
    home, write, verdicts = any_home, Database.write, []

    def audit_then_write(db):
        verdicts.append(audit(home).damage)
        return write(db)

    monkeypatch.setattr(Database, "write", audit_then_write)
    take_in(home, write_batch(tmp_path / "a", news=FLOOD))
    take_in(home, write_batch(tmp_path / "b", news=[FLOOD[0] | {"created_at": "2024-03-06T08:00:00Z"}, *OTHERS]))
    remove_batch(home, "b", purge=True)
    assert len(verdicts) > 20
    assert [damage for damage in verdicts if damage] == []
    assert audit(home).status == "passed"


def test_changes_after_the_snapshot_are_no_damage(home, tmp_path, monkeypatch):
    sha256 = home.archive.sha256

    def change_then_read(path):
        monkeypatch.undo()
        take_in(home, write_batch(tmp_path / "new", news=[{"id": "new", "title": "Snow closes the Tarn pass"}]))
        remove_batch(home, "first", purge=True)
        return sha256(path)

    monkeypatch.setattr(home.archive, "sha256", change_then_read)
    found = audit(home)
    assert (found.status, found.counts["sources"], audit(home).counts["sources"]) == ("passed", 6, 4)


def test_the_operations_are_dagster_jobs(home):
    def succeeds(job):
        return (
            build_definitions()
            .resolve_job_def(job)
            .execute_in_process(raise_on_error=False, resources=open_resources(home))
            .success
        )

    shutil.rmtree(home.settings.home / "milvus")
    assert [succeeds(job) for job in ("audit", "reindex", "audit", "backup")] == [False, True, True, True]
    assert len(list(home.settings.backup_dir.glob("*/backup.json"))) == 1


def test_a_report_that_cannot_be_saved_changes_no_verdict(home, caplog):
    (home.settings.home / "reports").write_text("in the way")
    home.vectors.connect()  # the command and the jobs share this server
    invoke("audit")
    assert "The report was not saved" in caplog.text
    job = build_definitions().resolve_job_def("audit")
    assert job.execute_in_process().success
    next((home.settings.home / "resource_target/first").rglob("*.bcp")).write_text("rotten")
    [failure] = job.execute_in_process(raise_on_error=False).get_step_failure_events()
    assert re.search(
        r"archive_matches_checksums fails for 1: first/\w+/.*\.bcp", failure.step_failure_data.error.message
    )


def test_an_audit_that_cannot_start_is_not_taken_for_damage(home):
    (home.settings.home / "config.yaml").write_text("just words")
    assert "config.yaml" in invoke("audit", expect=2).stderr
