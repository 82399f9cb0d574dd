"""An arXiv client. Workers that share a database send one request at a time, three seconds apart, as arXiv asks."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from xml.etree import ElementTree

import httpx
import sqlalchemy as sa

from preprocessing_assets.sources.platforms.paper import ARXIV_ID
from resources.errors import UnavailableError, UserError
from resources.mysql.columns import now
from resources.mysql.database import Database, replace
from resources.mysql.paper_schema import T_Arxiv_Turn
from resources.retry_after import retry_after
from resources.settings import Settings
from resources.user_agent import USER_AGENT

PAUSE = 3.0  # seconds from the end of one request to the start of the next
ATTEMPTS = 5
LONGEST_WAIT = 600
PAGE = 500
WINDOW = 10_000  # the API fails at offsets beyond this
MAX_BYTES = 200 << 20
_REDIRECTS = 3
_NAMES = {
    "": "http://www.w3.org/2005/Atom",
    "arxiv": "http://arxiv.org/schemas/atom",
    "search": "http://a9.com/-/spec/opensearch/1.1/",
}
_ENTRY_ID = re.compile(rf"/abs/({ARXIV_ID})(v\d{{1,4}})?$")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


@dataclass(frozen=True)
class Entry:
    """A paper in arXiv's feed. The fields are named as the columns of a list of papers."""

    arxiv_id: str
    version: str  # such as v2
    title: str
    authors: list[str]
    abstract: str
    categories: list[str]
    published: str
    updated: str
    doi: str | None
    journal_ref: str | None
    comment: str | None
    url: str

    @property
    def versioned_id(self) -> str:
        return self.arxiv_id + self.version


class _TryAgain(Exception):
    """A reply that is broken, or says that arXiv is busy."""


