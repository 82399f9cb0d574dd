"""Revisions, versions of a record, manifests, and the accounting."""

import hashlib
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import back_up, damaged_files
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.sources.mapping import map_batch, unaccounted_revisions
from resources.errors import UserError
from tests.driving import export, write_batch


def archive(home, folder):
    batch = batches.accept(home.db, folder, scan(folder).signature, "round")
    back_up(home.db, home.archive, batch)
    return batch


def deliver(home, folder):
    map_batch(home.db, home.archive, home.settings, archive(home, folder))
    assert unaccounted_revisions(home.db, folder.name) == []
    return [getattr(batches.revisions(home.db, folder.name)[-1], count) for count in batches.COUNTS]


def texts(home):
    return {row["original_id"]: row["tweet_topic"] for row in export(home, "sources")}


def news(**texts):
    return [{"id": id_, "text": text} for id_, text in texts.items()]


def test_a_revision_adds_and_updates_but_never_deletes(any_home, tmp_path):
    folder = write_batch(tmp_path / "b", news=[*news(a="one", b="two", c="three"), "{oops"], wiki=news(w="page"))
    assert deliver(any_home, folder) == [5, 4, 0, 0, 1]
    write_batch(folder, news=news(a="one", b="changed", d="four"))
    assert deliver(any_home, folder) == [3, 1, 1, 1, 0]
    assert texts(any_home) == {"a": "one", "b": "changed", "c": "three", "d": "four", "w": "page"}
    assert export(any_home, "rejects") == []
    first, second = (
        any_home.archive.open(f"{r.folder}/news-a/records.bcp") for r in batches.revisions(any_home.db, "b")
    )
    with first, second:
        assert b"{oops" in first.read()
        assert second.read() == (folder / "news-a/records.bcp").read_bytes()
    assert damaged_files(any_home.db, any_home.archive, "b") == []


def test_rows_that_wait_on_disk_are_stored_in_order_with_those_held_in_memory(home, tmp_path, monkeypatch):
    monkeypatch.setattr("preprocessing_assets.sources.mapping.CHUNK", 2)
    monkeypatch.setattr("preprocessing_assets.sources.spool.MAX_HELD_BYTES", 4000)
    records = [*news(a="one", b="two", c="three", d="four"), *news(a="five")]
    assert deliver(home, write_batch(tmp_path / "b", news=records)) == [5, 4, 1, 0, 0]
    assert texts(home) == {"a": "five", "b": "two", "c": "three", "d": "four"}


def test_ids_and_text_that_trouble_databases(any_home, tmp_path):
    records = news(aB7="one", Ab7="𠮷 🎉 '; DROP TABLE T_Source; --", long="word " * 40_000 + "end")
    deliver(any_home, write_batch(tmp_path / "b", news=records))
    assert texts(any_home) == {record["id"]: record["text"] for record in records}


VERSIONS = st.lists(
    st.lists(st.tuples(st.sampled_from("xyz"), st.integers(0, 3)), min_size=1, max_size=3), min_size=1, max_size=3
)


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck), database=None)
@given(deliveries=VERSIONS, chance=st.randoms())
def test_the_latest_version_wins_in_whatever_order_batches_are_mapped(home, tmp_path_factory, deliveries, chance):
    id_ = tmp_path_factory.mktemp("id").name
    names = []
    for versions in deliveries:
        records = [{"id": id_, "text": t} | ({"updated_at": f"2024-01-0{day}"} if day else {}) for t, day in versions]
        names.append(archive(home, write_batch(tmp_path_factory.mktemp("batch"), news=records)))
    for name in chance.sample(names, len(names)):
        map_batch(home.db, home.archive, home.settings, name)
        assert unaccounted_revisions(home.db, name) == []
    in_order = [version for versions in deliveries for version in versions]
    assert texts(home)[id_] == max(reversed(in_order), key=lambda version: version[1])[0]


