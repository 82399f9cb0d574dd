"""Rendering templates in the reader's language, and the filters that they use."""

import math
import re
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote, urlencode

import jinja2
import rjieba
from fastapi import Request
from fastapi.responses import HTMLResponse
from markupsafe import Markup, escape

from alignment_assets.fingerprint.model import PLACE_KINDS
from eventalign.web.guard import needs_token
from eventalign.web.queries.events import SPARK_BARS
from eventalign.web.translation import catalogue, translate
from preprocessing_assets.batches import COUNTS
from resources.settings import SourceType

FOLDER = Path(__file__).parent
LANGUAGE_COOKIE = "eventalign_language"
TIME_FORMATS = {
    "en": {
        "day": "{0.day} {0:%b} {0.year}",
        "time": "{0.day} {0:%b} {0.year}, {0:%H:%M}",
        "hour": "{0.day} {0:%b} {0:%H:%M}",
    },
    "zh": {
        "day": "{0.year}年{0.month}月{0.day}日",
        "time": "{0.year}年{0.month}月{0.day}日 {0:%H:%M}",
        "hour": "{0.month}月{0.day}日 {0:%H:%M}",
    },
}


def language_of(request: Request) -> str:
    """The one chosen here, else the first of ours that the browser lists."""
    wanted = f"{request.cookies.get(LANGUAGE_COOKIE, '')},{request.headers.get('accept-language', '')},en"
    return re.findall(r"\b(?:en|zh)\b", wanted.lower())[0]


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    settings = request.app.state.home.settings

    def here(path: str = request.scope["path"], **changes: object) -> str:
        """This address with other parameters."""
        kept = {name: value for name, value in (dict(request.query_params) | changes).items() if value}
        return f"{quote(path)}?{urlencode(kept)}".removesuffix("?")

    shared = {"path": request.scope["path"], "asked": request.query_params, "here": here, "zone": settings.timezone}
    shared |= {
        "may_write": request.state.access == "write",
        "signed_in": needs_token(settings) and request.state.access,
    }
    return HTMLResponse(environment(language_of(request)).get_template(template).render(shared | values), status)


@cache
def environment(language: str) -> jinja2.Environment:
    texts = catalogue(language)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.i18n"],
    )
    templates.install_gettext_callables(  # type: ignore[attr-defined]
        lambda text: texts.get(text, text),
        lambda one, many, count: texts.get(many, one if count == 1 else many),
        newstyle=True,
    )

    @jinja2.pass_context
    def when(context: jinja2.runtime.Context, time: datetime | str, detail: str = "time", later: float = 0) -> str:
        time = datetime.fromisoformat(time) if isinstance(time, str) else time
        return TIME_FORMATS[language][detail].format((time + timedelta(seconds=later)).astimezone(context["zone"]))

    templates.globals |= {"language": language, "source_types": get_args(SourceType), "batch_counts": COUNTS}
    templates.globals |= {"spark_bars": SPARK_BARS, "place_kinds": PLACE_KINDS}
    templates.filters |= {
        "when": when,
        "term": lambda text: texts.get(text, text),  # `_` would take stored text for markup
        "message": lambda text: translate(text, language),
        "number": "{:,}".format,
        "segment": lambda text: quote(text, safe=""),
        "round_up": round_up,
        "marked": marked,
    }
    templates.tests["web_address"] = lambda url: bool(re.match(r"https?://", url or "", re.IGNORECASE))
    return templates


def round_up(count: int) -> int:
    """An even, round top for a plot's axis."""
    unit = 10 ** int(math.log10(max(count, 1)))
    return next(unit * times for times in (1, 2, 4, 6, 8, 10) if unit * times >= max(count, 2))


def marked(text: str, query: str) -> Markup:
    """The text, with the query's words marked."""
    words = sorted(re.findall(r"\w{2,}", " ".join(rjieba.cut(query)))[:20], key=len, reverse=True)
    if not words:
        return escape(text)
    any_word = "|".join(f"(?<![a-z]){word}(?![a-z])" if word.isascii() else word for word in words)
    parts = re.split(f"({any_word})", text, flags=re.IGNORECASE)
    return Markup().join(Markup("<mark>%s</mark>") % part if n % 2 else part for n, part in enumerate(parts))
