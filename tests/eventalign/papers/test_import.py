"""Lists of papers as batches: accounting, damage, interruption and removal."""

import gzip
import json
import zipfile

import dagster as dg
import pytest
import sqlalchemy as sa

from eventalign.cli.batch_output import print_dry_run
from eventalign.maintenance.withdrawal import remove_batch
from eventalign.papers.catalogue import update_catalogue
from preprocessing_assets import batches
from preprocessing_assets.sources import paper_records
from preprocessing_assets.sources.mapping import map_batch
from resources.errors import UserError
from resources.mysql.columns import metadata
from resources.mysql.paper_schema import T_Paper_Record
from resources.mysql.schema import T_Revision, T_Round_Item
from tests.driving import export, take_in
from tests.eventalign.commands import invoke
from tests.eventalign.papers.lists import damage, deliver, ids, lines, listing, papers, preprint, write, zipped

SNAPSHOT = "arxiv-snapshot/archive.zip"
TEN = lines(map(preprint, range(1, 11)))


def test_records_are_accounted_for_and_are_no_sources(any_home):
    records = [preprint(1), preprint(2), preprint(1), '{"id": "2301.0', preprint(3, title=" ")]
    assert deliver(any_home, "one", {SNAPSHOT: zipped({"s.json": lines(records)})}, whole_job=True) == (5, 2, 0, 1, 2)
    rejects = export(any_home, "rejects")
    assert [(reject["file"], reject["line"]) for reject in rejects] == [(SNAPSHOT, 4), (SNAPSHOT, 5)]
    assert rejects[1]["reason"] == "in s.json: the paper has no title"
    later = [preprint(1), preprint(2, title="Moons", update_date="2024-01-01"), preprint(3)]
    assert deliver(any_home, "two", {"papers-a/p.jsonl": later}) == (3, 1, 1, 1, 0)
    assert [paper.title for paper in papers(any_home)] == ["Tides of harbour 1", "Moons", "Tides of harbour 3"]
    assert export(any_home, "sources") == export(any_home, "events") == []
    assert not any_home.db.all(sa.select(T_Round_Item))


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.zip", zipped({"s.json": TEN}).replace(b"harbour 9", b"harbour X"), "Bad CRC"),
        ("a.zip", zipped({"s.json": TEN})[:-100], "damaged or cut short"),
        ("a.zip", zipped({"s.json": b" " * (40 << 20)}, zipfile.ZIP_DEFLATED), "expands to more than"),
        ("a.jsonl.gz", gzip.compress(TEN)[:-4], "damaged or cut short"),
        ("a.csv", b"name,age\nAda,3\n", "no header"),
        ("a.csv", b'title,authors,venue\nA,Ada,X\n"B,Ada,X\nC,Ada,X\n', "line 3: a quotation does not end"),
        ("a.json", b"", "no records"),
    ],
    ids=range(7),
)
def test_nothing_of_a_damaged_file_counts(home, monkeypatch, name, content, reason):
    monkeypatch.setattr(paper_records, "CHUNK", 2)
    assert deliver(home, "one", {f"arxiv-a/{name}": content, "arxiv-a/b.json": [preprint(77)]}) == (2, 1, 0, 0, 1)
    assert reason in export(home, "rejects")[0]["reason"]
    assert ids(home) == ["2301.00077"]


def test_a_manifests_count_is_honoured(home):
    manifest = {"files": {"arxiv-a/a.json": {"records": 11}, "arxiv-a/b.json": {"records": 1}}}
    files = {"arxiv-a/a.json": TEN, "arxiv-a/b.json": [preprint(77)], "manifest.json": [manifest]}
    assert deliver(home, "one", files) == (2, 1, 0, 0, 1)
    assert "10 records" in export(home, "rejects")[0]["reason"]
    assert ids(home) == ["2301.00077"]


def test_only_rejects_are_no_usable_record(home):
    with pytest.raises(UserError, match=r"no usable record.*no title"):
        deliver(home, "one", {"papers-a/a.json": [{"authors": "Ada"}]})


