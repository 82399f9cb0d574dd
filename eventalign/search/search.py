"""Search over events, sources, passages and pictures, for the command line, the API and the page alike."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import orjson
import sqlalchemy as sa

from alignment_assets.briefs.titles import title_of
from alignment_assets.vectors import pictures
from eventalign.search.filters import conditions
from eventalign.search.keywords import PART_BYTES, Keywords
from eventalign.search.meaning import Found, Meaning, preload_vectors
from eventalign.search.passages import TEXTS, place_of
from eventalign.search.query import Hit, Query
from eventalign.search.ranking import best_passages, rank_passages, rank_sources
from resources.errors import UnavailableError, UserError
from resources.home import Home
from resources.models.image import query_encoder
from resources.mysql.database import Row, rows_in
from resources.mysql.schema import T_Event, T_Event_Bind, T_Picture, T_Source

__all__ = ["Hit", "Query", "search", "warm_up"]

DEPTH = 200  # candidates from keywords, and as many from meaning
EVENT_DEPTHS = (1000, 5000, 25_000)  # one event can fill thousands of places
LOWEST_SCORE = 0.0001
log = logging.getLogger(__name__)

Source, Bind = T_Source.c, T_Event_Bind.c
BOUND = T_Source.outerjoin(T_Event_Bind, Bind.source_id == Source.source_id)
SHOWN = TEXTS.add_columns(
    *Source["source_type", "published_at", "title"],
    Bind.event_id,
    T_Event.c.title.label("event_title"),
).select_from(BOUND.outerjoin(T_Event, T_Event.c.event_id == Bind.event_id))


def warm_up(home: Home) -> None:
    """Load the indexes and the models that they need, which takes seconds."""
    while preload_vectors(home):
        pass
    search(home, Query("天气 weather", place="Q2"))
    if home.db.all(sa.select(T_Picture.c.id).where(T_Picture.c.vector.is_not(None)).limit(1)):
        try:
            search(home, Query("weather", "pictures"))
        except (UnavailableError, UserError) as error:  # the other kinds of search do without that model
            log.warning("Pictures cannot be searched. %s", error)


def search(home: Home, query: Query) -> list[Hit]:
    """The best hits first."""
    if not any(character.isalnum() for character in query.text):
        return []
    filters = conditions(home, query)
    if query.kind == "pictures":
        return _pictures(home, query, filters)
    keywords = Keywords(home, query.text, query.section, query.besides_section)
    among = _numbers(home, filters) if filters else None
    if query.besides_section:
        having = keywords.sources_with(query.besides_section)
        among = list(having if among is None else having.intersection(among))
    meaning = Meaning(home, query, among)

    wanted, lowest = query.offset + query.limit, max(query.min_score, LOWEST_SCORE)
    rank = rank_passages if query.kind == "passages" else rank_sources
    for depth in EVENT_DEPTHS if query.kind == "events" else [max(DEPTH, wanted)]:
        ranked = [found for found in rank(keywords, meaning, among, depth) if found.score >= lowest]
        best = _one_per_event(home, ranked) if query.kind == "events" else ranked
        if len(best) >= wanted or len(ranked) < depth:
            break
    best = best[query.offset : wanted]

    sources = _sources(home, [found.number for found in best])
    best = [found for found in best if found.number in sources]  # a source may just have been removed
    long = [found.number for found in best if not found.end and _has_parts(sources[found.number])]
    places = best_passages(keywords, meaning, long)
    shown = (found if found.end else places.get(found.number, found)._replace(score=found.score) for found in best)
    return [_hit(query, sources[found.number], found) for found in shown]


def _has_parts(source: Row) -> bool:
    return bool(source.outline) or len(source.tweet_topic.encode()) > PART_BYTES


def _numbers(home: Home, filters: list[sa.ColumnElement[bool]]) -> list[int]:
    """The numbers of the sources that pass. SQL joins them into one string, since fetching rows is much slower."""
    joined = sa.select(sa.func.aggregate_strings(sa.cast(Source.number, sa.String), ",")).where(*filters)
    return orjson.loads(f"[{home.db.scalar(joined) or ''}]")


def _one_per_event(home: Home, ranked: Sequence[Found]) -> list[Found]:
    query = sa.select(Source.number, Bind.event_id).select_from(BOUND)
    with home.db.read() as connection:
        events = {row[0]: row[1] for row in rows_in(connection, query, Source.number, [f.number for f in ranked])}
    best: dict[str, Found] = {}
    for found in ranked:
        if event_id := events.get(found.number):
            best.setdefault(event_id, found)
    return list(best.values())


def _pictures(home: Home, query: Query, filters: list[sa.ColumnElement[bool]]) -> list[Hit]:
    Picture, model = T_Picture.c, home.image_model.name
    listed = sa.select(Picture.id, Source.number).join(T_Source, Source.source_id == Picture.source_id).where(*filters)
    embedded = home.db.all(listed.add_columns(Picture.vector).where(Picture.vector.is_not(None)).limit(1))
    if not embedded:
        if home.db.all(listed.limit(1)):
            raise UnavailableError(f"The pictures still wait for the image model {model}. A backfill completes them.")
        return []
    query_model = home.settings.image_query_model
    (vector,) = query_encoder(model, query_model)([query.text])
    if query_model and len(vector) != len(np.frombuffer(embedded[0].vector, np.float16)):
        raise UserError(f"The image_query_model {query_model} was not made for the model of the stored pictures.")
    among = [row.id for row in home.db.all(listed)] if filters else None
    nearest = home.vectors.search(pictures.SPACE, model, vector, query.offset + query.limit, among)[query.offset :]
    with home.db.read() as connection:
        owners = {row.id: row.number for row in rows_in(connection, listed, Picture.id, [i for i, _ in nearest])}
    sources = _sources(home, list(owners.values()))
    return [
        replace(_hit(query, source, Found(min(cosine, 1), source.number)), picture_id=picture, page=None, section=None)
        for picture, cosine in nearest
        if cosine >= max(query.min_score, LOWEST_SCORE) and (source := sources.get(owners.get(picture, 0)))
    ]


def _sources(home: Home, numbers: list[int]) -> dict[int, Row]:
    with home.db.read() as connection:
        return {row.number: row for row in rows_in(connection, SHOWN, Source.number, set(numbers))}


def _hit(query: Query, source: Row, found: Found) -> Hit:
    text = source.tweet_topic
    span = (
        text[found.start : found.end] if found.end else text[:PART_BYTES].encode()[:PART_BYTES].decode(errors="ignore")
    )
    title = source.event_title if query.kind == "events" else source.title
    return Hit(
        query.kind,
        round(found.score, 4),
        title or title_of(text[:1000]),
        " ".join(span.split()),
        source.source_id,
        source.event_id,
        source.source_type,
        source.published_at,
        *place_of(max(found.end - 1, 0), source.outline),
    )
