"""Find the article that a comment names, when only one of the two has a URL to scope its id."""

import sqlite3
from collections.abc import Iterable

from preprocessing_assets.sources.fields.ids import host_of


class ParentIndex:
    """The ids and URLs of a batch's source folders, in a temporary database that spills to disk."""

    def __init__(self) -> None:
        self.folders: set[str] = set()
        self.database = sqlite3.connect("", check_same_thread=False)
        self.database.execute(
            "CREATE TABLE names (folder, name, host, source_id, PRIMARY KEY (folder, name, host)) WITHOUT ROWID"
        )

    def add(self, folder: str, records: Iterable[tuple[str, str, str]]) -> None:
        """Index a folder's records, each given as source id, original id and URL."""
        rows = (
            (folder, name, host_of(url), source_id) for source_id, own, url in records for name in {own, url or own}
        )
        self.database.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?, ?)", rows)
        self.folders.add(folder)

    def find(self, folder: str, name: str, host: str) -> str | None:
        """The record of that name on the same host, else the only one that is not known to be on another."""
        query = "SELECT source_id FROM names WHERE folder = ? AND name = ?"
        for same in dict.fromkeys((host_of(name) or host, "")):
            if row := self.database.execute(f"{query} AND host = ?", (folder, name, same)).fetchone():
                return row[0]
        rows = [] if host else self.database.execute(f"{query} LIMIT 2", (folder, name)).fetchall()
        return rows[0][0] if len(rows) == 1 else None

    def close(self) -> None:
        self.database.close()
