"""Rebuilding Milvus: after a loss, for another model or server, and after an interruption."""

import shutil
from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa
from milvus_lite import server_manager_instance
from safetensors.numpy import save_file

from eventalign.maintenance import reindex as reindexing
from eventalign.maintenance.audit import audit
from eventalign.maintenance.reindex import reindex
from eventalign.search.background import catch_up
from eventalign.search.indexing import count_waiting
from resources.errors import UnavailableError, UserError
from resources.milvus.remote import HNSW
from resources.models import image
from resources.models.text import model_folder
from resources.mysql.schema import T_Picture
from resources.mysql.search_schema import T_Passage
from tests.driving import take_in, write_batch
from tests.eventalign.maintenance.records import OTHERS, everything

COUNTS = {"passages": 0, "pictures": 1, "topics": 6}


def nearest(home, dimension=384):
    return home.vectors.search("topics", home.settings.text_model, np.ones(dimension, np.float32), 10)


def garble(folder):
    for file in filter(lambda path: path.is_file(), folder.rglob("*")):
        file.write_bytes(b"garbage")


@pytest.mark.parametrize("harm", [shutil.rmtree, garble])
def test_a_lost_or_damaged_folder_is_named_and_rebuilt(home, tmp_path, harm):
    hits, before = nearest(home), everything(home)
    home.vectors.close()
    harm(home.settings.home / "milvus")
    with pytest.raises((UserError, UnavailableError), match="eventalign reindex"):
        nearest(home)
    assert audit(home).status != "passed"
    assert reindex(home) == COUNTS
    assert nearest(home) == [(number, pytest.approx(cosine, abs=1e-6)) for number, cosine in hits]
    assert (everything(home), audit(home).status) == (before, "passed")


def test_another_model_is_refused_until_a_reindex(home, make_home, tmp_path):
    (model := tmp_path / "model").mkdir()
    (model / "tokenizer.json").symlink_to(model_folder(home.settings.text_model) / "tokenizer.json")
    table = np.random.default_rng(0).standard_normal((251_000, 8), np.float32)
    save_file({"word_embeddings.weight": table}, model / "model.safetensors")
    before, changed = everything(home), make_home(text_model=str(model))
    with pytest.raises(UserError, match="eventalign reindex"):
        nearest(changed, 8)
    assert reindex(changed) == COUNTS
    assert (len(nearest(changed, 8)), everything(changed), audit(changed).status) == (6, before, "passed")
    changed.vectors.close()
    with pytest.raises(UserError, match="eventalign reindex"):
        take_in(home, write_batch(tmp_path / "new", website=OTHERS))


def test_passages_are_embedded_again_only_for_another_model(home, make_home):
    while catch_up(home):
        pass
    passages = home.db.all(sa.select(T_Passage))
    assert reindex(home)["passages"] == len(passages) == 6
    assert home.db.all(sa.select(T_Passage)) == passages
    home.vectors.close()

    renamed = make_home(text_model=str(model_folder(home.settings.text_model)))
    assert reindex(renamed)["passages"] == 6
    assert not renamed.vectors.ids("passages") & {passage.id for passage in passages}
    assert (count_waiting(renamed.db), audit(renamed).status) == (0, "passed")


def test_nothing_is_dropped_for_an_image_model_that_cannot_be_had(home, make_home, tmp_path, monkeypatch):
    changed = make_home(image_model=str(tmp_path / "absent"))
    with pytest.raises(UnavailableError, match="image model"):
        reindex(changed)
    assert audit(changed).status == "passed"

    loaders = iter([lambda name: None, image.image_encoder])  # it goes away after the check
    monkeypatch.setattr(image, "image_encoder", lambda name: next(loaders)(name))
    assert reindex(changed)["pictures"] == 0
    assert changed.db.scalar(sa.select(T_Picture.c.vector)) is None


def test_an_interrupted_reindex_passes_for_nothing_and_resumes(home, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(reindexing, "_store_copies", lambda *_: 1 / 0)
        reindex(home)
    with pytest.raises(UserError, match="being rebuilt"):
        nearest(home)
    assert list(audit(home).damage) == ["reindex_is_finished"]
    monkeypatch.setattr("alignment_assets.vectors.topics.topic_vectors", None)  # the topics are not made twice
    assert reindex(home) == COUNTS
    assert audit(home).status == "passed"


def test_another_server_is_filled_and_keeps_what_is_not_ours(home, make_home, tmp_path, request):
    uri = server_manager_instance.start_and_get_uri(folder := str(tmp_path / "server"))  # it speaks as a server does
    request.addfinalizer(lambda: server_manager_instance.release_server(folder))
    with closing((moved := make_home(milvus_uri=uri)).vectors):
        moved.vectors.connect().client.create_collection("theirs", 4)
        assert list(audit(moved).damage) == ["vector_spaces_exist"]
        assert reindex(moved) == reindex(moved) == COUNTS
        assert len(moved.vectors.connect().names()) == 3

        client = moved.vectors.connect().client
        (topics,) = [name for name in client.list_collections() if name.startswith("topics")]
        client.release_collection(topics)
        client.drop_index(topics, "vector")
        client.create_index(topics, client.prepare_index_params("vector", **HNSW))
        assert audit(moved).status == "passed"
        assert client.describe_index(topics, "vector")["index_type"] == "FLAT"
