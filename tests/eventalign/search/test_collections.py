import io
import json
from pathlib import Path

import docx
import pymupdf
import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eventalign.maintenance.removal import delete_collection, delete_document, remove
from eventalign.orchestration.runs import open_round
from eventalign.search import background
from eventalign.search.collections import (
    NotFoundError,
    TooLargeError,
    create_collection,
    get_document,
    list_collections,
    list_documents,
    retry_document,
    upload,
)
from eventalign.search.keywords import Keywords
from eventalign.search.reporting import Reporter
from eventalign.search.search import Query, search
from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import archived_files
from preprocessing_assets.sources.readers.files import batch_files
from resources.errors import UnavailableError, UserError
from resources.models.transformer import Transformer
from resources.mysql.columns import metadata
from resources.mysql.search_schema import T_Document
from tests.driving import only, take_in

TEXT = "# Zoo\n\nA quagga escaped from the zoo on Tuesday."


@pytest.fixture
def notes(home):
    return create_collection(home, "Notes").name


def run(home, document):
    with open_round(home) as this_round:
        only(this_round.backfill([document.batch]))
        background.catch_up(home)
        Reporter(home.db, this_round.instance).report()
    return get_document(home, document.document_id)


def archived(home):
    return [path for path in Path(home.settings.archive_url).rglob("*") if path.is_file()]


def test_an_upload_is_a_batch_with_a_manifest_and_becomes_ready(home, notes):
    pdf = pymupdf.open()
    for line in ("The harbour reopened on Monday morning.", "A quagga escaped from the zoo on Tuesday."):
        pdf.new_page().insert_text((72, 200), line)
    document = upload(home, notes, "C:\\Users\\me\\Zoo.PDF", io.BytesIO(pdf.tobytes()))
    assert (document.status, document.filename) == ("pending", "Zoo.PDF")
    assert [row.batch for row in batches.in_state(home.db, "copied")] == [document.batch]
    (manifest,) = (path for path in archived(home) if path.name == "manifest.json")
    assert json.loads(manifest.read_bytes())["files"]["documents/Zoo.PDF"]["size"] == document.size
    batches.begin_attempt(home.db, document.batch)
    assert get_document(home, document.document_id).status == "processing"

    ready = run(home, document)
    assert (ready.status, ready.passages) == ("ready", 2)
    best = search(home, Query("quagga", "passages", collection=notes))[0]
    assert (best.source_id, best.page) == (ready.source_id, 2)
    assert not list(home.settings.receive_dir.iterdir())


def test_word_and_text_in_a_chinese_encoding_are_read(home, notes, add_document, titles):
    word = docx.Document()
    word.add_paragraph("An okapi was born.")
    word.save(content := io.BytesIO())
    add_document(home, notes, "birth.docx", content.getvalue())
    add_document(
        home, notes, "通知.txt", "动物园今天关闭，因为一只斑马从围栏里逃了出来，工作人员正在寻找。".encode("gbk")
    )
    assert (titles(home, "okapi")[0], titles(home, "斑马")[0]) == ("birth", "通知")


def test_a_damaged_file_fails_with_the_reason(home, notes):
    failed = run(home, upload(home, notes, "broken.docx", io.BytesIO(b"PK not a zip")))
    assert failed.status == "failed"
    assert "broken.docx" in failed.reason
    assert retry_document(home, failed.document_id).status == "pending"


def test_a_failure_of_passages_is_retried_then_shown_and_events_stay(home, notes, monkeypatch, add_document, titles):
    calls = []

    def unavailable(*_):
        calls.append(1)
        raise UnavailableError("The model is out of reach.")

    document_id = add_document(home, notes, "zoo.md", TEXT).document_id
    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(background, "RETRY_SECONDS", 0)
        patch.setattr(Transformer, "encode", unavailable)
        background.catch_up(home)
    failed = get_document(home, document_id)
    assert (failed.status, failed.reason, len(calls)) == ("failed", "The model is out of reach.", 4)
    assert batches.find(home.db, failed.batch).state == "ingested"
    assert titles(home, "quagga", kind="events")
    assert retry_document(home, document_id).status == "processing"
    background.catch_up(home)
    assert get_document(home, document_id).status == "ready"
    with pytest.raises(UserError, match="has not failed"):
        retry_document(home, document_id)


