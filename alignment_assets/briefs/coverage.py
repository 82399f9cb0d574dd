"""Who told of an event and who was first, overall and by language, platform and outlet."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from alignment_assets.briefs.model import Citation, Coverage, Share, Source
from preprocessing_assets.sources.fields.ids import host_of
from resources.source_types import SOCIAL

UNDATED = datetime.max.replace(tzinfo=UTC)


def coverage(sources: Sequence[Source]) -> Coverage:
    ordered = sorted(sources, key=in_time)
    whole = _share("", ordered)
    groupings = (lambda source: source.language), (lambda source: source.source_type), outlet_of
    return Coverage(whole.sources, whole.copies, whole.first, *(_shares(ordered, by) for by in groupings))


def in_time(source: Source) -> tuple[datetime, bool, str]:
    """Oldest first and undated last. At the same time, an original comes before its copy."""
    return source.published_at or UNDATED, source.is_copy, source.source_id


def outlet_of(source: Source) -> str | None:
    """The account of a post, or the site of an article."""
    if source.source_type in SOCIAL or source.source_type == "wechat":
        return source.author
    return (source.url and host_of(source.url)) or source.author


def cite(source: Source) -> Citation:
    outlet = outlet_of(source)
    return Citation(source.source_id, source.source_type, source.language, outlet, source.published_at, source.url)


def _shares(ordered: Sequence[Source], name_of: Callable[[Source], str | None]) -> list[Share]:
    groups = defaultdict(list)
    for source in ordered:
        if name := name_of(source):
            groups[name].append(source)
    return sorted((_share(*group) for group in groups.items()), key=lambda share: (-share.sources, -share.copies))


def _share(name: str, ordered: Sequence[Source]) -> Share:
    copies = sum(source.is_copy for source in ordered)
    first = cite(ordered[0]) if ordered and ordered[0].published_at else None
    return Share(name, len(ordered) - copies, copies, first)
