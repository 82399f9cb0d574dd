"""The commands. Signals and the messages of errors need a process of their own."""

import csv
import io
import json
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

from eventalign.cli.output import print_table
from tests.alignment_assets.stories import BRIDGE, CHESS, MINE
from tests.driving import COMMAND, command, events_by_id, take_in, write_batch
from tests.eventalign.commands import invoke
from tests.servers import wait_for


def test_help_imports_nothing_heavy():
    code = "import sys, eventalign.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "click" in loaded and not loaded & {"sqlalchemy", "pydantic", "dagster", "numpy", "tabulate"}


def test_a_table_aligns_wide_characters_and_drops_control_characters(capsys):
    print_table(["id", "title", "n"], [["007", "新闻", None], ["1.50", "a\x1b[2J\nb", 2]])
    assert capsys.readouterr().out.splitlines() == ["id    title    n", "007   新闻", "1.50  a [2J b  2"]


def test_the_demo_prints_its_events_and_keeps_look_alikes_apart():
    lines = invoke("demo").stdout.splitlines()
    assert "263 read, 262 new" in lines[0]
    assert "tweets.bcp, line 85" in lines[1]
    fires = [line for line in lines if "Rotterdam" in line or "Hamburg" in line]
    assert len(fires) == 2
    assert not any("Rotterdam" in line and "Hamburg" in line for line in fires)
    (story,) = json.loads(invoke("stories", "list", "--json").stdout)
    assert (len(story["event_ids"]), story["start"][:7], story["end"][:7]) == (3, "2025-03", "2025-11")


def test_ctrl_c_stops_the_whole_command(home, tmp_path):
    folders = [write_batch(tmp_path / name, news=MINE) for name in ("first", "second")]
    with home.db.lock("events"), subprocess.Popen([COMMAND, "ingest", *folders], stderr=subprocess.PIPE) as process:
        try:
            wait_for(lambda: home.settings.wash_path.exists())
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1].strip() == b"Aborted!"
        finally:
            process.kill()  # if it went on, it would wait for the lock for ever
    assert [entry["state"] for entry in json.loads(invoke("status", "--json").stdout).values()] == ["copied"] * 2


def test_a_dry_run_writes_nothing(tmp_path):
    shown = invoke("ingest", "--dry-run", write_batch(tmp_path / "b", news=[*MINE, "{oops"])).stdout
    assert "3 read, 2 news, 1 rejects" in shown
    assert "Eleven miners" in shown
    assert not (tmp_path / "home").exists()


def test_a_dry_run_of_one_file_shows_its_fields(tmp_path):
    (tmp_path / "a.csv").write_text(f"id,title,wording\n7,Mine floods,{'Eleven miners are trapped. ' * 3}\n")
    shown = invoke("ingest", "--dry-run", "--type", "news", tmp_path / "a.csv").stdout
    rows = [line.split()[1:3] for line in shown.splitlines()]
    assert "a.csv: 1 read, 1 news" in shown
    assert all(row in rows for row in (["text", "title"], ["time", "(none)"], ["id", "id"], ["unused", "wording"]))


def test_run_takes_what_is_stable_and_a_failure_shows_in_status(tmp_path):
    receive = tmp_path / "home" / "resource_receive"
    write_batch(receive / "good", news=MINE)
    write_batch(receive / "bad", news=["{oops"])
    (write_batch(receive / "slow", news=CHESS) / "more.part").touch()
    os.environ["EVENTALIGN_SCAN_SECONDS"] = "0.1"
    assert "slow: watching: more.part is unfinished" in invoke("run", expect=1).stdout
    states = {
        name: entry["state"]
        for name, entry in json.loads(invoke("status", "--json", "--check", expect=1).stdout).items()
    }
    assert states == {"good": "ingested", "bad": "failed", "slow": "watching"}
    assert json.loads(invoke("wash", "next").stdout)["original_id"] == "mine-1"
    assert json.loads(invoke("wash", "done").stdout)["cursor"] == 1


def test_a_failed_file_is_dismissed_and_then_mended_and_retried(tmp_path):
    (file := tmp_path / "day.jsonl").write_text("{cut")
    invoke("ingest", "--type", "news", file, expect=1)
    invoke("dismiss", "day.jsonl")
    assert "dismissed" in invoke("status", "--check").stdout and "No batch has failed" in invoke("retry").stdout
    file.write_text('{"id": "dam", "title": "Dam gates opened"}')
    outcome = invoke("retry", "day.jsonl").stdout
    assert outcome == "day.jsonl: ingested: 1 read, 1 new, 0 updated, 0 duplicates, 0 rejects\n"


def test_exports_keep_text_as_text(home, tmp_path):
    take_in(home, write_batch(tmp_path / "b", news=[{"id": "007", "title": "=1+1, 新闻"}, *MINE]))
    rows = list(csv.DictReader(io.StringIO(invoke("export", "sources", "--format", "csv").stdout.lstrip("\ufeff"))))
    assert rows[0]["title"] == "'=1+1, 新闻"
    events = pd.read_parquet(io.BytesIO(invoke("export", "events", "--format", "parquet").stdout_bytes))
    assert [len(ids) for ids in events["core_ids"]] == [2]
    assert invoke("export", "rejects", "--format", "csv").stdout == "\ufeffbatch,file,line,reason\n"


def test_explaining_and_correcting(home, tmp_path):
    take_in(home, write_batch(tmp_path / "b", news=BRIDGE + MINE))
    before = events_by_id(home)
    assert "shared places: Kitwe" in invoke("explain", "mine-1").stdout
    invoke("merge", before["bridge-1"], before["mine-1"])
    assert json.loads(invoke("events", before["mine-1"], "--json").stdout)["size"] == 5
    invoke("undo")
    assert events_by_id(home) == before


@pytest.mark.parametrize(
    ("args", "variables", "message"),
    [
        (["remove", "nothing"], {}, "There is no batch named nothing"),
        (["status"], {"EVENTALIGN_DATABASE_URL": "oracle:secret"}, "A database URL looks like"),
        (["status"], {"EVENTALIGN_HOME": __file__}, "test_cli.py"),
    ],
)
def test_a_mistake_gets_a_sentence(args, variables, message):
    os.environ.update(variables)
    assert message in command(*args, expect=1).stderr
