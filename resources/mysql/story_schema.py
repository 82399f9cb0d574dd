"""The tables of stories."""

from sqlalchemy import JSON, BigInteger, Boolean, String

from resources.mysql.columns import Id, Name, Time, column, key, serial, table

# One row per event. Pinned with no story, it is one that a person took out.
T_Story_Bind = table(
    "T_Story_Bind",
    key("event_id"),
    column("story_id", Id, null=True, index=True),
    column("core_id", Id),  # the source by which it was placed
    column("pinned", Boolean, default=False),
)

# One row per distinctive word of a story. Later events find candidate stories by these.
T_Story_Key = table("T_Story_Key", key("story_id"), key("word", BigInteger, index=True))

# One row per story that was merged into another.
T_Story_Merge = table("T_Story_Merge", key("story_id"), column("merged_into", Id, index=True))

# One row: the last row of T_Event_Change that stories reflect.
T_Story_Cursor = table("T_Story_Cursor", key("change", BigInteger))

T_Story_Correction = table(
    "T_Story_Correction",
    serial("id"),
    column("kind", String(16)),  # add or remove
    column("author", Name),
    column("at", Time),
    column("undone_at", Time, null=True),
    column("story_id", Id),
    column("event_id", Id),
    column("before", JSON),  # rows of T_Story_Bind as they were
)
