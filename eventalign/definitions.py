"""The Dagster definitions: one factory for production and tests alike."""

from collections.abc import Iterator
from contextlib import closing

import dagster as dg

from alignment_assets.assets import events_and_bindings, t_derived, topic_representations
from eventalign.maintenance import assets as maintenance
from eventalign.papers.assets import arxiv_collect, arxiv_daily, arxiv_search, catalogue
from eventalign.search.assets import passages
from preprocessing_assets.assets import big_wash_json, raw_backup, t_source
from preprocessing_assets.sensor import JOB, batch_sensor
from resources.home import Home, open_database
from resources.milvus.vectors import Vectors
from resources.mysql.database import Database
from resources.process import collect_garbage_rarely
from resources.settings import Settings, load_settings

# The bindings mark a batch as ingested, so they wait for its papers too.
_BINDINGS = events_and_bindings.map_asset_specs(
    lambda spec: spec.merge_attributes(deps=[catalogue]) if spec.key.path == ["bindings"] else spec
)
INGEST = [raw_backup, t_source, catalogue, big_wash_json, t_derived, topic_representations, _BINDINGS, passages]


@dg.resource(description="The settings of EVENTALIGN_HOME.")
def settings_resource() -> Settings:
    return load_settings()


@dg.resource(required_resource_keys={"settings"}, description="SQLite, or the database of EVENTALIGN_DATABASE_URL.")
def sql_resource(context: dg.InitResourceContext) -> Iterator[Database]:
    with closing(open_database(context.resources.settings)) as db:
        yield db


@dg.resource(
    required_resource_keys={"settings", "sql"}, description="Milvus Lite, or the server of EVENTALIGN_MILVUS_URI."
)
def milvus_resource(context: dg.InitResourceContext) -> Iterator[Vectors]:
    with closing(Vectors(context.resources.settings, context.resources.sql)) as vectors:
        yield vectors


@dg.resource(required_resource_keys={"settings", "sql", "milvus"}, description="The stores together, with the archive.")
def home_resource(context: dg.InitResourceContext) -> Home:
    return Home(context.resources.settings, context.resources.sql, context.resources.milvus)


def build_definitions(home: Home | None = None) -> dg.Definitions:
    """Definitions that use an open home, or else open the environment's for each run."""
    stores = {"settings": settings_resource, "sql": sql_resource, "milvus": milvus_resource}
    if home:
        given = {"settings": home.settings, "sql": home.db, "milvus": home.vectors}
        stores = {name: dg.ResourceDefinition.hardcoded_resource(value) for name, value in given.items()}
    executor = dg.in_process_executor  # a process for each step would cost seconds each
    if (home.settings if home else load_settings()).broker_url:
        from eventalign.orchestration.executor import workers_executor

        executor = workers_executor(home)
    return dg.Definitions(
        assets=INGEST,
        jobs=[
            dg.define_asset_job(
                JOB,
                INGEST,
                description="Takes a batch from its folder to its bindings.",
                run_tags={"eventalign/ingest": "true"},
            ),
            *maintenance.JOBS,
            arxiv_search,
            arxiv_collect,
        ],
        schedules=[*maintenance.SCHEDULES, arxiv_daily],
        sensors=[batch_sensor],
        resources={**stores, "home": home_resource},
        executor=executor,
    )


@dg.definitions
def definitions() -> dg.Definitions:
    collect_garbage_rarely()
    return build_definitions()
