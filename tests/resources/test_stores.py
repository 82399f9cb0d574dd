"""The schema's migrations, locks, and Milvus."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from resources.errors import UnavailableError, UserError
from resources.home import open_home
from resources.milvus import vectors
from resources.models.text import model_folder, word_model
from resources.mysql.columns import metadata
from resources.mysql.migrations import VERSION_TABLE
from resources.settings import load_settings


def test_the_migrations_build_the_schema(any_home):
    with any_home.db.read() as connection:
        assert (
            compare_metadata(MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE}), metadata)
            == []
        )


def test_a_database_from_a_newer_version_is_refused(home):
    with home.db.write() as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(UserError, match="newer"), open_home() as again:
        again.db.engine.connect()


def test_a_lock_has_one_holder(any_home):
    with any_home.db.lock("a"), any_home.db.lock("a", wait=False) as again, any_home.db.lock("b", wait=False) as other:
        assert (again, other) == (False, True)
    with any_home.db.lock("a", wait=False) as freed:
        assert freed


def test_vectors_span_shards_reach_other_processes_and_never_mix_models(home):
    ids = [1, 2, vectors.SHARD + 1]
    home.vectors.upsert("topics", "one", ids, list("abc"), np.eye(3, dtype=np.float32))
    query = np.array([0, 0.6, 0.8], np.float32)
    assert [hit[0] for hit in home.vectors.search("topics", "one", query, 2)] == [ids[2], 2]
    assert [hit[0] for hit in home.vectors.search("topics", "one", query, 2, among=[1])] == [1]
    guest = "from resources.home import open_home\nwith open_home() as home: print(sorted(home.vectors.ids('topics')))"
    assert subprocess.check_output([sys.executable, "-c", guest], text=True).strip() == str(ids)
    with pytest.raises(UserError, match="reindex"):
        home.vectors.upsert("topics", "two", [3], ["d"], np.eye(1, 3, dtype=np.float32))


def test_work_on_the_newest_shard_opens_no_other(home):
    newest = 2 * vectors.SHARD
    home.vectors.upsert("topics", "one", [1, vectors.SHARD, newest], list("abc"), np.eye(3, dtype=np.float32))
    home.vectors.close()
    for file in home.settings.home.glob("milvus/collections/topics_*_[01]/manifest*"):
        file.write_text("Opening this shard would fail.")
    home.vectors.reach()
    (hits,) = home.vectors.nearest("topics", "one", np.ones((1, 3), np.float32), 5, range(newest, newest + 9))
    assert [number for number, _ in hits] == [newest]
    with pytest.raises(UnavailableError):
        home.vectors.ids("topics")


def test_the_text_model_may_be_a_folder(tmp_path):
    by_name = word_model(name := load_settings().text_model)
    by_folder = word_model(str(model_folder(name)))
    common, rare = by_folder.rarity(by_folder.pieces(["the", "oskarsdottir"]))
    assert common < 0.2 < 0.9 < rare
    assert (by_name.pieces(["地震"]) != by_folder.pieces(["地震"])).nnz == 0
    with pytest.raises(UserError, match="has no tokenizer"):
        word_model(str(tmp_path))


def test_both_tokenizers_of_the_text_model_cut_alike():
    model = word_model(load_settings().text_model)
    words = ["the", "oskarsdottir", "地震", "龘", "a龘b", "２０２４", "ﬁre", "naïve", "землетрясение", ""]
    encodings = model.tokenizer.encode_batch_fast(words, add_special_tokens=False)
    assert model.tokenize(words) == [encoding.ids for encoding in encodings]
    assert model.word_start == model.tokenizer.token_to_id("▁")


@pytest.mark.parametrize(("token", "message"), [("root:wrong", "refused the token"), (None, "asks for a token")])
def test_a_refused_token_is_not_taken_for_an_outage(make_home, token, message):
    class Refusing(grpc.GenericRpcHandler):
        def service(self, _):
            return grpc.unary_unary_rpc_method_handler(
                lambda _, call: call.abort(grpc.StatusCode.UNAUTHENTICATED, "no")
            )

    server = grpc.server(ThreadPoolExecutor(1), [Refusing()])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with pytest.raises(UserError, match=f"{message}. Check the setting milvus_token"):
            make_home(milvus_uri=f"http://127.0.0.1:{port}", milvus_token=token).vectors.reach()
    finally:
        server.stop(None)
