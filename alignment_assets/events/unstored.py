"""Aligning sources that are not stored, as an ingest into an empty home would."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from alignment_assets.events.deciding import Decision, decide
from alignment_assets.fingerprint.analysis import Analysis
from alignment_assets.matching.aligner import align
from alignment_assets.matching.clustering import Score
from alignment_assets.matching.items import Item
from alignment_assets.matching.scorer import load_scorer
from alignment_assets.stories.grouping import STORY_SCORER, group, outline, story_ids
from preprocessing_assets.sources.records import Source
from resources.models.text import WordModel

HEADLINE_CHARACTERS = 300


def item_of(source: Source, found: Analysis, delivery: Hashable = None) -> Item:
    """What `load_items` would give once the source was stored, less its pictures."""
    return Item(
        source.source_id,
        source.source_type,
        source.published_at,
        source.parent_source_id,
        source.relation,
        source.links,
        headline=(source.title or source.tweet_topic)[:HEADLINE_CHARACTERS],
        language=found.language,
        voice=found.voice,
        dates=found.dates,
        entities=found.entities,
        hashtags=found.hashtags,
        words=found.words,
        delivery=delivery,
        saved_on=source.details.get("saved_on"),
    )


def find_events(items: Sequence[Item], model: WordModel, score: Score) -> Decision:
    """`items` are given oldest first."""
    return decide(align(items, model, score), {item.source_id for item in items}, {}, _none_taken)


def find_stories(decision: Decision, model: WordModel) -> dict[str, str]:
    """The story of each event that is in one."""
    outlines = sorted((outline(core, decision.event_ids[c]) for c, core in decision.cores.items()), key=Item.order)
    if not outlines:
        return {}
    clusters = defaultdict(list)
    for one, number in zip(outlines, group(outlines, set(), model, load_scorer(STORY_SCORER)).tolist(), strict=True):
        clusters[number].append(one.source_id)
    stories = [event_ids for event_ids in clusters.values() if len(event_ids) > 1]
    ids = story_ids([event_ids[0] for event_ids in stories], _none_taken)
    return {event_id: story_id for story_id, event_ids in zip(ids, stories, strict=True) for event_id in event_ids}


def _none_taken(_: list[str]) -> set[str]:
    return set()
