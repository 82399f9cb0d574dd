"""What T_Source.details holds, as JSON."""

from typing import Any, TypedDict


class Anchor(TypedDict):
    """Where a part of a paper stands in its page."""

    id: str | None
    url: str | None


class Section(Anchor):
    title: str | None
    level: int
    text: str


class Figure(Anchor):
    caption: str | None
    images: list[str]


class Table(Anchor):
    caption: str | None
    rows: list[list[str]]


class Formula(Anchor):
    number: str | None
    latex: str


class Reference(Anchor):
    label: str | None
    text: str
    links: list[str]


class Paper(TypedDict):
    arxiv_id: str | None
    url: str | None
    title: str | None
    authors: list[str]
    abstract: str | None
    sections: list[Section]
    appendices: list[Section]
    figures: list[Figure]
    tables: list[Table]
    formulas: list[Formula]
    references: list[Reference]
    links: list[str]


class Details(TypedDict, total=False):
    # Of a wiki page: the Wikidata item that it is about.
    qid: str
    aliases: list[str]
    kind: str
    # Of a document.
    saved_on: str  # the day on which the file was made, which need not be that of publication
    parser: str
    parser_reason: str
    markdown: str
    outline: list[list[Any]]  # each an OutlineEntry, which JSON holds as a list
    paper: Paper
