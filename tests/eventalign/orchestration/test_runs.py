"""The Dagster job, from a folder to bindings."""

import json
from unittest.mock import Mock

import dagster as dg
import pytest
import sqlalchemy as sa
from PIL import Image

from eventalign.definitions import job_named
from eventalign.exports import TABLES
from eventalign.maintenance.removal import remove
from eventalign.orchestration import runs
from eventalign.orchestration.instance import open_instance
from eventalign.orchestration.launching import QUIET, open_resources
from preprocessing_assets import batches
from preprocessing_assets.batches.partitions import batch_name, possible_keys
from preprocessing_assets.sensor import JOB
from preprocessing_assets.sources import documents
from resources.errors import UnavailableError, UserError
from resources.mysql.schema import T_Attempt, T_Bind_Change, T_Event_Change, T_Round
from tests.driving import SAMPLE, events_by_id, export, only, retry_at_once, take_in, write_batch
from tests.eventalign.newsroom import FIRE, FLOOD, STRIKE
from tests.resources.workers import faults

NEWS = [{"id": "1", "title": "Dam gates opened at Orra"}, {"id": "2", "title": "Choir wins a national prize"}]


def everything(home):
    logs = [home.db.all(sa.select(table)) for table in (T_Bind_Change, T_Event_Change, T_Round)]
    return [export(home, table) for table in TABLES], logs, home.settings.wash_path.read_bytes()


def test_the_sample_goes_through_and_a_backfill_changes_nothing(any_home):
    with runs.open_round(any_home) as first:
        assert only(first.ingest([SAMPLE])).failure is None
        checks = first.instance.get_records_for_run(
            first.instance.get_runs()[0].run_id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION
        )
        assert len(checks.records) == 4
    sources, bindings = export(any_home, "sources"), export(any_home, "bindings")
    assert {row["source_type"] for row in sources} == {"twitter", "facebook", "news", "website", "wiki", "document"}
    assert len(sources) == len(bindings) == len(json.loads(any_home.settings.wash_path.read_bytes())) == 262
    assert [(row["file"], row["line"]) for row in export(any_home, "rejects")] == [("twitter-stream/tweets.bcp", 85)]
    status = json.loads((any_home.settings.home / "folder_status.json").read_bytes())["sample"]
    assert (status["state"], status["read"], status["new"], status["rejects"]) == ("ingested", 263, 262, 1)

    before = everything(any_home)
    with runs.open_round(any_home) as second:
        assert only(second.backfill(["sample"])) == runs.Outcome("sample", None, [])
        assert only(second.ingest([SAMPLE])) == runs.Outcome("sample", None, [])
    assert everything(any_home) == before


def test_dagster_starts_only_the_daemons_that_have_work(home):
    with open_instance(home) as instance:
        assert set(instance.get_required_daemon_types()) == {
            "SENSOR",
            "SCHEDULER",
            "BACKFILL",
            "QUEUED_RUN_COORDINATOR",
        }


def test_no_text_of_a_source_enters_dagsters_history(home, tmp_path):
    secret = {"id": "zanzibar-1", "title": "Zanzibar dam bursts", "text": "Zanzibar flooded.", "author": "Zanzibar"}
    broken = '{"text": "Zanzibar'
    good, bad = write_batch(tmp_path / "good", news=[secret, broken]), write_batch(tmp_path / "bad", news=[broken])
    with runs.open_round(home) as this_round:
        assert only(this_round.ingest([good])).failure is None
        assert "broken or cut-off JSON" in only(this_round.ingest([bad])).failure
        [source] = export(home, "sources")
    history = b"".join(path.read_bytes() for path in (home.settings.home / "dagster").rglob("*.db*")).lower()
    assert source["source_id"].encode() in history
    assert history.count(b"zanzibar") == 0


def test_a_run_asks_for_a_missing_image_model_once(make_home, tmp_path, caplog):
    folder = write_batch(tmp_path / "b", news=[NEWS[0] | {"image": "a.png"}])
    Image.effect_mandelbrot((300, 200), (-2, -1, 1, 1), 50).save(folder / "news-a/a.png")
    assert runs.ingest(make_home(image_model=str(tmp_path / "absent")), [folder])[0].failure is None
    assert caplog.text.count("Pictures wait for a backfill") == 1


def test_a_failed_batch_blocks_no_other_and_can_be_mended(home, tmp_path):
    bad, good = write_batch(tmp_path / "bad", news=["{oops"]), write_batch(tmp_path / "good", news=NEWS)
    failed, passed = runs.ingest(home, [bad, good])
    assert "no usable record" in failed.failure
    assert passed.failure is None
    assert [row["line"] for row in export(home, "rejects")] == [1]

    write_batch(bad, news=[{"id": "3", "title": "Mended at last"}])
    assert runs.ingest(home, [bad])[0].failure is None
    assert export(home, "rejects") == []
    assert [row.outcome for row in home.db.all(sa.select(T_Attempt))] == ["failed", "ingested", "ingested"]


