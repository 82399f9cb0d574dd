"""A Wikidata item, as its API and its dumps both give it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from alignment_assets.fingerprint.model import Kind

LANGUAGES = ("en", "mul", "zh", "zh-hans", "zh-hant", "zh-cn", "zh-tw", "zh-hk")
# An item's kind shows in the properties that it has, which saves walking Wikidata's tree of classes.
PROPERTIES: dict[Kind, set[str]] = {
    "person": {"P569", "P21"},  # date of birth, sex or gender
    "organisation": {"P159", "P452", "P488", "P1454"},  # headquarters, industry, chairperson, legal form
    "place": {"P625"},  # coordinates
}
_MIN_LEAD = 4  # of namesakes, one must have this many times the support of any other


class WikidataItem(NamedTuple):
    qid: str
    kinds: list[Kind]
    labels: list[str]
    articles: int

    @classmethod
    def of(cls, entity: dict[str, Any]) -> WikidataItem:
        kinds = [kind for kind, properties in PROPERTIES.items() if properties.intersection(entity.get("claims", ()))]
        labels = [entity["labels"][code]["value"] for code in LANGUAGES if code in entity.get("labels", ())]
        return cls(entity["id"], kinds, labels, len(entity.get("sitelinks", ())))


def clear_leader[T](namesakes: Iterable[T], support: Callable[[T], int]) -> T | None:
    """The only one, or the one with far more support than any other."""
    ranked = sorted(namesakes, key=support, reverse=True)
    clear = len(ranked) == 1 or (ranked and support(ranked[0]) >= max(_MIN_LEAD * support(ranked[1]), 1))
    return ranked[0] if clear else None
