"""Workers with homes of their own, which share only Redis, MySQL, Milvus and S3, all on loopback."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import pytest
import sqlalchemy as sa
import yaml
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run

from alignment_assets.events.revisions import EVENTS_LOCK
from alignment_assets.matching.scorer import load_scorer
from eventalign.definitions import build_definitions
from eventalign.maintenance.audit import audit
from eventalign.maintenance.withdrawal import remove_batch
from eventalign.orchestration import broker, executor, runs
from eventalign.orchestration.instance import open_instance
from eventalign.orchestration.overlap import overlapped
from eventalign.orchestration.worker import take
from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import back_up
from preprocessing_assets.batches.partitions import sync_partitions
from preprocessing_assets.batches.scanning import scan
from resources.errors import UnavailableError, UserError
from resources.mysql.schema import T_Revision
from tests.driving import COMMAND, SAMPLE, command, events_by_id, export, only, take_in, write_batch
from tests.eventalign.newsroom import FIRE, FLOOD, STRIKE
from tests.servers import free_port, new_bucket, new_database, program, running, wait_for

PASSWORD = "invented-password"
PAGE = {"id": "1", "title": "Kontorhaus Nord", "text": "A warehouse.", "qid": "Q900000001", "aliases": ["Nordkontor"]}
ZONE = "Asia/Shanghai"  # which the workers' own settings do not name


@pytest.fixture
def redis(mysql, s3, tmp_path):
    """Points the environment at empty stores. Its `start` starts Redis again."""
    port = free_port()
    os.environ.update(
        EVENTALIGN_BROKER_URL=f"redis://:{PASSWORD}@127.0.0.1:{port}/0",
        EVENTALIGN_DATABASE_URL=new_database(mysql),
        EVENTALIGN_MILVUS_URI=f"http://127.0.0.1:{free_port()}",
        EVENTALIGN_ARCHIVE_URL=new_bucket(s3),
        EVENTALIGN_TIMEZONE=ZONE,
    )
    options = ["--bind", "127.0.0.1", "--port", str(port), "--requirepass", PASSWORD, "--save", ""]
    with ExitStack() as stack:

        def start():
            return stack.enter_context(running([program("redis-server"), *options], port, cwd=tmp_path))

        yield SimpleNamespace(kill=start().kill, start=start)


@pytest.fixture
def shared(redis, make_home):
    return make_home()


@pytest.fixture
def workers(shared, tmp_path):
    """Two workers, and the Milvus that they share."""
    port = int(shared.settings.milvus_uri.rpartition(":")[2])
    options = ["--data-dir", tmp_path / "milvus", "--host", "127.0.0.1", "--port", str(port)]
    with (
        worker(tmp_path / "one") as one,
        worker(tmp_path / "two") as two,
        running([Path(COMMAND).with_name("milvus-lite"), "server", *options], port),
    ):
        wait_for(lambda: all("Waiting" in each.log() or each.poll() is not None for each in (one, two)))
        assert one.poll() is two.poll() is None, one.log() + two.log()
        yield one, two


@contextmanager
def worker(home):
    variables = os.environ | {"EVENTALIGN_HOME": str(home), "EVENTALIGN_TIMEZONE": "America/Lima"}
    with (
        home.with_suffix(".log").open("w") as log,
        subprocess.Popen([COMMAND, "worker"], env=variables, stdout=log, stderr=log) as process,
    ):
        process.log = home.with_suffix(".log").read_text
        try:
            yield process
        finally:
            process.kill()


def test_the_life_of_a_deployment(shared, workers, redis, make_home, tmp_path, monkeypatch, caplog):
    """It is one test, because starting the servers and the workers takes longer than any of its parts."""
    alone = dict.fromkeys(["broker_url", "database_url", "milvus_uri"]) | {"archive_url": "archive"}
    several_batches_give_the_events_of_an_embedded_run(shared, make_home("embedded", **alone), workers, tmp_path)
    a_worker_that_would_change_results_refuses(shared, make_home, tmp_path)
    a_passing_failure_is_retried_and_one_asset_runs_alone(shared, workers, tmp_path, monkeypatch)
    the_sensor_s_runs_go_to_the_workers(shared, workers)
    a_killed_worker_and_a_killed_broker_lose_nothing(shared, workers, redis, tmp_path, monkeypatch, caplog)


def several_batches_give_the_events_of_an_embedded_run(home, embedded, workers, tmp_path):
    local = [record | {"created_at": record["created_at"].rstrip("Z")} for record in STRIKE]
    folders = [
        SAMPLE,
        write_batch(tmp_path / "z", news=FLOOD[:2] + local, wiki=[PAGE]),
        write_batch(tmp_path / "broken", news=["{"]),
        write_batch(tmp_path / "甲 [1]", news=FLOOD[2:] + FIRE),
    ]
    for folder in folders[:2] + folders[3:]:
        take_in(embedded, folder)

    done = command("ingest", *folders, expect=1)
    assert "no usable record" in done.stdout + done.stderr
    names = [folder.name for folder in folders]
    sequence = home.db.all(sa.select(T_Revision.c.batch).order_by(T_Revision.c.revision))
    assert [row.batch for row in sequence if row.batch in names] == names
    for table in ("sources", "events", "bindings", "entities"):
        expected = sorted(map(json.dumps, export(embedded, table)))
        assert sorted(map(json.dumps, export(home, table))) == expected and expected
    (taught,) = [row for row in export(home, "entities") if row["qid"] == PAGE["qid"]]
    assert len(taught["source_ids"]) > len(FIRE)
    assert all("t_source of" in one.log() and "raw_backup" not in one.log() for one in workers)

    status = json.loads((home.settings.home / "folder_status.json").read_bytes())
    assert [status[name]["state"] for name in names] == ["ingested", "ingested", "failed", "ingested"]
    washed = [item["source_id"] for item in json.loads(home.settings.wash_path.read_bytes())]
    assert washed == [row["source_id"] for row in export(embedded, "sources")]
    assert not audit(home).damage


def a_worker_that_would_change_results_refuses(shared, make_home, tmp_path):
    scorer = load_scorer()
    scorer.layers[-1][1][:] += 1
    scorer.save(tmp_path / "scorer.json")
    with runs.open_round(make_home(scorer=tmp_path / "scorer.json")) as this_round:
        assert "has another scorer" in only(this_round.backfill(["z"], realign=True)).failure
    command("retry", "z")
    assert batches.find(shared.db, "z").state == "ingested"


def a_passing_failure_is_retried_and_one_asset_runs_alone(shared, workers, tmp_path, monkeypatch):
    failures = [UnavailableError("The bucket is away.")]

    def back_up_later(home, batch):
        if failures:
            raise failures.pop()
        return back_up(home.db, home.archive, batch)

    monkeypatch.setattr("preprocessing_assets.assets.back_up", back_up_later)
    batches.accept(shared.db, folder := story(tmp_path, "partly"), scan(folder).signature, "round")
    chosen = frozenset(map(dg.AssetKey, ["raw_backup", "t_source"]))
    job = build_definitions(shared).resolve_implicit_global_asset_job_def().get_subset(asset_selection=chosen)
    with open_instance(shared) as instance:  # as from Dagster's UI
        sync_partitions(instance, shared.db)
        run = instance.create_run_for_job(job, asset_selection=chosen, tags={"dagster/partition": "partly"})
        assert execute_run(InMemoryJob(job), run, instance).success and not failures
    assert "t_source of partly" in "".join(one.log() for one in workers)
    assert [(row.read, row.aligned) for row in batches.revisions(shared.db, "partly")] == [(len(FIRE), False)]
    remove_batch(shared, "partly", purge=True)


def the_sensor_s_runs_go_to_the_workers(shared, workers):
    os.environ.update(EVENTALIGN_SCAN_SECONDS="0", EVENTALIGN_STABLE_SCANS="1")
    story(shared.settings.receive_dir, "dropped")
    ports = free_port(), free_port()
    with running([COMMAND, "serve", "--port", str(ports[0]), "--dagster-port", str(ports[1])], ports[0]):
        wait_for(lambda: "dropped" in [row.batch for row in batches.in_state(shared.db, "ingested", "failed")], 300)
    assert events_by_id(shared)["dropped0"] and "dropped0" in shared.settings.wash_path.read_text()
    assert "events_and_bindings of dropped" in "".join(one.log() for one in workers)
    config = yaml.safe_load((shared.settings.home / "dagster" / "dagster.yaml").read_bytes())
    assert config["concurrency"]["runs"]["max_concurrent_runs"] == shared.settings.parallel_batches


def a_killed_worker_and_a_killed_broker_lose_nothing(shared, workers, redis, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(executor, "RESEND_SECONDS", 1)
    orders, send = [], executor.Celery.send_task
    monkeypatch.setattr(executor.Celery, "send_task", lambda *a, **k: (orders.append(a[2]), send(*a, **k)))

    def aligning():
        return [one for one in workers if "events_and_bindings of killed" in one.log()]

    with ThreadPoolExecutor(1) as thread:
        with shared.db.lock(EVENTS_LOCK):  # which keeps it in mid-step
            outcomes = thread.submit(runs.ingest, shared, [story(tmp_path, "killed")])
            (victim,) = wait_for(aligning)
            victim.kill()
            redis.kill()  # with all that it knew
            wait_for(lambda: "waits for the broker" in caplog.text)
            redis.start()
            wait_for(lambda: len(aligning()) == 2, 60)
        assert [outcome.failure for outcome in outcomes.result()] == [None]
    events = events_by_id(shared)
    assert events["killed0"] and {events[f"killed{number}"] for number in range(3)} == {events["killed0"]}
    assert not audit(shared).damage
    assert orders and not any(secret in str(orders) for secret in (PASSWORD, "127.0.0.1", str(tmp_path), sys.prefix))
    (survivor,) = [one for one in workers if one is not victim]
    survivor.terminate()
    assert survivor.wait(30) == 0


def story(folder, name):
    return write_batch(folder / name, news=[record | {"id": f"{name}{n}"} for n, record in enumerate(FIRE)])


def test_a_step_that_kills_its_workers_is_given_up(shared):
    with runs.open_round(shared) as this_round, broker.open_redis(shared.settings) as redis:
        run = this_round.instance.create_run_for_job(this_round.job)
        stamps = broker.stamps(shared.settings)
        order = broker.Order(key="k", run_id=run.run_id, step="t_source", known_state="", settings={}, stamps=stamps)
        redis.set("k starts", 4)
        for _ in range(2):  # the second copy is dropped
            take(shared, this_round.instance, redis, order)
        this_round.instance.delete_run(run.run_id)
        assert b"4 workers died during t_source" in redis.get("k") and redis.get("k starts") == b"5"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"database_url": None}, "set EVENTALIGN_DATABASE_URL to MySQL."),
        ({"milvus_uri": None, "archive_url": "folder"}, "a Milvus server and EVENTALIGN_ARCHIVE_URL to an S3"),
        ({"broker_url": "amqp://127.0.0.1"}, "set EVENTALIGN_BROKER_URL to Redis."),
        ({"broker_url": "redis://127.0.0.1:port"}, "looks like redis://"),
    ],
)
def test_a_broker_without_shared_stores_is_refused(shared, make_home, change, words):
    with pytest.raises(UserError, match=words):
        runs.ingest(make_home("other", **change), [SAMPLE])


def test_a_wrong_password_is_told_but_not_shown(shared, make_home):
    url = broker.broker_url(shared.settings).replace(PASSWORD, "mistyped")
    with pytest.raises(UnavailableError, match="The broker failed") as caught:
        open_instance(make_home("other", broker_url=url))
    assert "mistyped" not in str(caught.value)


def test_a_mistake_ends_a_command_after_the_batches_before_it():
    begun = []

    def invert(number):
        begun.append(number)
        return 1 / number

    results = overlapped(invert, [1, 2, 0, 4], 8)
    assert [next(results), next(results)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert begun == [1, 2, 0]
