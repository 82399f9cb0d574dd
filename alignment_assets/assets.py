"""The assets from sources to events."""

from collections.abc import Iterator

import dagster as dg
import sqlalchemy as sa

from alignment_assets.briefs.storage.filling import fill_headings
from alignment_assets.events.revisions import EVENTS_LOCK, align_batch, align_outdated
from alignment_assets.fingerprint.aliases.learned import waiting_for_wikidata
from alignment_assets.fingerprint.derive import DERIVED_VERSION, derive_batch, is_derived
from alignment_assets.fingerprint.outdated import OUTDATED, ask_again, derive_outdated
from alignment_assets.matching.scorer import SHIPPED
from alignment_assets.stories.grouping import STORY_SCORER
from alignment_assets.stories.updating import update_stories
from alignment_assets.vectors.pictures import is_opened, represent_pictures
from alignment_assets.vectors.topics import TOPICS_VERSION, count_without_vector, is_represented, represent_texts
from preprocessing_assets import batches
from preprocessing_assets.assets import big_wash_json
from preprocessing_assets.steps import (
    PER_BATCH,
    Metadata,
    add_metadata,
    batches_of,
    finish_batches,
    for_each_batch,
    materialise,
    preview,
    require,
)
from preprocessing_assets.wash.rounds import is_washed
from resources.archive import Archive
from resources.milvus.vectors import Vectors
from resources.models.image import ImageModel
from resources.models.text import TextModel
from resources.mysql.database import Database
from resources.mysql.schema import T_Derived, T_Event, T_Event_Bind, T_Source
from resources.settings import Settings
from resources.stamps import stamp

REALIGN_TAG = "eventalign/realign"
SCORER_VERSION = stamp(SHIPPED.read_text())[:8]
Bind = T_Event_Bind.c


@dg.asset(**PER_BATCH, group_name="alignment", kinds={"sql"}, deps=[big_wash_json], code_version=DERIVED_VERSION)
def t_derived(
    context: dg.AssetExecutionContext, mysql: dg.ResourceParam[Database], settings: dg.ResourceParam[Settings]
) -> None:
    """One row of T_Derived per source in a round: its language, keywords, and fingerprint of time, places and names."""

    def derive(batch: str) -> Metadata:
        require("big_wash_json", is_washed(mysql, batch))
        derived = derive_batch(mysql, settings, batch)
        if not (derived and batch in waiting_for_wikidata(mysql)):  # else Wikidata has failed only a moment ago
            ask_again(mysql, settings)
        derive_outdated(mysql, settings)
        query = sa.select(*T_Derived.c["source_id", "language", "voice", "dates", "entities"])
        query = query.join(T_Source, T_Source.c.source_id == T_Derived.c.source_id).where(T_Source.c.batch == batch)
        sample = [row._asdict() | {"entities": len(row.entities)} for row in mysql.all(query.limit(5))]
        return {"derived": derived, "preview": preview(sample, batch)}

    materialise(context, mysql, derive)


@dg.asset(**PER_BATCH, group_name="alignment", kinds={"milvus"}, deps=[t_derived], code_version=TOPICS_VERSION)
def topic_representations(
    context: dg.AssetExecutionContext,
    mysql: dg.ResourceParam[Database],
    milvus: dg.ResourceParam[Vectors],
    archive: dg.ResourceParam[Archive],
    text_model: dg.ResourceParam[TextModel],
    image_model: dg.ResourceParam[ImageModel],
    settings: dg.ResourceParam[Settings],
) -> None:
    """One text vector in Milvus per source, and one CLIP vector per picture."""

    def embed(batch: str) -> Metadata:
        require("t_derived", is_derived(mysql, batch))
        texts = sum(represent_texts(mysql, milvus, text_model, ids) for ids in (batches.delivered(batch), OUTDATED))
        waiting = represent_pictures(mysql, archive, milvus, image_model, settings, batch)
        return {"embedded": texts, "pictures_waiting": waiting, "model": text_model.name}

    materialise(context, mysql, embed)
    milvus.flush_soon()


