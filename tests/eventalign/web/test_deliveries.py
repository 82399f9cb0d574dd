import pytest

from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import archived_files
from resources.home import open_home
from resources.settings import Settings
from tests.driving import export, materialise

RECORDS = [{"id": "ferry-1", "text": "The ferry is back"}]
TABLE = "id,text\nferry-2,The pier is shut\n"


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    with open_home(Settings(home=tmp_path_factory.mktemp("posted"), upload_mb=2)) as home:
        yield home


def test_posted_records_and_files_are_batches(empty, connect):
    client = connect(empty)
    posted = [client.post("/api/batches?source_type=news", json=RECORDS) for _ in range(2)]
    assert [(answer.status_code, answer.json()["revisions"]) for answer in posted] == [(202, 1)] * 2
    files = [("file", ("weibo-a/day.csv", TABLE)), ("file", ("feed.xml", "<rss>" + " " * 2**20))]
    assert client.post("/api/batches?name=day 1", files=files).json()["state"] == "copied"
    assert [row.batch for row in batches.ready(empty.db)] == [posted[0].json()["batch"], "day 1"]
    assert [file.file for file in archived_files(empty.db, "day 1")] == ["news/feed.xml", "weibo-a/day.csv"]
    materialise(empty, "day 1", "raw_backup", "t_source")
    assert [(row["source_type"], row["original_id"]) for row in export(empty, "sources")] == [("weibo", "ferry-2")]
    other = client.post("/api/batches?name=day 1&source_type=news", json=RECORDS)
    assert other.json()["detail"] == "There is already a batch named day 1, with other files."


@pytest.mark.parametrize(
    ("query", "body", "status", "cause"),
    [
        ("", {"json": RECORDS}, 400, "Add ?source_type="),
        ("source_type=nwes", {"json": RECORDS}, 400, "not a source type"),
        ("source_type=news", {"content": b""}, 400, "empty"),
        ("source_type=news&name=a/b", {"json": RECORDS}, 400, "no slash"),
        ("source_type=news", {"files": {"file": ("../a.csv", TABLE)}}, 400, "not a file's name"),
        ("source_type=news", {"files": [("file", ("a.csv", TABLE))] * 2}, 400, "Two files"),
        ("", {"files": {"file": ("a.csv", TABLE)}, "data": {"source_type": "news"}}, 400, "in the URL"),
        ("source_type=news", {"content": b" " * (4 << 20)}, 413, "upload_mb"),
    ],
)
def test_a_bad_request_leaves_nothing(empty, connect, query, body, status, cause):
    before = batches.status(empty.db, empty.settings), empty.archive.folders()
    answer = connect(empty).post(f"/api/batches?{query}", **body)
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True)
    assert (batches.status(empty.db, empty.settings), empty.archive.folders()) == before
