from datetime import UTC, date, datetime
from decimal import Decimal
from io import StringIO
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventalign import UserError
from eventalign.frames.home import write_batch
from eventalign.frames.rows import rows_of
from preprocessing_assets.sources.readers import read_batch
from resources.settings import Settings

SETTINGS = Settings(home="nowhere", timezone="Asia/Shanghai")
TEXT = "The bridge at Aston has closed."
NOON = datetime(2024, 3, 5, 4, tzinfo=UTC)  # in Shanghai
BIG = 1765000000000000123


def read(data, **columns):
    return list(rows_of(data, columns).read(SETTINGS))


@pytest.mark.parametrize(
    "times",
    [
        pd.to_datetime(["2024-03-05 12:00", None]),
        pd.to_datetime(["2024-03-05 12:00:00.000000001", None]),
        pd.to_datetime(["2024-03-05 04:00", None], utc=True).tz_convert("America/Lima"),
        pd.array([NOON, None], "timestamp[ms, tz=UTC][pyarrow]"),
        pd.PeriodIndex(["2024-03-05 12:00", None], freq="min"),
        pd.Categorical(["2024-03-05T12:00", None]),
        pd.array([np.datetime64("2024-03-05T12:00", "ns"), np.datetime64("NaT", "ns")], object),
        pd.array([int(NOON.timestamp()), None], "Int64"),
        [NOON.timestamp(), np.nan],
    ],
)
def test_times_of_any_dtype(times):
    sources = read(pd.DataFrame({"text": [TEXT, TEXT], "created_at": times}))
    assert [(source.published_at, source.warnings) for source in sources] == [(NOON, []), (None, [])]


def test_other_dates_in_the_column_tell_day_from_month():
    sources = read({"text": [TEXT, TEXT], "date": ["05/03/2024 12:00", "25/03/2024 12:00"]})
    assert sources[0].published_at == NOON


@pytest.mark.parametrize("parents", [[np.nan, 7], pd.array([None, 7], "Int64"), [None, "7"]])
def test_integer_ids_with_gaps_keep_their_thread(parents):
    post, reply = read(pd.DataFrame({"id": np.array([7, 8]), "text": [TEXT, "Again?"], "parent_id": parents}))
    assert (post.original_id, post.parent_source_id, reply.parent_source_id) == ("7", None, post.source_id)


def test_long_ids_in_dicts_are_not_rounded():
    rows = rows_of([{"id": BIG, "text": TEXT}, {"id": BIG + 1, "text": "Again?", "reply_to": BIG}], {})
    post, reply = rows.read(SETTINGS)
    assert reply.parent_source_id == post.source_id
    assert rows.frame["reply_to"][1] == BIG


def test_long_parent_ids_that_pandas_rounded_are_restored_unless_two_rows_fit():
    ids = [BIG, BIG + 10**9, BIG + 10**9 + 1]
    table = f"id,text,to\n{ids[0]},{TEXT},\n{ids[1]},Again?,{ids[0]}\n7,Yes.,{ids[1]}\n{ids[2]},No.,\n"
    post, reply, unclear, _ = read(pd.read_csv(StringIO(table)), parent="to")
    assert (reply.parent_source_id, reply.warnings) == (post.source_id, [])
    assert unclear.parent_source_id is None and "lost digits" in unclear.warnings[0]


def test_an_index_gives_times_and_ids():
    (by_time,) = read(pd.Series([TEXT], index=pd.DatetimeIndex([NOON]), name="headline_text"))
    (by_both,) = read(pd.DataFrame({"id": [BIG], "date": [NOON], "text": [TEXT]}).set_index(["id", "date"]))
    assert (by_time.published_at, by_time.tweet_topic) == (NOON, TEXT)
    assert (by_both.published_at, by_both.original_id) == (NOON, str(BIG))


def test_given_columns_win_over_usual_ones():
    row = {0: TEXT, "content": f"{TEXT} Menu. Login.", "date": "2001-01-01", "seen": NOON, "id_str": "1", "key": "k"}
    (source,) = read(pd.DataFrame([row]), text=0, time="seen", id="key")
    assert (source.tweet_topic, source.published_at, source.original_id) == (TEXT, NOON, "k")


@pytest.mark.parametrize(
    "data",
    [
        (text for text in [TEXT]),
        np.array([TEXT]),
        pa.table({"text": [TEXT]}),
        pd.Series([{"text": TEXT}]),
        pd.DataFrame([TEXT]),
        pd.DataFrame([[TEXT, "Ann"]], columns=pd.MultiIndex.from_tuples([("text", ""), ("user", "name")])),
        pd.DataFrame([[TEXT, TEXT, 1, 2]], columns=["text", "text", "likes", "likes"]),
    ],
)
def test_other_containers(data):
    assert [source.tweet_topic for source in read(data)] == [TEXT]


def test_source_types():
    def types(data, **columns):
        return [source.source_type for source in sorted(read(data, **columns), key=lambda source: source.line)]

    assert types([TEXT, "Write to ann@example.org, or see #1."]) == ["news", "news"]
    assert types([TEXT, "桥塌了#阿斯顿#"]) == ["twitter", "twitter"]
    assert types([TEXT], source_type="weibo") == ["weibo"]
    assert types({"text": [TEXT] * 3, "platform": ["微博", "Reddit", None]}) == ["weibo", "news", "news"]


@pytest.mark.parametrize(
    ("data", "columns", "error", "message"),
    [
        ({"a": [TEXT], "b": ["x"]}, {}, UserError, "Name one with text=. The columns are: a, b."),
        ([TEXT], {"time": "when"}, UserError, "time='when' names no column"),
        ([TEXT], {"source_type": "../news"}, UserError, "'../news' is not a source type"),
        ({"text": [TEXT], "via": ["fax"]}, {"source_type": "via"}, UserError, "'fax' in the column 'via'"),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), {}, UserError, "'text' is there twice"),
        ([TEXT], {"txt": "a"}, TypeError, "no option txt"),
        (TEXT, {}, TypeError, "not a str"),
        ([TEXT, 7], {}, TypeError, "Item 1 is a int"),
    ],
)
def test_mistakes_are_named(data, columns, error, message):
    with pytest.raises(error, match=message):
        read(data, **columns)


CELLS = st.recursive(
    st.sampled_from([pd.NA, pd.NaT, None, NOON, date(2024, 3, 5), UUID(int=5), Decimal("1.5"), b"x", "\udc80", 2**70])
    | st.sampled_from([np.int8(3), np.float32(2), np.bool(True), pd.Timedelta(1), np.zeros(50), TEXT, "a\u2028b"])
    | st.floats()
    | st.integers()
    | st.text(max_size=5),
    lambda cells: st.lists(cells, max_size=2) | st.dictionaries(st.sampled_from(["text", "id", 1]), cells),
    max_leaves=3,
)
ROW = st.fixed_dictionaries({"text": CELLS}, optional=dict.fromkeys(("id", "date", "title", "parent_id"), CELLS))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(ROW, min_size=1, max_size=3))
def test_rows_read_the_same_in_memory_as_from_their_batch(tmp_path_factory, records):
    rows = rows_of(records, {})
    from_files = read_batch(write_batch(rows, tmp_path_factory.mktemp("rows")), SETTINGS)
    assert list(rows.read(SETTINGS)) == list(from_files)
