"""The tables. With the archive, they hold the truth."""

from sqlalchemy import JSON, BigInteger, Boolean, Double, Index, Integer, LargeBinary, String, UniqueConstraint

from resources.mysql.columns import Id, LongText, Name, Time, column, key, serial, table

Word = String(16)
Sha256 = String(64)
EntityKey = String(100)

# The store

# One row. Every write transaction updates it first, which makes writers take turns.
T_Store = table(
    "T_Store",
    key("id", Integer),
    column("writes", BigInteger),
    column("closed", LongText, null=True),  # why this database may not be written
    column("filling", Id, null=True),  # stamp of a migration's or restore's origin, while it keeps readers out
    column("reindexing", Id, null=True),  # stamp of the models and server that an unfinished reindex is for
    column("topics_version", Word, null=True),  # of the topic vectors in Milvus, once all of them are of one
)

# One row per kind of vector in Milvus.
T_Vector_Space = table("T_Vector_Space", key("space", Word), column("model", LongText), column("prefix", Name))

# One row per vector whose row in SQL was deleted, until Milvus has dropped it.
T_Stale_Vector = table("T_Stale_Vector", key("space", Word), key("id", BigInteger))

# Batches

T_Batch = table(
    "T_Batch",
    key("batch", Name),
    column("state", Word),
    column("reason", LongText, null=True),
    column("changed_at", Time),
    column("origin", LongText, null=True),  # the folder that the next revision is copied from
    # Signatures of the folder: as the last scan saw it, as found complete, and as archived.
    column("seen", Id, null=True),
    column("accepted", Id, null=True),
    column("copied", Id, null=True),
    column("seen_at", Time, null=True),
    column("unchanged_scans", Integer, default=0),
    column("round", Id, null=True),
    column("launches", Integer, default=0),  # runs that the sensor has asked for in this round
    column("source_folder", Name, null=True),  # that `origin` is read under, if it is a lone file or has none
    column("run_id", String(36), null=True),  # of its last run in Dagster
    column("dismissed_at", Time, null=True),  # it counts only until the batch next changes
)

T_Attempt = table(
    "T_Attempt",
    serial("id"),
    column("batch", Name, index=True),
    column("started_at", Time),
    column("ended_at", Time, null=True),
    column("outcome", Word),  # running, interrupted, or the batch's state at the end
    column("reason", LongText, null=True),
)

T_Revision = table(
    "T_Revision",
    serial("revision"),
    column("batch", Name, index=True),
    column("folder", LongText),  # in the archive
    column("copied_at", Time),
    column("mode", Word, null=True),  # snapshot or increment, as the manifest declared
    column("mapped", Id, null=True),  # stamp of the readers and settings that mapped it
    column("identified", Id, null=True),  # stamp of later ones, for which its records' new ids are in T_Local_Id
    column("aligned", Boolean, default=False, index=True),
    *(column(count, Integer, default=0) for count in ("read", "new", "updated", "duplicates", "rejects")),
)

# One row per file of a revision, and per file that its manifest promised.
T_File = table(
    "T_File",
    serial("id"),
    column("revision", BigInteger, index=True),
    column("file", LongText),
    column("size", BigInteger, null=True),
    column("sha256", Sha256, null=True),  # null if it is not in the archive
    column("declared", JSON),  # the manifest's size, sha256 and records
    column("fault", LongText, null=True),  # why it is not read
    column("changed", Boolean),  # since the revision before; only changed files are read
    column("records", Integer, default=0),
)

T_Reject = table(
    "T_Reject",
    serial("id"),
    column("batch", Name, index=True),
    column("revision", BigInteger),
    column("file", LongText),
    column("line", Integer, null=True),
    column("reason", LongText),
    column("current", Boolean, default=True),  # until a later revision reads the file again, or lacks it
)

# Sources

