"""What is particular to MySQL, on each version that we support."""

import json
import time
from contextlib import contextmanager

import dagster as dg
import pytest
import sqlalchemy as sa

from eventalign.maintenance import removal
from eventalign.maintenance.audit import audit
from eventalign.maintenance.migration import migrate
from eventalign.orchestration import runs
from preprocessing_assets import batches
from preprocessing_assets.batches.partitions import batch_name, sync_partitions
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.batches.sharing import is_in_run
from resources.errors import UserError
from resources.mysql.database import parse_url
from resources.mysql.schema import T_Source
from tests.alignment_assets.stories import BRIDGE, MINE
from tests.driving import events_by_id, export, materialise, only, write_batch
from tests.servers import mysql_server, new_database


@pytest.fixture(scope="module", params=["mysqld", "mysqld9"])
def server(request, tmp_path_factory):
    """A server of its own, since these tests change its settings."""
    with mysql_server(tmp_path_factory.mktemp("mysql"), request.param) as url:
        yield url


@contextmanager
def set_to(server, **variables):
    with sa.create_engine(parse_url(server), poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql("SET " + ", ".join(f"GLOBAL {name}={value}" for name, value in variables.items()))
        yield
    with sa.create_engine(parse_url(server), poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql("SET " + ", ".join(f"GLOBAL {name}=DEFAULT" for name in variables))


def read_sources(home, folder):
    """Archive a batch and read its sources, without the later stages."""
    materialise(home, batches.accept(home.db, folder, scan(folder).signature, "round"), "raw_backup", "t_source")


def test_batches_whose_names_mysql_would_confuse_stay_apart(make_home, server, tmp_path):
    home = make_home(database_url=new_database(server))
    names = ["News", "news", "néws", "news ", "x" * 64 + "1", "x" * 64 + "2", "🔥"]
    records = [*BRIDGE, *MINE, BRIDGE[0] | {"id": "copy-1"}, BRIDGE[0] | {"id": "copy-2"}]
    folders = [write_batch(tmp_path / name, news=[record]) for name, record in zip(names, records, strict=True)]
    assert [outcome.failure for outcome in runs.ingest(home, folders)] == [None] * len(names)
    assert len({source["batch"] for source in export(home, "sources")}) == len(names)
    assert len(set(events_by_id(home).values())) == 2

    for name in "news", "🔥":
        removal.remove(home, name, purge=True)
    with runs.open_round(home) as later:
        keys = sync_partitions(later.instance, home.db)
        assert keys["News"] == "News"
        assert [batch_name(home.db, key) for key in keys.values()] == list(keys)
        bound = later.instance.fetch_materializations(dg.AssetKey("bindings"), limit=100).records
        assert {record.partition_key for record in bound} == set(keys.values())
        assert not [run for run in later.instance.get_runs() if is_in_run(run, "news", "news")]
    assert len(export(home, "sources")) == len(keys) == len(names) - 2
    assert audit(home).status == "passed"


def test_what_exceeds_the_packet_is_one_reject_until_that_is_raised(make_home, server, tmp_path):
    url = new_database(server)
    folder = write_batch(tmp_path / "b", news=[BRIDGE[0], {"id": "quotes", "text": 'it\'s "so" ' * 90_000}])
    (folder / "documents").mkdir()
    (folder / "documents/long.txt").write_text("河水周二决堤，老市场被淹。\n" * 15_000, encoding="gb18030")
    with set_to(server, max_allowed_packet=2**20):
        read_sources(small := make_home(database_url=url), folder)
        assert [source["original_id"] for source in export(small, "sources")] == ["bridge-1"]
        assert ["max_allowed_packet is 1.0 MB" in reject["reason"] for reject in export(small, "rejects")] == [True] * 2

        read_sources(on_sqlite := make_home("other"), folder)
        with pytest.raises(UserError, match=r"T_Source cannot be copied: .* max_allowed_packet"):
            migrate(on_sqlite, new_database(server))
    materialise(larger := make_home(database_url=url), "b", "t_source")
    assert (len(export(larger, "sources")), export(larger, "rejects")) == (3, [])


def test_locks_readers_and_dagster_outlast_the_servers_patience(make_home, server, tmp_path):
    url = new_database(server)
    read_sources(make_home(database_url=url), write_batch(tmp_path / "a", news=BRIDGE))
    # More than the connection's buffers hold, so that the server has to wait for the reader.
    numbers = sa.union_all(*(sa.select(sa.literal(number).label("n")) for number in range(2000))).subquery()
    many = (
        sa.select(sa.func.repeat("x", 10_000)).select_from(T_Source).join(numbers, numbers.c.n + T_Source.c.number > 0)
    )
    with set_to(server, wait_timeout=1, net_write_timeout=1, max_execution_time=1000):
        home = make_home(database_url=url)
        with runs.open_round(home) as this_round, home.db.lock("held"):
            next(rows := home.db.stream(many))
            time.sleep(3)
            assert sum(1 for _ in rows) == len(BRIDGE) * 2000 - 1
            with home.db.lock("held", wait=False) as taken:
                assert not taken
            assert only(this_round.ingest([write_batch(tmp_path / "b", news=MINE)])).failure is None
    assert len(json.loads(home.settings.wash_path.read_bytes())) == len(MINE)


def test_without_its_dagster_package_the_error_says_how_to_get_it(make_home, mysql, monkeypatch):
    monkeypatch.setattr("eventalign.orchestration.instance.find_spec", lambda name: None)
    with pytest.raises(UserError, match="pip install --ignore-requires-python dagster-mysql"):
        runs.ingest(make_home(database_url=new_database(mysql)), [])
