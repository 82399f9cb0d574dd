"""Reading alerts, each with its event as that now stands."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from eventalign.watches.digests import Digest, digests
from resources.mysql.database import Query, Row, rows_in
from resources.mysql.watch_schema import T_Alert, T_Notification, T_Watch

Reason = Literal["match", "size", "languages"]
ALERTS = (
    sa.select(T_Alert, T_Watch.c.name.label("watch"))
    .join(T_Watch, T_Watch.c.watch_id == T_Alert.c.watch_id)
    .order_by(T_Alert.c.alert_id.desc())
)


class Notification(BaseModel):
    target: str = Field(description="Its name in the setting alert_targets.")
    attempts: int
    due_at: datetime | None = Field(description="When it is tried next. Null once it is sent, or given up.")
    sent_at: datetime | None
    problem: str | None


class Alert(BaseModel):
    alert_id: int
    watch_id: int
    watch: str = Field(description="The watch's name.")
    at: datetime
    reasons: list[Reason] = Field(description="The event first matched, passed a size, or reached both languages.")
    size: int = Field(description="The event's sources at that time.")
    source_id: str = Field(description="One that matched.")
    event: Digest | None = Field(description="As it now stands. Null if its sources have been removed.")
    notifications: list[Notification]

    def in_words(self) -> list[str]:
        said = {"match": "new match", "size": f"reached {self.size:,} sources", "languages": "now in both languages"}
        return [said[reason] for reason in self.reasons]


def alerts_of(watch_id: int | None) -> Query:
    """One watch's alerts, or all. The newest come first."""
    return ALERTS.where(T_Alert.c.watch_id == watch_id) if watch_id else ALERTS


def read_alerts(connection: sa.Connection, rows: Sequence[Row]) -> list[Alert]:
    """From rows of ALERTS."""
    events = digests(connection, {row.event_id for row in rows})
    notifications = defaultdict(list)
    query = sa.select(T_Notification).order_by(T_Notification.c.target)
    for sent in rows_in(connection, query, T_Notification.c.alert_id, [row.alert_id for row in rows]):
        notifications[sent.alert_id].append(Notification(**sent._asdict()))
    return [
        Alert(**row._asdict(), event=events.get(row.event_id), notifications=notifications[row.alert_id])
        for row in rows
    ]
