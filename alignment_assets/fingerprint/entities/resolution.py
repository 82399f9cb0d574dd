"""From a text's mentions to its entities: each name is read in the light of the others."""

from functools import lru_cache

from alignment_assets.fingerprint.entities.gazetteer import FAMOUS, PROMINENT, Candidates, Entry, Mention, dominant
from alignment_assets.fingerprint.entities.spelling import key_of
from alignment_assets.fingerprint.lexicon import STOP_WORDS, word_lists
from alignment_assets.fingerprint.model import PLACE_KINDS, Entity, Kind
from alignment_assets.fingerprint.words import words


def resolve(mentions: list[Mention]) -> list[Entity]:
    """One entity for each thing mentioned, in order of first mention."""
    located = {mention.form for mention in mentions if mention.located}
    explicit: dict[str, Entry] = {}  # what a form means where the text says so outright
    people: dict[str, Entry] = {}  # a first or last name -> the person named in full
    for mention in mentions:
        if mention.home and mention.form not in people and (town := _town_in_region(mention)):
            explicit.setdefault(mention.form, town)
        elif " " in mention.form or mention.kind == "person":
            top = dominant(mention.candidates) or _unlisted(mention.surface, mention.form, mention.kind)
            if top.kind == "person" or (top.kind == "name" and mention.form.count(" ") == 1):
                parts = mention.form.split()
                for part in (parts[-1], parts[0]) if top.kind == "person" else parts[-1:]:
                    if part not in people or " " not in people[part].name:
                        people[part] = top
    is_open = any(mention.doubtful or len(mention.candidates) > 1 for mention in mentions)
    context = _context(mentions, located, explicit, people) if is_open else set()
    first: dict[str, Entry] = {}
    surfaces: dict[str, list[str]] = {}
    for mention in mentions:
        form = mention.form
        if mention.home and form in explicit and (town := _town_in_region(mention)):
            entry: Entry | None = town
        elif form in people and _may_be_personal(mention, people[form]):
            entry = people[form]
        else:
            entry = explicit.get(form) or _disambiguate(mention, form in located, context)
        if not entry:
            continue
        if (key := entry.key) not in first:
            first[key], surfaces[key] = entry, [mention.surface]
            continue
        surfaces[key].append(mention.surface)
        if first[key].kind == "name":
            first[key] = entry
    return [_entity(entry, *surfaces[key]) for key, entry in first.items()]


@lru_cache(1 << 16)
def _entity(entry: Entry, *surfaces: str) -> Entity:
    written = _distinct_words(" ".join(dict.fromkeys(surfaces))) if entry.kind in PLACE_KINDS else ()
    return Entity(entry.key, entry.name, entry.kind, entry.qid, len(surfaces), entry.within, written)


@lru_cache(1 << 14)
def _distinct_words(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(words(text)))


def _may_be_personal(mention: Mention, person: Entry) -> bool:
    if not mention.candidates:
        return True
    top = mention.candidates[0]
    if top.kind == "person":  # a bare "Trump" is whichever Trump the text names in full
        return " " in person.name or "·" in person.name
    if top.weight >= PROMINENT and person.kind != "person":
        return False
    return not (mention.located and mention.form.isascii())


def _context(
    mentions: list[Mention], located: set[str], explicit: dict[str, Entry], people: dict[str, Entry]
) -> set[str]:
    """The regions and countries that the text plainly is about."""
    context: set[str] = set()
    for mention in mentions:
        if mention.candidates or mention.home:
            entry = explicit.get(mention.form)
            if not entry and mention.form not in people and (not mention.doubtful or mention.form in located):
                entry = dominant(mention.candidates)
            if entry and (entry.weight >= 50 or mention.home or " " in mention.form):
                context.add(entry.key)
                context.update(entry.within)
    # Settle a name that is both a country and a region by the towns named: Athens with Georgia.
    for mention in mentions:
        if len(mention.candidates) > 1 and {entry.kind for entry in mention.candidates[:2]} == {"country", "region"}:
            towns = (other for other in mentions if other.form in located or not other.doubtful)
            homes = {key for town in towns for entry in town.candidates for key in entry.within}
            if context.isdisjoint(both := {entry.key for entry in mention.candidates[:2]}):
                context |= homes & both
    return context


