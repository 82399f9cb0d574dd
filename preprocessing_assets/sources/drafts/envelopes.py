"""Take records out of the API responses and export files that wrap them."""

from collections.abc import Callable
from typing import Any

from preprocessing_assets.sources.drafts.non_records import is_api_status
from preprocessing_assets.sources.fields.columns import rows_from_columns
from preprocessing_assets.sources.fields.names import WRAPPERS, Record, find_fields

_METADATA_KEYS = frozenset(("includes", "error", "errors", "warnings", "meta", "paging", "delete", "limit"))
_NAMES = {"id", "url", "title"}
_MAX_DEPTH = 6
# The key under which the JSON reader gives what follows an array that it has already streamed.
REST = "<rest of envelope>"


def unwrap(
    value: Any, is_mapped: Callable[[Record], bool], records_in: Callable[[Record], list[Record]] | None, depth: int = 0
) -> list[Any]:
    """The records in a value, or the value itself.

    `is_mapped` knows the records of a private format, and `records_in` the envelopes of a platform.
    """
    if depth > _MAX_DEPTH:
        return [value]
    if isinstance(value, list):
        if not any(isinstance(item, dict) for item in value):
            return [value]
        return [record for item in value for record in unwrap(item, is_mapped, records_in, depth + 1)]
    if isinstance(value, dict) and (rows := rows_from_columns(value, lambda row: is_mapped(row) or _has_text(row))):
        return rows
    if not isinstance(value, dict) or (REST not in value and (is_mapped(value) or _has_body(value))):
        return [value]
    if records_in and (records := records_in(value)):
        return records
    wrappers = [key for key in value if key.lower() in WRAPPERS]
    if "entries" in wrappers or "items" in wrappers:  # beside them, `feed` only describes the feed
        wrappers = [key for key in wrappers if key != "feed"]
    others = []
    if _NAMES.isdisjoint(find_fields(value)):  # it may list records under any key, or under their ids
        others = [key for key in value if key.lower() not in _METADATA_KEYS and key not in wrappers]
        if "comments" in value and any(isinstance(value[key], list) for key in wrappers):
            wrappers.append("comments")
    for keys in (wrappers, others):
        groups = [_records_under(value, key, is_mapped, depth) for key in keys]
        if any(groups):
            return [record for group in groups for record in group]
    return [] if REST in value else [value]


def is_envelope_start(head: Any, depth: int) -> bool:
    """Whether the start of an object, cut `depth` levels down at an array, is that of an envelope."""
    for _ in range(depth):
        if not isinstance(head, dict) or not head or _has_body(head):
            return False
        key = next(reversed(head))
        if key in _METADATA_KEYS or (key.lower() not in WRAPPERS and _NAMES & find_fields(head).keys()):
            return False
        head = head[key]
    return True


def find_records(value: Any, is_record: Callable[[Record], bool]) -> list[Record]:
    """The outermost objects at any depth that pass the test, in order."""
    found, waiting = [], [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list):
            waiting += reversed(item)
        elif isinstance(item, dict):
            if is_record(item):
                found.append(item)
            else:
                waiting += reversed(item.values())
    return found


def _records_under(envelope: Record, key: str, is_mapped: Callable[[Record], bool], depth: int) -> list[Any]:
    inner = envelope[key]
    if not isinstance(inner, (dict, list)):
        return []
    records = unwrap(inner, is_mapped, None, depth + 1)
    if not any(isinstance(record, dict) and (is_mapped(record) or _has_words(record)) for record in records):
        return []
    if records[0] is inner:  # {"_id": 7, "_source": {...}} is one record in two layers
        outer = {
            k: v for k, v in envelope.items() if k == "comments" or not (k == "message" or isinstance(v, (dict, list)))
        }
        return [({"_id": key} if key[-1:].isdigit() else {}) | outer | inner]
    return records


def _has_body(record: Record) -> bool:
    found = find_fields(record)
    if "body" not in found:
        return any(isinstance(body, str) for body in found.get("other_body", ()))
    if "id" in found:
        return True
    if "entryId" in record:  # an entry of X's timelines has its tweet under `content`
        return False
    # {"content": [{"id": ...}]} is an envelope too.
    return not is_api_status(record) and not all(_names_records(body) for body in found["body"])


def _names_records(body: Any) -> bool:
    first = body[0] if isinstance(body, list) else body
    return isinstance(first, dict) and "id" in find_fields(first)


def _has_words(record: Record) -> bool:
    return bool(find_fields(record).keys() & {"body", "other_body", "title"}) or "labels" in record


def _has_text(row: Record) -> bool:
    """Ask for an id or a string: {"post": [...], "comment": [...]} is an envelope, even with lists of equal length."""
    found = find_fields(row)
    texts = (text for kind in ("body", "other_body", "title") for text in found.get(kind, ()))
    return any("id" in found or isinstance(text, str) for text in texts)
