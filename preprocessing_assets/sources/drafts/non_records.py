"""Recognise what collectors save among their records: error responses, error pages and users' profiles."""

import re
from http import HTTPStatus

from preprocessing_assets.sources.fields.names import WRAPPERS, Record, find_fields, kinds_named, text_of

# Keys are compared in lower case.
_ERROR_KEYS = frozenset(("error", "errors", "error_code", "errorcode", "errcode", "errmsg", "err_msg", "error_msg"))
_STATUS_KEYS = ("status", "status_code", "statuscode", "http_status", "code")
_MESSAGE_KEYS = ("message", "msg", "detail", "title")
_SIGNS = frozenset((*_ERROR_KEYS, *_STATUS_KEYS, "message", "msg", "detail", "ok", "success", "base_resp"))
_PHRASES = "|".join(status.phrase for status in HTTPStatus if status >= HTTPStatus.BAD_REQUEST)
# The whole title of an error page, or the whole message of an error response. "Gone" alone may be a headline.
ERROR_TITLE = re.compile(
    r"(?:(?:error )?[45]\d\d\W*|(?!(?:gone|conflict|locked|too early)\.?$))"
    rf"(?:{_PHRASES}|page not found|access denied|not authenticated|(?:api )?rate limit exceeded(?: for .*)?)\.?"
    r"|just a moment\.\.\.|attention required! \| cloudflare|(?:404\W*)?(?:页面|頁面)(?:不存在|未找到)",
    re.I,
)
_PROBLEM_TYPE = re.compile(r"https?://|about:blank|urn:")  # RFC 9457's
_FOLLOWERS = frozenset(("followers_count", "followersCount", "fans", "粉丝数", "粉丝数量"))


def why_not_a_record(record: Record) -> str:
    """The reason to reject an object that is no post or article, or "" for one that may be."""
    if is_api_status(record):
        return "an API's status or error message, not a record"
    if not _FOLLOWERS.isdisjoint(record) and kinds_named(record).isdisjoint(("body", "other_body", "title")):
        return "a user's profile, not a record"
    return ""


def is_api_status(record: Record) -> bool:
    """Whether this is an API's status or error response, whose `message` or `title` is not a post's."""
    if _SIGNS.isdisjoint(map(str.lower, record)):
        return False
    found = find_fields(record)
    if "id" in found or "author" in found:
        return False
    record = {key.lower(): value for key, value in record.items() if value is not None or key.lower() in WRAPPERS}
    messages = [record[key] for key in _MESSAGE_KEYS if isinstance(record.get(key), str)]
    names_error = any(map(ERROR_TITLE.fullmatch, messages))
    if names_error and _has_failed(record) and text_of(record.get("title"))[:3].isdecimal():  # a crawled error page
        return True
    if any(body not in messages for body in found.get("body", ())):
        return False
    if "title" in found:
        is_problem = _has_failed(record) or bool(_PROBLEM_TYPE.match(text_of(record.get("type"))))
        return is_problem and "detail" in record and "time" not in found
    if "url" in found:
        return False
    if "time" in found:  # a post may have a code of its own, so ask for more
        return _has_failed(record) or (bool(messages) and (_has_payload(record) or type(record.get("code")) is int))
    is_answer = _has_payload(record) or not record.keys().isdisjoint(("code", "ok", "success"))
    return (bool(messages) and is_answer) or _has_failed(record) or names_error


def _has_payload(record: Record) -> bool:
    return any(isinstance(record[key], dict | list | None) for key in WRAPPERS.intersection(record))


def _has_failed(record: Record) -> bool:
    statuses = [str(status).lower() for key in _STATUS_KEYS if isinstance(status := record.get(key), str | int)]
    return (
        any(record.get(key) for key in _ERROR_KEYS)
        or any(re.fullmatch(r"[45]\d\d|error|fail(?:ed|ure)?", status) for status in statuses)
        or any(record.get(key) in (False, "false") for key in ("ok", "success"))
        or "base_resp" in record
    )