def _town_in_region(mention: Mention) -> Entry | None:
    """The town of "Paris, Texas". None for a mere list, as in "Paris, Germany and Spain"."""
    homes = {home.key for home in mention.home}
    for entry in mention.candidates:
        if entry.key in homes or homes.intersection(entry.within):
            return entry
    home, top = mention.home[0], mention.candidates[0] if mention.candidates else None
    listing = top and (top.is_territory or top.weight >= PROMINENT)
    if listing or mention.kind not in ("name", "place") or len(mention.home) > 1:
        return None
    if home.kind == "country" and not mention.located:
        return None
    kind: Kind = "place" if mention.kind == "place" else "city"
    return Entry(key_of(mention.form, home.key), _display_name(mention.surface), kind, None, (home.key, *home.within))


def _disambiguate(mention: Mention, located: bool, context: set[str]) -> Entry | None:
    form, candidates = mention.form, mention.candidates
    if not candidates:
        if mention.doubtful:
            return None
        return _unlisted(mention.surface, form, "place" if located and mention.kind == "name" else mention.kind)
    near = _candidates_in_context(candidates, context)
    if mention.doubtful:
        ordinary, given_names, surnames = word_lists()
        regional = len(near[0].within) > 1 and near[0].within[0] in context
        if near[0].is_territory and form not in ordinary and not context.isdisjoint((near[0].key, *near[0].within)):
            return near[0]
        if form in ordinary or form in STOP_WORDS:
            if not (located and (regional or near[0].weight >= PROMINENT or mention.surface.isupper())):
                return None
        elif not located:
            obscure = form in surnames or near[0].weight < (10 if len(form) > 5 else 100)
            if form in given_names or (obscure and not regional):
                return _unlisted(mention.surface, form, "name")
    return dominant(near) or ambiguous(near)


def _candidates_in_context(candidates: Candidates, context: set[str]) -> Candidates:
    """The candidates in a region that the text names, or else in such a country, or else all of them."""
    if len(candidates) == 1 or not context:
        return candidates
    top = candidates[0]
    # A world city beats its small namesakes, even in a text about their region.
    if top.weight >= FAMOUS and dominant(candidates):
        return (top,)
    if dominant(candidates) is None and top.is_territory:
        candidates = tuple(entry for entry in candidates if entry.weight * 4 > top.weight)
    return (
        tuple(entry for entry in candidates if entry.is_territory and entry.key in context)
        or tuple(entry for entry in candidates if len(entry.within) > 1 and entry.within[0] in context)
        or tuple(entry for entry in candidates if entry.within and entry.within[-1] in context)
        or candidates
    )


@lru_cache(1 << 12)
def ambiguous(candidates: Candidates) -> Entry:
    """A name that several things bear: no QID, and only what is true of all the likely ones."""
    top = candidates[0]
    likely = [entry for entry in candidates if entry.weight * 4 >= top.weight]
    name = min((entry.name for entry in likely), key=len)
    kinds = {entry.kind for entry in likely}
    kind = top.kind if len(kinds) == 1 else "place" if kinds <= PLACE_KINDS else "name"
    within = tuple(key for key in top.within if all(key in entry.within for entry in likely))
    return Entry(key_of(name), name, kind, None, within)


@lru_cache(1 << 16)
def _unlisted(surface: str, form: str, kind: Kind) -> Entry:
    return Entry(key_of(form), _display_name(surface), kind)


def _display_name(surface: str) -> str:
    return surface.title() if surface.isupper() and len(surface) > 5 else surface
