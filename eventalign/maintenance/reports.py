"""Keeping the reports of operations in the home."""

import logging
from pathlib import Path
from typing import Any

import orjson

from resources.home import Home
from resources.mysql.columns import now

log = logging.getLogger(__name__)


def timestamp() -> str:
    """A name that sorts by time."""
    return f"{now():%Y%m%dT%H%M%S.%fZ}"


def save_report(home: Home, operation: str, report: dict[str, Any]) -> Path | None:
    """The operation is over by now, so a report that cannot be saved must not pass for its failure."""
    path = home.settings.home / "reports" / f"{operation}-{timestamp()}.json"
    try:
        path.parent.mkdir(exist_ok=True)
        with path.open("xb") as file:
            file.write(orjson.dumps(report, option=orjson.OPT_INDENT_2))
    except OSError as error:
        log.warning("The report was not saved in %s: %s.", path.parent, error.strerror)
        return None
    return path
