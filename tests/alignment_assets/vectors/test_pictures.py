"""Pictures, from a batch's files to hashes, vectors and events."""

import shutil

import numpy as np
import pymupdf
import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from alignment_assets.events.recall import similar_hashes
from alignment_assets.matching.photos import SAME_PHOTO_BITS
from alignment_assets.vectors.pictures import represent_pictures
from eventalign.orchestration import runs
from eventalign.status import batch_statuses
from preprocessing_assets.sources.pictures.hashing import perceptual_hash
from preprocessing_assets.sources.pictures.stills import read_stills
from resources.models.image import image_encoder, query_encoder
from resources.mysql.schema import T_Picture, T_Source
from tests.alignment_assets.stories import BRIDGE, CHESS, MINE
from tests.drawn_media import encode, write_video
from tests.driving import events_by_id, only, take_in, write_batch
from tests.tiny_clip import draw_shape

TIME = "2024-03-05T08:00:00Z"
FLOOD = [
    "Police said the Orra river flooded the old market in Dunmore on Tuesday, and 300 residents were evacuated.",
    "Officials say 300 residents were evacuated on Tuesday after the Orra river flooded Dunmore's old market.",
]


def smaller_copy(image, side=150, quality=50):
    return encode(image.resize((side, side)), "JPEG", quality=quality)


def batch_with(folder, images, **records):
    write_batch(folder, **records)
    for name, data in images.items():
        (folder / f"{next(iter(records))}-a" / name).write_bytes(data)
    return folder


def post(name, image, text="wow, just look at that", time=TIME):
    return {"id": name, "text": text, "image": image, "created_at": time}


def pictures(home):
    query = sa.select(T_Picture, T_Source.c.original_id).join(T_Source, T_Source.c.source_id == T_Picture.c.source_id)
    return home.db.all(query.order_by(T_Source.c.original_id, T_Picture.c.frame))


def test_pictures_wait_for_the_weights_and_a_backfill_completes_them(make_home, tmp_path, clip):
    model = tmp_path / "model"
    home = make_home(image_model=str(model))
    images = {"a.png": encode(draw_shape("red", "circle")), "cut.png": encode(draw_shape("red", "square"))[:300]}
    tweets = [post("1", "a.png"), post("2", "b.mp4", "a film"), post("3", "cut.png", "a broken one")]
    news = [{"id": f"n{n}", "text": text, "created_at": TIME} for n, text in enumerate(FLOOD)]
    folder = batch_with(tmp_path / "b", images, twitter=tweets, news=news)
    scenes = [Image.new("RGB", (256, 256)), draw_shape("blue", "square"), draw_shape("green", "triangle")]
    write_video(folder / "twitter-a/b.mp4", scenes)

    with runs.open_round(home) as first:
        assert only(first.ingest([folder])).failure is None
    events = events_by_id(home)
    assert events["n0"] == events["n1"] is not None
    assert [(row.original_id, row.frame) for row in pictures(home)] == [("1", 0), ("2", 1), ("2", 2)]
    assert batch_statuses(home)["b"].pictures_waiting == 3
    assert home.db.scalar(sa.select(T_Source.c.warning).filter_by(original_id="3")).startswith("cut.png cannot be used")

    shutil.copytree(clip, model)
    with runs.open_round(home) as second:
        assert only(second.backfill(["b"])).failure is None
    assert batch_statuses(home)["b"].pictures_waiting == 0
    rows = pictures(home)
    queries = query_encoder(str(model))(["red circle", "蓝色方形", "green triangle"])
    for row, query in zip(rows, queries, strict=True):
        [(found, score)] = home.vectors.search("pictures", str(model), query, 1)
        assert (found, score) == (row.id, pytest.approx(np.frombuffer(row.vector, np.float16) @ query, abs=1e-3))
    assert (
        represent_pictures(home.db, home.archive, home.vectors, home.image_model, home.settings, "b"),
        pictures(home),
    ) == (0, rows)


def test_the_same_photo_binds_a_post_without_clip(make_home, tmp_path):
    home = make_home(image_model=str(tmp_path / "absent"))
    photo = draw_shape("red", "circle")
    news = [post(f"n{n}", "a.png", text) for n, text in enumerate(FLOOD)]
    take_in(home, batch_with(tmp_path / "news", {"a.png": encode(photo)}, news=news))
    images = {"copy.jpg": smaller_copy(photo), "other.jpg": smaller_copy(draw_shape("blue", "triangle"))}
    tweets = [post("copy", "copy.jpg"), post("other", "other.jpg", "oh my, unbelievable")]
    take_in(home, batch_with(tmp_path / "tweets", images, twitter=tweets))
    events = events_by_id(home)
    assert events["other"] != events["copy"] == events["n0"] is not None

    hashes = {row.original_id: row.phash for row in pictures(home)}
    with home.db.read() as connection:
        two_bits_off = f"{int(hashes['copy'], 16) ^ 0b11:016x}"
        assert similar_hashes(connection, [two_bits_off]) == sorted({hashes["copy"], hashes["n0"]})
        assert similar_hashes(connection, []) == []


def test_a_textless_post_joins_the_event_of_its_photo(make_home, tmp_path, clip):
    home = make_home(image_model=str(clip))
    photo = draw_shape("red", "circle")
    news = [post(f"n{n}", "a.png", text) for n, text in enumerate(FLOOD)]
    images = {"copy.jpg": smaller_copy(photo), "other.jpg": smaller_copy(draw_shape("blue", "triangle"))}
    tweets = [post(name.removesuffix(".jpg"), name, "") for name in images]
    for folder in (
        batch_with(tmp_path / "news", {"a.png": encode(photo)}, news=news),
        batch_with(tmp_path / "tweets", images, twitter=tweets),
    ):
        take_in(home, folder)
    events = events_by_id(home)
    assert events["other"] != events["copy"] == events["n0"] is not None