def test_a_backfill_maps_again_from_the_archive_and_keeps_later_versions(make_home, tmp_path):
    home = make_home()
    folder = write_batch(
        tmp_path / "old", news=[{"id": "1", "text": "old"}, {"key": "k", "text": "no id"}, {"kopy": "hidden"}]
    )
    deliver(home, folder)
    deliver(home, write_batch(tmp_path / "new", news=news(**{"1": "new"})))
    (folder / "news-a/records.bcp").unlink()
    changed = make_home(fields={"news-*": {"id": ["key", "id"], "text": ["kopy", "text"]}})
    map_batch(home.db, home.archive, changed.settings, "old")
    assert sorted(texts(home).values()) == ["hidden", "new", "no id"]
    assert texts(home)["k"] == "no id"
    assert export(home, "rejects") == []


@pytest.mark.parametrize(("field", "wrong"), [("sha256", "0" * 64), ("records", 3), ("size", 1)])
def test_a_file_that_differs_from_the_manifest_puts_nothing_in_until_that_is_mended(home, tmp_path, field, wrong):
    folder = write_batch(tmp_path / "b", news=news(a="one", b="two"), wiki=news(w="page"))
    content = (folder / "news-a/records.bcp").read_bytes()
    entry = {"size": len(content), "sha256": hashlib.sha256(content).hexdigest().upper(), "records": 2}
    (folder / "manifest.json").write_text(json.dumps({"files": {"news-a/records.bcp": entry | {field: wrong}}}))
    assert deliver(home, folder) == [2, 1, 0, 0, 1]
    assert "manifest.json" in export(home, "rejects")[0]["reason"]
    (folder / "manifest.json").write_text(json.dumps({"files": [entry | {"path": ".\\news-a\\records.bcp"}]}), "utf-16")
    assert deliver(home, folder) == [2, 2, 0, 0, 0]
    assert export(home, "rejects") == []


@pytest.mark.parametrize(("declared", "stored"), [(1, 0), (2, 2), (3, 2)])
def test_a_manifest_need_not_count_a_row_of_totals(home, tmp_path, declared, stored):
    folder = write_batch(tmp_path / "b", news=news(a="one"))
    (folder / "news-a/a.csv").write_text("id,text,likes\n1,Pier shut,5\n2,Pier open,7\nTotal,,12\n")
    (folder / "manifest.json").write_text(json.dumps({"files": {"news-a/a.csv": {"records": declared}}}))
    assert deliver(home, folder) == [stored + 2, stored + 1, 0, 0, 1]


def test_a_broken_manifest_names_the_place(home, tmp_path):
    folder = write_batch(tmp_path / "b", news=news(a="one"))
    (folder / "manifest.json").write_text('{"files": {"a": {"size": "big"}}}')
    with pytest.raises(UserError, match=r"manifest\.json, files, a, size"):
        archive(home, folder)


def test_a_link_that_leads_out_is_refused_and_not_archived(home, tmp_path):
    outside = write_batch(tmp_path / "outside", news=news(s="secret")) / "news-a"
    folder = write_batch(tmp_path / "b", news=news(a="one"))
    (folder / "news-a/file.bcp").symlink_to(outside / "records.bcp")
    (folder / "news-b").symlink_to(outside)
    assert deliver(home, folder) == [3, 1, 0, 0, 2]
    assert not any(b"secret" in path.read_bytes() for path in home.settings.home.rglob("*.bcp"))


def test_the_private_parts_of_an_x_archive_are_not_archived(home, tmp_path):
    posts = 'window.YTD.tweets.part0 = [{"tweet": {"id_str": "%d", "full_text": "Ferry"}}]'
    kept = {"tweets.js": posts % 1, "older.js": posts % 2, "account.js": "window.YTD.account.part0 = []"}
    private = dict.fromkeys(("direct-messages.js", "contact.js", "direct_messages_media/9-a.jpg"), "secret")
    private["twitter_circle_tweet_media/8-a.jpg"] = "secret"
    for name, content in (kept | private).items():
        (path := tmp_path / "b/twitter/data" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    assert deliver(home, tmp_path / "b") == [2, 2, 0, 0, 0]
    assert {path.name for path in Path(home.archive.root).glob("b/*/**/*.*")} == kept.keys()


def test_an_empty_folder_has_no_usable_record(home, tmp_path):
    (tmp_path / "b").mkdir()
    with pytest.raises(UserError, match="no usable record"):
        map_batch(home.db, home.archive, home.settings, archive(home, tmp_path / "b"))
