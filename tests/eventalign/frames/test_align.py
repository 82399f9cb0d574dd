import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import eventalign
from eventalign.frames.rows import ADDED

ADDED = list(ADDED)
FERRY = "A ferry capsized off Cebu in the Philippines on Tuesday, killing 12 passengers."
MILL = "Firefighters contained a blaze at a paper mill in Tampere, Finland, on Wednesday."
VOTE = "Parliament in Lisbon passed the housing bill after a night of debate."


@pytest.mark.parametrize("briefs", [False, True])
def test_it_finds_what_an_ingest_finds(records, ingested, briefs):
    home, stored = ingested
    with pytest.warns(eventalign.RowWarning) as warned:
        aligned = eventalign.align(records, source_type="folder", briefs=briefs)
    if briefs:
        aligned, found = aligned
        pd.testing.assert_frame_equal(found, home.briefs())
        assert aligned["source_id"].equals(stored["source_id"])
    pd.testing.assert_frame_equal(aligned[ADDED], stored[ADDED])
    reasons = set(aligned["reason"].str.partition(":")[0])
    assert {"matched", "founded", "inherited", "chatter", "rejected"} <= reasons
    assert aligned["story_id"].notna().any()
    assert aligned["event_id"].iloc[-4] == aligned["event_id"].iloc[0]
    assert f"Row {len(records) - 2}: no text" in str(warned[0].message)
    assert warned[0].filename == __file__


def test_many_blocks_and_shared_ids_give_what_an_ingest_gives(records, tmp_path, monkeypatch):
    for module in ("alignment_assets.events.revisions", "eventalign.frames.aligning", "eventalign.frames.in_memory"):
        monkeypatch.setattr(f"{module}.BLOCK", 100)
    monkeypatch.setattr("alignment_assets.events.recall.SMALL_HOME", 0)  # so that later blocks search for their past
    monkeypatch.setattr("alignment_assets.events.recall.RECENT_SOURCES", 5)
    numbered = [{"id": 1, "text": text, "folder": "news"} for text in (FERRY, MILL, f"{MILL} Nobody was hurt.")]
    rows = [*records[:-3], *numbered]
    with eventalign.open(tmp_path / "blocks") as home:
        aligned, stored = eventalign.align(rows, source_type="folder"), home.ingest(rows, source_type="folder")
    pd.testing.assert_frame_equal(aligned[ADDED], stored[ADDED])
    ferry, mill, edited = stored["source_id"][-3:]
    assert ferry != mill == edited


def test_frames_that_both_count_from_one_keep_their_rows_apart():
    first, second = pd.DataFrame({"id": [1, 2], "text": [FERRY, MILL]}), pd.DataFrame({"id": [1], "text": [VOTE]})
    aligned = eventalign.align(pd.concat([first, second]))
    assert aligned.index.tolist() == [0, 1, 0]
    assert aligned["event_id"].nunique() == 3


def test_the_callers_frame_and_columns_stay():
    index = pd.MultiIndex.from_tuples([("a", 1), ("a", 1)])
    frame = pd.DataFrame({"body": [FERRY, MILL], "score": [41, 7]}, index=index)
    before = frame.copy()
    with pytest.warns(UserWarning, match="'score' is kept"):
        aligned = eventalign.align(frame)
        pd.testing.assert_frame_equal(eventalign.align(aligned), aligned)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(aligned[["body", "score"]], before)
    assert aligned["score_aligned"].tolist() == [1, 1]


@pytest.mark.parametrize("empty", [[], pd.DataFrame(), pd.DataFrame({"text": []})])
def test_no_rows_give_no_rows(empty):
    aligned = eventalign.align(empty)
    assert aligned.empty and list(aligned.columns[-5:]) == ADDED


def test_rows_with_no_event_give_no_briefs():
    chatter = ["@ann lol good morning"]
    assert eventalign.align(chatter)["event_id"].isna().all()
    assert eventalign.align(chatter, briefs=True)[1].empty
    assert "title" in eventalign.align([], briefs=True)[1]


def test_the_callers_collector_is_put_back_and_flushes_its_open_file_at_exit(tmp_path):
    script = """
import gc
from resources.process import as_a_library
thresholds = gc.get_threshold()
class Report: pass
report = Report()
report.itself, report.write = report, open("report.txt", "w").write
with as_a_library():
    report.write("kept")
assert gc.get_threshold() == thresholds
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "report.txt").read_text() == "kept"


def test_a_script_with_no_main_guard_uses_workers_and_writes_nothing(tmp_path):
    script = f"""
import sys
import eventalign
assert not {{"pandas", "numpy", "sqlalchemy"}} & sys.modules.keys()
import eventalign.frames.aligning
eventalign.frames.aligning.MIN_SOURCES_FOR_WORKERS = 0
print(eventalign.align({[FERRY, MILL, FERRY + " More follows."]!r})["event_id"].factorize()[0])
assert not {{"dagster", "pymilvus", "torch"}} & sys.modules.keys()
"""
    (tmp_path / "script.py").write_text(script)
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[0 1 0]\n", "")
    assert [path.name for path in tmp_path.iterdir()] == ["script.py"]


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::pytest.PytestUnraisableExceptionWarning")
def test_the_docs_examples_run_inside_an_event_loop_as_in_a_notebook(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "python.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.S)
    monkeypatch.chdir(tmp_path)
    home, names = os.environ["EVENTALIGN_HOME"], {}

    async def notebook():
        for example in examples:
            exec(example, names)

    asyncio.run(notebook())
    assert len(names["events"]) == 2 and not names["hits"].empty
    assert os.environ["EVENTALIGN_HOME"] == home and "DAGSTER_HOME" not in os.environ
