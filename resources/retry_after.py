"""How long a server asks us to wait."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_DAY = 86_400


def retry_after(header: str, default: float) -> float:
    """A Retry-After header in seconds, up to a day. One that is empty or cannot be read gives the default."""
    try:
        if header.isdecimal():
            return min(int(header), _DAY)
        until = parsedate_to_datetime(header)
        seconds = (until.replace(tzinfo=until.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    except ValueError, OverflowError:
        return default
    return min(max(seconds, 0), _DAY)
