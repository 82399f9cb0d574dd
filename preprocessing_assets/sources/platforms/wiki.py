"""Pages from MediaWiki's action and REST APIs, wikiextractor and Wikidata, or as wikitext."""

import re
from typing import Any

from preprocessing_assets.sources.cleaning import clean_html, storable
from preprocessing_assets.sources.details import Details
from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.fields.names import Record, dig, first_text, name_of, records_in, text_of
from preprocessing_assets.sources.markup.wikitext import is_wikitext, plain_text, subject_of
from preprocessing_assets.sources.platforms.news import map_article

_QID = re.compile(r"Q[1-9]\d*")
_QID_PATHS = [
    *([key] for key in ("wikibase_item", "qid", "QID", "wikidata_id", "wikidata_qid", "wikidata", "id")),
    ["pageprops", "wikibase_item"],
    ["properties", "wikibase_item"],
    ["main_entity", "identifier"],
]
_API_KEYS = frozenset(("name", "labels", "descriptions", "content_urls", "touched", "missing", "invalid"))
_REDIRECT = re.compile(
    r"\s*+(?:[#＃] ?(?i:redirect|重定向|重新導向|重新导向|weiterleitung|redirection|redirección|転送|перенаправление)"
    r"\s*+[:：]?\s*+(?:\[\[|[^\n]{1,200}\s*+$)|(?:REDIRECT|重定向|重新導向)[至到]?[ :：][^\n。.]{1,200}\s*+$"
    r"""|(?:<div[^<>]*+>\s*+)?<div class="redirectMsg")"""
)
_IS_REDIRECT = "a redirect to another page of the wiki, not a record"
_KINDS = {
    "person": ("person", "human", "人物", "人"),
    "organisation": ("organisation", "organization", "org", "company", "组织", "組織", "机构", "機構"),
    "country": ("country", "国家", "國家"),
    "region": ("region", "province", "state", "地区", "地區"),
    "city": ("city", "town", "城市"),
    "place": ("place", "location", "地点", "地點", "地名"),
}


def map_wiki(page: Record) -> Draft:
    draft = map_article(page)
    draft.links = []
    revisions = records_in(page.get("revisions"))
    revision = max(revisions, key=_revision_time) if revisions else page.get("latest")
    if isinstance(revision, dict):
        draft.text = first_text([dig(revision, "slots", "main"), revision, draft.text])
        draft.author = draft.author or name_of(revision.get("user"))
        draft.times += filter(None, [revision.get("timestamp")])
    # Rendered HTML has the page's boxes and navigation in it, and its wikitext does not.
    markup = page.get("wikitext") or dig(page, "article_body", "wikitext") or ("latest" in page and page.get("source"))
    if _is_redirect(text_of(markup) or draft.text, draft.title) or (
        not draft.text.strip() and _is_marked_redirect(page)
    ):
        draft.problem = _IS_REDIRECT
    if markup or is_wikitext(draft.text):
        draft.text, draft.cleaner = plain_text(text_of(markup) or draft.text), clean_html
    if not _API_KEYS.isdisjoint(page):
        _from_api(draft, page)
    draft.edited = draft.edited or draft.times  # a page's time is that of its revision
    draft.details = _entity(page)
    return draft


def _from_api(draft: Draft, page: Record) -> None:
    draft.title = draft.title or first_text([page.get("name"), page.get("labels")])
    draft.lead = draft.lead or text_of(page.get("descriptions"))
    draft.url = draft.url or text_of(dig(page, "content_urls", "desktop", "page"))
    if not draft.times and page.get("touched"):
        draft.times = [page["touched"]]
    if any(page.get(flag) not in (None, False) for flag in ("missing", "invalid")):
        draft.problem = "the wiki has no such page"


def map_wikitext(wikitext: str, name: str) -> Draft:
    """A page saved as a file, which is known by its name."""
    if _REDIRECT.match(wikitext):
        return Draft({}, problem=_IS_REDIRECT)
    return Draft({}, id=name, title=subject_of(wikitext), text=plain_text(wikitext), cleaner=clean_html)


def _is_redirect(text: str, title: str) -> bool:
    """An article about redirects starts with that word too, but has it as its title."""
    return bool(_REDIRECT.match(text)) and not (title.lower() in ("redirect", "重定向", "重新導向") and "#" not in text)


def _is_marked_redirect(page: Record) -> bool:
    """The API flags a redirect with true or "". wikiextractor writes it as a page with no text."""
    return page.get("redirect") in (True, "") or ("text" in page and "?curid=" in text_of(page.get("url")))


def _revision_time(revision: Record) -> str:
    return text_of(revision.get("timestamp"))


def _qid(page: Record) -> str | None:
    values = [item.get("*") for item in records_in(page.get("properties")) if item.get("name") == "wikibase_item"]
    values += [dig(page, *path) for path in _QID_PATHS if path[0] in page]
    for value in values:
        if isinstance(value, str) and _QID.fullmatch(value):
            return value
    return None


def _entity(page: Record) -> Details:
    if not (qid := _qid(page)):
        return {}
    names = [
        dig(page, "terms", "label"),
        dig(page, "terms", "alias"),
        *map(page.get, ("aliases", "别名", "別名", "labels")),
    ]
    # Redirects are not taken as names: many are misspellings and subtopics.
    names += (link.get("*") or link.get("title") for link in records_in(page.get("langlinks")))
    entity = Details(qid=qid, aliases=list(dict.fromkeys(_names(names))))
    stated = first_text([page.get("kind"), page.get("entity_type"), page.get("type"), page.get("类型")]).lower()
    kind = next((kind for kind, words in _KINDS.items() if stated in words), None)
    return entity | {"kind": kind} if kind else entity


def _names(value: Any, depth: int = 0) -> list[str]:
    """Names in lists, by language, or as Wikidata's {"language": ..., "value": ...}."""
    if isinstance(value, dict):
        value = value.get("value") or list(value.values())
    if isinstance(value, list) and depth < 6:
        return [name for item in value for name in _names(item, depth + 1)]
    return [name] if isinstance(value, str) and (name := storable(value).strip()) else []
