"""One event or story as a report, in Markdown or HTML, with a numbered list of its sources."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Literal, NamedTuple
from urllib.parse import quote
from zoneinfo import ZoneInfo

import jinja2
import sqlalchemy as sa
from markdown_it import MarkdownIt

from alignment_assets.briefs.coverage import cite, in_time
from alignment_assets.briefs.model import Citation, Language, Source
from alignment_assets.briefs.storage.filling import fill_headings
from alignment_assets.briefs.storage.reading import TEXTS, briefs_from, read_sources
from alignment_assets.briefs.titles import title_of
from alignment_assets.entities.lookup import names_in
from alignment_assets.events.exports import resolve_event
from alignment_assets.stories.exports import story_events
from eventalign.reports.wording import WORDING
from resources.home import Home
from resources.mysql.database import Row, rows_in
from resources.mysql.schema import T_Source

type Format = Literal["markdown", "html"]

MAX_LISTED = 200  # sources of an event that are listed besides those cited
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&!$]|^[-+=]|(?<=:)/(?=/)|(?<=^\d)[.)]|(?<=^\d\d)[.)]|(?<=\d{3})[.)](?= )")
_CONTROL = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


class Reference(NamedTuple):
    citation: Citation
    title: str


@dataclass
class References:
    """Numbers the sources in the order in which the report cites them."""

    connection: sa.Connection
    sources: dict[str, Source]
    numbers: dict[str, int] = field(default_factory=dict)

    def number(self, source_id: str | None) -> str:
        """A mark such as [3]. A title that a person set has no source, and gets none."""
        if source_id not in self.sources:
            return ""
        return f"[{self.numbers.setdefault(source_id, len(self.numbers) + 1)}]"

    def listed(self, most: int) -> list[Reference]:
        """Those cited so far, and then the others without their copies, oldest first."""
        others = (s for s in sorted(self.sources.values(), key=in_time) if not s.is_copy)
        ids = [*self.numbers, *islice((s.source_id for s in others if s.source_id not in self.numbers), most)]
        texts = {source_id: text for source_id, text in rows_in(self.connection, TEXTS, T_Source.c.source_id, ids)}
        return [Reference(cite(self.sources[source_id]), title_of(texts[source_id])) for source_id in ids]


def event_report(home: Home, event_id: str, form: Format, language: Language) -> str:
    fill_headings(home.db)
    with home.db.read() as connection:
        return _report(connection, [resolve_event(connection, event_id)], form, language, home.settings.timezone)


def story_report(home: Home, story_id: str, form: Format, language: Language) -> str:
    fill_headings(home.db)
    with home.db.read() as connection:
        return _report(connection, list(story_events(connection, story_id)), form, language, home.settings.timezone)


def _report(connection: sa.Connection, events: list[Row], form: Format, language: Language, zone: ZoneInfo) -> str:
    members = read_sources(connection, events)
    briefs = briefs_from(connection, events, members)
    sources = {source.source_id: source for of_one in members.values() for source in of_one}
    largest = max(events, key=lambda event: event.size)

    def time(instant: datetime) -> str:
        return f"{instant.astimezone(zone):%Y-%m-%d %H:%M}"

    markdown = _template("report.md").render(
        events=list(zip(events, briefs, strict=True)),
        largest=largest,
        names=names_in(connection, {entity["key"] for event in events for entity in event.entities}, language),
        references=References(connection, sources),
        most=MAX_LISTED,
        language=language,
        say=WORDING[language],
        time=time,
        zone=zone,
    )
    if form == "markdown":
        return markdown
    body = MarkdownIt("commonmark", {"html": False}).enable("table").render(markdown)
    title = getattr(largest, f"title_{language}") or largest.title
    return _template("report.html").render(body=body, title=title, language=language)


def escaped(text: object) -> str:
    """Text on one line, in which Markdown finds no markup."""
    return _MARKUP.sub(r"\\\g<0>", _CONTROL.sub(" ", str(text)).strip())


def _link(url: str | None) -> str | None:
    """The address as a link may hold it, if it is one of the web."""
    return quote(url, safe="%/:?#@=&+,;~!*'") if url and url.lower().startswith(("http://", "https://")) else None


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": escaped, "link": _link}
    return environment.get_template(name)
