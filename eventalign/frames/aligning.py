"""`align`: rows in, and the same rows out with their events."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, tee
from typing import Literal, Unpack, overload

import pandas as pd

from alignment_assets.events.aligning import BLOCK
from alignment_assets.events.unstored import find_events, find_stories, item_of
from alignment_assets.fingerprint.aliases.learned import aliases_of_page
from alignment_assets.fingerprint.analysis import Analysis, Text, analyse
from alignment_assets.fingerprint.derive import CHUNK, MIN_SOURCES_FOR_WORKERS
from alignment_assets.matching.items import Item
from alignment_assets.matching.scorer import load_scorer
from alignment_assets.vectors.topics import topic_vectors
from eventalign.frames.results import Placement, table_frame, with_placements
from eventalign.frames.rows import Columns, Data, rows_of
from preprocessing_assets.sources.records import Source
from resources import workers
from resources.models.text import word_model
from resources.mysql.database import chunks
from resources.process import as_a_library
from resources.progress import progress
from resources.settings import Settings, load_variables
from resources.threads import in_thread


@overload
def align(data: Data, *, briefs: Literal[False] = False, **columns: Unpack[Columns]) -> pd.DataFrame: ...
@overload
def align(data: Data, *, briefs: Literal[True], **columns: Unpack[Columns]) -> tuple[pd.DataFrame, pd.DataFrame]: ...
def align(
    data: Data, *, briefs: bool = False, **columns: Unpack[Columns]
) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
    """Find the events that the rows tell of, as an ingest into an empty home would. Nothing is written.

    Args:
        data: A data frame, or a list of dicts or strings. It is not changed.
        briefs: Also return a frame with each event's brief. The rows then get the `source_id` that briefs cite.
        text, title, time, id, parent, url, author: The column that has this, if its name is not a usual one.
        source_type: A type such as "twitter", "weibo" or "news", or the column that has each row's. By default
            it is the column `source_type` or `platform`, and else "twitter" or "news", as the texts look.

    Returns:
        The same rows and index, with `event_id`, `role`, `score`, `reason` and `story_id`. A row in no event has
        only a reason. If a column has one of these names, it stays, and the new one ends in `_aligned`.

    Raises:
        UserError: There is no column of text, or an option names no column or type.
    """
    with as_a_library():
        settings = load_variables().model_copy(update={"wikidata_contact": None})
        rows = rows_of(data, columns)
        reading, read = tee(rows.read(settings))
        sources = (item for item in reading if isinstance(item, Source))
        analyses = None if briefs or len(rows.frame) > BLOCK else _analysed(sources, len(rows.frame), settings)
        items = list(read)
        every = [item for item in items if isinstance(item, Source)]
        if analyses is not None and _stand_alone(every):
            placements = _align_at_once(every, analyses, settings)
        else:
            from eventalign.frames.in_memory import aligned_in_database

            with aligned_in_database(every, settings) as (db, placements):
                if briefs:
                    return with_placements(rows, items, placements, source_ids=True), table_frame(db, "briefs")
        return with_placements(rows, items, placements)


def _analysed(sources: Iterable[Source], expected: int, settings: Settings) -> list[Analysis]:
    """Workers analyse chunks while this process reads the next ones, and loads the text model."""
    texts = chunks((Text.of(source, settings) for source in sources), CHUNK)
    if expected < MIN_SOURCES_FOR_WORKERS:
        return list(chain.from_iterable(progress(map(analyse, texts), "Reading", expected)))
    found = workers.in_order(lambda chunk: workers.run(3600, analyse, chunk), texts)
    loading = in_thread(topic_vectors, settings.text_model, [["word"]])
    try:
        analyses = list(chain.from_iterable(progress(found, "Reading", expected)))
    finally:
        workers.stop_idle_workers()
    loading.result()
    return analyses


def _stand_alone(sources: list[Source]) -> bool:
    """Whether the sources can do without the tables, which settle shared ids and keep what wiki pages teach."""
    first: dict[str, Source] = {}
    for source in sources:
        earlier = first.setdefault(source.source_id, source)
        if earlier is not source and replace(source, file=earlier.file, line=earlier.line) != earlier:
            return False
    renamed = any(source.former_id in first for source in sources if source.former_id != source.source_id)
    return len(first) <= BLOCK and not renamed and not any(aliases_of_page(s.title, s.details) for s in sources)


def _align_at_once(sources: list[Source], analyses: list[Analysis], settings: Settings) -> list[Placement]:
    if not sources:
        return []
    items = {s.source_id: item_of(s, found, delivery=1) for s, found in zip(sources, analyses, strict=True)}
    model, placed = word_model(settings.text_model), {}
    for block in progress([sorted(items.values(), key=Item.order)], "Aligning", len(items)):
        decision = find_events(block, model, load_scorer(settings.scorer))
        stories = find_stories(decision, model)
        for _, b in decision.bindings:
            story_id = stories.get(b.event_id or "")
            placed[b.source_id] = Placement(b.source_id, b.event_id, b.role, b.score, b.reason, story_id)
    return [placed[source.source_id] for source in sources]
