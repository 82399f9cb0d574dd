import json

import pytest

from preprocessing_assets.batches.manifest import read_manifest
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.batches.staging import place, staged
from preprocessing_assets.sources.readers import batch_files
from resources.errors import UserError

TABLE = "id,text\n1,Pier shut\n"
POSTS = 'window.YTD.tweets.part0 = [{"tweet": {"id_str": "1", "full_text": "Pier shut"}}]'


@pytest.fixture
def layout(tmp_path):
    """Write files, and list the batch that a path among them becomes."""

    def layout(files, path, stated=None):
        root = tmp_path / "a" / "b"
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        with staged([place(root / path, stated)]) as (batch,):
            assert batch.name == (root / path).name
            return batch_files(batch)

    return layout


@pytest.mark.parametrize(
    ("name", "content", "stated", "folder"),
    [
        ("a.csv", TABLE, "weibo", "weibo"),
        ("a.csv", TABLE, "news-wire", "news-wire"),
        ("news-wire/a.csv", TABLE, "news", "news-wire"),
        ("news-wire/a.csv", TABLE, "wiki", "wiki"),
        ("news-wire/march/a.csv", TABLE, None, "news-wire"),
        ("Documents/推文.csv", TABLE, None, "twitter"),
        ("papers/list.csv", TABLE, None, "papers"),
        ("tweets.js", POSTS, None, "twitter"),
        ("a.xml", "<rss></rss>", None, "news"),
        ("news-wire/a.pdf", "", None, "documents"),
    ],
)
def test_a_single_file_gets_a_source_folder(layout, name, content, stated, folder):
    assert layout({name: content}, name, stated) == [f"{folder}/{name.rpartition('/')[2]}"]


def test_an_unknown_type_says_what_to_type(layout):
    with pytest.raises(UserError, match=r"eventalign ingest --type news '.*/my table\.csv'"):
        layout({"my table.csv": TABLE}, "my table.csv")
    with pytest.raises(UserError, match="'nwes' is not a source type"):
        layout({}, "my table.csv", "nwes")


def test_folders(layout):
    assert layout({"x/a.csv": TABLE, "x/img/a.png": ""}, "x", "news") == ["news/a.csv", "news/img/a.png"]
    assert layout({"news-b/a.csv": TABLE}, "news-b") == ["news-b/a.csv"]
    assert layout({"news-c/wiki/a.csv": TABLE, "news-c/b.csv": TABLE}, "news-c") == ["b.csv", "wiki/a.csv"]
    archive = {"mine/data/tweets.js": POSTS, "mine/data/account.js": "", "mine/data/tweets_media/1-a.jpg": ""}
    assert layout(archive, "mine") == sorted(name.replace("mine", "twitter") for name in archive)
    assert layout({}, "mine/data/tweets.js") == ["twitter/account.js", "twitter/tweets.js"]


def test_a_manifest_moves_with_its_files_and_an_unchanged_folder_is_known(tmp_path):
    (tmp_path / "a.csv").write_text(TABLE)
    (tmp_path / "manifest.json").write_text(json.dumps({"files": {"a.csv": {"size": len(TABLE)}}}))
    with staged([place(tmp_path, "news")] * 2) as (first, second):
        assert list(read_manifest(first).files) == ["news/a.csv"]
        assert scan(first).promised and scan(first) == scan(second)
    assert not first.exists() and (tmp_path / "a.csv").read_text() == TABLE
