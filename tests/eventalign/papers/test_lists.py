"""Lists of papers as people save them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventalign.papers.submissions import outcome_of
from preprocessing_assets.sources.fields.authors import read_authors
from preprocessing_assets.sources.platforms.paper import map_paper
from preprocessing_assets.sources.readers.paper_files import read_papers
from resources.errors import UserError
from tests.eventalign.papers.lists import listing, zipped

TABLE = 'title,authors,venue,year,decision\n"潮汐, 与港口的测量","张伟, 李娜",中国潮汐大会,2024,录用\n'
ROW = {
    "title": "潮汐, 与港口的测量",
    "authors": ["张伟", "李娜"],
    "venue": "中国潮汐大会",
    "year": 2024,
    "decision": "录用",
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", TABLE.encode("utf-8-sig")),
        ("a.CSV", TABLE.replace("\n", "\r\n").encode("gb18030")),
        ("a.tsv", TABLE.replace(",", "\t").replace("\t ", ", ").encode("utf-16")),
        ("a.csv", ("sep=;\nOur papers;;\n\n" + TABLE.replace(",", ";").replace("; ", ", ") + ";;;;\n").encode()),
        ("a.csv", TABLE.replace("title,authors,venue,year,decision", "标题, Author(s) ,会议,YEAR,结果").encode()),
        ("a.zip", zipped({"x/a.csv": TABLE, "__MACOSX/._a.csv": "?"})),
        ("a.json", json.dumps([ROW], indent=2).encode()),
        ("a.json", json.dumps({"venue": "中国潮汐大会 2024", "papers": [ROW | {"venue": None, "year": ""}]}).encode()),
        ("a.json", json.dumps({"notes": [{"content": {k: {"value": v} for k, v in ROW.items()}}]}).encode()),
    ],
    ids=range(9),
)
def test_every_form_gives_the_same_record(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    (row,) = read_papers(tmp_path, name)
    assert {field: row[field] for field in ROW} == ROW


def test_lists_under_their_decisions(tmp_path):
    lists = {"venue": "Tidal", "accepted": [{"title": "A"}], "rejected": [{"title": "B"}]}
    (tmp_path / "a.json").write_text(json.dumps(lists))
    rows = read_papers(tmp_path, "a.json")
    assert [(row["title"], row["decision"]) for row in rows] == [("A", "accepted"), ("B", "rejected")]


@pytest.mark.parametrize(
    "written",
    [
        "A. Berg, T. Oka",
        "A. Berg (Port, North) and T. Oka*",
        "A. Berg,\n  and T. Oka et al.",
        "Berg, A.; Oka, T.",
        "Berg, A., Oka, T.",
        "Berg, A. and Oka, T.",
        "Berg, A., & Oka, T.",
        "Berg, A.\nOka, T.",
        "A. Berg|T. Oka",
        "['A. Berg', 'T. Oka']",
        [["Berg", "A.", "", "Port"], ["Oka", "T.", ""]],
        [{"name": "A. Berg"}, {"given": "T.", "family": "Oka"}],
    ],
)
def test_authors(written):
    assert read_authors(written) == ["A. Berg", "T. Oka"]


@pytest.mark.parametrize(
    ("written", "arxiv_id"),
    [("2501.1", "2501.10000"), ("704,001", "0704.0010"), ("arXiv:math.GT/0309136v2", "math/0309136"), ("n/a", None)],
)
def test_arxiv_ids_survive_spreadsheets(written, arxiv_id):
    assert map_paper(listing("Tidal", 2024, arxiv_id=written))["arxiv_id"] == arxiv_id


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (listing("Tidal", "24"), "not four digits"),
        (listing(None, 2024, "Accept"), "no venue"),
        (listing("Tidal", 2024, arxiv_id="soon"), "not an arXiv id"),
        (listing("T" * 300, 2024), "longer than 200"),
        ({"title": "Total"}, "no authors"),
    ],
)
def test_rejects_name_their_cause(record, reason):
    with pytest.raises(UserError, match=reason):
        map_paper(record)


VALUES = st.recursive(
    st.none() | st.integers() | st.text() | st.sampled_from(["2024", "a\0\ud800b", "10.1234/x", "2301.00001"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["name", "value"]), inner),
    max_leaves=4,
)
FIELDS = st.sampled_from(["title", "authors", "venue", "year", "id", "doi", "categories", "content", "updated"])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.dictionaries(FIELDS, VALUES))
def test_any_record_is_storable_or_rejected(fields):
    try:
        row = map_paper(listing("Tidal", 2024) | fields)
    except UserError as error:
        assert str(error)
    else:
        assert b"\\u0000" not in json.dumps(row, ensure_ascii=False).encode()


@pytest.mark.parametrize(("decision", "outcome"), [("Published", "accepted"), ("Unpublished", "unknown")])
def test_unpublished_is_no_acceptance(decision, outcome):
    assert outcome_of(decision) == outcome
