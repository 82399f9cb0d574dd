from contextlib import contextmanager
from threading import Event, Thread
from types import SimpleNamespace

import dagster as dg
import pytest
import sqlalchemy as sa

from eventalign.maintenance.withdrawal import remove_batch
from eventalign.orchestration.instance import open_instance
from eventalign.search import background, indexing
from eventalign.search.background import catch_up
from eventalign.search.collections import create_collection, get_document
from eventalign.search.indexing import forget_vectors, waiting
from eventalign.search.reporting import Reporter
from preprocessing_assets import batches
from resources.errors import UnavailableError, UserError
from resources.models.transformer import Transformer
from resources.mysql.schema import T_Vector_Space
from resources.mysql.search_schema import T_Passage, T_Split
from tests.driving import materialise, take_in, write_batch
from tests.servers import wait_for

LONG = "\n\n".join(f"Paragraph {n}. " + "The ferry left the quay at dawn and came back at dusk. " * 5 for n in range(7))


def embedded(home):
    ids = {row.id for row in home.db.all(sa.select(T_Passage.c.id).where(T_Passage.c.vector.is_not(None)))}
    assert ids == home.vectors.ids("passages")
    return ids


@pytest.fixture
def ferry(home, tmp_path):
    records = [{"id": "1", "text": LONG}, {"id": "2", "text": "A short note."}]
    return take_in(
        home, write_batch(tmp_path / "ferry", news=records, twitter=[{"id": "3", "text": "https://a.example"}])
    )


def test_a_slice_is_bounded_even_within_one_source_and_uploads_go_first(home, ferry, add_document, monkeypatch):
    monkeypatch.setattr(indexing, "SLICE", 3)
    assert waiting(home.db) == {"ferry": 3}
    assert catch_up(home)
    assert len(embedded(home)) == 3
    create_collection(home, "Notes")
    document = add_document(home, "Notes", "note.txt", "Buy rope.")
    assert catch_up(home)
    assert get_document(home, document.document_id).status == "ready"
    assert (bool(catch_up(home)), catch_up(home), waiting(home.db)) == (True, 0, {})
    assert len(done := embedded(home)) == 9
    assert (catch_up(home), embedded(home)) == (0, done)


def test_a_changed_source_waits_again_and_its_old_vectors_go(home, ferry, tmp_path, index):
    index(home)
    take_in(home, write_batch(tmp_path / "later", news=[{"id": "1", "text": f"{LONG} It was sold."}]))
    assert (waiting(home.db), len(embedded(home))) == ({"later": 1}, 1)


def test_a_slice_stops_when_it_is_told_to_and_keeps_what_it_has(home, ferry, monkeypatch):
    monkeypatch.setattr(indexing, "STEP", 3)
    assert catch_up(home, lambda: True)
    assert len(embedded(home)) == 3


def test_the_asset_embeds_its_batch_and_no_other(home, ferry, tmp_path):
    take_in(home, write_batch(tmp_path / "other", news=[{"id": "rope", "text": "Buy rope."}]))
    materialise(home, ferry, "passages")
    assert (waiting(home.db), len(embedded(home))) == ({"other": 1}, 8)


def reported(instance):
    """The batches whose passages Dagster was told of, in order, each with their number."""
    records = instance.fetch_materializations(dg.AssetKey("passages"), limit=100, ascending=True).records
    return [(record.partition_key, record.asset_materialization.metadata["embedded"].value) for record in records]


def test_dagster_hears_once_of_each_finished_revision_even_of_duplicates(home, ferry, tmp_path, index):
    with dg.DagsterInstance.ephemeral() as instance:
        reporter = Reporter(home.db, instance)
        reporter.report()
        assert reported(instance) == []
        index(home)
        take_in(home, write_batch(tmp_path / "again", news=[{"id": "2", "text": "A short note."}]))
        reporter.report()
        assert sorted(reported(instance)) == [("again", 1), ("ferry", 8)]

        records = [{"id": "2", "text": "A short note."}, {"id": "rope", "text": "Buy rope."}]
        take_in(home, write_batch(tmp_path / "again", news=records))
        reporter.report()
        index(home)
        for later in (reporter, reporter, Reporter(home.db, instance)):
            later.report()
        assert reported(instance)[2:] == [("again", 2)]