def test_deleting_a_collection_leaves_no_row_vector_keyword_or_file(any_home, add_document, index):
    home = any_home
    create_collection(home, "笔记")
    document = add_document(home, "笔记", "zoo.md", TEXT)
    upload(home, "笔记", "pending.txt", io.BytesIO(b"Not read yet."))
    index(home)
    assert [found.status for found in list_documents(home, "笔记")] == ["pending", "ready"]
    assert home.vectors.ids("passages")

    delete_collection(home, "笔记")
    assert not archived(home) + list_collections(home)
    assert not home.vectors.ids("passages") | home.vectors.ids("topics")
    assert not Keywords(home, "quagga").best(5, None)
    for table in metadata.tables.values():
        assert not any("quagga" in str(row) or "zoo" in str(row).lower() for row in home.db.all(sa.select(table))), (
            table
        )
    with pytest.raises(NotFoundError):
        get_document(home, document.document_id)


def test_removing_an_upload_as_a_batch_leaves_its_text_in_no_file_nor_in_dagster(home, notes):
    document = run(home, upload(home, notes, "quagga.md", io.BytesIO(TEXT.encode())))
    assert document.status == "ready"
    assert remove(home, document.batch, purge=False)
    assert not archived(home) + home.db.all(sa.select(T_Document))
    files = [path for path in home.settings.home.rglob("*") if path.is_file()]
    assert [path for path in files if b"quagga" in path.read_bytes()] == []


def test_a_file_stays_while_another_collection_or_batch_has_it(home, notes, tmp_path, add_document, index, titles):
    create_collection(home, "Other")
    first, second = (add_document(home, name, "zoo.md", TEXT) for name in (notes, "Other"))
    assert upload(home, notes, "zoo.md", io.BytesIO(TEXT.encode())).document_id == first.document_id
    (tmp_path / "batch/documents").mkdir(parents=True)
    (tmp_path / "batch/documents/copy.md").write_text(TEXT)
    take_in(home, tmp_path / "batch")
    index(home)

    delete_document(home, first.document_id)
    index(home)
    assert (titles(home, "quagga", collection=notes), titles(home, "quagga", collection="Other")) == ([], ["Zoo"])
    assert get_document(home, second.document_id).status == "ready"
    assert [(found.name, found.documents) for found in list_collections(home)] == [("Notes", 0), ("Other", 1)]
    delete_collection(home, "Other")
    assert titles(home, "quagga") == ["Zoo"]


@settings(derandomize=True, deadline=None, max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(["..", "/", "\\", "._", "~$", "\0", "\ud800", " ", "[*]", "报" * 99, "a"])).map("".join)
)
def test_a_name_is_never_a_path(home, notes, name):
    document = upload(home, notes, f"{name}.txt", io.BytesIO(b"text"))
    folder = Path(home.settings.archive_url, archived_files(home.db, document.batch)[0].folder)
    assert batch_files(folder) == [f"documents/{document.filename}", "manifest.json"]
    assert folder.parent.name == document.batch


@pytest.mark.parametrize(
    ("collection", "name", "size", "error", "cause"),
    [
        ("Notes", "big.txt", 2**20 + 1, TooLargeError, "big.txt is larger than 1 MB"),
        ("Notes", "none.txt", 0, UserError, "none.txt is empty"),
        ("Notes", "run.exe", 1, UserError, "must end in"),
        ("Nowhere", "a.txt", 1, NotFoundError, "no collection"),
    ],
)
def test_a_refused_upload_leaves_nothing(make_home, collection, name, size, error, cause):
    home = make_home(upload_mb=1)
    create_collection(home, "Notes")
    with pytest.raises(error, match=cause):
        upload(home, collection, name, io.BytesIO(b"x" * size))
    assert not archived(home)
    assert not batches.status(home.db, home.settings)


@pytest.mark.parametrize("name", ["", "..", "a/b", "a\nb", "x" * 101, " Notes "])
def test_a_bad_or_taken_collection_name_is_refused(home, notes, name):
    with pytest.raises(UserError):
        create_collection(home, name)
