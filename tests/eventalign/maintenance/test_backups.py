"""Backups, and restoring them onto any kind of database."""

import os
import shutil
from contextlib import closing

import pytest
import sqlalchemy as sa

from eventalign.maintenance import backups, table_copy
from eventalign.maintenance.audit import audit
from eventalign.maintenance.backups import list_backups, make_backup
from eventalign.maintenance.backups.restore import restore
from eventalign.maintenance.reindex import reindex
from eventalign.maintenance.withdrawal import remove_batch
from preprocessing_assets.wash import iterator
from resources.errors import UserError
from resources.mysql.schema import T_Revision
from tests.driving import take_in, write_batch
from tests.eventalign.maintenance.records import OTHERS, everything
from tests.servers import new_database


@pytest.fixture
def shared_milvus(home, milvus_uri):
    """Homes that are opened after `home` use the shared server."""
    os.environ["EVENTALIGN_MILVUS_URI"] = milvus_uri


@pytest.mark.usefixtures("shared_milvus")
def test_a_home_survives_a_round_trip_through_every_database(home, make_home, tmp_path, mysql, postgresql):
    before, item = everything(home), iterator.take_next(home.db, home.settings)
    for name, url in ("mysql", new_database(mysql)), ("postgresql", new_database(postgresql)), ("sqlite", ""):
        backup, _ = make_backup(home)
        os.environ["EVENTALIGN_DATABASE_URL"] = url
        restore(backup.parent, tmp_path / name)
        home = make_home(name)
        assert (home.db.kind, audit(home).status, everything(home)) == (name, "passed", before)
    assert iterator.take_next(home.db, home.settings) == item
    assert home.settings.wash_path.read_bytes() == (tmp_path / "home/wash.json").read_bytes()
    listings = [sorted(path.name for path in (tmp_path / name).glob("*/first/*.sha256")) for name in ("home", "sqlite")]
    assert listings[0] == listings[1] != []
    take_in(home, write_batch(tmp_path / "new", website=OTHERS))
    assert home.db.scalar(sa.select(T_Revision.c.revision).filter_by(batch="new")) == 5


def test_settings_are_restored_but_no_secret_and_no_place(make_home, tmp_path):
    (scorer := tmp_path / "mine.json").write_text("{}")
    hidden = {"milvus_token": "Sesame77", "caption_url": "http://me:Sesame77@127.0.0.1/", "wash_path": tmp_path / "w"}
    hidden["alert_targets"] = {"team": "json://127.0.0.1/Sesame77"}
    home = make_home(timezones={"news": "Asia/Tokyo"}, fields={"news": {"id": "key"}}, scorer=scorer, **hidden)
    backup, contents = make_backup(home)
    assert hidden.keys() <= set(contents.left_out)
    assert "Sesame77" not in (backup / "config.yaml").read_text()
    restore(backup, tmp_path / "new")
    settings = make_home("new").settings
    assert (settings.timezones, settings.fields) == (home.settings.timezones, home.settings.fields)
    assert (settings.scorer.read_text(), settings.wash_path.parent) == ("{}", tmp_path / "new")
    assert settings.alert_targets == {}


def test_backups_share_files_and_only_the_newest_are_kept(home, make_home):
    theirs, _ = make_backup(make_home("other"), home.settings.backup_dir)
    made = [make_backup(home, keep=2)[0] for _ in range(3)]
    assert list_backups(home.settings.backup_dir) == [made[2], made[1], theirs]
    assert {file.stat().st_nlink for file in made[2].rglob("*.bcp")} == {2}

    next(made[2].rglob("*.bcp")).write_text("rotten")
    newest, contents = make_backup(home)
    assert all(backups.sha256(newest / file) == digest for file, digest in contents.files.items())


@pytest.mark.parametrize("damage", ['{"home": "/sr', "[]"])
def test_a_damaged_backup_is_named_and_left_while_the_others_are_pruned(home, caplog, damage):
    _, damaged = (make_backup(home)[0] for _ in range(2))
    (damaged / "backup.json").write_text(damage)
    newest, _ = make_backup(home, keep=1)
    assert list_backups(newest.parent) == [newest, damaged]
    assert f"{damaged / 'backup.json'} is damaged" in caplog.text


def test_a_backup_that_lacks_a_file_says_so_and_deletes_no_other(home, tmp_path):
    old, _ = make_backup(home)
    take_in(home, write_batch(tmp_path / "new", website=OTHERS))
    shutil.rmtree(home.settings.home / "resource_target/new")
    with pytest.raises(UserError, match="lost or damaged new/"):
        make_backup(home, keep=1)
    assert list_backups(old.parent)[1:] == [old]


@pytest.mark.usefixtures("shared_milvus")
@pytest.mark.parametrize(("by_rows", "purge", "sources"), [(True, False, 6), (False, False, 6), (False, True, 5)])
def test_a_backup_is_consistent_while_the_pipeline_runs(
    home, make_home, tmp_path, monkeypatch, by_rows, purge, sources
):
    module, name = (table_copy, "high_water_mark") if by_rows else (backups, "checksums")
    step = getattr(module, name)

    def work_in_between(*arguments):
        monkeypatch.undo()
        take_in(home, write_batch(tmp_path / "new", website=OTHERS))
        remove_batch(home, "first", purge=purge)
        return step(*arguments)

    monkeypatch.setattr(module, name, work_in_between)
    if by_rows:  # as a server's database is copied
        monkeypatch.setattr(backups, "_copy_file", backups._copy_rows)
    restore(make_backup(home)[0], tmp_path / "restored")
    found = audit(make_home("restored"))
    assert (found.status, found.counts["sources"]) == ("passed", sources)


def test_restore_refuses_a_damaged_backup_and_a_home_in_use(home, tmp_path):
    backup, _ = make_backup(home)
    before, config = everything(home), (home.settings.home / "config.yaml").read_bytes()
    with pytest.raises(UserError, match="already holds data"):
        restore(backup, home.settings.home)
    assert (everything(home), (home.settings.home / "config.yaml").read_bytes()) == (before, config)
    with (backup / "database.sqlite").open("ab") as file:
        file.write(b"more")
    with pytest.raises(UserError, match=r"database\.sqlite is missing or damaged"):
        restore(backup, tmp_path / "new")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("step", ["publish", "reindex"])
def test_an_interrupted_restore_is_finished_by_the_same_command(home, make_home, tmp_path, monkeypatch, step):
    backup, _ = make_backup(home)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(f"eventalign.maintenance.backups.restore.{step}", lambda _: 1 / 0)
        restore(backup, tmp_path / "new")
    assert audit(make_home("new")).status != "passed"
    restore(backup, tmp_path / "new")
    assert audit(make_home("new")).status == "passed"


@pytest.mark.usefixtures("shared_milvus")
def test_a_restore_leaves_the_original_s_vectors_on_a_shared_server(make_home, tmp_path):
    reindex(original := make_home())
    restore(make_backup(original)[0], tmp_path / "drill")
    for name in ("home", "drill"):
        with closing((each := make_home(name)).vectors):
            assert audit(each).status == "passed"
