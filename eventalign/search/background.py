"""Indexing for search in the background of `serve`, in the gaps that ingests and requests leave."""

import logging
import time
from collections.abc import Callable
from threading import Event

from eventalign.search.indexing import catch_up
from eventalign.search.search import warm_up
from preprocessing_assets import batches
from resources.errors import describe
from resources.home import Home

IDLE_SECONDS = 2
ERROR_SECONDS = 30
PATIENCE_SECONDS = 60  # a home that is never quiet still gets a slice this often
log = logging.getLogger(__name__)


def keep_indexed(home: Home, in_use: Callable[[], bool], stop: Event) -> None:
    warm, last_slice, pause = False, time.monotonic(), 0.0
    while not stop.wait(pause):
        try:
            if not warm:
                warm_up(home)
                warm = True
            busy = in_use() or batches.in_state(home, "stable", "copied")
            if busy and time.monotonic() - last_slice < PATIENCE_SECONDS:
                pause = 0.5
                continue
            pause = 0 if catch_up(home) else IDLE_SECONDS
            last_slice = time.monotonic()
        except Exception as error:  # whatever it was, the next slice may work, and the pages still do
            known = describe(error)
            log.warning("Indexing failed, and will be tried again. %s", known[0] if known else "", exc_info=not known)
            pause = ERROR_SECONDS
