"""After a kill, a full disk, a lost connection or a rival command, the same command ends as an undisturbed one."""

import json
import os
import random
import resource
import shutil
import signal
import socket
import sqlite3
import zlib
from contextlib import suppress
from functools import partial

import numpy as np
import psutil
import pytest
import sqlalchemy as sa

from preprocessing_assets import batches
from preprocessing_assets.batches import sharing
from resources.errors import UnavailableError
from resources.milvus.vectors import SHARD
from tests.driving import retry_at_once, write_batch
from tests.eventalign.maintenance.crashing import Command, exports, kill_ingest, new_home, recover, serving, undisturbed
from tests.eventalign.maintenance.records import FLOOD, OTHERS, POSTS
from tests.servers import free_port, new_database, wait_for


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A batch, what an undisturbed ingest of it exports, and the CPU time that takes."""
    folder = tmp_path_factory.mktemp("plain")
    batch = write_batch(folder / "batch", news=[*FLOOD, *OTHERS, "{broken"], twitter=POSTS)
    return [batch], *undisturbed(new_home(folder / "home") | {"EVENTALIGN_TIMEZONE": "UTC"}, [batch])


@pytest.fixture(params=["sqlite", "mysql"])
def variables(request, tmp_path):
    return new_home(tmp_path / "home", request.getfixturevalue("mysql") if request.param == "mysql" else None)


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def die_before(words):
    """Die just before the first statement that has these words."""
    sa.event.listen(sa.Engine, "before_cursor_execute", lambda *call: die() if words in call[2] else None)


def test_ingest_is_killed_while_it_creates_the_home_and_at_random(variables, plain):
    folders, expected, seconds = plain
    for words in "ix_T_Source_batch", "CREATE TABLE run_tags", "CREATE TABLE job_ticks":
        Command(variables, "ingest", *folders, before=partial(die_before, words)).finish(expect=-signal.SIGKILL)
    moments = random.Random(1)
    assert kill_ingest(variables, folders, moments.uniform(0.2, 0.6) * seconds)
    kill_ingest(variables, folders, moments.uniform(0.2, 0.6) * seconds)  # it has less left to do, and may end first
    recover(variables, folders, expected)


def test_a_collection_whose_creation_was_cut_short_is_no_obstacle(home):
    model, vectors = home.settings.text_model, np.ones((1, 384), np.float32)
    (first,) = (home.settings.home / "milvus/collections").glob("topics_*")
    first.with_name(f"{first.name[:-1]}1").mkdir()
    home.vectors.upsert("topics", model, [SHARD], ["next"], vectors)
    assert SHARD in home.vectors.ids("topics")


def test_vectors_outlast_a_flush_that_failed(home):
    def store(number):
        home.vectors.upsert("topics", home.settings.text_model, [number], ["any"], np.ones((1, 384), np.float32))

    store(100)
    (data,) = (home.settings.home / "milvus/collections").glob("topics_*/partitions/*/data")
    aside = data.rename(data.with_name("aside"))
    data.touch()
    with pytest.raises(UnavailableError):
        home.vectors.connect().flush(data.parents[2].name)
    data.unlink()
    aside.rename(data)
    with suppress(UnavailableError):
        store(101)
    home.vectors.close()
    assert 100 in home.vectors.ids("topics")


def stop_at_the_second_batch(stop):
    def watch(connection, cursor, statement, parameters, *_):
        if "INSERT INTO" in statement and "T_Attempt" in statement and "second" in str(parameters):
            stop()

    sa.event.listen(sa.Engine, "before_cursor_execute", watch)
    sharing.MOST_BATCHES = 1  # so that the first has its run to itself, as a large batch would
    retry_at_once()


def refuse():
    raise UnavailableError("The disk is away.")


@pytest.mark.parametrize(("command", "stop", "status"), [("ingest", die, -9), ("ingest", refuse, 1), ("run", die, -9)])
def test_a_command_that_is_run_again_goes_on_with_its_round(tmp_path, command, stop, status):
    variables = new_home(home := tmp_path / "home") | {"EVENTALIGN_SCAN_SECONDS": "0"}
    first = write_batch(home / "resource_receive/first", news=FLOOD)
    second = write_batch(home / "resource_receive/second", news=OTHERS)
    arguments = [command, first, second] if command == "ingest" else [command]

    def washed():
        return [item["original_id"] for item in json.loads((home / "wash.json").read_bytes())]

    Command(variables, *arguments, before=partial(stop_at_the_second_batch, stop)).finish(expect=status)
    assert washed() == [record["id"] for record in FLOOD]
    Command(variables, *arguments).finish()
    assert washed() == [record["id"] for record in [*FLOOD, *OTHERS]]


def fill_disk_at(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    retry_at_once()


def test_a_full_disk_is_named_and_survived(tmp_path, plain):
    folders, expected, _ = plain
    variables = new_home(tmp_path / "home")
    for size in 4_000, 100_000:
        assert "disk" in Command(variables, "ingest", *folders, before=partial(fill_disk_at, size)).finish(expect=1)
        Command(variables, "status").finish()
    recover(variables, folders, expected)


def fill_disk_in_dagsters_log(event, times):
    """So many times, Dagster finds no room for an event of that type."""
    left = iter(range(times))

    def refuse(cursor, statement, parameters, _):
        if statement.startswith("INSERT INTO event_logs") and event in parameters and next(left, None) is not None:
            raise sqlite3.OperationalError("database or disk is full")

    sa.event.listen(sa.Engine, "do_execute", refuse)
    retry_at_once()


def test_a_disk_that_fills_during_dagsters_bookkeeping_is_named_and_survived(tmp_path, plain):
    folders, expected, _ = plain
    variables = new_home(tmp_path / "home")
    for event, times in ("PIPELINE_START", 1), ("STEP_OUTPUT", 1), ("STEP_SUCCESS", 1), ("STEP_START", 99):
        filling = partial(fill_disk_in_dagsters_log, event, times)
        output = Command(variables, "ingest", *folders, before=filling).finish(expect=1)
        assert "The home's disk is full" in output and "sqlalche" not in output
    recover(variables, folders, expected)


def lose_database_before(words):
    """From the first statement that has these words, the server cannot be reached."""

    def cut(connection, cursor, statement, *_):
        if words in statement:
            sa.event.listen(sa.Engine, "do_connect", lambda *call: call[3].update(port=free_port()))
            for socket_ in psutil.Process().net_connections():
                if socket_.raddr and socket_.raddr.port == connection.engine.url.port:
                    with socket.socket(fileno=os.dup(socket_.fd)) as each:
                        each.shutdown(socket.SHUT_RDWR)

    sa.event.listen(sa.Engine, "before_cursor_execute", cut)
    retry_at_once()


def test_a_lost_connection_is_named_and_survived(tmp_path, plain, mysql):
    folders, expected, _ = plain
    variables = new_home(tmp_path / "home", mysql)
    losing = partial(lose_database_before, "INSERT INTO `T_Event_Bind`")
    assert "database failed" in Command(variables, "ingest", *folders, before=losing).finish(expect=1)
    recover(variables, folders, expected)


def test_whoever_has_lost_a_lock_with_its_connection_cannot_write(make_home, mysql):
    home = make_home(database_url=new_database(mysql))
    with home.db.read() as connection, home.db.lock("events"):
        name = sa.func.concat(sa.func.sha2(sa.func.database(), 224), sa.func.hex(zlib.crc32(b"events")))
        holder = sa.func.is_used_lock(name)
        connection.exec_driver_sql(f"KILL {connection.scalar(sa.select(holder))}")
        with pytest.raises(UnavailableError, match="held a lock"):
            batches.update(home.db, "late", state="stable")
    assert batches.status(home.db, home.settings) == {}


def test_a_deleted_milvus_folder_is_named_and_survived(home, tmp_path):
    folder = write_batch(tmp_path / "new", website=OTHERS)
    shutil.rmtree(home.settings.home / "milvus")
    assert "eventalign reindex" in Command({}, "ingest", folder).finish(expect=1)
    for arguments in ["reindex"], ["ingest", folder], ["audit"]:
        Command({}, *arguments).finish()


def test_commands_at_once_take_turns(variables, plain):
    folders, expected, _ = plain
    rivals = [["ingest", *folders], ["ingest", *folders], ["reindex"], ["backup"]]
    for command in [Command(variables, *arguments) for arguments in rivals]:
        command.finish()
    Command(variables, "audit").finish()
    assert exports(variables) == expected


def test_serve_is_killed_during_a_run_and_finishes_it_when_started_again(tmp_path, plain):
    (folder,), expected, _ = plain
    variables = new_home(tmp_path / "home")
    with serving(variables, folder) as states:
        wait_for(lambda: states() == {"copied"})
    with serving(variables) as states:
        wait_for(lambda: states() == {"ingested"})
    Command(variables, "audit").finish()
    assert exports(variables) == expected