def test_a_transient_failure_is_tried_three_more_times_and_then_retried_by_hand(home, tmp_path, monkeypatch):
    calls = []

    def refuse(*args):
        calls.append(args)
        raise UnavailableError("Milvus is away.")

    with runs.open_round(home) as this_round:
        with monkeypatch.context() as patch:
            patch.setattr(home.vectors, "upsert", refuse)
            retry_at_once(patch.setattr)
            assert only(this_round.ingest([write_batch(tmp_path / "b", news=NEWS)])).failure == "Milvus is away."
        assert len(calls) == 4
        assert only(this_round.retry(["b"])).failure is None
    assert len(json.loads(home.settings.wash_path.read_bytes())) == 2


def test_a_damaged_archive_fails_the_backfill(home, tmp_path):
    with runs.open_round(home) as this_round:
        only(this_round.ingest([write_batch(tmp_path / "b", news=NEWS)]))
        next((home.settings.home / "resource_target").rglob("records.bcp")).write_text("other")
        assert "damaged" in only(this_round.backfill(["b"])).failure
    assert len(export(home, "sources")) == 2


@pytest.mark.parametrize("name", ["a|b,[c]", "wait...", "100%25", "tab\there", "新闻 1"])
def test_any_folder_name_makes_a_partition(home, name):
    batches.update(home.db, name, state="stable")
    for key in possible_keys(name):
        assert dg.StaticPartitionsDefinition([key]).get_partition_keys() == [key]
        assert batch_name(home.db, key) == name


def test_a_command_that_finished_opens_a_new_round_next_time(make_home, tmp_path):
    folder = write_batch(tmp_path / "b", news=[NEWS[0], NEWS[1] | {"note": "It sang in Welsh."}])
    runs.ingest(home := make_home(), [folder])
    home.vectors.close()
    runs.ingest(make_home(fields={"news": {"text": ["note"]}}), [folder])
    assert [item["original_id"] for item in json.loads(home.settings.wash_path.read_bytes())] == ["2"]


def test_a_bug_in_a_worker_fails_the_batch_and_is_not_blamed_on_the_file(home, tmp_path, monkeypatch):
    (tmp_path / "b/documents").mkdir(parents=True)
    (tmp_path / "b/documents/note.txt").write_text("The dam gates were opened.")
    with runs.open_round(home) as this_round:
        with monkeypatch.context() as patch:
            patch.setitem(documents._TEXT_READERS, ".txt", faults.misspelt)
            failure = only(this_round.ingest([tmp_path / "b"])).failure
        assert failure.startswith("eventalign itself failed on note.txt (AttributeError: ")
        assert export(home, "rejects") == []
        assert "in misspelt" in str(this_round.instance.all_logs(this_round.instance.get_runs()[0].run_id))
        assert only(this_round.retry(["b"])).failure is None
    assert len(export(home, "sources")) == 1


def materialised(instance, asset):
    return instance.get_materialized_partitions(dg.AssetKey(asset))


def test_small_batches_share_a_run_and_give_the_events_of_one_run_each(make_home, tmp_path):
    parts = [FLOOD[:2], FIRE[:1] + STRIKE, FLOOD[2:], FIRE[1:]]
    folders = [write_batch(tmp_path / f"b{number}", news=part) for number, part in enumerate(parts)]
    together, apart = make_home(), make_home("apart")
    with runs.open_round(together) as this_round:
        assert [outcome.failure for outcome in this_round.ingest(folders)] == [None] * 4
        assert len(this_round.instance.get_runs()) == 1
        records = this_round.instance.fetch_materializations(dg.AssetKey("t_source"), 10).records
        assert {r.partition_key: r.asset_materialization.metadata["new"].value for r in records} == {
            folder.name: len(part) for folder, part in zip(folders, parts, strict=True)
        }
    for folder in folders:
        take_in(apart, folder)
    assert [export(together, table) for table in TABLES] == [export(apart, table) for table in TABLES]


def test_a_source_that_a_later_batch_of_its_run_rewrites_ends_with_that_batchs_event(home, tmp_path):
    rewritten = FIRE[0] | {"id": (name := "18000000000000017")}
    parts = [[*FLOOD[1:], FLOOD[0] | {"id": name}], [rewritten, *FIRE[1:]]]
    runs.ingest(home, [write_batch(tmp_path / f"b{number}", news=part) for number, part in enumerate(parts)])
    events = events_by_id(home)
    assert events[name] == events[FIRE[1]["id"]] != events[FLOOD[1]["id"]]


def test_each_batch_of_a_shared_run_keeps_its_own_partition_and_failure(home, tmp_path):
    records = {"a": FLOOD, "bad": ["{oops"], "c": FIRE, "d": STRIKE}
    folders = [write_batch(tmp_path / name, news=rows) for name, rows in records.items()]
    with runs.open_round(home) as this_round:
        outcomes = list(this_round.ingest(folders))
        assert materialised(this_round.instance, "raw_backup") == set(records)
        for asset in ("t_source", "bindings"):
            assert materialised(this_round.instance, asset) == {"a", "c", "d"}
    assert [(outcome.batch, bool(outcome.failure)) for outcome in outcomes] == [(n, n == "bad") for n in records]
    assert [batches.find(home.db, name).state for name in records] == ["ingested", "failed", "ingested", "ingested"]
    assert len(json.loads(home.settings.wash_path.read_bytes())) == len(FLOOD + FIRE + STRIKE)


