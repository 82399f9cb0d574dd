"""A purge leaves none of its words in the home."""

import io
import sqlite3
from contextlib import closing

import dagster as dg
import pytest
import sqlalchemy as sa

from eventalign.maintenance import removal
from eventalign.maintenance.audit import audit
from eventalign.maintenance.reports import save_report
from eventalign.orchestration import runs
from eventalign.papers.queries import PaperQuery, find_papers
from eventalign.search.collections import NotFoundError, create_collection, upload
from eventalign.search.keywords import Keywords
from eventalign.search.keywords.index import refresh_keywords
from preprocessing_assets import batches
from resources.errors import UnavailableError
from resources.mysql.schema import T_Alias
from tests.alignment_assets.stories import BRIDGE, MINE, report
from tests.driving import export, only, take_in, write_batch
from tests.eventalign.papers.lists import preprint, write

PAGE = {
    "id": "1",
    "title": "Zyzzyva Holdings",
    "text": "A quagga breeder.",
    "qid": "Q900123",
    "aliases": ["Transdouro"],
}
WORDS = ("zyzzyva", "quagga", "q900123", "xylophon")


@pytest.fixture
def home(make_home):
    return make_home()


def traces(home, words=WORDS):
    """Each word that is still somewhere, with the file or table that has it."""
    places = {str(path): path.read_bytes() for path in home.settings.home.rglob("*") if path.is_file()}
    with home.db.read() as connection:
        for table in sa.inspect(connection).get_table_names():
            places[table] = str(connection.execute(sa.select(sa.text("*")).select_from(sa.table(table))).all()).encode()
    return [
        (w, place) for place, content in places.items() for w in words if w.encode() in place.encode() + content.lower()
    ]


def test_a_purged_batch_is_nowhere(any_home, tmp_path):
    home = any_home
    secret = write_batch(
        tmp_path / "secret", wiki=[PAGE], news=[report("z", 6, "Quagga", BRIDGE[0]["text"] + " Zyzzyva")]
    )
    write(
        secret, {"news-a/xylophone.bcp": ['{"text": "quagga'], "papers/a.jsonl": [preprint(1, title="Zyzzyva tides")]}
    )
    write(secret, {"papers/b.jsonl": [preprint(2)]})
    failing = write(tmp_path / "failing", {"news-a/xylophone.bcp": ["{oops"]})
    kept = write(write_batch(tmp_path / "kept", news=BRIDGE + MINE), {"papers/b.jsonl": [preprint(2)]})
    assert [bool(outcome.failure) for outcome in runs.ingest(home, [secret, kept, failing])] == [False, False, True]
    assert len(find_papers(home, PaperQuery(text="tides"), 10)) == 2
    assert Keywords(home, "quagga").best(5, None)
    save_report(home, "audit", {"examples": ["secret/0123/news-a/xylophone.bcp"]})
    assert any(entity["qid"] == "Q900123" and len(entity["source_ids"]) > 1 for entity in export(home, "entities"))
    assert {word for word, _ in traces(home)} == set(WORDS)

    for batch in "failing", "secret":
        assert removal.remove(home, batch, purge=True)
    assert traces(home) == []
    assert audit(home).status == "passed"
    assert "Transdouro" in {entity["name"] for entity in export(home, "entities")}
    assert len(Keywords(home, "barge").best(5, None)) == len(BRIDGE)
    assert len(find_papers(home, PaperQuery(text="tides"), 10)) == 1
    with runs.open_round(home) as later:
        assert later.instance.get_materialized_partitions(dg.AssetKey("bindings")) == {"kept"}
        assert only(later.ingest([secret])).failure is None


def test_a_deleted_upload_and_collection_are_nowhere(any_home):
    home = any_home
    create_collection(home, "Zyzzyva")
    text = b"# Quagga\n\n" + b"The quagga grazes. " * 2000
    files = {"xylophone.md": text, "xylophone.pdf": b"broken"}
    documents = [upload(home, "Zyzzyva", name, io.BytesIO(content)) for name, content in files.items()]
    with runs.open_round(home) as this_round:
        assert [bool(only(this_round.backfill([document.batch])).failure) for document in documents] == [False, True]
    refresh_keywords(home)
    removal.delete_document(home, documents[0].document_id)
    assert traces(home, ["quagga", "xylophone.md"]) == []
    removal.delete_collection(home, "Zyzzyva")
    assert traces(home) == []


def test_an_alias_stays_while_another_page_teaches_it(home, tmp_path):
    take_in(home, write_batch(tmp_path / "a", wiki=[PAGE]))
    take_in(home, write_batch(tmp_path / "b", wiki=[PAGE | {"id": "2", "title": "Douro Barges"}]))
    removal.remove(home, "a", purge=False)
    names = home.db.all(sa.select(T_Alias.c.alias, T_Alias.c.name))
    assert dict(names) == {"Douro Barges": "Douro Barges", "Transdouro": "Douro Barges"}


def test_a_purge_that_a_reader_holds_up_says_so_and_is_finished_later(home, tmp_path, monkeypatch):
    monkeypatch.setattr("resources.mysql.sqlite.READER_SECONDS", 0)
    take_in(home, write_batch(tmp_path / "b", wiki=[PAGE]))
    with closing(sqlite3.connect(home.db.url.database)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM T_Source").fetchall()
        with pytest.raises(UnavailableError, match="still reading"):
            removal.remove(home, "b", purge=True)
    assert "purge is unfinished" in batches.find(home.db, "b").reason
    removal.remove(home, "b", purge=True)
    assert "unfinished" not in batches.find(home.db, "b").reason
    assert traces(home) == []


def test_a_source_reverts_to_the_version_of_a_batch_that_has_since_failed(home, tmp_path):
    first = write_batch(tmp_path / "first", news=BRIDGE)
    secret = write_batch(tmp_path / "secret", news=[BRIDGE[0] | {"title": "Quagga on the bridge"}])
    runs.ingest(home, [first, secret])
    (first / "manifest.json").write_text('{"files": {"a": {"size": "big"}}}')
    assert runs.ingest(home, [first])[0].failure
    removal.remove(home, "secret", purge=True)
    assert traces(home) == []
    assert [source["title"] for source in export(home, "sources")] == [record["title"] for record in BRIDGE]
    assert audit(home).status == "passed"


def test_a_deletion_that_was_cut_short_can_be_asked_for_again(home, monkeypatch):
    create_collection(home, "Notes")
    document = upload(home, "Notes", "xylophone.md", io.BytesIO(b"The quagga grazes."))
    with monkeypatch.context() as patch:
        patch.setattr(removal, "_erase_traces", lambda *_: None)
        removal.delete_document(home, document.document_id)
    removal.delete_document(home, document.document_id)
    assert traces(home) == []
    with pytest.raises(NotFoundError):
        removal.delete_document(home, document.document_id)
