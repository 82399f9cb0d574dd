"""Batches with known events: reading them, and scoring the aligner on them."""

import os
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from alignment_assets.events import bindings
from alignment_assets.events.unstored import item_of
from alignment_assets.fingerprint.analysis import Text, analyse
from alignment_assets.matching.aligner import Alignment, align
from alignment_assets.matching.clustering import Score
from alignment_assets.matching.items import Item
from preprocessing_assets.sources.pictures import decode_hashes
from preprocessing_assets.sources.readers import read_batch
from preprocessing_assets.sources.readers.tables import read_table
from preprocessing_assets.sources.records import Source
from resources.errors import UserError
from resources.models.text import word_model
from resources.settings import Settings
from resources.workers import run

_COLUMNS = {"id": "id", "original_id": "id", "source_id": "source", "event": "event", "event_id": "event"}


class BCubed(NamedTuple):
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Labelled:
    name: str
    sources: list[Source]
    labels: dict[str, str]  # by source id; a source may have none
    pictures: dict[str, list[str]] = field(default_factory=dict)  # their perceptual hashes, by source id


def read_labelled(folders: Sequence[Path], tables: Sequence[Path], settings: Settings) -> list[Labelled]:
    folders = [folder.resolve() for folder in folders]
    batches = []
    for folder, table in zip(folders, tables_for(folders, tables), strict=True):
        given = read_labels(table)
        sources = read_sources(folder, settings)
        originals = Counter(source.original_id for source in sources.values())
        for name in given:
            if name not in sources and originals[name] != 1:
                cause = "several sources have" if originals[name] else f"no source in {folder} has"
                raise UserError(f"{table}: {cause} the id {name}. A source_id can stand for an original id.")
        labels = {id_: label for id_, s in sources.items() if (label := given.get(id_) or given.get(s.original_id))}
        pictures = _pictures(folder, sources.values(), settings)
        batches.append(Labelled(name_among(folder, folders), list(sources.values()), labels, pictures))
    return batches


def tables_for(folders: Sequence[Path], tables: Sequence[Path]) -> Sequence[Path]:
    """Each folder's table of labels: the one given, or else the one beside it."""
    if tables and len(tables) != len(folders):
        raise UserError("Give --labels once for each batch, or not at all.")
    return tables or [folder.with_name(f"{folder.name}.labels.tsv") for folder in folders]


def read_sources(folder: Path, settings: Settings) -> dict[str, Source]:
    return {item.source_id: item for item in read_batch(folder, settings) if isinstance(item, Source)}


def name_among(folder: Path, folders: Sequence[Path]) -> str:
    """The folder's name, with as much of its path as tells it from its namesakes."""
    if folders.count(folder) > 1:
        raise UserError(f"{folder} is given twice.")
    return str(folder.relative_to(os.path.commonpath([other.parent for other in folders if other.name == folder.name])))


def _pictures(folder: Path, sources: Iterable[Source], settings: Settings) -> dict[str, list[str]]:
    @cache
    def hashes(file: str) -> list[str]:
        try:
            return [phash for phash in run(settings.parse_seconds, decode_hashes, folder / file) if phash]
        except UserError:  # as in an ingest, the source is aligned without it
            return []

    return {s.source_id: [h for media in s.media if not media.data for h in hashes(media.file)] for s in sources}


def read_labels(table: Path) -> dict[str, str]:
    """A table whose header names the columns id and event. A row with no event is not labelled."""
    if not table.is_file():
        raise UserError(f"There are no labels at {table}. Name them with --labels.")
    labels: dict[str, str] = {}
    for line, row in read_table(table, lambda name: _COLUMNS.get(name.lower(), ""), _is_header, "id,event"):
        name, event = row.get("source") or row.get("id"), row.get("event")
        if name and event and labels.setdefault(name, event) != event:
            raise UserError(f"{table}: line {line}: {name} already has another event.")
    if not labels:
        raise UserError(f"{table} labels no source.")
    return labels


def _is_header(columns: set[str]) -> bool:
    return "event" in columns and not columns.isdisjoint({"id", "source"})


def items_of(batch: Labelled, settings: Settings) -> list[Item]:
    analyses = analyse([Text.of(source, settings) for source in batch.sources])
    items = [
        replace(
            item_of(source, found, delivery=batch.name),
            pictures=batch.pictures.get(source.source_id, []),
            label=(label := batch.labels.get(source.source_id)) and f"{batch.name}\0{label}",
        )
        for source, found in zip(batch.sources, analyses, strict=True)
    ]
    return sorted(items, key=Item.order)


def evaluate_items(items: Sequence[Item], score: Score, settings: Settings) -> BCubed:
    return b_cubed(found_events(items, score, settings))


def found_events(items: Sequence[Item], score: Score, settings: Settings) -> list[tuple[Hashable, Hashable]]:
    """Each labelled source's true event, and the one that aligning finds for it."""
    return labels_and_events(align(items, word_model(settings.text_model), score))


def labels_and_events(alignment: Alignment) -> list[tuple[Hashable, Hashable]]:
    items = alignment.items
    found: list[Hashable] = [item.source_id for item in items]  # an unbound source stands alone
    for cluster, rows in alignment.rows_by_cluster().items():
        if not bindings.why_no_event([items[row] for row in rows]):
            for row in rows:
                found[row] = cluster
    return [(item.label, event) for item, event in zip(items, found, strict=True) if item.label]


def b_cubed(pairs: Sequence[tuple[Hashable, Hashable]], only: Container[Hashable] | None = None) -> BCubed:
    """Scores for each source's true event and found event.

    With `only`, just the sources of those true events are scored. Joining them to any other is still an error.
    """
    true, found = (Counter(side) for side in zip(*pairs, strict=True))
    scored = [(label, event) for label, event in pairs if only is None or label in only]
    cells = Counter(scored).items()
    precision = sum(count * count / found[event] for (_, event), count in cells) / len(scored)
    recall = sum(count * count / true[label] for (label, _), count in cells) / len(scored)
    return BCubed(precision, recall, 2 * precision * recall / (precision + recall))
