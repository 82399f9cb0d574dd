"""The asset from sources to passages."""

import dagster as dg
import sqlalchemy as sa

from eventalign.search.indexing import index_slice
from preprocessing_assets.assets import t_source
from preprocessing_assets.batches import delivered
from preprocessing_assets.sources.mapping import is_mapped
from preprocessing_assets.steps import PER_BATCH, AssetOptions, Metadata, materialise, preview, require
from resources.milvus.vectors import Vectors
from resources.models.text import TextModel
from resources.mysql.database import Database
from resources.mysql.search_schema import T_Passage

SEARCH: AssetOptions = {**PER_BATCH, "pool": "search"}  # embedding is slow, and must not hold up the next batch


@dg.asset(
    **SEARCH,
    group_name="search",
    kinds={"sql", "milvus"},
    op_tags={"dagster/priority": -1},  # last, in a run with other assets
    deps=[t_source],
    code_version="1",
)
def passages(
    context: dg.AssetExecutionContext,
    mysql: dg.ResourceParam[Database],
    milvus: dg.ResourceParam[Vectors],
    text_model: dg.ResourceParam[TextModel],
) -> None:
    """One row of T_Passage, and one vector in Milvus, per passage of a source.

    `serve` and `eventalign index` make them too, a slice at a time, and report each batch that they finish.
    """

    def embed(batch: str) -> Metadata:
        require("t_source", is_mapped(mysql, batch))
        while index_slice(mysql, milvus, text_model, delivered(batch)):
            pass
        query = sa.select(*T_Passage.c["source_id", "page", "start"]).where(T_Passage.c.source_id.in_(delivered(batch)))
        rows = (row._asdict() for row in mysql.all(query.limit(5)))
        return {"embedded": count_embedded(mysql, batch), "preview": preview(rows, batch)}

    materialise(context, mysql, embed, ingesting=False)


def count_embedded(db: Database, batch: str) -> int:
    return db.scalar(sa.select(sa.func.count(T_Passage.c.vector)).where(T_Passage.c.source_id.in_(delivered(batch))))