@dataclass(frozen=True)
class Arxiv:
    db: Database
    client: httpx.Client

    def search(self, query: str, limit: int) -> list[Entry]:
        """The best matches. Plain words must all occur; arXiv's own syntax, as in `cat:cs.CL`, is passed on."""
        found: list[Entry] = []
        while len(found) < limit:
            entries, total = self.page(arxiv_syntax(query), len(found), min(PAGE, limit - len(found)), "relevance")
            found += entries
            limit = min(limit, total)
        return found[:limit]

    def page(self, query: str, start: int, size: int, order: str, *, midway: bool = False) -> tuple[list[Entry], int]:
        """Part of a list, and the length of the whole. `midway` says that the list is known to go on."""

        def read(body: bytes) -> tuple[list[Entry], int]:
            entries, total = _read_feed(body)
            if not entries and (start or midway or total):  # it happens in mid-list, even with a total of 0
                raise _TryAgain("a page of the list came back empty")
            return entries, total

        parameters = {"search_query": query, "start": start, "max_results": size, "sortBy": order}
        parameters["sortOrder"] = "descending" if order == "relevance" else "ascending"
        if (page := self._fetch(str(httpx.URL("api/query", params=parameters)), read)) is None:
            raise UserError(f"There is no arXiv API at {self.client.base_url.host}. Check the setting arxiv_url.")
        return page

    def full_text(self, versioned_id: str) -> tuple[str, bytes] | None:
        """The suffix and content of the paper's HTML, else of its PDF. A withdrawn paper has neither."""
        for kind, check in (("html", _checked_html), ("pdf", _checked_pdf)):
            if content := self._fetch(f"{kind}/{versioned_id}", check):
                return f".{kind}", content
        return None

    def _fetch[T](self, path: str, read: Callable[[bytes], T]) -> T | None:
        for attempt in range(ATTEMPTS):
            try:
                body = self._follow(path)
                return None if body is None else read(body)
            except (_TryAgain, httpx.RequestError) as error:
                cause = str(error) or type(error).__name__
                with self.db.lock("arxiv"):
                    self._delay_all(PAUSE * 2**attempt)
        raise UnavailableError(f"arXiv failed {ATTEMPTS} times on /{path.partition('?')[0]}: {cause}.")

    def _follow(self, path: str) -> bytes | None:
        """The body, or None where there is no such thing."""
        request = self.client.build_request("GET", path)
        for _ in range(_REDIRECTS + 1):
            response, body = self._send(request)
            if not response.next_request:
                break
            request = response.next_request
            if _site(request.url) != _site(self.client.base_url):
                raise UserError(
                    f"arXiv's reply leads to another site, {request.url.host}. Check the setting arxiv_url."
                )
        status = response.status_code
        if status == 403:
            raise UserError(
                "arXiv refuses our requests (403), so they have stopped. Ask arXiv why before trying again."
            )
        if status in (404, 410):
            return None
        if b"/api/errors" in body[:2000] and status == 400:
            return body
        if status != 200:
            raise _TryAgain(f"it answered with status {status}")
        return body

    def _send(self, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        with self.db.lock("arxiv"):
            wait = self._wait()
            if wait > LONGEST_WAIT:
                raise UnavailableError(f"arXiv asks for a wait of {wait / 60:.0f} minutes. Try again after that.")
            time.sleep(wait)
            self._delay_all(PAUSE)  # in case this process dies in mid-request
            asked = 0.0
            try:
                response = self.client.send(request, stream=True)
                asked = retry_after(response.headers.get("Retry-After", ""), 0)
                return response, _body(response)
            finally:
                self._delay_all(max(PAUSE, asked))

    def _wait(self) -> float:
        """Seconds until any worker may send the next request."""
        turn = sa.select(T_Arxiv_Turn.c.not_before).where(T_Arxiv_Turn.c.host == _site(self.client.base_url))
        return max(0, ((self.db.scalar(turn) or now()) - now()).total_seconds())

    def _delay_all(self, seconds: float) -> None:
        """Make every worker wait at least this long."""
        not_before = now() + timedelta(seconds=max(seconds, self._wait()))
        with self.db.write() as connection:
            replace(connection, T_Arxiv_Turn.c.host, [{"host": _site(self.client.base_url), "not_before": not_before}])


@contextmanager
def open_arxiv(db: Database, settings: Settings) -> Iterator[Arxiv]:
    if not re.fullmatch(r"https?://[\w.-]+(:\d{1,5})?(/\S*)?", settings.arxiv_url):
        raise UserError("The setting arxiv_url must be an address such as https://export.arxiv.org.")
    # No connection is kept open, so that workers who take turns never hold two between them.
    limits = httpx.Limits(max_keepalive_connections=0)
    headers = {"User-Agent": USER_AGENT}
    with httpx.Client(base_url=settings.arxiv_url, headers=headers, limits=limits, timeout=120) as client:
        yield Arxiv(db, client)


def arxiv_syntax(query: str) -> str:
    """Put plain words into arXiv's syntax. A query that already uses it is left alone."""
    if re.search(r"\b(?:ti|au|abs|co|jr|cat|rn|id|all|submittedDate|lastUpdatedDate):", query):
        return query
    terms = re.findall(r'"[^"]+"|[^\s"():]+', query)
    if not (spelled := " AND ".join(f"all:{term}" for term in terms)):
        raise UserError("The query has no words.")
    return re.sub(r" AND all:(AND|OR|ANDNOT) AND ", r" \1 ", spelled)


def _site(url: httpx.URL) -> str:
    return "arxiv.org" if f".{url.host}".endswith(".arxiv.org") else url.netloc.decode()


def _body(response: httpx.Response) -> bytes:
    body = bytearray()
    for block in response.iter_bytes():
        body += block
        if len(body) > MAX_BYTES:
            response.close()
            raise UnavailableError(f"{response.url.path} is larger than the limit of {MAX_BYTES >> 20} MB.")
    return bytes(body)


def _checked_html(body: bytes) -> bytes | None:
    if b"ltx_document" not in body:  # a notice that the paper has no HTML
        return None
    if b"</html>" not in body[-10_000:]:
        raise _TryAgain("the page is cut short")
    return body


def _checked_pdf(body: bytes) -> bytes:
    if b"%PDF" not in body[:1024] or b"%%EOF" not in body[-10_000:]:
        raise _TryAgain("the reply is not a whole PDF")
    return body


def _read_feed(body: bytes) -> tuple[list[Entry], int]:
    try:
        feed = ElementTree.fromstring(body)
        total = int(feed.findtext("search:totalResults", "", _NAMES))
    except ElementTree.ParseError, ValueError:
        raise _TryAgain("the reply is not a whole Atom feed") from None
    return [_read_entry(entry) for entry in feed.iterfind("entry", _NAMES)], total


def _read_entry(entry: ElementTree.Element) -> Entry:
    def text(name: str) -> str:
        return " ".join(entry.findtext(name, "", _NAMES).split())

    if "/api/errors" in text("id"):
        raise UserError(f"arXiv cannot answer this query: {text('summary')}.")
    if not (named := _ENTRY_ID.search(text("id"))) or not _TIME.fullmatch(text("published")):
        raise _TryAgain("an entry has no arXiv id or no time")
    categories = (*entry.iterfind("arxiv:primary_category", _NAMES), *entry.iterfind("category", _NAMES))
    return Entry(
        arxiv_id=named[1],
        version=named[2] or "",
        title=text("title"),
        authors=[" ".join((name.text or "").split()) for name in entry.iterfind("author/name", _NAMES)],
        abstract=text("summary"),
        categories=list(dict.fromkeys(category.get("term", "") for category in categories)),
        published=text("published"),
        updated=text("updated"),
        doi=text("arxiv:doi") or None,
        journal_ref=text("arxiv:journal_ref") or None,
        comment=text("arxiv:comment") or None,
        url=f"https://arxiv.org/abs/{named[1]}",
    )
