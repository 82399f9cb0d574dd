"""A feed's address: its one spelling, and the form in which it may be shown."""

import re

from pydantic import AnyHttpUrl, ValidationError

from resources.errors import UserError

MIN_KEY_LENGTH = 12  # characters that read as no word. Fewer are taken for a public id, such as an account's number.
SHOWN_OF_KEY = 4  # characters, by which a user can tell two feeds apart
_FEED_SCHEME = re.compile(r"^feed:(?://)?(?=https?:)|^feed(?=://)", re.I)  # as browsers hand feeds to readers
_NAMED_SECRET = re.compile(
    r"""(?<=//)[^/?#]+(?=@)                                           # user:password@
    | ([?&][^=&]*(?:key|token|secret|pass|auth(?!or)|sig)[^=&]*=)[^&]*  # ?api_key=...
    | ((?<!/)/(?:(?:api|access)[_-]?)?(?:key|token|secret|auth)/)[^/?]+  # /token/...
    """,
    re.I | re.X,
)
# A host and a parameter such as channel_id are public, so they are matched only to be passed over.
_POSSIBLE_KEY = re.compile(r"//[^/?]*|[?&](?:\w*_)?id=[^&]*|%\w\w|([\w-]+)", re.A)
_WORD = re.compile(r"(?:[A-Za-z][a-z]{1,19}(?:[A-Z][a-z]{2,19})*|[A-Z]{0,5})\d{0,4}")  # as in top10 or WorldNews


def address(text: str) -> str:
    try:
        url = AnyHttpUrl(_FEED_SCHEME.sub(lambda found: "" if ":" in found[0] else "http", text.strip()))
    except ValidationError:
        raise UserError(f"{starred(text)[:100]!r} is not an address like https://example.org/feed.") from None
    return str(url).partition("#")[0]


def starred(text: str, shown: int = SHOWN_OF_KEY) -> str:
    """The text, with stars for what its addresses name as a secret, and for what looks like a random key."""
    return _POSSIBLE_KEY.sub(lambda found: _star_if_random(found, shown), _NAMED_SECRET.sub(r"\1\2***", text))


def _star_if_random(found: re.Match[str], shown: int) -> str:
    random = sum(len(part) for part in re.split("[_-]", found[1] or "") if not _WORD.fullmatch(part))
    return found[0] if random < MIN_KEY_LENGTH else f"{found[0][:shown]}***"
