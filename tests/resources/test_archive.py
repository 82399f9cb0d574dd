"""The archive in a folder and in a bucket, alone and under a whole home."""

import io
import os

import pytest
import sqlalchemy as sa

from eventalign.maintenance.audit import audit
from eventalign.maintenance.withdrawal import remove_batch
from resources.archive import Archive
from resources.errors import describe
from resources.mysql.schema import T_Picture
from tests.drawn_media import encode
from tests.driving import SAMPLE, export, take_in, write_batch
from tests.servers import free_port, new_bucket
from tests.tiny_clip import draw_shape

NAMES = ["b", "b2", "b*", "b[12]", "b?", "批 #1%20+&"]


@pytest.fixture(params=["folder", "bucket"])
def url(request, tmp_path):
    return str(tmp_path / "archive") if request.param == "folder" else new_bucket(request.getfixturevalue("s3"))


def test_a_name_is_never_a_pattern_or_a_prefix(url):
    archive = Archive(url)
    assert archive.folders() == []
    for name in NAMES:
        archive.put(f"{name}/r/{name}", io.BytesIO(name.encode()))
    for index, name in enumerate(NAMES):
        assert sorted(archive.folders()) == sorted(NAMES[index:])
        with archive.checkout(f"{name}/r", [name]) as folder:
            assert (folder / name).read_text(encoding="utf-8") == name
        archive.remove(name)
        assert not archive.exists(name) and archive.sha256(f"{name}/r/{name}") is None


def test_a_copy_that_fails_leaves_nothing(url):
    archive = Archive(url)
    with pytest.raises(KeyError), archive.publishing("b/r") as draft:
        archive.put(f"{draft}/file", io.BytesIO(b"half"))
        raise KeyError
    assert archive.fs.find(archive.root) == []


def test_what_another_machine_wrote_is_seen_at_once(s3):
    archive = Archive(new_bucket(s3))
    archive.put("b/first", io.BytesIO(b""))
    assert archive.folders() == ["b"] and archive.fs.ls(archive.locate("b")) and archive.sha256("b/first")
    type(archive.fs)(skip_instance_cache=True).pipe_file(archive.locate("b/second"), b"later")
    with archive.open("b/second") as file:
        assert file.read() == b"later"


def test_a_bucket_out_of_reach_is_a_passing_failure(s3):
    url = new_bucket(s3)
    os.environ.update(AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}", AWS_MAX_ATTEMPTS="1")
    with pytest.raises(Exception, match="connect") as caught:
        Archive(url).sha256("b/file")
    sentence, transient = describe(caught.value)
    assert sentence.startswith("The archive failed") and transient


def test_a_home_on_a_bucket_from_revisions_to_purging(s3, make_home, tmp_path):
    home = make_home(archive_url=new_bucket(s3), image_model=str(tmp_path / "no model"))
    archive, post = home.archive, {"id": "1", "text": "Look at the harbour", "image": "a.png"}
    folder = write_batch(tmp_path / "批 [1]", twitter=[post])
    (folder / "twitter-a/a.png").write_bytes(encode(draw_shape("red", "circle")))
    take_in(home, folder)
    write_batch(folder, twitter=[post | {"text": "Look at the flooded harbour"}])
    (folder / "documents").mkdir()
    (folder / "documents/report.pdf").write_bytes(next(SAMPLE.glob("documents/*.pdf")).read_bytes())
    take_in(home, folder)
    take_in(home, write_batch(tmp_path / "批", news=[{"id": "2", "text": "The harbour has reopened."}]))

    texts = {row["source_type"]: row["tweet_topic"] for row in export(home, "sources")}
    assert "flooded" in texts["twitter"] and "Carlisle" in texts["document"] and not export(home, "rejects")
    assert home.db.all(sa.select(T_Picture)) and not (home.settings.home / "resource_target").exists()
    pictures = [path for path in archive.fs.find(archive.root) if path.endswith("/a.png")]
    assert len(pictures) == 2 and audit(home).status == "passed"

    archive.fs.pipe_file(pictures[0], b"damaged")
    assert "a.png" in str(audit(home).damage)
    remove_batch(home, folder.name, purge=True)
    assert archive.folders() == ["批"] and audit(home).status == "passed"
