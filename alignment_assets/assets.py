"""The assets from sources to events."""

from collections.abc import Iterator

import dagster as dg
import sqlalchemy as sa

from alignment_assets.events.revisions import align_batch
from alignment_assets.fingerprint.derive import derive_batch
from alignment_assets.vectors.pictures import represent_pictures
from alignment_assets.vectors.topics import count_without_vector, represent_texts
from preprocessing_assets import batches
from preprocessing_assets.assets import big_wash_json
from preprocessing_assets.batches.partitions import BATCHES
from preprocessing_assets.steps import preview, stage
from resources.home import Home
from resources.mysql.schema import T_Derived, T_Event, T_Event_Bind, T_Source

REALIGN_TAG = "eventalign/realign"
Bind = T_Event_Bind.c


@dg.asset(partitions_def=BATCHES, group_name="alignment", kinds={"sql"}, deps=[big_wash_json])
def t_derived(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """One row of T_Derived per source: its language, keywords, and fingerprint of time, places and entities."""
    with stage(context, home) as batch:
        derived = derive_batch(home, batch)
        query = sa.select(*T_Derived.c["source_id", "language", "voice", "dates", "entities"])
        query = query.join(T_Source, T_Source.c.source_id == T_Derived.c.source_id).where(T_Source.c.batch == batch)
        sample = [row._asdict() | {"entities": len(row.entities)} for row in home.db.all(query.limit(5))]
    return dg.MaterializeResult(metadata={"derived": derived, "preview": preview(sample, batch)})


@dg.asset(
    partitions_def=BATCHES,
    group_name="alignment",
    kinds={"milvus"},
    deps=[t_derived],
)
def topic_representations(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """One text vector in Milvus per source, and one CLIP vector per picture."""
    with stage(context, home) as batch:
        texts = represent_texts(home, batch)
        waiting = represent_pictures(home, batch)
        home.vectors.flush_soon()
    return dg.MaterializeResult(
        metadata={"embedded": texts, "pictures_waiting": waiting, "model": home.settings.text_model},
    )


@dg.multi_asset(
    partitions_def=BATCHES,
    group_name="alignment",
    specs=[
        dg.AssetSpec(
            "events",
            deps=[topic_representations],
            kinds={"sql"},
            description="One row of T_Event per real-world event.",
        ),
        dg.AssetSpec(
            "bindings",
            deps=["events"],
            kinds={"sql"},
            description="One row of T_Event_Bind per source: its event, role, score and reason.",
        ),
    ],
    # Milvus Lite is slow to list vectors until it has written them out, which it does during alignment.
    check_specs=[dg.AssetCheckSpec(f"every_source_has_a_{part}", asset="bindings") for part in ("vector", "binding")],
)
def events_and_bindings(
    context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]
) -> Iterator[dg.MaterializeResult]:
    with stage(context, home, lock=False) as batch:  # the batch's lock is taken after the events' lock
        aligned = align_batch(home, batch, realign=REALIGN_TAG in context.run.tags)
        missing = {"vector": count_without_vector(home, batch)}
        batches.end_attempt(home, batch, "ingested")
        of_batch = sa.select(Bind.event_id).where(Bind.source_id.in_(batches.delivered(batch)))
        touched = sa.select(*T_Event.c["event_id", "size", "start", "end"]).where(T_Event.c.event_id.in_(of_batch))
        count = home.db.scalar(touched.with_only_columns(sa.func.count()))
        largest = home.db.all(touched.order_by(T_Event.c.size.desc()).limit(10))
        tally = of_batch.with_only_columns(Bind.role, sa.func.count()).group_by(Bind.role)
        roles = {role or "unbound": sources for role, sources in home.db.all(tally)}
        sources = batches.delivered(batch).distinct().subquery()
        missing["binding"] = home.db.scalar(sa.select(sa.func.count()).select_from(sources)) - sum(roles.values())
    yield dg.MaterializeResult(
        asset_key="events", metadata={"events": count, "largest": preview((row._asdict() for row in largest), batch)}
    )
    yield dg.MaterializeResult(
        asset_key="bindings",
        metadata={"aligned": aligned, **roles},
        check_results=[
            dg.AssetCheckResult(check_name=f"every_source_has_a_{part}", passed=not count, metadata={"missing": count})
            for part, count in missing.items()
        ],
    )
