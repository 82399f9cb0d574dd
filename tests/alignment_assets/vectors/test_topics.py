"""Topic vectors: what they encode, that alignment uses the stored ones, and how earlier ones are replaced."""

import numpy as np
import sqlalchemy as sa
from milvus_lite import MilvusLite

from alignment_assets.events import aligning
from alignment_assets.fingerprint.words import words
from alignment_assets.vectors.distilled import TokenVectors
from alignment_assets.vectors.topics import SPACE, topic_vectors, topics_are_current
from eventalign.maintenance.audit import audit
from resources.models.text import word_model
from resources.mysql.schema import T_Source, T_Store, T_Vector_Space
from resources.settings import load_settings
from tests.alignment_assets.stories import BRIDGE, BRIDGE_IN_CHINESE, BRIDGE_POST, CHESS, MINE, post
from tests.driving import take_in, write_batch


def stored_vectors(home):
    """As an outside reader gets them, by source id."""
    collection = home.db.scalar(sa.select(T_Vector_Space.c.prefix).filter_by(space=SPACE)) + "0"
    home.vectors.close()
    with MilvusLite(str(home.settings.home / "milvus")) as lite:
        rows = lite.get_collection(collection).query("id >= 0", ["source_id", "vector"])
    return {row["source_id"]: np.array(row["vector"]) for row in rows}


def embedded(*texts):
    return topic_vectors(load_settings().text_model, map(words, texts))


def test_a_tokens_vector_does_not_depend_on_what_the_process_has_met_before():
    model = word_model(load_settings().text_model)
    tokens = np.random.default_rng(0).permutation(model.tokens)[:600]
    in_parts = TokenVectors(model)
    for part in np.array_split(tokens[::-1], 37):
        in_parts[part]
    assert np.array_equal(in_parts[tokens], TokenVectors(model)[tokens])


def test_alignment_compares_the_vectors_that_milvus_has(home, tmp_path, monkeypatch):
    used, align = {}, aligning.align

    def watched(items, *rest):
        alignment = align(items, *rest)
        used.update(zip((item.source_id for item in items), alignment.description.profiles.dense, strict=True))
        return alignment

    take_in(home, write_batch(tmp_path / "one", news=[*BRIDGE, *MINE]))
    monkeypatch.setattr(aligning, "align", watched)
    posts = [
        BRIDGE_POST,
        post("quote", 6, "Another barge accident", quoted_status=BRIDGE_POST),
        *(post(f"r{n}", 6, "so close to Lisbon", in_reply_to_status_id_str="post") for n in range(2)),
    ]
    take_in(home, write_batch(tmp_path / "two", news=[BRIDGE_IN_CHINESE, *CHESS], twitter=posts))
    stored = stored_vectors(home)
    assert len(stored) == 12
    assert used.keys() == stored.keys()
    np.testing.assert_allclose([used[source_id] for source_id in stored], list(stored.values()), atol=1e-5)


def test_the_nearest_text_is_mostly_the_same_topic_in_the_other_language():
    chinese = [
        BRIDGE_IN_CHINESE["text"],
        "赞比亚一座铜矿的竖井周一坍塌，十一名矿工被困井下。矿业部长表示，救援人员正在通过钻孔向井下输送空气。",
        "一名十五岁的少女周三在国际象棋公开赛最后一轮击败头号种子，以九轮八分的成绩夺得冠军，并获得特级大师称号。",
    ]
    vectors = embedded(*chinese, *(story[0]["text"] for story in (BRIDGE, MINE, CHESS)))
    cosines = vectors @ vectors.T - 2 * np.eye(6)
    # Measured: five of six. The Chinese report of the mine is a little nearer to the other accident.
    assert (cosines.argmax(axis=1) == [3, 4, 5, 0, 1, 2]).sum() >= 5


def test_unrelated_chinese_words_are_not_alike_and_no_words_give_zeros():
    quake, rates, nothing = embedded("地震", "利率", "")
    assert quake @ rates < 0.25
    assert not nothing.any()


def test_the_next_batch_replaces_vectors_of_an_earlier_version(home, tmp_path):
    take_in(home, write_batch(tmp_path / "one", news=MINE))
    right = stored_vectors(home)
    numbers, source_ids = zip(*home.db.all(sa.select(*T_Source.c["number", "source_id"])), strict=True)
    home.vectors.upsert(SPACE, home.text_model.name, numbers, source_ids, embedded("earlier", "version"))
    with home.db.write() as connection:
        connection.execute(T_Store.update().values(topics_version=None))
    assert not topics_are_current(home.db)

    take_in(home, write_batch(tmp_path / "two", news=CHESS))
    assert topics_are_current(home.db)
    stored = stored_vectors(home)
    np.testing.assert_allclose([stored[source_id] for source_id in right], list(right.values()), atol=1e-5)
    assert audit(home).status == "passed"