def test_a_logo_joins_no_unrelated_events_and_places_no_remark(make_home, tmp_path):
    home = make_home(image_model=str(tmp_path / "absent"))
    news = [story | {"images": ["logo.png"]} for story in BRIDGE + MINE + CHESS]
    logo = {"logo.png": encode(draw_shape("red", "circle"))}
    folder = batch_with(tmp_path / "b", logo, news=news)
    take_in(home, batch_with(folder, logo, twitter=[post("remark", "logo.png")]))
    events = events_by_id(home)
    assert len(pictures(home)) == 8
    assert events.pop("remark") is None
    assert len({(id_[:4], event) for id_, event in events.items()}) == len(set(events.values())) == 3


def screenshot(text):
    page = pymupdf.open().new_page(width=400, height=300)
    page.insert_textbox((15, 15, 385, 285), text, fontname="china-s", fontsize=22)
    return encode(page.get_pixmap().pil_image())


def test_unrelated_screenshots_do_not_bind_their_posts_though_clip_finds_them_alike(home, tmp_path):
    images = {
        "a.png": screenshot("警方表示，周二河水漫过老市场，三百名居民已被疏散。" * 3),
        "b.png": screenshot("央行今天宣布下调存款准备金率，释放长期资金约一万亿元。" * 5),
    }
    news = [post(f"n{n}", "a.png", text) for n, text in enumerate(FLOOD)]
    folder = batch_with(tmp_path / "b", images, news=news)
    batch_with(folder, images, twitter=[post("same", "a.png"), post("other", "b.png", "oh my, unbelievable")])
    take_in(home, folder)
    vectors = {row.original_id: np.frombuffer(row.vector, np.float16) for row in pictures(home)}
    assert vectors["same"] @ vectors["other"] > 0.92
    events = events_by_id(home)
    assert events["other"] != events["same"] == events["n0"] is not None


def test_a_changed_picture_replaces_its_vector(make_home, tmp_path, clip):
    home = make_home(image_model=str(clip))
    for name, colour in (("first", "red"), ("second", "blue")):
        images = {"a.png": encode(draw_shape(colour, "circle"))}
        take_in(home, batch_with(tmp_path / name, images, twitter=[post("1", "a.png")]))
    [row] = pictures(home)
    assert row.path.startswith("second/")
    assert home.vectors.ids("pictures") == {row.id}


@pytest.mark.parametrize("turn", [0, 90])
def test_a_thin_strip_is_cut_to_its_middle_before_clip_enlarges_it(make_home, tmp_path, clip, monkeypatch, turn):
    strip = draw_shape("red", "circle").resize((8, 4000)).rotate(turn, expand=True)
    encode_images, sizes = image_encoder(str(clip)), []

    def watched(images):
        sizes.append(images[0].size)
        return encode_images(images)

    monkeypatch.setattr("resources.models.image.image_encoder", lambda name: watched)
    home = make_home(image_model=str(clip))
    take_in(home, batch_with(tmp_path / "b", {"a.png": encode(strip)}, twitter=[post("1", "a.png")]))
    [row] = pictures(home)
    assert [sorted(size) for size in sizes] == [[8, 128]]
    assert np.frombuffer(row.vector, np.float16) @ encode_images([strip])[0] > 0.999


def test_a_file_that_posts_share_is_embedded_once(make_home, tmp_path, clip, monkeypatch):
    encode_images, seen = image_encoder(str(clip)), []

    def watched(images):
        seen.extend(images)
        return encode_images(images)

    monkeypatch.setattr("resources.models.image.image_encoder", lambda name: watched)
    home = make_home(image_model=str(clip))
    images = {f"{colour}.png": encode(draw_shape(colour, "circle")) for colour in ("red", "blue")}
    tweets = [post("1", "red.png"), post("2", "blue.png"), post("3", "red.png")]
    take_in(home, batch_with(tmp_path / "b", images, twitter=tweets))
    first, second, third = (row.vector for row in pictures(home))
    assert len(seen) == 2
    assert first == third != second


def test_a_batch_without_pictures_never_asks_for_the_model(home, tmp_path, monkeypatch):
    monkeypatch.setattr("resources.models.image.image_encoder", pytest.fail)
    batch = take_in(home, write_batch(tmp_path / "b", news=[{"id": "1", "text": FLOOD[0]}]))
    assert represent_pictures(home.db, home.archive, home.vectors, home.image_model, home.settings, batch) == 0


def bits_apart(*images):
    first, second = (int(perceptual_hash(read_stills(image, 512)[0]), 16) for image in images)
    return (first ^ second).bit_count()


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 999), st.integers(100, 900), st.integers(30, 95))
def test_a_hash_survives_rescaling_and_recompression(seed, side, quality):
    photo = draw_shape("green", "triangle", seed)
    assert bits_apart(encode(photo), smaller_copy(photo, side, quality)) <= SAME_PHOTO_BITS
    assert bits_apart(encode(photo), encode(draw_shape("green", "square", seed))) > SAME_PHOTO_BITS


def test_plain_pictures_are_not_taken_for_one_another():
    fade = Image.linear_gradient("L")
    assert bits_apart(encode(fade), encode(fade.rotate(90))) > SAME_PHOTO_BITS
    assert perceptual_hash(Image.new("RGB", (50, 50), "navy")) is None
