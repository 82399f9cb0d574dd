import gzip
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from preprocessing_assets.sources.readers import json_stream, read_batch
from preprocessing_assets.sources.records import Reject, Source
from resources.settings import Settings

RECORDS = [{"id": n, "text": f"Bulletin {n}", "tags": [{"name": "a"}, {"name": "b"}]} for n in range(1, 6)]
LINES = [json.dumps(record) for record in RECORDS]
LAYOUTS = {
    "lines": "\n".join(LINES),
    "lines with commas": ",\n".join(LINES),
    "glued": "".join(LINES),
    "array": json.dumps(RECORDS),
    "array of lines": "[\n" + ",\n".join(LINES) + "\n]\n",
    "pretty array": json.dumps(RECORDS, indent=2),
    "tabbed array": json.dumps(RECORDS, indent="\t"),
    "pretty objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "cuddled array": "[" + ", ".join(json.dumps(record, indent=2) for record in RECORDS) + "]",
    "pages": json.dumps(RECORDS[:3]) + "\n" + json.dumps(RECORDS[3:]),
    "envelope": json.dumps({"status": "ok", "articles": RECORDS, "message": "done"}),
    "pretty envelope": json.dumps({"code": 0, "message": "ok", "data": {"list": RECORDS, "total": 5}}, indent=2),
}


def outline(items):
    return [item.original_id if isinstance(item, Source) else "reject" for item in items]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["a.bcp", "a.JSON"])
def test_every_layout_reads_under_every_name(read, layout, name):
    assert outline(read({f"news/{name}": LAYOUTS[layout]})) == list("12345")


@pytest.mark.parametrize("layout", [layout for layout in LAYOUTS if layout != "glued"])
@pytest.mark.parametrize("damage", ['"Bulletin 2', "oops", '"Bul"letin"', '"Bull\\etin"', "[["])
def test_damage_costs_one_record(read, layout, damage):
    text = LAYOUTS[layout].replace('"Bulletin 2"', damage)
    assert outline(read({"news/a.json": text})) == ["1", "reject", "3", "4", "5"]


@pytest.mark.parametrize(
    "bad", ["42", "null", '"text"', "[1, 2]", "[]", "{}", "{", '{"id":', "{'id': 2}", "<html>", "}"]
)
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_bad_line_is_one_reject_on_its_line(read, bad, place):
    lines = [*LINES[:place], bad, *LINES[place:2]]
    items = read({"news/a.bcp": "\n".join(lines) + "\n"})
    assert [(item.line, isinstance(item, Reject)) for item in items] == [(n + 1, n == place) for n in range(3)]


def test_a_cut_array_keeps_its_start(read):
    assert outline(read({"news/a.json": f"[{LINES[0]}, {LINES[1][:20]}"})) == ["1", "reject"]
    assert "cut short" in read({"news/a.json": f"[{LINES[0]},"})[1].reason


def test_lines_count_through_blank_lines_and_line_separators(read):
    text = '\r\n{"id": 1, "text": "a\u2028b\x85c"}\r\r\ufeff{"id": 2, "text": "raw\ttab", "score": NaN}\x1a'
    assert [(item.line, item.tweet_topic) for item in read({"news/a.bcp": text})] == [(2, "a\nb\nc"), (4, "raw tab")]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"text": "' + "x" * (17 << 20) + '"}', "longer than 16 MiB"),
        ('{"a":' * 100_000 + "1" + "}" * 100_000, "nested too deeply"),
        ("[" * 100_000, "nested too deeply"),
        ('{"a": ' + "9" * 5000 + "}", "number"),
    ],
    ids=["long", "deep", "deep array", "digits"],
)
def test_limits_cost_one_record(read, line, reason):
    first, reject, last = read({"news/a.bcp": f"{LINES[0]}\n{line}\n{LINES[1]}"})
    assert (first.line, reject.line, last.line) == (1, 2, 3)
    assert reason in reject.reason


def test_an_envelope_may_pass_the_limit_of_a_record(read, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_RECORD", 1000)
    records = [{"id": n, "text": "Tide tables " * 9} for n in range(2000)]
    items = read({"news/a.json": json.dumps({"total": 2000, "data": records, "next": None})})
    assert outline(items) == [str(n) for n in range(2000)]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (gzip.compress(b""), "empty"),
        (b"id\ttext\n" * 500, "not JSON"),
        (b"\x1f\x8bnonsense", "gzip"),
        (gzip.compress(b"{}\n" * (12 << 20)), "expands"),
    ],
    ids=range(6),
)
def test_a_useless_file_is_one_reject(read, content, reason):
    [reject] = read({"news/a.jsonl": content})
    assert reject.line is None
    assert reason in reject.reason


def test_cut_gzip_keeps_what_came_before(read):
    packed = gzip.compress("".join(f'{{"id": {n}, "text": "Note {n * 7919}"}}\n' for n in range(3000)).encode())
    items = read({"news/a.jsonl.gz": packed[:-200]})
    assert len(items) > 2900
    assert "gzip" in items[-1].reason


def test_memory_does_not_grow_with_an_array(tmp_path):
    (tmp_path / "news").mkdir()
    (tmp_path / "news/a.json").write_text(json.dumps([{"id": n, "text": "word " * 2000} for n in range(2000)]))
    items = read_batch(tmp_path, Settings(home=tmp_path))
    tracemalloc.start()
    count = sum(isinstance(item, Source) for item in items)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < 2 << 20


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([*'{}[],:" \\1a', '"data"', '"text"', '{"id":']), max_size=12).map("".join))
def test_no_line_costs_its_neighbours(read, noise):
    assert {"1", "2", "3"} <= set(outline(read({"news/a.bcp": "\n".join([LINES[0], noise, *LINES[1:3]])})))
