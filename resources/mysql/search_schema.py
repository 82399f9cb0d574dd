"""The tables of passages and document collections."""

from sqlalchemy import BigInteger, Integer, LargeBinary

from resources.mysql.columns import Id, LongText, Name, Time, column, key, serial, table

# One row per source that has been cut into passages.
T_Split = table(
    "T_Split",
    key("source_id"),
    column("model", Id),  # stamp of the model whose tokenizer sized them
    column("passages", Integer),
    column("embedded", BigInteger, null=True, index=True),  # T_Store's writes when the last got its vector
    of_source=True,
)

T_Passage = table(
    "T_Passage",
    serial("id"),
    column("source_id", Id, index=True),
    column("start", Integer),  # in tweet_topic
    column("page", Integer, null=True),
    column("section", Name, null=True, index=True),
    column("text", LongText),
    column("vector", LargeBinary, null=True),  # float16; null until Milvus has it
    of_source=True,
    space="passages",
)

T_Collection = table("T_Collection", key("name", Name), column("created_at", Time))

# One row per upload. Uploads of the same bytes share one source.
T_Document = table(
    "T_Document",
    key("document_id"),
    column("collection", Name, index=True),
    column("filename", Name),
    column("size", BigInteger),
    column("batch", Name, index=True),
    column("source_id", Id, index=True),
    column("uploaded_at", Time),
    column("failure", LongText, null=True),  # why its passages could not be made
)