def test_an_interrupted_import_resumes(any_home, monkeypatch):
    store, positions = paper_records._store, []

    def dying(connection, file_id, position, rows):
        positions.append(position)
        counts = store(connection, file_id, position, rows)
        if len(positions) == 3:
            raise KeyboardInterrupt
        return counts

    monkeypatch.setattr(paper_records, "CHUNK", 3)
    monkeypatch.setattr(paper_records, "_store", dying)
    files = {SNAPSHOT: zipped({"s.json": b"broken\n" + TEN + lines([preprint(1)])})}
    with pytest.raises(dg.DagsterExecutionInterruptedError):
        deliver(any_home, "one", files)
    assert not damage(any_home)
    assert deliver(any_home, "one", files, whole_job=True) == (12, 10, 0, 1, 1)
    assert (positions, len(ids(any_home))) == ([0, 3, 6, 6, 9], 10)
    assert batches.find(any_home.db, "one").state == "ingested"


def test_a_newer_reader_maps_again_to_the_same(home, monkeypatch):
    files = {"arxiv-a/a.json": TEN, "venues-a/a.json": [listing("Tidal", 2024, "Accept")]}
    counts, before = deliver(home, "one", files), papers(home)
    monkeypatch.setattr(paper_records, "PAPER_READER", "newer")
    with home.db.write() as connection:
        connection.execute(T_Revision.update().values(mapped=None))
    map_batch(home.db, home.archive, home.settings, "one")
    assert (deliver(home, "one", files), papers(home)) == (counts, before)


def test_removal_undoes_a_batch(any_home):
    home = any_home
    first = [listing("Tidal", 2023, "Reject"), listing("Lunar", 2024, "Accept", title="Renamed", doi="10.1234/a")]
    deliver(home, "one", {"venues-a/a.json": first}, whole_job=True)
    before = papers(home)
    deliver(home, "two", {"arxiv-a/a.json": [preprint(1, doi="10.1234/A"), *first, listing("Tidal", 2023, "Accept")]})
    assert (len(before), ids(home, "measure")) == (2, ["2301.00001"])
    remove_batch(home, "two")
    assert "every_paper_record_is_catalogued" in damage(home)
    update_catalogue(home.db)
    assert (papers(home), ids(home, "measure"), damage(home)) == (before, [], {})
    remove_batch(home, "one")
    update_catalogue(home.db)
    tables = [table for name, table in metadata.tables.items() if name.startswith(("T_Paper", "T_Submission"))]
    assert not any(home.db.all(sa.select(table)) for table in tables)


def test_folders_decide_what_is_a_list(home):
    files = {"news-a/papers/a.jsonl": [{"id": 1, "text": "A flood closed the pier."}], "论文/a.jsonl": [preprint(1)]}
    assert deliver(home, "one", files | {"venues-a/a.xlsx": b"PK"}) == (3, 2, 0, 0, 1)
    assert (len(export(home, "sources")), ids(home)) == (1, ["2301.00001"])


def test_a_dry_run_counts_papers(home, tmp_path, capsys):
    print_dry_run([write(tmp_path / "one", {"arxiv-a/a.json": TEN + b"broken", "arxiv-a/b.zip": b"?"})], home.settings)
    assert "12 read, 10 paper, 2 rejects" in capsys.readouterr().out
    assert not home.db.all(sa.select(T_Paper_Record))


def test_the_job_and_the_commands(home, tmp_path):
    files = {"arxiv-a/a.json": TEN, "venues-a/a.json": [listing("Tidal", 2023, "Reject", track="Main")]}
    take_in(home, write(tmp_path / "one", files))
    assert "Tidal 2023 Main: rejected" in invoke("papers", "harbours", "--rejected-at", "any").stdout
    assert "Main, Reject (one/venues-a/a.json, line 1)" in invoke("papers", "--id", "arXiv:2301.00001").stdout
    report = json.loads(invoke("coverage", "--json").stdout)
    assert [(row["source_type"], row["read"]) for row in report["source_type"]] == [("paper", 11)]
    assert [(row["venue"], row["rejected"]) for row in report["venue"]] == [("Tidal", 1)]
    invoke("remove", "one")
    assert (papers(home), damage(home)) == ([], {})
