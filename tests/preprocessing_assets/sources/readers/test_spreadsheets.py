import csv
import io
import random
import time
import zipfile
from datetime import UTC, date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from preprocessing_assets.sources.records import Reject

NOON = datetime(2024, 3, 5, 12, tzinfo=UTC)


def brief(items):
    return [(item.line, item.reason if isinstance(item, Reject) else item.tweet_topic) for item in items]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def parquet(table, **options):
    pq.write_table(table, stream := io.BytesIO(), **options)
    return stream.getvalue()


@pytest.mark.parametrize("seed", range(20))
def test_a_table_gives_the_sources_that_its_json_would(read, seed):
    pick = random.Random(seed)
    words = ["渡轮停航", "码头今天关闭了", "pier", '"shut"', "a,b", "c;d", "e|f", "two\nlines", "5\\6", "g\th"]
    texts = ("港口发布了最新的通告 " + " ".join(pick.choices(words, k=5)) for _ in range(5))
    records = [{"id": str(10**18 + n), "正文": text, "time": "2024-03-05 12:00"} for n, text in enumerate(texts)]
    stream = io.StringIO(pick.choice(["", "Title,March\n\n", "Harbour posts\n"]))
    stream.seek(0, io.SEEK_END)
    quoting, ending = pick.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]), pick.choice(["\n", "\r\n", "\r"])
    writer = csv.DictWriter(stream, records[0], delimiter=pick.choice(",;\t|^"), quoting=quoting, lineterminator=ending)
    writer.writeheader()
    writer.writerows(records)
    data = stream.getvalue().encode(pick.choice(["utf-8", "utf-8-sig", "utf-16", "gbk"]))
    table, plain = read({"twitter/a.csv": data}), read({"twitter/a.jsonl": records})
    assert [(s.source_id, s.tweet_topic, s.published_at) for s in table] == [
        (s.source_id, s.tweet_topic, NOON) for s in plain
    ]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", "text\nShut, they say\n", [(2, "Shut, they say")]),
        ("a.csv", "sep=:\nid:text\n1:Shut\n", [(3, "Shut")]),
        ("a.csv", "id,text,likes,likes\n1,Shut,2,3\n", [(2, "Shut")]),
        ("a.csv", 'id,text\n1,"He said \\"go\\", twice"\n', [(2, 'He said "go", twice')]),
        ("a.tsv", 'id\ttext\n1\t"Go, he said\n2\t"No" was all\n', [(2, '"Go, he said'), (3, '"No" was all')]),
        ("a.tsv", 'id\ttext\n1\t"Go, he said\n2\tIt is 12"\n', [(2, '"Go, he said'), (3, 'It is 12"')]),
        ("a.csv", 'id,text\n1,"Rows:\n2,a"\n', [(2, "Rows:\n2,a")]),
        ("a.csv", 'id,text\n1,"Shut\n2,"Open"\n', [(2, "a quotation does not end"), (3, "Open")]),
        ("a.csv", 'id,text\n1,Shut\n2,"Op', [(2, "Shut"), (3, "a quotation does not end")]),
        ("a.csv", f"id,text\n1,{'long ' * 40_000}end\n", [(2, "long " * 40_000 + "end")]),
        ("a.txt", "id\ttext\r\n1\tShut\r\n".encode("utf-16"), [(2, "Shut")]),
        ("a.xls", "<html><table><tr><th>id<th>text<tr><td>1<td>Shut<br>today</table>", [(2, "Shut\ntoday")]),
        ("a.csv", "id,text,text\n1,a,b\n", [(None, "line 1: the column 'text' is there twice")]),
        ("a.csv", "id,text\n", [(None, "the table has no rows")]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_tables_as_programs_write_them(read, name, content, expected):
    assert brief(read({f"twitter/{name}": content})) == expected


def test_stray_quotes_in_every_row_take_linear_time(read):
    rows, start = 8000, time.process_time()
    items = read({"news/a.csv": "id,title,text\n" + "".join(f'{n},A 12","pipe burst\n' for n in range(rows))})
    assert [item.line for item in items] == list(range(2, rows + 2))
    assert time.process_time() - start < 4


def test_a_table_with_no_header_is_one_reject_until_its_columns_are_mapped(read):
    (reject,) = read({"news/a.csv": "1,2024-03-05,post,Shut\n2,2024-03-06,post,Open\n"})
    assert "is a header" in reject.reason
    files = {"news/a.csv": "serial,wording\n1,Shut\n"}
    assert "`fields`" in read(files)[0].reason
    assert brief(read(files, fields={"news": {"text": "wording"}})) == [(2, "Shut")]


def test_guarded_ids_and_empty_marks(read):
    first, second = read({"twitter/a.csv": 'id,text,reply_to\n="0071",Shut,NA\n\'0072,Open,\\N\n'})
    assert [(s.original_id, s.parent_source_id) for s in (first, second)] == [("0071", None), ("0072", None)]


def test_ids_and_times_that_a_spreadsheet_made_numbers(read):
    post, reply = read({"twitter/a.csv": "id,text,reply_to,time\n71,Shut,,45356.5\n72,7.0,71.0,\n"})
    assert (post.published_at, reply.parent_source_id, reply.tweet_topic) == (NOON, post.source_id, "7.0")


def test_a_workbook_of_several_sheets(read):
    book = workbook(
        Notes=[["Collected in March"], ["Query", "ferry"]],
        March=[["Clippings"], [], [None, "id", "date", "title"], [None, 7, NOON.replace(tzinfo=None), "Shut"], []],
        April=[
            ["标题", "日期", "链接"],
            ["Open", date(2024, 4, 1), "原文"],
            ["Late"],
            ["Bare", 45356.5],
            [None, None, "-"],
        ],
        Totals=[["date", "count"], [date(2024, 3, 5), 1]],
        Private=[["serial", "wording"], [1, "The harbour board has met twice this week, and will again"]],
    )
    book["March"]["D4"].hyperlink = "https://port.example/shut"
    book["April"]["C2"].hyperlink = "https://port.example/open"
    book["April"].merge_cells("B2:B3")
    notes, *sources, empty, totals, unnamed = read({"news/renamed.csv": saved(book)})
    assert notes.reason.startswith("in the sheet Notes: it seems") and totals.reason.startswith("in the sheet Totals")
    assert [(s.line, s.title, s.published_at, s.url) for s in sources] == [
        (4, "Shut", NOON, "https://port.example/shut"),
        (2, "Open", datetime(2024, 4, 1, tzinfo=UTC), "https://port.example/open"),
        (3, "Late", datetime(2024, 4, 1, tzinfo=UTC), None),
        (4, "Bare", NOON, None),
    ]
    assert sources[0].original_id == "7"
    assert (empty.line, empty.reason[:27]) == (5, "in the sheet April: no text")
    assert unnamed.reason.startswith("in the sheet Private: none of its first 50 rows is a header")


def test_a_damaged_workbook_or_parquet_file_is_one_reject(read):
    whole = parquet(pa.table({"text": ["Shut"]}))
    excel, columns = read({"news/a.xlsx": saved(workbook(A=[["text"], ["Shut"]]))[:900], "news/b.parquet": whole[:-9]})
    assert "damaged" in excel.reason
    assert "cannot be read as Parquet" in columns.reason


@pytest.mark.parametrize("spark", [False, True])
def test_parquet_keeps_ids_zones_and_nested_values(read, spark):
    columns = {
        "id": [2**60 + 1, 2**60 + 2],
        "text": ["Shut", "Open"],
        "time": pa.array([int(NOON.timestamp()) * 10**9 + 1, None], pa.timestamp("ns", "Asia/Taipei")),
        "user": [{"name": "desk"}, None],
        "reply_to": [float("nan"), 2.0**60],
    }
    data = parquet(pa.table(columns), use_deprecated_int96_timestamps=spark)
    first, second = read({"facebook/part-0.parquet": data, "facebook/_SUCCESS": ""}, timezone="Asia/Tokyo")
    assert (first.original_id, first.published_at, first.author) == (str(2**60 + 1), NOON, "desk")
    assert (first.parent_source_id, second.parent_source_id, second.line) == (None, None, 2)
    assert "lost digits" in second.warnings[0]


@pytest.mark.parametrize("total", ["Total,,,12", ',Grand total:,,"1,200"', "合计,2,,12", ",共 2 条,,", ",小计,-,85.5%"])
def test_a_row_of_totals_is_a_reject(read, total):
    table = f"id,text,author,likes\n1,Ferry cancelled,desk,5\n2,Total,,7\n,Total,desk,\n,Sum,,\n{total}\n"
    *sources, reject = read({"twitter/a.csv": table})
    assert brief(sources) == [(2, "Ferry cancelled"), (3, "Total"), (4, "Total"), (5, "Sum")]
    assert reject.line == 6 and "row of totals" in reject.reason


def test_a_record_above_the_header_is_a_reject(read):
    rows = [
        ["Ferry posts"],
        ["Query", "ferry"],
        [7, "Pier shut", "desk"],
        ["id", "text", "author"],
        [8, "Open", "desk"],
    ]
    text = "\n".join(",".join(map(str, row)) for row in rows)
    for file, content in (("twitter/a.csv", text), ("twitter/a.xlsx", saved(workbook(Posts=rows)))):
        reject, source = read({file: content})
        assert (reject.line, source.line) == (3, 5) and "above the header" in reject.reason


def test_a_title_with_commas_is_no_record(read):
    table = "Ferry posts, Port Ellen, March 2024\nid,text,author\n8,Open,desk\n"
    assert brief(read({"twitter/a.csv": table})) == [(3, "Open")]


def test_a_record_that_reads_like_a_total_is_kept(read):
    reviews = "text,stars\nAverage,3\nLovely crossing,5\nTotal,8\n"
    *sources, doubtful = read({"website/a.csv": reviews})
    assert brief(sources) == [(2, "Average"), (3, "Lovely crossing")]
    assert doubtful.line == 4 and "give it an id" in doubtful.reason
    mapped = read({"twitter/a.csv": "ref,text\n41,Total\n"}, fields={"twitter": {"id": "ref"}})
    assert brief(mapped) == [(2, "Total")]


def test_a_merged_cell_of_an_opendocument_sheet_counts_for_each_of_its_rows(read):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        cell("text") + gap + cell("author"),
        cell("Ferry late") + gap + cell("desk", 'table:number-rows-spanned="2"'),
        cell("Pier shut") + gap + "<table:covered-table-cell/>",
        cell("Quay open"),
    ]
    table = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    table += "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", "<manifest/>")
        package.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="Posts">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert [source.author for source in read({"twitter/a.ods": stream.getvalue()})] == ["desk", "desk", None]
