"""Writing lists of papers, and taking them in."""

import io
import json
import zipfile
from uuid import uuid4

from eventalign.maintenance.audit import paper_checks
from eventalign.papers.queries import PaperQuery, find_papers
from preprocessing_assets import batches
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.sources.mapping import unaccounted_revisions
from tests.driving import materialise

AUTHORS = ["Ada Lindqvist", "Tomas Okafor"]


def preprint(number, **fields):
    record = {"id": f"2301.{number:05}", "title": f"Tides of harbour {number}", "authors": " and ".join(AUTHORS)}
    return record | {"abstract": "We measure tides.", "categories": "cs.CL math.CO"} | fields


def listing(venue, year, decision=None, **fields):
    record = {"title": "Tides of harbour 1", "authors": AUTHORS, "venue": venue, "year": year, "decision": decision}
    return record | fields


def lines(records):
    return "".join((record if isinstance(record, str) else json.dumps(record)) + "\n" for record in records).encode()


def zipped(members, method=zipfile.ZIP_STORED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else lines(content))
    return folder


def deliver(home, batch, files, *, whole_job=False):
    """Catalogue a batch of {file: records or bytes}, check that all is sound, and return its last revision's counts."""
    folder = write(home.settings.home.parent / "batches" / batch, files)
    batches.accept(home.db, folder, scan(folder).signature, uuid4().hex)
    materialise(home, batch, *(() if whole_job else ("raw_backup", "t_source", "catalogue")))
    assert not damage(home)
    assert not unaccounted_revisions(home.db, batch)
    return tuple(getattr(batches.revisions(home.db, batch)[-1], name) for name in batches.COUNTS)


def damage(home):
    with home.db.read() as connection:
        return {name: examples for name, examples in paper_checks.problems(connection) if examples}


def papers(home, text="", **wanted):
    return find_papers(home, PaperQuery(text, **wanted), 1000)


def ids(home, text="", **wanted):
    return [paper.paper_id for paper in papers(home, text, **wanted)]