T_Source = table(
    "T_Source",
    serial("number"),
    column("source_id", Id, unique=True),
    column("source_type", Word),
    column("original_id", LongText),
    column("batch", Name, index=True),
    # Where the raw record lies.
    column("revision", BigInteger),
    column("file", LongText),
    column("line", Integer, null=True),
    column("content", Id),  # hash of all that follows
    column("title", LongText, null=True),
    column("tweet_topic", LongText),
    column("own_length", Integer, null=True),
    column("published_at", Time, null=True, index=True),
    column("url", LongText, null=True),
    column("author", LongText, null=True),
    column("parent_source_id", Id, null=True, index=True),
    column("relation", Word, null=True),
    column("links", JSON),
    column("details", JSON),
    column("warning", LongText, null=True),
    of_source=True,
    space="topics",
)

# One row per source and revision that delivered it.
T_Delivery = table(
    "T_Delivery",
    key("revision", BigInteger),
    key("source_id", index=True),
    column("content", Id),
    column("edited_at", Time, null=True),
    column("washed", Boolean),
)

# One row per delivered record whose id is so small that unrelated records may have it too.
T_Local_Id = table(
    "T_Local_Id",
    key("revision", BigInteger),
    key("place"),  # stamp of its position in the revision
    column("file", LongText),
    column("claimed", Id),  # the source id that the record's own id maps to
    column("source_id", Id),  # the one that it got, which differs if an unrelated record has `claimed`
    column("digest", Id, index=True),  # of its text and time, to recognise the record if its id changes
    Index("ix_T_Local_Id_claimed", "claimed", "revision", "place", "source_id"),
)

# One row per image or video of a source.
T_Media = table(
    "T_Media",
    key("source_id"),
    key("position", Integer),
    column("path", LongText),  # in the archive
    column("opened", Boolean, default=False),  # its stills are in T_Picture
    of_source=True,
)

# One row per still: an image, or a key frame of a video.
T_Picture = table(
    "T_Picture",
    serial("id"),
    column("source_id", Id, index=True),
    column("path", LongText),  # in the archive
    column("frame", Integer),  # which still of that file
    column("phash", Word, index=True),  # 64 bits, in hex
    column("vector", LargeBinary, null=True),  # CLIP, float16; null while the picture waits for the model
    of_source=True,
    space="pictures",
)

# Rounds

T_Round = table("T_Round", serial("id"), column("round", String(64), unique=True))

T_Round_Item = table(
    "T_Round_Item",
    serial("position"),
    column("round_id", BigInteger),
    column("source_id", Id),
    column("outcome", Word, null=True),  # taken, done or skipped
    UniqueConstraint("source_id", "round_id"),
    Index("ix_T_Round_Item_round", "round_id", "outcome"),
    of_source=True,
)

# One row from the first `eventalign wash next` on.
T_Wash_Cursor = table("T_Wash_Cursor", key("round_id", BigInteger), column("last_source_id", Id, null=True))

# What is worked out from sources

T_Derived = table(
    "T_Derived",
    key("source_id"),
    column("stamp", Id),  # of the content, code and aliases that it came from
    column("language", Word),
    column("voice", Word),
    column("keywords", JSON),
    column("dates", JSON),
    column("entities", JSON),  # [key, name, kind, qid, mentions, within, *written] each
    column("hashtags", JSON),
    column("words", LongText),  # of its own text, joined by spaces
    column("in_milvus", Boolean, default=False),
    of_source=True,
)

# One row per source whose fingerprint is to be made again. fingerprint/outdated.py explains the causes.
T_Outdated = table("T_Outdated", key("source_id"), key("cause", Word), of_source=True)

T_Alias = table(
    "T_Alias",
    key("origin", Word),  # user, wiki or wikidata
    key("alias", Name),
    key("qid", Word),  # empty where there is none
    column("name", LongText, null=True),  # null where Wikidata was asked in vain
    column("kind", Word),
)

T_Entity_Bind = table(
    "T_Entity_Bind",
    key("entity_key", EntityKey),
    column("qid", Word, null=True),
    column("name", Name),
    column("kind", Word),
)

