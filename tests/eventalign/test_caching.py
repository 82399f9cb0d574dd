"""Answers that are kept until the database changes."""

from itertools import count

from eventalign.caching import until_next_write


def test_an_answer_is_kept_for_its_own_key_and_database_until_a_write(make_home):
    one, other, answers = make_home("one").db, make_home("other").db, count()
    asked = [(one, "a"), (one, "a"), (one, "b"), (other, "a")]
    assert [until_next_write(db, key, answers.__next__) for db, key in asked] == [0, 0, 1, 2]
    with one.write():
        pass
    assert [until_next_write(db, key, answers.__next__) for db, key in asked] == [3, 3, 4, 2]
