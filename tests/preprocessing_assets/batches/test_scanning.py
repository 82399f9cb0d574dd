"""When a batch counts as complete, and what the sensor asks for."""

import json
import os
import shutil

import pytest

from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import StillChangingError, archived_files, back_up
from preprocessing_assets.batches.scanning import scan, watch
from resources.errors import UserError
from resources.mysql.schema import T_Revision
from tests.driving import take_in, write_batch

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
