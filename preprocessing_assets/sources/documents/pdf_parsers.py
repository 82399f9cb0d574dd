"""The steps of reading a PDF. Each runs in a worker, and pages count from 1."""

import os
import re
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from preprocessing_assets.sources.documents.content import choose_pictures, is_useful_size
from preprocessing_assets.sources.documents.pdf_layout import Block, HeadingLine, heading_lines
from preprocessing_assets.sources.documents.pdf_plain import plain_blocks
from preprocessing_assets.sources.radicals import without_radicals
from resources.errors import UserError

MAX_PAGES = 5000
_MAX_DPI = 200
_FEW_LETTERS = 100  # a scan may carry this many as a stamp or a running head
_MAX_RULES = 3  # lines on a plain page, such as those under a running head and above footnotes
_UNMAPPED = re.compile("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_SYMBOL = re.compile(r"""[!"#$&'*+:;<=>?@\\^`{}~]""")
_NOT_LETTERS = re.compile(r"[\W_]+")
# A user's own MinerU configuration may turn on downloads and calls to a hosted language model.
_MINERU_OFFLINE = {
    "MINERU_MODEL_SOURCE": "local",
    "MINERU_LLM_AIDED_FEATURES_TITLE_LEVELING": "false",
    "MINERU_LLM_AIDED_FEATURES_CROSS_PAGE_TABLE_CELL_MERGE": "false",
}


@dataclass(slots=True)
class Inspection:
    title: str
    author: str
    saved: str  # as in D:20240506090000Z
    repaired: bool
    letters: dict[int, int] = field(default_factory=dict)  # of each page with usable text
    headings: dict[int, list[HeadingLine]] = field(default_factory=dict)  # likewise
    scanned: list[int] = field(default_factory=list)


@dataclass(slots=True)
class Parsed:
    pages: dict[int, list[Block]] = field(default_factory=dict)
    pictures: list[bytes] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def count_letters(text: str) -> int:
    return len(_NOT_LETTERS.sub("", without_radicals(text)))


def inspect(path: Path) -> Inspection:
    """Check the file, and find which pages need OCR."""
    import pymupdf

    try:
        document = pymupdf.open(path, filetype="pdf")
    except pymupdf.FileDataError:
        raise UserError("it is corrupt, or not a PDF") from None
    with document:
        if document.needs_pass:
            raise UserError("it is encrypted; save a copy without the password")
        if not document.is_pdf or not document.page_count:
            raise UserError("it is corrupt, or not a PDF")
        if document.page_count > MAX_PAGES:
            raise UserError(f"it has more than {MAX_PAGES} pages, the limit")
        metadata = document.metadata
        found = Inspection(metadata["title"], metadata["author"], metadata["creationDate"], document.is_repaired)
        for number, page in enumerate(document, 1):
            text = page.get_text(flags=pymupdf.TEXT_MEDIABOX_CLIP)
            letters = count_letters(text)
            garbled = _is_garbled(text, letters)
            if garbled or (letters < _FEW_LETTERS and _may_need_ocr(page, letters)):
                found.scanned.append(number)
            if letters and not garbled:
                found.letters[number] = letters
                found.headings[number] = heading_lines(text)
    return found


def with_mineru(path: Path, pages: list[int]) -> Parsed:
    os.environ.update(_MINERU_OFFLINE)
    try:
        from mineru.parser import parse

        # The other tiers and modes need weights that do not come with the package.
        result = parse(path, tier="flash", ocr_mode="txt", page_range=",".join(map(str, pages))).structured_content()
    except ImportError as error:  # MinerU is optional, so the next parser takes over
        raise UserError(f"its installation is broken ({error})") from None
    blocks = {page["page_idx"] + 1: page["blocks"] for page in result["pages"] if page["page_idx"] + 1 in pages}
    parsed = Parsed({number: list(map(_mineru_block, page)) for number, page in blocks.items()})
    images = (block.get("image_source") for page in blocks.values() for block in page if block["type"] == "image")
    parsed.pictures = choose_pictures((b64decode(url.partition(",")[2]) for url in images if url), parsed.warnings)
    return parsed


def with_pymupdf(path: Path, pages: list[int]) -> Parsed:
    import pymupdf
    import pymupdf4llm

    parsed = Parsed()
    with pymupdf.open(path, filetype="pdf") as document:
        chunks = pymupdf4llm.to_markdown(document, pages=[n - 1 for n in pages], page_chunks=True, use_ocr=False)
        for number, chunk in zip(pages, chunks, strict=True):
            parsed.pages[number] = [
                Block(box["class"], chunk["text"][slice(*box["pos"])].strip(), *box["bbox"])
                for box in chunk["page_boxes"]
            ]
        parsed.pictures = choose_pictures(_embedded_images(document, pages), parsed.warnings)
    return parsed


def with_plain_text(path: Path, pages: list[int]) -> Parsed:
    """Only the pages that hold nothing but headings and paragraphs."""
    import pymupdf

    parsed = Parsed()
    with pymupdf.open(path, filetype="pdf") as document:
        for number in pages:
            page = document[number - 1]
            marks = [kind for kind, _ in page.get_bboxlog() if not kind.endswith("-text")]
            if len(marks) <= _MAX_RULES and all(kind.endswith("-path") for kind in marks):
                text = page.get_text("dict", flags=pymupdf.TEXT_MEDIABOX_CLIP)
                if blocks := plain_blocks(text["blocks"], text["height"]):
                    parsed.pages[number] = blocks
    return parsed


def with_text_layer(path: Path, pages: list[int]) -> Parsed:
    """The text as it is stored, with no analysis of the layout."""
    import pymupdf

    with pymupdf.open(path, filetype="pdf") as document:
        return Parsed({number: [Block("page", document[number - 1].get_text().strip())] for number in pages})


def with_ocr(path: Path, number: int) -> Parsed:
    import pymupdf

    from preprocessing_assets.sources.pictures import ocr

    with pymupdf.open(path, filetype="pdf") as document:
        page = document[number - 1]
        zoom = min(_MAX_DPI / 72, ocr.SIDE / page.rect.get_area() ** 0.5)
        text = ocr.read_text(page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom)).pil_image())
        parsed = Parsed({number: [Block("page", text)]})
        if count_letters(text) < _FEW_LETTERS:  # a photograph, not a picture of a page
            parsed.pictures = choose_pictures(_embedded_images(document, [number]), parsed.warnings)
    return parsed


