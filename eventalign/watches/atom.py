"""Alerts as an Atom feed (RFC 4287). Titles and summaries are of its type "text", which no reader takes for markup."""

import re
from collections.abc import Sequence
from uuid import NAMESPACE_URL, uuid5

from lxml import etree
from lxml.builder import ElementMaker

from eventalign.watches.alerts import Alert
from resources.mysql.columns import iso, now

_ATOM = "http://www.w3.org/2005/Atom"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
E = ElementMaker(namespace=_ATOM, nsmap={None: _ATOM})


def atom_feed(alerts: Sequence[Alert], site: str, watch_id: int | None, language: str) -> bytes:
    page = f"{site}/alerts?watch={watch_id}" if watch_id else f"{site}/alerts"
    feed = E.feed(
        E.id(page),
        E.title(_text(f"eventalign: {alerts[0].watch if watch_id and alerts else 'alerts'}")),
        E.updated(iso(alerts[0].at if alerts else now())),
        E.author(E.name("eventalign")),
        E.link(href=page),
    )
    for alert in alerts:
        if event := alert.event:
            summary = event.summary_in(language)
            feed.append(
                E.entry(
                    # It leaves out the site, so that a new address does not make every entry unread.
                    E.id(uuid5(NAMESPACE_URL, f"{alert.alert_id} {alert.at}").urn),
                    E.title(_text(event.title_in(language))),
                    E.updated(iso(alert.at)),
                    E.link(href=f"{site}/events/{event.event_id}"),
                    E.category(term=_text(alert.watch)),
                    E.summary(
                        _text(f"{alert.watch}: {', '.join(alert.in_words())}. {summary.text if summary else ''}")
                    ),
                )
            )
    return etree.tostring(feed, xml_declaration=True, encoding="utf-8")


def _text(text: str) -> str:
    return _NOT_XML.sub(" ", text).strip()
