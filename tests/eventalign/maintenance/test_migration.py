"""Moving from SQLite to real MySQL and PostgreSQL servers."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from eventalign.maintenance import migration, table_copy
from eventalign.maintenance.audit import audit
from eventalign.maintenance.coverage import coverage
from eventalign.maintenance.migration import migrate
from eventalign.orchestration import runs
from preprocessing_assets import batches
from preprocessing_assets.wash import iterator
from resources.errors import UserError
from resources.mysql.schema import T_Revision, T_Round, T_Source, T_Store
from tests.driving import SAMPLE, export, only, take_in, write_batch
from tests.eventalign.maintenance.crashing import Command
from tests.eventalign.maintenance.records import OTHERS, everything, run_sql
from tests.servers import new_database


@pytest.fixture(params=["mysql", "postgresql"])
def url(request):
    return new_database(request.getfixturevalue(request.param))


def interrupt(home, url, monkeypatch, name, when=lambda *_: True):
    """Stop a migration when it calls one of its functions."""
    module = migration if hasattr(migration, name) else table_copy
    function = getattr(module, name)

    def stop(*arguments):
        if when(*arguments):
            raise KeyboardInterrupt
        return function(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, name, stop)
        migrate(home, url)


def test_everything_arrives_and_the_pipeline_goes_on(home, url, make_home, tmp_path):
    numbers = random.Random(0)
    awkward = {"z": [numbers.uniform(-180, 180) for _ in range(300)], "a": [2**63 - 1, 1e-7, 1.0, None], "é": "\x7f😀"}
    with home.db.write() as connection:
        connection.execute(T_Source.update().filter_by(number=1).values(details=awkward))
    before, covered, writes = everything(home), coverage(home), home.db.scalar(sa.select(T_Store.c.writes))
    report = migrate(home, url)
    assert (report["tables"]["T_Source"]["rows"], report["resumed"]) == (6, False)
    assert report["free_bytes"] > report["needed_bytes"]
    with pytest.raises(UserError, match="has moved"):
        iterator.take_next(home.db, home.settings)
    with pytest.raises(UserError, match="has moved"):
        migrate(home, url)

    moved = make_home(database_url=url)
    assert (everything(moved), coverage(moved), moved.db.scalar(sa.select(T_Store.c.writes))) == (
        before,
        covered,
        writes,
    )
    assert moved.db.scalar(sa.select(T_Source.c.details).filter_by(number=1)) == awkward
    assert audit(moved).status == "passed"
    with runs.open_round(moved) as this_round:
        assert only(this_round.backfill(["first"])).failure is None
        assert set(this_round.instance.get_dynamic_partitions("batches")) == {"first", "second 批"}
        assert everything(moved) == before
        assert only(this_round.ingest([write_batch(tmp_path / "new", website=OTHERS)])).failure is None
    # The removed batch had revision 4 and source 7, which must not be given out again.
    assert moved.db.scalar(sa.select(T_Revision.c.revision).filter_by(batch="new")) == 5
    assert moved.db.scalar(sa.select(sa.func.min(T_Source.c.number)).filter_by(batch="new")) == 8
    assert audit(moved).status == "passed"


def test_an_interrupted_target_is_unusable_and_resumes_only_from_the_same_source(home, url, make_home, monkeypatch):
    late = lambda source, target, connection, table: table is T_Source  # noqa: E731
    interrupt(home, url, monkeypatch, "_copy", late)
    with pytest.raises(UserError, match="being filled"):
        export(make_home(database_url=url), "sources")
    with pytest.raises(UserError, match="something else"):
        migrate(make_home("stranger"), url)

    batches.update(home.db, "first", reason="changed meanwhile")
    interrupt(home, url, monkeypatch, "publish")  # the old file is closed by now
    with pytest.raises(UserError, match="has moved"):
        iterator.take_next(home.db, home.settings)
    assert migrate(home, url)["resumed"]
    assert batches.find(make_home(database_url=url).db, "first").reason == "changed meanwhile"


def test_a_copy_that_differs_is_not_published(home, mysql, make_home, monkeypatch):
    url = new_database(mysql)
    interrupt(home, url, monkeypatch, "_raise_mark", lambda connection, table, mark: table is T_Source)
    with make_home(database_url=url).db.bare_engine.begin() as connection:
        connection.execute(T_Round.update().filter_by(id=1).values(round="tampered"))
    with pytest.raises(UserError, match="T_Round reads back differently"):
        migrate(home, url)
    iterator.take_next(home.db, home.settings)
    migrate(home, url)


def test_a_writer_waits_for_the_migration_and_is_then_refused(home, postgresql, monkeypatch):
    copy_tables, writes = migration.copy_tables, []
    with ThreadPoolExecutor() as pool:

        def copy_beside_a_writer(*arguments):
            writes.append(pool.submit(batches.update, home.db, "late", state="stable"))
            return copy_tables(*arguments)

        monkeypatch.setattr(migration, "copy_tables", copy_beside_a_writer)
        migrate(home, new_database(postgresql))
    assert "has moved" in str(writes[0].exception())


def test_a_target_with_data_or_without_space_is_refused(home, url, make_home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(migration, "GROWTH", 10**12)
        with pytest.raises(UserError, match="needs about"):
            migrate(home, url)
    other = make_home("other", database_url=url)
    batches.update(other.db, "theirs", state="stable")
    with pytest.raises(UserError, match="already holds data"):
        migrate(home, url)
    batches.update(other.db, "theirs", state="failed")
    iterator.take_next(home.db, home.settings)


def test_a_row_that_the_target_cannot_hold_is_named(home, url):
    run_sql(home, f"UPDATE T_Round SET round = '{'x' * 65}' WHERE id = 1")
    with pytest.raises(UserError, match="refuses a row of T_Round"):
        migrate(home, url)


def test_no_password_is_shown_or_kept(home, postgresql):
    url = new_database(postgresql).replace("postgres@", "postgres:Sesame77@")  # the server trusts any password
    shown = Command({}, "migrate", "--to", f"{url}_absent").finish(expect=1)
    shown += Command({}, "migrate", "--to", url).finish()
    shown += Command({}, "wash", "next").finish(expect=1)
    shown += Command({"EVENTALIGN_DATABASE_URL": url}, "backup").finish()
    assert "verified" in shown and "Sesame77" not in shown
    assert not [file for file in home.settings.home.rglob("*") if file.is_file() and b"Sesame77" in file.read_bytes()]


def test_the_sample_gives_the_same_on_postgresql(postgresql, make_home):
    homes = make_home("here"), make_home("there", database_url=new_database(postgresql))
    for home in homes:
        take_in(home, SAMPLE)
    assert everything(homes[0]) == everything(homes[1])
