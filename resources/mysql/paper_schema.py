"""The tables of the paper catalogue."""

from sqlalchemy import JSON, BigInteger, Integer, String

from resources.mysql.columns import Id, LongText, Name, Time, column, key, serial, table

# What batches delivered

# One row per file of paper records that was found whole, with how far storing it has come.
T_Paper_File = table(
    "T_Paper_File",
    key("file_id", BigInteger),  # T_File's
    column("revision", BigInteger, index=True),
    column("reader", Id),
    *(column(count, Integer, default=0) for count in ("new", "updated", "duplicates")),
)

# One row per distinct metadata record, however often it was delivered. A row never changes.
T_Paper_Record = table(
    "T_Paper_Record",
    serial("record"),
    column("identity", Name, index=True),  # shared by the versions of a record
    column("content", Id),
    column("arxiv_id", Id, null=True, index=True),
    column("doi", Name, null=True, index=True),
    column("title_key", BigInteger, index=True),
    column("title", LongText),
    column("authors", JSON),
    column("abstract", LongText, null=True),
    column("categories", JSON),
    column("year", Integer, null=True),
    column("edited", Id, null=True),  # the day of this version, as 2025-01-31
    column("url", LongText, null=True),
    column("source_id", Id, null=True),  # of the full text
    column("venue", Name, null=True),
    column("track", Name, null=True),
    column("decision", LongText, null=True),
    column("submission", Name, null=True),  # the venue's own id
)

T_Paper_Delivery = table(
    "T_Paper_Delivery",
    key("file_id", BigInteger),
    key("position", Integer),  # among the file's usable records, from 0
    column("line", Integer),
    column("record", BigInteger, index=True),
)

# One row per record that was delivered or withdrawn, until the catalogue has taken that in.
T_Paper_Change = table("T_Paper_Change", serial("id"), column("record", BigInteger))

# The catalogue, which is worked out from the above

T_Paper = table(
    "T_Paper",
    key("paper_id", Name),  # its arXiv id, else its DOI, else a hash
    column("record", BigInteger),  # the one that gives its title and authors
    column("year", Integer, null=True),  # the earliest of its records
)

T_Paper_Link = table("T_Paper_Link", key("record", BigInteger), column("paper_id", Name, index=True))

T_Submission = table(
    "T_Submission",
    key("paper_id", Name),
    key("number", Integer),
    column("venue", Name),
    column("year", Integer, null=True),
    column("track", Name, null=True),
    column("venue_key", Name, index=True),  # without case, spaces or punctuation
    column("track_key", Name),
    column("outcome", String(16)),  # accepted, rejected, withdrawn, unknown or conflict
    column("history", JSON),  # {track, decision, outcome, batch, revision, file, line} for each time it was listed
)

# Collection from arXiv

# One row per host: when the next request may go out.
T_Arxiv_Turn = table("T_Arxiv_Turn", key("host", Name), column("not_before", Time))

# One row per query and month: papers submitted before this time have been collected.
T_Arxiv_Checkpoint = table("T_Arxiv_Checkpoint", key("listing"), column("since", Time))

# One row per version of a paper that has been put into a batch.
T_Arxiv_Paper = table("T_Arxiv_Paper", key("versioned_id"), column("batch", Name))
