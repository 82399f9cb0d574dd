"""Notes and comments from Xiaohongshu's web API, MediaCrawler and XHS-Downloader."""

import re

from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.drafts.envelopes import find_records
from preprocessing_assets.sources.drafts.plain import map_plain
from preprocessing_assets.sources.fields.names import Record, dig, text_of

_NOTE_URL = re.compile(r"xiaohongshu\.com/(?:explore|discovery/item|search_result)/([0-9a-f]{24})")


def notes_in(value: Record) -> list[Record]:
    """The notes of a feed or a search, which has each id outside its card."""
    items = find_records(value, lambda item: isinstance(item.get("note_card"), dict))
    return [{"note_id": item.get("id")} | item["note_card"] for item in items]


def map_note(note: Record) -> Draft:
    if "user_info" in note and "content" in note:  # a comment as the API gives it
        note = {"comment_id": note.get("id"), "parent_comment_id": dig(note, "target_comment", "id")} | note
    draft = map_plain(note)
    draft.text, draft.lead = (draft.text or draft.lead).replace("[话题]#", "#"), ""
    draft.title = draft.title or text_of(note.get("display_title"))
    if draft.text.startswith(draft.title.replace("[话题]#", "#")):  # MediaCrawler titles an untitled note with its text
        draft.title = ""
    if draft.id is None and (place := _NOTE_URL.search(draft.url)):
        draft.id = place[1]
    return draft
