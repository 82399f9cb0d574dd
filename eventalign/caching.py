"""Keeping answers that take a pass over a whole table, for as long as the database stays the same."""

from collections.abc import Callable, Hashable
from typing import Any
from weakref import WeakKeyDictionary

from resources.mysql.database import Database

MAX_ANSWERS = 100
_kept: WeakKeyDictionary[Database, tuple[int, dict[Hashable, Any]]] = WeakKeyDictionary()  # with the count of writes


def until_next_write[T](db: Database, key: Hashable, compute: Callable[[], T]) -> T:
    """What `compute` gave for this key, unless any process has written to the database since."""
    writes = db.count_writes()
    kept_at, answers = _kept.get(db, (None, {}))
    if kept_at != writes or len(answers) > MAX_ANSWERS:
        _kept[db] = writes, (answers := {})
    if key not in answers:
        answers[key] = compute()
    return answers[key]
