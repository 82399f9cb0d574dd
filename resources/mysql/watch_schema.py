"""The tables of watches and their alerts. They hold no text of a source, so removing one leaves nothing here."""

from sqlalchemy import JSON, BigInteger, Integer

from resources.mysql.columns import Id, LongText, Name, Time, column, key, serial, table

T_Watch = table(
    "T_Watch",
    serial("watch_id"),
    column("name", Name),
    column("query", LongText),
    *(column(name, LongText, null=True) for name in ("place", "entity", "language")),
    column("min_size", Integer),
    column("targets", JSON),  # names in the setting alert_targets
    column("translations", JSON),  # each word of the query -> words of the other language
    column("created_at", Time),
    column("last_old_source", BigInteger),  # sources up to this number were there before the watch
    column("checked", BigInteger),  # the last id of T_Bind_Change that has been looked at
    column("unmatched", JSON, null=True),  # large event -> the change and revision up to which no source matched
)

T_Alert = table(
    "T_Alert",
    serial("alert_id"),
    column("watch_id", BigInteger, index=True),
    column("event_id", Id, index=True),  # which may have been merged since
    column("source_id", Id, index=True),  # one that matched; it finds the event again if that gets another id
    column("at", Time),
    column("reasons", JSON),
    column("size", Integer),  # the event's, at that time
)

# One row per alert and target.
T_Notification = table(
    "T_Notification",
    key("alert_id", BigInteger),
    key("target", Name),
    column("attempts", Integer),
    column("due_at", Time, null=True, index=True),  # null once it is sent, or given up
    column("sent_at", Time, null=True),
    column("problem", LongText, null=True),
)
