"""The asset from sources to passages."""

import dagster as dg
import sqlalchemy as sa

from eventalign.search.collections import is_upload, note_failure
from eventalign.search.indexing import count_waiting, index_slice
from preprocessing_assets.assets import t_source
from preprocessing_assets.batches import delivered
from preprocessing_assets.batches.partitions import BATCHES
from preprocessing_assets.sensor import COMMAND_TAG
from preprocessing_assets.steps import preview, stage
from resources.home import Home
from resources.mysql.search_schema import T_Passage


@dg.asset(partitions_def=BATCHES, group_name="search", kinds={"sql", "milvus"}, deps=[t_source, "bindings"])
def passages(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """One row of T_Passage, and one vector in Milvus, per passage of a source.

    A run embeds one slice, so that it never keeps later batches waiting. `serve` and `eventalign index` do the rest.
    """
    with stage(context, home, lock=False, on_failure=note_failure) as batch:
        sample = []
        if COMMAND_TAG not in context.run.tags or is_upload(home, batch):
            index_slice(home, delivered(batch))
            query = sa.select(*T_Passage.c["source_id", "page", "start"]).limit(5)
            sample = [row._asdict() for row in home.db.all(query.where(T_Passage.c.source_id.in_(delivered(batch))))]
        waiting = count_waiting(home, batch)
    return dg.MaterializeResult(metadata={"sources_waiting": waiting, "preview": preview(sample, batch)})