def _is_garbled(text: str, letters: int) -> bool:
    """A font with no Unicode map gives U+FFFD, or its glyph numbers, which start among ASCII's symbols."""
    symbols = _SYMBOL.findall(text)
    return len(_UNMAPPED.findall(text)) > letters / 2 or (len(symbols) > letters / 2 and len(set(symbols)) > 8)


def _may_need_ocr(page: Any, letters: int) -> bool:
    """Whether text may be hiding in the page's images, or in letters drawn as shapes."""
    import pymupdf

    marks = page.get_bboxlog()
    images = sum(pymupdf.Rect(box).get_area() for kind, box in marks if kind in ("fill-image", "fill-imgmask"))
    return images > page.rect.get_area() / 3 or bool(marks and not letters)


def _mineru_block(block: dict[str, Any]) -> Block:
    kind, text = block["type"], block.get("content", "").strip()
    if text and kind.endswith("_title"):
        text = f"{'#' * block.get('level', 2)} {text}"
    above, below = ([note["content"] for note in block.get(notes, ())] for notes in ("captions", "footnotes"))
    return Block(kind, "\n\n".join(filter(None, [*above, text, *below])), *block.get("bbox", ()))


def _embedded_images(document: Any, pages: list[int]) -> Iterator[bytes]:
    from preprocessing_assets.sources.pictures.stills import MAX_PIXELS

    images = {image[0]: image[2:4] for number in pages for image in document.get_page_images(number - 1)}
    fitting = [xref for xref, (wide, high) in images.items() if is_useful_size(wide, high) and wide * high < MAX_PIXELS]
    for xref in fitting:
        yield document.extract_image(xref)["image"]