@dg.multi_asset(
    **PER_BATCH,
    group_name="alignment",
    code_version=SCORER_VERSION,
    specs=[
        dg.AssetSpec(
            "events",
            deps=[topic_representations],
            kinds={"sql"},
            description="One row of T_Event per real-world event, with its titles, day and place.",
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
    context: dg.AssetExecutionContext,
    mysql: dg.ResourceParam[Database],
    milvus: dg.ResourceParam[Vectors],
    text_model: dg.ResourceParam[TextModel],
    settings: dg.ResourceParam[Settings],
) -> Iterator[dg.MaterializeResult]:
    """Events and their bindings are committed together, so they are one step."""
    names = batches_of(context, mysql)
    missing = {"vector": 0, "binding": 0}

    def align(batch: str) -> Metadata:
        require("topic_representations", is_represented(mysql, batch) and is_opened(mysql, batch))
        with mysql.lock(EVENTS_LOCK):
            aligned = align_batch(mysql, milvus, text_model, settings, batch, realign=REALIGN_TAG in context.run.tags)
            align_outdated(mysql, milvus, text_model, settings)
        fill_headings(mysql)
        if batch == names[-1]:
            missing["vector"] = count_without_vector(mysql, milvus, batches.delivered(*names))
        roles = _roles(mysql, batch)
        missing["binding"] += roles.pop("missing", 0)
        return {"events": _events_metadata(mysql, batch), "bindings": {"aligned": aligned, **roles}}

    of_keys = for_each_batch(context, mysql, align)
    for asset in ("events", "bindings"):
        add_metadata(context, {key: of_assets[asset] for key, of_assets in of_keys.items()}, asset)
    yield dg.MaterializeResult(asset_key="events")
    yield dg.MaterializeResult(
        asset_key="bindings",
        check_results=[
            dg.AssetCheckResult(check_name=f"every_source_has_a_{part}", passed=not count, metadata={"missing": count})
            for part, count in missing.items()
        ],
    )


@dg.asset(
    **PER_BATCH,
    group_name="alignment",
    kinds={"sql"},
    deps=["bindings"],
    code_version=stamp(STORY_SCORER.read_text())[:8],
)
def stories(
    context: dg.AssetExecutionContext,
    mysql: dg.ResourceParam[Database],
    text_model: dg.ResourceParam[TextModel],
    settings: dg.ResourceParam[Settings],
) -> None:
    """One row of T_Story_Bind per event: the story that it is part of, if any."""

    def place(batch: str) -> Metadata:
        require("bindings", {revision.aligned for revision in batches.revisions(mysql, batch)} == {True})
        with mysql.lock(EVENTS_LOCK):
            return {"placed": update_stories(mysql, text_model)}

    materialise(context, mysql, place)
    finish_batches(context, mysql, batches_of(context, mysql))
    batches.write_status(mysql, settings)


def _events_metadata(db: Database, batch: str) -> Metadata:
    of_batch = sa.select(Bind.event_id).where(Bind.source_id.in_(batches.delivered(batch)))
    touched = sa.select(*T_Event.c["event_id", "size", "start", "end"]).where(T_Event.c.event_id.in_(of_batch))
    largest = db.all(touched.order_by(T_Event.c.size.desc()).limit(10))
    count = db.scalar(touched.with_only_columns(sa.func.count()))
    return {"events": count, "largest": preview((row._asdict() for row in largest), batch)}


def _roles(db: Database, batch: str) -> dict[str, int]:
    """How many of the batch's sources have each role, are unbound, or are missing from the bindings."""
    sources = batches.delivered(batch).distinct().subquery()
    tally = sa.select(Bind.role, sa.func.count()).where(Bind.source_id.in_(sa.select(sources))).group_by(Bind.role)
    roles = {role or "unbound": count for role, count in db.all(tally)}
    return roles | {"missing": db.scalar(sa.select(sa.func.count()).select_from(sources)) - sum(roles.values())}
