"""What the sensor asks for, tick by tick."""

import dagster as dg
import pytest

from eventalign.definitions import build_definitions, job_named
from eventalign.orchestration.launching import QUIET, open_resources
from preprocessing_assets import batches, sensor
from preprocessing_assets.batches import failures, sharing
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.sensor import JOB, SENSOR_TAG, batch_sensor, command_lock, end_stopped_runs
from preprocessing_assets.steps import ROUND_TAG
from tests.driving import write_batch
from tests.eventalign.newsroom import FLOOD

Status = dg.DagsterRunStatus


class Daemon:
    """Ticks the sensor, and stands in for the queue."""

    def __init__(self, home, instance):
        self.home, self.instance, self.job = home, instance, job_named(JOB)
        self.context = dg.build_sensor_context(instance=instance, definitions=build_definitions())

    def drop(self, *names, records=FLOOD, round_key="round"):
        for name in names:
            folder = write_batch(self.home.settings.receive_dir / name, news=records)
            batches.accept(self.home.db, folder, scan(folder).signature, round_key)

    def tick(self):
        """Each run that it asks for, as its first and last batch."""
        self.requests = batch_sensor.evaluate_tick(self.context).run_requests
        return ["-".join(v for k, v in request.tags.items() if "partition" in k) for request in self.requests]

    def leave(self, status):
        """Record the requested runs as if they had come this far."""
        for request in self.requests:
            self.instance.create_run_for_job(self.job, status=status, tags={**request.tags, **SENSOR_TAG})

    def execute(self):
        options = {"resources": open_resources(self.home), "raise_on_error": False}
        return [
            self.job.execute_in_process(QUIET, self.instance, tags=r.tags, **options).success for r in self.requests
        ]


@pytest.fixture
def daemon(home):
    with dg.DagsterInstance.ephemeral() as instance:
        yield Daemon(home, instance)


def test_it_is_on_and_ready_batches_share_a_run_up_to_the_limits(daemon, monkeypatch):
    assert batch_sensor.default_status == dg.DefaultSensorStatus.RUNNING
    monkeypatch.setattr(sharing, "MOST_BATCHES", 3)
    daemon.drop(*"abcde")
    daemon.drop("large", records=["x" * sharing.MOST_BYTES])
    daemon.drop("g")
    asked = []
    while run := daemon.tick():
        asked += run
        for row in batches.ready(daemon.home.db):
            if row.launches:
                batches.update(daemon.home.db, row.batch, state="ingested", seen=row.accepted)
    assert asked == ["a-c", "d-e", "large", "g"]


def test_a_tick_leaves_dagster_alone_until_something_is_written(daemon, monkeypatch):
    monkeypatch.setattr(sensor, "RECHECK_SECONDS", 10**12)
    assert daemon.tick() == []
    without_instance = dg.build_sensor_context(cursor=daemon.context.cursor)
    assert batch_sensor.evaluate_tick(without_instance).skip_message == "No batch is ready."
    daemon.drop("a")
    assert daemon.tick() == ["a"]


def test_what_arrives_during_a_run_waits_for_it(daemon):
    daemon.drop("a")
    assert daemon.tick() == ["a"]
    daemon.leave(Status.STARTED)
    daemon.drop("b")
    assert daemon.tick() == []


def test_the_neighbours_of_a_failed_batch_go_on_in_their_order(daemon, home):
    daemon.drop("a", "b")
    daemon.drop("bad", records=["{oops"])
    daemon.drop("d")
    assert (daemon.tick(), daemon.execute()) == (["a-d"], [False])
    daemon.drop("e")
    for run in "a-b", "d-e":
        assert (daemon.tick(), daemon.execute()) == ([run], [True])
    assert [row.batch for row in batches.in_state(home.db, "ingested")] == list("abde")
    assert daemon.tick() == []


def test_batches_whose_run_died_go_alone_and_are_given_up_in_the_end(daemon, home):
    daemon.drop("a", "b")
    asked = []
    for _ in range(9):
        asked.append(daemon.tick())
        daemon.leave(Status.FAILURE)
    assert asked == [["a-b"], *[["a"]] * 3, *[["b"]] * 3, [], []]
    assert batches.find(home.db, "b").reason == "Its run died 4 times."


def test_a_terminated_run_is_not_launched_again_until_it_is_retried(daemon, home):
    daemon.drop("a", "b")
    daemon.tick()
    daemon.leave(Status.CANCELED)
    assert daemon.tick() == []
    assert "terminated" in batches.find(home.db, "a").reason
    failures.request_retry(home.db, "b", "again")
    assert daemon.tick() == ["b"]


def test_a_command_keeps_its_batches_until_it_is_gone(daemon, home):
    with home.db.lock(command_lock("typed")):
        daemon.drop("a", round_key="typed")
        assert daemon.tick() == []
        tags = {ROUND_TAG: "typed", "dagster/partition": "a"}
        run = daemon.instance.create_run_for_job(daemon.job, status=Status.STARTED, tags=tags)
        assert daemon.tick() == []
    assert daemon.tick() == ["a"]
    assert daemon.instance.get_run_by_id(run.run_id).status == Status.FAILURE


def test_the_runs_of_a_stopped_server_are_closed_and_their_batches_named(daemon, home):
    daemon.drop("a", "b")
    daemon.tick()
    daemon.leave(Status.STARTED)
    batches.start_afresh(home.db, end_stopped_runs(daemon.instance, home.db))
    assert daemon.tick() == ["a-b"]
