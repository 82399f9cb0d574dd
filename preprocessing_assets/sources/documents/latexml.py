"""Read a paper as arXiv publishes it in HTML, made by LaTeXML, and keeps its structure."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from preprocessing_assets.sources.cleaning import clean_plain
from preprocessing_assets.sources.details import Anchor, Figure, Formula, Paper, Reference, Section, Table
from preprocessing_assets.sources.documents.content import Content, OutlineEntry
from preprocessing_assets.sources.fields.authors import read_authors
from preprocessing_assets.sources.platforms.paper import ARXIV_ID, find_doi
from resources.errors import UserError

if TYPE_CHECKING:
    from lxml.html import HtmlElement

ABSTRACT = "Abstract"
PAGES = "https://arxiv.org/html/"
_ROOT = re.compile(r"""<(?:article|div)\s[^<>]{0,500}?\bltx_document\b""")
_VERSIONED = re.compile(rf"(?<![\w.])({ARXIV_ID})(v\d+)?")
_DAY = re.compile(r"\d\d? [A-Z][a-z]{2} \d{4}")
_WRAP = re.compile(r"(?<!\\)%\n")  # how LaTeXML breaks a long formula
_MARK = re.compile("\ue000(\\d+)\ue001")  # stands for a formula while the text around it is cleaned
_SECTIONS = {"ltx_abstract", "ltx_acknowledgements", "ltx_keywords", "ltx_classification"}
_BREAKS = dict.fromkeys(("p", "div", "section", "figure", "figcaption", "table", "blockquote", "pre"), "\n\n")
_BREAKS |= dict.fromkeys(("br", "li", "tr", "dt", "dd"), "\n") | dict.fromkeys(("td", "th", "h5", "h6"), " ")


def is_paper(html: str) -> bool:
    return "ltx_document" in html and bool(_ROOT.search(html))


def read_paper(html: str, file_name: str) -> Content:
    from lxml.html import HTMLParser, document_fromstring

    html_parser = HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    page = document_fromstring(re.sub("[\0\ue000\ue001]", "", html).encode(), html_parser)
    if not (roots := page.find_class("ltx_document")) or any(e.level_name == "FATAL" for e in html_parser.error_log):
        raise UserError("its HTML is broken, or nested too deeply")
    stamped = page.xpath("string(//*[@id='watermark-tr'])")
    named = _VERSIONED.search(f"{stamped} {page.xpath('string(//base/@href)')} {file_name.replace('_', '/')}")
    url = f"{PAGES}{named[0]}" if named else None
    parser = _PaperParser(roots[0], url)
    structure = parser.parse(named[1] if named else None)
    structure["title"] = structure["title"] or clean_plain(page.findtext(".//title") or "") or None

    content = Content(
        "latexml", "It is a paper in arXiv's HTML.", "", title=structure["title"], url=url, paper=structure
    )
    content.author, content.time = ", ".join(structure["authors"]), (day := _DAY.search(stamped)) and day[0]
    front = "\n\n".join(filter(None, (content.title, content.author)))
    for section, text in [(None, front), *parser.spans]:
        if text:
            content.text += "\n\n" * bool(content.text)
            content.outline.append(OutlineEntry(len(content.text), None, section))
            content.text += text
    if "</html>" not in html[-10_000:].lower():
        content.warnings.append("the page is cut short")
    return content


class _PaperParser:
    """Each part is taken out of the tree once it is read, so that what remains is the running text."""

    def __init__(self, root: HtmlElement, url: str | None) -> None:
        self.root, self.url = root, url
        self.latex: list[str] = []
        self.spans: list[tuple[str | None, str]] = []  # section and text, in the order of reading

    def parse(self, arxiv_id: str | None) -> Paper:
        root = self.root
        _drop(root.xpath(".//script | .//style | .//nav | .//button"))
        _drop(
            _with_class(root, "ltx_ERROR", "ltx_note_mark", "ltx_tag_note", "ltx_author_notes", "ltx_note_frontmatter")
        )
        self._mark_formulas()
        title = self._pop_heading("ltx_title_document")
        authors = [name for person in _with_class(root, "ltx_personname") for name in self._names(person)]
        _drop(_with_class(root, "ltx_authors", "ltx_dates", "ltx_date"))
        references = [self._reference(item) for item in _with_class(root, "ltx_bibitem")]
        _drop(_with_class(root, "ltx_bibliography"))
        self._move_footnotes()
        paper = Paper(
            arxiv_id=arxiv_id,
            url=self.url,
            title=title,
            authors=list(dict.fromkeys(authors)),
            abstract=None,
            sections=[],
            appendices=[],
            figures=[self._figure(e) for e in _outermost(root, "ltx_figure")],
            tables=[self._table(e) for e in _outermost(root, "ltx_table")],
            formulas=[
                self._formula(e) for e in _with_class(root, "ltx_equation") if not _with_class(e, "ltx_equation")
            ],
            references=references,
            links=list(dict.fromkeys([*self._links(root), *(link for r in references for link in r["links"])])),
        )
        abstracts = []
        for element, section in self._sections().items():
            if section["title"] == ABSTRACT:
                abstracts.append(section["text"])
            else:
                in_appendix = any("ltx_appendix" in outer.classes for outer in _sections_around(element))
                paper["appendices" if in_appendix else "sections"].append(section)
        paper["abstract"] = "\n\n".join(abstracts) or None
        return paper

    def _mark_formulas(self) -> None:
        for math in self.root.xpath(".//math[not(ancestor::math)]"):
            latex = math.get("alttext") or math.xpath("string(.//annotation[@encoding='application/x-tex'])")
            self.latex.append(
                " ".join(_WRAP.sub("", latex or math.text_content()).split()).removeprefix(r"\displaystyle").strip()
            )
            math.clear(keep_tail=True)
            math.text = f"\ue000{len(self.latex) - 1}\ue001"

    def _move_footnotes(self) -> None:
        """A footnote follows its paragraph, caption or cell, so that it breaks no sentence."""
        for note in _with_class(self.root, "ltx_note"):
            holder = next(note.iterancestors("p", "figcaption", "td", "th", "section", "div", "article"), self.root)
            note.drop_tree()
            note.tag, note.tail = "p", None
            holder.append(note)

    def _finish(self, raw: str) -> str:
        return _MARK.sub(lambda mark: f"${self.latex[int(mark[1])]}$", clean_plain(raw))

    def _line(self, element: HtmlElement) -> str:
        return " ".join(self._finish("".join(text for text, _ in _pieces(element))).split())

    def _pop_heading(self, name: str) -> str | None:
        """The text of a heading, less its footnotes."""
        for element in _with_class(self.root, name)[:1]:
            _drop(_with_class(element, "ltx_note"))
            text = self._line(element)
            element.drop_tree()
            return text
        return None

    def _names(self, person: HtmlElement) -> list[str]:
        """Names come on the first line, between marks that point to the affiliations on the lines below."""
        for mark in (*person.iter("sup", "math"), *_with_class(person, "ltx_note")):
            mark.clear(keep_tail=True)
            mark.text = ";"
        lines = [line.strip() for line in "".join(text for text, _ in _pieces(person)).split("\n") if line.strip(" ;")]
        listed = "".join(lines[:1])
        for line in lines[1:]:  # a long list goes on after a comma, and an affiliation starts with its mark
            if not listed.endswith((",", " and")) or line.startswith(";"):
                break
            listed += f" {line}"
        return read_authors(re.split(r"[,;&\u2003]|\band ", clean_plain(listed)))

    def _absolute(self, link: str) -> str | None:
        """None for what leads nowhere on the web, and for a relative link of a paper whose address is unknown."""
        link, base = link.strip(), self.url or ""
        if link.startswith(("%5C", "\\")):  # a macro that LaTeXML did not know, most often \doibase
            return (doi := find_doi(link)) and f"https://doi.org/{doi}"
        if self.url and not link.startswith("#"):  # newer pages put the paper's id into their links
            base = PAGES if _VERSIONED.match(link) else f"{self.url}/"
        with suppress(ValueError):  # an author's mistyped address
            if re.match("https?://", absolute := urljoin(base, link)):
                return absolute
        return None

    def _links(self, element: HtmlElement) -> list[str]:
        links = element.xpath(".//a/@href[not(starts-with(., '#'))]")
        return list(dict.fromkeys(filter(None, map(self._absolute, links))))

    def _figure(self, figure: HtmlElement) -> Figure:
        images = list(filter(None, map(self._absolute, figure.xpath(".//img/@src | .//object/@data"))))
        return {**self._anchor(figure), "caption": self._caption(figure), "images": images}

    def _anchor(self, element: HtmlElement) -> Anchor:
        anchor = element.get("id")
        return {"id": anchor, "url": anchor and self._absolute(f"#{anchor}")}

    def _caption(self, element: HtmlElement) -> str | None:
        captions = element.findall("figcaption") or element.findall(".//figcaption") or element.findall("p")
        return " ".join(map(self._line, captions)) or None

    def _table(self, table: HtmlElement) -> Table:
        """A cell that spans columns or rows stands in the first, and the others are empty."""
        rows: list[list[str]] = []
        covered: dict[int, int] = {}  # column -> the last row that a cell from above reaches
        for number, row in enumerate(_outermost(table, "ltx_tr")):
            cells: list[str] = []
            for cell in row:
                while covered.get(len(cells), -1) >= number:
                    cells.append("")
                width, height = (
                    min(int(n), 100) if (n := cell.get(s, "")[:4]).isdecimal() else 1 for s in ("colspan", "rowspan")
                )
                covered |= dict.fromkeys(range(len(cells), len(cells) + width), number + height - 1)
                cells += [self._line(cell)] + [""] * (width - 1)
            rows.append(cells)
        return {**self._anchor(table), "caption": self._caption(table), "rows": rows}

    def _formula(self, equation: HtmlElement) -> Formula:
        latex = " ".join(self.latex[int(number)] for number in _MARK.findall(equation.text_content()))
        tag = next(map(self._line, _with_class(equation, "ltx_tag")), None)
        holders = (equation, *equation.iterancestors("tbody", "table"))  # a row has its id further up
        anchored = next((holder for holder in holders if holder.get("id")), equation)
        return {**self._anchor(anchored), "number": tag, "latex": latex}

    def _reference(self, item: HtmlElement) -> Reference:
        label = next(map(self._line, _with_class(item, "ltx_tag_bibitem")), None)
        text = " ".join(map(self._line, _with_class(item, "ltx_bibblock") or [item]))
        return {**self._anchor(item), "label": label, "text": text, "links": self._links(item)}

    def _sections(self) -> dict[HtmlElement, Section]:
        """Every section and subsection in order, each with its own text. Fills `spans` on the way."""
        sections: dict[HtmlElement, Section] = {}
        for element in list(self.root.iter()):
            if _is_section(element):
                headings = [child for child in element if "ltx_title" in child.classes][:1]
                title = next(map(self._line, headings), "").rstrip(".: ") or None
                if "ltx_abstract" in element.classes or (title or "").lower() in ("abstract", "摘要"):
                    title = ABSTRACT
                level = len(_sections_around(element))
                sections[element] = {**self._anchor(element), "title": title, "level": level, "text": ""}
                _drop(headings)
        for element, pieces in groupby(_pieces(self.root), lambda piece: piece[1]):
            text = self._finish("".join(text for text, _ in pieces))
            if (section := sections.get(element)) is None:
                self.spans.append((None, text))
            elif text:
                heading = "" if section["text"] else section["title"] or ""
                self.spans.append((section["title"] and section["title"][:200], f"{heading}\n\n{text}".strip()))
                section["text"] = f"{section['text']}\n\n{text}".strip()
        return sections


def _is_section(element: HtmlElement) -> bool:
    return element.tag == "section" or not _SECTIONS.isdisjoint(element.get("class", "").split())


def _sections_around(section: HtmlElement) -> list[HtmlElement]:
    return [section, *filter(_is_section, section.iterancestors())]


def _pieces(top: HtmlElement) -> Iterator[tuple[str, HtmlElement | None]]:
    """The text under an element, with breaks where its layout has them. Each piece comes with its section."""
    from lxml.etree import iterwalk

    sections = [None]
    for event, element in iterwalk(top, events=("start", "end")):
        if _is_section(element):
            sections = [*sections, element] if event == "start" else sections[:-1]
        text = element.text if event == "start" else element.tail if element is not top else None
        gap = _BREAKS.get(element.tag) or (" " if "ltx_td" in element.get("class", "") else "")
        yield (gap if event == "start" or gap != "\n" else "") + re.sub(r"[ \t\r\n]+", " ", text or ""), sections[-1]


def _with_class(top: HtmlElement, *names: str) -> list[HtmlElement]:
    return [e for e in top.iterdescendants() if any(name in e.get("class", "").split() for name in names)]


def _outermost(top: HtmlElement, name: str) -> list[HtmlElement]:
    found = dict.fromkeys(_with_class(top, name))
    return [element for element in found if not any(above in found for above in element.iterancestors())]


def _drop(elements: list[HtmlElement]) -> None:
    for element in elements:
        element.drop_tree()