def test_two_folders_of_one_name_are_two_revisions(home, tmp_path):
    folders = [write_batch(tmp_path / day / "b", news=rows) for day, rows in (("mon", FLOOD), ("tue", FIRE))]
    assert [outcome.revisions for outcome in runs.ingest(home, folders)] == [[1], [2]]
    assert len(export(home, "bindings")) == len(FLOOD + FIRE)


def test_a_purge_leaves_the_batches_that_shared_its_run_materialised(home, tmp_path):
    gone = write_batch(tmp_path / "gone", news=FIRE)
    (gone / "news-a/records.bcp").rename(gone / "news-a/zanzibar.bcp")
    runs.ingest(home, [write_batch(tmp_path / "a", news=FLOOD), gone, write_batch(tmp_path / "c", news=STRIKE)])
    with open_instance(home) as instance:
        as_from_the_ui = {"dagster/asset_partition_range_start": "a", "dagster/asset_partition_range_end": "gone"}
        job_named(JOB).execute_in_process(QUIET, instance, tags=as_from_the_ui, resources=open_resources(home))
        next((home.settings.home / "resource_target").rglob("zanzibar.bcp")).write_text("rotten")
        audit = job_named("audit").execute_in_process(QUIET, instance, raise_on_error=False)
        assert "zanzibar.bcp" in audit.get_step_failure_events()[0].step_failure_data.error.message
    remove(home, "gone", purge=True)
    assert not any(b"zanzibar" in path.read_bytes() for path in (home.settings.home / "dagster").rglob("*.db*"))
    with open_instance(home) as instance:
        assert materialised(instance, "bindings") == {"a", "c"}


@pytest.mark.parametrize("struck", ["preprocessing_assets.assets.back_up", "preprocessing_assets.batches.write_status"])
def test_an_interrupt_is_never_retried(home, tmp_path, monkeypatch, struck):
    calls = []

    def interrupt_once(*_):
        calls.append(1)
        if len(calls) == 1:
            raise dg.DagsterExecutionInterruptedError

    monkeypatch.setattr(struck, interrupt_once)
    retry_at_once(monkeypatch.setattr)
    with pytest.raises(KeyboardInterrupt):
        runs.ingest(home, [write_batch(tmp_path / "b", news=NEWS)])
    assert (len(calls), export(home, "sources")) == (1, [])


def states(home):
    return {batch: entry["state"] for batch, entry in batches.status(home.db, home.settings).items()}


@pytest.mark.parametrize("step", ["eventalign.papers.assets.is_mapped", "alignment_assets.assets.is_represented"])
def test_a_failure_in_a_side_step_or_the_last_stays_and_leaves_the_others_whole(home, tmp_path, monkeypatch, step):
    monkeypatch.setattr(step, lambda _, batch: 1 / (batch != "b"))
    folders = [write_batch(tmp_path / name, news=rows) for name, rows in zip("abc", (FLOOD, FIRE, STRIKE), strict=True)]
    with runs.open_round(home) as this_round:
        assert [bool(outcome.failure) for outcome in this_round.ingest(folders)] == [False, True, False]
        assert all(materialised(this_round.instance, asset) >= {"a", "c"} for asset in ("catalogue", "bindings"))
    assert states(home) == {"a": "ingested", "b": "failed", "c": "ingested"}


def test_a_retry_that_is_refused_changes_nothing_and_one_that_is_interrupted_goes_on(home, tmp_path, monkeypatch):
    def retry(*names):
        with runs.open_round(home, "retry", names) as this_round:
            return list(this_round.retry(names))

    for name, rows in {"a": FLOOD, "b": FIRE}.items():
        take_in(home, write_batch(tmp_path / name, news=rows))
    batches.end_attempt(home.db, "a", "failed", "Milvus was away.")
    with pytest.raises(UserError, match="b has not failed"):
        retry("a", "b")
    assert states(home)["a"] == "failed"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("preprocessing_assets.assets.back_up", Mock(side_effect=KeyboardInterrupt))
        retry()
    assert [(outcome.batch, outcome.failure) for outcome in retry()] == [("a", None)]
    assert retry() == []


def test_terminate_ends_a_commands_run_for_good(home, tmp_path, monkeypatch):
    with runs.open_round(home) as this_round:
        instance = this_round.instance

        def terminate(*_):
            instance.report_run_canceling(instance.get_runs()[0])

        monkeypatch.setattr("preprocessing_assets.assets.unaccounted_revisions", terminate)
        with pytest.raises(KeyboardInterrupt):
            only(this_round.ingest([write_batch(tmp_path / "b", news=NEWS)]))
        assert instance.get_runs()[0].status == dg.DagsterRunStatus.CANCELED
    assert "terminated" in batches.find(home.db, "b").reason
