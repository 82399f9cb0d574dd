"""The copy of Milvus Lite in memory."""

import numpy as np
import pytest

from resources.milvus import memory
from resources.milvus.memory import MemoryCopy, note_changes


@pytest.fixture
def stored():
    """Vectors by id, in several blocks with gaps."""
    rng = np.random.default_rng(0)
    return {int(number): rng.normal(size=8).astype(np.float32) for number in rng.choice(3 * memory.BLOCK, 50)}


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "changes" / "topics"


@pytest.fixture
def copy(stored, journal, monkeypatch):
    monkeypatch.setattr(memory, "STEP", 20)
    return MemoryCopy(journal, stored.keys, lambda ids: {number: stored[number] for number in stored.keys() & ids})


def assert_agrees(copy, stored, limit, among=None):
    query = np.ones(8, np.float32)
    ranked = sorted(stored if among is None else stored.keys() & among, key=lambda number: -stored[number] @ query)
    hits = copy.search(query, limit, among)
    assert [number for number, _ in hits] == ranked[:limit]
    assert np.allclose([cosine for _, cosine in hits], [stored[number] @ query for number in ranked[:limit]], atol=1e-5)


def test_it_fills_in_steps_and_then_finds_the_nearest(copy, stored):
    assert [(copy.catch_up(), copy.filled) for _ in range(3)] == [(True, False), (True, False), (False, True)]
    for among in (None, [], [*list(stored)[::4], 10**9], range(memory.BLOCK + 500)):
        for limit in (3, 100):
            assert_agrees(copy, stored, limit, among)


def test_it_follows_the_journal_past_a_line_that_a_crash_cut_short(copy, stored, journal):
    while copy.catch_up():
        pass
    gone = [number for number in stored if number < memory.BLOCK]
    changed = max(stored)
    note_changes(journal, gone)
    for number in gone:
        del stored[number]
    with journal.open("a") as file:
        file.write(" 12")
    stored[changed] = stored[10**7] = np.ones(8, np.float32)
    stored[changed] = 2 * stored[changed]
    note_changes(journal, [changed, 10**7])
    while copy.catch_up():
        pass
    assert_agrees(copy, stored, 100)
