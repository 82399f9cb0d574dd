"""Which sources say best what happened: news before other pages and posts, and first reports before follow-ups."""

from collections.abc import Sequence
from datetime import timedelta

from alignment_assets.briefs.model import Source
from alignment_assets.matching.items import Item
from resources.source_types import SOCIAL

FIRST_HOURS = timedelta(hours=2)
NEWS, PAGE, POST = range(3)


def kind_of(source: Item | Source) -> int:
    return NEWS if source.source_type == "news" else POST if source.source_type in SOCIAL else PAGE


def standing(source: Item | Source) -> tuple[bool, bool, int]:
    """Lower is better. A report comes before any remark, and a first post before any reply."""
    return source.voice != "report", bool(source.relation), kind_of(source)


def first_reports[One: (Item, Source)](sources: Sequence[One]) -> list[One]:
    """The earliest third of these sources, with those that came just after. An undated source may be one too."""
    times = sorted(source.published_at for source in sources if source.published_at)
    last = times[len(times) // 3] if times else None
    return [one for one in sources if not (one.published_at and last) or one.published_at - last <= FIRST_HOURS]
