"""Posts and comments from the download that Facebook gives a user of their own data."""

import re

from preprocessing_assets.sources.cleaning import mend_encoding
from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.fields.names import Record, dig, first_text, name_of, records_in, text_of

# An entry's title is no headline: it says who did what.
_ACTOR = re.compile(
    r"(.{1,80}?)(?: (?:updated|shared|added|posted|commented|replied|wrote|was|is)\b"
    r"| ?(?:更新了|分享了|新增了|添加了|发布了|發佈了|评论了|回應了|回复了|回覆了))"
)


def is_download_entry(record: Record) -> bool:
    if "timestamp" not in record or "id" in record:
        return False
    parts = records_in(record.get("data")) + records_in(dig(record, "attachments", "data"))
    if isinstance(record.get("data"), list) and _ACTOR.match(mend_encoding(text_of(record.get("title")))):
        return True
    return any(
        not part.keys().isdisjoint(("post", "comment", "update_timestamp", "media", "external_context"))
        for part in parts
    )


def map_download_entry(entry: Record) -> Draft:
    data = {key: value for part in records_in(entry.get("data")) for key, value in part.items()}
    actor = _ACTOR.match(mend_encoding(text_of(entry.get("title"))))
    draft = Draft(
        entry, times=[entry["timestamp"]], text=first_text([data.get("post"), dig(data, "comment", "comment")])
    )
    draft.author = name_of(dig(data, "comment", "author")) or (actor[1] if actor else "")
    for attachment in records_in(entry.get("attachments")):
        for part in records_in(attachment.get("data")):
            draft.links += filter(None, [text_of(dig(part, "external_context", "url"))])
            draft.media += filter(None, [text_of(dig(part, "media", "uri"))])
            draft.text = draft.text or text_of(dig(part, "media", "description"))
            shared = (dig(part, "external_context", "name"), dig(part, "event", "name"), dig(part, "poll", "question"))
            draft.shared += map(text_of, (*shared, part.get("text"), dig(part, "media", "description")))
    return draft
