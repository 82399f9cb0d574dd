"""Map a record by its field names alone. Every platform's mapper starts from this."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from preprocessing_assets.sources.cleaning import clean
from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.fields.ids import id_text, is_rounded, parent_text
from preprocessing_assets.sources.fields.names import (
    Record,
    find_fields,
    first_text,
    name_of,
    nested_texts,
    paths_in,
    records_in,
    text_of,
)
from preprocessing_assets.sources.fields.times import as_utc, exact_first
from preprocessing_assets.sources.records import Relation
from resources.settings import FieldName

_RELATIONS: dict[Relation, re.Pattern[str]] = {
    "retweet": re.compile("retweet|repost|share|rt$|转发|轉發|转推|轉推|分享", re.I),
    "quote": re.compile("quot|引用", re.I),
}
_PARENTS: tuple[Relation, ...] = ("retweet", "reply", "quote")
_EPOCH = re.compile(r"\d{9,}(?:\.\d*)?")
_CLOCK = re.compile(r"\s*(?:[凌清早上中下傍晚][晨上午晚间間] ?)?\d\d?[:：时時点點][\d:：分秒半. +APMapm-]*")
_OFFSET = re.compile(r"[+-]\d\d:?\d\d")
_ZONE_NAME = re.compile(r"(?<=:\d\d) (?!UTC|GMT)[A-Z]{3,4}$")
_URL_LIST = re.compile(r"(?:[,;| ] ?|:=:)(?=https?://)")
_SUMMARY_RATIO = 1.3  # captions and link texts make a marked-up copy a little longer
_WORDS = re.compile(r"[^\0-\x7f]|\S \S")  # tells text from an id or a URL


def map_plain(record: Record) -> Draft:
    draft = Draft(record)
    found = find_fields(record)
    _fill(draft, found)
    if "other_body" in found and not draft.text.strip():
        # Under names such as `comment`, a number is a count and a list may be the comments, so neither is text.
        shapes = str if draft.comments else (str, list, dict)
        draft.text = first_text([body for body in found["other_body"] if isinstance(body, shapes)])
    elif "rich_body" in found:
        draft.text = _fuller_text(draft.text, first_text(found["rich_body"]))
    if "sections" in found:  # the text beside them is their lead, or all of them again
        whole = "\n\n".join(parts := list(nested_texts(records_in(found["sections"][0]))))
        if parts and max(parts, key=len) not in draft.text:
            draft.text = whole if draft.text in whole else f"{draft.text}\n\n{whole}"
    if "utc_time" in found:
        draft.times.insert(0, as_utc(found["utc_time"][0]))
    if "utc_edited" in found:
        draft.edited.insert(0, as_utc(found["utc_edited"][0]))
    _find_parent(draft, found)
    return draft


def add_shared(draft: Draft, other: Draft, relation: Relation) -> None:
    """Let a post carry the one that it retweets or quotes. A reply that also quotes belongs to its thread."""
    if other.id is not None and (relation == "retweet" or draft.parent is None or draft.relation == "quote"):
        draft.parent, draft.relation = other.id, relation
    draft.shared = [other.text, *other.shared]
    draft.links += other.links
    draft.short_links = {**draft.short_links, **other.short_links}
    if relation == "retweet":
        draft.media += other.media


def apply_fields(draft: Draft, fields: Mapping[FieldName, list[str]]) -> None:
    """Put the fields that the settings name in place of those found by their usual names."""
    for name, paths in fields.items():
        if values := [value for path in paths for value in values_at(draft.record, path)]:
            _fill(draft, {name: values})


def _fill(draft: Draft, found: Mapping[str, list[Any]]) -> None:
    for kind, values in found.items():
        match kind:
            case "id":
                draft.id = values[0] if len(values) == 1 else next(filter(id_text, values), values[0])
            case "body":
                draft.text = text_of(values[0]) if len(values) == 1 else _longest_text(values)
            case "time":
                draft.times = (
                    values if len(values) == 1 else exact_first([_best_time(values, draft.record), *values[1:]])[:1]
                )
            case "author":
                draft.author = next(filter(None, map(name_of, values)), "")
            case "title":
                draft.title = first_text(values)
            case "lead":
                draft.lead = first_text(values) if len(values) == 1 or "body" in found else _longest_text(values)
            case "text":
                draft.text = "\n\n".join(dict.fromkeys(map(text_of, values)))
            case "edited":
                draft.edited = values[:1]
            case "url":
                draft.url = next((url for url in paths_in(values) if "." in url or url.startswith(("/", "http"))), "")
            case "parent":
                draft.parent = values[0]
            case "relation":
                draft.relation = _relation(values[0])
            case "media":
                draft.media = [path for paths in paths_in(values) for path in _URL_LIST.split(paths)]
            case "links":
                draft.links = [link for links in paths_in(values) if "://" in links for link in _URL_LIST.split(links)]
            case "comments":
                draft.comments = next(filter(None, map(_comments, values)), [])


def _longest_text(bodies: list[Any]) -> str:
    """A shorter body is a preview. Compare without markup, which may hold no words at all."""
    texts = list(map(text_of, bodies))
    return max(texts, key=(lambda text: len(clean(text))) if any("</" in text for text in texts) else len)


def _fuller_text(text: str, markup: str) -> str:
    """The same words with markup add nothing, and a whole page has menus. But `text` may be only a summary."""
    if "</body>" in markup:
        return text
    return markup if len(clean(markup)) > _SUMMARY_RATIO * len(clean(text)) else text


def _comments(value: Any) -> list[Record]:
    """`comments` may be a count, with the list under another name. A comment may be its bare text."""
    items = value.get("data") if isinstance(value, dict) else value
    if not isinstance(items, list):
        return []
    return records_in([{"text": item} if isinstance(item, str) and _WORDS.search(item) else item for item in items])


def _find_parent(draft: Draft, found: dict[str, list[Any]]) -> None:
    for relation in _PARENTS:
        if relation in found and (parent := next(filter(parent_text, found[relation]), None)):
            draft.parent, draft.relation = parent, draft.relation if "relation" in found else relation
            break
        if relation in found and is_rounded(found[relation][0]):
            draft.parent = found[relation][0]  # so that it is reported
    if "comment_id" in found and not draft.title:
        draft.thread = found.get("thread", [None])[0]
        if draft.id is None or id_text(draft.id) == id_text(draft.thread):
            draft.id = found["comment_id"][0]


def _best_time(times: list[Any], record: Record) -> Any:
    """The first time, joined with its time of day and zone if those are fields too. Others may be crawl times."""
    times = sorted(times, key=lambda time: isinstance(time, str) and bool(_CLOCK.fullmatch(time)))  # the day first
    zone = text_of(record.get("timezone"))
    if isinstance(times[0], str) and _OFFSET.fullmatch(zone) and (named := _ZONE_NAME.search(times[0])):
        return f"{times[0][: named.start()]} {zone}"  # an offset is surer than a name such as CST
    if not isinstance(times[0], (str, int)) or ":" in (day := str(times[0])) or _EPOCH.fullmatch(day):
        return times[0]
    for time in times[1:]:
        if isinstance(time, str) and (_CLOCK.fullmatch(time) or (time.startswith(day) and ":" in time)):
            whole = time if time.startswith(day) else f"{day} {time}"
            return f"{whole} {zone}" if _OFFSET.fullmatch(zone) and not _OFFSET.search(whole) else whole
    return times[0]


def _relation(value: Any) -> Relation:
    return next((relation for relation, names in _RELATIONS.items() if names.match(text_of(value))), "reply")


def values_at(value: Any, path: str) -> Iterator[Any]:
    """The values at a dotted path. In a list, a number picks one item and a name goes through them all."""
    step, _, rest = path.partition(".")
    if not path:
        if value not in (None, "", [], {}):
            yield value
    elif isinstance(value, dict):
        yield from values_at(value[path], "") if path in value else values_at(value.get(step), rest)
    elif isinstance(value, list) and step.isdecimal():
        for item in value[int(step) : int(step) + 1]:
            yield from values_at(item, rest)
    else:
        for item in records_in(value):
            yield from values_at(item, path)
