import io
import os

import pytest
from PIL import Image

from preprocessing_assets.sources.readers import batch_files, leads_out, read_batch
from preprocessing_assets.sources.records import Media, Reject
from resources.settings import Settings

RECORD = [{"id": 1, "text": "Ferry resumes"}]


@pytest.fixture
def picture():
    Image.new("RGB", (32, 32), "red").save(data := io.BytesIO(), "PNG")
    return data.getvalue()


@pytest.mark.parametrize(
    ("folder", "source_type"),
    [
        ("Twitter-city", "twitter"),
        ("2024/03/FACEBOOK_pages/day1", "facebook"),
        ("新闻数据", "news"),
        ("網站-論壇", "website"),
        ("维基百科", "wiki"),
        ("twitter-city/news", "twitter"),
        ("news-all/wiki-extra", "wiki"),
        ("news-a/documents", "news"),
    ],
)
def test_folders_give_the_type(read, folder, source_type):
    assert [item.source_type for item in read({f"{folder}/a.bcp": RECORD})] == [source_type]


def test_strays_are_reported_and_clutter_is_not(read):
    strays = ["loose.bcp", "newsletter/a.bcp", "twitter/a.pptx", "twitter/manifest.txt", "文件夹/a.txt"]
    clutter = [
        "manifest.json",
        "Thumbs.db",
        "news/.DS_Store",
        "__MACOSX/news/a.bcp",
        "news/._a.bcp",
        "documents/~$a.docx",
    ]
    items = read(dict.fromkeys(strays + clutter, RECORD))
    assert [(type(item), item.file, item.line) for item in items] == [(Reject, file, None) for file in strays]


def test_links_out_and_special_files_are_refused(tmp_path, picture):
    root, outside = tmp_path / "batch", tmp_path / "outside"
    (root / "news").mkdir(parents=True)
    outside.mkdir()
    (outside / "a.bcp").write_text('{"text": "Private"}')
    (outside / "a.png").write_bytes(picture)
    paths = f'["../../outside/a.png", "{outside}/a.png", "folder/a.png", "link.png"]'
    (root / "news/own.bcp").write_text(f'{{"text": "Public", "images": {paths}}}')
    links = {"folder": outside, "link.bcp": outside / "a.bcp", "link.png": outside / "a.png", "loop.bcp": "loop.bcp"}
    for name, target in (links | {"self": root}).items():
        (root / "news" / name).symlink_to(target)
    os.mkfifo(root / "news/pipe.bcp")

    source, *rejects = read_batch(root, Settings(home=tmp_path))
    assert (source.tweet_topic, source.media, len(source.warnings)) == ("Public", [], 4)
    assert [reject.file for reject in rejects] == [f"news/{name}" for name in (*links, "pipe.bcp")]
    assert [file for file in batch_files(root) if leads_out(root, file)] == [f"news/{name}" for name in links]


def test_named_pictures_are_attached_and_others_stand_alone(read, picture):
    record = {"text": "Pier", "图片": ["img\\A.PNG", "shared/b.png", "https://cdn.example/c.jpg"]}
    pictures = dict.fromkeys(["twitter/img/a.png", "shared/b.png", "twitter/alone.png"], picture)
    tweet, alone = read({"twitter/t.bcp": [record], **pictures})
    assert tweet.media == [Media("twitter/img/a.png"), Media("shared/b.png")]
    assert tweet.links == ["https://cdn.example/c.jpg"]
    assert (alone.source_type, alone.file) == ("media", "twitter/alone.png")


def test_only_reads_changed_files_and_the_records_of_a_late_picture(read, picture):
    records = [*RECORD, {"id": 2, "text": "Pier", "image": "a.png"}]
    files = {"news/a.bcp": records, "news/a.png": picture, "news/b.bcp": RECORD}
    assert [item.file for item in read(files, only=["news/b.bcp"])] == ["news/b.bcp"]
    assert [(item.original_id, item.media) for item in read(files, only=["news/a.png"])] == [
        ("2", [Media("news/a.png")])
    ]


def test_text_files_are_documents_only_in_documents(read):
    items = read({"documents/news/a.txt": "Minutes of the harbour board", "news/b.txt": "Notes"})
    assert {item.file: getattr(item, "source_type", None) for item in items} == {
        "documents/news/a.txt": "document",
        "news/b.txt": None,
    }
