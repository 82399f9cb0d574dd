"""Coverage keeps its figures apart, and only a whole snapshot is complete."""

import json

import pytest

from eventalign.maintenance.coverage import coverage
from eventalign.orchestration import runs
from tests.driving import take_in, write_batch
from tests.eventalign.maintenance.records import FLOOD, OTHERS

FILE = "news-a/records.bcp"


@pytest.fixture
def home(make_home):
    return make_home(timezone="Asia/Shanghai")


def declare(folder, mode, files):
    manifest = {"mode": mode, "files": {file: {"records": records} for file, records in files.items()}}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def test_records_sources_rejects_and_gaps_are_counted_apart(home, tmp_path):
    posts = [{"id": "1", "text": "undated"}, {"id": "2", "text": "", "in_reply_to_status_id_str": "1"}]
    folder = write_batch(tmp_path / "a", news=[*FLOOD, FLOOD[0], "{broken"], twitter=posts)
    take_in(home, declare(folder, "snapshot", {FILE: 4}))
    take_in(home, write_batch(tmp_path / "b", news=[FLOOD[0], OTHERS[1]]))
    found = coverage(home)
    # declared, read, rejects, sources, without time, without text
    assert [list(row.values())[:7] for row in found["source_type"] + found["batch"]] == [
        ["news", 4, 6, 1, 3, 0, 0],
        ["twitter", None, 2, 0, 2, 2, 1],
        ["a", 4, 6, 1, 4, 2, 1],
        ["b", None, 2, 0, 2, 0, 0],
    ]
    assert [list(row.values()) for row in found["day"]] == [
        [None, "twitter", 2, 2, 1],
        ["2022-07-02", "news", 1, 1, 0],
        ["2024-03-05", "news", 3, 2, 0],
    ]


@pytest.mark.parametrize(
    ("mode", "files", "more", "verdict"),
    [
        ("snapshot", {FILE: 2}, {}, "complete"),
        ("increment", {FILE: 2}, {}, "increment"),
        (None, {FILE: 2}, {}, "undeclared"),
        ("snapshot", {FILE: 2, "news-a/never-came.bcp": 5}, {}, "incomplete"),
        ("snapshot", {FILE: 2}, {"website": OTHERS}, "incomplete"),
        ("snapshot", {FILE: 2, "website-a/records.bcp": 3}, {"website": OTHERS}, "incomplete"),
        ("snapshot", {FILE: 2, "website-a/records.bcp": 1}, {"website": ["{broken"]}, "incomplete"),
    ],
)
def test_only_a_whole_snapshot_is_complete(home, tmp_path, mode, files, more, verdict):
    take_in(home, declare(write_batch(tmp_path / "a", news=FLOOD, **more), mode, files))
    found = coverage(home)
    assert found["batch"][0]["coverage"] == found["source_type"][0]["coverage"] == verdict


def test_totals_and_titles_are_no_lost_records(home, tmp_path):
    table, totals, title = "id,text,likes\n1,Pier shut,5\n2,Pier open,7\n", "Total,,12\n", "Piers,March,final\n"
    batches = {
        "totals": ("snapshot", table + totals, 2, "complete"),
        "counted-totals": ("snapshot", table + totals, 3, "complete"),
        "increment": ("increment", table + totals, 2, "increment"),
        "title": ("snapshot", title + table + totals, 2, "complete"),
        "record-above-header": ("snapshot", "3,Pier sold,1\n" + table, 3, "incomplete"),
        "broken-row": ("snapshot", table + "3,Pier,sold,today,1\n" + totals, 3, "incomplete"),
    }
    for name, (mode, content, declared, _) in batches.items():
        (tmp_path / name / "news").mkdir(parents=True)
        (tmp_path / name / "news/a.csv").write_text(content)
        take_in(home, declare(tmp_path / name, mode, {"news/a.csv": declared}))
    found = coverage(home, ["batch"])["batch"]
    assert {row["batch"]: row["coverage"] for row in found} == {name: case[-1] for name, case in batches.items()}
    assert all(row["rejects"] for row in found)


def test_an_increment_after_a_snapshot_is_not_complete(home, tmp_path):
    take_in(home, declare(write_batch(tmp_path / "a", news=FLOOD), "snapshot", {FILE: 2}))
    take_in(home, declare(write_batch(tmp_path / "a", news=OTHERS), "increment", {FILE: 2}))
    (batch,) = coverage(home)["batch"]
    assert (batch["declared"], batch["read"], batch["coverage"]) == (4, 4, "increment")


def test_failed_attempts_are_on_record(home, tmp_path):
    runs.ingest(home, [write_batch(tmp_path / "bad", news=["{broken"])])
    found = coverage(home)
    assert [(row["batch"], row["outcome"]) for row in found["attempt"]] == [("bad", "failed")]
    assert (found["batch"][0]["rejects"], found["batch"][0]["coverage"]) == (1, "incomplete")
