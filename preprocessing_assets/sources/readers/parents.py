"""Tie comments that have a file of their own to their posts, and find the article that a comment names."""

import re
import sqlite3
from collections.abc import Iterable
from functools import lru_cache

from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.fields.ids import host_of, id_text, is_row_number, parent_text
from preprocessing_assets.sources.fields.names import find_fields
from resources.source_types import SOCIAL, SourceType

# post_comments.csv holds comments, and posts_with_comments.json holds posts.
_COMMENTS = re.compile(r"(?<![a-z])(?:comments?|replies)(?![a-z])|(?-i:Comments)|评论|評論|留言", re.I)
_BOTH = re.compile(r"(?:with|without|and|no|[&+含带帶及和与與])[\W_]*(?:comment|replies|评论|評論|留言)", re.I)


@lru_cache(maxsize=64)
def holds_comments(file: str, sheet: str = "") -> bool:
    """Whether the file, its folder or the sheet is named for comments."""
    return any(_COMMENTS.search(name) and not _BOTH.search(name) for name in (*file.split("/")[-2:], sheet))


def place_comment(draft: Draft, source_type: SourceType) -> None:
    """In a file of comments, `post_id` and an article's URL name the post, and not the record itself."""
    if draft.title or draft.thread is not None:
        return
    found = find_fields(draft.record)
    if post := next(filter(parent_text, found.get("thread", ())), None):
        own = id_text(draft.id)
        if own == id_text(post):
            # The first comment on the first article has the article's number by chance.
            is_stated_twice = sum(id_text(value) == own for value in draft.record.values()) > 1
            if draft.comments or (is_stated_twice and (source_type in SOCIAL or not is_row_number(own))):
                return  # the post itself, at the head of its thread
            draft.id = draft.id if is_stated_twice else None
        draft.thread = post
    elif source_type not in SOCIAL and draft.parent is None and draft.url and not draft.comments:
        draft.parent = draft.url.partition("#")[0]


class ParentIndex:
    """The ids and URLs of a batch's source folders, in a temporary database that spills to disk.

    A comment and its article cannot work out each other's id if only one has a URL to scope it.
    """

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
