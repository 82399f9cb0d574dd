"""Keeping the reports of operations in the home."""

import logging
from collections.abc import Mapping
from pathlib import Path

import orjson

from resources.home import Home
from resources.mysql.columns import now

log = logging.getLogger(__name__)


def timestamp() -> str:
    """A name that sorts by time."""
    return f"{now():%Y%m%dT%H%M%S.%fZ}"


def save_report(home: Home, operation: str, report: Mapping[str, object]) -> Path | None:
    """Save a report, or only warn if that fails: the operation itself has already finished."""
    path = home.settings.home / "reports" / f"{operation}-{timestamp()}.json"
    try:
        path.parent.mkdir(exist_ok=True)
        with path.open("xb") as file:
            file.write(orjson.dumps(report, option=orjson.OPT_INDENT_2))
    except OSError as error:
        log.warning("The report was not saved in %s: %s.", path.parent, error.strerror)
        return None
    return path
