"""The tables that say which names are one entity."""

from sqlalchemy import Boolean, Integer

from resources.mysql.columns import Id, Name, Time, column, key, serial, table
from resources.mysql.schema import EntityKey, Word

WITHDRAWN = "withdrawn"  # the evidence of a link whose source has changed, until the next alignment deletes it

# One row per source that shows a Chinese name to be the same as an English one.
T_Name_Link = table(
    "T_Name_Link",
    key("source_id"),
    key("entity_key", EntityKey, index=True),  # of the Chinese name
    column("name_zh", Name),
    column("same_as", EntityKey, index=True),  # the key of the English name
    column("name", Name),
    column("kind", Word),
    column("evidence", Word),  # brackets, pinyin, sound, company or withdrawn
    column("witness_id", Id),  # the source that has the English name
    of_source=True,
)

# One row per spelling of each person or organisation that was imported from Wikidata.
T_Wikidata_Name = table(
    "T_Wikidata_Name",
    key("entity_key", EntityKey),
    key("qid", Word, index=True),
    column("name", Name),
    column("name_zh", Name, null=True),
    column("kind", Word),
    column("articles", Integer),
)

# One row per time that a person merged an entity into another, or parted a name from its entity.
T_Entity_Correction = table(
    "T_Entity_Correction",
    serial("id"),
    column("entity_key", EntityKey),
    column("own_name", Name),
    column("same_as", EntityKey, null=True),  # null where it was parted
    column("name", Name),  # this and the next two are of the entity that it joined or left
    column("kind", Word),
    column("qid", Word, null=True),
    column("author", Name),
    column("at", Time),
    column("undone", Boolean, default=False),
)
