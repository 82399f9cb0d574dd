"""Parting the short texts that share a wording but not a place, such as a bot's "Warehouse fire in ...".

Pair by pair they look like one event, and a text with no place joins any two of them. Only the whole cluster shows
that its members agree on no other name.
"""

from collections import Counter
from collections.abc import Sequence

from alignment_assets.fingerprint.entities.gazetteer import entry_of
from alignment_assets.fingerprint.entities.toponyms import are_neighbours
from alignment_assets.matching.items import Item
from alignment_assets.vectors.embedding import topic_words

MAX_WORDS = 30  # of a text that may come from a template
# This share of a cluster's texts must name a town or region, and this share of their words must be the template's.
MIN_SHARE = 0.6


def scenes_apart(members: Sequence[Item]) -> list[int] | None:
    """If these tell of a like event in several places, a number for each one's place, or -1 where it names none."""
    scenes = _scenes(members)
    placed = [item for item, scene in zip(members, scenes, strict=True) if scene]
    if len(placed) < MIN_SHARE * len(members) or _agree_on_a_name(members, scenes) or not _share_a_wording(placed):
        return None
    centres: list[str] = []
    numbers: dict[str | None, int] = {None: -1}
    for scene, _ in Counter(filter(None, scenes)).most_common():
        numbers[scene] = next((n for n, centre in enumerate(centres) if _are_near(scene, centre)), len(centres))
        if numbers[scene] == len(centres):
            centres.append(scene)
    return [numbers[scene] for scene in scenes] if len(centres) > 1 else None


def _scenes(members: Sequence[Item]) -> list[str | None]:
    """The key of the town or region where each text is set, which is usually the first that it names.

    Of the places that come first in any text, each takes its commonest. So "Leeds to York" agrees with "York to Leeds".
    """
    places = [_towns_and_regions(item) for item in members]
    firsts = {own[0] for own in places if own}
    uses = Counter(key for own in places for key in own)
    return [max(firsts.intersection(own), key=lambda key: (uses[key], key), default=None) for own in places]


def _towns_and_regions(item: Item) -> list[str]:
    """Their keys in order, or none if the text is too long to come from a template."""
    if item.words.count(" ") >= MAX_WORDS:
        return []
    return [entity.key for entity in item.entities if entity.kind in ("city", "region")]


def _agree_on_a_name(members: Sequence[Item], scenes: Sequence[str | None]) -> bool:
    """Whether most have one name, hashtag or link besides their scenes. A country is too wide to count."""
    names: Counter[str] = Counter()
    for item, scene in zip(members, scenes, strict=True):
        keys = {entity.key for entity in item.entities if entity.kind != "country"} - {scene}
        names.update(keys.union(item.hashtags, item.links))
    return 2 * max(names.values(), default=0) > len(members)


def _share_a_wording(members: Sequence[Item]) -> bool:
    """A word is the template's if half of the texts have it."""
    uses = Counter(word for item in members for word in set(topic_words(item.words, item.entities, item.relation)))
    return sum(count for count in uses.values() if count >= max(2, len(members) / 2)) > MIN_SHARE * uses.total()


def _are_near(key: str, other_key: str) -> bool:
    one, other = entry_of(key), entry_of(other_key)
    if not (one and other):  # a name that several towns have
        return key.partition("@")[0] == other_key.partition("@")[0]
    return key in other.containers or other_key in one.containers or are_neighbours(one, other)
