"""When a batch counts as complete, and what the sensor asks for."""

import json
import os
import shutil
from datetime import timedelta

import pytest

from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import StillChangingError, archived_files, back_up
from preprocessing_assets.batches.failures import dismiss, request_retry
from preprocessing_assets.batches.manifest import read_manifest
from preprocessing_assets.batches.scanning import scan, watch
from preprocessing_assets.batches.staging import Placement, record_origins, staged
from preprocessing_assets.sources.mapping import map_batch
from resources.errors import UserError
from resources.mysql.columns import now
from resources.mysql.schema import T_Revision
from tests.driving import export, take_in, write_batch

NEWS = [{"id": "1", "title": "Dam gates opened"}]


@pytest.fixture
def home(make_home):
    return make_home(scan_seconds=0)


def scans(home, count=3):
    return [watch(home.db, home.settings, "round") for _ in range(count)]


def test_a_batch_is_stable_once_two_scans_find_it_unchanged(home):
    folder = write_batch(home.settings.receive_dir / "b", news=NEWS)
    assert scans(home, 2) == [[], []]
    write_batch(folder, news=NEWS * 2)
    assert scans(home, 4) == [[], [], ["b"], []]


def test_scans_count_only_when_far_enough_apart(make_home):
    home = make_home()
    write_batch(home.settings.receive_dir / "b", news=NEWS)
    assert scans(home, 5) == [[]] * 5


def test_empty_unfinished_and_loose_things_are_reported_and_wait(home):
    receive = home.settings.receive_dir
    (receive / "empty").mkdir()
    (write_batch(receive / "partial", news=NEWS) / "more.PART").touch()
    (receive / "loose.bcp").touch()
    (receive / "link").symlink_to(receive / "partial")
    assert scans(home, 4) == [[]] * 4
    status = json.loads((home.settings.home / "folder_status.json").read_bytes())
    assert {name: entry["state"] for name, entry in status.items()} == {
        "empty": "watching",
        "partial": "watching",
        "loose.bcp": "ignored",
        "link": "ignored",
    }
    assert status["partial"]["reason"] == "more.PART is unfinished"
    shutil.rmtree(receive / "partial")
    scans(home, 1)
    assert "partial" not in batches.status(home.db, home.settings)


def test_a_manifest_makes_a_batch_stable_as_soon_as_the_sizes_match(home):
    folder = write_batch(home.settings.receive_dir / "b", news=NEWS)
    size = (folder / "news-a/records.bcp").stat().st_size
    (folder / "manifest.json").write_text(json.dumps({"files": [{"path": "news-a/records.bcp", "size": 2 * size}]}))
    assert scans(home, 4) == [[]] * 4
    write_batch(folder, news=NEWS * 2)
    assert scans(home, 1) == [["b"]]


def test_an_ingested_batch_is_skipped_until_a_file_changes_even_an_old_one(home):
    folder = write_batch(home.settings.receive_dir / "b", news=NEWS)
    take_in(home, folder)
    assert scans(home) == [[]] * 3
    os.utime(write_batch(folder, wiki=NEWS) / "wiki-a/records.bcp", (0, 0))
    assert scans(home) == [[], [], ["b"]]


def test_an_idle_scan_goes_through_no_history_but_misses_no_change(home, monkeypatch):
    folder = archive(home, write_batch(home.settings.receive_dir / "b", news=NEWS))
    scans(home, 2)
    with monkeypatch.context() as patch:
        for function in "status", "is_batch":
            patch.setattr(batches, function, None)
        assert scans(home) == [[]] * 3
    (status := home.settings.home / "folder_status.json").unlink()
    scans(home, 1)
    assert json.loads(status.read_bytes())["b"]["state"] == "ingested"
    write_batch(folder, news=NEWS * 2)
    write_batch(folder.with_name("c"), news=NEWS)
    assert scans(home) == [[], [], ["b", "c"]]


def test_a_batch_that_was_moved_away_during_a_scan_is_found_once_it_is_back(home, tmp_path, monkeypatch):
    folder, is_batch = write_batch(home.settings.receive_dir / "b", news=NEWS), batches.is_batch

    def after_moving(path):
        if folder.exists():
            folder.rename(tmp_path / "b")
        return is_batch(path)

    with monkeypatch.context() as patch:
        patch.setattr(batches, "is_batch", after_moving)
        assert scans(home, 1) == [[]]
    (tmp_path / "b").rename(folder)
    assert scans(home) == [[], [], ["b"]]


