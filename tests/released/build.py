"""Freezes homes as a release writes them, one on SQLite and one on MySQL, for test_released.py to open.

    python -m tests.released.build CHECKOUT_OF_THE_RELEASE NAME

The homes are built under /srv/newsroom, since a home remembers where its batches came from.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import sqlalchemy as sa

from resources.mysql.database import parse_url
from tests.alignment_assets.stories import BRIDGE, BRIDGE_IN_CHINESE, BRIDGE_POST, CHESS, MINE, post, report
from tests.drawn_media import write_video
from tests.driving import write_batch
from tests.eventalign.papers.lists import listing, preprint, write
from tests.servers import mysql_server, new_database
from tests.tiny_clip import draw_shape

ROOT = Path("/srv/newsroom")
TABLES = ("sources", "bindings", "events", "entities", "rejects")
UPLOAD = """
import io
from resources.home import open_home
from search_assets.collections import create_collection, upload
with open_home() as home:
    create_collection(home, "Notes")
    text = b"# Quokka census\\n\\nRangers counted ninety quokkas on the island."
    print(upload(home, "Notes", "quokka-census.md", io.BytesIO(text)).batch)
"""


def write_batches():
    reply = post("reply", 6, "oh no", in_reply_to_status_id_str="post")
    first = write_batch(
        ROOT / "First",
        news=[*BRIDGE, *MINE, CHESS[0] | {"image": "board.png"}, CHESS[1] | {"video": "game.mp4"}, "{oops"],
        twitter=[BRIDGE_POST, reply, post("markup", 9, "Why the <script> tag is dangerous")],
        wiki=[{"id": "70", "title": "Transdouro", "text": "Transdouro runs barges on the Douro.", "qid": "Q900001"}],
        website=[
            report("1", 10, "Choir wins a national prize", "The harbour choir took the national prize on Friday."),
            report("2", 10, "Library opens on Sundays", "The town library will open on Sundays from June."),
        ],
    )
    draw_shape("red", "circle").save(first / "news-a/board.png")
    write_video(first / "news-a/game.mp4", [draw_shape("blue", "square")])
    write(first, {"papers-a/list.jsonl": [preprint(1), listing("Tides", 2024, "Accept")]})
    second = write_batch(
        ROOT / "第二批",
        news=[BRIDGE_IN_CHINESE, MINE[0] | {"text": MINE[0]["text"] + " Families are waiting at the gate."}],
        website=[
            report("1", 12, "Swimming pool shuts for repairs", "A leak has closed the municipal pool until autumn."),
            report("2", 10, "Library opens on Sundays", "The town library will open on Sundays from July."),
        ],
    )
    gone = write_batch(ROOT / "gone", wiki=[{"id": "71", "title": "Wombleton", "text": "A village.", "qid": "Q900002"}])
    return first, second, gone


def fill(checkout, variables):
    """Use the home as its users would, and return what it then says."""

    def python(*arguments):
        environment = os.environ | variables | {"PYTHONPATH": checkout}
        return subprocess.check_output([sys.executable, *map(str, arguments)], env=environment, cwd=ROOT, text=True)

    def eventalign(*arguments):
        return python("-c", "from eventalign.cli import main; main()", *arguments)

    def export(table):
        return [json.loads(line) for line in eventalign("export", table).splitlines()]

    (ROOT / "aliases.csv").write_text("alias,name,kind\n瓦拉当,Ines Valadao,person\n")
    eventalign("aliases", "aliases.csv")
    eventalign("ingest", *write_batches())
    for step in "next", "done", "next":
        eventalign("wash", step)
    eventalign("backfill", python("-c", UPLOAD).strip())
    eventalign("remove", "gone")
    at = {row["original_id"]: row["event_id"] for row in export("bindings")}
    eventalign("merge", at["mine-1"], at["chess-1"])
    eventalign("undo")
    eventalign("split", at["bridge-1"], "bridge-3")
    eventalign("move", "post", at["chess-1"])
    eventalign("index")
    eventalign("backup")
    said = {table: export(table) for table in TABLES}
    return said | {"papers": eventalign("papers", "--json"), "wash": json.loads(eventalign("wash", "next"))}


def dump(url):
    """The statements that rebuild a MySQL database."""
    with sa.create_engine(parse_url(url), poolclass=sa.NullPool).connect() as connection:
        cursor = connection.connection.cursor()
        for table in sa.inspect(connection).get_table_names():
            yield connection.exec_driver_sql(f"SHOW CREATE TABLE `{table}`").one()[1]
            for row in connection.exec_driver_sql(f"SELECT * FROM `{table}`").all():
                cells = (
                    f"x'{cell.hex()}'" if isinstance(cell, bytes) else cursor.mogrify("%s", [cell]) for cell in row
                )
                yield f"INSERT INTO `{table}` VALUES ({', '.join(cells)})"


def freeze(checkout, target, url=None):
    ROOT.mkdir(parents=True)
    try:
        variables = {"EVENTALIGN_HOME": str(ROOT / "home"), "EVENTALIGN_TIMEZONE": "UTC", "LOGNAME": "analyst"}
        said = fill(checkout, variables | ({"EVENTALIGN_DATABASE_URL": url} if url else {}))
        (ROOT / "said.json").write_text(json.dumps(said))
        if url:
            (ROOT / "mysql.json").write_text(json.dumps(list(dump(url))))
        with tarfile.open(target, "w:xz") as archive:
            archive.add(ROOT, ".", filter=lambda member: member.replace(uname="", gname="", deep=False))
    finally:
        shutil.rmtree(ROOT)


if __name__ == "__main__":
    checkout, name = os.path.realpath(sys.argv[1]), sys.argv[2]
    freeze(checkout, Path(__file__).with_name(f"{name}.sqlite.tar.xz"))
    with tempfile.TemporaryDirectory() as folder, mysql_server(folder) as server:
        freeze(checkout, Path(__file__).with_name(f"{name}.mysql.tar.xz"), new_database(server))
