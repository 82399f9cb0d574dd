"""Tokens, and the sessions of browsers that signed in with one.

A session is a file in the home, so it outlasts a restart, signing out ends it, and checking it waits for no database.
"""

import hmac
import secrets
import time
from pathlib import Path
from typing import Literal, get_args

from resources.settings import Settings

Access = Literal["read", "write"]
COOKIE = "eventalign_key"
LIFETIME_SECONDS = 30 * 86400
AUTHOR = "explorer"  # of corrections made on a page: there are no personal accounts
FOLDER = ".sessions"


def needs_token(settings: Settings) -> bool:
    return bool(settings.read_token or settings.write_token)


def access_by_token(settings: Settings, given: str) -> Access | None:
    if not needs_token(settings):
        return "write"
    for token in (settings.write_token, settings.read_token):
        if token and hmac.compare_digest(given.strip().encode(), token.get_secret_value().strip().encode()):
            return "write" if token is settings.write_token else "read"
    return None


def access_by_cookie(settings: Settings, cookie: str) -> Access | None:
    if not needs_token(settings):
        return "write"
    return next((access for access in get_args(Access) if _is_live(_file(settings, cookie, access))), None)


def begin_session(settings: Settings, access: Access) -> str:
    """Returns its cookie."""
    for file in (settings.home / FOLDER).glob("*"):
        if not _is_live(file):
            file.unlink(missing_ok=True)
    cookie = secrets.token_urlsafe()
    (settings.home / FOLDER).mkdir(parents=True, exist_ok=True)
    _file(settings, cookie, access).touch()
    return cookie


def end_session(settings: Settings, cookie: str) -> None:
    for access in get_args(Access):
        _file(settings, cookie, access).unlink(missing_ok=True)


def signature(settings: Settings, text: str) -> str:
    """The text's HMAC under both tokens."""
    tokens = [token and token.get_secret_value() for token in (settings.read_token, settings.write_token)]
    return hmac.new(repr(tokens).encode(), text.encode(), "sha256").hexdigest()


def _file(settings: Settings, cookie: str, access: Access) -> Path:
    """The name is signed with both tokens, so changing either ends every session."""
    return settings.home / FOLDER / signature(settings, f"{access} {cookie}")


def _is_live(file: Path) -> bool:
    try:
        return time.time() - file.stat().st_mtime < LIFETIME_SECONDS
    except FileNotFoundError:
        return False
