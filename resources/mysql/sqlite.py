"""Erasing what SQLite keeps of deleted rows."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from resources.errors import UnavailableError

READER_SECONDS = 60


def erase_deleted_rows(path: Path | str) -> None:
    """Write the file anew and empty its log. Both hold deleted text until its place is used again."""
    try:
        with closing(sqlite3.connect(path, timeout=3600, autocommit=True)) as connection:
            connection.execute("VACUUM")
            # Poll instead of waiting: a checkpoint that waits for readers blocks all writers.
            connection.execute("PRAGMA busy_timeout=0")
            deadline = time.monotonic() + READER_SECONDS
            while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise sqlite3.OperationalError("another program is still reading it")
                time.sleep(0.1)
    except sqlite3.OperationalError as error:
        raise UnavailableError(f"The purge is unfinished, since {path} could not be written anew: {error}.") from None
