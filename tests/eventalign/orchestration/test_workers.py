"""Workers with homes of their own, which share only Redis, MySQL, Milvus and S3, all on loopback."""

import json
import os
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import pytest
import sqlalchemy as sa
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from alignment_assets.events.revisions import EVENTS_LOCK
from eventalign.definitions import job_named
from eventalign.maintenance.audit import audit
from eventalign.orchestration import broker, runs
from eventalign.orchestration.instance import open_instance
from eventalign.orchestration.worker import GuardedStep
from preprocessing_assets import batches
from preprocessing_assets.batches import sharing
from preprocessing_assets.batches.partitions import sync_partitions
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.sensor import JOB
from resources.errors import UnavailableError, UserError
from resources.mysql.schema import T_Revision
from tests.driving import COMMAND, SAMPLE, events_by_id, export, take_in, write_batch
from tests.eventalign.newsroom import FIRE, FLOOD, STRIKE
from tests.servers import free_port, new_bucket, new_database, program, running, wait_for

PASSWORD = "invented-password"
PAGE = {"id": "1", "title": "Kontorhaus Nord", "text": "A warehouse.", "qid": "Q900000001", "aliases": ["Nordkontor"]}
WRITER = ["events_and_bindings", "stories"]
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


def test_the_life_of_a_deployment(shared, workers, redis, make_home, tmp_path, monkeypatch):
    """It is one test, because starting the servers and the workers takes longer than any of its parts."""
    alone = dict.fromkeys(["broker_url", "database_url", "milvus_uri"]) | {"archive_url": "archive"}
    monkeypatch.setattr(sharing, "MOST_BATCHES", 1)  # as large batches do, they go side by side
    several_batches_give_the_events_of_an_embedded_run(shared, make_home("embedded", **alone), workers, tmp_path)
    the_sensor_s_run_outlasts_a_killed_worker_and_a_killed_broker(shared, workers, redis)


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

    failures = [outcome.failure for outcome in runs.ingest(home, folders)]
    assert "no usable record" in failures.pop(2) and failures == [None] * 3
    names = [folder.name for folder in folders]
    sequence = home.db.all(sa.select(T_Revision.c.batch).order_by(T_Revision.c.revision))
    assert [row.batch for row in sequence if row.batch in names] == names
    for table in ("sources", "events", "bindings", "stories", "entities"):
        expected = sorted(map(json.dumps, export(embedded, table)))
        assert sorted(map(json.dumps, export(home, table))) == expected and expected
    with open_instance(home) as instance:
        stats = [step for run in instance.get_run_ids() for step in instance.get_run_step_stats(run)]
    writes = sorted((step.start_time, step.step_key) for step in stats if step.step_key in WRITER)
    assert [name for _, name in writes] == WRITER * 3
    (taught,) = [row for row in export(home, "entities") if row["qid"] == PAGE["qid"]]
    assert len(taught["source_ids"]) > len(FIRE)
    assert all("t_source of" in one.log() and "raw_backup" not in one.log() for one in workers)

    status = json.loads((home.settings.home / "folder_status.json").read_bytes())
    assert [status[name]["state"] for name in names] == ["ingested", "ingested", "failed", "ingested"]
    washed = [item["source_id"] for item in json.loads(home.settings.wash_path.read_bytes())]
    assert washed == [row["source_id"] for row in export(embedded, "sources")]
    assert not audit(home).damage


def the_sensor_s_run_outlasts_a_killed_worker_and_a_killed_broker(shared, workers, redis):
    def aligning():
        return [one for one in workers if "events_and_bindings of dropped" in one.log()]

    folder = write_batch(shared.settings.receive_dir / "dropped", news=[r | {"id": f"again{r['id']}"} for r in FIRE])
    batches.accept(shared.db, folder, scan(folder).signature, "round")
    ports = free_port(), free_port()
    with running([COMMAND, "serve", "--port", str(ports[0]), "--dagster-port", str(ports[1])], ports[0]):
        with shared.db.lock(EVENTS_LOCK):  # which keeps it in mid-step
            (victim,) = wait_for(aligning, 300)
            victim.kill()
            redis.kill()  # with all that it knew
            time.sleep(2)
            redis.start()
            wait_for(lambda: len(aligning()) == 2)
        wait_for(lambda: batches.find(shared.db, "dropped").state == "ingested")
        assert batches.find(shared.db, "dropped").launches == 1
    assert len({event for name, event in events_by_id(shared).items() if name.startswith("again")}) == 1
    assert "again" in shared.settings.wash_path.read_text()
    assert not audit(shared).damage
    (survivor,) = [one for one in workers if one is not victim]
    survivor.terminate()
    assert survivor.wait(30) == 0


@pytest.fixture
def send(shared, tmp_path):
    """Hands a worker the message for a batch's first step, as dagster-celery words it."""
    folder = write_batch(tmp_path / "b", news=FIRE)
    batches.accept(shared.db, folder, scan(folder).signature, "round")
    with open_instance(shared) as instance:
        tags = {"dagster/partition": sync_partitions(instance, shared.db)["b"]}
        run = instance.create_run_for_job(job_named(JOB), status=dg.DagsterRunStatus.STARTED, tags=tags)
        task = create_task(make_app({"config_source": broker.CELERY}), base=GuardedStep, home=shared, instance=instance)
        message = {"execute_step_args_packed": {"pipeline_run_id": run.run_id, "step_keys_to_execute": ["raw_backup"]}}

        def send(settings=shared.settings, starts=0):
            task.backend.client.set("task starts", starts)
            task.push_request(id="task", setting_stamps=broker.stamps(settings))
            with pytest.raises(UserError) as refusal:
                task(**message)
            assert batches.find(shared.db, "b").reason == str(refusal.value)
            return str(refusal.value)

        yield send


def test_a_worker_refuses_a_step_that_it_would_do_otherwise_or_that_kills_workers(send, make_home):
    assert "has another text_model" in send(make_home("other", text_model="another/model").settings)
    assert "4 workers died during raw_backup" in send(starts=4)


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
        runs.ingest(make_home("other", broker_url=url), [SAMPLE])
    assert "mistyped" not in str(caught.value)
