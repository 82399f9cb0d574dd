"""Search over events, sources, passages and pictures, for the command line, the API and the page alike."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import orjson
import sqlalchemy as sa

from alignment_assets.briefs.titles import title_of
from eventalign.search.collections import filename_in, title_as
from eventalign.search.filters import conditions, mentioning
from eventalign.search.keywords import Keywords
from eventalign.search.keywords.fields import has_phrase
from eventalign.search.meaning import Found, Meaning, count_unindexed, preload_vectors
from eventalign.search.meaning.nonsense import NONSENSE, lowest_cosine
from eventalign.search.meaning.pictures import count_waiting_pictures, nearest_pictures
from eventalign.search.passages import PART_BYTES, TEXTS, has_parts, place_of
from eventalign.search.query import MAX_HITS, Hit, Kind, Query
from eventalign.search.ranking import LOWEST_SCORE, best_passages, rank_passages, rank_sources
from eventalign.search.syntax import AllOf, Words
from resources.errors import UnavailableError, UserError
from resources.home import Home
from resources.mysql.database import Row, rows_in
from resources.mysql.schema import T_Event, T_Event_Bind, T_Picture, T_Source

__all__ = ["MAX_TITLE", "Hit", "Query", "count_waiting", "search", "search_page", "shortened", "warm_up"]

DEPTH = 200  # candidates from keywords, and as many from meaning
EVENT_DEPTHS = (1000, 5000, 25_000)  # one event can fill thousands of places
MAX_TITLE = 300
log = logging.getLogger(__name__)

Source, Bind = T_Source.c, T_Event_Bind.c
BOUND = T_Source.outerjoin(T_Event_Bind, Bind.source_id == Source.source_id)
BOUND = BOUND.outerjoin(T_Event, T_Event.c.event_id == Bind.event_id)
SHOWN = TEXTS.add_columns(
    *Source["source_type", "published_at", "title", "file"],
    Bind.event_id,
    T_Event.c.title.label("event_title"),
).select_from(BOUND)


def warm_up(home: Home) -> None:
    """Load the indexes and the models that they need, which takes seconds."""
    while preload_vectors(home):
        pass
    search(home, Query("天气 weather", place="Q30"))  # a country, so that each place's is looked up
    if home.db.all(sa.select(T_Picture.c.id).where(T_Picture.c.vector.is_not(None)).limit(1)):
        try:
            search(home, Query("weather", "pictures"))
        except (UnavailableError, UserError) as error:  # the other kinds of search do without that model
            log.warning("Pictures cannot be searched. %s", error)


def search(home: Home, query: Query) -> list[Hit]:
    """The best hits first."""
    if not any(character.isalnum() for character in query.text):
        return []
    keywords = Keywords(home, query.text, query.section, query.besides_section)
    find = _find_pictures if query.kind == "pictures" else _find_texts
    return find(home, query, keywords, _passing(home, query, keywords))


def search_page(home: Home, query: Query) -> tuple[list[Hit], bool]:
    """The hits, and whether more follow. Asking for one more can deepen the search, and so change the hits."""
    hits = search(home, replace(query, limit=min(query.limit + 1, MAX_HITS - query.offset)))
    return hits[: query.limit], len(hits) > query.limit


def _find_pictures(home: Home, query: Query, keywords: Keywords, among: set[int] | None) -> list[Hit]:
    readings = keywords.expression.readings()
    texts = [text for text in readings if lowest_cosine(text, home.text_model.words, keywords.knows) < NONSENSE]
    nearest = nearest_pictures(home, texts, among, query.offset + query.limit)[query.offset :]
    sources = _sources(home, query, [number for _, number, _ in nearest])
    return [
        replace(_hit(query, sources[number], Found(cosine, number)), picture_id=picture, page=None, section=None)
        for cosine, number, picture in nearest
        if cosine >= max(query.min_score, LOWEST_SCORE) and number in sources
    ]


def _find_texts(home: Home, query: Query, keywords: Keywords, among: set[int] | None) -> list[Hit]:
    expression, wanted = keywords.expression, query.offset + query.limit
    near_enough = lowest_cosine(expression.text, home.text_model.words, keywords.knows)
    meaning = Meaning(home, replace(query, text=expression.text), among, near_enough)
    rank = rank_passages if query.kind == "passages" else rank_sources
    for depth in EVENT_DEPTHS if query.kind == "events" else [max(DEPTH, wanted)]:
        ranked = [
            found
            for found in rank(keywords, meaning, among, depth)
            if found.score >= max(query.min_score, LOWEST_SCORE)
        ]
        best = _one_per_event(home, ranked, expression.excluded) if query.kind == "events" else ranked
        if len(best) >= wanted or len(ranked) < depth:
            break
    best = best[query.offset : wanted]

    sources = _sources(home, query, [found.number for found in best])
    best = [found for found in best if found.number in sources]  # a source may just have been removed
    long = {number for number, source in sources.items() if has_parts(source.tweet_topic, source.outline)}
    places = best_passages(keywords, meaning, long & {found.number for found in best if not found.end})
    shown = (found if found.end else places.get(found.number, found)._replace(score=found.score) for found in best)
    return [_hit(query, sources[found.number], found) for found in shown]


def count_waiting(home: Home, kind: Kind) -> int:
    """How many pictures a search cannot find yet, or how many sources it knows only roughly by their meaning."""
    return count_waiting_pictures(home.db) if kind == "pictures" else count_unindexed(home.db)


def _passing(home: Home, query: Query, keywords: Keywords) -> set[int] | None:
    """The numbers of the sources that the filters and operators allow, or None for all."""
    expression = keywords.expression
    allowed = [set(_numbers(home, filters))] if (filters := conditions(home, query)) else []
    if expression.required and query.kind != "pictures":  # for pictures, the words tell what is seen
        allowed.append(keywords.sources_with(AllOf(expression.required)))
    if query.besides_section:
        allowed.append(keywords.sources_with_section(query.besides_section))
    if not allowed and not expression.excluded:
        return None
    # A number that no source has does no harm, so all are listed without reading the sources.
    passing, *others = allowed or [set(range(1, (home.db.scalar(sa.select(sa.func.max(Source.number))) or 0) + 1))]
    for other in others:
        passing &= other
    for text in expression.excluded:
        passing -= keywords.sources_with(Words(text, phrase=True))
        # A name is excluded in each of its spellings, or a hit in the other language would bring it back.
        passing.difference_update(_numbers(home, [Source.source_id.in_(mentioning(home, text))]))
    return passing


def _numbers(home: Home, filters: list[sa.ColumnElement[bool]]) -> list[int]:
    """The numbers of the sources that pass. SQL joins them into one string, since fetching rows is much slower."""
    joined = sa.select(sa.func.aggregate_strings(sa.cast(Source.number, sa.String), ",")).where(*filters)
    return orjson.loads(f"[{home.db.scalar(joined) or ''}]")


def _one_per_event(home: Home, ranked: Sequence[Found], excluded: Sequence[str]) -> list[Found]:
    """Each event's best source. An event whose title has an excluded word is left out, whatever its sources say."""
    query = sa.select(Source.number, Bind.event_id, T_Event.c.title).select_from(BOUND)
    with home.db.read() as connection:
        events = {row.number: row for row in rows_in(connection, query, Source.number, [f.number for f in ranked])}
    best: dict[tuple[str, str], Found] = {}
    for found in ranked:
        if (event := events.get(found.number)) and event.event_id:
            best.setdefault((event.event_id, event.title or ""), found)
    return [found for (_, title), found in best.items() if not any(has_phrase(title, text) for text in excluded)]


def _sources(home: Home, query: Query, numbers: list[int]) -> dict[int, Row]:
    shown = SHOWN.add_columns(filename_in(home, query.collection))
    with home.db.read() as connection:
        return {row.number: row for row in rows_in(connection, shown, Source.number, set(numbers))}


def _hit(query: Query, source: Row, found: Found) -> Hit:
    text = source.tweet_topic
    span = (
        text[found.start : found.end] if found.end else text[:PART_BYTES].encode()[:PART_BYTES].decode(errors="ignore")
    )
    title = source.event_title if query.kind == "events" else title_as(source.filename, source.title, source.file)
    is_part = found.end and has_parts(text, source.outline)
    return Hit(
        query.kind,
        round(found.score, 4),
        shortened(title) if title else title_of(text[:1000]),
        " ".join(span.split()),
        source.source_id,
        source.event_id,
        source.source_type,
        source.published_at,
        *place_of(max(found.end - 1, 0), source.outline),
        start=found.start if is_part else None,
        end=found.end if is_part else None,
    )


def shortened(title: str) -> str:
    """A title as lists show it. Some collectors put a whole text there."""
    return title if len(title) <= MAX_TITLE else f"{title[: MAX_TITLE - 1]}…"
