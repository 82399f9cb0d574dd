"""Sources read per CPU second, and peak memory, for a large invented file of each format.

Usage: python benchmarks/formats.py [--records 100000] [FORMAT...]
"""

import argparse
import csv
import gzip
import json
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from preprocessing_assets.sources.readers import read_batch
from preprocessing_assets.sources.records import Source
from resources.settings import Settings
from resources.workers import stop_idle_workers

type Rows = Iterator[dict[str, str]]
WORDS = ["the", "ferry", "pier", "was", "shut", "after", "storm", "crews", "said", "road", "码头", "今天", "关闭"]


def records() -> Rows:
    pick = random.Random(0)
    for number in range(10**9, 10**10):
        title, text = (" ".join(pick.choices(WORDS, k=length)) for length in (6, 90))
        url = f"https://port.example/{number}"
        yield {"id": str(number), "date": "2024-03-05T08:30:00Z", "title": title, "text": text, "url": url}


def lines(template: str, start: str = "", end: str = "") -> Callable[[Path, Rows], None]:
    return lambda path, rows: path.write_text(start + "".join(template.format(**row) for row in rows) + end)


def as_json(shape: Callable[[dict[str, str]], object], start: str, end: str) -> Callable[[Path, Rows], None]:
    return lambda path, rows: path.write_text(
        start + ",\n".join(json.dumps(shape(row), indent=1) for row in rows) + end
    )


def write_csv(path: Path, rows: Rows) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([next(records()), *(row.values() for row in rows)])


def write_workbook(path: Path, rows: Rows) -> None:
    import openpyxl

    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
    for row in [next(records()), *(row.values() for row in rows)]:
        sheet.append(list(row))
    book.save(path)


def write_parquet(path: Path, rows: Rows) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.Table.from_pylist(list(rows)), path)


def write_warc(path: Path, rows: Rows) -> None:
    with path.open("wb") as file:
        for row in rows:
            page = f"<html><head><title>{row['title']}</title></head><body><p>{row['text']}</p></body></html>"
            block = f"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n{page}".encode()
            head = f"WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: {row['url']}\r\nContent-Length: {len(block)}"
            file.write(gzip.compress(f"{head}\r\n\r\n".encode() + block + b"\r\n\r\n"))


def write_word(path: Path, rows: Rows) -> None:
    import docx

    last = (document := docx.Document()).add_paragraph()
    for row in rows:
        for line in (row["title"], "Port Times", "March 5, 2024 Tuesday", "Body", row["text"], "End of Document"):
            last.insert_paragraph_before(line)
    document.save(str(path))


ITEM = "<item><title>{title}</title><link>{url}</link><pubDate>{date}</pubDate><description>{text}</description></item>"
FACTIVA = (
    r"{title}\par 90 words\par 5 March 2024\par Port Times\par (c) 2024\par {text}\par Document P20240305ek{id}\par "
)
CHAT = '{"name": "Port", "type": "public_channel", "id": 7, "messages": ['
# Each format's file, its writer, and the share of the records that it gets: nobody has 100,000 articles in one RTF.
FORMATS: dict[str, tuple[str, Callable[[Path, Rows], None], float]] = {
    "json": ("news/a.json", as_json(dict, "[", "]"), 1),
    "csv": ("news/a.csv", write_csv, 1),
    "xlsx": ("news/a.xlsx", write_workbook, 1),
    "parquet": ("news/a.parquet", write_parquet, 1),
    "x": ("twitter/tweets.js", as_json(lambda row: {"tweet": row}, "window.YTD.tweets.part0 = [", "]"), 1),
    "telegram": ("telegram/result.json", as_json(lambda row: row | {"from": "Port"}, CHAT, "]}"), 1),
    "wiki": ("wiki/wiki_00", lines('<doc id="{id}" url="{url}" title="{title}">\n{title}\n\n{text}\n</doc>\n'), 1),
    "rss": ("news/a.xml", lines(ITEM, '<rss version="2.0"><channel>', "</channel></rss>"), 0.2),
    "warc": ("website/a.warc.gz", write_warc, 0.05),
    "nexis": ("news/a.docx", write_word, 0.05),
    "factiva": ("news/a.rtf", lines(FACTIVA, r"{\rtf1 ", "}"), 0.05),
}


def measure(root: Path) -> None:
    """In a process of its own. Workers count too."""
    before = resource.getrusage(resource.RUSAGE_SELF)
    sources = sum(isinstance(item, Source) for item in read_batch(root, Settings(home=root)))
    stop_idle_workers()
    own, workers = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    seconds = sum(usage.ru_utime + usage.ru_stime for usage in (own, workers)) - before.ru_utime - before.ru_stime
    # VmHWM starts afresh in a new program, where ru_maxrss would inherit the writer's peak.
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    print(
        f"{sources:,} sources, {sources / seconds:,.0f}/s, peak {peak >> 10} MiB, worker {workers.ru_maxrss >> 10} MiB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", choices=list(FORMATS))
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(options.measure)
    for name in options.formats or FORMATS:
        file, write, share = FORMATS[name]
        with tempfile.TemporaryDirectory() as root:
            (path := Path(root, file)).parent.mkdir()
            write(path, islice(records(), count := int(options.records * share)))
            print(f"{name}: {count:,} records, {path.stat().st_size / 1e6:.1f} MB: ", end="", flush=True)
            subprocess.run([sys.executable, __file__, "--measure", root], check=True)
    return None


if __name__ == "__main__":
    main()
