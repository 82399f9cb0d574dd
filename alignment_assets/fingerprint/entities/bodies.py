"""Ministries, parliaments and parties, which many countries call by the same name."""

from dataclasses import replace
from functools import lru_cache

from alignment_assets.fingerprint.entities.gazetteer import Entry, Mention, dominant, entry_of, listed
from alignment_assets.fingerprint.entities.spelling import key_of
from alignment_assets.fingerprint.lexicon import word_set

_BODIES = word_set(
    """congress senate parliament house_of_representatives national_assembly supreme_court constitutional_court
    central_bank coast_guard state_council labour_party labor_party liberal_party conservative_party green_party
    democratic_party republican_party communist_party socialist_party"""
)
_CHINESE_MINISTRIES = word_set("商务部 交通部 经济部 司法部 农业部 劳动部 文化部 能源部 环境部 科技部 卫福部")
_MAX_GAP = 3  # characters between a country and its body: the "'s " of "Japan's Foreign Ministry"


@lru_cache(1 << 16)
def is_national(key: str) -> bool:
    """Whether a key is that of a body which any country may have."""
    words = key.split("_")
    ministry = words[0] == "ministry" or (words[-1] == "ministry" and not listed(words[0]))
    return key in _BODIES or key in _CHINESE_MINISTRIES or (ministry and "@" not in key)


def with_countries(found: list[tuple[int, Mention]], *, traditional: bool) -> list[Mention]:
    """The mentions, with each national body given its country where the text shows it: foreign_ministry@Q148."""
    mentions = [mention for _, mention in found]
    countries: dict[str, Entry] = {}
    for position, (start, mention) in enumerate(found):
        body = mention.candidates[0] if mention.candidates else None
        if (body.kind if body else mention.kind) != "organisation":
            continue
        body = body or Entry(key_of(mention.form), mention.surface, "organisation")
        if not is_national(body.key):
            continue
        before_start, before = found[position - 1]
        country = None
        if position and start - before_start - len(before.surface) <= _MAX_GAP:
            country = next((entry for entry in before.candidates[:1] if entry.kind == "country"), None)
        country = country or countries.get(body.key)
        if not country and (implied := _implied(mention, body, mentions, traditional)):
            # Once the text has named another country's body, a bare one may be the next in a list.
            country = implied if set(countries.values()) <= {implied} else None
        if country:
            countries[body.key] = country
            mentions[position] = replace(mention, candidates=(of_country(body, country),))
    return mentions


def of_country(body: Entry, country: Entry) -> Entry:
    name_zh = body.name_zh and country.name_zh + body.name_zh
    return Entry(f"{body.key}@{country.key}", f"{body.name} ({country.name})", body.kind, name_zh=name_zh)


def _implied(mention: Mention, body: Entry, mentions: list[Mention], traditional: bool) -> Entry | None:
    """Whose ministry a text means when it does not say. A Chinese text names the country of any but its own."""
    if body.key in _BODIES and body.key != "state_council":
        return None
    places = filter(None, (dominant(other.candidates) for other in mentions if not other.doubtful))
    named = {place.within[-1] if place.within else place.key for place in places if place.point}
    if mention.surface.isascii():
        return entry_of(named.pop()) if len(named) == 1 else None
    own = listed("台湾" if traditional else "中国")[0]
    at_home = not traditional and (not named or body.key == "foreign_ministry")
    return own if own.key in named or at_home else None
