"""The graph of assets: what each reads, and what it asks Dagster for."""

import itertools
import re
from pathlib import Path

import dagster as dg
import pytest
import sqlalchemy as sa

import eventalign
from eventalign.definitions import INGEST, build_definitions
from preprocessing_assets import batches
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.steps import MissingParentError
from resources.errors import UserError
from resources.mysql.schema import T_Store
from tests.driving import export, materialise, take_in, write_batch
from tests.eventalign.newsroom import FIRE, FLOOD

CHAIN = [
    ["raw_backup"],
    ["t_source"],
    ["big_wash_json"],
    ["t_derived"],
    ["topic_representations"],
    ["events", "bindings"],
    ["stories"],
]


@pytest.mark.parametrize("revised", [False, True])
def test_an_asset_fails_until_its_parent_is_there_and_does_none_of_its_work(home, tmp_path, revised):
    folder = write_batch(tmp_path / "b", news=FLOOD)
    if revised:
        take_in(home, folder)
        write_batch(folder, news=[FLOOD[0] | {"title": "Flood gates hold at last"}, *FIRE])
    batches.accept(home.db, folder, scan(folder).signature, "round")
    for parent, child in itertools.pairwise(CHAIN):
        writes = home.db.scalar(sa.select(T_Store.c.writes))
        with pytest.raises(MissingParentError, match=f"Materialise {parent[-1]} first"):
            materialise(home, "b", *child)
        assert home.db.scalar(sa.select(T_Store.c.writes)) == writes
        materialise(home, "b", *parent)
    assert batches.find(home.db, "b").state == "copied"
    materialise(home, "b", *CHAIN[-1])
    assert batches.find(home.db, "b").state == "ingested"
    assert len(export(home, "bindings")) == len(FLOOD + FIRE * revised)


@pytest.mark.parametrize("assets", [*CHAIN[1:], ["catalogue"], ["passages"], ["alerts"]], ids=str)
def test_nothing_materialises_for_a_batch_that_was_never_read(home, tmp_path, assets):
    folder = write_batch(tmp_path / "b", news=FLOOD)
    batches.accept(home.db, folder, scan(folder).signature, "round")
    with pytest.raises(MissingParentError):
        materialise(home, "b", *assets)
    assert batches.find(home.db, "b").state == "stable"


def test_each_asset_asks_for_its_own_resources_and_all_that_ingest_share_a_pool():
    definitions = build_definitions()
    dg.Definitions.validate_loadable(definitions)
    assert all(isinstance(resource, dg.ConfigurableResource) for resource in definitions.resources.values())
    asked = {asset.op.name: asset.op.required_resource_keys - {"settings"} for asset in definitions.assets}
    assert asked["raw_backup"] == {"mysql", "archive"}
    assert asked["t_derived"] == {"mysql"}
    assert asked["passages"] == {"mysql", "milvus", "text_model"}
    assert {asset.op.name for asset in definitions.assets if asset.op.pool != "ingest"} == {"passages"}
    assert all(all(asset.code_versions_by_key.values()) and asset.op.retry_policy for asset in INGEST)


def test_no_private_name_of_dagster_is_used():
    root = Path(eventalign.__file__).parent.parent
    packages = ["eventalign", "alignment_assets", "preprocessing_assets", "resources", "tests"]
    files = [file for package in packages for file in (root / package).rglob("*.py")]
    assert len(files) > 100
    assert [file for file in files if re.search(r"dagster\w*\._", file.read_text())] == []


def test_a_batch_with_no_usable_record_gets_no_bindings(home, tmp_path):
    with pytest.raises(UserError, match="no usable record"):
        take_in(home, write_batch(tmp_path / "b", news=["{oops"]))
    with pytest.raises(MissingParentError):
        materialise(home, "b", "events", "bindings")
    assert batches.find(home.db, "b").state == "failed"
