"""The events that a text would join. It is aligned as an ingest would align it, and nothing is written."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import sqlalchemy as sa

from alignment_assets.events.aligning import align_recalled
from alignment_assets.events.deciding import decide
from alignment_assets.events.recall import recall_for
from alignment_assets.events.unstored import item_of
from alignment_assets.events.writing import existing_events
from alignment_assets.fingerprint.aliases import learned
from alignment_assets.fingerprint.analysis import Text, analyse
from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.platforms.dispatch import PLATFORMS
from preprocessing_assets.sources.platforms.guessing import likely_type
from preprocessing_assets.sources.readers.record_reader import RecordReader
from preprocessing_assets.sources.records import Reject, Source
from resources.errors import UserError
from resources.home import Home
from resources.mysql.database import rows_in
from resources.mysql.schema import T_Event
from resources.mysql.story_schema import T_Story_Bind

MAX_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Match:
    """An event, and the binding that the text would get."""

    event_id: str
    title: str
    size: int
    start: datetime | None
    end: datetime | None
    story_id: str | None
    role: str | None
    score: float | None
    reason: str


def match(home: Home, text: str, time: str | None = None, source_type: str | None = None) -> list[Match]:
    """None if the text would found an event or stay unbound, and several if it would merge them."""
    source = _read(home, text, time, source_type)
    (found,) = analyse([Text.of(source, home.settings)], learned.load(home.db))
    item = item_of(source, found)
    with home.db.read() as connection:
        recalled = recall_for(connection, home.vectors, home.text_model, [item])
        alignment = align_recalled(recalled, home.text_model, home.settings)
        assert alignment
        decision = decide(alignment, recalled.fresh, recalled.sampled, partial(existing_events, connection))
        binding = next(binding for one, binding in decision.bindings if one is item)
        fellows = (one for one, theirs in decision.bindings if theirs.event_id == binding.event_id)
        beside = Counter(one.event_id for one in fellows if one.event_id)
        if not (binding.event_id and beside):
            return []
        # If the text would split a part off an event, that part has no id yet, so the event stands for it.
        main = binding.event_id if binding.event_id in beside else beside.most_common(1)[0][0]
        ids = [main, *sorted(old for old, new in decision.successors.items() if new == main)]
        query = sa.select(*T_Event.c["event_id", "title", "size", "start", "end"], T_Story_Bind.c.story_id)
        query = query.outerjoin(T_Story_Bind, T_Story_Bind.c.event_id == T_Event.c.event_id)
        events = {row.event_id: row._asdict() for row in rows_in(connection, query, T_Event.c.event_id, ids)}
    return [Match(**events[one], role=binding.role, score=binding.score, reason=binding.reason) for one in ids]


def _read(home: Home, text: str, time: str | None, stated_type: str | None) -> Source:
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"The text is longer than {MAX_CHARACTERS:,} characters.")
    name = stated_type or likely_type([{"text": text}])
    if not (source_type := next((known for known in PLATFORMS if known == name), None)):
        raise UserError(f"{name[:50]!r} is not a source type. The types are {', '.join(PLATFORMS)}.")
    draft = Draft({}, id="unstored text", text=text, times=[time] if time else [])
    with closing(RecordReader({"": (source_type, "")}, lambda _: iter([(1, draft, None)]), home.settings)) as reader:
        (source,) = reader.read("")
    if isinstance(source, Reject) or not source.tweet_topic:
        raise UserError("The text has no words that can be read.")
    if time and not source.published_at:
        raise UserError(f"{source.warnings[0].replace('the', 'The', 1)}.")
    return source
