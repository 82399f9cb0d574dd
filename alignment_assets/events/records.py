"""The rows that alignment writes."""

from datetime import datetime
from typing import NamedTuple, TypedDict


class Binding(NamedTuple):
    """What is decided in a row of T_Event_Bind. With the defaults, the source is in no event."""

    source_id: str
    stamp: str  # of the fingerprint that was aligned
    reason: str
    event_id: str | None = None
    role: str | None = None
    score: float | None = None
    runner_up: str | None = None
    runner_up_score: float | None = None
    duplicate_of: str | None = None
    pinned: bool = False


class BindingChange(NamedTuple):
    """A row of T_Bind_Change."""

    source_id: str
    from_event: str | None
    to_event: str | None
    role: str | None
    cause: str


class EventEntity(TypedDict):
    key: str
    name: str
    kind: str
    qid: str | None


class Event(NamedTuple):
    """A row of T_Event, without its heading."""

    event_id: str
    core_id: str
    size: int
    start: datetime | None
    end: datetime | None
    places: list[EventEntity]
    entities: list[EventEntity]
