import pytest
import sqlalchemy as sa

from eventalign.maintenance.withdrawal import remove_batch
from eventalign.search import indexing
from eventalign.search.background import catch_up
from eventalign.search.collections import create_collection, get_document
from eventalign.search.indexing import embedded_ids, forget_vectors, waiting
from resources.errors import UserError
from resources.models.transformer import Transformer
from resources.mysql.schema import T_Vector_Space
from resources.mysql.search_schema import T_Passage, T_Split
from tests.driving import take_in, write_batch

LONG = "\n\n".join(f"Paragraph {n}. " + "The ferry left the quay at dawn and came back at dusk. " * 5 for n in range(7))


def embedded(home):
    with home.db.read() as connection:
        ids = embedded_ids(connection)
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
    take_in(home, write_batch(tmp_path / "later", news=[{"id": "1", "text": "The ferry was sold."}]))
    assert (waiting(home.db), len(embedded(home))) == ({"later": 1}, 1)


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
    with pytest.raises(UserError, match="reindex"):
        titles(home, "ferry")
    assert len(after := reset()) == len(before)
    assert after.isdisjoint(before)
    assert titles(home, "渡轮")
