"""Events in a line or two, for alerts and for what is new."""

from collections.abc import Iterable

import sqlalchemy as sa
from pydantic import BaseModel, Field

from alignment_assets.briefs.model import Sentence
from alignment_assets.briefs.storage.reading import read_briefs
from alignment_assets.events.exports import find_event


class Digest(BaseModel):
    event_id: str
    title: str
    title_en: str | None
    title_zh: str | None
    summary_en: Sentence | None = Field(description="The first sentence of its brief, with the source of that.")
    summary_zh: Sentence | None
    size: int

    def title_in(self, language: str) -> str:
        return (self.title_zh if language == "zh" else self.title_en) or self.title

    def summary_in(self, language: str) -> Sentence | None:
        """In the other language if there is none in this one."""
        return (self.summary_zh if language == "zh" else self.summary_en) or self.summary_en or self.summary_zh


def digests(connection: sa.Connection, event_ids: Iterable[str]) -> dict[str, Digest]:
    """A merged event's id gives its successor, and an emptied one's nothing."""
    events = {event_id: event for event_id in event_ids if (event := find_event(connection, event_id))}
    briefs = read_briefs(connection, list(events.values()))
    return {
        event_id: Digest(
            **event._asdict(),
            summary_en=next(iter(brief.summary_en), None),
            summary_zh=next(iter(brief.summary_zh), None),
        )
        for (event_id, event), brief in zip(events.items(), briefs, strict=True)
    }
