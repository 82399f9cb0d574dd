"""An event's titles, taken from its sources' headlines."""

import re

TITLE_LENGTH = 120
_ADDRESSEES = re.compile(r"^(?:(?:RT|MT|via)\s+|[\"“.]?@\w+:?\s*)+", re.I)
_SENTENCE_END = re.compile(r"(?<=[a-z]{4}[.!?])\s|(?<=[。！？])|\n")


def title_of(headline: str) -> str:
    """The opening sentences of a headline or post, as far as they fit."""
    text = _ADDRESSEES.sub("", headline.strip())
    ends = (match.start() for match in _SENTENCE_END.finditer(text))
    title = " ".join(text[: next((end for end in ends if end >= 12), None)].split())
    if len(title) > TITLE_LENGTH:
        title = re.sub(r"\s\S{0,20}$", "", title[:TITLE_LENGTH]) + "…"
    return title or "(no text)"