def test_a_batch_that_changes_after_it_was_found_stable_is_not_archived(home):
    folder = write_batch(home.settings.receive_dir / "b", news=NEWS)
    scans(home)
    write_batch(folder, news=NEWS * 2)
    with pytest.raises(StillChangingError):
        back_up(home.db, home.archive, "b")
    assert not home.archive.exists("b")


def archive(home, folder):
    """An ingested batch, as far as scanning can tell."""
    batch = batches.accept(home.db, folder, scan(folder).signature, "round")
    back_up(home.db, home.archive, batch)
    with home.db.write() as connection:
        connection.execute(T_Revision.update().values(aligned=True))
    batches.end_attempt(home.db, batch, "ingested")
    return folder


@pytest.mark.parametrize("in_steps", [False, True])
def test_a_batch_whose_folder_is_tidied_stays_ingested_and_its_name_can_be_reused(home, in_steps):
    folder = archive(home, write_batch(home.settings.receive_dir / "b", news=NEWS, wiki=NEWS))
    shutil.rmtree(folder / "wiki-a")
    scans(home, int(in_steps))
    shutil.rmtree(folder / "news-a")
    assert scans(home) == [[]] * 3
    assert batches.find(home.db, "b").state == "ingested"
    write_batch(folder, news=NEWS * 2)
    assert scans(home) == [[], [], ["b"]]


def test_a_revision_whose_folder_goes_before_it_is_copied_leaves_the_batch_as_it_was(home):
    folder = archive(home, write_batch(home.settings.receive_dir / "b", news=NEWS))
    write_batch(folder, wiki=NEWS)
    assert scans(home)[-1] == ["b"]
    away = folder.rename(home.settings.home / "away")
    with pytest.raises(StillChangingError):
        back_up(home.db, home.archive, "b")
    batches.end_attempt(home.db, "b", "watching")
    scans(home, 1)
    assert (batches.find(home.db, "b").state, back_up(home.db, home.archive, "b")) == ("ingested", 0)
    away.rename(folder)
    assert scans(home) == [[], [], ["b"]]


@pytest.mark.parametrize("scans_before", [1, 3])
def test_a_mended_batch_is_taken_though_another_passes_over_its_bad_revision(home, tmp_path, scans_before):
    folder = write_batch(home.settings.receive_dir / "b", news=["{broken"])
    with pytest.raises(UserError, match="no usable record"):
        take_in(home, folder)
    batches.end_attempt(home.db, "b", "failed", "It has no usable record.")
    write_batch(folder, news=NEWS)
    scans(home, scans_before)
    take_in(home, write_batch(tmp_path / "other", wiki=NEWS))
    scans(home)
    assert batches.find(home.db, "b").state == "stable"


def test_a_failed_backfill_does_not_hide_a_change_that_is_being_watched(home):
    folder = archive(home, write_batch(home.settings.receive_dir / "b", news=NEWS))
    write_batch(folder, wiki=NEWS)
    scans(home, 1)
    batches.end_attempt(home.db, "b", "failed", "Milvus failed.")
    assert scans(home, 2) == [[], ["b"]]


def promise(folder, *names):
    files = {name: {"size": (folder / name).stat().st_size} for name in names}
    (folder / "manifest.json").write_text(json.dumps({"files": files}))


def test_an_old_manifest_does_not_vouch_for_a_file_that_is_added_later(home):
    folder = write_batch(home.settings.receive_dir / "b", news=NEWS)
    promise(folder, "news-a/records.bcp")
    archive(home, folder)
    write_batch(folder, wiki=NEWS)
    assert scans(home, 1) == [[]]
    promise(folder, "news-a/records.bcp", "wiki-a/records.bcp")
    assert scans(home, 1) == [["b"]]


def test_a_manifest_may_list_itself_and_clutter(home):
    folder = write_batch(home.settings.receive_dir / "b", news=NEWS)
    (folder / "news-a/.DS_Store").touch()
    (folder / "manifest.json").touch()
    promise(folder, "news-a/records.bcp", "news-a/.DS_Store", "manifest.json")
    assert scans(home, 1) == [["b"]]
    back_up(home.db, home.archive, "b")
    assert [file.fault for file in archived_files(home.db, "b")] == [None, None]


