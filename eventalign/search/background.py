"""Indexing for search in the background of `serve`, in the gaps that ingests and requests leave."""

import logging
import time
from collections.abc import Callable
from threading import Event

from eventalign.search.indexing import count_waiting, index_slice, index_uploads
from eventalign.search.keywords import refresh_keywords
from eventalign.search.meaning import refresh_vectors
from eventalign.search.search import warm_up
from preprocessing_assets import batches
from resources.errors import describe
from resources.home import Home

IDLE_SECONDS = 2
ERROR_SECONDS = 30
PATIENCE_SECONDS = 60  # a home that is never quiet still gets a slice this often
log = logging.getLogger(__name__)


def catch_up(home: Home) -> int:
    """Do one slice of whatever indexing waits, uploads first, and return how many sources still wait."""
    refresh_keywords(home)
    if count_waiting(home.db) and not index_uploads(home.db, home.vectors, home.text_model):
        index_slice(home.db, home.vectors, home.text_model)
    refresh_vectors(home)
    return count_waiting(home.db)


def keep_indexed(home: Home, in_use: Callable[[], bool], stop: Event) -> None:
    warm, last_slice, pause = False, time.monotonic(), 0.0
    while not stop.wait(pause):
        try:
            if not warm:
                warm_up(home)
                warm = True
            busy = in_use() or batches.in_state(home.db, "stable", "copied")
            if busy and time.monotonic() - last_slice < PATIENCE_SECONDS:
                pause = 0.5
                continue
            pause = 0 if catch_up(home) else IDLE_SECONDS
            last_slice = time.monotonic()
        except Exception as error:  # whatever it was, the next slice may work, and the pages still do
            known = describe(error)
            log.warning("Indexing failed, and will be tried again. %s", known[0] if known else "", exc_info=not known)
            pause = ERROR_SECONDS