T_Mention = table("T_Mention", key("source_id"), key("entity_key", EntityKey, index=True), of_source=True)

# Events

T_Event = table(
    "T_Event",
    key("event_id"),
    column("merged_into", Id, null=True, index=True),
    column("title", LongText),
    column("core_id", Id, null=True),
    column("size", Integer, index=True),  # 0 once merged or emptied
    column("start", Time, null=True),
    column("end", Time, null=True),
    column("places", JSON),  # {key, name, kind, qid} each, most mentioned first
    column("entities", JSON),  # likewise
    column("stale", Boolean, default=False, index=True),  # it lost sources, and awaits repair
    # Its heading, with `title`. alignment_assets/briefs/storage/headings.py makes it.
    column("title_en", LongText, null=True),
    column("title_zh", LongText, null=True),
    column("happened_on", String(10), null=True),  # like 2024-03-05
    column("place", JSON(none_as_null=True), null=True),  # the fields of briefs.place.Place
    column("place_key", EntityKey, null=True),
    *(column(name, EntityKey, null=True, index=True) for name in ("region_key", "country_key")),
    column("cited", JSON(none_as_null=True), null=True),  # each title's and the day's source id; null for a person
    column("heading_version", Integer, null=True, index=True),
    # These have all that the totals and the list of latest events test, so that neither reads a row which fails.
    Index("ix_T_Event_totals", "place_key", "event_id", "size", "start", "end"),
    Index("ix_T_Event_latest", "end", "event_id", "size", "start", postgresql_ops={"end": "NULLS FIRST"}),
)

# One row per title that a person set.
T_Title = table(
    "T_Title",
    serial("id"),
    column("event_id", Id),  # which may have been merged since
    column("language", Word),
    column("title", LongText),
    column("author", Name),
    column("at", Time),
)

# One row per distinctive word of an event. Later batches find candidate events by these.
T_Event_Key = table(
    "T_Event_Key",
    key("event_id"),
    key("word", BigInteger),
    *(column(name, Integer, null=True) for name in ("first_week", "last_week")),  # the event's, counted from year 1
    Index("ix_T_Event_Key_weeks", "word", "last_week", "first_week"),
)

T_Event_Bind = table(
    "T_Event_Bind",
    key("source_id"),
    column("event_id", Id, null=True),
    column("role", Word, null=True),
    column("score", Double, null=True),
    column("reason", Name),
    column("runner_up", Id, null=True),
    column("runner_up_score", Double, null=True),
    column("duplicate_of", Id, null=True),
    column("pinned", Boolean, default=False),  # by a person
    column("stamp", Id),  # T_Derived's, when it was aligned
    # Copies of the source's, from when it was aligned. Filters read them from the index, without a join.
    column("published_at", Time, null=True),
    column("source_type", Word, null=True),
    column("language", Word, null=True),
    column("joined_at", Time, null=True),  # when it was first bound, or last went from no event to one
    Index("ix_T_Event_Bind_members", "event_id", "published_at", "source_type", "language", "joined_at", "role"),
    of_source=True,
)

T_Bind_Change = table(
    "T_Bind_Change",
    serial("id"),
    column("source_id", Id, index=True),
    column("at", Time),
    column("from_event", Id, null=True),
    column("to_event", Id, null=True),
    column("role", Word, null=True),
    column("cause", Name),
    of_source=True,
)

T_Event_Change = table(
    "T_Event_Change",
    serial("id"),
    column("event_id", Id),
    column("at", Time),
    column("change", Word),  # created, updated, merged or removed
)

T_Correction = table(
    "T_Correction",
    serial("id"),
    column("kind", Word),  # merge, split or move
    column("author", Name),
    column("at", Time),
    column("undone_at", Time, null=True),
    column("event_ids", JSON),  # the events involved; the one that received comes first
    column("before", JSON),  # the bindings as they were
)
