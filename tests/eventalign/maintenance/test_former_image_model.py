"""Homes and backups from when another image model was the default."""

import huggingface_hub as hub
import pytest
import sqlalchemy as sa

from eventalign.maintenance.audit import audit
from eventalign.maintenance.backups import FORMER_IMAGE_MODEL, make_backup
from eventalign.maintenance.backups.restore import restore
from eventalign.maintenance.reindex import reindex
from eventalign.search.search import Query, search
from resources.errors import UserError
from resources.models.image import DEFAULT_MODEL
from resources.mysql.schema import T_Picture, T_Source, T_Vector_Space
from tests.driving import take_in
from tests.tiny_clip import put_in_cache, shape_batch

FORMER, DEFAULT = (FORMER_IMAGE_MODEL, {32}), (DEFAULT_MODEL, {512})


@pytest.fixture(autouse=True)
def _former_model_is_cached(clip, tmp_path, monkeypatch):
    """The tiny model stands in for it, in a cache of its own."""
    put_in_cache(tmp_path / "cache", FORMER_IMAGE_MODEL, clip)
    look_up, caches = hub.try_to_load_from_cache, {FORMER_IMAGE_MODEL: tmp_path / "cache"}
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda name, file: look_up(name, file, caches.get(name)))


@pytest.fixture
def old_home(make_home, tmp_path, milvus_uri, monkeypatch):
    """Makes a home with one picture and a backup, as they were: only the backup's config.yaml names the model."""
    monkeypatch.setenv("EVENTALIGN_MILVUS_URI", milvus_uri)

    def make(model_was_there):
        ingesting = make_home(image_model=FORMER_IMAGE_MODEL if model_was_there else str(tmp_path / "absent"))
        take_in(ingesting, shape_batch(tmp_path / "old", ("red", "circle")))
        backup, _ = make_backup(make_home(image_model=FORMER_IMAGE_MODEL))
        assert FORMER_IMAGE_MODEL in (backup / "config.yaml").read_text()
        return make_home(), backup

    return make


def vectors(home):
    """The model of the picture space, and the dimensions of the vectors in SQL."""
    stored = home.db.all(sa.select(T_Picture.c.vector).where(T_Picture.c.vector.is_not(None)))
    model = home.db.scalar(sa.select(T_Vector_Space.c.model).filter_by(space="pictures"))
    return model, {len(vector) // 2 for (vector,) in stored}


def found(home, text):
    hits = search(home, Query(text, "pictures"))
    return home.db.scalar(sa.select(T_Source.c.original_id).filter_by(source_id=hits[0].source_id))


def assert_sound(home, expected):
    assert (found(home, "red circle"), found(home, "蓝色方形")) == ("circle", "square")
    assert (vectors(home), audit(home).status) == (expected, "passed")


def test_a_home_keeps_the_model_of_its_vectors(old_home, make_home, tmp_path):
    home, _ = old_home(model_was_there=True)
    take_in(home, shape_batch(tmp_path / "new", ("blue", "square")))
    assert_sound(home, FORMER)
    assert reindex(home)["pictures"] == 2
    assert_sound(home, FORMER)
    restore(make_backup(home)[0], tmp_path / "restored")
    assert_sound(make_home("restored"), FORMER)


def test_a_reindex_moves_a_home_to_the_default(old_home, make_home, tmp_path):
    home, _ = old_home(model_was_there=True)
    moving, batch = make_home(image_model=DEFAULT_MODEL), shape_batch(tmp_path / "new", ("blue", "square"))
    for mixing in (lambda: found(moving, "red circle"), lambda: take_in(moving, batch)):
        with pytest.raises(UserError, match="eventalign reindex"):
            mixing()
    assert vectors(home) == FORMER
    assert reindex(moving)["pictures"] == 2
    take_in(moving, batch)
    assert_sound(home, DEFAULT)  # the setting is no longer needed


def test_a_home_whose_pictures_all_wait_takes_the_default(old_home, tmp_path):
    home, _ = old_home(model_was_there=False)
    take_in(home, shape_batch(tmp_path / "new", ("blue", "square")))
    assert (found(home, "蓝色方形"), audit(home).status) == ("square", "passed")
    assert reindex(home)["pictures"] == 2
    assert_sound(home, DEFAULT)


@pytest.mark.parametrize(("model_was_there", "expected"), [(True, FORMER), (False, DEFAULT)])
def test_an_old_backup_keeps_the_model_only_if_it_made_vectors(
    old_home, make_home, tmp_path, model_was_there, expected
):
    restore(old_home(model_was_there)[1], tmp_path / "restored")
    home = make_home("restored")
    take_in(home, shape_batch(tmp_path / "new", ("blue", "square")))
    assert_sound(home, expected)


def test_a_backup_keeps_chosen_models(make_home, tmp_path):
    chosen = {"image_model": "/models/clip", "image_query_model": "/models/queries"}
    restore(make_backup(make_home(**chosen))[0], tmp_path / "restored")
    assert make_home("restored").settings.model_dump(include=set(chosen)) == chosen