def read(home, folder):
    """Archive and map the folder as it is now. Returns the batch's counts, and the files of its rejects."""
    batch = batches.accept(home.db, folder, scan(folder).signature, "round")
    back_up(home.db, home.archive, batch)
    map_batch(home.db, home.archive, home.settings, batch)
    batches.end_attempt(home.db, batch, "ingested")
    status = batches.status(home.db, home.settings)[batch]
    return status["read"], status["rejects"], [reject["file"] for reject in export(home, "rejects")]


def test_rejects_and_their_count_follow_the_latest_revision(home):
    bad = {"wiki": ["{cut", "{short"]}
    folder = write_batch(home.settings.receive_dir / "b", news=NEWS, **bad)
    assert read(home, folder) == (3, 2, ["wiki-a/records.bcp"] * 2)
    shutil.rmtree(folder / "wiki-a")
    assert read(home, folder) == (1, 0, [])
    with home.db.write() as connection:  # as after an upgrade of the readers
        connection.execute(T_Revision.update().values(mapped="older"))
    assert read(home, folder) == (1, 0, [])
    assert read(home, write_batch(folder, **bad)) == (3, 2, ["wiki-a/records.bcp"] * 2)
    assert read(home, write_batch(folder, wiki=NEWS)) == (2, 0, [])


def test_a_listed_file_that_never_comes_is_one_reject_after_the_wait(home):
    folder = write_batch(home.settings.receive_dir / "b", news=NEWS, wiki=NEWS, website=NEWS)
    promise(folder, "news-a/records.bcp", "wiki-a/records.bcp", "website-a/records.bcp")
    shutil.rmtree(folder / "wiki-a")
    assert scans(home, 4) == [[]] * 4
    assert "after 30 minutes with no change" in batches.find(home.db, "b").reason
    batches.update(home.db, "b", seen_at=now() - timedelta(minutes=31))
    assert scans(home, 1) == [["b"]]
    assert read(home, folder) == (3, 1, ["wiki-a/records.bcp"])
    shutil.rmtree(folder / "website-a")  # it came, so it is not missing
    assert read(home, write_batch(folder, wiki=NEWS)) == (3, 0, [])


def fail(home, folder):
    batches.begin_attempt(home.db, folder.name)
    with pytest.raises(UserError, match="no usable record"):
        read(home, folder)
    batches.end_attempt(home.db, folder.name, "failed", "It has no usable record.")


def retried(home, batch):
    """The titles that a retry reads."""
    request_retry(home.db, batch, "again")
    back_up(home.db, home.archive, batch)
    map_batch(home.db, home.archive, home.settings, batch)
    return [source["title"] for source in export(home, "sources")]


@pytest.mark.parametrize("scans_before", [0, 1, 3])
def test_a_retry_reads_the_mended_files_whether_or_not_the_sensor_saw_them(home, scans_before):
    fail(home, folder := write_batch(home.settings.receive_dir / "b", news=["{broken"]))
    write_batch(folder, news=NEWS)
    scans(home, scans_before)
    assert retried(home, "b") == ["Dam gates opened"]


def test_a_retry_reads_a_lone_file_once_it_is_mended(home, tmp_path):
    (file := tmp_path / "day.jsonl").write_text("{broken")
    with staged(placements := [Placement(file, "news")]) as folders:
        fail(home, folders[0])
        record_origins(home.db, placements, folders)
    file.write_text(json.dumps(NEWS[0]))
    assert retried(home, "day.jsonl") == ["Dam gates opened"]


def test_a_dismissed_batch_comes_back_when_its_files_change(home):
    fail(home, folder := write_batch(home.settings.receive_dir / "b", news=["{broken"]))
    dismiss(home.db, "b")
    assert scans(home) == [[]] * 3 and batches.status(home.db, home.settings)["b"]["state"] == "dismissed"
    fail(home, write_batch(folder, news=["{still broken"]))
    assert batches.status(home.db, home.settings)["b"]["state"] == "failed"


@pytest.mark.parametrize(("typed", "mode"), [(" Snapshot ", "snapshot"), ("", None)])
def test_a_manifest_s_mode_is_read_as_people_type_it(tmp_path, typed, mode):
    (tmp_path / "manifest.json").write_text(json.dumps({"mode": typed, "files": []}))
    assert read_manifest(tmp_path).mode == mode
