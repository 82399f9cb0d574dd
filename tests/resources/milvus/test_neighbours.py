"""Nearest neighbours do not depend on how a store rounds, or on which of equal vectors it picks."""

from functools import partial

import numpy as np
import pytest

from resources.milvus.neighbours import nearest


@pytest.mark.parametrize("seed", range(5))
def test_copies_go_by_their_ids_whatever_the_store_prefers(seed):
    chance = np.random.default_rng(seed)
    texts = chance.normal(size=(60, 16))
    texts /= np.linalg.norm(texts, axis=1, keepdims=True)
    text_of = chance.permutation(np.repeat(np.arange(60), chance.choice([1, 1, 2, 30, 150], 60)))

    def search(ids, queries, limit):
        cosines = queries @ texts[text_of[ids]].T + chance.uniform(-3e-7, 3e-7, (len(queries), len(ids)))
        return [[(int(ids[i]), row[i]) for i in np.argsort(-row)[:limit]] for row in cosines]

    shards = [partial(search, ids) for ids in np.array_split(np.arange(len(text_of)), 3)]
    *found, of_nothing = nearest(shards, np.vstack([texts, np.zeros(16)]), 12)
    expected = np.argsort(-(texts @ texts.T)[:, text_of], kind="stable")[:, :12]
    assert [[number for number, _ in near] for near in found] == expected.tolist()
    assert of_nothing == []
