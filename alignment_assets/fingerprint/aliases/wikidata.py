"""Looking names up on Wikidata, politely, and only when the user has asked for it."""

import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import httpx

from alignment_assets.fingerprint.aliases.items import LANGUAGES, WikidataItem, clear_leader
from alignment_assets.fingerprint.entities.spelling import fold
from alignment_assets.fingerprint.model import PLACE_KINDS, Alias, Kind
from alignment_assets.fingerprint.words import HAN
from resources.errors import UnavailableError, UserError
from resources.retry_after import retry_after
from resources.settings import Settings
from resources.user_agent import USER_AGENT

PAUSE = 0.3  # seconds between requests: Wikidata allows 200 a minute
ATTEMPTS = 4
LONGEST_WAIT = 120
_IDS_PER_CALL = 50
_HITS = 10


def look_up(names: Sequence[tuple[str, Kind]], settings: Settings) -> dict[str, Alias | None]:
    """Each name's item, or None where there is none or no clear one. Empty while the look-up is off."""
    if not settings.wikidata_contact or not names:
        return {}
    contact = quote(settings.wikidata_contact, safe="@:/+~ ")
    with httpx.Client(headers={"User-Agent": f"{USER_AGENT} ({contact})"}, timeout=30) as client:
        hits = {name: _search(client, settings.wikidata_url, name) for name in dict(names)}
        items = _items(client, settings.wikidata_url, sorted({qid for qids in hits.values() for qid in qids}))
    return {name: _choose(name, kind, [items[qid] for qid in hits[name] if qid in items]) for name, kind in names}


def _search(client: httpx.Client, url: str, name: str) -> list[str]:
    language = "zh" if HAN.search(name) else "en"
    answer = _ask(client, url, action="wbsearchentities", search=name, language=language, type="item", limit=_HITS)
    # The search is by prefix, and "Paris Hilton" is no answer to "Paris".
    return [hit["id"] for hit in answer.get("search", []) if fold(hit.get("match", {}).get("text", "")) == fold(name)]


def _items(client: httpx.Client, url: str, qids: list[str]) -> dict[str, WikidataItem]:
    """The items by the id that was asked for. One that was merged away carries its successor's id."""
    items = {}
    for start in range(0, len(qids), _IDS_PER_CALL):
        ids, languages = "|".join(qids[start : start + _IDS_PER_CALL]), "|".join(LANGUAGES)
        answer = _ask(
            client, url, action="wbgetentities", ids=ids, props="labels|claims|sitelinks", languages=languages
        )
        for qid, item in answer.get("entities", {}).items():
            if "missing" not in item:
                items[qid] = items[item.get("redirects", {}).get("from", qid)] = WikidataItem.of(item)
    return items


def _choose(name: str, kind: Kind, items: list[WikidataItem]) -> Alias | None:
    wanted = "place" if kind in PLACE_KINDS else kind
    fitting = {item.qid: item for item in items if wanted in item.kinds or (kind == "name" and item.kinds)}
    best = clear_leader(fitting.values(), lambda item: item.articles)
    if not best or not best.articles:
        return None
    return Alias(name, best.qid, next(iter(best.labels), name), best.kinds[0] if kind == "name" else kind)


def _ask(client: httpx.Client, url: str, **parameters: str | int) -> dict[str, Any]:
    for attempt in range(1, ATTEMPTS + 1):
        time.sleep(PAUSE)
        try:
            response = client.get(url, params={**parameters, "format": "json", "maxlag": 5})
            busy = response.status_code == 429 or response.is_server_error
            answer = {} if busy else response.raise_for_status().json()
        except (httpx.HTTPStatusError, httpx.UnsupportedProtocol, httpx.InvalidURL) as error:
            cause = str(error).splitlines()[0]
            raise UserError(f"Wikidata refused the request. Check wikidata_url and wikidata_contact: {cause}") from None
        except (httpx.HTTPError, ValueError) as error:
            raise UnavailableError(f"Wikidata gave no usable answer at {url}: {error}") from None
        if not isinstance(answer, dict):
            raise UnavailableError(f"{url} does not answer as Wikidata does.")
        # Lag and other errors come with status 200.
        problem = answer.get("error", {}).get("code")
        if not busy and not problem:
            return answer
        if not busy and problem not in ("maxlag", "ratelimited"):
            raise UnavailableError(f"Wikidata answered with the error '{problem}'.")
        wait = retry_after(response.headers.get("Retry-After", ""), 5)
        if wait > LONGEST_WAIT or attempt == ATTEMPTS:
            break
        time.sleep(wait)
    raise UnavailableError(f"Wikidata is busy, and asks for a wait of {wait:.0f} s.")