@contextmanager
def indexer(home, in_use, monkeypatch):
    monkeypatch.setattr(background, "IDLE_SECONDS", 0.01)
    monkeypatch.setattr(background, "ERROR_SECONDS", 0)
    thread = Thread(target=background.keep_indexed, args=(home, in_use, stop := Event()))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_the_indexer_gives_way_to_ingests_and_but_for_uploads_to_requests(home, ferry, add_document, monkeypatch):
    create_collection(home, "Notes")
    document = add_document(home, "Notes", "note.txt", "Buy rope.")
    batches.update(home.db, ferry, state="copied")
    in_use, looks = Event(), []

    def settle():
        """Let the indexer go round a few times, and return what waits then."""
        looks.clear()
        wait_for(lambda: len(looks) > 10)
        return waiting(home.db)

    in_use.set()
    real_clock = background.time.monotonic
    monkeypatch.setattr(background, "time", SimpleNamespace(monotonic=lambda: looks.append(1) or real_clock()))
    with indexer(home, in_use.is_set, monkeypatch):
        assert settle() == {"ferry": 3, document.batch: 1}
        batches.update(home.db, ferry, state="ingested")
        assert settle() == {"ferry": 3}
        monkeypatch.setattr(background, "MAX_WAIT_SECONDS", 0)
        assert settle() == {}
    with open_instance(home) as instance:
        assert dict(reported(instance)) == {"ferry": 8, document.batch: 1}


def test_the_indexer_logs_failures_and_goes_on(home, ferry, monkeypatch, caplog):
    errors, encode = [KeyError("a fault"), UnavailableError("The model is away.")], Transformer.encode

    def failing(*arguments):
        if errors:
            raise errors.pop()
        return encode(*arguments)

    monkeypatch.setattr(Transformer, "encode", failing)
    with indexer(home, lambda: False, monkeypatch):
        wait_for(lambda: not waiting(home.db))
    assert "a fault" in caplog.text
    assert "The model is away." in caplog.text


def test_a_batch_removed_while_it_is_embedded_leaves_nothing(home, ferry, monkeypatch):
    encode = Transformer.encode
    monkeypatch.setattr(Transformer, "encode", lambda *args: remove_batch(home, ferry) or encode(*args))
    assert catch_up(home) == 0
    assert not embedded(home)
    assert not home.db.all(sa.select(T_Passage)) + home.db.all(sa.select(T_Split))


def test_a_lasting_failure_shows_on_an_upload_until_it_is_mended(home, ferry, index, add_document):
    def name_model(model):
        with home.db.write() as connection:
            connection.execute(T_Vector_Space.update().filter_by(space="passages").values(model=model))

    index(home)
    create_collection(home, "Notes")
    document_id = add_document(home, "Notes", "note.txt", "Buy rope.").document_id
    name_model("another")
    with pytest.raises(UserError):
        catch_up(home)
    assert "reindex" in get_document(home, document_id).reason
    name_model(home.settings.text_model)
    index(home)
    assert get_document(home, document_id).status == "ready"


def test_forgotten_vectors_are_made_again_and_cut_anew_only_for_another_model(home, ferry, index, titles):
    def reset():
        with home.db.write() as connection:
            connection.execute(T_Vector_Space.delete().filter_by(space="passages"))
        forget_vectors(home.db, home.vectors, home.text_model)
        assert waiting(home.db)
        index(home)
        return embedded(home)

    index(home)
    before = embedded(home)
    assert reset() == before
    with home.db.write() as connection:
        connection.execute(T_Split.update().values(model="another"))
    assert len(after := reset()) == len(before)
    assert after.isdisjoint(before)
    assert titles(home, "渡轮")
