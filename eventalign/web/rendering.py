"""Rendering templates in the reader's language, and the filters that they use."""

import math
import re
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote, urlencode

import jinja2
import rjieba
from babel.dates import format_interval, format_skeleton
from babel.numbers import format_decimal
from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2.runtime import Context
from markupsafe import Markup, escape

from alignment_assets.fingerprint.model import PLACE_KINDS
from eventalign.web.guard import page_address
from eventalign.web.maps import lay_out
from eventalign.web.queries.events import SPARK_BARS
from eventalign.web.sessions import needs_token
from eventalign.web.translation import LOCALES, negotiate_language, page_translations, stored_texts, translate
from preprocessing_assets.batches import COUNTS
from resources.source_types import SOCIAL, SourceType

FOLDER = Path(__file__).parent
LANGUAGE_COOKIE = "eventalign_language"
DATE_SKELETONS = {"day": "yMMMd", "time": "yMMMd", "hour": "MMMd"}


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    settings = request.app.state.home.settings

    def here(path: str = request.scope["path"], **changes: object) -> str:
        """This address with other parameters."""
        kept = {name: value for name, value in (dict(request.query_params) | changes).items() if value}
        return f"{quote(path)}?{urlencode(kept)}".removesuffix("?")

    shared = {"path": request.scope["path"], "asked": request.query_params, "here": here, "zone": settings.timezone}
    access = getattr(request.state, "access", None)  # a request from another site is refused before it has one
    shared |= {"may_write": access == "write", "signed_in": needs_token(settings) and access}
    shared |= {"page_address": page_address(request)}
    language = negotiate_language(request.cookies.get(LANGUAGE_COOKIE, ""), request.headers.get("accept-language", ""))
    return HTMLResponse(environment(language).get_template(template).render(shared | values), status)


@cache
def environment(language: str) -> jinja2.Environment:
    locale = LOCALES[language]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.i18n"],
    )
    templates.install_gettext_translations(page_translations(language), newstyle=True)  # type: ignore[attr-defined]

    @jinja2.pass_context
    def when(context: Context, time: datetime | str, detail: str = "time", later: float = 0) -> str:
        time = datetime.fromisoformat(time) if isinstance(time, str) else time
        time = (time + timedelta(seconds=later)).astimezone(context["zone"])
        day, clock = (format_skeleton(skeleton, time, locale=locale) for skeleton in (DATE_SKELETONS[detail], "Hm"))
        return day if detail == "day" else locale.datetime_formats["medium"].format(clock, day)

    @jinja2.pass_context
    def period(context: Context, start: datetime, end: datetime) -> str:
        first, last = (time.astimezone(context["zone"]).date() for time in (start, end))
        return format_interval(first, last, DATE_SKELETONS["day"], locale=locale)

    def local(thing: object, field: str) -> str:
        """A title or a name in the reader's language, if it has one in that."""
        return getattr(thing, f"{field}_{language}", None) or getattr(thing, field)

    templates.globals |= {"language": language, "source_types": get_args(SourceType), "batch_counts": COUNTS}
    templates.globals |= {"spark_bars": SPARK_BARS, "place_kinds": PLACE_KINDS, "social_types": SOCIAL}
    templates.filters |= {
        "when": when,
        "period": period,
        "day": lambda day: format_skeleton(DATE_SKELETONS["day"], day, locale=locale),
        "local": local,
        "language_name": lambda code: locale.languages.get(code, code),
        "laid_out": partial(lay_out, name_of=lambda scene: local(scene, "place")),
        "term": lambda text: stored_texts(language).get(text, text),  # unlike `_`, it leaves the text to be escaped
        "message": lambda text: translate(text, language),
        "number": partial(format_decimal, locale=locale),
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
