"""Tables that were saved by columns."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from preprocessing_assets.sources.readers.paper_files import read_papers
from preprocessing_assets.sources.records import Reject

ROWS = [
    {"id": 7, "title": "Locks", "text": "Gates open", "date": "2024-03-05", "user": {"name": "ana"}, "tags": ["a"]},
    {"id": 8, "title": None, "text": "闸门关闭", "date": None, "user": None, "tags": []},
    {"id": 9, "title": "Weir", "text": "Gates shut", "date": "2024-03-06", "user": {"name": "bo"}, "tags": ["b", "c"]},
]
LAYOUTS = {
    "default": lambda frame: frame.to_json(),
    "named rows": lambda frame: frame.rename(index=lambda n: f"row {n}").to_json(indent=2),
    "split": lambda frame: frame.to_json(orient="split"),
    "lists": lambda frame: json.dumps({name: json.loads(frame[name].to_json(orient="values")) for name in frame}),
}
layouts = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)


@layouts
@pytest.mark.parametrize("around", ["%s", '{"code": 0, "data": %s}', "[%s]"])
@pytest.mark.parametrize(("count", "without"), [(3, []), (1, []), (3, ["id", "title", "date"])])
def test_columns_give_the_sources_of_rows(read, layout, around, count, without):
    frame = pd.DataFrame(ROWS[:count]).drop(columns=without)
    files = [f"{folder}/a.json" for folder in ("news", "twitter", "facebook", "wiki")]
    by_rows = read(dict.fromkeys(files, frame.to_json(orient="records")))
    assert len({source.source_id for source in by_rows}) == count * len(files)
    assert read(dict.fromkeys(files, around % layout(frame))) == by_rows


def test_numbered_columns_may_leave_out_empty_cells(read):
    sources = read({"news/a.json": [{"title": {"1": "Weir"}, "id": {"0": 7, "1": 8}, "text": {"0": "Gates open"}}]})
    assert {s.original_id: s.tweet_topic for s in sources} == {"7": "Gates open", "8": "Weir"}


@layouts
def test_columns_of_a_private_format(read, layout):
    frame = pd.DataFrame({"serial": [7, 8], "blurb": [{"intro": "Gates open"}, {"intro": "Gates shut"}]})
    sources = read({"news/a.json": layout(frame)}, fields={"news": {"id": "serial", "text": "blurb.intro"}})
    assert [(s.original_id, s.tweet_topic) for s in sources] == [("7", "Gates open"), ("8", "Gates shut")]


@layouts
def test_columns_of_papers(tmp_path, layout):
    frame = pd.DataFrame({"title": ["On locks", "On weirs"], "authors": [["Ana Li"], ["Bo Wu", "Cy Xu"]]})
    (tmp_path / "rows.json").write_text(frame.to_json(orient="records"))
    (tmp_path / "columns.json").write_text(layout(frame))
    papers = list(read_papers(tmp_path, "columns.json"))
    assert [paper["title"] for paper in papers] == ["On locks", "On weirs"]
    assert papers == list(read_papers(tmp_path, "rows.json"))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"id": [7, 8], "text": ["a", "b", "c"]}, "'text' does not hold one value for each of its 2 rows"),
        ({"id": [7, 8], "text": ["a"]}, "'text' does not hold"),
        ({"name": "export", "title": ["A", "B"], "text": ["a", "b"]}, "'name' does not hold"),
        ({"text": ["Gates open", "Gates shut"]}, "several records or the paragraphs of one"),
    ],
)
def test_a_doubtful_table_is_refused(read, table, cause):
    [reject] = read({"news/a.json": [table]})
    assert replace(reject, reason="") == Reject("news/a.json", 1, "")
    assert cause in reject.reason


@pytest.mark.parametrize(
    "record",
    [
        {"id": 7, "text": ["Gates open", "Gates shut"], "tags": ["a", "b"]},
        {"url": ["https://example.org/a"], "text": ["Gates open", "Gates shut"]},
        {"title": "Gates open", "link": ["https://example.org/a", "https://example.org/b"], "text": ["Gates shut", ""]},
        {"title": {"en": "Gates open", "zh": "开闸"}, "text": {"en": "Gates shut", "zh": "关闸"}},
        {"title": {"rendered": "Gates open", "raw": "-"}, "content": {"rendered": "Gates shut", "raw": "-"}},
        {"paragraphs": ["Gates open", "Gates shut"]},
    ],
)
def test_one_record_with_lists_stays_one(read, record):
    [source] = read({"news/a.json": [record]})
    assert "Gates open" in source.tweet_topic and "Gates shut" in source.tweet_topic
