"""Indexing for search in the background of `serve`, in the gaps that ingests and requests leave."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event

import sqlalchemy as sa

from eventalign.orchestration.instance import open_instance
from eventalign.search.indexing import WAITS, count_waiting, index_slice, is_ingesting
from eventalign.search.keywords.index import refresh_keywords
from eventalign.search.meaning import preload_vectors
from eventalign.search.reporting import Reporter
from eventalign.search.search import warm_up
from preprocessing_assets.steps import RETRIES
from resources.errors import describe
from resources.home import Home
from resources.mysql.schema import T_Source
from resources.mysql.search_schema import T_Document

IDLE_SECONDS = 0.5
RETRY_SECONDS = 1  # before an upload's first retry, and twice as long before each next
ERROR_SECONDS = 30
MAX_WAIT_SECONDS = 60  # a home that is never quiet still gets a slice this often
log = logging.getLogger(__name__)

_WAITING_UPLOADS = sa.select(T_Document.c.source_id).where(
    T_Document.c.failure.is_(None), sa.exists().where(T_Source.c.source_id == T_Document.c.source_id, WAITS)
)


def catch_up(home: Home, stop: Callable[[], bool] | None = None) -> int:
    """Do one slice of whatever indexing waits, uploads first, and return how many sources still wait."""
    refresh_keywords(home)
    if _uploads_wait(home):
        _index_uploads(home, stop)
    elif count_waiting(home.db):
        index_slice(home.db, home.vectors, home.text_model, stop=stop)
    return count_waiting(home.db)


def keep_indexed(home: Home, in_use: Callable[[], bool], stop: Event) -> None:
    """Run until `stop`. Indexing gives way to ingests, and to requests unless somebody is waiting for an upload."""
    with _logging_failure("Search could not be made ready."):
        warm_up(home)
    while not stop.is_set():
        with _logging_failure("Indexing failed, and will be tried again."), open_instance(home) as instance:
            _index_in_gaps(home, Reporter(home.db, instance), in_use, stop)
        stop.wait(ERROR_SECONDS)


@contextmanager
def _logging_failure(message: str) -> Iterator[None]:
    """Log any failure and go on: the pages work without the indexer, and its next attempt may succeed."""
    try:
        yield
    except Exception as error:
        known = describe(error)
        log.warning("%s %s", message, known[0] if known else "", exc_info=not known)


def _index_in_gaps(home: Home, reporter: Reporter, in_use: Callable[[], bool], stop: Event) -> None:
    def busy() -> bool:
        return stop.is_set() or is_ingesting(home.db) or (in_use() and not _uploads_wait(home))

    last_slice, finished_at = time.monotonic(), None
    while not stop.is_set():
        writes = home.db.count_writes()
        overdue = time.monotonic() - last_slice > MAX_WAIT_SECONDS
        if writes == finished_at:  # all was indexed, and nothing has been written since
            last_slice = time.monotonic()
        elif overdue or not busy():
            waiting = catch_up(home, stop.is_set if overdue else busy)
            if preload_vectors(home) or waiting:
                reporter.report_now_and_then()
            else:
                reporter.report()
                finished_at = writes
            last_slice = time.monotonic()
            continue
        stop.wait(IDLE_SECONDS)


def _uploads_wait(home: Home) -> bool:
    return bool(home.db.all(_WAITING_UPLOADS.limit(1)))


def _index_uploads(home: Home, stop: Callable[[], bool] | None) -> None:
    """A failure that lasts is shown on the uploads. They then wait with all other sources, until they are retried."""
    for retry in range(RETRIES + 1):
        try:
            index_slice(home.db, home.vectors, home.text_model, _WAITING_UPLOADS, stop)
            return
        except Exception as error:
            reason, transient = describe(error) or (repr(error), False)
            if not transient or retry == RETRIES:
                failed = T_Document.c.source_id.in_([row.source_id for row in home.db.all(_WAITING_UPLOADS)])
                with home.db.write() as connection:
                    connection.execute(T_Document.update().where(failed).values(failure=reason))
                raise
        time.sleep(RETRY_SECONDS * 2**retry)
