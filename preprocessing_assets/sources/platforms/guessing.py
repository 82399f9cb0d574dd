"""Tell posts from articles, for records whose source type nobody has stated."""

import re
from collections.abc import Sequence

from preprocessing_assets.sources.fields.names import Record, find_fields, first_text
from resources.source_types import SourceType

SAMPLED = 1000  # records
MAX_POST = 600  # characters. A longer text with a hashtag is more likely an article that quotes a post
MIN_POST_SHARE = 0.2
_POST_SIGNS = re.compile(r"(?<![a-zA-Z\d&/.])[@#][^\W\d]\w|//t\.c[on]/")


def likely_type(records: Sequence[Record]) -> SourceType:
    """Posts are short and have no titles, and many have mentions, hashtags or short links."""
    sample = [find_fields(record) for record in records[:: len(records) // SAMPLED + 1]]
    texts = (first_text(found.get("body") or found.get("other_body", [])) for found in sample if "title" not in found)
    posts = sum(len(text) <= MAX_POST and bool(_POST_SIGNS.search(text)) for text in texts)
    return "twitter" if posts >= MIN_POST_SHARE * len(sample) else "news"
