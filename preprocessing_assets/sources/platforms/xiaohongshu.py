"""Notes and comments from Xiaohongshu's web API, MediaCrawler and XHS-Downloader."""

import re
from typing import Any

from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.drafts.envelopes import find_records
from preprocessing_assets.sources.drafts.plain import map_plain
from preprocessing_assets.sources.fields.names import Record, dig, records_in

_NOTE_URL = re.compile(r"xiaohongshu\.com/(?:explore|discovery/item|search_result)/([0-9a-f]{24})")
_TITLE_LENGTH = 20  # collectors title an untitled note with at least this much of its text


def notes_in(value: Record) -> list[Record]:
    """The notes of a feed or a search, which has each id outside its card."""
    items = find_records(value, lambda item: isinstance(_card(item), dict))
    return [{"note_id": item.get("id")} | _card(item) for item in items]


def _card(item: Record) -> Any:
    return item.get("note_card") or item.get("noteCard")


def map_note(note: Record) -> Draft:
    if "user_info" in note and "content" in note:  # a comment as the API gives it
        note = {"comment_id": note.get("id"), "parent_comment_id": dig(note, "target_comment", "id")} | note
    draft = map_plain(note)
    if draft.lead.startswith(draft.title) and len(draft.title) >= min(len(draft.lead), _TITLE_LENGTH):
        draft.title = ""
    draft.text, draft.lead = (draft.text or draft.lead).replace("[话题]#", "#"), ""
    tags = records_in(note.get("corner_tag_info") or note.get("cornerTagInfo"))  # all that a search says of the time
    draft.times = draft.times or [tag.get("text") for tag in tags if tag.get("type") == "publish_time"]
    if draft.id is None and (place := _NOTE_URL.search(draft.url)):
        draft.id = place[1]
    return draft
