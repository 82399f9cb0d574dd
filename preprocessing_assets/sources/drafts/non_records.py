"""Recognise what collectors save among their records: error responses and users' profiles."""

import re
from http import HTTPStatus

from preprocessing_assets.sources.fields.names import WRAPPERS, Record, find_fields, text_of

_ERROR_KEYS = frozenset(("error", "errors", "error_code", "errorCode", "errcode", "errmsg", "err_msg", "error_msg"))
_STATUS_KEYS = ("status", "status_code", "statusCode", "http_status", "code")
_MESSAGE_KEYS = ("message", "msg", "detail", "title")
_ANSWER_KEYS = WRAPPERS | {"code", "ok", "success"}
_SIGNS = frozenset((*_ERROR_KEYS, *_STATUS_KEYS, "message", "msg", "detail", "ok", "success", "base_resp"))
_PHRASES = "|".join(status.phrase for status in HTTPStatus if status >= HTTPStatus.BAD_REQUEST)
# The whole title of an error page, or the whole message of an error response.
ERROR_TITLE = re.compile(
    rf"(?:(?:error )?[45]\d\d\W*)?(?:{_PHRASES}|page not found|access denied|rate limit exceeded)\.?"
    r"|just a moment\.\.\.|attention required! \| cloudflare|(?:404\W*)?(?:页面|頁面)(?:不存在|未找到)",
    re.I,
)
_FOLLOWERS = frozenset(("followers_count", "followersCount", "fans", "粉丝数", "粉丝数量"))


def why_not_a_record(record: Record) -> str:
    """The reason to reject an object that is no post or article, or "" for one that may be."""
    if is_api_status(record):
        return "an API's status or error message, not a record"
    if not _FOLLOWERS.isdisjoint(record) and find_fields(record).keys().isdisjoint(("body", "other_body", "title")):
        return "a user's profile, not a record"
    return ""


def is_api_status(record: Record) -> bool:
    """Whether this is an API's status or error response, whose `message` or `title` is not a post's."""
    if _SIGNS.isdisjoint(record):
        return False
    found = find_fields(record)
    if "id" in found or "author" in found:
        return False
    messages = [record[key] for key in _MESSAGE_KEYS if isinstance(record.get(key), str)]
    if any(body not in messages for body in found.get("body", ())):
        return False
    if "title" in found:  # RFC 9457's problem details, whose type is a URI
        return (
            "detail" in record and "time" not in found and (_has_failed(record) or ":" in text_of(record.get("type")))
        )
    if "url" in found:
        return False
    is_answer = bool(messages) and not _ANSWER_KEYS.isdisjoint(record)
    return is_answer or _has_failed(record) or ("time" not in found and any(map(ERROR_TITLE.fullmatch, messages)))


def _has_failed(record: Record) -> bool:
    statuses = [str(status).lower() for key in _STATUS_KEYS if isinstance(status := record.get(key), str | int)]
    return (
        any(record.get(key) for key in _ERROR_KEYS)
        or any(re.fullmatch(r"[45]\d\d|error|fail(?:ed|ure)?", status) for status in statuses)
        or any(record.get(key) in (False, "false") for key in ("ok", "success"))
        or "base_resp" in record
    )
