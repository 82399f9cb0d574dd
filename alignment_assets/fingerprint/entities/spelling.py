"""One folded form for the many ways of writing a name."""

import re
import unicodedata
from functools import lru_cache
from hashlib import blake2b

from alignment_assets.fingerprint.words import letter_runs, simplified

_DROPPED = re.compile(r"[.'’‘ʻ`\u0300-\u036f]")
_SHORT = {
    "saint": "st",
    "mount": "mt",
    "fort": "ft",
    "avenue": "ave",
    "boulevard": "blvd",
    "road": "rd",
    "twp": "township",
}
_KEY_LENGTH = 80  # leaves room for "@" and a QID


@lru_cache(1 << 16)
def fold(name: str) -> str:
    """Lower case, simplified, and without accents or punctuation."""
    if not name.isascii():
        name = simplified(unicodedata.normalize("NFKD", name))
    elif name.isalnum():
        return _SHORT.get(name := name.lower(), name)
    name = name.lower()
    parts = name.split() if name.replace(" ", "").isalnum() else letter_runs(_DROPPED.sub("", name))
    return " ".join([_SHORT.get(part, part) for part in parts])


def spelling(name: str) -> str:
    """The form under which a name is listed. Acronyms keep their capitals, since US is not us."""
    bare = name.replace(".", "")
    return bare if len(bare) <= 3 and bare.isupper() and bare.isascii() else fold(name)


def key_of(name: str, parent: str | None = None) -> str:
    """The key of a name without a QID. A town's ends in its region or country: paris@Q1439."""
    key = fold(name).replace(" ", "_")
    if len(key) > _KEY_LENGTH:
        key = key[: _KEY_LENGTH - 16] + blake2b(key.encode(), digest_size=8).hexdigest()
    return f"{key}@{parent}" if parent else key
