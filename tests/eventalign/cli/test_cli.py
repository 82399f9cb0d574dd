"""The real command."""

import csv
import io
import json
import os
import signal
import subprocess

import pandas as pd
import pytest

from tests.alignment_assets.stories import BRIDGE, CHESS, MINE
from tests.driving import COMMAND, command, events_by_id, take_in, write_batch
from tests.servers import wait_for


def test_the_demo_prints_its_events_and_keeps_look_alikes_apart():
    lines = command("demo").stdout.splitlines()
    assert "257 read, 256 new" in lines[0]
    assert "tweets.bcp, line 85" in lines[1]
    fires = [line for line in lines if "Rotterdam" in line or "Hamburg" in line]
    assert len(fires) == 2
    assert not any("Rotterdam" in line and "Hamburg" in line for line in fires)


def test_ctrl_c_stops_the_whole_command(home, tmp_path):
    folders = [write_batch(tmp_path / name, news=MINE) for name in ("first", "second")]
    with home.db.lock("events"), subprocess.Popen([COMMAND, "ingest", *folders], stderr=subprocess.PIPE) as process:
        wait_for(lambda: home.settings.wash_path.exists())
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].strip() == b"Aborted!"
    assert list(json.loads(command("status", "--json").stdout)) == ["first"]


def test_a_dry_run_writes_nothing(tmp_path):
    shown = command("ingest", "--dry-run", write_batch(tmp_path / "b", news=[*MINE, "{oops"])).stdout
    assert "3 read, 2 news, 1 rejects" in shown
    assert "Eleven miners" in shown
    assert not (tmp_path / "home").exists()


def test_run_takes_what_is_stable_and_a_failure_shows_in_status(tmp_path):
    receive = tmp_path / "home" / "resource_receive"
    write_batch(receive / "good", news=MINE)
    write_batch(receive / "bad", news=["{oops"])
    (write_batch(receive / "slow", news=CHESS) / "more.part").touch()
    os.environ["EVENTALIGN_SCAN_SECONDS"] = "0.1"
    assert "slow: watching: more.part is unfinished" in command("run", expect=1).stdout
    states = {
        name: entry["state"]
        for name, entry in json.loads(command("status", "--json", "--check", expect=1).stdout).items()
    }
    assert states == {"good": "ingested", "bad": "failed", "slow": "watching"}
    assert json.loads(command("wash", "next").stdout)["original_id"] == "mine-1"
    assert json.loads(command("wash", "done").stdout)["cursor"] == 1


def test_exports_keep_text_as_text(home, tmp_path):
    take_in(home, write_batch(tmp_path / "b", news=[{"id": "007", "title": "=1+1, 新闻"}, *MINE]))
    rows = list(csv.DictReader(io.StringIO(command("export", "sources", "--format", "csv").stdout.lstrip("\ufeff"))))
    assert rows[0]["title"] == "'=1+1, 新闻"
    events = pd.read_parquet(io.BytesIO(subprocess.check_output([COMMAND, "export", "events", "--format", "parquet"])))
    assert [len(ids) for ids in events["core_ids"]] == [2]
    assert command("export", "rejects", "--format", "csv").stdout == "\ufeffbatch,file,line,reason\n"


def test_explaining_and_correcting(home, tmp_path):
    take_in(home, write_batch(tmp_path / "b", news=BRIDGE + MINE))
    before = events_by_id(home)
    assert "shared places: Kitwe" in command("explain", "mine-1").stdout
    command("merge", before["bridge-1"], before["mine-1"])
    assert json.loads(command("events", before["mine-1"], "--json").stdout)["size"] == 5
    command("undo")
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
