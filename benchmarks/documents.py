"""Pages a second for each PDF route, beside its bare parser: python benchmarks/documents.py [PDF...]

The text routes read the PDFs given, which should need no OCR, or else an invented report. OCR reads scans of the
first one's first pages. Both sides are warm, and CPU time counts every child process.
"""

import argparse
import logging
import os
import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pymupdf

from preprocessing_assets.sources.documents import read_documents
from preprocessing_assets.sources.pictures.ocr import SIDE
from resources.settings import Settings
from resources.workers import stop_idle_workers

SCANNED_PAGES = 2


def invent(path):
    with pymupdf.open() as document:
        for number in range(20):
            page = document.new_page()
            page.insert_text((60, 80), f"Section {number}", fontsize=18)
            for left in (60, 310):
                text = " ".join(f"Gauge {number * 40 + n} rose again before the market opened." for n in range(40))
                page.insert_textbox((left, 100, left + 230, 800), text, fontsize=10)
        document.save(path)
    return path


def scan(source, path):
    with pymupdf.open(source) as original, pymupdf.open() as document:
        for page in original.pages(0, min(SCANNED_PAGES, len(original))):
            image = page.get_pixmap(dpi=150)
            document.new_page(width=page.rect.width, height=page.rect.height).insert_image(page.rect, pixmap=image)
        document.save(path)
    return path


def bare_mineru():
    from mineru.parser import parse

    return lambda path: parse(path, tier="flash", ocr_mode="txt").markdown()


def bare_pymupdf():
    import pymupdf4llm

    return lambda path: pymupdf4llm.to_markdown(str(path), use_ocr=False)


def bare_ocr():
    from rapidocr import RapidOCR

    engine = RapidOCR(params={"Global.use_cls": False, "Global.log_level": "error"})

    def read(path):
        with pymupdf.open(path) as document:
            for page in document:
                engine(page.get_pixmap(dpi=round(72 * SIDE / page.rect.get_area() ** 0.5)).pil_image())

    return read


def measure(work):
    """Wall and CPU seconds, after one run to warm up."""

    def clocks():
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return time.perf_counter(), sum(sum(process.cpu_times()[:4]) for process in family)

    work()
    before = clocks()
    work()
    return [end - start for start, end in zip(before, clocks(), strict=True)]


def compare(route, bare, paths, folder):
    def ours():
        for source in read_documents(Path(), [str(path) for path in paths], Settings(home=folder)):
            assert source.details["parser"] == route, source.details["parser_reason"]

    pages = sum(len(pymupdf.open(path)) for path in paths)
    times = zip(("wall", "CPU"), measure(ours), measure(lambda: [bare(path) for path in paths]), strict=True)
    for clock, our, their in times:
        print(f"{route:8} {pages:5} {clock:5} {pages / our:8.2f} {pages / their:8.2f} {their / our:6.2f}")


def read_long(pages, folder):
    """Read the invented report, repeated to this many pages, from a cold start."""
    with pymupdf.open(invent(folder / "report.pdf")) as report, pymupdf.open() as document:
        while len(document) < pages:
            document.insert_pdf(report, to_page=min(len(report), pages - len(document)) - 1)
        document.save(folder / "long.pdf")
    start = time.process_time()
    (source,) = read_documents(folder, ["long.pdf"], Settings(home=folder))
    stop_idle_workers()
    workers = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = time.process_time() - start + workers.ru_utime + workers.ru_stime
    print(f"{seconds:.0f} CPU seconds, largest worker {workers.ru_maxrss >> 10} MiB. {source.details['parser_reason']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pdfs", nargs="*", type=Path)
    parser.add_argument("--long", type=int, metavar="PAGES", help="time one invented PDF of this length instead")
    options = parser.parse_args()
    os.environ["MINERU_LOG_LEVEL"] = "error"
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as name:
        folder = Path(name)
        if options.long:
            read_long(options.long, folder)
            return
        paths = options.pdfs or [invent(folder / "report.pdf")]
        print("route    pages clock     ours     bare  ratio")
        compare("mineru", bare_mineru(), paths, folder)
        sys.modules["mineru"] = None  # as if the extra were not installed
        compare("pymupdf", bare_pymupdf(), paths, folder)
        compare("ocr", bare_ocr(), [scan(paths[0], folder / "scan.pdf")], folder)


if __name__ == "__main__":
    main()
